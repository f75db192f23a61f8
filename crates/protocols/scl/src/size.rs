//! How long a control block's messages are. They are worked out, since a data set may be too
//! large to make.

use triptime_framing::ethernet::MIN_FRAME;
use triptime_wire::envelope;

use crate::xml::Element;
use crate::{ControlBlock, DataSet, Kind};

/// No GOOSE or SV is sent with more.
pub(crate) const LONGEST_ROUTED: u64 = 8192;
/// Two addresses, the 802.1Q tag and the Ethertype.
const HEADER: u64 = 18;

/// A BER element with so much content.
pub(crate) fn element(content: u64) -> u64 {
    let length = if content < 128 { 0 } else { u64::from(content.ilog2() / 8 + 1) };
    content.saturating_add(2 + length)
}

fn text(text: &str) -> u64 {
    element(text.len() as u64)
}

fn unsigned(number: u64) -> u64 {
    element(u64::from(number.checked_ilog2().map_or(0, |bits| bits + 1) / 8 + 1))
}

fn sum(parts: impl IntoIterator<Item = u64>) -> u64 {
    parts.into_iter().fold(0, u64::saturating_add)
}

pub(crate) fn enter(block: &mut ControlBlock, control: &Element) {
    block.pdu_bytes = block.data_set.as_ref().and_then(|set| match block.kind {
        Kind::Goose => Some(goose(block, set)),
        Kind::Sv => sv(block, set),
        Kind::Report => Some(report(block, set, control)),
    });
    let is_frame = block.kind != Kind::Report && !block.routed;
    let framed = |pdu| sum([HEADER, envelope::HEADER as u64, pdu]).max(MIN_FRAME as u64);
    block.frame_bytes = block.pdu_bytes.filter(|_| is_frame).map(framed);
}

fn goose(block: &ControlBlock, set: &DataSet) -> u64 {
    let names = [&block.reference, &set.reference, &block.id].map(|name| text(name));
    let (time_to_live, counter) = (120_000, u32::MAX.into());
    // With fixed offsets, each of these has the five octets of the widest (IEC 61850-8-1, Table A.1).
    let (numbers, values) = if block.fixed_offsets {
        ([counter; 5], set.fixed_bytes)
    } else {
        ([time_to_live, counter, counter, block.conf_rev.into(), set.members as u64], set.bytes)
    };
    // Its time, its two flags, and its values.
    let rest = [8, 1, 1, values].map(element);
    element(sum(names.into_iter().chain(numbers.map(unsigned)).chain(rest)))
}

fn sv(block: &ControlBlock, set: &DataSet) -> Option<u64> {
    let sampling = block.sampling.as_ref()?;
    let option = |name: &&str| match *name {
        "datSet" => text(&set.reference),
        "refrTm" | "gmIdentity" => element(8),
        _ => element(2),
    };
    // smpCnt, confRev, smpSynch and the samples.
    let fixed = [2, 4, 1, set.sample_bytes?].map(element);
    let asdu =
        element(sum(sampling.options.iter().map(option).chain(fixed).chain([text(&block.id)])));
    let asdus = u64::from(sampling.asdus);
    Some(element(sum([unsigned(asdus), element(asdu.saturating_mul(asdus))])))
}

/// With every member included, as after a general interrogation.
fn report(block: &ControlBlock, set: &DataSet, control: &Element) -> u64 {
    let (members, is_buffered) = (set.members as u64, control.is("buffered"));
    let options = [
        ("seqNum", unsigned(if is_buffered { 0xffff } else { 0xff })),
        ("timeStamp", element(6)),
        ("dataSet", text(&set.reference)),
        ("bufOvfl", if is_buffered { element(1) } else { 0 }),
        ("entryID", if is_buffered { element(8) } else { 0 }),
        ("configRef", unsigned(block.conf_rev.into())),
        ("dataRef", set.reference_bytes),
        ("reasonCode", members * element(2)),
    ];
    let is_on = |name| {
        control
            .all("OptFields")
            .any(|fields| fields.is(name) || (name == "bufOvfl" && fields.get(name).is_empty()))
    };
    let options = options.into_iter().filter(|option| is_on(option.0)).map(|option| option.1);
    // RptID, OptFlds, the inclusion bits and the values.
    let fixed = [text(&block.id), element(3), element(1 + members.div_ceil(8)), set.bytes];
    element(element(sum([element(text("RPT")), element(sum(options.chain(fixed)))])))
}

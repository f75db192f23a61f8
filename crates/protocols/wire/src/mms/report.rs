//! An IEC 61850 report, as the values of an MMS InformationReport.

use std::ops::Range;
use std::time::Duration;

use super::response::Results;
use super::{Access, Name};
use crate::ber::Writer;
use crate::data::{BIT_STRING, Data, OCTET_STRING, UNSIGNED, VISIBLE_STRING, Value};
use crate::{Error, Result};

/// What every report is "about".
pub const RPT: Access<'_> = Access::List(Name { domain: "", item: "RPT" });

/// The bits of OptFlds, the first in the top place.
#[expect(missing_docs, reason = "the standard's names")]
pub mod option {
    pub const SEQUENCE_NUMBER: u16 = 0x4000;
    pub const TIME_STAMP: u16 = 0x2000;
    pub const REASON: u16 = 0x1000;
    pub const DATA_SET: u16 = 0x0800;
    pub const DATA_REFERENCE: u16 = 0x0400;
    pub const BUFFER_OVERFLOW: u16 = 0x0200;
    pub const ENTRY_ID: u16 = 0x0100;
    pub const CONF_REV: u16 = 0x0080;
    pub const SEGMENTATION: u16 = 0x0040;
}

/// The bits of TrgOps, and of a reason for inclusion.
#[expect(missing_docs, reason = "the standard's names")]
pub mod trigger {
    pub const DATA_CHANGE: u8 = 0x40;
    pub const INTEGRITY: u8 = 0x08;
    pub const INTERROGATION: u8 = 0x04;
}

/// OptFlds as a value.
pub fn options_value(options: u16) -> Value {
    Value::BitString { unused: 6, octets: options.to_be_bytes().into() }
}

/// TrgOps as a value.
pub fn triggers_value(triggers: u8) -> Value {
    Value::BitString { unused: 2, octets: vec![triggers] }
}

/// The first sixteen bits of a bit string.
pub fn leading_bits(octets: &[u8]) -> u16 {
    u16::from_be_bytes([0, 1].map(|index| octets.get(index).copied().unwrap_or(0)))
}

/// A TimeOfEntry, for this time since 1970.
pub fn entry_time(time: Duration) -> Value {
    const DAY: u64 = 86_400;
    const DAYS_FROM_1970_TO_1984: u64 = 5113;
    let millis_of_day = (time.as_secs() % DAY) as u32 * 1000 + time.subsec_millis();
    let days = (time.as_secs() / DAY).saturating_sub(DAYS_FROM_1970_TO_1984) as u16;
    Value::BinaryTime { millis_of_day, days_since_1984: Some(days) }
}

/// Appends a whole InformationReport, around the values that `values` appends.
pub fn encode_information(out: &mut Vec<u8>, about: Access<'_>, values: impl FnOnce(&mut Vec<u8>)) {
    out.nested(super::tags::UNCONFIRMED, |out| {
        out.nested(0xa0, |out| {
            about.encode(out);
            out.nested(0xa0, values);
        });
    });
}

/// One member of a data set.
#[derive(Clone, Debug)]
pub struct Member {
    /// Such as `LD0/GGIO1$ST$Ind1$stVal`.
    pub reference: String,
    /// Its value.
    pub value: Value,
}

/// A buffered report's place in its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// EntryID.
    pub id: [u8; 8],
    /// BufOvfl: whether entries before it were lost.
    pub follows_overflow: bool,
}

/// One of the PDUs of a report that is too large for one.
#[derive(Clone, Debug)]
pub struct Segment {
    /// SubSqNum.
    pub number: u16,
    /// The places of the members that it holds.
    pub members: Range<usize>,
}

/// A report to send.
#[derive(Clone, Debug)]
pub struct Outgoing<'a> {
    /// RptID.
    pub id: &'a [u8],
    /// Which optional fields to send, of those that it has.
    pub options: u16,
    /// SqNum.
    pub sequence: u16,
    /// The time since 1970.
    pub time: Duration,
    /// The data set's reference.
    pub data_set: &'a [u8],
    /// If it is buffered.
    pub entry: Option<Entry>,
    /// ConfRev.
    pub conf_rev: u32,
    /// Unless it goes whole.
    pub segment: Option<Segment>,
    /// The whole data set.
    pub members: &'a [Member],
    /// Why each member is included.
    pub reason: u8,
}

impl Outgoing<'_> {
    /// Appends a whole PDU.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let lacking =
            if self.entry.is_some() { 0 } else { option::BUFFER_OVERFLOW | option::ENTRY_ID };
        let segmentation = if self.segment.is_some() { option::SEGMENTATION } else { 0 };
        encode_information(out, RPT, |out| {
            self.encode_heading(
                out,
                self.options & !(lacking | option::SEGMENTATION) | segmentation,
            );
            self.encode_members(out);
        });
    }

    fn encode_heading(&self, out: &mut Vec<u8>, options: u16) {
        out.element(VISIBLE_STRING, self.id);
        let [high, low] = options.to_be_bytes();
        out.element(BIT_STRING, &[6, high, low]);
        if options & option::SEQUENCE_NUMBER != 0 {
            out.integer(UNSIGNED, self.sequence);
        }
        if options & option::TIME_STAMP != 0 {
            entry_time(self.time).encode(out);
        }
        if options & option::DATA_SET != 0 {
            out.element(VISIBLE_STRING, self.data_set);
        }
        if let Some(entry) = self.entry.filter(|_| options & option::BUFFER_OVERFLOW != 0) {
            Value::Boolean(entry.follows_overflow).encode(out);
        }
        if let Some(entry) = self.entry.filter(|_| options & option::ENTRY_ID != 0) {
            out.element(OCTET_STRING, &entry.id);
        }
        if options & option::CONF_REV != 0 {
            out.integer(UNSIGNED, self.conf_rev);
        }
        if let Some(segment) = &self.segment {
            out.integer(UNSIGNED, segment.number);
            Value::Boolean(segment.members.end < self.members.len()).encode(out);
        }
    }

    fn encode_members(&self, out: &mut Vec<u8>) {
        let count = self.members.len();
        let places = self.segment.as_ref().map_or(0..count, |segment| segment.members.clone());
        out.nested(BIT_STRING, |out| {
            out.push((count.wrapping_neg() % 8) as u8);
            let start = out.len();
            out.resize(start + count.div_ceil(8), 0);
            places.clone().for_each(|place| out[start + place / 8] |= 0x80 >> (place % 8));
        });
        let included = &self.members[places];
        if self.options & option::DATA_REFERENCE != 0 {
            included
                .iter()
                .for_each(|member| out.element(VISIBLE_STRING, member.reference.as_bytes()));
        }
        included.iter().for_each(|member| member.value.encode(out));
        if self.options & option::REASON != 0 {
            included.iter().for_each(|_| out.element(BIT_STRING, &[2, self.reason]));
        }
    }
}

/// A received report, buffered or not.
#[derive(Clone, Debug, PartialEq)]
pub struct Report<'a> {
    /// RptID.
    pub id: &'a [u8],
    /// SqNum, if it was sent.
    pub sequence: Option<u64>,
    /// If EntryID was sent, with the usual eight octets.
    pub entry: Option<Entry>,
    /// How many members are included.
    pub included: usize,
    /// Their values, and then their reasons if those were sent.
    pub values: Results<'a>,
    /// The first member's reason, if reasons were sent.
    pub reason: Option<u8>,
    /// Whether it is a segment that others follow.
    pub has_more: bool,
}

impl<'a> Report<'a> {
    /// Decodes every value of a [`Pdu::Report`](super::Pdu) that is about [`RPT`].
    pub fn decode(mut results: Results<'a>) -> Result<Self> {
        const INVALID: Error = Error::Invalid("report");
        let mut next = || results.next().ok_or(Error::Truncated)??.map_err(|_| INVALID);
        let (Data::VisibleString(id), Data::BitString { octets, .. }) = (next()?, next()?) else {
            return Err(INVALID);
        };
        let options = leading_bits(octets);
        let mut optional = |bit: u16| (options & bit != 0).then(&mut next).transpose();
        let sequence = match optional(option::SEQUENCE_NUMBER)? {
            Some(Data::Unsigned(number)) => Some(number),
            Some(_) => return Err(INVALID),
            None => None,
        };
        optional(option::TIME_STAMP)?;
        optional(option::DATA_SET)?;
        let follows_overflow = optional(option::BUFFER_OVERFLOW)? == Some(Data::Boolean(true));
        let entry = match optional(option::ENTRY_ID)? {
            Some(Data::OctetString(id)) => {
                id.try_into().ok().map(|id| Entry { id, follows_overflow })
            }
            _ => None,
        };
        optional(option::CONF_REV)?;
        // SubSqNum, and then MoreSegmentsFollow.
        optional(option::SEGMENTATION)?;
        let has_more = optional(option::SEGMENTATION)? == Some(Data::Boolean(true));
        let Data::BitString { octets: inclusion, .. } = next()? else { return Err(INVALID) };
        let included = inclusion.iter().map(|octet| octet.count_ones() as usize).sum();
        for _ in (0..included).filter(|_| options & option::DATA_REFERENCE != 0) {
            next()?;
        }
        let values = results;
        for _ in 0..included {
            if let Ok(Data::Array(items) | Data::Structure(items)) =
                results.next().ok_or(Error::Truncated)??
            {
                items.decode_all()?;
            }
        }
        let mut reason = None;
        for _ in (0..included).filter(|_| options & option::REASON != 0) {
            let Some(Ok(Ok(Data::BitString { octets, .. }))) = results.next() else {
                return Err(INVALID);
            };
            reason = reason.or(octets.first().copied());
        }
        Ok(Self { id, sequence, entry, included, values, reason, has_more })
    }
}

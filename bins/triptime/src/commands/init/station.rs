//! A scenario for every stream of an SCL file.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use toml::Value;
use triptime_scl::{ControlBlock, FrequencySource, Kind, Station};

use super::schemes::{MACS, SUITE};
use super::trial::Trial;
use super::whole_station;
use crate::commands::inspect::entries::tame;

/// Of each transport. With the schemes, that keeps a scenario within its limit.
const MOST_SHAPES: usize = 200;
/// If so many control blocks of one size cannot run, the size is the cause.
const MOST_TRIED: usize = 16;

/// `scl` is the file's path as the scenario must give it. Also returns what to say of the whole station's test.
pub(super) fn scenario(
    station: &Station,
    scl: &str,
    trial: &mut Trial,
) -> Result<(String, Option<String>)> {
    let head = format!(
        "name = {}\n\n[defaults]\nscl = {}\nmessages = 500\n",
        Value::from(format!(
            "What would securing {} cost?",
            tame(scl.rsplit('/').next().unwrap_or(scl))
        )),
        Value::from(scl),
    );
    let (of_station, remark) = whole_station::test(station, scl, &head, trial);
    let mut text = format!(
        "{head}{of_station}\n# Control blocks whose messages have the same size cost the same, so below one stands for them all.\n"
    );
    let tests = [
        ("goose", Kind::Goose, false, format!("security = {MACS}\nrate = 1000")),
        ("sv", Kind::Sv, false, format!("security = {MACS}")),
        ("r-goose", Kind::Goose, true, format!("security = {MACS}\nrate = 1000")),
        ("r-sv", Kind::Sv, true, format!("security = {MACS}")),
        (
            "mms",
            Kind::Report,
            false,
            format!("security = {SUITE}\nrate = 1000\ndeadline = \"TT3\""),
        ),
    ];
    for (transport, kind, routed, keys) in tests {
        let test =
            format!("\n[[test]]\nname = \"{transport}\"\ntransport = \"{transport}\"\n{keys}\n");
        let mut shapes: BTreeMap<_, Vec<&ControlBlock>> = BTreeMap::new();
        for block in station
            .control_blocks
            .iter()
            .filter(|block| (block.kind, block.routed) == (kind, routed))
        {
            let rate = block
                .sampling
                .as_ref()
                .and_then(|sampling| sampling.frames_per_s)
                .map(f64::to_bits);
            match block.pdu_bytes {
                Some(octets) => shapes.entry((octets, rate)).or_default().push(block),
                None => trial.leave_out(&block.reference, block.why_it_has_no_size()),
            }
        }
        let mut lines = String::new();
        for (&(octets, _), alike) in shapes.iter().rev().take(MOST_SHAPES) {
            let reference = |block: &ControlBlock| Value::from(block.reference.as_str());
            let can_run = |block: &&ControlBlock| {
                trial.accepts(
                    &block.reference,
                    &format!("{head}{test}control_block = {}", reference(block)),
                )
            };
            let Some(place) = alike.iter().take(MOST_TRIED).position(can_run) else {
                alike.iter().skip(MOST_TRIED).for_each(|block| {
                    trial.leave_out(&block.reference, "it has the same size as those before it")
                });
                continue;
            };
            let others = alike.len() - place - 1;
            let others =
                if others > 0 { format!(", as have {others} more") } else { String::new() };
            writeln!(lines, "  {}, # {octets} octets{others}", reference(alike[place]))?;
        }
        if lines.is_empty() {
            continue;
        }
        if let Some(rest @ 1..) = shapes.len().checked_sub(MOST_SHAPES) {
            writeln!(lines, "  # and {rest} smaller sizes, which are left out")?;
        }
        text += &test;
        let mut samplings = shapes.values().flatten().filter_map(|block| block.sampling.as_ref());
        if let Some(assumed) =
            samplings.find(|sampling| sampling.nominal_hz_from == Some(FrequencySource::Assumed))
        {
            let hertz = assumed.nominal_hz.unwrap_or_default();
            writeln!(
                text,
                "# The file states no frequency, so {hertz} Hz is assumed. To change that, write for example:"
            )?;
            writeln!(text, "# assumed_frequency = \"60 Hz\"")?;
        }
        writeln!(text, "control_block = [\n{lines}]")?;
    }
    Ok((text, remark))
}

/// The frames that are too long for Ethernet, with the first scheme that makes them so. `added` is what
/// each of those puts on a frame.
pub(super) fn past_the_mtu(station: &Station, added: &[(String, u64)]) -> Vec<String> {
    let most = triptime_framing::ethernet::MAX_FRAME as u64;
    let verdict = |block: &ControlBlock| {
        let plain = block.frame_bytes?;
        let unprotected = ("unprotected".into(), 0);
        let (how, more) = [&unprotected]
            .into_iter()
            .chain(added)
            .find(|addition| plain.saturating_add(addition.1) > most)?;
        Some(tame(&format!("  {}: {} octets, {how}", block.reference, plain + more)))
    };
    let lines = Vec::from_iter(station.control_blocks.iter().filter_map(verdict));
    match lines.len() {
        0 => vec!["No frame would exceed the MTU once secured.".into()],
        count => [format!("These {count} may exceed the {most} octets of a tagged frame:")]
            .into_iter()
            .chain(lines)
            .collect(),
    }
}

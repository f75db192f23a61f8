//! A scenario for every stream of an SCL file.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, ensure};
use toml::Value;
use triptime_scl::{ControlBlock, Kind, Station};

use super::schemes::{MACS, SUITE};
use crate::commands::inspect::entries::tame;

/// Of each transport. With the schemes, that keeps a scenario within its limit.
const MOST_SHAPES: usize = 200;

/// `scl` is the file's path as the scenario must give it.
pub(super) fn scenario(station: &Station, scl: &str) -> Result<String> {
    let mut text = format!(
        "# Control blocks whose messages have the same size cost the same, so one stands for them all.\n\
         name = {}\n\n[defaults]\nscl = {}\nmessages = 500\n",
        Value::from(format!(
            "What would securing {} cost?",
            tame(scl.rsplit('/').next().unwrap_or(scl))
        )),
        Value::from(scl),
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
        let mut shapes: BTreeMap<_, Vec<&ControlBlock>> = BTreeMap::new();
        for block in station
            .control_blocks
            .iter()
            .filter(|it| (it.kind, it.routed) == (kind, routed) && it.pdu_bytes.is_some())
        {
            let rate = block.sampling.as_ref().and_then(|it| it.frames_per_s).map(f64::to_bits);
            shapes.entry((block.pdu_bytes, rate)).or_default().push(block);
        }
        if shapes.is_empty() {
            continue;
        }
        writeln!(
            text,
            "\n[[test]]\nname = \"{transport}\"\ntransport = \"{transport}\"\n{keys}\ncontrol_block = ["
        )?;
        for alike in shapes.values().rev().take(MOST_SHAPES) {
            let others = (alike.len() > 1).then(|| format!(", as have {} more", alike.len() - 1));
            let (reference, octets) =
                (Value::from(alike[0].reference.as_str()), alike[0].pdu_bytes.unwrap_or(0));
            writeln!(text, "  {reference}, # {octets} octets{}", others.unwrap_or_default())?;
        }
        if let Some(rest @ 1..) = shapes.len().checked_sub(MOST_SHAPES) {
            writeln!(text, "  # and {rest} smaller sizes, which are left out")?;
        }
        text += "]\n";
    }
    ensure!(text.contains("[[test]]"), "it has no control block with a usable data set");
    Ok(text)
}

/// The frames that are too long for Ethernet, with the first scheme that makes them so. `added` is what
/// each of those puts on a frame.
pub(super) fn past_the_mtu(station: &Station, added: &[(String, u64)]) -> Vec<String> {
    let most = triptime_wire::ethernet::MAX_FRAME as u64;
    let verdict = |block: &ControlBlock| {
        let plain = block.frame_bytes?;
        let unprotected = ("unprotected".into(), 0);
        let (how, more) =
            [&unprotected].into_iter().chain(added).find(|it| plain.saturating_add(it.1) > most)?;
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

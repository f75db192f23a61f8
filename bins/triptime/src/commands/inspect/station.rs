//! An SCL file's control blocks, as tables.

use triptime_measure::Nanos;
use triptime_report::{Entry, Table, draw};
use triptime_scl::{ControlBlock, Kind, Station};

use super::entries::{appid, figure, tame, words};

pub(super) fn describe(station: &Station) -> String {
    let Station { edition, ieds, control_blocks, warnings } = station;
    let mut parts = vec![format!(
        "SCL of Edition {edition}. IEDs: {ieds}. Control blocks: {}.",
        control_blocks.len()
    )];
    let addressing = ["destination", "APPID", "VLAN", "priority"];
    for (kind, title, own) in [
        (Kind::Goose, "GOOSE", [&addressing[..], &["min time", "max time"]].concat()),
        (Kind::Sv, "Sampled Values", [&addressing[..], &["ASDUs", "frames/s"]].concat()),
        (Kind::Report, "Reports", vec!["server", "instances", "buffer time", "integrity"]),
    ] {
        let rows = Vec::from_iter(control_blocks.iter().filter(|it| it.kind == kind).map(row));
        let size = if kind == Kind::Report { &["PDU"][..] } else { &["PDU", "frame"] };
        let header = [&["control block", "data set", "members"][..], &own, size].concat();
        parts.extend(
            (!rows.is_empty())
                .then(|| format!("== {title} ==\n\n{}", draw(&Table::new(header, rows)))),
        );
    }
    let hertz = control_blocks.iter().find_map(|it| it.sampling.as_ref()?.nominal_hz);
    let notes = [
        (!control_blocks.is_empty()).then(|| {
            "Sizes are in octets, unprotected, with every value and counter at its widest.".into()
        }),
        hertz.map(|it| format!("Samples a period are taken at {it} Hz.")),
    ];
    let warnings = warnings
        .iter()
        .map(|it| tame(&format!("warning: line {}: {}: {}", it.line, it.control_block, it.text)));
    parts.push(Vec::from_iter(notes.into_iter().flatten().chain(warnings)).join("\n"));
    parts.join("\n\n").trim_end().into()
}

fn row(block: &ControlBlock) -> Vec<Entry> {
    let (set, address) = (block.data_set.as_ref(), &block.address);
    let time = |time: Option<Nanos>| figure(time.map(|it| format!("{it:#}")));
    let mut row = vec![
        words(&block.reference),
        words(set.and_then(|it| it.reference.rsplit('$').next()).unwrap_or("-")),
        figure(set.map(|it| it.members)),
        words(address.destination.as_deref().unwrap_or("-")),
    ];
    if let Some(it) = &block.reporting {
        let period = Some(it.integrity_period_ns).filter(|it| it.0 > 0);
        row.extend([
            figure(Some(it.instances)),
            time(Some(it.buffer_time_ns)),
            time(period),
            figure(block.pdu_bytes),
        ]);
        return row;
    }
    row.extend([appid(address.appid), figure(address.vlan), figure(address.priority)]);
    row.extend(match &block.sampling {
        Some(it) => [figure(Some(it.asdus)), figure(it.frames_per_s)],
        None => [address.min_time_ns, address.max_time_ns].map(time),
    });
    row.extend([block.pdu_bytes, block.frame_bytes].map(figure));
    row
}

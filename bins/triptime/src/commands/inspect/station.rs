//! An SCL file's control blocks, as tables.

use std::collections::BTreeSet;

use triptime_measure::Nanos;
use triptime_report::{Entry, Table, draw};
use triptime_scl::{Address, ControlBlock, FrequencySource, Kind, Station};

use super::entries::{appid, figure, tame, words};

pub(super) fn describe(station: &Station) -> String {
    let Station { edition, ieds, control_blocks, silent_control_blocks, warnings } = station;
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
        let rows =
            Vec::from_iter(control_blocks.iter().filter(|block| block.kind == kind).flat_map(rows));
        let size = if kind == Kind::Report { &["PDU"][..] } else { &["PDU", "frame"] };
        let header = [&["control block", "data set", "members"][..], &own, size].concat();
        parts.extend(
            (!rows.is_empty())
                .then(|| format!("== {title} ==\n\n{}", draw(&Table::new(header, rows)))),
        );
    }
    let silent = Vec::from_iter(
        silent_control_blocks.iter().map(|(element, count)| format!("{count} × {element}")),
    );
    let notes = [
        (!control_blocks.is_empty()).then(|| {
            "Sizes are in octets, unprotected, with every value and counter at its widest.".into()
        }),
        (!silent.is_empty()).then(|| {
            format!(
                "These control blocks send no messages, and are not listed: {}.",
                silent.join(", ")
            )
        }),
    ];
    let warnings = warnings.iter().map(|warning| {
        tame(&format!(
            "warning: line {}: {}: {}",
            warning.line, warning.control_block, warning.text
        ))
    });
    parts.push(
        Vec::from_iter(notes.into_iter().flatten().chain(frequencies(station)).chain(warnings))
            .join("\n"),
    );
    parts.join("\n\n").trim_end().into()
}

/// A sentence for each frequency on which a rate of Sampled Values rests.
pub(in crate::commands) fn frequencies(station: &Station) -> BTreeSet<String> {
    let sentence = |block: &ControlBlock| {
        let sampling = block.sampling.as_ref()?;
        let how = match sampling.nominal_hz_from? {
            FrequencySource::NomFreq => "as the file's nomFreq states",
            FrequencySource::HzRtg => "as the IED's HzRtg states",
            FrequencySource::Assumed => {
                "which is assumed, since the file states no frequency for that IED; the key `assumed_frequency` changes it"
            }
        };
        Some(format!("Samples a period are taken at {} Hz, {how}.", sampling.nominal_hz?))
    };
    station.control_blocks.iter().filter_map(sentence).collect()
}

/// One for each of its addresses.
fn rows(block: &ControlBlock) -> impl Iterator<Item = Vec<Entry>> {
    block.addresses().map(|address| row(block, address))
}

fn row(block: &ControlBlock, address: &Address) -> Vec<Entry> {
    let set = block.data_set.as_ref();
    let point = address.access_point.as_ref().filter(|_| !block.further_addresses.is_empty());
    let time = |time: Option<Nanos>| figure(time.map(|time| format!("{time:#}")));
    let mut row = vec![
        words(
            &point
                .map_or(block.reference.clone(), |point| format!("{} at {point}", block.reference)),
        ),
        words(set.and_then(|data_set| data_set.reference.rsplit('$').next()).unwrap_or("-")),
        figure(set.map(|data_set| data_set.members)),
        words(address.destination.as_deref().unwrap_or("-")),
    ];
    if let Some(reporting) = &block.reporting {
        let period = Some(reporting.integrity_period_ns).filter(|period| period.0 > 0);
        row.extend([
            figure(Some(reporting.instances)),
            time(Some(reporting.buffer_time_ns)),
            time(period),
            figure(block.pdu_bytes),
        ]);
        return row;
    }
    row.extend([appid(address.appid), figure(address.vlan), figure(address.priority)]);
    row.extend(match &block.sampling {
        Some(sampling) => [figure(Some(sampling.asdus)), figure(sampling.frames_per_s)],
        None => [address.min_time_ns, address.max_time_ns].map(time),
    });
    row.extend([block.pdu_bytes, block.frame_bytes].map(figure));
    row
}

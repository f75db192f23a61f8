//! An SCL file's control blocks, as tables.

use std::collections::BTreeSet;

use triptime_measure::Nanos;
use triptime_report::{Entry, Table, draw};
use triptime_scl::{Address, ControlBlock, FrequencySource, Kind, Station};

use super::entries::{appid, figure, tame, words};

pub(super) fn describe(station: &Station) -> String {
    let Station {
        edition,
        ieds,
        control_blocks,
        silent_control_blocks,
        warnings,
        subscriptions,
        unbound_inputs,
        ..
    } = station;
    let mut parts = vec![format!(
        "SCL of Edition {edition}. IEDs: {ieds}. Control blocks: {}. Subscriptions: {}.",
        control_blocks.len(),
        subscriptions.len()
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
    parts.extend(
        subscription_table(station).map(|table| format!("== Subscriptions ==\n\n{}", draw(&table))),
    );
    let loads = load_table(station);
    parts.extend(loads.as_ref().map(|table| format!("== Frames a second ==\n\n{}", draw(table))));
    let silent = Vec::from_iter(
        silent_control_blocks.iter().map(|(element, count)| format!("{count} × {element}")),
    );
    let notes = [
        (!control_blocks.is_empty()).then(|| {
            "Sizes are in octets, unprotected, with every value and counter at its widest.".into()
        }),
        loads.map(|_| "At rest, the Sampled Values flow, and each GOOSE is sent once in its MaxTime, and in a burst once in its MinTime. Where the file gives none, 1 s and 2 ms are taken.".into()),
        (*unbound_inputs > 0).then(|| format!("Inputs (ExtRefs) that name no publisher yet: {unbound_inputs}. A scenario can add subscriptions.")),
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

/// A row for each control block that has subscribers, if any has.
fn subscription_table(station: &Station) -> Option<Table> {
    let by_block = station.subscriptions.chunk_by(|one, next| one.block == next.block);
    let rows = Vec::from_iter(by_block.map(|subscriptions| {
        let subscribers = Vec::from_iter(
            subscriptions.iter().map(|subscription| subscription.subscriber.as_str()),
        );
        vec![words(&subscriptions[0].control_block), words(&subscribers.join(", "))]
    }));
    (!rows.is_empty()).then(|| Table::new(["control block", "subscribers"], rows))
}

/// A row for each IED that publishes or subscribes to GOOSE or Sampled Values, if any does.
fn load_table(station: &Station) -> Option<Table> {
    let busy = station
        .ied_loads
        .iter()
        .filter(|ied| ied.signs_per_s.at_rest + ied.verifies_per_s.at_rest > 0.0);
    let rows = Vec::from_iter(busy.map(|ied| {
        let rates = [ied.signs_per_s, ied.verifies_per_s]
            .into_iter()
            .flat_map(|rates| [rates.at_rest, rates.in_burst]);
        let figures = rates.map(|rate| figure(Some((rate * 10.0).round() / 10.0)));
        [words(&ied.name)].into_iter().chain(figures).collect()
    }));
    let header = ["IED", "signs at rest", "in a burst", "verifies at rest", "in a burst"];
    (!rows.is_empty()).then(|| Table::new(header, rows))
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

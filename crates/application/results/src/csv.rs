//! `results.csv`: a row for each cell.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use crate::Run;

/// The columns that every run begins with, and the place of each in a cell of `results.json`. The
/// date, the processor and `quick` are put there from the run.
const COLUMNS: &[(&str, &str)] = &[
    ("id", "/id"),
    ("test", "/test"),
    ("date", "/date"),
    ("processor", "/processor"),
    ("origin", "/origin"),
    ("outcome", "/verdict/outcome"),
    ("quick", "/quick"),
    ("profile", "/profile"),
    ("status", "/status"),
    ("reason", "/reason"),
    ("weak", "/weak"),
    ("deadline_met", "/verdict/met"),
    ("scheduled", "/ledger/scheduled"),
    ("on_time", "/ledger/on_time"),
    ("late", "/ledger/late"),
    ("rejected", "/ledger/rejected"),
    ("lost", "/ledger/lost"),
    ("unsent", "/ledger/unsent"),
    ("recovered", "/ledger/recovered"),
    ("duplicates", "/ledger/duplicates"),
    ("reordered", "/ledger/reordered"),
    ("unmatched", "/ledger/unmatched"),
    ("socket_drops", "/ledger/socket_drops"),
    ("link_drops", "/ledger/link_drops"),
    ("clock_suspect", "/ledger/clock_suspect"),
    ("negative", "/ledger/negative"),
    ("intervals", "/soak/intervals"),
    ("intervals_measured", "/soak/measured"),
    ("capacity_per_s", "/capacity_per_s"),
    ("publisher_cpu_ns", "/cpu_per_message/publisher_ns"),
    ("subscriber_cpu_ns", "/cpu_per_message/subscriber_ns"),
    ("wire_bytes", "/wire_bytes"),
    ("throughput_bps", "/throughput_bps"),
    ("line_load", "/line_load"),
    ("added_bytes", "/added_bytes"),
    ("fragmented", "/fragmented"),
    ("control", "/overhead/control"),
    ("overhead_p50_ns", "/overhead/p50_ns"),
    ("overhead_low_ns", "/overhead/ci95_ns/0"),
    ("overhead_high_ns", "/overhead/ci95_ns/1"),
    ("overhead_resolved", "/overhead/resolved"),
    ("cause", "/verdict/cause"),
    ("disturbed", "/ledger/disturbed"),
    ("holds", "/found/holds"),
    ("fails", "/found/fails"),
    ("bottleneck", "/found/bottleneck"),
    ("publisher_ied", "/path/publisher_ied"),
    ("signing_ns", "/path/worst/signing_ns"),
    ("queues_ns", "/path/worst/queues_ns"),
    ("wire_ns", "/path/worst/wire_ns"),
    ("waiting_ns", "/path/worst/waiting_ns"),
    ("verifying_ns", "/path/worst/verifying_ns"),
];
const FIGURES: [&str; 8] =
    ["min_ns", "mean_ns", "stddev_ns", "p50_ns", "p99_ns", "p999_ns", "p9999_ns", "max_ns"];

pub(crate) fn table(run: &Run) -> Result<String> {
    let keys: BTreeSet<_> = run.cells.iter().flat_map(|cell| cell.params.0.keys()).collect();
    let metrics: BTreeSet<_> = run.cells.iter().flat_map(|cell| cell.metrics.keys()).collect();
    let mut columns =
        Vec::from_iter(COLUMNS.iter().map(|&(name, place)| (name.to_owned(), place.to_owned())));
    let keys = keys.into_iter().filter(|key| COLUMNS.iter().all(|(name, _)| name != key));
    columns.extend(keys.map(|key| (key.clone(), format!("/params/{key}"))));
    for metric in metrics {
        columns.extend(
            FIGURES.map(|figure| {
                (format!("{metric}_{figure}"), format!("/metrics/{metric}/{figure}"))
            }),
        );
    }

    let findings = run
        .cells
        .iter()
        .flat_map(|cell| &cell.assessment)
        .flat_map(|assessment| &assessment.findings);
    let aspects: BTreeSet<_> = findings.map(|(aspect, _)| aspect).collect();

    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().map(|(name, _)| name).chain(aspects.iter().copied()))?;
    for cell in &run.cells {
        let findings = || cell.assessment.iter().flat_map(|assessment| &assessment.findings);
        let found = aspects.iter().map(|&aspect| {
            findings().find(|finding| finding.0 == *aspect).map(|finding| finding.1.as_str().into())
        });
        let processor = run.processor_of(cell);
        let mut cell = serde_json::to_value(cell)?;
        cell["date"] = run.started.as_str().into();
        cell["processor"] = processor.into();
        cell["quick"] = run.quick.into();
        writer.write_record(
            columns
                .iter()
                .map(|(_, place)| field(cell.pointer(place)))
                .chain(found.map(|value| field(value.as_ref()))),
        )?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn field(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(string)) => text(string),
        Some(other) => other.to_string(),
    }
}

/// A spreadsheet would take some first characters for the start of a formula.
pub(crate) fn text(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text.into()
    }
}

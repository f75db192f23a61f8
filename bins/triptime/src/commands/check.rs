use std::path::Path;
use std::time::Duration;

use serde_json::json;
use triptime_report::{Entry, Setting, Table, draw};
use triptime_runner::Estimate;
use triptime_scenario::{Cell, Test};
use triptime_transport::Registry;
use triptime_transport::keys::{MESSAGES, RATE};

use crate::bundled;
use crate::failure::Failure;
use crate::process::print;

pub(crate) fn check(scenario: &Path, as_json: bool, registry: Registry) -> Result<(), Failure> {
    let plan = bundled::find(scenario)?.plan(registry)?;
    let mut tests = Vec::new();
    for test in &plan.tests {
        tests.push((test, Estimate::of_cells(test)?));
    }
    let cells = || {
        tests.iter().flat_map(|(test, estimates)| {
            test.cells.iter().zip(estimates).map(move |it| (*test, it))
        })
    };
    let total: Duration = cells().map(|(_, (_, estimate))| estimate.duration).sum();

    if as_json {
        let cells: Vec<_> =
            cells().flat_map(|(test, (cell, estimate))| describe(test, cell, estimate)).collect();
        print(&format!(
            "{:#}",
            json!({ "name": plan.name, "expected_seconds": total.as_secs_f64(), "cells": cells })
        ));
        return Ok(());
    }
    let hosts = Vec::from_iter(plan.hosts().iter().map(|host| host.name.as_str()));
    let reach = match hosts[..] {
        [] => "Nothing leaves the throwaway lab.".into(),
        _ => format!(
            "It sends on the REAL NETWORK of {}, as far as their daemons allow.",
            hosts.join(", ")
        ),
    };
    print(&plan.name);
    tests.iter().for_each(|(test, estimates)| print(&table(test, estimates)));
    print(&format!(
        "\nCells: {}. A run takes about {}, and a few seconds more for any large RSA key. {reach}\n\
             Messages sent include priming and at least 32 rounds of comparison. Retransmissions and background load come on top of these figures.",
        cells().count(),
        rounded(total)
    ));
    if cells().any(|(_, (cell, _))| cell.params.find::<f64>(&RATE).is_none()) {
        print(
            "Where `rate` is left out this assumes 5000/s; a slow cell lowers its test's rate, and the run takes longer.",
        );
    }
    Ok(())
}

/// One entry for each subscriber, as in the results.
fn describe(test: &Test, cell: &Cell, estimate: &Estimate) -> Vec<serde_json::Value> {
    let entry = |(index, params): (usize, _)| {
        json!({
            "id": cell.subscribers[index].id,
            "test": test.name,
            "status": if cell.unsupported.is_some() { "unsupported" } else { "ok" },
            "reason": cell.unsupported,
            "params": params,
            "weak": cell.profile.weak,
            "standing": cell.profile.standing,
            "control": cell.control.map(|control| &test.cells[control].subscribers[index].id),
            "frame_bytes": cell.profile.frame_bytes,
            "messages_sent": estimate.messages,
            "expected_seconds": estimate.duration.as_secs_f64(),
        })
    };
    cell.entries().enumerate().map(entry).collect()
}

fn table(test: &Test, estimates: &[Estimate]) -> String {
    let params: Vec<_> = test.cells.iter().flat_map(Cell::entries).collect();
    let setting = Setting::new(test.keys.iter().copied(), &params.iter().collect::<Vec<_>>());
    let rows = |(index, (cell, estimate)): (usize, (&Cell, &Estimate))| {
        let traffic = cell.profile.frame_bytes.zip(cell.params.find::<f64>(&RATE));
        let is_control = test.cells.iter().any(|other| other.control == Some(index));
        let remarks = [
            is_control.then(|| "control".to_owned()),
            cell.profile.weak.as_ref().map(|why| format!("weak: {why}")),
            cell.require
                .iter()
                .find(|limit| {
                    cell.params
                        .find(&MESSAGES)
                        .is_some_and(|count: u64| count < limit.samples_needed())
                })
                .map(|limit| format!("{limit} needs {} messages", limit.samples_needed())),
            cell.unsupported.as_ref().map(|why| format!("unsupported: {why}")),
        ];
        let figures = [
            cell.profile.frame_bytes.map_or("-".into(), |octets| format!("{octets} B")),
            traffic.map_or("-".into(), |(octets, rate)| {
                format!("{:.2} Mbit/s", octets as f64 * 8.0 * rate / 1e6)
            }),
            estimate.messages.to_string(),
            rounded(estimate.duration),
        ];
        let remarks = Entry::text(remarks.into_iter().flatten().collect::<Vec<_>>().join("; "));
        // Further subscribers get the same messages, so the figures stand once.
        let mut rest =
            Some(figures.map(|figure| Entry::figure(&figure)).into_iter().chain([remarks]));
        let row = |params| {
            setting
                .values(&params)
                .into_iter()
                .map(Entry::text)
                .chain(rest.take().into_iter().flatten())
                .collect()
        };
        cell.entries().map(row).collect::<Vec<_>>()
    };
    let header = setting.axes.iter().copied().chain([
        "on the wire, at most",
        "traffic",
        "messages sent",
        "time",
        "",
    ]);
    let rows = test.cells.iter().zip(estimates).enumerate().flat_map(rows).collect();
    format!("\n== {} ==\n{}\n\n{}", test.name, setting.shared, draw(&Table::new(header, rows)))
}

fn rounded(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds @ ..10.0 => format!("{seconds:.1} s"),
        seconds => {
            humantime::format_duration(Duration::from_secs(seconds.round() as u64)).to_string()
        }
    }
}

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;
use triptime_plugin::keys::{MESSAGES, RATE};
use triptime_plugin::{Params, Registry};
use triptime_report::{Entry, Setting, Table, draw};
use triptime_runner::Estimate;
use triptime_scenario::{Cell, Plan, Test, Way};

use crate::bundled;
use crate::failure::Failure;
use crate::process::{print, print_whole};

/// What is foreseen of one cell at one subscriber, as an entry in the results would have it.
struct Forecast<'a> {
    test: &'a Test,
    cell: &'a Cell,
    subscriber: usize,
    params: Params,
    way: Way,
    /// Why its station is only predicted, if it is.
    not_measured: Option<&'static str>,
    estimate: Estimate,
}

pub(crate) fn check(
    scenario: &Path,
    as_json: bool,
    registry: Registry,
) -> Result<ExitCode, Failure> {
    let plan = bundled::find(scenario)?.plan(registry)?;
    let tests = plan.tests.iter().map(Forecast::of_test).collect::<anyhow::Result<Vec<_>>>()?;
    let cells = Vec::from_iter(tests.iter().flatten().filter(|forecast| forecast.subscriber == 0));
    let total: Duration = cells.iter().map(|forecast| forecast.estimate.duration()).sum();
    let measures_nothing = cells.iter().all(|forecast| forecast.cell.unsupported.is_some());
    if as_json {
        let entries = Vec::from_iter(tests.iter().flatten().flat_map(Forecast::entries));
        let all =
            json!({ "name": plan.name, "expected_seconds": total.as_secs_f64(), "cells": entries });
        print_whole(&format!("{all:#}"));
    } else {
        print(&plan.name);
        plan.tests.iter().zip(&tests).for_each(|(test, forecasts)| print(&table(test, forecasts)));
        if !measures_nothing {
            print(&format!("\n{}", closing(&plan, &cells, total).join("\n")));
        }
    }
    if measures_nothing {
        return Err(anyhow::anyhow!(
            "every variant is unsupported, so a run would measure nothing"
        )
        .into());
    }
    Ok(ExitCode::SUCCESS)
}

/// The sentences under the tables.
fn closing(plan: &Plan, cells: &[&Forecast<'_>], total: Duration) -> Vec<String> {
    let hosts = Vec::from_iter(plan.hosts().iter().map(|host| host.name.as_str()));
    let mut lines = vec![format!(
        "The scenario is valid. Variants: {}. A run takes about {}, and a few seconds more for any large RSA key.",
        cells.len(),
        rounded(total)
    )];
    let emulated = cells.iter().flat_map(|forecast| forecast.cell.processors());
    let assumed = emulated.flat_map(|(_, processor)| {
        processor.assumptions.iter().map(|assumption| format!("{}: {assumption}", processor.name))
    });
    lines.extend(BTreeSet::from_iter(assumed));
    let doubts = BTreeSet::from_iter(cells.iter().filter_map(|forecast| forecast.estimate.doubt));
    lines.extend(doubts.iter().map(|doubt| format!("It may take far longer, since {doubt}.")));
    if cells.iter().any(|forecast| {
        forecast.rate().is_none() && !forecast.cell.saturates() && forecast.cell.search.is_none()
    }) {
        lines.push("Where `rate` is left out, this assumes the highest that the path allows. A slow variant lowers its test's rate, and the run then takes longer.".into());
    }
    lines.push("The traffic includes Ethernet's framing, tunnels, retransmissions and background load. The messages sent include some that only warm up or serve the comparison.".into());
    lines.push(match hosts[..] {
        [] => "Nothing leaves the throwaway lab.".into(),
        _ => format!(
            "It sends on the REAL NETWORK of {}, as far as their daemons allow. Before GOOSE or Sampled Values, they listen for 15 s by default.",
            hosts.join(", ")
        ),
    });
    lines
}

impl<'a> Forecast<'a> {
    fn of_test(test: &'a Test) -> anyhow::Result<Vec<Self>> {
        let of_cell = |(place, estimate): (usize, Estimate)| {
            let (cell, not_measured) = (&test.cells[place], test.why_not_measured(place));
            let entries = cell.entries().zip(cell.ways()).enumerate();
            entries.map(move |(subscriber, (params, way))| Self {
                test,
                cell,
                subscriber,
                params,
                way,
                not_measured,
                estimate: estimate.clone(),
            })
        };
        Ok(Estimate::of_cells(test)?.into_iter().enumerate().flat_map(of_cell).collect())
    }

    fn rate(&self) -> Option<f64> {
        self.params.find(&RATE)
    }

    fn bits_per_second(&self) -> Option<f64> {
        self.way.bits_per_second(self.rate()?)
    }

    fn line_load(&self) -> Option<f64> {
        self.way.line_load(self.rate()?)
    }

    fn overload(&self) -> Option<&String> {
        self.estimate.overloads[self.subscriber].as_ref()
    }

    /// Its entries in the results. A station has one for each path, and one for the relay that is measured.
    fn entries(&self) -> Vec<serde_json::Value> {
        let describe_path = |path: triptime_results::Cell| {
            json!({ "id": path.id, "test": path.test, "status": path.status, "reason": path.reason,
                "params": path.params, "origin": path.origin, "frame_bytes": path.wire_bytes })
        };
        let paths =
            triptime_runner::planned_paths(self.test, self.cell).into_iter().map(describe_path);
        paths.chain(self.not_measured.is_none().then(|| self.describe())).collect()
    }

    fn describe(&self) -> serde_json::Value {
        let Self { test, cell, subscriber, .. } = *self;
        json!({
            "id": cell.subscribers[subscriber].id,
            "test": test.name,
            "status": if cell.unsupported.is_some() { "unsupported" } else { "ok" },
            "reason": cell.unsupported,
            "params": self.params,
            "origin": triptime_runner::origin(cell),
            "processors": triptime_runner::processors(cell),
            "weak": cell.plan.weak,
            "standing": cell.plan.security_properties,
            "control": cell.control.map(|control| &test.cells[control].subscribers[subscriber].id),
            "frame_bytes": self.way.octets(),
            "bits_per_s": self.bits_per_second().map(f64::round),
            "line_load": self.line_load(),
            "overload": self.overload(),
            "messages_sent": self.estimate.messages,
            "expected_seconds": self.estimate.duration().as_secs_f64(),
            "may_take_longer": self.estimate.doubt,
        })
    }

    fn figures(&self) -> [Option<String>; 4] {
        let of_line = self.line_load().map(|load| format!(", {:.0} % of the line", 100.0 * load));
        // Further subscribers get the same messages, so those figures stand once.
        let once = |figure: String| Some(if self.subscriber == 0 { figure } else { String::new() });
        [
            self.way.octets().map(|octets| format!("{octets} octets")),
            self.bits_per_second()
                .map(|bits| format!("{:.2} Mbit/s{}", bits / 1e6, of_line.unwrap_or_default())),
            once(self.estimate.messages.to_string()),
            once(rounded(self.estimate.duration())),
        ]
    }

    fn remarks(&self, controls: &BTreeSet<&str>) -> String {
        let cell = self.cell;
        let messages = cell.params.find::<u64>(&MESSAGES).unwrap_or(u64::MAX);
        let starved = cell.require.iter().find(|limit| messages < limit.samples_needed());
        let remarks = [
            controls.contains(cell.id.as_str()).then(|| "for comparison".to_owned()),
            cell.processors().next().map(|_| "emulated".to_owned()),
            cell.station.as_ref().map(|station| {
                let (paths, ieds) = (station.subscriptions.len(), station.ieds.len());
                let then = self.not_measured.unwrap_or("`run` then measures one relay");
                format!("paths to predict: {paths}, among {ieds} IEDs; {then}")
            }),
            self.overload().map(|why| format!("OVERLOADED: {why}")),
            cell.plan.weak.as_ref().map(|why| format!("weak: {why}")),
            starved.map(|limit| format!("{limit} needs {} messages", limit.samples_needed())),
            cell.unsupported.as_ref().map(|why| format!("unsupported: {why}")),
        ];
        Vec::from_iter(remarks.into_iter().flatten()).join("; ")
    }
}

fn table(test: &Test, forecasts: &[Forecast<'_>]) -> String {
    let params = Vec::from_iter(forecasts.iter().map(|forecast| &forecast.params));
    let setting = Setting::new(test.keys.iter().copied(), &params);
    let controls = test.cells.iter().filter_map(|cell| Some(test.cells[cell.control?].id.as_str()));
    let controls = BTreeSet::from_iter(controls);
    let row = |forecast: &Forecast<'_>| {
        let values = setting.values(&forecast.params).into_iter().map(Entry::text);
        let figures =
            forecast.figures().map(|figure| Entry::figure(&figure.unwrap_or_else(|| "-".into())));
        values.chain(figures).chain([Entry::text(forecast.remarks(&controls))]).collect()
    };
    let columns = ["on the wire, at most", "traffic", "messages sent", "time", "remarks"];
    let header = setting.axes.iter().copied().chain(columns);
    let table = Table::new(header, forecasts.iter().map(row).collect());
    format!("\n== {} ==\n{}\n\n{}", test.name, setting.shared, draw(&table))
}

fn rounded(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds @ ..10.0 => format!("{seconds:.1} s"),
        seconds => {
            humantime::format_duration(Duration::from_secs(seconds.round() as u64)).to_string()
        }
    }
}

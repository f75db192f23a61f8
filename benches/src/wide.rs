//! Every command as users call it, on an input and on one that is ten times as large.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use triptime::REGISTRY;
use triptime_measure::Nanos;
use triptime_runner::Estimate;
use triptime_scenario::Source;
use triptime_testkit::station::{Block, Sends, scd};
use triptime_testkit::{python_peer, root, stdout_of};

use crate::harness::{Row, Workspace, product};
use crate::inputs::{MOSTLY_SETTINGS, write_capture, write_station};
use crate::month::long_soak;
use crate::process::seconds;

/// Ten, and what the host's speed drifts by between two commands.
const MOST_GROWTH: f64 = 12.0;

/// Times one command in a folder, for an input of so many times the small size. Commands that come
/// later find what the earlier ones have left there.
type Timed = fn(&Workspace, usize) -> Result<f64>;

const COMMANDS: [(&str, Timed); 13] = [
    ("`check` of 200 and 2000 variants", |folder, scale| {
        folder.write("many.toml", &cells(40 * scale))?;
        repeated(folder, "check many.toml")
    }),
    ("`inspect` of an SCD of 12 and 120 MB", |folder, scale| {
        write_station(&folder.path("large.scd"), 12_000_000 * scale, MOSTLY_SETTINGS)?;
        repeated(folder, "inspect large.scd")
    }),
    ("`inspect` of a capture of 50 and 500 MB", |folder, scale| {
        write_capture(&folder.path("large.pcapng"), 50_000_000 * scale)?;
        repeated(folder, "inspect large.pcapng")
    }),
    ("`init --from` for 20 and 200 IEDs", |folder, scale| {
        folder.write("bays.scd", &bays(10 * scale))?;
        triptime(folder, "init --from bays.scd")
    }),
    ("`predict` for those", |folder, _| {
        folder.write(
            "whole.toml",
            "[[test]]\nstation = 'bays.scd'\nsecurity = 'hmac-sha256-128'\nprocessor = 'cortex-a8'",
        )?;
        repeated(folder, "predict whole.toml")
    }),
    ("`run` of 50 and 500 variants", |folder, scale| {
        folder.write("cells.toml", &cells(10 * scale))?;
        triptime(folder, "run cells.toml --out cells")
    }),
    ("`report` of those", |folder, _| repeated(folder, "report cells")),
    ("`compare` of three such runs", |folder, _| repeated(folder, "compare cells cells cells")),
    ("Opening that report in Chromium, and searching it", |folder, _| {
        let mut browser = python_peer("time_report.py").context("there is no Python")?;
        Ok(stdout_of(browser.arg(folder.path("cells/report.html"))).trim().parse()?)
    }),
    ("`run` of 2 messages, 1 s and 10 s apart", |folder, scale| {
        let rate = 1.0 / scale as f64;
        folder.write("slow.toml", &format!("[[test]]\ntransport = 'goose'\nsecurity = 'hmac-sha256-128'\nmessages = 2\nrate = {rate}"))?;
        triptime(folder, "run slow.toml")
    }),
    ("A search on a line of 2 and 20 Mbit/s", |folder, scale| {
        let line = 2 * scale;
        folder.write("search.toml", &format!("[[test]]\ntransport = 'udp'\nsize = 200\nfind_max = 'rate'\nlink_rate = '{line}Mbit'"))?;
        triptime(folder, "run search.toml")
    }),
    ("`report` of a soak of 10 and 100 minutes", |folder, scale| {
        long_soak(&folder.path("soak"), Nanos::seconds(600 * scale as u64), Nanos::seconds(1))?;
        repeated(folder, "report soak")
    }),
    ("A gate of 1 and 10 variants", |folder, scale| {
        let sizes = Vec::from_iter(200..200 + scale);
        folder.write(
            "gated.toml",
            &format!(
                "[[test]]\ntransport = 'goose'\nrate = 5000\nmessages = 300\nsize = {sizes:?}"
            ),
        )?;
        triptime(folder, "gate gated.toml")
    }),
];

pub(crate) fn rows() -> Result<Vec<Row>> {
    let (small, large, mut rows) = (Workspace::new()?, Workspace::new()?, Vec::new());
    println!("| Command | Small input | Ten times that | Growth |\n|---|---|---|---|");
    for (what, time) in COMMANDS {
        let (short, long) = (time(&small, 1)?, time(&large, 10)?);
        let growth = long / short;
        println!("| {what} | {short:.2} s | {long:.2} s | {growth:.1}× |");
        rows.push(Row {
            what: what.into(),
            found: format!("{growth:.1}x"),
            target: "at most 12x",
            met: growth <= MOST_GROWTH,
        });
    }
    for command in ["init", "calibrate"] {
        println!("| `{command}` | {:.2} s | | |", triptime(&small, command)?);
    }
    for folder in ["scenarios", "scenarios/studies"] {
        let mut files = fs::read_dir(root().join(folder))?
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<Vec<_>>>()?;
        files.retain(|file| file.is_file() && !file.ends_with("template.toml"));
        files.sort();
        for file in files {
            rows.push(bundled(&small, &file)?);
        }
    }
    println!();
    Ok(rows)
}

/// A bundled scenario has no size. Its work is the time that its messages need at their rates.
fn bundled(folder: &Workspace, file: &Path) -> Result<Row> {
    let source = Source::load(file)?;
    let mut plan = source.plan(REGISTRY).map_err(|why| anyhow!("{why}"))?;
    plan.shorten();
    let mut foreseen = 0.0;
    for test in &plan.tests {
        foreseen += Estimate::of_cells(test)?
            .iter()
            .map(|estimate| estimate.duration().as_secs_f64())
            .sum::<f64>();
    }
    let command = format!("run {} --quick", source.stem());
    let took = triptime(folder, &command)?;
    println!("| `{command}`, whose messages need {foreseen:.0} s | {took:.0} s | | |");
    Ok(Row {
        what: format!("`{command}`"),
        found: format!("{took:.0} s for {foreseen:.0} s of messages"),
        target: "at most twice that, and 10 s",
        met: took <= 2.0 * foreseen + 10.0,
    })
}

fn triptime(folder: &Workspace, arguments: &str) -> Result<f64> {
    let mut command = product("triptime")?;
    seconds(command.args(arguments.split(' ')).current_dir(folder.path("")))
}

/// The median of nine timings. A single one says little of a command that is over in a moment.
fn repeated(folder: &Workspace, arguments: &str) -> Result<f64> {
    let mut times = (0..9).map(|_| triptime(folder, arguments)).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

/// Five cells for each of so many sizes.
fn cells(sizes: usize) -> String {
    let sizes = Vec::from_iter(200..200 + sizes);
    format!(
        "[[test]]\ntransport = 'goose'\nmessages = 64\nsize = {sizes:?}
         security = ['none', 'hmac-sha256-128', 'hmac-sha256-256', 'aes-gmac-64', 'aes-gmac-128']"
    )
}

/// Each bay has a merging unit, and a relay that takes its samples and its neighbour's trip.
fn bays(count: usize) -> String {
    let blocks = (0..count).flat_map(|bay| {
        let [relay, neighbour] = [bay, (bay + 1) % count].map(|bay| format!("R{bay}"));
        [
            Block::new(&format!("M{bay}"), Sends::Samples(4000), &[&relay]),
            Block::new(&relay, Sends::Goose(8), &[&neighbour]),
        ]
    });
    scd(&Vec::from_iter(blocks))
}

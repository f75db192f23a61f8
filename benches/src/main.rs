//! Benchmarks of the instrument itself. `cargo xtask bench` builds and runs them.
//!
//! Every figure is a ratio within one interleaved run, so it does not depend on the host's speed.

mod answers;
mod clients;
mod clients_peer;
mod compared;
mod device;
mod files;
mod floor;
mod gate;
mod group_keys;
mod harness;
mod hog;
mod inputs;
mod ipsec;
mod mms;
mod month;
mod network;
mod planted;
mod process;
mod processors;
mod resolution;
mod samples;
mod scale;
mod searches;
mod station;
mod trace;
mod wide;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use triptime_lab::{HOLDER_COMMAND, INIT_COMMAND};

use crate::harness::Row;

type Benchmark = fn() -> Result<Vec<Row>>;

const BENCHMARKS: [(&str, Benchmark); 21] = [
    ("answers", answers::rows),
    ("planted", planted::rows),
    ("processors", processors::rows),
    ("searches", searches::rows),
    ("station", station::rows),
    ("floor", floor::rows),
    ("silence", floor::silence::rows),
    ("wide", wide::rows),
    ("scale", scale::rows),
    ("resolution", resolution::rows),
    ("mms", mms::rows),
    ("group-keys", group_keys::rows),
    ("clients", clients::rows),
    ("trace", trace::rows),
    ("network", network::rows),
    ("samples", samples::rows),
    ("ipsec", ipsec::rows),
    ("device", device::rows),
    ("files", files::rows),
    ("month", month::rows),
    ("gate", gate::rows),
];

fn main() -> Result<ExitCode> {
    let wanted = Vec::from_iter(std::env::args().skip(1));
    match wanted.first().map(String::as_str) {
        // The floor benchmark drives the runner itself, so its labs are made of this binary.
        Some(HOLDER_COMMAND | INIT_COMMAND | "daemon") => {
            return Ok(triptime::main(triptime::REGISTRY));
        }
        Some(hog::COMMAND) => return hog::serve().map(|()| ExitCode::SUCCESS),
        Some(floor::bare::COMMAND) => {
            return floor::bare::serve(&std::env::args().nth(2).unwrap_or_default())
                .map(|()| ExitCode::SUCCESS);
        }
        _ => {}
    }
    let names = BENCHMARKS.map(|(name, _)| name);
    ensure!(
        wanted.iter().all(|name| names.contains(&name.as_str())),
        "the benchmarks are {}, codecs and protection",
        names.join(", ")
    );
    let mut misses = Vec::new();
    for (name, benchmark) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            misses.extend(report(name, benchmark));
        }
    }
    if misses.is_empty() {
        println!("\nEvery target was met.");
        return Ok(ExitCode::SUCCESS);
    }
    println!("\nThese targets were missed:\n{}", misses.join("\n"));
    Ok(ExitCode::FAILURE)
}

/// Runs one benchmark and prints its rows. Returns a line for each miss. A benchmark that cannot
/// run is a miss too, and does not keep the others from running.
fn report(name: &str, benchmark: Benchmark) -> Vec<String> {
    let rows = match benchmark() {
        Ok(rows) => rows,
        Err(why) => return vec![format!("{name}: it could not be run: {why:#}")],
    };
    let mut misses = Vec::new();
    for Row { what, found, target, met } in rows {
        let line = format!("{what}: {found} (target: {target})");
        println!("{:<6} {line}", if met { "met" } else { "MISSED" });
        misses.extend((!met).then(|| format!("{name}: {line}")));
    }
    misses
}

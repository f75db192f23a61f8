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

use std::process::ExitCode;

use anyhow::{Result, ensure};
use triptime_lab::{HOLDER_COMMAND, INIT_COMMAND};

use crate::harness::Row;

type Benchmark = fn() -> Result<Vec<Row>>;

const BENCHMARKS: [(&str, Benchmark); 19] = [
    ("answers", answers::rows),
    ("planted", planted::rows),
    ("processors", processors::rows),
    ("searches", searches::rows),
    ("station", station::rows),
    ("floor", floor::rows),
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
    let only = std::env::args().nth(1);
    match only.as_deref() {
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
        only.as_deref().is_none_or(|wanted| names.contains(&wanted)),
        "the benchmarks are {}, codecs and protection",
        names.join(", ")
    );
    let mut all_met = true;
    for (_, benchmark) in
        BENCHMARKS.iter().filter(|(name, _)| only.as_ref().is_none_or(|only| only == name))
    {
        for Row { what, found, target, met } in benchmark()? {
            println!(
                "{:<6} {what}: {found} (target: {target})",
                if met { "met" } else { "MISSED" }
            );
            all_met &= met;
        }
    }
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

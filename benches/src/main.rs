//! Benchmarks of the instrument itself. `cargo xtask bench` builds and runs them.
//!
//! Every figure is a ratio within one interleaved run, so it does not depend on the host's speed.

mod compared;
mod ipsec;
mod mms;
mod network;
mod resolution;
mod samples;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Result, ensure};
use triptime_results::{Folder, Run};

use crate::compared::{Compared, key};

type Benchmark = fn() -> Result<Vec<Row>>;

const BENCHMARKS: [(&str, Benchmark); 5] = [
    ("resolution", resolution::rows),
    ("mms", mms::rows),
    ("network", network::rows),
    ("samples", samples::rows),
    ("ipsec", ipsec::rows),
];

/// A figure against its target.
struct Row {
    what: String,
    found: String,
    target: &'static str,
    met: bool,
}

fn main() -> Result<ExitCode> {
    let only = std::env::args().nth(1);
    let mut rows = Vec::new();
    for (name, benchmark) in BENCHMARKS {
        if only.as_ref().is_none_or(|only| only == name) {
            rows.extend(benchmark()?);
        }
    }
    ensure!(!rows.is_empty(), "the benchmarks are {}", BENCHMARKS.map(|(name, _)| name).join(", "));
    for Row { what, found, target, met } in &rows {
        println!("{:<6} {what}: {found} (target: {target})", if *met { "met" } else { "MISSED" });
    }
    Ok(if rows.iter().all(|row| row.met) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Runs one of this folder's scenarios through `program`, which is built beside this binary.
fn run(program: &str, scenario: &str) -> Result<Run> {
    let out = tempfile::tempdir()?;
    let mut command = Command::new(std::env::current_exe()?.with_file_name(program));
    command
        .arg("run")
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(scenario))
        .arg("--out")
        .arg(out.path());
    ensure!(command.stdout(Stdio::null()).status()?.success(), "{scenario} did not run to its end");
    Ok(Folder::open(out.path())?.1)
}

//! Benchmarks of the instrument itself. `cargo xtask bench` builds and runs them.
//!
//! Every figure is a ratio within one interleaved run, so it does not depend on the host's speed.

mod resolution;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Result, ensure};
use triptime_results::{Folder, Run};

/// A figure against its target.
struct Row {
    what: &'static str,
    found: String,
    target: &'static str,
    met: bool,
}

fn main() -> Result<ExitCode> {
    let rows = resolution::rows()?;
    for Row { what, found, target, met } in &rows {
        println!("{:<6} {what}: {found} (target: {target})", if *met { "met" } else { "MISSED" });
    }
    Ok(if rows.iter().all(|row| row.met) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Runs one of this folder's scenarios through the rig, which is built beside this binary.
fn run(scenario: &str) -> Result<Run> {
    let out = tempfile::tempdir()?;
    let mut rig = Command::new(std::env::current_exe()?.with_file_name("triptime-rig"));
    rig.arg("run")
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(scenario))
        .arg("--out")
        .arg(out.path());
    ensure!(rig.stdout(Stdio::null()).status()?.success(), "{scenario} did not run to its end");
    Ok(Folder::open(out.path())?.1)
}

//! What the benchmarks share.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use triptime_results::{Folder, Run};

/// A figure against its target.
pub(crate) struct Row {
    pub(crate) what: String,
    pub(crate) found: String,
    pub(crate) target: &'static str,
    pub(crate) met: bool,
}

/// A program that is built beside this binary.
pub(crate) fn product(program: &str) -> Result<Command> {
    Ok(Command::new(std::env::current_exe()?.with_file_name(program)))
}

/// Runs one of this folder's scenarios through such a program.
pub(crate) fn run(program: &str, scenario: &str) -> Result<Run> {
    let out = tempfile::tempdir()?;
    let mut command = product(program)?;
    command
        .arg("run")
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(scenario))
        .arg("--out")
        .arg(out.path());
    ensure!(command.stdout(Stdio::null()).status()?.success(), "{scenario} did not run to its end");
    Ok(Folder::open(out.path())?.1)
}

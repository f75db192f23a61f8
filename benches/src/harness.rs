//! What the benchmarks share.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use tempfile::TempDir;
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
    let mut command = product(program)?;
    command.arg("run").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(scenario));
    Workspace::new()?.results_of(command)
}

/// A temporary folder for a scenario, the files that it names, and its results.
pub(crate) struct Workspace(TempDir);

impl Workspace {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self(tempfile::tempdir()?))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(self.path(name), text)?)
    }

    /// Runs the text of a scenario through `program`.
    pub(crate) fn run(&self, mut program: Command, scenario: &str) -> Result<Run> {
        self.write("scenario.toml", scenario)?;
        program.arg("run").arg(self.path("scenario.toml"));
        self.results_of(program)
    }

    /// Runs a `run` command that has no `--out` yet.
    pub(crate) fn results_of(&self, mut command: Command) -> Result<Run> {
        let out = tempfile::tempdir_in(&self.0)?;
        command.arg("--out").arg(out.path()).stdout(Stdio::null());
        ensure!(command.status()?.success(), "{command:?} did not run to its end");
        Ok(Folder::open(out.path())?.1)
    }
}

use std::ffi::OsString;
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result};

use crate::shell::cargo;

/// Becomes the runner, so that signals and the exit code are the runner's own.
pub(crate) fn run_scenario(arguments: &[OsString]) -> Result<()> {
    let mut cargo = cargo("run --release --locked --package triptime -- run");
    Err(cargo.args(arguments).current_dir(std::env::current_dir()?).exec())
        .context("cannot start cargo")
}

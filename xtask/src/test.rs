use std::ffi::OsString;

use anyhow::Result;

use crate::peers;
use crate::shell::{cargo, command, run};

/// With a filter, only the matching tests run.
pub(crate) fn test(filter: &[OsString]) -> Result<()> {
    let python = peers::install()?;
    if filter.is_empty() {
        run(&mut cargo("fmt --all --check"))?;
        run(&mut command("shellcheck", ".ci/run benches/device.sh"))?;
        run(&mut command(&python, "-m ruff check --no-cache tests"))?;
        run(&mut command(&python, "-m ruff format --no-cache --check tests"))?;
        run(&mut cargo("clippy --workspace --all-targets --locked -- --deny warnings"))?;
    }
    let mut tests = cargo("test --workspace --locked --no-fail-fast");
    if let Some(corpus) = std::env::var_os("TRIPTIME_CORPUS") {
        tests.env("TRIPTIME_CORPUS", std::path::absolute(corpus)?);
    }
    run(tests
        .args(filter)
        .env("TRIPTIME_PYTHON", python)
        .env(peers::LIBRARY_VARIABLE, peers::libiec61850()?))
}

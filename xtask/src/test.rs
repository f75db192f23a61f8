use std::ffi::OsString;

use anyhow::Result;

use crate::peers;
use crate::shell::{cargo, command, run};

const THREADS: &str = "RUST_TEST_THREADS";

/// With a filter, only the matching tests run.
pub(crate) fn test(filter: &[OsString]) -> Result<()> {
    let python = peers::install()?;
    if filter.is_empty() {
        run(&mut cargo("fmt --all --check"))?;
        run(&mut command(
            "shellcheck",
            ".ci/run benches/device.sh deploy/debian/postinst deploy/debian/prerm",
        ))?;
        run(&mut command(&python, "-m ruff check --no-cache tests"))?;
        run(&mut command(&python, "-m ruff format --no-cache --check tests"))?;
        run(&mut cargo("clippy --workspace --all-targets --locked -- --deny warnings"))?;
    }
    let mut tests = cargo("test --workspace --locked --no-fail-fast");
    if let Some(corpus) = std::env::var_os("TRIPTIME_CORPUS") {
        tests.env("TRIPTIME_CORPUS", std::path::absolute(corpus)?);
    }
    if peers::IS_X86_64 {
        tests.env(peers::LIBRARY_VARIABLE, peers::libiec61850()?);
    }
    // Most tests wait for their daemons, and leave the cores idle.
    if std::env::var_os(THREADS).is_none() {
        tests.env(THREADS, std::thread::available_parallelism()?.get().max(4).to_string());
    }
    run(tests.args(filter).env("TRIPTIME_PYTHON", python))
}

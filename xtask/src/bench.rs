use std::ffi::OsString;

use anyhow::Result;

use crate::peers::{self, LIBRARY_VARIABLE};
use crate::shell::{cargo, run};

/// These are Criterion's, and run only when they are named.
const SMALL: [&str; 2] = ["codecs", "protection"];

pub(crate) fn bench(only: &[OsString]) -> Result<()> {
    if let Some((name, flags)) =
        only.split_first().filter(|(name, _)| SMALL.iter().any(|small| small == name))
    {
        return run(cargo("bench --locked --package triptime-benches --bench")
            .arg(name)
            .arg("--")
            .args(flags));
    }
    let python = peers::install()?;
    run(&mut cargo(
        "build --release --locked --package triptime --package triptime-rig --package triptime-benches",
    ))?;
    run(cargo("run --release --locked --package triptime-benches --")
        .args(only)
        .env("TRIPTIME_PYTHON", python)
        .env(LIBRARY_VARIABLE, peers::libiec61850()?))
}

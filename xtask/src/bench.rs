use std::ffi::OsString;

use anyhow::Result;

use crate::shell::{cargo, run};

pub(crate) fn bench(only: &[OsString]) -> Result<()> {
    run(&mut cargo("build --release --locked --package triptime --package triptime-rig"))?;
    run(cargo("run --release --locked --package triptime-benches --").args(only))
}

use anyhow::Result;

use crate::shell::{cargo, run};

pub(crate) fn bench() -> Result<()> {
    run(&mut cargo("build --release --locked --package triptime-rig"))?;
    run(&mut cargo("run --release --locked --package triptime-benches"))
}

//! Whether the ping-pong test recovers a delay that is planted in a relay's stand-in.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use triptime_measure::Metric;
use triptime_results::Folder;

use crate::harness::{Row, product};

const PLANTED_NS: f64 = 1e6;

pub(crate) fn rows() -> Result<Vec<Row>> {
    let (folder, mut command) = (tempfile::tempdir()?, Command::new("unshare"));
    command.args(["--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]);
    command
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("device.sh"))
        .arg(product("triptime")?.get_program());
    command.arg(
        std::env::var_os("TRIPTIME_PYTHON").context("`cargo xtask bench` sets TRIPTIME_PYTHON")?,
    );
    ensure!(command.current_dir(&folder).status()?.success(), "device.toml did not run to its end");

    let cells = Folder::open(&folder.path().join("out"))?.1.cells;
    let in_turns = cells[1].reference.as_ref().context("the cells were not compared")?;
    let stamped = |cell: usize| Some(cells[cell].metric(Metric::Wire)?.p50_ns?.0 as f64);
    let stamped = stamped(1)
        .zip(stamped(0))
        .map(|(slow, quick)| slow - quick)
        .context("there are no stamps")?;
    let (found, [low, high]) = (in_turns.p50_ns as f64, in_turns.ci95_ns.map(|bound| bound / 1000));
    Ok(vec![Row {
        what: "A planted 1 ms in a relay's stand-in".into(),
        found: format!(
            "{:.0} µs ({low} to {high}) in turns, and {:.0} µs between the stamped medians",
            found / 1e3,
            stamped / 1e3
        ),
        target: "within 5 %",
        met: [found, stamped].iter().all(|measured| (measured / PLANTED_NS - 1.0).abs() <= 0.05),
    }])
}

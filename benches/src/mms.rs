//! MMS against the same TLS library without it.

use anyhow::{Context, Result, ensure};
use triptime_results::{Cell, Run};

use crate::{Row, run};

pub(crate) fn rows() -> Result<Vec<Row>> {
    let run = run("triptime", "mms.toml")?;
    let secured = run
        .cells
        .iter()
        .filter(|cell| key(cell, "transport") == "mms" && key(cell, "security") != "none");
    secured.map(|cell| row(&run, cell)).collect()
}

fn row(run: &Run, cell: &Cell) -> Result<Row> {
    let comparison =
        cell.reference.as_ref().with_context(|| format!("{} was not compared", cell.id))?;
    let bare =
        run.cells.iter().find(|other| other.id == comparison.control).context("no bare cell")?;
    let alike = ["security", "backend"].into_iter().all(|name| key(bare, name) == key(cell, name));
    let is_report = cell.test == "report";
    ensure!(
        alike && (!is_report || bare.wire_bytes == cell.wire_bytes),
        "{} is unlike {}",
        bare.id,
        cell.id
    );

    let ratio = |difference: i64| 1.0 + difference as f64 / comparison.control_p50_ns.0 as f64;
    let (median, [low, high]) = (ratio(comparison.p50_ns), comparison.ci95_ns.map(ratio));
    let (limit, target) = if is_report { (1.2, "at most 1.2x") } else { (1.3, "at most 1.3x") };
    Ok(Row {
        what: format!(
            "MMS {}, {}, TLS {}",
            cell.test,
            key(cell, "backend"),
            key(cell, "tls_version")
        ),
        found: format!(
            "{median:.2}x ({low:.2} to {high:.2}) of the bare {}",
            comparison.control_p50_ns
        ),
        target,
        met: median <= limit,
    })
}

fn key(cell: &Cell, name: &str) -> String {
    cell.params.0.get(name).map(ToString::to_string).unwrap_or_default()
}

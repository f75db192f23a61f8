//! MMS against the same TLS library without it.

use anyhow::{Result, ensure};
use triptime_results::{Cell, Run};

use crate::compared::{Compared, key};
use crate::harness::{Row, run};

pub(crate) fn rows() -> Result<Vec<Row>> {
    let run = run("triptime", "mms.toml")?;
    let secured = run
        .cells
        .iter()
        .filter(|cell| key(cell, "transport") == "mms" && key(cell, "security") != "none");
    secured.map(|cell| row(&run, cell)).collect()
}

fn row(run: &Run, cell: &Cell) -> Result<Row> {
    let compared = Compared::of(run, cell)?;
    let bare = compared.bare;
    let alike = ["security", "backend"].into_iter().all(|name| key(bare, name) == key(cell, name));
    let is_report = cell.test == "report";
    ensure!(
        alike && (!is_report || bare.wire_bytes == cell.wire_bytes),
        "{} is unlike {}",
        bare.id,
        cell.id
    );

    let (limit, target) = if is_report { (1.2, "at most 1.2x") } else { (1.3, "at most 1.3x") };
    Ok(Row {
        what: format!(
            "MMS {}, {}, TLS {}",
            cell.test,
            key(cell, "backend"),
            key(cell, "tls_version")
        ),
        found: compared.describe("the bare"),
        target,
        met: compared.ratio() <= limit,
    })
}

//! Authenticated Sampled Values at full speed, against a bare sender.

use anyhow::{Result, ensure};

use crate::compared::{Compared, key};
use crate::harness::{Row, run};

pub(crate) fn rows() -> Result<Vec<Row>> {
    let run = run("triptime-rig", "samples.toml")?;
    let row = |test: &str| {
        let compared = Compared::in_test(&run, test, |cell| key(cell, "security") != "none")?;
        ensure!(
            compared.cell.wire_bytes == compared.bare.wire_bytes,
            "the bare frames have another size"
        );
        let streams: f64 = key(compared.cell, "streams").parse()?;
        let (share, ledger) = (1.0 / compared.ratio(), &compared.cell.ledger);
        let (top, lost) = (
            streams * 1e9 / compared.comparison.control_p50_ns.0 as f64,
            ledger.scheduled - ledger.delivered(),
        );
        Ok(Row {
            what: format!("SV with {test}"),
            found: format!(
                "{share:.2}x of the bare {top:.0} frames a second; {lost} of {} messages lost in 10 s",
                ledger.scheduled
            ),
            target: "at least 0.7x, and none",
            met: share >= 0.7 && lost == 0,
        })
    };
    ["HMAC", "GMAC"].into_iter().map(row).collect()
}

//! Authenticated Sampled Values at full speed, against a bare sender.

use anyhow::{Result, ensure};

use crate::compared::{Compared, key};
use crate::harness::{self, Row};

pub(crate) fn rows() -> Result<Vec<Row>> {
    let run = harness::run("triptime-rig", "samples.toml")?;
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
                "{share:.2}x of the bare {top:.0} frames a second; {lost} of {} messages lost",
                ledger.scheduled
            ),
            target: "at least 1.5x, and none",
            met: share >= 1.5 && lost == 0,
        })
    };
    let beside_library = harness::run("triptime", "samples-libiec61850.toml")?;
    let against_library =
        Compared::in_test(&beside_library, "top rate", |cell| key(cell, "security") != "none")?;
    let gain = against_library.ratio().recip();
    let of_library = Row {
        what: "SV with HMAC, against libiec61850's top rate without security".into(),
        found: format!(
            "{gain:.2}x; the library lost {} of {} messages",
            against_library.bare.ledger.undelivered(),
            against_library.bare.ledger.scheduled
        ),
        target: "at least 2x",
        met: gain >= 2.0 && against_library.cell.ledger.undelivered() == 0,
    };
    ["HMAC", "GMAC"].into_iter().map(row).chain([Ok(of_library)]).collect()
}

//! The emulated link against what it stands for, and R-GOOSE against bare UDP.

use anyhow::{Context, Result, ensure};
use triptime_results::LINK_LATENESS;

use crate::compared::Compared;
use crate::harness::{Row, run};

pub(crate) fn rows() -> Result<Vec<Row>> {
    let run = run("triptime", "network.toml")?;
    let [delay, line, routed] =
        ["delay", "line", "routed"].map(|test| Compared::in_test(&run, test, |_| true));
    let routed = routed?;
    ensure!(
        routed.cell.wire_bytes == routed.bare.wire_bytes,
        "the bare datagrams have another size"
    );
    Ok(vec![
        added("An emulated 500 µs", &delay?, 500e3)?,
        // With Ethernet's 24 octets of framing.
        added("1500 octets at 2 Mbit/s (6096 µs)", &line?, 1524.0 * 8.0 / 2e6 * 1e9)?,
        Row {
            what: "Plain R-GOOSE".into(),
            found: routed.describe("the bare"),
            target: "at most 1.15x",
            met: routed.ratio() <= 1.15,
        },
    ])
}

/// What the link adds to the same cell without one, the emulator's own forwarding included.
fn added(what: &str, compared: &Compared<'_>, expected_ns: f64) -> Result<Row> {
    let [found, low, high] = [
        compared.comparison.p50_ns,
        compared.comparison.ci95_ns[0],
        compared.comparison.ci95_ns[1],
    ]
    .map(|ns| ns as f64);
    let (error, late) = (
        found / expected_ns - 1.0,
        compared.cell.metrics[LINK_LATENESS].p50_ns.context("too few frames")?,
    );
    let found = format!(
        "{:.1} µs ({:.1} to {:.1}), off by {:+.2} %; released {late} late",
        found / 1e3,
        low / 1e3,
        high / 1e3,
        error * 100.0
    );
    Ok(Row { what: what.into(), found, target: "within 3 %", met: error.abs() <= 0.03 })
}

//! The builtin engine against strongSwan's user-space ESP.

use anyhow::Result;

use crate::compared::{Compared, key};
use crate::harness::{Row, run};

pub(crate) fn rows() -> Result<Vec<Row>> {
    let run = run("triptime", "ipsec.toml")?;
    let [round_trip, throughput] = ["round trip", "throughput"].map(|test| {
        Compared::in_test(&run, test, |cell| {
            key(cell, "tunnel_engine") == "builtin" && key(cell, "tunnel") != "none"
        })
    });
    let (round_trip, throughput) = (round_trip?, throughput?);
    if round_trip.bare.evidence.hosts["gateway-1"].details["esp"] != "kernel-libipsec" {
        println!(
            "SKIPPED builtin against strongSwan's own ESP: this kernel has ESP, and strongSwan uses that"
        );
        return Ok(Vec::new());
    }
    // A throughput cell's figure is its time for each message.
    let [gain, low, high] = throughput.ratios().map(f64::recip);
    let theirs = key(throughput.bare, "size").parse::<f64>()? * 8e3
        / throughput.comparison.control_p50_ns.0 as f64;
    Ok(vec![
        Row {
            what: "Round trip through builtin".into(),
            found: round_trip.describe("strongSwan's"),
            target: "at most 0.33x",
            met: round_trip.ratio() <= 0.33,
        },
        Row {
            what: "TCP throughput through builtin".into(),
            found: format!("{gain:.2}x ({high:.2} to {low:.2}) of strongSwan's {theirs:.0} Mbit/s"),
            target: "at least 6x",
            met: gain >= 6.0,
        },
    ])
}

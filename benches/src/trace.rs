//! A replayed trace, against the trace itself.

use anyhow::{Context, Result};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use triptime_measure::Metric;

use crate::harness::{Row, Workspace, product};

const PACKETS: usize = 2000;

/// A test's first cell also runs as its own twin, which would take as long again on the link.
const SCENARIO: &str = "[[test]]
transport = 'udp'
pattern = 'round-trip'
deadline = '1s'
case = [{ messages = 100 }, { link_trace = 'ping.txt' }]";

pub(crate) fn rows() -> Result<Vec<Row>> {
    let mut chance = Xoshiro256PlusPlus::seed_from_u64(1);
    let round_trip = || 30.0 + 8.0 * -(1.0 - chance.random::<f64>()).ln();
    let mut millis = Vec::from_iter(std::iter::repeat_with(round_trip).take(PACKETS));
    let line = |(millis, number)| {
        format!("64 bytes from a: icmp_seq={number} ttl=57 time={millis:.3} ms\n")
    };
    let workspace = Workspace::new()?;
    workspace.write("ping.txt", &String::from_iter(millis.iter().zip(1..).map(line)))?;
    let run = workspace.run(product("triptime")?, SCENARIO)?;
    let latency = run.cells[1].metric(Metric::Latency).context("nothing was measured")?;

    millis.sort_by(f64::total_cmp);
    let row = |(percent, found): (usize, Option<triptime_measure::Nanos>)| {
        let (asked, found) =
            (millis[PACKETS * percent / 100 - 1], found.context("too few samples")?.0 as f64 / 1e6);
        Ok(Row {
            what: format!("a replayed trace's p{percent}, at the default rate"),
            found: format!(
                "{found:.2} ms for {asked:.2} ms, {:+.1} %",
                100.0 * (found / asked - 1.0)
            ),
            target: "within 3 %",
            met: (found / asked - 1.0).abs() <= 0.03,
        })
    };
    [(50, latency.p50_ns), (99, latency.p99_ns)].into_iter().map(row).collect()
}

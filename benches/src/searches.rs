//! Whether `find_max` finds limits that are known by arithmetic, again and again.

use anyhow::{Context, Result};
use triptime_results::{Cell, Found};

use crate::harness::{Row, Workspace, product};
use crate::hog::Hog;

/// Each state of the host, whether it is stalled on purpose, and how many searches run in it.
const HOSTS: [(&str, bool, usize); 2] = [("idle", false, 10), ("beside stalls", true, 5)];
const SAMPLES_A_SECOND: f64 = 4000.0;
/// The preamble, the check sequence and the gap after a frame.
const AROUND_A_FRAME: f64 = 24.0;

/// Its subscriber takes 10.2 µs for each frame, and its publisher 250 µs.
const PROCESSOR: &str = "receive = '4us'\n[[cost]]\nsecurity = 'hmac-sha256-128'\n\
    protect = '250us'\nverify = '6.2us'";

/// The limit that follows from a cell's figures.
type Arithmetic = fn(&Cell) -> f64;

/// What is searched for, its keys, its limit, and by what share a search may differ from that.
const KNOWN: [(&str, &str, Arithmetic, f64); 3] = [
    (
        "SV streams on 100 Mbit/s",
        "transport = 'sv'\nrate = 4000\nfind_max = 'streams'\nlink_rate = '100Mbit'",
        |cell| {
            let streams = cell.found.as_ref().map_or(1.0, Found::limit);
            let frame = cell.wire_bytes.unwrap_or(0) as f64 / streams + AROUND_A_FRAME;
            (100e6 / (8.0 * frame * SAMPLES_A_SECOND)).floor()
        },
        0.0,
    ),
    (
        "SV streams on a planted processor",
        "transport = 'sv'\nrate = 4000\nfind_max = 'streams'\nsubscriber_processor = 'planted.toml'",
        |_| (1.0 / (10.2e-6 * SAMPLES_A_SECOND)).floor(),
        0.05,
    ),
    (
        "GOOSE messages a second on it",
        "transport = 'goose'\nfind_max = 'rate'\npublisher_processor = 'planted.toml'",
        |_| 1.0 / 250e-6,
        0.05,
    ),
];

/// Each limit is searched for on the idle host, and then beside a process that stalls the host.
pub(crate) fn rows() -> Result<Vec<Row>> {
    let workspace = Workspace::new()?;
    workspace.write("planted.toml", PROCESSOR)?;
    let mut rows = Vec::new();
    for (what, keys, arithmetic, tolerance) in KNOWN {
        let scenario = format!("[[test]]\nsecurity = 'hmac-sha256-128'\ndeadline = '3ms'\n{keys}");
        for (host, is_stalled, searches) in HOSTS {
            let (mut limits, mut right, mut longest) = (Vec::new(), 0.0, 0.0);
            for _ in 0..searches {
                let _hog = is_stalled.then(Hog::start).transpose()?;
                let run = workspace.run(product("triptime")?, &scenario)?;
                let cell = run.cells.last().context("the scenario has no cell")?;
                limits.push(cell.found.as_ref().map_or(0.0, Found::limit));
                right = arithmetic(cell);
                longest = f64::max(longest, run.seconds / run.cells.len() as f64);
            }
            let least = limits.iter().copied().fold(f64::INFINITY, f64::min);
            let most = limits.iter().copied().fold(0.0, f64::max);
            rows.push(Row {
                what: format!("{what}, {host}"),
                found: format!(
                    "{limits:?}, where arithmetic gives {right}; at most {longest:.0} s a profile"
                ),
                target: if tolerance == 0.0 { "exactly, in 60 s" } else { "within 5 %, in 60 s" },
                met: least >= (1.0 - tolerance) * right && most <= right && longest < 60.0,
            });
        }
    }
    Ok(rows)
}

//! Time and memory at ten times the messages, the cells and the streams.

use std::fs;
use std::process::Stdio;

use anyhow::{Result, ensure};
use triptime_results::{Folder, Run, Status};

use crate::compared::key;
use crate::harness::{Row, product};
use crate::process;

/// A control and two MACs, for each size.
fn scenario([messages, sizes, streams]: [u32; 3]) -> String {
    let sizes = Vec::from_iter((0..sizes).map(|step| 200 + step));
    format!(
        "[[test]]\ntransport = 'sv'\nsecurity = ['hmac-sha256-128', 'aes-gmac-128']
         messages = {}\nsize = {sizes:?}\nstreams = {streams}",
        3000 * messages
    )
}

struct Cost {
    seconds: f64,
    /// Of all its processes.
    megabytes: f64,
    /// The messages a second that its slowest cell could hold.
    capacity: f64,
    /// The share of the time in which timed messages were being sent.
    measuring: f64,
}

pub(crate) fn rows() -> Result<Vec<Row>> {
    let usual = cost([1, 1, 1])?;
    let mut rows = vec![Row {
        what: "Three SV cells".into(),
        found: format!(
            "{:.1} s and {:.0} MB; {:.0} % of the time spent measuring",
            usual.seconds,
            usual.megabytes,
            usual.measuring * 100.0
        ),
        target: "at least 80 %",
        met: usual.measuring >= 0.8,
    }];
    // Nothing is kept for a message, so more of them must not take more memory.
    for (what, factors, most_memory) in
        [("messages", [10, 1, 1], 1.2), ("cells", [1, 10, 1], 1.5), ("streams", [1, 1, 10], 1.2)]
    {
        let Cost { seconds, megabytes, capacity, measuring } = cost(factors)?;
        let [time, memory, work] =
            [seconds / usual.seconds, megabytes / usual.megabytes, usual.capacity / capacity];
        rows.push(Row {
            what: format!("Ten times the {what}"),
            found: format!("{time:.1}x the time, {work:.1}x the work for a message, {memory:.2}x the memory; {:.0} % measuring", measuring * 100.0),
            target: "time and work at most 10x, memory nearly the same, and at least 80 %",
            met: time.max(work) <= 10.0 && memory <= most_memory && measuring >= 0.8,
        });
    }
    Ok(rows)
}

fn cost(factors: [u32; 3]) -> Result<Cost> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("scale.toml"), scenario(factors))?;
    let mut command = product("triptime")?;
    command.args(["run", "scale.toml", "--out", "out"]).current_dir(&folder).stdout(Stdio::null());
    let process::Cost { seconds, megabytes, .. } = process::cost(&mut command)?;
    let run = Folder::open(&folder.path().join("out"))?.1;
    ensure!(run.cells.iter().all(|cell| cell.status == Status::Ok), "a cell sat out its turns");
    let capacity =
        run.cells.iter().filter_map(|cell| cell.capacity_per_s).min().unwrap_or(0) as f64;
    Ok(Cost { seconds, megabytes, capacity, measuring: timed_seconds(&run)? / seconds })
}

/// Each cell sends its messages once, and one has a twin.
fn timed_seconds(run: &Run) -> Result<f64> {
    let each = run
        .cells
        .iter()
        .map(|cell| Ok(cell.ledger.scheduled as f64 / key(cell, "rate").parse::<f64>()?));
    let each = each.collect::<Result<Vec<_>>>()?;
    Ok(each.iter().sum::<f64>() + each[0])
}

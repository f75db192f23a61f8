//! What it takes to report a month of the bundled soak.
//!
//! A short real soak supplies the intervals, so that each is as large as a real one. Its logs are
//! then drawn out to the month.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, bail, ensure};
use triptime_measure::Nanos;
use triptime_results::soak::{Calendar, Line, LogFolder};
use triptime_results::{Folder, Stored};

use crate::harness::{Row, product};
use crate::process::{Cost, cost};

const DAYS: u64 = 30;
const MONTH: Nanos = Nanos::seconds(DAYS * 86_400);

/// Makes `out` the folder of a soak of this `duration`. Returns its intervals, and its logs' octets.
pub(crate) fn long_soak(out: &Path, duration: Nanos, interval: Nanos) -> Result<(u64, u64)> {
    let mut soak = product("triptime")?;
    let seconds = interval.0 / Nanos::seconds(1).0;
    let [short, interval] = [2 * seconds + 1, seconds].map(|count| format!("{count}s"));
    soak.args(["soak", "soak", "--duration", &short, "--interval", &interval, "--out"]).arg(out);
    ensure!(soak.stdout(Stdio::null()).status()?.success(), "the short soak has gaps");
    let (folder, Stored::Soak(mut soak)) = Folder::open_any(out)? else { bail!("it is no soak") };
    soak.calendar.duration_ns = duration;
    soak.calendar.start -= duration.0 / Nanos::seconds(1).0;
    folder.replace("soak.json", &serde_json::to_string(&soak)?)?;
    let (log_folder, intervals) =
        (LogFolder::new(&folder.logs(), soak.owner()?), soak.calendar.intervals());
    for name in log_folder.logs()?.into_keys() {
        draw_out(&log_folder.path(name), intervals, soak.calendar.interval_ns)?;
    }
    Ok((intervals, log_folder.logs()?.values().sum()))
}

pub(crate) fn rows() -> Result<Vec<Row>> {
    let out = tempfile::tempdir()?;
    let (intervals, octets) = long_soak(out.path(), MONTH, Calendar::usual_interval(MONTH))?;
    let Cost { seconds, megabytes, .. } =
        cost(product("triptime")?.arg("report").arg(out.path()).stdout(Stdio::null()))?;
    let run: triptime_results::Run =
        serde_json::from_slice(&fs::read(out.path().join("results.json"))?)?;
    let measured: u64 =
        run.cells.iter().flat_map(|cell| &cell.soak).map(|coverage| coverage.measured).sum();
    ensure!(measured == intervals * run.cells.len() as u64, "the report did not read it all");
    let gigabytes = octets as f64 / 1e9;
    Ok(vec![Row {
        what: format!("Reporting {DAYS} days, {measured} intervals in {gigabytes:.1} GB"),
        found: format!("{seconds:.0} s and {megabytes:.0} MB"),
        target: "under a minute and 500 MB",
        met: seconds < 60.0 && megabytes < 500.0,
    }])
}

/// Repeats a log's first two intervals until there are so many.
fn draw_out(log: &Path, intervals: u64, length: Nanos) -> Result<()> {
    let lines =
        Vec::from_iter(fs::read(log)?.split(|&octet| octet == b'\n').filter_map(Line::parse));
    let mut file = BufWriter::new(File::create(log)?);
    file.write_all(&lines[0].encode())?;
    for first in (0..intervals).step_by(2) {
        for line in &lines {
            let Line::Interval(mut interval) = line.clone() else { continue };
            if interval.number < 2 {
                interval.number += first;
                interval.worst.iter_mut().for_each(|spike| spike.at_ns += Nanos(first * length.0));
                file.write_all(&Line::Interval(interval).encode())?;
            }
        }
    }
    Ok(file.flush()?)
}

//! A soak's results, from whatever its folder holds.

use anyhow::Result;
use triptime_measure::{Limit, Measurement, Metric, Nanos};
use triptime_results::soak::{Column, Digest, Soak, TimelineFile};
use triptime_results::{Cell, Folder, IntervalLog, Outcome, Run, Status, Summary, Verdict};
use triptime_transport::Registry;
use triptime_transport::keys::{DEADLINE, PATTERN, Pattern};

use crate::judge;

/// Writes the result files. Returns the run, and each of its cells' figures over time.
pub fn conclude(
    folder: &Folder,
    soak: &Soak,
    registry: Registry,
) -> Result<(Run, Vec<Vec<Column>>)> {
    let (mut run, calendar) = (soak.run.clone(), soak.calendar);
    let (mut timeline, mut columns) =
        (TimelineFile::create(folder, calendar)?, vec![Vec::new(); run.cells.len()]);
    for (index, stream) in soak.streams.iter().enumerate().filter(|(_, it)| it.is_admitted) {
        for (entry, mut digest) in
            stream.entries.clone().zip(soak.digest(folder, index, &mut timeline)?)
        {
            columns[entry] = std::mem::take(&mut digest.columns);
            enter(folder, &mut run.cells[entry], digest, &stream.require, calendar.intervals())?;
        }
    }
    timeline.finish()?;
    run.cells.iter_mut().for_each(|cell| cell.assessment = judge::assess_device(cell, registry));
    run.calendar = Some(calendar);
    run.seconds = calendar.elapsed().min(calendar.duration_ns).0 as f64 / 1e9;
    run.partial = run.cells.iter().any(|cell| cell.status == Status::Partial);
    folder.save(&run)?;
    Ok((run, columns))
}

/// A miss stands whatever is missing. That none was seen counts only if nothing is.
fn enter(
    folder: &Folder,
    cell: &mut Cell,
    digest: Digest,
    require: &[Limit],
    intervals: u64,
) -> Result<()> {
    let Digest { ledger, mut metrics, coverage, void, .. } = digest;
    if void.is_some() {
        (cell.status, cell.reason) = (Status::Failed, void);
        return Ok(());
    }
    let is_whole = coverage.measured == intervals;
    (cell.status, cell.reason) = match is_whole {
        true => (Status::Ok, None),
        false => (
            Status::Partial,
            Some(format!("{} of its {intervals} intervals were measured", coverage.measured)),
        ),
    };
    cell.metrics =
        metrics.iter().map(|(name, samples)| (name.clone(), Summary::from(samples))).collect();
    if let Some(latency) = metrics.get("latency") {
        [cell.hlog, cell.since_due_hlog] = IntervalLog::names(&cell.id).map(Some);
        folder
            .write_percentiles(cell.hgrm.insert(format!("histograms/{}.hgrm", cell.id)), latency)?;
    }
    let (deadline_ns, met): (Nanos, _) = (cell.params.get(&DEADLINE)?, ledger.missed() == 0);
    let is_judged = ledger.scheduled > 0 && cell.params.find(&PATTERN) != Some(Pattern::Throughput);
    cell.verdict =
        (is_judged && (is_whole || !met)).then_some(Verdict { deadline_ns, met, share_ns: None });

    let metrics =
        metrics.remove("since_due").map(|it| (Metric::SinceDue, it)).into_iter().collect();
    let found = Measurement { ledger, metrics, ..Measurement::default() };
    for (judgement, &limit) in
        cell.require.iter_mut().zip(require).filter(|_| found.ledger.scheduled > 0)
    {
        let judged = judge::limit(limit, &found, true);
        // More samples could still mend a percentile.
        let is_beyond_mending =
            judged.outcome == Outcome::Failed && !matches!(limit, Limit::Percentile(..));
        if is_whole || is_beyond_mending {
            *judgement = judged;
        } else {
            judgement.found = format!("{} so far", judged.found);
        }
    }
    (cell.ledger, cell.soak) = (found.ledger, Some(coverage));
    Ok(())
}

//! A soak's results, from whatever its folder holds.

use anyhow::Result;
use triptime_judge::{is_overloaded, judge_cells, judge_limit};
use triptime_measure::{Limit, Metric, Workload};
use triptime_plugin::Registry;
use triptime_plugin::keys::{DEADLINE, PATTERN, Pattern, RATE};
use triptime_results::soak::{Column, Coverage, Digest, Soak, TimelineFile};
use triptime_results::{Cell, Folder, IntervalLog, Outcome, Run, Status, Summary, Verdict};

use crate::assessment::assess_device;
use crate::conclusion::overload_reason;

/// Writes the result files. Returns the run, and each of its cells' figures over time.
pub fn conclude(
    folder: &Folder,
    soak: &Soak,
    registry: Registry,
) -> Result<(Run, Vec<Vec<Column>>)> {
    let (mut run, calendar) = (soak.run.clone(), soak.calendar);
    let (mut timeline, mut columns) =
        (TimelineFile::new(folder, calendar), vec![Vec::new(); run.cells.len()]);
    for (index, stream) in soak.streams.iter().enumerate().filter(|(_, stream)| stream.is_admitted)
    {
        for (entry, mut digest) in
            stream.entries.clone().zip(soak.digest(folder, index, &mut timeline)?)
        {
            columns[entry] = std::mem::take(&mut digest.columns);
            enter(folder, &mut run.cells[entry], digest, &stream.require, calendar.intervals())?;
        }
    }
    timeline.finish()?;
    run.cells.iter_mut().for_each(|cell| cell.assessment = assess_device(cell, registry));
    judge_cells(&mut run.cells);
    run.calendar = Some(calendar);
    run.seconds = calendar.elapsed().min(calendar.duration_ns).0 as f64 / 1e9;
    let has_gaps = |coverage: &Coverage| coverage.measured < calendar.intervals();
    run.partial = run.cells.iter().flat_map(|cell| &cell.soak).any(has_gaps);
    folder.save(&run)?;
    Ok((run, columns))
}

/// A recorded miss always counts. If any interval was not measured, the deadline is not met.
fn enter(
    folder: &Folder,
    cell: &mut Cell,
    digest: Digest,
    require: &[Limit],
    intervals: u64,
) -> Result<()> {
    let Digest { ledger, workload, metrics, coverage, void, tolls, .. } = digest;
    if void.is_some() {
        (cell.status, cell.reason) = (Status::Failed, void);
        return Ok(());
    }
    let is_whole = coverage.measured == intervals;
    let is_overloaded = is_overloaded(&workload) && ledger.scheduled > 0;
    (cell.status, cell.reason) = match is_whole {
        _ if is_overloaded => {
            (Status::Overloaded, Some(overload_reason(workload.highest(), cell.params.get(&RATE)?)))
        }
        true => (Status::Ok, None),
        false => (
            Status::Partial,
            Some(format!("{} of its {intervals} intervals were measured", coverage.measured)),
        ),
    };
    cell.workload = Some(workload).filter(|&logged| logged != Workload::default());
    cell.line_load = Some(workload.line).filter(|&load| load > 0.0);
    cell.metrics =
        metrics.iter().map(|(name, samples)| (name.clone(), Summary::from(samples))).collect();
    if let Some(latency) = Metric::Latency.find_in(&metrics) {
        [cell.hlog, cell.since_due_hlog] = IntervalLog::names(&cell.id).map(Some);
        folder
            .write_percentiles(cell.hgrm.insert(format!("histograms/{}.hgrm", cell.id)), latency)?;
    }
    cell.enter_tolls(&tolls);
    cell.write_recoveries(folder, &tolls)?;
    let met = !is_overloaded && ledger.missed() == 0;
    let has_missed = is_overloaded || ledger.missed_when_left_alone() > 0;
    let is_judged = ledger.scheduled > 0 && cell.params.find(&PATTERN) != Some(Pattern::Throughput);
    let verdict = Verdict::raw(cell.params.get(&DEADLINE)?, met, None);
    cell.verdict = (is_judged && (is_whole || has_missed)).then_some(verdict);

    for (judgement, &limit) in cell.require.iter_mut().zip(require).filter(|_| ledger.scheduled > 0)
    {
        let judged = judge_limit(limit, &ledger, Metric::SinceDue.find_in(&metrics), is_overloaded);
        // More samples could still mend a percentile.
        let is_beyond_mending = judged.outcome == Outcome::Failed
            && (is_overloaded || !matches!(limit, Limit::Percentile(..)));
        if is_whole || is_beyond_mending {
            *judgement = judged;
        } else {
            judgement.found = format!("{} so far", judged.found);
        }
    }
    (cell.ledger, cell.soak) = (ledger, Some(coverage));
    Ok(())
}

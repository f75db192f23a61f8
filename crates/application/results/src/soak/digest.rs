//! Sums up one stream's logs, a line at a time, in memory that does not follow their length.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use triptime_logbook::Calendar;
use triptime_measure::{
    Distribution, Event, Ledger, Metric, Nanos, Percentile, Spike, Toll, Workload,
};

use super::coverage::{Mark, Register};
use super::timeline::TimelineFile;
use super::{Coverage, Header, Interval, Line, LogFolder, Soak, read_line};
use crate::{FORMAT, Folder, IntervalLog};

/// A plot has no room for more.
const MOST_COLUMNS: u64 = 240;
const MOST_WORST: usize = 10;
/// An interval is logged once its last message is settled, which may take this long.
const LOGGED_WITHIN: Nanos = Nanos::seconds(5);
/// Those that are also kept over time.
const PLOTTED: [Metric; 2] = [Metric::Latency, Metric::SinceDue];

/// Of [`Column::heat`].
pub const HEAT_ROWS_A_DECADE: f64 = 8.0;

/// One cell's soak at one subscriber.
#[derive(Default)]
pub struct Digest {
    /// Over all that was measured.
    pub ledger: Ledger,
    /// The highest that any part of its stream has logged.
    pub workload: Workload,
    /// Each metric over all that was measured, by name.
    pub metrics: BTreeMap<String, Distribution>,
    /// What each planned fault has cost, by its row.
    pub tolls: Vec<Toll>,
    /// What was not measured.
    pub coverage: Coverage,
    /// Why none of it counts, if so.
    pub void: Option<String>,
    /// In order of time.
    pub columns: Vec<Column>,
}

/// Some intervals in a row, taken together.
#[derive(Clone, Debug, Default)]
pub struct Column {
    /// From the soak's start.
    pub span: [Nanos; 2],
    /// Of `since_due`: p50 and p99 as far as the count supports them, and the maximum.
    pub figures: [Option<Nanos>; 3],
    /// Its count in each row, which is [`HEAT_ROWS_A_DECADE`] times the logarithm of the nanoseconds.
    pub heat: BTreeMap<u32, u64>,
    /// Messages that missed the deadline.
    pub missed: u64,
    /// What happened.
    pub events: BTreeSet<Event>,
}

impl Soak {
    /// One for each subscriber of a stream. Writes their interval logs, with an interval for each
    /// column.
    pub fn digest(
        &self,
        folder: &Folder,
        stream: usize,
        timeline: &mut TimelineFile,
    ) -> Result<Vec<Digest>> {
        let (log_folder, calendar) = (LogFolder::new(&folder.logs(), self.owner()?), self.calendar);
        let passed = match calendar.elapsed().saturating_sub(LOGGED_WITHIN) {
            _ if calendar.elapsed() >= calendar.duration_ns => calendar.intervals(),
            so_far => so_far.0 / calendar.interval_ns.0.max(1),
        };
        let entries = self
            .run
            .cells
            .get(self.streams[stream].entries.clone())
            .context("a stream has no variants")?;
        let mut sums: Vec<_> =
            entries.iter().map(|cell| Sum::new(&cell.id, calendar, passed)).collect();
        let logs = log_folder.logs()?.into_keys().filter(|name| usize::from(name.stream) == stream);
        let (logs, mut damaged_lines) = (Vec::from_iter(logs.map(|name| log_folder.path(name))), 0);
        for path in &logs {
            let mut first = 0;
            each_line(path, |octets| {
                match Line::parse_unless_interval(octets) {
                    Some(Line::Header(header)) => first = header.first,
                    Some(Line::Ended { subscriber, at_ns, .. }) if subscriber < sums.len() => {
                        let end = sums[subscriber].ends.entry(first).or_insert(at_ns);
                        *end = at_ns.min(*end);
                    }
                    _ => {}
                }
                Ok(())
            })?;
        }
        for path in &logs {
            sums.iter_mut().for_each(|sum| (sum.next, sum.end) = (0, Nanos::MAX));
            each_line(path, |octets| {
                let taken =
                    Line::parse(octets).map(|line| take(&mut sums, line, timeline)).transpose()?;
                damaged_lines += u64::from(taken != Some(true));
                Ok(())
            })?;
        }
        sums.into_iter().map(|sum| sum.finish(folder, passed, damaged_lines, timeline)).collect()
    }
}

fn each_line(path: &Path, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut read = || {
        let (mut file, mut line) =
            (BufReader::with_capacity(1 << 18, File::open(path)?), Vec::new());
        while read_line(&mut file, &mut line)?.is_some() {
            take(&line)?;
        }
        anyhow::Ok(())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Returns whether the line made sense.
fn take(sums: &mut [Sum<'_>], line: Line, timeline: &mut TimelineFile) -> Result<bool> {
    if let Line::Header(Header { format, first, .. }) = line {
        ensure!(
            format == FORMAT,
            "it has format {format}, and this version of triptime reads {FORMAT}"
        );
        sums.iter_mut()
            .for_each(|sum| sum.end = sum.ends.get(&first).copied().unwrap_or(Nanos::MAX));
        return Ok(true);
    }
    let Some(sum) = line.subscriber().and_then(|index| sums.get_mut(index)) else {
        return Ok(false);
    };
    let calendar = sum.calendar;
    match line {
        // Within a log they only rise, so this one is a copy.
        Line::Interval(interval)
            if !(sum.next..calendar.intervals()).contains(&interval.number) =>
        {
            return Ok(false);
        }
        Line::Interval(interval) => sum.add(*interval, timeline)?,
        Line::Gap { number, reason, .. } => sum.register.explain(number, reason),
        Line::Event { at_ns, event, .. } => {
            *sum.digest.coverage.events.entry(event).or_default() += 1;
            sum.column(calendar.number_at(at_ns)).0.events.insert(event);
            timeline.add(at_ns, sum.id, event.name(), None, "")?;
        }
        Line::Counts { ledger, .. } if ledger.scheduled > 0 || !ledger.is_balanced() => {
            return Ok(false);
        }
        Line::Counts { ledger, .. } => sum.digest.ledger.merge(&ledger),
        Line::Workload { workload, .. } => sum.digest.workload = sum.digest.workload.max(workload),
        Line::Ended { at_ns, reason, .. } => {
            timeline.add(at_ns, sum.id, "ended", None, &reason)?;
            sum.register.explain(calendar.number_at(at_ns), reason);
        }
        Line::Void { reason, .. } => sum.digest.void = Some(reason),
        Line::Header(_) => {}
    }
    Ok(true)
}

/// A digest in the making.
struct Sum<'a> {
    id: &'a str,
    calendar: Calendar,
    digest: Digest,
    register: Register,
    /// The least number that the current log's next interval can have.
    next: u64,
    /// When each start of the stream, known by its first interval, turned out to have ended.
    ends: BTreeMap<u64, Nanos>,
    /// That of the current log.
    end: Nanos,
    intervals_a_column: u64,
    columns: Vec<(Column, [Distribution; 2])>,
}

impl<'a> Sum<'a> {
    fn new(id: &'a str, calendar: Calendar, passed: u64) -> Self {
        Self {
            id,
            calendar,
            digest: Digest::default(),
            register: Register::new(calendar),
            next: 0,
            ends: BTreeMap::new(),
            end: Nanos::MAX,
            // If this host's clock is behind the daemons', more may have been logged than has passed.
            intervals_a_column: passed.max(calendar.intervals() / 16).div_ceil(MOST_COLUMNS).max(1),
            columns: Vec::new(),
        }
    }

    fn column(&mut self, interval: u64) -> &mut (Column, [Distribution; 2]) {
        let place = (interval / self.intervals_a_column) as usize;
        let blank = || (Column::default(), PLOTTED.map(|_| Distribution::coarse()));
        self.columns.resize_with(self.columns.len().max(place + 1), blank);
        &mut self.columns[place]
    }

    fn add(&mut self, interval: Interval, timeline: &mut TimelineFile) -> Result<()> {
        let Interval { number, mut is_whole, mut ledger, metrics, worst, tolls, .. } = interval;
        // A host that restarts looks like a broken link until it is back, and says that its part is gone.
        if self.calendar.offset(number + u64::from(is_whole)) > self.end {
            is_whole = false;
            ledger.forget_undelivered();
        }
        self.next = number + 1;
        let mark = if ledger.is_clock_suspect() { Mark::Suspect } else { Mark::Measured };
        self.register.mark(number, if is_whole { mark } else { Mark::Partial });
        self.digest.ledger.merge(&ledger);
        Toll::merge_rows(&mut self.digest.tolls, &tolls);
        self.column(number).0.missed += ledger.missed();
        for (name, samples) in metrics {
            match PLOTTED.iter().position(|metric| metric.name(&[]) == Some(&name)) {
                Some(place) => self.column(number).1[place].merge(&samples),
                None => self
                    .digest
                    .metrics
                    .entry(name)
                    .or_insert_with(Distribution::coarse)
                    .merge(&samples),
            }
        }
        for spike in worst {
            spike.rank(&mut self.digest.coverage.worst, MOST_WORST);
            if ledger.late > 0 {
                timeline.add(spike.at_ns, self.id, "late", Some(spike.since_due_ns), "")?;
            }
        }
        let undelivered = ledger.scheduled - ledger.delivered();
        if undelivered > 0 {
            let [from, until] = [number, number + 1].map(|edge| self.calendar.offset(edge));
            timeline.add(
                from,
                self.id,
                "undelivered",
                Some(until - from),
                &format!("{undelivered} of {}", ledger.scheduled),
            )?;
        }
        Ok(())
    }

    fn finish(
        mut self,
        folder: &Folder,
        passed: u64,
        damaged_lines: u64,
        timeline: &mut TimelineFile,
    ) -> Result<Digest> {
        self.column(passed.saturating_sub(1));
        let Self { id, calendar, mut digest, register, intervals_a_column, columns, .. } = self;
        register.settle(passed, &mut digest.coverage);
        digest.coverage.damaged_lines = damaged_lines;
        digest.coverage.worst.sort_by_key(|spike: &Spike| std::cmp::Reverse(spike.since_due_ns));
        for gap in &digest.coverage.gaps {
            timeline.add(gap.from_ns, id, "gap", Some(gap.until_ns - gap.from_ns), &gap.reason)?;
        }
        for &[from, until] in &digest.coverage.clock_suspect {
            timeline.add(from, id, "clock_suspect", Some(until - from), "")?;
        }

        let [latency, since_due] = IntervalLog::names(id)
            .map(|name| IntervalLog::rewrite(folder, &name, calendar.time(Nanos(0))));
        let mut logs = [latency?, since_due?];
        for (place, (mut column, samples)) in (0..).zip(columns) {
            column.span = [place, place + 1].map(|edge| calendar.offset(edge * intervals_a_column));
            for ((metric, log), samples) in
                PLOTTED.iter().zip(&mut logs).zip(&samples).filter(|plotted| plotted.1.count() > 0)
            {
                log.write(samples.histogram(), column.span.map(Into::into))?;
                digest
                    .metrics
                    .entry(metric.name(&[]).unwrap_or_default().into())
                    .or_insert_with(Distribution::coarse)
                    .merge(samples);
            }
            let [_, since_due] = samples;
            let max = (since_due.count() > 0).then(|| since_due.max());
            column.figures =
                [since_due.percentile(Percentile::P50), since_due.percentile(Percentile::P99), max];
            for step in since_due.histogram().iter_recorded() {
                let row = (step.value_iterated_to().max(1) as f64).log10() * HEAT_ROWS_A_DECADE;
                *column.heat.entry(row as u32).or_default() += step.count_at_value();
            }
            digest.columns.push(column);
        }
        Ok(digest)
    }
}

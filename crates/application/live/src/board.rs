//! Running totals of the latest soak, from whatever has been added to its logs.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{BufReader, Seek, SeekFrom};

use anyhow::Result;
use triptime_measure::{Distribution, Event, Ledger, Metric, Nanos};
use triptime_results::soak::{Header, Interval, Line, LogFolder, LogName, read_line};
use triptime_results::{Folder, Status, Stored};

use crate::Source;

const MOST_NEWS: usize = 20;

pub(crate) struct Board {
    source: Source,
    log_folder: Option<LogFolder>,
    /// How far each log has been read, and its first line.
    logs: BTreeMap<LogName, (u64, Option<Header>)>,
    /// By stream and subscriber.
    rows: BTreeMap<(u16, usize), Row>,
    /// Why a cell was refused at the start, or why nothing of it counts; by its id.
    pub(crate) failures: BTreeMap<String, String>,
    /// The latest things that happened, each with its time and its cell's id.
    pub(crate) news: VecDeque<(Nanos, String, String)>,
}

/// One cell at one subscriber.
pub(crate) struct Row {
    pub(crate) id: String,
    pub(crate) header: Header,
    pub(crate) ledger: Ledger,
    pub(crate) since_due: Distribution,
    /// Those that were measured to their end, and of them those with a suspect clock.
    pub(crate) intervals: [u64; 2],
    pub(crate) events: BTreeMap<Event, u64>,
    pub(crate) last: Option<Interval>,
    /// When it last ended early.
    pub(crate) ended: Option<Nanos>,
}

impl Row {
    /// Intervals before the last that were not measured.
    pub(crate) fn gaps(&self) -> u64 {
        self.last.as_ref().map_or(0, |last| (last.number + 1).saturating_sub(self.intervals[0]))
    }

    /// When the last one ended, from the soak's start.
    pub(crate) fn reached(&self) -> Option<Nanos> {
        Some(self.header.calendar.offset(self.last.as_ref()?.number + 1))
    }
}

impl Board {
    pub(crate) fn new(source: Source) -> Self {
        let (log_folder, logs, rows, failures, news) = Default::default();
        Self { source, log_folder, logs, rows, failures, news }
    }

    /// Those whose figures count.
    pub(crate) fn rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.values().filter(|row| !self.failures.contains_key(&row.id))
    }

    /// Of any of its logs.
    pub(crate) fn header(&self) -> Option<&Header> {
        self.logs.values().find_map(|(_, header)| header.as_ref())
    }

    pub(crate) fn catch_up(&mut self) -> Result<()> {
        let state = match &self.source {
            Source::Daemon(state) => state.clone(),
            Source::Runner(folder) => folder.logs(),
        };
        let folders = fs::read_dir(state).into_iter().flatten().flatten();
        let written = |log_folder: &LogFolder| {
            let logs = log_folder.logs().ok()?.into_keys();
            logs.filter_map(|log| fs::metadata(log_folder.path(log)).ok()?.modified().ok()).max()
        };
        let dated =
            folders.filter_map(|entry| Some((written(&LogFolder(entry.path()))?, entry.path())));
        let latest = dated.max().map(|(_, path)| LogFolder(path));
        if latest != self.log_folder {
            *self = Self { log_folder: latest.clone(), ..Self::new(self.source.clone()) };
            self.note_refusals();
        }
        let Some(log_folder) = latest else { return Ok(()) };
        for (name, length) in log_folder.logs()? {
            let (mut read, mut header) = self.logs.remove(&name).unwrap_or_default();
            let opened = (read < length).then(|| File::open(log_folder.path(name)).ok()).flatten();
            if let Some(mut file) = opened.map(BufReader::new) {
                let mut line = Vec::new();
                file.seek(SeekFrom::Start(read))?;
                // The rest of the last line may be still to come.
                while let Ok(Some(length)) = read_line(&mut file, &mut line)
                    && line.ends_with(b"\n")
                {
                    read += length;
                    match (Line::parse(&line), &header) {
                        (Some(Line::Header(first)), _) => header = Some(first),
                        (Some(parsed), Some(header)) => self.take(name.stream, header, parsed),
                        _ => {}
                    }
                }
            }
            self.logs.insert(name, (read, header));
        }
        Ok(())
    }

    /// `soak.json` is written before the first log.
    fn note_refusals(&mut self) {
        if let Source::Runner(folder) = &self.source
            && let Ok((_, Stored::Soak(soak))) = Folder::open_any(folder.path())
        {
            let failed = soak.run.cells.into_iter().filter(|cell| cell.status == Status::Failed);
            self.failures.extend(failed.map(|cell| (cell.id, cell.reason.unwrap_or_default())));
        }
    }

    fn take(&mut self, stream: u16, header: &Header, line: Line) {
        let Some((subscriber, id)) =
            line.subscriber().and_then(|index| Some((index, header.ids.get(index)?)))
        else {
            return;
        };
        let row = self.rows.entry((stream, subscriber)).or_insert_with(|| {
            let (ledger, intervals, events, last, ended) = Default::default();
            Row {
                id: id.clone(),
                header: header.clone(),
                ledger,
                since_due: Distribution::coarse(),
                intervals,
                events,
                last,
                ended,
            }
        });
        let (at, what) = match line {
            Line::Interval(interval) => {
                row.ledger.merge(&interval.ledger);
                Metric::SinceDue
                    .find_in(&interval.metrics)
                    .inspect(|samples| row.since_due.merge(samples));
                row.intervals[0] += u64::from(interval.is_whole);
                row.intervals[1] +=
                    u64::from(interval.is_whole && interval.ledger.is_clock_suspect());
                let (at, missed) =
                    (header.calendar.offset(interval.number), interval.ledger.missed());
                if row.last.as_ref().is_none_or(|last| last.number <= interval.number) {
                    row.last = Some(*interval);
                }
                if missed == 0 {
                    return;
                }
                (at, format!("{missed} missed the deadline"))
            }
            Line::Event { at_ns, event, .. } => {
                *row.events.entry(event).or_default() += 1;
                (at_ns, event.name().replace('_', " "))
            }
            Line::Gap { number, reason, .. } => {
                (header.calendar.offset(number), format!("gap: {reason}"))
            }
            Line::Ended { at_ns, reason, .. } => {
                row.ended = row.ended.max(Some(at_ns));
                (at_ns, format!("ended: {reason}"))
            }
            Line::Void { reason, .. } => return drop(self.failures.insert(id.clone(), reason)),
            Line::Header(_) | Line::Workload { .. } | Line::Counts { .. } => return,
        };
        self.news
            .insert(self.news.partition_point(|(later, ..)| *later > at), (at, id.clone(), what));
        self.news.truncate(MOST_NEWS);
    }
}

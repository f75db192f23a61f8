//! A daemon's log of one part of one stream: a JSON value on each line.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use triptime_measure::{Distribution, Event, Ledger, Nanos, Spike, Toll, Workload};

use crate::calendar::Calendar;

/// Tells a log from all others of its soak. It is numbers only, so that no caller names a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LogName {
    /// The cell's place in the scenario.
    pub stream: u16,
    /// The job that wrote it. A stream that is started again has new ones.
    pub job: u64,
}

/// The folder with one soak's logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogFolder(pub PathBuf);

impl LogFolder {
    /// That of the soak with this id.
    pub fn new(state: &Path, owner: u64) -> Self {
        Self(state.join(format!("{owner:016x}")))
    }

    /// Where a log is, or would be.
    pub fn path(&self, LogName { stream, job }: LogName) -> PathBuf {
        self.0.join(format!("{stream}-{job:016x}.jsonl"))
    }

    /// Each log and its length. Anything else there, such as a copy of one, is passed over.
    pub fn logs(&self) -> io::Result<BTreeMap<LogName, u64>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
            entries => entries?,
        };
        let mut logs = BTreeMap::new();
        for entry in entries {
            let path = entry?.path();
            let parse = || {
                let (stream, job) = path.file_stem()?.to_str()?.split_once('-')?;
                Some(LogName {
                    stream: stream.parse().ok()?,
                    job: u64::from_str_radix(job, 16).ok()?,
                })
            };
            if let Some(name) = parse().filter(|&name| self.path(name) == path) {
                logs.insert(name, fs::metadata(path)?.len());
            }
        }
        Ok(logs)
    }
}

/// Hundreds of times an interval's. After a crash a file may hold any amount of zeros.
const LONGEST_LINE: u64 = 1 << 20;

/// Replaces `line` with the next one, and returns its length in the log. One that is too long is
/// passed over, and reads as an empty one.
pub fn read_line(log: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Option<u64>> {
    line.clear();
    let mut length = log.take(LONGEST_LINE).read_until(b'\n', line)? as u64;
    if length == LONGEST_LINE && !line.ends_with(b"\n") {
        length += log.skip_until(b'\n')? as u64;
        *line = b"\n".into();
    }
    Ok(Some(length).filter(|&length| length > 0))
}

/// One line. Its times are counted from the soak's start, and subscribers from 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Line {
    /// The first.
    Header(Header),
    Interval(Box<Interval>),
    /// Nothing can be said of this interval.
    Gap {
        subscriber: usize,
        number: u64,
        reason: String,
    },
    Event {
        subscriber: usize,
        at_ns: Nanos,
        event: Event,
    },
    /// Frames that were dropped or refused, which a host counts only when its part ends.
    Counts {
        subscriber: usize,
        ledger: Box<Ledger>,
    },
    /// How busy one part of the stream was, which is known when that part ends.
    Workload {
        subscriber: usize,
        workload: Workload,
    },
    /// The stream was not what its cell says, so its figures are not the cell's.
    Void {
        subscriber: usize,
        reason: String,
    },
    /// The stream ended before the soak did.
    Ended {
        subscriber: usize,
        at_ns: Nanos,
        reason: String,
    },
}

/// What lets a log be read alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    /// The version of the result format, when it was written.
    pub format: u32,
    /// The scenario's name.
    pub name: String,
    /// The cell's id at each subscriber.
    pub ids: Vec<String>,
    /// The soak's.
    pub calendar: Calendar,
    /// The first interval that this log is for.
    pub first: u64,
    /// The cell's.
    pub deadline_ns: Nanos,
    /// The cell's messages a second.
    #[serde(default)]
    pub rate: f64,
}

/// What became of the messages that were due in one interval.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interval {
    /// Whose.
    pub subscriber: usize,
    /// Counted from 0.
    pub number: u64,
    /// Otherwise it holds only what is known of it, and counts as a gap.
    pub is_whole: bool,
    /// Its messages.
    pub ledger: Ledger,
    /// By name, to two significant digits.
    pub metrics: BTreeMap<String, Distribution>,
    /// Its slowest message, and the slowest of other episodes that were late.
    pub worst: Vec<Spike>,
    /// What each planned fault has cost in it, by the fault's row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolls: Vec<Toll>,
}

impl Line {
    /// `None` for a line that is cut short or otherwise damaged.
    pub fn parse(octets: &[u8]) -> Option<Self> {
        let is_sound = |line: &Self| !matches!(line, Self::Interval(interval) if !interval.ledger.is_balanced());
        serde_json::from_slice(octets).ok().filter(is_sound)
    }

    /// Parses any line but an interval's. Intervals are the bulk of a log, so this is quick.
    pub fn parse_unless_interval(octets: &[u8]) -> Option<Self> {
        Self::parse(Some(octets).filter(|line| !line.starts_with(br#"{"interval""#))?)
    }

    /// Whom it is about. The header is about all.
    pub fn subscriber(&self) -> Option<usize> {
        match self {
            Self::Header(_) => None,
            Self::Interval(interval) => Some(interval.subscriber),
            Self::Gap { subscriber, .. }
            | Self::Event { subscriber, .. }
            | Self::Counts { subscriber, .. }
            | Self::Workload { subscriber, .. }
            | Self::Void { subscriber, .. }
            | Self::Ended { subscriber, .. } => Some(*subscriber),
        }
    }

    /// With its line feed.
    pub fn encode(&self) -> Vec<u8> {
        let mut octets = serde_json::to_vec(self).expect("a line is plain data");
        octets.push(b'\n');
        octets
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_past_the_limit_takes_no_memory_and_costs_only_itself() {
        let mut log = io::BufReader::new(io::repeat(0).take(20 << 20).chain(&b"\nnext\n"[..]));
        let mut line = Vec::new();
        assert_eq!(read_line(&mut log, &mut line).unwrap(), Some((20 << 20) + 1));
        assert_eq!(line, b"\n");
        assert_eq!((read_line(&mut log, &mut line).unwrap(), &line[..]), (Some(5), &b"next\n"[..]));
        assert_eq!(read_line(&mut log, &mut line).unwrap(), None);
    }
}

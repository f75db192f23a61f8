//! Which of a soak's intervals a cell has, and why it lacks the others.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use triptime_logbook::Calendar;
use triptime_measure::{Event, Nanos, Spike};

const UNEXPLAINED: &str = "nothing was logged, or the log has not been collected yet with --resume";

/// A soak's account of one cell's time. Times are counted from the soak's start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coverage {
    /// How many intervals have passed.
    pub intervals: u64,
    /// How many of them were measured from end to end.
    pub measured: u64,
    /// All the others.
    pub gaps: Vec<Gap>,
    /// The stretches whose one-way figures were taken while a clock misbehaved.
    pub clock_suspect: Vec<[Nanos; 2]>,
    /// How often each thing happened.
    pub events: BTreeMap<Event, u64>,
    /// The slowest messages, slowest first, each of another episode.
    pub worst: Vec<Spike>,
    /// Lines of its stream's logs that could not be read.
    pub damaged_lines: u64,
}

/// Intervals in a row that were not measured, or not to their end.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Gap {
    pub from_ns: Nanos,
    pub until_ns: Nanos,
    pub reason: String,
}

/// What is known of each interval, in an octet apiece.
pub(super) struct Register {
    calendar: Calendar,
    marks: Vec<Mark>,
    /// By the interval from which each holds.
    reasons: BTreeMap<u64, String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mark {
    #[default]
    Absent,
    /// Logged, but not to be counted as measured.
    Partial,
    Measured,
    Suspect,
}

impl Register {
    pub(super) fn new(calendar: Calendar) -> Self {
        Self { calendar, marks: Vec::new(), reasons: BTreeMap::new() }
    }

    pub(super) fn mark(&mut self, number: u64, mark: Mark) {
        let place = number as usize;
        self.marks.resize(self.marks.len().max(place + 1), Mark::Absent);
        let is_taken = self.marks[place] != Mark::Absent;
        self.marks[place] = if is_taken { Mark::Partial } else { mark };
        // Otherwise the time between the two would go unmarked.
        if is_taken {
            self.explain(
                number,
                "the stream was started again by a runner whose clock was behind".into(),
            );
        }
    }

    /// Why the intervals from this one on are missing, up to the next that was measured.
    pub(super) fn explain(&mut self, number: u64, reason: String) {
        self.reasons.entry(number).or_insert(reason);
    }

    /// Accounts for at least the first `passed` intervals.
    pub(super) fn settle(mut self, passed: u64, coverage: &mut Coverage) {
        self.marks.resize(self.marks.len().max(passed as usize), Mark::Absent);
        coverage.intervals = self.marks.len() as u64;
        let mut reason = UNEXPLAINED;
        for (number, &mark) in (0..).zip(&self.marks) {
            let [from, until] = [number, number + 1].map(|edge| self.calendar.offset(edge));
            if let Some(given) = self.reasons.get(&number) {
                reason = given;
            } else if mark >= Mark::Measured {
                reason = UNEXPLAINED;
            }
            coverage.measured += u64::from(mark >= Mark::Measured);
            match (mark, coverage.gaps.last_mut(), coverage.clock_suspect.last_mut()) {
                (Mark::Measured, ..) => {}
                (Mark::Suspect, _, Some(last)) if last[1] == from => last[1] = until,
                (Mark::Suspect, ..) => coverage.clock_suspect.push([from, until]),
                (_, Some(last), _) if last.until_ns == from && last.reason == reason => {
                    last.until_ns = until
                }
                _ => coverage.gaps.push(Gap {
                    from_ns: from,
                    until_ns: until,
                    reason: reason.into(),
                }),
            }
        }
    }
}

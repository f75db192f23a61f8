//! The faults that a scenario plans, and when they fall on one host's clock.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Event, Instant, Nanos};

/// The most faults that one test plans. Each may repeat.
pub const MAX_FAULTS: usize = 8;

/// What fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    /// No member reaches the key server.
    KeyServerDown,
    /// Each subscriber is off, and then begins without its group keys.
    SubscriberRestart,
    /// Each subscriber is cut off from the publisher and from the key server.
    LinkDown,
}

impl FaultKind {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::KeyServerDown, Self::SubscriberRestart, Self::LinkDown];
    /// Their names in scenarios and results, in the same order.
    pub const NAMES: [&str; 3] = ["key-server-down", "subscriber-restart", "link-down"];

    /// Its name in scenarios and results.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// Whether subscribers hear nothing while it lasts.
    pub fn deafens_subscribers(self) -> bool {
        self != Self::KeyServerDown
    }

    /// What a timeline shows when it begins.
    pub(crate) fn event(self) -> Event {
        [Event::KeyServerDown, Event::SubscriberRestart, Event::LinkDown][self as usize]
    }
}

/// One `[[test.fault]]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedFault {
    /// What fails.
    pub what: FaultKind,
    /// When it begins, counted from the first measured message.
    pub at_ns: Nanos,
    /// For how long.
    pub lasts_ns: Nanos,
    /// If it repeats: from one beginning to the next.
    pub every_ns: Option<Nanos>,
}

impl PlannedFault {
    /// How long a cell must last for it to happen once. One that repeats takes a whole period.
    pub fn needs(&self) -> Nanos {
        self.at_ns + self.every_ns.unwrap_or(self.lasts_ns)
    }
}

/// A test's faults, in the scenario's order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Faults([Option<PlannedFault>; MAX_FAULTS]);

impl Faults {
    /// Those of `faults` for which there is room.
    pub fn new(faults: &[PlannedFault]) -> Self {
        Self(std::array::from_fn(|row| faults.get(row).copied()))
    }

    /// Each of them.
    pub fn iter(&self) -> impl Iterator<Item = PlannedFault> + use<> {
        self.0.into_iter().flatten()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0[0].is_none()
    }
}

/// For a block whose start all hosts must know. They need not agree on the time of day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timetable {
    /// From now until the first message is due.
    pub starts_in: Nanos,
    /// How much of the cell's time has passed by then. It is 0 unless a soak's stream starts again.
    pub elapsed: Nanos,
    /// The cell's whole time. A fault that does not fit into it does not happen.
    pub length: Nanos,
    /// What is to fail.
    pub faults: Faults,
}

impl Timetable {
    /// Its faults on the clock of a host that receives it at `now`.
    pub fn outages(&self, now: Instant) -> Outages {
        let first = |fault: Option<PlannedFault>| {
            let fault = fault?;
            let passed = self.elapsed.saturating_sub(fault.at_ns).0;
            let periods = fault.every_ns.map(|every| passed.div_ceil(every.0.max(1)) * every.0);
            let at_ns = fault.at_ns + Nanos(periods.unwrap_or(0));
            (at_ns >= self.elapsed).then_some(PlannedFault { at_ns, ..fault })
        };
        Outages {
            start: now + self.starts_in,
            elapsed: self.elapsed,
            length: self.length,
            upcoming: self.faults.0.map(first),
        }
    }
}

/// One occurrence of a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outage {
    /// The fault's place among its test's.
    pub row: usize,
    /// What fails.
    pub what: FaultKind,
    /// From when until when.
    pub span: Range<Instant>,
}

/// The occurrences that are still to come, in the order of their beginnings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outages {
    start: Instant,
    elapsed: Nanos,
    length: Nanos,
    upcoming: [Option<PlannedFault>; MAX_FAULTS],
}

impl Outages {
    /// When the block's first message is due.
    pub fn start(&self) -> Instant {
        self.start
    }

    /// When the next one begins.
    pub fn next_begins(&self) -> Instant {
        self.first().map_or(Instant::NEVER, |outage| outage.span.start)
    }

    /// Takes the next one, if it has begun by `now`.
    pub fn take_begun(&mut self, now: Instant) -> Option<Outage> {
        self.first().filter(|outage| outage.span.start <= now).and_then(|_| self.next())
    }

    fn first(&self) -> Option<Outage> {
        let rows = self.upcoming.iter().enumerate();
        let fitting = rows.filter_map(|(row, fault)| {
            Some((row, fault.filter(|fault| fault.needs() <= self.length)?))
        });
        let (row, fault) = fitting.min_by_key(|(_, fault)| fault.at_ns)?;
        let begins = self.start + (fault.at_ns - self.elapsed);
        Some(Outage { row, what: fault.what, span: begins..begins + fault.lasts_ns })
    }
}

impl Iterator for Outages {
    type Item = Outage;

    fn next(&mut self) -> Option<Outage> {
        let outage = self.first()?;
        let again = |fault: PlannedFault| {
            Some(PlannedFault { at_ns: fault.at_ns + fault.every_ns?, ..fault })
        };
        self.upcoming[outage.row] = self.upcoming[outage.row].and_then(again);
        Some(outage)
    }
}

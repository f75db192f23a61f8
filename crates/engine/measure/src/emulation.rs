//! Makes a thread's work take as long as it would on a slower processor.

use std::cell::Cell;
use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Clock, Costs, Effort, Instant, Nanos, Work};

/// If two readings of the clock are further apart than this, the thread was off its core between
/// them. Real work would have made no progress then, and so neither does emulated work.
const INTERRUPTION: Nanos = Nanos::micros(50);

/// This host may be slower than the emulated processor by a tenth, and by this much besides.
const TOLERANCE: Nanos = Nanos(300);

/// Fewer pieces of work than this say too little of this host's speed.
const SPEED_IS_KNOWN_AFTER: u64 = 8;

/// Work that this host mostly took longer for than the processor that it was to emulate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TooFast {
    /// Which work.
    pub work: Work,
    /// The least time that this host took, among those that were too long.
    pub host: Nanos,
    /// The processor's time for the same work.
    pub processor: Nanos,
}

/// How one kind of work has gone in a block.
#[derive(Clone, Copy, Default)]
struct Record {
    count: u64,
    overruns: u64,
    least_overrun: Option<TooFast>,
    /// How long the thread had slept in all, when it last did this work.
    slept: Nanos,
    /// When it last finished this work.
    done_at: Option<Instant>,
}

/// A clock that spins at the end of each piece of work, until a processor with these costs would be done.
pub struct EmulatingClock<C> {
    clock: C,
    costs: Costs,
    slept: Cell<Nanos>,
    records: [Cell<Record>; Work::ALL.len()],
}

impl<C: Clock> EmulatingClock<C> {
    /// One that emulates nothing yet.
    pub fn new(clock: C) -> Self {
        Self { clock, costs: Costs::new(), slept: Cell::default(), records: Default::default() }
    }

    /// From now on, work takes these times.
    pub fn emulate(&mut self, costs: Costs) {
        self.costs = costs;
    }

    /// Ends a block. Returns any work for which the emulated processor is faster than this host.
    pub fn take_too_fast(&self) -> Option<TooFast> {
        let records = self
            .records
            .each_ref()
            .map(|record| record.replace(Record { slept: self.slept.get(), ..Record::default() }));
        let is_too_fast = |record: &Record| {
            record.count >= SPEED_IS_KNOWN_AFTER && record.overruns > record.count / 2
        };
        records.into_iter().find(is_too_fast)?.least_overrun
    }

    /// The processor's time for `effort`, which began at `began` and took this host `took`.
    fn wanted(&self, effort: Effort, began: Instant, took: Nanos) -> Option<Nanos> {
        let Effort { work, octets, pieces } = effort;
        let (cost, mut record) = (self.costs.get(&work)?, self.records[work as usize].get());
        let slept = self.slept.get() - std::mem::replace(&mut record.slept, self.slept.get());
        let further = cost.time(octets / pieces, Nanos(0)).0.saturating_mul(pieces as u64 - 1);
        let since_done = record.done_at.map_or(Nanos::MAX, |done_at| done_at.until(began));
        let silence = if cost.cools_while_awake { since_done } else { slept };
        let wanted = cost.time(octets / pieces, silence) + Nanos(further);
        record.done_at = Some(began + wanted.max(took));
        record.count += 1;
        if took > wanted + Nanos(wanted.0 / 10) + TOLERANCE {
            record.overruns += 1;
            if record.least_overrun.is_none_or(|least| took < least.host) {
                record.least_overrun = Some(TooFast { work, host: took, processor: wanted });
            }
        }
        self.records[work as usize].set(record);
        Some(wanted)
    }
}

impl<C: Clock> Clock for EmulatingClock<C> {
    #[inline]
    fn now(&self) -> Instant {
        self.clock.now()
    }

    fn wall(&self) -> Duration {
        self.clock.wall()
    }

    fn wall_at(&self, now: Instant) -> Duration {
        self.clock.wall_at(now)
    }

    fn tend(&self, now: Instant) {
        self.clock.tend(now);
    }

    fn wait(&self, until: Instant, readable: Option<BorrowedFd<'_>>) -> io::Result<()> {
        let began = self.emulates().then(|| self.now());
        let waited = self.clock.wait(until, readable);
        began.inspect(|began| self.slept.update(|slept| slept + began.until(self.now())));
        waited
    }

    fn give_way(&self) {
        self.clock.give_way();
    }

    #[inline]
    fn emulates(&self) -> bool {
        !self.costs.is_empty()
    }

    fn finish_work(&self, effort: Effort, began: Instant) -> Instant {
        let mut now = self.now();
        let mut end = began + self.wanted(effort, began, began.until(now)).unwrap_or_default();
        while now < end {
            let gap = std::mem::replace(&mut now, self.now()).until(now);
            if gap > INTERRUPTION {
                end += gap;
            }
        }
        now
    }
}

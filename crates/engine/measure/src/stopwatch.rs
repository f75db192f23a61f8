//! Divides the work on a message into stages.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Clock, Effort, Instant, Nanos};

/// How many stages a transport may name.
pub const MAX_STAGES: usize = 4;

/// A position in a transport's list of stage names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage(pub usize);

/// When one end worked on a message, and on what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// At a receiving end: when it had last looked, and found nothing.
    pub idle_at: Instant,
    /// The end took the message up.
    pub began: Instant,
    /// Its last stage was over. What follows is the call that sends it.
    pub handed_over: Instant,
    /// The end was done.
    pub ended: Instant,
    /// The time in each stage.
    pub stages: [Nanos; MAX_STAGES],
    /// The kernel's or the adapter's stamp on the packet, by a clock of their own; 0 for none.
    pub stamp: Instant,
}

impl Timing {
    pub(crate) fn stamp(&self) -> Option<Instant> {
        Some(self.stamp).filter(|&stamp| stamp != Instant::ORIGIN)
    }
}

/// Splits one end's work on a message into stages.
///
/// Only the daemon starts and stops it, so nothing that an endpoint does goes untimed.
pub struct Stopwatch<'a> {
    clock: &'a dyn Clock,
    timing: Timing,
    last: Instant,
    /// When the last work ended that an emulated processor was charged with.
    charged_until: Instant,
    open: Option<Stage>,
    taken_up: bool,
}

impl<'a> Stopwatch<'a> {
    /// For a message taken up at `now`. The transport's first stage is open.
    #[inline]
    pub fn publishing(clock: &'a dyn Clock, now: Instant) -> Self {
        Self { open: Some(Stage(0)), taken_up: true, ..Self::polling(clock, now) }
    }

    /// For looking at the network at `now`. Work begins with the first stage that is entered.
    #[inline]
    pub fn polling(clock: &'a dyn Clock, now: Instant) -> Self {
        let timing = Timing { began: now, ..Timing::default() };
        Self { clock, timing, last: now, charged_until: now, open: None, taken_up: false }
    }

    /// The latest reading, without the cost of a new one.
    pub fn last(&self) -> Instant {
        self.last
    }

    /// The time since 1970, as of that reading.
    #[inline]
    pub fn wall(&self) -> Duration {
        self.clock.wall_at(self.last)
    }

    /// Ends the open stage and begins `stage`.
    #[inline]
    pub fn enter(&mut self, stage: Stage) {
        self.read();
        if !self.taken_up {
            (self.taken_up, self.timing.began) = (true, self.last);
        }
        self.open = Some(stage);
    }

    /// Ends the open stage, just before sending.
    #[inline]
    pub fn hand_over(&mut self) {
        self.read();
        self.timing.handed_over = self.last;
    }

    /// Ends the current stage and begins no other, as before a message's further frames.
    #[inline]
    pub fn pause(&mut self) {
        self.read();
    }

    /// Says what work has been done since the stage began, or since the last charge. If a slower
    /// processor is emulated, it returns once that processor would have finished.
    #[inline]
    pub fn charge(&mut self, effort: Effort) {
        self.charge_rest(effort, Nanos(0));
    }

    /// Charges work of which this host has spent `earlier` in earlier calls, as on a handshake.
    #[inline]
    pub fn charge_rest(&mut self, effort: Effort, earlier: Nanos) {
        if self.clock.emulates() {
            let began = self.last.max(self.charged_until) - earlier;
            self.charged_until = self.clock.finish_work(effort, began);
        }
    }

    /// Notes the stamp on the packet that arrived or left, if it has one.
    pub fn stamp(&mut self, stamp: Option<Instant>) {
        self.timing.stamp = stamp.unwrap_or_default();
    }

    /// Sets the time of a stage that is not open, where its work did not all fall in this call.
    pub fn assign(&mut self, stage: Stage, time: Nanos) {
        self.timing.stages[stage.0] = time;
    }

    /// Ends the open stage and forgets all stage times, for work that is divided in another way.
    /// Returns the reading. The work's start and end are not affected.
    pub fn redivide(&mut self) -> Instant {
        self.read();
        self.timing.stages = Default::default();
        self.last
    }

    /// For work that a foreign stack's own thread did, and finished at this reading of the same clock.
    pub fn ended_elsewhere(&mut self, at: Instant) {
        self.timing = Timing { began: at, handed_over: at, ended: at, ..Timing::default() };
    }

    /// Ends the open stage and the work.
    #[inline]
    pub fn stop(mut self) -> Timing {
        if self.timing.ended != Instant::ORIGIN {
            return self.timing;
        }
        self.read();
        self.timing.ended = self.last;
        if self.timing.handed_over == Instant::ORIGIN {
            self.timing.handed_over = self.last;
        }
        self.timing
    }

    #[inline]
    fn read(&mut self) {
        let now = self.clock.now();
        if let Some(Stage(index)) = self.open.take() {
            self.timing.stages[index] += now - self.last;
        }
        self.last = now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::VirtualClock;

    #[test]
    fn stages_add_up_and_the_send_call_belongs_to_none() {
        let clock = VirtualClock::default();
        clock.advance(Nanos(100));
        let mut watch = Stopwatch::publishing(&clock, clock.now());
        clock.advance(Nanos(10));
        watch.enter(Stage(1));
        clock.advance(Nanos(20));
        watch.hand_over();
        clock.advance(Nanos(500));
        let stages = [10, 20, 0, 0].map(Nanos);
        let (began, handed_over, ended) = (Instant(100), Instant(130), Instant(630));
        assert_eq!(watch.stop(), Timing { began, handed_over, ended, stages, ..Timing::default() });
    }

    #[test]
    fn a_receivers_work_begins_when_it_finds_something() {
        let clock = VirtualClock::default();
        let mut watch = Stopwatch::polling(&clock, clock.now());
        clock.advance(Nanos(40));
        watch.enter(Stage(2));
        clock.advance(Nanos(7));
        let stages = [0, 0, 7, 0].map(Nanos);
        let (began, handed_over, ended) = (Instant(40), Instant(47), Instant(47));
        assert_eq!(watch.stop(), Timing { began, handed_over, ended, stages, ..Timing::default() });
    }
}

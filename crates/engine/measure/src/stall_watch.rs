//! How a measured thread finds out that it was kept from running.
//!
//! The kernel's account of a thread's time is the evidence, but reading it takes a system call. So
//! the thread's loop only compares the readings of the monotonic clock that it takes anyway, and the
//! account is read afterwards, when no message is waiting.

use std::ops::Range;

use crate::{Instant, Nanos, Spell, ThreadAccount};

/// A stall that is shorter than this is not recorded.
pub const SHORTEST_STALL: Nanos = Nanos::micros(100);

/// A step of the loop that is shorter than this cannot have held another thread's turn.
const SHORTEST_SWITCH: Nanos = Nanos::micros(2);
/// The processor time that going to sleep and waking up take, generously.
const COST_OF_SLEEPING: Nanos = Nanos::micros(10);
/// A stall's length is uncertain by the other steps since the last reading that may have held a
/// short one. Once they add up to this, the account is read even if a message is waiting.
const MOST_UNCERTAINTY: Nanos = Nanos::micros(250);
/// A spell says nothing of where in it a stall lay. One that is longer than this is therefore not
/// made longer still by waiting for a quiet moment.
const LONGEST_UNREAD: Nanos = Nanos::micros(500);
/// The kernel's account and the monotonic clock drift apart, so a reading ages.
const READING_LASTS: Nanos = Nanos::millis(50);

/// What a thread did between two readings of the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// It looked for something to do, and found nothing.
    Idle,
    /// It found nothing, and offered its core to other threads.
    GaveWay,
    /// It worked on a frame.
    Work,
}

/// Whether a reading of the kernel's account could delay a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// The thread has nothing to do for a while.
    Quiet,
    /// A message may be waiting for the thread, or for its core.
    Busy,
}

/// Turns one thread's steps into [`Spell`]s.
pub struct StallWatch<'a> {
    account: &'a dyn ThreadAccount,
    /// Whether ordinary running is reported too. A thread that shares its core must report it, so
    /// that its time is not taken for a stall of its neighbours.
    reports_running: bool,
    /// The end of the last step.
    last: Instant,
    /// All time before this has been reported.
    reported: Instant,
    /// The work since then, outside `long_steps`.
    worked: Nanos,
    /// The steps since the last reading that were long enough to hold a stall, as one spell.
    long_steps: Option<Spell>,
    /// The other time since the last reading in which the thread may have been off its core.
    uncertainty: Nanos,
    /// When the last reading was taken, moved on by the time that the thread has slept since.
    awake_since: Instant,
    running_then: Nanos,
    /// The part of the last sleep that is not known to have been a wait for the core.
    last_sleep: Range<Instant>,
    woke_at: Instant,
    /// Whether only the kernel can say how long the thread waited for its core after that sleep.
    has_unknown_wait: bool,
    queueing_then: Nanos,
    /// How much of the queueing since that reading belongs to other steps and to earlier sleeps.
    queueing_elsewhere: Nanos,
}

impl<'a> StallWatch<'a> {
    /// Begins to watch the calling thread at `now`.
    pub fn new(account: &'a dyn ThreadAccount, now: Instant, reports_running: bool) -> Self {
        Self {
            account,
            reports_running,
            last: now,
            reported: now,
            worked: Nanos(0),
            long_steps: None,
            uncertainty: Nanos(0),
            awake_since: now,
            running_then: account.running(),
            last_sleep: now..now,
            woke_at: now,
            has_unknown_wait: false,
            queueing_then: account.queueing(),
            queueing_elsewhere: Nanos(0),
        }
    }

    /// Ends a step at `now`.
    #[inline]
    pub fn step(&mut self, step: Step, now: Instant) {
        let from = std::mem::replace(&mut self.last, now);
        let took = from.until(now);
        let worked = if step == Step::Work { took } else { Nanos(0) };
        if took >= SHORTEST_STALL {
            let spell = self.long_steps.get_or_insert(Spell { from, ..Spell::default() });
            spell.until = now;
            spell.worked += worked;
        } else if took >= SHORTEST_SWITCH || step == Step::GaveWay {
            self.worked += worked;
            self.uncertainty += took;
        }
    }

    /// No spell that is still to be reported begins before this time, unless it is a wait for the
    /// core in the thread's last sleep.
    #[inline]
    pub fn horizon(&self) -> Instant {
        match self.long_steps {
            _ if self.has_unknown_wait => self.woke_at,
            _ if self.reports_running => self.reported,
            Some(spell) => spell.from,
            None => self.last,
        }
    }

    /// Whether [`Self::read`] should be called at such a moment.
    #[inline]
    pub fn wants_reading(&self, moment: Moment) -> bool {
        let is_stale = self.awake_since.until(self.last) > READING_LASTS;
        match moment {
            Moment::Quiet => {
                self.long_steps.is_some() || self.uncertainty.0 > MOST_UNCERTAINTY.0 / 2 || is_stale
            }
            Moment::Busy => {
                let is_long = self.long_steps.is_some_and(|spell| spell.length() > LONGEST_UNREAD);
                is_long || self.uncertainty > MOST_UNCERTAINTY || is_stale
            }
        }
    }

    /// Reads the kernel's account, and reports all time up to the end of the last step, which must
    /// have just ended.
    pub fn read(&mut self, report: &mut impl FnMut(Spell)) {
        let queued = self.read_queueing();
        self.read_running(report);
        self.report_unknown_wait(queued, report);
    }

    /// Reports all that is outstanding, at the end of the last step before a sleep. Returns whether
    /// that took a reading of the kernel's account.
    pub fn before_sleep(&mut self, report: &mut impl FnMut(Spell)) -> bool {
        let queued = self.read_queueing();
        let needs_running = queued >= Some(SHORTEST_STALL)
            || self.long_steps.is_some()
            || self.wants_reading(Moment::Busy);
        if needs_running {
            self.read_running(report);
        }
        self.report_unknown_wait(queued, report);
        self.report_running_until(self.last, report);
        needs_running || queued.is_some()
    }

    /// Ends a sleep at `now`. It began when the last step ended.
    pub fn woke(&mut self, now: Instant) {
        self.queueing_elsewhere += self.last_sleep.end.until(self.woke_at);
        self.last_sleep = self.last..now;
        self.woke_at = now;
        self.awake_since += self.last.until(now);
        self.uncertainty += COST_OF_SLEEPING;
        self.last = now;
        self.reported = now;
    }

    /// Notes that the thread should have been running from `time` on: its timer expired then, or
    /// a frame arrived. Whatever part of its last sleep came after that was a wait for the core.
    pub fn was_wanted_since(&mut self, time: Instant, report: &mut impl FnMut(Spell)) {
        let wait = Spell::waiting(time.max(self.last_sleep.start)..self.last_sleep.end);
        if wait.held >= SHORTEST_STALL {
            report(wait);
            self.last_sleep.end = wait.from;
        }
    }

    /// Notes that input ended the last sleep, and that nothing says when the input came.
    pub fn was_woken_by_input(&mut self) {
        self.has_unknown_wait = true;
    }

    /// The queueing since the last such reading, if the last sleep needs it.
    fn read_queueing(&mut self) -> Option<Nanos> {
        let total = std::mem::take(&mut self.has_unknown_wait).then(|| self.account.queueing())?;
        Some(total.saturating_sub(std::mem::replace(&mut self.queueing_then, total)))
    }

    fn report_unknown_wait(&mut self, queued: Option<Nanos>, report: &mut impl FnMut(Spell)) {
        let Some(queued) = queued else { return };
        let waited = queued.saturating_sub(std::mem::take(&mut self.queueing_elsewhere));
        self.was_wanted_since(self.woke_at - waited, report);
        self.last_sleep = self.woke_at..self.woke_at;
    }

    fn read_running(&mut self, report: &mut impl FnMut(Spell)) {
        let running = self.account.running();
        let off_core = self
            .awake_since
            .until(self.last)
            .saturating_sub(running.saturating_sub(self.running_then));
        if let Some(steps) = self.long_steps.take() {
            // Work must never pass for a stall, so with work in it the doubt goes against the stall.
            let doubt = if steps.worked > Nanos(0) { self.uncertainty } else { Nanos(0) };
            let held = off_core.saturating_sub(doubt).min(steps.length());
            self.report_running_until(steps.from, report);
            report(Spell { held, worked: steps.worked.saturating_sub(held), ..steps });
            self.reported = steps.until;
        }
        self.report_running_until(self.last, report);
        self.queueing_elsewhere += off_core;
        self.uncertainty = Nanos(0);
        self.awake_since = self.last;
        self.running_then = running;
    }

    fn report_running_until(&mut self, until: Instant, report: &mut impl FnMut(Spell)) {
        let from = std::mem::replace(&mut self.reported, until);
        let worked = std::mem::take(&mut self.worked).min(from.until(until));
        if self.reports_running && from < until {
            report(Spell { from, until, held: Nanos(0), worked });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// A thread on a host that does what the test says.
    #[derive(Default)]
    struct Thread {
        now: Cell<u64>,
        running: Cell<u64>,
        queueing: Cell<u64>,
        readings: Cell<u32>,
    }

    impl Thread {
        /// Runs for so many microseconds, is off its core for so many, and returns the time then.
        fn pass(&self, running: u64, queueing: u64) -> Instant {
            self.running.update(|total| total + running);
            self.queueing.update(|total| total + queueing);
            self.sleep(running + queueing)
        }

        fn sleep(&self, micros: u64) -> Instant {
            self.now.update(|now| now + micros);
            Instant::micros(self.now.get())
        }
    }

    impl ThreadAccount for Thread {
        fn running(&self) -> Nanos {
            self.readings.update(|count| count + 1);
            Nanos::micros(self.running.get())
        }

        fn queueing(&self) -> Nanos {
            self.readings.update(|count| count + 1);
            Nanos::micros(self.queueing.get())
        }
    }

    /// The spells that `act` reports: from, until, held and worked, in microseconds.
    fn spells(
        reports_running: bool,
        act: impl FnOnce(&Thread, &mut StallWatch<'_>, &mut dyn FnMut(Spell)),
    ) -> Vec<[u64; 4]> {
        let thread = Thread::default();
        let mut watch = StallWatch::new(&thread, Instant::ORIGIN, reports_running);
        let mut found = Vec::new();
        act(&thread, &mut watch, &mut |spell| {
            found.push(
                [spell.from.0, spell.until.0, spell.held.0, spell.worked.0]
                    .map(|nanos| nanos / 1000),
            );
        });
        found
    }

    #[test]
    fn a_spinning_thread_reads_nothing_until_it_has_been_held_up() {
        let found = spells(false, |thread, watch, mut report| {
            for _ in 0..20_000 {
                watch.step(Step::Idle, thread.pass(1, 0));
                assert!(!watch.wants_reading(Moment::Quiet));
            }
            watch.step(Step::Idle, thread.pass(1, 4000));
            assert_eq!(watch.horizon(), Instant::millis(20));
            assert!(watch.wants_reading(Moment::Busy));
            watch.read(&mut report);
        });
        assert_eq!(found, [[20_000, 24_001, 4000, 0]]);
    }

    #[test]
    fn ordinary_work_is_read_only_in_a_quiet_moment() {
        spells(false, |thread, watch, _| {
            watch.step(Step::Work, thread.pass(300, 0));
            assert!(watch.wants_reading(Moment::Quiet) && !watch.wants_reading(Moment::Busy));
        });
    }

    #[test]
    fn long_work_is_never_a_stall_and_a_stall_within_it_is_told_apart() {
        let found = spells(false, |thread, watch, mut report| {
            // The thread has lost a little time before, in steps too short to be stalls.
            (0..4).for_each(|_| watch.step(Step::GaveWay, thread.pass(0, 50)));
            watch.step(Step::Work, thread.pass(4000, 0));
            watch.read(&mut report);
            watch.step(Step::Work, thread.pass(1000, 5000));
            watch.read(&mut report);
        });
        assert_eq!(found, [[200, 4200, 0, 4000], [4200, 10_200, 5000, 1000]]);
    }

    #[test]
    fn a_timer_that_wakes_the_thread_late_needs_no_reading() {
        let found = spells(true, |thread, watch, mut report| {
            watch.step(Step::Work, thread.pass(20, 0));
            assert!(!watch.before_sleep(&mut report));
            watch.woke(thread.sleep(5000));
            watch.was_wanted_since(Instant::millis(1), &mut report);
            assert_eq!(thread.readings.get(), 2, "only those that began the watch");
        });
        assert_eq!(found, [[0, 20, 0, 20], [1000, 5020, 4020, 0]]);
    }

    #[test]
    fn a_wait_for_the_core_after_input_leaves_out_the_waits_that_were_elsewhere() {
        let found = spells(false, |thread, watch, mut report| {
            // Its timer wakes it 2 ms late.
            thread.sleep(1000);
            watch.woke(thread.pass(0, 2000));
            watch.was_wanted_since(Instant::millis(1), &mut report);
            watch.before_sleep(&mut report);
            // Input wakes it 3 ms late, and then it loses 1 ms more in the middle of its work.
            thread.sleep(10_000);
            watch.woke(thread.pass(0, 3000));
            watch.was_woken_by_input();
            watch.step(Step::Work, thread.pass(500, 1000));
            assert!(watch.before_sleep(&mut report));
        });
        assert_eq!(
            found,
            [[1000, 3000, 2000, 0], [16_000, 17_500, 980, 520], [13_000, 16_000, 3000, 0]]
        );
    }

    #[test]
    fn sleep_is_no_stall() {
        let found = spells(false, |thread, watch, mut report| {
            for _ in 0..100 {
                watch.woke(thread.sleep(20_000));
                watch.was_woken_by_input();
                watch.step(Step::Work, thread.pass(30, 0));
                watch.before_sleep(&mut report);
            }
        });
        assert_eq!(found, [[0; 4]; 0]);
    }
}

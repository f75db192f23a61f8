//! Puts a thread's spells into its ring, and says how far the ring is complete.

use triptime_measure::{
    Clock, Instant, Moment, Nanos, Note, Spell, StallWatch, Step, ThreadAccount,
};

use crate::ring::Writer;

/// The stall watch of one measured thread. It does nothing on a kernel that cannot show stalls.
pub(super) struct Reporter<'a> {
    clock: &'a dyn Clock,
    watch: Option<StallWatch<'a>>,
    /// What the thread has done since the last step ended.
    step: Step,
    /// When the first spell began for which the ring had no room. Nothing is complete after that.
    dropped_from: Instant,
}

impl<'a> Reporter<'a> {
    /// With `shares_core`, the thread's ordinary running is reported too.
    pub(super) fn new(
        clock: &'a dyn Clock,
        account: Option<&'a dyn ThreadAccount>,
        shares_core: bool,
    ) -> Self {
        let watch = account.map(|account| StallWatch::new(account, clock.now(), shares_core));
        Self { clock, watch, step: Step::Idle, dropped_from: Instant::NEVER }
    }

    /// Notes that the current step has worked on a frame.
    #[inline]
    pub(super) fn worked(&mut self) {
        self.step = Step::Work;
    }

    /// Offers the core to other threads.
    pub(super) fn give_way(&mut self) {
        self.clock.give_way();
        if self.step == Step::Idle {
            self.step = Step::GaveWay;
        }
    }

    /// Ends the current step, and returns the time.
    #[inline]
    pub(super) fn tick(&mut self, ring: &Writer) -> Instant {
        let (now, step) = (self.clock.now(), std::mem::replace(&mut self.step, Step::Idle));
        let horizon = self.watch.as_mut().map_or(now, |watch| {
            watch.step(step, now);
            watch.horizon()
        });
        ring.signals.reach(horizon);
        now
    }

    /// Reads the kernel's account if there is reason to at such a moment. Returns the time that
    /// this took.
    #[inline]
    pub(super) fn look_back(&mut self, moment: Moment, ring: &mut Writer) -> Nanos {
        if !self.watch.as_ref().is_some_and(|watch| watch.wants_reading(moment)) {
            return Nanos(0);
        }
        let began = self.tick(ring);
        self.with_watch(ring, |watch, mut report| watch.read(&mut report));
        self.clock.now() - began
    }

    /// Sleeps by calling `wait`. Returns the time that was spent on readings first, and when the
    /// thread woke.
    pub(super) fn sleep(
        &mut self,
        ring: &mut Writer,
        wait: impl FnOnce() -> std::io::Result<()>,
    ) -> std::io::Result<(Nanos, Instant)> {
        let began = self.tick(ring);
        let has_read = self.with_watch(ring, |watch, mut report| watch.before_sleep(&mut report));
        let reading = if has_read == Some(true) { self.clock.now() - began } else { Nanos(0) };
        ring.signals.reach(Instant::NEVER);
        let waited = wait();
        ring.signals.wake();
        let woke = self.clock.now();
        self.watch.iter_mut().for_each(|watch| watch.woke(woke));
        waited.map(|()| (reading, woke))
    }

    /// Notes since when the thread was wanted after its last sleep. `None` means that input ended
    /// that sleep at an unknown time.
    pub(super) fn was_wanted_since(&mut self, time: Option<Instant>, ring: &mut Writer) {
        self.with_watch(ring, |watch, mut report| match time {
            Some(time) => watch.was_wanted_since(time, &mut report),
            None => watch.was_woken_by_input(),
        });
    }

    fn with_watch<T>(
        &mut self,
        ring: &mut Writer,
        act: impl FnOnce(&mut StallWatch<'a>, &mut dyn FnMut(Spell)) -> T,
    ) -> Option<T> {
        let dropped_from = &mut self.dropped_from;
        // A spell is not worth waiting for. The next one that fits stands for any that did not, as
        // time in which the thread may have run.
        let mut report = |spell: Spell| {
            let from = std::mem::replace(dropped_from, Instant::NEVER);
            let sent =
                if from < spell.from { Spell { from, held: Nanos(0), ..spell } } else { spell };
            if ring.notes.push(Note::Spell(sent)).is_err() {
                *dropped_from = sent.from;
            }
        };
        self.watch.as_mut().map(|watch| act(watch, &mut report))
    }
}

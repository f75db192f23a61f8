//! The measured thread's loops. They pace, wait and stamp for every transport alike, and do not
//! allocate, lock or log.

mod forward;
mod reporter;
#[cfg(test)]
mod tests;

use std::os::fd::BorrowedFd;

use triptime_control::{Block, EndReport};
use triptime_measure::{
    Clock, Heard, Identity, Instant, Load, MAX_STAGES, Moment, Nanos, Note, Outages, Refusal,
    Route, Schedule, Stopwatch, ThreadAccount,
};
use triptime_plugin::keys::Wait;
use triptime_plugin::{Challenge, Endpoint, Publisher};

pub(crate) use self::forward::forward;
use self::reporter::Reporter;
use crate::Result;
use crate::ring::{KeyNews, Order, Writer};

/// A sleep or another thread's turn can end this late, so the last stretch before a message is due
/// is always spun.
const SPIN_BEFORE_DUE: Nanos = Nanos::micros(120);

/// While nobody takes the core that a spinning publisher offers. Each call cools its caches.
const OFFER_EVERY: Nanos = Nanos::micros(250);
/// A publisher that is behind sends so many frames before it offers its core to a path element.
/// Another program may take it instead, and keep it for milliseconds.
const LONGEST_BURST: u64 = 16;
/// A turn of the waiting loop that took longer than this was interrupted.
const LONGEST_SPIN: Nanos = Nanos::micros(5);
/// Reading the kernel's account takes less than this, unless it is interrupted.
const LONGEST_READING: Nanos = Nanos::micros(30);
/// Under a real-time policy, bookkeeping on the publisher's core runs only when it is offered the
/// core. So even a publisher that never catches up, or awaits a lost answer, offers it this often.
const LONGEST_HOLD: Nanos = Nanos::millis(250);
/// With less than this until a message is due, the publisher has no quiet moment.
const QUIET_BEFORE_DUE: Nanos = Nanos::micros(20);
/// An answer that is still out this long after it was expected may be lost.
const ANSWER_IS_OVERDUE: Nanos = Nanos::millis(5);

/// When a publisher's first measured message is due.
#[derive(Clone, Copy)]
pub(crate) enum Start {
    AfterPriming,
    At(Instant),
    /// At this time too. A message that a soak cannot take up in time is then skipped.
    OfSoak(Instant),
}

/// Runs one end for one block.
pub(crate) struct Driver<'a> {
    clock: &'a dyn Clock,
    ring: &'a mut Writer,
    reporter: Reporter<'a>,
    terms: CellTerms,
    load: Load,
    has_sent: bool,
    has_slept: bool,
    /// The next poll is the first since a sleep.
    has_just_woken: bool,
    /// Then every message is due at once, and none is overdue.
    is_saturating: bool,
    next_offer: Instant,
    /// The turns in a row in which the publisher has had more to send.
    burst: u64,
    busy_since: Option<Instant>,
    /// Since when the thread has had nothing to do but read the clock again.
    idle_since: Option<Instant>,
    /// When a poll last found nothing.
    idle_at: Instant,
    /// The publisher's last message, while so many answers to it are out.
    awaited: Option<(Identity, usize)>,
    /// The stages of the parts of a message that is not complete yet.
    carried: [Nanos; MAX_STAGES],
    /// Work for other streams. It counts once a message follows it, and so not while a block drains.
    for_others: Nanos,
}

impl<'a> Driver<'a> {
    /// `account` is that of the calling thread, if its kernel can show stalls.
    pub(crate) fn new(
        clock: &'a dyn Clock,
        account: Option<&'a dyn ThreadAccount>,
        ring: &'a mut Writer,
        terms: CellTerms,
    ) -> Self {
        ring.signals.wake();
        // An end that spins has its core to itself, unless a path element is there too.
        let may_share_core = terms.shares_core || terms.wait == Wait::Block;
        Self {
            clock,
            ring,
            reporter: Reporter::new(clock, account, may_share_core),
            terms,
            load: Load::default(),
            has_sent: false,
            has_slept: false,
            has_just_woken: false,
            is_saturating: false,
            next_offer: clock.now(),
            burst: 0,
            busy_since: None,
            idle_since: None,
            idle_at: Instant::ORIGIN,
            awaited: None,
            carried: Default::default(),
            for_others: Nanos(0),
        }
    }

    /// Polls a subscriber until it is parked, except while a fault makes it deaf.
    pub(crate) fn listen(
        mut self,
        subscriber: &mut dyn Endpoint,
        outages: Outages,
    ) -> Result<EndReport> {
        let mut socket_drops = 0;
        for outage in outages.filter(|outage| outage.what.deafens_subscribers()) {
            self.listen_until(subscriber, outage.span.start)?;
            if self.ring.signals.is(Order::Park) {
                break;
            }
            socket_drops += subscriber.park()?;
            while self.tick_unless_parked().is_some_and(|now| now < outage.span.end) {
                self.sleep(outage.span.end, None)?;
            }
            subscriber.return_from_outage()?;
        }
        self.listen_until(subscriber, Instant::NEVER)?;
        self.install_keys(subscriber)?;
        Ok(EndReport { load: self.load, socket_drops, ..EndReport::default() })
    }

    fn listen_until(&mut self, subscriber: &mut dyn Endpoint, end: Instant) -> Result<()> {
        while let Some(now) = self.tick_unless_parked().filter(|&now| now < end) {
            match self.poll(subscriber, now)? {
                Some(heard) => {
                    if matches!(heard, Heard::Delivered { .. }) {
                        self.load.add_message();
                    }
                    self.look_back(Moment::Busy);
                }
                None if self.terms.wait == Wait::Block => self.rest(subscriber, end)?,
                None => self.look_back(Moment::Quiet),
            }
        }
        Ok(())
    }

    /// Primes, measures, and then drains until it is parked.
    pub(crate) fn publish(
        mut self,
        publisher: &mut dyn Publisher,
        block: &Block,
        start: Start,
    ) -> Result<Load> {
        let first_due = match start {
            Start::AfterPriming => self.prime(publisher, block)?,
            Start::At(due) | Start::OfSoak(due) => due,
        };
        let unsent = match block.saturate_for {
            Some(time) => self.saturate(publisher, block, time)?,
            None => self.measure(publisher, block, first_due, matches!(start, Start::OfSoak(_)))?,
        };
        self.tick();
        let load = self.load;
        self.drain(publisher, unsent, block.linger)?;
        self.install_keys(publisher)?;
        Ok(load)
    }

    /// Returns when the first measured message is due. Priming passes no backlog on to it.
    fn prime(&mut self, publisher: &mut dyn Publisher, block: &Block) -> Result<Instant> {
        let mut due = self.tick() + block.rest;
        let enough = due + block.pace.periods(block.warm_up) + block.patience;
        for sent in 0..block.warm_up {
            // A slow processor is warm long before the count is reached. A challenge needs two.
            if sent >= 2 && due > enough {
                break;
            }
            let Some(now) = self.await_turn(publisher, due, due + block.patience)? else { break };
            self.send(publisher, now, None, None)?;
            due = now + block.pace.periods(1) + if sent == 0 { block.pause } else { Nanos(0) };
        }
        Ok(due.max(self.clock.now()))
    }

    /// Returns how many messages fell due and were not sent. With `skips`, each is given up by its
    /// own time, so that an hour without a connection is not sent in one burst afterwards.
    fn measure(
        &mut self,
        publisher: &mut dyn Publisher,
        block: &Block,
        start: Instant,
        skips: bool,
    ) -> Result<u64> {
        let mut schedule = Schedule::new(block.pace, start);
        let end = schedule.end();
        while let Some(due) = schedule.next() {
            let give_up = if skips { due } else { end } + block.patience;
            let Some(now) = self.await_turn(publisher, due, give_up)? else {
                let stopped = self.tick();
                if skips && self.ring.signals.is(Order::Run) {
                    self.note(Note::Skipped { due, at: stopped })?;
                    continue;
                }
                return Ok([due]
                    .into_iter()
                    .chain(schedule)
                    .take_while(|&due| due <= stopped)
                    .count() as u64);
            };
            self.send(publisher, now, Some(due), block.challenge)?;
        }
        Ok(0)
    }

    /// Sends as fast as the publisher takes messages. Returns 1 if it stopped taking them.
    fn saturate(
        &mut self,
        publisher: &mut dyn Publisher,
        block: &Block,
        time: Nanos,
    ) -> Result<u64> {
        self.is_saturating = true;
        // The time runs from the first message, which may have to wait for its connection.
        let (mut last, mut end) = (self.tick(), None);
        for _ in 0..block.pace.messages {
            match self.await_turn(publisher, last, last + block.patience)? {
                Some(now) if now < *end.get_or_insert(now + time) => last = now,
                Some(_) => break,
                None => return Ok(self.ring.signals.is(Order::Run).into()),
            }
            self.send(publisher, last, Some(last), None)?;
        }
        Ok(0)
    }

    /// Keeps retransmitting and taking answers. The daemon is woken only once the last message has
    /// had its time, since its bookkeeping may take this core, which the path may need too.
    fn drain(&mut self, publisher: &mut dyn Publisher, unsent: u64, linger: Nanos) -> Result<()> {
        let at = self.tick();
        self.note(Note::Finished { at, unsent })?;
        let wait = if self.terms.answers > 0 { linger + ANSWER_IS_OVERDUE } else { linger };
        let mut announce_at = at + wait;
        while let Some(now) = self.tick_unless_parked() {
            let is_idle = self.poll(publisher, now)?.is_none();
            let is_answered = self.terms.answers > 0 && self.awaited.is_none();
            let is_announced = announce_at == Instant::NEVER;
            if !is_announced && (now >= announce_at || (is_idle && is_answered)) {
                self.ring.signals.sent.notify_one();
                (announce_at, self.awaited) = (Instant::NEVER, None);
            }
            if is_idle {
                self.idle(publisher, now, announce_at + SPIN_BEFORE_DUE)?;
            }
            self.look_back(if is_announced { Moment::Quiet } else { Moment::Busy });
        }
        Ok(())
    }

    /// Polls at least once, and until `due`. Returns the time then, or `None` to stop sending.
    fn await_turn(
        &mut self,
        publisher: &mut dyn Publisher,
        due: Instant,
        give_up: Instant,
    ) -> Result<Option<Instant>> {
        let mut now = self.tick();
        loop {
            if self.poll(publisher, now)?.is_none() {
                // Waiting for room, or for the last handshake's end, limits the rate as work does.
                if self.has_sent && !publisher.is_ready() {
                    self.busy_since = Some(now);
                }
                self.idle(publisher, now, if publisher.is_ready() { due } else { give_up })?;
            }
            let is_quiet = self.burst == 0 && self.awaited.is_none() && !self.has_slept;
            let is_quiet = is_quiet && now + QUIET_BEFORE_DUE < due;
            self.look_back(if is_quiet { Moment::Quiet } else { Moment::Busy });
            now = self.tick();
            if now >= give_up || !self.ring.signals.is(Order::Run) {
                return Ok(None);
            }
            if now >= due && publisher.is_ready() {
                return Ok(Some(now));
            }
        }
    }

    /// Passes some of the time until `due`.
    ///
    /// In a spinning cell the publisher never sleeps either: a core that has slept is slower for
    /// a while, and by varying amounts. It only offers its core to bookkeeping while there is time,
    /// and always to a path element, which has times of its own to keep, unless it is behind.
    fn idle(&mut self, publisher: &dyn Publisher, now: Instant, due: Instant) -> Result<()> {
        let (has_worked, is_overdue) =
            (self.idle_since.is_none(), now >= due && !self.is_saturating);
        // Whoever has the core while a message is overdue limits the rate, as work does.
        if is_overdue && !has_worked {
            self.busy_since = Some(now);
        }
        self.burst = if has_worked || is_overdue { self.burst + 1 } else { 0 };

        let free_until = due - SPIN_BEFORE_DUE;
        let never_sleeps = self.terms.wait == Wait::Spin || self.burst >= LONGEST_BURST;
        match (self.terms.wait, self.awaited) {
            (Wait::Block, Some(_)) if now < due => self.rest(publisher, due)?,
            (Wait::Block, None) if now < free_until => self.rest(publisher, free_until)?,
            _ if self.terms.shares_core && self.burst.is_multiple_of(LONGEST_BURST) => {
                self.reporter.give_way();
            }
            _ if never_sleeps && now > self.next_offer + LONGEST_HOLD => {
                self.reporter.give_way();
                self.next_offer = now;
            }
            _ if self.burst > 0 => {}
            (Wait::Spin, None) if (self.next_offer..free_until).contains(&now) => {
                self.reporter.give_way();
                let was_taken = self.clock.now() - now > LONGEST_SPIN;
                self.next_offer = if was_taken { now } else { now + OFFER_EVERY };
            }
            _ => {}
        }
        Ok(())
    }

    fn send(
        &mut self,
        publisher: &mut dyn Publisher,
        now: Instant,
        due: Option<Instant>,
        challenge: Option<Challenge>,
    ) -> Result<()> {
        let mut watch = Stopwatch::publishing(self.clock, now);
        let identity = match challenge {
            None => publisher.publish(&mut watch)?,
            Some(challenge) => publisher.challenge(challenge, &mut watch)?,
        };
        self.reporter.worked();
        let timing = watch.stop();
        self.load.add_sending(now.until(timing.ended));
        self.note(Note::Sent { identity, due, timing })?;
        self.clock.tend(now);
        self.awaited = (self.terms.answers > 0).then_some((identity, self.terms.answers));
        (self.busy_since, self.has_sent) = (Some(now), true);
        self.load.add_message();
        Ok(())
    }

    fn poll(&mut self, endpoint: &mut dyn Endpoint, now: Instant) -> Result<Option<Heard>> {
        self.install_keys(endpoint)?;
        let mut watch = Stopwatch::polling(self.clock, now);
        let heard = endpoint.poll(&mut watch)?;
        // An endpoint that did some work, such as on a retransmission, has read the stopwatch.
        let has_worked = heard.is_some() || watch.last() != now;
        if std::mem::take(&mut self.has_just_woken) && has_worked {
            self.reporter.was_wanted_since(None, self.ring);
        }
        let Some(heard) = heard else {
            self.idle_since = (!has_worked).then_some(now);
            if has_worked {
                self.reporter.worked();
                self.load.add_background(watch.stop().ended - now);
            } else {
                self.idle_at = now;
            }
            return Ok(None);
        };
        let mut timing = watch.stop();
        timing.idle_at = self.idle_at;
        self.reporter.worked();
        self.busy_since = (heard != Heard::Other).then_some(now);
        match heard {
            Heard::Other => {
                self.for_others += now.until(timing.ended);
                return Ok(Some(heard));
            }
            Heard::Part { is_first } => {
                if is_first {
                    self.carried = Default::default();
                }
                self.carried.iter_mut().zip(timing.stages).for_each(|(sum, part)| *sum += part);
                return Ok(Some(heard));
            }
            Heard::Delivered { identity, .. } => {
                self.load.add_work(std::mem::take(&mut self.for_others));
                let carried = std::mem::take(&mut self.carried);
                timing.stages.iter_mut().zip(carried).for_each(|(sum, part)| *sum += part);
                if let Some((_, answers)) =
                    self.awaited.take_if(|(awaited, _)| *awaited == identity)
                {
                    self.awaited = (answers > 1).then_some((identity, answers - 1));
                }
            }
            Heard::Refused { cause: Refusal::UnknownKey, .. } => self.ring.ask_for_key(now)?,
            Heard::Refused { .. }
            | Heard::OverflowBefore(_)
            | Heard::Event(_)
            | Heard::Departed(_) => {}
        }
        self.note(Note::Heard { heard, from: endpoint.last_heard_from() as u8, timing })?;
        self.clock.tend(now);
        Ok(Some(heard))
    }

    /// The ring is left empty after a block, since the next may be another cell's.
    fn install_keys(&mut self, endpoint: &mut dyn Endpoint) -> Result<()> {
        while let Ok(news) = self.ring.keys.pop() {
            match news {
                KeyNews::Key(key) => endpoint.install(key)?,
                KeyNews::ForgetAll => endpoint.forget_keys(),
            }
        }
        Ok(())
    }

    fn tick_unless_parked(&mut self) -> Option<Instant> {
        Some(self.tick()).filter(|_| !self.ring.signals.is(Order::Park))
    }

    /// Reads the clock between two pieces of work.
    fn tick(&mut self) -> Instant {
        let now = self.reporter.tick(self.ring);
        self.ring.signals.park_if_over(now);
        if let Some(since) = self.busy_since.take() {
            self.load.add_work(now - since);
        }
        let has_slept = std::mem::take(&mut self.has_slept);
        if let Some(since) = self.idle_since.take() {
            let idle = since.until(now);
            if self.terms.wait == Wait::Block && !has_slept && idle < LONGEST_SPIN {
                self.load.add_pacing(idle);
            }
        }
        now
    }

    /// Lets the stall watch read the kernel's account, if it has reason to at such a moment.
    fn look_back(&mut self, moment: Moment) {
        let reading = self.reporter.look_back(moment, self.ring);
        self.spare_from_processor_time(reading);
    }

    /// A reading is the instrument's cost, and not the end's. One that took long was interrupted.
    fn spare_from_processor_time(&mut self, reading: Nanos) {
        if self.terms.wait == Wait::Block && reading > Nanos(0) && reading < LONGEST_READING {
            self.load.add_pacing(reading);
            self.idle_since = None;
        }
    }

    /// No note is ever dropped. If the ring is full the end waits, and is charged with the time.
    fn note(&mut self, note: Note) -> Result<()> {
        while self.ring.notes.push(note).is_err() && !self.ring.signals.is(Order::Park) {
            let clock = self.clock;
            self.reporter
                .sleep(self.ring, || clock.wait(clock.now() + Nanos::micros(100), None))?;
        }
        Ok(())
    }

    fn rest(&mut self, endpoint: &dyn Endpoint, until: Instant) -> Result<()> {
        let interest = endpoint.interest();
        self.sleep(interest.timer.map_or(until, |timer| timer.min(until)), interest.readable)
    }

    fn sleep(&mut self, until: Instant, readable: Option<BorrowedFd<'_>>) -> Result<()> {
        let clock = self.clock;
        let (reading, woke) = self.reporter.sleep(self.ring, || clock.wait(until, readable))?;
        self.spare_from_processor_time(reading);
        let is_by_input = readable.is_some() && woke < until;
        self.reporter.was_wanted_since((!is_by_input).then_some(until), self.ring);
        self.has_slept = true;
        self.has_just_woken = readable.is_some();
        Ok(())
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        self.ring.signals.reach(Instant::NEVER);
    }
}

/// What the daemon itself needs to know of a cell.
#[derive(Clone, Copy)]
pub(crate) struct CellTerms {
    pub(crate) wait: Wait,
    /// Whether a path element needs the same core.
    pub(crate) shares_core: bool,
    pub(crate) route: Route,
    /// How many answers come back for each message.
    pub(crate) answers: usize,
    pub(crate) deadline: Nanos,
}

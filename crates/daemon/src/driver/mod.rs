//! The measured thread's loops. They pace, wait and stamp for every transport alike, and do not
//! allocate, lock or log.

mod forward;
#[cfg(test)]
mod tests;

use std::os::fd::BorrowedFd;

use anyhow::Result;
use triptime_control::Block;
use triptime_measure::{
    Clock, Heard, Identity, Load, MAX_STAGES, Nanos, Note, Route, Schedule, Stopwatch,
};
use triptime_transport::keys::Wait;
use triptime_transport::{Challenge, Endpoint, Publisher};

pub(crate) use self::forward::forward;
use crate::ring::{Order, Writer};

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

/// Runs one end for one block.
pub(crate) struct Driver<'a> {
    clock: &'a dyn Clock,
    ring: &'a mut Writer,
    terms: Terms,
    load: Load,
    has_sent: bool,
    has_slept: bool,
    /// Then every message is due at once, and none is overdue.
    is_saturating: bool,
    next_offer: Nanos,
    /// The turns in a row in which the publisher has had more to send.
    burst: u64,
    busy_since: Option<Nanos>,
    /// Since when the thread has had nothing to do but read the clock again.
    idle_since: Option<Nanos>,
    /// The publisher's last message, while so many answers to it are out.
    awaited: Option<(Identity, usize)>,
    /// The stages of the parts of a message that is not complete yet.
    carried: [Nanos; MAX_STAGES],
    /// Work for other streams. It counts once a message follows it, and so not while a block drains.
    for_others: Nanos,
}

impl<'a> Driver<'a> {
    pub(crate) fn new(clock: &'a dyn Clock, ring: &'a mut Writer, terms: Terms) -> Self {
        ring.signals.wake();
        let (load, has_sent, busy_since, idle_since, awaited, carried, for_others) =
            Default::default();
        Self {
            clock,
            ring,
            terms,
            load,
            has_sent,
            has_slept: false,
            is_saturating: false,
            next_offer: Nanos(0),
            burst: 0,
            busy_since,
            idle_since,
            awaited,
            carried,
            for_others,
        }
    }

    /// Polls a subscriber until it is parked.
    pub(crate) fn listen(mut self, subscriber: &mut dyn Endpoint) -> Result<Load> {
        while let Some(now) = self.tick_unless_parked() {
            match self.poll(subscriber, now)? {
                Some(Heard::Delivered { .. }) => self.load.add_message(),
                None if self.terms.wait == Wait::Block => self.rest(subscriber, Nanos::NEVER)?,
                _ => {}
            }
        }
        self.install_keys(subscriber)?;
        Ok(self.load)
    }

    /// Primes, measures, and then drains until it is parked. A soak is not primed, and begins at its
    /// own time.
    pub(crate) fn publish(
        mut self,
        publisher: &mut dyn Publisher,
        block: &Block,
        soak_from: Option<Nanos>,
    ) -> Result<Load> {
        let start = soak_from.map_or_else(|| self.prime(publisher, block), Ok)?;
        let unsent = match block.saturate_for {
            Some(time) => self.saturate(publisher, block, time)?,
            None => self.measure(publisher, block, start, soak_from.is_some())?,
        };
        self.tick();
        let load = self.load;
        self.drain(publisher, unsent)?;
        self.install_keys(publisher)?;
        Ok(load)
    }

    /// Returns when the first measured message is due. Priming passes no backlog on to it.
    fn prime(&mut self, publisher: &mut dyn Publisher, block: &Block) -> Result<Nanos> {
        let mut due = self.tick();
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
        start: Nanos,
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

    /// Keeps retransmitting and taking answers.
    fn drain(&mut self, publisher: &mut dyn Publisher, unsent: u64) -> Result<()> {
        let mut announced = false;
        let at = self.tick();
        self.note(Note::Finished { at, unsent })?;
        while let Some(now) = self.tick_unless_parked() {
            if self.poll(publisher, now)?.is_some() {
                continue;
            }
            // Not earlier: waking the daemon would delay the last answer.
            if self.awaited.is_none() && !std::mem::replace(&mut announced, true) {
                self.ring.signals.sent.notify_one();
            }
            self.idle(publisher, now, Nanos::NEVER)?;
        }
        Ok(())
    }

    /// Polls at least once, and until `due`. Returns the time then, or `None` to stop sending.
    fn await_turn(
        &mut self,
        publisher: &mut dyn Publisher,
        due: Nanos,
        give_up: Nanos,
    ) -> Result<Option<Nanos>> {
        let mut now = self.tick();
        loop {
            if self.poll(publisher, now)?.is_none() {
                // Waiting for room, or for the last handshake's end, limits the rate as work does.
                if self.has_sent && !publisher.is_ready() {
                    self.busy_since = Some(now);
                }
                self.idle(publisher, now, if publisher.is_ready() { due } else { give_up })?;
            }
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
    fn idle(&mut self, publisher: &dyn Publisher, now: Nanos, due: Nanos) -> Result<()> {
        let (has_worked, is_overdue) =
            (self.idle_since.is_none(), now >= due && !self.is_saturating);
        // Whoever has the core while a message is overdue limits the rate, as work does.
        if is_overdue && !has_worked {
            self.busy_since = Some(now);
        }
        self.burst = if has_worked || is_overdue { self.burst + 1 } else { 0 };

        let free_until = SPIN_BEFORE_DUE.until(due);
        match (self.terms.wait, self.awaited) {
            (Wait::Block, Some(_)) if now < due => self.rest(publisher, due)?,
            (Wait::Block, None) if now < free_until => self.rest(publisher, free_until)?,
            _ if self.terms.shares_core && self.burst.is_multiple_of(LONGEST_BURST) => {
                self.clock.give_way();
            }
            _ if self.burst > 0 => {}
            (Wait::Spin, None) if (self.next_offer..free_until).contains(&now) => {
                self.clock.give_way();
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
        now: Nanos,
        due: Option<Nanos>,
        challenge: Option<Challenge>,
    ) -> Result<()> {
        let mut watch = Stopwatch::publishing(self.clock, now);
        let identity = match challenge {
            None => publisher.publish(&mut watch)?,
            Some(challenge) => publisher.challenge(challenge, &mut watch)?,
        };
        self.note(Note::Sent { identity, due, timing: watch.stop() })?;
        self.clock.tend(now);
        self.awaited = (self.terms.answers > 0).then_some((identity, self.terms.answers));
        (self.busy_since, self.has_sent) = (Some(now), true);
        self.load.add_message();
        Ok(())
    }

    fn poll(&mut self, endpoint: &mut dyn Endpoint, now: Nanos) -> Result<Option<Heard>> {
        self.install_keys(endpoint)?;
        let mut watch = Stopwatch::polling(self.clock, now);
        let Some(heard) = endpoint.poll(&mut watch)? else {
            // An endpoint that did some work, such as a retransmission, has read the stopwatch.
            self.idle_since = (watch.last() == now).then_some(now);
            if self.idle_since.is_none() {
                self.load.add_background(watch.stop().ended - now);
            }
            return Ok(None);
        };
        let mut timing = watch.stop();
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
            Heard::Refused { .. } | Heard::Event(_) | Heard::Departed(_) => {}
        }
        self.note(Note::Heard { heard, from: endpoint.last_heard_from() as u8, timing })?;
        self.clock.tend(now);
        Ok(Some(heard))
    }

    /// The ring is left empty after a block, since the next may be another cell's.
    fn install_keys(&mut self, endpoint: &mut dyn Endpoint) -> Result<()> {
        while let Ok(key) = self.ring.keys.pop() {
            endpoint.install(key)?;
        }
        Ok(())
    }

    fn tick_unless_parked(&mut self) -> Option<Nanos> {
        Some(self.tick()).filter(|_| !self.ring.signals.is(Order::Park))
    }

    /// Reads the clock between two pieces of work.
    fn tick(&mut self) -> Nanos {
        let now = self.clock.now();
        self.ring.signals.reach(now);
        self.ring.signals.park_if_over(now);
        if let Some(since) = self.busy_since.take() {
            self.load.add_work(now - since);
        }
        let has_slept = std::mem::take(&mut self.has_slept);
        if let Some(since) = self.idle_since.take() {
            let idle = since.until(now);
            self.load.add_stall(idle);
            if self.terms.wait == Wait::Block && !has_slept && idle < LONGEST_SPIN {
                self.load.add_pacing(idle);
            }
        }
        now
    }

    /// No note is ever dropped. If the ring is full the end waits, and is charged with the time.
    fn note(&mut self, note: Note) -> Result<()> {
        while self.ring.notes.push(note).is_err() && !self.ring.signals.is(Order::Park) {
            self.clock.wait(self.clock.now() + Nanos::micros(100), None)?;
        }
        Ok(())
    }

    fn rest(&mut self, endpoint: &dyn Endpoint, until: Nanos) -> Result<()> {
        let interest = endpoint.interest();
        self.sleep(interest.timer.map_or(until, |timer| timer.min(until)), interest.readable)
    }

    fn sleep(&mut self, until: Nanos, readable: Option<BorrowedFd<'_>>) -> Result<()> {
        self.ring.signals.reach(Nanos::NEVER);
        let waited = self.clock.wait(until, readable);
        self.ring.signals.wake();
        (self.idle_since, self.has_slept) = (self.idle_since.map(|since| since.max(until)), true);
        Ok(waited?)
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        self.ring.signals.reach(Nanos::NEVER);
    }
}

/// What the daemon itself needs to know of a cell.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) wait: Wait,
    /// Whether a path element needs the same core.
    pub(crate) shares_core: bool,
    pub(crate) route: Route,
    /// How many answers come back for each message.
    pub(crate) answers: usize,
    pub(crate) deadline: Nanos,
}

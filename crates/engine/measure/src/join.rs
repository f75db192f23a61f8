//! Pairs the notes of the two ends, and settles what became of every message.

use std::collections::{HashMap, VecDeque};

use crate::blame::Journey;
use crate::early::Early;
use crate::tally::MessageWork;
use crate::toll::Aftermath;
use crate::{
    Blame, Book, Doubt, Event, Heard, Identity, Instant, Metric, Nanos, Note, Outages, Refusal,
    Stalls, Tally, Timing,
};

/// With more messages than this behind the oldest unsettled one, that one is given up. It bounds
/// the memory, and is far more than any socket holds.
pub const MAX_IN_FLIGHT: usize = 1 << 16;

/// Whose notes these are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The publisher's.
    Near,
    /// The subscriber's or the reflector's, on the same clock.
    Far,
    /// The subscriber's or the reflector's, translated from another host's clock.
    Abroad(Doubt),
}

/// Where a message's journey ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// At the far end.
    OneWay,
    /// Back at the publisher.
    Back,
    /// Back at the publisher, with no end of ours beyond it.
    Alone,
}

struct InFlight {
    identity: Identity,
    due: Option<Instant>,
    sent: Timing,
    departed: Option<Instant>,
    reflected: Option<Timing>,
    recovered: bool,
    refused: bool,
    lacked_key: bool,
}

/// Takes notes in batches and in any order, and replays them in order of time.
pub struct Join<B = Tally> {
    route: Route,
    patience: Nanos,
    book: B,
    waiting: Vec<(Side, Note)>,
    /// In order of sending; `None` once settled.
    in_flight: VecDeque<Option<InFlight>>,
    /// The serial number of `in_flight[0]`.
    first: usize,
    serials: HashMap<Identity, usize>,
    early: Early,
    /// Of the latest timed message. What priming stirs up before the first is not counted.
    last_due: Option<Instant>,
    finished: bool,
    /// `None` if nobody asks why messages were late.
    blame: Option<Blame>,
    /// Delivered messages that have not been matched against the stalls yet.
    awaiting_blame: VecDeque<Journey>,
    aftermath: Aftermath,
}

impl<B: Book> Join<B> {
    /// A message that has not arrived `patience` after it was sent is given up.
    pub fn new(route: Route, patience: Nanos, book: B) -> Self {
        Self {
            route,
            patience,
            book,
            waiting: Vec::new(),
            in_flight: VecDeque::new(),
            first: 0,
            serials: HashMap::new(),
            early: Early::default(),
            last_due: None,
            finished: false,
            blame: None,
            awaiting_blame: VecDeque::new(),
            aftermath: Aftermath::default(),
        }
    }

    /// With a `blame`, a late message is settled only once [`Self::blame_until`] has reached it.
    #[must_use]
    pub fn with_blame(self, blame: Option<Blame>) -> Self {
        Self { blame, ..self }
    }

    /// With `outages`, it finds what each of them costs messages that have this deadline.
    #[must_use]
    pub fn with_faults(self, outages: Outages, deadline: Nanos) -> Self {
        Self { aftermath: Aftermath::new(outages, deadline), ..self }
    }

    /// Takes a batch of one end's notes.
    pub fn add(&mut self, side: Side, notes: impl IntoIterator<Item = Note>) {
        for note in notes {
            // A round trip must not depend on the reflector's clock, so its notes go by identity.
            match (side, self.route, note) {
                (
                    Side::Abroad(_),
                    Route::Back,
                    Note::Heard { heard: Heard::Delivered { identity, recovered }, timing, .. },
                ) => {
                    self.early.entry(identity, timing.ended).delivered = Some((timing, recovered));
                }
                (
                    Side::Far | Side::Abroad(_),
                    _,
                    Note::Heard { heard: Heard::Departed(identity), timing, .. },
                ) => {
                    self.early.entry(identity, timing.ended).departed = timing.stamp();
                }
                (_, _, Note::Spell(_)) => {}
                _ => self.waiting.push((side, note)),
            }
        }
    }

    /// Notes that have been added and not yet replayed.
    pub fn backlog(&self) -> usize {
        self.waiting.len()
    }

    /// Replays the notes from before `horizon`, all of which both ends must have handed in.
    pub fn advance(&mut self, horizon: Instant) {
        self.waiting.sort_by_key(|(_, note)| note.time());
        let ready = self.waiting.partition_point(|(_, note)| note.time() < horizon);
        for index in 0..ready {
            let (side, note) = self.waiting[index];
            self.aftermath.advance(note.time(), self.patience, &mut self.book);
            self.give_up_by(note.time());
            self.replay(side, note);
        }
        self.waiting.drain(..ready);
        self.give_up_by(horizon);
        self.forget_by(horizon);
    }

    /// Finds out why messages were late, for those that arrived before `time`.
    pub fn blame_until(&mut self, time: Instant, stalls: &Stalls) {
        let Some(blame) = &mut self.blame else { return };
        while let Some(journey) = self.awaiting_blame.pop_front_if(|journey| journey.arrived < time)
        {
            if let Some(latency) = blame.latency_if_left_alone(&journey, stalls) {
                self.book.page(journey.due).record(Metric::LatencyLeftAlone, latency);
            }
            if let Some(reason) = blame.follow(journey, stalls) {
                reason.enter(&mut self.book.page(journey.due).ledger);
            }
        }
    }

    /// When the first of the late messages was due that [`Self::blame_until`] has not reached.
    fn first_unblamed(&self) -> Option<Instant> {
        let blame = self.blame.as_ref()?;
        self.awaiting_blame
            .iter()
            .filter(|journey| blame.is_late(journey))
            .map(|journey| journey.due)
            .min()
    }

    /// No stall from before this time can bear on a message any more.
    pub fn needs_stalls_from(&self) -> Instant {
        self.awaiting_blame
            .iter()
            .map(|journey| journey.due)
            .fold(self.settled_before(), Instant::min)
    }

    /// Whether the publisher has sent its last message.
    pub fn is_sent(&self) -> bool {
        self.finished
    }

    /// Whether every timed message is settled, too.
    pub fn is_drained(&self) -> bool {
        self.settled_before() == Instant::NEVER
    }

    /// Every message that was due before this time is settled.
    pub fn settled_before(&self) -> Instant {
        let oldest = self.in_flight.iter().flatten().find_map(|message| message.due);
        let settled = oldest.or(self.finished.then_some(Instant::NEVER)).or(self.last_due);
        settled.unwrap_or_default().min(self.first_unblamed().unwrap_or(Instant::NEVER))
    }

    /// Whether the last message is settled. Any before it that are not have been overtaken.
    pub fn has_ended(&self) -> bool {
        self.finished
            && self.in_flight.back().is_none_or(Option::is_none)
            && self.first_unblamed().is_none()
    }

    /// What has been settled so far.
    pub fn book(&mut self) -> &mut B {
        &mut self.book
    }

    /// Takes whatever is still in flight for never having been scheduled, after an interruption.
    pub fn abandon(&mut self) {
        self.first += self.in_flight.drain(..).count();
        self.serials.clear();
    }

    /// Gives up whatever is still in flight.
    pub fn finish(mut self) -> B {
        self.give_up_by(Instant::NEVER);
        self.forget_by(Instant::NEVER);
        self.aftermath.finish(&mut self.book);
        self.book
    }

    fn replay(&mut self, side: Side, note: Note) {
        let at = note.time();
        match note {
            Note::Sent { identity, due, timing } => self.send(identity, due, timing),
            Note::Heard { heard, timing, .. } => match heard {
                Heard::Delivered { identity, recovered } => {
                    self.deliver(side, identity, recovered, timing);
                }
                Heard::Refused { identity, cause } => self.refuse(side, identity, cause, at),
                Heard::OverflowBefore(identity) => self.give_up_overflow(identity),
                Heard::Departed(identity) => {
                    self.find(identity)
                        .into_iter()
                        .for_each(|pending| pending.departed = timing.stamp());
                }
                // Both ends see a connection come.
                Heard::Event(Event::Connected) if side != Side::Near => {}
                Heard::Event(event) => self.book.page(at).note(at, event),
                Heard::Part { .. } | Heard::Other => {}
            },
            Note::Skipped { due, .. } => {
                self.last_due = Some(due);
                self.book.page(due).leave_unsent(1);
            }
            Note::Finished { unsent, .. } => {
                self.finished = true;
                self.book.page(at).leave_unsent(unsent);
            }
            Note::Spell(_) => {}
        }
    }

    fn send(&mut self, identity: Identity, due: Option<Instant>, sent: Timing) {
        // The identity has wrapped, and a late arrival could no longer be told from this message.
        self.give_up(identity);
        if let Some(due) = due {
            self.last_due = Some(due);
            self.book.page(due).timed_from.get_or_insert(sent.began);
        }
        if self.route == Route::OneWay && self.early.take(identity).delivered.is_some() {
            return due.into_iter().for_each(|due| self.book.page(due).deliver_before_sending());
        }
        self.serials.insert(identity, self.first + self.in_flight.len());
        let (departed, reflected, recovered, refused, lacked_key) = Default::default();
        self.in_flight.push_back(Some(InFlight {
            identity,
            due,
            sent,
            departed,
            reflected,
            recovered,
            refused,
            lacked_key,
        }));
    }

    fn deliver(&mut self, side: Side, identity: Identity, recovered: bool, arrived: Timing) {
        let is_reflection = (self.route, side) == (Route::Back, Side::Far);
        let doubt = if let Side::Abroad(doubt) = side { Some(doubt) } else { None };
        if !is_reflection {
            self.aftermath.delivered(arrived.ended);
        }
        let Some(message) = self.find(identity) else {
            match doubt {
                // If its clock has misled us, its sending is still to come.
                Some(_) => {
                    self.early.entry(identity, arrived.ended).delivered = Some((arrived, recovered))
                }
                // Delivered twice, or after it was given up. Either way it is settled already.
                None => {
                    self.book.page(arrived.ended).ledger.unmatched +=
                        u64::from(self.last_due.is_some())
                }
            }
            return;
        };
        message.recovered |= recovered;
        if is_reflection {
            message.reflected = Some(arrived);
        } else if let Some(InFlight {
            due: Some(due),
            sent,
            departed,
            reflected,
            recovered,
            lacked_key,
            ..
        }) = self.remove(identity)
        {
            let told = self.early.take(identity);
            let recovered = recovered || told.delivered.is_some_and(|(_, recovered)| recovered);
            let reflected = reflected.or(told.delivered.map(|(timing, _)| timing));
            let (departed, is_alone) = ([departed, told.departed], self.route == Route::Alone);
            let trip = MessageWork {
                due,
                sent,
                departed,
                reflected,
                arrived,
                recovered,
                lacked_key,
                is_alone,
                doubt,
            };
            if recovered {
                self.aftermath.charge_if_late([due, arrived.ended], lacked_key, &mut self.book);
            }
            let is_of_backlog = self.aftermath.follow_backlog(due, arrived.ended);
            self.book.page(due).deliver(&trip);
            self.awaiting_blame
                .extend(self.blame.is_some().then(|| Journey::of(&trip, is_of_backlog)));
        }
    }

    fn refuse(&mut self, side: Side, identity: Option<Identity>, cause: Refusal, at: Instant) {
        if self.last_due.is_none() {
            return;
        }
        let message = identity.and_then(|identity| self.find(identity));
        let is_awaited = message.is_some();
        // It stays in flight, since a retransmission may yet deliver it. A stale message that is
        // still awaited was overtaken, and so is lost.
        if !matches!(cause, Refusal::Reordered | Refusal::Duplicate | Refusal::Stale) {
            message.into_iter().for_each(|message| {
                message.refused = true;
                message.lacked_key |= cause.is_for_want_of_key();
            });
        }
        if cause.is_for_want_of_key() {
            self.aftermath.refused_for_key(at);
        }
        let page = self.book.page(at);
        match (cause, is_awaited) {
            (Refusal::Reordered, _) | (Refusal::Stale, true) => page.ledger.reordered += 1,
            (Refusal::Duplicate, _) | (Refusal::Stale, false) => page.ledger.duplicates += 1,
            (Refusal::Broken, _) if side == Side::Near => page.note(at, Event::Disconnected),
            _ => {}
        }
        *page.ledger.refused.entry(cause).or_default() += 1;
    }

    fn give_up_by(&mut self, now: Instant) {
        while let Some(oldest) = self.in_flight.front() {
            if let Some(message) = oldest {
                let crowded = self.in_flight.len() > MAX_IN_FLIGHT;
                if now < message.sent.ended + self.patience && !crowded {
                    return;
                }
                self.give_up(message.identity);
            }
            self.in_flight.pop_front();
            self.first += 1;
        }
    }

    fn forget_by(&mut self, now: Instant) {
        let unclaimed = self.early.expire(now - self.patience);
        if unclaimed > 0 && self.route == Route::OneWay && self.last_due.is_some() {
            self.book.page(now).ledger.unmatched += unclaimed;
        }
    }

    fn give_up(&mut self, identity: Identity) {
        if let Some(InFlight { due: Some(due), sent, refused, lacked_key, .. }) =
            self.remove(identity)
        {
            let page = self.book.page(due);
            page.give_up(sent.began, refused);
            page.ledger.keyless += u64::from(lacked_key);
            self.aftermath.charge(due, lacked_key, &mut self.book);
        }
    }

    /// Gives up all that was sent before `first_kept` and has not arrived.
    fn give_up_overflow(&mut self, first_kept: Identity) {
        let Some(&serial) = self.serials.get(&first_kept) else { return };
        while self.first < serial {
            if let Some(Some(InFlight { identity, due, refused, .. })) = self.in_flight.front() {
                if let Some(due) = due.filter(|_| !refused) {
                    self.book.page(due).ledger.overflowed += 1;
                    self.aftermath.charge_overflow(due, &mut self.book);
                }
                self.give_up(*identity);
            }
            self.in_flight.pop_front();
            self.first += 1;
        }
    }

    fn find(&mut self, identity: Identity) -> Option<&mut InFlight> {
        self.in_flight[self.serials.get(&identity)? - self.first].as_mut()
    }

    fn remove(&mut self, identity: Identity) -> Option<InFlight> {
        self.in_flight[self.serials.remove(&identity)? - self.first].take()
    }
}

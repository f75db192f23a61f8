//! Pairs the notes of the two ends, and settles what became of every message.

use std::collections::{HashMap, VecDeque};

use crate::tally::Trip;
use crate::{Heard, Identity, Nanos, Note, Refusal, Tally, Timing};

/// With more messages than this behind the oldest unsettled one, that one is given up. It bounds
/// the memory, and is far more than any socket holds.
const MAX_IN_FLIGHT: usize = 1 << 16;

/// Whose notes these are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The publisher's.
    Near,
    /// The subscriber's or the reflector's.
    Far,
}

/// Where a message's journey ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// At the far end.
    OneWay,
    /// Back at the publisher, whether or not a far end took part.
    Back,
}

struct InFlight {
    identity: Identity,
    due: Option<Nanos>,
    sent: Timing,
    reflected: Option<Timing>,
    recovered: bool,
    refused: bool,
}

/// Takes notes in batches and in any order, and replays them in order of time.
pub struct Join {
    route: Route,
    patience: Nanos,
    tally: Tally,
    waiting: Vec<(Side, Note)>,
    /// In order of sending; `None` once settled.
    in_flight: VecDeque<Option<InFlight>>,
    /// The serial number of `in_flight[0]`.
    first: usize,
    serials: HashMap<Identity, usize>,
    finished: bool,
}

impl Join {
    /// A message that has not arrived `patience` after it was sent is given up.
    pub fn new(route: Route, patience: Nanos, tally: Tally) -> Self {
        Self {
            route,
            patience,
            tally,
            waiting: Vec::new(),
            in_flight: VecDeque::new(),
            first: 0,
            serials: HashMap::new(),
            finished: false,
        }
    }

    /// Takes a batch of one end's notes.
    pub fn add(&mut self, side: Side, notes: impl IntoIterator<Item = Note>) {
        self.waiting.extend(notes.into_iter().map(|note| (side, note)));
    }

    /// Notes that have been added and not yet replayed.
    pub fn backlog(&self) -> usize {
        self.waiting.len()
    }

    /// Replays the notes from before `horizon`, all of which both ends must have handed in.
    pub fn advance(&mut self, horizon: Nanos) {
        self.waiting.sort_by_key(|(_, note)| note.time());
        let ready = self.waiting.partition_point(|(_, note)| note.time() < horizon);
        for index in 0..ready {
            let (side, note) = self.waiting[index];
            self.give_up_by(note.time());
            self.replay(side, note);
        }
        self.waiting.drain(..ready);
        self.give_up_by(horizon);
    }

    /// Whether the publisher has sent its last message.
    pub fn is_sent(&self) -> bool {
        self.finished
    }

    /// Whether every timed message is settled, too.
    pub fn is_drained(&self) -> bool {
        self.finished && self.in_flight.iter().flatten().all(|message| message.due.is_none())
    }

    /// Whether the last message is settled. Any before it that are not have been overtaken.
    pub fn has_ended(&self) -> bool {
        self.finished && self.in_flight.back().is_none_or(Option::is_none)
    }

    /// What has been settled so far.
    pub fn tally(&mut self) -> &mut Tally {
        &mut self.tally
    }

    /// Takes whatever is still in flight for never having been scheduled, after an interruption.
    pub fn abandon(&mut self) {
        self.first += self.in_flight.drain(..).count();
        self.serials.clear();
    }

    /// Gives up whatever is still in flight.
    pub fn finish(mut self) -> Tally {
        self.give_up_by(Nanos::NEVER);
        self.tally
    }

    fn replay(&mut self, side: Side, note: Note) {
        match note {
            Note::Sent { identity, due, timing } => self.send(identity, due, timing),
            Note::Heard { heard, timing, .. } => match heard {
                Heard::Delivered { identity, recovered } => {
                    self.deliver(side, identity, recovered, timing);
                }
                Heard::Refused { identity, cause } => self.refuse(identity, cause),
                Heard::Part { .. } | Heard::Other => {}
            },
            Note::Finished { unsent, .. } => {
                self.finished = true;
                self.tally.ledger.scheduled += unsent;
                self.tally.ledger.unsent += unsent;
            }
        }
    }

    fn send(&mut self, identity: Identity, due: Option<Nanos>, sent: Timing) {
        // The identity has wrapped, and a late arrival could no longer be told from this message.
        self.give_up(identity);
        self.tally.timed_from = self.tally.timed_from.or(due.and(Some(sent.began)));
        self.serials.insert(identity, self.first + self.in_flight.len());
        let message =
            InFlight { identity, due, sent, reflected: None, recovered: false, refused: false };
        self.in_flight.push_back(Some(message));
    }

    fn deliver(&mut self, side: Side, identity: Identity, recovered: bool, timing: Timing) {
        let reflection = (self.route, side) == (Route::Back, Side::Far);
        let Some(message) = self.find(identity) else {
            // Delivered twice, or after it was given up. Either way it is settled already.
            self.tally.ledger.unmatched += u64::from(self.tally.timed_from.is_some());
            return;
        };
        message.recovered |= recovered;
        if reflection {
            message.reflected = Some(timing);
        } else if let Some(InFlight { due: Some(due), sent, reflected, recovered, .. }) =
            self.remove(identity)
        {
            self.tally.ledger.recovered += u64::from(recovered);
            self.tally.deliver(&Trip { due, sent, reflected, arrived: timing });
        }
    }

    fn refuse(&mut self, identity: Option<Identity>, cause: Refusal) {
        // What priming stirs up is not counted.
        if self.tally.timed_from.is_none() {
            return;
        }
        match (cause, identity.and_then(|identity| self.find(identity))) {
            // A stale message that is still awaited was overtaken, and so is lost.
            (Refusal::Reordered, _) | (Refusal::Stale, Some(_)) => self.tally.ledger.reordered += 1,
            (Refusal::Duplicate, _) | (Refusal::Stale, None) => self.tally.ledger.duplicates += 1,
            // It stays in flight, since a retransmission may yet deliver it.
            (_, Some(message)) => message.refused = true,
            (_, None) => {}
        }
        *self.tally.ledger.refused.entry(cause).or_default() += 1;
    }

    fn give_up_by(&mut self, now: Nanos) {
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

    fn give_up(&mut self, identity: Identity) {
        if let Some(InFlight { due: Some(_), sent, refused, .. }) = self.remove(identity) {
            self.tally.give_up(sent.began, refused);
        }
    }

    fn find(&mut self, identity: Identity) -> Option<&mut InFlight> {
        self.in_flight[self.serials.get(&identity)? - self.first].as_mut()
    }

    fn remove(&mut self, identity: Identity) -> Option<InFlight> {
        self.in_flight[self.serials.remove(&identity)? - self.first].take()
    }
}

//! Either end of a cell, for every pattern and any number of clients.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use triptime_measure::{self as measure, Clock, Heard, Identity, Instant, Nanos, Stage, Stopwatch};
use triptime_plugin::{
    Challenge, Endpoint, Error, Evidence, Interest, Publisher, Renewal, Result, Secrets,
};
use triptime_sys::allowance;
use triptime_sys::clock::SystemClock;
use triptime_tls::{Negotiated, Policy};

use crate::arrivals::{Arrivals, FIRST_IDENTITY, later};
use crate::connection::Connection;
use crate::seen::Seen;
use crate::{ConnectionId, ENCODE, Event, Fault, Hub, Progress, revocation};

/// After a connection has failed.
const RETRY_AFTER: Nanos = Nanos::millis(100);
const GUESTS_RETRY_AFTER: Nanos = Nanos::seconds(1);
/// The longest that a guest tries to leave in good order.
const LEAVING: Nanos = Nanos::seconds(5);

/// How often a server that only reports looks for requests. Each look is a system call, which cools
/// the caches for the next report.
const LOOK_EVERY: Nanos = Nanos::micros(250);

/// Where a backlog may follow, the octets of a message are the mean of the first so many.
const MESSAGES_TO_COUNT: u64 = 16;

pub(crate) enum Side {
    Server(Rc<TcpListener>),
    Client { from: IpAddr, to: SocketAddr },
}

/// What a cell asks of its ends.
pub(crate) struct Manner {
    pub(crate) policy: Option<Policy>,
    pub(crate) clients: usize,
    /// Each message is a new connection for every client. Otherwise each keeps one standing.
    pub(crate) handshakes: bool,
    /// The server keeps its messages for clients that are away, and so never waits for one.
    pub(crate) keeps_backlog: bool,
    /// The server is someone else's.
    pub(crate) is_guest: bool,
}

/// The handshakes of one message.
#[derive(Clone, Copy)]
struct Crowd {
    began: Instant,
    /// The clients that have yet to connect.
    unopened: usize,
    /// Those that are neither associated nor have failed.
    unsettled: usize,
    /// Whether it is a measured message, and none of its clients has failed.
    is_timed: bool,
}

pub(crate) struct End {
    hub: Hub,
    side: Side,
    manner: Manner,
    identity: Identity,
    arrivals: Arrivals,
    /// A delivery that the next poll is to report.
    held_back: Option<Heard>,
    crowd: Option<Crowd>,
    /// Whether the crowd is only there to carry an altered message.
    must_alter: bool,
    /// New connections, to be looked over once nothing is being timed.
    unchecked: Vec<ConnectionId>,
    /// So many of the next handshakes may have had no session to resume.
    may_be_full: usize,
    /// Whether all its clients have been there to take a message.
    has_had_clients: bool,
    connect_at: Instant,
    look_at: Instant,
    rekey_at: Option<Instant>,
    /// What was left of the interval at the last poll. Time spent parked does not count.
    rekey_in: Option<Nanos>,
    /// The connections whose keys are yet to be renewed this time.
    rekeying: Range<usize>,
    seen: Seen,
}

impl End {
    pub(crate) fn new(hub: Hub, side: Side, manner: Manner) -> Self {
        Self {
            hub,
            side,
            identity: FIRST_IDENTITY,
            arrivals: Arrivals::new(manner.clients),
            held_back: None,
            crowd: None,
            must_alter: false,
            unchecked: Vec::with_capacity(manner.clients),
            may_be_full: 0,
            has_had_clients: false,
            connect_at: Instant::ORIGIN,
            look_at: Instant::ORIGIN,
            rekey_at: None,
            rekey_in: None,
            rekeying: 0..0,
            seen: Seen::default(),
            manner,
        }
    }

    /// Ends the associations in good order, and makes another for that if one has left a debt.
    fn take_leave(&mut self) -> Result<()> {
        let clock = SystemClock::new()?;
        let until = clock.now() + LEAVING;
        while clock.now() < until && (self.hub.count() > 0 || self.hub.protocol().debt().is_some())
        {
            let mut watch = Stopwatch::polling(&clock, clock.now());
            if self.hub.count() == 0 && watch.last() >= self.connect_at {
                self.connect_at = watch.last() + GUESTS_RETRY_AFTER;
                self.connect(1, watch.last())?;
            }
            for id in self.hub.ids() {
                if self.hub.connection(id).is_some_and(Connection::is_established) {
                    self.hub.leave(id, &mut watch)?;
                }
            }
            if self.hub.poll(&mut watch)?.is_none() {
                clock.wait(clock.now() + Nanos::millis(1), self.hub.interest().readable)?;
            }
        }
        self.hub.keep(false, false)?;
        self.hub.protocol().debt().map_or(Ok(()), |debt| Err(Error::Broken(debt)))
    }

    fn is_client(&self) -> bool {
        matches!(self.side, Side::Client { .. })
    }

    /// How many of `wanted` connections its protocol lets it open now.
    fn room_for(&self, wanted: usize) -> Result<usize> {
        let most = self.hub.protocol().most_connections().map_err(Error::Broken)?;
        Ok(wanted.min(most.saturating_sub(self.hub.count())))
    }

    /// Returns how many it was allowed to open.
    fn connect(&mut self, wanted: usize, now: Instant) -> Result<usize> {
        let Side::Client { from, to } = self.side else { return Ok(0) };
        let allowed = self.room_for(wanted)?;
        for _ in 0..allowed {
            self.hub.connect(from, to, now)?;
        }
        Ok(allowed)
    }

    /// How many connections it has yet to open, and from when on.
    fn lacking(&self) -> Option<(usize, Instant)> {
        let (count, from) = match self.crowd {
            Some(crowd) => (crowd.unopened, Instant::ORIGIN),
            None if self.manner.handshakes || !self.is_client() => return None,
            None => (self.manner.clients - self.hub.count(), self.connect_at),
        };
        (count > 0 && !matches!(self.room_for(count), Ok(0))).then_some((count, from))
    }

    fn connect_if_lacking(&mut self, watch: &mut Stopwatch<'_>) -> Result<()> {
        let Some((count, _)) = self.lacking().filter(|&(_, from)| watch.last() >= from) else {
            return Ok(());
        };
        watch.enter(ENCODE);
        let opened = self.connect(count, watch.last())?;
        if let Some(crowd) = &mut self.crowd {
            crowd.unopened -= opened;
        } else if opened == count {
            self.connect_at =
                watch.last() + if self.manner.is_guest { GUESTS_RETRY_AFTER } else { RETRY_AFTER };
        }
        Ok(())
    }

    fn start(&mut self, alter: bool, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.identity = later(self.identity, 1);
        if !self.manner.handshakes {
            return self.send_to_all(alter, watch).map(|()| self.identity);
        }
        let clients = self.manner.clients;
        self.crowd = Some(Crowd {
            began: watch.last(),
            unopened: clients,
            unsettled: clients,
            is_timed: !alter,
        });
        self.must_alter = alter;
        self.connect_if_lacking(watch)?;
        watch.redivide();
        Ok(self.identity)
    }

    /// With `alter`, the first client's copy is altered.
    fn send_to_all(&mut self, mut alter: bool, watch: &mut Stopwatch<'_>) -> Result<()> {
        let (is_challenge, Seen { traffic, settled_bytes, .. }) = (alter, &self.seen);
        let is_counted = traffic.is_some_and(|(_, messages)| messages == MESSAGES_TO_COUNT);
        if self.manner.keeps_backlog && is_counted && settled_bytes.is_none() {
            self.seen.settled_bytes = self.seen.bytes_a_message(&self.hub);
        }
        self.seen.count_message(&self.hub);
        self.hub.protocol().announce(self.identity, watch);
        for (id, place) in self.hub.ids().zip(0..) {
            if self.hub.connection(id).is_some_and(Connection::is_ready) {
                if place > 0 {
                    watch.enter(ENCODE);
                }
                self.hub.send(id, self.identity, std::mem::take(&mut alter), watch)?;
            }
        }
        self.has_had_clients = !is_challenge;
        if is_challenge {
            // Otherwise a genuine copy would follow from the backlog.
            self.hub.protocol().begin_afresh();
        }
        Ok(())
    }

    fn established(&mut self, id: ConnectionId, watch: &mut Stopwatch<'_>) -> Option<Heard> {
        (self.seen.connections, self.seen.traffic) = (self.seen.connections + 1, None);
        if (self.is_client() || !self.manner.handshakes) && !self.unchecked.contains(&id) {
            self.unchecked.push(id);
        }
        if !self.manner.handshakes {
            let is_last = self.hub.census().established >= self.manner.clients;
            return Some(if is_last {
                Heard::Event(measure::Event::Connected)
            } else {
                Heard::Other
            });
        }
        let crowd = self.settle_one(true).filter(|crowd| crowd.is_timed)?;
        if crowd.unsettled > 0 {
            return Some(Heard::Other);
        }
        let milestones = self.hub.connection(id)?.milestones;
        let times = [crowd.began, milestones.connected, milestones.secured, watch.redivide()];
        (0..3).for_each(|part| watch.assign(Stage(part), times[part + 1] - times[part]));
        Some(Heard::Delivered { identity: self.identity, recovered: false })
    }

    /// One of the crowd's clients is associated, or has failed. Returns the crowd after that.
    fn settle_one(&mut self, is_associated: bool) -> Option<Crowd> {
        let Crowd { unsettled, is_timed, .. } = self.crowd.as_mut()?;
        (*unsettled, *is_timed) = (*unsettled - 1, *is_timed && is_associated);
        let after = self.crowd;
        // Several can fail at once, and be reported as one.
        let is_waiting = self.hub.count() > self.hub.census().established;
        self.crowd.take_if(|crowd| {
            crowd.unsettled == 0 || !(crowd.is_timed || is_waiting || crowd.unopened > 0)
        });
        after
    }

    fn progressed(&mut self, progress: Progress) -> Heard {
        let mut arrival = |identity| match self.arrivals.completes(identity) {
            true => Heard::Delivered { identity, recovered: false },
            false => Heard::Part { is_first: false },
        };
        match progress {
            Progress::Part => Heard::Part { is_first: false },
            Progress::Whole(identity) => arrival(identity),
            Progress::WholeAfterOverflow(identity) => {
                self.held_back = Some(arrival(identity));
                Heard::OverflowBefore(identity)
            }
        }
    }

    fn broke(&mut self, fault: Fault) -> Result<Heard> {
        allowance::ensure_kept()?;
        let (cause, identity) = (fault.cause, self.settle_one(false).map(|_| self.identity));
        self.seen.note_fault(fault);
        // A handshake that fails may use up its client's session.
        if identity.is_some() {
            self.may_be_full = 2 * self.manner.clients;
        }
        Ok(Heard::Refused { identity, cause })
    }

    /// Whether there are connections to look over, and time for it. While a backlog may be on its
    /// way there is none, and they are looked over when the end is parked.
    fn can_check(&self) -> bool {
        !self.unchecked.is_empty() && self.crowd.is_none() && !self.manner.keeps_backlog
    }

    /// Fails the cell unless the handshake was the one that it names. Returns whether the connection
    /// is still there.
    fn check(&mut self, id: ConnectionId) -> Result<bool> {
        let Some(connection) =
            self.hub.connection(id).filter(|connection| connection.is_established())
        else {
            return Ok(false);
        };
        let negotiated = connection.tls.as_ref().map(|tls| tls.negotiated());
        if !self.is_client() {
            // It offers one of each. The record is for a client that keeps none.
            self.seen.negotiated =
                negotiated.flatten().map(|found| Negotiated { certificate: None, ..found });
            return Ok(true);
        }
        self.seen.handshake_bytes = Some(connection.set_up_bytes);
        if let Some((policy, negotiated)) = self.manner.policy.as_ref().zip(negotiated) {
            let negotiated =
                negotiated.ok_or(Error::NotReady("TLS does not say what it negotiated"))?;
            policy.confirm(&negotiated, self.may_be_full > 0)?;
            self.may_be_full = self.may_be_full.saturating_sub(1);
            self.seen.resumed += u64::from(negotiated.resumed);
            self.seen.negotiated = Some(negotiated);
        }
        Ok(true)
    }

    fn check_and_go_on(&mut self, id: ConnectionId, watch: &mut Stopwatch<'_>) -> Result<()> {
        watch.enter(ENCODE);
        match self.check(id)? && self.manner.handshakes {
            true if std::mem::take(&mut self.must_alter) => {
                self.hub.send(id, self.identity, true, watch)
            }
            true => self.hub.leave(id, watch),
            false => Ok(()),
        }
    }

    /// Renews one connection's keys if it is time, and says so.
    fn rekey_if_due(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        let every = self.manner.policy.as_ref().and_then(|policy| policy.rekey_every);
        let Some(every) = every.filter(|_| self.is_client()) else { return Ok(None) };
        let now = watch.last();
        let mut due = self.rekey_at.unwrap_or(now + self.rekey_in.unwrap_or(every));
        let is_first = now >= due;
        if is_first {
            (due, self.rekeying) = (now + every, 0..self.manner.clients);
        }
        (self.rekey_at, self.rekey_in) = (Some(due), Some(now.until(due)));
        let can_rekey =
            |connection: &Connection| connection.is_established() && connection.is_secure();
        let mut waiting = self.rekeying.by_ref().map(ConnectionId);
        let Some(id) = waiting.find(|&id| self.hub.connection(id).is_some_and(can_rekey)) else {
            return Ok(None);
        };
        watch.enter(ENCODE);
        self.hub.rekey(id, watch)?;
        Ok(Some(if is_first { Heard::Event(measure::Event::Renegotiation) } else { Heard::Other }))
    }

    /// Whether it is a server that only reports, and has looked for requests a moment ago.
    fn may_skip_look(&mut self, now: Instant) -> bool {
        let only_reports =
            !self.is_client() && self.seen.traffic.is_some() && !self.manner.keeps_backlog;
        if !only_reports || !self.has_all_ready() || self.hub.next_timer() <= now {
            return false;
        }
        let has_looked = now < self.look_at;
        if !has_looked {
            self.look_at = now + LOOK_EVERY;
        }
        has_looked
    }

    fn has_all_ready(&self) -> bool {
        self.hub.census().ready >= self.manner.clients
    }

    /// Of one message, for all its clients together.
    fn wire_bytes(&self) -> Option<u64> {
        let (settled, now) = (self.seen.settled_bytes, self.seen.bytes_a_message(&self.hub));
        match self.manner {
            Manner { handshakes: true, clients, .. } => {
                Some(self.seen.handshake_bytes? * clients as u64)
            }
            Manner { keeps_backlog: true, .. } => settled.or(now),
            Manner { .. } => now.or(settled),
        }
    }

    fn listen(&mut self) -> Result<()> {
        let listener =
            if let Side::Server(listener) = &self.side { Some(listener.clone()) } else { None };
        self.hub.listen(listener)
    }
}

impl Endpoint for End {
    fn resume(&mut self, afresh: bool) -> Result<()> {
        (self.may_be_full, self.connect_at, self.rekey_at) =
            (self.manner.clients, Instant::ORIGIN, None);
        if afresh {
            (self.seen, self.rekey_in, self.has_had_clients) = (Seen::default(), None, false);
            self.arrivals.clear();
            self.hub.protocol().begin_afresh();
        }
        self.hub.keep(!afresh, true)?;
        self.listen()
    }

    /// Its associations are gone, but each client still knows its session and its last message.
    fn return_from_outage(&mut self) -> Result<()> {
        (self.connect_at, self.rekey_at) = (Instant::ORIGIN, None);
        self.hub.keep(false, true)?;
        self.listen()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if self.held_back.is_some() {
            return Ok(self.held_back.take());
        }
        if self.can_check()
            && let Some(id) = self.unchecked.pop()
        {
            return self.check_and_go_on(id, watch).map(|()| None);
        }
        self.connect_if_lacking(watch)?;
        // In a poll of its own, so that no message's stages include it.
        if let Some(heard) = self.rekey_if_due(watch)? {
            return Ok(Some(heard));
        }
        if self.may_skip_look(watch.last()) {
            return Ok(None);
        }
        let began = watch.last();
        Ok(match self.hub.poll(watch)? {
            Some(Event::Established(id)) => self.established(id, watch),
            Some(Event::Message(progress)) => Some(self.progressed(progress)),
            Some(Event::Ended(Some(fault))) => Some(self.broke(fault)?),
            // A part of a message has been read or written. That is work for the message, too.
            None if watch.last() != began && !self.manner.handshakes && self.hub.is_talking() => {
                Some(Heard::Other)
            }
            Some(Event::Ended(None)) | None => None,
        })
    }

    fn interest(&self) -> Interest<'_> {
        let of_hub = self.hub.interest();
        let has_work = self.can_check() || self.held_back.is_some() || !self.rekeying.is_empty();
        let timers = [
            of_hub.timer,
            has_work.then_some(Instant::ORIGIN),
            self.lacking().map(|(_, from)| from),
            self.rekey_at,
        ];
        Interest { timer: timers.into_iter().flatten().min(), ..of_hub }
    }

    fn park(&mut self) -> Result<u64> {
        (self.crowd, self.held_back, self.rekeying) = (None, None, 0..0);
        let checked = std::iter::from_fn(|| self.unchecked.pop().map(|id| self.check(id)))
            .try_for_each(|checked| checked.map(drop));
        self.unchecked.clear();
        if self.manner.is_guest {
            self.seen.settled_bytes = self.wire_bytes();
            self.take_leave()?;
        }
        self.hub.keep(!self.manner.handshakes, false)?;
        self.hub.listen(None)?;
        checked.map(|()| 0)
    }

    fn evidence(&self) -> Evidence {
        self.seen.evidence(&self.hub, self.is_client(), self.wire_bytes())
    }

    fn session_keys(&self) -> Secrets {
        let log = self.hub.tls().and_then(|tls| tls.key_log());
        log.map(|log| ("keylog".into(), log)).into_iter().collect()
    }

    fn renewal(&self) -> Option<Arc<dyn Renewal>> {
        self.hub.tls().map(revocation::renewal)
    }
}

impl Publisher for End {
    /// One crowd of handshakes at a time, so that none waits for an earlier one's signatures.
    fn is_ready(&self) -> bool {
        match self.manner {
            _ if self.can_check() => false,
            Manner { handshakes: true, .. } => self.crowd.is_none() && self.hub.count() == 0,
            Manner { keeps_backlog, .. } => {
                self.has_all_ready() || (keeps_backlog && self.has_had_clients)
            }
        }
    }

    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.start(false, watch)
    }

    fn challenge(&mut self, challenge: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        if challenge != Challenge::Altered {
            return Err(Error::Unsupported(format!("TLS cannot send {}", challenge.describe())));
        }
        self.start(true, watch)
    }
}

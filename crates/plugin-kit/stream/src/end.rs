//! Either end of a cell, for every pattern.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::rc::Rc;

use serde_json::json;
use triptime_measure::{self as measure, Clock, Heard, Identity, Instant, Nanos, Stage, Stopwatch};
use triptime_plugin::{Challenge, Endpoint, Error, Evidence, Interest, Publisher, Result, Secrets};
use triptime_sys::allowance;
use triptime_sys::clock::SystemClock;
use triptime_tls::{Negotiated, Policy};

use crate::{ConnectionId, ENCODE, Event, Hub};

/// Every identity is encoded in four octets, so that a message's size does not drift.
const IDENTITIES: std::ops::Range<u64> = 1 << 24..1 << 31;
/// Just short of the wrap, so that every run crosses it, and not only a soak after days.
const FIRST_IDENTITY: Identity = Identity(IDENTITIES.end - 1000);
/// After a connection has failed.
const RETRY_AFTER: Nanos = Nanos::millis(100);
const GUESTS_RETRY_AFTER: Nanos = Nanos::seconds(1);
/// The longest that a guest tries to leave in good order.
const LEAVING: Nanos = Nanos::seconds(5);

/// How often a server that only reports looks for requests. Each look is a system call, which cools
/// the caches for the next report.
const LOOK_EVERY: Nanos = Nanos::micros(250);

pub(crate) enum Side {
    Server(Rc<TcpListener>),
    Client { from: IpAddr, to: SocketAddr },
}

/// The handshake that is being timed.
#[derive(Clone, Copy)]
struct Attempt {
    began: Instant,
    /// It is only there to carry an altered message.
    challenge: bool,
}

#[derive(Default)]
struct Seen {
    connections: u64,
    resumed: u64,
    negotiated: Option<Negotiated>,
    handshake_bytes: Option<u64>,
    /// The standing connection's count of octets when its first message went, and its messages.
    traffic: Option<(u64, u64)>,
    /// For each message, when a guest last took its leave.
    parting_bytes: Option<u64>,
    last_error: Option<String>,
}

pub(crate) struct End {
    hub: Hub,
    side: Side,
    policy: Option<Policy>,
    /// Each message is a connection. Otherwise the client keeps one standing.
    handshakes: bool,
    /// Its server is someone else's.
    is_guest: bool,
    identity: Identity,
    attempt: Option<Attempt>,
    /// A new connection, to be looked over once it is no longer being timed.
    unchecked: Option<ConnectionId>,
    first_of_block: bool,
    connect_at: Instant,
    look_at: Instant,
    rekey_at: Option<Instant>,
    /// What was left of the interval at the last poll. Time spent parked does not count.
    rekey_in: Option<Nanos>,
    seen: Seen,
}

impl End {
    pub(crate) fn new(hub: Hub, side: Side, policy: Option<Policy>, handshakes: bool) -> Self {
        let (attempt, unchecked, first_of_block, connect_at, rekey_at, rekey_in, seen) =
            Default::default();
        Self {
            hub,
            side,
            policy,
            handshakes,
            is_guest: false,
            identity: FIRST_IDENTITY,
            attempt,
            unchecked,
            first_of_block,
            connect_at,
            look_at: Instant::ORIGIN,
            rekey_at,
            rekey_in,
            seen,
        }
    }

    pub(crate) fn into_guest(self) -> Self {
        Self { is_guest: true, ..self }
    }

    /// Ends the association in good order, and makes another for that if one has left a debt.
    fn take_leave(&mut self) -> Result<()> {
        let clock = SystemClock::new()?;
        let until = clock.now() + LEAVING;
        while clock.now() < until && (self.hub.count() > 0 || self.hub.debt().is_some()) {
            let mut watch = Stopwatch::polling(&clock, clock.now());
            if self.hub.count() == 0 && watch.last() >= self.connect_at {
                self.connect(watch.last())?;
            }
            self.hub.established().map(|id| self.hub.leave(id, &mut watch)).transpose()?;
            if self.hub.poll(&mut watch)?.is_none() {
                clock.wait(clock.now() + Nanos::millis(1), self.hub.interest().readable)?;
            }
        }
        self.hub.keep(false, false)?;
        self.hub.debt().map_or(Ok(()), |debt| Err(Error::Broken(debt)))
    }

    fn is_client(&self) -> bool {
        matches!(self.side, Side::Client { .. })
    }

    fn connect(&mut self, now: Instant) -> Result<()> {
        let Side::Client { from, to } = self.side else { return Ok(()) };
        self.connect_at = now + if self.is_guest { GUESTS_RETRY_AFTER } else { RETRY_AFTER };
        self.hub.connect(from, to, now)
    }

    fn lacks_connection(&self) -> bool {
        self.is_client() && !self.handshakes && self.hub.count() == 0
    }

    fn start(&mut self, alter: bool, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.identity.0 = Some(self.identity.0 + 1)
            .filter(|next| IDENTITIES.contains(next))
            .unwrap_or(IDENTITIES.start);
        if self.handshakes {
            self.attempt = Some(Attempt { began: watch.last(), challenge: alter });
            self.connect(watch.last())?;
            watch.redivide();
            return Ok(self.identity);
        }
        let on = self.hub.ready().ok_or(Error::NotReady("no connection is ready"))?;
        let so_far = self.hub.connection(on).map_or(0, |connection| connection.wire_bytes);
        self.seen.traffic.get_or_insert((so_far, 0)).1 += 1;
        self.hub.send(on, self.identity, alter, watch)?;
        Ok(self.identity)
    }

    fn established(&mut self, id: ConnectionId, watch: &mut Stopwatch<'_>) -> Option<Heard> {
        (self.seen.connections, self.seen.traffic) = (self.seen.connections + 1, None);
        self.unchecked = (self.is_client() || !self.handshakes).then_some(id);
        if !self.handshakes {
            return Some(Heard::Event(measure::Event::Connected));
        }
        let began = self.attempt.filter(|attempt| !attempt.challenge)?.began;
        let milestones = self.hub.connection(id)?.milestones;
        let times = [began, milestones.connected, milestones.secured, watch.redivide()];
        (0..3).for_each(|part| watch.assign(Stage(part), times[part + 1] - times[part]));
        Some(Heard::Delivered { identity: self.identity, recovered: false })
    }

    /// Fails the cell unless the handshake was the one that it names.
    fn check(&mut self, id: ConnectionId, watch: &mut Stopwatch<'_>) -> Result<()> {
        watch.enter(ENCODE);
        let Some(connection) = self.hub.connection(id) else { return Ok(()) };
        if !self.is_client() {
            // It offers one of each. The record is for a client that keeps none.
            let negotiated = connection.tls.as_ref().and_then(|tls| tls.negotiated());
            self.seen.negotiated =
                negotiated.map(|negotiated| Negotiated { certificate: None, ..negotiated });
            return Ok(());
        }
        self.seen.handshake_bytes = Some(connection.wire_bytes);
        if let Some((policy, tls)) = self.policy.as_ref().zip(connection.tls.as_ref()) {
            let negotiated =
                tls.negotiated().ok_or(Error::NotReady("TLS does not say what it negotiated"))?;
            policy.confirm(&negotiated, std::mem::take(&mut self.first_of_block))?;
            self.seen.resumed += u64::from(negotiated.resumed);
            self.seen.negotiated = Some(negotiated);
        }
        match self.attempt.take() {
            Some(Attempt { challenge: true, .. }) => self.hub.send(id, self.identity, true, watch),
            Some(_) => self.hub.leave(id, watch),
            None => Ok(()),
        }
    }

    /// Returns whether it has begun to.
    fn rekey_if_due(&mut self, watch: &mut Stopwatch<'_>) -> Result<bool> {
        let Some(every) =
            self.policy.as_ref().and_then(|policy| policy.rekey_every).filter(|_| self.is_client())
        else {
            return Ok(false);
        };
        let now = watch.last();
        let mut due = self.rekey_at.unwrap_or(now + self.rekey_in.unwrap_or(every));
        let on = (now >= due).then(|| self.hub.rekeyable()).flatten();
        if now >= due {
            due = now + every;
        }
        if let Some(on) = on {
            watch.enter(ENCODE);
            self.hub.rekey(on, watch)?;
        }
        (self.rekey_at, self.rekey_in) = (Some(due), Some(now.until(due)));
        Ok(on.is_some())
    }

    /// For each handshake, or on average for each message of the standing connection.
    fn wire_bytes(&self) -> Option<u64> {
        if self.handshakes {
            return self.seen.handshake_bytes;
        }
        let ((before, messages), now) =
            (self.seen.traffic?, self.hub.connections().next()?.wire_bytes);
        Some((now.checked_sub(before)? + messages / 2) / messages)
    }
}

impl Endpoint for End {
    fn resume(&mut self, afresh: bool) -> Result<()> {
        (self.first_of_block, self.connect_at, self.rekey_at) = (true, Instant::ORIGIN, None);
        if afresh {
            (self.seen, self.rekey_in) = (Seen::default(), None);
        }
        self.hub.keep(!afresh, true)?;
        self.hub.listen(if let Side::Server(listener) = &self.side {
            Some(listener.clone())
        } else {
            None
        })
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if let Some(id) = self.unchecked.take() {
            return self.check(id, watch).map(|()| None);
        }
        if self.lacks_connection() && watch.last() >= self.connect_at {
            watch.enter(ENCODE);
            self.connect(watch.last())?;
        }
        // In a poll of its own, so that no message's stages include it.
        if self.rekey_if_due(watch)? {
            return Ok(Some(Heard::Event(measure::Event::Renegotiation)));
        }
        if !self.is_client() && self.seen.traffic.is_some() && self.hub.ready().is_some() {
            if watch.last() < self.look_at {
                return Ok(None);
            }
            self.look_at = watch.last() + LOOK_EVERY;
        }
        let began = watch.last();
        Ok(match self.hub.poll(watch)? {
            Some(Event::Established(id)) => self.established(id, watch),
            Some(Event::Message(identity)) => Some(Heard::Delivered { identity, recovered: false }),
            Some(Event::Ended(Some(fault))) => {
                allowance::ensure_kept()?;
                // A refusal of our own says more than the alert or the reset that answers the peer's.
                if fault.cause != triptime_measure::Refusal::Broken
                    || self.seen.last_error.is_none()
                {
                    self.seen.last_error = Some(fault.text);
                }
                Some(Heard::Refused {
                    identity: self.attempt.take().map(|_| self.identity),
                    cause: fault.cause,
                })
            }
            // A part of a message has been read or written. That is work for the message, too.
            None if watch.last() != began && !self.handshakes && self.hub.rekeyable().is_some() => {
                Some(Heard::Other)
            }
            Some(Event::Ended(None)) | None => None,
        })
    }

    fn interest(&self) -> Interest<'_> {
        let of_hub = self.hub.interest();
        let timers = [
            of_hub.timer,
            self.unchecked.map(|_| Instant::ORIGIN),
            self.lacks_connection().then_some(self.connect_at),
            self.rekey_at,
        ];
        Interest { timer: timers.into_iter().flatten().min(), ..of_hub }
    }

    fn park(&mut self) -> Result<u64> {
        (self.attempt, self.unchecked) = (None, None);
        if self.is_guest {
            self.seen.parting_bytes = self.wire_bytes();
            self.take_leave()?;
        }
        self.hub.keep(!self.handshakes, false)?;
        self.hub.listen(None)?;
        Ok(0)
    }

    fn evidence(&self) -> Evidence {
        let Seen { connections, resumed, negotiated, handshake_bytes, last_error, .. } = &self.seen;
        let rekeys =
            self.hub.connections().find_map(|connection| Some(connection.tls.as_ref()?.rekeys()));
        let certificate = negotiated.as_ref().and_then(|negotiated| negotiated.certificate);
        let fields = [
            ("connections", json!(connections)),
            ("handshake_bytes", json!(handshake_bytes)),
            ("suite", json!(negotiated.as_ref().map(|negotiated| &negotiated.suite))),
            ("tls_version", json!(negotiated.as_ref().map(|negotiated| &negotiated.version))),
            ("group", json!(negotiated.as_ref().and_then(|negotiated| negotiated.group.as_ref()))),
            ("certificate", json!(certificate.map(|kind| kind.name()))),
            ("key_bits", json!(certificate.and_then(|kind| kind.rsa_bits()))),
            ("resumed", json!(negotiated.as_ref().filter(|_| self.is_client()).map(|_| resumed))),
            ("rekeys", json!(rekeys.filter(|_| self.is_client()))),
        ];
        let known = fields.into_iter().filter(|(_, value)| !value.is_null());
        Evidence {
            wire_bytes: self.wire_bytes().or(self.seen.parting_bytes),
            last_error: last_error.clone(),
            details: known.map(|(name, value)| (name.into(), value)).collect(),
            ..Evidence::default()
        }
    }

    fn session_keys(&self) -> Secrets {
        self.hub
            .tls()
            .and_then(|tls| tls.key_log())
            .map(|log| ("keylog".into(), log))
            .into_iter()
            .collect()
    }
}

impl Publisher for End {
    /// One handshake at a time, so that none waits for another's signature.
    fn is_ready(&self) -> bool {
        self.unchecked.is_none()
            && if self.handshakes { self.hub.count() == 0 } else { self.hub.ready().is_some() }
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

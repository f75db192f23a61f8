//! One socket, with its TLS and its dialogue.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};

use triptime_measure::{Identity, Instant, Nanos, Refusal, Stopwatch, Work};
use triptime_plugin::Packet;
use triptime_sys::allowance;
use triptime_tls::{Context, LONGEST_RECORD, Session};

use crate::{DECODE, Dialogue, ENCODE, Fault, PROTECT, Phase, Progress, Step, VERIFY};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Connecting,
    Securing,
    Talking,
    /// We have said our last, and wait for the peer to close.
    Closing,
}

/// When each part of the set-up was over.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Milestones {
    pub(crate) connected: Instant,
    pub(crate) secured: Instant,
}

/// How far a connection has got with its input.
pub(crate) enum Reached {
    Established,
    Message(Progress),
}

pub(crate) struct Connection {
    pub(crate) socket: TcpStream,
    pub(crate) tls: Option<Session>,
    pub(crate) dialogue: Box<dyn Dialogue>,
    state: State,
    /// Plaintext from the peer, of which the dialogue has had `read`.
    inbox: Vec<u8>,
    read: usize,
    /// Plaintext for the peer, within one call.
    composed: Vec<u8>,
    /// Octets that the socket has not taken yet.
    outbox: Vec<u8>,
    /// How many of those the daemon's allowance has counted already.
    counted: usize,
    /// Since when the peer has owed us something without making progress.
    waiting_since: Option<Instant>,
    announced: bool,
    /// Time spent decrypting that no message has been charged with.
    undivided: Nanos,
    /// Time spent on a handshake that has not ended yet.
    in_handshake: Nanos,
    /// The octets that the dialogue has had since its last message.
    consumed: usize,
    pub(crate) milestones: Milestones,
    /// TCP payload, in both directions.
    pub(crate) wire_bytes: u64,
    /// As much of that as there was when it was established.
    pub(crate) set_up_bytes: u64,
}

pub(crate) fn broken(error: &io::Error) -> Fault {
    Fault::new(Refusal::Broken, format!("TCP: {error}"))
}

impl Connection {
    pub(crate) fn new(socket: TcpStream, dialogue: Box<dyn Dialogue>, now: Instant) -> Self {
        let (tls, inbox, read, composed, outbox, milestones, wire_bytes) = Default::default();
        let (announced, undivided, consumed) = Default::default();
        let (state, waiting_since) = (State::Connecting, Some(now));
        Self {
            socket,
            tls,
            dialogue,
            state,
            inbox,
            read,
            composed,
            outbox,
            counted: 0,
            waiting_since,
            announced,
            undivided,
            in_handshake: Nanos(0),
            consumed,
            milestones,
            wire_bytes,
            set_up_bytes: 0,
        }
    }

    pub(crate) fn is_connecting(&self) -> bool {
        self.state == State::Connecting
    }

    pub(crate) fn is_established(&self) -> bool {
        self.state == State::Talking && self.dialogue.phase() > Phase::Opening
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.state == State::Talking
            && self.dialogue.phase() == Phase::Ready
            && self.outbox.is_empty()
            && self.is_secure()
    }

    pub(crate) fn wants_to_write(&self) -> bool {
        self.is_connecting() || !self.outbox.is_empty()
    }

    pub(crate) fn has_input(&self) -> bool {
        self.state == State::Talking && self.read < self.inbox.len()
    }

    /// When [`Self::tick`] has something to do.
    pub(crate) fn timer(&self, limits: &Limits) -> Option<Instant> {
        if self.tls.as_ref().is_some_and(Session::needs_admitting) {
            return Some(Instant::ORIGIN);
        }
        let has_room = self.outbox.is_empty() && self.is_secure();
        let for_backlog = (self.dialogue.has_backlog() && has_room).then_some(Instant::ORIGIN);
        let own = for_backlog.or(self.dialogue.timer()).filter(|_| self.state == State::Talking);
        own.into_iter().chain(self.waiting_since.map(|since| since + limits.patience)).min()
    }

    /// Time spent parked is not the peer's fault.
    pub(crate) fn ignore_transient_error(&mut self) {
        self.waiting_since = None;
    }

    /// `number` is the connection's at its end.
    pub(crate) fn connected(
        &mut self,
        tls: Option<&Context>,
        number: usize,
        watch: &mut Stopwatch<'_>,
    ) -> Result<(), Fault> {
        watch.enter(VERIFY);
        if let Some(error) = self.socket.take_error().unwrap_or_else(Some) {
            return Err(broken(&error));
        }
        (self.state, self.milestones.connected) = (State::Securing, watch.last());
        self.tls = tls.map(|tls| tls.session_of(number as u32)).transpose()?;
        self.take(&[], watch)
    }

    /// Reads once. Returns false when the peer has closed in good order.
    pub(crate) fn fill(
        &mut self,
        scratch: &mut [u8],
        watch: &mut Stopwatch<'_>,
    ) -> Result<bool, Fault> {
        let count = match self.socket.read(scratch) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(true),
            Ok(0) | Err(_) if self.state == State::Closing => return Ok(false),
            Ok(0) if self.is_established() && !self.is_owed() => return Ok(false),
            Ok(0) => {
                return Err(Fault::new(
                    Refusal::Broken,
                    format!("the peer closed {}", self.place()),
                ));
            }
            read => read.map_err(|error| broken(&error))?,
        };
        // The kernel may have acknowledged each segment.
        allowance::count_packet(Packet::Segments(count)).map_err(|error| broken(&error))?;
        watch.enter(VERIFY);
        self.wire_bytes += count as u64;
        self.inbox.drain(..std::mem::take(&mut self.read));
        self.take(&scratch[..count], watch).map(|()| true)
    }

    fn take(&mut self, wire: &[u8], watch: &mut Stopwatch<'_>) -> Result<(), Fault> {
        let (began, was_ready) = (watch.last(), self.is_secure());
        match &mut self.tls {
            Some(tls) => {
                let (records, octets) = (tls.records_received(), self.inbox.len());
                tls.receive(wire, &mut self.inbox, &mut self.outbox)?;
                let (records, octets) =
                    (tls.records_received().wrapping_sub(records), self.inbox.len() - octets);
                if !was_ready && tls.is_ready() {
                    watch.charge_rest(
                        tls.handshake_work().on(0),
                        std::mem::take(&mut self.in_handshake),
                    );
                } else if was_ready && octets > 0 {
                    watch.charge(Work::Verify.on(octets).in_pieces(records));
                }
            }
            None => self.inbox.extend_from_slice(wire),
        }
        watch.enter(DECODE);
        // A renegotiation's signatures belong to no message.
        if was_ready && self.is_secure() {
            self.undivided += watch.last() - began;
        } else if !self.is_secure() {
            self.in_handshake += watch.last() - began;
        }
        if self.state == State::Securing && self.is_secure() {
            (self.state, self.milestones.secured) = (State::Talking, watch.last());
            self.dialogue.begin(&mut self.composed);
        }
        if self.state == State::Closing {
            self.inbox.clear();
        }
        Ok(())
    }

    /// Feeds the dialogue up to its next milestone. Returns `None` once it is starved.
    pub(crate) fn converse(
        &mut self,
        limits: &Limits,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Reached>, Fault> {
        loop {
            if self.is_established() && !std::mem::replace(&mut self.announced, true) {
                (self.undivided, self.consumed, self.set_up_bytes) = (Nanos(0), 0, self.wire_bytes);
                return Ok(Some(Reached::Established));
            }
            if !self.has_input() || self.dialogue.phase() == Phase::Over {
                return Ok(None);
            }
            let input = &self.inbox[self.read..];
            let Some(Step { used, progress }) =
                self.dialogue.step(input, &mut self.composed, watch)?
            else {
                return Ok(None);
            };
            (self.read, self.consumed) = (self.read + used, self.consumed + used);
            self.check_backlog(limits)?;
            if self.is_established() {
                self.waiting_since = None;
            }
            if let Some(progress) = progress {
                watch.charge(Work::Receive.on(self.consumed));
                watch.assign(VERIFY, self.share_of_decryption());
                return Ok(Some(Reached::Message(progress)));
            }
        }
    }

    /// One read can bring many messages, and one message take many reads. Each is charged by its
    /// octets.
    fn share_of_decryption(&mut self) -> Nanos {
        let own = std::mem::take(&mut self.consumed) as u64;
        let share = Nanos(self.undivided.0 * own / (own + (self.inbox.len() - self.read) as u64));
        self.undivided = self.undivided - share;
        share
    }

    /// With `alter`, one bit changes after protection.
    pub(crate) fn initiate(
        &mut self,
        identity: Identity,
        alter: bool,
        watch: &mut Stopwatch<'_>,
    ) -> Result<(), Fault> {
        self.dialogue.initiate(identity, &mut self.composed, watch)?;
        if alter {
            self.protect(watch)?;
            // Anywhere else might be a record's header, which fails for another reason.
            self.outbox.last_mut().into_iter().for_each(|octet| *octet ^= 1);
        }
        Ok(())
    }

    pub(crate) fn leave(&mut self) {
        self.dialogue.leave(&mut self.composed);
    }

    pub(crate) fn rekey(&mut self) -> Result<(), Fault> {
        Ok(self.tls.as_mut().map_or(Ok(()), |tls| tls.rekey(&mut self.outbox))?)
    }

    pub(crate) fn tick(&mut self, limits: &Limits, watch: &mut Stopwatch<'_>) -> Result<(), Fault> {
        watch.enter(ENCODE);
        if self.waiting_since.is_some_and(|since| watch.last() >= since + limits.patience) {
            let why = format!("the peer stalled for {:#} {}", limits.patience, self.place());
            return Err(Fault::new(Refusal::Broken, why));
        }
        self.tls.as_mut().filter(|tls| tls.needs_admitting()).map_or(Ok(()), Session::admit)?;
        self.dialogue.tick(&mut self.composed, watch)
    }

    /// Protects and sends what is waiting.
    pub(crate) fn flush(
        &mut self,
        limits: &Limits,
        watch: &mut Stopwatch<'_>,
    ) -> Result<(), Fault> {
        self.protect(watch)?;
        let ending = self.state == State::Talking && self.dialogue.phase() == Phase::Over;
        if ending {
            self.tls.iter_mut().for_each(|tls| tls.close(&mut self.outbox));
            self.state = State::Closing;
        }
        if !self.outbox.is_empty() {
            watch.hand_over();
            match self.write() {
                // The peer may have gone the moment it had said goodbye.
                Err(_) if self.state == State::Closing => self.outbox.clear(),
                written => written.map_err(|error| broken(&error))?,
            }
        }
        if self.state == State::Closing && self.outbox.is_empty() {
            self.socket.shutdown(Shutdown::Write).ok();
        }
        let waiting = !self.is_established()
            || self.is_owed()
            || self.dialogue.awaits_answer()
            || !self.outbox.is_empty();
        self.waiting_since = waiting.then(|| self.waiting_since.unwrap_or(watch.last()));
        self.check_backlog(limits)
    }

    /// Sends what it can of an alert or an abort.
    pub(crate) fn last_words(&mut self, watch: &mut Stopwatch<'_>) {
        self.protect(watch).ok();
        self.write().ok();
    }

    fn protect(&mut self, watch: &mut Stopwatch<'_>) -> Result<(), Fault> {
        if self.composed.is_empty() {
            return Ok(());
        }
        let octets = self.composed.len();
        watch.charge(Work::Send.on(octets));
        watch.enter(PROTECT);
        match &mut self.tls {
            Some(tls) => tls.send(&self.composed, &mut self.outbox)?,
            None => self.outbox.extend_from_slice(&self.composed),
        }
        watch.charge(Work::Protect.on(octets).in_pieces(octets.div_ceil(LONGEST_RECORD)));
        self.composed.clear();
        Ok(())
    }

    fn write(&mut self) -> io::Result<()> {
        if self.outbox.len() > self.counted {
            allowance::count_packet(Packet::Segments(self.outbox.len() - self.counted))?;
        }
        self.counted = self.outbox.len();
        let count = match self.socket.write(&self.outbox) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
            written => written?,
        };
        self.outbox.drain(..count);
        self.counted -= count;
        self.wire_bytes += count as u64;
        if self.is_established() && !self.is_owed() && !self.dialogue.awaits_answer() {
            self.waiting_since = None;
        }
        Ok(())
    }

    /// Whether no TLS handshake is in the way.
    pub(crate) fn is_secure(&self) -> bool {
        self.tls.as_ref().is_none_or(Session::is_ready)
    }

    fn is_owed(&self) -> bool {
        self.has_input()
            || self.dialogue.is_owed()
            || self.tls.as_ref().is_some_and(Session::is_owed)
    }

    fn check_backlog(&self, limits: &Limits) -> Result<(), Fault> {
        if self.composed.len() + self.outbox.len() + self.tls.as_ref().map_or(0, Session::held)
            > limits.backlog
        {
            return Err(Fault::new(
                Refusal::Broken,
                format!("the peer has left more than {} octets unread", limits.backlog),
            ));
        }
        Ok(())
    }

    fn place(&self) -> &'static str {
        match self.state {
            State::Connecting => "while connecting",
            State::Securing => "in the TLS handshake",
            State::Closing => "while closing",
            State::Talking if !self.is_established() => "before the association was made",
            State::Talking if self.is_owed() => "in the middle of a message",
            State::Talking if self.dialogue.awaits_answer() => "before answering",
            State::Talking => "without reading what it was sent",
        }
    }
}

/// What a peer may not exceed.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Connections at once.
    pub connections: usize,
    /// For setting up, for the rest of a message, and for reading what it is sent. A peer that has
    /// vanished is found out after twice as long.
    pub patience: Nanos,
    /// Octets that it has not read, beyond what the kernel holds.
    pub backlog: usize,
}

impl Limits {
    /// The usual ones, widened for a cell with so many clients and this deadline. One crowd may
    /// still be leaving when the next arrives.
    pub(crate) fn of_cell(clients: usize, deadline: Nanos) -> Self {
        let usual = Self::default();
        Self {
            connections: usual.connections.max(2 * clients),
            patience: usual.patience.max(deadline + Nanos::seconds(1)),
            ..usual
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { connections: 1000, patience: Nanos::seconds(10), backlog: 1 << 20 }
    }
}

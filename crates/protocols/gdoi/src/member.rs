//! The group member.

use std::collections::VecDeque;
use std::mem;
use std::net::IpAddr;
use std::sync::Arc;

use triptime_time::{Instant, Nanos};
use zeroize::Zeroizing;

use crate::association::Association;
use crate::credentials::Peer;
use crate::isakmp::{Message, exchange};
use crate::main_mode::{Keyed, Offered, Proposed, Side};
use crate::policy::Download;
use crate::proposal::{LIFETIME, Suite};
use crate::pull::{Asked, Confirmed};
use crate::push::PushReceiver;
use crate::{Algorithm, Credentials, DhGroup, Error, HALF_OPEN_FOR, Result, Stream, TrafficKey};

/// IEC 62351-9 requires AES with a 128-bit key for main mode.
const CIPHER_KEY_LEN: usize = 16;
/// After so many messages of a pull without an answer, the server may have forgotten the association.
const MOST_PULL_SENDINGS: u32 = 4;
/// An association is given up this long before the server would forget it.
const LIFETIME_MARGIN: Nanos = Nanos::seconds(10);
/// A member that was refused waits this long before it tries again.
const AFTER_REFUSAL: Nanos = Nanos::seconds(5);
/// Anyone can send frames with an unknown KeyID. They start no more than one pull in this time.
const BETWEEN_URGENT_PULLS: Nanos = Nanos::seconds(1);
/// How many of its latest keys a member knows again.
const KNOWN_KEYS: usize = 4;

/// What a member is told.
#[derive(Clone)]
pub struct MemberSettings {
    /// What it authenticates with, and whom it trusts.
    pub credentials: Arc<Credentials>,
    /// The common name in the server's certificate. Any other member has one from the same authority.
    pub server_name: String,
    /// Its own address, which it names when it acknowledges a push.
    pub address: IpAddr,
    /// The Diffie-Hellman group that it proposes.
    pub dh_group: DhGroup,
    /// The group that it asks for.
    pub stream: Stream,
    /// What the keys must be for.
    pub algorithm: Algorithm,
    /// It repeats a message after this long without an answer, and then after twice as long each time.
    pub timeout: Nanos,
}

/// A step of a registration. Each is one round trip, and the pull is two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The algorithms are agreed.
    Proposal,
    /// The Diffie-Hellman values are exchanged.
    KeyExchange,
    /// Both sides show their certificates and signatures.
    Authentication,
    /// The group's keys are fetched.
    Pull,
}

/// Something that has happened at a member.
pub enum MemberEvent {
    /// This step is over.
    Completed(Step),
    /// Main mode has a cipher key. With the member's cookie, it lets Wireshark decrypt the exchanges.
    Keyed([u8; 8], Zeroizing<Vec<u8>>),
    /// It has a key that it did not have before.
    Key(TrafficKey),
    /// It has taken a push.
    Pushed,
    /// It has sent a message again, or has begun again, for lack of an answer.
    TimedOut,
}

/// What it waits for.
enum Awaiting {
    /// The time to fetch keys.
    Nothing,
    Proposal(Proposed),
    KeyExchange(Offered),
    Authentication(Keyed),
    /// The answer to any of these pulls.
    Policy(Vec<Asked>),
    Keys(Confirmed),
}

struct Session {
    association: Association,
    server: Peer,
    until: Instant,
}

/// A member of one group. It registers as soon as it is advanced, and then keeps the next key in hand.
pub struct Member {
    settings: MemberSettings,
    session: Option<Session>,
    awaiting: Awaiting,
    /// The message that awaits its answer, when it was first sent, and how often.
    request: Vec<u8>,
    first_sent: Instant,
    sendings: u32,
    /// When it sends that again, or if it awaits nothing, when it pulls.
    timer: Instant,
    next_urgent_pull: Instant,
    /// The KeyID and the time of use of its latest keys.
    known: VecDeque<(u32, std::ops::Range<Instant>)>,
    pub(crate) pushes: Option<PushReceiver>,
    outbox: VecDeque<Vec<u8>>,
    events: VecDeque<MemberEvent>,
}

impl Member {
    /// A member that knows no key.
    pub fn new(settings: MemberSettings) -> Self {
        Self {
            settings,
            session: None,
            awaiting: Awaiting::Nothing,
            request: Vec::new(),
            first_sent: Instant::ORIGIN,
            sendings: 0,
            timer: Instant::ORIGIN,
            next_urgent_pull: Instant::ORIGIN,
            known: VecDeque::new(),
            pushes: None,
            outbox: VecDeque::new(),
            events: VecDeque::new(),
        }
    }

    /// When [`advance`](Self::advance) next has work.
    pub fn next_timer(&self) -> Instant {
        self.timer
    }

    /// The next datagram to send to the server.
    pub fn take_datagram(&mut self) -> Option<Vec<u8>> {
        self.outbox.pop_front()
    }

    /// The next thing that has happened.
    pub fn take_event(&mut self) -> Option<MemberEvent> {
        self.events.pop_front()
    }

    /// A frame has named a key that it lacks. It then does at once what it would have done next.
    pub fn want_key(&mut self, now: Instant) {
        // An exchange that has just sent its message is as quick as can be.
        let is_under_way = !matches!(self.awaiting, Awaiting::Nothing) && self.sendings <= 1;
        if now >= self.next_urgent_pull && !is_under_way {
            self.next_urgent_pull = now + BETWEEN_URGENT_PULLS;
            self.timer = now;
        }
    }

    /// Does what is due: begins an exchange, or repeats a message.
    pub fn advance(&mut self, now: Instant) -> Result<()> {
        if now < self.timer {
            return Ok(());
        }
        self.session.take_if(|session| now >= session.until);
        let is_hopeless = match self.awaiting {
            Awaiting::Nothing => return self.fetch_keys(now),
            Awaiting::Policy(_) | Awaiting::Keys(_) => {
                self.sendings >= MOST_PULL_SENDINGS || self.session.is_none()
            }
            _ => self.first_sent.until(now) >= HALF_OPEN_FOR,
        };
        self.events.push_back(MemberEvent::TimedOut);
        if is_hopeless {
            self.session = None;
            return self.fetch_keys(now);
        }
        // The server would repeat its answer as it was, and the activation delays in it would be out of
        // date. So a pull begins afresh.
        if let (Awaiting::Policy(pulls), Some(session)) = (&mut self.awaiting, &self.session) {
            let (asked, request) = Asked::begin(&session.association, &self.settings.stream)?;
            pulls.push(asked);
            self.request = request;
        }
        self.sendings += 1;
        self.timer = now + self.settings.timeout + self.settings.timeout;
        self.outbox.push_back(self.request.clone());
        Ok(())
    }

    /// Takes a datagram from the server. An error says why it was dropped, or why the member was refused.
    /// The member goes on in either case.
    pub fn receive(&mut self, datagram: &[u8], now: Instant) -> Result<()> {
        let message = Message::decode(datagram)?;
        let taken = match message.header.exchange {
            exchange::MAIN_MODE => self.main_mode(message, now),
            exchange::PULL => self.pull(message, now),
            exchange::INFORMATIONAL => self.read_refusal(message),
            exchange::PUSH => return self.take_push(message, now),
            _ => Err(Error::Unexpected),
        };
        if let Err(Error::Refused(_) | Error::Untrusted(_) | Error::NoAgreement(_)) = taken {
            self.session = None;
            self.awaiting = Awaiting::Nothing;
            self.timer = now + AFTER_REFUSAL;
        }
        taken
    }

    fn fetch_keys(&mut self, now: Instant) -> Result<()> {
        let MemberSettings { credentials, dh_group, stream, .. } = &self.settings;
        if let Some(session) = &self.session {
            let (asked, request) = Asked::begin(&session.association, stream)?;
            self.send(Awaiting::Policy(vec![asked]), request, now);
        } else {
            let (signing, dh_group) = (credentials.signing, *dh_group);
            let (proposed, request) =
                Proposed::begin(Suite { cipher_key_len: CIPHER_KEY_LEN, signing, dh_group })?;
            self.send(Awaiting::Proposal(proposed), request, now);
        }
        Ok(())
    }

    fn send(&mut self, awaiting: Awaiting, request: Vec<u8>, now: Instant) {
        self.awaiting = awaiting;
        self.outbox.push_back(request.clone());
        self.request = request;
        self.first_sent = now;
        self.sendings = 1;
        self.timer = now + self.settings.timeout;
    }

    fn main_mode(&mut self, message: Message<'_>, now: Instant) -> Result<()> {
        let credentials = &self.settings.credentials;
        match &mut self.awaiting {
            Awaiting::Proposal(proposed)
                if proposed.cookies.initiator == message.header.cookies.initiator =>
            {
                let (offered, request) = proposed.offer_key(message)?;
                self.events.push_back(MemberEvent::Completed(Step::Proposal));
                self.send(Awaiting::KeyExchange(offered), request, now);
            }
            Awaiting::KeyExchange(offered) => {
                let mut keyed = offered.derive(Side::Member, message)?;
                let request = keyed.prove(Side::Member, credentials)?;
                let Association { cookies, cipher_key, .. } = &keyed.association;
                self.events.push_back(MemberEvent::Keyed(cookies.initiator, cipher_key.clone()));
                self.events.push_back(MemberEvent::Completed(Step::KeyExchange));
                self.send(Awaiting::Authentication(keyed), request, now);
            }
            Awaiting::Authentication(keyed) => {
                let server = keyed.check(Side::Server, message, credentials)?;
                let (found, expected) = (&server.common_name, &self.settings.server_name);
                if found != expected {
                    let why = format!(
                        "the key server's certificate is for {found:?}, and not for {expected:?}"
                    );
                    return Err(Error::Untrusted(why));
                }
                if let Awaiting::Authentication(Keyed { association, .. }) =
                    mem::replace(&mut self.awaiting, Awaiting::Nothing)
                {
                    let until = self.first_sent + (LIFETIME - LIFETIME_MARGIN);
                    self.session = Some(Session { association, server, until });
                }
                self.events.push_back(MemberEvent::Completed(Step::Authentication));
                self.fetch_keys(now)?;
            }
            _ => return Err(Error::Unexpected),
        }
        Ok(())
    }

    fn pull(&mut self, message: Message<'_>, now: Instant) -> Result<()> {
        let Session { association, server, .. } = self.session.as_ref().ok_or(Error::Unexpected)?;
        match &self.awaiting {
            Awaiting::Policy(pulls) => {
                let is_answered =
                    |asked: &&Asked| asked.exchange.message_id == message.header.message_id;
                let asked = pulls.iter().find(is_answered).ok_or(Error::Unexpected)?;
                let wanted = (&self.settings.stream, self.settings.algorithm);
                let (confirmed, request) = asked.confirm(association, message, wanted, now)?;
                self.send(Awaiting::Keys(confirmed), request, now);
            }
            Awaiting::Keys(confirmed) => {
                let (Download { keys, pushes }, sequence) =
                    confirmed.finish(association, message)?;
                self.pushes = match (self.pushes.take(), pushes) {
                    // A push may have overtaken this answer, and must not be taken a second time.
                    (Some(mut receiver), Some(offer)) if receiver.key.spi == offer.key.spi => {
                        receiver.last_sequence = receiver.last_sequence.max(sequence);
                        Some(receiver)
                    }
                    (_, offer) => {
                        offer.map(|offer| PushReceiver::new(offer, sequence, server)).transpose()?
                    }
                };
                self.awaiting = Awaiting::Nothing;
                self.take_keys(keys, now);
                self.events.push_back(MemberEvent::Completed(Step::Pull));
            }
            _ => return Err(Error::Unexpected),
        }
        Ok(())
    }

    fn take_push(&mut self, message: Message<'_>, now: Instant) -> Result<()> {
        let receiver = self.pushes.as_mut().ok_or(Error::Unexpected)?;
        let keys = receiver.open(message, (&self.settings.stream, self.settings.algorithm), now)?;
        self.outbox.extend(receiver.acknowledgement(self.settings.address)?);
        self.take_keys(keys, now);
        self.events.push_back(MemberEvent::Pushed);
        Ok(())
    }

    /// A key that it knows keeps the times that it was first given.
    fn take_keys(&mut self, keys: Vec<TrafficKey>, now: Instant) {
        for key in keys {
            if self.known.iter().all(|(id, _)| *id != key.id) {
                self.known.push_back((key.id, key.from..key.until));
                self.events.push_back(MemberEvent::Key(key));
            }
        }
        self.known.drain(..self.known.len().saturating_sub(KNOWN_KEYS));
        if let (Awaiting::Nothing, Some((_, in_use))) = (&self.awaiting, self.known.back()) {
            // The server has a further key from when the latest comes into use. A push gets a head start.
            let timeout = self.settings.timeout;
            let for_push = Nanos((in_use.start.until(in_use.end).0 / 4).min(4 * timeout.0));
            let wait = if self.pushes.is_some() { for_push } else { Nanos(0) };
            self.timer = (in_use.start + wait).max(now + timeout);
        }
    }

    /// Before there are keys, nothing shows who has sent a refusal but that it knows the cookie.
    fn read_refusal(&self, message: Message<'_>) -> Result<()> {
        let notification = match (&self.awaiting, &self.session) {
            (Awaiting::Proposal(proposed), _)
                if proposed.cookies.initiator == message.header.cookies.initiator =>
            {
                message.clear_payloads()?.notified_error().ok_or(Error::Unexpected)?
            }
            (Awaiting::Authentication(keyed), _) => keyed.association.read_refusal(message)?,
            (Awaiting::Policy(_) | Awaiting::Keys(_), Some(session)) => {
                session.association.read_refusal(message)?
            }
            _ => return Err(Error::Unexpected),
        };
        Err(Error::Refused(notification))
    }
}

//! The key server.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;

use triptime_time::{Instant, Nanos};

use crate::association::Association;
use crate::cipher::{self, HASH_LEN};
use crate::credentials::Peer;
use crate::group::Group;
use crate::isakmp::{Chain, Message, exchange, notify_body, payload};
use crate::main_mode::{Keyed, Proposed, Side};
use crate::proposal::{LIFETIME, Suite};
use crate::pull::{Answered, Request};
use crate::{Credentials, DhGroup, Error, GroupSettings, Result, TrafficKey};

/// The most main modes that a server has under way.
pub const MOST_HALF_OPEN: usize = 2048;
/// A main mode that has not ended after this long is forgotten.
pub const HALF_OPEN_FOR: Nanos = Nanos::seconds(30);
/// With more associations than this, the oldest is forgotten. Its member registers again.
const MOST_ASSOCIATIONS: usize = 4096;
/// The pulls that are remembered under one association.
const MOST_PULLS: usize = 4;
/// A first message is kept until its main mode ends. Real ones have a few hundred octets.
const LONGEST_FIRST_MESSAGE: usize = 4096;

/// What a server is told.
#[derive(Clone)]
pub struct ServerSettings {
    /// What it authenticates with, and whom it trusts.
    pub credentials: Arc<Credentials>,
    /// Where it listens.
    pub address: SocketAddr,
    /// The Diffie-Hellman groups that it takes.
    pub dh_groups: Vec<DhGroup>,
    /// For how long it waits for the acknowledgements of a push.
    pub timeout: Nanos,
    /// Its groups. Events name them by their place here.
    pub groups: Vec<GroupSettings>,
}

/// Something that has happened at a server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ServerEvent {
    /// A member has authenticated itself.
    Associated,
    /// The member with this common name has been sent the keys of the group at this place.
    Pulled(usize, String),
    /// The group at this place has changed to the key with this KeyID.
    KeyChanged(usize, u32),
    /// Every member has acknowledged the change of the group at this place to the key with this KeyID.
    PushAcknowledged(usize, u32),
}

/// A member's address, and the cookie that it has chosen.
type SessionId = (SocketAddr, [u8; 8]);

/// The last message that an exchange has taken, and its answer. If the same message comes again, the
/// answer was lost.
#[derive(Clone)]
struct LastTurn {
    request_hash: [u8; HASH_LEN],
    answer: Vec<u8>,
}

impl LastTurn {
    fn new(request: &[u8], answer: Vec<u8>) -> Self {
        Self { request_hash: cipher::hash(&[request]), answer }
    }

    fn is_repeated_by(&self, request: &[u8]) -> bool {
        self.request_hash == cipher::hash(&[request])
    }
}

enum HalfOpen {
    Proposed(Proposed),
    Keyed(Keyed),
    /// It stays only to repeat its refusal.
    Refused,
}

struct Established {
    association: Association,
    peer: Peer,
    pulls: VecDeque<Pull>,
}

struct Pull {
    message_id: u32,
    group: usize,
    /// `None` once the keys have been sent.
    answered: Option<Answered>,
    last_turn: LastTurn,
}

/// Sessions that each expire a fixed time after they were added.
struct Sessions<T> {
    by_id: HashMap<SessionId, (T, LastTurn, u64)>,
    /// Each one's end, by a number that rises.
    by_age: BTreeMap<u64, (Instant, SessionId)>,
    next_number: u64,
}

impl<T> Sessions<T> {
    fn new() -> Self {
        Self { by_id: HashMap::new(), by_age: BTreeMap::new(), next_number: 0 }
    }

    fn insert(&mut self, id: SessionId, state: T, last_turn: LastTurn, until: Instant) {
        self.remove(id);
        self.next_number += 1;
        self.by_id.insert(id, (state, last_turn, self.next_number));
        self.by_age.insert(self.next_number, (until, id));
    }

    fn remove(&mut self, id: SessionId) -> Option<T> {
        let (state, _, number) = self.by_id.remove(&id)?;
        self.by_age.remove(&number);
        Some(state)
    }

    fn oldest(&self) -> Option<(Instant, SessionId)> {
        self.by_age.values().next().copied()
    }

    fn expire(&mut self, now: Instant) {
        while let Some((_, id)) = self.oldest().filter(|&(until, _)| until <= now) {
            self.remove(id);
        }
    }
}

/// A key server.
pub struct Server {
    credentials: Arc<Credentials>,
    address: SocketAddr,
    dh_groups: Vec<DhGroup>,
    timeout: Nanos,
    groups: Vec<Group>,
    half_open: Sessions<HalfOpen>,
    established: Sessions<Established>,
    crl_revision: u64,
    outbox: VecDeque<(SocketAddr, Vec<u8>)>,
    events: VecDeque<ServerEvent>,
}

impl Server {
    /// A server whose groups' first keys are in use from `now`.
    pub fn new(settings: ServerSettings, now: Instant) -> Result<Self> {
        let ServerSettings { credentials, address, dh_groups, timeout, groups } = settings;
        if groups.iter().any(|group| group.key_lifetime < Nanos::seconds(1)) {
            return Err(Error::BadSetting("a key lasts for at least a second".into()));
        }
        Ok(Self {
            crl_revision: credentials.crl_revision(),
            credentials,
            address,
            dh_groups,
            timeout,
            groups: groups
                .into_iter()
                .map(|group| Group::new(group, now))
                .collect::<Result<_>>()?,
            half_open: Sessions::new(),
            established: Sessions::new(),
            outbox: VecDeque::new(),
            events: VecDeque::new(),
        })
    }

    /// Does what is due: changes keys, pushes them, and forgets old exchanges.
    pub fn advance(&mut self, now: Instant) -> Result<()> {
        self.half_open.expire(now);
        self.established.expire(now);
        let revision = self.credentials.crl_revision();
        let has_new_crl = std::mem::replace(&mut self.crl_revision, revision) != revision;
        for (place, group) in self.groups.iter_mut().enumerate() {
            if has_new_crl {
                group.replace_push_key(now)?;
            }
            if group.roll(now)? {
                self.events.push_back(ServerEvent::KeyChanged(place, group.keys[0].id));
            }
            if let Some((push, addresses)) = group.push_due(&self.credentials, self.timeout, now)? {
                self.outbox.extend(addresses.into_iter().map(|address| (address, push.clone())));
            }
        }
        Ok(())
    }

    /// When [`advance`](Self::advance) next has work.
    pub fn next_timer(&self) -> Instant {
        let of_sessions = [self.half_open.oldest(), self.established.oldest()];
        let of_sessions = of_sessions.into_iter().flatten().map(|(until, _)| until);
        self.groups.iter().map(Group::next_timer).chain(of_sessions).min().unwrap_or(Instant::NEVER)
    }

    /// Changes the key of the group at this place ahead of its time. Returns the new KeyID.
    pub fn change_key(&mut self, place: usize, now: Instant) -> Result<u32> {
        self.groups[place].change(now, now)?;
        self.advance(now)?;
        Ok(self.current_key(place).id)
    }

    /// The key that the group at this place has in use.
    pub fn current_key(&self, place: usize) -> &TrafficKey {
        &self.groups[place].keys[0]
    }

    /// How many members the keys of the group at this place are pushed to.
    pub fn recipients(&self, place: usize) -> usize {
        self.groups[place].recipients()
    }

    /// How many main modes are under way.
    pub fn half_open(&self) -> usize {
        self.half_open.by_id.len()
    }

    /// The next datagram to send, with its destination.
    pub fn take_datagram(&mut self) -> Option<(SocketAddr, Vec<u8>)> {
        self.outbox.pop_front()
    }

    /// The next thing that has happened.
    pub fn take_event(&mut self) -> Option<ServerEvent> {
        self.events.pop_front()
    }

    /// Takes a datagram. An error says why it was dropped or refused, and the server goes on.
    pub fn receive(&mut self, datagram: &[u8], from: SocketAddr, now: Instant) -> Result<()> {
        self.advance(now)?;
        let message = Message::decode(datagram)?;
        let id = (from, message.header.cookies.initiator);
        match message.header.exchange {
            exchange::MAIN_MODE => self.main_mode(id, datagram, message, now),
            exchange::PULL => self.pull(id, datagram, message, now),
            exchange::PUSH_ACKNOWLEDGEMENT => {
                let spi = message.header.cookies;
                let place = self.groups.iter().position(|group| group.has_push_key(spi));
                let place = place.ok_or(Error::Unexpected)?;
                if self.groups[place].acknowledge(message, from)? {
                    self.events.push_back(ServerEvent::PushAcknowledged(
                        place,
                        self.current_key(place).id,
                    ));
                }
                Ok(())
            }
            _ => Err(Error::Unexpected),
        }
    }

    fn main_mode(
        &mut self,
        id: SessionId,
        datagram: &[u8],
        message: Message<'_>,
        now: Instant,
    ) -> Result<()> {
        let last_turn = (self.half_open.by_id.get(&id).map(|session| &session.1)).or(self
            .established
            .by_id
            .get(&id)
            .map(|session| &session.1));
        match last_turn {
            None => return self.begin(id, datagram, message, now),
            Some(last_turn) if last_turn.is_repeated_by(datagram) => {
                self.outbox.push_back((id.0, last_turn.answer.clone()));
                return Ok(());
            }
            Some(_) => {}
        }
        let (state, last_turn, _) = self.half_open.by_id.get_mut(&id).ok_or(Error::Unexpected)?;
        let (answer, outcome) = match state {
            HalfOpen::Proposed(proposed) if proposed.cookies == message.header.cookies => {
                let (keyed, answer) = proposed.answer_key(message)?;
                *state = HalfOpen::Keyed(keyed);
                (answer, Ok(None))
            }
            HalfOpen::Keyed(keyed) => match keyed.check(Side::Member, message, &self.credentials) {
                Ok(peer) => (keyed.prove(Side::Server, &self.credentials)?, Ok(Some(peer))),
                Err(why) => {
                    let Some(notification) = why.notification() else { return Err(why) };
                    let refusal = keyed.association.refusal(notification)?;
                    *state = HalfOpen::Refused;
                    (refusal, Err(why))
                }
            },
            HalfOpen::Proposed(_) | HalfOpen::Refused => return Err(Error::Unexpected),
        };
        *last_turn = LastTurn::new(datagram, answer.clone());
        let last_turn = last_turn.clone();
        self.outbox.push_back((id.0, answer));
        if let Some(peer) = outcome? {
            self.establish(id, peer, last_turn, now);
        }
        Ok(())
    }

    /// Takes the first message of a main mode.
    fn begin(
        &mut self,
        id: SessionId,
        datagram: &[u8],
        message: Message<'_>,
        now: Instant,
    ) -> Result<()> {
        let cookies = message.header.cookies;
        if cookies.responder != [0; 8] || datagram.len() > LONGEST_FIRST_MESSAGE {
            return Err(Error::Unexpected);
        }
        let is_acceptable = |suite: Suite| {
            suite.signing == self.credentials.signing && self.dh_groups.contains(&suite.dh_group)
        };
        let (proposed, answer) = Proposed::accept(message, is_acceptable).inspect_err(|why| {
            let notify =
                why.notification().map(|code| Chain::of(payload::NOTIFY, &notify_body(code)));
            self.outbox.extend(
                notify.map(|notify| (id.0, notify.in_clear(cookies, exchange::INFORMATIONAL))),
            );
        })?;
        if self.half_open() >= MOST_HALF_OPEN {
            // A first message can come from a forged address. Only a real one leads to a third.
            let mut ids = self.half_open.by_age.values().map(|&(_, id)| id);
            let unproven = ids.find(|id| !matches!(self.half_open.by_id[id].0, HalfOpen::Keyed(_)));
            self.half_open.remove(unproven.ok_or(Error::Crowded)?);
        }
        let last_turn = LastTurn::new(datagram, answer.clone());
        self.half_open.insert(id, HalfOpen::Proposed(proposed), last_turn, now + HALF_OPEN_FOR);
        self.outbox.push_back((id.0, answer));
        Ok(())
    }

    fn establish(&mut self, id: SessionId, peer: Peer, last_turn: LastTurn, now: Instant) {
        let Some(HalfOpen::Keyed(Keyed { association, .. })) = self.half_open.remove(id) else {
            return;
        };
        if let Some((_, oldest)) =
            self.established.oldest().filter(|_| self.established.by_id.len() >= MOST_ASSOCIATIONS)
        {
            self.established.remove(oldest);
        }
        let session = Established { association, peer, pulls: VecDeque::new() };
        self.established.insert(id, session, last_turn, now + LIFETIME);
        self.events.push_back(ServerEvent::Associated);
    }

    fn pull(
        &mut self,
        id: SessionId,
        datagram: &[u8],
        message: Message<'_>,
        now: Instant,
    ) -> Result<()> {
        let answer = self.answer_pull(id, datagram, message, now);
        let refusal = answer.as_ref().err().and_then(Error::notification);
        if let Some((notification, (session, ..))) = refusal.zip(self.established.by_id.get(&id)) {
            self.outbox.push_back((id.0, session.association.refusal(notification)?));
        }
        self.outbox.push_back((id.0, answer?));
        Ok(())
    }

    fn answer_pull(
        &mut self,
        id: SessionId,
        datagram: &[u8],
        message: Message<'_>,
        now: Instant,
    ) -> Result<Vec<u8>> {
        let (Established { association, peer, pulls }, ..) =
            self.established.by_id.get_mut(&id).ok_or(Error::Unexpected)?;
        let message_id = message.header.message_id;
        if let Some(pull) = pulls.iter_mut().find(|pull| pull.message_id == message_id) {
            if !pull.last_turn.is_repeated_by(datagram) {
                let answer = pull
                    .answered
                    .as_ref()
                    .ok_or(Error::Unexpected)?
                    .finish(association, message)?;
                self.credentials.ensure_not_revoked(peer)?;
                pull.answered = None;
                pull.last_turn = LastTurn::new(datagram, answer);
                self.groups[pull.group].enrol(id.0);
                self.events.push_back(ServerEvent::Pulled(pull.group, peer.common_name.clone()));
            }
            return Ok(pull.last_turn.answer.clone());
        }
        let request = Request::open(association, message)?;
        self.credentials.ensure_not_revoked(peer)?;
        let (name, stream) = (&peer.common_name, &request.stream);
        let group = self.groups.iter().position(|group| group.settings.stream == *stream);
        let group = group.ok_or_else(|| {
            Error::NoRight(format!("{name:?} asked for {stream}, which no group has"))
        })?;
        if !self.groups[group].settings.members.contains(name) {
            return Err(Error::NoRight(format!(
                "{name:?} is not among the members of the group with {stream}"
            )));
        }
        let grant = self.groups[group].grant(&self.credentials, [self.address, id.0], now);
        let (answered, answer) = request.answer(association, grant)?;
        if pulls.len() == MOST_PULLS {
            pulls.pop_front();
        }
        let last_turn = LastTurn::new(datagram, answer.clone());
        pulls.push_back(Pull { message_id, group, answered: Some(answered), last_turn });
        Ok(answer)
    }
}

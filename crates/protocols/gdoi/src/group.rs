//! One group at its server: its keys in time, and the members to which they are pushed.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use triptime_time::{Instant, Nanos};

use crate::cipher::{self, Prf};
use crate::isakmp::{Cookies, Message};
use crate::policy::{PushKey, PushTerms, encode_download, encode_policy};
use crate::pull::Grant;
use crate::push::read_acknowledgement;
use crate::{Algorithm, Credentials, Error, Result, Stream, TrafficKey};

/// After this long, a group gets a new push key. Its members then miss a push, and pull.
const PUSH_KEY_LIFETIME: Nanos = Nanos::seconds(86_400);
const PUSH_KEY_LEN: usize = 16;
/// How often one change of keys is pushed to a member that does not acknowledge it.
const MOST_SENDINGS: u32 = 4;
/// A member that has not acknowledged so many changes in a row gets no more pushes until it pulls.
const MOST_MISSED_CHANGES: u32 = 3;
const MOST_RECIPIENTS: usize = 4096;

/// What a server is told of a group.
#[derive(Clone, Debug)]
pub struct GroupSettings {
    /// What members ask for.
    pub stream: Stream,
    /// What its keys are for.
    pub algorithm: Algorithm,
    /// For how long each key is in use.
    pub key_lifetime: Nanos,
    /// The common names in the certificates of those who may have its keys.
    pub members: Vec<String>,
    /// Whether each new key is pushed. Members can pull it in either case.
    pub is_pushed: bool,
    /// The KeyID of its first key. Later keys count up from it.
    pub first_key_id: u32,
    /// When the second key comes into use.
    pub first_change: Instant,
}

/// A member that has pulled, and so knows the push key.
struct Recipient {
    /// Whether it has yet to acknowledge the last change.
    is_awaited: bool,
    missed_changes: u32,
}

struct Pushes {
    key: PushKey,
    acknowledgement_key: Prf,
    until: Instant,
    /// That of the last push.
    sequence: u32,
    /// That of the first push of the last change.
    first_of_change: u32,
    recipients: BTreeMap<SocketAddr, Recipient>,
    awaited: usize,
    /// When the last change is next sent to those who are awaited.
    send_at: Instant,
}

impl Pushes {
    fn new(now: Instant) -> Result<Self> {
        let spi = Cookies { initiator: cipher::random()?, responder: cipher::random()? };
        let key = PushKey { spi, iv: cipher::random()?, key: cipher::random_secret(PUSH_KEY_LEN)? };
        Ok(Self {
            acknowledgement_key: key.acknowledgement_key()?,
            key,
            until: now + PUSH_KEY_LIFETIME,
            sequence: 0,
            first_of_change: 0,
            recipients: BTreeMap::new(),
            awaited: 0,
            send_at: Instant::NEVER,
        })
    }
}

pub(crate) struct Group {
    pub(crate) settings: GroupSettings,
    /// The current key and the next.
    pub(crate) keys: [TrafficKey; 2],
    pushes: Option<Pushes>,
}

impl Group {
    pub(crate) fn new(settings: GroupSettings, now: Instant) -> Result<Self> {
        let GroupSettings { algorithm, first_key_id: id, first_change: until, .. } = settings;
        let material = cipher::random_secret(algorithm.material_len())?;
        let current = TrafficKey { id, from: now, until, algorithm, material };
        let next = successor(&current, until, settings.key_lifetime)?;
        let pushes = settings.is_pushed.then(|| Pushes::new(now)).transpose()?;
        Ok(Self { settings, keys: [current, next], pushes })
    }

    /// Makes the changes that are due. Returns whether there was any.
    pub(crate) fn roll(&mut self, now: Instant) -> Result<bool> {
        let is_due = now >= self.keys[1].from;
        while now >= self.keys[1].from {
            self.change(self.keys[1].from, now)?;
        }
        if self.pushes.as_ref().is_some_and(|pushes| now >= pushes.until) {
            self.pushes = Some(Pushes::new(now)?);
        }
        Ok(is_due)
    }

    /// Brings the next key into use at `from`, and makes another.
    pub(crate) fn change(&mut self, from: Instant, now: Instant) -> Result<()> {
        let lifetime = self.settings.key_lifetime;
        let current = TrafficKey { from, until: from + lifetime, ..self.keys[1].clone() };
        let next = successor(&current, current.until, lifetime)?;
        self.keys = [current, next];
        let Some(pushes) = &mut self.pushes else { return Ok(()) };
        pushes.recipients.retain(|_, recipient| {
            let was_missed = std::mem::replace(&mut recipient.is_awaited, true);
            recipient.missed_changes = if was_missed { recipient.missed_changes + 1 } else { 0 };
            recipient.missed_changes < MOST_MISSED_CHANGES
        });
        pushes.awaited = pushes.recipients.len();
        pushes.first_of_change = pushes.sequence + 1;
        pushes.send_at = if pushes.awaited > 0 { now } else { Instant::NEVER };
        Ok(())
    }

    /// A push that is due, and where it is to go. It is made afresh each time, since the activation delays
    /// in it count from its arrival.
    pub(crate) fn push_due(
        &mut self,
        signer: &Credentials,
        timeout: Nanos,
        now: Instant,
    ) -> Result<Option<(Vec<u8>, Vec<SocketAddr>)>> {
        let Some(pushes) = self.pushes.as_mut().filter(|pushes| now >= pushes.send_at) else {
            return Ok(None);
        };
        pushes.sequence += 1;
        let is_last = pushes.sequence - pushes.first_of_change + 1 >= MOST_SENDINGS;
        pushes.send_at = if is_last { Instant::NEVER } else { now + timeout };
        let datagram =
            pushes.key.push(pushes.sequence, (&self.settings.stream, &self.keys), signer, now)?;
        let awaited = pushes.recipients.iter().filter(|(_, recipient)| recipient.is_awaited);
        Ok(Some((datagram, awaited.map(|(address, _)| *address).collect())))
    }

    pub(crate) fn next_timer(&self) -> Instant {
        let of_pushes = self.pushes.iter().map(|pushes| pushes.send_at.min(pushes.until));
        of_pushes.fold(self.keys[1].from, Instant::min)
    }

    /// What the member at `destination` gets for a pull.
    pub(crate) fn grant(
        &self,
        signer: &Credentials,
        [source, destination]: [SocketAddr; 2],
        now: Instant,
    ) -> Grant {
        let terms = self.pushes.as_ref().map(|pushes| PushTerms {
            key: &pushes.key,
            until: pushes.until,
            source,
            destination,
            signer,
        });
        Grant {
            policy: encode_policy(&self.settings.stream, &self.keys, terms.as_ref(), now),
            download: encode_download(&self.keys, terms.as_ref()),
            sequence: self.pushes.as_ref().map(|pushes| pushes.sequence),
        }
    }

    /// Later keys are pushed to this member. If there is no room for it, it pulls them.
    pub(crate) fn enrol(&mut self, address: SocketAddr) {
        let Some(pushes) = &mut self.pushes else { return };
        if let Some(recipient) = pushes.recipients.get_mut(&address) {
            recipient.missed_changes = 0;
        } else if pushes.recipients.len() < MOST_RECIPIENTS {
            let recipient = Recipient { is_awaited: false, missed_changes: 0 };
            pushes.recipients.insert(address, recipient);
        }
    }

    pub(crate) fn recipients(&self) -> usize {
        self.pushes.as_ref().map_or(0, |pushes| pushes.recipients.len())
    }

    pub(crate) fn has_push_key(&self, spi: Cookies) -> bool {
        self.pushes.as_ref().is_some_and(|pushes| pushes.key.spi == spi)
    }

    /// Takes an acknowledgement. Returns whether it was the last that was awaited.
    pub(crate) fn acknowledge(&mut self, message: Message<'_>, from: SocketAddr) -> Result<bool> {
        let pushes = self.pushes.as_mut().ok_or(Error::Unexpected)?;
        let recipient = pushes.recipients.get_mut(&from).ok_or(Error::Unexpected)?;
        let sequence = read_acknowledgement(&pushes.acknowledgement_key, message, from.ip())?;
        if !recipient.is_awaited || !(pushes.first_of_change..=pushes.sequence).contains(&sequence)
        {
            return Ok(false);
        }
        recipient.is_awaited = false;
        pushes.awaited -= 1;
        if pushes.awaited == 0 {
            pushes.send_at = Instant::NEVER;
        }
        Ok(pushes.awaited == 0)
    }

    /// A revoked member could read every later push under the key that it knows, even one that has long
    /// been silent. So the push key is replaced, and the other members pull the new one.
    pub(crate) fn replace_push_key(&mut self, now: Instant) -> Result<()> {
        self.pushes = self.settings.is_pushed.then(|| Pushes::new(now)).transpose()?;
        Ok(())
    }
}

fn successor(key: &TrafficKey, from: Instant, lifetime: Nanos) -> Result<TrafficKey> {
    let (id, algorithm) = (key.id.wrapping_add(1), key.algorithm);
    let material = cipher::random_secret(algorithm.material_len())?;
    Ok(TrafficKey { id, from, until: from + lifetime, algorithm, material })
}

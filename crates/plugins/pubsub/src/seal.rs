//! From a PDU to a protected packet.

use std::cell::Cell;

use triptime_crypto::Protector;
use triptime_datagram::Sender;
use triptime_measure::{Instant, Stopwatch, Work};
use triptime_plugin::{Challenge, Credentials, Error, GroupKey, Result};
use triptime_wire::extension::{Authentication, KeyId};
use triptime_wire::routed::Protected;

use crate::keyring::Keyring;
use crate::service::{Message, Publication};
use crate::settings::Settings;
use crate::stages::PROTECT;
use crate::wrapping::{Security, Wrapping};

struct Keys {
    ring: Keyring<Protector>,
    /// Under a key that no subscriber has.
    impostor: Protector,
    /// Under the key that the ring began with.
    first: Protector,
}

/// What to seal.
#[derive(Clone, Copy)]
pub(crate) struct Order<'a> {
    pub(crate) publication: &'a dyn Publication,
    pub(crate) frame: usize,
    pub(crate) sender: Sender,
    /// What is to be wrong with it.
    pub(crate) forgery: Option<Challenge>,
}

pub(crate) struct Sealer {
    wrapping: Wrapping,
    keys: Option<Keys>,
    /// The next SPDU number of each [`Sender`].
    pub(crate) numbers: [u32; 2],
    /// The KeyIDs of the block's first packet and its last.
    pub(crate) used: Option<[u32; 2]>,
}

impl Sealer {
    pub(crate) fn new(settings: &Settings, credentials: &Credentials) -> Result<Self> {
        let keys = settings.protection.map(|protection| {
            Ok::<_, Error>(Keys {
                ring: Keyring::new(settings.rollover, || Ok(protection.protector(credentials)?))?,
                impostor: protection.impostor(credentials)?,
                first: protection.protector(credentials)?,
            })
        });
        Ok(Self {
            wrapping: settings.wrapping,
            keys: keys.transpose()?,
            numbers: [0; 2],
            used: None,
        })
    }

    pub(crate) fn install(&mut self, key: GroupKey) -> Result<()> {
        self.keys.as_mut().ok_or(Error::NotReady("this variant has no key"))?.ring.install(key)
    }

    pub(crate) fn forget_keys(&mut self) {
        self.keys.iter_mut().for_each(|keys| keys.ring.forget());
    }

    /// Follows the key's changes, and returns the KeyID that is in use.
    pub(crate) fn roll(&mut self, watch: &Stopwatch<'_>) -> Result<Option<u32>> {
        let Some(Keys { ring, .. }) = &mut self.keys else { return Ok(None) };
        ring.roll(watch)?;
        Ok(Some(ring.current().1.id))
    }

    pub(crate) fn next_change(&self) -> Option<Instant> {
        self.keys.as_ref()?.ring.next_change()
    }

    /// Completes a begun packet. The encode stage must be open, and the protect stage is left open.
    pub(crate) fn seal(
        &mut self,
        packet: &mut Vec<u8>,
        order: Order<'_>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<()> {
        let Order { publication, frame, sender, forgery } = order;
        let (label, number) = (publication.label(frame), self.numbers[sender as usize]);
        let message = if forgery.is_some() { Message::Next } else { Message::Current };
        let pdu_len = Cell::new(0);
        let pdu = |out: &mut Vec<u8>| {
            let start = out.len();
            publication.encode(message, frame, out);
            pdu_len.set(out.len() - start);
        };
        // Background load stands for other devices, so it costs the publisher's processor nothing.
        let charge = |work: Work, watch: &mut Stopwatch<'_>| {
            if sender == Sender::Own {
                watch.charge(work.on(pdu_len.get()));
            }
        };
        self.numbers[sender as usize] = number.wrapping_add(1);

        let Some(keys) = self.keys.as_mut().filter(|_| forgery != Some(Challenge::Unsigned)) else {
            self.wrapping.wrap(packet, label, number, None, pdu);
            charge(Work::Send, watch);
            watch.enter(PROTECT);
            return Ok(());
        };
        // The IV precedes a routed PDU. Its place is kept now, and it is drawn in its own stage.
        let protection = *keys.first.protection();
        let blank = Authentication { iv: &[0; 16][..protection.iv_len], ..Default::default() };
        let wrapped = self.wrapping.wrap(
            packet,
            label,
            number,
            Some(Security { protection: &protection, key: blank }),
            pdu,
        );

        charge(Work::Send, watch);
        watch.enter(PROTECT);
        keys.ring.roll(watch)?;
        let (protector, term) = match (forgery, keys.ring.current()) {
            (Some(Challenge::WrongKey), (_, term)) => (&mut keys.impostor, term),
            (Some(Challenge::RetiredKey), (_, term)) => (&mut keys.first, term.retired()),
            (_, current) => current,
        };
        self.used.get_or_insert([term.id; 2])[1] = term.id;
        let iv = protector.next_iv();
        let key = Authentication {
            time_of_current_key: term.since,
            time_to_next_key: term.left,
            iv: iv.as_ref(),
            key_id: KeyId(term.id),
        };
        let Protected { covered, payload_at, tag } =
            wrapped.make_room(packet, Security { protection: &protection, key });
        protector.protect(covered, payload_at, &iv, tag)?;
        charge(Work::Protect, watch);
        if forgery == Some(Challenge::Altered) {
            packet[wrapped.pdu_end() - 1] ^= 1;
        }
        Ok(())
    }
}

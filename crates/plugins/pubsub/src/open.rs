//! From a received packet to a PDU that can be trusted.

use serde_json::json;
use triptime_crypto::{Iv, Protection, Verifier};
use triptime_datagram::Body;
use triptime_measure::{Instant, Refusal, Stopwatch};
use triptime_plugin::{Credentials, Details, Error, GroupKey, Result};
use triptime_wire::envelope::{Envelope, Label};
use triptime_wire::extension::{Extension, Layout};
use triptime_wire::routed::{self, Dialect, Elements, Protected};

use crate::keyring::Keyring;
use crate::settings::Settings;
use crate::wrapping::Wrapping;

pub(crate) struct Opener {
    dialect: Dialect,
    keys: Option<(Protection, Keyring<Verifier>)>,
    tags_verified: u64,
    /// How many keys have verified a tag, and the latest of them.
    keys_used: (u64, u32),
}

impl Opener {
    pub(crate) fn new(settings: &Settings, credentials: &Credentials) -> Result<Self> {
        let keys = settings.protection.map(|protection| {
            Keyring::new(settings.rollover, || Ok(protection.verifier(credentials)?))
                .map(|ring| (protection, ring))
        });
        let dialect = if let Wrapping::Session(_, dialect) = settings.wrapping {
            dialect
        } else {
            Dialect::Devices
        };
        Ok(Self { dialect, keys: keys.transpose()?, tags_verified: 0, keys_used: (0, 0) })
    }

    pub(crate) fn install(&mut self, key: GroupKey) -> Result<()> {
        self.keys.as_mut().ok_or(Error::NotReady("this variant has no key"))?.1.install(key)
    }

    pub(crate) fn forget_keys(&mut self) {
        self.keys.iter_mut().for_each(|(_, ring)| ring.forget());
    }

    /// Follows the key's changes.
    pub(crate) fn roll(&mut self, watch: &Stopwatch<'_>) -> Result<()> {
        self.keys.as_mut().map_or(Ok(()), |(_, ring)| ring.roll(watch))
    }

    pub(crate) fn next_change(&self) -> Option<Instant> {
        self.keys.as_ref()?.1.next_change()
    }

    /// Checks the tag over the octets as received, and decrypts. Without a key, any tag is ignored.
    #[inline]
    pub(crate) fn verify(&mut self, body: &mut Body<'_>) -> Result<(), Refusal> {
        let Some((protection, ring)) = &mut self.keys else { return Ok(()) };
        let (id, is_right) = match body {
            Body::Frame(frame) => {
                let extension =
                    Envelope::decode(frame.body).and_then(|envelope| Extension::decode(&envelope));
                let Extension { layout, covered, tag } =
                    extension.map_err(|_| Refusal::Malformed)?.ok_or(Refusal::Unsigned)?;
                let (id, iv) = match (layout, protection.algorithm.is_symmetric()) {
                    (Layout::Mac(key), true) => (key.key_id.0, key.iv),
                    (Layout::Signature, false) => (ring.current().1.id, &[][..]),
                    _ => return Err(Refusal::UnknownKey),
                };
                (id, ring.find(id)?.verify(covered, iv, tag))
            }
            Body::Datagram(datagram) => {
                let (header, parts) = routed::decode(datagram).map_err(|_| Refusal::Malformed)?;
                if !parts.has_tag() {
                    return Err(Refusal::Unsigned);
                }
                let (id, iv) =
                    (header.key.key_id.0, Iv::copied(header.key.iv).ok_or(Refusal::BadTag)?);
                let Protected { covered, payload_at, tag } = parts.split(datagram, self.dialect);
                (id, ring.find(id)?.open(covered, payload_at, iv.as_ref(), tag))
            }
        };
        if !is_right {
            return Err(Refusal::BadTag);
        }
        self.tags_verified += 1;
        if id > self.keys_used.1 {
            self.keys_used = (self.keys_used.0 + 1, id);
        }
        Ok(())
    }

    pub(crate) fn evidence(&self) -> Details {
        let mut evidence =
            self.keys.as_ref().map(|(protection, _)| protection.evidence()).unwrap_or_default();
        evidence.insert("tags_verified".into(), json!(self.tags_verified));
        evidence.insert("keys_used".into(), json!(self.keys_used.0));
        evidence
    }
}

/// The first PDU in a packet whose label is wanted.
pub(crate) fn find_pdu<'a>(
    body: &'a Body<'_>,
    is_wanted: impl Fn(Label) -> bool,
) -> Result<Option<(Label, &'a [u8])>, Refusal> {
    let found = match body {
        Body::Frame(frame) => Envelope::decode(frame.body).and_then(|envelope| {
            Ok(Some((envelope.label()?, envelope.pdu())).filter(|(label, _)| is_wanted(*label)))
        }),
        Body::Datagram(datagram) => routed::decode(datagram).and_then(|(_, parts)| {
            let mut elements = Elements::new(&datagram[parts.payload]);
            elements.find(|element| element.map_or(true, |(label, _)| is_wanted(label))).transpose()
        }),
    };
    found.map_err(|_| Refusal::Malformed)
}

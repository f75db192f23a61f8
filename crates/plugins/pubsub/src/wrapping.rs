//! What surrounds a PDU, where its tag goes, and which schemes that leaves room for.

use triptime_crypto::{Algorithm, Protection};
use triptime_plugin::{Key, Kind, Objection, Params};
use triptime_wire::envelope::{self, AppId, Label, Service};
use triptime_wire::extension::{self, Authentication, KeyId, Layout};
use triptime_wire::routed::{self, Dialect, Header, MAX_TAG, Protected, Version};

const HEADER_VERSION: Key = Key::new(
    "header_version",
    Kind::Integer(1, 2),
    "The session header: 1 from IEC TR 61850-90-5, or 2 from IEC 61850-8-1 Edition 2.1",
)
.or("2");
const DIALECT: Key = Key::new(
    "dialect",
    Kind::Choice(&["devices", "libiec61850"]),
    "Whose lengths and MAC input: those of the captured devices, or libiec61850's",
)
.or("devices");

/// For the routed transports.
pub(crate) const KEYS: [Key; 2] = [HEADER_VERSION, DIALECT];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wrapping {
    /// On Ethernet, with the IEC 62351-6 extension.
    Envelope,
    /// Over UDP.
    Session(Version, Dialect),
}

/// A packet's protection, as its wrapping states it.
#[derive(Clone, Copy)]
pub(crate) struct Security<'a> {
    pub(crate) protection: &'a Protection,
    pub(crate) key: Authentication<'a>,
}

/// A packet whose PDU is in place.
pub(crate) enum Wrapped {
    Envelope { body_at: usize, pdu_end: usize },
    Session(routed::Parts, Version, Dialect),
}

impl Wrapping {
    pub(crate) fn read(
        is_routed: bool,
        params: &Params,
        protection: Option<&Protection>,
    ) -> Result<Self, Objection> {
        let unsupported = |why: &str| Err(Objection::Unsupported(why.into()));
        let algorithm = protection.map(|protection| protection.algorithm);
        if !is_routed {
            return match algorithm.is_some_and(Algorithm::encrypts) {
                true => unsupported("IEC 62351-6 encrypts only routed messages"),
                false => Ok(Self::Envelope),
            };
        }
        let version = match (params.get::<u8>(&HEADER_VERSION)?, algorithm) {
            (2, _) => Version::Two,
            (_, None) => Version::One { encryption: 0, mac: 0 },
            (_, Some(Algorithm::Hmac(octets))) => Version::One {
                encryption: 0,
                mac: 1 + u8::from(octets > 10) + u8::from(octets > 16),
            },
            _ => {
                return unsupported(
                    "header version 1 has no IV and no code for a signature, and so carries only HMAC",
                );
            }
        };
        let is_libs = params.get::<&str>(&DIALECT)? == "libiec61850";
        let lib_has = |protection: &Protection| {
            matches!(
                (protection.algorithm, protection.iv_len),
                (Algorithm::Hmac(16 | 32), _) | (Algorithm::Gcm, 12)
            )
        };
        if is_libs && !protection.is_none_or(lib_has) {
            return unsupported(
                "libiec61850 has only HMAC-SHA256-128 and -256, and AES-GCM with a 96-bit IV",
            );
        }
        if protection.is_some_and(|protection| protection.tag_len() > MAX_TAG) {
            return unsupported(
                "the session's trailer holds 255 octets, and this signature is longer",
            );
        }
        Ok(Self::Session(version, if is_libs { Dialect::Libiec61850 } else { Dialect::Devices }))
    }

    /// Appends the PDU that `pdu` appends to a begun packet, with all that precedes it.
    #[inline]
    pub(crate) fn wrap(
        self,
        packet: &mut Vec<u8>,
        label: Label,
        number: u32,
        security: Option<Security<'_>>,
        pdu: impl FnOnce(&mut Vec<u8>),
    ) -> Wrapped {
        let Self::Session(version, dialect) = self else {
            let body_at = packet.len();
            envelope::encode(packet, label, pdu);
            return Wrapped::Envelope { body_at, pdu_end: packet.len() };
        };
        // libiec61850 refuses a KeyID of 0.
        let unsecured = Authentication {
            key_id: KeyId((dialect == Dialect::Libiec61850).into()),
            ..Default::default()
        };
        let header =
            Header { version, number, key: security.map_or(unsecured, |security| security.key) };
        let tag_len = security.map_or(0, |security| security.protection.tag_len());
        Wrapped::Session(
            routed::encode(packet, dialect, &header, label, tag_len, pdu),
            version,
            dialect,
        )
    }

    /// With every field at its widest.
    pub(crate) fn longest_body(
        self,
        pdu_len: usize,
        protection: Option<&Protection>,
        rolls: bool,
    ) -> usize {
        let (iv, widest) = (
            vec![0; protection.map_or(0, |protection| protection.iv_len)],
            i32::MAX.cast_unsigned(),
        );
        let (time_to_next_key, id) = if rolls { (86_400, widest) } else { (-1, 1) };
        let key = Authentication {
            time_of_current_key: widest,
            time_to_next_key,
            iv: &iv,
            key_id: KeyId(id),
        };
        let security = protection.map(|protection| Security { protection, key });
        let (label, mut packet) =
            (Label { service: Service::Goose, appid: AppId(0), simulation: true }, Vec::new());
        let wrapped =
            self.wrap(&mut packet, label, 0, security, |out| out.resize(out.len() + pdu_len, 0));
        security.map(|security| wrapped.make_room(&mut packet, security));
        packet.len()
    }
}

impl Wrapped {
    pub(crate) fn pdu_end(&self) -> usize {
        match self {
            Self::Envelope { pdu_end, .. } => *pdu_end,
            Self::Session(parts, ..) => parts.payload.end,
        }
    }

    /// Completes the packet but for its tag. On Ethernet, MACs travel in the 2020 edition's
    /// extension, and signatures in the 2007 edition's.
    #[inline]
    pub(crate) fn make_room<'a>(
        &self,
        packet: &'a mut Vec<u8>,
        Security { protection, key }: Security<'_>,
    ) -> Protected<'a> {
        match self {
            Self::Session(parts, version, dialect) => {
                routed::set_key(packet, *version, &key);
                parts.split(packet, *dialect)
            }
            Self::Envelope { body_at, .. } => {
                let layout = if protection.algorithm.is_symmetric() {
                    Layout::Mac(key)
                } else {
                    Layout::Signature
                };
                let (covered, tag) =
                    extension::append(packet, *body_at, &layout, protection.tag_len());
                Protected { payload_at: covered.len(), covered, tag }
            }
        }
    }
}

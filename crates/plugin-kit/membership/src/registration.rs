//! The scenario keys that say how a member registers.

use std::net::IpAddr;
use std::sync::Arc;

use triptime_gdoi::{Credentials, DhGroup, MemberSettings};
use triptime_measure::{Nanos, Work};
use triptime_pki::KeyKind;
use triptime_plugin::{Key, Kind, Objection, Packet, PacketRate, Params, Scheme, variant};

use crate::{Group, KEY_SERVER};

/// The Diffie-Hellman group.
pub const GDOI_GROUP: Key = Key::new(
    "gdoi_group",
    Kind::Choice(&DhGroup::NAMES),
    "The Diffie-Hellman group with which a member registers. By default modp2048",
)
.qualifying()
.circumstance();
pub(crate) const GDOI_CERTIFICATE: Key = Key::new(
    "gdoi_certificate",
    Kind::Choice(&["rsa-2048", "rsa-3072", "rsa-4096", "ecdsa-p256"]),
    "The kind of key in the certificates of the key server and its members. By default rsa-2048",
)
.qualifying()
.circumstance();
const KEY_KINDS: [KeyKind; 4] =
    [KeyKind::Rsa(2048), KeyKind::Rsa(3072), KeyKind::Rsa(4096), KeyKind::EcdsaP256];
/// How long an answer is waited for.
pub const GDOI_TIMEOUT: Key = Key::new(
    "gdoi_timeout",
    Kind::Time(Nanos::millis(20), Nanos::seconds(10), &[]),
    "A GDOI message is repeated after this long without an answer, and from then on after twice as long. By default 500 ms",
)
.qualifying()
.circumstance();

/// A side sends five datagrams in a registration. This leaves room for each to be repeated.
const DATAGRAMS: f64 = 10.0;
/// That with a 4096-bit certificate and its signature.
const LONGEST_DATAGRAM: usize = 2400;

/// How a cell's members register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registration {
    /// The Diffie-Hellman group.
    pub dh_group: DhGroup,
    /// The kind of key in each certificate.
    pub key_kind: KeyKind,
    /// How long an answer is waited for at first.
    pub timeout: Nanos,
}

impl Registration {
    /// The keys that it reads.
    pub const KEYS: [Key; 3] = [GDOI_GROUP, GDOI_CERTIFICATE, GDOI_TIMEOUT];

    /// Completes a cell's values.
    pub fn resolve(params: &mut Params) -> Result<Self, Objection> {
        for (key, default) in Self::KEYS.iter().zip(["modp2048", "rsa-2048", "500ms"]) {
            params.default_to(key, default);
        }
        Self::read(params)
    }

    /// That of a resolved cell.
    pub fn read(params: &Params) -> Result<Self, Objection> {
        Ok(Self {
            dh_group: choice(params, &GDOI_GROUP, &DhGroup::ALL)?,
            key_kind: choice(params, &GDOI_CERTIFICATE, &KEY_KINDS)?,
            timeout: params.get(&GDOI_TIMEOUT)?,
        })
    }

    /// The registration that a scheme stands for, if it is one of GDOI.
    pub fn of_scheme(scheme: &Scheme) -> Option<Self> {
        let is_gdoi = scheme.keys.find(&KEY_SERVER) == Some("gdoi");
        Self::resolve(&mut scheme.keys.clone()).ok().filter(|_| is_gdoi)
    }

    /// The cryptography of main mode, as a processor file names it.
    pub fn scheme(&self) -> Scheme {
        let group = DhGroup::ALL.iter().position(|group| *group == self.dh_group);
        let works = [Work::Client, Work::Server];
        Scheme { works, ..Scheme::new(&KEY_SERVER, "gdoi") }
            .with(&GDOI_GROUP, DhGroup::NAMES[group.unwrap_or(0)], true)
            .with(&GDOI_CERTIFICATE, certificate_name(self.key_kind).as_str(), true)
    }

    /// What one side sends at most for so many registrations a second.
    pub fn packets(per_second: f64) -> PacketRate {
        let packet = Packet::Datagram { is_ipv6: false, payload: LONGEST_DATAGRAM };
        PacketRate { packet, per_second: DATAGRAMS * per_second }
    }

    /// The settings of a member of `group` that has this address.
    pub fn member(
        &self,
        group: &Group,
        credentials: Arc<Credentials>,
        server_name: &str,
        address: IpAddr,
    ) -> MemberSettings {
        MemberSettings {
            credentials,
            server_name: server_name.into(),
            address,
            dh_group: self.dh_group,
            stream: group.stream.clone(),
            algorithm: group.algorithm,
            timeout: self.timeout,
        }
    }
}

/// The value of [`GDOI_CERTIFICATE`] for this kind of key.
pub(crate) fn certificate_name(kind: KeyKind) -> String {
    kind.rsa_bits().map_or(kind.name().into(), |bits| format!("rsa-{bits}"))
}

fn choice<T: Copy>(params: &Params, key: &Key, variants: &[T]) -> Result<T, Objection> {
    let word: &str = params.get(key)?;
    let chosen = variant(key, variants, &key.check(&word.into())?);
    chosen.ok_or_else(|| key.invalid(format!("`{}` cannot be {word}", key.name), key.help))
}

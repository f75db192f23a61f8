//! MACsec's scenario keys, and a cell's values for them.

use triptime_crypto::packet::Combined;
use triptime_measure::Nanos;
use triptime_plugin::{
    FromValue, Key, Kind, Objection, Params, Scheme, SecurityProperties, Value, variant,
};

pub(crate) const MACSEC: Key = Key {
    default: None,
    ..Key::new(
        "macsec",
        Kind::Choice(&["gcm-aes-128", "gcm-aes-256", "gcm-aes-128-xpn", "gcm-aes-256-xpn", "none"]),
        "Secures the publisher's link with MACsec, under this cipher suite. XPN has packet numbers of 64 bits. With none, the same two ports pass frames in the clear",
    )
    .protecting()
    // IEEE 802.1AE and Linux write gcm-aes-xpn-128.
    .also_known_as(|name, typed| typed.replace("-xpn-", "-") + "-xpn" == name && typed.contains("-xpn-"))
};
pub(crate) const ENCRYPT: Key = Key::new(
    "macsec_encrypt",
    Kind::Boolean,
    "Whether MACsec encrypts. If not, it only protects integrity",
)
.or("false")
.qualifying();
const VLAN_IN_CLEAR: Key = Key::new(
    "vlan_in_clear",
    Kind::Boolean,
    "Whether a frame's VLAN tag stays in front of MACsec's. A switch without the key can then read the priority, and the tag is not protected",
)
.or("false")
.qualifying();
const REPLAY_WINDOW: Key = Key::new(
    "macsec_replay_window",
    Kind::Integer(0, (1 << 30) - 1),
    "How many packet numbers a frame may be behind. A replay within the window is accepted",
)
.or("0")
.qualifying();
const REKEY_EVERY: Key = Key::new(
    "rekey_every",
    Kind::Time(Nanos::millis(10), Nanos::seconds(86_400), &[]),
    "How often MACsec changes to a new key",
)
.or_off("never")
.qualifying()
.periodic();

pub(crate) const KEYS: [Key; 5] = [MACSEC, ENCRYPT, VLAN_IN_CLEAR, REPLAY_WINDOW, REKEY_EVERY];

/// One of the four cipher suites of IEEE 802.1AE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CipherSuite {
    /// 128 or 256.
    pub key_bits: usize,
    /// Whether packet numbers have 64 bits, and not 32.
    pub has_extended_numbers: bool,
}

impl CipherSuite {
    pub(crate) fn cipher(self) -> Combined {
        Combined::AesGcm(self.key_bits)
    }
}

impl FromValue<'_> for CipherSuite {
    fn from_value(value: &Value) -> Option<Self> {
        let suites = [(128, false), (256, false), (128, true), (256, true)];
        let (key_bits, has_extended_numbers) = variant(&MACSEC, &suites, value)?;
        Some(Self { key_bits, has_extended_numbers })
    }
}

/// How a link is secured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The cipher and the length of packet numbers.
    pub suite: CipherSuite,
    /// Whether the data is encrypted.
    pub encrypts: bool,
    /// Whether a VLAN tag stays in front of the security tag.
    pub vlan_in_clear: bool,
    /// How many packet numbers a frame may be behind.
    pub replay_window: u64,
    /// How often the key changes.
    pub rekey_every: Option<Nanos>,
}

/// Fills in the defaults, and drops the keys that do not apply. Returns whether the cell has the two ports.
pub(crate) fn resolve(params: &mut Params) -> bool {
    if params.find::<CipherSuite>(&MACSEC).is_some() {
        params.fill_defaults(&KEYS);
    } else {
        *params = params.only(&[MACSEC]);
    }
    params.find::<&str>(&MACSEC).is_some()
}

impl Settings {
    /// The settings of a resolved cell. `None` is `macsec = "none"`.
    pub(crate) fn read(params: &Params) -> Result<Option<Self>, Objection> {
        let Some(suite) = params.find(&MACSEC) else { return Ok(None) };
        Ok(Some(Self {
            suite,
            encrypts: params.get(&ENCRYPT)?,
            vlan_in_clear: params.get(&VLAN_IN_CLEAR)?,
            replay_window: params.get(&REPLAY_WINDOW)?,
            rekey_every: params.find(&REKEY_EVERY),
        }))
    }

    /// What a processor file calls it.
    pub(crate) fn scheme(&self) -> Scheme {
        let numbers = if self.suite.has_extended_numbers { "-xpn" } else { "" };
        let name = format!("gcm-aes-{}{numbers}", self.suite.key_bits);
        Scheme::new(&MACSEC, name.as_str()).with(
            &ENCRYPT,
            Value::Boolean(self.encrypts),
            self.encrypts,
        )
    }

    pub(crate) fn security_properties(&self) -> SecurityProperties {
        SecurityProperties {
            standard: Some("IEEE 802.1AE".into()),
            // It requires GCM-AES-128 of a MACsec device, but no standard requires MACsec of a relay.
            required: false,
            key_bits: Some(self.suite.key_bits as u32),
            tag_bits: Some(8 * Combined::TAG as u32),
            encrypts: self.encrypts,
        }
    }
}

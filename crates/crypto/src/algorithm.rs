use triptime_transport::keys::variant;
use triptime_transport::{FromValue, Key, Kind, Value};

pub(crate) const SECURITY: Key = Key::new(
    "security",
    Kind::Choice(&[
        "hmac-sha256-80",
        "hmac-sha256-128",
        "hmac-sha256-256",
        "aes-gmac-64",
        "aes-gmac-128",
        "rsa-pss",
        "rsa-pkcs1",
        "ecdsa-p256",
        "ed25519",
        "none",
    ]),
    "How each message is authenticated. A MAC's number is its tag's length in bits, not its key's",
)
.protecting();

pub(crate) const BACKEND: Key = Key::new(
    "backend",
    Kind::Choice(&["ring", "openssl"]),
    "The library. By default ring for HMAC and Ed25519, and OpenSSL for the rest",
);

/// A way to authenticate a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// HMAC-SHA256, cut from the left to so many octets.
    Hmac(usize),
    /// AES-GCM over associated data alone, cut from the left to so many octets.
    Gmac(usize),
    /// RSASSA-PSS with SHA-256, MGF1-SHA-256 and a 32-octet salt.
    RsaPss,
    /// RSASSA-PKCS1-v1_5 with SHA-256.
    RsaPkcs1,
    /// ECDSA on P-256 with SHA-256, as r and s of 32 octets each.
    EcdsaP256,
    /// Ed25519.
    Ed25519,
}

impl Algorithm {
    /// Whether both ends hold the same key.
    pub fn is_mac(self) -> bool {
        matches!(self, Self::Hmac(_) | Self::Gmac(_))
    }

    pub(crate) fn is_rsa(self) -> bool {
        matches!(self, Self::RsaPss | Self::RsaPkcs1)
    }

    pub(crate) fn default_backend(self) -> &'static str {
        match self {
            Self::Hmac(_) | Self::Ed25519 => "ring",
            Self::Gmac(_) | Self::RsaPss | Self::RsaPkcs1 | Self::EcdsaP256 => "openssl",
        }
    }
}

impl FromValue<'_> for Algorithm {
    fn from_value(value: &Value) -> Option<Self> {
        use Algorithm::{EcdsaP256, Ed25519, Gmac, Hmac, RsaPkcs1, RsaPss};
        let all =
            [Hmac(10), Hmac(16), Hmac(32), Gmac(8), Gmac(16), RsaPss, RsaPkcs1, EcdsaP256, Ed25519];
        variant(&SECURITY, &all, value)
    }
}

/// The library that does the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// ring.
    Ring,
    /// The vendored OpenSSL.
    OpenSsl,
}

impl FromValue<'_> for Backend {
    fn from_value(value: &Value) -> Option<Self> {
        variant(&BACKEND, &[Self::Ring, Self::OpenSsl], value)
    }
}

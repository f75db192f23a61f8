use triptime_settings::{FromValue, Key, Kind, Value, variant};

/// The values of `security`, in the order of [`Algorithm`]'s `from_value`.
pub(crate) const NAMES: [&str; 13] = [
    "hmac-sha256-80",
    "hmac-sha256-128",
    "hmac-sha256-256",
    "aes-gmac-64",
    "aes-gmac-128",
    "aes-gcm",
    "salsa20-poly1305",
    "salsa20-poly1305-encrypt",
    "rsa-pss",
    "rsa-pkcs1",
    "ecdsa-p256",
    "ed25519",
    "none",
];

pub(crate) const SECURITY: Key = Key::new(
    "security",
    Kind::Choice(&NAMES),
    "How each message is protected. A MAC's number is its tag's length in bits, not its key's. Only aes-gcm and salsa20-poly1305-encrypt encrypt",
)
.protecting();

pub(crate) const BACKEND: Key = Key::new(
    "backend",
    Kind::Choice(&["ring", "openssl", "libsodium", "rustcrypto"]),
    "The library. By default it is rustcrypto for HMAC and GMAC, ring for AES-GCM and Ed25519, libsodium for Salsa20 and Poly1305, and openssl for the rest",
);

/// A way to protect a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// HMAC-SHA256, cut from the left to so many octets.
    Hmac(usize),
    /// AES-GCM over associated data alone, cut from the left to so many octets.
    Gmac(usize),
    /// AES-GCM.
    Gcm,
    /// Poly1305 under a one-time key from XSalsa20, whose stream may also encrypt.
    Salsa20Poly1305 {
        /// Whether it does.
        encrypts: bool,
    },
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
    #[inline]
    pub fn is_symmetric(self) -> bool {
        !self.is_rsa() && !matches!(self, Self::EcdsaP256 | Self::Ed25519)
    }

    /// Whether it hides the payload, too.
    #[inline]
    pub fn encrypts(self) -> bool {
        matches!(self, Self::Gcm | Self::Salsa20Poly1305 { encrypts: true })
    }

    pub(crate) fn is_mac(self) -> bool {
        matches!(self, Self::Hmac(_) | Self::Gmac(_))
    }

    pub(crate) fn is_aes(self) -> bool {
        matches!(self, Self::Gmac(_) | Self::Gcm)
    }

    #[inline]
    pub(crate) fn is_salsa(self) -> bool {
        matches!(self, Self::Salsa20Poly1305 { .. })
    }

    #[inline]
    pub(crate) fn is_rsa(self) -> bool {
        matches!(self, Self::RsaPss | Self::RsaPkcs1)
    }

    pub(crate) fn default_backend(self) -> &'static str {
        match self {
            Self::Gcm | Self::Ed25519 => "ring",
            Self::Salsa20Poly1305 { .. } => "libsodium",
            Self::Hmac(_) | Self::Gmac(_) => "rustcrypto",
            Self::RsaPss | Self::RsaPkcs1 | Self::EcdsaP256 => "openssl",
        }
    }
}

impl FromValue<'_> for Algorithm {
    fn from_value(value: &Value) -> Option<Self> {
        let all = [
            Self::Hmac(10),
            Self::Hmac(16),
            Self::Hmac(32),
            Self::Gmac(8),
            Self::Gmac(16),
            Self::Gcm,
            Self::Salsa20Poly1305 { encrypts: false },
            Self::Salsa20Poly1305 { encrypts: true },
            Self::RsaPss,
            Self::RsaPkcs1,
            Self::EcdsaP256,
            Self::Ed25519,
        ];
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
    /// The vendored libsodium.
    Libsodium,
    /// The RustCrypto crates.
    RustCrypto,
}

impl FromValue<'_> for Backend {
    fn from_value(value: &Value) -> Option<Self> {
        variant(&BACKEND, &[Self::Ring, Self::OpenSsl, Self::Libsodium, Self::RustCrypto], value)
    }
}

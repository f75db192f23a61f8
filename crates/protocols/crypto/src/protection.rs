//! The scenario keys that choose protection, shared by every transport that tags its messages.

use serde_json::{Map, json};
use triptime_settings::{
    Credentials, FromValue, Key, Kind, Objection, Params, Scheme, Secret, Secrets,
    SecurityProperties, Value,
};

use crate::algorithm::{BACKEND, NAMES, SECURITY};
use crate::{Algorithm, Backend, Error, Result, key, sodium};

pub(crate) const KEY_BITS: Key = Key::new(
    triptime_settings::names::KEY_BITS,
    Kind::Integer(128, 4096),
    "128 or 256 for HMAC (by default 256) and AES (by default 128); 1024 to 4096 in steps of 256 for RSA (by default 2048)",
);
/// The key that names a fixed key.
pub const KEY_FILE: Key = Key::new(
    "key_file",
    Kind::File,
    "A fixed key in place of a fresh random one: hex, or a PEM private key for a signature",
);
const IV_BITS: Key =
    Key::new("iv_bits", Kind::Integer(96, 128), "The IV of GMAC and GCM: 96 or 128").or("96");

/// The keys that [`Protection`] reads.
pub const KEYS: [Key; 5] = Key::of_protection([SECURITY, KEY_BITS, KEY_FILE, IV_BITS, BACKEND]);

/// How a cell's messages are protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Protection {
    /// The algorithm.
    pub algorithm: Algorithm,
    /// The library.
    pub backend: Backend,
    /// The key's length.
    pub key_bits: usize,
    /// The IV's octets; 0 if the algorithm takes none.
    pub iv_len: usize,
}

impl Protection {
    /// Completes and checks a cell's protection keys. `None` is `security = "none"`.
    pub fn resolve(params: &mut Params, files: &Secrets) -> Result<Option<Self>, Objection> {
        let Some(algorithm) = params.find::<Algorithm>(&SECURITY) else {
            KEYS[1..].iter().for_each(|key| params.collapse(key));
            return Ok(None);
        };
        if !algorithm.is_aes() {
            params.collapse(&IV_BITS);
        }
        let has_long_iv = params.find(&IV_BITS) == Some(128usize);
        params.default_to(
            &BACKEND,
            if has_long_iv { "openssl" } else { algorithm.default_backend() },
        );

        let in_file = files.get(KEY_FILE.name).map(|text| key::bits(algorithm, text)).transpose();
        let in_file = in_file.map_err(|why| {
            KEY_FILE.invalid(format!("`key_file` cannot be used: {why}"), KEY_FILE.help)
        })?;
        let default_bits = match algorithm {
            Algorithm::Hmac(_) => 256,
            Algorithm::Gmac(_) | Algorithm::Gcm => 128,
            Algorithm::RsaPss | Algorithm::RsaPkcs1 => 2048,
            Algorithm::Salsa20Poly1305 { .. } if in_file.is_some_and(|bits| bits != 256) => {
                let problem = "Salsa20 takes a 256-bit key, and `key_file` holds another length";
                return Err(KEY_FILE.invalid(problem, "give 64 hex digits"));
            }
            Algorithm::Salsa20Poly1305 { .. } | Algorithm::EcdsaP256 | Algorithm::Ed25519 => {
                params.collapse(&KEY_BITS);
                return Self::read(params);
            }
        };
        params.default_to(&KEY_BITS, Value::Integer(in_file.unwrap_or(default_bits) as i64));
        let bits: usize = params.get(&KEY_BITS)?;
        if let Some(in_file) = in_file.filter(|&in_file| in_file != bits) {
            let problem = format!("`key_bits` is {bits}, but `key_file` holds a {in_file}-bit key");
            return Err(KEY_BITS.invalid(problem, "leave `key_bits` out"));
        }
        Self::read(params)
    }

    /// The protection of a resolved cell.
    pub fn read(params: &Params) -> Result<Option<Self>, Objection> {
        let Some(algorithm) = params.find::<Algorithm>(&SECURITY) else { return Ok(None) };
        let key_bits: usize = params.find(&KEY_BITS).unwrap_or(256);
        let (possible, lengths) = if algorithm.is_rsa() {
            (
                key_bits.is_multiple_of(256) && (1024..=4096).contains(&key_bits),
                "1024 to 4096 bits, in steps of 256",
            )
        } else {
            ([128, 256].contains(&key_bits), "128 or 256 bits")
        };
        if !possible {
            let name: &str = params.get(&SECURITY)?;
            let blamed = if params.find::<&str>(&KEY_FILE).is_some() { KEY_FILE } else { KEY_BITS };
            let how = match blamed.name == KEY_FILE.name && !algorithm.is_rsa() {
                true => "`openssl rand -hex 32` makes one",
                false => "[[test.case]] rows give each scheme its own",
            };
            let fix = format!("{name} takes {lengths}; {how}");
            return Err(blamed.invalid(format!("{name} cannot have a {key_bits}-bit key"), fix));
        }
        let iv_bits = params.find(&IV_BITS).unwrap_or(0);
        if algorithm.is_aes() && ![96, 128].contains(&iv_bits) {
            return Err(
                IV_BITS.invalid(format!("`iv_bits` cannot be {iv_bits}"), "write 96 or 128")
            );
        }

        // A cell that runs another stack at both ends has none.
        let backend = params.find(&BACKEND).unwrap_or(Backend::Ring);
        if (backend == Backend::Libsodium) != algorithm.is_salsa() {
            let why = "libsodium is used for Salsa20-Poly1305, and nothing else is";
            return Err(Objection::Unsupported(why.into()));
        }
        if backend == Backend::Ring && algorithm.is_rsa() && ![2048, 3072, 4096].contains(&key_bits)
        {
            return Err(Objection::Unsupported(
                "ring signs only with RSA-2048, -3072 and -4096".into(),
            ));
        }
        if backend == Backend::RustCrypto && !algorithm.is_mac() {
            return Err(Objection::Unsupported("rustcrypto is used only for HMAC and GMAC".into()));
        }
        if backend != Backend::OpenSsl && iv_bits == 128 {
            return Err(Objection::Unsupported("only openssl takes a 128-bit IV".into()));
        }
        let iv_len = if algorithm.is_salsa() { sodium::NONCE } else { iv_bits / 8 };
        Ok(Some(Self { algorithm, backend, key_bits, iv_len }))
    }

    /// The octets in a tag.
    #[inline]
    pub fn tag_len(&self) -> usize {
        match self.algorithm {
            Algorithm::Hmac(octets) | Algorithm::Gmac(octets) => octets,
            Algorithm::Gcm | Algorithm::Salsa20Poly1305 { .. } => 16,
            Algorithm::RsaPss | Algorithm::RsaPkcs1 => self.key_bits / 8,
            Algorithm::EcdsaP256 | Algorithm::Ed25519 => 64,
        }
    }

    /// Why this should not be chosen today, if so.
    pub fn weakness(&self) -> Option<String> {
        (self.algorithm.is_rsa() && self.key_bits < 2048)
            .then(|| "RSA keys under 2048 bits are too short".into())
    }

    /// The 2020 edition of IEC 62351-6 has MACs, and AES-GCM for the routed protocols. It dropped
    /// the RSA signatures of 2007. Only HMAC-SHA256-128 is attested as required.
    pub fn security_properties(&self) -> SecurityProperties {
        let is_named =
            matches!(self.algorithm, Algorithm::Hmac(_) | Algorithm::Gmac(_) | Algorithm::Gcm);
        SecurityProperties {
            standard: is_named.then(|| "IEC 62351-6:2020".into()),
            required: self.algorithm == Algorithm::Hmac(16),
            key_bits: Some(self.key_bits as u32),
            tag_bits: Some(self.tag_len() as u32 * 8),
            encrypts: self.algorithm.encrypts(),
        }
    }

    /// What a processor file calls it.
    pub fn scheme(&self) -> Scheme {
        let is_own = |name: &&str| Algorithm::from_value(&(*name).into()) == Some(self.algorithm);
        let name = NAMES.into_iter().find(is_own).unwrap_or_default();
        let backend = format!("{:?}", self.backend).to_lowercase();
        let scheme = Scheme::new(&SECURITY, name).with(&BACKEND, backend.as_str(), false);
        let scheme = match self.backend {
            // A MAC's default library cannot be kept from the crypto instructions, so OpenSSL stands in.
            Backend::OpenSsl | Backend::RustCrypto => scheme.also_in_openssl(&BACKEND),
            Backend::Ring | Backend::Libsodium => scheme,
        };
        let bits = Value::Integer(self.key_bits as i64);
        match self.algorithm {
            // Its key is padded to a block, so the length makes no difference.
            Algorithm::Hmac(_) => scheme.with(&KEY_BITS, bits, false),
            Algorithm::Gmac(_) | Algorithm::Gcm => scheme
                .with(&KEY_BITS, bits, self.key_bits != 128)
                .with(&IV_BITS, Value::Integer(8 * self.iv_len as i64), self.iv_len != 12),
            Algorithm::RsaPss | Algorithm::RsaPkcs1 => {
                scheme.with(&KEY_BITS, bits, self.key_bits != 2048)
            }
            Algorithm::Salsa20Poly1305 { .. } | Algorithm::EcdsaP256 | Algorithm::Ed25519 => scheme,
        }
    }

    /// Every algorithm with its default library, and with each of its usual key lengths.
    pub fn usual() -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for name in NAMES {
            let Some(algorithm) = Algorithm::from_value(&name.into()) else { continue };
            for bits in if algorithm.is_rsa() { [1024, 2048] } else { [128, 256] } {
                let mut params = Params::default();
                params.set(&SECURITY, name);
                params.set(&KEY_BITS, Value::Integer(bits));
                params.fill_defaults(&KEYS);
                all.extend(Self::resolve(&mut params, &Secrets::new())?);
            }
        }
        all.dedup();
        Ok(all)
    }

    /// The key and its decoy for a resolved cell: from `key_file`, or else fresh.
    pub fn credentials(params: &Params, files: &Secrets) -> Result<Credentials> {
        let Some(this) = Self::read(params)? else { return Ok(Credentials::default()) };
        let fresh = || key::generate(this.algorithm, this.key_bits);
        let key = files.get(KEY_FILE.name).cloned().map_or_else(fresh, Ok)?;
        let named = |secret| [(this.key_name().to_owned(), secret)].into();
        Ok(Credentials { keys: named(key), decoys: named(fresh()?), ..Credentials::default() })
    }

    /// The octets of a symmetric cell's key, for a stack that does its own cryptography.
    pub fn symmetric_key(&self, credentials: &Credentials) -> Result<Secret> {
        Ok(key::symmetric(self.checked(credentials.key(self.key_name())?)?)?.to_vec().into())
    }

    /// What an endpoint that holds this protection records.
    pub fn evidence(&self) -> Map<String, serde_json::Value> {
        let backend = format!("{:?}", self.backend).to_lowercase();
        let algorithm = match self.algorithm {
            Algorithm::Hmac(_) => "HMAC-SHA256",
            Algorithm::Gmac(_) => "AES-GMAC",
            Algorithm::Gcm => "AES-GCM",
            Algorithm::Salsa20Poly1305 { encrypts: false } => "XSalsa20-Poly1305, tag only",
            Algorithm::Salsa20Poly1305 { encrypts: true } => "XSalsa20-Poly1305",
            Algorithm::RsaPss => "RSASSA-PSS with SHA-256",
            Algorithm::RsaPkcs1 => "RSASSA-PKCS1-v1_5 with SHA-256",
            Algorithm::EcdsaP256 => "ECDSA P-256 with SHA-256",
            Algorithm::Ed25519 => "Ed25519",
        };
        Map::from_iter([
            ("algorithm".into(), json!(algorithm)),
            ("backend".into(), json!(backend)),
            ("key_bits".into(), json!(self.key_bits)),
            ("tag_bytes".into(), json!(self.tag_len())),
        ])
    }

    pub(crate) fn key_name(&self) -> &'static str {
        if self.algorithm.is_symmetric() { "key.hex" } else { "key.pem" }
    }

    /// Holds the key in use to the length that the results will state.
    pub(crate) fn checked<'a>(&self, secret: &'a Secret) -> Result<&'a Secret> {
        let bits = key::bits(self.algorithm, secret)?;
        let fixed_length = !self.algorithm.is_symmetric() && !self.algorithm.is_rsa();
        if !fixed_length && bits != self.key_bits {
            return Err(Error::BadKey(format!("the key has {bits} bits, not {}", self.key_bits)));
        }
        Ok(secret)
    }
}

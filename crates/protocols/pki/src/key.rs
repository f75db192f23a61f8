use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{HasPublic, Id, KeyType, PKey, PKeyRef, Private};
use openssl::rsa::Rsa;

use crate::Result;

/// A certificate's kind of key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants are the algorithms' names")]
pub enum KeyKind {
    /// With its bits.
    Rsa(u32),
    EcdsaP256,
    EcdsaP384,
    Ed25519,
    MlDsa44,
    MlDsa65,
    MlDsa87,
}

impl KeyKind {
    /// Their names in scenarios and on the command line.
    pub const NAMES: [&str; 7] =
        ["rsa", "ecdsa-p256", "ecdsa-p384", "ed25519", "ml-dsa-44", "ml-dsa-65", "ml-dsa-87"];

    fn all(rsa_bits: u32) -> [Self; 7] {
        [
            Self::Rsa(rsa_bits),
            Self::EcdsaP256,
            Self::EcdsaP384,
            Self::Ed25519,
            Self::MlDsa44,
            Self::MlDsa65,
            Self::MlDsa87,
        ]
    }

    /// The kind with one of [`Self::NAMES`].
    pub fn named(name: &str, rsa_bits: u32) -> Option<Self> {
        Some(Self::all(rsa_bits)[Self::NAMES.iter().position(|known| *known == name)?])
    }

    /// The kind of `key`, if it is one of ours.
    pub fn of<T: HasPublic>(key: &PKeyRef<T>) -> Option<Self> {
        let curve = key.ec_key().ok().and_then(|key| key.group().curve_name());
        Self::all(key.bits()).into_iter().find(|kind| match kind {
            Self::Rsa(_) => key.id() == Id::RSA,
            Self::Ed25519 => key.id() == Id::ED25519,
            _ => {
                (curve.is_some() && curve == kind.curve())
                    || kind.lattice().is_some_and(|lattice| key.is_a(lattice))
            }
        })
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        let position =
            Self::all(self.rsa_bits().unwrap_or(0)).iter().position(|kind| *kind == self);
        Self::NAMES[position.unwrap_or_default()]
    }

    /// Its length, if it has a choice of them.
    pub fn rsa_bits(self) -> Option<u32> {
        if let Self::Rsa(bits) = self { Some(bits) } else { None }
    }

    /// A new key.
    pub fn generate(self) -> Result<PKey<Private>> {
        Ok(match (self.rsa_bits(), self.curve(), self.lattice()) {
            (Some(bits), ..) => PKey::from_rsa(Rsa::generate(bits)?)?,
            (_, Some(curve), _) => {
                PKey::from_ec_key(EcKey::generate(&*EcGroup::from_curve_name(curve)?)?)?
            }
            (.., Some(lattice)) => {
                let mut seed = [0; 32];
                openssl::rand::rand_priv_bytes(&mut seed)?;
                PKey::private_key_from_seed(None, lattice, None, &seed)?
            }
            _ => PKey::generate_ed25519()?,
        })
    }

    /// What it signs certificates with. The newer schemes bring their own hash.
    pub(crate) fn digest(self) -> MessageDigest {
        match self {
            Self::Rsa(_) | Self::EcdsaP256 => MessageDigest::sha256(),
            Self::EcdsaP384 => MessageDigest::sha384(),
            _ => MessageDigest::null(),
        }
    }

    fn curve(self) -> Option<Nid> {
        match self {
            Self::EcdsaP256 => Some(Nid::X9_62_PRIME256V1),
            Self::EcdsaP384 => Some(Nid::SECP384R1),
            _ => None,
        }
    }

    fn lattice(self) -> Option<KeyType> {
        match self {
            Self::MlDsa44 => Some(KeyType::ML_DSA_44),
            Self::MlDsa65 => Some(KeyType::ML_DSA_65),
            Self::MlDsa87 => Some(KeyType::ML_DSA_87),
            _ => None,
        }
    }
}

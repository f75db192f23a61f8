//! The Diffie-Hellman exchange of main mode.

use openssl::bn::{BigNum, BigNumContext};
use openssl::derive::Deriver;
use openssl::dh::Dh;
use openssl::ec::{EcGroup, EcKey, EcPoint, PointConversionForm};
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use zeroize::Zeroizing;

use crate::cipher::Secret;
use crate::{Error, Result};

/// Precedes x and y in an uncompressed point. A KE payload leaves it out (RFC 5903, 7).
const UNCOMPRESSED: u8 = 0x04;

/// A group for Diffie-Hellman. Its value is its number in IKE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DhGroup {
    /// 2048-bit MODP.
    Modp2048 = 14,
    /// 3072-bit MODP.
    Modp3072 = 15,
    /// 4096-bit MODP.
    Modp4096 = 16,
    /// 6144-bit MODP.
    Modp6144 = 17,
    /// 8192-bit MODP.
    Modp8192 = 18,
    /// The curve P-256.
    Ecp256 = 19,
}

impl DhGroup {
    /// Every group, in the order of their numbers.
    pub const ALL: [Self; 6] = [
        Self::Modp2048,
        Self::Modp3072,
        Self::Modp4096,
        Self::Modp6144,
        Self::Modp8192,
        Self::Ecp256,
    ];

    /// Their names in scenarios, in the same order.
    pub const NAMES: [&str; 6] =
        ["modp2048", "modp3072", "modp4096", "modp6144", "modp8192", "ecp256"];

    /// The octets in a public value.
    pub fn public_len(self) -> usize {
        match self {
            Self::Modp2048 => 256,
            Self::Modp3072 => 384,
            Self::Modp4096 => 512,
            Self::Modp6144 => 768,
            Self::Modp8192 => 1024,
            Self::Ecp256 => 64,
        }
    }

    fn prime(self) -> Result<Option<BigNum>> {
        Ok(Some(match self {
            Self::Modp2048 => BigNum::get_rfc3526_prime_2048()?,
            Self::Modp3072 => BigNum::get_rfc3526_prime_3072()?,
            Self::Modp4096 => BigNum::get_rfc3526_prime_4096()?,
            Self::Modp6144 => BigNum::get_rfc3526_prime_6144()?,
            Self::Modp8192 => BigNum::get_rfc3526_prime_8192()?,
            Self::Ecp256 => return Ok(None),
        }))
    }
}

enum PrivateValue {
    Modular(Dh<Private>),
    OnCurve(EcKey<Private>),
}

/// One side's values for one exchange.
pub(crate) struct KeyExchange {
    private: PrivateValue,
    /// The body of its KE payload.
    pub(crate) public: Vec<u8>,
}

impl KeyExchange {
    pub(crate) fn new(group: DhGroup) -> Result<Self> {
        if let Some(prime) = group.prime()? {
            // OpenSSL knows these primes, and picks an exponent of twice the group's strength.
            let key = Dh::from_pqg(prime, None, BigNum::from_u32(2)?)?.generate_key()?;
            let public = key.public_key().to_vec_padded(group.public_len() as i32)?;
            return Ok(Self { private: PrivateValue::Modular(key), public });
        }
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
        let key = EcKey::generate(&curve)?;
        let form = PointConversionForm::UNCOMPRESSED;
        let point = key.public_key().to_bytes(&curve, form, &mut *BigNumContext::new()?)?;
        Ok(Self { private: PrivateValue::OnCurve(key), public: point[1..].into() })
    }

    /// The secret that it shares with the side whose public value this is.
    pub(crate) fn shared_secret(&self, peer: &[u8]) -> Result<Secret> {
        let invalid = || Error::Malformed("its public value is not in the group");
        if peer.len() != self.public.len() {
            return Err(invalid());
        }
        match &self.private {
            PrivateValue::Modular(key) => {
                let value = BigNum::from_slice(peer)?;
                if value >= *key.prime_p() {
                    return Err(invalid());
                }
                // OpenSSL refuses the secrets 0, 1 and p - 1, and leaves out leading zeros.
                let secret = Zeroizing::new(key.compute_key(&value).map_err(|_| invalid())?);
                let zeros = vec![0; peer.len() - secret.len()];
                Ok(Zeroizing::new([&zeros, &secret[..]].concat()))
            }
            PrivateValue::OnCurve(key) => {
                let octets = [&[UNCOMPRESSED], peer].concat();
                // This checks that it is on the curve, whose every point is in the group.
                let point = EcPoint::from_bytes(key.group(), &octets, &mut *BigNumContext::new()?)
                    .map_err(|_| invalid())?;
                let peer = PKey::from_ec_key(EcKey::from_public_key(key.group(), &point)?)?;
                let own = PKey::from_ec_key(key.clone())?;
                let mut deriver = Deriver::new(&own)?;
                deriver.set_peer_ex(&peer, false)?;
                Ok(Zeroizing::new(deriver.derive_to_vec()?))
            }
        }
    }
}

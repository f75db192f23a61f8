//! Making keys, and reading them from their text: hex for a symmetric key, PEM for a signature.

use openssl::ec::{EcGroup, EcKey};
use openssl::nid::Nid;
use openssl::pkey::{Id, PKey, Private};
use openssl::rsa::Rsa;
use ring::rand::{SecureRandom, SystemRandom};
use triptime_settings::Secret;
use zeroize::Zeroizing;

use crate::{Algorithm, Error, Result};

/// Fills `octets` from the system's generator.
pub fn randomize(octets: &mut [u8]) -> Result<()> {
    SystemRandom::new()
        .fill(octets)
        .map_err(|_| Error::Unavailable("the system's random generator failed"))
}

pub(crate) fn generate(algorithm: Algorithm, bits: usize) -> Result<Secret> {
    let pair = match algorithm {
        Algorithm::Hmac(_)
        | Algorithm::Gmac(_)
        | Algorithm::Gcm
        | Algorithm::Salsa20Poly1305 { .. } => {
            let mut octets = Zeroizing::new(vec![0; bits / 8]);
            randomize(&mut octets)?;
            return Ok((hex::encode(&octets) + "\n").into_bytes().into());
        }
        Algorithm::RsaPss | Algorithm::RsaPkcs1 => PKey::from_rsa(Rsa::generate(bits as u32)?)?,
        Algorithm::EcdsaP256 => {
            let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
            PKey::from_ec_key(EcKey::generate(&curve)?)?
        }
        Algorithm::Ed25519 => PKey::generate_ed25519()?,
    };
    Ok(pair.private_key_to_pem_pkcs8()?.into())
}

/// The length of the key in `text`, which must suit `algorithm`.
pub(crate) fn bits(algorithm: Algorithm, text: &Secret) -> Result<usize> {
    if algorithm.is_symmetric() {
        return Ok(symmetric(text)?.len() * 8);
    }
    let pair = private(text)?;
    let (suits, wanted) = match algorithm {
        Algorithm::Ed25519 => (pair.id() == Id::ED25519, "an Ed25519"),
        Algorithm::EcdsaP256 => {
            let curve = pair.ec_key().ok().and_then(|key| key.group().curve_name());
            (curve == Some(Nid::X9_62_PRIME256V1), "a P-256")
        }
        _ => (pair.id() == Id::RSA, "an RSA"),
    };
    if !suits {
        return Err(Error::BadKey(format!("it is not {wanted} key")));
    }
    Ok(pair.bits() as usize)
}

pub(crate) fn symmetric(text: &Secret) -> Result<Zeroizing<Vec<u8>>> {
    let text = str::from_utf8(text.expose())
        .ok()
        .ok_or_else(|| Error::BadKey("it is not hex in UTF-8 text; save it as UTF-8".into()))?;
    let text = text.trim_start().trim_start_matches("0x").trim_start_matches("0X");
    let digits: Zeroizing<String> =
        Zeroizing::new(text.chars().filter(|c| !c.is_whitespace() && !":-".contains(*c)).collect());
    // hex's own error would quote a character of the key.
    let octets = hex::decode(&*digits)
        .ok()
        .ok_or_else(|| Error::BadKey("it is not an even number of hex digits".into()))?;
    Ok(Zeroizing::new(octets))
}

pub(crate) fn private(text: &Secret) -> Result<PKey<Private>> {
    // An empty passphrase keeps OpenSSL from asking for one on the terminal.
    let pair = PKey::private_key_from_pem_passphrase(text.expose(), b"");
    pair.ok().ok_or_else(|| Error::BadKey("it is not an unencrypted private key in PEM".into()))
}

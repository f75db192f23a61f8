//! HMAC and GMAC from the RustCrypto crates.
//!
//! A trip follows silence, and then each page of code that it touches costs more than the arithmetic.
//! These crates have no layers of dispatch, and so touch the fewest.

use aes_gcm::aead::AeadInOut;
use aes_gcm::{Aes128Gcm, Aes256Gcm};
use hmac::{KeyInit, Mac};
use sha2::Sha256;

use crate::{Error, Result};

/// HMAC-SHA256, with the hash's two states computed once.
pub(crate) struct Hmac(hmac::Hmac<Sha256>);

impl Hmac {
    pub(crate) fn new(key: &[u8]) -> Result<Self> {
        expand(key).map(Self)
    }

    #[inline]
    pub(crate) fn tag(&self, message: &[u8]) -> [u8; 32] {
        let mut state = self.0.clone();
        state.update(message);
        state.finalize().into_bytes().into()
    }
}

/// AES-GMAC with a 96-bit IV.
pub(crate) enum Gmac {
    Aes128(Aes128Gcm),
    Aes256(Aes256Gcm),
}

impl Gmac {
    pub(crate) fn new(key: &[u8]) -> Result<Self> {
        if key.len() == 16 { expand(key).map(Self::Aes128) } else { expand(key).map(Self::Aes256) }
    }

    pub(crate) fn tag(&self, message: &[u8], iv: &[u8]) -> Result<[u8; 16]> {
        let (nonce, no_payload) = (<[u8; 12]>::try_from(iv)?.into(), (&mut [][..]).into());
        let tag = match self {
            Self::Aes128(cipher) => cipher.encrypt_inout_detached(&nonce, message, no_payload),
            Self::Aes256(cipher) => cipher.encrypt_inout_detached(&nonce, message, no_payload),
        };
        tag.map(Into::into).map_err(|_| Error::Backend("the message is too long for GMAC"))
    }
}

fn expand<Expanded: KeyInit>(key: &[u8]) -> Result<Expanded> {
    Expanded::new_from_slice(key)
        .map_err(|_| Error::BadKey(format!("a key has {} bits", key.len() * 8)))
}

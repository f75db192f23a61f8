//! HMAC and GMAC under an expanded key.

use anyhow::{Result, anyhow};
use openssl::cipher::Cipher;
use openssl::cipher_ctx::CipherCtx;
use ring::{aead, hmac};
use triptime_transport::Secret;

use crate::openssl_hmac::HmacSha256;
use crate::{Algorithm, Backend, Protection, key};

/// Room for the longest untruncated tag.
pub(crate) type FullTag = [u8; 32];

const GMAC_LEN: usize = 16;

pub(crate) enum Mac {
    RingHmac(Box<hmac::Key>),
    RingGmac(Box<aead::LessSafeKey>),
    OpenSslHmac(HmacSha256),
    OpenSslGmac(CipherCtx),
}

impl Mac {
    pub(crate) fn new(protection: &Protection, secret: &Secret) -> Result<Self> {
        let key = key::symmetric(secret)?;
        let hmac = matches!(protection.algorithm, Algorithm::Hmac(_));
        Ok(match (protection.backend, hmac) {
            (Backend::Ring, true) => Self::RingHmac(hmac::Key::new(hmac::HMAC_SHA256, &key).into()),
            (Backend::OpenSsl, true) => Self::OpenSslHmac(HmacSha256::new(&key)?),
            (Backend::Ring, false) => {
                let aes = if key.len() == 16 { &aead::AES_128_GCM } else { &aead::AES_256_GCM };
                let key = aead::UnboundKey::new(aes, &key).map_err(|_| anyhow!("bad AES key"))?;
                Self::RingGmac(aead::LessSafeKey::new(key).into())
            }
            (Backend::OpenSsl, false) => {
                let aes =
                    if key.len() == 16 { Cipher::aes_128_gcm() } else { Cipher::aes_256_gcm() };
                let mut context = CipherCtx::new()?;
                context.encrypt_init(Some(aes), Some(&key), None)?;
                context.set_iv_length(protection.iv_len)?;
                Self::OpenSslGmac(context)
            }
        })
    }

    /// The untruncated tag. `iv` must have the protection's length.
    pub(crate) fn compute(&mut self, message: &[u8], iv: &[u8]) -> Result<FullTag> {
        let mut tag = FullTag::default();
        match self {
            Self::RingHmac(key) => tag.copy_from_slice(hmac::sign(key, message).as_ref()),
            Self::OpenSslHmac(context) => context.tag(message, &mut tag)?,
            Self::RingGmac(key) => {
                let sealed = aead::Nonce::try_assume_unique_for_key(iv).and_then(|nonce| {
                    key.seal_in_place_separate_tag(nonce, aead::Aad::from(message), &mut [])
                });
                let sealed = sealed.map_err(|_| anyhow!("ring refused the IV"))?;
                tag[..GMAC_LEN].copy_from_slice(sealed.as_ref());
            }
            Self::OpenSslGmac(context) => {
                context.encrypt_init(None, None, Some(iv))?;
                context.cipher_update(message, None)?;
                context.cipher_final(&mut [])?;
                context.tag(&mut tag[..GMAC_LEN])?;
            }
        }
        Ok(tag)
    }
}

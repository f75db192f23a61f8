//! The MACs and ciphers under an expanded key.

use constant_time_eq::constant_time_eq;
use openssl::cipher::Cipher;
use openssl::cipher_ctx::CipherCtx;
use openssl::hash::MessageDigest;
use ring::{aead, hmac};

use crate::openssl_hmac::Hmac;
use crate::sodium::{self, KeyStream};
use crate::{Algorithm, Backend, Error, Protection, Result, rustcrypto};

/// Room for the longest untruncated tag.
pub(crate) type FullTag = [u8; 32];

/// Of GCM and of Poly1305.
const SHORT_TAG: usize = 16;

pub(crate) struct Symmetric {
    key_len: usize,
    expanded: Expanded,
}

enum Expanded {
    RingHmac(Box<hmac::Key>),
    RingGcm(Box<aead::LessSafeKey>),
    OpenSslHmac(Hmac),
    OpenSslGcm(CipherCtx),
    RustCryptoHmac(rustcrypto::Hmac),
    RustCryptoGmac(Box<rustcrypto::Gmac>),
    Salsa20(sodium::Key),
}

impl Symmetric {
    pub(crate) fn new(protection: Protection, key: &[u8]) -> Result<Self> {
        let expanded = match (protection.backend, protection.algorithm) {
            (Backend::Libsodium, _) => Expanded::Salsa20(sodium::Key::new(key)?),
            (Backend::RustCrypto, Algorithm::Hmac(_)) => {
                Expanded::RustCryptoHmac(rustcrypto::Hmac::new(key)?)
            }
            (Backend::RustCrypto, _) => {
                Expanded::RustCryptoGmac(rustcrypto::Gmac::new(key)?.into())
            }
            (Backend::Ring, Algorithm::Hmac(_)) => Expanded::RingHmac(ring_hmac(key).into()),
            (Backend::Ring, _) => Expanded::RingGcm(ring_gcm(key)?.into()),
            (Backend::OpenSsl, Algorithm::Hmac(_)) => {
                Expanded::OpenSslHmac(Hmac::new(MessageDigest::sha256(), key)?)
            }
            (Backend::OpenSsl, _) => {
                let aes =
                    if key.len() == 16 { Cipher::aes_128_gcm() } else { Cipher::aes_256_gcm() };
                let mut context = CipherCtx::new()?;
                context.encrypt_init(Some(aes), Some(key), None)?;
                context.set_iv_length(protection.iv_len)?;
                Expanded::OpenSslGcm(context)
            }
        };
        Ok(Self { key_len: key.len(), expanded })
    }

    /// Expands another key of the same length in the same memory. OpenSSL's HMAC alone allocates
    /// for this.
    pub(crate) fn rekey(&mut self, key: &[u8]) -> Result<()> {
        if key.len() != self.key_len {
            return Err(Error::BadKey(format!("a group key has {} bits", key.len() * 8)));
        }
        match &mut self.expanded {
            Expanded::RingHmac(old) => **old = ring_hmac(key),
            Expanded::RingGcm(old) => **old = ring_gcm(key)?,
            Expanded::OpenSslHmac(context) => context.rekey(key)?,
            Expanded::OpenSslGcm(context) => context.encrypt_init(None, Some(key), None)?,
            Expanded::RustCryptoHmac(old) => *old = rustcrypto::Hmac::new(key)?,
            Expanded::RustCryptoGmac(old) => **old = rustcrypto::Gmac::new(key)?,
            Expanded::Salsa20(old) => *old = sodium::Key::new(key)?,
        }
        Ok(())
    }

    /// The untruncated tag. Here and below, `iv` must have the protection's length.
    #[inline]
    pub(crate) fn mac(&mut self, message: &[u8], iv: &[u8]) -> Result<FullTag> {
        let mut tag = FullTag::default();
        match &mut self.expanded {
            Expanded::RustCryptoHmac(key) => tag = key.tag(message),
            Expanded::RustCryptoGmac(key) => {
                tag[..SHORT_TAG].copy_from_slice(&key.tag(message, iv)?)
            }
            Expanded::RingHmac(key) => tag.copy_from_slice(hmac::sign(key, message).as_ref()),
            Expanded::OpenSslHmac(context) => context.tag(&[message], &mut tag)?,
            Expanded::RingGcm(_) | Expanded::OpenSslGcm(_) => {
                return self.gcm(message, &mut [], iv);
            }
            Expanded::Salsa20(key) => {
                tag[..SHORT_TAG].copy_from_slice(&KeyStream::new(key, iv)?.tag(message));
            }
        }
        Ok(tag)
    }

    /// Encrypts from `payload_at` on, and returns the tag over the whole.
    pub(crate) fn encrypt(
        &mut self,
        message: &mut [u8],
        payload_at: usize,
        iv: &[u8],
    ) -> Result<FullTag> {
        let Expanded::Salsa20(key) = &self.expanded else {
            let (header, payload) = message.split_at_mut(payload_at);
            return self.gcm(header, payload, iv);
        };
        let (stream, mut tag) = (KeyStream::new(key, iv)?, FullTag::default());
        stream.apply(&mut message[payload_at..]);
        tag[..SHORT_TAG].copy_from_slice(&stream.tag(message));
        Ok(tag)
    }

    /// `None` if the tag is wrong.
    pub(crate) fn decrypt(
        &mut self,
        message: &mut [u8],
        payload_at: usize,
        iv: &[u8],
        tag: &[u8],
    ) -> Option<()> {
        let (header, payload) = message.split_at_mut(payload_at);
        match &mut self.expanded {
            Expanded::RingGcm(key) => {
                let nonce = aead::Nonce::try_assume_unique_for_key(iv).ok()?;
                let (header, tag) = (aead::Aad::from(&*header), tag.try_into().ok()?);
                key.open_in_place_separate_tag(nonce, header, tag, payload, 0..).ok().map(drop)
            }
            Expanded::OpenSslGcm(context) => {
                context.decrypt_init(None, None, Some(iv)).ok()?;
                context.cipher_update(header, None).ok()?;
                context.cipher_update_inplace(payload, payload.len()).ok()?;
                context.set_tag(tag).ok()?;
                context.cipher_final(&mut []).ok().map(drop)
            }
            Expanded::Salsa20(key) => {
                let stream = KeyStream::new(key, iv).ok()?;
                constant_time_eq(&stream.tag(message), tag)
                    .then(|| stream.apply(&mut message[payload_at..]))
            }
            Expanded::RingHmac(_)
            | Expanded::OpenSslHmac(_)
            | Expanded::RustCryptoHmac(_)
            | Expanded::RustCryptoGmac(_) => None,
        }
    }

    /// GMAC is this without a payload.
    fn gcm(&mut self, header: &[u8], payload: &mut [u8], iv: &[u8]) -> Result<FullTag> {
        let mut tag = FullTag::default();
        match &mut self.expanded {
            Expanded::RingGcm(key) => {
                let sealed = aead::Nonce::try_assume_unique_for_key(iv).and_then(|nonce| {
                    key.seal_in_place_separate_tag(nonce, aead::Aad::from(header), payload)
                });
                let sealed = sealed.map_err(|_| Error::Backend("ring refused the IV"))?;
                tag[..SHORT_TAG].copy_from_slice(sealed.as_ref());
            }
            Expanded::OpenSslGcm(context) => {
                context.encrypt_init(None, None, Some(iv))?;
                context.cipher_update(header, None)?;
                if !payload.is_empty() {
                    context.cipher_update_inplace(payload, payload.len())?;
                }
                context.cipher_final(&mut [])?;
                context.tag(&mut tag[..SHORT_TAG])?;
            }
            _ => return Err(Error::Unsupported("this scheme does not encrypt")),
        }
        Ok(tag)
    }
}

fn ring_hmac(key: &[u8]) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, key)
}

fn ring_gcm(key: &[u8]) -> Result<aead::LessSafeKey> {
    let aes = if key.len() == 16 { &aead::AES_128_GCM } else { &aead::AES_256_GCM };
    let key = aead::UnboundKey::new(aes, key).map_err(|_| Error::BadKey("bad AES key".into()))?;
    Ok(aead::LessSafeKey::new(key))
}

//! The ciphers and MACs of IPsec, under expanded keys. None allocates for a packet.

use std::sync::LazyLock;

use openssl::cipher::Cipher as Evp;
use openssl::cipher_ctx::CipherCtx;
use openssl::hash::MessageDigest;
use openssl::provider::Provider;
use ring::{aead, hkdf};
use zeroize::Zeroizing;

use crate::openssl_hmac::Hmac;
use crate::{Error, Result};

/// The hash of an HMAC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Hash {
    Md5,
    Sha1,
    Sha256,
}

impl Hash {
    /// The octets of its key, which are those of its output.
    pub fn key_len(self) -> usize {
        self.digest().size()
    }

    /// The octets of its output that are sent (RFC 2403, 2404 and 4868).
    pub fn icv_len(self) -> usize {
        if self == Self::Sha256 { 16 } else { 12 }
    }

    fn digest(self) -> MessageDigest {
        match self {
            Self::Md5 => MessageDigest::md5(),
            Self::Sha1 => MessageDigest::sha1(),
            Self::Sha256 => MessageDigest::sha256(),
        }
    }
}

/// A truncated HMAC.
pub struct Mac(Hmac, Hash);

impl Mac {
    /// Expands a key.
    pub fn new(hash: Hash, key: &[u8]) -> Result<Self> {
        Ok(Self(Hmac::new(hash.digest(), key)?, hash))
    }

    /// The octets of its ICV.
    pub fn icv_len(&self) -> usize {
        self.1.icv_len()
    }

    /// The ICV over `parts`, followed by octets that mean nothing.
    pub fn compute(&mut self, parts: &[&[u8]]) -> Result<[u8; 32]> {
        let mut full = [0; 32];
        self.0.tag(parts, &mut full)?;
        Ok(full)
    }

    /// Whether `icv` is the right one.
    #[must_use]
    pub fn verify(&mut self, parts: &[&[u8]], icv: &[u8]) -> bool {
        icv.len() == self.icv_len()
            && self.compute(parts).is_ok_and(|right| openssl::memcmp::eq(&right[..icv.len()], icv))
    }
}

/// A block cipher in CBC mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    /// Single DES.
    Des,
    /// With three keys.
    TripleDes,
    /// With so many bits of key.
    Aes(usize),
}

impl Block {
    /// The octets of its key.
    pub fn key_len(self) -> usize {
        match self {
            Self::Des => 8,
            Self::TripleDes => 24,
            Self::Aes(bits) => bits / 8,
        }
    }

    /// The octets of a block, and so of an IV.
    pub fn size(self) -> usize {
        if matches!(self, Self::Aes(_)) { 16 } else { 8 }
    }
}

/// CBC in one direction, without padding.
pub struct Cbc {
    context: CipherCtx,
    encrypts: bool,
}

impl Cbc {
    /// Expands a key.
    pub fn new(block: Block, key: &[u8], encrypts: bool) -> Result<Self> {
        /// Single DES is only there, and only while it stays loaded.
        static LEGACY: LazyLock<Option<Provider>> =
            LazyLock::new(|| Provider::try_load(None, "legacy", true).ok());
        if block == Block::Des && LEGACY.is_none() {
            return Err(Error::Unavailable("OpenSSL's legacy provider does not load"));
        }
        let cipher = match block {
            Block::Des => Evp::des_cbc(),
            Block::TripleDes => Evp::des_ede3_cbc(),
            Block::Aes(128) => Evp::aes_128_cbc(),
            Block::Aes(192) => Evp::aes_192_cbc(),
            Block::Aes(_) => Evp::aes_256_cbc(),
        };
        let mut context = CipherCtx::new()?;
        match encrypts {
            true => context.encrypt_init(Some(cipher), Some(key), None)?,
            false => context.decrypt_init(Some(cipher), Some(key), None)?,
        }
        context.set_padding(false);
        Ok(Self { context, encrypts })
    }

    /// Works in place on the first `len` octets, which are whole blocks. OpenSSL's interface asks
    /// for a block's room after them, and leaves it alone.
    pub fn apply(&mut self, iv: &[u8], octets: &mut [u8], len: usize) -> Result<()> {
        match self.encrypts {
            true => self.context.encrypt_init(None, None, Some(iv))?,
            false => self.context.decrypt_init(None, None, Some(iv))?,
        }
        if self.context.cipher_update_inplace(octets, len)? != len {
            return Err(Error::Backend("not whole blocks"));
        }
        Ok(())
    }
}

/// A cipher that authenticates too, with a 96-bit nonce and a 16-octet tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combined {
    /// With 128 or 256 bits of key.
    AesGcm(usize),
    /// RFC 8439.
    ChaCha20Poly1305,
}

impl Combined {
    /// The octets of its tag.
    pub const TAG: usize = 16;

    /// The octets of its key.
    pub fn key_len(self) -> usize {
        self.algorithm().key_len()
    }

    fn algorithm(self) -> &'static aead::Algorithm {
        match self {
            Self::AesGcm(128) => &aead::AES_128_GCM,
            Self::AesGcm(_) => &aead::AES_256_GCM,
            Self::ChaCha20Poly1305 => &aead::CHACHA20_POLY1305,
        }
    }
}

/// One of those under a key.
pub struct Aead(Box<aead::LessSafeKey>);

impl Aead {
    /// Expands a key.
    pub fn new(cipher: Combined, key: &[u8]) -> Result<Self> {
        let key = aead::UnboundKey::new(cipher.algorithm(), key)
            .map_err(|_| Error::BadKey("ring refused the key".into()))?;
        Ok(Self(aead::LessSafeKey::new(key).into()))
    }

    /// Encrypts in place, and fills `tag`. The caller never repeats a nonce.
    pub fn seal(
        &self,
        nonce: [u8; 12],
        associated: &[u8],
        text: &mut [u8],
        tag: &mut [u8],
    ) -> Result<()> {
        let sealed = self.0.seal_in_place_separate_tag(
            aead::Nonce::assume_unique_for_key(nonce),
            aead::Aad::from(associated),
            text,
        );
        tag.copy_from_slice(sealed.map_err(|_| Error::Backend("ring could not encrypt"))?.as_ref());
        Ok(())
    }

    /// Decrypts in place what precedes the tag. Returns whether the tag is right.
    #[must_use]
    pub fn open(&self, nonce: [u8; 12], associated: &[u8], text_and_tag: &mut [u8]) -> bool {
        self.0
            .open_in_place(
                aead::Nonce::assume_unique_for_key(nonce),
                aead::Aad::from(associated),
                text_and_tag,
            )
            .is_ok()
    }
}

/// `len` octets of key for the purpose that `label` names, by HKDF-SHA-256.
pub fn derive(secret: &[u8], label: &[u8], len: usize) -> Result<Zeroizing<Vec<u8>>> {
    struct Length(usize);
    impl hkdf::KeyType for Length {
        fn len(&self) -> usize {
            self.0
        }
    }
    let (mut key, pseudorandom) =
        (Zeroizing::new(vec![0; len]), hkdf::Salt::new(hkdf::HKDF_SHA256, &[]).extract(secret));
    pseudorandom
        .expand(&[label], Length(len))
        .and_then(|expanded| expanded.fill(&mut key))
        .map_err(|_| Error::BadKey("too long a key".into()))?;
    Ok(key)
}

/// Fills `octets` from OpenSSL's generator, which the system's seeds. It needs no system call.
pub fn unpredictable(octets: &mut [u8]) -> Result<()> {
    Ok(openssl::rand::rand_bytes(octets)?)
}

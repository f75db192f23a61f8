//! The symmetric cryptography of every exchange: SHA-256, its HMAC, and AES in CBC mode.

use std::sync::OnceLock;

use openssl::cipher::Cipher;
use openssl::cipher_ctx::CipherCtx;
use openssl::sha::Sha256;
use openssl::symm::Mode;
use triptime_crypto::packet::{Hash, Mac};
use zeroize::Zeroizing;

use crate::isakmp::{Chain, Header};
use crate::{Error, Result};

pub(crate) const BLOCK_LEN: usize = 16;
pub(crate) const HASH_LEN: usize = 32;

pub(crate) type Block = [u8; BLOCK_LEN];
pub(crate) type Secret = Zeroizing<Vec<u8>>;

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut octets = [0; N];
    openssl::rand::rand_bytes(&mut octets)?;
    Ok(octets)
}

pub(crate) fn random_secret(len: usize) -> Result<Secret> {
    let mut octets = Zeroizing::new(vec![0; len]);
    openssl::rand::rand_priv_bytes(&mut octets)?;
    Ok(octets)
}

/// The hash of these parts, one after another.
pub(crate) fn hash(parts: &[&[u8]]) -> [u8; HASH_LEN] {
    let mut hasher = Sha256::new();
    parts.iter().for_each(|part| hasher.update(part));
    hasher.finish()
}

/// An IV, which is the start of the hash of these parts.
pub(crate) fn derive_iv(parts: &[&[u8]]) -> Block {
    let digest = hash(parts);
    std::array::from_fn(|index| digest[index])
}

/// IKE's pseudo-random function, under one key.
pub(crate) struct Prf(Secret);

impl Prf {
    pub(crate) fn new(key: &[u8]) -> Self {
        Self(Zeroizing::new(key.into()))
    }

    /// Its value for these parts, one after another.
    pub(crate) fn of(&self, parts: &[&[u8]]) -> Result<Secret> {
        let value = Zeroizing::new(Mac::new(Hash::Sha256, &self.0)?.compute(parts)?);
        Ok(Zeroizing::new(value.to_vec()))
    }

    /// Fails unless `claimed` is its value for these parts. `what` names the hash in the error.
    pub(crate) fn verify(&self, parts: &[&[u8]], claimed: &[u8], what: &'static str) -> Result<()> {
        let is_right = claimed.len() == HASH_LEN && openssl::memcmp::eq(&self.of(parts)?, claimed);
        is_right.then_some(()).ok_or(Error::NotAuthentic(what))
    }
}

/// A whole message of these payloads, which are filled with zeros to whole blocks and encrypted.
pub(crate) fn encrypt(header: Header, payloads: &Chain, key: &[u8], iv: &Block) -> Result<Vec<u8>> {
    let mut filled = payloads.octets.clone();
    filled.resize(payloads.octets.len().next_multiple_of(BLOCK_LEN), 0);
    let body = cbc(Mode::Encrypt, key, iv, &filled)?;
    Ok([&header.encode(body.len()), &body[..]].concat())
}

pub(crate) fn decrypt(body: &[u8], key: &[u8], iv: &Block) -> Result<Secret> {
    if body.is_empty() || !body.len().is_multiple_of(BLOCK_LEN) {
        return Err(Error::Malformed("its body is no whole number of cipher blocks"));
    }
    cbc(Mode::Decrypt, key, iv, body)
}

/// The last block of an encrypted message, which is the IV of the next.
pub(crate) fn last_block(encrypted: &[u8]) -> Block {
    encrypted.last_chunk().copied().unwrap_or_default()
}

fn cbc(mode: Mode, key: &[u8], iv: &Block, blocks: &[u8]) -> Result<Secret> {
    let (cipher, mut context) = (aes_cbc(key.len())?, CipherCtx::new()?);
    match mode {
        Mode::Encrypt => context.encrypt_init(Some(cipher), Some(key), Some(iv))?,
        Mode::Decrypt => context.decrypt_init(Some(cipher), Some(key), Some(iv))?,
    }
    context.set_padding(false);
    let mut output = Zeroizing::new(Vec::with_capacity(blocks.len() + BLOCK_LEN));
    context.cipher_update_vec(blocks, &mut output)?;
    Ok(output)
}

/// Each is looked up once, since OpenSSL takes longer for that than for a whole message.
fn aes_cbc(key_len: usize) -> Result<&'static Cipher> {
    static FETCHED: [OnceLock<Cipher>; 2] = [OnceLock::new(), OnceLock::new()];
    let (fetched, name) = match key_len {
        16 => (&FETCHED[0], "AES-128-CBC"),
        32 => (&FETCHED[1], "AES-256-CBC"),
        _ => return Err(Error::Malformed("a cipher key has neither 128 nor 256 bits")),
    };
    if let Some(cipher) = fetched.get() {
        return Ok(cipher);
    }
    let cipher = Cipher::fetch(None, name, None)?;
    Ok(fetched.get_or_init(|| cipher))
}

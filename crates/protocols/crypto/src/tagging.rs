//! The two objects on the measured path.

use constant_time_eq::constant_time_eq_n;
use triptime_settings::{Credentials, Secret};

use crate::signature::{Checker, Signer};
use crate::symmetric::{FullTag, Symmetric};
use crate::{Error, Protection, Result, key, sodium};

/// An IV that is never used twice under one key.
///
/// Many senders may share a key, so each starts at random and counts up from there. Salsa20's
/// is drawn afresh each time, as the study has it.
#[derive(Clone, Copy)]
pub struct Iv {
    octets: [u8; 16],
    len: usize,
}

impl Iv {
    /// A copy of a received one, unless it is longer than any scheme's.
    pub fn copied(iv: &[u8]) -> Option<Self> {
        let mut octets = [0; 16];
        octets[16usize.checked_sub(iv.len())?..].copy_from_slice(iv);
        Some(Self { octets, len: iv.len() })
    }
}

impl AsRef<[u8]> for Iv {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        &self.octets[self.octets.len() - self.len..]
    }
}

/// Something that can take another key without allocating.
pub trait Rekey {
    /// Expands `key` in place of its own.
    fn rekey(&mut self, key: &[u8]) -> Result<()>;
}

enum Keyed<Asymmetric> {
    Symmetric(Symmetric),
    Signature(Asymmetric),
}

impl<Asymmetric> Keyed<Asymmetric> {
    fn rekey(&mut self, key: &[u8]) -> Result<()> {
        let Self::Symmetric(symmetric) = self else {
            return Err(Error::Unsupported("a signature has no group key"));
        };
        symmetric.rekey(key)
    }
}

/// Computes tags, and encrypts.
pub struct Protector {
    protection: Protection,
    keyed: Keyed<Signer>,
    iv: Iv,
}

impl Protector {
    pub(crate) fn new(protection: Protection, secret: &Secret) -> Result<Self> {
        let keyed = if protection.algorithm.is_symmetric() {
            Keyed::Symmetric(Symmetric::new(protection, &key::symmetric(secret)?)?)
        } else {
            Keyed::Signature(Signer::new(&protection, secret)?)
        };
        let mut iv = Iv { octets: [0; 16], len: protection.iv_len };
        key::randomize(&mut iv.octets)?;
        Ok(Self { protection, keyed, iv })
    }

    /// What it computes.
    #[inline]
    pub fn protection(&self) -> &Protection {
        &self.protection
    }

    /// The IV for the next frame; empty if the algorithm takes none.
    #[inline]
    pub fn next_iv(&mut self) -> Iv {
        if self.protection.algorithm.is_salsa() {
            sodium::randomize(&mut self.iv.octets);
        } else {
            self.iv.octets = u128::from_be_bytes(self.iv.octets).wrapping_add(1).to_be_bytes();
        }
        self.iv
    }

    /// Fills `tag`, which has the protection's [length](Protection::tag_len). A scheme that
    /// encrypts does so in place, from `payload_at` on.
    #[inline]
    pub fn protect(
        &mut self,
        message: &mut [u8],
        payload_at: usize,
        iv: &Iv,
        tag: &mut [u8],
    ) -> Result<()> {
        let full = match &mut self.keyed {
            Keyed::Signature(signer) => return signer.sign(message, tag),
            Keyed::Symmetric(keyed) if self.protection.algorithm.encrypts() => {
                keyed.encrypt(message, payload_at, iv.as_ref())?
            }
            Keyed::Symmetric(keyed) => keyed.mac(message, iv.as_ref())?,
        };
        tag.copy_from_slice(&full[..tag.len()]);
        Ok(())
    }
}

impl Rekey for Protector {
    fn rekey(&mut self, key: &[u8]) -> Result<()> {
        self.keyed.rekey(key)
    }
}

/// Checks tags, and decrypts.
pub struct Verifier {
    protection: Protection,
    keyed: Keyed<Checker>,
}

impl Verifier {
    pub(crate) fn new(protection: Protection, secret: &Secret) -> Result<Self> {
        let keyed = if protection.algorithm.is_symmetric() {
            Keyed::Symmetric(Symmetric::new(protection, &key::symmetric(secret)?)?)
        } else {
            Keyed::Signature(Checker::new(&protection, secret)?)
        };
        Ok(Self { protection, keyed })
    }

    /// What it checks.
    #[inline]
    pub fn protection(&self) -> &Protection {
        &self.protection
    }

    /// Whether `tag` is right, for a scheme that does not encrypt.
    #[must_use]
    #[inline]
    pub fn verify(&mut self, message: &[u8], iv: &[u8], tag: &[u8]) -> bool {
        self.has_lengths(iv, tag)
            && match &mut self.keyed {
                Keyed::Symmetric(keyed) => {
                    keyed.mac(message, iv).is_ok_and(|right| begins_with(&right, tag))
                }
                Keyed::Signature(checker) => checker.check(message, tag),
            }
    }

    /// Verifies a tag under any scheme. One that encrypts leaves the plaintext in place, from
    /// `payload_at` on. After a wrong tag, those octets mean nothing.
    #[must_use]
    pub fn open(&mut self, message: &mut [u8], payload_at: usize, iv: &[u8], tag: &[u8]) -> bool {
        let has_lengths = self.has_lengths(iv, tag);
        match &mut self.keyed {
            Keyed::Symmetric(keyed) if self.protection.algorithm.encrypts() => {
                has_lengths && keyed.decrypt(message, payload_at, iv, tag).is_some()
            }
            _ => self.verify(message, iv, tag),
        }
    }

    /// The sender does not get to choose them.
    #[inline]
    fn has_lengths(&self, iv: &[u8], tag: &[u8]) -> bool {
        tag.len() == self.protection.tag_len() && iv.len() == self.protection.iv_len
    }
}

/// Whether `tag` is the beginning of the right one. The time does not depend on where they differ.
#[inline]
fn begins_with(right: &FullTag, tag: &[u8]) -> bool {
    let mut completed = *right;
    completed[..tag.len()].copy_from_slice(tag);
    constant_time_eq_n(&completed, right)
}

impl Rekey for Verifier {
    fn rekey(&mut self, key: &[u8]) -> Result<()> {
        self.keyed.rekey(key)
    }
}

impl Protection {
    /// Expands the cell's key for tagging.
    pub fn protector(&self, credentials: &Credentials) -> Result<Protector> {
        Protector::new(*self, self.checked(credentials.key(self.key_name())?)?)
    }

    /// Expands a key that the verifier does not hold, for tagging a forgery.
    pub fn impostor(&self, credentials: &Credentials) -> Result<Protector> {
        Protector::new(*self, self.checked(credentials.decoy(self.key_name())?)?)
    }

    /// Expands the cell's key for checking.
    pub fn verifier(&self, credentials: &Credentials) -> Result<Verifier> {
        Verifier::new(*self, self.checked(credentials.key(self.key_name())?)?)
    }
}

//! The two objects on the measured path.

use anyhow::Result;
use triptime_transport::Secret;

use crate::mac::Mac;
use crate::signature::{Checker, Signer};
use crate::{Protection, key};

/// An IV that is never used twice under one key.
///
/// Many senders may share a key, so each starts at random and counts up from there.
#[derive(Clone, Copy)]
pub struct Iv {
    octets: [u8; 16],
    len: usize,
}

impl AsRef<[u8]> for Iv {
    fn as_ref(&self) -> &[u8] {
        &self.octets[self.octets.len() - self.len..]
    }
}

enum Keyed<Asymmetric> {
    Mac(Mac),
    Signature(Asymmetric),
}

/// Computes tags.
pub struct Protector {
    protection: Protection,
    keyed: Keyed<Signer>,
    iv: Iv,
}

impl Protector {
    pub(crate) fn new(protection: Protection, secret: &Secret) -> Result<Self> {
        let keyed = if protection.algorithm.is_mac() {
            Keyed::Mac(Mac::new(&protection, secret)?)
        } else {
            Keyed::Signature(Signer::new(&protection, secret)?)
        };
        let mut iv = Iv { octets: [0; 16], len: protection.iv_len };
        key::randomize(&mut iv.octets)?;
        Ok(Self { protection, keyed, iv })
    }

    /// What it computes.
    pub fn protection(&self) -> &Protection {
        &self.protection
    }

    /// The IV for the next frame; empty if the algorithm takes none.
    pub fn next_iv(&mut self) -> Iv {
        self.iv.octets = u128::from_be_bytes(self.iv.octets).wrapping_add(1).to_be_bytes();
        self.iv
    }

    /// Fills `tag`, which has the protection's [length](Protection::tag_len).
    pub fn protect(&mut self, message: &[u8], iv: &Iv, tag: &mut [u8]) -> Result<()> {
        match &mut self.keyed {
            Keyed::Mac(mac) => {
                tag.copy_from_slice(&mac.compute(message, iv.as_ref())?[..tag.len()]);
            }
            Keyed::Signature(signer) => signer.sign(message, tag)?,
        }
        Ok(())
    }
}

/// Checks tags.
pub struct Verifier {
    protection: Protection,
    keyed: Keyed<Checker>,
}

impl Verifier {
    pub(crate) fn new(protection: Protection, secret: &Secret) -> Result<Self> {
        let keyed = if protection.algorithm.is_mac() {
            Keyed::Mac(Mac::new(&protection, secret)?)
        } else {
            Keyed::Signature(Checker::new(&protection, secret)?)
        };
        Ok(Self { protection, keyed })
    }

    /// What it checks.
    pub fn protection(&self) -> &Protection {
        &self.protection
    }

    /// Whether `tag` is right. The sender does not get to choose its length, nor the IV's.
    #[must_use]
    pub fn verify(&mut self, message: &[u8], iv: &[u8], tag: &[u8]) -> bool {
        if tag.len() != self.protection.tag_len() || iv.len() != self.protection.iv_len {
            return false;
        }
        match &mut self.keyed {
            Keyed::Mac(mac) => mac
                .compute(message, iv)
                .is_ok_and(|right| openssl::memcmp::eq(&right[..tag.len()], tag)),
            Keyed::Signature(checker) => checker.check(message, tag),
        }
    }
}

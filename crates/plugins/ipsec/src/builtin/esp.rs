//! ESP around one inner packet: SPI, sequence number, IV, ciphertext with its trailer, ICV.

use std::ops::Range;

use triptime_crypto::packet::{Aead, Cbc, Combined, Mac, unpredictable};
use triptime_measure::Refusal;
use triptime_plugin::{Encapsulation, Result};

use super::ip::IN_IP;
use super::sequence::Sequence;
use crate::association::{Association, SALT};
use crate::proposal::Esp;

const HEADER: usize = 8;
/// The padding's length, and the next header.
const TRAILER: usize = 2;

/// The sizes that a proposal gives the fields.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    iv: usize,
    /// What the ciphertext is a multiple of.
    block: usize,
    icv: usize,
}

impl Sizes {
    pub(super) fn of(esp: Esp) -> Self {
        match esp {
            Esp::Separate(Some(block), hash) => {
                Self { iv: block.size(), block: block.size(), icv: hash.icv_len() }
            }
            Esp::Separate(None, hash) => Self { iv: 0, block: 4, icv: hash.icv_len() },
            Esp::Combined(_) => Self { iv: 8, block: 4, icv: Combined::TAG },
        }
    }

    /// All that ESP puts around a packet.
    pub(super) fn encapsulation(self) -> Encapsulation {
        let fixed = Encapsulation::adding(HEADER + self.iv + self.icv);
        Encapsulation { trailer: TRAILER, block: self.block, ..fixed }
    }
}

enum Keyed {
    Separate(Option<Cbc>, Mac),
    Combined(Aead, [u8; SALT]),
}

/// CBC's IVs must be unpredictable. Drawing many at once makes each cheap.
struct Ivs(Box<[u8; 1024]>, usize);

impl Ivs {
    fn fill(&mut self, iv: &mut [u8]) -> Result<()> {
        if self.1 < iv.len() {
            unpredictable(&mut *self.0)?;
            self.1 = self.0.len();
        }
        self.1 -= iv.len();
        iv.copy_from_slice(&self.0[self.1..][..iv.len()]);
        Ok(())
    }
}

/// One direction.
pub(super) struct EspAssociation {
    spi: u32,
    sizes: Sizes,
    keyed: Keyed,
    ivs: Ivs,
    pub(super) sequence: Sequence,
}

impl EspAssociation {
    pub(super) fn new(esp: Esp, keys: &Association, esn: bool, sends: bool) -> Result<Self> {
        let keyed = match esp {
            Esp::Separate(block, hash) => Keyed::Separate(
                block.map(|cipher| Cbc::new(cipher, &keys.encryption, sends)).transpose()?,
                Mac::new(hash, &keys.integrity)?,
            ),
            Esp::Combined(cipher) => {
                let (key, salt) = keys.encryption.split_at(cipher.key_len());
                Keyed::Combined(Aead::new(cipher, key)?, salt.try_into()?)
            }
        };
        Ok(Self {
            spi: keys.spi,
            sizes: Sizes::of(esp),
            keyed,
            ivs: Ivs([0; 1024].into(), 0),
            sequence: Sequence::new(esn),
        })
    }

    /// Appends ESP around `inner`.
    pub(super) fn seal(&mut self, out: &mut Vec<u8>, inner: &[u8]) -> Result<()> {
        let (start, Sizes { iv, icv, .. }, number) =
            (out.len(), self.sizes, self.sequence.next()?.to_be_bytes());
        let end = start + self.sizes.encapsulation().around(inner.len());
        out.extend(self.spi.to_be_bytes());
        out.extend(&number[4..]);
        out.resize(out.len() + iv, 0);
        out.extend_from_slice(inner);
        let padding = (end - icv - TRAILER - out.len()) as u8;
        out.extend((1..=padding).chain([padding, IN_IP]));
        // With the room that CBC asks for.
        out.resize(end + 16, 0);

        let (head, rest) = out[start..].split_at_mut(HEADER + iv);
        let (text, unsent) = (end - icv - start - head.len(), self.sequence.unsent(&number));
        match &mut self.keyed {
            Keyed::Separate(cipher, mac) => {
                self.ivs.fill(&mut head[HEADER..])?;
                cipher
                    .as_mut()
                    .map(|cipher| cipher.apply(&head[HEADER..], rest, text))
                    .transpose()?;
                let full = mac.compute(&[head, &rest[..text], unsent])?;
                rest[text..][..icv].copy_from_slice(&full[..icv]);
            }
            Keyed::Combined(aead, salt) => {
                head[HEADER..].copy_from_slice(&number);
                let ((text, tag), (nonce, associated, length)) =
                    (rest.split_at_mut(text), combined_input(salt, head, unsent));
                aead.seal(nonce, &associated[..length], text, &mut tag[..icv])?;
            }
        }
        out.truncate(end);
        Ok(())
    }

    /// Checks and decrypts in place. Returns where the inner packet then lies.
    pub(super) fn open(&mut self, packet: &mut [u8]) -> Result<Range<usize>, Refusal> {
        let Sizes { iv, block, icv } = self.sizes;
        let text = packet
            .len()
            .checked_sub(HEADER + iv + icv)
            .filter(|&length| length > 0 && length.is_multiple_of(block))
            .ok_or(Refusal::Malformed)?;
        let (head, rest) = packet.split_at_mut(HEADER + iv);
        let number = self
            .sequence
            .admit(u32::from_be_bytes([head[4], head[5], head[6], head[7]]))
            .ok_or(Refusal::Stale)?;
        let octets = number.to_be_bytes();
        let unsent = self.sequence.unsent(&octets);
        let is_authentic = match &mut self.keyed {
            Keyed::Separate(cipher, mac) => {
                mac.verify(&[head, &rest[..text], unsent], &rest[text..])
                    && cipher.as_mut().is_none_or(|cipher| {
                        decrypt(cipher, &head[HEADER..], rest, text, block).is_ok()
                    })
            }
            Keyed::Combined(aead, salt) => {
                let (nonce, associated, length) = combined_input(salt, head, unsent);
                aead.open(nonce, &associated[..length], rest)
            }
        };
        if !is_authentic {
            return Err(Refusal::BadTag);
        }
        self.sequence.accept(number);

        let [ref padded @ .., padding, IN_IP] = rest[..text] else {
            return Err(Refusal::Malformed);
        };
        let inner = padded
            .len()
            .checked_sub(padding.into())
            .filter(|&at| padded[at..].iter().copied().eq(1..=padding));
        Ok(head.len()..head.len() + inner.ok_or(Refusal::Malformed)?)
    }
}

/// The ICV after the ciphertext may be shorter than the room that CBC asks for, so the last block
/// is decrypted apart.
fn decrypt(cipher: &mut Cbc, iv: &[u8], octets: &mut [u8], len: usize, block: usize) -> Result<()> {
    if octets.len() >= len + block {
        return Ok(cipher.apply(iv, octets, len)?);
    }
    let (mut last, at) = ([0; 32], len - block);
    last[..block].copy_from_slice(&octets[at..len]);
    cipher.apply(if at == 0 { iv } else { &octets[at - block..at] }, &mut last, block)?;
    cipher.apply(iv, octets, at)?;
    octets[at..len].copy_from_slice(&last[..block]);
    Ok(())
}

/// The nonce, and the associated data with its length (RFC 4106, 4 and 5).
fn combined_input(salt: &[u8; SALT], head: &[u8], unsent: &[u8]) -> ([u8; 12], [u8; 12], usize) {
    let (mut nonce, mut associated) = ([0; 12], [0; 12]);
    nonce[..SALT].copy_from_slice(salt);
    nonce[SALT..].copy_from_slice(&head[HEADER..]);
    let parts = head[..4].iter().chain(unsent).chain(&head[4..HEADER]);
    associated.iter_mut().zip(parts).for_each(|(place, octet)| *place = *octet);
    (nonce, associated, HEADER + unsent.len())
}

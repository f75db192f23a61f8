//! The IEC 62351-6 extension that follows a PDU on Ethernet.
//!
//! This module places the tag and says which octets it covers; it computes none. Length leaves the
//! extension out, Reserved1 holds its size, and Reserved2 a CRC of the words before it.
//! `docs/wire-formats.md` gives both layouts and how well each is attested.

use crate::ber::{self, Reader, Writer};
use crate::envelope::{Envelope, RESERVED1, RESERVED2, word};
use crate::{Error, Result};

const SIZE_MASK: u16 = 0x0fff;

const WRAPPER: u8 = 0xa0;
const RESERVED: u8 = 0xa1;
const PRIVATE: u8 = 0x82;
const SIGNATURE: u8 = 0x83;
const AUTHENTICATION: u8 = 0xa4;
const MAC: u8 = 0x85;

const VERSION: u8 = 0x80;
const TIME_OF_CURRENT_KEY: u8 = 0x81;
const TIME_TO_NEXT_KEY: u8 = 0x82;
const IV: u8 = 0x83;
const KEY_ID: u8 = 0x84;

/// Names a key, and through it the algorithm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyId(pub u32);

/// The 2020 edition's AuthenticationValue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Authentication<'a> {
    /// When the key came into use, in Unix seconds.
    pub time_of_current_key: u32,
    /// Seconds until the next key, or -1 if none is scheduled.
    pub time_to_next_key: i32,
    /// Empty, and left out, unless the algorithm takes one.
    pub iv: &'a [u8],
    /// The key that made the MAC.
    pub key_id: KeyId,
}

/// Which edition's extension a frame carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout<'a> {
    /// 2020: a MAC from the Ethertype through the AuthenticationValue.
    Mac(Authentication<'a>),
    /// 2007: a signature from the Ethertype through the PDU.
    Signature,
}

/// A received extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extension<'a> {
    /// Its edition and key fields.
    pub layout: Layout<'a>,
    /// The octets that the tag covers, as they arrived.
    pub covered: &'a [u8],
    /// The MAC or signature.
    pub tag: &'a [u8],
}

impl<'a> Extension<'a> {
    /// The envelope's extension, or `None` if Reserved1 announces none.
    #[inline]
    pub fn decode(envelope: &Envelope<'a>) -> Result<Option<Self>> {
        let Envelope { body, pdu_end } = *envelope;
        let size = usize::from(word(body, RESERVED1) & SIZE_MASK);
        if size == 0 {
            return Ok(None);
        }
        if word(body, RESERVED2) != crc(&body[..RESERVED1.end]) {
            return Err(Error::Invalid("Reserved2 CRC"));
        }
        let end = pdu_end + size;
        let mut outer = Reader::new(body.get(pdu_end..end).ok_or(Error::Truncated)?);
        let mut members = Reader::new(outer.required(WRAPPER)?);
        outer.finish()?;

        members.optional(RESERVED)?;
        members.optional(PRIVATE)?;
        let extension = match members.optional(AUTHENTICATION)? {
            Some(fields) => Self {
                layout: Layout::Mac(Authentication::decode(fields)?),
                covered: &body[..end - members.rest().len()],
                tag: members.required(MAC)?,
            },
            None => Self {
                layout: Layout::Signature,
                covered: &body[..pdu_end],
                tag: members.required(SIGNATURE)?,
            },
        };
        members.finish()?;
        Ok(Some(extension))
    }
}

/// Appends an extension to the unsecured body at `frame[body_start..]` and finishes the reserved
/// words. Returns the covered octets, and the place for the `tag_len` octets computed from them.
#[inline]
pub fn append<'a>(
    frame: &'a mut Vec<u8>,
    body_start: usize,
    layout: &Layout<'_>,
    tag_len: usize,
) -> (&'a mut [u8], &'a mut [u8]) {
    let pdu_end = frame.len();
    let mut tag_element = 0;
    frame.nested(WRAPPER, |out| {
        let tag = match layout {
            Layout::Mac(authentication) => {
                out.nested(AUTHENTICATION, |out| authentication.encode(out));
                MAC
            }
            Layout::Signature => SIGNATURE,
        };
        let start = out.len();
        out.header(tag, tag_len);
        out.resize(out.len() + tag_len, 0);
        tag_element = out.len() - start;
    });
    let size = frame.len() - pdu_end;

    let body = &mut frame[body_start..];
    let reserved1 = word(body, RESERVED1) | size as u16;
    body[RESERVED1].copy_from_slice(&reserved1.to_be_bytes());
    let checksum = crc(&body[..RESERVED1.end]);
    body[RESERVED2].copy_from_slice(&checksum.to_be_bytes());

    let uncovered = if *layout == Layout::Signature { size } else { tag_element };
    let (covered, rest) = body.split_at_mut(body.len() - uncovered);
    (covered, &mut rest[uncovered - tag_len..])
}

/// Makes the reserved words of a body that [`Envelope::decode`] took announce no extension. Returns the
/// size that they did announce.
pub fn unannounce(body: &mut [u8]) -> usize {
    let reserved1 = word(body, RESERVED1);
    body[RESERVED1].copy_from_slice(&(reserved1 & !SIZE_MASK).to_be_bytes());
    body[RESERVED2].fill(0);
    usize::from(reserved1 & SIZE_MASK)
}

/// CRC-16/X-25. It is computed without a table, since after silence each look into one is a cache miss.
#[inline]
fn crc(octets: &[u8]) -> u16 {
    !octets.iter().fold(u16::MAX, |remainder, &octet| {
        let low = octet ^ remainder as u8;
        let quotient = u16::from(low ^ low << 4);
        remainder >> 8 ^ quotient << 8 ^ quotient << 3 ^ quotient >> 4
    })
}

impl<'a> Authentication<'a> {
    #[inline]
    fn decode(content: &'a [u8]) -> Result<Self> {
        let mut fields = Reader::new(content);
        if ber::unsigned::<u32>(fields.required(VERSION)?)? != 1 {
            return Err(Error::Invalid("extension version"));
        }
        let authentication = Self {
            time_of_current_key: ber::unsigned(fields.required(TIME_OF_CURRENT_KEY)?)?,
            time_to_next_key: ber::signed(fields.required(TIME_TO_NEXT_KEY)?)?,
            iv: fields.optional(IV)?.unwrap_or_default(),
            key_id: KeyId(ber::unsigned(fields.required(KEY_ID)?)?),
        };
        fields.finish()?;
        Ok(authentication)
    }

    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        out.integer(VERSION, 1);
        out.integer(TIME_OF_CURRENT_KEY, self.time_of_current_key);
        out.integer(TIME_TO_NEXT_KEY, self.time_to_next_key);
        if !self.iv.is_empty() {
            out.element(IV, self.iv);
        }
        out.integer(KEY_ID, self.key_id.0);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_crc_is_that_of_the_catalogue() {
        let catalogue = crc::Crc::<u16>::new(&crc::CRC_16_IBM_SDLC);
        for number in 0..=u64::from(u16::MAX) {
            let octets = number.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes();
            assert_eq!(super::crc(&octets), catalogue.checksum(&octets));
        }
    }
}

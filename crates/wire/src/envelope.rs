//! What surrounds a GOOSE or Sampled Values PDU on Ethernet: the Ethertype, APPID, Length and the
//! two reserved words.

use std::ops::Range;

use crate::{Error, Result};

/// The octets between the Ethertype and the PDU. Length counts them.
pub const HEADER: usize = 8;

const ETHERTYPE: Range<usize> = 0..2;
const APPID: Range<usize> = 2..4;
const LENGTH: Range<usize> = 4..6;
pub(crate) const RESERVED1: Range<usize> = 6..8;
pub(crate) const RESERVED2: Range<usize> = 8..10;

const SIMULATION: u16 = 0x8000;

/// Identifies a stream on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AppId(pub u16);

/// A checked view of a frame's body.
#[derive(Clone, Copy, Debug)]
pub struct Envelope<'a> {
    pub(crate) body: &'a [u8],
    pub(crate) pdu_end: usize,
}

impl<'a> Envelope<'a> {
    /// Whether `body` belongs to this stream, however broken the rest of it is.
    pub fn matches(body: &[u8], ethertype: u16, appid: AppId) -> bool {
        body.len() >= APPID.end
            && word(body, ETHERTYPE) == ethertype
            && word(body, APPID) == appid.0
    }

    /// Checks Length against `body`, which starts at the Ethertype. Padding, a trailer or a
    /// security extension may follow the PDU.
    pub fn decode(body: &'a [u8]) -> Result<Self> {
        if body.len() < RESERVED2.end {
            return Err(Error::Truncated);
        }
        let pdu_end = APPID.start + usize::from(word(body, LENGTH));
        if pdu_end < RESERVED2.end {
            return Err(Error::Invalid("Length"));
        }
        if pdu_end > body.len() {
            return Err(Error::Truncated);
        }
        Ok(Self { body, pdu_end })
    }

    /// The stream's identifier.
    pub fn appid(&self) -> AppId {
        AppId(word(self.body, APPID))
    }

    /// The simulation bit of Reserved1.
    pub fn simulation(&self) -> bool {
        word(self.body, RESERVED1) & SIMULATION != 0
    }

    /// The BER-encoded PDU.
    pub fn pdu(&self) -> &'a [u8] {
        &self.body[RESERVED2.end..self.pdu_end]
    }
}

/// Appends an unsecured body around the PDU that `pdu` appends.
pub fn encode(
    out: &mut Vec<u8>,
    ethertype: u16,
    appid: AppId,
    simulation: bool,
    pdu: impl FnOnce(&mut Vec<u8>),
) {
    let start = out.len();
    for word in [ethertype, appid.0, 0, if simulation { SIMULATION } else { 0 }, 0] {
        out.extend(word.to_be_bytes());
    }
    pdu(out);
    let body = &mut out[start..];
    let length = (body.len() - APPID.start) as u16;
    body[LENGTH].copy_from_slice(&length.to_be_bytes());
}

pub(crate) fn word(body: &[u8], field: Range<usize>) -> u16 {
    u16::from_be_bytes([body[field.start], body[field.start + 1]])
}

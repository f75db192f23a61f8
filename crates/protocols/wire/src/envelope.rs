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

/// What a PDU is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// GOOSE.
    Goose,
    /// Sampled Values.
    Sv,
}

impl Service {
    /// What its frames begin with on Ethernet.
    #[inline]
    pub fn ethertype(self) -> u16 {
        match self {
            Self::Goose => crate::goose::ETHERTYPE,
            Self::Sv => crate::sv::ETHERTYPE,
        }
    }
}

/// What is said of a PDU outside it, on Ethernet and in a routed session alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    /// What it is.
    pub service: Service,
    /// Its stream.
    pub appid: AppId,
    /// Its values come from a test set.
    pub simulation: bool,
}

/// A checked view of a frame's body.
#[derive(Clone, Copy, Debug)]
pub struct Envelope<'a> {
    pub(crate) body: &'a [u8],
    pub(crate) pdu_end: usize,
}

impl<'a> Envelope<'a> {
    /// The stream that `body` belongs to, however broken the rest of it is.
    #[inline]
    pub fn stream_of(body: &[u8]) -> Option<(Service, AppId)> {
        let body = body.get(..APPID.end)?;
        let is_its = |service: &Service| service.ethertype() == word(body, ETHERTYPE);
        Some(([Service::Goose, Service::Sv].into_iter().find(is_its)?, AppId(word(body, APPID))))
    }

    /// Checks Length against `body`, which starts at the Ethertype. Padding, a trailer or a
    /// security extension may follow the PDU.
    #[inline]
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

    /// Its Ethertype, APPID and the simulation bit of Reserved1.
    #[inline]
    pub fn label(&self) -> Result<Label> {
        let (service, appid) = Self::stream_of(self.body).ok_or(Error::Invalid("Ethertype"))?;
        Ok(Label { service, appid, simulation: word(self.body, RESERVED1) & SIMULATION != 0 })
    }

    /// Whether any reserved bit but the simulation flag is set.
    pub fn has_reserved_bits(&self) -> bool {
        word(self.body, RESERVED1) & !SIMULATION != 0 || word(self.body, RESERVED2) != 0
    }

    /// Where in the body its PDU ends.
    pub fn pdu_end(&self) -> usize {
        self.pdu_end
    }

    /// The BER-encoded PDU.
    #[inline]
    pub fn pdu(&self) -> &'a [u8] {
        &self.body[RESERVED2.end..self.pdu_end]
    }
}

/// Appends an unsecured body around the PDU that `pdu` appends.
#[inline]
pub fn encode(out: &mut Vec<u8>, label: Label, pdu: impl FnOnce(&mut Vec<u8>)) {
    let (start, reserved1) = (out.len(), if label.simulation { SIMULATION } else { 0 });
    for word in [label.service.ethertype(), label.appid.0, 0, reserved1, 0] {
        out.extend(word.to_be_bytes());
    }
    pdu(out);
    let body = &mut out[start..];
    let length = (body.len() - APPID.start) as u16;
    body[LENGTH].copy_from_slice(&length.to_be_bytes());
}

#[inline]
pub(crate) fn word(body: &[u8], field: Range<usize>) -> u16 {
    u16::from_be_bytes([body[field.start], body[field.start + 1]])
}

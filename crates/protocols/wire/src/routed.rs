//! The session PDU that carries GOOSE and Sampled Values over UDP: version 1 of IEC TR 61850-90-5,
//! and version 2 of IEC 61850-8-1 Edition 2.1.
//!
//! Implementations disagree on nearly every length in it. The reader therefore finds fields by the
//! version and the IV's size, and takes each PDU's size from the PDU. `docs/wire-formats.md` has
//! the layouts.

use std::ops::Range;

use crate::ber::Reader;
use crate::envelope::{AppId, Envelope, Label, Service};
use crate::extension::{Authentication, KeyId};
use crate::{Error, Result};

/// The UDP port.
pub const PORT: u16 = 102;
/// The most octets that the trailer's one size octet can announce.
pub const MAX_TAG: usize = 255;

/// Connectionless transport, from RFC 1240.
const PREFIX: [u8; 2] = [0x01, 0x40];
const SESSIONS: Range<u8> = 0xa0..0xa4;
const COMMON_HEADER: u8 = 0x80;
const SPDU_LENGTH: Range<usize> = 6..10;
const KEY_FIELDS: usize = 16;

const GOOSE: u8 = 0x81;
const SV: u8 = 0x82;
const TUNNEL: u8 = 0x83;
const MANAGEMENT: u8 = 0x84;
const PADDING: u8 = 0xaf;
const TRAILER: u8 = 0x85;

/// The header's version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// It names the algorithms, and has no room for an IV.
    One {
        /// 0 for none, 1 and 2 for AES-128- and AES-256-GCM.
        encryption: u8,
        /// 0 for none, 1 to 3 for HMAC-SHA256-80, -128 and -256.
        mac: u8,
    },
    /// The KeyID implies the algorithms.
    Two,
}

/// Whose reading of the lengths, and of what a tag covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// That of the captured devices, and of most implementations.
    Devices,
    /// That of libiec61850 1.6.
    Libiec61850,
}

impl Dialect {
    fn covered_from(self) -> usize {
        if self == Self::Devices { PREFIX.len() } else { 0 }
    }
}

/// What precedes the payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    /// Which layout.
    pub version: Version,
    /// One higher for each datagram.
    pub number: u32,
    /// The key's fields, as on Ethernet. The time to the next key is in seconds in both versions.
    pub key: Authentication<'a>,
}

/// The parts of a datagram that protection works on.
pub struct Protected<'a> {
    /// What the tag covers: the header, then the payload.
    pub covered: &'a mut [u8],
    /// Where in those the payload begins.
    pub payload_at: usize,
    /// The tag. Empty if there is no trailer.
    pub tag: &'a mut [u8],
}

/// Where the parts of a datagram lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parts {
    /// The elements, which may be encrypted.
    pub payload: Range<usize>,
    covered_end: usize,
    tag: Range<usize>,
}

impl Parts {
    /// Divides the datagram that these were found in.
    pub fn split<'a>(&self, datagram: &'a mut [u8], dialect: Dialect) -> Protected<'a> {
        let (from, (before, tag)) = (dialect.covered_from(), datagram.split_at_mut(self.tag.start));
        Protected {
            covered: &mut before[from..self.covered_end],
            payload_at: self.payload.start - from,
            tag: &mut tag[..self.tag.len()],
        }
    }

    /// Whether a tag follows the payload.
    pub fn has_tag(&self) -> bool {
        !self.tag.is_empty()
    }
}

/// Makes `out` a datagram around the PDU that `pdu` appends, with zeros for a tag of `tag_len`.
pub fn encode(
    out: &mut Vec<u8>,
    dialect: Dialect,
    header: &Header<'_>,
    label: Label,
    tag_len: usize,
    pdu: impl FnOnce(&mut Vec<u8>),
) -> Parts {
    let is_libs = dialect == Dialect::Libiec61850;
    let element = if label.service == Service::Goose { GOOSE } else { SV };
    let common = if header.version == Version::Two { 21 + header.key.iv.len() as u8 } else { 22 };
    let sizes = if is_libs { [24, COMMON_HEADER, 18] } else { [common + 2, COMMON_HEADER, common] };

    out.clear();
    out.extend(PREFIX);
    out.push(SESSIONS.start + (element & 0x0f));
    out.extend(sizes);
    out.extend([0; 4]);
    out.extend(header.number.to_be_bytes());
    out.extend([0, if header.version == Version::Two { 2 } else { 1 }]);
    let start = SPDU_LENGTH.start + usize::from(common) + 4;
    out.resize(start, 0);
    set_key(out, header.version, &header.key);

    out.extend([element, label.simulation.into()]);
    out.extend(label.appid.0.to_be_bytes());
    out.extend([0; 2]);
    let pdu_start = out.len();
    pdu(out);
    let payload = start..out.len();
    if tag_len > 0 {
        out.extend([TRAILER, if is_libs { 16 } else { tag_len as u8 }]);
        out.resize(out.len() + tag_len, 0);
    }

    let pdu_length = payload.end - pdu_start + if is_libs { 2 } else { 0 };
    let spdu_length = match (dialect, header.version) {
        (Dialect::Libiec61850, _) => payload.len() + 20,
        (Dialect::Devices, Version::One { .. }) => payload.end - SPDU_LENGTH.end,
        (Dialect::Devices, Version::Two) => out.len() - SPDU_LENGTH.end,
    };
    out[SPDU_LENGTH].copy_from_slice(&(spdu_length as u32).to_be_bytes());
    out[start - 4..start].copy_from_slice(&(payload.len() as u32).to_be_bytes());
    out[pdu_start - 2..pdu_start].copy_from_slice(&(pdu_length as u16).to_be_bytes());
    Parts { covered_end: payload.end, tag: out.len() - tag_len..out.len(), payload }
}

/// Writes the key fields of a datagram that was encoded with an IV of the same size.
pub fn set_key(datagram: &mut [u8], version: Version, key: &Authentication<'_>) {
    let mut rest = &mut datagram[KEY_FIELDS..];
    let mut put = |octets: &[u8]| {
        rest.split_off_mut(..octets.len())
            .into_iter()
            .for_each(|place| place.copy_from_slice(octets));
    };
    let left = match (version, key.time_to_next_key) {
        (Version::One { .. }, seconds @ 1..) => (seconds - 1) / 60 + 1,
        (_, seconds) => seconds,
    };
    put(&key.time_of_current_key.to_be_bytes());
    put(&i16::try_from(left).unwrap_or(i16::MAX).to_be_bytes());
    if let Version::One { encryption, mac } = version {
        put(&[encryption, mac]);
    }
    put(&key.key_id.0.to_be_bytes());
    if version == Version::Two {
        put(&[key.iv.len() as u8]);
        put(key.iv);
    }
}

/// Reads a datagram up to its payload, and finds its trailer.
pub fn decode(datagram: &[u8]) -> Result<(Header<'_>, Parts)> {
    let mut fields = Fields(datagram);
    let [prefix @ .., session, _, common, _] = fields.array::<6>()?;
    if prefix != PREFIX || !SESSIONS.contains(&session) || common != COMMON_HEADER {
        return Err(Error::Invalid("session header"));
    }
    fields.take(SPDU_LENGTH.len())?;
    let number = u32::from_be_bytes(fields.array()?);
    let version = u16::from_be_bytes(fields.array()?);
    let time_of_current_key = u32::from_be_bytes(fields.array()?);
    let mut time_to_next_key = i16::from_be_bytes(fields.array()?).into();
    let version = match version {
        1 => {
            let [encryption, mac] = fields.array()?;
            time_to_next_key *= if time_to_next_key > 0 { 60 } else { 1 };
            Version::One { encryption, mac }
        }
        2 => Version::Two,
        _ => return Err(Error::Invalid("session version")),
    };
    let key_id = KeyId(u32::from_be_bytes(fields.array()?));
    let iv = if version == Version::Two { fields.sized()? } else { &[] };
    let payload_len = u32::from_be_bytes(fields.array()?) as usize;

    let at = |fields: &Fields<'_>| datagram.len() - fields.0.len();
    let start = at(&fields);
    fields.take(fields.true_length(payload_len))?;
    let payload = start..at(&fields);
    if fields.skip(PADDING) {
        fields.sized()?;
    }
    let covered_end = at(&fields);
    let tag = if fields.skip(TRAILER) { fields.tag()?.len() } else { 0 };

    let key = Authentication { time_of_current_key, time_to_next_key, iv, key_id };
    let parts = Parts { payload, covered_end, tag: datagram.len() - tag..datagram.len() };
    Ok((Header { version, number, key }, parts))
}

/// The GOOSE and SV PDUs in a payload that is in the clear, tunnelled ones included.
pub struct Elements<'a>(Fields<'a>);

impl<'a> Elements<'a> {
    /// Reads `payload` from its start.
    pub fn new(payload: &'a [u8]) -> Self {
        Self(Fields(payload))
    }

    /// `None` for a management PDU.
    fn take(&mut self) -> Result<Option<(Label, &'a [u8])>> {
        let fields = &mut self.0;
        let [kind, simulation, appid @ ..] = fields.array::<4>()?;
        // A tunnel's destination address and VLAN tag, then the length that none agree on.
        fields.take(if kind == TUNNEL { 12 } else { 2 })?;
        let service = match kind {
            GOOSE => Some(Service::Goose),
            SV => Some(Service::Sv),
            MANAGEMENT => None,
            TUNNEL => {
                let envelope = Envelope::decode(fields.0)?;
                fields.take(envelope.pdu_end)?;
                return Ok(Some((envelope.label()?, envelope.pdu())));
            }
            _ => return Err(Error::Unexpected(kind)),
        };
        let mut reader = Reader::new(fields.0);
        reader.any()?;
        let pdu = fields.take(fields.0.len() - reader.rest().len())?;
        let (appid, simulation) = (AppId(u16::from_be_bytes(appid)), simulation != 0);
        Ok(service.map(|service| (Label { service, appid, simulation }, pdu)))
    }
}

impl<'a> Iterator for Elements<'a> {
    type Item = Result<(Label, &'a [u8])>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.0.0.is_empty() {
            if let Some(element) = self.take().inspect_err(|_| self.0.0 = &[]).transpose() {
                return Some(element);
            }
        }
        None
    }
}

/// A cursor over fields of known sizes.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or(Error::Truncated)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| Error::Truncated)
    }

    /// A size octet, and that many octets.
    fn sized(&mut self) -> Result<&'a [u8]> {
        let [size] = self.array()?;
        self.take(size.into())
    }

    /// Passes over `marker`, if it comes next.
    fn skip(&mut self, marker: u8) -> bool {
        self.0.strip_prefix(&[marker]).map(|rest| self.0 = rest).is_some()
    }

    /// One implementation counts the payload length's own four octets. A length is taken to be its
    /// only if the payload cannot end where it says, and can end four octets earlier.
    fn true_length(&self, stated: usize) -> usize {
        let can_end = |at: usize| match self.0.get(at..) {
            Some([] | [0] | [PADDING, ..]) => true,
            Some([TRAILER, rest @ ..]) => Self(rest).tag().is_ok_and(|tag| !tag.is_empty()),
            _ => false,
        };
        stated
            .checked_sub(4)
            .filter(|&shorter| !can_end(stated) && can_end(shorter))
            .unwrap_or(stated)
    }

    /// Every tag has an even size, so an odd rest begins with a size octet. The 2011 traffic has
    /// none, and libiec61850 says 16 for 32.
    fn tag(&self) -> Result<&'a [u8]> {
        match self.0 {
            tag if tag.len().is_multiple_of(2) => Ok(tag),
            [16, tag @ ..] if tag.len() == 32 => Ok(tag),
            [size, tag @ ..] if usize::from(*size) == tag.len() => Ok(tag),
            _ => Err(Error::Invalid("tag size")),
        }
    }
}

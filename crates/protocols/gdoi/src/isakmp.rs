//! The header, payloads and attributes of ISAKMP (RFC 2408).

use std::net::IpAddr;

use zeroize::Zeroizing;

use crate::{Error, Notification, Result};

pub(crate) const HEADER_LEN: usize = 28;
pub(crate) const PAYLOAD_HEADER_LEN: usize = 4;
/// GDOI's domain of interpretation.
pub(crate) const DOI: u32 = 2;
const VERSION: u8 = 0x10;
const ENCRYPTED: u8 = 0x01;
/// No message has nearly so many payloads, and no payload so many attributes.
const MOST_ITEMS: usize = 64;

/// The types of exchange.
pub(crate) mod exchange {
    pub(crate) const MAIN_MODE: u8 = 2;
    pub(crate) const INFORMATIONAL: u8 = 5;
    pub(crate) const PULL: u8 = 32;
    pub(crate) const PUSH: u8 = 33;
    pub(crate) const PUSH_ACKNOWLEDGEMENT: u8 = 35;
}

/// The types of payload.
pub(crate) mod payload {
    pub(crate) const NONE: u8 = 0;
    pub(crate) const SA: u8 = 1;
    pub(crate) const PROPOSAL: u8 = 2;
    pub(crate) const TRANSFORM: u8 = 3;
    pub(crate) const KEY_EXCHANGE: u8 = 4;
    pub(crate) const IDENTITY: u8 = 5;
    pub(crate) const CERTIFICATE: u8 = 6;
    pub(crate) const HASH: u8 = 8;
    pub(crate) const SIGNATURE: u8 = 9;
    pub(crate) const NONCE: u8 = 10;
    pub(crate) const NOTIFY: u8 = 11;
    pub(crate) const SA_KEK: u8 = 15;
    pub(crate) const SA_TEK: u8 = 16;
    pub(crate) const KEY_DOWNLOAD: u8 = 17;
    pub(crate) const SEQUENCE: u8 = 18;
}

/// The initiator's cookie and then the responder's. For a push, they are the KEK's SPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cookies {
    pub(crate) initiator: [u8; 8],
    pub(crate) responder: [u8; 8],
}

impl Cookies {
    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(Self { initiator: reader.array()?, responder: reader.array()? })
    }

    pub(crate) fn octets(self) -> Vec<u8> {
        [self.initiator, self.responder].concat()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) cookies: Cookies,
    pub(crate) first_payload: u8,
    pub(crate) exchange: u8,
    pub(crate) is_encrypted: bool,
    pub(crate) message_id: u32,
}

impl Header {
    /// The header of a message whose body has this length.
    pub(crate) fn encode(self, body_len: usize) -> Vec<u8> {
        let flags = if self.is_encrypted { ENCRYPTED } else { 0 };
        let mut octets = self.cookies.octets();
        octets.extend([self.first_payload, VERSION, self.exchange, flags]);
        octets.extend(self.message_id.to_be_bytes());
        octets.extend(((HEADER_LEN + body_len) as u32).to_be_bytes());
        octets
    }
}

/// A datagram that has arrived.
#[derive(Clone, Copy)]
pub(crate) struct Message<'a> {
    pub(crate) header: Header,
    /// All that follows the header. It may be encrypted.
    pub(crate) body: &'a [u8],
}

impl<'a> Message<'a> {
    pub(crate) fn decode(datagram: &'a [u8]) -> Result<Self> {
        let mut reader = Reader(datagram);
        let cookies = Cookies::read(&mut reader)?;
        let [first_payload, version, exchange, flags] = reader.array()?;
        let message_id = reader.u32()?;
        if version != VERSION || reader.u32()? as usize != datagram.len() {
            return Err(Error::Malformed("its version or its length is wrong"));
        }
        let is_encrypted = flags & ENCRYPTED != 0;
        let header = Header { cookies, first_payload, exchange, is_encrypted, message_id };
        Ok(Self { header, body: reader.0 })
    }

    /// The payloads of a message that is not encrypted.
    pub(crate) fn clear_payloads(self) -> Result<Payloads<'a>> {
        if self.header.is_encrypted {
            return Err(Error::Unexpected);
        }
        Payloads::decode(self.header.first_payload, self.body)
    }
}

/// Payloads that are being written. Each names the type of the next.
#[derive(Default)]
pub(crate) struct Chain {
    pub(crate) first: u8,
    pub(crate) octets: Zeroizing<Vec<u8>>,
    last_at: Option<usize>,
}

impl Chain {
    pub(crate) fn of(kind: u8, body: &[u8]) -> Self {
        Self::default().and(kind, body)
    }

    #[must_use]
    pub(crate) fn and(mut self, kind: u8, body: &[u8]) -> Self {
        match self.last_at.replace(self.octets.len()) {
            Some(previous) => self.octets[previous] = kind,
            None => self.first = kind,
        }
        self.octets.extend([payload::NONE, 0]);
        self.octets.extend(((PAYLOAD_HEADER_LEN + body.len()) as u16).to_be_bytes());
        self.octets.extend(body);
        self
    }

    /// A whole message of these payloads, in the clear.
    pub(crate) fn in_clear(&self, cookies: Cookies, exchange: u8) -> Vec<u8> {
        let first_payload = self.first;
        let header =
            Header { cookies, first_payload, exchange, is_encrypted: false, message_id: 0 };
        [&header.encode(self.octets.len()), &self.octets[..]].concat()
    }
}

/// The payloads of a message, or those within a payload.
pub(crate) struct Payloads<'a> {
    /// Each one's type and body.
    pub(crate) list: Vec<(u8, &'a [u8])>,
    /// All of them with their headers, and without any filling after the last.
    pub(crate) octets: &'a [u8],
}

impl<'a> Payloads<'a> {
    pub(crate) fn decode(first: u8, octets: &'a [u8]) -> Result<Self> {
        let (mut reader, mut kind, mut list) = (Reader(octets), first, Vec::new());
        while kind != payload::NONE {
            let [next, _reserved] = reader.array()?;
            let body_len = usize::from(reader.u16()?).checked_sub(PAYLOAD_HEADER_LEN);
            let body_len = body_len.filter(|_| list.len() < MOST_ITEMS);
            list.push((
                kind,
                reader.take(body_len.ok_or(Error::Malformed("a payload's length"))?)?,
            ));
            kind = next;
        }
        Ok(Self { list, octets: &octets[..octets.len() - reader.0.len()] })
    }

    /// The bodies of those of this type.
    pub(crate) fn all(&self, wanted: u8) -> impl Iterator<Item = &'a [u8]> {
        self.list.iter().filter(move |(kind, _)| *kind == wanted).map(|&(_, body)| body)
    }

    /// The body of the first of this type.
    pub(crate) fn required(&self, wanted: u8) -> Result<&'a [u8]> {
        self.all(wanted).next().ok_or(Error::Malformed("a payload is missing"))
    }

    /// The nonce, which has 8 to 256 octets (RFC 2409, 5).
    pub(crate) fn nonce(&self) -> Result<&'a [u8]> {
        let nonce = Some(self.required(payload::NONCE)?);
        nonce.filter(|nonce| (8..=256).contains(&nonce.len())).ok_or(Error::Malformed("a nonce"))
    }

    /// The counter in the SEQ payload.
    pub(crate) fn sequence(&self) -> Result<u32> {
        Reader(self.required(payload::SEQUENCE)?).u32()
    }

    /// The first error that they notify.
    pub(crate) fn notified_error(&self) -> Option<Notification> {
        let code = |body: &[u8]| Some(Notification(Reader(body.get(6..)?).u16().ok()?));
        self.all(payload::NOTIFY).filter_map(code).find(|code| code.is_error())
    }
}

/// The body of a notify payload about the ISAKMP association itself.
pub(crate) fn notify_body(Notification(code): Notification) -> Vec<u8> {
    const ISAKMP_WITHOUT_SPI: [u8; 2] = [1, 0];
    [&DOI.to_be_bytes()[..], &ISAKMP_WITHOUT_SPI, &code.to_be_bytes()].concat()
}

/// The type of identity that an address is, and its octets.
pub(crate) fn address_identity(address: IpAddr) -> (u8, Vec<u8>) {
    match address {
        IpAddr::V4(address) => (1, address.octets().into()),
        IpAddr::V6(address) => (5, address.octets().into()),
    }
}

const SHORT_FORM: u16 = 0x8000;

/// Writes an attribute whose value has two octets.
pub(crate) fn short_attribute(out: &mut Vec<u8>, kind: u16, value: u16) {
    out.extend([SHORT_FORM | kind, value].into_iter().flat_map(u16::to_be_bytes));
}

/// Writes an attribute whose value has any length.
pub(crate) fn long_attribute(out: &mut Vec<u8>, kind: u16, value: &[u8]) {
    out.extend([kind, value.len() as u16].into_iter().flat_map(u16::to_be_bytes));
    out.extend(value);
}

/// Attributes in either form, each with its type.
pub(crate) struct Attributes<'a>(Vec<(u16, &'a [u8])>);

impl<'a> Attributes<'a> {
    pub(crate) fn decode(octets: &'a [u8]) -> Result<Self> {
        let (mut reader, mut list) = (Reader(octets), Vec::new());
        while !reader.0.is_empty() {
            if list.len() == MOST_ITEMS {
                return Err(Error::Malformed("it has too many attributes"));
            }
            let kind = reader.u16()?;
            let value_len = if kind & SHORT_FORM == 0 { reader.u16()?.into() } else { 2 };
            list.push((kind & !SHORT_FORM, reader.take(value_len)?));
        }
        Ok(Self(list))
    }

    pub(crate) fn octets(&self, wanted: u16) -> Option<&'a [u8]> {
        self.0.iter().find(|(kind, _)| *kind == wanted).map(|&(_, value)| value)
    }

    pub(crate) fn number(&self, wanted: u16) -> Option<u32> {
        let value = self.octets(wanted).filter(|value| value.len() <= 4)?;
        Some(value.iter().fold(0, |number, &octet| number << 8 | u32::from(octet)))
    }
}

/// What is left to read of some octets.
pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or(Error::Malformed("it is cut short"))
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    pub(crate) fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    pub(crate) fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    pub(crate) fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    /// A field whose length stands in the one octet before it.
    pub(crate) fn counted(&mut self) -> Result<&'a [u8]> {
        let count = self.u8()?;
        self.take(count.into())
    }
}

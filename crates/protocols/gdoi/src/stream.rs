//! How a group is named: by the stream that its keys protect (RFC 8052, 2.1).

use std::fmt;
use std::net::IpAddr;

use openssl::asn1::Asn1Object;
use triptime_wire::ber::Writer;

use crate::isakmp::Reader;
use crate::{Error, Result};

/// The type of an identity that is an OID, and three octets that are unused.
const BY_OID: [u8; 4] = [13, 0, 0, 0];
/// An OID's size has one octet, which counts its tag and its length too.
const LONGEST_OID: usize = 127;
const LONGEST_SELECTOR: usize = 1024;

const INTEGER: u8 = 0x02;
const OCTET_STRING: u8 = 0x04;
const OBJECT_IDENTIFIER: u8 = 0x06;
const ENUMERATED: u8 = 0x0a;
const VISIBLE_STRING: u8 = 0x1a;
const SEQUENCE: u8 = 0x30;

/// Where a stream is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A MAC address.
    Ethernet([u8; 6]),
    /// An IP address.
    Udp(IpAddr),
}

/// A kind of stream, and which one of that kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    /// In DER, with its tag and its length.
    oid: Vec<u8>,
    selector: Vec<u8>,
}

impl Stream {
    /// The stream with this OID in dotted numbers, and these octets as its selector.
    pub fn new(oid: &str, selector: Vec<u8>) -> Result<Self> {
        let is_dotted = oid.chars().all(|letter| letter.is_ascii_digit() || letter == '.');
        let object = Some(oid).filter(|_| is_dotted).and_then(|oid| Asn1Object::from_str(oid).ok());
        let object = object.filter(|object| object.as_slice().len() <= LONGEST_OID);
        let object = object.ok_or_else(|| {
            Error::BadSetting(format!("{oid:?} is not an OID such as \"1.0.62351.9.61850.8.1.1\""))
        })?;
        if selector.len() > LONGEST_SELECTOR {
            return Err(Error::BadSetting(format!(
                "a selector has at most {LONGEST_SELECTOR} octets"
            )));
        }
        Ok(Self { oid: der(OBJECT_IDENTIFIER, object.as_slice()), selector })
    }

    /// The selector that IEC 62351-9 is reported to give a stream: a version, its destination and its
    /// data set's reference.
    pub fn selector_of(destination: Destination, data_set: &str) -> Vec<u8> {
        let with_kind = |kind: u8, address: &[u8]| {
            der(SEQUENCE, &[der(ENUMERATED, &[kind]), der(OCTET_STRING, address)].concat())
        };
        let destination = match destination {
            Destination::Ethernet(address) => der(OCTET_STRING, &address),
            Destination::Udp(IpAddr::V4(address)) => with_kind(0, &address.octets()),
            Destination::Udp(IpAddr::V6(address)) => with_kind(1, &address.octets()),
        };
        der(
            SEQUENCE,
            &[der(INTEGER, &[1]), destination, der(VISIBLE_STRING, data_set.as_bytes())].concat(),
        )
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        out.push(self.oid.len() as u8);
        out.extend(&self.oid);
        out.extend((self.selector.len() as u16).to_be_bytes());
        out.extend(&self.selector);
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let oid = reader.counted()?.into();
        let selector_len = reader.u16()?;
        Ok(Self { oid, selector: reader.take(selector_len.into())?.into() })
    }

    /// The body of the ID payload that asks for its group.
    pub(crate) fn identity(&self) -> Vec<u8> {
        let mut body = BY_OID.to_vec();
        self.encode(&mut body);
        body
    }

    /// Returns `None` for an identity of another type.
    pub(crate) fn from_identity(body: &[u8]) -> Result<Option<Self>> {
        let mut reader = Reader(body);
        let [kind, ..] = reader.array::<4>()?;
        (kind == BY_OID[0]).then(|| Self::read(&mut reader)).transpose()
    }
}

impl fmt::Display for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the OID {} and the selector {:?}",
            hex::encode(&self.oid),
            hex::encode(&self.selector)
        )
    }
}

fn der(tag: u8, contents: &[u8]) -> Vec<u8> {
    let mut octets = Vec::new();
    octets.element(tag, contents);
    octets
}

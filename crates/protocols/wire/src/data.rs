//! MMS `Data`, the values of a data set: [`Value`] to send, [`Data`] as received.

use crate::ber::{self, Reader, Writer};
use crate::time::UtcTime;
use crate::{Error, Result};

/// How deep arrays and structures may nest. Real data sets stay under five.
pub const MAX_DEPTH: usize = 16;

const ARRAY: u8 = 0xa1;
/// The tag of a structure, for a server that encodes one from its members.
pub const STRUCTURE: u8 = 0xa2;
const BOOLEAN: u8 = 0x83;
pub(crate) const BIT_STRING: u8 = 0x84;
const INTEGER: u8 = 0x85;
pub(crate) const UNSIGNED: u8 = 0x86;
const FLOAT: u8 = 0x87;
pub(crate) const OCTET_STRING: u8 = 0x89;
pub(crate) const VISIBLE_STRING: u8 = 0x8a;
const BINARY_TIME: u8 = 0x8c;
const UNICODE_STRING: u8 = 0x90;
const UTC_TIME: u8 = 0x91;

/// A float's first octet is the width of its exponent.
const SINGLE_EXPONENT: u8 = 8;
const DOUBLE_EXPONENT: u8 = 11;

/// An owned value.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants are the standard's type names")]
pub enum Value {
    Array(Vec<Value>),
    Structure(Vec<Value>),
    Boolean(bool),
    BitString { unused: u8, octets: Vec<u8> },
    Integer(i64),
    Unsigned(u64),
    Float32(f32),
    Float64(f64),
    OctetString(Vec<u8>),
    VisibleString(Vec<u8>),
    BinaryTime { millis_of_day: u32, days_since_1984: Option<u16> },
    UnicodeString(String),
    UtcTime(UtcTime),
}

impl Value {
    /// Appends the value's encoding.
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Array(items) => out.nested(ARRAY, |out| encode_all(items, out)),
            Self::Structure(items) => out.nested(STRUCTURE, |out| encode_all(items, out)),
            Self::Boolean(value) => out.boolean(BOOLEAN, *value),
            Self::BitString { unused, octets } => prefixed(out, BIT_STRING, *unused, octets),
            Self::Integer(value) => out.integer(INTEGER, *value),
            Self::Unsigned(value) => out.integer(UNSIGNED, *value),
            Self::Float32(value) => prefixed(out, FLOAT, SINGLE_EXPONENT, &value.to_be_bytes()),
            Self::Float64(value) => prefixed(out, FLOAT, DOUBLE_EXPONENT, &value.to_be_bytes()),
            Self::OctetString(octets) => out.element(OCTET_STRING, octets),
            Self::VisibleString(octets) => out.element(VISIBLE_STRING, octets),
            Self::BinaryTime { millis_of_day, days_since_1984 } => out.nested(BINARY_TIME, |out| {
                out.extend(millis_of_day.to_be_bytes());
                out.extend(days_since_1984.iter().flat_map(|days| days.to_be_bytes()));
            }),
            Self::UnicodeString(text) => out.element(UNICODE_STRING, text.as_bytes()),
            Self::UtcTime(time) => out.element(UTC_TIME, &time.octets()),
        }
    }
}

/// Appends each value in turn.
pub fn encode_all(values: &[Value], out: &mut Vec<u8>) {
    for value in values {
        value.encode(out);
    }
}

fn prefixed(out: &mut Vec<u8>, tag: u8, first: u8, rest: &[u8]) {
    out.header(tag, 1 + rest.len());
    out.push(first);
    out.extend_from_slice(rest);
}

/// A value that borrows from the frame it came in.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants are the standard's type names")]
pub enum Data<'a> {
    Array(Items<'a>),
    Structure(Items<'a>),
    Boolean(bool),
    BitString { unused: u8, octets: &'a [u8] },
    Integer(i64),
    Unsigned(u64),
    Float32(f32),
    Float64(f64),
    OctetString(&'a [u8]),
    VisibleString(&'a [u8]),
    BinaryTime { millis_of_day: u32, days_since_1984: Option<u16> },
    UnicodeString(&'a str),
    UtcTime(UtcTime),
}

impl<'a> Data<'a> {
    pub(crate) fn decode(tag: u8, content: &'a [u8], depth: usize) -> Result<Self> {
        Ok(match (tag, content) {
            (ARRAY | STRUCTURE, _) if depth == MAX_DEPTH => return Err(Error::TooDeep),
            (ARRAY, _) => Self::Array(Items::at_depth(content, depth + 1)),
            (STRUCTURE, _) => Self::Structure(Items::at_depth(content, depth + 1)),
            (BOOLEAN, _) => Self::Boolean(ber::boolean(content)?),
            (BIT_STRING, &[unused @ 0..8, ref octets @ ..]) => Self::BitString { unused, octets },
            (BIT_STRING, _) => return Err(Error::Invalid("bit string")),
            (INTEGER, _) => Self::Integer(ber::signed(content)?),
            (UNSIGNED, _) => Self::Unsigned(ber::unsigned(content)?),
            (FLOAT, [SINGLE_EXPONENT, rest @ ..]) => {
                Self::Float32(f32::from_be_bytes(exactly(rest, "float")?))
            }
            (FLOAT, [DOUBLE_EXPONENT, rest @ ..]) => {
                Self::Float64(f64::from_be_bytes(exactly(rest, "float")?))
            }
            (FLOAT, _) => return Err(Error::Invalid("float")),
            (OCTET_STRING, _) => Self::OctetString(content),
            (VISIBLE_STRING, _) => Self::VisibleString(content),
            (BINARY_TIME, _) => {
                let (millis, days) =
                    content.split_first_chunk().ok_or(Error::Invalid("binary time"))?;
                let days = (!days.is_empty()).then(|| exactly(days, "binary time")).transpose()?;
                Self::BinaryTime {
                    millis_of_day: u32::from_be_bytes(*millis),
                    days_since_1984: days.map(u16::from_be_bytes),
                }
            }
            (UNICODE_STRING, _) => Self::UnicodeString(
                str::from_utf8(content).map_err(|_| Error::Invalid("Unicode string"))?,
            ),
            (UTC_TIME, _) => Self::UtcTime(UtcTime::decode(content)?),
            _ => return Err(Error::Unexpected(tag)),
        })
    }

    /// Copies the value out of its frame.
    pub fn into_value(self) -> Result<Value> {
        Ok(match self {
            Self::Array(items) => Value::Array(items.into_values()?),
            Self::Structure(items) => Value::Structure(items.into_values()?),
            Self::Boolean(value) => Value::Boolean(value),
            Self::BitString { unused, octets } => {
                Value::BitString { unused, octets: octets.into() }
            }
            Self::Integer(value) => Value::Integer(value),
            Self::Unsigned(value) => Value::Unsigned(value),
            Self::Float32(value) => Value::Float32(value),
            Self::Float64(value) => Value::Float64(value),
            Self::OctetString(octets) => Value::OctetString(octets.into()),
            Self::VisibleString(octets) => Value::VisibleString(octets.into()),
            Self::BinaryTime { millis_of_day, days_since_1984 } => {
                Value::BinaryTime { millis_of_day, days_since_1984 }
            }
            Self::UnicodeString(text) => Value::UnicodeString(text.into()),
            Self::UtcTime(time) => Value::UtcTime(time),
        })
    }
}

fn exactly<const N: usize>(octets: &[u8], what: &'static str) -> Result<[u8; N]> {
    octets.try_into().map_err(|_| Error::Invalid(what))
}

/// A run of encoded values, decoded one at a time. It ends after its first error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Items<'a> {
    reader: Reader<'a>,
    depth: usize,
}

impl<'a> Items<'a> {
    /// The values in `octets`.
    pub fn new(octets: &'a [u8]) -> Self {
        Self::at_depth(octets, 0)
    }

    fn at_depth(octets: &'a [u8], depth: usize) -> Self {
        Self { reader: Reader::new(octets), depth }
    }

    /// Decodes every value, nested ones too, and counts the outermost.
    pub fn decode_all(self) -> Result<u32> {
        let mut count = 0;
        for item in self {
            match item? {
                Data::Array(inner) | Data::Structure(inner) => drop(inner.decode_all()?),
                // An application would use the value, so the work must not be optimised away.
                leaf => drop(std::hint::black_box(leaf)),
            }
            count += 1;
        }
        Ok(count)
    }

    /// Copies every value out of its frame.
    pub fn into_values(self) -> Result<Vec<Value>> {
        self.map(|item| item?.into_value()).collect()
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Result<Data<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.reader.rest().is_empty() {
            return None;
        }
        let item = self.reader.any().and_then(|(tag, body)| Data::decode(tag, body, self.depth));
        if item.is_err() {
            self.reader = Reader::new(&[]);
        }
        Some(item)
    }
}

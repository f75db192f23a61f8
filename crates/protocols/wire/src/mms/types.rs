use super::{INTEGER, SEQUENCE, text};
use crate::ber::{self, Reader, Writer};
use crate::data::{MAX_DEPTH, Value};
use crate::{Error, Result};

/// The type of a variable. A negative length means "up to".
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the standard's type names")]
pub enum Type {
    Array(u32, Box<Type>),
    Structure(Vec<(String, Type)>),
    Boolean,
    BitString(i32),
    /// With its width in bits, as are the next two.
    Integer(u8),
    Unsigned(u8),
    Float(u8),
    OctetString(i32),
    VisibleString(i32),
    /// With a date, or without.
    BinaryTime(bool),
    UnicodeString(i32),
    UtcTime,
}

impl Type {
    /// Whether a variable of this type can hold `value`.
    pub fn admits(&self, value: &Value) -> bool {
        let fits = |limit: i32, length: usize| {
            length == limit as usize || (limit < 0 && length <= limit.unsigned_abs() as usize)
        };
        match (self, value) {
            (Self::Array(count, of), Value::Array(items)) => {
                items.len() == *count as usize && items.iter().all(|item| of.admits(item))
            }
            (Self::Structure(members), Value::Structure(items)) => {
                items.len() == members.len()
                    && members.iter().zip(items).all(|((_, of), item)| of.admits(item))
            }
            (Self::BitString(bits), Value::BitString { unused, octets }) => {
                fits(*bits, (octets.len() * 8).saturating_sub((*unused).into()))
            }
            (Self::Integer(bits @ 1..=64), Value::Integer(number)) => {
                matches!(number >> (bits - 1), 0 | -1)
            }
            (Self::Unsigned(bits), Value::Unsigned(number)) => {
                number.checked_shr((*bits).into()).unwrap_or(0) == 0
            }
            (Self::OctetString(limit), Value::OctetString(octets))
            | (Self::VisibleString(limit), Value::VisibleString(octets)) => {
                fits(*limit, octets.len())
            }
            (Self::UnicodeString(limit), Value::UnicodeString(text)) => {
                fits(*limit, text.chars().count())
            }
            (Self::Boolean, Value::Boolean(_))
            | (Self::Float(32), Value::Float32(_))
            | (Self::Float(64), Value::Float64(_))
            | (Self::BinaryTime(_), Value::BinaryTime { .. })
            | (Self::UtcTime, Value::UtcTime(_)) => true,
            _ => false,
        }
    }

    pub(super) fn decode(octets: &[u8], depth: usize) -> Result<Self> {
        let (tag, content) = Reader::new(octets).any()?;
        Ok(match tag {
            0xa1 | 0xa2 if depth == MAX_DEPTH => return Err(Error::TooDeep),
            0xa1 => {
                let of = Self::decode(ber::find(content, 0xa2)?, depth + 1)?;
                Self::Array(ber::unsigned(ber::find(content, 0x81)?)?, of.into())
            }
            0xa2 => {
                let (mut list, mut members) = (Reader::new(ber::find(content, 0xa1)?), Vec::new());
                while let Some(member) = list.optional(SEQUENCE)? {
                    let name = text(Reader::new(member).optional(0x80)?.unwrap_or_default())?;
                    members.push((
                        name.to_owned(),
                        Self::decode(ber::find(member, 0xa1)?, depth + 1)?,
                    ));
                }
                Self::Structure(members)
            }
            0x83 => Self::Boolean,
            0x84 => Self::BitString(ber::signed(content)?),
            0x85 => Self::Integer(ber::unsigned(content)?),
            0x86 => Self::Unsigned(ber::unsigned(content)?),
            0xa7 => Self::Float(ber::unsigned(ber::find(content, INTEGER)?)?),
            0x89 => Self::OctetString(ber::signed(content)?),
            0x8a => Self::VisibleString(ber::signed(content)?),
            0x8c => Self::BinaryTime(ber::boolean(content)?),
            0x90 => Self::UnicodeString(ber::signed(content)?),
            0x91 => Self::UtcTime,
            _ => return Err(Error::Unexpected(tag)),
        })
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Array(count, ref of) => out.nested(0xa1, |out| {
                out.integer(0x81, count);
                out.nested(0xa2, |out| of.encode(out));
            }),
            Self::Structure(ref members) => out.nested(0xa2, |out| {
                out.nested(0xa1, |out| {
                    for (name, of) in members {
                        out.nested(SEQUENCE, |out| {
                            out.element(0x80, name.as_bytes());
                            out.nested(0xa1, |out| of.encode(out));
                        });
                    }
                });
            }),
            Self::Boolean => out.element(0x83, &[]),
            Self::BitString(bits) => out.integer(0x84, bits),
            Self::Integer(bits) => out.integer(0x85, bits),
            Self::Unsigned(bits) => out.integer(0x86, bits),
            Self::Float(bits) => out.nested(0xa7, |out| {
                out.integer(INTEGER, bits);
                out.integer(INTEGER, if bits == 64 { 11 } else { 8 });
            }),
            Self::OctetString(limit) => out.integer(0x89, limit),
            Self::VisibleString(limit) => out.integer(0x8a, limit),
            Self::BinaryTime(dated) => out.boolean(0x8c, dated),
            Self::UnicodeString(limit) => out.integer(0x90, limit),
            Self::UtcTime => out.element(0x91, &[]),
        }
    }
}

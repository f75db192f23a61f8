//! A key's value, and the types that it is read as.

use std::fmt;

use serde::{Deserialize, Serialize};
use triptime_time::Nanos;

/// The value of one scenario key in one cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[expect(missing_docs, reason = "TOML's scalar types")]
pub enum Value {
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

impl Value {
    /// A number, written without a fraction if it has none.
    pub fn number(number: f64) -> Self {
        if number.fract() == 0.0 { Self::Integer(number as i64) } else { Self::Float(number) }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Nanos> for Value {
    fn from(time: Nanos) -> Self {
        Self::Text(humantime::format_duration(time.into()).to_string())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

/// A type that a checked [`Value`] can be read as.
pub trait FromValue<'a>: Sized {
    /// `None` if the value is of another kind or out of range.
    fn from_value(value: &'a Value) -> Option<Self>;
}

impl FromValue<'_> for bool {
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Boolean(flag) = value { Some(*flag) } else { None }
    }
}

impl<'a> FromValue<'a> for &'a str {
    fn from_value(value: &'a Value) -> Option<Self> {
        if let Value::Text(text) = value { Some(text) } else { None }
    }
}

impl FromValue<'_> for f64 {
    fn from_value(value: &Value) -> Option<Self> {
        match *value {
            Value::Integer(number) => Some(number as f64),
            Value::Float(number) => Some(number),
            _ => None,
        }
    }
}

impl FromValue<'_> for Nanos {
    fn from_value(value: &Value) -> Option<Self> {
        humantime::parse_duration(<&str>::from_value(value)?).ok().map(Self::from)
    }
}

macro_rules! integers_from_value {
    ($($integer:ty),*) => {$(
        impl FromValue<'_> for $integer {
            fn from_value(value: &Value) -> Option<Self> {
                if let Value::Integer(number) = *value { number.try_into().ok() } else { None }
            }
        }
    )*};
}
integers_from_value!(u8, u16, u32, u64, usize);

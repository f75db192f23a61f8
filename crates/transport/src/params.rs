use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use triptime_measure::Nanos;

use crate::Key;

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

/// Why a cell will not run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    /// The scenario is wrong. Nothing runs.
    #[error("{problem}; {fix}")]
    Invalid {
        /// The key to point at.
        key: &'static str,
        /// What is wrong.
        problem: String,
        /// What to write.
        fix: String,
    },
    /// Each value is valid, but they cannot work together. The other cells run.
    #[error("{0}")]
    Unsupported(String),
}

/// A cell's keys and values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Params(pub BTreeMap<String, Value>);

impl Params {
    /// The key's value, if the cell has one of this type.
    pub fn find<'a, T: FromValue<'a>>(&'a self, key: &Key) -> Option<T> {
        T::from_value(self.0.get(key.name)?)
    }

    /// The value of a key that every resolved cell has.
    pub fn get<'a, T: FromValue<'a>>(&'a self, key: &Key) -> Result<T, Objection> {
        self.find(key).ok_or_else(|| key.unusable())
    }

    /// Whether those of `cells` that have the key differ in it.
    pub fn differ_in(cells: &[&Self], key: &str) -> bool {
        let mut values = cells.iter().filter_map(|params| params.0.get(key));
        values.next().is_some_and(|first| values.any(|value| value != first))
    }

    /// The keys that it takes to tell `cells` apart. One that follows from those before it is left
    /// out, as a default backend does from the scheme.
    pub fn telling<'a>(cells: &[&Self], keys: &[&'a str]) -> Vec<&'a str> {
        let distinct = |count: usize| {
            let values = |params: &&Self| {
                keys[..count].iter().map(|&key| params.0.get(key).map(Value::to_string)).collect()
            };
            cells.iter().map(values).collect::<HashSet<Vec<_>>>().len()
        };
        let counts: Vec<_> = (0..=keys.len()).map(distinct).collect();
        keys.iter()
            .zip(counts.windows(2))
            .filter(|(_, pair)| pair[1] > pair[0])
            .map(|(key, _)| *key)
            .collect()
    }

    /// Those of `keys`.
    #[must_use]
    pub fn only(&self, keys: &[Key]) -> Self {
        let is_wanted = |name: &String| keys.iter().any(|key| key.name == name);
        Self(self.0.clone().into_iter().filter(|(name, _)| is_wanted(name)).collect())
    }

    /// These, with `own` in place of any that it has too.
    #[must_use]
    pub fn overlaid(&self, own: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(own.0.clone()).collect())
    }

    /// Sets a key.
    pub fn set(&mut self, key: &Key, value: impl Into<Value>) {
        self.0.insert(key.name.to_owned(), value.into());
    }

    /// Sets a key unless the cell has it.
    pub fn default_to(&mut self, key: &Key, value: impl Into<Value>) {
        self.0.entry(key.name.to_owned()).or_insert_with(|| value.into());
    }

    /// Drops a key that does not apply to this cell, so that its axis collapses.
    pub fn collapse(&mut self, key: &Key) {
        self.0.remove(key.name);
    }

    /// Gives each of `keys` its default, unless the cell has a value for it.
    pub fn fill_defaults<'a>(&mut self, keys: impl IntoIterator<Item = &'a Key>) {
        for key in keys {
            if let Some(default) = key.default_in(self) {
                self.default_to(key, default);
            }
        }
    }
}

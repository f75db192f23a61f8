use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::Key;
use crate::objection::Objection;
use crate::value::{FromValue, Value};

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

    /// Its values of `keys`, each as it is shown in a label.
    pub fn labels(&self, keys: &[&str]) -> Vec<String> {
        let label = |&key: &&str| match self.0.get(key)? {
            // A bare "none" in a list of cells would read as "no cell".
            Value::Text(word)
                if word.starts_with(char::is_alphabetic)
                    && !["none", "never", "default"].contains(&word.as_str()) =>
            {
                Some(word.clone())
            }
            value => Some(format!("{key}={value}")),
        };
        keys.iter().filter_map(label).collect()
    }

    /// Those of `keys`.
    #[must_use]
    pub fn only(&self, keys: &[Key]) -> Self {
        let is_wanted = |name: &String| keys.iter().any(|key| key.name == name);
        Self(self.0.clone().into_iter().filter(|(name, _)| is_wanted(name)).collect())
    }

    /// These values as a configuration file has them, each in its one spelling. Every name must be
    /// that of one of `keys`.
    pub fn checked(&self, keys: &[Key]) -> Result<Self, Objection> {
        let check = |(typed, value): (&String, &Value)| {
            let name = typed.trim().to_lowercase().replace(['-', ' '], "_");
            let key = keys.iter().find(|key| key.name == name).ok_or_else(|| {
                let known = Vec::from_iter(keys.iter().map(|key| key.name)).join(", ");
                Objection::Unsupported(format!("unknown key {typed:?}; the keys here are {known}"))
            })?;
            Ok((name, key.check(value)?))
        };
        self.0.iter().map(check).collect::<Result<_, _>>().map(Self)
    }

    /// All but those of `keys`.
    #[must_use]
    pub fn without(&self, keys: &[Key]) -> Self {
        let mut rest = self.clone();
        keys.iter().for_each(|key| rest.collapse(key));
        rest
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

    /// A key's default in this cell, unless that is left to a plug-in.
    pub fn default_of(&self, key: &Key) -> Option<Value> {
        key.follows.map_or_else(|| key.default_value(), |other| self.0.get(other).cloned())
    }

    /// Gives each of `keys` its default, unless the cell has a value for it.
    pub fn fill_defaults<'a>(&mut self, keys: impl IntoIterator<Item = &'a Key>) {
        for key in keys {
            if let Some(default) = self.default_of(key) {
                self.default_to(key, default);
            }
        }
    }
}

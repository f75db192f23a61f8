use std::collections::BTreeMap;
use std::fmt;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

/// A key as hex or PEM. It is never printed, and is zeroed when dropped.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret(Zeroizing<String>);

impl Secret {
    /// The key's text.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(Zeroizing::new(text))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

/// Secrets by name.
pub type Secrets = BTreeMap<String, Secret>;

/// The keys that a cell's endpoints are given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Credentials {
    /// What protects the traffic. `--export-keys` writes each to a file with its name.
    pub keys: Secrets,
    /// Keys that the other end must refuse.
    pub decoys: Secrets,
}

impl Credentials {
    /// The key with this name.
    pub fn key(&self, name: &str) -> anyhow::Result<&Secret> {
        self.keys.get(name).with_context(|| format!("the cell's credentials lack {name}"))
    }

    /// The decoy for the key with this name.
    pub fn decoy(&self, name: &str) -> anyhow::Result<&Secret> {
        self.decoys.get(name).with_context(|| format!("the cell's credentials lack a decoy {name}"))
    }
}

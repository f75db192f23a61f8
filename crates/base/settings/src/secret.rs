use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

/// A key or a file that may hold one. It is never printed, and is zeroed when dropped.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret(Zeroizing<Vec<u8>>);

impl Secret {
    /// Its octets.
    pub fn expose(&self) -> &[u8] {
        &self.0
    }
}

impl From<Vec<u8>> for Secret {
    fn from(octets: Vec<u8>) -> Self {
        Self(Zeroizing::new(octets))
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
    /// Passwords. No result ever holds them.
    pub passwords: Secrets,
}

/// A cell's credentials lack the key with this name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the variant's credentials lack {0}")]
pub struct MissingCredential(pub String);

impl Credentials {
    /// The key with this name.
    pub fn key(&self, name: &str) -> Result<&Secret, MissingCredential> {
        self.keys.get(name).ok_or_else(|| MissingCredential(name.into()))
    }

    /// The decoy for the key with this name.
    pub fn decoy(&self, name: &str) -> Result<&Secret, MissingCredential> {
        self.decoys.get(name).ok_or_else(|| MissingCredential(format!("a decoy for {name}")))
    }
}

//! What an end or a path element really used and saw.

use serde::{Deserialize, Serialize};

/// A plug-in's own findings and counters, by name. They go into the results as they are.
pub type Details = serde_json::Map<String, serde_json::Value>;

/// What one host records of a cell. The runner and the report act only on the named fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// At a publisher: the octets of each message on the wire.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wire_bytes: Option<u64>,
    /// At a publisher without a connection: the frames that each of its packets takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fragments: Option<u64>,
    /// The source of a published vector that the algorithm has reproduced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_answer: Option<String>,
    /// Why nothing arrives, if the host can tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
    /// Something about the last block that the user should know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// Everything else.
    #[serde(flatten)]
    pub details: Details,
}

/// A library that an end has loaded. It stands among the details, under the library's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadedLibrary {
    /// The version that it reports.
    pub version: String,
    /// The hash of its file, in hex.
    pub sha256: String,
}

impl Evidence {
    /// Each library that the end has loaded, with its name.
    pub fn loaded_libraries(&self) -> impl Iterator<Item = (&str, LoadedLibrary)> {
        self.details.iter().filter_map(|(name, detail)| {
            Some((name.as_str(), LoadedLibrary::deserialize(detail).ok()?))
        })
    }

    /// Takes in what a later block recorded. Its values go before the earlier ones.
    pub fn merge(&mut self, later: Self) {
        self.wire_bytes = later.wire_bytes.or(self.wire_bytes);
        self.fragments = later.fragments.or(self.fragments);
        self.known_answer = later.known_answer.or(self.known_answer.take());
        self.last_error = later.last_error.or(self.last_error.take());
        self.remark = later.remark.or(self.remark.take());
        self.details.extend(later.details);
    }
}

impl From<Details> for Evidence {
    fn from(details: Details) -> Self {
        Self { details, ..Self::default() }
    }
}

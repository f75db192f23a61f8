//! What a cell really used, and how it showed that security was on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use triptime_measure::{Nanos, Refusal};
use triptime_plugin::{Challenge, Evidence};

/// The name of a cell's publishing host in its results.
pub const PUBLISHER: &str = "publisher";
/// The name of its receiving host.
pub const SUBSCRIBER: &str = "subscriber";

/// The evidence of one cell at one subscriber.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CellEvidence {
    /// For a protected cell: what it has passed. It is empty for a device that was sent no forgery.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Vec<ProofStep>>,
    /// The frames that its capture lacks, if it has a capture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capture_drops: Option<u64>,
    /// With a key server: how long it took until all members had keys, when they last started together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registration_ns: Option<Nanos>,
    /// What each host recorded, by the host's name.
    #[serde(flatten)]
    pub hosts: BTreeMap<String, Evidence>,
}

impl CellEvidence {
    /// What the publisher recorded.
    pub fn publisher(&self) -> Option<&Evidence> {
        self.hosts.get(PUBLISHER)
    }

    /// What the publisher and the subscriber recorded.
    pub fn ends(&self) -> impl Iterator<Item = &Evidence> {
        [PUBLISHER, SUBSCRIBER].into_iter().filter_map(|end| self.hosts.get(end))
    }
}

/// One way in which a cell showed that security was on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ProofStep {
    /// A forgery was refused.
    Challenge {
        /// What was sent.
        sent: Challenge,
        /// The path element that refused it. Without one, it was the subscriber.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        to: Option<String>,
        /// The cause that it gave.
        refused_as: Refusal,
    },
    /// The algorithm reproduced a published vector.
    KnownAnswer {
        /// The vector's source.
        known_answer: String,
    },
}

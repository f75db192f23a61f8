//! What `results.json` says of an emulated processor, and of a search for a limit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use triptime_measure::{Nanos, Work};
use triptime_plugin::{FromValue, Value};

use crate::Cause;

/// A slower processor that one of a cell's threads emulated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Processor {
    /// The thread: `publisher`, `subscriber`, or a box on the path such as `gateway-1`.
    pub of: String,
    /// What an answer calls the processor.
    pub name: String,
    /// Where its figures come from.
    pub source: String,
    /// Its time for each kind of work on one packet of a measured message, with everything warm.
    pub costs_ns: BTreeMap<Work, Nanos>,
    /// Whether the stack's own work is covered, and not the cryptography alone.
    pub covers_stack: bool,
    /// What had to be assumed of its figures, in sentences.
    pub assumptions: Vec<String>,
}

/// What a search found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    /// The key whose limit was searched for.
    pub key: String,
    /// The most that held in a run at full length. It is absent if no value did.
    pub holds: Option<Value>,
    /// The least that did not hold. It is absent if the key's highest value held.
    pub fails: Option<Value>,
    /// Why that did not hold. It is absent if the host disturbed every try too much to tell.
    pub bottleneck: Option<Cause>,
    /// How often a trial was repeated because of the host's stalls.
    pub repeated: u32,
    /// Each value that was tried, in order.
    pub trials: Vec<Trial>,
}

impl Found {
    /// The most that held, as a number. It is 0 if nothing did.
    pub fn limit(&self) -> f64 {
        self.holds.as_ref().and_then(f64::from_value).unwrap_or(0.0)
    }
}

/// One value that a search tried.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// The value of the key.
    pub value: f64,
    /// How many messages it had.
    pub messages: u64,
    /// Whether every subscriber met the deadline, apart from the host's stalls.
    pub held: bool,
    /// At the slowest subscriber: the median time from when a message was due until it arrived.
    pub since_due_p50_ns: Option<Nanos>,
}

//! What `results.json` says of a cell's deadline, and of which profile to choose.

use serde::{Deserialize, Serialize};
use triptime_measure::Nanos;

/// A cell against its deadline.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredVerdict")]
pub struct Verdict {
    /// The deadline.
    pub deadline_ns: Nanos,
    /// Every message was delivered within it, and the cell kept up.
    pub met: bool,
    /// What the messages that the host left alone say of the profile.
    pub outcome: DeadlineOutcome,
    /// Why the outcome is [`DeadlineOutcome::Missed`], if it is.
    pub cause: Option<Cause>,
    /// For one-way cells: the part of the deadline that each end may take.
    pub share_ns: Option<Nanos>,
}

impl Verdict {
    /// One that excuses nothing, and names no cause.
    pub fn raw(deadline_ns: Nanos, met: bool, share_ns: Option<Nanos>) -> Self {
        let outcome = if met { DeadlineOutcome::Met } else { DeadlineOutcome::Missed };
        Self { deadline_ns, met, outcome, cause: None, share_ns }
    }
}

/// Version 0.1.0 stored no outcome.
#[derive(Deserialize)]
struct StoredVerdict {
    deadline_ns: Nanos,
    met: bool,
    outcome: Option<DeadlineOutcome>,
    cause: Option<Cause>,
    share_ns: Option<Nanos>,
}

impl From<StoredVerdict> for Verdict {
    fn from(StoredVerdict { deadline_ns, met, outcome, cause, share_ns }: StoredVerdict) -> Self {
        let raw = Self::raw(deadline_ns, met, share_ns);
        Self { outcome: outcome.unwrap_or(raw.outcome), cause, ..raw }
    }
}

/// What a cell's messages say of its profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeadlineOutcome {
    /// Every message was in time.
    Met,
    /// Every message was in time, except for those that a recorded stall of the host made late.
    MetApartFromHost,
    /// A message that the host left alone was late or lost, or the cell could not keep up.
    Missed,
    /// The host disturbed the cell too much to tell.
    Undecided,
}

/// Why a cell missed its deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The time or the octets that its protection takes.
    Security,
    /// A line that is saturated, or too slow.
    Line,
    /// Frames were lost.
    Loss,
    /// The ends are too slow, with or without security, or they shared a core.
    Processor,
    /// Delay and jitter on the way, or the path's elements, with or without security.
    Path,
    /// The subscriber did not have the key.
    Keys,
}

impl Cause {
    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Security => "security",
            Self::Line => "line",
            Self::Loss => "loss",
            Self::Processor => "processor",
            Self::Path => "path",
            Self::Keys => "keys",
        }
    }
}

/// Which profile to choose in one setting.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    /// The values that tell the setting from its test's others. It is empty if there is only one.
    pub setting: String,
    /// The ids of the cells that compete in it.
    pub among: Vec<String>,
    /// The id of the recommended cell, and then those of its equivalents.
    pub choose: Vec<String>,
    /// The answer in words.
    pub text: String,
}

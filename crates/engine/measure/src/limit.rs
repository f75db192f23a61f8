use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Nanos, Percentile};

/// A limit on `since_due`, in which an undelivered message is infinitely late.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// On a percentile.
    Percentile(Percentile, Nanos),
    /// On every message.
    Max(Nanos),
    /// On the number that miss the deadline.
    Missed(u64),
}

impl Limit {
    /// The fewest messages on which it can be judged.
    pub fn samples_needed(&self) -> u64 {
        if let Self::Percentile(percentile, _) = self { percentile.samples_needed() } else { 1 }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Percentile(percentile, limit) => write!(f, "{} <= {limit:#}", percentile.key()),
            Self::Max(limit) => write!(f, "max <= {limit:#}"),
            Self::Missed(limit) => write!(f, "missed <= {limit}"),
        }
    }
}

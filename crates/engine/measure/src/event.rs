//! What goes on a timeline.

use std::ops::Add;

use serde::{Deserialize, Serialize};

use crate::Nanos;

/// Samples as close as this are taken for one episode.
const EPISODE: Nanos = Nanos::millis(100);

/// Something that happened to a stream, and may explain its figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A group changed to its next key.
    KeyRollover,
    /// A connection renewed its keys: a renegotiation or a key update.
    Renegotiation,
    /// A tunnel changed its security associations.
    Rekey,
    /// A standing connection broke.
    Disconnected,
    /// It was set up.
    Connected,
    /// The subscriber's daemon stopped answering the publisher's.
    Unreachable,
    /// It answered again.
    Reachable,
    /// A clock was stepped, or slewed faster than one that keeps time is.
    ClockStep,
    /// The hosts' clocks are further apart than their time services say.
    ClocksDisagree,
    /// A planned fault began to keep every member from its key server.
    KeyServerDown,
    /// A planned fault began to restart the subscriber.
    SubscriberRestart,
    /// A planned fault began to cut the subscriber off.
    LinkDown,
}

impl Event {
    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::KeyRollover => "key_rollover",
            Self::Renegotiation => "renegotiation",
            Self::Rekey => "rekey",
            Self::Disconnected => "disconnected",
            Self::Connected => "connected",
            Self::Unreachable => "unreachable",
            Self::Reachable => "reachable",
            Self::ClockStep => "clock_step",
            Self::ClocksDisagree => "clocks_disagree",
            Self::KeyServerDown => "key_server_down",
            Self::SubscriberRestart => "subscriber_restart",
            Self::LinkDown => "link_down",
        }
    }
}

/// The slowest message of an episode. It is placed by a clock's reading, or in a soak's log by the time
/// since the soak's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "they are the metrics of those names")]
pub struct Spike<At = Nanos> {
    /// When it was due.
    pub at_ns: At,
    pub since_due_ns: Nanos,
    pub latency_ns: Nanos,
}

impl<At: Copy + Ord + Add<Nanos, Output = At>> Spike<At> {
    /// Enters it among the `most` worst episodes so far, which are in the order of their coming.
    pub fn rank(self, worst: &mut Vec<Self>, most: usize) {
        let is_near = |other: At| self.at_ns.max(other) < self.at_ns.min(other) + EPISODE;
        match worst.last_mut().filter(|last| is_near(last.at_ns)) {
            Some(last) if last.since_due_ns >= self.since_due_ns => {}
            Some(last) => *last = self,
            None => worst.push(self),
        }
        if worst.len() > most
            && let Some(least) = (0..worst.len()).min_by_key(|&place| worst[place].since_due_ns)
        {
            worst.remove(least);
        }
    }
}

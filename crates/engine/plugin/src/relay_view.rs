//! What one relay sees of its station, in the form that two ends need to play it with real frames.

use serde::{Deserialize, Serialize};
use triptime_measure::Nanos;

use crate::station::Cadence;

/// The frames that come to one relay, as a prediction has them up to the queues of its ports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelayView {
    /// How many switch ports lead to the relay.
    pub ports: usize,
    /// How many frames of each priority may wait for one of them.
    pub queue: usize,
    /// Whether the relay works on GOOSE before any Sampled Values that wait.
    pub goose_first: bool,
    /// The time after which the sampling of all merging units repeats.
    pub cycle: Nanos,
    /// Retransmissions are played for so long after each event. Later ones cannot delay it.
    pub repeats_for: Nanos,
    /// In the order in which simultaneous frames go into a queue.
    pub flows: Vec<ViewedFlow>,
}

impl RelayView {
    /// The most flows in a view.
    pub const MOST_FLOWS: usize = 1024;
}

/// One flow in a relay's view.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViewedFlow {
    /// The octets that are signed and verified.
    pub pdu_bytes: usize,
    /// When it sends. Each flow with events changes with every measured message.
    pub cadence: Cadence,
    /// What the relay has to do with it.
    pub duty: Duty,
    /// How it comes to the relay. The relay's own flows do not cross a port.
    pub crossing: Option<Crossing>,
    /// From a sample or an event until its frame is at the port's queue. There is one time for each
    /// equal part of the cycle in which an event may fall. Samples have one time, which is that at rest.
    pub delays: Vec<Nanos>,
    /// For each such part: the samples that an event holds up on their way, and for how long. Each is
    /// counted from the first sample of the event's cycle. GOOSE has none.
    pub held_up: Vec<Vec<(i64, Nanos)>>,
}

impl ViewedFlow {
    /// Whether a measured message has arrived only once this flow's frame has been verified.
    pub fn is_timed(&self) -> bool {
        self.duty == Duty::Verify && matches!(self.cadence, Cadence::Events(_))
    }
}

/// What a relay has to do with a flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Duty {
    /// It subscribes to it.
    Verify,
    /// It publishes it.
    Sign,
    /// The flow is only flooded to its port.
    Ignore,
}

/// A flow's way through the switch port in front of a relay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crossing {
    /// Which port.
    pub port: usize,
    /// The priority that the switch sees.
    pub priority: u8,
    /// How long each of its frames has the line.
    pub line_time: Nanos,
}

//! What `results.json` says of a whole station.

use serde::{Deserialize, Serialize};
use triptime_measure::{Nanos, Work};

/// Where the time of one path goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    /// In the publisher: waiting for its processor, its stack, and signing.
    pub signing_ns: Nanos,
    /// Waiting for the ports on the way.
    pub queues_ns: Nanos,
    /// On the lines, and in the switches' own delay.
    pub wire_ns: Nanos,
    /// Waiting for the subscriber's processor.
    pub waiting_ns: Nanos,
    /// In the subscriber: its stack, and verifying.
    pub verifying_ns: Nanos,
}

impl Split {
    /// The names of its parts, in order.
    pub const NAMES: [&str; 5] = ["signing", "queues", "wire", "waiting", "verifying"];

    /// Its parts, in the order in which a frame meets them.
    pub fn parts(&self) -> [Nanos; 5] {
        [self.signing_ns, self.queues_ns, self.wire_ns, self.waiting_ns, self.verifying_ns]
    }

    /// The path's whole time.
    pub fn total(&self) -> Nanos {
        self.parts().into_iter().fold(Nanos(0), |sum, part| sum + part)
    }
}

/// What a predicted cell has besides the fields of every cell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PredictedPath {
    /// The id of the prediction that it belongs to.
    pub prediction: String,
    /// The IED that publishes.
    pub publisher_ied: String,
    /// Whether it carries GOOSE that changes in the event.
    pub is_trip: bool,
    /// Its slowest try, unless every try lost a frame.
    pub worst: Option<Split>,
}

/// What a prediction says of the whole station.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    /// Every path is in time, and every IED on one has a processor with its stack's own times.
    Yes,
    /// Every path is in time, but the times of some IED or of its stack are not known.
    CryptographyFits,
    /// No path is known to miss, but not every path is known to be in time.
    Undecided,
    /// A path misses the deadline.
    No,
}

/// One station under one profile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prediction {
    /// Unique in the run. Its paths' ids begin with it.
    pub id: String,
    /// What it says of the whole station.
    pub conclusion: Conclusion,
    /// The id of the path that decides it: the gravest miss, or else the slowest.
    pub deciding_path: String,
    /// The id of the slowest path that carries a trip, if there is one.
    pub slowest_trip: Option<String>,
    /// At how many instants the event was tried. Every figure is the worst of those tries.
    pub tries: u64,
    /// The time between two of those instants. Between them, a path may take about this much longer.
    pub step_ns: Nanos,
    /// What the slowest path and one step leave of the deadline, if every path is in time.
    pub margin_ns: Option<Nanos>,
    /// Of the IEDs whose stack is not known, the one with the least time to spare for each frame, and
    /// an upper bound on that time.
    pub spare_for_a_frame: Option<(String, Nanos)>,
    /// How many of the station's flows have no subscriber.
    pub unsubscribed: usize,
    /// The names of the processors on its paths.
    pub processors: Vec<String>,
    /// Each rate in bits a second, with the IEDs and the scenario's own switches whose ports have it.
    #[serde(default)]
    pub port_rates: Vec<(u64, Vec<String>)>,
    /// How many IEDs on its paths have no processor, so that this host's stood in.
    pub ieds_without_processor: usize,
    /// How many others have one without `send` or `receive`.
    pub ieds_without_stack: usize,
    /// The IED with the most work.
    pub busiest_relay: Option<Busiest>,
    /// The port with the most to carry.
    pub busiest_port: Option<Busiest>,
    /// The flows whose frames do not fit Ethernet, each with the octets that it would carry.
    pub too_long: Vec<(String, usize)>,
    /// What was assumed, in sentences.
    pub assumptions: Vec<String>,
    /// With `find_max`: what to demand of a vendor.
    pub tender: Option<Tender>,
    /// The slowest trip in its slowest try: one lane for each processor and port on its way.
    pub burst: Vec<Lane>,
    /// With `run`: the relay that was measured.
    pub measured: Option<MeasuredRelay>,
    /// With `run`: why no relay was measured, if none was.
    pub not_measured: Option<String>,
}

/// How busy a processor or a port is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Busiest {
    /// What it is called.
    pub name: String,
    /// The share of its time that it needs at rest.
    pub load: f64,
    /// The time that the event's first frames take of it besides.
    pub burst_ns: Nanos,
}

/// What a relay must be able to do, for every path to be in time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tender {
    /// Signing or verifying.
    pub work: Work,
    /// The IED that sets the limit.
    pub ied: String,
    /// Whether the time was searched for in every IED at once.
    pub is_for_all: bool,
    /// The longest that this work may take for one frame. It is absent if even no time is too long.
    pub time_ns: Option<Nanos>,
    /// The time that its stack was given for each frame besides, if that is known.
    pub stack_ns: Option<Nanos>,
    /// Its longest frame, without the check sequence.
    pub frame_bytes: usize,
    /// Its frames a second at rest.
    pub frames_per_s: f64,
    /// Its further frames at the instant of the event.
    pub frames_in_event: usize,
}

/// What one processor or port does while a trip is on its way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lane {
    /// What it is called.
    pub name: String,
    /// When the trip comes to it, counted from the event.
    pub arrival_ns: Nanos,
    /// Each time for which it is busy: with what, from when and until when, counted from the event.
    pub turns: Vec<(Occupant, Nanos, Nanos)>,
}

/// What a processor or a port is busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occupant {
    /// The trip that is followed.
    Trip,
    /// Other GOOSE.
    Goose,
    /// Sampled Values.
    Samples,
}

/// A relay whose view was played with real frames. The time that is compared runs from the event
/// until the relay has verified the last of the event's frames.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MeasuredRelay {
    /// Its name.
    pub ied: String,
    /// The id of the measured cell.
    pub cell: String,
    /// The median of that time in the prediction.
    pub predicted_p50_ns: Nanos,
    /// The 99th percentile of that time in the prediction.
    pub predicted_p99_ns: Nanos,
}

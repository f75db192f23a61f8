//! A whole station, as a transport reads it from a file, and the keys that describe its network.

use triptime_measure::Nanos;

use crate::{Key, Kind, Packet, Repeats};

/// The value of `transport` that [`STATION`] stands for.
pub const TRANSPORT_NAME: &str = "station";

/// Names the file, and so makes a test one of a whole station.
pub const STATION: Key = Key::new(
    "station",
    Kind::LargeFile,
    "An SCD, or \"example\" for the bundled one. The test's flows are all its GOOSE and Sampled Values, and transport is left out",
);
/// A list is one value of this key, and no axis.
pub const EVENT: Key = Key::new(
    "event",
    Kind::Text,
    "The GOOSE control blocks that change at one instant: a list of their names, or of their IEDs' names. A star stands for any text. By default all",
);
/// The rate of each port.
pub const PORT_RATE: Key =
    Key::new("link_rate", Kind::BitRate, "The rate of each port").or("100Mbit");
/// The length of each port's queues.
pub const PORT_QUEUE: Key = Key::new(
    "link_queue",
    Kind::Integer(0, 10_000),
    "How many frames of each priority may wait for a port. Any more are dropped",
)
.or("256");
/// A switch's own time.
pub const SWITCH_DELAY: Key = Key::new(
    "switch_delay",
    Kind::Time(Nanos(0), Nanos::millis(10), &[]),
    "A switch's own time, from having a whole frame until that is in a port's queue",
)
.or("0s");
/// Whether the switches filter.
pub const MULTICAST: Key = Key::new(
    "multicast",
    Kind::Choice(&["filtered", "flooded"]),
    "Whether switches send a stream only to its subscribers, or to every port of its VLAN",
)
.or("filtered");
/// Whether the merging units are synchronised.
pub const SAMPLING: Key = Key::new(
    "sampling",
    Kind::Choice(&["together", "spread"]),
    "Whether all merging units sample at the same instants, as synchronised ones do, or evenly spread over the period",
)
.or("together");
/// In which order a relay takes its frames.
pub const GOOSE_FIRST: Key = Key::new(
    "goose_first",
    Kind::Boolean,
    "Whether an IED works on GOOSE before any Sampled Values that wait. If not, it takes frames in their order of arrival",
)
.or("false");
/// How finely the event's phase is swept.
pub const PHASINGS: Key = Key::new(
    "phasings",
    Kind::Integer(1, 10_000),
    "How often the event is tried: each time at another instant between two samples, and with another order of each IED's own control blocks",
)
.or("50");
/// The IED that is measured, or for which a tender is written.
pub const RELAY: Key = Key::new(
    "relay",
    Kind::Text,
    "The IED that `run` measures, by default the one with the slowest trip. With find_max, the one IED whose time is searched for, by default all",
);

/// All of the above. In a station's cell, no path element is given these.
pub const KEYS: [Key; 10] = [
    STATION,
    EVENT,
    PORT_RATE,
    PORT_QUEUE,
    SWITCH_DELAY,
    MULTICAST,
    SAMPLING,
    GOOSE_FIRST,
    PHASINGS,
    RELAY,
];

/// In a `[[test.subscription]]` and in a prediction's results: the publishing side.
pub const CONTROL_BLOCK: Key = Key::new(
    "control_block",
    Kind::Text,
    "A control block's reference, IED/name, or its name if no other has that. A star stands for any text",
);
/// In a `[[test.subscription]]` and in a prediction's results: the receiving side.
pub const SUBSCRIBER_IED: Key =
    Key::new("subscriber_ied", Kind::Text, "The IED that subscribes. A star stands for any text");

/// A station's devices and traffic under one profile. Its parts refer to each other by their places.
#[derive(Debug, PartialEq)]
pub struct Station {
    /// The names of its networks, of which it has at least one.
    pub networks: Vec<String>,
    /// Its devices.
    pub ieds: Vec<Ied>,
    /// What they publish.
    pub flows: Vec<StationFlow>,
    /// Those that its file states.
    pub subscriptions: Vec<Subscription>,
    /// What the user should know of how the file was read, in sentences.
    pub remarks: Vec<String>,
}

/// One device of a station.
#[derive(Debug, PartialEq)]
pub struct Ied {
    /// Its name.
    pub name: String,
    /// The networks that it is connected to.
    pub networks: Vec<usize>,
}

/// One control block's messages.
#[derive(Debug, PartialEq)]
pub struct StationFlow {
    /// What results call it.
    pub reference: String,
    /// The names by which a user may call it, in lower case and with a full stop for each `$`.
    pub spellings: Vec<String>,
    /// Its IED.
    pub publisher: usize,
    /// The networks that it is sent into. There is at least one.
    pub networks: Vec<usize>,
    /// Its VLAN. With 0, it belongs to that of every port.
    pub vlan: u16,
    /// Its 802.1Q priority.
    pub priority: u8,
    /// What it sends, or why that is not known.
    pub traffic: Result<Traffic, String>,
}

/// What one flow of a station sends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traffic {
    /// The octets that are signed and verified.
    pub pdu_bytes: usize,
    /// Its longest packet, with the profile's protection. It may be too long for Ethernet.
    pub packet: Packet,
    /// When it sends.
    pub cadence: Cadence,
}

/// When a station's flow sends.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Cadence {
    /// So many times a second, as Sampled Values do.
    Samples(f64),
    /// When its data changes, and then again and again, as GOOSE does.
    Events(Repeats),
}

impl Cadence {
    /// Its packets a second while nothing changes.
    pub fn rate_at_rest(self) -> f64 {
        match self {
            Self::Samples(rate) => rate,
            Self::Events(repeats) => 1e9 / repeats.max_time.0 as f64,
        }
    }
}

/// One IED takes the messages of one flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subscription {
    /// The flow.
    pub flow: usize,
    /// The IED.
    pub subscriber: usize,
}

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use triptime_measure::{Detail, Interval, Load, Measurement, Nanos, Note, Pace};
use triptime_transport::{Challenge, Evidence, GroupKey, Passage, Post, Secrets, Setup, Turn};

/// Which end of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It starts each message, and its daemon joins the notes.
    Publisher,
    /// The other end.
    Subscriber,
}

/// One turn of one cell: prime, measure, drain, park.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// The cell.
    pub stream: u16,
    /// Untimed messages first.
    pub warm_up: u64,
    /// After the first of those.
    pub pause: Nanos,
    /// The measured messages.
    pub pace: Pace,
    /// For throughput: each message is due as soon as it can be taken up, for at most this long.
    pub saturate_for: Option<Nanos>,
    /// Whether the ends drop their connections first.
    pub afresh: bool,
    /// Sent in place of each measured message.
    pub challenge: Option<Challenge>,
    /// How late a message may be taken up, and then how long it may take, before it is given up.
    pub patience: Nanos,
    /// What to keep of the samples.
    pub detail: Detail,
}

/// Where a measured thread runs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Placing {
    /// The logical processor to pin it to.
    pub cpu: usize,
    /// Whether a path element runs there too, so that the thread must never keep it for waiting.
    pub shared: bool,
}

/// What a caller asks of a daemon.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Starts a measured thread, which belongs to this connection and ends with it. A daemon has
    /// one at a time.
    Begin {
        /// Where.
        placing: Placing,
        /// For a publisher: the subscribers' daemons in order, by their names in the configuration.
        peers: Vec<String>,
    },
    /// Opens one end of a cell.
    Open(Role, Setup),
    /// Opens the path element of this name, and runs it from now on.
    Forward(String, Post),
    /// Tells the path element that a block begins.
    BeginPassage(Turn),
    /// Tells it that the block is over. Answered with [`Reply::Passage`].
    EndPassage {
        /// When its timed messages were due.
        timed: Range<Nanos>,
        /// Whether to forget the frames that it holds.
        discard: bool,
    },
    /// Runs a cell's subscriber until [`Request::Park`]. Answered once it is listening.
    Listen {
        /// The cell.
        stream: u16,
        /// As in [`Block`].
        afresh: bool,
    },
    /// Parks the subscriber. Answered with [`Reply::Parked`].
    Park,
    /// Runs a block. Answered with [`Reply::Progress`] and [`Reply::Interval`] while it lasts, and
    /// then [`Reply::Measured`].
    Publish(Block),
    /// Cuts the running block short, if there is one. Not answered.
    Stop,
    /// From the publisher's daemon: hands over the subscriber's notes.
    Notes,
    /// From the same: group keys for the running cell.
    Keys(Vec<GroupKey>),
    /// Starts recording an interface.
    Capture {
        /// Its place in the daemon's list.
        interface: usize,
        /// Leaves out what arrives.
        departures_only: bool,
    },
    /// Hands over what was recorded.
    Frames {
        /// Stops recording, too.
        last: bool,
    },
    /// The evidence of a cell's endpoint.
    Evidence(u16),
    /// The session keys of a cell's publisher, or of the path element.
    SessionKeys(u16),
}

/// What a daemon answers.
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The request was carried out.
    Done,
    /// It was not, for this reason.
    Failed(String),
    /// The same, because of something that the host lacks.
    Lacking(String),
    /// So many of the block's messages are settled. Not final.
    Progress(u64),
    /// What was delivered to this subscriber in about a second. Not final.
    Interval(usize, Box<Interval>),
    /// Each subscriber's result, as far as the publisher's daemon knows it, or why it has none.
    Measured(Vec<Result<Measurement, String>>, EndReport),
    /// A path element's part of the block's result.
    Passage(Box<Passage>),
    /// The subscriber's part of the block's result.
    Parked(EndReport),
    /// The subscriber's notes since the last call.
    Notes(Notes),
    /// The frames recorded since the last call, and how many could not be.
    Frames(Vec<Captured>, u64),
    /// What was asked for.
    Evidence(Evidence),
    /// The same.
    SessionKeys(Secrets),
}

/// How one end fared in a block.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct EndReport {
    /// How busy it was.
    pub load: Load,
    /// Frames that its own socket dropped.
    pub socket_drops: u64,
    /// Packets that a foreign stack read, and dropped without a word.
    pub discarded: u64,
}

/// A batch from one end's ring.
#[derive(Debug, Serialize, Deserialize)]
pub struct Notes {
    /// In order of writing.
    pub notes: Vec<Note>,
    /// No later batch has a note from before this time.
    pub horizon: Nanos,
}

/// A recorded frame.
#[derive(Debug, Serialize, Deserialize)]
pub struct Captured {
    /// When the kernel saw it, since 1970.
    pub time: Duration,
    /// The frame as a wire would carry it.
    #[serde(with = "serde_bytes")]
    pub octets: Vec<u8>,
}

use std::net::{IpAddr, SocketAddr};
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use triptime_logbook::{Header, Host, LogName};
use triptime_measure::{
    BlameRules, Core, Costs, Detail, Instant, Interval, Load, Measurement, Nanos, Note, Pace,
    Reading, ThreadRole, Timetable, TooFast,
};
use triptime_plugin::{
    Challenge, ElementBlock, ElementReport, ElementSetup, Evidence, GroupKey, JobNetwork, KeyRole,
    Role, Secret, Secrets, Setup,
};

/// One turn of one cell: prime, measure, drain, park.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// The cell.
    pub stream: u16,
    /// The silence before its first message.
    pub rest: Nanos,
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
    /// How to find out why a message was late. With `None`, nobody asks.
    pub blame: Option<BlameRules>,
    /// About how long a message takes. After the last one is sent, the daemons keep still for so long.
    pub linger: Nanos,
    /// Whether a message is waited for even after the block's last one has overtaken it.
    pub waits_for_all: bool,
    /// For a block that must begin at a time which all hosts know. It is not primed then.
    pub timetable: Option<Timetable>,
}

impl Block {
    /// Whether its notes fit the rings so easily that they need not be fetched while it runs.
    pub fn is_short(&self) -> bool {
        self.saturate_for.is_none() && self.pace.messages <= 1000
    }
}

/// Where a measured thread runs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CpuAssignment {
    /// The logical processor to pin it to. Streams that run side by side are left to the kernel.
    pub cpu: Option<usize>,
    /// Whether a path element runs there too, so that the thread must never keep it for waiting.
    pub shared: bool,
}

/// Both numbers are random, and known only to a runner and its daemons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobId {
    /// The run or the soak. A daemon works for one at a time.
    pub owner: u64,
    /// The job.
    pub number: u64,
}

/// A job: a measured thread, with the ends or the path element on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    /// What it is called.
    pub id: JobId,
    /// Where it runs.
    pub cpu_assignment: CpuAssignment,
    /// What it uses.
    pub network: JobNetwork,
    /// For a publisher: its subscribers in order, the path elements on the way to them, and any
    /// key server and members.
    pub peers: Vec<Peer>,
}

/// Another job that a publisher's messages depend on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Peer {
    /// Its daemon's name: in its certificate, or else in the publisher's configuration.
    pub name: String,
    /// For a daemon on another host.
    pub address: Option<SocketAddr>,
    /// Its number.
    pub job: u64,
    /// What it does for the cell.
    pub role: ThreadRole,
    /// Where it runs.
    pub core: Core,
}

/// One job's part in a soak.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SoakAssignment {
    /// The cell.
    pub stream: u16,
    /// Which subscriber the job is, or is on the way to. The publisher and a job for keys have none.
    pub subscriber: Option<usize>,
    /// The first line of its log, which says when it ends.
    pub header: Header,
    /// From now until its first interval. Hosts need not agree on the time of day.
    pub starts_in: Nanos,
    /// For the publisher. The others are running already.
    pub block: Option<Block>,
}

/// What a caller asks of a daemon.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Starts a job, which belongs to this connection and ends with it.
    Begin(Assignment),
    /// Ends it, and is answered once its sockets are closed.
    End,
    /// Hands it over to a soak, so that it outlives the connection.
    Soak(Box<SoakAssignment>),
    /// Something that needs no job.
    Enquire(Enquiry),
    /// Opens one end of a cell. This and the other requests that open something are answered with
    /// [`Reply::Progress`] for as long as they last.
    Open(Role, Setup),
    /// Makes the work of the cell with this stream take as long as on another processor. For a path
    /// element, the stream is 0, and this request comes before [`Request::Forward`].
    Emulate(u16, Costs),
    /// Opens the path element of this name, and runs it from now on. Answered with [`Reply::Inside`].
    Forward(String, ElementSetup),
    /// Opens a cell's key server or one of its members, and runs it from now on like a path element.
    ServeKeys {
        /// Which.
        role: KeyRole,
        /// The cell.
        setup: Setup,
        /// For a member: the number of its end's job, in the same daemon.
        end: Option<u64>,
    },
    /// Is answered once the member has given its end a key, and with [`Reply::Progress`] until then.
    AwaitKey,
    /// Tells the path element that a block begins.
    BeginElementBlock(ElementBlock),
    /// Tells it that the block is over. Answered with [`Reply::ElementReport`].
    EndElementBlock {
        /// When its timed messages were due.
        timed: Range<Instant>,
        /// Whether to forget the frames that it holds.
        discard: bool,
    },
    /// Runs a cell's subscriber until [`Request::Park`]. Answered once it is listening.
    Listen {
        /// The cell.
        stream: u16,
        /// As in [`Block`].
        afresh: bool,
        /// The block's faults, if it has any.
        timetable: Option<Timetable>,
    },
    /// Parks the subscriber. Answered with [`Reply::Parked`].
    Park,
    /// Runs a block. Answered with [`Reply::Progress`] and [`Reply::Interval`] while it lasts, and
    /// then [`Reply::Measured`].
    Publish(Block),
    /// Cuts the running block short, if there is one. Not answered.
    Stop,
    /// Starts recording an interface.
    Capture {
        /// Its place in the job's list.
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

/// A request that needs no job. Other daemons may make only the first two.
#[derive(Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Enquiry {
    /// Reads the host's clocks.
    Time,
    /// Gives a job group keys, and fetches its notes from number `from` on. In a soak,
    /// says how long is left by the publisher's clock.
    Visit { job: JobId, keys: Vec<GroupKey>, from: u64, ends_in: Option<Nanos> },
    /// Describes the host.
    Describe,
    /// Says how a soak's stream stands here.
    Stream { owner: u64, stream: u16 },
    /// Fetches some of a log's octets, from `from` on.
    Collect { owner: u64, log: LogName, from: u64 },
    /// Ends the stream's parts, and is answered once their logs are closed.
    Cease { owner: u64, stream: u16 },
    /// Gives the stream's ends the new content of the watched file that `key` names.
    Renew { owner: u64, stream: u16, key: String, content: Secret },
}

/// A daemon's host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct About {
    /// The daemon's version.
    pub triptime: String,
    /// Daemons with the same one run on one kernel, and so can share a core.
    pub boot_id: Option<String>,
    /// For the results.
    pub host: Host,
    /// A logical processor of each core.
    pub cpus: Vec<usize>,
    /// The interfaces that it allows, with their addresses.
    pub interfaces: Vec<(String, Vec<IpAddr>)>,
    /// Whether it has any job.
    pub is_busy: bool,
    /// Whether it has a place for a soak's logs.
    pub keeps_logs: bool,
}

/// What a daemon answers.
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The request was carried out.
    Done,
    /// It was not, for this reason.
    Failed(String),
    /// The request was not carried out, because the host lacks this.
    Lacking(String),
    /// So many of the block's messages are settled. Not final.
    Progress(u64),
    /// What was delivered to this subscriber in about a second. Not final.
    Interval(usize, Box<Interval>),
    /// Each subscriber's result, as far as the publisher's daemon knows it, or why it has none.
    Measured(Vec<Result<Measurement, String>>, EndReport),
    /// A path element's part of the block's result.
    ElementReport(Box<ElementReport>),
    /// The subscriber's part of the block's result.
    Parked(EndReport),
    /// A subscriber's or a path element's notes.
    Notes(Notes),
    /// The frames recorded since the last call, and how many could not be.
    Frames(Vec<Captured>, u64),
    /// The answer to [`Request::Evidence`].
    Evidence(Evidence),
    /// The answer to [`Request::SessionKeys`].
    SessionKeys(Secrets),
    /// The answer to [`Request::Time`].
    Time(Reading),
    /// The answer to [`Request::About`].
    About(Box<About>),
    /// The part of a log that was asked for.
    Octets(#[serde(with = "serde_bytes")] Vec<u8>),
    /// For a path element beside an end: where that end is to stand.
    Inside(Option<JobNetwork>),
    /// How a soak's stream stands.
    Stream {
        /// How many of its parts are running here.
        running: usize,
        /// Each of its logs here, with its length.
        logs: Vec<(LogName, u64)>,
    },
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
    /// Whether its kernel shows when a thread was kept from running.
    pub shows_stalls: bool,
    /// How long its thread took for a fixed piece of work, just after the block.
    pub fixed_work: Nanos,
    /// Work for which the processor that it was to emulate is faster than its host.
    pub too_fast: Option<TooFast>,
}

/// A batch from one end's ring.
#[derive(Debug, Serialize, Deserialize)]
pub struct Notes {
    /// In order of writing.
    pub notes: Vec<Note>,
    /// No later batch has a note from before this time.
    pub horizon: Instant,
    /// When the batch was taken.
    pub taken: Instant,
    /// The first one's number in its block.
    pub first: u64,
    /// Whether the end has stopped, so that no more will follow.
    pub is_parked: bool,
}

/// A recorded frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Captured {
    /// When the kernel saw it, since 1970.
    pub time: Duration,
    /// The frame as a wire would carry it.
    #[serde(with = "serde_bytes")]
    pub octets: Vec<u8>,
}

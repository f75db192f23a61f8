use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use triptime_measure::{Clock, Distribution, Event, Instant, Nanos, Refusal, Timetable, TooFast};

use crate::{
    BitRate, Challenge, Details, Encapsulation, Error, Evidence, GroupKey, Interest, JobNetwork,
    Key, KeyHolder, Objection, Params, Publisher, Result, Scheme, Secrets, SecurityProperties,
    Site, TransportPlan,
};

/// Something between the publisher and a subscriber: a slow link, routers, a pair of gateways.
///
/// Any transport can cross it, and none knows of it. Cells that agree in the element's keys share
/// a path; each other path has its own namespaces and daemons. Here `params` holds only those keys.
pub trait PathElement: Send + Sync {
    /// Its name in results.
    fn name(&self) -> &'static str;

    /// Its scenario keys. A tunnel's is a [protecting](Key::protecting) one, so that the control
    /// crosses the same hosts in the clear.
    fn keys(&self) -> Vec<Key>;

    /// The cells that one combination of values stands for.
    fn expand(&self, params: &Params) -> Result<Vec<Params>, Objection> {
        Ok(vec![params.clone()])
    }

    /// Completes a cell's values. It is called for every cell with a network, even one that has none of
    /// its keys, and it must [fill in its own defaults](Params::fill_defaults). `files` holds the content of each
    /// of its file keys.
    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<ElementPlan, Objection>;

    /// Why it cannot carry a transport's traffic, if it cannot. It is asked only if it is on the path.
    fn obstacle(&self, transport: &TransportPlan) -> Option<String> {
        let _ = transport;
        None
    }

    /// Makes the keys that its hosts share, and whatever they need of its files. Each lab gets new ones.
    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Secrets> {
        let _ = (params, files);
        Ok(Secrets::new())
    }

    /// Opens it on one of its hosts. The host nearest to the subscriber is opened first.
    fn open(&self, element_setup: &ElementSetup, site: &mut Site) -> Result<Box<dyn Forwarder>>;

    /// For one that stands alone and takes its keys from a key server: the keys of `[forward.member]`.
    fn member_keys(&self) -> Vec<Key> {
        Vec::new()
    }

    /// Checks and completes those. `element_setup` holds them beside the element's own keys, and the
    /// content of their files. Returns the server's address.
    fn resolve_member(&self, element_setup: &mut ElementSetup) -> Result<IpAddr, Objection> {
        let _ = element_setup;
        Err(Objection::Unsupported(format!("a {} cannot be a member", self.name())))
    }

    /// Opens the member that fetches its keys.
    fn open_member(
        &self,
        element_setup: &ElementSetup,
        site: &mut Site,
        holder: Box<dyn KeyHolder>,
    ) -> Result<Box<dyn Forwarder>> {
        let _ = (element_setup, site, holder);
        Err(Error::Unsupported(format!("a {} cannot be a member", self.name())))
    }

    /// For the handshake pattern: makes each message of `publisher` begin by
    /// [setting the element up](ElementPlan::is_set_up). It is given all of the cell's keys.
    fn before_each(
        &self,
        params: &Params,
        publisher: Box<dyn Publisher>,
    ) -> Result<Box<dyn Publisher>> {
        let _ = params;
        Ok(publisher)
    }

    /// Sets a result against what its keys ask for.
    fn assess(&self, params: &Params, figures: &Figures) -> Option<Assessment> {
        let _ = (params, figures);
        None
    }
}

/// What a host on a path is to its neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HostRole {
    /// It has no addresses, and passes on frames as they are.
    Relay,
    /// Its kernel forwards unicast.
    Router,
    /// A router whose kernel is told nothing: the element answers for its addresses.
    UserRouter,
}

/// Where an element's hosts stand on a path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arrangement {
    /// In a row, after the elements that come before it in the registry.
    #[default]
    InRow,
    /// One at each end of those elements, as a tunnel's are. Captures are taken within the
    /// innermost such pair.
    Enclosing,
}

/// Where an element can run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    /// Only in the throwaway lab.
    #[default]
    Lab,
    /// Also between named hosts, where each of its two halves runs on the host of an end.
    BesideEnds,
    /// Also on a host of its own between two interfaces, by a daemon's `[forward]`.
    OwnHost,
}

/// What an element puts on a cell's path.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ElementPlan {
    /// From the publisher's side. With none, it is not on the path.
    pub hosts: Vec<HostRole>,
    /// The least time for which it holds a frame on purpose, one way.
    pub delay: Nanos,
    /// The most that it adds to a frame's time by chance, apart from a [tail](Self::tail).
    pub jitter: Nanos,
    /// If a few frames take far longer than that.
    pub tail: Option<Tail>,
    /// The share of frames that it drops by chance.
    pub loss: f64,
    /// The rate of its line, if it has one.
    pub line_rate: Option<BitRate>,
    /// The rate of its line from the subscriber back to the publisher, if that has one.
    pub line_rate_back: Option<BitRate>,
    /// How many frames may wait for that line.
    pub queue: usize,
    /// What it puts around each packet, if anything.
    pub encapsulation: Option<Encapsulation>,
    /// Whether threads other than its own do its work, as the kernel's or another program's. Their
    /// time cannot be told from a stall of the host.
    pub works_out_of_sight: bool,
    /// The octets that it adds to every frame, between its two halves. The cables there have room for them,
    /// and for a VLAN tag within them, beyond Ethernet's MTU.
    pub frame_overhead: usize,
    /// Whether a switch between its two halves cannot read a frame's VLAN and priority.
    pub hides_vlan_tag: bool,
    /// Where its hosts stand on the path.
    pub arrangement: Arrangement,
    /// Where it can run.
    pub reach: Reach,
    /// Whether it carries no multicast, so that a transport should prefer unicast.
    pub needs_unicast: bool,
    /// Whether setting it up takes an exchange that the handshake pattern can time.
    pub is_set_up: bool,
    /// How it shows that security is on.
    pub challenges: &'static [Challenge],
    /// Why its protection should not be chosen today, if so.
    pub weak: Option<String>,
    /// The properties of its protection, if it has any.
    pub security_properties: Option<SecurityProperties>,
    /// Its cryptography, if it is a pair of boxes that [charge](triptime_measure::WorkTimer) their
    /// work. Each box then has the processor of the end that it stands beside.
    pub schemes: Option<Vec<Scheme>>,
}

/// The long delays of a link that is not a cable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tail {
    /// The most that a frame takes beyond the jitter.
    pub longest: Nanos,
    /// Messages that follow each other more closely than this may wait behind a slow one.
    pub least_gap: Nanos,
    /// How many messages it takes to see it.
    pub samples: u64,
    /// Whether the delays are a recording, which is played from its beginning in each block.
    pub is_replayed: bool,
}

/// What a daemon is told to open a path element.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ElementSetup {
    /// Which of the element's hosts this is, counted from the publisher's side.
    pub position: usize,
    /// If it is on its end's own host: a number that no other path there has.
    pub beside_end: Option<u8>,
    /// The resolved keys.
    pub params: Params,
    /// What [`PathElement::credentials`] has made.
    pub credentials: Secrets,
}

/// What a path element is told of a block.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ElementBlock {
    /// For whatever it does by chance. Without one, as in a proof, it leaves nothing to chance.
    pub seed: Option<u64>,
    /// What to send beside the messages, for its own far host to refuse.
    pub challenge: Option<Challenge>,
    /// How long the path's earlier blocks took. It gives all hosts one schedule that stands still
    /// between blocks.
    pub active: Nanos,
    /// For a key server or a member: whether it begins as if it had just been switched on.
    pub afresh: bool,
    /// For a key server or a member: when the messages begin, and what is to fail.
    pub timetable: Option<Timetable>,
}

/// An open path element. It runs for as long as its path exists, under the rules for an
/// [`Endpoint`](crate::Endpoint), and sleeps when idle.
pub trait Forwarder {
    /// Begins a block's counts.
    fn begin(&mut self, block: ElementBlock, clock: &dyn Clock) -> Result<()>;

    /// Takes one step. Returns whether there was anything to do.
    fn poll(&mut self, clock: &dyn Clock) -> Result<bool>;

    /// After a poll that had something to do: since when it could have been done. That is when a
    /// frame arrived, or when one that was held back fell due. The daemon learns from it how long the
    /// element waited for its core. Without an answer it asks the kernel, which takes longer.
    fn wanted_since(&mut self, clock: &dyn Clock) -> Option<Instant> {
        let _ = clock;
        None
    }

    /// When polling next makes sense.
    fn interest(&self) -> Interest<'_>;

    /// Ends a block whose timed messages were sent within `timed`. With `discard`, it forgets the
    /// frames that it still holds, which would otherwise arrive in another cell's block.
    fn end(&mut self, timed: Range<Instant>, discard: bool) -> Result<ElementReport>;

    /// If it is beside an end: where that end is to stand.
    fn inside(&self) -> Option<JobNetwork> {
        None
    }

    /// Takes a key from its member, ahead of the key's time.
    fn install(&mut self, key: GroupKey, _: &dyn Clock) -> Result<()> {
        Err(Error::Unsupported(format!("this path element has no use for {key:?}")))
    }

    /// Whether it has refused a frame under an unknown key since the last call.
    fn has_met_unknown_key(&mut self) -> bool {
        false
    }

    /// What the last poll did that belongs on a timeline.
    fn take_event(&mut self) -> Option<Event> {
        None
    }

    /// The keys that it has used, by file name.
    fn session_keys(&self) -> Result<Secrets> {
        Ok(Secrets::new())
    }
}

/// What a path element did to a block's frames.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ElementReport {
    /// Frames that it dropped as the thing that it stands for would, priming aside.
    pub drops: u64,
    /// For a link: the frames that it was offered, priming included, and how many it lost by chance.
    pub chance: LinkLoss,
    /// Frames for which its own sockets or memory had no room.
    pub own_drops: u64,
    /// Frames that it refused, by cause.
    pub refused: BTreeMap<Refusal, u64>,
    /// What its line was offered during the timed messages, as a share of what it can carry.
    pub line_load: f64,
    /// The processor time that it took, if that can limit the rate. All elements share one core.
    pub work: Nanos,
    /// If it holds frames back: by how much it overshot.
    pub lateness: Option<Distribution>,
    /// How much longer a packet left it than it came, on average.
    pub added_bytes: Option<f64>,
    /// Whether IP fragments came to it or left it.
    pub fragmented: bool,
    /// When it changed keys during the timed messages.
    pub rekeys: Vec<Instant>,
    /// Its own counts in this block, priming included. Those of a cell's blocks are added up.
    pub counts: Details,
    /// The daemon sets this, if it could not emulate a processor.
    pub too_fast: Option<TooFast>,
    /// What it uses, and any counts since it was opened.
    pub evidence: Evidence,
}

impl ElementReport {
    /// Adds a later block's, which had `share` of all the messages so far. Its `lateness` and its
    /// `rekeys` are left to the caller.
    pub fn merge(&mut self, later: Self, share: f64) {
        let mean = |own: f64, its: f64| own + (its - own) * share;
        self.drops += later.drops;
        self.chance.frames += later.chance.frames;
        self.chance.lost += later.chance.lost;
        self.own_drops += later.own_drops;
        for (cause, count) in later.refused {
            *self.refused.entry(cause).or_default() += count;
        }
        self.line_load = mean(self.line_load, later.line_load);
        self.work += later.work;
        self.added_bytes = match (self.added_bytes, later.added_bytes) {
            (Some(own), Some(its)) => Some(mean(own, its)),
            (own, its) => own.or(its),
        };
        self.fragmented |= later.fragmented;
        add_counts(&mut self.counts, later.counts);
        self.evidence.merge(later.evidence);
    }

    /// All that it has recorded, as the results hold it.
    pub fn counts_and_evidence(&self) -> Evidence {
        let mut all = Evidence::from(self.counts.clone());
        all.merge(self.evidence.clone());
        all
    }
}

fn add_counts(sums: &mut Details, more: Details) {
    for (name, more) in more {
        match (sums.entry(name).or_insert(Json::Null), more) {
            (Json::Object(sums), Json::Object(more)) => add_counts(sums, more),
            (sum, more) => {
                *sum = sum.as_u64().zip(more.as_u64()).map_or(more, |(a, b)| (a + b).into())
            }
        }
    }
}

/// What a link lost by chance.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LinkLoss {
    /// The frames that it was offered.
    pub frames: u64,
    /// Those of them that it lost.
    pub lost: u64,
}

/// What was measured at one subscriber.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    /// For a cell with a deadline: the longest `since_due`, which is [`Nanos::MAX`] if a message
    /// never arrived, and whether the deadline was met.
    pub worst: Option<(Nanos, bool)>,
    /// For the throughput pattern.
    pub throughput_bps: Option<u64>,
}

/// A result against requirements that a path element knows of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assessment {
    /// What it is set against, in a sentence or two.
    pub against: String,
    /// Each aspect, and what was found.
    pub findings: Vec<(String, String)>,
}

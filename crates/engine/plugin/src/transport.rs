use std::net::IpAddr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use triptime_measure::{Nanos, Refusal};

use crate::keys::Pattern;
use crate::relay_view::RelayView;
use crate::station::Station;
use crate::{
    Assessment, Challenge, Claim, Credentials, Emission, Endpoint, Error, Flow, Forwarder, Key,
    KeyHolder, KeyServicePlan, KeySource, Objection, Packet, Params, Publisher, Repeats, Result,
    Role, Scheme, Secrets, SecurityProperties, Site, TakenNumbers, Timing,
};

/// What a transport needs of the lab's network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layer {
    /// Frames alone.
    #[default]
    Ethernet,
    /// IPv4 addresses and routes.
    Ipv4,
    /// IPv6 addresses and routes.
    Ipv6,
}

/// How messages reach their subscribers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Delivery {
    /// Each subscriber is sent its own copy.
    #[default]
    Unicast,
    /// One message reaches every subscriber.
    Multicast,
    /// Over a connection, which has two ends, and loses nothing unless it breaks.
    Connection,
}

/// Whose code runs at a cell's ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Implementation {
    /// triptime's, at both.
    #[default]
    Own,
    /// Another library's, at one or both. Such a cell has processes of its own, connects anew for
    /// each block, and has no stages.
    Library {
        /// If the library looks for work in cycles that begin with its connection: their length.
        sleep_cycle: Option<Nanos>,
    },
    /// The far end is someone's device.
    Device {
        /// Its address, if it is reached over IP.
        address: Option<IpAddr>,
    },
}

/// What a transport says of a cell before it runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TransportPlan {
    /// Why its protection should not be chosen today, if so.
    pub weak: Option<String>,
    /// The properties of its protection, if it has any.
    pub security_properties: Option<SecurityProperties>,
    /// What its publisher puts on the wire. It is empty if the packets are not known, as a handshake's.
    pub flows: Vec<Flow>,
    /// Whether in a round trip only the answers have the size of those flows.
    pub has_short_requests: bool,
    /// The octets of payload in a message, which is what throughput counts.
    pub payload_bytes: Option<usize>,
    /// How it shows that security is on. A protected cell needs at least [`Challenge::Altered`], or
    /// else a `known_answer` in its publisher's evidence.
    pub challenges: &'static [Challenge],
    /// The refusals that pass any challenge, where the far end does not give the real cause.
    pub unexplained_refusals: &'static [Refusal],
    /// What carries it.
    pub layer: Layer,
    /// The Ethertype of its frames, if they are a standard protocol's and not IP.
    pub ethertype: Option<u16>,
    /// If its group key changes: for how long after that a subscriber still takes the old one.
    pub key_overlap: Option<Nanos>,
    /// If its ends fetch their group keys from a key server.
    pub key_service: Option<KeyServicePlan>,
    /// How its messages reach their subscribers.
    pub delivery: Delivery,
    /// Over connections: how many there are besides the first.
    pub extra_clients: usize,
    /// Whether its publisher keeps messages for a subscriber that is cut off, and sends them later.
    pub keeps_backlog: bool,
    /// Whose code runs at its ends.
    pub implementation: Implementation,
    /// The cryptography of its ends, if they [charge](triptime_measure::Stopwatch::charge) their work.
    /// Without this, no other processor can be emulated for them.
    pub schemes: Option<Vec<Scheme>>,
    /// If it stands for a whole station: that station's devices and traffic. They are predicted, and
    /// its ends then play [one relay's view](Setup::view).
    pub station: Option<Arc<Station>>,
}

impl TransportPlan {
    /// How a far end refuses that gives no cause: it drops the message, or the connection.
    pub const WITHOUT_CAUSE: &[Refusal] = &[Refusal::Unexplained, Refusal::Broken];

    /// Whether other traffic goes with it, whose load does not follow `rate`.
    pub fn has_background(&self) -> bool {
        self.flows.iter().any(|flow| flow.timing.own_rate().is_some())
    }

    /// The packets of one measured message, each at its longest.
    pub fn message(&self) -> impl Iterator<Item = Packet> {
        self.measured_flows().map(|flow| flow.packet)
    }

    /// The retransmissions of a measured message, if it has any.
    pub fn repeats(&self) -> Option<Repeats> {
        self.measured_flows().find_map(|flow| flow.repeats)
    }

    fn measured_flows(&self) -> impl Iterator<Item = &Flow> {
        self.flows.iter().filter(|flow| flow.timing == Timing::Measured)
    }

    /// Whether its publisher stands for a whole network. It then takes a message up long before it
    /// sends the frames, and each message finds that network at rest.
    pub fn emulates_network(&self) -> bool {
        self.station.is_some()
    }

    /// Whether it runs over a connection.
    pub fn has_connection(&self) -> bool {
        self.delivery == Delivery::Connection
    }

    /// Whether another library runs at either end.
    pub fn has_library(&self) -> bool {
        matches!(self.implementation, Implementation::Library { .. })
    }

    /// Whether its far end is someone's device.
    pub fn has_device(&self) -> bool {
        matches!(self.implementation, Implementation::Device { .. })
    }
}

/// What was measured of a device's answers.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct RoundTrips {
    pub min: Nanos,
    pub mean: Nanos,
    pub max: Nanos,
    pub answered: u64,
    pub scheduled: u64,
    /// Whether each lies between the kernel's stamps, and so leaves our own stack out.
    pub is_stamped: bool,
}

/// What a daemon is told to open one end of a cell.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    /// The cell's number in its test. Cells share a path, so a transport puts it on the wire,
    /// where a straggler from one cell could otherwise pass for another's message.
    pub stream: u16,
    /// At a subscriber: which of the cell's it is, counted from 0.
    pub subscriber: usize,
    /// The resolved keys.
    pub params: Params,
    /// The cryptographic keys.
    pub credentials: Credentials,
    /// Whether to keep session keys for [`Endpoint::session_keys`].
    pub export_keys: bool,
    /// For a station: what its ends are to play.
    #[serde(default)]
    pub view: Option<RelayView>,
}

/// What is the same for every cell of a transport.
#[derive(Clone, Copy)]
pub struct Description {
    /// Its value of `transport`.
    pub name: &'static str,
    /// One line for `triptime list`.
    pub summary: &'static str,
    /// The patterns that it can run.
    pub patterns: &'static [Pattern],
    /// Names for its stages in a pattern, at most [`triptime_measure::MAX_STAGES`].
    pub stages: fn(Pattern) -> &'static [&'static str],
    /// Whether triptime runs a path and another end. If not, the publisher delivers to itself.
    pub has_subscriber: bool,
    /// The libraries whose speed it measures, with their versions.
    pub libraries: fn() -> Vec<(&'static str, String)>,
}

/// A way to carry messages. Each of its parts has one concern, so that a transport can be made of
/// another's parts and some of its own.
#[derive(Clone, Copy)]
pub struct Transport {
    /// The scenario calls this.
    pub planning: &'static dyn Planning,
    /// The runner and the publisher's daemon call this.
    pub keying: &'static dyn Keying,
    /// A daemon calls this before it opens an end.
    pub live_safety: &'static dyn LiveSafety,
    /// A daemon calls this on the measured thread.
    pub ends: &'static dyn Ends,
}

impl Transport {
    /// The transport all of whose parts are one value.
    pub const fn of(parts: &'static (impl Planning + Keying + LiveSafety + Ends)) -> Self {
        Self { planning: parts, keying: parts, live_safety: parts, ends: parts }
    }

    /// Its value of `transport`.
    pub fn name(&self) -> &'static str {
        self.planning.describe().name
    }

    /// Its scenario keys, besides the [common ones](crate::keys::COMMON).
    pub fn keys(&self) -> Vec<Key> {
        self.planning.keys()
    }

    /// Whether triptime runs a path and another end.
    pub fn has_subscriber(&self) -> bool {
        self.planning.describe().has_subscriber
    }
}

/// From a scenario's values to a cell that can run. It does no I/O on a network.
pub trait Planning: Send + Sync {
    /// What is the same for all its cells.
    fn describe(&self) -> Description;

    /// Its scenario keys, besides the [common ones](crate::keys::COMMON).
    fn keys(&self) -> Vec<Key>;

    /// Before any default is filled in: gives keys the values that follow from the cell's files, or
    /// that suit it better. `is_real` says that it runs on named hosts, where devices may hear it.
    fn import(&self, params: &mut Params, files: &Secrets, is_real: bool) -> Result<(), Objection> {
        let _ = (params, files, is_real);
        Ok(())
    }

    /// Completes a cell whose values have each been checked: fills the defaults that depend on
    /// other keys, and collapses keys that do not apply. `files` holds the content of each file
    /// key. Resolving a resolved cell changes nothing.
    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<TransportPlan, Objection>;

    /// Before [`resolve`](Self::resolve), on a path that carries no multicast: changes the
    /// defaults to suit.
    fn prefer_unicast(&self, params: &mut Params) {
        let _ = params;
    }

    /// Sets a device's answers against requirements.
    fn assess(&self, params: &Params, found: &RoundTrips) -> Option<Assessment> {
        let _ = (params, found);
        None
    }
}

/// The cryptographic keys of a cell. A transport without protection keeps the defaults.
pub trait Keying: Send + Sync {
    /// Makes the keys that a resolved cell needs.
    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        let _ = (params, files);
        Ok(Credentials::default())
    }

    /// Overwrites any of the cell's [passwords](Credentials::passwords) in a captured frame.
    fn conceal(&self, credentials: &Credentials, frame: &mut [u8]) {
        let _ = (credentials, frame);
    }

    /// Where a resolved cell's later keys come from, if they change and no key server makes them.
    fn key_source(&self, params: &Params) -> Result<Option<Box<dyn KeySource>>> {
        let _ = params;
        Ok(None)
    }

    /// Opens the key server of a cell whose plan [has one](TransportPlan::key_service).
    fn key_server(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Forwarder>> {
        let _ = (setup, site);
        Err(Error::Unsupported("this transport has no key server".into()))
    }

    /// Opens the member that fetches the keys for the end with this role.
    fn member(
        &self,
        setup: &Setup,
        role: Role,
        site: &mut Site,
        holder: Box<dyn KeyHolder>,
    ) -> Result<Box<dyn Forwarder>> {
        let _ = (setup, role, site, holder);
        Err(Error::Unsupported("this transport has no key server".into()))
    }
}

/// What a cell would do to a network with real devices on it.
pub trait LiveSafety: Send + Sync {
    /// What one end of a resolved cell sends at `rate` messages a second. Without an answer, only
    /// an isolated daemon runs the cell.
    fn emission(&self, setup: &Setup, role: Role, rate: f64) -> Result<Option<Emission>> {
        let _ = (setup, role, rate);
        Ok(None)
    }

    /// The identities under which one end sends. Among real devices, its daemon listens for them
    /// before the end is opened and for as long as it sends.
    fn claim(&self, setup: &Setup, role: Role) -> Result<Option<Claim>> {
        let _ = (setup, role);
        Ok(None)
    }

    /// Gives a resolved cell ports and identifiers that no stream beside it has `taken`.
    fn set_apart(&self, params: &mut Params, taken: &mut TakenNumbers) -> Result<(), Objection> {
        let _ = (params, taken);
        Ok(())
    }
}

/// Opens a cell's two ends.
pub trait Ends: Send + Sync {
    /// Opens the end that starts each message.
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>>;

    /// Opens the other end, which in a round trip is the reflector. A transport that [has one](Description::has_subscriber) opens it.
    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        let _ = (setup, site);
        Err(Error::Unsupported("this transport has no other end".into()))
    }
}

use std::net::IpAddr;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use triptime_measure::Nanos;

use crate::keys::Pattern;
use crate::{
    Assessment, Challenge, Claim, Credentials, Emission, Endpoint, Key, KeySource, Objection,
    Params, Publisher, Role, Secrets, Site, Standing, Taken, Traffic,
};

/// What a transport needs of the lab's network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layer {
    /// Frames alone.
    #[default]
    Ethernet,
    /// Addresses and routes.
    Ipv4,
    /// The same.
    Ipv6,
}

/// What can be said of a cell before it runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// Why its protection should not be chosen today, if so.
    pub weak: Option<String>,
    /// Of its protection, if it has any.
    pub standing: Option<Standing>,
    /// What it puts on the wire.
    pub traffic: Traffic,
    /// The octets of payload in a message, which is what throughput counts.
    pub payload_bytes: Option<usize>,
    /// How it shows that security is on. A protected cell needs at least [`Challenge::Altered`], or
    /// else a `known_answer` in its publisher's evidence.
    pub challenges: &'static [Challenge],
    /// What carries it.
    pub layer: Layer,
    /// Whether its frames are GOOSE or Sampled Values on Ethernet, which a bump can protect.
    pub suits_a_bump: bool,
    /// If its group key changes: for how long after that a subscriber still takes the old one.
    pub key_overlap: Option<Nanos>,
    /// Whether one message reaches every subscriber.
    pub is_multicast: bool,
    /// Whether it runs over a connection, which has two ends, and loses nothing unless it breaks.
    pub is_connected: bool,
    /// Whether an end runs someone else's code. Such a cell has processes of its own, connects anew
    /// for each block, and has no stages.
    pub is_foreign: bool,
    /// Whether its subscriber gives no cause when it refuses something.
    pub is_mute: bool,
    /// If its other end is someone's device. Its transport is then not [networked](Transport::is_networked).
    pub device: Option<Device>,
}

impl Profile {
    /// Whether other traffic goes with it, whose load does not follow `rate`.
    pub fn has_background(&self) -> bool {
        !self.traffic.background.is_empty()
    }
}

/// A cell's other end, where that is not ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    /// If it is reached over IP.
    pub address: Option<IpAddr>,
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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    /// The cell's number in its test. Cells share a path, so a transport puts it on the wire,
    /// where a straggler from one cell could otherwise pass for another's message.
    pub stream: u16,
    /// At a subscriber: which of the cell's it is, counted from 0.
    pub subscriber: usize,
    /// The resolved keys.
    pub params: Params,
    /// The keys in the other sense.
    pub credentials: Credentials,
    /// Whether to keep session keys for [`Endpoint::session_keys`].
    pub export_keys: bool,
}

/// A way to carry messages.
///
/// The runner calls [`resolve`](Self::resolve) and [`credentials`](Self::credentials); daemons call
/// [`publisher`](Self::publisher) and [`subscriber`](Self::subscriber) on their measured threads.
pub trait Transport: Send + Sync {
    /// Its value of `transport`.
    fn name(&self) -> &'static str;

    /// One line for `triptime list`.
    fn summary(&self) -> &'static str;

    /// Its scenario keys, besides the [common ones](crate::keys::COMMON).
    fn keys(&self) -> Vec<Key>;

    /// The patterns that it can run.
    fn patterns(&self) -> &'static [Pattern];

    /// Names for its stages, at most [`triptime_measure::MAX_STAGES`].
    fn stages(&self, pattern: Pattern) -> &'static [&'static str];

    /// Whether we run a path and another end. If not, the publisher delivers to itself.
    fn is_networked(&self) -> bool {
        true
    }

    /// The libraries whose speed it measures, with their versions.
    fn libraries(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Before any default is filled in: gives keys the values that follow from the cell's files, or
    /// that suit it better. `is_real` says that it runs on named hosts, where devices may hear it.
    fn import(&self, params: &mut Params, files: &Secrets, is_real: bool) -> Result<(), Objection> {
        let _ = (params, files, is_real);
        Ok(())
    }

    /// Completes a cell whose values have each been checked: fills the defaults that depend on
    /// other keys, and collapses keys that do not apply. `files` holds the content of each file
    /// key. Resolving a resolved cell changes nothing.
    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<Profile, Objection>;

    /// Before [`resolve`](Self::resolve), on a path that carries no multicast: changes the
    /// defaults to suit.
    fn prefer_unicast(&self, params: &mut Params) {
        let _ = params;
    }

    /// Makes the keys that a resolved cell needs.
    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        let _ = (params, files);
        Ok(Credentials::default())
    }

    /// Where a resolved cell's later keys come from, if they change.
    fn key_source(&self, params: &Params) -> Result<Option<Box<dyn KeySource>>> {
        let _ = params;
        Ok(None)
    }

    /// What one end of a resolved cell sends at `rate` messages a second. Without an answer, only
    /// an isolated daemon runs the cell.
    fn emission(&self, params: &Params, role: Role, rate: f64) -> Result<Option<Emission>> {
        let _ = (params, role, rate);
        Ok(None)
    }

    /// The identities under which one end sends. Among real devices, its daemon listens for them
    /// before the end is opened and for as long as it sends.
    fn claim(&self, setup: &Setup, role: Role) -> Result<Option<Claim>> {
        let _ = (setup, role);
        Ok(None)
    }

    /// Gives a resolved cell ports and identifiers that no stream beside it has `taken`.
    fn set_apart(&self, params: &mut Params, taken: &mut Taken) -> Result<(), Objection> {
        let _ = (params, taken);
        Ok(())
    }

    /// Sets a device's answers against requirements.
    fn assess(&self, params: &Params, found: &RoundTrips) -> Option<Assessment> {
        let _ = (params, found);
        None
    }

    /// Opens the end that starts each message.
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>>;

    /// Opens the other end, which in a round trip is the reflector. Every networked transport has one.
    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        let _ = (setup, site);
        anyhow::bail!("{} has no other end", self.name())
    }
}

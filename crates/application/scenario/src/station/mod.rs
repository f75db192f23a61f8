//! A whole station under one profile: what its file says, and what the scenario adds to that.
//!
//! | Module | Job |
//! |---|---|
//! | `rows` | Reads a test's rows for subscriptions, IEDs and switches |
//! | `names` | Finds the IEDs and control blocks that those name |
//! | `build` | Puts it all together |

mod build;
mod names;
pub(crate) mod rows;

use std::sync::Arc;

use triptime_measure::{Nanos, Work};
use triptime_plugin::BitRate;
use triptime_plugin::station::{Station, Subscription};

pub(crate) use self::build::plan;
use crate::Emulated;

/// The most predicted paths in one test, over all its profiles.
pub const MAX_PATHS: usize = 100_000;

/// All that a prediction needs.
#[derive(Clone, Debug)]
pub struct StationPlan {
    /// Its devices and flows.
    pub station: Arc<Station>,
    /// The file's and the scenario's, in the order of their flows. Each is one path.
    pub subscriptions: Vec<Subscription>,
    /// For each flow: whether it is GOOSE that changes in the event.
    pub in_event: Vec<bool>,
    /// One for each of the station's IEDs.
    pub ieds: Vec<IedPlan>,
    /// First one for each of the station's networks, and then the scenario's own.
    pub switches: Vec<Switch>,
    /// How many frames of each priority may wait for a port.
    pub queue: usize,
    /// From a switch having a whole frame until that is in a port's queue.
    pub switch_delay: Nanos,
    /// Whether the switches send each flow to every port of its VLAN.
    pub floods: bool,
    /// Whether all merging units sample at the same instants.
    pub samples_together: bool,
    /// At how many instants the event is tried.
    pub phasings: u64,
    /// What every path is held to.
    pub deadline: Nanos,
    /// The IED that the scenario singles out.
    pub relay: Option<usize>,
    /// The work whose longest time is searched for, if any.
    pub searched: Option<Work>,
    /// The octets that a protection of the link adds to each frame.
    pub frame_overhead: usize,
    /// Whether that protection keeps the switches from reading a frame's VLAN and priority.
    pub hides_vlan_tag: bool,
}

/// What a scenario says of one IED.
#[derive(Clone, Debug)]
pub struct IedPlan {
    /// The rate of each of its ports.
    pub port_rate: BitRate,
    /// Whether it works on GOOSE before any Sampled Values that wait.
    pub goose_first: bool,
    /// The scenario's own switches that it is connected to. It has at most one in each network.
    pub switches: Vec<usize>,
    /// Its times for what it publishes, if it publishes anything.
    pub sending: Option<IedProcessor>,
    /// Its times for what it subscribes to, if it subscribes to anything.
    pub receiving: Option<IedProcessor>,
}

/// An IED's times for sending, or for receiving.
#[derive(Clone, Debug)]
pub struct IedProcessor {
    /// Whether the scenario names a processor. If not, this host's stands in for it.
    pub is_named: bool,
    /// Whether a file gives its stack's time. One that is derived from this host's is only an assumption.
    pub has_own_stack: bool,
    /// Its times for the stack and the messages' own protection.
    pub of_messages: Emulated,
    /// Its times for a protection of the link, if there is one.
    pub of_link: Option<Emulated>,
}

/// One switch of a station.
#[derive(Clone, Debug)]
pub struct Switch {
    /// Its name. A network's own switch has the network's.
    pub name: String,
    /// The network that it belongs to.
    pub network: usize,
    /// The switch that it is connected to, and the rate of that link. A network's own has none.
    pub uplink: Option<(usize, BitRate)>,
}

impl StationPlan {
    /// Whether this work of this IED takes the time that is searched for, in place of its processor's.
    pub fn is_searched(&self, ied: usize, work: Work) -> bool {
        self.searched == Some(work) && self.relay.is_none_or(|relay| relay == ied)
    }

    /// Every processor of every IED, for the runner to fill in.
    pub fn processors_mut(&mut self) -> impl Iterator<Item = &mut IedProcessor> {
        self.ieds.iter_mut().flat_map(|ied| [&mut ied.sending, &mut ied.receiving]).flatten()
    }

    /// Why `run` only predicts it, if that is known before the prediction.
    pub(crate) fn why_not_measured(&self) -> Option<&'static str> {
        if self.searched.is_some() {
            Some("a search for a processor's time is only predicted")
        } else if self.frame_overhead > 0 {
            Some("a station with MACsec is only predicted")
        } else {
            let takes_part = |subscription: &Subscription| {
                self.in_event[subscription.flow]
                    && self.relay.is_none_or(|relay| relay == subscription.subscriber)
            };
            (!self.subscriptions.iter().any(takes_part))
                .then_some("no GOOSE of the event comes to the relay")
        }
    }
}

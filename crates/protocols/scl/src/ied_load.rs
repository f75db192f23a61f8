//! How many frames each IED must sign and verify.

use std::collections::HashMap;

use serde::Serialize;
use triptime_time::Nanos;

use crate::address::connections;
use crate::xml::Element;
use crate::{ControlBlock, Kind, Station};

/// What is taken for a GOOSE control block whose file gives no MinTime.
pub const USUAL_MIN_TIME: Nanos = Nanos::millis(2);
/// What is taken for a GOOSE control block whose file gives no MaxTime.
pub const USUAL_MAX_TIME: Nanos = Nanos::seconds(1);

/// One IED, with the GOOSE and Sampled Values that it has to handle.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct IedLoad {
    /// Its name.
    pub name: String,
    /// The SubNetworks that it is connected to.
    pub subnetworks: Vec<String>,
    /// The frames that it publishes.
    pub signs_per_s: FrameRates,
    /// The frames that it subscribes to.
    pub verifies_per_s: FrameRates,
}

/// Frames a second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct FrameRates {
    /// While each GOOSE control block sends once in its MaxTime.
    pub at_rest: f64,
    /// While each GOOSE control block sends once in its MinTime.
    pub in_burst: f64,
}

impl FrameRates {
    fn add(&mut self, block: &ControlBlock) {
        let once_in =
            |gap: Option<Nanos>, usual| 1e9 / gap.filter(|gap| gap.0 > 0).unwrap_or(usual).0 as f64;
        let samples =
            block.sampling.as_ref().and_then(|sampling| sampling.frames_per_s).unwrap_or(0.0);
        let (at_rest, in_burst) = match block.kind {
            Kind::Goose => (
                once_in(block.address.max_time_ns, USUAL_MAX_TIME),
                once_in(block.address.min_time_ns, USUAL_MIN_TIME),
            ),
            Kind::Sv | Kind::Report => (samples, samples),
        };
        self.at_rest += at_rest;
        self.in_burst += in_burst;
    }
}

/// One for each IED, in the file's order. `station` has its control blocks and subscriptions.
pub(crate) fn of_each(root: &Element, station: &Station) -> Vec<IedLoad> {
    let (mut loads, mut places) = (Vec::new(), HashMap::new());
    for name in root.all("IED").map(|ied| ied.get("name")) {
        places.entry(name.to_string()).or_insert_with(|| {
            loads.push(IedLoad { name: name.into(), ..IedLoad::default() });
            loads.len() - 1
        });
    }
    for (subnetwork, point) in connections(root) {
        let Some(&place) = places.get(point.get("iedName")) else { continue };
        loads[place].subnetworks.push(subnetwork.into());
        loads[place].subnetworks.dedup();
    }
    for block in &station.control_blocks {
        loads[places[&block.ied]].signs_per_s.add(block);
    }
    for subscription in &station.subscriptions {
        let block = &station.control_blocks[subscription.block];
        loads[places[&subscription.subscriber]].verifies_per_s.add(block);
    }
    loads
}

//! The worked example of `docs/maintainers/adding-a-plug-in.md`: IEEE C37.118.2 data frames over UDP.

mod ends;
mod frame;

use triptime_datagram::Medium;
use triptime_plugin::keys::Pattern;
use triptime_plugin::{
    Description, Endpoint, Ends, Key, Keying, Kind, LiveSafety, Objection, Params, Planning,
    Publisher, Result, Role, Secrets, Setup, Site, TakenNumbers, TransportPlan,
};

use crate::ends::End;

const MEDIUM: Medium = Medium::Udp("4713");
const PHASORS: Key =
    Key::new("phasors", Kind::Integer(1, 300), "How many each frame holds").or("6");

/// `transport = "synchrophasor"`.
pub struct Synchrophasor;

impl Planning for Synchrophasor {
    fn describe(&self) -> Description {
        Description {
            name: "synchrophasor",
            summary: "IEEE C37.118.2 data frames over UDP",
            patterns: &[Pattern::OneWay],
            stages: |_| ends::STAGES,
            has_subscriber: true,
            libraries: Vec::new,
        }
    }

    fn keys(&self) -> Vec<Key> {
        [vec![PHASORS], MEDIUM.keys()].concat()
    }

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<TransportPlan, Objection> {
        Ok(MEDIUM.resolve(params)?.plan(frame::len(params.get(&PHASORS)?)))
    }

    fn prefer_unicast(&self, params: &mut Params) {
        MEDIUM.prefer_unicast(params);
    }
}

impl Keying for Synchrophasor {}

impl LiveSafety for Synchrophasor {
    fn set_apart(&self, params: &mut Params, taken: &mut TakenNumbers) -> Result<(), Objection> {
        MEDIUM.set_apart(params, taken)
    }
}

impl Ends for Synchrophasor {
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(Box::new(open(setup, Role::Publisher, site)?))
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        Ok(Box::new(open(setup, Role::Subscriber, site)?))
    }
}

/// The cell's number goes on the wire as the IDCODE, of which 0 is reserved.
fn open(setup: &Setup, role: Role, site: &mut Site) -> Result<End> {
    let Setup { params, stream, .. } = setup;
    End::open(MEDIUM.read(params)?, role, site, stream.saturating_add(1), params.get(&PHASORS)?)
}

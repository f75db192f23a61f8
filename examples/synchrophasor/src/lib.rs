//! The worked example of `docs/adding-a-transport.md`: IEEE C37.118.2 data frames over UDP.

mod ends;
mod frame;

use anyhow::Result;
use triptime_datagram::Medium;
use triptime_transport::keys::Pattern;
use triptime_transport::{
    Endpoint, Key, Kind, Objection, Params, Profile, Publisher, Role, Secrets, Setup, Site, Taken,
    Transport,
};

use crate::ends::End;

const MEDIUM: Medium = Medium::Udp("4713");
const PHASORS: Key =
    Key::new("phasors", Kind::Integer(1, 300), "How many each frame holds").or("6");

/// `transport = "synchrophasor"`.
pub struct Synchrophasor;

impl Transport for Synchrophasor {
    fn name(&self) -> &'static str {
        "synchrophasor"
    }

    fn summary(&self) -> &'static str {
        "IEEE C37.118.2 data frames over UDP"
    }

    fn keys(&self) -> Vec<Key> {
        [vec![PHASORS], MEDIUM.keys()].concat()
    }

    fn patterns(&self) -> &'static [Pattern] {
        &[Pattern::OneWay]
    }

    fn stages(&self, _: Pattern) -> &'static [&'static str] {
        ends::STAGES
    }

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<Profile, Objection> {
        Ok(MEDIUM.resolve(params)?.profile(frame::len(params.get(&PHASORS)?)))
    }

    fn prefer_unicast(&self, params: &mut Params) {
        MEDIUM.prefer_unicast(params);
    }

    fn set_apart(&self, params: &mut Params, taken: &mut Taken) -> Result<(), Objection> {
        MEDIUM.set_apart(params, taken)
    }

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

//! What an end must say and check before it may send among other devices.

use std::ops::Range;

use triptime_datagram::{Body, Overhearing};
use triptime_framing::ethernet::tags_len;
use triptime_measure::Nanos;
use triptime_membership::Registration;
use triptime_plugin::{
    Claim, Emission, Listener, Objection, Params, Place, Result, Role, StreamName, TakenNumbers,
    Value,
};
use triptime_wire::envelope::{AppId, Envelope, Service};
use triptime_wire::routed::{self, Elements};

use crate::Direction;
use crate::keys::{APPID, SIMULATION};
use crate::service::Publication;
use crate::settings::Settings;
use crate::variant::PubSub;

pub(crate) const GOOSE_APPIDS: &str = "GOOSE APPID";

impl Settings {
    /// The streams that an end publishes.
    fn directions(&self, role: Role, subscriber: usize) -> Option<Direction> {
        match role {
            Role::Publisher => Some(Direction::Out),
            Role::Subscriber => self.is_round_trip.then_some(Direction::Back(subscriber)),
        }
    }

    /// The publisher's, and then its reflectors'.
    fn appids(&self) -> Range<u16> {
        let first = self.content.publication(0, Direction::Out).label(0).appid.0;
        first..first + (self.content.frames() + self.subscribers) as u16
    }

    /// What one end sends at `rate` messages a second.
    pub(crate) fn emission(&self, params: &Params, role: Role, rate: f64) -> Result<Emission> {
        let mut flows = self.flows()?;
        if role == Role::Subscriber {
            // A reflector answers all the measured streams with one.
            flows.truncate(usize::from(self.is_round_trip));
        }
        let packets = flows.iter().map(|flow| flow.most_sent(rate)).collect();
        let mut emission = Emission {
            is_live: !params.get(&SIMULATION)? || self.content.names().might_be_real(),
            ..self.addressing.emission(role, packets, self.subscribers)
        };
        // The end's member shares its host's allowance.
        emission.packets.extend(self.membership.as_ref().map(|_| Registration::packets(1.0)));
        Ok(emission)
    }

    /// The identities of one end. Over UDP, a reflector answers by unicast, which is no other
    /// device's identity.
    pub(crate) fn claim(&self, role: Role, subscriber: usize) -> Option<Claim> {
        let (place, destination) = self.addressing.place().zip(self.addressing.group())?;
        let names = |publication: Box<dyn Publication>| {
            let labels = (0..publication.frames()).map(move |frame| publication.label(frame));
            labels.map(move |label| StreamName {
                destination,
                application: Some(application(label.service, label.appid)),
            })
        };
        let (mut own, mut of_other_ends) = (Vec::new(), Vec::new());
        let reflectors = (0..self.subscribers).map(Direction::Back);
        let reflectors = reflectors.filter(|_| self.is_round_trip && place == Place::Ethernet);
        for direction in [Direction::Out].into_iter().chain(reflectors) {
            let is_own = self.directions(role, subscriber) == Some(direction);
            let list = if is_own { &mut own } else { &mut of_other_ends };
            list.extend(names(self.content.publication(0, direction)));
        }
        if role == Role::Publisher {
            own.extend(self.untimed.iter().filter_map(|flow| flow.publication(0)).flat_map(names));
        }
        let heartbeat = self.content.repeats().map_or(Nanos(0), |repeats| repeats.max_time);
        Some(Claim { place, own, of_other_ends, heartbeat, listen })
    }
}

fn application(service: Service, appid: AppId) -> (u16, u16) {
    (service.ethertype(), appid.0)
}

fn listen(place: Place, interface: &str) -> Result<Box<dyn Listener>> {
    Ok(Box::new(StreamListener(Overhearing::open(place, interface)?)))
}

/// Names the GOOSE and SV streams that it overhears.
struct StreamListener(Overhearing);

impl Listener for StreamListener {
    fn drain(&mut self, heard: &mut dyn FnMut(StreamName)) -> Result<bool> {
        self.0.drain(|destination, body| {
            let mut name = |stream: Option<(Service, AppId)>| {
                let application = stream.map(|(service, appid)| application(service, appid));
                heard(StreamName { destination, application });
            };
            match body {
                Body::Frame(frame) => {
                    let stream = Envelope::stream_of(&frame.body[tags_len(frame.body)..]);
                    stream.into_iter().map(Some).for_each(name);
                }
                Body::Datagram(datagram) => {
                    let Ok((_, parts)) = routed::decode(datagram) else { return name(None) };
                    for element in Elements::new(&datagram[parts.payload]) {
                        let Ok((label, _)) = element else { return name(None) };
                        name(Some((label.service, label.appid)));
                    }
                }
            }
        })
    }
}

pub(crate) fn set_apart(
    transport: &PubSub,
    params: &mut Params,
    taken: &mut TakenNumbers,
) -> Result<(), Objection> {
    let appids = Settings::read(transport, params)?.appids();
    // Downwards, since the defaults lie at the top of their ranges. Below these are the background's.
    let (kind, others) = match transport.service {
        Service::Goose => (GOOSE_APPIDS, 0x3000..0x3e00),
        Service::Sv => ("SV APPID", 0x6000..0x7d00),
    };
    let appid = taken.claim(kind, appids.start, appids.len() as u16, others.rev());
    params.set(&APPID, Value::Integer(appid.into()));
    transport.medium.set_apart(params, taken)
}

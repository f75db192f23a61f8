//! The streams that stand in for the flows of a relay's view. Each has its flow's size and timing,
//! and triptime's own test identity.

use triptime_crypto::Protection;
use triptime_datagram::Addressing;
use triptime_framing::ethernet::MAX_FRAME;
use triptime_measure::Nanos;
use triptime_plugin::keys::RATE;
use triptime_plugin::relay_view::{RelayView, ViewedFlow};
use triptime_plugin::station::Cadence;
use triptime_plugin::{
    Claim, Emission, Error, Objection, PacketRate, Params, Result, Role, Setup, Value, names,
};
use triptime_wire::envelope::{AppId, Service};

use crate::content::Content;
use crate::keys::APPID;
use crate::service::Direction;
use crate::settings::{self, Settings};
use crate::variant::{GOOSE, SV};
use crate::wrapping::Wrapping;
use crate::{goose, sv};

/// A stream's APPID is this one plus its flow's place in the view.
const FIRST_GOOSE_APPID: u16 = 0x2000;
const FIRST_SV_APPID: u16 = 0x5000;
/// The shortest PDU of Sampled Values that has room for the test names.
const LEAST_SV_SIZE: usize = 64;
/// A relay has a port on each of its networks.
const MOST_PORTS: usize = 16;
const LONGEST_QUEUE: usize = 10_000;

/// A view, and the settings of a stream for each of its flows.
pub(super) struct StandIns<'a> {
    pub(super) view: &'a RelayView,
    pub(super) streams: Vec<Settings>,
    /// The place of the first flow that is timed.
    pub(super) first_timed: usize,
}

/// Where all the streams go.
pub(super) fn addressing() -> Result<Addressing, Objection> {
    let mut params = Params::default();
    params.fill_defaults(&GOOSE.medium.keys());
    GOOSE.medium.read(&params)
}

/// The place in the view of the flow that a stream stands in for.
pub(super) fn place_of(service: Service, appid: AppId) -> Option<usize> {
    appid.0.checked_sub(first_appid(service)).map(usize::from)
}

fn first_appid(service: Service) -> u16 {
    if service == Service::Goose { FIRST_GOOSE_APPID } else { FIRST_SV_APPID }
}

/// Room for so many frames.
pub(super) fn buffers(count: usize) -> Vec<Vec<u8>> {
    // Not zeros, so that the pages are there before the first frame.
    vec![vec![1; MAX_FRAME]; count]
}

impl<'a> StandIns<'a> {
    /// A view comes from another process, so it is checked here.
    pub(super) fn of(setup: &'a Setup) -> Result<Self> {
        let view = setup.view.as_ref().ok_or(Error::NotReady("no relay's view was given"))?;
        let is_sound = |flow: &ViewedFlow| {
            !flow.delays.is_empty()
                && flow.crossing.is_none_or(|crossing| crossing.port < view.ports)
        };
        let fits = view.flows.len() <= RelayView::MOST_FLOWS
            && view.ports <= MOST_PORTS
            && view.queue <= LONGEST_QUEUE
            && view.cycle > Nanos(0)
            && view.flows.iter().all(is_sound);
        let first_timed = view.flows.iter().position(ViewedFlow::is_timed).filter(|_| fits);
        let first_timed =
            first_timed.ok_or(Error::NotReady("the relay's view cannot be played"))?;

        let (protection, addressing) = (Protection::read(&setup.params)?, addressing()?);
        let stream = |(place, flow): (u16, &ViewedFlow)| {
            let settings = Settings {
                is_round_trip: false,
                subscribers: 1,
                addressing,
                content: content(place, flow)?,
                untimed: Vec::new(),
                wrapping: Wrapping::read(false, &setup.params, protection.as_ref())?,
                protection,
                rollover: None,
                membership: None,
            };
            settings.longest_body().map(|_| settings)
        };
        let streams = (0..).zip(&view.flows).map(stream).collect::<Result<_, Objection>>()?;
        Ok(Self { view, streams, first_timed })
    }

    /// The settings that all the streams share, apart from their content.
    pub(super) fn shared(&self) -> &Settings {
        &self.streams[self.first_timed]
    }

    /// What one end sends at `rate` events a second. The relay keeps what it signs to itself.
    pub(super) fn emission(&self, role: Role, rate: f64) -> Emission {
        let addressing = self.shared().addressing;
        let packets = |(flow, stream): (&ViewedFlow, &Settings)| PacketRate {
            packet: addressing.packet(stream.body_around(stream.content.longest_pdu())),
            per_second: match flow.cadence {
                Cadence::Samples(own_rate) => own_rate,
                Cadence::Events(repeats) => rate * repeats.sendings(self.view.repeats_for) as f64,
            },
        };
        let sent = self.view.flows.iter().zip(&self.streams).filter(|_| role == Role::Publisher);
        addressing.emission(role, sent.map(packets).collect(), 1)
    }

    /// The identities of all the streams.
    pub(super) fn claim(&self, role: Role) -> Option<Claim> {
        let claims = self.streams.iter().filter_map(|stream| stream.claim(role, 0));
        claims.reduce(|mut all, claim| {
            all.own.extend(claim.own);
            all.of_other_ends.extend(claim.of_other_ends);
            all.heartbeat = all.heartbeat.max(claim.heartbeat);
            all
        })
    }

    /// Each stream's sending half. `number` is the cell's.
    pub(super) fn publication(&self, place: usize, number: u16) -> Box<dyn crate::Publication> {
        self.streams[place].content.publication(number, Direction::Out)
    }
}

/// Goes by way of the scenario's keys, which hold each value to its range.
fn content(place: u16, flow: &ViewedFlow) -> Result<Content, Objection> {
    let whole = |number: usize| Value::Integer(number as i64);
    let (transport, mut values) = match flow.cadence {
        Cadence::Events(repeats) => {
            let size = whole(flow.pdu_bytes.max(goose::LEAST_SIZE as usize));
            let times = [
                (goose::MIN_TIME.name, repeats.min_time),
                (goose::MAX_TIME.name, repeats.max_time),
            ];
            (
                GOOSE,
                Vec::from_iter(
                    times
                        .map(|(name, time)| (name, time.into()))
                        .into_iter()
                        .chain([(names::SIZE, size)]),
                ),
            )
        }
        Cadence::Samples(rate) => {
            let size = whole(flow.pdu_bytes.max(LEAST_SV_SIZE));
            (
                SV,
                vec![
                    (names::SIZE, size),
                    (sv::SAMPLE_BYTES.name, whole(4)),
                    (RATE.name, Value::number(rate)),
                ],
            )
        }
    };
    values.push((APPID.name, whole((first_appid(transport.service) + place).into())));

    let (mut params, keys) = (Params::default(), [settings::keys(&transport), vec![RATE]].concat());
    for (name, value) in values {
        for key in keys.iter().filter(|key| key.name == name) {
            params.set(key, key.check(&value)?);
        }
    }
    params.fill_defaults(&keys);
    Ok(match transport.service {
        Service::Goose => Content::Goose(goose::Settings::read(&params, true)?),
        Service::Sv => Content::Sv(sv::Settings::read(&params)?),
    })
}

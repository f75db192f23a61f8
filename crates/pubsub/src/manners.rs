//! What an end must say and check before it may send among other devices.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Result, bail};
use triptime_datagram::Body;
use triptime_transport::{Emission, Objection, Params, Role, Site, Taken, Value};
use triptime_wire::envelope::{Envelope, Service};

use crate::Direction;
use crate::content::Content;
use crate::keys::{APPID, SIMULATION};
use crate::open::find_pdu;
use crate::settings::Settings;
use crate::variant::PubSub;

pub(crate) const GOOSE_APPIDS: &str = "GOOSE APPID";

/// The identities that a site has listened for. Its cells share them, and take turns.
#[derive(Default)]
struct Cleared(std::cell::RefCell<HashSet<String>>);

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
}

pub(crate) fn emission(
    transport: &PubSub,
    params: &Params,
    role: Role,
    rate: f64,
) -> Result<Emission> {
    let settings = Settings::read(transport, params)?;
    let messages = match (&settings.content, settings.directions(role, 0)) {
        (_, None) => 0.0,
        (Content::Goose(goose), _) => goose.frames_a_second(rate),
        (Content::Sv(_), Some(Direction::Out)) => rate * settings.content.frames() as f64,
        (Content::Sv(_), _) => rate,
    };
    let background =
        if role == Role::Publisher { settings.background.frames_a_second() } else { 0.0 };
    let emission = settings.addressing.emission(
        role,
        messages + background,
        settings.longest_body()?,
        settings.subscribers,
    );
    Ok(Emission {
        is_live: !params.get(&SIMULATION)? || settings.content.names().might_be_real(),
        ..emission
    })
}

/// For the APPIDs of all `streams`, which share a destination.
pub(crate) fn listen_first(
    streams: &[&Settings],
    role: Role,
    subscriber: usize,
    site: &mut Site,
    time: Duration,
) -> Result<()> {
    let settings = streams[0];
    let publication =
        |it: &&Settings| Some(it.content.publication(0, it.directions(role, subscriber)?));
    let mut own = Vec::from_iter(streams.iter().filter_map(publication));
    own.extend(settings.background.publications().filter(|_| role == Role::Publisher));
    let labels = own.iter().flat_map(|it| (0..it.frames()).map(|frame| it.label(frame)));
    let own: Vec<_> = labels.map(|label| (label.service, label.appid)).collect();
    let cleared = site.shared(|_| Ok(Cleared::default()))?;
    let identity = format!("{own:?} {:?}", settings.addressing.group());
    if own.is_empty() || cleared.0.borrow().contains(&identity) {
        return Ok(());
    }
    let found = settings.addressing.overhear(role, site, time, |body| {
        let stream = match body {
            Body::Frame(frame) => Envelope::stream_of(frame.body)?,
            Body::Datagram(_) => match find_pdu(body, |it| own.contains(&(it.service, it.appid))) {
                Ok(found) => found.map(|(label, _)| (label.service, label.appid))?,
                Err(_) => return Some("a stream that cannot be read".into()),
            },
        };
        own.contains(&stream).then(|| format!("APPID {:#06x}", stream.1.0))
    })?;
    if let Some(found) = found {
        bail!(
            "{found} is already on the wire to this destination; choose another `appid` or `destination`"
        );
    }
    cleared.0.borrow_mut().insert(identity);
    Ok(())
}

pub(crate) fn set_apart(
    transport: &PubSub,
    params: &mut Params,
    taken: &mut Taken,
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

//! `transport = "gdoi"`.
//!
//! | Pattern | A message is | The publisher is |
//! |---|---|---|
//! | handshake | From the members' start until the last of them has its keys | The members |
//! | round trip | From a change of keys until the last member has acknowledged its push | The server |

use triptime_measure::Nanos;
use triptime_membership::{Certificates, Registration};
use triptime_plugin::keys::{DEADLINE, MESSAGES, PATTERN, PROCESSORS, Pattern, WAIT};
use triptime_plugin::{
    Credentials, Delivery, Description, Emission, Endpoint, Ends, Key, Keying, Kind, Layer,
    LiveSafety, Objection, Params, Planning, Publisher, Result, Role, Secrets, Setup, Site,
    TakenNumbers, TransportPlan, Value,
};

use crate::crowd::Crowd;
use crate::server_end::ServerEnd;

const MEMBERS: Key = Key::new(
    "members",
    Kind::Integer(1, 1000),
    "How many members start at once, or are sent each push. A message has arrived when the last of them is done",
)
.or("1");
const PORT: Key = Key::new("port", Kind::Integer(1, 65_535), "The key server's UDP port").or("848");

/// By default a cell has about so many registrations or acknowledgements, in at least ten messages.
const USUAL_EXCHANGES: usize = 200;
/// By default, the deadline is a second for each so many members.
const MEMBERS_A_SECOND: usize = 50;

/// Registrations and pushes by GDOI.
pub struct Gdoi;

/// A cell's values.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) registration: Registration,
    pub(crate) members: usize,
    pub(crate) port: u16,
    pub(crate) is_push: bool,
    /// A message that has taken this long is given up, as the daemon gives it up.
    pub(crate) patience: Nanos,
}

impl Settings {
    fn read(params: &Params) -> Result<Self, Objection> {
        Ok(Self {
            registration: Registration::read(params)?,
            members: params.get(&MEMBERS)?,
            port: params.get(&PORT)?,
            is_push: params.get::<Pattern>(&PATTERN)? == Pattern::RoundTrip,
            patience: params.get::<Nanos>(&DEADLINE)? + Nanos::seconds(1),
        })
    }
}

impl Planning for Gdoi {
    fn describe(&self) -> Description {
        Description {
            name: "gdoi",
            summary: "Members that register at a GDOI key server, or as a round trip, a push and its acknowledgements",
            patterns: &[Pattern::Handshake, Pattern::RoundTrip],
            stages: |pattern| match pattern {
                Pattern::Handshake => &["proposal", "key_exchange", "authentication", "pull"],
                _ => &["sign"],
            },
            has_subscriber: true,
            libraries: Vec::new,
        }
    }

    fn keys(&self) -> Vec<Key> {
        [&Registration::KEYS[..], &[MEMBERS, PORT]].concat()
    }

    fn import(&self, params: &mut Params, _: &Secrets, _: bool) -> Result<(), Objection> {
        let members = params.find(&MEMBERS).unwrap_or(1usize);
        let deadline = Nanos::seconds(members.div_ceil(MEMBERS_A_SECOND) as u64);
        params.default_to(&PATTERN, "handshake");
        params.default_to(&WAIT, "block");
        params.default_to(&DEADLINE, DEADLINE.check(&deadline.into())?);
        params.default_to(&MESSAGES, Value::Integer((USUAL_EXCHANGES / members).max(10) as i64));
        Ok(())
    }

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<TransportPlan, Objection> {
        Registration::resolve(params)?;
        let Settings { registration, members, is_push, .. } = Settings::read(params)?;
        let is_emulated =
            PROCESSORS.iter().any(|key| params.find(key).is_some_and(|name: &str| name != "host"));
        if is_emulated && (members > 1 || is_push) {
            let why = "another processor is emulated only for the registration of one member";
            return Err(Objection::Unsupported(why.into()));
        }
        Ok(TransportPlan {
            layer: Layer::Ipv4,
            delivery: Delivery::Connection,
            schemes: Some(vec![registration.scheme()]),
            ..TransportPlan::default()
        })
    }
}

impl Keying for Gdoi {
    fn credentials(&self, params: &Params, _: &Secrets) -> Result<Credentials> {
        let keys = Certificates::issue(Registration::read(params)?.key_kind)?;
        Ok(Credentials { keys, ..Credentials::default() })
    }
}

impl LiveSafety for Gdoi {
    /// Members register before they are sent a push, too.
    fn emission(&self, setup: &Setup, _: Role, rate: f64) -> Result<Option<Emission>> {
        let members = Settings::read(&setup.params)?.members;
        Ok(Some(Emission {
            packets: vec![Registration::packets(rate * members as f64)],
            ..Emission::default()
        }))
    }

    fn set_apart(&self, params: &mut Params, taken: &mut TakenNumbers) -> Result<(), Objection> {
        let port = taken.claim_port("UDP port", params.get(&PORT)?);
        params.set(&PORT, Value::Integer(port.into()));
        Ok(())
    }
}

impl Ends for Gdoi {
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        let settings = Settings::read(&setup.params)?;
        Ok(match settings.is_push {
            true => Box::new(ServerEnd::open(settings, setup, site)?),
            false => Box::new(Crowd::open(settings, setup, site)?),
        })
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        let settings = Settings::read(&setup.params)?;
        Ok(match settings.is_push {
            true => Box::new(Crowd::open(settings, setup, site)?),
            false => Box::new(ServerEnd::open(settings, setup, site)?),
        })
    }
}

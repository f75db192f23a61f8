//! The ping-pong test: we publish a change, and a device copies it into a GOOSE of its own.
//!
//! | Module | Job |
//! |---|---|
//! | `tester` | Sends each ping, and knows its pong |
//! | `verdict` | From round trips to transfer times and their classes |

mod tester;
mod verdict;

use std::time::Duration;

use anyhow::Result;
use triptime_crypto::{KEY_FILE, Protection, ROLLOVER_KEYS};
use triptime_datagram::Addressing;
use triptime_measure::Nanos;
use triptime_transport::keys::{
    CHALLENGE, DEADLINE, MESSAGES, PATTERN, Pattern, RATE, SPACING, WAIT,
};
use triptime_transport::{
    Assessment, Challenge, Credentials, Device, Emission, Key, Kind, Objection, Params, Profile,
    Publisher, Role, RoundTrips, Secrets, Setup, Site, Taken, Transport, Value,
};

use self::tester::Tester;
use self::verdict::Application;
use crate::names::GOCB_REF;
use crate::service::Content;
use crate::settings::{APPID, Settings};
use crate::{GOOSE, import, manners};

const PONG: Key =
    Key::new("pong", Kind::Text, "The gocbRef of the device's GOOSE that copies our first boolean");
const PONG_DESTINATION: Key =
    Key::new("pong_destination", Kind::Text, "The MAC address that it goes to");
const PONG_MEMBER: Key = Key::new(
    "pong_member",
    Kind::Integer(1, 750),
    "Which member of its data set is the copy, or begins with it",
)
.or("1");
const COINCIDENT: Key = Key::new(
    "coincident",
    Kind::Integer(0, 16),
    "How many other streams change just before each ping, for the device to subscribe to: TT/LLN0$GO$load1 and so on, with the APPIDs that follow",
)
.or("0");

/// `transport = "ping-pong"`.
pub struct PingPong;

/// A cell's values for the keys.
struct Plan {
    ping: Settings,
    coincident: Vec<Settings>,
    pong: (String, Addressing, usize),
    patience: Nanos,
}

impl Plan {
    fn read(params: &Params) -> Result<Self, Objection> {
        let with = |values: &[(&str, Value)]| {
            params.overlaid(&Params(
                values.iter().map(|(name, it)| (name.to_string(), it.clone())).collect(),
            ))
        };
        let appid: u16 = params.get(&APPID)?;
        let coincident = (1..=params.get::<u16>(&COINCIDENT)?).map(|number| {
            let name = Value::Text(format!("TT/LLN0$GO$load{number}"));
            let own = [
                (APPID.name, Value::Integer((appid + number).into())),
                (GOCB_REF.name, name),
                ("timestamps", "none".into()),
            ];
            Settings::read(&GOOSE, &with(&own))
        });
        let [name, destination] = [PONG, PONG_DESTINATION].map(|key| {
            let missing = || {
                key.invalid(
                    format!("`{}` is missing", key.name),
                    "`triptime inspect` shows it, from the device's SCL file or a capture",
                )
            };
            params.find::<&str>(&key).ok_or_else(missing)
        });
        let (name, heard_at) =
            (name?.to_owned(), GOOSE.medium.read(&with(&[("destination", destination?.into())])));
        let heard_at = heard_at.map_err(|_| {
            PONG_DESTINATION
                .invalid("`pong_destination` is no MAC address", "write six octets in hex")
        })?;
        Ok(Self {
            ping: Settings::read(&GOOSE, params)?,
            coincident: coincident.collect::<Result<_, _>>()?,
            pong: (name, heard_at, params.get::<usize>(&PONG_MEMBER)? - 1),
            patience: params.get::<Nanos>(&DEADLINE)? + Nanos::millis(500),
        })
    }

    fn streams(&self) -> impl Iterator<Item = &Settings> {
        [&self.ping].into_iter().chain(&self.coincident)
    }
}

impl Transport for PingPong {
    fn name(&self) -> &'static str {
        "ping-pong"
    }

    fn summary(&self) -> &'static str {
        "GOOSE to someone's device and back, for its transfer time"
    }

    fn keys(&self) -> Vec<Key> {
        let is_ours = |key: &Key| {
            ROLLOVER_KEYS.iter().chain(&import::KEYS).all(|other| other.name != key.name)
        };
        let with_its_default = |key: Key| match key.name {
            "gocb_ref" => key.or("TT/LLN0$GO$ping"),
            "timestamps" => key.or("software"),
            _ => key,
        };
        let own = [PONG, PONG_DESTINATION, PONG_MEMBER, COINCIDENT, CHALLENGE]
            .into_iter()
            .chain(verdict::KEYS);
        own.chain(GOOSE.keys().into_iter().filter(is_ours).map(with_its_default)).collect()
    }

    fn patterns(&self) -> &'static [Pattern] {
        &[Pattern::RoundTrip]
    }

    fn stages(&self, pattern: Pattern) -> &'static [&'static str] {
        GOOSE.stages(pattern)
    }

    fn is_networked(&self) -> bool {
        false
    }

    fn import(&self, params: &mut Params, _: &Secrets, _: bool) -> Result<(), Objection> {
        // At jittered times, pings meet a device's scan in every phase.
        for (key, value) in [(PATTERN, "round-trip"), (SPACING, "jittered"), (WAIT, "block")] {
            params.default_to(&key, value);
        }
        params.default_to(&RATE, Value::Integer(10));
        params.default_to(&MESSAGES, Value::Integer(verdict::CHANGES.cast_signed()));
        let deadline = Application::read(params).longest_round_trip();
        params.default_to(&DEADLINE, DEADLINE.check(&deadline.into())?);
        Ok(())
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<Profile, Objection> {
        let profile = GOOSE.resolve(params, files)?;
        let Plan { ping, .. } = Plan::read(params)?;
        if !matches!(&ping.content, Content::Goose(it) if it.begins_with_a_boolean()) {
            return Err(PONG.invalid(
                "the device copies the first value of `data_set`, which is no boolean",
                "put one first",
            ));
        }
        if ping.protection.is_some() && !files.contains_key(KEY_FILE.name) {
            return Err(PONG.invalid(
                "a device cannot know a fresh random key",
                "give the one that it has as `key_file`",
            ));
        }
        if params.get(&CHALLENGE)?
            && matches!(&ping.content, Content::Goose(it) if it.is_one_value())
        {
            return Err(CHALLENGE.invalid(
                "altering a lone boolean undoes the ping, so a device that took it would not show it",
                "add a second value to `data_set`",
            ));
        }
        match (ping.background.has_forgeries(), params.get(&CHALLENGE)?, ping.protection) {
            (true, false, _) => {
                return Err(CHALLENGE.invalid(
                    "`background_bad_tags` sends the device forgeries",
                    "allow that with `challenge = true`",
                ));
            }
            (true, _, None) => {
                return Err(Objection::Unsupported(
                    "without protection, the device would take the forgeries for pings".into(),
                ));
            }
            _ => {}
        }
        let asked: &[_] = &[Challenge::Altered, Challenge::WrongKey, Challenge::Unsigned];
        let challenges = if params.get(&CHALLENGE)? { asked } else { &[] };
        Ok(Profile { device: Some(Device { address: None }), challenges, is_mute: true, ..profile })
    }

    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        Protection::credentials(params, files)
    }

    fn emission(&self, params: &Params, role: Role, rate: f64) -> Result<Option<Emission>> {
        let ping = manners::emission(&GOOSE, params, role, rate)?;
        let Plan { ping: own, coincident, .. } = Plan::read(params)?;
        let each = ping.frames - own.background.frames_a_second();
        Ok(Some(Emission { frames: ping.frames + each * coincident.len() as f64, ..ping }))
    }

    fn listen_first(
        &self,
        setup: &Setup,
        role: Role,
        site: &mut Site,
        time: Duration,
    ) -> Result<()> {
        manners::listen_first(
            &Vec::from_iter(Plan::read(&setup.params)?.streams()),
            role,
            0,
            site,
            time,
        )
    }

    /// The device is configured for its APPIDs, so they cannot be changed.
    fn set_apart(&self, params: &mut Params, taken: &mut Taken) -> Result<(), Objection> {
        let count = 1 + params.get::<u16>(&COINCIDENT)?;
        match taken.claim_exactly(manners::GOOSE_APPIDS, params.get(&APPID)?, count) {
            true => Ok(()),
            false => Err(Objection::Unsupported("another stream of the soak has its APPID".into())),
        }
    }

    fn assess(&self, params: &Params, found: &RoundTrips) -> Option<Assessment> {
        Some(Application::read(params).assess(found))
    }

    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(Box::new(Tester::open(Plan::read(&setup.params)?, setup, site)?))
    }
}

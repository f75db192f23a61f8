//! What the test sends, and what it listens for.

use triptime_datagram::Addressing;
use triptime_measure::Nanos;
use triptime_plugin::keys::DEADLINE;
use triptime_plugin::{Key, Kind, Objection, Params, Result, Timing, Value};

use crate::flows::UntimedFlow;
use crate::keys::APPID;
use crate::names::GOCB_REF;
use crate::settings::Settings;
use crate::variant::GOOSE;

pub(crate) const PONG: Key =
    Key::new("pong", Kind::Text, "The gocbRef of the device's GOOSE that copies our first boolean");

pub(crate) const PONG_DESTINATION: Key =
    Key::new("pong_destination", Kind::Text, "The MAC address that it goes to");

pub(crate) const PONG_MEMBER: Key = Key::new(
    "pong_member",
    Kind::Integer(1, 750),
    "Which member of its data set is the copy, or begins with it",
)
.or("1");

pub(crate) const COINCIDENT: Key = Key::new(
    "coincident",
    Kind::Integer(0, 16),
    "How many other streams change just before each ping, for the device to subscribe to: TT/LLN0$GO$load1 and so on, with the APPIDs that follow",
)
.or("0");

/// A cell's values for the keys.
pub(crate) struct Plan {
    pub(crate) ping: Settings,
    pub(crate) pong: (String, Addressing, usize),
    pub(crate) patience: Nanos,
}

impl Plan {
    pub(crate) fn read(params: &Params) -> Result<Self, Objection> {
        let with = |values: &[(&str, Value)]| {
            params.overlaid(&Params(
                values.iter().map(|(name, value)| (name.to_string(), value.clone())).collect(),
            ))
        };
        let appid: u16 = params.get(&APPID)?;
        let mut ping = Settings::read(&GOOSE, params)?;
        for number in 1..=params.get::<u16>(&COINCIDENT)? {
            let name = Value::Text(format!("TT/LLN0$GO$load{number}"));
            let own =
                [(APPID.name, Value::Integer((appid + number).into())), (GOCB_REF.name, name)];
            let content = Some(Settings::read(&GOOSE, &with(&own))?.content);
            ping.untimed.push(UntimedFlow {
                name: COINCIDENT.name,
                content,
                timing: Timing::Coincident,
            });
        }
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
            ping,
            pong: (name, heard_at, params.get::<usize>(&PONG_MEMBER)? - 1),
            patience: params.get::<Nanos>(&DEADLINE)? + Nanos::millis(500),
        })
    }
}

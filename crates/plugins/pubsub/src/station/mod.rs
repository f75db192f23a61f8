//! `station`: all the GOOSE and Sampled Values of an SCD.
//!
//! Planning reads the file into a model, from which the application predicts every path. The two
//! ends then play what one relay sees, with real frames.
//!
//! | Module | Job |
//! |---|---|
//! | `model` | From an SCL file and a profile to the station's flows |
//! | `stand_in` | The test streams that stand in for a view's flows |
//! | `player` | The publisher: the other IEDs, and the switch ports in front of the relay |
//! | `relay` | The subscriber: the relay's one processor |

mod model;
mod player;
mod relay;
mod stand_in;

use std::sync::Arc;

use triptime_crypto::Protection;
use triptime_plugin::keys::{DURATION, MESSAGES, PATTERN, Pattern, RATE, SPACING};
use triptime_plugin::{
    Challenge, Claim, Credentials, Description, Emission, Endpoint, Ends, Key, Keying, LiveSafety,
    Objection, Params, Planning, Publisher, Result, Role, Secrets, Setup, Site, TransportPlan,
    Value, station,
};

use self::player::Player;
use self::relay::Relay;
use self::stand_in::StandIns;
use crate::sv::ASSUMED_FREQUENCY;

/// The events a second that are played, unless the relay needs longer to come to rest.
const EVENTS_A_SECOND: i64 = 50;
/// Enough for a 99th percentile, even if stalls of the host touch a fifth of them.
const EVENTS: i64 = 400;

/// The transport that the key `station` stands for.
pub struct WholeStation;

impl Planning for WholeStation {
    fn describe(&self) -> Description {
        Description {
            name: station::TRANSPORT_NAME,
            summary: "A whole station in a fault, predicted, and measured at one relay",
            patterns: &[Pattern::OneWay],
            stages: |_| &["encode", "protect", "verify", "decode"],
            has_subscriber: true,
            libraries: triptime_crypto::libraries,
        }
    }

    fn keys(&self) -> Vec<Key> {
        [&station::KEYS[..2], &triptime_crypto::KEYS, &station::KEYS[2..], &[ASSUMED_FREQUENCY]]
            .concat()
    }

    fn import(&self, params: &mut Params, _: &Secrets, is_real: bool) -> Result<(), Objection> {
        if is_real {
            params.set(&PATTERN, "one-way");
        }
        params.default_to(&RATE, Value::Integer(EVENTS_A_SECOND));
        // Events at a steady rate would always meet the samples in the same phase.
        params.default_to(&SPACING, "jittered");
        if !params.0.contains_key(DURATION.name) {
            params.default_to(&MESSAGES, Value::Integer(EVENTS));
        }
        Ok(())
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<TransportPlan, Objection> {
        let protection = Protection::resolve(params, files)?;
        let station = model::read(params, files, protection.as_ref())?;
        Ok(TransportPlan {
            weak: protection.and_then(|protection| protection.weakness()),
            security_properties: protection.map(|protection| protection.security_properties()),
            flows: Vec::new(),
            challenges: &[Challenge::Altered, Challenge::WrongKey, Challenge::Unsigned],
            schemes: Some(Vec::from_iter(protection.map(|protection| protection.scheme()))),
            station: Some(Arc::new(station)),
            ..stand_in::addressing()?.plan(0)
        })
    }
}

impl Keying for WholeStation {
    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        Ok(Protection::credentials(params, files)?)
    }
}

impl LiveSafety for WholeStation {
    fn emission(&self, setup: &Setup, role: Role, rate: f64) -> Result<Option<Emission>> {
        Ok(Some(StandIns::of(setup)?.emission(role, rate)))
    }

    fn claim(&self, setup: &Setup, role: Role) -> Result<Option<Claim>> {
        Ok(StandIns::of(setup)?.claim(role))
    }
}

impl Ends for WholeStation {
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(Box::new(Player::open(&StandIns::of(setup)?, setup, site)?))
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        Ok(Box::new(Relay::open(&StandIns::of(setup)?, setup, site)?))
    }
}

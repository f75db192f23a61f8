//! The ping-pong test: we publish a change, and a device copies it into a GOOSE of its own.
//!
//! | Module | Job |
//! |---|---|
//! | `plan` | What is sent, and what is listened for |
//! | `tester` | Sends each ping, and knows its pong |
//! | `verdict` | From round trips to transfer times and their classes |

mod plan;
mod tester;
mod verdict;

use triptime_crypto::{KEY_FILE, Protection};
use triptime_membership::Membership;
use triptime_plugin::keys::{CHALLENGE, DEADLINE, MESSAGES, PATTERN, Pattern, RATE, SPACING, WAIT};
use triptime_plugin::{
    Assessment, Challenge, Claim, Credentials, Description, Emission, Ends, Implementation, Key,
    Keying, LiveSafety, Objection, Params, Planning, Publisher, Result, Role, RoundTrips, Secrets,
    Setup, Site, TakenNumbers, TransportPlan, Value,
};

use self::plan::{COINCIDENT, PONG, PONG_DESTINATION, PONG_MEMBER, Plan};
use self::tester::Tester;
use self::verdict::Application;
use crate::content::Content;
use crate::keys::{APPID, FILE_KEYS};
use crate::live_safety;
use crate::rollover::ROLLOVER_KEYS;
use crate::variant::GOOSE;

/// `transport = "ping-pong"`.
pub struct PingPong;

impl Planning for PingPong {
    fn describe(&self) -> Description {
        Description {
            name: "ping-pong",
            summary: "GOOSE to someone's device and back, for its transfer time",
            patterns: &[Pattern::RoundTrip],
            stages: |pattern| (GOOSE.describe().stages)(pattern),
            has_subscriber: false,
            libraries: Vec::new,
        }
    }

    fn keys(&self) -> Vec<Key> {
        let others = [&ROLLOVER_KEYS[..], &FILE_KEYS, &Membership::keys()].concat();
        let is_ours = |key: &Key| others.iter().all(|other| other.name != key.name);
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

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<TransportPlan, Objection> {
        let plan = GOOSE.resolve(params, files)?;
        let Plan { ping, .. } = Plan::read(params)?;
        if !matches!(&ping.content, Content::Goose(goose) if goose.begins_with_a_boolean()) {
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
            && matches!(&ping.content, Content::Goose(goose) if goose.is_one_value())
        {
            return Err(CHALLENGE.invalid(
                "altering a lone boolean undoes the ping, so a device that took it would not show it",
                "add a second value to `data_set`",
            ));
        }
        let has_forgeries = ping.untimed.iter().any(|flow| flow.content.is_none());
        match (has_forgeries, params.get(&CHALLENGE)?, ping.protection) {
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
        Ok(TransportPlan {
            implementation: Implementation::Device { address: None },
            challenges,
            flows: ping.flows()?,
            unexplained_refusals: TransportPlan::WITHOUT_CAUSE,
            ..plan
        })
    }

    fn assess(&self, params: &Params, found: &RoundTrips) -> Option<Assessment> {
        Some(Application::read(params).assess(found))
    }
}

impl Keying for PingPong {
    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        Ok(Protection::credentials(params, files)?)
    }
}

impl LiveSafety for PingPong {
    fn emission(
        &self,
        Setup { params, .. }: &Setup,
        role: Role,
        rate: f64,
    ) -> Result<Option<Emission>> {
        Plan::read(params)?.ping.emission(params, role, rate).map(Some)
    }

    fn claim(&self, setup: &Setup, role: Role) -> Result<Option<Claim>> {
        let claim = Plan::read(&setup.params)?.ping.claim(role, 0);
        // No end of ours answers, so whatever else is heard is someone else's.
        Ok(claim.map(|claim| Claim { of_other_ends: Vec::new(), ..claim }))
    }

    /// The device is configured for its APPIDs, so they cannot be changed.
    fn set_apart(&self, params: &mut Params, taken: &mut TakenNumbers) -> Result<(), Objection> {
        let count = 1 + params.get::<u16>(&COINCIDENT)?;
        match taken.claim_exactly(live_safety::GOOSE_APPIDS, params.get(&APPID)?, count) {
            true => Ok(()),
            false => Err(Objection::Unsupported("another stream of the soak has its APPID".into())),
        }
    }
}

impl Ends for PingPong {
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(Box::new(Tester::open(Plan::read(&setup.params)?, setup, site)?))
    }
}

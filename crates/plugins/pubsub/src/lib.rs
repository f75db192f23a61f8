//! GOOSE and Sampled Values, on Ethernet and routed over UDP.
//!
//! The four transports are two services times two wrappings, with one protection layer:
//!
//! | Module | Job |
//! |---|---|
//! | `goose`, `sv` | A service: PDUs from a `Publication`, verdicts from a `Subscription` |
//! | `wrapping`, `seal`, `open` | The envelope or session header around a PDU, and its tag |
//! | `outlet`, `inlet` | Each half of an end, from a service to packets and back |
//! | `variant`, `keys`, `settings`, `content` | The four transports, and what a cell asks of one |
//! | `flows`, `untimed`, `bystander` | The flows beside the measured ones: their keys, sender and receiver |
//! | `endpoint` | The halves on a link. Nothing else does I/O |
//! | `live_safety` | What an end says and checks before it sends among other devices |
//! | `names`, `import` | A stream's own names, and a control block from an SCL file |
//! | `ping_pong`, `bump` | The same parts against someone's device, and in its wire |
//! | `station` | All the streams of an SCD, and what one relay sees of them |
//! | `calibration` | Both halves on one thread, to time a processor |
//! | `outline` | What another stack must know to stand in for an end |
//!
//! `security = "none"` takes the same path as every scheme.

mod bump;
mod bystander;
mod calibration;
mod content;
mod endpoint;
mod flows;
mod goose;
mod import;
mod inlet;
mod keyring;
mod keys;
mod live_safety;
mod names;
mod open;
mod outlet;
mod outline;
mod ping_pong;
mod rollover;
mod seal;
mod service;
mod settings;
mod stages;
mod station;
mod sv;
#[cfg(test)]
mod tests;
mod untimed;
mod variant;
mod wrapping;

use triptime_crypto::Protection;
use triptime_membership::Membership;
use triptime_plugin::keys::Pattern;
use triptime_plugin::{
    Challenge, Claim, Credentials, Description, Emission, Endpoint, Ends, Error, Forwarder, Key,
    KeyHolder, KeySource, Keying, LiveSafety, Objection, Params, Planning, Publisher, Result, Role,
    Secrets, Setup, Site, TakenNumbers, TransportPlan,
};
use triptime_wire::envelope::Service;

pub use crate::bump::Bump;
pub use crate::calibration::GooseCalibration;
use crate::endpoint::{Receiver, Sender};
pub use crate::outline::{Outline, Specimen};
pub use crate::ping_pong::PingPong;
use crate::rollover::Rollover;
pub use crate::service::{Direction, Message, Publication};
use crate::settings::Settings;
pub use crate::station::WholeStation;
pub use crate::sv::SampleCount;
pub use crate::variant::{GOOSE, PubSub, R_GOOSE, R_SV, SV};

/// The last is only for a cell whose key changes.
const CHALLENGES: [Challenge; 5] = [
    Challenge::Altered,
    Challenge::WrongKey,
    Challenge::Unsigned,
    Challenge::Replayed,
    Challenge::RetiredKey,
];

impl Planning for PubSub {
    fn describe(&self) -> Description {
        Description {
            name: self.name,
            summary: self.summary,
            patterns: match self.service {
                Service::Goose => &[Pattern::OneWay, Pattern::RoundTrip],
                Service::Sv => &[Pattern::OneWay, Pattern::RoundTrip, Pattern::Throughput],
            },
            stages: |_| &["encode", "protect", "verify", "decode"],
            has_subscriber: true,
            libraries: triptime_crypto::libraries,
        }
    }

    fn keys(&self) -> Vec<Key> {
        settings::keys(self)
    }

    fn import(&self, params: &mut Params, files: &Secrets, is_real: bool) -> Result<(), Objection> {
        Membership::import(params)?;
        import::import(self, params, files, is_real)
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<TransportPlan, Objection> {
        let settings = Settings::resolve(self, params, files)?;
        let frames = settings.content.frames();
        let key_overlap = settings.rollover.map(Rollover::overlap);
        Ok(TransportPlan {
            weak: settings.protection.and_then(|protection| protection.weakness()),
            security_properties: settings
                .protection
                .map(|protection| protection.security_properties()),
            flows: settings.flows()?,
            payload_bytes: Some(frames * settings.content.longest_pdu()),
            challenges: &CHALLENGES[..CHALLENGES.len() - usize::from(settings.rollover.is_none())],
            ethertype: (!self.is_routed()).then(|| self.service.ethertype()),
            schemes: Some(Vec::from_iter(
                settings.protection.map(|protection| protection.scheme()),
            )),
            key_overlap,
            key_service: settings
                .membership
                .as_ref()
                .zip(key_overlap)
                .map(|(membership, overlap)| membership.plan(overlap)),
            ..settings.addressing.plan(settings.longest_body()?)
        })
    }

    fn prefer_unicast(&self, params: &mut Params) {
        self.medium.prefer_unicast(params);
    }
}

impl Keying for PubSub {
    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        let mut credentials = Protection::credentials(params, files)?;
        if let Some(membership) = Settings::read(self, params)?.membership {
            credentials.keys.extend(membership.secrets(files)?);
        }
        Ok(credentials)
    }

    fn key_source(&self, params: &Params) -> Result<Option<Box<dyn KeySource>>> {
        let Settings { protection, rollover, membership, .. } = Settings::read(self, params)?;
        let rollover = rollover.filter(|_| membership.is_none());
        Ok(rollover.zip(protection).map(|(rollover, protection)| rollover.source(&protection)))
    }

    fn key_server(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Forwarder>> {
        self.membership(setup)?.open_server(&setup.credentials.keys, site)
    }

    fn member(
        &self,
        setup: &Setup,
        role: Role,
        site: &mut Site,
        holder: Box<dyn KeyHolder>,
    ) -> Result<Box<dyn Forwarder>> {
        self.membership(setup)?.open_member(
            &setup.credentials.keys,
            (role, setup.export_keys),
            site,
            holder,
        )
    }
}

impl PubSub {
    fn membership(&self, setup: &Setup) -> Result<Membership> {
        Settings::read(self, &setup.params)?
            .membership
            .ok_or(Error::NotReady("this variant has no key server"))
    }
}

impl LiveSafety for PubSub {
    fn emission(
        &self,
        Setup { params, .. }: &Setup,
        role: Role,
        rate: f64,
    ) -> Result<Option<Emission>> {
        Settings::read(self, params)?.emission(params, role, rate).map(Some)
    }

    fn claim(&self, setup: &Setup, role: Role) -> Result<Option<Claim>> {
        Ok(Settings::read(self, &setup.params)?.claim(role, setup.subscriber))
    }

    fn set_apart(&self, params: &mut Params, taken: &mut TakenNumbers) -> Result<(), Objection> {
        live_safety::set_apart(self, params, taken)
    }
}

impl Ends for PubSub {
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(Box::new(Sender::open(&Settings::read(self, &setup.params)?, setup, site)?))
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        Ok(Box::new(Receiver::open(&Settings::read(self, &setup.params)?, setup, site)?))
    }
}

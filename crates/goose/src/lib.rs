//! The GOOSE transport: IEC 61850-8-1 on raw Ethernet, with the IEC 62351-6 extension.
//!
//! A `Publication` turns state changes into frames and a `Subscription` turns frames into verdicts.
//! Neither does I/O; `endpoint` puts them on a link. `security = "none"` takes the same path as
//! every scheme.

mod data_set;
mod endpoint;
mod publication;
mod replay;
mod settings;
mod stream;
mod subscription;
#[cfg(test)]
mod tests;

use anyhow::Result;
use triptime_crypto::Protection;
use triptime_measure::Stage;
use triptime_transport::keys::Pattern;
use triptime_transport::{
    Challenge, Credentials, Endpoint, Key, Objection, Params, Profile, Publisher, Secrets, Setup,
    Site, Transport,
};

use crate::endpoint::{Receiver, Sender};
use crate::settings::Settings;

const ENCODE: Stage = Stage(0);
const PROTECT: Stage = Stage(1);
const VERIFY: Stage = Stage(2);
const DECODE: Stage = Stage(3);

/// `transport = "goose"`.
pub struct Goose;

impl Transport for Goose {
    fn name(&self) -> &'static str {
        "goose"
    }

    fn summary(&self) -> &'static str {
        "GOOSE on raw Ethernet, with the IEC 62351-6 extension"
    }

    fn keys(&self) -> Vec<Key> {
        [&triptime_crypto::KEYS[..], &settings::KEYS, &triptime_layer2::KEYS].concat()
    }

    fn patterns(&self) -> &'static [Pattern] {
        &[Pattern::OneWay, Pattern::RoundTrip]
    }

    fn stages(&self, _: Pattern) -> &'static [&'static str] {
        &["encode", "protect", "verify", "decode"]
    }

    fn libraries(&self) -> Vec<(&'static str, String)> {
        triptime_crypto::libraries()
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<Profile, Objection> {
        let settings = Settings::resolve(params, files)?;
        Ok(Profile {
            weak: settings.protection.and_then(|protection| protection.weakness()),
            frame_bytes: Some(settings.longest_frame()?),
            payload_bytes: None,
            challenges: &[
                Challenge::Altered,
                Challenge::WrongKey,
                Challenge::Unsigned,
                Challenge::Replayed,
            ],
        })
    }

    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        Protection::credentials(params, files)
    }

    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(Box::new(Sender::open(setup, site)?))
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        Ok(Box::new(Receiver::open(setup, site)?))
    }
}

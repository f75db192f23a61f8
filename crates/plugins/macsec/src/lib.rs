//! MACsec (IEEE 802.1AE) on the link that leaves the publisher, for any transport.
//!
//! | Module | Job |
//! |---|---|
//! | `settings` | The scenario keys |
//! | `frame` | The security tag and the layout of a frame |
//! | `association` | One key in one direction: protecting, verifying, and the replay window |
//! | `channel` | The associations of one direction, through its rekeys |
//! | `calibration` | Two ports' channels on one thread, to time a processor |
//! | `port` | All that between two interfaces. Nothing else does I/O |

mod association;
mod calibration;
mod channel;
mod frame;
mod port;
mod settings;

use triptime_plugin::{
    Arrangement, Challenge, ElementPlan, ElementSetup, Forwarder, HostRole, Key, Objection, Params,
    PathElement, Result, Secrets, Site,
};

pub use crate::association::{Association, AssociationKey, ProtectError};
use crate::channel::{SECRET_LEN, SECRET_NAME};
pub use crate::frame::ChannelId;
use crate::port::SecuredPort;
pub use crate::settings::{CipherSuite, Settings};

/// A replay within the window is accepted, so the last is only for a window of 0.
const CHALLENGES: [Challenge; 3] = [Challenge::Altered, Challenge::Unsigned, Challenge::Replayed];

/// The two ends of a secured link, as a path element.
pub struct Macsec;

impl PathElement for Macsec {
    fn name(&self) -> &'static str {
        "macsec"
    }

    fn keys(&self) -> Vec<Key> {
        settings::KEYS.into()
    }

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<ElementPlan, Objection> {
        if !settings::resolve(params) {
            return Ok(ElementPlan::default());
        }
        let in_the_clear = ElementPlan {
            hosts: vec![HostRole::Relay; 2],
            arrangement: Arrangement::Enclosing,
            schemes: Some(Vec::new()),
            ..ElementPlan::default()
        };
        let Some(settings) = Settings::read(params)? else { return Ok(in_the_clear) };
        Ok(ElementPlan {
            frame_overhead: frame::OVERHEAD,
            hides_vlan_tag: !settings.vlan_in_clear,
            challenges: if settings.replay_window == 0 { &CHALLENGES } else { &CHALLENGES[..2] },
            security_properties: Some(settings.security_properties()),
            schemes: Some(vec![settings.scheme()]),
            ..in_the_clear
        })
    }

    fn credentials(&self, _: &Params, _: &Secrets) -> Result<Secrets> {
        let mut secret = vec![0; SECRET_LEN];
        triptime_crypto::randomize(&mut secret)?;
        Ok([(SECRET_NAME.into(), secret.into())].into())
    }

    fn open(&self, setup: &ElementSetup, site: &mut Site) -> Result<Box<dyn Forwarder>> {
        Ok(Box::new(SecuredPort::open(setup, site)?))
    }
}

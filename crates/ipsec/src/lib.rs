//! A site-to-site IPsec tunnel: a gateway at each end of a cell's path.
//!
//! | Module | Job |
//! |---|---|
//! | `proposal`, `settings`, `levels` | What a scenario asks for |
//! | `gateway` | What all engines share: the schedule of rekeys, the proof, and a watch on the wire |
//! | `builtin`, `kernel`, `strongswan` | The engines |
//! | `association` | The keys of the two engines that have no IKE |

mod association;
mod builtin;
mod engine;
mod gateway;
mod kernel;
mod levels;
mod proposal;
mod settings;
mod strongswan;
mod tamper;
mod watch;
mod xfrm;

use anyhow::Result;
use triptime_transport::{
    Assessment, Challenge, Duty, Figures, Forwarder, Key, Objection, Params, PathElement, Post,
    Publisher, Secrets, Site, Stretch,
};

#[cfg(feature = "fuzzing")]
pub use crate::builtin::fuzzing::fuzz;
use crate::gateway::Gateway;
use crate::settings::{EngineKind, Settings};

/// The path element.
pub struct Ipsec;

impl PathElement for Ipsec {
    fn name(&self) -> &'static str {
        "gateway"
    }

    fn keys(&self) -> Vec<Key> {
        [&settings::KEYS[..], &strongswan::KEYS, &levels::KEYS].concat()
    }

    fn expand(&self, params: &Params) -> Result<Vec<Params>, Objection> {
        levels::expand(params)
    }

    fn resolve(&self, params: &mut Params) -> Result<Stretch, Objection> {
        let Some(settings @ Settings { engine, proposal, ike, .. }) = Settings::resolve(params)?
        else {
            params.0.clear();
            return Ok(Stretch::default());
        };
        levels::resolve(params)?;
        Ok(Stretch {
            hosts: vec![
                if engine == EngineKind::Builtin { Duty::UserRouter } else { Duty::Router };
                2
            ],
            is_tunnel: true,
            encapsulation: settings.encapsulation(),
            fits_beside_ends: engine == EngineKind::Builtin,
            works_out_of_sight: engine != EngineKind::Builtin,
            is_set_up: engine == EngineKind::Strongswan,
            challenges: if proposal.is_some() {
                &[Challenge::Altered, Challenge::Replayed]
            } else {
                &[]
            },
            weak: proposal.and_then(|it| it.weakness()).or(ike.and_then(|it| it.weakness())),
            standing: proposal.map(|it| it.standing()),
            ..Stretch::default()
        })
    }

    fn credentials(&self, params: &Params) -> Result<Secrets> {
        match Settings::read(params)? {
            Settings { ike: Some(ike), .. } => ike.credentials(),
            _ => association::credentials(),
        }
    }

    fn open(&self, post: &Post, site: &mut Site) -> Result<Box<dyn Forwarder>> {
        Ok(Box::new(Gateway::open(&Settings::read(&post.params)?, post, site)?))
    }

    fn before_each(
        &self,
        params: &Params,
        publisher: Box<dyn Publisher>,
    ) -> Result<Box<dyn Publisher>> {
        match Settings::read(params) {
            Ok(Settings { ike: Some(ike), .. }) => {
                Ok(Box::new(strongswan::SettingUp::new(ike, params, publisher)?))
            }
            _ => Ok(publisher),
        }
    }

    fn assess(&self, params: &Params, figures: &Figures) -> Option<Assessment> {
        levels::assess(params, figures)
    }
}

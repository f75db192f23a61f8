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

use triptime_plugin::{
    Arrangement, Assessment, Challenge, Delivery, ElementPlan, ElementSetup, Figures, Forwarder,
    HostRole, Key, Layer, Objection, Params, PathElement, Publisher, Reach, Result, Secrets, Site,
    TransportPlan,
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

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<ElementPlan, Objection> {
        let Some(settings @ Settings { engine, proposal, ike, .. }) = Settings::resolve(params)?
        else {
            params.0.clear();
            return Ok(ElementPlan::default());
        };
        levels::resolve(params)?;
        Ok(ElementPlan {
            hosts: vec![
                if engine == EngineKind::Builtin {
                    HostRole::UserRouter
                } else {
                    HostRole::Router
                };
                2
            ],
            arrangement: Arrangement::Enclosing,
            needs_unicast: true,
            encapsulation: settings.encapsulation(),
            reach: if engine == EngineKind::Builtin { Reach::BesideEnds } else { Reach::Lab },
            works_out_of_sight: engine != EngineKind::Builtin,
            is_set_up: engine == EngineKind::Strongswan,
            challenges: if proposal.is_some() {
                &[Challenge::Altered, Challenge::Replayed]
            } else {
                &[]
            },
            weak: proposal
                .and_then(|proposal| proposal.weakness())
                .or(ike.and_then(|ike| ike.weakness())),
            security_properties: proposal.map(|proposal| proposal.security_properties()),
            schemes: (engine == EngineKind::Builtin)
                .then(|| Vec::from_iter(proposal.map(builtin::scheme))),
            ..ElementPlan::default()
        })
    }

    fn obstacle(&self, transport: &TransportPlan) -> Option<String> {
        (transport.delivery == Delivery::Multicast || transport.layer == Layer::Ipv6)
            .then(|| "a tunnel carries IPv4 unicast".into())
    }

    fn credentials(&self, params: &Params, _: &Secrets) -> Result<Secrets> {
        match Settings::read(params)? {
            Settings { ike: Some(ike), .. } => ike.credentials(),
            _ => association::credentials(),
        }
    }

    fn open(&self, element_setup: &ElementSetup, site: &mut Site) -> Result<Box<dyn Forwarder>> {
        Ok(Box::new(Gateway::open(&Settings::read(&element_setup.params)?, element_setup, site)?))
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

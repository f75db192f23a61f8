//! `tunnel_engine = "kernel"`: our associations, installed in Linux's own IPsec.

use serde_json::json;
use triptime_plugin::Result;

use crate::association::{Schedule, accepted};
use crate::engine::{Account, Engine, Place};
use crate::xfrm::{self, Xfrm};

pub(crate) struct Kernel {
    xfrm: Xfrm,
    place: Place,
    schedule: Schedule,
    generation: u32,
}

impl Kernel {
    pub(crate) fn open(place: &Place, schedule: Schedule) -> Result<Self> {
        let this = Self { xfrm: Xfrm::open()?, place: place.clone(), schedule, generation: 0 };
        accepted(0).try_for_each(|generation| this.add(1, generation))?;
        this.add(0, 0)?;
        this.xfrm.require(&this.schedule.proposal, place)?;
        xfrm::refusals()?;
        Ok(this)
    }

    /// `side` is 0 for what this gateway sends, and 1 for what it receives.
    fn add(&self, side: usize, generation: u32) -> Result<()> {
        let keys = self.schedule.association(self.place.position ^ side, generation)?;
        self.xfrm.add(
            &self.schedule.proposal,
            [side, 1 - side].map(|gateway| self.place.gateways[gateway]),
            &keys,
        )
    }

    fn delete(&self, side: usize, generation: u32) -> Result<()> {
        let spi = self.schedule.spi(self.place.position ^ side, generation);
        self.xfrm.delete(
            &self.schedule.proposal,
            [side, 1 - side].map(|gateway| self.place.gateways[gateway]),
            spi,
        )
    }
}

impl Engine for Kernel {
    /// Makes before it breaks, so that neither direction is ever without an association.
    fn rekey(&mut self, generation: u32) -> Result<bool> {
        let (old, new) = (accepted(self.generation), accepted(generation));
        new.clone()
            .filter(|added| !old.contains(added))
            .try_for_each(|added| self.add(1, added))?;
        self.add(0, generation)?;
        self.delete(0, self.generation)?;
        self.generation = generation;
        old.filter(|dropped| !new.contains(dropped))
            .try_for_each(|dropped| self.delete(1, dropped))?;
        Ok(true)
    }

    fn account(&mut self) -> Result<Account> {
        let listed = self.xfrm.packets()?.into_iter().map(|(spi, protocol, packets)| json!({ "spi": spi, "protocol": protocol, "packets": packets }));
        let evidence = [
            ("proposal".into(), json!(self.schedule.proposal.to_string())),
            ("associations".into(), listed.collect()),
        ];
        Ok(Account {
            refusals: xfrm::refusals()?,
            evidence: evidence.into_iter().collect(),
            ..Account::default()
        })
    }
}

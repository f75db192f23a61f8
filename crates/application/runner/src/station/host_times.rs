//! This host's times, for the IEDs whose processor is this host's or is derived from it.

use anyhow::Result;
use triptime_calibration::{Provenance, derive, processor_file, usual_order};
use triptime_measure::Costs;
use triptime_plugin::{Registry, Scheme};
use triptime_results::Folder;
use triptime_scenario::{Emulated, FromHost, StationPlan};

/// Where a result folder keeps this host's times.
const FILE: &str = "processor.toml";

/// Times each scheme once, so that all the predictions of a run rest on the same figures.
pub(crate) struct HostTimes {
    registry: Registry,
    /// As the host is.
    own: Vec<(Scheme, Costs)>,
    without_instructions: Vec<(Scheme, Costs)>,
    /// Whether this host has stood in for an IED without a processor.
    has_stood_in: bool,
}

impl HostTimes {
    pub(crate) fn new(registry: Registry) -> Self {
        Self { registry, own: Vec::new(), without_instructions: Vec::new(), has_stood_in: false }
    }

    /// Gives each of a station's processors its costs, if no file has them.
    pub(super) fn fill_in(&mut self, plan: &mut StationPlan) -> Result<()> {
        for processor in plan.processors_mut() {
            self.has_stood_in |= !processor.is_named;
            [Some(&mut processor.of_messages), processor.of_link.as_mut()]
                .into_iter()
                .flatten()
                .try_for_each(|emulated| self.fill(emulated))?;
        }
        Ok(())
    }

    /// Writes the times into a result folder as a processor file, if they have stood in for an IED's.
    pub(crate) fn keep_in(&self, folder: &Folder) -> Result<()> {
        if !self.has_stood_in {
            return Ok(());
        }
        let host = triptime_daemon::host(self.registry)?;
        let name = host.cpu.clone();
        folder.replace(FILE, &processor_file(&name, &Provenance::now(host, false), &self.own)?)
    }

    fn fill(&mut self, emulated: &mut Emulated) -> Result<()> {
        let Some(from_host) = emulated.from_host.take() else { return Ok(()) };
        let of_stack = Scheme::stack().works.map(|work| (work, Scheme::stack()));
        for (work, scheme) in of_stack.into_iter().chain(emulated.needs.clone()) {
            let (is_masked, factor) = match from_host {
                FromHost::Slower(factor) => (false, factor),
                // The stack uses none of those instructions.
                FromHost::WithoutCryptoInstructions => (scheme != Scheme::stack(), 1.0),
            };
            let cost = self.costs(&scheme, is_masked)?.get(&work).cloned();
            emulated.costs.extend(cost.map(|cost| (work, cost.times(factor))));
        }
        Ok(())
    }

    fn costs(&mut self, scheme: &Scheme, is_masked: bool) -> Result<&Costs> {
        let (known, how) = match is_masked {
            true => (&mut self.without_instructions, FromHost::WithoutCryptoInstructions),
            false => (&mut self.own, FromHost::Slower(1.0)),
        };
        let place = known.iter().position(|(timed, _)| timed == scheme).unwrap_or(known.len());
        if place == known.len() {
            known.push((
                scheme.clone(),
                derive(self.registry, how, &usual_order(self.registry, scheme)?)?,
            ));
        }
        Ok(&known[place].1)
    }
}

//! What the commands that measure begin with.

use std::path::Path;

use anyhow::anyhow;
use triptime_plugin::Registry;
use triptime_results::Folder;
use triptime_scenario::{Plan, Portable, Source};

use crate::bundled;
use crate::failure::Failure;

pub(crate) struct Job {
    source: Source,
    portable: Portable,
    pub(crate) plan: Plan,
}

impl Job {
    pub(crate) fn plan(
        scenario: &Path,
        only: Option<&str>,
        registry: Registry,
    ) -> Result<Self, Failure> {
        let source = bundled::find(scenario)?;
        let mut plan = source.plan(registry)?;
        if let Some(text) = only {
            plan.keep_only(text);
            if plan.tests.is_empty() {
                return Err(Failure::Input(anyhow!(
                    "no variant matches --only {text:?}; `triptime check` lists the variants"
                )));
            }
        }
        Ok(Self { portable: source.portable(registry, &Folder::OWN_NAMES), source, plan })
    }

    /// Whether a folder's `scenario.toml` has this scenario's keys and values.
    pub(crate) fn is_stored_as(&self, text: &str) -> bool {
        [&self.source.text, &self.portable.text]
            .iter()
            .any(|own| triptime_files::say_the_same(own, text))
    }

    /// `out`, or else a new one under `results`.
    pub(crate) fn claim_folder(&self, out: Option<&Path>) -> Result<Folder, Failure> {
        let folder = match out {
            Some(path) => Folder::create(path, &self.portable.text),
            None => {
                Folder::create_under(Path::new("results"), &self.source.stem(), &self.portable.text)
            }
        };
        let folder = folder.map_err(Failure::input)?;
        folder.keep_inputs(&self.portable)?;
        Ok(folder)
    }
}

//! What the commands that measure begin with.

use std::path::Path;

use anyhow::anyhow;
use triptime_plugin::Registry;
use triptime_results::Folder;
use triptime_scenario::{Plan, Source};

use crate::bundled;
use crate::failure::Failure;

pub(crate) struct Job {
    source: Source,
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
                    "no cell matches --only {text:?}; `triptime check` lists the cells"
                )));
            }
        }
        Ok(Self { source, plan })
    }

    pub(crate) fn text(&self) -> &str {
        &self.source.text
    }

    /// `out`, or else a new one under `results`.
    pub(crate) fn claim_folder(&self, out: Option<&Path>) -> Result<Folder, Failure> {
        let folder = match out {
            Some(path) => Folder::create(path, &self.source.text),
            None => {
                Folder::create_under(Path::new("results"), &self.source.stem(), &self.source.text)
            }
        };
        folder.map_err(Failure::input)
    }
}

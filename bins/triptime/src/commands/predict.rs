//! `triptime predict`: each station of a scenario, in virtual time.

use std::process::ExitCode;

use anyhow::anyhow;
use triptime_plugin::Registry;
use triptime_runner::Options;

use super::run::conclude;
use crate::arguments::Predict;
use crate::failure::Failure;
use crate::job::Job;

pub(crate) fn predict(arguments: Predict, registry: Registry) -> Result<ExitCode, Failure> {
    let Predict { scenario, out, only, output } = arguments;
    let mut job = Job::plan(&scenario, only.as_deref(), registry)?;
    let others = job.plan.tests.extract_if(.., |test| !test.is_of_station());
    let others = Vec::from_iter(others.map(|test| test.name));
    if job.plan.tests.is_empty() {
        return Err(Failure::Input(anyhow!(
            "no test has a `station`, so there is nothing to predict; `triptime init --from` writes one for an SCD, as a comment if the file binds no subscription. `triptime run` measures the other tests"
        )));
    }
    if !others.is_empty() {
        eprintln!(
            "These tests have no `station`, and are left to `triptime run`: {}.",
            others.join(", ")
        );
    }
    let folder = job.claim_folder(out.as_deref())?;
    let options = Options { only, ..Options::default() };
    let finished = triptime_runner::predict(&job.plan, registry, &folder, &options)?;
    Ok(conclude(&folder, finished, output.detail()))
}

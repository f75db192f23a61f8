//! Results before anything has run.

use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::Result;
use triptime_plugin::Registry;
use triptime_results as results;
use triptime_results::{FORMAT, Run};
use triptime_scenario::{Plan, Test};

use crate::cell_run::CellRun;
use crate::context::{Context, Options};

/// A run's results before anything has run.
pub(crate) fn blank(context: &Context<'_>, plan: &Plan) -> Result<Run> {
    blank_run(context.registry, context.options, context.seed, plan)
}

/// The results of a run or a prediction with this seed, before it has begun.
pub(crate) fn blank_run(
    registry: Registry,
    options: &Options,
    seed: u32,
    plan: &Plan,
) -> Result<Run> {
    let (tests, cells): (_, Vec<_>) = plan.tests.iter().map(blank_test).unzip();
    let Options { quick, only, capture, .. } = options.clone();
    Ok(Run {
        format: FORMAT,
        triptime: env!("CARGO_PKG_VERSION").into(),
        name: plan.name.clone(),
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        seconds: 0.0,
        seed,
        quick,
        only,
        capturing: capture,
        partial: true,
        min_tag_bits: plan.min_tag_bits,
        host: triptime_daemon::host(registry)?,
        hosts: BTreeMap::new(),
        calendar: None,
        tests,
        cells: cells.concat(),
    })
}

/// A test's results before anything has run.
pub(crate) fn blank_test(test: &Test) -> (results::Test, Vec<results::Cell>) {
    let keys = test.keys.iter().map(|&key| key.into()).collect();
    let summary = results::Test { name: test.name.clone(), keys, ..results::Test::default() };
    (summary, test.cells.iter().flat_map(|cell| CellRun::new(test, cell).results).collect())
}

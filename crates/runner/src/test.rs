//! One test, from claiming cores to the last round.

use std::time::Duration;

use anyhow::Result;
use triptime_results::{self as results};
use triptime_scenario::Test;
use triptime_transport::Registry;

use crate::blank::blank_test;
use crate::context::Context;
use crate::running::Running;
use crate::{Estimate, Options};

pub(crate) async fn run(
    context: &Context<'_>,
    test: &Test,
) -> Result<(results::Test, Vec<results::Cell>)> {
    let (mut summary, mut running) = (blank_test(test).0, Running::new(context, test).await?);
    summary.cores_shared = running.placement.shared;
    summary.cpus = running.placement.describe();
    summary.spare_core = running.placement.has_spare;

    let rate = running.admit_all(test.optional).await;
    running.settle_rates(rate);
    let cells = running.entrants.iter().map(|entrant| entrant.cell.clone()).collect();
    let settled = Estimate::of_cells(&Test { cells, ..test.clone() })?;
    context.progress.expect(settled.iter().map(|it| it.duration).sum());
    running.run_continuously().await;
    summary.resolution = running.take_turns().await;
    Ok((summary, running.finish().await))
}

/// Sends a few messages of one of the test's cells.
pub async fn try_cell(test: &Test, index: usize, registry: Registry) -> Result<()> {
    let options = Options::default();
    let context = Context::new(registry, &options, None, Duration::ZERO)?;
    let mut running = Running::new(&context, test).await?;
    let tried = async {
        running.prepare(index).await?;
        running.prove(index).await
    };
    let tried = tried.await.map(drop);
    running.finish().await;
    tried
}

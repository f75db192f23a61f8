//! One test, from claiming cores to the last round.

use std::time::Duration;

use anyhow::Result;
use triptime_judge::{Choice, choices, judge_cells};
use triptime_plugin::Registry;
use triptime_results::{self as results};
use triptime_scenario::Test;

use crate::blank::blank_test;
use crate::context::Context;
use crate::running::Running;
use crate::station::{HostTimes, Predictions};
use crate::{Estimate, Options};

pub(crate) async fn run(
    context: &Context<'_>,
    test: &Test,
    min_tag_bits: u32,
    host_times: &mut HostTimes,
) -> Result<(results::Test, Vec<results::Cell>)> {
    if !test.is_of_station() {
        return measure(context, test, min_tag_bits).await;
    }
    context.progress.doing("predicting".into());
    let mut predictions = Predictions::of(test, host_times)?;
    let of_relays = predictions.test_of_relays();
    let measured = match of_relays.cells.is_empty() {
        true => blank_test(&of_relays),
        false => measure(context, &of_relays, min_tag_bits).await?,
    };
    Ok(predictions.with_measured(measured, min_tag_bits))
}

async fn measure(
    context: &Context<'_>,
    test: &Test,
    min_tag_bits: u32,
) -> Result<(results::Test, Vec<results::Cell>)> {
    let (mut summary, mut running) = (blank_test(test).0, Running::new(context, test).await?);
    summary.cores_shared = running.placement.shared;
    summary.cpus = running.placement.describe();
    summary.spare_core = running.placement.has_spare;

    let rate = running.admit_all(test.optional).await;
    running.settle_rates(rate);
    let cells = running.cell_runs.iter().map(|cell_run| cell_run.cell.clone()).collect();
    let settled = Estimate::of_cells(&Test { cells, ..test.clone() })?;
    context.progress.expect(settled.iter().map(|estimate| estimate.sending).sum());
    running.search_all().await;
    let played = running.play_rounds().await;
    summary.resolution = played.resolution;
    summary.fixed_work_ns = played.fixed_work;

    let mut cells = running.finish().await;
    judge_cells(&mut cells);
    let choices = choices(&summary, &Vec::from_iter(&cells), min_tag_bits);
    summary.answers = choices.iter().map(Choice::answer).collect();
    Ok((summary, cells))
}

/// Sends a few messages of one of the test's cells.
pub async fn try_cell(test: &Test, index: usize, registry: Registry) -> Result<()> {
    // Only its prediction says which frames a station's cell sends.
    if test.is_of_station() {
        let mut predictions = Predictions::of(test, &mut HostTimes::new(registry))?;
        let of_relays = predictions.test_of_relays();
        return match of_relays.cells.len().checked_sub(1) {
            Some(last) => try_measuring(&of_relays, last, registry).await,
            None => Ok(()),
        };
    }
    try_measuring(test, index, registry).await
}

async fn try_measuring(test: &Test, index: usize, registry: Registry) -> Result<()> {
    let options = Options::default();
    let context = Context::new(registry, &options, None, Duration::ZERO)?;
    let mut running = Running::new(&context, test).await?;
    let tried = async {
        running.prepare(index).await?;
        running.prove(index).await
    };
    let tried = tried.await;
    running.finish().await;
    tried
}

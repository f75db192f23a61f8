//! A test's cells, for a caller that decides itself who goes when.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use triptime_measure::{Distribution, Metric, Nanos, Percentile};
use triptime_plugin::Registry;
use triptime_results::{CellEvidence, Cpu};
use triptime_scenario::Test;

use crate::Options;
use crate::context::Context;
use crate::running::Running;

/// Cells that are open and proved.
pub struct Turns<'a>(Running<'a>);

/// What a cell's first subscriber found in a turn in which every message arrived.
pub struct TurnResult {
    /// Each message's.
    pub latency: Distribution,
    /// The median of each of its stages.
    pub stages: Vec<Nanos>,
    /// What each took of the processor.
    pub cpu: Cpu,
}

impl Turns<'_> {
    /// Lends `work` the test's cells, which all need a `rate`. The calling thread is left confined
    /// to the cores for bookkeeping.
    pub async fn with<T>(
        test: &Test,
        registry: Registry,
        work: impl AsyncFnOnce(&mut Turns<'_>) -> Result<T>,
    ) -> Result<T> {
        let options = Options::default();
        let context = Context::new(registry, &options, None, Duration::ZERO)?;
        let mut turns = Turns(Running::new(&context, test).await?);
        turns.0.admit_all(false).await;
        let done = match turns
            .0
            .cell_runs
            .iter()
            .find(|cell_run| !cell_run.fit)
            .map(|cell_run| &cell_run.results[0])
        {
            Some(unfit) => Err(anyhow::anyhow!(
                "{}: {}",
                unfit.id,
                unfit.reason.as_deref().unwrap_or_default()
            )),
            None => work(&mut turns).await,
        };
        turns.0.finish().await;
        done
    }

    /// The processors of the publisher and the first subscriber.
    pub fn cpus(&self) -> [usize; 2] {
        [self.0.placement.publisher, self.0.placement.subscriber(0)]
    }

    /// Sends all of a cell's `messages`, primed as a turn is.
    pub async fn take(&mut self, cell: usize, seed: u64) -> Result<TurnResult> {
        let blocks = self.0.blocks(cell)?;
        let block = blocks.whole_turn(1, seed);
        let finding = self.0.run_block(cell, blocks.timed(block)).await?.swap_remove(0);
        let mut finding = finding.context("the subscriber failed")?;
        ensure!(!self.0.context.interrupt.is_set(), "interrupted");
        let ledger = &finding.measurement.ledger;
        ensure!(
            ledger.delivered() == block.pace.messages,
            "{}: {ledger:?}",
            self.0.cell_runs[cell].cell.id
        );
        let stage = |index| {
            finding.measurement.metrics.get(&Metric::Stage(index))?.percentile(Percentile::P50)
        };
        let stages = (0..self.0.cell_runs[cell].cell.stages().len()).filter_map(stage).collect();
        Ok(TurnResult {
            stages,
            cpu: finding.cpu(),
            latency: finding.measurement.metrics.remove(&Metric::Latency).unwrap_or_default(),
        })
    }

    /// What a cell's ends have used and seen.
    pub async fn evidence(&mut self, cell: usize) -> Result<CellEvidence> {
        Ok(self.0.evidence(cell).await?.swap_remove(0))
    }

    /// Ends every lab, so that the next turns have new processes.
    pub async fn restart(&mut self) {
        self.0.close_labs().await;
    }
}

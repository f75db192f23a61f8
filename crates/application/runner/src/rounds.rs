//! The rounds, in which a test's cells take turns in random order, so that the host's drift falls
//! on all of them alike.
//!
//! A turn is normally one of the cell's stretches, whose messages go into its histograms and its
//! ledger. In a round for which a cell has no stretch, it takes a short turn that counts only
//! towards its overhead.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use triptime_control::Block;
use triptime_measure::{Detail, Nanos};
use triptime_results::{Comparison, Status};
use triptime_scenario::Cell;

use crate::Estimate;
use crate::blocks::{Lineup, rounds_of};
use crate::branch::Finding;
use crate::comparison::RoundFigures;
use crate::measuring::Measuring;
use crate::running::Running;

/// What the rounds show of a test as a whole.
pub(crate) struct Played {
    /// The control against its twin.
    pub(crate) resolution: Option<Comparison>,
    /// For each end, its time for the fixed piece of work in each round.
    pub(crate) fixed_work: BTreeMap<String, Vec<Nanos>>,
}

/// A test's rounds while they are played.
struct Rounds<'r, 'a> {
    running: &'r mut Running<'a>,
    count: u64,
    /// One for each cell that is fit to be measured.
    measuring: Vec<Option<Measuring<'a>>>,
    figures: RoundFigures,
}

impl Running<'_> {
    /// Measures every cell, and fills in its results.
    pub(crate) async fn play_rounds(&mut self) -> Played {
        let cells = Vec::from_iter(self.cell_runs.iter().map(|cell_run| cell_run.cell.clone()));
        let fit = self.cell_runs.iter().filter(|cell_run| cell_run.fit);
        let count = rounds_of(fit.map(|cell_run| &cell_run.cell));
        let measuring = (0..cells.len()).map(|index| self.begin_measuring(index, count)).collect();
        let mut rounds =
            Rounds { running: self, count, measuring, figures: RoundFigures::default() };
        let twinned = rounds.play(&cells).await;

        let Rounds { measuring, figures, .. } = rounds;
        for (index, measuring) in measuring.into_iter().enumerate() {
            if let Some(Err(why)) = measuring.map(|measuring| self.conclude(index, measuring)) {
                self.drop_out(index, Status::Failed, &why);
            }
        }
        let resolution = figures.compare(&mut self.cell_runs, twinned, self.context.seed.into());
        Played { resolution, fixed_work: figures.into_fixed_work() }
    }
}

impl Rounds<'_, '_> {
    /// Returns the control that also ran as its own twin.
    async fn play(&mut self, cells: &[Cell]) -> Option<usize> {
        let context = self.running.context;
        // The cells that may be overloaded go first. One that is takes no turns: a cost at a rate
        // that it cannot hold would mean nothing.
        for (index, cell) in cells.iter().enumerate() {
            if self.measuring[index].as_ref().is_some_and(Measuring::is_unbroken) {
                context.progress.doing(format!("measuring {}", cell.id));
                self.take_turn(index, None, 0, false).await;
            }
        }
        let lineup = Lineup::new(cells, |index| self.can_be_compared(index));

        // The twin's stream is the one after the last cell's.
        let twin = lineup.twinned.map(|index| (index, Some(cells.len())));
        let mut order = Vec::from_iter((0..cells.len()).map(|index| (index, None)).chain(twin));
        let mut random = Xoshiro256PlusPlus::seed_from_u64(context.seed.into());
        for round in (0..self.count).take_while(|_| !context.interrupt.is_set()) {
            context.progress.doing(format!("measuring, part {} of {}", round + 1, self.count));
            order.shuffle(&mut random);
            for &(index, twin) in &order {
                self.take_turn(index, twin, round, lineup.cells.contains(&index)).await;
            }
            self.figures.end_round();
        }
        lineup.twinned
    }

    fn can_be_compared(&self, index: usize) -> bool {
        self.running.cell_runs[index].fit
            && self.measuring[index].as_ref().is_some_and(Measuring::can_be_compared)
    }

    /// Lets the cell at `index` take its turn, or else its twin on that stream.
    async fn take_turn(&mut self, index: usize, twin: Option<usize>, round: u64, compares: bool) {
        let played = async {
            let has_figure = twin.is_none() && self.send_stretches(index, round).await?;
            if compares && !has_figure && self.can_be_compared(index) && self.may_go_on(index) {
                self.take_short_turn(index, twin.unwrap_or(index), round).await?;
            }
            anyhow::Ok(())
        };
        if let Err(why) = played.await {
            self.running.drop_out(index, Status::Failed, &why);
        }
    }

    fn may_go_on(&self, index: usize) -> bool {
        self.running.cell_runs[index].fit && !self.running.context.interrupt.is_set()
    }

    /// Returns whether one of them has given the cell its figure for this round.
    async fn send_stretches(&mut self, index: usize, round: u64) -> Result<bool> {
        let mut has_figure = false;
        while self.may_go_on(index) {
            let measuring = self.measuring[index].as_mut().context("the variant was not begun")?;
            let is_like_a_turn = !measuring.is_unbroken();
            let Some(stretch) = measuring.stretches.next_in(round) else { break };
            let findings = self.running.send_stretch(index, measuring, stretch).await?;
            self.figures.add_fixed_work(&findings);
            if is_like_a_turn {
                self.figures.set(index, round, &findings, |found| found.median);
                has_figure = true;
            }
            measuring.add(stretch, findings, self.running.context.elapsed())?;
        }
        Ok(has_figure)
    }

    /// Within a round, every cell has the same jitter, and its link the same luck.
    async fn take_short_turn(&mut self, index: usize, stream: usize, round: u64) -> Result<()> {
        let (context, blocks) = (self.running.context, self.running.blocks(index)?);
        let turn = blocks.turn(self.count, context.seed_of(round));
        let block = Block { stream: stream as u16, ..turn };
        let findings: Vec<Option<Finding>> =
            self.running.run_block(index, blocks.timed(block)).await?;
        context.progress.finished(Estimate::of_block(&block));
        self.figures.add_fixed_work(&findings);
        self.figures.set(stream, round, &findings, |found| match block.detail {
            Detail::Counts => found.time_per_message(),
            Detail::Median | Detail::Distributions => found.median,
        });
        Ok(())
    }
}

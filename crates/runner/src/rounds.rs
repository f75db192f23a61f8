//! The second phase: the cells take short turns in random order, so that the host's drift falls on
//! all of them alike.

use std::collections::BTreeSet;

use anyhow::Result;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use triptime_control::Block;
use triptime_measure::{Measurement, Nanos, median, paired_difference};
use triptime_results::{Comparison, Status};
use triptime_scenario::Cell;
use triptime_transport::keys::{MESSAGES, Pattern};

use crate::test::Running;
use crate::{Estimate, blocks};

/// Who takes turns.
pub(crate) struct Lineup {
    /// Each cell that is compared, or compared with.
    cells: BTreeSet<usize>,
    /// The unprotected cell that also runs a second time, as its own twin.
    twinned: Option<usize>,
    pub(crate) rounds: u64,
}

impl Lineup {
    pub(crate) fn new(all: &[Cell], is_able: impl Fn(usize) -> bool) -> Self {
        let able = || (0..all.len()).filter(|&index| is_able(index));
        let pairs = able().flat_map(|index| {
            let bases = all[index].control.into_iter().chain(all[index].reference);
            bases.filter(|&base| is_able(base)).flat_map(move |base| [index, base])
        });
        let mut cells: BTreeSet<_> = pairs.collect();
        let twinned =
            cells.iter().copied().chain(able()).find(|&index| all[index].control.is_none());
        cells.extend(twinned);
        let paced = cells.iter().filter(|&&index| all[index].pattern() != Pattern::Throughput);
        let longest = paced.filter_map(|&index| all[index].params.find(&MESSAGES)).max();
        Self { cells, twinned, rounds: blocks::rounds(longest.unwrap_or(0)) }
    }

    /// How many turns the cell has in each round.
    pub(crate) fn turns_of(&self, index: usize) -> u64 {
        u64::from(self.cells.contains(&index)) + u64::from(self.twinned == Some(index))
    }
}

/// Each round's median latency, by stream. The twin's stream is the one after the last cell's.
type Medians = Vec<Vec<Option<f64>>>;

impl Running<'_> {
    /// Fills in each cell's comparisons, and returns the test's resolution.
    ///
    /// An overloaded cell sits out: a cost at a rate that it cannot hold would mean nothing.
    pub(crate) async fn take_turns(&mut self) -> Option<Comparison> {
        let cells: Vec<_> = self.entrants.iter().map(|entrant| entrant.cell.clone()).collect();
        let lineup = Lineup::new(&cells, |index| self.entrants[index].result.status == Status::Ok);
        let twin = cells.len();
        let medians = self.play(&lineup, twin).await;

        let seed = self.context.seed.into();
        let compare = |stream: usize, base: usize, resolution: i64| {
            let difference = paired_difference(&medians[stream], &medians[base], seed)?;
            let [low, high] = difference.interval;
            let mut of_base: Vec<_> = medians[base].iter().flatten().copied().collect();
            Some(Comparison {
                control: cells[base].id.clone(),
                p50_ns: difference.median,
                ci95_ns: difference.interval,
                resolved: (low > 0 || high < 0) && difference.median.abs() > resolution.abs(),
                control_p50_ns: Nanos(median(&mut of_base)?.round() as u64),
                rounds: difference.rounds,
            })
        };
        let resolution = lineup.twinned.and_then(|control| compare(twin, control, 0));
        let floor = resolution.as_ref().map_or(0, |resolution| resolution.p50_ns);
        for (index, entrant) in
            self.entrants.iter_mut().enumerate().filter(|(_, entrant)| entrant.fit)
        {
            entrant.result.overhead =
                entrant.cell.control.and_then(|base| compare(index, base, floor));
            entrant.result.reference =
                entrant.cell.reference.and_then(|base| compare(index, base, floor));
        }
        resolution
    }

    async fn play(&mut self, lineup: &Lineup, twin: usize) -> Medians {
        let mut medians: Medians = vec![Vec::new(); twin + 1];
        let own = lineup.cells.iter().map(|&index| (index, index));
        let mut order: Vec<_> = own.chain(lineup.twinned.map(|index| (index, twin))).collect();
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.context.seed.into());
        for round in 0..lineup.rounds {
            self.context.progress.doing(format!(
                "comparing, round {} of {}",
                round + 1,
                lineup.rounds
            ));
            order.shuffle(&mut random);
            for &(index, stream) in &order {
                if self.context.interrupt.is_set() {
                    return medians;
                }
                if !self.entrants[index].fit {
                    continue;
                }
                match self.take_turn(index, stream, lineup.rounds, round).await {
                    Ok(median) => medians[stream].push(median),
                    Err(why) => self.drop_out(index, Status::Failed, &why),
                }
            }
        }
        medians
    }

    /// Within a round, every cell has the same jitter.
    async fn take_turn(
        &mut self,
        index: usize,
        stream: usize,
        rounds: u64,
        round: u64,
    ) -> Result<Option<f64>> {
        let seed = u64::from(self.context.seed) << 32 | round;
        let block = Block { stream: stream as u16, ..self.blocks(index)?.turn(rounds, seed) };
        let finding = self.run_block(index, block, &mut ()).await?;
        self.context.progress.finished(Estimate::of_block(&block));
        let Measurement { ledger, median, span, .. } = finding.measurement;
        // Under saturation, latency is mostly queueing. The time for each message is what differs.
        let time_each = (ledger.delivered() > 0).then(|| span.0 as f64 / ledger.delivered() as f64);
        Ok(if block.saturate_for.is_some() { time_each } else { median })
    }
}

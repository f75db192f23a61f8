//! The second phase: the cells take short turns in random order, so that the host's drift falls on
//! all of them alike.

use std::collections::HashMap;

use anyhow::Result;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use triptime_control::Block;
use triptime_measure::{Detail, Nanos, median, paired_difference};
use triptime_results::{Comparison, Status};

use crate::Estimate;
use crate::blocks::Lineup;
use crate::branch::Finding;
use crate::entrant::Entrant;
use crate::running::Running;

/// Each round's median latency, by stream and subscriber. The twin's stream is the one after the
/// last cell's.
type Medians = HashMap<(usize, usize), Vec<Option<f64>>>;

impl Running<'_> {
    /// Fills in each cell's comparisons, and returns the test's resolution.
    ///
    /// An overloaded cell sits out: a cost at a rate that it cannot hold would mean nothing.
    pub(crate) async fn take_turns(&mut self) -> Option<Comparison> {
        let cells: Vec<_> = self.entrants.iter().map(|entrant| entrant.cell.clone()).collect();
        let is_able = |index: usize| {
            (0..cells[index].subscribers.len()).any(|it| self.entrants[index].is_ok(it))
        };
        let (lineup, twin) = (Lineup::new(&cells, is_able), cells.len());
        let medians = self.play(&lineup, twin).await;

        let seed = self.context.seed.into();
        // A subscriber is set beside the same one of the other cell, or else its last.
        let compare = |stream: usize, base: usize, subscriber: usize, resolution: i64| {
            let theirs = subscriber.min(cells[base].subscribers.len() - 1);
            let (own, of_base) =
                (medians.get(&(stream, subscriber))?, medians.get(&(base, theirs))?);
            let difference = paired_difference(own, of_base, seed)?;
            let [low, high] = difference.interval;
            let mut of_base: Vec<_> = of_base.iter().flatten().copied().collect();
            Some(Comparison {
                control: cells[base].subscribers[theirs].id.clone(),
                p50_ns: difference.median,
                ci95_ns: difference.interval,
                resolved: (low > 0 || high < 0) && difference.median.abs() > resolution.abs(),
                control_p50_ns: Nanos(median(&mut of_base)?.round() as u64),
                rounds: difference.rounds,
            })
        };
        let resolution = lineup.twinned.and_then(|control| {
            let each = (0..cells[control].subscribers.len())
                .filter_map(|it| compare(twin, control, it, 0));
            each.max_by_key(|resolution| resolution.p50_ns.abs())
        });
        let floor = resolution.as_ref().map_or(0, |resolution| resolution.p50_ns);
        for (index, Entrant { cell, results, .. }) in self.entrants.iter_mut().enumerate() {
            for (subscriber, result) in
                results.iter_mut().enumerate().filter(|(_, it)| it.status == Status::Ok)
            {
                [result.overhead, result.reference] = [cell.control, cell.reference]
                    .map(|base| compare(index, base?, subscriber, floor));
            }
        }
        resolution
    }

    async fn play(&mut self, lineup: &Lineup, twin: usize) -> Medians {
        let mut medians = Medians::new();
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
                    Ok(found) => {
                        let able = found
                            .into_iter()
                            .enumerate()
                            .filter(|&(it, _)| self.entrants[index].is_ok(it));
                        able.for_each(|(it, median)| {
                            medians.entry((stream, it)).or_default().push(median)
                        });
                    }
                    Err(why) => self.drop_out(index, Status::Failed, &why),
                }
            }
        }
        medians
    }

    /// Within a round, every cell has the same jitter, and its link the same luck.
    async fn take_turn(
        &mut self,
        index: usize,
        stream: usize,
        rounds: u64,
        round: u64,
    ) -> Result<Vec<Option<f64>>> {
        let seed = u64::from(self.context.seed) << 32 | round;
        let blocks = self.blocks(index)?;
        let block = Block { stream: stream as u16, ..blocks.turn(rounds, seed) };
        let findings = self.run_block(index, blocks.timed(block)).await?;
        self.context.progress.finished(Estimate::of_block(&block));
        let figure = |finding: Option<Finding>| {
            let found = finding?.measurement;
            if block.detail == Detail::Counts { found.time_per_message() } else { found.median }
        };
        Ok(findings.into_iter().map(figure).collect())
    }
}

use std::time::Duration;

use anyhow::Result;
use triptime_control::Block;
use triptime_scenario::{Cell, Test};

use crate::blocks::{Blocks, Lineup, rounds_of};

/// What the runner spends between two blocks.
const BETWEEN_BLOCKS: Duration = Duration::from_micros(500);

/// What a cell will send and how long it will take, if it keeps up. Where the rate is left to the
/// runner, this assumes the highest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    /// Messages in all its turns, priming included and retransmissions not.
    pub messages: u64,
    /// The time for them.
    pub duration: Duration,
}

impl Estimate {
    /// One for each of the test's cells.
    pub fn of_cells(test: &Test) -> Result<Vec<Self>> {
        let is_supported = |cell: &Cell| cell.unsupported.is_none();
        let lineup = Lineup::new(&test.cells, |index| is_supported(&test.cells[index]));
        let rounds = rounds_of(test.cells.iter().filter(|cell| is_supported(cell)));
        let estimate = |(index, cell): (usize, &Cell)| {
            let mut estimate = Self::default();
            if !is_supported(cell) {
                return Ok(estimate);
            }
            let blocks = Blocks::new(0, cell)?;
            let (mut stretches, turn) = (blocks.stretches(rounds), blocks.turn(rounds, 0));
            for round in 0..rounds {
                let mut needs_turn = lineup.cells.contains(&index);
                while let Some(stretch) = stretches.next_in(round) {
                    estimate.add(&blocks.stretch(stretch, 0), 1);
                    needs_turn &= stretches.is_unbroken();
                }
                estimate
                    .add(&turn, u64::from(needs_turn) + u64::from(lineup.twinned == Some(index)));
            }
            Ok(estimate)
        };
        test.cells.iter().enumerate().map(estimate).collect()
    }

    pub(crate) fn of_block(block: &Block) -> Duration {
        Duration::from(block.pace.periods(Self::messages_of(block)) + block.pause + block.linger)
            + BETWEEN_BLOCKS
    }

    fn messages_of(block: &Block) -> u64 {
        let in_time = block.saturate_for.map_or(u64::MAX, |time| time.0 / block.pace.periods(1).0);
        block.warm_up + block.pace.messages.min(in_time)
    }

    fn add(&mut self, block: &Block, times: u64) {
        self.messages += Self::messages_of(block) * times;
        self.duration += Self::of_block(block) * times as u32;
    }
}

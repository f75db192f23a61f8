use std::time::Duration;

use anyhow::Result;
use triptime_control::Block;
use triptime_scenario::Test;
use triptime_transport::keys::REPETITIONS;

use crate::blocks::{Blocks, Lineup, transit};

/// What the runner spends between two blocks.
const BETWEEN_BLOCKS: Duration = Duration::from_micros(500);

/// What a cell will send and how long it will take, if it keeps up. Where the rate is left to the
/// runner, this assumes the highest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    /// Messages in both phases, priming included and retransmissions not.
    pub messages: u64,
    /// The time for them.
    pub duration: Duration,
}

impl Estimate {
    /// One for each of the test's cells.
    pub fn of_cells(test: &Test) -> Result<Vec<Self>> {
        let lineup = Lineup::new(&test.cells, |index| test.cells[index].unsupported.is_none());
        let estimate = |(index, cell): (usize, &triptime_scenario::Cell)| {
            let mut estimate = Self::default();
            if cell.unsupported.is_none() {
                let blocks = Blocks::new(0, cell)?;
                let repetitions = cell.params.get(&REPETITIONS)?;
                estimate.add(&blocks.continuous(0), repetitions);
                estimate
                    .add(&blocks.turn(lineup.rounds, 0), lineup.rounds * lineup.turns_of(index));
                let blocks = repetitions + lineup.rounds * lineup.turns_of(index);
                estimate.duration += Duration::from(transit(cell)[0]) * blocks as u32;
            }
            Ok(estimate)
        };
        test.cells.iter().enumerate().map(estimate).collect()
    }

    pub(crate) fn of_block(block: &Block) -> Duration {
        Duration::from(block.pace.periods(Self::messages_of(block)) + block.pause) + BETWEEN_BLOCKS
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

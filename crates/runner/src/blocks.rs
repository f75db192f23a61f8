//! The shape of each kind of block.

use std::ops::RangeInclusive;

use anyhow::Result;
use triptime_control::Block;
use triptime_measure::{Detail, MIN_ROUNDS, Nanos, Pace, Spacing};
use triptime_scenario::Cell;
use triptime_transport::Challenge;
use triptime_transport::keys::{DEADLINE, DURATION, MESSAGES, PATTERN, Pattern, RATE, SPACING};

use crate::path::Trip;

/// The default rate, if every cell of the test can hold twice as much.
pub(crate) const TOP_DEFAULT_RATE: f64 = 5000.0;

/// Stands for a throughput cell's rate in estimates, and sets how often its notes are fetched.
const GUESSED_TOP_RATE: f64 = 50_000.0;

const UNTIMED_RATE: f64 = 2000.0;

/// Short enough that the host does not drift within a round.
const MESSAGES_A_TURN: u64 = 50;
/// Two to spare, for rounds in which a cell delivers nothing.
const FEWEST_ROUNDS: u64 = MIN_ROUNDS as u64 + 2;
/// These bound the memory for raw samples and round medians, whatever `messages` is.
const MOST_ROUNDS: u64 = 2000;
const LONGEST_TURN: u64 = 1000;

/// How many rounds a test has whose longest cell has so many messages.
pub(crate) fn rounds(messages: u64) -> u64 {
    (messages / MESSAGES_A_TURN).clamp(FEWEST_ROUNDS, MOST_ROUNDS)
}

/// The fastest of 1, 2 and 5 times a power of ten that is under half of `capacity`.
pub(crate) fn default_rate(capacity: f64) -> f64 {
    let steps =
        (-2..=3).rev().flat_map(|power| [5.0, 2.0, 1.0].map(|digit| digit * 10f64.powi(power)));
    steps
        .into_iter()
        .find(|&rate| rate <= TOP_DEFAULT_RATE && rate < capacity / 2.0)
        .unwrap_or(0.01)
}

/// The least and the most time that a message spends on the slowest of a cell's paths.
pub(crate) fn transit(cell: &Cell) -> [Nanos; 2] {
    let crossings = match cell.pattern() {
        Pattern::Handshake => 6,
        Pattern::RoundTrip => 2,
        Pattern::OneWay | Pattern::Throughput => 1,
    };
    let longest = |pick: fn(&RangeInclusive<Nanos>) -> &Nanos| {
        let sums =
            cell.subscribers.iter().map(|it| it.path.iter().map(|hop| pick(&hop.transit).0).sum());
        sums.max().unwrap_or(0u64)
    };
    // Any block may have to set its connection up, which takes up to six round trips.
    let most = if cell.profile.is_connected { 12 } else { crossings };
    [Nanos(longest(RangeInclusive::start) * crossings), Nanos(longest(RangeInclusive::end) * most)]
}

/// Makes one cell's blocks.
#[derive(Clone, Copy)]
pub(crate) struct Blocks {
    stream: u16,
    pace: Pace,
    saturate_for: Option<Nanos>,
    patience: Nanos,
    is_connected: bool,
}

impl Blocks {
    pub(crate) fn new(stream: u16, cell: &Cell) -> Result<Self> {
        let params = &cell.params;
        let saturating = params.get::<Pattern>(&PATTERN)? == Pattern::Throughput;
        let pace = Pace {
            rate: params.find(&RATE).unwrap_or(if saturating {
                GUESSED_TOP_RATE
            } else {
                TOP_DEFAULT_RATE
            }),
            messages: params.find(&MESSAGES).unwrap_or(u32::MAX.into()),
            spacing: params.find(&SPACING).unwrap_or(Spacing::Periodic),
            seed: 0,
        };
        let saturate_for = saturating.then(|| params.find(&DURATION).unwrap_or(Nanos::NEVER));
        Ok(Self {
            stream,
            pace,
            saturate_for,
            patience: params.get::<Nanos>(&DEADLINE)? + Nanos::seconds(1) + transit(cell)[1],
            is_connected: cell.profile.is_connected,
        })
    }

    /// A few messages, to see that they arrive and what they cost.
    pub(crate) fn trial(&self) -> Trip {
        self.untimed(5, 20, UNTIMED_RATE)
    }

    /// The same at a rate that might become the cell's own.
    pub(crate) fn trial_at(&self, rate: f64) -> Trip {
        self.untimed(1, 10, rate)
    }

    pub(crate) fn challenge(&self, challenge: Challenge) -> Trip {
        let trip = self.untimed(2, 1, UNTIMED_RATE);
        Trip { block: Block { afresh: true, challenge: Some(challenge), ..trip.block }, ..trip }
    }

    /// For a block whose figures count.
    pub(crate) fn timed(&self, block: Block) -> Trip {
        Trip { block, by_chance: true, discard: !self.is_connected }
    }

    pub(crate) fn continuous(&self, seed: u64) -> Block {
        let warm_up = ((self.pace.rate / 25.0) as u64).clamp(2, 200);
        let block = self.block(warm_up, Pace { seed, ..self.pace }, Detail::Distributions);
        Block { afresh: true, saturate_for: self.saturate_for, ..block }
    }

    /// One of `rounds` turns.
    pub(crate) fn turn(&self, rounds: u64, seed: u64) -> Block {
        let warm_up = ((self.pace.rate / 1000.0) as u64).clamp(1, 8);
        let pace = Pace { messages: self.pace.messages.div_ceil(rounds), seed, ..self.pace };
        match self.saturate_for {
            Some(time) => Block {
                saturate_for: Some(Nanos(time.0 / rounds)),
                ..self.block(warm_up, pace, Detail::Counts)
            },
            None => self.block(
                warm_up,
                Pace { messages: pace.messages.min(LONGEST_TURN), ..pace },
                Detail::Median,
            ),
        }
    }

    fn untimed(&self, warm_up: u64, messages: u64, rate: f64) -> Trip {
        let pace = Pace { rate, messages, spacing: Spacing::Periodic, seed: 0 };
        Trip { by_chance: false, ..self.timed(self.block(warm_up, pace, Detail::Median)) }
    }

    fn block(&self, warm_up: u64, pace: Pace, detail: Detail) -> Block {
        Block {
            stream: self.stream,
            warm_up,
            pace,
            saturate_for: None,
            afresh: false,
            challenge: None,
            patience: self.patience,
            detail,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_rate_keeps_a_cell_under_half_load() {
        let rates = [f64::INFINITY, 10_001.0, 10_000.0, 450.0, 3.0, 0.5].map(default_rate);
        assert_eq!(rates, [5000.0, 5000.0, 2000.0, 200.0, 1.0, 0.2]);
    }
}

//! The shape of each kind of block.

use std::collections::BTreeSet;

use anyhow::Result;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use triptime_control::Block;
use triptime_measure::{Detail, MIN_ROUNDS, Nanos, Pace, Spacing};
use triptime_scenario::Cell;
use triptime_transport::Challenge;
use triptime_transport::keys::{DEADLINE, DURATION, MESSAGES, Pattern, RATE, REPETITIONS, SPACING};

use crate::path::Trip;

/// The default rate, if every cell of the test can hold twice as much.
pub(crate) const TOP_DEFAULT_RATE: f64 = 5000.0;

/// Stands for a throughput cell's rate in estimates, and sets how often its notes are fetched.
const GUESSED_TOP_RATE: f64 = 50_000.0;

/// Short enough that the host does not drift within a round.
const MESSAGES_A_TURN: u64 = 50;
/// Two to spare, for rounds in which a cell delivers nothing.
const FEWEST_ROUNDS: u64 = MIN_ROUNDS as u64 + 2;
/// These bound the memory for raw samples and round medians, whatever `messages` is.
const MOST_ROUNDS: u64 = 2000;
const LONGEST_TURN: u64 = 1000;

/// On a busy host, a turn as short as this often runs undisturbed.
const MESSAGES_A_GATE_TURN: u64 = 20;

/// How many rounds a test has whose longest cell has so many messages.
pub(crate) fn rounds(messages: u64) -> u64 {
    (messages / MESSAGES_A_TURN).clamp(FEWEST_ROUNDS, MOST_ROUNDS)
}

/// The messages of all of a cell's continuous runs.
pub(crate) fn messages_in_all(cell: &Cell) -> Option<u64> {
    Some(cell.params.find::<u64>(&MESSAGES)? * cell.params.find::<u64>(&REPETITIONS)?)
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
    let longest = |end: usize| {
        let sums = cell
            .subscribers
            .iter()
            .map(|it| it.path.iter().map(|hop| hop.stretch.transit[end].0).sum());
        sums.max().unwrap_or(0u64)
    };
    // Any block may have to set its connection up, which takes up to six round trips.
    let most = if cell.profile.is_connected { 12 } else { crossings };
    [Nanos(longest(0) * crossings), Nanos(longest(1) * most)]
}

/// The messages a second that a cell's slowest line can carry, if each is `longer` octets longer
/// than its transport says.
fn line_holds(cell: &Cell, longer: impl Fn(usize) -> usize) -> f64 {
    let octets = cell.profile.frame_bytes.or(cell.profile.payload_bytes).unwrap_or(0);
    let lines =
        cell.subscribers.iter().flat_map(|it| &it.path).filter_map(|hop| hop.stretch.line_rate);
    lines
        .map(|line| 1e9 / line.time_for(octets + longer(octets)).0 as f64)
        .fold(f64::INFINITY, f64::min)
}

/// A foreign stack sleeps in cycles of up to 20 ms, which begin anew with its connection. Without
/// this, every turn would meet them in the same phase.
fn pause(seed: u64) -> Nanos {
    Nanos::micros(Xoshiro256PlusPlus::seed_from_u64(seed).random_range(20_000..60_000))
}

/// Makes one cell's blocks.
#[derive(Clone, Copy)]
pub(crate) struct Blocks {
    stream: u16,
    pace: Pace,
    /// The messages that its turns share out.
    in_turns: u64,
    saturate_for: Option<Nanos>,
    patience: Nanos,
    is_connected: bool,
    is_foreign: bool,
    is_throughput: bool,
    /// The proof's messages a second.
    untimed_rate: f64,
    primes: bool,
    /// A soak's last message is due this long before its end, so that it has its chance by then.
    last_call: Nanos,
}

impl Blocks {
    pub(crate) fn new(stream: u16, cell: &Cell) -> Result<Self> {
        let params = &cell.params;
        let is_throughput = cell.pattern() == Pattern::Throughput;
        let saturating = is_throughput && !params.0.contains_key(RATE.name);
        let line = line_holds(cell, |_| 24);
        let one_at_a_time =
            (cell.pattern() == Pattern::Handshake).then(|| 1e9 / transit(cell)[0].0 as f64);
        let guess = if saturating {
            line.min(GUESSED_TOP_RATE)
        } else {
            default_rate(one_at_a_time.map_or(line, |it| it.min(line)))
        };
        let pace = Pace {
            rate: params.find(&RATE).unwrap_or(guess),
            messages: params.find(&MESSAGES).unwrap_or(u32::MAX.into()),
            spacing: params.find(&SPACING).unwrap_or(Spacing::Periodic),
            seed: 0,
        };
        // A host allows only so much.
        let least = if cell.profile.device.is_some() { 2.0 } else { 20.0 };
        let most_untimed = if cell.host.is_some() && !saturating {
            pace.rate.clamp(least, 2000.0)
        } else {
            2000.0
        };
        let saturate_for = saturating.then(|| params.find(&DURATION).unwrap_or(Nanos::NEVER));
        Ok(Self {
            stream,
            pace,
            in_turns: messages_in_all(cell).filter(|_| !is_throughput).unwrap_or(pace.messages),
            saturate_for,
            patience: params.get::<Nanos>(&DEADLINE)? + Nanos::seconds(1) + transit(cell)[1],
            is_throughput,
            // With room for framing, and for a tunnel.
            untimed_rate: line_holds(cell, |octets| octets / 2 + 200).min(most_untimed),
            last_call: params.get::<Nanos>(&DEADLINE)? + transit(cell)[1] + Nanos::millis(100),
            // Priming that is still in a queue would count in the timed messages' time.
            primes: !is_throughput && pace.rate <= line,
            is_connected: cell.profile.is_connected,
            is_foreign: cell.profile.is_foreign,
        })
    }

    /// A few messages, to see that they arrive and what they cost.
    pub(crate) fn trial(&self) -> Trip {
        self.untimed(5, 20, self.untimed_rate)
    }

    /// The same at a rate that might become the cell's own.
    pub(crate) fn trial_at(&self, rate: f64) -> Trip {
        self.untimed(1, 10, rate)
    }

    pub(crate) fn challenge(&self, challenge: Challenge) -> Trip {
        let trip = self.untimed(2, 1, self.untimed_rate);
        Trip { block: Block { afresh: true, challenge: Some(challenge), ..trip.block }, ..trip }
    }

    /// The same for a path element to make, beside genuine messages.
    pub(crate) fn challenge_on_path(&self, challenge: Challenge) -> Trip {
        Trip { challenge: Some(challenge), ..self.untimed(0, 10, self.untimed_rate) }
    }

    /// For a block whose figures count.
    pub(crate) fn timed(&self, block: Block) -> Trip {
        Trip { block, by_chance: true, challenge: None, discard: !self.is_connected }
    }

    pub(crate) fn continuous(&self, seed: u64) -> Block {
        let warm_up = if self.primes { ((self.pace.rate / 25.0) as u64).clamp(2, 200) } else { 0 };
        let block = self.block(warm_up, Pace { seed, ..self.pace }, Detail::Distributions);
        Block { afresh: true, saturate_for: self.saturate_for, ..block }
    }

    /// For a soak that lasts so long from the block's start.
    pub(crate) fn soak(&self, lasts: Nanos, seed: u64) -> Block {
        let periods = self.last_call.until(lasts).0 as f64 * self.pace.rate / 1e9;
        self.block(0, Pace { messages: periods as u64, seed, ..self.pace }, Detail::Distributions)
    }

    /// One of `rounds` turns.
    pub(crate) fn turn(&self, rounds: u64, seed: u64) -> Block {
        let warm_up = if self.primes { ((self.pace.rate / 1000.0) as u64).clamp(1, 8) } else { 0 };
        let pace = Pace { messages: self.in_turns.div_ceil(rounds), seed, ..self.pace };
        let block = match self.is_throughput {
            true => self.block(warm_up, pace, Detail::Counts),
            false => self.block(
                warm_up,
                Pace { messages: pace.messages.min(LONGEST_TURN), ..pace },
                Detail::Median,
            ),
        };
        // A link may drop the last message of any turn, and a second's wait for each adds up.
        let spared = if self.is_connected { Nanos(0) } else { Nanos::millis(900) };
        Block {
            saturate_for: self.saturate_for.map(|time| Nanos(time.0 / rounds)),
            patience: self.patience - spared,
            ..block
        }
    }

    /// How many turns share out the cell's messages in one restart of a gate. Each side goes first
    /// in half of them.
    pub(crate) fn gate_rounds(&self) -> u64 {
        match self.is_throughput {
            true => 8,
            false => {
                (self.in_turns / MESSAGES_A_GATE_TURN).clamp(8, MOST_ROUNDS).next_multiple_of(2)
            }
        }
    }

    /// One of those. Its ledger counts, so it waits for every message.
    pub(crate) fn gate_turn(&self, seed: u64) -> Block {
        Block { detail: Detail::Distributions, ..self.turn(self.gate_rounds(), seed) }
    }

    fn untimed(&self, warm_up: u64, messages: u64, rate: f64) -> Trip {
        let pace = Pace { rate, messages, spacing: Spacing::Periodic, seed: 0 };
        Trip { by_chance: false, ..self.timed(self.block(warm_up, pace, Detail::Median)) }
    }

    fn block(&self, warm_up: u64, pace: Pace, detail: Detail) -> Block {
        let pauses = self.is_foreign && self.is_connected && warm_up > 0;
        Block {
            stream: self.stream,
            warm_up: warm_up + u64::from(pauses),
            pause: if pauses { pause(pace.seed) } else { Nanos(0) },
            pace,
            saturate_for: None,
            afresh: self.is_foreign,
            challenge: None,
            patience: self.patience,
            detail,
        }
    }
}

/// Who takes turns.
pub(crate) struct Lineup {
    /// Each cell that is compared, or compared with.
    pub(crate) cells: BTreeSet<usize>,
    /// The unprotected cell that also runs a second time, as its own twin.
    pub(crate) twinned: Option<usize>,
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
        // A device is spared rounds in which nothing is compared.
        let ours = able().filter(|&index| all[index].profile.device.is_none());
        let twinned = cells.iter().copied().chain(ours).find(|&index| all[index].control.is_none());
        cells.extend(twinned);
        let paced = cells.iter().filter(|&&index| all[index].pattern() != Pattern::Throughput);
        let longest = paced.filter_map(|&index| messages_in_all(&all[index])).max();
        Self { cells, twinned, rounds: rounds(longest.unwrap_or(0)) }
    }

    /// How many turns the cell has in each round.
    pub(crate) fn turns_of(&self, index: usize) -> u64 {
        u64::from(self.cells.contains(&index)) + u64::from(self.twinned == Some(index))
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

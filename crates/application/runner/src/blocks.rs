//! The shape of each kind of block.

use std::collections::BTreeSet;

use anyhow::Result;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use triptime_control::Block;
use triptime_measure::{
    BlameRules, Detail, FEWEST_ROUNDS, Faults, Nanos, Pace, Spacing, Timetable,
};
use triptime_plugin::keys::{DEADLINE, DURATION, MESSAGES, Pattern, RATE, REPETITIONS, SPACING};
use triptime_plugin::{Challenge, Implementation};
use triptime_scenario::{Cell, Way};

use crate::path::BlockRun;
use crate::stretches::{Stretch, Stretches};

/// The default rate, if every cell of the test can hold twice as much.
pub(crate) const TOP_DEFAULT_RATE: f64 = 5000.0;

/// Stands for a throughput cell's rate in estimates, and sets how often its notes are fetched.
const GUESSED_TOP_RATE: f64 = 50_000.0;

/// Short enough that the host does not drift within a round.
const MESSAGES_A_TURN: u64 = 50;
/// These bound the memory for raw samples and round medians, whatever `messages` is.
const MOST_ROUNDS: u64 = 2000;
const LONGEST_TURN: u64 = 1000;

/// A cell with fewer messages than rounds needs further ones for its overhead. It is spared those if
/// they would take longer than this.
const LONGEST_FURTHER_TURNS: Nanos = Nanos::seconds(20);

/// A stretch lasts at least this long, so that beginning and ending it is a small part of its load.
const SHORTEST_STRETCH: Nanos = Nanos::millis(2);
/// A queue, jitter and loss carry over from one message to the next. The first and the last message of
/// a stretch are spared that, so with those a stretch has at least so many.
const LONG_STRETCH: u64 = 200;

/// A library's threads are stopped and started for each turn. So that this is not most of a test's
/// time, its turns have so many messages, or last so long if that is less.
const MESSAGES_BESIDE_A_LIBRARY: u64 = 500;
const TURN_BESIDE_A_LIBRARY: Nanos = Nanos::millis(500);

/// Below this load, a line's queue holds no more than one message with its retransmissions.
const QUEUE_STAYS_SHORT_BELOW: f64 = 0.9;

/// What each further client is allowed for its handshake.
const SETTING_UP: Nanos = Nanos::millis(20);

/// On a busy host, a turn as short as this often runs undisturbed.
const MESSAGES_A_GATE_TURN: u64 = 20;

/// How many rounds a test of these cells has.
pub(crate) fn rounds_of<'c>(cells: impl Iterator<Item = &'c Cell>) -> u64 {
    let cells = Vec::from_iter(cells.filter(|cell| cell.pattern() != Pattern::Throughput));
    let has_library = cells.iter().any(|cell| cell.plan.has_library());
    let turns = cells.iter().filter_map(|cell| {
        let rate = cell.params.find(&RATE).unwrap_or(TOP_DEFAULT_RATE);
        let mut in_a_turn = MESSAGES_A_TURN.max(messages_in(SHORTEST_STRETCH, rate));
        if has_library {
            let longer = MESSAGES_BESIDE_A_LIBRARY.min(messages_in(TURN_BESIDE_A_LIBRARY, rate));
            in_a_turn = in_a_turn.max(longer);
        }
        Some(messages_in_all(cell)? / in_a_turn)
    });
    turns.max().unwrap_or(0).clamp(FEWEST_ROUNDS, MOST_ROUNDS)
}

/// Whether a cell has so few and so slow messages that a turn in every round would dwarf them.
fn is_too_short_for_turns(cell: &Cell) -> bool {
    let Some((messages, rate)) = messages_in_all(cell).zip(cell.params.find(&RATE)) else {
        return false;
    };
    // Each turn has an untimed message and a timed one.
    messages < FEWEST_ROUNDS && messages_in(LONGEST_FURTHER_TURNS, rate) < 2 * FEWEST_ROUNDS
}

fn messages_in(time: Nanos, rate: f64) -> u64 {
    (time.0 as f64 * rate / 1e9).ceil() as u64
}

/// Whether part of a cell's work is done by threads that do not report their time.
pub(crate) fn works_out_of_sight(cell: &Cell) -> bool {
    let mut hops = cell.subscribers.iter().flat_map(|subscriber| &subscriber.path);
    cell.plan.has_library() || hops.any(|hop| hop.plan.works_out_of_sight)
}

/// The fewest messages in one of a cell's stretches. `None` if it must not be broken at all.
fn shortest_stretch(cell: &Cell, ways: &[Way], rate: f64) -> Option<u64> {
    // Such a stack connects anew for each block. A device is spared being set up again and again.
    let is_slow_to_begin =
        (cell.plan.has_library() && cell.plan.has_connection()) || cell.plan.has_device();
    if cell.pattern() == Pattern::Throughput
        || cell.is_burst()
        || cell.has_periodic_events
        || !cell.faults.is_empty()
        || ways.iter().any(|way| way.tail.is_some_and(|tail| tail.is_replayed))
        || is_slow_to_begin
    {
        return None;
    }
    let jitter = longest(ways, |way| way.jitter);
    let has_memory =
        jitter > Nanos(0) || ways.iter().any(|way| way.loss > 0.0 || way.line_rate.is_some());
    let has_random_load = cell.plan.has_background() && !cell.plan.emulates_network();
    let least = if has_memory || has_random_load { LONG_STRETCH } else { 2 };
    Some(least.max(messages_in(SHORTEST_STRETCH, rate)).max(20 * messages_in(jitter, rate)))
}

/// The messages that a cell's turns share out: those of all its repetitions. A cell that is long only
/// to wait for its faults or its keys needs no more for its overhead than a short one.
fn messages_in_all(cell: &Cell) -> Option<u64> {
    let all = cell.params.find::<u64>(&MESSAGES)? * cell.params.find::<u64>(&REPETITIONS)?;
    Some(if has_timetable(cell) { all.min(FEWEST_ROUNDS * MESSAGES_A_TURN) } else { all })
}

/// Whether all of a cell's hosts must know when its measured messages begin.
fn has_timetable(cell: &Cell) -> bool {
    !cell.faults.is_empty() || cell.plan.key_service.is_some()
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

/// A `capacity` that is lowered until, at half of it, messages do not wait behind a link's long delays.
pub(crate) fn within_tail(cell: &Cell, capacity: f64) -> f64 {
    cell.ways().iter().map(|way| 2.0 * way.unhindered_rate()).fold(capacity, f64::min)
}

/// How often a message crosses its path.
pub(crate) fn crossings(cell: &Cell) -> u64 {
    match cell.pattern() {
        Pattern::Handshake => 6,
        Pattern::RoundTrip => 2,
        Pattern::OneWay | Pattern::Throughput => 1,
    }
}

fn longest(ways: &[Way], time: impl Fn(&Way) -> Nanos) -> Nanos {
    ways.iter().map(time).max().unwrap_or_default()
}

/// How late a message may be before it is given up, if it waits so long for each line.
fn patience(cell: &Cell, ways: &[Way], queueing: impl Fn(&Way) -> Nanos) -> Result<Nanos> {
    // Any block may have to set its connection up, which takes up to six round trips.
    let crossings = if cell.plan.has_connection() { 12 } else { crossings(cell) };
    let one_way = longest(ways, |way| way.longest_delay() + queueing(way));
    // An emulated processor may first have to finish a retransmission, and the message before.
    let emulated = Nanos(3 * cell.emulated_time()[0].0);
    Ok(cell.params.get::<Nanos>(&DEADLINE)?
        + Nanos::seconds(1)
        + Nanos(one_way.0 * crossings)
        + Nanos(SETTING_UP.0 * cell.plan.extra_clients as u64)
        + backlog_time(cell, ways)
        + emulated)
}

/// How long a message can wait in its publisher's buffer: for a fault to end, and for those before it.
fn backlog_time(cell: &Cell, ways: &[Way]) -> Nanos {
    const RECONNECTING: Nanos = Nanos::seconds(5);
    if !cell.plan.keeps_backlog || cell.faults.is_empty() {
        return Nanos(0);
    }
    let outages: u64 = cell.faults.iter().map(|fault| fault.lasts_ns.0).sum();
    let rate = cell.params.find(&RATE).unwrap_or(0.0);
    let load = ways.iter().filter_map(|way| way.line_load(rate)).fold(0.0, f64::max);
    Nanos((outages as f64 * (1.0 + load.max(1.0))) as u64) + RECONNECTING
}

/// The longest that a message waits for a line and spends on it, at the cell's own `rate`.
fn queueing_at(cell: &Cell, way: &Way, rate: f64) -> Nanos {
    let stays_short = way.line_load(rate).is_some_and(|load| load < QUEUE_STAYS_SHORT_BELOW)
        && !(cell.saturates() || cell.plan.has_connection() || cell.plan.has_background());
    let own = Nanos(((way.sendings(rate) + 1.0) * 1e9 / way.line_capacity()) as u64);
    if stays_short { own.min(way.full_queue_time()) } else { way.full_queue_time() }
}

/// The least time that a message spends on the quickest of a cell's paths.
fn least_transit(cell: &Cell, ways: &[Way]) -> Nanos {
    let crossings = if cell.pattern() == Pattern::OneWay { 1 } else { 2 };
    Nanos(ways.iter().map(|way| way.delay.0).min().unwrap_or(0) * crossings)
}

/// The highest rate up to which a part holds that can take so many sendings of a message a second.
pub(crate) fn highest_rate(cell: &Cell, sendings_a_second: f64) -> f64 {
    let repeats = cell.plan.repeats();
    repeats.map_or(sendings_a_second, |repeats| repeats.highest_rate(sendings_a_second))
}

/// A library's sleep cycle begins anew with its connection. Without a pause of random length, every
/// turn would meet it in the same phase.
fn pause(sleep_cycle: Nanos, seed: u64) -> Nanos {
    Nanos(Xoshiro256PlusPlus::seed_from_u64(seed).random_range(sleep_cycle.0..3 * sleep_cycle.0))
}

/// Makes one cell's blocks.
#[derive(Clone, Copy)]
pub(crate) struct Blocks {
    stream: u16,
    pace: Pace,
    repetitions: u64,
    shortest_stretch: Option<u64>,
    blame: BlameRules,
    /// The most that a link adds to a message's time by chance.
    jitter: Nanos,
    /// How long a message takes, as far as that is known.
    latency: Nanos,
    /// The messages that its turns share out.
    in_turns: u64,
    saturate_for: Option<Nanos>,
    patience: Nanos,
    /// For the proof, whose rate is not the cell's own.
    untimed_patience: Nanos,
    /// Whether each block waits a period first. Blocks in a row then keep to a daemon's `allow.rate`.
    rests: bool,
    is_connected: bool,
    implementation: Implementation,
    is_throughput: bool,
    /// The messages a second of the proof's first block.
    trial_rate: f64,
    /// The messages a second before a challenge to the other end.
    challenge_rate: f64,
    primes: bool,
    /// A soak's last message is due this long before its end, so that it has its chance by then.
    last_call: Nanos,
    /// Its faults, if it has a timetable.
    timetabled: Option<Faults>,
}

impl Blocks {
    pub(crate) fn new(stream: u16, cell: &Cell) -> Result<Self> {
        let (params, ways) = (&cell.params, cell.ways());
        let is_throughput = cell.pattern() == Pattern::Throughput;
        let saturating = cell.saturates();
        // The sendings a second that its slowest line or emulated processor can take.
        let of_processors = 1e9 / cell.emulated_time()[1].0 as f64;
        let capacity = ways.iter().map(Way::line_capacity).fold(of_processors, f64::min);
        let latency = Nanos(longest(&ways, |way| way.delay + way.line_time()).0 * crossings(cell));
        let guess = || match cell.pattern() {
            _ if saturating => capacity.min(GUESSED_TOP_RATE),
            Pattern::Handshake => {
                default_rate(within_tail(cell, capacity.min(1e9 / latency.0 as f64)))
            }
            _ => default_rate(within_tail(cell, 2.0 * highest_rate(cell, capacity / 2.0))),
        };
        let pace = Pace {
            rate: params.find(&RATE).unwrap_or_else(guess),
            messages: params.find(&MESSAGES).unwrap_or(u32::MAX.into()),
            spacing: params.find(&SPACING).unwrap_or(Spacing::Periodic),
            seed: 0,
        };
        // A host allows only so much, and a station must come to rest between two events.
        let least = if cell.plan.has_device() { 2.0 } else { 20.0 };
        let most_untimed = if (cell.host.is_some() || cell.plan.emulates_network()) && !saturating {
            pace.rate.clamp(least, 2000.0)
        } else {
            2000.0
        };
        // No message of the proof may wait behind retransmissions until its key is retired. So a
        // challenge's three follow each other too closely to be repeated, and a trial's leave room.
        let half_capacity = most_untimed.min(capacity / 2.0);
        let (trial_rate, challenge_rate) = match cell.plan.key_overlap {
            Some(_) => (highest_rate(cell, capacity / 2.0).clamp(1.0, most_untimed), most_untimed),
            None => (half_capacity, half_capacity),
        };
        let saturate_for = saturating.then(|| params.find(&DURATION).unwrap_or(Nanos::MAX));
        Ok(Self {
            stream,
            pace,
            repetitions: params.find(&REPETITIONS).unwrap_or(1),
            shortest_stretch: shortest_stretch(cell, &ways, pace.rate),
            blame: BlameRules {
                excuses: !works_out_of_sight(cell),
                is_one_way_datagram: cell.transport.has_subscriber()
                    && cell.pattern() == Pattern::OneWay
                    && !cell.plan.has_connection()
                    && !cell.plan.emulates_network(),
                least_transit: least_transit(cell, &ways),
                times_those_left_alone: cell.plan.emulates_network(),
            },
            jitter: longest(&ways, |way| way.jitter),
            latency,
            in_turns: messages_in_all(cell).filter(|_| !is_throughput).unwrap_or(pace.messages),
            saturate_for,
            patience: patience(cell, &ways, |way| queueing_at(cell, way, pace.rate))?,
            untimed_patience: patience(cell, &ways, Way::full_queue_time)?,
            rests: cell.host.is_some(),
            is_throughput,
            trial_rate,
            challenge_rate,
            last_call: params.get::<Nanos>(&DEADLINE)? + Nanos::millis(100),
            // Priming that is still in a queue would count in the timed messages' time.
            primes: !saturating
                && ways.iter().all(|way| way.line_load(pace.rate).is_none_or(|load| load <= 1.0)),
            timetabled: has_timetable(cell).then_some(cell.faults),
            is_connected: cell.plan.has_connection(),
            implementation: cell.plan.implementation,
        })
    }

    /// Takes into account how long the cell's trial messages took.
    pub(crate) fn with_latency(self, latency: Nanos) -> Self {
        Self { latency: latency.max(self.latency), ..self }
    }

    pub(crate) fn rate(&self) -> f64 {
        self.pace.rate
    }

    /// How its measured messages are divided among so many rounds.
    pub(crate) fn stretches(&self, rounds: u64) -> Stretches {
        Stretches::new(self.pace.messages, self.repetitions, rounds, self.shortest_stretch)
    }

    /// A few messages, to see that they arrive and what they cost.
    pub(crate) fn trial(&self) -> BlockRun {
        self.untimed(5, 20, self.trial_rate)
    }

    /// A few messages at a rate that might become the cell's own.
    pub(crate) fn trial_at(&self, rate: f64) -> BlockRun {
        self.untimed(1, 10, rate)
    }

    pub(crate) fn challenge(&self, challenge: Challenge) -> BlockRun {
        let block_run = self.untimed(2, 1, self.challenge_rate);
        BlockRun {
            block: Block { afresh: true, challenge: Some(challenge), ..block_run.block },
            ..block_run
        }
    }

    /// Genuine messages, beside which the path element of this name sends a challenge.
    pub(crate) fn challenge_on_path(
        &self,
        element: &'static str,
        challenge: Challenge,
    ) -> BlockRun {
        BlockRun { challenge: Some((element, challenge)), ..self.untimed(0, 10, self.trial_rate) }
    }

    /// For a block whose figures count.
    pub(crate) fn timed(&self, block: Block) -> BlockRun {
        BlockRun {
            block,
            by_chance: true,
            challenge: None,
            discard: !self.is_connected,
            start: None,
        }
    }

    /// Each repetition begins with a new connection, so that a capture holds its set-up.
    pub(crate) fn stretch(&self, stretch: Stretch, seed: u64) -> Block {
        let pace = Pace { messages: stretch.messages, seed, ..self.pace };
        let is_whole = stretch.begins_repetition && stretch.ends_repetition;
        let warm_up = match self.is_throughput || self.timetabled.is_some() {
            true => 0,
            false => self.warm_up(if is_whole { u64::MAX } else { stretch.messages }),
        };
        let block = self.block(warm_up, pace, Detail::Distributions);
        Block {
            afresh: block.afresh || stretch.begins_repetition,
            saturate_for: self.saturate_for,
            blame: Some(self.blame).filter(|_| !self.is_throughput),
            linger: self.linger(),
            waits_for_all: is_whole,
            timetable: self.timetable(Nanos(0), pace.periods(pace.messages) + Nanos::micros(1)),
            ..block
        }
    }

    /// The untimed messages before so many timed ones. The other cells' turns have cooled the caches.
    fn warm_up(&self, messages: u64) -> u64 {
        let [least, most] = [500.0, 25.0].map(|divisor| (self.pace.rate / divisor) as u64);
        let wanted = (messages / 10).min(most.clamp(2, 200)).max(least.clamp(1, 8));
        if self.primes { wanted } else { 0 }
    }

    /// Long enough for nearly every message to arrive.
    fn linger(&self) -> Nanos {
        self.latency + Nanos(self.latency.0 / 4) + self.jitter + Nanos::micros(100)
    }

    fn timetable(&self, elapsed: Nanos, length: Nanos) -> Option<Timetable> {
        self.timetabled.map(|faults| Timetable { starts_in: Nanos(0), elapsed, length, faults })
    }

    /// For the rest of a soak of this `length`, of which so much has `elapsed` at the block's start.
    pub(crate) fn soak(&self, elapsed: Nanos, length: Nanos, seed: u64) -> Block {
        let periods =
            length.saturating_sub(elapsed + self.last_call).0 as f64 * self.pace.rate / 1e9;
        let pace = Pace { messages: periods as u64, seed, ..self.pace };
        Block {
            blame: Some(self.blame),
            timetable: self.timetable(elapsed, length.saturating_sub(self.last_call)),
            ..self.block(0, pace, Detail::Distributions)
        }
    }

    /// One of `rounds` turns that count only towards a comparison.
    pub(crate) fn turn(&self, rounds: u64, seed: u64) -> Block {
        let pace = Pace { messages: self.in_turns.div_ceil(rounds), seed, ..self.pace };
        let warm_up = self.warm_up(pace.messages.min(MESSAGES_A_TURN));
        let block = match self.saturate_for.is_some() {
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
            linger: self.linger(),
            ..block
        }
    }

    /// How many turns share out the cell's messages in one restart of a gate. Each side goes first
    /// in half of them.
    pub(crate) fn gate_rounds(&self) -> u64 {
        match self.saturate_for.is_some() {
            true => 8,
            false => {
                (self.in_turns / MESSAGES_A_GATE_TURN).clamp(8, MOST_ROUNDS).next_multiple_of(2)
            }
        }
    }

    /// One of a gate's turns. It also times the messages that the host has left alone, where a
    /// stall can be told from the cell's own work.
    pub(crate) fn gate_turn(&self, seed: u64) -> Block {
        let blame = Some(BlameRules { times_those_left_alone: true, ..self.blame })
            .filter(|rules| rules.excuses && !self.is_throughput);
        Block { blame, ..self.whole_turn(self.gate_rounds(), seed) }
    }

    /// One of `rounds` turns that waits for every message, and keeps all their figures.
    pub(crate) fn whole_turn(&self, rounds: u64, seed: u64) -> Block {
        Block { detail: Detail::Distributions, waits_for_all: true, ..self.turn(rounds, seed) }
    }

    fn untimed(&self, warm_up: u64, messages: u64, rate: f64) -> BlockRun {
        let pace = Pace { rate, messages, spacing: Spacing::Periodic, seed: 0 };
        let block = self.block(warm_up, pace, Detail::Median);
        BlockRun {
            by_chance: false,
            ..self.timed(Block { patience: self.untimed_patience, ..block })
        }
    }

    fn block(&self, warm_up: u64, pace: Pace, detail: Detail) -> Block {
        let (afresh, sleep_cycle) = match self.implementation {
            Implementation::Library { sleep_cycle } => (true, sleep_cycle.filter(|_| warm_up > 0)),
            Implementation::Own | Implementation::Device { .. } => (false, None),
        };
        Block {
            stream: self.stream,
            warm_up: warm_up + u64::from(sleep_cycle.is_some()),
            rest: if self.rests { pace.periods(1).min(Nanos::seconds(1)) } else { Nanos(0) },
            pause: sleep_cycle.map_or(Nanos(0), |cycle| pause(cycle, pace.seed)),
            pace,
            saturate_for: None,
            afresh,
            challenge: None,
            patience: self.patience,
            detail,
            blame: None,
            linger: Nanos(0),
            waits_for_all: false,
            timetable: None,
        }
    }
}

/// The cells that need a figure from every round.
pub(crate) struct Lineup {
    /// Each cell that is compared, or compared with.
    pub(crate) cells: BTreeSet<usize>,
    /// The unprotected cell that also runs a second time, as its own twin.
    pub(crate) twinned: Option<usize>,
}

impl Lineup {
    pub(crate) fn new(all: &[Cell], is_able: impl Fn(usize) -> bool) -> Self {
        let is_able = |index| is_able(index) && !is_too_short_for_turns(&all[index]);
        let able = || (0..all.len()).filter(|&index| is_able(index));
        let pairs = able().flat_map(|index| {
            let bases = all[index].control.into_iter().chain(all[index].reference);
            bases.filter(|&base| is_able(base)).flat_map(move |base| [index, base])
        });
        let mut cells: BTreeSet<_> = pairs.collect();
        // A device is spared rounds in which nothing is compared.
        let ours = able().filter(|&index| !all[index].plan.has_device());
        let twinned = cells.iter().copied().chain(ours).find(|&index| all[index].control.is_none());
        cells.extend(twinned);
        Self { cells, twinned }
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

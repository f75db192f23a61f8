//! What a run will send, and how long it will take.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use triptime_control::Block;
use triptime_measure::Nanos;
use triptime_plugin::keys::{Pattern, RATE};
use triptime_scenario::{Cell, Test, Way};

use crate::blocks::{Blocks, Lineup, crossings, rounds_of};

/// What the runner spends between two blocks.
const BETWEEN_BLOCKS: Duration = Duration::from_micros(500);

/// About how long a library takes to stop its threads and start them again, as it does for each block.
const LIBRARY_RESTART: Duration = Duration::from_millis(120);

/// A dozen short trials, and a confirming run.
const USUAL_SEARCH: Duration = Duration::from_secs(8);

/// What a cell will send and how long it will take, if its ends keep up. Where the rate is left to
/// the runner, this assumes the highest that its path allows.
#[derive(Clone, Debug, Default)]
pub struct Estimate {
    /// Messages in all its turns, priming included and retransmissions not.
    pub messages: u64,
    /// The time for sending them.
    pub sending: Duration,
    /// The time for its proof, for a library's restarts, and for messages that are lost or queued.
    pub waiting: Duration,
    /// For each subscriber: why the cell will be overloaded there, if it will.
    pub overloads: Vec<Option<String>>,
    /// Why it may take far longer, if so.
    pub doubt: Option<&'static str>,
}

impl Estimate {
    /// One for each of the test's cells.
    pub fn of_cells(test: &Test) -> Result<Vec<Self>> {
        let is_measured = |index: usize| {
            test.cells[index].unsupported.is_none() && test.why_not_measured(index).is_none()
        };
        let takes_turns = |index: usize| {
            let cell = &test.cells[index];
            is_measured(index) && cell.ways().iter().any(|way| excess(cell, way).is_none())
        };
        let lineup = Lineup::new(&test.cells, takes_turns);
        let rounds = rounds_of(
            (0..test.cells.len())
                .filter(|&index| is_measured(index))
                .map(|index| &test.cells[index]),
        );
        let estimate = |(index, cell): (usize, &Cell)| match is_measured(index) {
            true => Self::of_cell(
                cell,
                rounds,
                lineup.cells.contains(&index),
                lineup.twinned == Some(index),
            ),
            false => Ok(Self { overloads: vec![None; cell.subscribers.len()], ..Self::default() }),
        };
        test.cells.iter().enumerate().map(estimate).collect()
    }

    /// All the time that the cell takes.
    pub fn duration(&self) -> Duration {
        self.sending + self.waiting
    }

    fn of_cell(cell: &Cell, rounds: u64, is_compared: bool, has_twin: bool) -> Result<Self> {
        if cell.search.is_some() {
            return Ok(Self {
                sending: USUAL_SEARCH,
                overloads: vec![None; cell.subscribers.len()],
                doubt: Some(
                    "a search goes on until it has found its limit, and overloads its path on purpose",
                ),
                ..Self::default()
            });
        }
        let (blocks, ways) = (Blocks::new(0, cell)?, cell.ways());
        // A throughput test may offer a line too much on purpose.
        let overload = |way| excess(cell, way).filter(|_| cell.pattern() != Pattern::Throughput);
        let mut estimate = Self {
            waiting: proof(cell, &ways, &blocks),
            overloads: ways.iter().map(overload).collect(),
            doubt: doubt(cell, &ways),
            ..Self::default()
        };
        let restart = if cell.plan.has_library() { LIBRARY_RESTART } else { Duration::ZERO };
        let mut add = |block: &Block, times: u64| {
            let waits = ways.iter().map(|way| queued(cell, way, block).max(lost(cell, way, block)));
            estimate.messages += messages_of(block) * times;
            estimate.sending += Self::of_block(block) * times as u32;
            estimate.waiting += (waits.max().unwrap_or_default() + restart) * times as u32;
        };
        let (mut stretches, turn) = (blocks.stretches(rounds), blocks.turn(rounds, 0));
        if ways.iter().any(|way| excess(cell, way).is_some()) {
            stretches.keep_unbroken();
        }
        for round in 0..rounds {
            let mut needs_turn = is_compared;
            while let Some(stretch) = stretches.next_in(round) {
                add(&blocks.stretch(stretch, 0), 1);
                needs_turn &= stretches.is_unbroken();
            }
            add(&turn, u64::from(needs_turn) + u64::from(has_twin));
        }
        Ok(estimate)
    }

    pub(crate) fn of_block(block: &Block) -> Duration {
        // Members that begin afresh get at least a second for that.
        let lead = block.timetable.map_or(Nanos(0), |_| Nanos::seconds(1));
        let silent = lead + block.rest + block.pause + block.linger;
        Duration::from(block.pace.periods(messages_of(block)) + silent) + BETWEEN_BLOCKS
    }
}

fn messages_of(block: &Block) -> u64 {
    let in_time = block.saturate_for.map_or(u64::MAX, |time| time.0 / block.pace.periods(1).0);
    block.warm_up + block.pace.messages.min(in_time)
}

/// Why a backlog will grow on this way at the rate that the scenario gives, if one will.
fn excess(cell: &Cell, way: &Way) -> Option<String> {
    let rate = cell.params.find::<f64>(&RATE).filter(|_| !cell.is_burst())?;
    let handshake = Nanos(way.delay.0 * crossings(cell));
    if cell.pattern() == Pattern::Handshake && rate * handshake.0 as f64 > 1e9 {
        return Some(format!("handshakes go one at a time, and each takes at least {handshake}"));
    }
    // A processor that is behind has no time for retransmissions, so those do not count.
    let busiest = cell.emulated_time()[1];
    if rate * busiest.0 as f64 > 1e9 {
        return Some(format!("an emulated processor takes {busiest} for each message"));
    }
    let load = way.line_load(rate).filter(|&load| load > 1.0)?;
    Some(format!("its line is offered {} of what it can carry", triptime_judge::percent(load)))
}

/// What depends on TCP's own timers, or on sizes that are not known beforehand.
fn doubt(cell: &Cell, ways: &[Way]) -> Option<&'static str> {
    let has_line = ways.iter().any(|way| way.line_rate.is_some());
    let fills_line = cell.saturates() || ways.iter().any(|way| excess(cell, way).is_some());
    let is_handshake = cell.pattern() == Pattern::Handshake;
    if cell.plan.emulates_network() {
        Some("a station's events come less often if its relay needs long to come to rest")
    } else if !cell.plan.has_connection() && !is_handshake {
        None
    } else if ways.iter().any(|way| way.loss > 0.0) {
        Some(
            "a connection waits at least 200 ms for many a lost segment, and longer for each further one",
        )
    } else if has_line && is_handshake {
        Some("a handshake's time on the line is not known beforehand")
    } else {
        fills_line
            .then_some("a connection's backlog must drain after each series of messages")
            .filter(|_| has_line || is_handshake)
    }
}

/// The trial, and a block for each challenge.
fn proof(cell: &Cell, ways: &[Way], blocks: &Blocks) -> Duration {
    let is_protected = cell.plan.security_properties.is_some();
    let of_ends = cell.plan.challenges.iter().filter(|_| is_protected);
    let hops = cell.subscribers.iter().flat_map(|subscriber| &subscriber.path);
    let protections = hops.filter(|hop| !hop.plan.challenges.is_empty());
    let of_path: BTreeMap<_, _> =
        protections.map(|hop| (hop.element, hop.plan.challenges)).collect();
    let on_path = of_path.into_iter().flat_map(|(element, challenges)| {
        challenges.iter().map(move |&challenge| blocks.challenge_on_path(element, challenge))
    });
    let block_runs = [blocks.trial()]
        .into_iter()
        .chain(of_ends.map(|&challenge| blocks.challenge(challenge)))
        .chain(on_path);
    let duration = |block: Block| {
        let last_message = |way: &Way| {
            queued(cell, way, &block) + Duration::from(way.delay) * crossings(cell) as u32
        };
        Estimate::of_block(&block) + ways.iter().map(last_message).max().unwrap_or_default()
    };
    block_runs.map(|block_run| duration(block_run.block)).sum()
}

/// How long a block's last message waits behind the others for the line.
fn queued(cell: &Cell, way: &Way, block: &Block) -> Duration {
    let Some(load) = way.line_load(block.pace.rate) else { return Duration::ZERO };
    let backlog = match block.saturate_for {
        Some(Nanos::MAX) | None => {
            Duration::from(block.pace.periods(messages_of(block))).mul_f64((load - 1.0).max(0.0))
        }
        Some(_) => Duration::MAX,
    };
    match Duration::from(way.full_queue_time()) {
        full if backlog <= full => backlog,
        full if cell.plan.has_connection() => full,
        // It finds the queue full, and is waited for in vain.
        _ => block.patience.into(),
    }
}

/// How long a block waits, on average, for a message that the link has lost.
fn lost(cell: &Cell, way: &Way, block: &Block) -> Duration {
    if cell.plan.has_connection() || cell.plan.repeats().is_some() {
        return Duration::ZERO;
    }
    let patience = Duration::from(block.patience);
    let awaited = match block.waits_for_all {
        true => {
            (block.pace.rate * patience.as_secs_f64() / 2.0).clamp(1.0, block.pace.messages as f64)
        }
        false => 1.0,
    };
    let frames = awaited * (way.frame_count() as u64 * crossings(cell)) as f64;
    patience.mul_f64(1.0 - (1.0 - way.loss.min(1.0)).powf(frames))
}

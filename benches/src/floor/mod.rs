//! Our stack between a bare loop and libiec61850, all taking turns on the same two cores.

pub(crate) mod bare;
mod steps;
mod table;
mod work;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use triptime::REGISTRY;
use triptime_results::Cpu;
use triptime_runner::{TurnResult, Turns};
use triptime_scenario::{Source, Test};

use self::bare::Bare;
use self::steps::{Kind, Order};
use self::work::{Cast, Series, WORKS, Work};
use crate::harness::Row;

const ROUNDS: u64 = 48;
/// Two alike sets of processes differ by up to 3 %, so each lasts no longer than the runs of
/// rounds that the interval is resampled from.
const RESTART_EVERY: u64 = 4;

/// Who takes a turn: a cell of the test, or a row's bare loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Player {
    Cell(usize),
    Bare(usize),
}

pub(crate) fn rows() -> Result<Vec<Row>> {
    let source = Source::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("floor.toml"))?;
    let plan = source.plan(REGISTRY).map_err(|why| anyhow!("{why}"))?;
    let test = &plan.tests[0];
    let casts = (0..WORKS.len()).map(|row| cast(test, row)).collect::<Result<Vec<_>>>()?;
    // On a thread of its own, since the runner confines the one that it runs on.
    let played = std::thread::scope(|scope| {
        let play = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(Turns::with(test, REGISTRY, async |turns| {
                play(turns, test, &casts).await
            }))
        };
        scope.spawn(play).join().map_err(|_| anyhow!("the benchmark panicked"))?
    })?;
    let found = casts.iter().map(|cast| {
        let [bare, ours, blocking, theirs] =
            [cast.bare, cast.ours, cast.blocking, cast.theirs].map(|player| &played[&player]);
        Cast { bare, ours, blocking, theirs }
    });
    table::print(&WORKS.iter().zip(found).collect::<Vec<_>>())
}

fn cast(test: &Test, row: usize) -> Result<Cast<Player>> {
    let Work { kind, wait, name, .. } = WORKS[row];
    let (transport, pattern) = match kind {
        Kind::Frames => ("goose", "one-way"),
        Kind::Datagrams => ("r-goose", "one-way"),
        Kind::Records => ("mms", "one-way"),
        Kind::Handshakes => ("mms", "handshake"),
    };
    // A control comes before its cell, so the last that matches is the protected one, if there is one.
    let find = |stack, wait| {
        let wanted =
            [("transport", transport), ("pattern", pattern), ("stack", stack), ("wait", wait)];
        let found = test.cells.iter().rposition(|cell| {
            wanted.iter().all(|&(key, value)| cell.params.0[key] == value.into())
        });
        found.map(Player::Cell).with_context(|| format!("no cell for {name}"))
    };
    Ok(Cast {
        bare: Player::Bare(row),
        ours: find("native", wait)?,
        blocking: find("native", "block")?,
        theirs: find("libiec61850", "block")?,
    })
}

async fn play(
    turns: &mut Turns<'_>,
    test: &Test,
    casts: &[Cast<Player>],
) -> Result<BTreeMap<Player, Series>> {
    let mut orders = Vec::new();
    for (work, cast) in WORKS.iter().zip(casts) {
        let Player::Cell(cell) = cast.ours else { continue };
        turns.take(cell, 0).await?;
        let (params, evidence) = (&test.cells[cell].params.0, turns.evidence(cell).await?);
        orders.push(Order {
            kind: work.kind,
            spins: work.wait == "spin",
            wire_bytes: evidence
                .publisher()
                .and_then(|publisher| publisher.wire_bytes)
                .context("no size")? as usize,
            rate: params["rate"].to_string().parse()?,
            messages: params["messages"].to_string().parse()?,
            cpus: turns.cpus(),
        });
    }

    let players = casts.iter().flat_map(|cast| [cast.bare, cast.ours, cast.blocking, cast.theirs]);
    let mut played: BTreeMap<_, _> = players.map(|player| (player, Series::default())).collect();
    let (mut order, mut loops) = (Vec::from_iter(played.keys().copied()), Vec::new());
    for round in 0..ROUNDS {
        if round % RESTART_EVERY == 0 {
            turns.restart().await;
            loops = orders.iter().map(Bare::start).collect::<Result<_>>()?;
            // A lab's first turn meets cold pages.
            for &player in &order {
                take(player, turns, &mut loops, round).await?;
            }
        }
        order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(round));
        for &player in &order {
            played.entry(player).or_default().add(take(player, turns, &mut loops, round).await?);
        }
    }
    Ok(played)
}

async fn take(
    player: Player,
    turns: &mut Turns<'_>,
    loops: &mut [Bare],
    round: u64,
) -> Result<TurnResult> {
    match player {
        Player::Bare(row) => {
            Ok(TurnResult { latency: loops[row].take()?, stages: Vec::new(), cpu: Cpu::default() })
        }
        Player::Cell(cell) => turns.take(cell, round).await,
    }
}

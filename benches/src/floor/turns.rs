//! The product's cells and bare loops, taking turns in random order on the same two cores.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use triptime::REGISTRY;
use triptime_runner::{TurnResult, Turns};
use triptime_scenario::{Source, Test};

use super::bare::Bare;
use super::steps::{Kind, Order};
use super::work::Series;

/// The intervals are resampled from runs of rounds, and no set of processes may outlast such a run:
/// two alike sets differ by up to 3 %.
const RESTARTS: u64 = 12;

/// Who takes a turn. Both name a cell of the test, which a bare loop imitates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Player {
    Cell(usize),
    Bare(usize, Kind),
}

/// The first test of a scenario in this package's folder.
pub(super) fn test_of(scenario: &str) -> Result<Test> {
    let source = Source::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join(scenario))?;
    Ok(source.plan(REGISTRY).map_err(|why| anyhow!("{why}"))?.tests.swap_remove(0))
}

/// The last cell with these values. A control comes before its cell, so that is the protected one,
/// if there is one.
pub(super) fn find_cell(test: &Test, wanted: &[(&str, &str)]) -> Result<usize> {
    let found = test
        .cells
        .iter()
        .rposition(|cell| wanted.iter().all(|&(key, value)| cell.params.0[key] == value.into()));
    found.with_context(|| format!("no cell has {wanted:?}"))
}

/// Gives each player a turn in each of so many rounds.
pub(super) fn play(
    test: &Test,
    players: &[Player],
    rounds: u64,
) -> Result<BTreeMap<Player, Series>> {
    // On a thread of its own, since the runner confines the one that it runs on.
    std::thread::scope(|scope| {
        let play = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(Turns::with(test, REGISTRY, async |turns| {
                play_rounds(turns, test, players, rounds).await
            }))
        };
        scope.spawn(play).join().map_err(|_| anyhow!("the benchmark panicked"))?
    })
}

async fn play_rounds(
    turns: &mut Turns<'_>,
    test: &Test,
    players: &[Player],
    rounds: u64,
) -> Result<BTreeMap<Player, Series>> {
    let mut orders = BTreeMap::new();
    for &player in players {
        if let Player::Bare(cell, kind) = player {
            orders.insert(player, imitation(turns, test, cell, kind).await?);
        }
    }
    let mut played = BTreeMap::from_iter(players.iter().map(|&player| (player, Series::default())));
    let (mut order, mut loops) = (Vec::from_iter(played.keys().copied()), BTreeMap::new());
    for round in 0..rounds {
        if round % (rounds / RESTARTS) == 0 {
            turns.restart().await;
            loops = orders
                .iter()
                .map(|(&player, order)| Ok((player, Bare::start(order)?)))
                .collect::<Result<_>>()?;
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

/// What a bare loop must do to send as the cell does.
async fn imitation(turns: &mut Turns<'_>, test: &Test, cell: usize, kind: Kind) -> Result<Order> {
    turns.take(cell, 0).await?;
    let (params, evidence) = (&test.cells[cell].params.0, turns.evidence(cell).await?);
    let wire_bytes = evidence.publisher().and_then(|publisher| publisher.wire_bytes);
    Ok(Order {
        kind,
        spins: params["wait"] == "spin".into(),
        wire_bytes: wire_bytes.context("no size")? as usize,
        rate: params["rate"].to_string().parse()?,
        messages: params["messages"].to_string().parse()?,
        cpus: turns.cpus(),
    })
}

async fn take(
    player: Player,
    turns: &mut Turns<'_>,
    loops: &mut BTreeMap<Player, Bare>,
    round: u64,
) -> Result<TurnResult> {
    match player {
        Player::Bare(..) => loops.get_mut(&player).context("the loop was not started")?.take(),
        Player::Cell(cell) => turns.take(cell, round).await,
    }
}

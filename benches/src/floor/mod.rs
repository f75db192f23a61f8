//! Our stack between a bare loop and libiec61850, all taking turns on the same two cores.

pub(crate) mod bare;
mod ring;
pub(crate) mod silence;
mod steps;
mod table;
mod tag;
mod turns;
mod work;

use anyhow::Result;
use triptime_scenario::Test;

use self::steps::Kind;
use self::turns::{Player, find_cell, play, test_of};
use self::work::{Cast, WORKS, Work};
use crate::harness::Row;

const ROUNDS: u64 = 48;

pub(crate) fn rows() -> Result<Vec<Row>> {
    let test = test_of("floor.toml")?;
    let casts = WORKS.iter().map(|work| cast(&test, work)).collect::<Result<Vec<_>>>()?;
    let players = Vec::from_iter(
        casts.iter().flat_map(|cast| [cast.bare, cast.ours, cast.blocking, cast.theirs]),
    );
    let played = play(&test, &players, ROUNDS)?;
    let found = casts.iter().map(|cast| {
        let [bare, ours, blocking, theirs] =
            [cast.bare, cast.ours, cast.blocking, cast.theirs].map(|player| &played[&player]);
        Cast { bare, ours, blocking, theirs }
    });
    table::print(&WORKS.iter().zip(found).collect::<Vec<_>>())
}

fn cast(test: &Test, work: &Work) -> Result<Cast<Player>> {
    let (transport, pattern) = match work.kind {
        Kind::Frames | Kind::TimedFrames(_) => ("goose", "one-way"),
        Kind::Datagrams => ("r-goose", "one-way"),
        Kind::Records => ("mms", "one-way"),
        Kind::Handshakes => ("mms", "handshake"),
    };
    let find = |stack, wait| {
        find_cell(
            test,
            &[("transport", transport), ("pattern", pattern), ("stack", stack), ("wait", wait)],
        )
    };
    let ours = find("native", work.wait)?;
    Ok(Cast {
        bare: Player::Bare(ours, work.kind),
        ours: Player::Cell(ours),
        blocking: Player::Cell(find("native", "block")?),
        theirs: Player::Cell(find("libiec61850", "block")?),
    })
}

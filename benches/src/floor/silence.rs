//! What a MAC adds to a message that follows silence, in our stack and in a bare loop.

use anyhow::{Context, Result};
use triptime_measure::paired_difference;

use super::steps::Kind;
use super::tag::Mac;
use super::turns::{Player, find_cell, play, test_of};
use super::work::Series;
use crate::harness::Row;

const ROUNDS: u64 = 120;
const MACS: [(&str, Mac); 2] = [("hmac-sha256-128", Mac::Hmac), ("aes-gmac-128", Mac::Gmac)];

pub(crate) fn rows() -> Result<Vec<Row>> {
    let test = test_of("silence.toml")?;
    let plain = find_cell(&test, &[("security", "none")])?;
    let (our_plain, bare_plain) =
        (Player::Cell(plain), Player::Bare(plain, Kind::Frames(Mac::None)));
    let mut secured = Vec::new();
    for (security, mac) in MACS {
        let with = |backend: &str| {
            let is_it = |cell: &triptime_scenario::Cell| {
                cell.params.0["security"] == security.into()
                    && cell.params.0["backend"] == backend.into()
            };
            test.cells.iter().position(is_it).context("no such cell")
        };
        let ours = with("rustcrypto")?;
        secured.push([
            Player::Bare(ours, Kind::Frames(mac)),
            Player::Cell(ours),
            Player::Cell(with("openssl")?),
        ]);
    }
    let played = play(&test, &[&[our_plain, bare_plain], secured.as_flattened()].concat(), ROUNDS)?;

    println!(
        "| After 20 ms of silence | The bare loop adds | triptime adds | With OpenSSL it adds |\n|---|---|---|---|"
    );
    let mut rows = Vec::new();
    for ((security, _), [bare, ours, with_openssl]) in MACS.into_iter().zip(secured) {
        let (of_bare, bare_words) = added(&played[&bare], &played[&bare_plain])?;
        let (of_ours, our_words) = added(&played[&ours], &played[&our_plain])?;
        println!(
            "| {security} | {bare_words} | {our_words} | {} |",
            added(&played[&with_openssl], &played[&our_plain])?.1
        );
        rows.push(Row {
            what: format!("The overhead of {security} after silence, against the bare loop's"),
            found: format!("{:.2}x", of_ours / of_bare),
            target: "at most 1.5x",
            met: of_bare > 0.0 && of_ours <= 1.5 * of_bare,
        });
    }
    println!(
        "\nWithout security, p50 / p99: the bare loop {}, triptime {}.\n",
        played[&bare_plain].describe(),
        played[&our_plain].describe()
    );
    Ok(rows)
}

/// The median difference of paired rounds in µs, and that with its 95 % interval in words.
fn added(secured: &Series, plain: &Series) -> Result<(f64, String)> {
    let [secured, plain] =
        [secured, plain].map(|series| Vec::from_iter(series.medians.iter().copied().map(Some)));
    let difference = paired_difference(&secured, &plain, 0).context("too few rounds")?;
    let [median, low, high] = [difference.median, difference.interval[0], difference.interval[1]]
        .map(|nanos| nanos as f64 / 1e3);
    Ok((median, format!("{median:.1} µs ({low:.1} to {high:.1})")))
}

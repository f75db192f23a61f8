//! What a MAC adds to a message that follows silence, in our stack and in a bare loop.
//!
//! Waking up takes some 90 µs, and varies by more than a MAC costs. So the ratio is taken from the time
//! within the two ends, and the difference in the whole latency is printed beside it.

use anyhow::{Context, Result};
use triptime_measure::paired_difference;

use super::steps::Kind;
use super::tag::Mac;
use super::turns::{Player, find_cell, play, test_of};
use super::work::Series;
use crate::harness::Row;

const ROUNDS: u64 = 72;
const MACS: [(&str, Mac); 2] = [("hmac-sha256-128", Mac::Hmac), ("aes-gmac-128", Mac::Gmac)];

pub(crate) fn rows() -> Result<Vec<Row>> {
    let test = test_of("silence.toml")?;
    let plain = find_cell(&test, &[("security", "none")])?;
    let (our_plain, bare_plain) =
        (Player::Cell(plain), Player::Bare(plain, Kind::TimedFrames(Mac::None)));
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
            Player::Bare(ours, Kind::TimedFrames(mac)),
            Player::Cell(ours),
            Player::Cell(with("openssl")?),
        ]);
    }
    let played = play(&test, &[&[our_plain, bare_plain], secured.as_flattened()].concat(), ROUNDS)?;

    println!(
        "| After 20 ms of silence | Taken | The bare loop adds | triptime adds | With OpenSSL it adds |\n|---|---|---|---|---|"
    );
    let mut rows = Vec::new();
    for ((security, _), [bare, ours, with_openssl]) in MACS.into_iter().zip(secured) {
        let compare = |taken: &str, figure: fn(&Series) -> Vec<f64>| {
            let [of_bare, of_ours, of_openssl] =
                [(bare, bare_plain), (ours, our_plain), (with_openssl, our_plain)].map(
                    |(secured, plain)| added(figure(&played[&secured]), figure(&played[&plain])),
                );
            let (of_bare, of_ours) = (of_bare?, of_ours?);
            println!(
                "| {security} | {taken} | {} | {} | {} |",
                of_bare.1, of_ours.1, of_openssl?.1
            );
            anyhow::Ok((of_bare.0, of_ours.0))
        };
        let (of_bare, of_ours) = compare("within the ends", within_the_ends)?;
        compare("from end to end", |series| series.medians.clone())?;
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

/// For each round: the sum of the stages' medians. Ours are all four, with the extension and every check.
fn within_the_ends(series: &Series) -> Vec<f64> {
    let of_round = |round| series.stages.iter().filter_map(|stage| stage.get(round)).sum();
    (0..series.medians.len()).map(of_round).collect()
}

/// The median difference of paired rounds in µs, and that with its 95 % interval in words.
fn added(secured: Vec<f64>, plain: Vec<f64>) -> Result<(f64, String)> {
    let [secured, plain] =
        [secured, plain].map(|rounds| Vec::from_iter(rounds.into_iter().map(Some)));
    let difference = paired_difference(&secured, &plain, 0).context("too few rounds")?;
    let [median, low, high] = [difference.median, difference.interval[0], difference.interval[1]]
        .map(|nanos| nanos as f64 / 1e3);
    Ok((median, format!("{median:.1} µs ({low:.1} to {high:.1})")))
}

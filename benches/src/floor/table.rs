//! The tables of `docs/performance.md`, and the rows against their targets.

use anyhow::{Context, Result};
use triptime_measure::{Nanos, Percentile, median, paired_difference};

use super::steps::Kind;
use super::work::{Cast, Series, Work};
use crate::harness::Row;

fn middle(of_rounds: &[f64]) -> Nanos {
    Nanos(median(&mut of_rounds.to_vec()).unwrap_or(0.0) as u64)
}

impl Series {
    fn median(&self) -> Nanos {
        middle(&self.medians)
    }

    fn cpu(&self) -> Nanos {
        middle(&self.cpu)
    }

    pub(super) fn describe(&self) -> String {
        let p99 = self.all.percentile(Percentile::P99);
        format!("{} / {}", self.median(), p99.map_or("-".into(), |time| time.to_string()))
    }

    /// The median ratio of paired rounds, and that with its 95 % interval in words.
    fn over(&self, other: &Self) -> Result<(f64, String)> {
        const SCALE: f64 = 1e6;
        let [own, theirs] = [self, other]
            .map(|side| Vec::from_iter(side.medians.iter().map(|time| Some(time.ln() * SCALE))));
        let difference = paired_difference(&own, &theirs, 0).context("too few rounds")?;
        let [ratio, low, high] =
            [difference.median, difference.interval[0], difference.interval[1]]
                .map(|bound| (bound as f64 / SCALE).exp());
        let digits = if ratio < 3.0 { 2 } else { usize::from(ratio < 100.0) };
        Ok((ratio, format!("{ratio:.digits$}× ({low:.digits$} to {high:.digits$})")))
    }
}

pub(super) fn print(found: &[(&Work, Cast<&Series>)]) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    println!(
        "| Work; p50 / p99 | Bare loop | triptime | Against the bare loop | libiec61850 | Faster than it |\n|---|---|---|---|---|---|"
    );
    for (Work { name, limits, targets, .. }, Cast { bare, ours, theirs, .. }) in found {
        let ((cost, of_bare), (gain, of_theirs)) = (ours.over(bare)?, theirs.over(ours)?);
        println!(
            "| {name} | {} | {} | {of_bare} | {} | {of_theirs} |",
            bare.describe(),
            ours.describe(),
            theirs.describe()
        );
        rows.extend([
            Row {
                what: format!("{name}, against the bare loop"),
                found: of_bare,
                target: targets[0],
                met: cost <= limits[0],
            },
            Row {
                what: format!("{name}, faster than libiec61850"),
                found: of_theirs,
                target: targets[1],
                met: gain >= limits[1],
            },
        ]);
    }

    println!(
        "\n| Work | triptime blocking | Faster than libiec61850 | CPU: spinning | blocking | libiec61850 | Of the gap: our spinning | its sleeps, at least |\n|---|---|---|---|---|---|---|---|"
    );
    for (work, Cast { ours, blocking, theirs, .. }) in
        found.iter().filter(|(work, _)| work.wait == "spin")
    {
        let share = |part: Nanos| {
            part.0 as f64 * 100.0 / theirs.median().saturating_sub(ours.median()).0 as f64
        };
        // It cannot have been running for longer than both its ends took of the processor.
        let (woken, asleep) = (
            blocking.median().saturating_sub(ours.median()),
            theirs.median().saturating_sub(theirs.cpu()),
        );
        println!(
            "| {} | {} | {} | {} | {} | {} | {:.0} % | {:.0} % |",
            work.name.trim_end_matches(", spinning"),
            blocking.describe(),
            theirs.over(blocking)?.1,
            ours.cpu(),
            blocking.cpu(),
            theirs.cpu(),
            share(woken),
            share(asleep),
        );
    }

    println!(
        "\n| Work | Over the bare loop | encode | protect | verify | decode |\n|---|---|---|---|---|---|"
    );
    for (work, Cast { bare, ours, .. }) in
        found.iter().filter(|(work, _)| !matches!(work.kind, Kind::Handshakes))
    {
        let more =
            Vec::from_iter(ours.medians.iter().zip(&bare.medians).map(|(ours, bare)| ours - bare));
        let times = [&more].into_iter().chain(&ours.stages).map(|times| middle(times).to_string());
        println!("| {} | {} |", work.name, times.collect::<Vec<_>>().join(" | "));
    }
    println!();
    Ok(rows)
}

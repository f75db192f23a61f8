//! Whether the quickstart gives the same answer every time, and whether its intervals are honest.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use triptime_measure::median;
use triptime_results::{Cell, Comparison, DeadlineOutcome, Run};

use crate::harness::{Row, run};
use crate::hog::Hog;

const RUNS: usize = 20;
const QUICKSTART: &str = "../scenarios/quickstart.toml";

pub(crate) fn rows() -> Result<Vec<Row>> {
    let (mut idle, mut noisy) = (Vec::new(), Vec::new());
    for number in 1..=RUNS {
        eprintln!("quickstart {number} of {RUNS}, on the idle host and beside the hog");
        idle.push(run("triptime", QUICKSTART)?);
        let _hog = Hog::start()?;
        noisy.push(run("triptime", QUICKSTART)?);
    }
    let all = Vec::from_iter(idle.iter().chain(&noisy));
    let longest = idle.iter().map(|run| run.seconds).fold(0.0, f64::max);
    let mut rows = recommendations(&all);
    rows.extend([macs_on_bare_links(&all), agreement(&idle)]);
    rows.extend(intervals(&idle));
    rows.push(Row {
        what: "The longest quickstart on the idle host".into(),
        found: format!("{longest:.1} s"),
        target: "at most 25 s",
        met: longest <= 25.0,
    });
    Ok(rows)
}

fn tally(values: impl Iterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts
}

fn recommendations(runs: &[&Run]) -> Vec<Row> {
    let row = |index: usize| {
        let first = |run: &&Run| run.tests[index].answers.first()?.choose.first().cloned();
        let counts = tally(runs.iter().map(|run| first(run).unwrap_or("nothing".into())));
        Row {
            what: format!("Recommended first in `{}`", runs[0].tests[index].name),
            found: format!("{counts:?}"),
            target: "the same profile in every run",
            met: counts.len() == 1 && !counts.contains_key("nothing"),
        }
    };
    (0..runs[0].tests.len()).map(row).collect()
}

fn macs_on_bare_links(runs: &[&Run]) -> Row {
    let is_mac = |cell: &&Cell| cell.profile.as_ref().is_some_and(|name| name.contains("mac-"));
    let cells = runs.iter().flat_map(|run| &run.cells).filter(is_mac);
    let outcomes = Vec::from_iter(cells.filter(|cell| cell.has_bare_link()).map(Cell::outcome));
    Row {
        what: "Outcomes of MACs on a bare link".into(),
        found: format!(
            "{:?}",
            tally(outcomes.iter().flatten().map(|outcome| format!("{outcome:?}")))
        ),
        target: "none missed",
        met: outcomes
            .iter()
            .all(|outcome| outcome.is_some_and(|outcome| outcome != DeadlineOutcome::Missed)),
    }
}

/// Whether each table's medians agree with its overheads.
fn agreement(runs: &[Run]) -> Row {
    let agrees = |run: &Run, cell: &Cell| {
        let overhead = cell.overhead.as_ref()?;
        let control = run.cells.iter().find(|other| other.id == overhead.control)?;
        let [own, plain] =
            [cell, control].map(|side| Some(side.metrics["latency"].p50_ns?.0 as f64));
        let ([low, high], slack) = (overhead.ci95_ns.map(|bound| bound as f64), 0.05 * plain?);
        Some((low - slack..=high + slack).contains(&(own? - plain?)))
    };
    let each = runs.iter().flat_map(|run| run.cells.iter().filter_map(|cell| agrees(run, cell)));
    let (found, share) = count(each);
    Row {
        what:
            "Differences of medians inside the overhead's interval, widened by 5 % of the control"
                .into(),
        found,
        target: "at least 90 %",
        met: share >= 0.9,
    }
}

fn count(each: impl Iterator<Item = bool>) -> (String, f64) {
    let (hits, all) = each.fold((0, 0), |(hits, all), hit| (hits + u32::from(hit), all + 1));
    let share = f64::from(hits) / f64::from(all);
    (format!("{hits} of {all} ({:.0} %)", share * 100.0), share)
}

/// One cell's overhead in one run: the estimate and its interval's ends.
#[derive(Clone, Copy)]
struct Estimate {
    figures: [f64; 3],
    /// The median time for the fixed work in that test.
    fixed_work: f64,
}

impl Estimate {
    fn of(run: &Run, cell: &Cell) -> Option<Self> {
        let &Comparison { p50_ns, ci95_ns: [low, high], .. } = cell.overhead.as_ref()?;
        let test = run.tests.iter().find(|test| test.name == cell.test)?;
        let mut times =
            Vec::from_iter(test.fixed_work_ns.values().flatten().map(|work| work.0 as f64));
        Some(Self {
            figures: [p50_ns, low, high].map(|figure| figure as f64),
            fixed_work: median(&mut times)?,
        })
    }

    /// In units of the fixed work, which takes the host's speed out.
    fn allowing_for_speed(self) -> Self {
        Self { figures: self.figures.map(|figure| figure / self.fixed_work), ..self }
    }
}

fn intervals(runs: &[Run]) -> [Row; 2] {
    let ids = BTreeSet::from_iter(runs.iter().flat_map(|run| &run.cells).map(|cell| &cell.id));
    let of_cell = |id: &String| {
        let estimate = |run| Estimate::of(run, run.cells.iter().find(|cell| cell.id == *id)?);
        Some(Vec::from_iter(runs.iter().filter_map(estimate))).filter(|all| all.len() > RUNS / 2)
    };
    let cells = Vec::from_iter(ids.into_iter().filter_map(of_cell));
    let coverage = |adjust: fn(Estimate) -> Estimate| {
        count(cells.iter().flat_map(|estimates| {
            let figures =
                Vec::from_iter(estimates.iter().map(|&estimate| adjust(estimate).figures));
            let centre =
                median(&mut Vec::from_iter(figures.iter().map(|own| own[0]))).unwrap_or(0.0);
            figures.into_iter().map(move |[_, low, high]| (low..=high).contains(&centre))
        }))
    };
    let ((raw, share), (allowing, _)) =
        (coverage(|estimate| estimate), coverage(Estimate::allowing_for_speed));
    let range = |values: &[f64]| {
        values
            .iter()
            .fold([f64::MAX, f64::MIN], |[least, most], &value| [least.min(value), most.max(value)])
    };
    let [quickest, slowest] =
        range(&Vec::from_iter(cells.iter().flatten().map(|estimate| estimate.fixed_work)));

    let widths = cells.iter().map(|estimates| {
        let [least, most] =
            range(&Vec::from_iter(estimates.iter().map(|estimate| estimate.figures[0])));
        let mut widths = Vec::from_iter(
            estimates.iter().map(|estimate| estimate.figures[2] - estimate.figures[1]),
        );
        median(&mut widths).unwrap_or(0.0) / (most - least)
    });
    let [narrowest, widest] = range(&Vec::from_iter(widths));
    [
        Row {
            what: format!("Intervals that hold the median of the {RUNS} runs"),
            found: format!(
                "{raw}; {allowing} allowing for the host's speed, whose fixed work took {:.1} to {:.1} µs",
                quickest / 1e3,
                slowest / 1e3
            ),
            target: "at least 85 %",
            met: share >= 0.85,
        },
        Row {
            what: "Each cell's median interval, over the range of its estimates".into(),
            found: format!("{narrowest:.2} to {widest:.2}"),
            target: "at most 2",
            met: widest <= 2.0,
        },
    ]
}

//! Stored runs, side by side. Their turns were not interleaved, so nothing here is a verdict.

mod facts;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use askama::Template;
use triptime_judge::abridged;
use triptime_measure::{Metric, Nanos};
use triptime_plugin::keys::{DEADLINE, DURATION, MESSAGES, RATE, REPETITIONS, SPACING, WAIT};
use triptime_results::{Cell, Origin, Run};

use crate::figures::{MOST_ROWS, divided};
use crate::grid::{Entry, Table};
use crate::layout::draw;
use crate::overview::Overview;
use crate::view::TestView;
use crate::words::{self, WITHHELD};
use crate::{plot, speed};

const CAVEAT: &str = "A host's speed drifts by tens of percent between runs, and the cost of cryptography follows it. \
    So a difference here does not prove that the code has changed. A factor in brackets is against the first run. Only `triptime gate` gives a verdict on two builds.";

/// What differs in some runs' hosts and settings, and each cell's figures in all of them.
pub struct Comparison {
    cautions: Vec<String>,
    sections: Vec<Section>,
}

struct Section {
    title: String,
    tables: Vec<Table>,
    /// As SVG.
    plots: Vec<String>,
}

#[derive(Template)]
#[template(path = "comparison.html")]
struct Page<'a> {
    comparison: &'a Comparison,
}

/// One cell, as each run has it.
struct Matched<'a> {
    /// From the first run that has it.
    first: &'a Cell,
    in_each: Vec<Option<&'a Cell>>,
}

impl Comparison {
    /// The most runs, each of which gets a letter.
    pub const MOST_RUNS: usize = 26;

    /// Each run comes with the name of its folder.
    pub fn new(stored: &[(String, Run)]) -> Result<Self> {
        let runs = Vec::from_iter(stored.iter().map(|(_, run)| run));
        let letters = Vec::from_iter(('A'..='Z').take(runs.len()).map(String::from));
        let table = |corner: &str, rows| {
            Table::new([corner].into_iter().chain(letters.iter().map(String::as_str)), rows)
        };
        let section = |title: &str, table| Section {
            title: title.into(),
            tables: vec![table],
            plots: Vec::new(),
        };

        let matched = match_cells(&runs);
        let differences = Vec::from_iter(
            facts::differences(&runs, &matched)
                .into_iter()
                .map(|row| row.into_iter().map(Entry::text).collect()),
        );
        let mut cautions =
            Vec::from_iter(differences.is_empty().then(|| {
                "The hosts and settings are the same, as far as they are recorded.".into()
            }));
        let mut sections = vec![
            section("The runs", run_table(stored, &letters)),
            section("What differs", table("fact", differences)),
            section("The hosts' speeds", table("time for the same work", speeds(&runs))),
        ];
        sections.retain(|section| !section.tables[0].rows.is_empty());

        let (mut shared, alone): (Vec<_>, Vec<_>) =
            matched.iter().partition(|cells| cells.in_each.iter().flatten().count() > 1);
        for (place, letter) in letters.iter().enumerate() {
            let ids = Vec::from_iter(
                alone.iter().filter_map(|cells| Some(cells.in_each[place]?.id.clone())),
            );
            cautions.extend(
                (!ids.is_empty()).then(|| format!("Only run {letter} has: {}.", abridged(ids))),
            );
        }
        cautions.push(
            if shared.is_empty() { "The runs have no variant in common." } else { CAVEAT }.into(),
        );
        for test in words::distinct(shared.iter().map(|cells| cells.first.test.clone())) {
            let own = Vec::from_iter(shared.extract_if(.., |cells| cells.first.test == test));
            let tables = FIGURES.iter().map(|&(name, figure)| table(name, rows(&own, figure)));
            let stages = table("median of each stage", stage_rows(&own));
            let tables = tables.chain([stages]).filter(|table| !table.rows.is_empty()).collect();
            sections.push(Section { title: test, tables, plots: plots(&own, &letters)? });
        }
        Ok(Self { cautions, sections })
    }

    /// For a terminal.
    pub fn text(&self) -> String {
        let section = |section: &Section| {
            format!(
                "== {} ==\n\n{}",
                section.title,
                Vec::from_iter(section.tables.iter().map(draw)).join("\n\n")
            )
        };
        Vec::from_iter(self.sections.iter().map(section).chain([self.cautions.join("\n")]))
            .join("\n\n")
    }

    /// As one page that needs no network.
    pub fn page(&self) -> Result<String> {
        Ok(Page { comparison: self }.render()?)
    }
}

fn run_table(stored: &[(String, Run)], letters: &[String]) -> Table {
    let row = |((folder, run), letter): (&(String, Run), &String)| {
        let answer = Overview::new(run, &TestView::all(run)).headline;
        let started = run.started.replace('T', " ").replace('Z', "");
        [letter.as_str(), folder, &started, &answer].map(Entry::text).into()
    };
    Table::new(
        ["run", "folder", "started, UTC", "its answer"],
        stored.iter().zip(letters).map(row).collect(),
    )
}

/// Each end's time for the fixed piece of work in every run that has recorded it.
fn speeds(runs: &[&Run]) -> Vec<Vec<Entry>> {
    let ranges = Vec::from_iter(runs.iter().map(|run| speed::ranges(&run.tests)));
    let row = |end: &&str| {
        let times = ranges
            .iter()
            .map(|of_run| of_run.get(end).copied().map_or(WITHHELD.into(), speed::describe));
        [Entry::text(*end)].into_iter().chain(times.map(|time| Entry::figure(&time))).collect()
    };
    BTreeSet::from_iter(ranges.iter().flat_map(BTreeMap::keys)).into_iter().map(row).collect()
}

/// An id depends on its test's other cells, so the same values count for more than the same id.
fn match_cells<'a>(runs: &[&'a Run]) -> Vec<Matched<'a>> {
    fn subject(cell: &Cell) -> String {
        let mut params = cell.params.clone();
        [RATE, MESSAGES, DURATION, REPETITIONS, SPACING, WAIT, DEADLINE]
            .iter()
            .for_each(|key| params.collapse(key));
        format!("{} {params:?}", cell.test)
    }
    let likenesses: [fn(&Cell) -> String; 4] = [
        |cell| format!("{} {:?}", cell.test, cell.params),
        |cell| format!("{} {}", cell.id, subject(cell)),
        subject,
        |cell| cell.id.clone(),
    ];
    let mut matched: Vec<Matched<'a>> = Vec::new();
    for (place, run) in runs.iter().enumerate() {
        let mut unmatched = BTreeMap::from_iter(run.cells.iter().enumerate());
        for likeness in likenesses {
            let mut numbers = BTreeMap::from_iter(
                unmatched.iter().rev().map(|(&number, cell)| (likeness(cell), number)),
            );
            for cells in matched.iter_mut().filter(|cells| cells.in_each[place].is_none()) {
                cells.in_each[place] = numbers
                    .remove(&likeness(cells.first))
                    .and_then(|number| unmatched.remove(&number));
            }
        }
        matched.extend(unmatched.into_values().map(|first| Matched {
            first,
            in_each: (0..runs.len()).map(|other| (other == place).then_some(first)).collect(),
        }));
    }
    matched
}

/// A cell's figure. The second cell is the same one in the first run that has it.
type Figure = fn(&Cell, &Cell) -> Option<Entry>;

const FIGURES: [(&str, Figure); 4] = [
    ("result", |cell, _| {
        Some(Entry::text(
            cell.throughput_bps.map_or_else(|| words::verdict(cell), words::throughput),
        ))
    }),
    ("median", |cell, first| with_factor(cell, first, |cell| cell.metric(Metric::Latency)?.p50_ns)),
    ("p99", |cell, _| Some(Entry::time(Some(cell.metric(Metric::Latency)?.p99_ns?)))),
    ("security adds", |cell, _| {
        let cost = cell.overhead.as_ref()?;
        Some(Entry::ranked(Some((words::brief_overhead(cost), cost.p50_ns))))
    }),
];

/// A cell's time, and how many times as long that is as in the `first` run that has the cell.
fn with_factor(cell: &Cell, first: &Cell, time: impl Fn(&Cell) -> Option<Nanos>) -> Option<Entry> {
    let own = time(cell)?;
    let of_first = time(first).filter(|time| time.0 > 0 && !std::ptr::eq(cell, first));
    let factor = of_first.map(|Nanos(first)| format!(" ({:.2}×)", own.0 as f64 / first as f64));
    Some(Entry::ranked(Some((format!("{own}{}", factor.unwrap_or_default()), own.0.cast_signed()))))
}

fn rows(matched: &[&Matched<'_>], figure: Figure) -> Vec<Vec<Entry>> {
    let row = |cells: &&Matched<'_>| {
        let figures =
            Vec::from_iter(cells.in_each.iter().map(|cell| figure((*cell)?, cells.first)));
        let has_any = figures.iter().any(Option::is_some);
        let figures = figures.into_iter().map(|figure| figure.unwrap_or(Entry::ranked(None)));
        has_any.then(|| [Entry::text(label(cells.first))].into_iter().chain(figures).collect())
    };
    matched.iter().filter_map(row).collect()
}

/// A row for each stage of each cell, which shows where a difference comes from.
fn stage_rows(matched: &[&Matched<'_>]) -> Vec<Vec<Entry>> {
    let row = |cells: &Matched<'_>, stage: &String| {
        let medians = cells
            .in_each
            .iter()
            .map(|cell| with_factor((*cell)?, cells.first, |cell| cell.metrics.get(stage)?.p50_ns));
        [Entry::text(format!("{} {stage}", label(cells.first)))]
            .into_iter()
            .chain(medians.map(|median| median.unwrap_or(Entry::ranked(None))))
            .collect()
    };
    matched
        .iter()
        .flat_map(|cells| cells.first.stages.iter().map(|stage| row(cells, stage)))
        .collect()
}

/// An emulated cell's id says so itself.
fn label(cell: &Cell) -> String {
    if cell.origin == Origin::Predicted {
        format!("{} (predicted)", cell.id)
    } else {
        cell.id.clone()
    }
}

fn plots(matched: &[&Matched<'_>], letters: &[String]) -> Result<Vec<String>> {
    let costs = matched.iter().flat_map(|cells| {
        cells.in_each.iter().zip(letters).filter_map(|(cell, letter)| {
            Some((format!("{}, run {letter}", cells.first.id), (*cell)?.overhead.as_ref()?))
        })
    });
    divided(&Vec::from_iter(costs), MOST_ROWS)
        .map(|rows| plot::intervals("What security adds to the median, with 95 % intervals", rows))
        .collect()
}

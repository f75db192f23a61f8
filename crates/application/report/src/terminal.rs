//! The summary that a run prints.

use std::collections::HashMap;

use triptime_judge::abridged;
use triptime_results::{Run, Split};

use crate::advice::Advice;
use crate::grid::{Entry, Style, Table};
use crate::layout::draw;
use crate::overview::Overview;
use crate::station::{StationView, path_table};
use crate::view::TestView;
use crate::words;

/// So many of a station's paths are shown in full, and in brief so many of a test's answers.
const MOST_ROWS: usize = 8;

/// So many of a station's paths are shown in brief.
const SLOWEST_PATHS: usize = 3;

/// In brief, a main table with more rows than this is shortened.
const LONG_TABLE: usize = 60;

/// How much is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The answers, the main figures, and the notes that bear on them.
    Brief,
    /// Also every key, interval and column, and how well the host could measure.
    Full,
}

/// What is printed of one test.
struct Section<'a> {
    name: &'a str,
    blocks: Vec<String>,
    notes: Vec<String>,
}

/// The answer for the whole run, then each test's answer and tables, then what the figures cover.
pub fn summary(run: &Run, detail: Detail) -> String {
    let views = TestView::all(run);
    let sections = Vec::from_iter(views.iter().map(|view| section(view, detail)));
    let overview = Overview::new(run, &views);
    let mut blocks = vec![run.name.clone()];
    blocks.extend(opening(&overview));

    // A note that several tests have stands once, after them all.
    let mut tests_of: HashMap<&str, Vec<String>> = HashMap::new();
    for Section { name, notes, .. } in &sections {
        notes.iter().for_each(|note| tests_of.entry(note).or_default().push((*name).into()));
    }
    let mut closing = Vec::new();
    for Section { blocks: own, notes, .. } in &sections {
        let (alone, shared): (Vec<_>, Vec<_>) =
            notes.iter().partition(|note| tests_of[note.as_str()].len() == 1);
        blocks
            .extend(own.iter().map(|block| without(&overview.demands, block)).chain([list(alone)]));
        closing.extend(shared.into_iter().map(|note| match &tests_of[note.as_str()] {
            tests if tests.len() == sections.len() => note.clone(),
            tests => format!("{note} This holds for: {}.", abridged(tests.clone())),
        }));
    }
    closing.extend(words::scope(run));
    match detail {
        Detail::Brief => {
            closing.push("The report has the details, and `--verbose` prints more of them.".into())
        }
        Detail::Full => closing.extend(views.iter().flat_map(TestView::legend).map(Into::into)),
    }
    blocks.push(format!("== Notes ==\n{}", list(&words::distinct(closing))));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

fn opening(overview: &Overview) -> [String; 3] {
    let answer = [&overview.headline].into_iter().chain(&overview.cautions).cloned();
    let cases = (overview.cases.len() > 1)
        .then(|| draw(&overview.table()))
        .into_iter()
        .chain(overview.rest.clone());
    let demands = (!overview.demands.is_empty())
        .then(|| format!("What to demand of vendors:\n{}", list(&overview.demands)));
    [
        Vec::from_iter(answer).join("\n"),
        Vec::from_iter(cases).join("\n"),
        demands.unwrap_or_default(),
    ]
}

fn section<'a>(view: &TestView<'a>, detail: Detail) -> Section<'a> {
    let name = &view.test.name;
    let shared =
        view.station.as_ref().map_or(&view.setting.shared, |station| &station.setting.shared);
    let mut blocks = vec![format!("== {name} ==\n{}", answers(&view.advice(), detail))];
    blocks.extend((detail == Detail::Full).then(|| format!("The settings were: {shared}.")));

    let mut tables =
        view.station.as_ref().map(|station| predictions(station, detail)).unwrap_or_default();
    if view.station.is_none() || !view.cells.is_empty() {
        let background = if detail == Detail::Full { view.background() } else { Vec::new() };
        let mut table = view.main_table(detail);
        let rest = (detail == Detail::Brief).then(|| shorten(&mut table)).flatten();
        tables.push((table, [Vec::from_iter(rest), view.notes(), background].concat()));
    }
    tables.extend(view.further_tables());
    blocks.extend(
        tables.iter().filter(|(table, _)| !table.rows.is_empty()).map(|(table, _)| draw(table)),
    );
    Section {
        name,
        blocks,
        notes: words::distinct(tables.into_iter().flat_map(|(_, notes)| notes)),
    }
}

/// Keeps the first rows of a long main table, and every other row whose deadline was not met. Returns a
/// note if any were left out.
fn shorten(table: &mut Table) -> Option<String> {
    let all = table.rows.len();
    let later = table.rows.split_off(if all > LONG_TABLE { LONG_TABLE / 4 } else { all });
    let has_met = |row: &Vec<Entry>| row.last().is_some_and(|verdict| verdict.style == Style::Good);
    table.rows.extend(later.into_iter().filter(|row| !has_met(row)));
    let left_out = all - table.rows.len();
    (left_out > 0).then(|| {
        format!("The table leaves out {left_out} of {all} variants, all of which met the deadline.")
    })
}

/// A block of text, less the demands that have been printed above it.
fn without(demands: &[String], block: &str) -> String {
    demands
        .iter()
        .fold(block.into(), |rest: String, demand| rest.replace(&format!("{demand} "), ""))
}

fn list<'l>(lines: impl IntoIterator<Item = &'l String>) -> String {
    Vec::from_iter(lines.into_iter().map(|line| format!("- {line}"))).join("\n")
}

/// A station's tables, each with its notes.
fn predictions(view: &StationView<'_>, detail: Detail) -> Vec<(Table, Vec<String>)> {
    let mut tables = vec![(view.profile_table(), Vec::new())];
    for (station, paragraph) in view.answered().into_iter().zip(view.advice().paragraphs) {
        let (mut table, rest) =
            path_table(station, if detail == Detail::Brief { SLOWEST_PATHS } else { MOST_ROWS });
        table.header[0].text += &format!(", {}", view.label(station));
        let left_out: &[&str] = if detail == Detail::Brief { &Split::NAMES } else { &[] };
        tables.push((table.without(left_out), [rest, paragraph.lines].concat()));
    }
    tables.push(view.comparison_table());
    tables
}

/// The page has the reasons. Here the tables below give them.
fn answers(advice: &Advice, detail: Detail) -> String {
    let headlines = advice.paragraphs.iter().map(|paragraph| paragraph.headline.text.clone());
    let rows = advice.table.rows.iter().map(|row| match row[0].text.as_str() {
        "" => row[1].text.clone(),
        setting => format!("For {setting}: {}", row[1].text),
    });
    let mut lines = Vec::from_iter(headlines.chain(rows));
    if detail == Detail::Brief && lines.len() > MOST_ROWS + 1 {
        let more = lines.drain(MOST_ROWS..).count();
        lines.push(format!("The report has {more} more answers."));
    }
    if lines.len() > 1 { list(&lines) } else { lines.concat() }
}

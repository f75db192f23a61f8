//! The summary that a run prints.

use comfy_table::presets::NOTHING;
use comfy_table::{Attribute, CellAlignment, Color};
use triptime_results::Run;

use crate::advice::Advice;
use crate::grid::{Entry, Style, Table};
use crate::station::{StationView, path_table};
use crate::view::TestView;
use crate::words;

/// So many of a station's paths are shown.
const MOST_PATHS: usize = 8;

/// Each test's table with its notes, then what the figures cover.
pub fn summary(run: &Run) -> String {
    let mut blocks = vec![run.name.clone()];
    for view in TestView::all(run) {
        let shared =
            view.station.as_ref().map_or(&view.setting.shared, |station| &station.setting.shared);
        blocks.push(format!("== {} ==\n{shared}", view.test.name));
        blocks.extend(view.station.iter().flat_map(predictions));
        if view.station.is_none() || !view.cells.is_empty() {
            blocks.extend([draw(&view.main_table()), view.notes().join("\n")]);
        }
        for (table, lines) in view.further_tables() {
            blocks.extend([draw(&table), lines.join("\n")]);
        }
        blocks.push(answer(&view.advice()));
    }
    blocks.extend([words::legend(run).join("\n"), words::scope(run).join("\n")]);
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

/// A station's tables, each with its notes.
fn predictions(view: &StationView<'_>) -> Vec<String> {
    let mut tables = vec![(view.profile_table(), Vec::new())];
    for (station, paragraph) in view.answered().into_iter().zip(view.advice().paragraphs) {
        let (table, rest) = path_table(station, MOST_PATHS);
        tables.push((
            table,
            [vec![format!("These paths are for {}.", view.label(station))], rest, paragraph.lines]
                .concat(),
        ));
    }
    tables.push(view.comparison_table());
    let blocks = |(table, lines): (Table, Vec<String>)| {
        [if table.rows.is_empty() { String::new() } else { draw(&table) }, lines.join("\n")]
    };
    tables.into_iter().flat_map(blocks).collect()
}

/// The page has the reasons. Here the table above gives them.
fn answer(advice: &Advice) -> String {
    let headlines = advice.paragraphs.iter().map(|paragraph| paragraph.headline.text.clone());
    let rows = advice.table.rows.iter().map(|row| match row[0].text.as_str() {
        "" => row[1].text.clone(),
        setting => format!("For {setting}: {}", row[1].text),
    });
    Vec::from_iter(headlines.chain(rows).map(|line| format!("=> {line}"))).join("\n")
}

/// Lays a table out in columns, in colour if standard output is a terminal.
pub fn draw(table: &Table) -> String {
    let cell = |entry: &Entry| {
        let cell = comfy_table::Cell::new(&entry.text);
        match entry.style {
            Style::Text => cell,
            Style::Figure => cell.set_alignment(CellAlignment::Right),
            Style::Good => cell.fg(Color::Green),
            Style::Bad => cell.fg(Color::Red),
        }
    };
    let mut drawn = comfy_table::Table::new();
    drawn
        .load_style(NOTHING)
        .set_header(table.header.iter().map(|entry| cell(entry).add_attribute(Attribute::Bold)));
    drawn.add_rows(table.rows.iter().map(|row| row.iter().map(cell)));
    drawn.trim_fmt()
}

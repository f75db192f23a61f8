//! The summary that a run prints.

use comfy_table::presets::NOTHING;
use comfy_table::{Attribute, CellAlignment, Color};
use triptime_results::Run;

use crate::advice::Advice;
use crate::grid::{Entry, Style, Table};
use crate::view::TestView;
use crate::words;

/// Each test's table with its notes, then what the figures cover.
pub fn summary(run: &Run) -> String {
    let mut blocks = vec![run.name.clone()];
    for view in TestView::all(run) {
        let heading = format!("== {} ==\n{}", view.test.name, view.setting.shared);
        blocks.extend([heading, draw(&view.main_table()), view.notes().join("\n")]);
        for (table, lines) in view.further_tables() {
            blocks.extend([draw(&table), lines.join("\n")]);
        }
        blocks.push(answer(&view.advice()));
    }
    blocks.extend([words::legend(run).join("\n"), words::scope(run).join("\n")]);
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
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

//! `summary.md`, in the Markdown of GitHub and GitLab.

use triptime_results::Gate;

use super::words;
use crate::grid::{Entry, Style, Table};

pub(super) fn render(gate: &Gate, table: &Table) -> String {
    let row = |entries: &[Entry]| {
        let entry = |it: &Entry| match it.style {
            Style::Bad => format!(" **{}** |", text(&it.text)),
            _ => format!(" {} |", text(&it.text)),
        };
        format!("|{}\n", String::from_iter(entries.iter().map(entry)))
    };
    let rule =
        table.header.iter().map(|it| if it.style == Style::Figure { "---:|" } else { "---|" });
    let list = |lines: Vec<String>| {
        String::from_iter(lines.iter().map(|line| format!("- {}\n", text(line))))
    };
    let mut blocks = vec![
        format!("## {}\n", text(&words::headline(gate))),
        format!("Scenario: {}\n", text(&gate.name)),
        list(words::remarks(gate)),
        format!(
            "{}|{}\n{}",
            row(&table.header),
            String::from_iter(rule),
            String::from_iter(table.rows.iter().map(|it| row(it)))
        ),
        list(words::builds(gate).into_iter().chain(words::LEGEND.map(Into::into)).collect()),
    ];
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// CommonMark lets a backslash stand before any ASCII punctuation. Only what can mean nothing
/// within a line goes without, for those who read the source.
fn text(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars().map(|it| if it.is_control() { ' ' } else { it }) {
        let is_harmless = "%(),-/;".contains(letter)
            || (letter == '.' && escaped.ends_with(|it: char| it.is_ascii_digit()));
        if letter.is_ascii_punctuation() && !is_harmless {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

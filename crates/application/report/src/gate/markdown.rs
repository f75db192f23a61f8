//! `summary.md`, in the Markdown of GitHub and GitLab.

use triptime_results::Gate;

use super::words;
use crate::grid::{Entry, Style, Table};

pub(super) fn render(gate: &Gate, table: &Table) -> String {
    let row = |entries: &[Entry]| {
        let entry = |shown: &Entry| match shown.style {
            Style::Bad => format!(" **{}** |", text(&shown.text)),
            _ => format!(" {} |", text(&shown.text)),
        };
        format!("|{}\n", String::from_iter(entries.iter().map(entry)))
    };
    let rule = table
        .header
        .iter()
        .map(|heading| if heading.style == Style::Figure { "---:|" } else { "---|" });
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
            String::from_iter(table.rows.iter().map(|entries| row(entries)))
        ),
        list(words::builds(gate).into_iter().chain(words::LEGEND.map(Into::into)).collect()),
    ];
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// CommonMark lets a backslash stand before any ASCII punctuation. What can mean nothing where it
/// stands goes without, for those who read the source.
fn text(text: &str) -> String {
    let letters =
        Vec::from_iter(text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }));
    let mut escaped = String::new();
    for (place, &letter) in letters.iter().enumerate() {
        let (before, after) = (&letters[..place], letters.get(place + 1).unwrap_or(&' '));
        let follows = |kind: fn(&char) -> bool| before.last().is_some_and(kind);
        let is_harmless = match letter {
            '%' | '(' | ',' | '/' | ';' | '=' | '\'' | '"' | '?' => true,
            // At a line's start, these would begin a list or a rule.
            '+' | '-' => !before.is_empty() || after.is_ascii_digit(),
            '.' | ')' if before.iter().all(char::is_ascii_digit) => after.is_ascii_digit(),
            ')' => true,
            // Within a word, these would make a link or an emoji.
            '.' | ':' => *after == ' ' || follows(char::is_ascii_digit) && after.is_ascii_digit(),
            '_' => follows(char::is_ascii_alphanumeric) && after.is_ascii_alphanumeric(),
            _ => !letter.is_ascii_punctuation(),
        };
        escaped.extend((!is_harmless).then_some('\\').into_iter().chain([letter]));
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_be_markup_is_escaped() {
        let plain = "trip_aes-gcm: the host's p50 changed by +14.8 % (-1.5 to 16.6).";
        assert_eq!([plain, "+1.5 %", "12.3 µs"].map(text), [plain, "+1.5 %", "12.3 µs"]);
        assert_eq!(
            ["- a", "1. a", "2) a", "_a_ :tada:", "www.a.org"].map(text),
            [r"\- a", r"1\. a", r"2\) a", r"\_a\_ \:tada:", r"www\.a\.org"]
        );
    }
}

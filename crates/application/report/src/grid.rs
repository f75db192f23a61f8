//! Tables, as text that any output can lay out.

use triptime_measure::Nanos;
use triptime_results::{Cell, Comparison};

use crate::words::{self, WITHHELD};

/// One place in a table.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(crate) text: String,
    pub(crate) style: Style,
    /// What a page sorts it by, if not its text.
    pub(crate) rank: Option<i64>,
    /// First in a row: the id of the cell that the row is about.
    pub(crate) cell: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Text,
    Figure,
    Good,
    Bad,
}

impl Entry {
    /// Words, set to the left.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), style: Style::Text, rank: None, cell: None }
    }

    /// A number, set to the right.
    pub fn figure(figure: &dyn ToString) -> Self {
        Self::text(figure.to_string()).styled(Style::Figure)
    }

    /// A figure that may be withheld, with what it is sorted by.
    pub(crate) fn ranked(figure: Option<(String, i64)>) -> Self {
        let (text, rank) = figure.unzip();
        Self { rank, ..Self::figure(&text.unwrap_or(WITHHELD.into())) }
    }

    pub(crate) fn time(time: Option<Nanos>) -> Self {
        Self::ranked(time.map(|time| (time.to_string(), time.0.cast_signed())))
    }

    pub(crate) fn overhead(cost: Option<&Comparison>) -> Self {
        Self::ranked(cost.map(|cost| (words::overhead(cost), cost.p50_ns)))
    }

    #[must_use]
    pub(crate) fn about(self, cell: &Cell) -> Self {
        Self { cell: Some(cell.id.clone()), ..self }
    }

    #[must_use]
    pub(crate) fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// Its text in the pieces between which a line may break. A long name has such places too.
    pub(crate) fn pieces(&self) -> Vec<String> {
        let is_name = self.text.matches('_').count() > 3;
        with_unbroken_figures(&self.text)
            .split_inclusive(|letter| letter == '_' && is_name)
            .map(Into::into)
            .collect()
    }

    pub(crate) fn class(&self) -> &'static str {
        ["text", "figure", "good", "bad"][self.style as usize]
    }
}

/// A line may then break between figures, but not within a range, or between a figure and its unit.
pub(crate) fn with_unbroken_figures(text: &str) -> String {
    let is_prose = text.starts_with(char::is_alphabetic) || text.starts_with("- ");
    let parts = [" ns", " µs", " ms", " Mbit"].into_iter().chain((!is_prose).then_some(" to "));
    parts.fold(text.to_owned(), |text, part| text.replace(part, &part.replace(' ', "\u{a0}")))
}

/// Rows under a header.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub(crate) header: Vec<Entry>,
    pub(crate) rows: Vec<Vec<Entry>>,
}

impl Table {
    /// A table whose headings are set like the first row.
    pub fn new<'a>(header: impl IntoIterator<Item = &'a str>, rows: Vec<Vec<Entry>>) -> Self {
        let heading =
            |(column, text): (usize, &str)| match rows.first().and_then(|row| row.get(column)) {
                Some(Entry { style: Style::Figure, .. }) => Entry::figure(&text),
                _ => Entry::text(text),
            };
        Self { header: header.into_iter().enumerate().map(heading).collect(), rows }
    }

    /// This table without the columns that have these headings.
    #[must_use]
    pub(crate) fn without(mut self, headings: &[&str]) -> Self {
        let is_kept = Vec::from_iter(
            self.header.iter().map(|heading| !headings.contains(&heading.text.as_str())),
        );
        for row in self.rows.iter_mut().chain([&mut self.header]) {
            let mut is_kept = is_kept.iter();
            row.retain(|_| is_kept.next() == Some(&true));
        }
        self
    }
}

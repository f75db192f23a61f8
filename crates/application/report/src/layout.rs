//! Fits text and tables to the terminal. Nothing is ever cut off.

use std::borrow::Cow;
use std::io::IsTerminal;

use anstyle::AnsiColor;
use textwrap::core::{Word, display_width};
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

use crate::grid::{Entry, Style, Table, with_unbroken_figures};

const NARROWEST_TERMINAL: usize = 40;
/// A column of text is not squeezed below this.
const NARROWEST_TEXT: usize = 16;
/// A word is broken only if it takes more than one of so many parts of the terminal.
const WIDEST_WORD_IN: usize = 3;
/// Between two columns. The first has one space before it.
const GAP: usize = 2;

/// The terminal's width, or what `COLUMNS` says. Output to a file or a pipe has no limit.
fn width() -> usize {
    let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.trim().parse().ok());
    let actual =
        || terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
    stated.or_else(actual).unwrap_or(usize::MAX).max(NARROWEST_TERMINAL)
}

/// Breaks the lines of `text` between words, to fit the terminal. An indented line is a table's row
/// or a command, and is left whole.
pub fn wrap(text: &str) -> String {
    wrap_within(text, width())
}

fn wrap_within(text: &str, width: usize) -> String {
    let fit = |line: &str| {
        if line.starts_with(' ') || line.len() <= width {
            return line.to_owned();
        }
        let options = options(width).break_words(false).word_separator(WordSeparator::AsciiSpace);
        let options = options.subsequent_indent(if line.starts_with("- ") { "  " } else { "" });
        textwrap::fill(&with_unbroken_figures(line), options).replace('\u{a0}', " ")
    };
    Vec::from_iter(text.split('\n').map(fit)).join("\n")
}

fn options(width: usize) -> Options<'static> {
    Options::new(width)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit)
}

/// Lays a table out in columns that fit the terminal, in colour if standard output is one.
pub fn draw(table: &Table) -> String {
    let is_coloured = std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    draw_within(table, width(), is_coloured)
}

#[derive(Clone, Copy)]
struct Column {
    index: usize,
    width: usize,
    /// The width to which breaking its lines can bring it.
    least: usize,
}

/// Text is broken into lines first. If that is not enough, the last columns go into further tables,
/// each of which repeats the first column.
fn draw_within(table: &Table, width: usize, is_coloured: bool) -> String {
    let mut columns = (0..table.header.len()).map(|index| measure(table, index, width));
    let mut parts = vec![Vec::from_iter(columns.next())];
    for column in columns {
        let last = parts.len() - 1;
        if parts[last].len() > 1 && span(&parts[last], |own| own.least) + GAP + column.least > width
        {
            parts.push(vec![parts[0][0], column]);
        } else {
            parts[last].push(column);
        }
    }
    let draw_part = |mut columns: Vec<Column>| {
        for _ in width..span(&columns, |column| column.width) {
            if let Some(roomiest) =
                columns.iter_mut().max_by_key(|column| column.width - column.least)
            {
                roomiest.width = roomiest.width.saturating_sub(1).max(roomiest.least);
            }
        }
        let rows =
            table.rows.iter().map(|row| draw_row(row, &columns, is_coloured.then_some(colour)));
        let header = draw_row(
            &table.header,
            &columns,
            is_coloured.then_some(|_| anstyle::Style::new().bold()),
        );
        Vec::from_iter([header].into_iter().chain(rows)).join("\n")
    };
    Vec::from_iter(parts.into_iter().map(draw_part)).join("\n\n")
}

fn span(columns: &[Column], width_of: fn(&Column) -> usize) -> usize {
    columns.iter().map(|column| width_of(column) + GAP).sum::<usize>().saturating_sub(1)
}

fn measure(table: &Table, index: usize, terminal: usize) -> Column {
    let heading = &table.header[index].text;
    let longest_word = heading.split(' ').map(display_width).max().unwrap_or(0);
    let mut column = Column { index, width: display_width(heading), least: longest_word };
    for entry in table.rows.iter().filter_map(|row| row.get(index)) {
        let width = display_width(&entry.text);
        column.width = column.width.max(width);
        // An address or a name is kept whole, so that it can be copied.
        let longest_word = entry.text.split(' ').map(display_width).max().unwrap_or(0);
        column.least = column.least.max(match entry.style {
            Style::Figure => width,
            _ => width.min(NARROWEST_TEXT).max(longest_word.min(terminal / WIDEST_WORD_IN)),
        });
    }
    // The first column and any other must fit side by side.
    Column { least: column.least.min(terminal / 2 - GAP), ..column }
}

fn colour(style: Style) -> anstyle::Style {
    match style {
        Style::Good => AnsiColor::Green.on_default(),
        Style::Bad => AnsiColor::Red.on_default(),
        Style::Text | Style::Figure => anstyle::Style::new(),
    }
}

fn draw_row(
    row: &[Entry],
    columns: &[Column],
    paint: Option<fn(Style) -> anstyle::Style>,
) -> String {
    let broken = Vec::from_iter(columns.iter().map(|column| {
        row.get(column.index).map_or((Vec::new(), Style::Text), |entry| {
            (lines(&entry.text, column.width), entry.style)
        })
    }));
    let draw_line = |line: usize| {
        let mut drawn = String::new();
        for (column, (lines, style)) in columns.iter().zip(&broken) {
            let text = lines.get(line).map_or("", |text| text);
            let room = " ".repeat(column.width.saturating_sub(display_width(text)));
            let [before, after] = if *style == Style::Figure { [&*room, ""] } else { ["", &*room] };
            let ink = paint
                .filter(|_| !text.is_empty())
                .map_or(anstyle::Style::new(), |paint| paint(*style));
            drawn += &format!(" {before}{ink}{text}{ink:#}{after} ");
        }
        drawn.trim_end().to_owned()
    };
    let height = broken.iter().map(|(lines, _)| lines.len()).max().unwrap_or(0);
    Vec::from_iter((0..height).map(draw_line)).join("\n")
}

/// A long name, such as a TLS suite's or a control block's, may be broken after one of its parts.
fn lines(text: &str, width: usize) -> Vec<Cow<'_, str>> {
    if display_width(text) <= width {
        return vec![text.into()];
    }
    let pieces = WordSeparator::Custom(|line| {
        Box::new(line.split_inclusive([' ', '_', '/']).map(Word::from))
    });
    textwrap::wrap(text, options(width).word_separator(pieces))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table() -> Table {
        let figures = ["2.48 µs", "6.82 µs", "577 µs", "+576 ns (508 to 643)", "143"]
            .map(|text| Entry::figure(&text));
        let name = Entry::text("TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 resumption=true");
        let row =
            [name].into_iter().chain(figures).chain([Entry::text("met, apart from host stalls")]);
        Table::new(
            ["profile", "median", "p99", "slowest", "security adds", "octets", "deadline"],
            vec![row.collect()],
        )
    }

    #[test]
    fn a_table_fits_every_width_and_loses_no_word_or_figure() {
        let whole = draw_within(&table(), usize::MAX, false);
        assert_eq!(whole.lines().count(), 2);
        for width in NARROWEST_TERMINAL..150 {
            let drawn = draw_within(&table(), width, false);
            assert!(drawn.lines().all(|line| display_width(line) <= width), "{width}:\n{drawn}");
            for piece in whole.split([' ', '_', '\n']) {
                assert!(drawn.contains(piece), "{piece} at {width}:\n{drawn}");
            }
        }
    }

    #[test]
    fn a_sentence_breaks_between_words_but_not_before_a_unit_or_within_a_command() {
        let text = "- It met the deadline of 3 ms with hmac-sha256-128.\n  triptime soak mine.toml --out week --resume";
        let expected = "- It met the deadline of\n  3 ms with\n  hmac-sha256-128.\n  triptime soak mine.toml --out week --resume";
        assert_eq!(wrap_within(text, 26), expected);
    }
}

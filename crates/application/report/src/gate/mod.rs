//! A gate's result, for a terminal and for CI.

mod bencher;
mod junit;
mod markdown;
mod words;

use anyhow::Result;
use triptime_results::{Folder, Gate, Ruling};

use crate::grid::{Entry, Style, Table};
use crate::layout::draw;

/// The verdict, and then the table.
pub fn gate_summary(gate: &Gate) -> String {
    let mut brief = table(gate).without(&["test", "restarts"]);
    for row in &mut brief.rows {
        // The change may be broken before its interval, so that the verdict fits beside it.
        row[0].text = row[0].text.replace('_', " ");
        row[4].style = Style::Text;
    }
    let mut blocks = vec![
        gate.name.clone(),
        words::headline(gate),
        words::builds(gate).join("\n"),
        draw(&brief),
    ];
    blocks.extend([words::remarks(gate).join("\n"), words::LEGEND.join("\n")]);
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

/// Writes `junit.xml`, `summary.md` and `bencher.json` into the gate's folder.
pub fn write_for_ci(folder: &Folder, gate: &Gate) -> Result<()> {
    folder.replace("junit.xml", &junit::render(gate)?)?;
    folder.replace("summary.md", &markdown::render(gate, &table(gate)))?;
    folder.replace("bencher.json", &format!("{:#}\n", bencher::render(gate)))
}

/// A row for each time. The ledger and the bytes get one only if they differ or did not pass.
fn table(gate: &Gate) -> Table {
    let ruling = |verdict| {
        let style = match verdict {
            Ruling::Pass => Style::Good,
            Ruling::Regression | Ruling::Error => Style::Bad,
            Ruling::Skipped | Ruling::Inconclusive => Style::Text,
        };
        Entry::text(words::ruling(verdict)).styled(style)
    };
    let mut rows = Vec::new();
    for cell in &gate.cells {
        let mut head = Some([&cell.test, &cell.id].map(Entry::text));
        let mut row = |name: &str, figures: [String; 4], verdict| {
            let head = head
                .take()
                .unwrap_or(["", ""].map(Entry::text))
                .into_iter()
                .chain([Entry::text(name)]);
            rows.push(
                head.chain(figures.map(|text| Entry::figure(&text)))
                    .chain([ruling(verdict)])
                    .collect(),
            );
        };
        if cell.reason.is_some() {
            row("", Default::default(), cell.verdict);
        }
        for figure in cell.figures.iter().filter(|figure| words::is_noteworthy(figure)) {
            let [baseline, candidate] = words::levels(figure);
            let figures = [baseline, candidate, words::change(figure), figure.restarts.to_string()];
            row(&figure.name, figures, figure.verdict);
        }
    }
    Table::new(
        ["test", "variant", "figure", "baseline", "candidate", "change", "restarts", "verdict"],
        rows,
    )
}

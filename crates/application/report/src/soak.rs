//! What only a soak has: its coverage, its worst messages, and its figures over time.

use std::collections::HashMap;

use anyhow::Result;
use triptime_judge::explain;
use triptime_measure::Nanos;
use triptime_plugin::keys::DEADLINE;
use triptime_results::soak::{Column, Coverage};
use triptime_results::{Cell, DeadlineOutcome};

use crate::advice::{Advice, Paragraph};
use crate::figures::Figure;
use crate::grid::{Entry, Style, Table};
use crate::plot::History;
use crate::view::TestView;
use crate::words;

/// `timeline.csv` has them all.
const MOST_GAPS: usize = 10;

impl<'a> TestView<'a> {
    fn soaked(&self) -> impl Iterator<Item = (&'a Cell, &'a Coverage)> {
        self.cells.iter().filter_map(|&cell| Some((cell, cell.soak.as_ref()?)))
    }

    fn stamp(&self, at: Nanos) -> Entry {
        Entry::text(self.calendar.map(|calendar| calendar.stamp(at)).unwrap_or_default())
    }

    /// Streams side by side give no overhead, so the answer is whether each kept its deadline.
    pub(crate) fn soak_advice(&self) -> Advice {
        let paragraph = |(cell, coverage): (&Cell, &Coverage)| {
            let (ledger, label) = (&cell.ledger, self.label(cell));
            let control = self.control_of(cell);
            let (all, left_alone) = (ledger.scheduled, ledger.left_alone());
            let (found, style) = match (cell.outcome(), explain(&label, cell, control)) {
                _ if all == 0 => (format!("{label}: nothing was measured."), Style::Bad),
                (Some(DeadlineOutcome::Met), _) if all == 1 => {
                    (format!("{label}: its one message met the deadline."), Style::Good)
                }
                (Some(DeadlineOutcome::Met), _) => {
                    (format!("{label}: all {all} messages met the deadline."), Style::Good)
                }
                (Some(DeadlineOutcome::MetApartFromHost), Some(text)) => (text, Style::Good),
                (Some(DeadlineOutcome::Missed), Some(text)) => (text, Style::Bad),
                (_, Some(text)) => (text, Style::Text),
                (_, None) => {
                    let aside = (ledger.disturbed > 0).then(|| {
                        format!(" Stalls of the host made {} more late.", ledger.disturbed)
                    });
                    let found = format!(
                        "{label}: none of {left_alone} messages missed the deadline, as far as it was measured."
                    );
                    (found + &aside.unwrap_or_default(), Style::Text)
                }
            };
            let mut lines = vec![format!(
                "{} of {} intervals were measured.",
                coverage.measured, coverage.intervals
            )];
            if let Some(worst) = coverage.worst.first() {
                lines[0] += &format!(
                    " The slowest message took {}, at {}.",
                    worst.since_due_ns,
                    self.stamp(worst.at_ns).text
                );
            }
            if ledger.missed_when_left_alone() == 0 && left_alone >= 6 {
                lines[0] += &format!(
                    " Fewer than about 1 in {} would miss (95 % confidence).",
                    left_alone / 3
                );
            }
            Paragraph { headline: Entry::text(found).styled(style), lines }
        };
        let mut paragraphs: Vec<_> = self.soaked().map(paragraph).collect();
        if paragraphs.is_empty() {
            paragraphs.push(Paragraph {
                headline: Entry::text("Nothing was measured.").styled(Style::Bad),
                lines: Vec::new(),
            });
        }
        Advice { paragraphs, ..Advice::default() }
    }

    pub(crate) fn coverage_table(&self) -> (Table, Vec<String>) {
        let row = |(cell, coverage): (&Cell, &Coverage)| {
            let events =
                coverage.events.iter().map(|(event, count)| format!("{} {count}", event.name()));
            let counts = [coverage.intervals, coverage.measured, coverage.gaps.len() as u64]
                .map(|count| Entry::figure(&count));
            [self.heading(cell)]
                .into_iter()
                .chain(counts)
                .chain([Entry::text(Vec::from_iter(events).join(", "))])
                .collect()
        };
        let damaged = self.gathered("Lines of its logs that could not be read: ", |cell| {
            cell.soak
                .as_ref()
                .filter(|coverage| coverage.damaged_lines > 0)
                .map(|coverage| format!("{}, in", coverage.damaged_lines))
        });
        (
            Table::new(
                ["stream", "intervals", "measured", "gaps", "events"],
                self.soaked().map(row).collect(),
            ),
            damaged,
        )
    }

    pub(crate) fn gap_table(&self) -> (Table, Vec<String>) {
        let rows = self.soaked().flat_map(|(cell, coverage)| {
            coverage.gaps.iter().take(MOST_GAPS).map(move |gap| {
                let length = gap.until_ns - gap.from_ns;
                let length = Entry::ranked(Some((words::span(length), length.0.cast_signed())));
                vec![self.heading(cell), self.stamp(gap.from_ns), length, Entry::text(&gap.reason)]
            })
        });
        let has_more = self.soaked().any(|(_, coverage)| coverage.gaps.len() > MOST_GAPS);
        let more = has_more.then(|| {
            "Only the first gaps of each stream are listed. timeline.csv has them all.".into()
        });
        (
            Table::new(["stream", "gap from", "length", "reason"], rows.collect()),
            more.into_iter().collect(),
        )
    }

    pub(crate) fn worst_table(&self) -> Table {
        let rows = self.soaked().flat_map(|(cell, coverage)| {
            coverage.worst.iter().map(move |spike| {
                vec![
                    self.heading(cell),
                    self.stamp(spike.at_ns),
                    Entry::time(Some(spike.since_due_ns)),
                    Entry::time(Some(spike.latency_ns)),
                ]
            })
        });
        Table::new(
            ["stream", "due at", "time from then", "of that, after its sending began"],
            rows.collect(),
        )
    }

    /// `columns` are by cell.
    pub(crate) fn history_figures(
        &self,
        columns: &HashMap<&str, &[Column]>,
    ) -> Result<Vec<Figure>> {
        let mut figures = Vec::new();
        for (cell, coverage) in self.soaked() {
            if let Some((calendar, columns)) = self.calendar.zip(columns.get(cell.id.as_str())) {
                let history =
                    History { calendar, columns, coverage, deadline: cell.params.get(&DEADLINE)? };
                figures.push(Figure::of([cell], history.draw(&self.label(cell))?));
            }
        }
        Ok(figures)
    }
}

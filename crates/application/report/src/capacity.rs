//! What a report says of emulated processors, and of searches for a limit.

use std::collections::BTreeSet;

use anyhow::Result;
use triptime_judge::objection;
use triptime_plugin::Value;
use triptime_results::{Cell, Found};

use crate::figures::{Figure, MOST_ROWS, divided};
use crate::grid::{Entry, Table};
use crate::plot::{self, MOST_SERIES, Point};
use crate::view::TestView;
use crate::words::{self, WITHHELD};

impl TestView<'_> {
    /// Names each emulated processor with its source, and says what was assumed of it.
    pub(crate) fn processor_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let all = || self.cells.iter().flat_map(|cell| &cell.processors);
        for (name, source) in
            BTreeSet::from_iter(all().map(|processor| (&processor.name, &processor.source)))
        {
            let own = || all().filter(|processor| processor.name == *name);
            let threads = BTreeSet::from_iter(own().map(|processor| processor.of.as_str()));
            let mut sentences = vec![format!(
                "Emulated: {name}, for {}. The source of its times is: {source}.",
                Vec::from_iter(threads).join(", ")
            )];
            if own().any(|processor| !processor.covers_stack) {
                sentences.push("It gives no time for sending and receiving, so this is its cryptography alone, with this host's own stack.".into());
            }
            sentences.extend(
                BTreeSet::from_iter(own().flat_map(|processor| &processor.assumptions))
                    .into_iter()
                    .cloned(),
            );
            notes.push(sentences.join(" "));
        }
        notes
    }

    fn searched(&self) -> Vec<(&Cell, &Found)> {
        self.cells.iter().filter_map(|&cell| Some((cell, cell.found.as_ref()?))).collect()
    }

    /// Each search's bracket and bottleneck.
    pub(crate) fn limit_table(&self) -> (Table, Vec<String>) {
        let value = |value: &Option<Value>| {
            Entry::figure(&value.as_ref().map_or(WITHHELD.into(), Value::to_string))
        };
        let row = |(cell, found): (&Cell, &Found)| {
            let bottleneck = match found.bottleneck {
                Some(cause) => cause.name(),
                None if found.fails.is_some() => "not known",
                None => WITHHELD,
            };
            vec![
                Entry::text(self.profile_label(cell, found)).about(cell),
                Entry::text(&found.key),
                value(&found.holds),
                value(&found.fails),
                Entry::text(bottleneck),
                Entry::figure(&found.trials.len()),
                Entry::figure(&found.repeated),
            ]
        };
        let header =
            [words::ROW_HEADING, "limit of", "holds", "fails", "bottleneck", "trials", "repeated"];
        let note = "The value that holds is the most that met the deadline without loss in a run at full length, apart from stalls of the host. The main table shows that run. A trial is repeated if a stall may have spoilt it.";
        let mut notes = vec![note.to_owned()];
        if self.searched().iter().any(|(_, found)| found.holds.is_some() && found.fails.is_none()) {
            notes.push("Where no value fails, the highest one that the search may try has held. The true limit may be higher.".into());
        }
        notes.extend(self.searched_but_not_recommended());
        (Table::new(header, self.searched().into_iter().map(row).collect()), notes)
    }

    /// Says why a profile is not chosen, however high its limit is.
    fn searched_but_not_recommended(&self) -> Option<String> {
        let with_objection = self.searched().into_iter().filter_map(|(cell, _)| {
            Some(format!("{} ({})", cell.profile.as_ref()?, objection(cell, self.min_tag_bits)?))
        });
        let profiles = words::distinct(with_objection);
        (!profiles.is_empty()).then(|| {
            format!("These are not recommended, whatever their limit: {}.", profiles.join(", "))
        })
    }

    /// Capacity by profile, and latency against load.
    pub(crate) fn limit_figures(&self) -> Result<Vec<Figure>> {
        let mut searched = self.searched();
        searched.sort_by_key(|(_, found)| &found.key);
        let mut figures = Vec::new();
        for alike in searched.chunk_by(|one, next| one.1.key == next.1.key) {
            let key = &alike[0].1.key;
            for cells in divided(alike, MOST_ROWS) {
                let rows = Vec::from_iter(
                    cells
                        .iter()
                        .map(|(cell, found)| (self.profile_label(cell, found), found.limit())),
                );
                let svg = plot::bars(&format!("The limit of {key}, by profile"), &rows)?;
                figures.push(Figure::of(cells.iter().map(|(cell, _)| *cell), svg));
            }
            for cells in divided(alike, MOST_SERIES) {
                let mut series = Vec::from_iter(
                    cells
                        .iter()
                        .map(|(cell, found)| (self.profile_label(cell, found), points(found))),
                );
                series.retain(|(_, points)| !points.is_empty());
                if !series.is_empty() {
                    let svg = plot::trend(
                        &format!("The median time in each trial, against {key}"),
                        &series,
                    )?;
                    figures.push(Figure::of(cells.iter().map(|(cell, _)| *cell), svg));
                }
            }
        }
        Ok(figures)
    }

    /// A searched cell's label without the value that was found.
    fn profile_label(&self, cell: &Cell, found: &Found) -> String {
        let mut parts = self.parts(cell);
        parts.retain(|part| !part.starts_with(&format!("{}=", found.key)));
        if parts.is_empty() {
            parts.push(self.test.name.clone());
        }
        parts.extend((!cell.processors.is_empty()).then(|| "(emulated)".into()));
        parts.join(" ")
    }
}

/// One point for each value that was tried, from its last trial.
fn points(found: &Found) -> Vec<Point> {
    let mut points = Vec::from_iter(found.trials.iter().rev().filter_map(|trial| {
        let time = trial.since_due_p50_ns?.0 as f64;
        Some(Point { at: trial.value, time, interval: [time; 2] })
    }));
    points.sort_by(|one, other| one.at.total_cmp(&other.at));
    points.dedup_by(|one, other| one.at == other.at);
    points
}

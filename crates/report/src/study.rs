//! Tables that only some tests have: figures over repetitions, and results against requirements.

use triptime_measure::Nanos;
use triptime_results::{Cell, Spread};

use crate::tables::{Entry, Table};
use crate::view::TestView;
use crate::words::{self, WITHHELD};

impl TestView<'_> {
    /// Each with the lines that go under it.
    pub(crate) fn further_tables(&self) -> Vec<(Table, Vec<String>)> {
        let all = [self.repetition_table(), self.assessment_table(), self.published_table()];
        all.into_iter().filter(|(table, _)| !table.rows.is_empty()).collect()
    }

    fn repetition_table(&self) -> (Table, Vec<String>) {
        let time: fn(f64) -> String = |nanos| Nanos(nanos.round() as u64).to_string();
        let rate: fn(f64) -> String = |bits| words::throughput(bits as u64);
        let row = |cell: &Cell| {
            let (name, key, show) = match cell.throughput_bps {
                Some(_) => ("throughput", "throughput_bps", rate),
                None => ("mean latency", "latency_ns", time),
            };
            let Spread { count, mean, min, max, stddev } = *cell.repetitions.get(key)?;
            let figures = [mean, min, max, stddev].map(|figure| Entry::figure(&show(figure)));
            Some(
                [Entry::text(self.label(cell)), Entry::text(name), Entry::figure(&count)]
                    .into_iter()
                    .chain(figures)
                    .collect(),
            )
        };
        let header = ["cell", "figure", "repetitions", "mean", "min", "max", "deviation"];
        (Table::new(header, self.cells.iter().filter_map(|cell| row(cell)).collect()), Vec::new())
    }

    fn assessment_table(&self) -> (Table, Vec<String>) {
        let assessed =
            || self.cells.iter().filter_map(|&cell| Some((cell, cell.assessment.as_ref()?)));
        let (mut aspects, mut lines) = (Vec::new(), Vec::new());
        for (_, assessment) in assessed() {
            let new: Vec<_> = assessment
                .findings
                .iter()
                .map(|(aspect, _)| aspect.as_str())
                .filter(|it| !aspects.contains(it))
                .collect();
            aspects.extend(new);
            lines
                .extend((!lines.contains(&assessment.against)).then(|| assessment.against.clone()));
        }
        let rows = assessed().map(|(cell, assessment)| {
            let found = |aspect: &&str| {
                assessment.findings.iter().find(|it| it.0 == *aspect).map_or(WITHHELD, |it| &it.1)
            };
            [self.label(cell).as_str()]
                .into_iter()
                .chain(aspects.iter().map(found))
                .map(Entry::text)
                .collect()
        });
        (Table::new(["cell"].into_iter().chain(aspects.iter().copied()), rows.collect()), lines)
    }
}

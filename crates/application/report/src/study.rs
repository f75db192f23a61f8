//! Tables that only some tests have: figures over repetitions, against requirements, and beside
//! published ones.

use triptime_measure::Nanos;
use triptime_results::{Cell, Published, Spread, Statistic, Summary};

use crate::grid::{Entry, Table};
use crate::view::TestView;
use crate::words::{self, WITHHELD, time};

impl TestView<'_> {
    /// Each with the lines that go under it.
    pub(crate) fn further_tables(&self) -> Vec<(Table, Vec<String>)> {
        let all = [
            self.limit_table(),
            self.fault_table(),
            self.coverage_table(),
            self.gap_table(),
            self.repetition_table(),
            self.assessment_table(),
            self.published_table(),
        ];
        all.into_iter().filter(|(table, _)| !table.rows.is_empty()).collect()
    }

    /// Published figures beside ours, and what each source timed.
    pub(crate) fn published_table(&self) -> (Table, Vec<String>) {
        let (mut rows, mut sources) = (Vec::new(), Vec::new());
        for (cell, figure) in self
            .cells
            .iter()
            .flat_map(|cell| cell.published.iter().map(move |figure| (cell, figure)))
        {
            let source = format!("{} ({})", figure.source, figure.timed);
            let number = sources.iter().position(|known| *known == source).unwrap_or_else(|| {
                sources.push(source);
                sources.len() - 1
            });
            let mut value = match (figure.value_bps, figure.up_to_ns) {
                (Some(bits), _) => words::throughput(bits),
                (None, Some(up_to)) => format!("{:#} to {up_to:#}", figure.value_ns),
                (None, None) => format!("{:#}", figure.value_ns),
            };
            let (statistic, mut measured) = ours(cell, figure);
            if let Some(deviation) = figure.deviation_ns {
                value += &format!(" ± {deviation:#}");
                measured += &format!(
                    " ± {}",
                    time(cell.metrics.get(&figure.metric).map(|summary| summary.stddev_ns))
                );
            }
            rows.push(vec![
                self.heading(cell),
                Entry::text(format!("{statistic} {}", figure.metric)),
                Entry::figure(&measured),
                Entry::figure(&value),
                Entry::text(format!("{} [{}]", figure.hardware, number + 1)),
            ]);
        }
        let sources = sources
            .iter()
            .zip(1..)
            .map(|(source, number)| format!("[{number}] {source}"))
            .collect();
        (
            Table::new(
                [words::ROW_HEADING, "our figure", "measured here", "published", "on"],
                rows,
            ),
            sources,
        )
    }

    pub(crate) fn repetition_table(&self) -> (Table, Vec<String>) {
        let time: fn(f64) -> String = |nanos| Nanos(nanos.round() as u64).to_string();
        let rate: fn(f64) -> String = |bits| words::throughput(bits as u64);
        let row = |cell: &Cell| {
            let (name, spread, show) = match cell.throughput_bps {
                Some(_) => ("throughput", cell.repetitions.throughput_bps, rate),
                None => ("mean latency", cell.repetitions.latency_ns, time),
            };
            let Spread { count, mean, min, max, stddev } = spread?;
            let figures = [mean, min, max, stddev]
                .map(|value| Entry::ranked(Some((show(value), value as i64))));
            Some(
                [self.heading(cell), Entry::text(name), Entry::figure(&count)]
                    .into_iter()
                    .chain(figures)
                    .collect(),
            )
        };
        let header =
            [words::ROW_HEADING, "figure", "repetitions", "mean", "min", "max", "deviation"];
        (Table::new(header, self.cells.iter().filter_map(|cell| row(cell)).collect()), Vec::new())
    }

    pub(crate) fn assessment_table(&self) -> (Table, Vec<String>) {
        let assessed =
            || self.cells.iter().filter_map(|&cell| Some((cell, cell.assessment.as_ref()?)));
        let (mut aspects, mut lines) = (Vec::new(), Vec::new());
        for (_, assessment) in assessed() {
            let new: Vec<_> = assessment
                .findings
                .iter()
                .map(|(aspect, _)| aspect.as_str())
                .filter(|aspect| !aspects.contains(aspect))
                .collect();
            aspects.extend(new);
            lines
                .extend((!lines.contains(&assessment.against)).then(|| assessment.against.clone()));
        }
        let rows = assessed().map(|(cell, assessment)| {
            let found = |aspect: &&str| {
                assessment
                    .findings
                    .iter()
                    .find(|finding| finding.0 == *aspect)
                    .map_or(WITHHELD, |finding| &finding.1)
            };
            [self.heading(cell)]
                .into_iter()
                .chain(aspects.iter().map(found).map(Entry::text))
                .collect()
        });
        (
            Table::new(
                [words::ROW_HEADING].into_iter().chain(aspects.iter().copied()),
                rows.collect(),
            ),
            lines,
        )
    }
}

/// The name and value of our figure that corresponds to a published one.
fn ours(cell: &Cell, figure: &Published) -> (&'static str, String) {
    if figure.value_bps.is_some() {
        return ("mean", cell.throughput_bps.map_or(WITHHELD.into(), words::throughput));
    }
    let (name, pick): (_, fn(&Summary) -> _) = match figure.statistic {
        Statistic::Mean => ("mean", |summary| Some(summary.mean_ns)),
        Statistic::P50 => ("p50", |summary| summary.p50_ns),
        Statistic::Max => ("max", |summary| Some(summary.max_ns)),
    };
    (name, time(cell.metrics.get(&figure.metric).and_then(pick)))
}

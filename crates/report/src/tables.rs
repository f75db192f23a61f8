//! The tables of a test, as text that either output can lay out.

use triptime_measure::Percentile;
use triptime_results::{Cell, Published, Statistic, Status, Summary};

use crate::view::TestView;
use crate::words::{self, WITHHELD, time};

/// One place in a table.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(crate) text: String,
    pub(crate) style: Style,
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
        Self { text: text.into(), style: Style::Text }
    }

    /// A number, set to the right.
    pub fn figure(figure: &dyn ToString) -> Self {
        Self { text: figure.to_string(), style: Style::Figure }
    }

    /// For a page, which may break a line between figures but not between a figure and its unit.
    pub(crate) fn unbroken(&self) -> String {
        [" ns", " µs", " ms", " Mbit", " to "]
            .iter()
            .fold(self.text.clone(), |text, part| text.replace(part, &part.replace(' ', "\u{a0}")))
    }

    pub(crate) fn class(&self) -> &'static str {
        ["text", "figure", "good", "bad"][self.style as usize]
    }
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
}

impl TestView<'_> {
    /// What a reader looks at first.
    pub(crate) fn main_table(&self) -> Table {
        type Column = (&'static str, fn(&Cell) -> Option<String>);
        let columns: [Column; 5] = [
            ("throughput", |cell| cell.throughput_bps.map(words::throughput)),
            ("loss", words::loss),
            ("jitter", |cell| {
                words::loss(cell).and(cell.metrics.get("jitter")).map(|it| it.mean_ns.to_string())
            }),
            ("bytes", |cell| cell.wire_bytes.map(|bytes| bytes.to_string())),
            ("added", |cell| cell.added_bytes.map(|bytes| format!("{bytes:+.0}"))),
        ];
        // It stands in for the stages, which a foreign stack does not show.
        let has_foreign = self.measured().any(|cell| cell.stages.is_empty());
        let columns: Vec<_> = columns
            .into_iter()
            .chain(has_foreign.then_some::<Column>(("CPU", words::cpu)))
            .filter(|(_, of)| self.cells.iter().any(|cell| of(cell).is_some()))
            .collect();
        let has_overhead = self.cells.iter().any(|cell| cell.overhead.is_some());
        let has_reference = self.cells.iter().any(|cell| cell.reference.is_some());
        let comparisons =
            [has_overhead.then_some("overhead"), has_reference.then_some("against the reference")];
        let header: Vec<_> = ["p50", "p99", "max"]
            .into_iter()
            .chain(columns.iter().map(|(name, _)| *name))
            .chain(comparisons.into_iter().flatten())
            .chain(["missed", "deadline"])
            .collect();

        let rows = self.cells.iter().map(|&cell| {
            let mut values = self.setting.values(&cell.params);
            let protection = values
                .iter()
                .enumerate()
                .position(|(at, it)| it != "none" && self.is_off_in_any(at));
            if let Some(value) =
                values.get_mut(protection.unwrap_or(0)).filter(|_| cell.weak.is_some())
            {
                value.push_str(" (weak)");
            }
            let latency = cell.metrics.get("latency");
            let times = [
                latency.and_then(|it| it.p50_ns),
                latency.and_then(|it| it.p99_ns),
                latency.map(|it| it.max_ns),
            ];
            let mut row: Vec<_> = values.into_iter().map(Entry::text).collect();
            row.extend(times.map(|it| Entry::figure(&time(it))));
            let or_withheld =
                |text: Option<String>| Entry::figure(&text.unwrap_or(WITHHELD.into()));
            row.extend(columns.iter().map(|(_, of)| or_withheld(of(cell))));
            row.extend(
                has_overhead.then(|| self.comparison(cell, "control", |it| it.overhead.as_ref())),
            );
            row.extend(
                has_reference
                    .then(|| self.comparison(cell, "reference", |it| it.reference.as_ref())),
            );
            let judged = cell.ledger.scheduled > 0 && cell.throughput_bps.is_none();
            row.push(or_withheld(judged.then(|| cell.ledger.missed().to_string())));
            let style = match cell.status {
                Status::Ok if cell.verdict.as_ref().is_some_and(|verdict| verdict.met) => {
                    Style::Good
                }
                Status::Ok if cell.verdict.is_none() => Style::Text,
                Status::Ok | Status::Overloaded | Status::Failed => Style::Bad,
                Status::Partial | Status::Unsupported | Status::Skipped => Style::Text,
            };
            row.push(Entry { text: words::verdict(cell), style });
            row
        });
        Table::new(self.setting.axes.iter().chain(&header).copied(), rows.collect())
    }

    /// Each percentile of the latency that any cell supports, with its bounds.
    pub(crate) fn percentile_table(&self) -> Table {
        let supported = |&it: &Percentile| {
            self.measured().any(|cell| cell.metrics["latency"].percentile(it).is_some())
        };
        let shown: Vec<_> = Percentile::ALL.into_iter().filter(supported).collect();
        let names = shown.iter().map(|&it| ["p50", "p99", "p99.9", "p99.99"][it as usize]);
        let header: Vec<_> =
            ["samples", "min", "mean", "deviation"].into_iter().chain(names).collect();
        self.table(&header, self.measured(), |cell| {
            let latency = &cell.metrics["latency"];
            let mut row = vec![Entry::figure(&latency.count)];
            row.extend(
                [latency.min_ns, latency.mean_ns, latency.stddev_ns].map(|it| Entry::figure(&it)),
            );
            row.extend(shown.iter().map(|&it| {
                match latency.percentile(it).zip(latency.bounds_ns.get(it.key())) {
                    Some((value, [low, high])) => {
                        Entry::figure(&format!("{value} ({low} to {high})"))
                    }
                    None => Entry::figure(&WITHHELD),
                }
            }));
            row
        })
    }

    /// Where the time went.
    pub(crate) fn stage_table(&self) -> Table {
        let mut medians: Vec<&str> = Vec::new();
        for stage in self.measured().flat_map(|cell| &cell.stages) {
            if !medians.contains(&stage.as_str()) {
                medians.push(stage);
            }
        }
        let present = |name: &&str| self.measured().any(|cell| cell.metrics.contains_key(*name));
        medians.extend(["turnaround", "send_lag"].into_iter().filter(present));
        let worst: Vec<_> =
            ["publisher_share", "subscriber_share"].into_iter().filter(present).collect();
        let worst_names: Vec<_> = worst.iter().map(|name| format!("{name}, max")).collect();
        let header: Vec<_> = medians
            .iter()
            .copied()
            .chain(worst_names.iter().map(String::as_str))
            .chain(["host stall, max", "could hold", "CPU"])
            .collect();
        self.table(&header, self.measured(), |cell| {
            let medians =
                medians.iter().map(|&name| cell.metrics.get(name).and_then(|it| it.p50_ns));
            let times = medians
                .chain(worst.iter().map(|name| words::worst(cell, name)))
                .chain([cell.host_stall_ns])
                .map(time);
            let capacity = cell.capacity_per_s.map_or(WITHHELD.into(), |rate| format!("{rate}/s"));
            times
                .chain([capacity, words::cpu(cell).unwrap_or(WITHHELD.into())])
                .map(|text| Entry::figure(&text))
                .collect()
        })
    }

    pub(crate) fn ledger_table(&self) -> Table {
        let header = [
            "scheduled",
            "on time",
            "late",
            "rejected",
            "lost",
            "unsent",
            "recovered",
            "duplicates",
            "reordered",
            "unmatched",
            "socket drops",
            "link drops",
        ];
        self.table(
            &header,
            self.cells.iter().copied().filter(|cell| cell.ledger.scheduled > 0),
            |cell| {
                let it = &cell.ledger;
                let counts = [
                    it.scheduled,
                    it.on_time,
                    it.late,
                    it.rejected,
                    it.lost,
                    it.unsent,
                    it.recovered,
                    it.duplicates,
                    it.reordered,
                    it.unmatched,
                    it.socket_drops,
                    it.link_drops,
                ];
                counts.map(|count| Entry::figure(&count)).into()
            },
        )
    }

    /// Published figures beside ours, and what each source timed.
    pub(crate) fn published_table(&self) -> (Table, Vec<String>) {
        let (mut rows, mut sources) = (Vec::new(), Vec::new());
        for (cell, figure) in
            self.cells.iter().flat_map(|cell| cell.published.iter().map(move |it| (cell, it)))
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
                    time(cell.metrics.get(&figure.metric).map(|it| it.stddev_ns))
                );
            }
            rows.push(vec![
                Entry::text(self.label(cell)),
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
        (Table::new(["cell", "our figure", "measured here", "published", "on"], rows), sources)
    }

    /// Whether some cell has "none" on this axis, as a control has for a protection.
    fn is_off_in_any(&self, axis: usize) -> bool {
        self.cells
            .iter()
            .any(|cell| cell.params.0.get(self.setting.axes[axis]) == Some(&"none".into()))
    }

    pub(crate) fn measured(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().copied().filter(|cell| cell.metrics.contains_key("latency"))
    }

    fn comparison(
        &self,
        cell: &Cell,
        role: &str,
        pick: fn(&Cell) -> Option<&triptime_results::Comparison>,
    ) -> Entry {
        let is_base =
            || self.cells.iter().any(|other| pick(other).is_some_and(|it| it.control == cell.id));
        Entry::figure(&match pick(cell) {
            Some(comparison) => words::overhead(comparison),
            None if is_base() => role.into(),
            None => WITHHELD.into(),
        })
    }

    /// A row for each of `cells`: its label, then `figures`.
    fn table<'c>(
        &self,
        header: &[&str],
        cells: impl Iterator<Item = &'c Cell>,
        figures: impl Fn(&Cell) -> Vec<Entry>,
    ) -> Table {
        let row = |cell: &Cell| {
            [Entry::text(self.label(cell))].into_iter().chain(figures(cell)).collect()
        };
        Table::new(["cell"].iter().chain(header).copied(), cells.map(row).collect())
    }
}

/// The name and value of our figure that corresponds to a published one.
fn ours(cell: &Cell, figure: &Published) -> (&'static str, String) {
    if figure.value_bps.is_some() {
        return ("mean", cell.throughput_bps.map_or(WITHHELD.into(), words::throughput));
    }
    let (name, pick): (_, fn(&Summary) -> _) = match figure.statistic {
        Statistic::Mean => ("mean", |it| Some(it.mean_ns)),
        Statistic::P50 => ("p50", |it| it.p50_ns),
        Statistic::Max => ("max", |it| Some(it.max_ns)),
    };
    (name, time(cell.metrics.get(&figure.metric).and_then(pick)))
}

//! The tables that every test has.

use triptime_measure::{Metric, Percentile};
use triptime_results::{Cell, DeadlineOutcome, Origin, ProofStep, Status};

use crate::grid::{Entry, Style, Table};
use crate::terminal::Detail;
use crate::view::TestView;
use crate::words;

impl TestView<'_> {
    /// What a reader looks at first. In brief, one label stands for all axes, and differences have no interval.
    pub(crate) fn main_table(&self, detail: Detail) -> Table {
        type Column = (&'static str, fn(&Cell) -> Option<(String, i64)>);
        let columns: [Column; 6] = [
            ("origin", |cell| {
                (cell.origin == Origin::EmulatedProcessor).then(|| ("emulated".into(), 1))
            }),
            ("throughput", |cell| {
                cell.throughput_bps.map(|rate| (words::throughput(rate), rate as i64))
            }),
            ("loss", |cell| {
                let lost = cell.ledger.scheduled - cell.ledger.delivered();
                Some((words::loss(cell)?, (lost * 1_000_000 / cell.ledger.scheduled.max(1)) as i64))
            }),
            ("jitter", |cell| {
                let jitter = words::loss(cell).and(cell.metric(Metric::Jitter))?.mean_ns;
                Some((jitter.to_string(), jitter.0 as i64))
            }),
            ("octets", |cell| cell.wire_bytes.map(|bytes| (bytes.to_string(), bytes as i64))),
            ("added octets", |cell| {
                cell.added_bytes.map(|bytes| (format!("{bytes:+.0}"), bytes as i64))
            }),
        ];
        // It stands in for the stages, which a foreign stack does not show.
        let has_foreign = self.measured().any(|cell| cell.stages.is_empty());
        let columns: Vec<_> = columns
            .into_iter()
            .chain(has_foreign.then_some::<Column>(("CPU", |cell| {
                words::cpu(cell).map(|time| (time.to_string(), time.0 as i64))
            })))
            .filter(|(_, of)| self.cells.iter().any(|cell| of(cell).is_some()))
            .collect();
        let has_overhead = self.cells.iter().any(|cell| cell.overhead.is_some());
        let has_reference = self.cells.iter().any(|cell| cell.reference.is_some());
        let comparisons = [
            has_overhead.then_some("security adds"),
            has_reference.then_some("against the reference"),
        ];
        let header: Vec<_> = ["median", "p99", "slowest"]
            .into_iter()
            .chain(columns.iter().map(|(name, _)| *name))
            .chain(comparisons.into_iter().flatten())
            .chain(["missed", "deadline"])
            .collect();

        let rows = self.cells.iter().map(|&cell| {
            let mut values = match detail {
                Detail::Brief => vec![self.label(cell)],
                Detail::Full => self.setting.values(&cell.params),
            };
            let protection = values
                .iter()
                .zip(&self.setting.axes)
                .position(|(value, axis)| value != "none" && self.is_off_in_any(axis));
            if let Some(value) =
                values.get_mut(protection.unwrap_or(0)).filter(|_| cell.weak.is_some())
            {
                value.push_str(" (weak)");
            }
            let latency = cell.metric(Metric::Latency);
            let times = [
                latency.and_then(|latency| latency.p50_ns),
                latency.and_then(|latency| latency.p99_ns),
                words::worst(cell, Metric::SinceDue).or(latency.map(|latency| latency.max_ns)),
            ];
            let mut row: Vec<_> = values.into_iter().map(Entry::text).collect();
            row.extend(times.map(Entry::time));
            row.extend(columns.iter().map(|(_, of)| Entry::ranked(of(cell))));
            row.extend(
                has_overhead
                    .then(|| self.comparison(cell, "", detail, |cell| cell.overhead.as_ref())),
            );
            row.extend(has_reference.then(|| {
                self.comparison(cell, "reference", detail, |cell| cell.reference.as_ref())
            }));
            let judged = cell.ledger.scheduled > 0 && cell.throughput_bps.is_none();
            let missed = cell.ledger.missed();
            row.push(Entry::ranked(judged.then(|| (missed.to_string(), missed as i64))));
            let style = match cell.status {
                Status::Ok => match cell.outcome() {
                    Some(DeadlineOutcome::Met | DeadlineOutcome::MetApartFromHost) => Style::Good,
                    Some(DeadlineOutcome::Missed) => Style::Bad,
                    Some(DeadlineOutcome::Undecided) | None => Style::Text,
                },
                Status::Overloaded | Status::Failed => Style::Bad,
                Status::Partial | Status::Unsupported | Status::Skipped => Style::Text,
            };
            row.push(Entry::text(words::verdict(cell)).styled(style));
            row[0] = row[0].clone().about(cell);
            row
        });
        match detail {
            Detail::Brief => {
                Table::new([words::ROW_HEADING].into_iter().chain(header), rows.collect())
                    .without(&["origin", "octets", "added octets"])
            }
            Detail::Full => {
                Table::new(self.setting.axes.iter().chain(&header).copied(), rows.collect())
            }
        }
    }

    /// How to read the main table.
    pub(crate) fn legend(&self) -> Vec<&'static str> {
        let table = self.main_table(Detail::Full);
        let headings = table.header.iter().map(|heading| heading.text.as_str());
        words::legend(&Vec::from_iter(headings.filter(|_| !table.rows.is_empty())))
    }

    /// Each percentile of the latency that any cell supports, with its bounds.
    pub(crate) fn percentile_table(&self) -> Table {
        let supported = |&percentile: &Percentile| {
            self.measured().any(|cell| {
                cell.metric(Metric::Latency)
                    .and_then(|latency| latency.percentile(percentile))
                    .is_some()
            })
        };
        let shown: Vec<_> = Percentile::ALL.into_iter().filter(supported).collect();
        let names =
            shown.iter().map(|&percentile| ["p50", "p99", "p99.9", "p99.99"][percentile as usize]);
        let header: Vec<_> =
            ["messages", "min", "max", "mean", "deviation"].into_iter().chain(names).collect();
        self.table(&header, self.measured(), |cell| {
            let Some(latency) = cell.metric(Metric::Latency) else { return Vec::new() };
            let mut row = vec![Entry::figure(&latency.count)];
            row.extend(
                [latency.min_ns, latency.max_ns, latency.mean_ns, latency.stddev_ns]
                    .map(|figure| Entry::time(Some(figure))),
            );
            row.extend(shown.iter().map(|&percentile| {
                let found =
                    latency.percentile(percentile).zip(latency.bounds_ns.get(percentile.key()));
                Entry::ranked(found.map(|(value, [low, high])| {
                    (format!("{value} ({low} to {high})"), value.0 as i64)
                }))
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
        let name_if_present = |metric: Metric| {
            metric.name(&[]).filter(|_| self.measured().any(|cell| cell.metric(metric).is_some()))
        };
        let of_the_way =
            [Metric::Turnaround, Metric::Hosts, Metric::Wire, Metric::ClockError, Metric::SendLag];
        medians.extend(of_the_way.into_iter().filter_map(name_if_present));
        let worst = Vec::from_iter(
            [Metric::PublisherShare, Metric::SubscriberShare]
                .into_iter()
                .filter_map(name_if_present),
        );
        let worst_names: Vec<_> = worst.iter().map(|name| format!("longest {name}")).collect();
        let header: Vec<_> = medians
            .iter()
            .copied()
            .chain(worst_names.iter().map(String::as_str))
            .chain(["longest stall of the host", "estimated capacity", "CPU"])
            .collect();
        self.table(&header, self.measured(), |cell| {
            let medians = medians
                .iter()
                .map(|&name| cell.metrics.get(name).and_then(|summary| summary.p50_ns));
            let times = medians
                .chain(
                    worst.iter().map(|name| cell.metrics.get(*name).map(|summary| summary.max_ns)),
                )
                .chain([cell.host_stall_ns])
                .map(Entry::time);
            let capacity =
                Entry::ranked(cell.capacity_per_s.map(|rate| (format!("{rate}/s"), rate as i64)));
            times.chain([capacity, Entry::time(words::cpu(cell))]).collect()
        })
    }

    pub(crate) fn ledger_table(&self) -> Table {
        let header = [
            "scheduled",
            "on time",
            "late",
            "late by stalls of the host",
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
                let ledger = &cell.ledger;
                let counts = [
                    ledger.scheduled,
                    ledger.on_time,
                    ledger.late,
                    ledger.disturbed,
                    ledger.rejected,
                    ledger.lost,
                    ledger.unsent,
                    ledger.recovered,
                    ledger.duplicates,
                    ledger.reordered,
                    ledger.unmatched,
                    ledger.socket_drops,
                    ledger.link_drops,
                ];
                counts.map(|count| Entry::figure(&count)).into()
            },
        )
    }

    /// Whether some cell has "none" on this axis, as a control has for a protection.
    fn is_off_in_any(&self, axis: &str) -> bool {
        self.cells.iter().any(|cell| cell.params.0.get(axis) == Some(&"none".into()))
    }

    pub(crate) fn measured(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().copied().filter(|cell| cell.metric(Metric::Latency).is_some())
    }

    fn comparison(
        &self,
        cell: &Cell,
        role: &str,
        detail: Detail,
        pick: fn(&Cell) -> Option<&triptime_results::Comparison>,
    ) -> Entry {
        let is_base = || {
            self.cells
                .iter()
                .any(|other| pick(other).is_some_and(|comparison| comparison.control == cell.id))
        };
        match pick(cell) {
            None if is_base() => Entry::figure(&role),
            Some(cost) if detail == Detail::Brief => Entry::figure(&words::brief_overhead(cost)),
            comparison => Entry::overhead(comparison),
        }
    }

    /// Begins a cell's row.
    pub(crate) fn heading(&self, cell: &Cell) -> Entry {
        Entry::text(self.label(cell)).about(cell)
    }

    /// What each protected cell really used, and how it showed that security was on.
    pub(crate) fn evidence_table(&self) -> Table {
        let proved = self.cells.iter().copied().filter(|cell| cell.evidence.proof.is_some());
        self.table(&["what the ends used", "forgeries that were sent"], proved, |cell| {
            let details = cell.evidence.ends().flat_map(|end| &end.details);
            let used: std::collections::BTreeSet<_> = details
                .filter_map(|(name, value)| Some(format!("{name} {}", value.as_str()?)))
                .collect();
            let steps = cell.evidence.proof.iter().flatten().map(|step| match step {
                ProofStep::Challenge { sent, to, refused_as } => {
                    let element =
                        to.as_ref().map(|element| format!(" ({element})")).unwrap_or_default();
                    format!(
                        "{}{element}: refused as {}",
                        words::spelt(sent),
                        words::spelt(refused_as)
                    )
                }
                ProofStep::KnownAnswer { known_answer } => {
                    format!("the known answer of {known_answer}")
                }
            });
            vec![
                Entry::text(Vec::from_iter(used).join(", ")),
                Entry::text(
                    steps
                        .reduce(|all, step| all + "; " + &step)
                        .unwrap_or("none: the device was sent no forgery".into()),
                ),
            ]
        })
    }

    /// A row for each of `cells`: its label, then `figures`.
    fn table<'c>(
        &self,
        header: &[&str],
        cells: impl Iterator<Item = &'c Cell>,
        figures: impl Fn(&Cell) -> Vec<Entry>,
    ) -> Table {
        let row = |cell: &Cell| [self.heading(cell)].into_iter().chain(figures(cell)).collect();
        Table::new([words::ROW_HEADING].iter().chain(header).copied(), cells.map(row).collect())
    }
}

//! Which of a test's cells go into which plot.

use anyhow::Result;
use triptime_measure::Metric;
use triptime_plugin::{FromValue, names};
use triptime_results::{Cell, Folder};

use crate::plot::{self, MOST_SERIES, Point};
use crate::view::TestView;

/// As many as fit on a printed page.
pub(crate) const MOST_ROWS: usize = 36;

/// The keys that cost is plotted against, and how to name each.
const COUNTS: [(&str, &str); 2] =
    [(names::SIZE, "size, in octets"), (names::KEY_BITS, "key length, in bits")];

pub(crate) struct Figure {
    pub(crate) svg: String,
    /// The ids of its cells, with spaces between.
    pub(crate) cells: String,
}

impl Figure {
    pub(crate) fn of<'c>(cells: impl IntoIterator<Item = &'c Cell>, svg: String) -> Self {
        Self {
            svg,
            cells: Vec::from_iter(cells.into_iter().map(|cell| cell.id.as_str())).join(" "),
        }
    }
}

/// Evenly, so that the last plot is not left with one.
pub(crate) fn divided<T>(all: &[T], most: usize) -> impl Iterator<Item = &[T]> {
    all.chunks(all.len().div_ceil(all.len().div_ceil(most).max(1)).max(1))
}

impl TestView<'_> {
    pub(crate) fn percentile_figures(&self, folder: &Folder) -> Result<Vec<Figure>> {
        let mut figures = Vec::new();
        // A full disk may have cost a cell its logs.
        let logged =
            self.measured().filter(|cell| cell.hlog.is_some() && cell.since_due_hlog.is_some());
        for cells in divided(&Vec::from_iter(logged), MOST_SERIES) {
            let deadline =
                cells.iter().filter_map(|cell| Some(cell.verdict.as_ref()?.deadline_ns)).min();
            let plot = |title, log: fn(&Cell) -> Option<&str>, deadline| {
                let read = |cell: &&Cell| {
                    Ok((self.label(cell), folder.read_log(log(cell).unwrap_or_default())?))
                };
                let series = cells.iter().map(read).collect::<Result<Vec<_>>>()?;
                anyhow::Ok(Figure::of(
                    cells.iter().copied(),
                    plot::percentiles(title, &series, deadline)?,
                ))
            };
            figures.push(plot("Latency, by percentile", |cell| cell.hlog.as_deref(), None)?);
            if deadline.is_some() {
                figures.push(plot(
                    "Time from when it was due, by percentile",
                    |cell| cell.since_due_hlog.as_deref(),
                    deadline,
                )?);
            }
        }
        Ok(figures)
    }

    pub(crate) fn overhead_figures(&self) -> Result<Vec<Figure>> {
        let mut figures = Vec::new();
        for (title, of) in [
            (
                "What security adds to the median, with 95 % intervals",
                (|cell| cell.overhead.as_ref()) as fn(&Cell) -> Option<&_>,
            ),
            ("Added to the reference's median, with 95 % intervals", |cell| {
                cell.reference.as_ref()
            }),
        ] {
            let all = Vec::from_iter(self.measured().filter_map(|cell| Some((cell, of(cell)?))));
            for cells in divided(&all, MOST_ROWS) {
                let rows =
                    Vec::from_iter(cells.iter().map(|&(cell, cost)| (self.label(cell), cost)));
                figures.push(Figure::of(
                    cells.iter().map(|pair| pair.0),
                    plot::intervals(title, &rows)?,
                ));
            }
        }
        Ok(figures)
    }

    pub(crate) fn stage_figures(&self) -> Result<Vec<Figure>> {
        let median = |cell: &Cell, metric: &str| cell.metrics.get(metric)?.p50_ns;
        // Under saturation, all but a sliver of the latency is queueing.
        let staged =
            self.measured().filter(|cell| !cell.stages.is_empty() && cell.throughput_bps.is_none());
        let mut staged = Vec::from_iter(
            staged.filter_map(|cell| Some((cell, cell.metric(Metric::Latency)?.p50_ns?))),
        );
        staged.sort_by_key(|(cell, _)| &cell.stages);
        let alike = staged.chunk_by(|one, next| one.0.stages == next.0.stages);
        let figure = |cells: &[(&Cell, _)]| {
            let stages = Vec::from_iter(cells[0].0.stages.iter().map(String::as_str));
            let parts =
                |cell| stages.iter().map(|stage| median(cell, stage).unwrap_or_default()).collect();
            let rows = Vec::from_iter(
                cells.iter().map(|&(cell, whole)| (self.label(cell), parts(cell), whole)),
            );
            Ok(Figure::of(
                cells.iter().map(|pair| pair.0),
                plot::shares("Each stage's share of the median latency", &stages, &rows)?,
            ))
        };
        alike.flat_map(|cells| divided(cells, MOST_ROWS)).map(figure).collect()
    }

    /// A line joins the cells that differ only in the count.
    pub(crate) fn trend_figures(&self) -> Result<Vec<Figure>> {
        let mut figures = Vec::new();
        for (key, name) in COUNTS {
            let mut lines: Vec<(String, Vec<&Cell>)> = Vec::new();
            for cell in self.measured().filter(|cell| point(cell, key).is_some()) {
                let mut parts = self.parts(cell);
                parts.retain(|part| !part.starts_with(&format!("{key}=")));
                match lines.iter_mut().find(|(label, _)| *label == parts.join(" ")) {
                    Some((_, cells)) => cells.push(cell),
                    None => lines.push((parts.join(" "), vec![cell])),
                }
            }
            lines.retain(|(_, cells)| cells.len() > 1);
            for lines in divided(&lines, MOST_SERIES) {
                let series = lines.iter().map(|(label, cells)| {
                    let mut points =
                        Vec::from_iter(cells.iter().filter_map(|cell| point(cell, key)));
                    points.sort_by(|one, other| one.at.total_cmp(&other.at));
                    (label.clone(), points)
                });
                let svg = plot::trend(
                    &format!("What security adds, against {name}"),
                    &Vec::from_iter(series),
                )?;
                figures.push(Figure::of(
                    lines.iter().flat_map(|(_, cells)| cells.iter().copied()),
                    svg,
                ));
            }
        }
        Ok(figures)
    }
}

fn point(cell: &Cell, key: &str) -> Option<Point> {
    let cost = cell.overhead.as_ref().filter(|cost| cost.resolved && cost.p50_ns > 0)?;
    let at = f64::from_value(cell.params.0.get(key)?).filter(|&count| count > 0.0)?;
    Some(Point { at, time: cost.p50_ns as f64, interval: cost.ci95_ns.map(|bound| bound as f64) })
}

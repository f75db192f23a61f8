//! The board, for a browser. The page has no script, and loads itself again.

use std::collections::BTreeMap;

use anyhow::Result;
use askama::Template;
use triptime_measure::{Metric, Nanos, Percentile};

use crate::board::{Board, Row};

/// A stream that is behind by an interval and this much is not logging.
const OVERDUE: Nanos = Nanos::seconds(10);

#[derive(Template)]
#[template(path = "live.html")]
struct Page<'a> {
    name: &'a str,
    progress: String,
    /// Each cell's id, its state, whether that is bad, and its figures.
    rows: Vec<(&'a str, String, bool, Vec<String>)>,
    failures: &'a BTreeMap<String, String>,
    news: Vec<[String; 3]>,
}

pub(crate) fn draw(board: &Board) -> Result<String> {
    let Some(header) = board.header() else {
        return Ok(Page {
            name: "triptime",
            progress: "No soak has begun here.".into(),
            rows: Vec::new(),
            failures: &board.failures,
            news: Vec::new(),
        }
        .render()?);
    };
    let (calendar, end) = (header.calendar, header.calendar.stamp(header.calendar.duration_ns));
    let progress = match calendar.elapsed().0 as f64 / calendar.duration_ns.0 as f64 {
        1.0.. => format!("It ended at {end}."),
        share => {
            format!("{:.0} % of its time has passed. It ends at {end}.", (share * 100.0).floor())
        }
    };
    let news =
        board.news.iter().map(|(at, id, what)| [calendar.stamp(*at), id.clone(), what.clone()]);
    let rows = board.rows().filter(|row| row.last.is_some()).map(row).collect();
    Ok(Page { name: &header.name, progress, rows, failures: &board.failures, news: news.collect() }
        .render()?)
}

fn row(row: &Row) -> (&str, String, bool, Vec<String>) {
    let (calendar, reached) = (row.header.calendar, row.reached().unwrap_or_default());
    let (state, is_bad) = match calendar.elapsed().min(calendar.duration_ns).saturating_sub(reached)
    {
        _ if reached == calendar.duration_ns => ("complete".into(), false),
        // Unless it has been started again, and has logged a later interval.
        _ if row.ended.is_some_and(|at| reached <= at + calendar.interval_ns) => {
            ("ENDED early".into(), true)
        }
        behind if behind > calendar.interval_ns + OVERDUE => {
            (format!("SILENT since {}", calendar.stamp(reached)), true)
        }
        _ => ("running".into(), false),
    };
    let last = row.last.as_ref().and_then(|interval| Metric::SinceDue.find_in(&interval.metrics));
    let times = [Some(&row.since_due).filter(|samples| samples.count() > 0), last]
        .into_iter()
        .flat_map(|samples| {
            let [median, tail] = [Percentile::P50, Percentile::P99]
                .map(|percentile| samples?.percentile(percentile));
            [median, tail, samples.map(|samples| samples.max())]
                .map(|time| time.map_or("-".into(), |time| time.to_string()))
        });
    let ledger = &row.ledger;
    let counts = [
        row.intervals[0],
        row.gaps(),
        ledger.scheduled,
        ledger.late,
        ledger.scheduled - ledger.delivered(),
    ]
    .map(|count| count.to_string());
    (&row.id, state, is_bad, counts.into_iter().chain(times).collect())
}

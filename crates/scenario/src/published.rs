//! `[[test.published]]`: figures from the literature.

use triptime_measure::{Metric, Nanos};
use triptime_results::{Published, Statistic};
use triptime_transport::keys::LIMIT;
use triptime_transport::{BitRate, Key, Kind, Registry};

use crate::Cell;
use crate::document::Table;
use crate::selector::{everyone, select};
use crate::source::Fault;

const KEYS: [&str; 9] =
    ["cell", "value", "up_to", "deviation", "metric", "statistic", "source", "hardware", "timed"];
const STATISTICS: [(&str, Statistic); 3] =
    [("mean", Statistic::Mean), ("p50", Statistic::P50), ("max", Statistic::Max)];

/// Gives a row's figure to each cell that it names.
pub(crate) fn assign(
    mut row: Table<'_>,
    cells: &mut [Cell],
    registry: Registry,
) -> Result<(), Fault> {
    row.allow_only(&KEYS)?;
    let chosen = match row.take("cell") {
        Some(entry) => select(&entry, cells, registry)?,
        None => everyone(cells),
    };
    let whole =
        [Metric::Latency, Metric::SinceDue].into_iter().filter_map(|metric| metric.name(&[]));
    let stages = chosen.iter().flat_map(|&(index, _)| cells[index].stages()).copied();
    let metrics: Vec<_> =
        whole.chain(["throughput"]).chain(stages).map(|name| (name, name)).collect();

    let metric = one_of(&mut row, "metric", &metrics)?;
    let value = row.take_required("value", "the published figure")?;
    let (value_ns, value_bps) = match metric {
        "throughput" => {
            (Nanos(0), Some(value.read::<BitRate>(&Key::new("value", Kind::BitRate, ""))?.0))
        }
        _ => (value.read(&Key::new("value", LIMIT, ""))?, None),
    };
    let figure = Published {
        value_ns,
        value_bps,
        up_to_ns: row.take("up_to").map(|it| it.read(&Key::new("up_to", LIMIT, ""))).transpose()?,
        deviation_ns: row
            .take("deviation")
            .map(|it| it.read(&Key::new("deviation", LIMIT, "")))
            .transpose()?,
        metric: metric.to_owned(),
        statistic: one_of(&mut row, "statistic", &STATISTICS)?,
        source: row.take_required("source", "who published the figure")?.text()?,
        hardware: row.take_required("hardware", "what it was measured on")?.text()?,
        timed: row.take_required("timed", "what was timed")?.text()?,
    };
    for (index, subscriber) in chosen {
        cells[index].subscribers[subscriber].published.push(figure.clone());
    }
    Ok(())
}

/// The first choice is the default.
fn one_of<T: Copy>(row: &mut Table<'_>, name: &str, choices: &[(&str, T)]) -> Result<T, Fault> {
    let Some(entry) = row.take(name) else { return Ok(choices[0].1) };
    let typed = entry.text()?.to_lowercase();
    choices.iter().find(|(word, _)| *word == typed).map(|&(_, choice)| choice).ok_or_else(|| {
        let words: std::collections::BTreeSet<_> = choices.iter().map(|(word, _)| *word).collect();
        let fix = format!("write one of {}", Vec::from_iter(words).join(", "));
        Fault::new(&entry.at(), format!("`{name}` cannot be {typed}"), fix)
    })
}

//! `[[test.published]]`: figures from the literature.

use serde::{Deserialize, Serialize};
use triptime_measure::{Metric, Nanos};
use triptime_plugin::keys::LIMIT;
use triptime_plugin::{BitRate, Key, Kind, Registry};

use crate::Cell;
use crate::document::Table;
use crate::selector::{everyone, select};
use crate::source::Fault;

/// Someone else's figure for a cell. It is context, and never a target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Published {
    /// The figure, or the lower end of its range. 0 for a throughput.
    pub value_ns: Nanos,
    /// The figure, if it is a throughput.
    #[serde(default)]
    pub value_bps: Option<u64>,
    /// The upper end of its range.
    pub up_to_ns: Option<Nanos>,
    /// The standard deviation about it.
    pub deviation_ns: Option<Nanos>,
    /// The metric of ours to set beside it.
    pub metric: String,
    /// Which figure of that metric.
    pub statistic: Statistic,
    /// Who published it.
    pub source: String,
    /// What it ran on.
    pub hardware: String,
    /// What was timed.
    pub timed: String,
}

/// The figure that a publication gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Statistic {
    Mean,
    P50,
    Max,
}

const UP_TO: Key = Key::new("up_to", LIMIT, "With `value`, a range");
const DEVIATION: Key = Key::new("deviation", LIMIT, "Its spread");
const STATISTIC: Key =
    Key::new("statistic", Kind::Choice(&["mean", "p50", "max"]), "By default the mean");
const STATISTICS: [Statistic; 3] = [Statistic::Mean, Statistic::P50, Statistic::Max];
pub(crate) const KEYS: [Key; 8] = [
    Key::new("value", Kind::Text, "A time, or for throughput a bit rate"),
    UP_TO,
    DEVIATION,
    Key::new(
        "metric",
        Kind::Text,
        "latency, since_due, throughput or a stage. By default the first",
    ),
    STATISTIC,
    Key::new("source", Kind::Text, "Who published the figure"),
    Key::new("hardware", Kind::Text, "What it was measured on"),
    Key::new("timed", Kind::Text, "What was timed"),
];

/// Gives a row's figure to each cell that it names.
pub(crate) fn assign(
    mut row: Table<'_>,
    cells: &mut [Cell],
    registry: Registry,
) -> Result<(), Fault> {
    row.allow_only(&[&["cell"], &KEYS.map(|key| key.name)[..]].concat())?;
    let chosen = match row.take("cell") {
        Some(entry) => select(&entry, cells, registry)?,
        None => everyone(cells),
    };
    let whole =
        [Metric::Latency, Metric::SinceDue].into_iter().filter_map(|metric| metric.name(&[]));
    let stages = chosen.iter().flat_map(|&(index, _)| cells[index].stages()).copied();
    let metric = metric(&mut row, &Vec::from_iter(whole.chain(["throughput"]).chain(stages)))?;
    let statistic = row.take(STATISTIC.name).map(|entry| {
        STATISTIC.check(&entry.single()?).map_err(|why| Fault::from_objection(&entry.at(), why))
    });
    let statistic = statistic
        .transpose()?
        .and_then(|value| triptime_plugin::variant(&STATISTIC, &STATISTICS, &value));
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
        up_to_ns: row.take(UP_TO.name).map(|entry| entry.read(&UP_TO)).transpose()?,
        deviation_ns: row.take(DEVIATION.name).map(|entry| entry.read(&DEVIATION)).transpose()?,
        metric: metric.to_owned(),
        statistic: statistic.unwrap_or(Statistic::Mean),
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
fn metric<'a>(row: &mut Table<'_>, choices: &[&'a str]) -> Result<&'a str, Fault> {
    let Some(entry) = row.take("metric") else { return Ok(choices[0]) };
    let typed = triptime_files::key_name(&entry.text()?);
    choices.iter().copied().find(|word| *word == typed).ok_or_else(|| {
        let words = std::collections::BTreeSet::from_iter(choices.iter().copied());
        let fix = format!("write one of {}", Vec::from_iter(words).join(", "));
        Fault::new(&entry.at(), format!("`metric` cannot be {typed}"), fix)
    })
}

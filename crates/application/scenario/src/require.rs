//! `require`: limits that set the exit code.

use triptime_measure::{Limit, Percentile};
use triptime_plugin::keys::LIMIT;
use triptime_plugin::{Key, Kind};

use crate::document::Entry;
use crate::source::Fault;

pub(crate) const MAX: Key = Key::new("max", LIMIT, "A limit on the latest message");
pub(crate) const MISSED: Key =
    Key::new("missed", Kind::Integer(0, 1_000_000_000), "How many may miss the deadline");

pub(crate) fn read(entry: &Entry<'_>) -> Result<Vec<Limit>, Fault> {
    let table = entry.table()?;
    table.allow_only(
        &[&Percentile::ALL.map(Percentile::key)[..], &[MAX.name, MISSED.name]].concat(),
    )?;
    if let Some(dotted) = table.entries.iter().find(|entry| entry.table().is_ok()) {
        return Err(Fault::new(
            &dotted.name_at,
            "a limit's name has no dot",
            "write p99.9 as p999",
        ));
    }
    let limits = table.entries.iter().map(|entry| {
        Ok(match Percentile::ALL.into_iter().find(|percentile| percentile.key() == entry.name) {
            Some(percentile) => {
                Limit::Percentile(percentile, entry.read(&Key::new(percentile.key(), LIMIT, ""))?)
            }
            None if entry.name == MAX.name => Limit::Max(entry.read(&MAX)?),
            None => Limit::Missed(entry.read(&MISSED)?),
        })
    });
    limits.collect()
}

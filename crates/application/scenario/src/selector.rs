//! A table of values that picks cells out of a test.

use std::collections::BTreeSet;

use triptime_plugin::Registry;
use triptime_plugin::keys::SUBSCRIBER;

use crate::Cell;
use crate::document::Entry;
use crate::source::Fault;

/// The cells' indices, each with its subscriber's, that have all of `entry`'s values. There is at
/// least one.
pub(crate) fn select(
    entry: &Entry<'_>,
    cells: &[Cell],
    registry: Registry,
) -> Result<Vec<(usize, usize)>, Fault> {
    let mut chosen = everyone(cells);
    for wanted in entry.table()?.entries {
        let typed = wanted.single()?;
        chosen.retain(|&(index, subscriber)| {
            let cell = &cells[index];
            let mut keys = registry.keys(cell.transport).into_iter().chain([SUBSCRIBER]);
            let value =
                keys.find(|key| key.name == wanted.name).and_then(|key| key.check(&typed).ok());
            let own = cell.subscribers[subscriber].own.0.get(&wanted.name);
            value.is_some_and(|value| own.or(cell.params.0.get(&wanted.name)) == Some(&value))
        });
        if chosen.is_empty() {
            let problem = format!("`{}` matches no variant of this test", entry.name);
            return Err(Fault::new(
                &wanted.at(),
                problem,
                "give values that one of its variants has",
            ));
        }
    }
    Ok(chosen)
}

/// Every subscriber of every cell.
pub(crate) fn everyone(cells: &[Cell]) -> Vec<(usize, usize)> {
    let of = |(index, cell): (usize, &Cell)| {
        (0..cell.subscribers.len()).map(move |subscriber| (index, subscriber))
    };
    cells.iter().enumerate().flat_map(of).collect()
}

/// Sets each cell beside the selected cell that is most like it.
pub(crate) fn assign_references(
    entry: &Entry<'_>,
    cells: &mut [Cell],
    registry: Registry,
) -> Result<(), Fault> {
    let chosen = select(entry, cells, registry)?;
    let candidates: BTreeSet<_> = chosen.iter().map(|&(index, _)| index).collect();
    if chosen.len() < candidates.iter().map(|&index| cells[index].subscribers.len()).sum() {
        let fix = "subscribers of one variant get the same messages, so read them side by side";
        return Err(Fault::new(&entry.at(), "`reference` picks a subscriber, not a variant", fix));
    }
    for index in (0..cells.len()).filter(|index| !candidates.contains(index)) {
        let own = &cells[index].params.0;
        let likeness = |&other: &usize| {
            cells[other]
                .params
                .0
                .iter()
                .filter(|(name, value)| own.get(*name) == Some(value))
                .count()
        };
        let most = candidates.iter().map(likeness).max();
        let best: Vec<_> =
            candidates.iter().filter(|other| Some(likeness(other)) == most).collect();
        let [&only] = best[..] else {
            // An unprotected cell is as like one of them as another, and needs none.
            if cells[index].control.is_none()
                && cells.iter().any(|cell| cell.control == Some(index))
            {
                continue;
            }
            let problem = format!("`reference` fits {} variants equally well", best.len());
            return Err(Fault::new(&entry.at(), problem, "add the key in which they differ"));
        };
        cells[index].reference = Some(only);
    }
    Ok(())
}

//! A table of values that picks cells out of a test.

use triptime_transport::Registry;

use crate::Cell;
use crate::document::Entry;
use crate::source::Fault;

/// The indices of the cells that have all of `entry`'s values. There is at least one.
pub(crate) fn select(
    entry: &Entry<'_>,
    cells: &[Cell],
    registry: Registry,
) -> Result<Vec<usize>, Fault> {
    let mut chosen: Vec<_> = (0..cells.len()).collect();
    for wanted in entry.table()?.entries {
        let typed = wanted.single()?;
        chosen.retain(|&index| {
            let cell = &cells[index];
            let key = registry.keys(cell.transport).into_iter().find(|key| key.name == wanted.name);
            let value = key.and_then(|key| key.check(&typed).ok());
            value.is_some_and(|value| cell.params.0.get(&wanted.name) == Some(&value))
        });
        if chosen.is_empty() {
            let problem = format!("`{}` matches no cell of this test", entry.name);
            return Err(Fault::new(&wanted.at(), problem, "give values that one of its cells has"));
        }
    }
    Ok(chosen)
}

/// Sets each cell beside the selected cell that is most like it.
pub(crate) fn assign_references(
    entry: &Entry<'_>,
    cells: &mut [Cell],
    registry: Registry,
) -> Result<(), Fault> {
    let candidates = select(entry, cells, registry)?;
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
            let problem = format!("`reference` fits {} cells equally well", best.len());
            return Err(Fault::new(&entry.at(), problem, "add the key in which they differ"));
        };
        cells[index].reference = Some(only);
    }
    Ok(())
}

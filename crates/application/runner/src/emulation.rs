//! A cell's emulated processors: their costs, and what the results say of them.

use anyhow::{Result, bail};
use triptime_calibration::{Order, derive};
use triptime_measure::{Costs, TooFast, Work};
use triptime_plugin::Scheme;
use triptime_results::{Origin, Processor};
use triptime_scenario::{Cell, Emulated, FromHost};

use crate::context::Context;

/// What has been timed on this host so far. Cells that are compared then have the same costs for
/// the same work.
pub(crate) type Timed = Vec<(FromHost, Order, Costs)>;

/// Fills in the costs of each of a cell's processors that is derived from this host.
pub(crate) fn derive_costs(context: &Context<'_>, cell: &mut Cell) -> Result<()> {
    for emulated in cell.processors_mut() {
        let Some(from_host) = emulated.from_host else { continue };
        let of_stack = Scheme::stack().works.map(|work| (work, Scheme::stack()));
        for (work, scheme) in of_stack.into_iter().chain(emulated.needs.clone()) {
            // The stack's work is charged for each frame, and a longer message has several.
            let longest = if scheme == Scheme::stack() { 1500 } else { usize::MAX };
            let sizes = Vec::from_iter(emulated.sizes.iter().map(|&size| size.clamp(1, longest)));
            let mut costs = timed(context, from_host, Order::new(scheme, &sizes))?;
            emulated.costs.extend(costs.remove_entry(&work));
        }
    }
    Ok(())
}

fn timed(context: &Context<'_>, from_host: FromHost, order: Order) -> Result<Costs> {
    let mut timed = context.timed.borrow_mut();
    if let Some((.., costs)) = timed.iter().find(|known| (known.0, &known.1) == (from_host, &order))
    {
        return Ok(costs.clone());
    }
    let costs = derive(context.registry, from_host, &order)?;
    timed.push((from_host, order, costs.clone()));
    Ok(costs)
}

/// Fails if a thread was to emulate a processor that is faster than its host.
pub(crate) fn ensure_slower(thread: &str, too_fast: Option<TooFast>) -> Result<()> {
    let Some(TooFast { work, host, processor }) = too_fast else { return Ok(()) };
    bail!(
        "the {thread}'s processor is faster than this host, and so cannot be emulated: its `{}` takes {processor}, and this host needs {host} or more",
        work.name()
    )
}

/// How a cell's figures will be known.
pub fn origin(cell: &Cell) -> Origin {
    if cell.is_emulated() { Origin::EmulatedProcessor } else { Origin::Measured }
}

/// What the results say of each processor that a cell emulates.
pub fn processors(cell: &Cell) -> Vec<Processor> {
    let describe = |(thread, emulated): (String, &Emulated)| Processor {
        of: thread,
        name: emulated.name.clone(),
        source: emulated.source.clone(),
        costs_ns: Work::ALL
            .into_iter()
            .filter_map(|work| Some((work, emulated.time_of(work)?)))
            .collect(),
        covers_stack: emulated.covers_stack,
        assumptions: emulated.assumptions.clone(),
    };
    cell.processors().map(describe).collect()
}

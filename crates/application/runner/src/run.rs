//! A whole scenario.

use std::time::Duration;

use anyhow::Result;
use triptime_plugin::Registry;
use triptime_results::{Folder, Run};
use triptime_scenario::Plan;

use crate::blank::blank;
use crate::context::{Context, Options};
use crate::station::HostTimes;
use crate::{Estimate, test};

/// A run that has come to an end.
pub struct Finished {
    /// Its results.
    pub run: Run,
    /// Why some of its files could not be written, if so.
    pub unwritten: Option<anyhow::Error>,
}

/// Runs `plan` into `folder`. The results are saved after each test, marked as partial until the
/// last, so that even a killed run keeps the tests it finished. Needs a single-threaded runtime.
pub async fn run(
    plan: &Plan,
    registry: Registry,
    folder: &Folder,
    options: &Options,
) -> Result<Finished> {
    let expected = plan
        .tests
        .iter()
        .map(|test| Ok(Estimate::of_cells(test)?.iter().map(Estimate::duration).sum()));
    let expected: Vec<Duration> = expected.collect::<Result<_>>()?;
    let context = Context::new(registry, options, Some(folder), expected.iter().sum())?;
    let mut run = blank(&context, plan)?;
    folder.save(&run)?;

    let (mut first_cell, mut host_times) = (0, HostTimes::new(registry));
    for (index, (test, expected)) in plan.tests.iter().zip(expected).enumerate() {
        context.progress.begin_test(&test.name, expected);
        let cells;
        (run.tests[index], cells) =
            test::run(&context, test, plan.min_tag_bits, &mut host_times).await?;
        context.written(host_times.keep_in(folder));
        let blanks = run.cells[first_cell..].iter().take_while(|cell| cell.test == test.name);
        let places = first_cell..first_cell + blanks.count();
        first_cell += cells.len();
        run.cells.splice(places, cells);

        run.hosts = context.hosts.borrow().clone();
        run.seconds = Duration::from(context.elapsed()).as_secs_f64();
        run.partial = context.interrupt.is_set() || index + 1 < plan.tests.len();
        context.written(folder.save(&run));
        if context.interrupt.is_set() {
            break;
        }
    }
    Ok(Finished { run, unwritten: context.unwritten.take() })
}

//! Runs every cell of a plan side by side, for a set time, by the method in `docs/soak.md`.
//!
//! The daemons measure and log on their own. The runner only starts streams, collects their logs,
//! and starts again those that have ended, so it can come and go.
//!
//! | Module | Job |
//! |---|---|
//! | `stream` | Starts one cell, and keeps it going |
//! | `watch` | Asks one daemon about it, and copies its logs |
//! | `conclude` | From the logs to the results |

mod conclude;
mod stream;
mod watch;

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use triptime_measure::Nanos;
use triptime_plugin::Registry;
use triptime_results::soak::{self, Calendar, Soak};
use triptime_results::{FORMAT, Folder};
use triptime_scenario::Plan;

pub use self::conclude::conclude;
use self::stream::{LEAD, SoakStream};
use crate::Options;
use crate::blank::blank;
use crate::cell_run::CellRun;
use crate::context::Context;

/// What the runner is to do about a soak.
#[derive(Clone, Debug)]
pub enum SoakRequest {
    /// Prove each cell, and start those that pass.
    Begin {
        /// How long it lasts.
        duration: Nanos,
        /// The length of its intervals.
        interval: Nanos,
    },
    /// Collect what is logged, and start again whatever has ended early.
    Resume(Box<Soak>),
}

/// Stays until the soak's end, or with `detach` until every stream is running. Calls `begun` with
/// how many are. Needs a single-threaded runtime.
pub async fn soak(
    plan: &Plan,
    registry: Registry,
    folder: &Folder,
    (soak_request, detach): (SoakRequest, bool),
    begun: impl FnOnce(&Soak, usize),
) -> Result<Soak> {
    let options = Options::default();
    let mut context = Context::new(registry, &options, None, Duration::ZERO)?;
    context.progress.hide();
    context.state = Some(std::path::absolute(folder.logs())?);
    if let SoakRequest::Resume(soak) = &soak_request {
        context.owner = soak.owner()?;
    }
    let cells = plan.tests.iter().flat_map(|test| test.cells.iter().map(move |cell| (test, cell)));
    let cell_runs: Vec<_> = cells.clone().map(|(test, cell)| CellRun::new(test, cell)).collect();
    let streams = cells
        .enumerate()
        .map(|(index, (test, _))| SoakStream::new(&context, &cell_runs, index, test.optional));
    let mut streams = streams.collect::<Result<Vec<_>>>()?;

    let soak = match soak_request {
        SoakRequest::Begin { duration, interval } => {
            begin(&context, plan, &mut streams, [duration, interval]).await?
        }
        SoakRequest::Resume(soak) => *soak,
    };
    ensure!(
        soak.streams.len() == streams.len(),
        "this version of triptime makes other variants of the scenario"
    );
    folder.save_soak(&soak)?;
    let mut admitted: Vec<_> = streams
        .into_iter()
        .zip(&soak.streams)
        .filter(|(_, stream)| stream.is_admitted)
        .map(|(stream, _)| stream)
        .collect();
    join_all(admitted.iter_mut().map(|stream| stream.tend(&soak, folder))).await;
    if !admitted.is_empty() && soak.calendar.elapsed() < soak.calendar.duration_ns {
        begun(&soak, admitted.iter().filter(|stream| stream.is_sound()).count());
    }
    if !detach {
        join_all(admitted.into_iter().map(|stream| stream.keep(&soak, folder))).await;
    }
    Ok(soak)
}

async fn begin(
    context: &Context<'_>,
    plan: &Plan,
    streams: &mut [SoakStream<'_>],
    [duration, interval]: [Nanos; 2],
) -> Result<Soak> {
    // A large key takes seconds, in which no other stream's daemon would be heard.
    streams.iter_mut().for_each(SoakStream::make_keys);
    let admitted = join_all(streams.iter_mut().map(SoakStream::admit)).await;
    ensure!(!context.interrupt.is_set(), "it was interrupted before it began");

    let (mut run, mut stored) = (blank(context, plan)?, Vec::new());
    run.cells.clear();
    for (stream, is_admitted) in streams.iter().zip(admitted) {
        let (cell_run, first) = (stream.cell_run(), run.cells.len());
        run.cells.extend(cell_run.results.iter().cloned());
        stored.push(soak::StoredStream {
            entries: first..run.cells.len(),
            is_admitted,
            require: cell_run.cell.require.clone(),
        });
    }
    let start = (SystemTime::UNIX_EPOCH.elapsed()? + 2 * LEAD).as_secs() + 1;
    let calendar = Calendar { start, duration_ns: duration, interval_ns: interval };
    (run.started, run.hosts) = (
        humantime::format_rfc3339_seconds(calendar.time(Nanos(0))).to_string(),
        context.hosts.take(),
    );
    Ok(Soak {
        format: FORMAT,
        id: format!("{:016x}", context.owner),
        calendar,
        streams: stored,
        run,
    })
}

//! Runs a plan by the method in `docs/method.md`.
//!
//! For each test: place the threads, prove each cell, let the cells take turns, and judge
//! what they found. The runner only ever talks to daemons; it knows no transport.

mod admission;
mod assessment;
mod blank;
mod blocks;
mod branch;
mod cell_run;
mod collected;
mod comparison;
mod conclusion;
mod context;
mod emulation;
mod ending;
mod estimate;
mod examine;
mod gate;
mod host_lacks;
mod interrupt;
mod key_jobs;
mod launch;
mod measuring;
mod path;
mod placement;
mod progress;
mod proof;
mod recorder;
mod rounds;
mod run;
mod running;
mod search;
mod soak;
mod station;
mod stretches;
mod test;
mod turns;
mod watched;

pub use context::Options;
pub use emulation::{origin, processors};
pub use ending::Ending;
pub use estimate::Estimate;
pub use examine::{Remark, examine};
pub use gate::{Contender, gate};
pub use run::{Finished, run};
pub use soak::{SoakRequest, conclude, soak};
pub use station::{planned_paths, predict};
pub use test::try_cell;
pub use triptime_daemon::host;
pub use turns::{TurnResult, Turns};

//! Runs a plan by the method in `docs/method.md`.
//!
//! For each test: place the threads, prove each cell, run each continuously, and then let the
//! cells take turns. The runner only ever talks to daemons; it knows no transport.

mod admission;
mod blank;
mod blocks;
mod branch;
mod context;
mod continuous;
mod entrant;
mod estimate;
mod examine;
mod gate;
mod interrupt;
mod judge;
mod launch;
mod path;
mod placement;
mod progress;
mod proof;
mod recorder;
mod repetitions;
mod rounds;
mod run;
mod running;
mod soak;
mod test;
mod turns;

pub use triptime_daemon::host;

pub use context::Options;
pub use estimate::Estimate;
pub use examine::{Remark, examine};
pub use gate::{Contender, gate};
pub use judge::Ending;
pub use run::run;
pub use soak::{Errand, conclude, soak};
pub use test::try_cell;
pub use turns::{Taken, Turns};

//! Reads a scenario into a plan of cells.
//!
//! Everything that can be wrong with a scenario is found here, before any traffic, and reported
//! with its place in the file. A [`Plan`] holds only checked values.

mod cells;
mod document;
mod extent;
mod gate;
mod hosts;
mod matrix;
mod plan;
mod published;
mod read;
mod require;
mod schema;
mod selector;
mod shape;
mod source;

pub use gate::Gating;
pub use hosts::Host;
pub use plan::{Cell, Hop, Plan, Subscriber, Test};
pub use schema::schema;
pub use source::{Mistake, Source};
use triptime_measure::Limit;

/// The most combinations that a scenario may list, before its axes collapse.
pub const MAX_CELLS: usize = 2000;

/// The most cells in a soak.
pub const MAX_STREAMS: usize = 64;

/// Messages a second, where nothing says how many a real network or a host can take.
const MODEST_RATE: triptime_transport::Value = triptime_transport::Value::Integer(100);

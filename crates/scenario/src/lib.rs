//! Reads a scenario into a plan of cells.
//!
//! Everything that can be wrong with a scenario is found here, before any traffic, and reported
//! with its place in the file. A [`Plan`] holds only checked values.

mod cells;
mod document;
mod extent;
mod gate;
mod matrix;
mod plan;
mod published;
mod read;
mod require;
mod selector;
mod shape;
mod source;

pub use gate::Gating;
pub use plan::{Cell, Hop, Plan, Subscriber, Test};
pub use require::Limit;
pub use source::{Mistake, Source};

/// The most combinations that a scenario may list, before its axes collapse.
pub const MAX_CELLS: usize = 2000;

//! Reads a scenario into a plan of cells.
//!
//! Everything that can be wrong with a scenario is found here, before any traffic, and reported
//! with its place in the file. A [`Plan`] holds only checked values.

mod cells;
mod checks;
mod document;
mod extent;
mod faults;
mod files;
mod gate;
mod hosts;
mod key_service;
mod matrix;
mod plan;
mod portable;
mod processor;
mod published;
mod read;
mod require;
mod schema;
mod selector;
mod setting;
mod shape;
mod source;
mod station;
mod way;

pub use gate::Gating;
pub use hosts::Host;
pub use matrix::MAX_CELLS;
pub use plan::{Cell, DEFAULT_MIN_TAG_BITS, Hop, MAX_STREAMS, Plan, Subscriber, Test};
pub use portable::Portable;
pub use processor::{Emulated, FromHost};
pub use published::{Published, Statistic};
pub use schema::schema;
pub use source::{Mistake, Source};
pub use station::{IedPlan, IedProcessor, MAX_PATHS, StationPlan, Switch};
pub use way::Way;

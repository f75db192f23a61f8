//! The terminal table and `report.html`. Both are drawn from a stored run, and from the same
//! `view` of it, so that they cannot disagree.

mod advice;
mod capacity;
mod compare;
mod faults;
mod figures;
mod gate;
mod grid;
mod html;
mod network;
mod notes;
mod plot;
mod soak;
mod speed;
mod station;
mod study;
mod tables;
mod terminal;
mod view;
mod words;

pub use compare::comparison;
pub use gate::{gate_summary, write_for_ci};
pub use grid::{Entry, Table};
pub use html::write_html;
pub use terminal::{draw, summary};
pub use view::Setting;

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
mod layout;
mod network;
mod notes;
mod overview;
mod page;
mod plot;
mod soak;
mod speed;
mod station;
mod study;
mod tables;
mod terminal;
mod view;
mod words;

pub use compare::Comparison;
pub use gate::{gate_summary, write_for_ci};
pub use grid::{Entry, Table};
pub use html::write_html;
pub use layout::{draw, wrap};
pub use terminal::{Detail, summary};
pub use view::Setting;

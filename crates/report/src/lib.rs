//! The terminal table and `report.html`. Both are drawn from a stored run, and from the same
//! `view` of it, so that they cannot disagree.

mod html;
mod network;
mod plot;
mod study;
mod tables;
mod terminal;
mod view;
mod words;

pub use html::write_html;
pub use tables::{Entry, Table};
pub use terminal::{draw, summary};
pub use view::Setting;

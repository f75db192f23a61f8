//! From what was observed to verdicts, and from those to an answer. Everything here is a pure
//! function, which runs and soaks share. `docs/method.md` states the rules for users.
//!
//! | Module | Question |
//! |---|---|
//! | `deadline` | Did a cell meet its deadline, and if not, why? |
//! | `limits` | Did it keep the limits in `require`? |
//! | `settings` | Which profiles compete with each other? |
//! | `choice` | Which of them is recommended? |
//! | `sentences`, `faults` | How is that said? |
//! | `station` | Can security be switched on in a whole station? |

mod choice;
mod deadline;
mod faults;
mod limits;
mod sentences;
mod settings;
mod station;

pub use choice::{Choice, Contender, choices, objection};
pub use deadline::{Observation, is_overloaded, judge, judge_cells};
pub use faults::{at_most, fault_name};
pub use limits::{judge_limit, not_measured};
pub use sentences::{abridged, amount, emulation, explain, percent};
pub use station::{PredictedStation, counted, path_name, station_answers};

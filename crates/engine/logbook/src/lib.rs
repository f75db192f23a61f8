//! What a daemon records, in the form in which it is stored: a description of its host, and a soak's logs.
//!
//! What a released version wrote must open in every later one, so fields are only added.

mod calendar;
mod host;
mod log;

pub use calendar::{BadCalendar, Calendar};
pub use host::Host;
pub use log::{Header, Interval, Line, LogFolder, LogName, read_line};

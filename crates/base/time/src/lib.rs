//! Instants and lengths of time in nanoseconds, and the clocks that give them. A [`VirtualClock`] stands in for the system's in tests.

mod clock;
mod instant;
mod nanos;
mod work;

pub use clock::{Clock, ThreadAccount, VirtualClock};
pub use instant::Instant;
pub use nanos::Nanos;
pub use work::{Effort, Work, WorkTimer};

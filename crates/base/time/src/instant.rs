use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

use crate::Nanos;

/// A reading of a clock, in nanoseconds since that clock's origin. The clock is the host's monotonic
/// one, unless a field says otherwise. Unlike the standard library's, it can be sent to another
/// process, and made in a test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Instant(pub u64);

impl Instant {
    /// Earlier than any reading.
    pub const ORIGIN: Self = Self(0);

    /// Later than any reading: the end of a wait without a limit, or of a range that is still open.
    pub const NEVER: Self = Self(u64::MAX);

    /// The reading so many microseconds after the origin.
    pub const fn micros(count: u64) -> Self {
        Self(Nanos::micros(count).0)
    }

    /// The reading so many milliseconds after the origin.
    pub const fn millis(count: u64) -> Self {
        Self(Nanos::millis(count).0)
    }

    /// The reading so many seconds after the origin.
    pub const fn seconds(count: u64) -> Self {
        Self(Nanos::seconds(count).0)
    }

    /// How long remains until `later`; zero once it has passed.
    pub fn until(self, later: Self) -> Nanos {
        Nanos(later.0.saturating_sub(self.0))
    }
}

impl Add<Nanos> for Instant {
    type Output = Self;

    fn add(self, time: Nanos) -> Self {
        Self(self.0.saturating_add(time.0))
    }
}

impl AddAssign<Nanos> for Instant {
    fn add_assign(&mut self, time: Nanos) {
        *self = *self + time;
    }
}

impl Sub<Nanos> for Instant {
    type Output = Self;

    /// Stops at the clock's origin.
    fn sub(self, time: Nanos) -> Self {
        Self(self.0.saturating_sub(time.0))
    }
}

impl Sub for Instant {
    type Output = Nanos;

    /// Wraps if `earlier` is in fact later. An impossible sample then shows as an enormous one, where
    /// clamping would show a perfect one.
    fn sub(self, earlier: Self) -> Nanos {
        Nanos(self.0.wrapping_sub(earlier.0))
    }
}

use std::fmt;
use std::ops::{Add, AddAssign, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A length of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Nanos(pub u64);

impl Nanos {
    /// Longer than any other.
    pub const MAX: Self = Self(u64::MAX);

    /// So many microseconds.
    pub const fn micros(count: u64) -> Self {
        Self(count * 1_000)
    }

    /// So many milliseconds.
    pub const fn millis(count: u64) -> Self {
        Self(count * 1_000_000)
    }

    /// So many seconds.
    pub const fn seconds(count: u64) -> Self {
        Self(count * 1_000_000_000)
    }

    /// By how much it is longer than `other`; zero if it is not.
    #[must_use]
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Add for Nanos {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Nanos {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Nanos {
    type Output = Self;

    /// Wraps if `other` is longer. An impossible sample then shows as an enormous one, where
    /// clamping would show a perfect one.
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl From<Nanos> for Duration {
    fn from(nanos: Nanos) -> Self {
        Self::from_nanos(nanos.0)
    }
}

impl From<Duration> for Nanos {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos().try_into().unwrap_or(u64::MAX))
    }
}

/// Three significant digits and a unit, such as `2.41 µs`. With `{:#}`, trailing zeros are left
/// out, as suits a limit: `3 ms`.
impl fmt::Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scale, unit) = match self.0 {
            ..1_000 => return write!(f, "{} ns", self.0),
            1_000..999_500 => (1e3, "µs"),
            999_500..999_500_000 => (1e6, "ms"),
            _ => (1e9, "s"),
        };
        let value = self.0 as f64 / scale;
        if f.alternate() {
            return write!(f, "{value} {unit}");
        }
        let decimals = usize::from(value < 9.995) + usize::from(value < 99.95);
        write!(f, "{value:.decimals$} {unit}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_print_with_three_digits() {
        let printed = [0, 999, 1_000, 9_996, 24_149, 999_499, 999_500, 61_000_000_000]
            .map(|nanos| Nanos(nanos).to_string());
        let expected =
            ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "24.1 µs", "999 µs", "1.00 ms", "61.0 s"];
        assert_eq!(printed, expected);
        assert_eq!(format!("{:#} {:#}", Nanos::millis(3), Nanos::micros(3748)), "3 ms 3.748 ms");
    }
}

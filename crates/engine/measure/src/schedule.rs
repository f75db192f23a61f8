use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use triptime_settings::{FromValue, Value};

use crate::{Instant, Nanos};

/// How messages are spread in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spacing {
    /// One period apart.
    Periodic,
    /// Each is put off by up to half a period, so that events do not lock to a timer tick.
    Jittered,
}

impl Spacing {
    /// What a scenario calls each variant, in their order.
    pub const NAMES: [&str; 2] = ["periodic", "jittered"];
}

impl FromValue<'_> for Spacing {
    fn from_value(value: &Value) -> Option<Self> {
        let place = Self::NAMES.iter().position(|&name| *value == name.into())?;
        Some([Self::Periodic, Self::Jittered][place])
    }
}

/// How many messages, how fast.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    /// Messages a second.
    pub rate: f64,
    /// How many.
    pub messages: u64,
    /// Evenly or not.
    pub spacing: Spacing,
    /// Seeds the jitter.
    pub seed: u64,
}

impl Pace {
    /// The time that `count` messages take.
    pub fn periods(&self, count: u64) -> Nanos {
        Nanos((count as f64 * 1e9 / self.rate) as u64)
    }
}

/// The absolute times at which messages are due.
///
/// Each time is computed from the start, so neither rounding nor a late sender moves the rest.
#[derive(Clone, Debug)]
pub struct Schedule {
    pace: Pace,
    start: Instant,
    issued: u64,
    jitter: Xoshiro256PlusPlus,
}

impl Schedule {
    /// A schedule whose first period begins at `start`.
    pub fn new(pace: Pace, start: Instant) -> Self {
        Self { pace, start, issued: 0, jitter: Xoshiro256PlusPlus::seed_from_u64(pace.seed) }
    }

    /// When the last period is over.
    pub fn end(&self) -> Instant {
        self.start + self.pace.periods(self.pace.messages)
    }
}

impl Iterator for Schedule {
    type Item = Instant;

    fn next(&mut self) -> Option<Instant> {
        if self.issued == self.pace.messages {
            return None;
        }
        let offset = match self.pace.spacing {
            Spacing::Periodic => 0,
            Spacing::Jittered => self.jitter.random_range(0..=self.pace.periods(1).0 / 2),
        };
        let due = self.start + self.pace.periods(self.issued) + Nanos(offset);
        self.issued += 1;
        Some(due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(rate: f64, messages: u64, spacing: Spacing, seed: u64) -> Vec<Instant> {
        Schedule::new(Pace { rate, messages, spacing, seed }, Instant::ORIGIN).collect()
    }

    #[test]
    fn a_period_that_is_no_whole_nanosecond_does_not_drift() {
        let times = times(4800.0, 4800 * 60 + 1, Spacing::Periodic, 0);
        assert_eq!(times.last(), Some(&Instant::seconds(60)));
    }

    #[test]
    fn jitter_keeps_the_order_and_the_rate_and_follows_the_seed() {
        let jittered = times(50.0, 1000, Spacing::Jittered, 7);
        let gaps: Vec<_> = jittered.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let (shortest, longest) = (*gaps.iter().min().unwrap(), *gaps.iter().max().unwrap());
        assert!((Nanos::millis(10)..Nanos::millis(12)).contains(&shortest), "{shortest}");
        assert!((Nanos::millis(28)..=Nanos::millis(30)).contains(&longest), "{longest}");
        assert!(jittered[999] < Instant::seconds(20));
        assert_eq!(jittered, times(50.0, 1000, Spacing::Jittered, 7));
        assert_ne!(jittered, times(50.0, 1000, Spacing::Jittered, 8));
    }
}

//! How long a processor takes for a piece of work.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Nanos, Work};

/// A processor's times after silence are those after a sleep of this length.
pub const SILENCE: Nanos = Nanos::millis(10);

/// A processor's times for the work that one thread does. Other work takes this host's own time.
pub type Costs = BTreeMap<Work, Cost>;

/// One kind of work's time against the size of a message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// The sizes for which there are times, in rising order. Without any, one time holds for all.
    pub sizes: Vec<usize>,
    /// The time at each size, when the work is done again and again.
    pub warm: Vec<Nanos>,
    /// The time at each size after [`SILENCE`]. It is empty if it is not known.
    pub after_silence: Vec<Nanos>,
    /// Whether all the time since this work was last done counts as silence, as in a prediction. If
    /// not, only the time that the thread has slept does.
    #[serde(default)]
    pub cools_while_awake: bool,
}

/// The time for work that takes `warm` when it is done again and again, and `cold` after [`SILENCE`],
/// if it has not been done for `silence`.
pub fn cooled(warm: Nanos, cold: Nanos, silence: Nanos) -> Nanos {
    let coldness = silence.min(SILENCE).0 as f64 / SILENCE.0 as f64;
    warm + Nanos((cold.saturating_sub(warm).0 as f64 * coldness).round() as u64)
}

impl Cost {
    /// The time for so many octets, by a thread that has slept for so long since it last did this work.
    pub fn time(&self, octets: usize, slept: Nanos) -> Nanos {
        let [warm, cold] = [&self.warm, &self.after_silence]
            .map(|times| Nanos(self.on_curve(times, octets).round() as u64));
        cooled(warm, cold, slept)
    }

    /// Whether a size lies outside those for which there are times.
    pub fn is_extrapolated(&self, octets: usize) -> bool {
        self.sizes
            .first()
            .zip(self.sizes.last())
            .is_some_and(|(&least, &most)| !(least..=most).contains(&octets))
    }

    /// This cost with each time multiplied.
    #[must_use]
    pub fn times(mut self, factor: f64) -> Self {
        for time in self.warm.iter_mut().chain(&mut self.after_silence) {
            *time = Nanos((time.0 as f64 * factor).round() as u64);
        }
        self
    }

    /// Outside the given sizes, doubt goes against the processor: a smaller message takes as long as
    /// the smallest, and a larger one never less than the largest.
    fn on_curve(&self, times: &[Nanos], octets: usize) -> f64 {
        let point = |index: usize| (self.sizes[index] as f64, times[index].0 as f64);
        let (points, size) = (self.sizes.len().min(times.len()), octets as f64);
        if points == 0 || octets <= self.sizes[0] {
            return times.first().map_or(0.0, |time| time.0 as f64);
        }
        let above = self.sizes[..points].partition_point(|&given| given < octets).min(points - 1);
        let (low, high) = (above.checked_sub(1).map_or((0.0, 0.0), point), point(above));
        let on_line = low.1 + (high.1 - low.1) * (size - low.0) / (high.0 - low.0).max(1.0);
        if size > high.0 { on_line.max(high.1) } else { on_line }
    }
}

//! Whether a figure has got worse between two builds, decided in a fixed number of looks.
//!
//! Two sets of identical processes differ by a few per cent for as long as they live, so more
//! messages through the same ones add little. The unit of evidence is a restart: each gives one
//! change, and only whole restarts are resampled.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// With fewer restarts, no interval is stated.
pub const MIN_RESTARTS: usize = 5;

/// The chance that any end of any interval in a gate is wrong in one direction. It is also all that
/// a confirmation is given, since the look before it has paid for the number of tries.
pub const RISK: f64 = 0.05;

const RESAMPLES: usize = 1000;

/// How the restarts' changes are taken together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Centre {
    /// The mean without the highest and lowest fifth, where the host has its share in the extremes.
    Trimmed,
    /// The mean, where a rare event is what matters.
    Mean,
}

impl Centre {
    fn kept(self, count: usize) -> std::ops::Range<usize> {
        let cut = if self == Self::Trimmed { count / 5 } else { 0 };
        cut..count - cut
    }

    fn of(self, values: &mut [f64]) -> f64 {
        values.sort_by(f64::total_cmp);
        values[self.kept(values.len())].iter().mean()
    }
}

/// A change from the baseline to the candidate. More is worse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change {
    /// Over all restarts.
    pub estimate: f64,
    /// Its lower and upper end.
    pub interval: [f64; 2],
}

impl Change {
    /// From each restart's change. Each end is wrong with a chance of `risk`.
    ///
    /// A few restarts cannot show a tail of one in a thousand, so the bootstrap gives only the
    /// standard error, and Student's distribution the width.
    pub fn over(restarts: &[f64], centre: Centre, risk: f64, seed: u64) -> Option<Self> {
        let count = Some(restarts.len()).filter(|&count| count >= MIN_RESTARTS)?;
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut drawn = restarts.to_vec();
        let estimate = centre.of(&mut drawn);
        let resampled = (0..RESAMPLES).map(|_| {
            drawn.fill_with(|| restarts[random.random_range(0..count)]);
            centre.of(&mut drawn)
        });
        let error = resampled.std_dev() * (count as f64 / (count - 1) as f64).sqrt();
        let student = StudentsT::new(0.0, 1.0, (centre.kept(count).len() - 1) as f64).ok()?;
        let reach = error * student.inverse_cdf(1.0 - risk);
        Some(Self { estimate, interval: [estimate - reach, estimate + reach] })
    }
}

/// What a change is held to, in its own unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// A regression is certainly past this.
    pub threshold: f64,
    /// A pass is certainly under this.
    pub tolerance: f64,
}

/// What the looks came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Certainly under the tolerance. Before the last look, its estimate must also keep the threshold.
    Pass,
    /// Past the threshold, and then again in fresh restarts alone.
    Regression,
    /// Neither, after the last look.
    Inconclusive,
}

/// One figure's looks so far.
#[derive(Clone, Debug)]
pub struct Looks {
    centre: Centre,
    /// Of each end at each look.
    risk: f64,
    left: usize,
    seen: Vec<f64>,
    is_suspect: bool,
    /// Over all restarts so far.
    pub change: Option<Change>,
}

impl Looks {
    /// For a figure that may be wrong with a chance of `risk` over all of its `looks`.
    pub fn new(centre: Centre, risk: f64, looks: usize) -> Self {
        let risk = risk / looks as f64;
        Self { centre, risk, left: looks, seen: Vec::new(), is_suspect: false, change: None }
    }

    /// The chance that an interval holds the truth.
    pub fn confidence(&self) -> f64 {
        1.0 - 2.0 * self.risk
    }

    /// Takes the changes of further restarts. `None` asks for more. A suspicion at the last look
    /// still gets its confirmation.
    pub fn look(&mut self, fresh: &[f64], limits: Limits) -> Option<Decision> {
        let seed = self.seen.len() as u64;
        let is_past = |change: Option<Change>| {
            change.is_some_and(|change| change.interval[0] > limits.threshold)
        };
        let is_confirmed = self.is_suspect && is_past(Change::over(fresh, self.centre, RISK, seed));
        self.seen.extend(fresh);
        self.change = Change::over(&self.seen, self.centre, self.risk, seed);
        if is_confirmed {
            return Some(Decision::Regression);
        }
        self.is_suspect = self.left > 0 && is_past(self.change);
        self.left = self.left.saturating_sub(1);
        match self.change {
            _ if self.is_suspect => None,
            // It may yet prove to be a regression, and there are looks left to find that out.
            Some(change) if change.estimate > limits.threshold && self.left > 0 => None,
            Some(change) if change.interval[1] < limits.tolerance => Some(Decision::Pass),
            _ => (self.left == 0).then_some(Decision::Inconclusive),
        }
    }
}

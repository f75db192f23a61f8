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
    /// Of each end at the first look.
    first_risk: f64,
    most: usize,
    taken: usize,
    seen: Vec<f64>,
    /// While it seems to be past the threshold: how many restarts it took to raise that suspicion.
    suspect_after: Option<usize>,
    /// Over all restarts so far.
    pub change: Option<Change>,
}

impl Looks {
    /// For a figure that may be wrong with a chance of `risk` over all of its `looks`.
    ///
    /// The second look gets half as much of that risk as the first, the third a third, and so on.
    /// Most figures are decided early, and later looks have the restarts to bear a smaller risk.
    pub fn new(centre: Centre, risk: f64, looks: usize) -> Self {
        let first_risk = risk / (1..=looks).map(|look| 1.0 / look as f64).sum::<f64>();
        let (seen, suspect_after, change) = Default::default();
        Self { centre, first_risk, most: looks, taken: 0, seen, suspect_after, change }
    }

    /// The chance that the latest interval holds the truth.
    pub fn confidence(&self) -> f64 {
        1.0 - 2.0 * self.risk()
    }

    /// Of each end at the latest look.
    fn risk(&self) -> f64 {
        self.first_risk / self.taken.clamp(1, self.most) as f64
    }

    /// Takes the changes of further restarts. `None` asks for more. A suspicion at the last look
    /// still gets its confirmation.
    pub fn look(&mut self, fresh: &[f64], limits: Limits) -> Option<Decision> {
        let seed = self.seen.len() as u64;
        let is_past = |change: Option<Change>| {
            change.is_some_and(|change| change.interval[0] > limits.threshold)
        };
        self.seen.extend(fresh);
        self.taken += 1;
        self.change = Change::over(&self.seen, self.centre, self.risk(), seed);
        let since_suspect = self.suspect_after.map(|count| &self.seen[count..]);
        if is_past(since_suspect.and_then(|later| Change::over(later, self.centre, RISK, seed))) {
            return Some(Decision::Regression);
        }
        let is_suspect = self.taken <= self.most && is_past(self.change);
        self.suspect_after = is_suspect.then(|| self.suspect_after.unwrap_or(self.seen.len()));
        let has_looks_left = self.taken < self.most;
        match self.change {
            _ if is_suspect => None,
            // It may yet prove to be a regression, and there are looks left to find that out.
            Some(change) if change.estimate > limits.threshold && has_looks_left => None,
            Some(change) if change.interval[1] < limits.tolerance => Some(Decision::Pass),
            _ => (!has_looks_left).then_some(Decision::Inconclusive),
        }
    }
}

use serde::{Deserialize, Serialize};
use statrs::distribution::{Binomial, DiscreteCDF};

/// Each bound on a percentile holds with this probability.
const CONFIDENCE: f64 = 0.95;

/// A percentile that triptime reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Percentile {
    P50,
    P99,
    P999,
    P9999,
}

impl Percentile {
    /// All of them, in rising order.
    pub const ALL: [Self; 4] = [Self::P50, Self::P99, Self::P999, Self::P9999];

    /// Its name in a scenario.
    pub fn key(self) -> &'static str {
        ["p50", "p99", "p999", "p9999"][self as usize]
    }

    fn per_ten_thousand(self) -> u64 {
        [5000, 9900, 9990, 9999][self as usize]
    }

    fn quantile(self) -> f64 {
        self.per_ten_thousand() as f64 / 10_000.0
    }

    /// The highest quantile that the largest of `count` samples bounds from above.
    pub fn highest_supported(count: u64) -> f64 {
        (1.0 - CONFIDENCE).powf(1.0 / count as f64)
    }

    /// The fewest samples whose largest bounds this percentile from above.
    pub fn samples_needed(self) -> u64 {
        ((1.0 - CONFIDENCE).ln() / self.quantile().ln()).ceil() as u64
    }

    /// Its rank among `count` sorted samples, from 1, if there are enough of them.
    pub fn rank(self, count: u64) -> Option<u64> {
        (count >= self.samples_needed()).then(|| (count * self.per_ten_thousand()).div_ceil(10_000))
    }

    /// The ranks that bound it from below and from above, whatever the distribution.
    pub fn bounding_ranks(self, count: u64) -> Option<[u64; 2]> {
        self.rank(count)?;
        // How many samples fall below the true percentile.
        let below = Binomial::new(self.quantile(), count).ok()?;
        let first_reaching = |probability| {
            let (mut low, mut high) = (0, count);
            while low < high {
                let middle = low.midpoint(high);
                if below.cdf(middle) < probability { low = middle + 1 } else { high = middle }
            }
            low
        };
        Some([first_reaching(1.0 - CONFIDENCE).max(1), (first_reaching(CONFIDENCE) + 1).min(count)])
    }
}

#[cfg(test)]
mod tests {
    use super::Percentile::*;
    use super::*;

    #[test]
    fn a_percentile_that_the_count_cannot_support_is_withheld() {
        assert_eq!(Percentile::ALL.map(Percentile::samples_needed), [5, 299, 2_995, 29_956]);
        assert_eq!((P99.rank(298), P99.rank(299)), (None, Some(297)));
        assert_eq!(P9999.rank(1), None);
    }

    #[test]
    fn at_the_least_count_only_the_maximum_bounds_it() {
        for percentile in Percentile::ALL {
            let count = percentile.samples_needed();
            assert_eq!(percentile.bounding_ranks(count).unwrap()[1], count);
        }
    }

    #[test]
    fn bounds_follow_the_binomial_distribution() {
        // Of 100 fair tosses, P(at most 41 heads) = 0.044 and P(at most 42) = 0.067.
        assert_eq!(P50.bounding_ranks(100), Some([42, 59]));
        // For large counts, 1.645 standard deviations of 3,146 either side.
        let [low, high] = P99.bounding_ranks(1_000_000_000).unwrap();
        assert!(
            low.abs_diff(989_994_824) < 200 && high.abs_diff(990_005_176) < 200,
            "{low} {high}"
        );
    }
}

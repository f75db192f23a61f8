//! The difference between two cells, from rounds in which they took turns.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use statrs::statistics::Statistics;

use crate::Nanos;

/// With fewer paired rounds, no difference is stated.
pub const MIN_ROUNDS: usize = 30;

/// The rounds that a test has at least. Two are to spare, for rounds in which a cell delivers nothing.
pub const FEWEST_ROUNDS: u64 = MIN_ROUNDS as u64 + 2;

const RESAMPLES: usize = 2000;

/// Drift shows between this many consecutive parts of the rounds.
const PARTS: usize = 4;
/// Student's t for a two-sided 95 % interval, with one degree of freedom fewer than there are parts.
const STUDENTS_T: f64 = 3.182;

/// The median difference between paired rounds, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The estimate.
    pub median: i64,
    /// Its 95 % interval, rounded outwards.
    pub interval: [i64; 2],
    /// How many rounds both cells delivered something in.
    pub rounds: usize,
}

impl Difference {
    /// Widens the interval for a host whose speed was spread by this share. The cost of any work
    /// follows that speed, and a run has seen only some of the speeds that the host takes.
    #[must_use]
    pub fn allowing_for_speed(self, spread: f64) -> Self {
        let reach = |end: i64| {
            let by_chance = (end - self.median) as f64;
            by_chance.hypot(self.median as f64 * spread).ceil() as i64
        };
        let [low, high] = self.interval;
        Self { interval: [self.median - reach(low), self.median + reach(high)], ..self }
    }
}

/// The range of the middle three fifths of `times`, as a share of their median.
pub fn spread(times: &[Nanos]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort();
    let at =
        |tenths: usize| sorted.get(sorted.len() * tenths / 10).map_or(1.0, |time| time.0 as f64);
    (at(8) - at(2)) / at(5)
}

/// The median of `values`, which it reorders.
pub fn median(values: &mut [f64]) -> Option<f64> {
    let count = values.len();
    if count == 0 {
        return None;
    }
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 {
        return Some(upper);
    }
    below.iter().copied().reduce(f64::max).map(|lower| lower.midpoint(upper))
}

/// `cell` minus `base`, each given as its median in every round.
///
/// Pairing removes drift that the two share. Neighbouring rounds still resemble each other, so the
/// interval comes from resampling runs of rounds (a circular block bootstrap), not single ones.
/// That cannot see a difference which itself drifts slowly, so the interval also holds the one that
/// follows from the medians of the four quarters of the rounds.
pub fn paired_difference(
    cell: &[Option<f64>],
    base: &[Option<f64>],
    seed: u64,
) -> Option<Difference> {
    let differences: Vec<f64> =
        cell.iter().zip(base).filter_map(|(&cell, &base)| Some(cell? - base?)).collect();
    let rounds = differences.len();
    if rounds < MIN_ROUNDS {
        return None;
    }

    let run = (rounds as f64).cbrt().round() as usize;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut resample = differences.clone();
    let estimate = median(&mut resample)?;
    let mut medians = Vec::with_capacity(RESAMPLES);
    for _ in 0..RESAMPLES {
        for slots in resample.chunks_mut(run) {
            let start = random.random_range(0..rounds);
            for (offset, slot) in slots.iter_mut().enumerate() {
                *slot = differences[(start + offset) % rounds];
            }
        }
        medians.push(median(&mut resample)?);
    }
    medians.sort_by(f64::total_cmp);

    let tail = RESAMPLES / 40;
    let part = |index: usize| rounds * index / PARTS..rounds * (index + 1) / PARTS;
    let of_parts = (0..PARTS).filter_map(|index| median(&mut differences[part(index)].to_vec()));
    let by_drift = STUDENTS_T * Vec::from_iter(of_parts).std_dev() / (PARTS as f64).sqrt();
    let low = medians[tail - 1].min(estimate - by_drift);
    let high = medians[RESAMPLES - tail].max(estimate + by_drift);
    let interval = [low.floor() as i64, high.ceil() as i64];
    Some(Difference { median: estimate.round() as i64, interval, rounds })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two cells `planted` apart, on a host that drifts by 30 % and has heavy-tailed noise.
    fn drifting(seed: u64, rounds: usize, planted: f64) -> [Vec<Option<f64>>; 2] {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut noise = move || 20.0 / random.random_range(0.001..1.0f64).sqrt();
        [planted, 0.0].map(|extra| {
            let level = |round: usize| 3000.0 + 900.0 * (round as f64 / 9.0).sin();
            (0..rounds).map(|round| Some(level(round) + extra + noise())).collect()
        })
    }

    #[test]
    fn the_interval_covers_the_truth_at_least_95_times_in_100() {
        let covered = (0..200).filter(|&seed| {
            let [cell, base] = drifting(seed, 32, 250.0);
            let [low, high] = paired_difference(&cell, &base, seed).unwrap().interval;
            assert!(high - low < 200, "pairing should remove the drift: {low}..{high}");
            (low..=high).contains(&250)
        });
        let covered = covered.count();
        assert!(covered >= 190, "{covered} of 200");
    }

    #[test]
    fn the_interval_covers_a_difference_that_wanders() {
        let covered = (0..200).filter(|&seed| {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
            let mut wander = random.random_range(-50.0..50.0);
            let cell = Vec::from_iter((0..320).map(|round| {
                if round % 80 == 0 {
                    wander = random.random_range(-50.0..50.0);
                }
                Some(250.0 + wander + random.random_range(-5.0..5.0))
            }));
            let [low, high] = paired_difference(&cell, &[Some(0.0); 320], seed).unwrap().interval;
            (low..=high).contains(&250)
        });
        let covered = covered.count();
        assert!(covered >= 170, "{covered} of 200");
    }

    #[test]
    fn a_spread_in_the_hosts_speed_widens_the_interval_in_proportion_to_the_cost() {
        let times = [100, 100, 98, 100, 102, 100, 98, 102, 90, 500].map(Nanos);
        let difference = Difference { median: 1000, interval: [970, 1000], rounds: 30 };
        assert_eq!(difference.allowing_for_speed(spread(&times)).interval, [950, 1040]);
        assert_eq!(difference.allowing_for_speed(spread(&[])), difference);
    }

    #[test]
    fn rounds_without_a_delivery_do_not_count_towards_the_minimum() {
        let [mut cell, base] = drifting(1, MIN_ROUNDS, 0.0);
        assert!(paired_difference(&cell, &base, 1).is_some());
        cell[3] = None;
        assert_eq!(paired_difference(&cell, &base, 1), None);
    }

    #[test]
    fn the_median_of_an_even_count_lies_between_the_middle_two() {
        assert_eq!(median(&mut [9.0, 1.0, 4.0, 2.0]), Some(3.0));
        assert_eq!(median(&mut [9.0, 1.0, 4.0]), Some(4.0));
        assert_eq!(median(&mut []), None);
    }
}

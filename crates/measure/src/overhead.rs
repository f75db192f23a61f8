//! The difference between two cells, from rounds in which they took turns.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// With fewer paired rounds, no difference is stated.
pub const MIN_ROUNDS: usize = 30;

const RESAMPLES: usize = 2000;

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
    let interval = [medians[tail - 1].floor() as i64, medians[RESAMPLES - tail].ceil() as i64];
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
    fn the_interval_covers_the_truth_about_95_times_in_100() {
        let covered = (0..200).filter(|&seed| {
            let [cell, base] = drifting(seed, 32, 250.0);
            let [low, high] = paired_difference(&cell, &base, seed).unwrap().interval;
            assert!(high - low < 100, "pairing should remove the drift: {low}..{high}");
            (low..=high).contains(&250)
        });
        let covered = covered.count();
        assert!((184..=198).contains(&covered), "{covered} of 200");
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

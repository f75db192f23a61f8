//! What chance has in store for each frame on a link: whether it is lost, and how much longer it takes.

use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use triptime_measure::Nanos;

/// A heavy tail is cut off at this quantile, so that a message can be given up in the end.
const LAST_QUANTILE: f64 = 0.9999;
/// It is also cut off at this time.
pub(crate) const LONGEST_DELAY: Nanos = Nanos::seconds(10);

/// How frames are lost.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Loss {
    /// The share of all frames.
    pub(crate) share: f64,
    /// The mean length of a run of lost frames. Without one, each frame is lost by itself.
    pub(crate) burst: Option<f64>,
}

impl Loss {
    /// The highest share that runs of this mean length allow, since a frame must get through between two.
    pub(crate) fn highest_share(burst: f64) -> f64 {
        burst / (burst + 1.0)
    }

    /// The chance that the next frame is lost, by Gilbert's chain of two states.
    fn chance_after(self, was_lost: Option<bool>) -> f64 {
        match self.burst.zip(was_lost) {
            Some((burst, true)) => 1.0 - 1.0 / burst,
            Some((burst, false)) => (self.share / (burst * (1.0 - self.share))).min(1.0),
            None => self.share,
        }
    }
}

/// Extra delays with a log-logistic distribution, whose tail falls off as a power.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HeavyTail {
    pub(crate) p50: Nanos,
    pub(crate) p99: Nanos,
}

impl HeavyTail {
    /// The extra delay that this share of the frames stay under.
    pub(crate) fn quantile(self, share: f64) -> Nanos {
        let share = share.min(LAST_QUANTILE);
        let exponent = (self.p99.0 as f64 / self.p50.0 as f64).ln() / 99f64.ln();
        Nanos((self.p50.0 as f64 * (share / (1.0 - share)).powf(exponent)) as u64)
            .min(LONGEST_DELAY)
    }
}

/// What one direction of a link leaves to chance.
#[derive(Clone, Debug, Default)]
pub(crate) struct Odds {
    pub(crate) loss: Loss,
    /// Each frame takes up to this much longer, evenly spread.
    pub(crate) jitter: Nanos,
    pub(crate) tail: Option<HeavyTail>,
    /// The extra delay of each frame in turn, or `None` for a lost one. It may be empty.
    pub(crate) recording: Arc<[Option<Nanos>]>,
}

/// What becomes of one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fate {
    pub(crate) is_lost: bool,
    pub(crate) extra_delay: Nanos,
}

/// The fates of one block's frames. A frame's fate depends on the seed and its number alone.
pub(crate) struct Luck {
    odds: Odds,
    chance: Xoshiro256PlusPlus,
    was_lost: Option<bool>,
    frames: usize,
}

impl Luck {
    pub(crate) fn new(odds: Odds, seed: u64) -> Self {
        Self { odds, chance: Xoshiro256PlusPlus::seed_from_u64(seed), was_lost: None, frames: 0 }
    }

    pub(crate) fn draw(&mut self) -> Fate {
        let Odds { loss, jitter, tail, recording } = &self.odds;
        let is_lost = self.chance.random_bool(loss.chance_after(self.was_lost));
        let jitter = Nanos(self.chance.random_range(0..=jitter.0));
        let of_tail = tail.map_or(Nanos(0), |tail| tail.quantile(self.chance.random()));
        let place = self.frames.checked_rem(recording.len());
        let recorded = place.map_or(Some(Nanos(0)), |place| recording[place]);
        (self.was_lost, self.frames) = (Some(is_lost), self.frames + 1);
        Fate {
            is_lost: is_lost || recorded.is_none(),
            extra_delay: jitter + of_tail + recorded.unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fates(odds: Odds, seed: u64, count: usize) -> Vec<Fate> {
        let mut luck = Luck::new(odds, seed);
        std::iter::repeat_with(|| luck.draw()).take(count).collect()
    }

    #[track_caller]
    fn assert_near(found: f64, asked: f64) {
        assert!((found / asked - 1.0).abs() < 0.03, "{found} is not within 3 % of {asked}");
    }

    #[test]
    fn losses_have_the_share_and_the_mean_run_that_were_asked_for() {
        for (seed, (share, burst)) in (0..).zip([(0.05, 1.0), (0.02, 2.5), (0.1, 8.0), (0.75, 3.0)])
        {
            let odds = Odds { loss: Loss { share, burst: Some(burst) }, ..Odds::default() };
            let fates = fates(odds, seed, 1_000_000);
            let runs = fates.chunk_by(|one, next| one.is_lost == next.is_lost);
            let lengths = Vec::from_iter(runs.filter(|run| run[0].is_lost).map(<[Fate]>::len));
            let lost = lengths.iter().sum::<usize>() as f64;
            assert_near(lost / fates.len() as f64, share);
            assert_near(lost / lengths.len() as f64, burst);
        }
    }

    #[test]
    fn the_first_frame_of_a_block_is_lost_as_often_as_any_other() {
        let odds = Odds { loss: Loss { share: 0.2, burst: Some(50.0) }, ..Odds::default() };
        let lost = (0..50_000).filter(|&seed| fates(odds.clone(), seed, 1)[0].is_lost).count();
        assert_near(lost as f64, 10_000.0);
    }

    #[test]
    fn a_heavy_tail_has_the_percentiles_that_were_asked_for_and_an_end() {
        for (seed, [p50, p99]) in (0..).zip([[5, 8], [10, 100], [20, 900]]) {
            let tail = HeavyTail { p50: Nanos::millis(p50), p99: Nanos::millis(p99) };
            let fates = fates(Odds { tail: Some(tail), ..Odds::default() }, seed, 500_000);
            let mut delays = Vec::from_iter(fates.iter().map(|fate| fate.extra_delay));
            delays.sort();
            assert_near(delays[250_000].0 as f64, tail.p50.0 as f64);
            assert_near(delays[495_000].0 as f64, tail.p99.0 as f64);
            assert_eq!(delays.last(), Some(&tail.quantile(1.0)));
            assert!(tail.quantile(1.0) <= LONGEST_DELAY);
        }
    }

    #[test]
    fn a_recording_is_played_in_order_and_then_again_whatever_the_seed() {
        let odds =
            Odds { recording: [Some(Nanos(5)), None, Some(Nanos(7))].into(), ..Odds::default() };
        let expected = [(false, 5), (true, 0), (false, 7), (false, 5)]
            .map(|(is_lost, delay)| Fate { is_lost, extra_delay: Nanos(delay) });
        assert_eq!([1, 2].map(|seed| fates(odds.clone(), seed, 4)), [expected; 2]);
    }
}

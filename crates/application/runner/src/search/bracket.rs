//! Which value a search tries next. It does no I/O.
//!
//! As in RFC 2544, the limit is bracketed and then bisected. As in MLRsearch, the first steps are
//! small and near an estimate, and only the last value is tried at full length. A short trial can
//! fail because the host was slow for a moment, so the failure that ends a search must happen twice.

/// A search for a rate ends when the least that failed is this close above the most that held.
const RESOLUTION: f64 = 0.02;
/// The first step away from the estimate. Each further one is the square of the last.
const FIRST_STEP: f64 = 1.1;
const LONGEST_STEP: f64 = 4.0;

/// The values that a key can take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub(crate) least: f64,
    pub(crate) most: f64,
    /// Whether it takes only whole numbers. Others are tried with three significant digits.
    pub(crate) is_whole: bool,
}

impl Scale {
    /// The value on the scale that is at or just below `value`.
    fn floor(&self, value: f64) -> f64 {
        let decimals = if self.is_whole { 0 } else { 2 - value.log10().floor() as i32 };
        let unit = 10f64.powi(decimals.abs());
        let floored = if decimals >= 0 {
            (value * unit + 1e-9).floor() / unit
        } else {
            (value / unit).floor() * unit
        };
        floored.clamp(self.least, self.most)
    }
}

/// A value that has not held.
struct Failure {
    value: f64,
    /// Whether it has failed twice, or at full length.
    is_certain: bool,
}

/// What is known so far of where a limit lies.
pub(crate) struct Bracket {
    scale: Scale,
    estimate: f64,
    /// Values at which the load is higher than at somewhat greater ones, in rising order.
    peaks: Vec<f64>,
    /// Each value that has held, and lies below every failure.
    held: Vec<f64>,
    /// In falling order.
    failures: Vec<Failure>,
    step: f64,
    resolution: f64,
}

impl Bracket {
    pub(crate) fn new(scale: Scale, estimate: f64, peaks: &[f64]) -> Self {
        let peaks = peaks.iter().filter(|&&peak| peak > scale.least).map(|&peak| scale.floor(peak));
        Self {
            scale,
            estimate: scale.floor(estimate.clamp(scale.least, scale.most)),
            peaks: peaks.collect(),
            held: Vec::new(),
            failures: Vec::new(),
            step: FIRST_STEP.sqrt(),
            resolution: RESOLUTION,
        }
    }

    /// The most that has held. Every lower value is taken to hold too.
    pub(crate) fn holds(&self) -> Option<f64> {
        self.held.iter().copied().reduce(f64::max)
    }

    /// The least that has failed.
    pub(crate) fn fails(&self) -> Option<f64> {
        self.failures.last().map(|failure| failure.value)
    }

    /// The value to try next, unless the limit is known closely enough.
    pub(crate) fn next(&self) -> Option<f64> {
        let doubtful = self.failures.last().filter(|failure| !failure.is_certain);
        self.next_within().or(doubtful.map(|failure| failure.value))
    }

    /// A value that would narrow the bracket, unless that is narrow enough.
    fn next_within(&self) -> Option<f64> {
        let (scale, holds, fails) = (&self.scale, self.holds(), self.fails());
        let wanted = scale.floor(match (holds, fails) {
            (None, None) => self.estimate,
            (Some(holds), None) => {
                (holds * self.step).max(self.estimate).max(holds + f64::from(scale.is_whole))
            }
            (None, Some(fails)) => fails / self.step,
            (Some(holds), Some(fails)) if scale.is_whole => holds.midpoint(fails),
            (Some(holds), Some(fails)) if fails <= holds * (1.0 + self.resolution) => return None,
            (Some(holds), Some(fails)) => (holds * fails).sqrt(),
        });
        // A value counts only once the highest peak below it has held.
        let peak = self.peaks.iter().copied().rfind(|&peak| peak <= wanted && Some(peak) > holds);
        let value = peak.unwrap_or(wanted);
        (Some(value) > holds && fails.is_none_or(|fails| value < fails)).then_some(value)
    }

    pub(crate) fn record(&mut self, value: f64, has_held: bool) {
        self.step = self.step.powi(2).min(LONGEST_STEP);
        let has_failed_before = self.failures.pop_if(|failure| failure.value == value).is_some();
        if has_held {
            self.held.push(value);
        } else {
            self.held.retain(|&held| held < value);
            self.failures.push(Failure { value, is_certain: has_failed_before });
        }
    }

    /// Notes that a value which held in a short trial has failed at full length. Short trials are
    /// then trusted less, so that the search does not creep down from one long run to the next.
    pub(crate) fn refute(&mut self, value: f64) {
        self.held.retain(|&held| held < value);
        self.failures.push(Failure { value, is_certain: true });
        self.step = FIRST_STEP;
        self.resolution *= 2.0;
    }

    /// Notes that even a lone message is too slow, so that no lower value need be tried.
    pub(crate) fn give_up(&mut self) {
        self.scale.least = self.fails().unwrap_or(self.scale.least);
        self.peaks.clear();
    }
}

#[cfg(test)]
mod tests {
    use triptime_measure::Nanos;
    use triptime_plugin::Repeats;

    use super::*;

    const RATES: Scale = Scale { least: 2.0, most: 1e6, is_whole: false };
    const STREAMS: Scale = Scale { least: 1.0, most: 64.0, is_whole: true };

    /// Returns what holds, what fails, and how many trials that took.
    fn search(
        mut bracket: Bracket,
        mut holds: impl FnMut(f64) -> bool,
    ) -> (Option<f64>, Option<f64>, usize) {
        let mut trials = 0;
        while let Some(value) = bracket.next() {
            bracket.record(value, holds(value));
            trials += 1;
        }
        (bracket.holds(), bracket.fails(), trials)
    }

    #[test]
    fn a_whole_limit_is_found_exactly_from_any_estimate() {
        for (limit, estimate) in
            (0..=65).flat_map(|limit| [0.2, 7.0, 20.0, 900.0].map(|estimate| (limit, estimate)))
        {
            let limit = f64::from(limit);
            let (holds, fails, trials) =
                search(Bracket::new(STREAMS, estimate, &[]), |value| value <= limit);
            let expected = (
                Some(limit.min(64.0)).filter(|_| limit > 0.0),
                Some(limit + 1.0).filter(|_| limit < 64.0),
            );
            assert_eq!((holds, fails), expected, "from {estimate}");
            assert!(trials <= 14, "{trials} trials for {limit} from {estimate}");
        }
    }

    #[test]
    fn a_rate_is_bracketed_to_2_per_cent_from_any_estimate() {
        for (limit, estimate) in [2.5, 83.0, 999.0, 43_210.0]
            .into_iter()
            .flat_map(|limit| [3.0, 1000.0, 5e5].map(|estimate| (limit, estimate)))
        {
            let (holds, fails, trials) =
                search(Bracket::new(RATES, estimate, &[]), |value| value <= limit);
            let (holds, fails) = (holds.unwrap(), fails.unwrap());
            assert!(
                holds <= limit && limit < fails && fails <= 1.021 * holds,
                "{holds} {fails} for {limit}"
            );
            assert!(trials <= 21, "{trials} trials for {limit} from {estimate}");
        }
        assert_eq!(search(Bracket::new(RATES, 50.0, &[]), |_| false).0, None);
    }

    #[test]
    fn the_limit_for_goose_is_the_rate_below_which_every_rate_holds() {
        let repeats = Repeats { min_time: Nanos::millis(2), max_time: Nanos::seconds(1) };
        for (frames_a_second, estimate) in [149.0, 260.0, 700.0, 950.0, 4000.0]
            .into_iter()
            .flat_map(|most| [10.0, most].map(|estimate| (most, estimate)))
        {
            let fits = |rate: f64| {
                rate * repeats.sendings(Nanos((1e9 / rate) as u64)) as f64 <= frames_a_second
            };
            let holds =
                search(Bracket::new(RATES, estimate, &repeats.peaks(Nanos(0))), fits).0.unwrap();
            let right = repeats.highest_rate(frames_a_second);
            assert!(
                (0.97 * right..=1.002 * right).contains(&holds),
                "{holds}, not {right}, for {frames_a_second}"
            );
        }
    }

    #[test]
    fn one_trial_that_fails_by_chance_does_not_move_the_limit() {
        for (unlucky_trial, estimate) in
            (1..=8).flat_map(|trial| [3.0, 20.0, 60.0].map(|estimate| (trial, estimate)))
        {
            let mut trial = 0;
            let holds = |value: f64| {
                trial += 1;
                value <= 23.0 && trial != unlucky_trial
            };
            let (holds, fails, _) = search(Bracket::new(STREAMS, estimate, &[]), holds);
            assert_eq!((holds, fails), (Some(23.0), Some(24.0)), "{unlucky_trial}, {estimate}");
        }
    }

    #[test]
    fn a_value_that_fails_at_full_length_is_given_up_for_a_lower_one() {
        let mut bracket = Bracket::new(STREAMS, 12.0, &[]);
        bracket.record(12.0, true);
        bracket.record(13.0, false);
        bracket.refute(12.0);
        assert_eq!((bracket.holds(), bracket.fails()), (None, Some(12.0)));
        assert_eq!(search(bracket, |value| value <= 12.0).0, Some(11.0));
    }
}

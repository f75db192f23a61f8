//! From round trips to transfer times and their classes.
//!
//! A round trip is the device's receiving stack, its application and its sending stack. The two
//! stacks make one transfer, so it is not halved.

use triptime_measure::Nanos;
use triptime_plugin::{Assessment, Key, Kind, Params, RoundTrips};

const TIME: Kind = Kind::Time(Nanos(0), Nanos::seconds(10), &[]);
const APPLICATION_TIME: Key = Key::new(
    "application_time",
    TIME,
    "What the device's logic takes for every copy, as its maker states it",
)
.or("0s");
const SCAN_CYCLE: Key = Key::new(
    "scan_cycle",
    TIME,
    "Its logic's cycle, if it has one. A ping waits for none to all of it, besides that",
)
.or("0s");
pub(super) const KEYS: [Key; 2] = [APPLICATION_TIME, SCAN_CYCLE];

const CLASSES: [(&str, Nanos); 3] =
    [("TT6", Nanos::millis(3)), ("TT5", Nanos::millis(10)), ("TT4", Nanos::millis(20))];
/// A pass takes so many.
pub(super) const CHANGES: u64 = 1000;

/// The two ends' share of a class. The rest is the network's.
fn limit(class: Nanos) -> Nanos {
    Nanos(class.0 * 80 / 100)
}

#[derive(Clone, Copy)]
pub(super) struct Application {
    fixed: Nanos,
    cycle: Nanos,
}

impl Application {
    pub(super) fn read(params: &Params) -> Self {
        let [fixed, cycle] = KEYS.map(|key| params.find(&key).unwrap_or_default());
        Self { fixed, cycle }
    }

    /// With which the strictest class is still passed.
    pub(super) fn longest_round_trip(self) -> Nanos {
        limit(CLASSES[0].1) + self.fixed + self.cycle
    }

    /// The least, the mean and the most. `None` if the device is faster than it is said to be.
    fn transfer_times(self, found: &RoundTrips) -> Option<[Nanos; 3]> {
        let less = |time: Nanos, waited: u64| time.0.checked_sub(self.fixed.0 + waited).map(Nanos);
        let [min, mean] = [less(found.min, 0)?, less(found.mean, self.cycle.0 / 2)?];
        // The slowest ping need not have waited a whole cycle, so the others bound it too.
        Some([min, mean, less(found.max, self.cycle.0)?.max(min).max(mean)])
    }

    pub(super) fn assess(self, found: &RoundTrips) -> Assessment {
        let (times, unanswered) = (self.transfer_times(found), found.scheduled - found.answered);
        let verdict = |class: Nanos| match times {
            _ if unanswered > 0 => format!("FAILS: {unanswered} unanswered"),
            None => "none: it was faster than its stated times".into(),
            Some([.., most]) if most > limit(class) => "FAILS".into(),
            _ if found.answered < CHANGES => format!("within, but in only {}", found.answered),
            _ => "passes".into(),
        };
        let shown = |[min, mean, max]: [Nanos; 3]| format!("{min} / {mean} / {max}");
        let figures = [
            ("round trip".into(), shown([found.min, found.mean, found.max])),
            ("transfer time".into(), times.map_or("-".into(), shown)),
        ];
        let timed = if found.is_stamped {
            "between the kernel's stamps"
        } else {
            "in triptime, whose own stack is in them"
        };
        Assessment {
            against: format!(
                "Least, mean and most, timed {timed}, with the network both ways. The transfer time leaves out the device's stated application time. \
                 A class is passed if none of {CHANGES} exceeds 80 % of it; these limits were not checked against the standard's text."
            ),
            findings: figures
                .into_iter()
                .chain(CLASSES.map(|(name, class)| (format!("{name} ({class:#})"), verdict(class))))
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdicts(
        application: [u64; 2],
        [min, mean, max]: [u64; 3],
        [answered, scheduled]: [u64; 2],
    ) -> Vec<String> {
        let ([fixed, cycle], [min, mean, max]) =
            (application.map(Nanos::micros), [min, mean, max].map(Nanos::micros));
        let found = RoundTrips { min, mean, max, answered, scheduled, is_stamped: true };
        Application { fixed, cycle }
            .assess(&found)
            .findings
            .into_iter()
            .skip(1)
            .map(|finding| finding.1)
            .collect()
    }

    #[test]
    fn the_application_time_is_taken_off_and_the_rest_is_not_halved() {
        assert_eq!(
            verdicts([1000, 0], [2000, 3000, 3400], [1000; 2]),
            ["1.00 ms / 2.00 ms / 2.40 ms", "passes", "passes", "passes"]
        );
        assert_eq!(verdicts([1000, 0], [2000, 3000, 3401], [1000; 2])[1..3], ["FAILS", "passes"]);
    }

    #[test]
    fn a_scan_costs_the_least_nothing_the_mean_half_and_the_most_a_whole_cycle() {
        assert_eq!(
            verdicts([0, 4000], [1000, 3500, 6000], [1000; 2])[0],
            "1.00 ms / 1.50 ms / 2.00 ms"
        );
        // A cycle that is overstated cannot hide a slow stack.
        assert_eq!(verdicts([0, 4000], [3000, 4000, 5000], [1000; 2])[1], "FAILS");
    }

    #[test]
    fn nothing_passes_on_few_changes_a_lost_one_or_an_impossible_application_time() {
        assert_eq!(verdicts([0, 0], [1, 2, 3], [999; 2])[1], "within, but in only 999");
        assert_eq!(verdicts([0, 0], [1, 2, 3], [1999, 2000])[3], "FAILS: 1 unanswered");
        assert!(verdicts([5000, 0], [4000, 6000, 7000], [1000; 2])[1].starts_with("none"));
    }
}

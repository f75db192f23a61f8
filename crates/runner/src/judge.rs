//! `require`, and the exit code.

use triptime_measure::{Limit, Measurement, Metric, Nanos};
use triptime_results::{Cell, Judgement, Outcome, Ruling, Run, Status};
use triptime_scenario::Subscriber;
use triptime_transport::keys::TRANSPORT;
use triptime_transport::{Assessment, Figures, Registry, RoundTrips};

/// How a run ended. The values are the exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Everything ran, and every limit held.
    Done = 0,
    /// A limit did not hold, or a gate found a regression.
    LimitFailed = 1,
    /// A limit had too few samples, or a gate could not tell.
    Inconclusive = 3,
    /// Something could not be run.
    NotRun = 4,
}

impl Ending {
    /// A failed limit goes before something not run, and that before too few samples.
    pub fn of(run: &Run) -> Self {
        let any_limit = |outcome| {
            run.cells.iter().flat_map(|cell| &cell.require).any(|it| it.outcome == outcome)
        };
        let not_run = run.partial
            || any_limit(Outcome::NotMeasured)
            || run.cells.iter().any(|cell| cell.status == Status::Failed)
            || run.cells.iter().all(|cell| cell.status == Status::Unsupported);
        if any_limit(Outcome::Failed) {
            Self::LimitFailed
        } else if not_run {
            Self::NotRun
        } else if any_limit(Outcome::Inconclusive) {
            Self::Inconclusive
        } else {
            Self::Done
        }
    }
}

impl From<Ruling> for Ending {
    fn from(verdict: Ruling) -> Self {
        match verdict {
            Ruling::Pass => Self::Done,
            Ruling::Regression => Self::LimitFailed,
            Ruling::Inconclusive => Self::Inconclusive,
            Ruling::Error | Ruling::Skipped => Self::NotRun,
        }
    }
}

pub(crate) fn not_measured(limits: &[Limit]) -> Vec<Judgement> {
    limits
        .iter()
        .map(|&limit| judgement(limit, Outcome::NotMeasured, "not measured".into()))
        .collect()
}

/// An overloaded cell fails every limit, since it would fail any if it ran for long enough.
pub(crate) fn limit(limit: Limit, measurement: &Measurement, kept_up: bool) -> Judgement {
    let held =
        |held, found| judgement(limit, if held { Outcome::Passed } else { Outcome::Failed }, found);
    if !kept_up {
        return held(false, "overloaded".into());
    }
    let (ledger, since_due) = (&measurement.ledger, measurement.metrics.get(&Metric::SinceDue));
    let (rank, bound) = match limit {
        Limit::Missed(most) => {
            return held(ledger.missed() <= most, format!("{} missed", ledger.missed()));
        }
        Limit::Max(bound) => (ledger.scheduled, bound),
        Limit::Percentile(percentile, bound) => match percentile.rank(ledger.scheduled) {
            Some(rank) => (rank, bound),
            None => {
                let found = format!(
                    "{} messages, and it takes {}",
                    ledger.scheduled,
                    percentile.samples_needed()
                );
                return judgement(limit, Outcome::Inconclusive, found);
            }
        },
    };
    // The undelivered rank after all others, so a rank among them has no value.
    match since_due.and_then(|samples| samples.at_rank(rank)) {
        Some(value) => held(value <= bound, format!("{value} since due")),
        None => held(false, format!("{} never delivered", ledger.scheduled - ledger.delivered())),
    }
}

/// What the elements on a subscriber's path make of its result.
pub(crate) fn assess(
    subscriber: &Subscriber,
    result: &Cell,
    registry: Registry,
) -> Option<Assessment> {
    let is_whole =
        result.ledger.delivered() == result.ledger.scheduled && result.status == Status::Ok;
    let worst =
        result.metrics.get("since_due").filter(|_| is_whole).map_or(Nanos::NEVER, |it| it.max_ns);
    let figures = Figures {
        worst: result.verdict.as_ref().map(|it| (worst, it.met)),
        throughput_bps: result.throughput_bps,
    };
    subscriber
        .path
        .iter()
        .find_map(|hop| registry.element(hop.element)?.assess(&hop.params, &figures))
}

/// What a transport makes of its device's answers.
pub(crate) fn assess_device(result: &Cell, registry: Registry) -> Option<Assessment> {
    let (answered, scheduled) = (result.ledger.delivered(), result.ledger.scheduled);
    let stamped = result.metrics.get("wire").filter(|it| it.count == answered);
    let times = stamped.or(result.metrics.get("latency"))?;
    let found = RoundTrips {
        min: times.min_ns,
        mean: times.mean_ns,
        max: times.max_ns,
        answered,
        scheduled,
        is_stamped: stamped.is_some(),
    };
    registry.transport(result.params.find(&TRANSPORT)?).ok()?.assess(&result.params, &found)
}

fn judgement(limit: Limit, outcome: Outcome, found: String) -> Judgement {
    Judgement { limit: limit.to_string(), outcome, found }
}

#[cfg(test)]
mod tests {
    use triptime_measure::Ledger;
    use triptime_measure::Percentile::{P99, P999};

    use super::*;

    /// Of 1000 messages, all but `lost` arrive, in 1, 2, 3 .. µs.
    fn outcome(of: Limit, lost: u64) -> Outcome {
        let ledger = Ledger { scheduled: 1000, on_time: 1000 - lost, lost, ..Ledger::default() };
        let metrics = [(Metric::SinceDue, (1..=1000 - lost).map(Nanos::micros).collect())].into();
        limit(of, &Measurement { ledger, metrics, ..Measurement::default() }, true).outcome
    }

    #[test]
    fn undelivered_messages_rank_as_infinitely_late() {
        let generous = Limit::Percentile(P99, Nanos::seconds(10));
        assert_eq!(
            [outcome(generous, 10), outcome(generous, 11)],
            [Outcome::Passed, Outcome::Failed]
        );
        let max = Limit::Max(Nanos::millis(1));
        assert_eq!([outcome(max, 0), outcome(max, 1)], [Outcome::Passed, Outcome::Failed]);
        // Among the delivered alone, p99 would be 981 µs.
        assert_eq!(outcome(Limit::Percentile(P99, Nanos::micros(985)), 10), Outcome::Failed);
    }

    #[test]
    fn too_few_samples_are_inconclusive() {
        assert_eq!(outcome(Limit::Percentile(P999, Nanos::seconds(10)), 0), Outcome::Inconclusive);
    }

    #[test]
    fn misses_are_counted_up_to_the_limit() {
        assert_eq!(
            [2, 3].map(|lost| outcome(Limit::Missed(2), lost)),
            [Outcome::Passed, Outcome::Failed]
        );
    }
}

//! The limits in `require`. They are judged on every message, whatever delayed it.

use triptime_measure::{Distribution, Ledger, Limit, Nanos, Percentile};
use triptime_results::{Judgement, Outcome};

/// What stands for each limit until its cell has been measured to the end.
pub fn not_measured(limits: &[Limit]) -> Vec<Judgement> {
    let unjudged = |&limit: &Limit| judgement(limit, Outcome::NotMeasured, "not measured".into());
    limits.iter().map(unjudged).collect()
}

/// Judges one limit. `since_due` holds the delivered messages, and the others are infinitely late.
/// An overloaded cell fails every limit, since it would fail any if it ran for long enough.
pub fn judge_limit(
    limit: Limit,
    ledger: &Ledger,
    since_due: Option<&Distribution>,
    is_overloaded: bool,
) -> Judgement {
    let at_rank = |rank| since_due.and_then(|samples| samples.at_rank(rank));
    let passed_if = |holds| if holds { Outcome::Passed } else { Outcome::Failed };
    let (outcome, found) = match limit {
        _ if is_overloaded => (Outcome::Failed, "overloaded".into()),
        Limit::Missed(most) => {
            (passed_if(ledger.missed() <= most), format!("{} missed", ledger.missed()))
        }
        Limit::Max(bound) => {
            let slowest = at_rank(ledger.scheduled);
            (passed_if(slowest.is_some_and(|time| time <= bound)), describe(slowest, ledger))
        }
        Limit::Percentile(percentile, bound) => {
            judge_percentile(percentile, bound, ledger, at_rank)
        }
    };
    judgement(limit, outcome, found)
}

/// The true percentile lies between two samples. The limit must be clear of both.
fn judge_percentile(
    percentile: Percentile,
    bound: Nanos,
    ledger: &Ledger,
    at_rank: impl Fn(u64) -> Option<Nanos>,
) -> (Outcome, String) {
    let count = ledger.scheduled;
    let Some((rank, bounding)) = percentile.rank(count).zip(percentile.bounding_ranks(count))
    else {
        let needed = percentile.samples_needed();
        return (Outcome::Inconclusive, format!("{count} messages, and it takes {needed}"));
    };
    let found = describe(at_rank(rank), ledger);
    match bounding.map(&at_rank) {
        [_, Some(high)] if high <= bound => (Outcome::Passed, found),
        [Some(low), high] if low <= bound => {
            let high =
                high.map_or("a message that is never delivered".into(), |time| time.to_string());
            let bounds = format!("with {count} messages it may lie anywhere from {low} to {high}");
            (Outcome::Inconclusive, format!("{found}, but {bounds}"))
        }
        _ => (Outcome::Failed, found),
    }
}

fn describe(sample: Option<Nanos>, ledger: &Ledger) -> String {
    sample.map_or_else(
        || format!("{} never delivered", ledger.undelivered()),
        |time| format!("{time} since due"),
    )
}

fn judgement(limit: Limit, outcome: Outcome, found: String) -> Judgement {
    Judgement { limit: limit.to_string(), outcome, found }
}

#[cfg(test)]
mod tests {
    use triptime_measure::Percentile::{P99, P999};
    use triptime_results::Outcome::{Failed, Inconclusive, Passed};

    use super::*;

    /// Of so many messages, all but `lost` arrive, in 1, 2, 3 .. µs.
    fn outcome(limit: Limit, scheduled: u64, lost: u64) -> Outcome {
        let ledger = Ledger { scheduled, on_time: scheduled - lost, lost, ..Ledger::default() };
        let since_due = (1..=scheduled - lost).map(Nanos::micros).collect();
        judge_limit(limit, &ledger, Some(&since_due), false).outcome
    }

    #[test]
    fn a_limit_on_a_percentile_must_be_clear_of_its_bounds() {
        let p99 = |micros| Limit::Percentile(P99, Nanos::micros(micros));
        let generous = p99(10_000_000);
        // Of 1000 samples, those at ranks 985 and 996 bound p99.
        for (limit, scheduled, lost, expected) in [
            (p99(996), 1000, 0, Passed),
            (p99(995), 1000, 0, Inconclusive),
            (p99(985), 1000, 0, Inconclusive),
            (p99(984), 1000, 0, Failed),
            (generous, 1000, 4, Passed),
            (generous, 1000, 5, Inconclusive),
            (generous, 1000, 15, Inconclusive),
            (generous, 1000, 16, Failed),
            (generous, 299, 0, Passed),
            (generous, 299, 1, Inconclusive),
            (Limit::Percentile(P999, Nanos::seconds(10)), 1000, 0, Inconclusive),
        ] {
            // The histogram rounds a sample up by a thousandth at most.
            let Limit::Percentile(percentile, bound) = limit else { unreachable!() };
            let limit = Limit::Percentile(percentile, bound + Nanos(600));
            assert_eq!(outcome(limit, scheduled, lost), expected, "{limit}, {lost} of {scheduled}");
        }
    }

    #[test]
    fn an_undelivered_message_is_infinitely_late() {
        let max = Limit::Max(Nanos::millis(1));
        assert_eq!([0, 1].map(|lost| outcome(max, 1000, lost)), [Passed, Failed]);
    }

    #[test]
    fn misses_are_counted_up_to_the_limit_whatever_made_them() {
        assert_eq!([2, 3].map(|lost| outcome(Limit::Missed(2), 1000, lost)), [Passed, Failed]);
        let stalled = Ledger { scheduled: 3, late: 3, disturbed: 3, ..Ledger::default() };
        assert_eq!(judge_limit(Limit::Missed(2), &stalled, None, false).outcome, Failed);
    }
}

//! Notes in, ledger and distributions out.
#![cfg(test)]

use proptest::prelude::*;
use triptime_measure::{
    Detail, Heard, Identity, Instant, Join, Ledger, Measurement, Metric, Nanos, Note, Refusal,
    Route, Side, Tally, Timing,
};

const DEADLINE: Nanos = Nanos::millis(3);
const PATIENCE: Nanos = Nanos::seconds(1);

fn heard_at(heard: Heard, timing: Timing) -> Note {
    Note::Heard { heard, from: 0, timing }
}

/// Ten microseconds of work from `micros` on, the last two in the send call.
fn sending(micros: u64) -> Timing {
    let [began, handed_over, ended] = [0, 8, 10].map(|after| Instant::micros(micros + after));
    Timing {
        began,
        handed_over,
        ended,
        stages: [3, 5, 0, 0].map(Nanos::micros),
        ..Timing::default()
    }
}

/// A microsecond of work that ends at `micros`.
fn receiving(micros: u64) -> Timing {
    let (began, ended) = (Instant::micros(micros - 1), Instant::micros(micros));
    Timing {
        began,
        handed_over: ended,
        ended,
        stages: [0, 0, 1, 0].map(Nanos::micros),
        ..Timing::default()
    }
}

fn sent(identity: u64, micros: u64) -> Note {
    let due = Some(Instant::micros(micros));
    Note::Sent { identity: Identity(identity), due, timing: sending(micros) }
}

fn delivered(identity: u64, micros: u64) -> Note {
    let heard = Heard::Delivered { identity: Identity(identity), recovered: false };
    heard_at(heard, receiving(micros))
}

fn refused(identity: u64, micros: u64, cause: Refusal) -> Note {
    heard_at(Heard::Refused { identity: Some(Identity(identity)), cause }, receiving(micros))
}

fn join(route: Route, patience: Nanos) -> Join {
    Join::new(route, patience, Tally::new(DEADLINE, Detail::Distributions))
}

fn joined(mut join: Join, near: &[Note], far: &[Note]) -> Measurement {
    join.add(Side::Far, far.iter().copied());
    join.add(Side::Near, near.iter().copied());
    join.advance(Instant::NEVER);
    join.finish().finish()
}

fn one_way(near: &[Note], far: &[Note]) -> Measurement {
    joined(join(Route::OneWay, PATIENCE), near, far)
}

fn micros(measurement: &Measurement, metric: Metric) -> u64 {
    measurement.metrics[&metric].max().0 / 1000
}

#[test]
fn each_metric_spans_what_the_method_says() {
    let taken_up_late =
        Note::Sent { identity: Identity(1), due: Some(Instant::micros(60)), timing: sending(100) };
    let found = one_way(&[taken_up_late], &[delivered(1, 125)]);
    assert_eq!(micros(&found, Metric::Latency), 25);
    assert_eq!(micros(&found, Metric::SendLag), 40);
    assert_eq!(micros(&found, Metric::SinceDue), 65);
    assert_eq!(micros(&found, Metric::PublisherShare), 50);
    assert_eq!(micros(&found, Metric::SubscriberShare), 17);
    assert_eq!([0, 1, 2].map(|stage| micros(&found, Metric::Stage(stage))), [3, 5, 1]);
}

#[test]
fn every_fate_has_its_own_line() {
    let near = [1, 2, 3, 4].map(|identity| sent(identity, identity * 10_000));
    let finished = Note::Finished { at: Instant::millis(50), unsent: 2 };
    let far = [delivered(1, 13_000), delivered(2, 23_001), refused(3, 30_020, Refusal::BadTag)];
    let found = one_way(&[&near[..], &[finished]].concat(), &far);
    let refused = [(Refusal::BadTag, 1)].into();
    let expected = Ledger {
        scheduled: 6,
        on_time: 1,
        late: 1,
        rejected: 1,
        lost: 1,
        unsent: 2,
        refused,
        ..Ledger::default()
    };
    assert_eq!(found.ledger, expected);
    assert_eq!(found.metrics[&Metric::Latency].count(), 2, "a refused frame is never timed");
}

#[test]
fn a_retransmission_delivers_an_event_once_timed_from_the_event() {
    let recovered = Heard::Delivered { identity: Identity(1), recovered: true };
    let far = [
        refused(1, 120, Refusal::BadTag),
        heard_at(recovered, receiving(2_120)),
        delivered(1, 6_120),
    ];
    let found = one_way(&[sent(1, 100)], &far);
    let Ledger { scheduled, on_time, recovered, rejected, unmatched, .. } = found.ledger;
    assert_eq!([scheduled, on_time, recovered, rejected, unmatched], [1, 1, 1, 0, 1]);
    assert_eq!(micros(&found, Metric::Latency), 2_020);
}

#[test]
fn an_overtaken_event_is_lost_and_a_replayed_one_is_a_duplicate() {
    let far = [delivered(2, 220), refused(1, 230, Refusal::Stale), refused(2, 400, Refusal::Stale)];
    let found = one_way(&[sent(1, 100), sent(2, 200)], &far);
    let Ledger { on_time, lost, rejected, reordered, duplicates, .. } = found.ledger;
    assert_eq!([on_time, lost, rejected, reordered, duplicates], [1, 1, 0, 1, 1]);
}

#[test]
fn an_outlier_is_counted_kept_exactly_and_misses_the_deadline() {
    let two_days = 2 * 86_400_000_000 + 123;
    let found =
        joined(join(Route::OneWay, Nanos::MAX), &[sent(1, 1)], &[delivered(1, 1 + two_days)]);
    assert_eq!((found.ledger.late, micros(&found, Metric::SinceDue)), (1, two_days));
}

#[test]
fn priming_leaves_no_trace() {
    let primed = |identity| Note::Sent {
        identity: Identity(identity),
        due: None,
        timing: sending(identity * 100),
    };
    let far = [refused(9, 50, Refusal::Mismatch), delivered(1, 120), delivered(3, 320)];
    let found = one_way(&[primed(1), primed(2), sent(3, 300)], &far);
    assert_eq!(found.ledger, Ledger { scheduled: 1, on_time: 1, ..Ledger::default() });
}

#[test]
fn a_wrapped_identity_is_not_paired_with_its_namesake() {
    let found = one_way(&[sent(7, 100), sent(7, 500_000)], &[delivered(7, 500_020)]);
    assert_eq!((found.ledger.lost, micros(&found, Metric::Latency)), (1, 20));
}

#[test]
fn a_round_trip_ends_at_the_publisher() {
    let reflected = |identity, micros| {
        heard_at(
            Heard::Delivered { identity: Identity(identity), recovered: false },
            sending(micros),
        )
    };
    let near = [sent(1, 100), delivered(1, 150), sent(2, 200)];
    let found = joined(join(Route::Back, PATIENCE), &near, &[reflected(1, 120), reflected(2, 220)]);
    assert_eq!((found.ledger.on_time, found.ledger.lost), (1, 1));
    assert_eq!((micros(&found, Metric::Latency), micros(&found, Metric::Turnaround)), (50, 8));
    assert_eq!(micros(&found, Metric::Stage(1)), 10, "both legs");
}

#[test]
fn draining_waits_out_the_patience_and_no_longer() {
    let mut join = join(Route::OneWay, PATIENCE);
    join.add(Side::Near, [sent(1, 100), Note::Finished { at: Instant::micros(200), unsent: 0 }]);
    join.advance(Instant::ORIGIN + PATIENCE);
    assert!(!join.is_drained());
    join.advance(Instant::micros(110) + PATIENCE);
    assert!(join.is_drained());
    assert_eq!(join.book().ledger().lost, 1);
}

proptest! {
    #![proptest_config(triptime_testkit::seeded())]

    #[test]
    fn batching_changes_nothing_and_the_ledger_balances(
        delays in prop::collection::vec(prop::option::of(12..1_500_000u64), 1..80),
        batch_micros in 5_000..400_000u64,
    ) {
        let messages = (1..).zip(&delays).map(|(number, delay)| (number, number * 9_000, delay));
        let near: Vec<_> = messages.clone().map(|(number, at, _)| (at, sent(number, at))).collect();
        let far: Vec<_> = messages
            .filter_map(|(number, at, &delay)| Some((at + delay?, delivered(number, at + delay?))))
            .collect();
        let between = |notes: &[(u64, Note)], span: std::ops::Range<u64>| -> Vec<Note> {
            notes.iter().filter(|(at, _)| span.contains(at)).map(|&(_, note)| note).collect()
        };

        let mut batched = join(Route::OneWay, PATIENCE);
        for from in (0..3_000_000).step_by(batch_micros as usize) {
            batched.add(Side::Far, between(&far, from..from + batch_micros));
            batched.add(Side::Near, between(&near, from..from + batch_micros));
            batched.advance(Instant::micros(from + batch_micros));
        }
        let ledger = batched.finish().finish().ledger;
        prop_assert_eq!(&ledger, &one_way(&between(&near, 0..u64::MAX), &between(&far, 0..u64::MAX)).ledger);
        prop_assert_eq!(ledger.scheduled, delays.len() as u64);
        prop_assert_eq!(ledger.scheduled, ledger.delivered() + ledger.lost);
    }
}

//! When planned faults fall, and what each is found to cost.
#![cfg(test)]

use triptime_measure::{
    Detail, FaultKind, Faults, Heard, Identity, Instant, Join, Measurement, Nanos, Note,
    PlannedFault, Refusal, Route, Side, Tally, Timetable, Timing,
};

const DEADLINE: Nanos = Nanos::millis(3);
/// A message is due every so many milliseconds, and arrives one later.
const PERIOD: u64 = 10;

fn fault(what: FaultKind, at: u64, lasts: u64, every: Option<u64>) -> PlannedFault {
    let [at_ns, lasts_ns] = [at, lasts].map(Nanos::millis);
    PlannedFault { what, at_ns, lasts_ns, every_ns: every.map(Nanos::millis) }
}

fn timetable(faults: &[PlannedFault], length: u64) -> Timetable {
    Timetable { length: Nanos::millis(length), faults: Faults::new(faults), ..Timetable::default() }
}

#[derive(Clone, Copy)]
enum Fate {
    Delivered,
    Unheard,
    WithoutKey,
}

/// Sends messages for `length` milliseconds. `fate_at` says what becomes of the one that is due then.
fn measure(faults: &[PlannedFault], length: u64, fate_at: impl Fn(u64) -> Fate) -> Measurement {
    let outages = timetable(faults, length).outages(Instant::ORIGIN);
    let tally = Tally::new(DEADLINE, Detail::Distributions);
    let mut join =
        Join::new(Route::OneWay, Nanos::seconds(1), tally).with_faults(outages, DEADLINE);
    for due in (0..length).step_by(PERIOD as usize) {
        let [sent, arrived] = [due, due + 1].map(|millis| {
            let at = Instant::millis(millis);
            Timing { began: at, handed_over: at, ended: at, ..Timing::default() }
        });
        let identity = Identity(due);
        join.add(Side::Near, [Note::Sent { identity, due: Some(sent.began), timing: sent }]);
        let heard = match fate_at(due) {
            Fate::Delivered => Heard::Delivered { identity, recovered: false },
            Fate::WithoutKey => {
                Heard::Refused { identity: Some(identity), cause: Refusal::UnknownKey }
            }
            Fate::Unheard => continue,
        };
        join.add(Side::Far, [Note::Heard { heard, from: 0, timing: arrived }]);
        join.advance(sent.began);
    }
    join.advance(Instant::NEVER);
    join.finish().finish()
}

/// For each fault: its times, missed, for want of a key, unrecovered, and longest recovery in milliseconds.
fn tolls(found: &Measurement) -> Vec<[u64; 5]> {
    assert!(found.ledger.is_balanced());
    let tolls = found.tolls.iter();
    tolls
        .map(|toll| {
            [
                toll.times,
                toll.missed,
                toll.for_want_of_key,
                toll.unrecovered,
                toll.recovery.max().0 / 1_000_000,
            ]
        })
        .collect()
}

#[test]
fn a_soak_that_starts_again_keeps_the_times_of_the_faults_that_are_left() {
    let faults = [
        fault(FaultKind::LinkDown, 1000, 100, Some(3000)),
        fault(FaultKind::SubscriberRestart, 2000, 0, None),
        fault(FaultKind::KeyServerDown, 6000, 500, None),
    ];
    let [starts_in, elapsed] = [50, 4500].map(Nanos::millis);
    let outages =
        Timetable { starts_in, elapsed, ..timetable(&faults, 13_500) }.outages(Instant::ORIGIN);
    let found = Vec::from_iter(outages.map(|outage| (outage.row, outage.span.start)));
    // The one at 13 s has no whole period left.
    assert_eq!(
        found,
        [(2, 1550), (0, 2550), (0, 5550)].map(|(row, at)| (row, Instant::millis(at)))
    );
}

#[test]
fn each_restart_costs_the_time_that_the_relay_is_off_and_then_the_wait_for_its_key() {
    let restarts = [fault(FaultKind::SubscriberRestart, 500, 200, Some(1000))];
    let found = measure(&restarts, 30_500, |due| match due % 1000 {
        500..700 => Fate::Unheard,
        700..740 => Fate::WithoutKey,
        // A loss that has nothing to do with it.
        900 => Fate::Unheard,
        _ => Fate::Delivered,
    });
    assert_eq!(tolls(&found), [[30, 30 * 24, 30 * 4, 0, 41]]);
    assert_eq!((found.ledger.keyless, found.tolls[0].recovery.count()), (30 * 4, 30));
}

#[test]
fn keys_that_run_out_just_after_the_server_is_back_put_the_recovery_off() {
    let outage = [fault(FaultKind::KeyServerDown, 1000, 2000, None)];
    let found = measure(&outage, 5000, |due| {
        if (3200..3500).contains(&due) { Fate::WithoutKey } else { Fate::Delivered }
    });
    assert_eq!(tolls(&found), [[1, 30, 30, 0, 501]]);
}

#[test]
fn a_restart_during_an_outage_is_charged_with_the_wait_and_one_without_an_end_is_not_called_recovered()
 {
    let faults = [
        fault(FaultKind::KeyServerDown, 1000, 3000, None),
        fault(FaultKind::SubscriberRestart, 2000, 0, None),
    ];
    let without_key = |until: u64| {
        tolls(&measure(&faults, 6000, |due| {
            if (2000..until).contains(&due) { Fate::WithoutKey } else { Fate::Delivered }
        }))
    };
    assert_eq!(without_key(4400), [[1, 0, 0, 0, 401], [1, 240, 240, 0, 2401]]);
    assert_eq!(without_key(6000), [[1, 0, 0, 1, 0], [1, 400, 400, 1, 0]]);
}

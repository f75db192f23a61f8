//! Observations in, outcomes and causes out.
#![cfg(test)]

use triptime_judge::{Observation, judge};
use triptime_measure::{LateBy, Ledger, Refusal, Workload};
use triptime_results::Cause;
use triptime_results::DeadlineOutcome::{Met, MetApartFromHost, Missed, Undecided};

/// 400 messages in time on a bare link, and then whatever `change` makes of them.
fn cell(change: impl FnOnce(&mut Observation)) -> Observation {
    let ledger = Ledger { scheduled: 400, ..Ledger::default() };
    let mut cell =
        Observation { ledger, shows_stalls: true, is_bare: true, ..Observation::default() };
    change(&mut cell);
    let ledger = &mut cell.ledger;
    ledger.late += ledger.disturbed + ledger.late_by.explained();
    ledger.on_time = ledger.scheduled - ledger.late - ledger.lost - ledger.rejected - ledger.unsent;
    assert!(ledger.is_balanced());
    cell
}

/// So many messages were late for no known reason, in so many episodes.
fn unexplained(late: u64, episodes: u64, is_bare: bool) -> Observation {
    cell(|cell| {
        cell.ledger.late = late;
        cell.ledger.late_by.unexplained_episodes = episodes;
        cell.is_bare = is_bare;
    })
}

fn late_by(disturbed: u64, change: impl FnOnce(&mut LateBy)) -> Observation {
    cell(|cell| {
        cell.ledger.disturbed = disturbed;
        change(&mut cell.ledger.late_by);
    })
}

fn overloaded(ends: f64, line: f64, path: f64) -> Observation {
    cell(|cell| cell.overload = Some(Workload { ends, line, path }))
}

#[test]
fn a_profile_is_judged_on_the_messages_that_the_host_left_alone() {
    let lost_in_a_stall = cell(|cell| (cell.ledger.disturbed, cell.ledger.lost) = (300, 1));
    let starved = |stalled_share| Observation { stalled_share, ..overloaded(1.2, 0.0, 0.0) };
    for (why, cell, expected) in [
        ("all in time", cell(|_| {}), Met),
        ("only stalls", late_by(7, |_| {}), MetApartFromHost),
        ("half were left alone", late_by(200, |_| {}), MetApartFromHost),
        ("under half were", late_by(201, |_| {}), Undecided),
        ("one of its own among stalls", late_by(50, |late| late.ends = 1), Missed),
        ("a loss is never excused", lost_in_a_stall, Missed),
        ("isolated, on a bare link", unexplained(7, 1, true), Undecided),
        ("isolated, on a path", unexplained(7, 1, false), Missed),
        ("again and again", unexplained(8, 8, true), Missed),
        ("one long episode", unexplained(41, 1, true), Missed),
        ("stored without any blame", unexplained(1, 0, true), Missed),
        (
            "stalls cannot be seen",
            Observation { shows_stalls: false, ..unexplained(7, 1, false) },
            Undecided,
        ),
        ("a growing backlog, however long the deadline", starved(0.1), Missed),
        ("a backlog from the host's taking the core", starved(0.3), Undecided),
    ] {
        // No control, however bad or good, changes the outcome.
        for control in [None, Some(self::cell(|_| {})), Some(unexplained(400, 400, false))] {
            let (outcome, cause) = judge(&cell, control.as_ref());
            assert_eq!((outcome, cause.is_some()), (expected, expected == Missed), "{why}");
        }
    }
}

#[test]
fn the_control_decides_the_cause() {
    let fine = || Some(cell(|_| {}));
    let jittery = |late| unexplained(late, late, false);
    let slow_ends = || late_by(20, |late| late.ends = 8);
    let slow_gateway = || late_by(20, |late| late.path_elements = 8);
    let lossy = |line_load| cell(|cell| (cell.ledger.lost, cell.line_load) = (8, line_load));
    let without_key = cell(|cell| {
        cell.ledger.rejected = 8;
        cell.ledger.refused.insert(Refusal::UnknownKey, 8);
    });
    let mut sent_again = jittery(8);
    sent_again.ledger.link_drops = 9;
    for (why, cell, control, expected) in [
        ("slow cryptography", slow_ends(), fine(), Cause::Security),
        ("even once", late_by(0, |late| late.ends = 1), fine(), Cause::Security),
        ("slow without it too", slow_ends(), Some(slow_ends()), Cause::Processor),
        ("slow, and unprotected", slow_ends(), None, Cause::Processor),
        ("a shared core", late_by(0, |late| late.shared_core = 3), fine(), Cause::Processor),
        ("a slow tunnel", slow_gateway(), fine(), Cause::Security),
        ("a slow gateway", slow_gateway(), Some(slow_gateway()), Cause::Path),
        ("jitter", jittery(10), Some(jittery(6)), Cause::Path),
        ("far more than the control", jittery(196), Some(jittery(24)), Cause::Security),
        ("a slow line", Observation { line_time: 0.9, ..jittery(24) }, None, Cause::Line),
        ("loss", lossy(0.5), fine(), Cause::Loss),
        ("loss from a full queue", lossy(0.99), fine(), Cause::Line),
        ("a late retransmission", late_by(0, |late| late.retransmission = 2), fine(), Cause::Loss),
        ("TCP's retransmissions", sent_again, None, Cause::Loss),
        ("no key", without_key, fine(), Cause::Keys),
        ("a saturated line", overloaded(0.1, 1.2, 0.0), fine(), Cause::Line),
        ("overloaded by signing", overloaded(1.2, 0.5, 0.0), fine(), Cause::Security),
        (
            "overloaded anyway",
            overloaded(1.2, 0.0, 0.0),
            Some(overloaded(1.1, 0.0, 0.0)),
            Cause::Processor,
        ),
        ("overloaded gateways", overloaded(0.1, 0.0, 1.2), None, Cause::Path),
    ] {
        assert_eq!(judge(&cell, control.as_ref()), (Missed, Some(expected)), "{why}");
    }
}

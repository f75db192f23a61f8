//! A test's results in, its answers out.
#![cfg(test)]

use triptime_judge::{Choice, choices};
use triptime_measure::{Ledger, Nanos};
use triptime_plugin::{SecurityProperties, Value};
use triptime_results::{
    Answer, Cause, Cell, Comparison, DeadlineOutcome, Found, Status, Test, Verdict,
};

/// A standard profile with 128-bit tags and keys, which met 3 ms and costs so many microseconds.
fn profile(name: &str, micros: i64) -> Cell {
    let cost = micros * 1000;
    Cell {
        id: name.into(),
        profile: Some(name.into()),
        status: Status::Ok,
        security_properties: Some(SecurityProperties {
            standard: Some("a standard".into()),
            tag_bits: Some(128),
            key_bits: Some(128),
            ..SecurityProperties::default()
        }),
        ledger: Ledger { scheduled: 100, on_time: 100, ..Ledger::default() },
        verdict: Some(Verdict::raw(Nanos::millis(3), true, None)),
        overhead: Some(Comparison {
            control: "none".into(),
            p50_ns: cost,
            ci95_ns: [cost - 1000, cost + 1000],
            resolved: true,
            control_p50_ns: Nanos::micros(5),
            rounds: 32,
        }),
        ..Cell::default()
    }
}

fn with(mut cell: Cell, change: impl FnOnce(&mut Cell)) -> Cell {
    change(&mut cell);
    cell
}

fn security_properties(cell: Cell, change: impl FnOnce(&mut SecurityProperties)) -> Cell {
    with(cell, |cell| change(cell.security_properties.as_mut().unwrap()))
}

fn ended(cell: Cell, outcome: DeadlineOutcome, cause: Option<Cause>) -> Cell {
    with(cell, |cell| {
        (cell.ledger.on_time, cell.ledger.late) = (96, 4);
        cell.ledger.disturbed = if outcome == DeadlineOutcome::MetApartFromHost { 4 } else { 0 };
        cell.verdict =
            cell.verdict.take().map(|verdict| Verdict { met: false, outcome, cause, ..verdict });
    })
}

fn answers(cells: &[Cell]) -> Vec<Answer> {
    choices(&Test::default(), &Vec::from_iter(cells), 128).iter().map(Choice::answer).collect()
}

fn answer(cells: &[Cell]) -> Answer {
    let [only] = answers(cells).try_into().unwrap();
    only
}

#[test]
fn equivalent_profiles_come_in_an_order_that_no_timing_decides() {
    let expected = ["required", "long-tag", "long-key", "a", "b", "more-octets"];
    for shift in 0..expected.len() {
        let cost = |place: usize| 2 + 5 * ((place + shift) % expected.len()) as i64;
        let mut cells = [
            with(profile("more-octets", cost(0)), |cell| cell.added_bytes = Some(1.0)),
            profile("b", cost(1)),
            profile("a", cost(2)),
            security_properties(profile("long-key", cost(3)), |properties| {
                properties.key_bits = Some(256)
            }),
            security_properties(profile("long-tag", cost(4)), |properties| {
                properties.tag_bits = Some(256)
            }),
            security_properties(profile("required", cost(5)), |properties| {
                properties.required = true
            }),
        ];
        cells.rotate_left(shift);
        assert_eq!(answer(&cells).choose, expected);
    }
}

#[test]
fn a_cost_counts_once_it_is_more_than_a_hundredth_of_the_deadline_above_the_cheapest() {
    let chosen = |micros| answer(&[profile("cheap", 10), profile("a", micros)]).choose;
    assert_eq!(chosen(42), ["a", "cheap"]);
    assert_eq!(chosen(43), ["cheap"]);
}

#[test]
fn only_a_profile_that_is_standard_strong_and_not_missed_is_chosen() {
    let cells = [
        with(profile("weak", 1), |cell| cell.weak = Some("it is".into())),
        security_properties(profile("short", 1), |properties| properties.tag_bits = Some(64)),
        security_properties(profile("private", 1), |properties| properties.standard = None),
        ended(profile("missed", 1), DeadlineOutcome::Missed, Some(Cause::Security)),
        with(profile("overloaded", 1), |cell| cell.status = Status::Overloaded),
        with(profile("failed", 1), |cell| cell.status = Status::Failed),
        with(profile("uncosted", 1), |cell| cell.overhead = None),
        ended(profile("stalled", 500), DeadlineOutcome::MetApartFromHost, None),
        ended(profile("undecided", 500), DeadlineOutcome::Undecided, None),
    ];
    let Answer { choose, text, among, .. } = answer(&cells);
    assert_eq!((choose, among.len()), (vec!["stalled".into(), "undecided".into()], 9));
    assert_eq!(
        text,
        "Choose stalled. It met the deadline of 3 ms, apart from 4 of 100 messages that stalls of the \
         host made late. Equivalent in cost: undecided. Could not be compared: failed; uncosted."
    );
}

#[test]
fn a_saturated_line_or_a_lossy_link_is_named_and_the_host_is_not() {
    let saturated =
        with(ended(profile("mac", 1), DeadlineOutcome::Missed, Some(Cause::Line)), |cell| {
            (cell.status, cell.line_load) = (Status::Overloaded, Some(1.24));
        });
    assert_eq!(
        answer(&[saturated]).text,
        "No standard profile met the deadline. mac could not keep up: the line was offered 124 % of \
         what it can carry."
    );
    let mut lossy = ended(profile("mac", 1), DeadlineOutcome::Missed, Some(Cause::Loss));
    lossy.link_loss = Some(0.021);
    assert!(
        answer(&[lossy]).text.ends_with("4 of 100 messages: the link lost 2.1 % of its frames.")
    );
}

#[test]
fn a_circumstance_makes_settings_and_is_never_chosen() {
    let under = |name: &str, circumstances: &[(&str, &str)]| {
        with(profile(name, 1), |cell| {
            cell.setting
                .0
                .extend(circumstances.iter().map(|&(key, value)| (key.into(), value.into())));
        })
    };
    let found = answers(&[
        under("tunnel", &[("size", "100")]),
        under("tls-full", &[("size", "100"), ("resumption", "0")]),
        under("tls-resumed", &[("size", "100"), ("resumption", "1")]),
        under("tunnel-large", &[("size", "1400")]),
    ]);
    let found = Vec::from_iter(
        found.iter().map(|choice| format!("{}: {}", choice.setting, choice.choose.join(" "))),
    );
    assert_eq!(
        found,
        [
            "size=100 resumption=0: tls-full tunnel",
            "size=100 resumption=1: tls-resumed tunnel",
            "size=1400: tunnel-large"
        ]
    );
}

#[test]
fn after_a_search_the_highest_limits_are_equivalent_and_the_bottleneck_is_named() {
    let searched = |name: &str, holds: i64| {
        with(profile(name, 1), |cell| {
            cell.overhead = None;
            cell.found = Some(Found {
                key: "streams".into(),
                holds: Some(Value::Integer(holds)),
                fails: Some(Value::Integer(holds + 1)),
                bottleneck: Some(Cause::Line),
                repeated: 0,
                trials: Vec::new(),
            });
        })
    };
    let Answer { choose, text, .. } =
        answer(&[searched("a", 30), searched("b", 39), searched("c", 40)]);
    assert_eq!(choose, ["b", "c"]);
    assert!(text.contains("with 39 streams. With 40 streams, the line is full."), "{text}");
    assert!(text.contains("Equivalent in capacity: c."), "{text}");
}

//! Outages, restarts, late frames and copies, one case at a time.

use serde_json::{Value, json};

use crate::frames::{
    ETHERNET, Record, at_micros, goose, pcap, pcapng, samples, with_hsr, with_prp,
};
use crate::{only_stream, survey};

/// A merging unit at 4000 samples a second. Its samples are numbered from the capture's start.
fn sample(number: u64) -> Record {
    at_micros(number * 250, samples(&[("MU", (number % 4000) as u16)]))
}

fn stream_of(records: impl IntoIterator<Item = Record>) -> Value {
    only_stream(&pcap(1, &Vec::from_iter(records)))
}

#[test]
fn an_outage_of_any_length_is_counted_and_does_not_lower_the_rate() {
    for first in [100, 3900] {
        for missing in [1, 1999, 2000, 3970, 3999, 4000, 4001, 8000, 2_400_123] {
            let numbers = (first..first + 60).chain(first + 60 + missing..first + 120 + missing);
            let stream = stream_of(numbers.map(sample));
            assert_eq!(stream["faults"], json!({ "skipped_samples": missing }), "from {first}");
            assert_eq!(stream["offered_per_s"], 4000.0);
        }
    }
}

#[test]
fn a_capture_that_stalls_or_a_publisher_that_pauses_has_lost_nothing() {
    let paused = |number: u64| {
        at_micros(number * 250 + if number < 500 { 0 } else { 700_000 }, sample(number).octets)
    };
    assert_eq!(stream_of((0..1000).map(paused))["faults"], json!({}));
    // Windows stamps frames with a clock that ticks 64 times a second.
    let coarse = |number: u64| at_micros(number * 250 / 15_625 * 15_625, sample(number).octets);
    let stream = stream_of((0..6000).chain(11_000..16_000).map(coarse));
    assert_eq!(stream["faults"], json!({ "skipped_samples": 5000 }));
    assert_eq!(stream["offered_per_s"], 4000.0);
}

#[test]
fn a_count_that_wraps_elsewhere_than_at_each_second_is_followed() {
    for wrap in [80, 9600, 65_536] {
        let counted =
            |number: u64| at_micros(number * 250, samples(&[("MU", (number % wrap) as u16)]));
        let numbers = (60_000..70_000).filter(|number| !(66_000..66_007).contains(number));
        assert_eq!(
            stream_of(numbers.map(counted))["faults"],
            json!({ "skipped_samples": 7 }),
            "{wrap}"
        );
    }
}

#[test]
fn a_late_sample_is_not_skipped_and_a_repeated_one_is_a_duplicate() {
    let faults = |counts: &[u16]| {
        let numbers = (3900..3998).chain(counts.iter().copied()).chain(3..100);
        let timed = |(place, count): (u64, u16)| at_micros(place * 250, samples(&[("MU", count)]));
        stream_of((0u64..).zip(numbers).map(timed))["faults"].take()
    };
    assert_eq!(faults(&[3998, 0, 3999, 1, 2]), json!({ "reordered": 1 }));
    assert_eq!(faults(&[3998, 3999, 0, 3999, 1, 2]), json!({ "duplicates": 1 }));
    assert_eq!(faults(&[3998, 3999, 0, 1, 0, 2]), json!({ "duplicates": 1 }));
}

#[test]
fn a_merging_unit_that_restarts_has_skipped_nothing() {
    for (last, silence) in [(900, 0), (3100, 0), (900, 7_300_000)] {
        let again =
            (0..500).map(|count| at_micros((last + count) * 250 + silence, sample(count).octets));
        assert_eq!(
            stream_of((500..last).map(sample).chain(again))["faults"],
            json!({ "restarts": 1 })
        );
    }
}

#[test]
fn each_svid_in_a_frame_is_a_stream() {
    let both = |count: u16| {
        let asdus = [("LEFT", count), ("RIGHT", count)];
        at_micros(u64::from(count) * 250, samples(&asdus[..if count == 9 { 1 } else { 2 }]))
    };
    let found = survey(&pcap(1, &Vec::from_iter((0..20).map(both))));
    let brief = |stream: &Value| json!([stream["name"], stream["frames"], stream["faults"]]);
    assert_eq!(
        json!([brief(&found["streams"][0]), brief(&found["streams"][1])]),
        json!([["LEFT", 20, {}], ["RIGHT", 19, { "skipped_samples": 1 }]])
    );
}

#[test]
fn two_copies_count_once_and_each_lans_losses_are_told_apart_from_the_captures_edges() {
    for (protocol, mark) in [("PRP", with_prp as fn(_, _, _) -> _), ("HSR", with_hsr)] {
        // LAN B is 24 samples behind, across the wrap. The capture cuts both LANs at one time.
        let copy = |lan: u16, number: u64| Record {
            interface: lan.into(),
            ..at_micros(
                number * 250 + u64::from(lan) * 6010,
                mark(sample(number).octets, lan, number as u16),
            )
        };
        let on_a = (3950..4100)
            .filter(|number| ![3999, 4000, 4050].contains(number))
            .map(|number| copy(0, number));
        let on_b = (3926..4076)
            .filter(|number| ![3990, 4050].contains(number))
            .map(|number| copy(1, number));
        let stream = only_stream(&pcapng(ETHERNET, &[], &Vec::from_iter(on_a.chain(on_b))));
        assert_eq!(stream["faults"], json!({ "skipped_samples": 1 }));
        assert_eq!((&stream["frames"], &stream["offered_per_s"]), (&json!(173), &json!(4000.0)));
        assert_eq!(
            stream["redundancy"],
            json!({ "protocol": protocol, "frames": { "A": 147, "B": 148 }, "lost": { "A": 2, "B": 1 } })
        );
    }
}

#[test]
fn a_capture_of_one_lan_says_nothing_of_the_other() {
    let on_a =
        |number: u64| at_micros(number * 250, with_prp(sample(number).octets, 0, number as u16));
    assert_eq!(stream_of((0..50).map(on_a))["redundancy"]["lost"], json!({}));
}

#[test]
fn a_relay_that_restarts_is_followed_whatever_its_clock_says() {
    let before =
        (0..3).map(|second| at_micros(second * 1_000_000, goose(70, 9 + second as u32, 5000)));
    for (silence, clock, expiries) in [(30, 4, Some(1)), (30, 9000, Some(1)), (1, 4, None)] {
        let after = [(1, 0, 0), (1, 1, 0), (2, 0, 2), (2, 1, 2)].into_iter().zip(2 + silence..);
        let after = after.map(|((st_num, sq_num, changed), second)| {
            at_micros(second * 1_000_000, goose(st_num, sq_num, clock + changed))
        });
        let stream = stream_of(before.clone().chain(after));
        let faults = &stream["faults"];
        assert_eq!(
            json!([
                faults["restarts"],
                faults["expiries"],
                faults["reordered"],
                stream["counts"]["events"]
            ]),
            json!([1, expiries, null, 1])
        );
    }
}

#[test]
fn a_late_or_replayed_goose_frame_is_neither_a_loss_nor_a_restart() {
    let faults = |counters: &[(u32, u32)]| {
        let timed = |(place, &(st_num, sq_num)): (u64, &(u32, u32))| {
            at_micros(place * 4000, goose(st_num, sq_num, st_num.into()))
        };
        stream_of((0u64..).zip(counters).map(timed))["faults"].take()
    };
    assert_eq!(faults(&[(8, 5), (9, 1), (9, 0), (9, 2)]), json!({ "reordered": 1 }));
    assert_eq!(faults(&[(8, 5), (10, 0), (9, 0), (10, 1)]), json!({ "reordered": 1 }));
    assert_eq!(faults(&[(8, 5), (8, 6), (8, 5), (8, 7)]), json!({ "duplicates": 1 }));
    assert_eq!(
        faults(&[(8, 5), (10, 0), (10, 3)]),
        json!({ "skipped_events": 1, "skipped_frames": 2 })
    );
}

#[test]
fn an_outage_does_not_lower_the_rate_of_events() {
    let event = |number: u32| {
        at_micros(
            u64::from(number) * 10_000 + if number < 100 { 0 } else { 60_000_000 },
            goose(1 + number, 0, number.into()),
        )
    };
    let offered = stream_of((0..200).map(event))["offered_per_s"].as_f64().unwrap();
    assert!((offered - 100.0).abs() < 1.0, "{offered}");
}

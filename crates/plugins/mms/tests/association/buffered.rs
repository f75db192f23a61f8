//! Buffered and segmented reports.

use proptest::prelude::*;
use triptime_stream::{Progress, Role};
use triptime_wire::data::Value;
use triptime_wire::mms::AccessError;

use crate::pair::{Cell, Pair, message, pdus};
use crate::services::{Device, LD};

/// What can happen to a subscription.
#[derive(Clone, Copy, Debug)]
enum Happening {
    Changes(u64),
    /// The two ends get one turn each.
    Turn,
    /// The association is lost, with all but so many of the PDUs that were on their way.
    Cut(usize),
}

fn happening() -> impl Strategy<Value = Happening> {
    prop_oneof![
        2 => (1..12u64).prop_map(Happening::Changes),
        6 => Just(Happening::Turn),
        1 => (0..6usize).prop_map(Happening::Cut),
    ]
}

/// The octets of the first so many TPKTs.
fn first_packets(stream: &[u8], count: usize) -> usize {
    let length_at = |at: usize| {
        Some(at + usize::from(u16::from_be_bytes(*stream.get(at + 2..)?.first_chunk()?)))
    };
    std::iter::successors(Some(0), |&at| length_at(at)).take(count + 1).last().unwrap_or(0)
}

fn report(cell: &Cell, pair: &mut Pair<'_>, number: u64) {
    cell.announce(message(number));
    pair.initiate(Role::Server, message(number));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, ..triptime_testkit::seeded() })]

    #[test]
    fn every_event_is_delivered_once_or_follows_an_overflow_that_is_declared(
        happenings in prop::collection::vec(happening(), 1..60),
        buffer in 1..30u64,
        size in prop::sample::select(vec!["100", "1500"]),
    ) {
        let cell = Cell::new(&[
            ("reporting", "buffered"), ("report_buffer", &buffer.to_string()), ("size", size), ("max_pdu_size", "512"),
        ]);
        let (mut pair, mut sent, mut heard) = (cell.call(0), 0, Vec::new());
        // With each delivery, how many events there had been by then.
        let mut note = |found: Vec<Progress>, sent: u64| heard.extend(found.into_iter().map(|found| (found, sent)));
        for happening in happenings {
            match happening {
                Happening::Changes(count) => {
                    (sent..sent + count).for_each(|number| report(&cell, &mut pair, number));
                    sent += count;
                }
                Happening::Turn => {
                    pair.serve().unwrap();
                    note(pair.hear().unwrap(), sent);
                }
                Happening::Cut(kept) => {
                    pair.down.truncate(first_packets(&pair.down, kept));
                    note(pair.hear().unwrap(), sent);
                    drop(pair);
                    pair = cell.call(0);
                }
            }
        }
        note(pair.settle().unwrap(), sent);

        let mut next = 0;
        for (progress, sent_by_then) in heard {
            match progress {
                Progress::Part => continue,
                Progress::Whole(identity) => prop_assert_eq!(identity, message(next)),
                Progress::WholeAfterOverflow(identity) => {
                    let number = identity.0 - message(0).0;
                    prop_assert!(number > next && sent_by_then - number >= buffer, "{} after {}", number, next);
                    next = number;
                }
            }
            next += 1;
        }
        prop_assert_eq!(next, sent);
    }
}

#[test]
fn a_long_report_comes_in_segments_that_each_fit_the_client() {
    for reporting in ["unbuffered", "buffered"] {
        for (size, max_pdu, segments) in
            [(512, 512, 1), (513, 512, 2), (3000, 1000, 4), (65_000, 512, 170)]
        {
            let [size, limit] = [size, max_pdu].map(|octets: usize| octets.to_string());
            let cell =
                Cell::new(&[("reporting", reporting), ("size", &size), ("max_pdu_size", &limit)]);
            let mut pair = cell.call(0);
            pair.settle().unwrap();
            report(&cell, &mut pair, 7);
            assert!(pdus(&pair.down).iter().all(|pdu| pdu.len() <= max_pdu));
            let expected =
                [vec![Progress::Part; segments - 1], vec![Progress::Whole(message(7))]].concat();
            assert_eq!(pair.settle().unwrap(), expected, "{reporting} {size}");
        }
    }
}

#[test]
fn each_client_has_its_own_place_in_the_backlog_which_goes_in_batches() {
    let cell = Cell::new(&[("reporting", "buffered"), ("clients", "2")]);
    let mut present = cell.call(0);
    present.settle().unwrap();
    (0..1000).for_each(|number| report(&cell, &mut present, number));
    let all = Vec::from_iter((0..1000).map(|number| Progress::Whole(message(number))));
    assert_eq!(present.settle().unwrap(), all);

    let (mut late, mut heard) = (cell.call(1), Vec::new());
    while heard.len() < all.len() {
        late.serve().unwrap();
        assert!(late.down.len() < 32_000);
        heard.extend(late.hear().unwrap());
    }
    assert_eq!(heard, all);
}

#[test]
fn a_purge_empties_the_buffer_and_an_unknown_entry_is_refused() {
    let device = Device::default();
    let mut client = device.client(&[]);
    let mut set =
        |attribute: &str, value| client.write(LD, &format!("LLN0$BR$brcb02${attribute}"), value);
    let entry = |number: u64| Value::OctetString(number.to_be_bytes().into());
    (1..=3).for_each(|count| device.change(count, 8));
    assert_eq!(
        [2, 4].map(|number| set("EntryID", entry(number))),
        [Ok(()), Err(AccessError::VALUE_INVALID)]
    );
    assert_eq!(set("PurgeBuf", Value::Boolean(true)), Ok(()));
    assert_eq!(set("EntryID", entry(2)), Err(AccessError::VALUE_INVALID));
    device.change(4, 8);
    assert_eq!(set("RptEna", Value::Boolean(true)), Ok(()));
    assert_eq!(set("EntryID", entry(4)), Err(AccessError::TEMPORARILY_UNAVAILABLE));
    assert_eq!(client.read(LD, "LLN0$BR$brcb02$EntryID"), Ok(entry(4)));
    assert_eq!(
        Vec::from_iter(client.reports.iter().map(|report| &report.first)),
        [&Value::Integer(4)]
    );
}

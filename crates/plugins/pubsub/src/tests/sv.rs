use triptime_measure::{Heard, Nanos, Refusal};
use triptime_plugin::keys::RATE;
use triptime_wire::envelope::Envelope;
use triptime_wire::sv::{Asdu, Pdu};

use super::{ADDRESSES, HMAC, Pair, SV, delivered, refused};

fn pdu(frame: &[u8]) -> &[u8] {
    Envelope::decode(&frame[ADDRESSES..]).unwrap().pdu()
}

fn asdus(frame: &[u8]) -> Vec<Asdu<'_>> {
    Pdu::decode(pdu(frame)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn each_profile_has_its_rate_and_counts_up_to_its_wrap() {
    for (profile, rate, each, wrap) in [
        ("9-2le-50", 4000, 1, 4000),
        ("9-2LE-60", 4800, 1, 4800),
        ("9-2le-metering-50", 1600, 8, 12_800),
        ("9-2le-metering-60", 1920, 8, 15_360),
        ("61869-9", 2400, 2, 4800),
        ("61869-9-metering", 2400, 6, 14_400),
        ("61869-9-dc", 96_000, 1, 9600),
    ] {
        let mut pair = Pair::new(SV, &[("sv_profile", profile)]);
        assert_eq!(pair.setup.params.find(&RATE), Some(f64::from(rate)));
        for sample in (0..wrap + 3 * each).step_by(each as usize) {
            let frame = pair.change();
            let counts: Vec<_> = asdus(&frame).iter().map(|asdu| u64::from(asdu.smp_cnt)).collect();
            assert_eq!(counts, Vec::from_iter(sample % wrap..sample % wrap + each), "{profile}");
            assert_eq!(
                pair.hear(&frame),
                delivered((sample / wrap) << 16 | (sample % wrap)),
                "{profile}"
            );
        }
    }
}

#[test]
fn a_count_that_goes_back_is_refused_until_it_could_have_gone_round() {
    let mut pair = Pair::new(SV, &[HMAC]);
    let (old, last) = (pair.change(), pair.change());
    assert_eq!(pair.hear(&last), delivered(1));
    assert_eq!(
        [pair.hear(&last), pair.hear(&old)],
        [refused(1, Refusal::Duplicate), refused(0, Refusal::Stale)]
    );

    let after_an_outage = (2..=3000).map(|_| pair.change()).last().unwrap();
    assert_eq!(pair.hear(&after_an_outage), refused(3000, Refusal::Stale));
    pair.clock.advance(Nanos::millis(500));
    assert_eq!(pair.hear(&after_an_outage), delivered(3000));
}

#[test]
fn a_message_of_many_streams_arrives_with_its_last_frame_or_not_at_all() {
    let mut pair = Pair::new(SV, &[HMAC, ("streams", "3")]);
    let [whole, maimed, next] = [(); 3].map(|()| pair.publish());
    let names: Vec<_> = whole.iter().map(|frame| asdus(frame)[0].sv_id).collect();
    assert_eq!(names, [b"TTMU000000", b"TTMU000001", b"TTMU000002"]);

    let heard: Vec<_> =
        whole.iter().chain(&maimed[1..]).chain(&next).map(|frame| pair.hear(frame)).collect();
    let [first, part] = [true, false].map(|is_first| Some(Heard::Part { is_first }));
    assert_eq!(heard, [first, part, delivered(0), first, part, first, part, delivered(2)]);
}

#[test]
fn a_pdu_has_exactly_the_size_that_was_asked_for() {
    for (profile, least) in [("9-2le-50", 100), ("61869-9", 195), ("9-2le-metering-50", 755)] {
        for size in least..=1492 {
            let mut pair = Pair::new(SV, &[("sv_profile", profile), ("size", &size.to_string())]);
            let frame = pair.change();
            assert_eq!((pdu(&frame).len(), pair.hear(&frame)), (size, delivered(0)), "{profile}");
            assert!(asdus(&frame).iter().all(|asdu| asdu.samples.len() >= 64));
        }
    }
}

#[test]
fn the_three_phases_are_balanced_and_a_cycle_has_eighty_samples() {
    let mut pair = Pair::new(SV, &[]);
    let currents: Vec<[i32; 3]> = (0..81)
        .map(|_| {
            let frame = pair.change();
            [0, 8, 16].map(|at| {
                i32::from_be_bytes(*asdus(&frame)[0].samples[at..].first_chunk().unwrap())
            })
        })
        .collect();
    assert!(currents.iter().all(|phases| phases.iter().sum::<i32>().abs() < 3));
    assert_eq!((currents[20][0], currents[80]), (565_685, currents[0]));
}

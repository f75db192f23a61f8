use triptime_framing::ethernet::Frame;
use triptime_measure::{Clock, Heard, Identity, Nanos, Refusal, Stopwatch, VirtualClock};
use triptime_plugin::Objection;
use triptime_wire::envelope::Envelope;
use triptime_wire::extension::{Extension, Layout};
use triptime_wire::goose::{Counter, Pdu};

use super::{GOOSE, HMAC, Pair, delivered, refused, resolve};
use crate::content::Content;
use crate::goose::Publishing;
use crate::service::{Direction, Publication};

impl Pair {
    /// Puts the publisher's counters here, in a state that has just begun.
    fn set_counters(&mut self, st_num: u32, sq_num: u32) {
        let Content::Goose(settings) = &self.settings.content else { unreachable!() };
        let mut publishing = Publishing::new(settings, 0, Direction::Out);
        publishing.advance(&Stopwatch::polling(&self.clock, self.clock.now()));
        (publishing.st_num, publishing.sq_num) = (Counter(st_num), Counter(sq_num));
        self.outlet.publication = Box::new(publishing);
    }
}

fn envelope(frame: &[u8]) -> Envelope<'_> {
    Envelope::decode(Frame::decode(frame).unwrap().body).unwrap()
}

fn pdu(frame: &[u8]) -> Pdu<'_> {
    Pdu::decode(envelope(frame).pdu()).unwrap()
}

#[test]
fn retransmissions_double_up_to_max_time_and_promise_twice_the_gap() {
    let mut pair = Pair::new(GOOSE, &[("min_time", "4ms"), ("max_time", "20ms")]);
    let first = pair.change();
    let mut early = Stopwatch::polling(&pair.clock, pair.clock.now());
    assert!(!pair.outlet.repeat(&pair.wire, &mut early).unwrap());
    assert_eq!(pdu(&first).fields.time_allowed_to_live, 8);

    let curve = [(); 5].map(|()| {
        let frame = pair.repeat();
        let fields = pdu(&frame).fields;
        assert_eq!((fields.st_num.0, fields.t), (1, pdu(&first).fields.t));
        (pair.clock.now().0 / 1_000_000, fields.sq_num.0, fields.time_allowed_to_live)
    });
    assert_eq!(curve, [(4, 1, 16), (12, 2, 32), (28, 3, 40), (48, 4, 40), (68, 5, 40)]);

    let second = pair.change();
    let fields = pdu(&second).fields;
    assert_eq!((fields.st_num.0, fields.sq_num.0, fields.time_allowed_to_live), (2, 0, 8));
    assert_ne!(pdu(&second).all_data, pdu(&first).all_data);
}

#[test]
fn both_counters_wrap_to_one_with_nothing_refused() {
    let mut pair = Pair::new(GOOSE, &[HMAC, ("size", "90"), ("max_time", "60s")]);
    pair.set_counters(u32::MAX - 1, 0);
    assert_eq!(pair.hear_change(), delivered(u32::MAX.into()));
    // Half the range at a time, as a real stream would have got there.
    for sq_num in [1 << 30, 2 << 30, 3 << 30, u32::MAX - 1] {
        pair.set_counters(u32::MAX, sq_num);
        assert_eq!(pair.hear_repeat(), None);
    }
    let wrapped = pair.repeat();
    assert_eq!((pdu(&wrapped).fields.sq_num.0, pair.hear(&wrapped)), (1, None));
    assert_eq!(pair.hear_change(), delivered(1));
    assert_eq!(pair.count("restarts"), 0);
}

#[test]
fn old_duplicate_and_reordered_frames_each_get_their_own_verdict() {
    let mut pair = Pair::new(GOOSE, &[]);
    let (old, first, repeat) = (pair.change(), pair.change(), pair.repeat());
    assert_eq!(pair.hear(&first), delivered(2));
    assert_eq!(pair.hear(&first), refused(2, Refusal::Duplicate));
    assert_eq!(pair.hear(&repeat), None);
    assert_eq!(pair.hear(&first), refused(2, Refusal::Reordered));
    assert_eq!(pair.hear(&old), refused(1, Refusal::Stale));
    assert_eq!(pair.hear_change(), delivered(3));
}

#[test]
fn silence_expires_the_data_once_and_does_not_let_a_replay_in() {
    let mut pair = Pair::new(GOOSE, &[HMAC]);
    let (old, last) = (pair.change(), pair.change());
    assert_eq!((pair.hear(&last), pair.count("expiries")), (delivered(2), 0));
    pair.clock.advance(Nanos::millis(5));
    assert_eq!(pair.hear(&old), refused(1, Refusal::Stale));
    assert_eq!(pair.hear(&last), refused(2, Refusal::Duplicate));
    assert_eq!((pair.hear_change(), pair.count("expiries")), (delivered(3), 1));
}

#[test]
fn a_restarted_publisher_is_accepted_once_its_last_promise_has_run_out() {
    let mut pair = Pair::new(GOOSE, &[HMAC]);
    pair.set_counters(500, 0);
    let former_life = pair.change();
    assert_eq!(pair.hear(&former_life), delivered(501));
    pair.restart_publisher();
    assert_eq!(pair.hear_change(), refused(1, Refusal::Stale));
    pair.clock.advance(Nanos::millis(5));
    assert_eq!((pair.hear_change(), pair.count("restarts")), (delivered(2), 1));
    assert_eq!(pair.hear(&former_life), refused(501, Refusal::Stale));
}

#[test]
fn an_event_stamped_too_far_from_the_local_clock_is_refused() {
    let mut pair = Pair::new(GOOSE, &[HMAC, ("max_skew", "1s")]);
    let held_back = pair.change();
    pair.clock.advance(Nanos::millis(1001));
    assert_eq!(pair.hear(&held_back), refused(1, Refusal::ClockSkew));

    let from_the_future = pair.change();
    pair.clock = VirtualClock::default();
    assert_eq!(pair.hear(&from_the_future), refused(2, Refusal::ClockSkew));
}

#[test]
fn a_heartbeat_may_tell_a_new_subscriber_of_a_change_long_ago() {
    let mut pair = Pair::new(GOOSE, &[("max_skew", "1s")]);
    pair.change();
    pair.clock.advance(Nanos::seconds(3600));
    assert_eq!(
        pair.hear_repeat(),
        Some(Heard::Delivered { identity: Identity(1), recovered: true })
    );
}

#[test]
fn the_first_retransmission_delivers_a_lost_event_once() {
    let mut pair = Pair::new(GOOSE, &[HMAC]);
    assert_eq!(pair.hear_change(), delivered(1));
    pair.change();
    assert_eq!(
        pair.hear_repeat(),
        Some(Heard::Delivered { identity: Identity(2), recovered: true })
    );
    assert_eq!(pair.hear_repeat(), None);
}

#[test]
fn a_mac_is_checked_over_the_octets_as_received() {
    // This size can only be met with a wider length than BER needs; re-encoding would lose it.
    let mut pair = Pair::new(GOOSE, &[HMAC, ("size", "130")]);
    let frame = pair.change();
    assert_eq!(envelope(&frame).pdu()[..3], [0x61, 0x81, 0x7f]);
    assert_eq!(pair.hear(&frame), delivered(1));
}

#[test]
fn simulation_is_in_the_pdu_and_in_reserved1_plain_or_secured() {
    for security in ["none", "aes-gmac-128", "ecdsa-p256"] {
        for flag in [true, false] {
            let frame =
                Pair::new(GOOSE, &[("security", security), ("simulation", &flag.to_string())])
                    .change();
            assert_eq!(
                (pdu(&frame).fields.simulation, envelope(&frame).label().unwrap().simulation),
                (flag, flag)
            );
        }
    }
    let live = Pair::new(GOOSE, &[("simulation", "false")]).change();
    assert_eq!(Pair::new(GOOSE, &[]).hear(&live), refused(1, Refusal::Mismatch));
}

#[test]
fn every_frame_has_a_new_iv_retransmissions_too() {
    let mut pair = Pair::new(GOOSE, &[("security", "aes-gmac-128"), ("iv_bits", "128")]);
    let ivs = [pair.change(), pair.repeat(), pair.repeat(), pair.change()].map(|frame| {
        let extension = Extension::decode(&envelope(&frame)).unwrap().unwrap();
        let Layout::Mac(fields) = extension.layout else { panic!("not the 2020 layout") };
        u128::from_be_bytes(fields.iv.try_into().unwrap())
    });
    assert_eq!(ivs, [0, 1, 2, 3].map(|step| ivs[0] + step));
}

#[test]
fn a_data_set_that_outgrows_a_frame_is_a_mistake() {
    let too_many = resolve(GOOSE, &[("data_set", "200 * timestamp")]);
    assert!(matches!(too_many, Err(Objection::Invalid { key: "data_set", .. })));
}

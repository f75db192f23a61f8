//! A publication and a subscription, joined without a socket and run in virtual time.

use triptime_measure::{Clock, Heard, Identity, Nanos, Refusal, Stopwatch, VirtualClock};
use triptime_transport::{Challenge, Credentials, Objection, Params, Secrets};
use triptime_wire::envelope::Envelope;
use triptime_wire::ethernet::{Frame, MacAddr};
use triptime_wire::extension::{Extension, Layout};
use triptime_wire::goose::Pdu;

use crate::publication::Publication;
use crate::settings::Settings;
use crate::stream::{Direction, Stream};
use crate::subscription::Subscription;
use crate::{Goose, Transport};

const HMAC: (&str, &str) = ("security", "hmac-sha256-128");

fn resolve(values: &[(&str, &str)]) -> Result<Params, Objection> {
    let mut params = triptime_testkit::keys::params(&Goose.keys(), values)?;
    Goose.resolve(&mut params, &Secrets::new())?;
    Ok(params)
}

struct Pair {
    clock: VirtualClock,
    settings: Settings,
    credentials: Credentials,
    publication: Publication,
    subscription: Subscription,
}

fn publication(settings: &Settings, credentials: &Credentials) -> Publication {
    let protector = settings.protection.map(|it| it.protector(credentials).unwrap());
    let header = settings.addressing.header(MacAddr::zero());
    Publication::new(settings, Stream::new(settings, 0, Direction::Out), header, protector)
}

impl Pair {
    fn new(values: &[(&str, &str)]) -> Self {
        let params = resolve(values).unwrap();
        let credentials = Goose.credentials(&params, &Secrets::new()).unwrap();
        let settings = Settings::read(&params).unwrap();
        let verifier = settings.protection.map(|it| it.verifier(&credentials).unwrap());
        let stream = Stream::new(&settings, 0, Direction::Out);
        Self {
            clock: VirtualClock::stepping(Nanos(100)),
            publication: publication(&settings, &credentials),
            subscription: Subscription::new(&settings, stream, verifier),
            settings,
            credentials,
        }
    }

    fn change(&mut self) -> Vec<u8> {
        let mut watch = Stopwatch::publishing(&self.clock, self.clock.now());
        self.publication.change(&mut watch).unwrap().to_vec()
    }

    fn repeat(&mut self) -> Vec<u8> {
        self.clock.wait(self.publication.next_repeat().unwrap(), None).unwrap();
        let mut watch = Stopwatch::polling(&self.clock, self.clock.now());
        self.publication.repeat(&mut watch).unwrap().unwrap().to_vec()
    }

    fn restart_publisher(&mut self) {
        self.publication = publication(&self.settings, &self.credentials);
    }

    fn hear(&mut self, frame: &[u8]) -> Option<Heard> {
        let mut watch = Stopwatch::polling(&self.clock, self.clock.now());
        Some(self.subscription.receive(Frame::decode(frame).unwrap(), &mut watch)?.0)
    }

    fn hear_change(&mut self) -> Option<Heard> {
        let frame = self.change();
        self.hear(&frame)
    }

    fn hear_repeat(&mut self) -> Option<Heard> {
        let frame = self.repeat();
        self.hear(&frame)
    }

    fn count(&self, name: &str) -> u64 {
        self.subscription.evidence()[name].as_u64().unwrap()
    }
}

fn envelope(frame: &[u8]) -> Envelope<'_> {
    Envelope::decode(Frame::decode(frame).unwrap().body).unwrap()
}

fn pdu(frame: &[u8]) -> Pdu<'_> {
    Pdu::decode(envelope(frame).pdu()).unwrap()
}

fn delivered(st_num: u64) -> Option<Heard> {
    Some(Heard::Delivered { identity: Identity(st_num), recovered: false })
}

fn refused(st_num: u64, cause: Refusal) -> Option<Heard> {
    Some(Heard::Refused { identity: Some(Identity(st_num)), cause })
}

#[test]
fn retransmissions_double_up_to_max_time_and_promise_twice_the_gap() {
    let mut pair = Pair::new(&[("min_time", "4ms"), ("max_time", "20ms")]);
    let first = pair.change();
    let mut early = Stopwatch::polling(&pair.clock, pair.clock.now());
    assert!(pair.publication.repeat(&mut early).unwrap().is_none());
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
    let mut pair = Pair::new(&[HMAC, ("size", "90"), ("max_time", "60s")]);
    pair.publication.set_counters(u32::MAX - 1, 0);
    assert_eq!(pair.hear_change(), delivered(u32::MAX.into()));
    // Half the range at a time, as a real stream would have got there.
    for sq_num in [1 << 30, 2 << 30, 3 << 30, u32::MAX - 1] {
        pair.publication.set_counters(u32::MAX, sq_num);
        assert_eq!(pair.hear_repeat(), None);
    }
    let wrapped = pair.repeat();
    assert_eq!((pdu(&wrapped).fields.sq_num.0, pair.hear(&wrapped)), (1, None));
    assert_eq!(pair.hear_change(), delivered(1));
    assert_eq!(pair.count("restarts"), 0);
}

#[test]
fn old_duplicate_and_reordered_frames_each_get_their_own_verdict() {
    let mut pair = Pair::new(&[]);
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
    let mut pair = Pair::new(&[HMAC]);
    let (old, last) = (pair.change(), pair.change());
    assert_eq!((pair.hear(&last), pair.count("expiries")), (delivered(2), 0));
    pair.clock.advance(Nanos::millis(5));
    assert_eq!(pair.hear(&old), refused(1, Refusal::Stale));
    assert_eq!(pair.hear(&last), refused(2, Refusal::Duplicate));
    assert_eq!((pair.hear_change(), pair.count("expiries")), (delivered(3), 1));
}

#[test]
fn a_restarted_publisher_is_accepted_once_its_last_promise_has_run_out() {
    let mut pair = Pair::new(&[HMAC]);
    pair.publication.set_counters(500, 0);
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
    let mut pair = Pair::new(&[HMAC, ("max_skew", "1s")]);
    let held_back = pair.change();
    pair.clock.advance(Nanos::millis(1001));
    assert_eq!(pair.hear(&held_back), refused(1, Refusal::ClockSkew));

    let from_the_future = pair.change();
    pair.clock = VirtualClock::default();
    assert_eq!(pair.hear(&from_the_future), refused(2, Refusal::ClockSkew));
}

#[test]
fn a_heartbeat_may_tell_a_new_subscriber_of_a_change_long_ago() {
    let mut pair = Pair::new(&[("max_skew", "1s")]);
    pair.change();
    pair.clock.advance(Nanos::seconds(3600));
    assert_eq!(
        pair.hear_repeat(),
        Some(Heard::Delivered { identity: Identity(1), recovered: true })
    );
}

#[test]
fn the_first_retransmission_delivers_a_lost_event_once() {
    let mut pair = Pair::new(&[HMAC]);
    assert_eq!(pair.hear_change(), delivered(1));
    pair.change();
    assert_eq!(
        pair.hear_repeat(),
        Some(Heard::Delivered { identity: Identity(2), recovered: true })
    );
    assert_eq!(pair.hear_repeat(), None);
}

#[test]
fn each_forgery_is_refused_for_its_own_cause_and_changes_no_state() {
    for security in ["hmac-sha256-80", "aes-gmac-128", "ed25519"] {
        let mut pair = Pair::new(&[("security", security)]);
        let mut impostor = pair.settings.protection.unwrap().impostor(&pair.credentials).unwrap();
        assert_eq!([pair.hear_change(), pair.hear_change()], [delivered(1), delivered(2)]);
        for challenge in
            [Challenge::Altered, Challenge::WrongKey, Challenge::Unsigned, Challenge::Replayed]
        {
            let mut watch = Stopwatch::publishing(&pair.clock, pair.clock.now());
            let claim = if challenge == Challenge::Replayed { 1 } else { 3 };
            let frame = pair.publication.forge(challenge, Some(&mut impostor), &mut watch).unwrap();
            assert_eq!(pair.hear(&frame), refused(claim, challenge.answer()), "{security}");
        }
        assert_eq!(pair.hear_repeat(), None);
        assert_eq!(pair.hear_change(), delivered(3));
    }
}

#[test]
fn no_bit_from_the_ethertype_on_can_be_changed() {
    for security in ["hmac-sha256-80", "aes-gmac-64", "ed25519"] {
        let mut pair = Pair::new(&[("security", security), ("vlan", "none")]);
        let genuine = pair.change();
        for bit in 12 * 8..genuine.len() * 8 {
            let mut frame = genuine.clone();
            frame[bit / 8] ^= 1 << (bit % 8);
            assert_ne!(pair.hear(&frame), delivered(1), "{security}, bit {bit}");
        }
        assert_eq!(pair.hear(&genuine), delivered(1));
    }
}

#[test]
fn a_mac_is_checked_over_the_octets_as_received() {
    // This size can only be met with a wider length than BER needs; re-encoding would lose it.
    let mut pair = Pair::new(&[HMAC, ("size", "130")]);
    let frame = pair.change();
    assert_eq!(envelope(&frame).pdu()[..3], [0x61, 0x81, 0x7f]);
    assert_eq!(pair.hear(&frame), delivered(1));
}

#[test]
fn simulation_is_in_the_pdu_and_in_reserved1_plain_or_secured() {
    for security in ["none", "aes-gmac-128", "ecdsa-p256"] {
        for flag in [true, false] {
            let frame =
                Pair::new(&[("security", security), ("simulation", &flag.to_string())]).change();
            assert_eq!(
                (pdu(&frame).fields.simulation, envelope(&frame).simulation()),
                (flag, flag)
            );
        }
    }
    let live = Pair::new(&[("simulation", "false")]).change();
    assert_eq!(Pair::new(&[]).hear(&live), refused(1, Refusal::Mismatch));
}

#[test]
fn every_frame_has_a_new_iv_retransmissions_too() {
    let mut pair = Pair::new(&[("security", "aes-gmac-128"), ("iv_bits", "128")]);
    let ivs = [pair.change(), pair.repeat(), pair.repeat(), pair.change()].map(|frame| {
        let extension = Extension::decode(&envelope(&frame)).unwrap().unwrap();
        let Layout::Mac(fields) = extension.layout else { panic!("not the 2020 layout") };
        u128::from_be_bytes(fields.iv.try_into().unwrap())
    });
    assert_eq!(ivs, [0, 1, 2, 3].map(|step| ivs[0] + step));
}

#[test]
fn a_frame_that_outgrows_the_mtu_once_secured_is_unsupported() {
    // HMAC-SHA256-128's extension takes 37 octets.
    assert!(resolve(&[HMAC, ("size", "1455")]).is_ok());
    assert!(matches!(resolve(&[HMAC, ("size", "1456")]), Err(Objection::Unsupported(_))));
    let too_many = resolve(&[("data_set", "200 * timestamp")]);
    assert!(matches!(too_many, Err(Objection::Invalid { key: "data_set", .. })));
}

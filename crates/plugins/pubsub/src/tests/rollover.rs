use std::collections::HashSet;
use std::time::Duration;

use triptime_measure::{Clock, Nanos, Refusal};
use triptime_plugin::{Challenge, KeySource, Keying};
use triptime_wire::routed;

use super::{ALL, HMAC, Pair, PubSub, R_GOOSE, R_SV, is_delivered};

/// A pair, with the daemon's part of handing out keys.
struct Group {
    pair: Pair,
    source: Box<dyn KeySource>,
}

impl Group {
    fn new(transport: PubSub, values: &[(&str, &str)]) -> Self {
        let pair = Pair::new(transport, values);
        let source = transport.key_source(&pair.setup.params).unwrap().unwrap();
        let mut group = Self { pair, source };
        group.pass(Nanos(0));
        group
    }

    fn pass(&mut self, time: Nanos) {
        self.pair.clock.advance(time);
        let now = self.pair.clock.wall();
        for key in self.source.keys(now, now + Duration::from_secs(1)).unwrap() {
            self.pair.inlet.opener.install(key.clone()).unwrap();
            self.pair.outlet.sealer.install(key).unwrap();
        }
    }
}

#[test]
fn a_hundred_rollovers_refuse_nothing_that_is_in_flight_and_repeat_no_nonce() {
    for security in ["aes-gcm", "aes-gmac-128", "salsa20-poly1305-encrypt"] {
        let mut group = Group::new(R_SV, &[("security", security), ("rekey_every", "10ms")]);
        let (mut nonces, mut in_flight) = (HashSet::new(), Vec::new());
        for _ in 0..4040 {
            in_flight.push(group.pair.change());
            assert!(nonces.insert(
                routed::decode(&in_flight[in_flight.len() - 1]).unwrap().0.key.iv.to_vec()
            ));
            group.pass(Nanos::micros(250));
            if in_flight.len() == 16 {
                assert!(is_delivered(group.pair.hear(&in_flight.remove(0))), "{security}");
            }
        }
        assert_eq!(group.pair.count("keys_used"), 101, "{security}");
    }
}

#[test]
fn a_key_is_refused_once_its_overlap_is_over_and_not_before() {
    for transport in ALL {
        for (delay, cause) in
            [(1290, None), (1310, Some(Refusal::RetiredKey)), (9000, Some(Refusal::RetiredKey))]
        {
            let mut group =
                Group::new(transport, &[HMAC, ("rekey_every", "1s"), ("key_overlap", "300ms")]);
            let held_back = group.pair.change();
            group.pass(Nanos::millis(delay));
            assert_eq!(group.pair.cause(&held_back), cause, "{} after {delay} ms", transport.name);
            assert!(is_delivered(group.pair.hear_change()));
        }
    }
}

#[test]
fn the_next_key_is_accepted_early_from_a_publisher_whose_clock_is_ahead() {
    for (behind, cause) in [(290, None), (310, Some(Refusal::UnknownKey))] {
        let mut group = Group::new(R_SV, &[HMAC, ("rekey_every", "1s"), ("key_overlap", "300ms")]);
        group.pass(Nanos::millis(1001));
        let early = group.pair.change();
        group.pair.clock = Default::default();
        group.pair.clock.advance(Nanos::millis(1001 - behind));
        assert_eq!(group.pair.cause(&early), cause);
    }
}

#[test]
fn the_proofs_retired_key_is_one_that_the_subscriber_was_given() {
    let mut group = Group::new(R_GOOSE, &[HMAC, ("rekey_every", "1h")]);
    assert!(is_delivered(group.pair.hear_change()));
    let forged = group.pair.forge(Challenge::RetiredKey);
    assert_eq!(group.pair.cause(&forged), Some(Refusal::RetiredKey));

    let fixed = Pair::new(R_GOOSE, &[HMAC]).settings;
    group.pair.inlet = crate::inlet::Inlet::of_subscriber(&fixed, &group.pair.setup).unwrap();
    assert!(is_delivered(group.pair.hear(&forged)), "it is genuine in every other way");
}

#[test]
fn a_datagram_states_its_key_and_the_time_to_the_next() {
    for (version, left) in [("2", [150, 1, 150]), ("1", [180, 60, 180])] {
        let mut group =
            Group::new(R_GOOSE, &[HMAC, ("rekey_every", "150s"), ("header_version", version)]);
        let stated = [0, 149_500, 600].map(|millis| {
            group.pass(Nanos::millis(millis));
            let packet = group.pair.change();
            let key = routed::decode(&packet).unwrap().0.key;
            (key.key_id.0, key.time_of_current_key - 1_700_000_000, key.time_to_next_key)
        });
        assert_eq!(stated, [(2, 0, left[0]), (2, 0, left[1]), (3, 150, left[2])]);
    }
}

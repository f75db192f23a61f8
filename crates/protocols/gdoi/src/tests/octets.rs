//! Payloads against octets that were worked out elsewhere, from the RFCs' tables and strongSwan's traffic.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use triptime_time::Instant;

use crate::credentials::Signing;
use crate::policy::{Policy, encode_download, encode_policy};
use crate::proposal::Suite;
use crate::{Algorithm, Destination, DhGroup, Stream, TrafficKey, fuzzing};

const OID: &str = "0d 060b2a8648ce5683e31a080102 0000";

fn octets(text: &str) -> Vec<u8> {
    hex::decode(text.replace(' ', "")).unwrap()
}

fn stream() -> Stream {
    Stream::new("1.2.840.10070.61850.8.1.2", Vec::new()).unwrap()
}

#[test]
fn a_proposal_is_one_transform_with_short_attributes() {
    let suite = Suite { cipher_key_len: 16, signing: Signing::Rsa, dh_group: DhGroup::Modp2048 };
    let expected = "00000002 00000000 0000002c 01010001 00000024 01010000 \
        80010007 800e0080 80020004 80030003 8004000e 800b0001 800c0078";
    assert_eq!(suite.propose(), octets(expected));
    assert_eq!(Suite::choose(&octets(expected), |_| true).unwrap(), (suite, octets(expected)));
}

#[test]
fn a_delayed_key_has_the_octets_of_rfc_8052() {
    let (algorithm, material) = (Algorithm::AesGcm128, vec![7; 20].into());
    let (from, until) = (Instant::seconds(3300), Instant::seconds(43_200));
    let key = [TrafficKey { id: 2, from, until, algorithm, material }];
    let sa = format!(
        "00000002 00000000 0010 0000 0000002d 03 {OID} 00000002 0001 0004 0000a8c0 0001000400000ce4 80020064"
    );
    let download = format!("0001 0000 01000021 04 00000002 00010014 {}", "07".repeat(20));
    assert_eq!(stream().identity(), octets(&format!("0d000000 {OID}")));
    assert_eq!(encode_policy(&stream(), &key, None, Instant::millis(999)), octets(&sa));
    assert_eq!(*encode_download(&key, None), octets(&download));

    let policy = Policy::decode(&octets(&sa), &stream(), algorithm, Instant::ORIGIN).unwrap();
    let read = policy.complete(&octets(&download)).unwrap().keys.remove(0);
    assert_eq!((read.id, read.from, read.until, read.expose()), (2, from, until, &[7; 16][..]));
}

#[test]
fn a_selector_names_the_destination_and_the_data_set() {
    let udp = Destination::Udp([239, 1, 2, 3].into());
    assert_eq!(
        Stream::selector_of(udp, "DS"),
        octets("3012 020101 3009 0a0100 0404ef010203 1a024453")
    );
    let ethernet = Destination::Ethernet([1, 12, 205, 1, 0, 1]);
    assert_eq!(
        Stream::selector_of(ethernet, "DS"),
        octets("300f 020101 0406010ccd010001 1a024453")
    );
    assert!(["", "sha256", "1", "1..2x"].iter().all(|oid| Stream::new(oid, Vec::new()).is_err()));
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(848), failure_persistence: None, ..Config::default() })]

    #[test]
    fn one_altered_datagram_never_keeps_a_member_from_its_key(number in 0u8..12, at in 0usize..200, by in 1u8..) {
        fuzzing::fuzz(&[&[number], &vec![0; at][..], &[by]].concat());
    }
}

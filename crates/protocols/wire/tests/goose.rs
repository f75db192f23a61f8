//! GOOSE frames as octets in and values out.
#![cfg(test)]

use std::time::Duration;

use proptest::prelude::*;
use triptime_framing::ethernet::Frame;
use triptime_wire::ber::Writer;
use triptime_wire::data::{Items, MAX_DEPTH, Value, encode_all};
use triptime_wire::envelope::{self, AppId, Envelope, Label, Service};
use triptime_wire::extension::{self, Authentication, Extension, KeyId, Layout};
use triptime_wire::goose::{Counter, Fields, Pdu};
use triptime_wire::time::UtcTime;
use triptime_wire::{Error, Result};

/// Worked out from the 2020 layout apart from this crate: HMAC-SHA256-128 under key 00 01 .. 1F.
const SECURED: &str = "88b8 0001 0049 0025 0c15
    613f800b412f4c4c4e3024474f2467810207d08208412f4c4c4e3024648301678408600000008000000a
    8501018601008701008801018901008a0101ab03830101
    a023 a40f 800101 810460000000 82013c 840101  8510 5f4c19826da5aec64442ce899301ebb2";

const KEY_FIELDS: Layout = Layout::Mac(Authentication {
    time_of_current_key: 0x6000_0000,
    time_to_next_key: 60,
    iv: &[],
    key_id: KeyId(1),
});

fn octets(text: &str) -> Vec<u8> {
    hex::decode(text.split_whitespace().collect::<String>()).unwrap()
}

fn fields() -> Fields<'static> {
    Fields {
        gocb_ref: b"A/LLN0$GO$g",
        time_allowed_to_live: 2000,
        dat_set: b"A/LLN0$d",
        go_id: Some(b"g"),
        t: UtcTime::new(Duration::new(0x6000_0000, 500_000_000), 0x0a),
        st_num: Counter(1),
        sq_num: Counter(0),
        simulation: false,
        conf_rev: 1,
        nds_com: false,
        num_dat_set_entries: 1,
    }
}

fn plain() -> Vec<u8> {
    let mut body = Vec::new();
    envelope::encode(
        &mut body,
        Label { service: Service::Goose, appid: AppId(1), simulation: false },
        |out| {
            fields().encode(out, |out| Value::Boolean(true).encode(out));
        },
    );
    body
}

fn decode(body: &[u8]) -> Result<(Fields<'_>, Vec<Value>)> {
    let envelope = Envelope::decode(body)?;
    Extension::decode(&envelope)?;
    let pdu = Pdu::decode(envelope.pdu())?;
    pdu.decode_values()?;
    Ok((pdu.fields, pdu.values().into_values()?))
}

#[test]
fn a_secured_frame_is_encoded_as_the_worked_example() {
    let expected = octets(SECURED);
    let mut body = plain();
    let (covered, tag) = extension::append(&mut body, 0, &KEY_FIELDS, 16);
    assert_eq!(covered, &expected[..expected.len() - 18]);
    tag.copy_from_slice(&expected[expected.len() - 16..]);
    assert_eq!(body, expected);

    let found = Extension::decode(&Envelope::decode(&body).unwrap()).unwrap().unwrap();
    assert_eq!((found.layout, found.covered), (KEY_FIELDS, &expected[..expected.len() - 18]));
}

#[test]
fn a_signature_covers_the_pdu_and_none_of_the_extension() {
    for tag_len in [64, 128, 256, 512] {
        let mut body = plain();
        let pdu_end = body.len();
        let (covered, tag) = extension::append(&mut body, 0, &Layout::Signature, tag_len);
        assert_eq!(covered.len(), pdu_end);
        tag.fill(0x55);
        let found = Extension::decode(&Envelope::decode(&body).unwrap()).unwrap().unwrap();
        assert_eq!((found.covered, found.tag), (&body[..pdu_end], &vec![0x55; tag_len][..]));
    }
}

#[test]
fn a_wrong_crc_is_refused() {
    let mut body = octets(SECURED);
    body[9] ^= 1;
    assert_eq!(decode(&body), Err(Error::Invalid("Reserved2 CRC")));
}

#[test]
fn exact_padded_and_trailer_bearing_frames_decode() {
    let prp_trailer = octets("0007 a049 88fb");
    for body in [plain(), octets(SECURED)] {
        for tail in [&[][..], &[0; 11], &prp_trailer] {
            let body = [&body, tail].concat();
            assert_eq!(decode(&body), Ok((fields(), vec![Value::Boolean(true)])));
        }
    }
}

#[test]
fn every_truncation_is_a_typed_error() {
    for body in [plain(), octets(SECURED)] {
        for cut in 0..body.len() {
            assert_eq!(decode(&body[..cut]), Err(Error::Truncated), "cut at {cut}");
        }
    }
    let tagged = octets("010ccd010001 020000000001 8100 8123 88b8");
    for cut in 0..tagged.len() {
        assert_eq!(Frame::decode(&tagged[..cut]), None);
    }
}

#[test]
fn what_real_devices_send_decodes() {
    // APPID 8001, long-form lengths, five-octet integers, an unsigned without its leading zero,
    // stNum 0, no goID, simulation or ndsCom, TRUE as FF and as 01, and nested structures.
    let body = octets(
        "88b8 8001 004c 0000 0000 61820040 80810161 810500000007d0 820162 8408600000008000000a
         85050000000000 8601c8 880101 8a0102 ab820014 8301ff a2810e a203830101 8507fffffffffffffe",
    );
    let (fields, values) = decode(&body).unwrap();
    assert_eq!(Envelope::decode(&body).unwrap().label().unwrap().appid, AppId(0x8001));
    assert_eq!((fields.st_num, fields.sq_num), (Counter(0), Counter(200)));
    assert_eq!((fields.time_allowed_to_live, fields.go_id), (2000, None));
    let inner = vec![Value::Structure(vec![Value::Boolean(true)]), Value::Integer(-2)];
    assert_eq!(values, [Value::Boolean(true), Value::Structure(inner)]);
}

#[test]
fn counters_wrap_to_one() {
    assert_eq!(Counter(u32::MAX).next(), Counter(1));
    assert!(Counter(1).is_after(Counter(u32::MAX)));
    assert!(!Counter(u32::MAX).is_after(Counter(1)));
    assert!(Counter(1).is_after(Counter(0)));
    assert!(!Counter(0).is_after(Counter(u32::MAX)));
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let nest = |depth| {
        (0..depth).fold(Vec::new(), |inner: Vec<u8>, _| {
            let mut out = Vec::new();
            out.element(0xa2, &inner);
            out
        })
    };
    assert_eq!(Items::new(&nest(MAX_DEPTH)).decode_all(), Ok(1));
    assert_eq!(Items::new(&nest(MAX_DEPTH + 1)).decode_all(), Err(Error::TooDeep));
}

#[test]
fn a_padded_pdu_has_the_size_asked_for_at_any_counter_width() {
    for size in 71..=1492 {
        for st_num in [1, 128, u32::MAX].map(Counter) {
            let fields = Fields { st_num, num_dat_set_entries: 2, ..fields() };
            let mut out = Vec::new();
            fields.encode_padded(&mut out, size, |out| Value::Boolean(true).encode(out));
            assert_eq!(out.len(), size);
            let pdu = Pdu::decode(&out).unwrap();
            assert_eq!((pdu.fields, pdu.decode_values()), (fields, Ok(())));
        }
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    let bytes = || prop::collection::vec(any::<u8>(), 0..200);
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::Boolean),
        (0..8u8, bytes()).prop_map(|(unused, octets)| Value::BitString { unused, octets }),
        any::<i64>().prop_map(Value::Integer),
        any::<u64>().prop_map(Value::Unsigned),
        (-1e30f32..1e30).prop_map(Value::Float32),
        (-1e300..1e300).prop_map(Value::Float64),
        bytes().prop_map(Value::OctetString),
        bytes().prop_map(Value::VisibleString),
        any::<(u32, Option<u16>)>().prop_map(|(millis_of_day, days_since_1984)| {
            Value::BinaryTime { millis_of_day, days_since_1984 }
        }),
        any::<String>().prop_map(Value::UnicodeString),
        any::<[u8; 8]>().prop_map(|octets| Value::UtcTime(UtcTime::decode(&octets).unwrap())),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        let items = prop::collection::vec(inner, 0..4);
        prop_oneof![items.clone().prop_map(Value::Array), items.prop_map(Value::Structure)]
    })
}

proptest! {
    #![proptest_config(triptime_testkit::seeded())]

    #[test]
    fn every_data_type_round_trips(values in prop::collection::vec(any_value(), 0..6)) {
        let mut out = Vec::new();
        encode_all(&values, &mut out);
        prop_assert_eq!(Items::new(&out).into_values()?, values);
    }

    #[test]
    fn a_flipped_bit_is_an_error_or_changes_what_the_mac_sees(at in 0..112usize, bit in 0..8) {
        let genuine = octets(SECURED);
        let mut body = genuine.clone();
        body[at] ^= 1u8 << bit;
        fn seen(body: &[u8]) -> Result<Option<Extension<'_>>> {
            Extension::decode(&Envelope::decode(body)?)
        }
        prop_assert!(decode(&body).is_err() || seen(&body) != seen(&genuine));
    }
}

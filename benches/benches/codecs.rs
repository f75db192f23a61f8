//! Encoding and decoding alone, with everything warm.
#![cfg(test)]

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use triptime_measure::{Instant, Stopwatch, VirtualClock};
use triptime_plugin::{Credentials, Planning, Secrets, Setup};
use triptime_pubsub::{Direction, GOOSE, Message, PubSub, SV};
use triptime_wire::data::Value;
use triptime_wire::mms::report::{Member, Outgoing, Report, option, trigger};
use triptime_wire::{goose, mms, sv};

/// Times encoding a cell's first message, and `decode` on it.
fn pdu(
    criterion: &mut Criterion,
    name: &str,
    transport: PubSub,
    values: &[(&str, &str)],
    decode: impl Fn(&[u8]) -> bool,
) {
    let mut params = triptime_testkit::keys::params(&transport.keys(), values).unwrap();
    transport.resolve(&mut params, &Secrets::new()).unwrap();
    let setup = Setup {
        stream: 0,
        subscriber: 0,
        params,
        credentials: Credentials::default(),
        export_keys: false,
        view: None,
    };
    let mut publication = transport.publication(&setup, Direction::Out).unwrap();
    publication.advance(&Stopwatch::polling(&VirtualClock::default(), Instant::ORIGIN));
    both(criterion, name, |out| publication.encode(Message::Current, 0, out), decode);
}

fn both(
    criterion: &mut Criterion,
    name: &str,
    encode: impl Fn(&mut Vec<u8>),
    decode: impl Fn(&[u8]) -> bool,
) {
    let (mut group, mut scratch, mut encoded) =
        (criterion.benchmark_group(name), Vec::new(), Vec::new());
    encode(&mut encoded);
    group.bench_function("encode", |bencher| {
        bencher.iter(|| {
            scratch.clear();
            encode(black_box(&mut scratch));
        });
    });
    group.bench_function("decode", |bencher| bencher.iter(|| assert!(decode(black_box(&encoded)))));
}

fn codecs(criterion: &mut Criterion) {
    let goose =
        |pdu: &[u8]| goose::Pdu::decode(pdu).and_then(|decoded| decoded.decode_values()).is_ok();
    pdu(criterion, "goose, 128 octets", GOOSE, &[], goose);
    pdu(criterion, "goose, trip", GOOSE, &[("data_set", "trip")], goose);
    let samples =
        |pdu: &[u8]| sv::Pdu::decode(pdu).is_ok_and(|mut asdus| asdus.all(|asdu| asdu.is_ok()));
    pdu(criterion, "sv, 1 ASDU", SV, &[], samples);
    pdu(criterion, "sv, 8 ASDUs", SV, &[("sv_profile", "9-2le-metering-50")], samples);

    let values = [Value::Integer(1 << 24), Value::OctetString(vec![0; 64])];
    let members = &values.map(|value| Member { reference: String::new(), value });
    let options = option::SEQUENCE_NUMBER | option::TIME_STAMP | option::REASON;
    let report = Outgoing {
        id: b"urcb01",
        options,
        sequence: 0,
        time: Duration::ZERO,
        data_set: &[],
        conf_rev: 1,
        entry: None,
        segment: None,
        members,
        reason: trigger::DATA_CHANGE,
    };
    both(
        criterion,
        "mms report",
        |out| report.encode(out),
        |pdu| matches!(mms::Pdu::decode(pdu), Ok(mms::Pdu::Report(_, values)) if Report::decode(values).is_ok()),
    );
}

criterion_group!(all, codecs);
criterion_main!(all);

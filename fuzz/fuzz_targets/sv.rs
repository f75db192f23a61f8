//! A Sampled Values frame, from its Ethernet header on.
#![no_main]

use triptime_framing::ethernet::Frame;
use triptime_wire::envelope::Envelope;
use triptime_wire::sv::{self, Asdu, Pdu};

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    let envelope = Frame::decode(input)
        .ok_or(triptime_wire::Error::Truncated)
        .and_then(|frame| Envelope::decode(frame.body));
    let Ok(found) = envelope.and_then(|envelope| asdus(envelope.pdu())) else { return };
    let mut again = Vec::new();
    sv::encode(&mut again, found.iter().copied());
    assert_eq!(asdus(&again), Ok(found));
}

fn asdus(pdu: &[u8]) -> triptime_wire::Result<Vec<Asdu<'_>>> {
    Pdu::decode(pdu)?.collect()
}

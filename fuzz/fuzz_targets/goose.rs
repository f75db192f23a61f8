//! A GOOSE frame, from its Ethernet header on.
#![no_main]

use triptime_framing::ethernet::Frame;
use triptime_wire::envelope::Envelope;
use triptime_wire::goose::Pdu;

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    let envelope = Frame::decode(input)
        .ok_or(triptime_wire::Error::Truncated)
        .and_then(|frame| Envelope::decode(frame.body));
    let Ok(pdu) = envelope.and_then(|envelope| Pdu::decode(envelope.pdu())) else { return };
    pdu.decode_values().ok();
    pdu.fields.t.since_epoch();
    let mut again = Vec::new();
    pdu.fields.encode(&mut again, |out| out.extend(pdu.all_data));
    assert_eq!(Pdu::decode(&again), Ok(pdu));
}

//! A client's octets, through the ISO layers and MMS to the device's model.
#![no_main]

use triptime_fuzz::{as_stream, pair, serve};
use triptime_measure::VirtualClock;
use triptime_wire::iso::cotp::Tpdu;

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    let ((stream, associated), clock) = (as_stream(input), VirtualClock::default());
    let Ok(answers) = serve(&mut pair(associated, &clock).1, &stream, &clock) else { return };
    let mut rest = &answers[..];
    while !rest.is_empty() {
        let (_, used) = Tpdu::decode(rest).expect("our own TPKT").expect("all of it");
        rest = &rest[used..];
    }
}

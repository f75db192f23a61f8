//! A server's octets, through the ISO layers and MMS to responses and reports.
#![no_main]

use triptime_fuzz::{as_stream, pair};
use triptime_measure::VirtualClock;
use triptime_mms::Incoming;
use triptime_wire::mms::Response;

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    let (stream, associated) = as_stream(input);
    let (mut client, mut rest) = (pair(associated, &VirtualClock::default()).0, &stream[..]);
    while let Ok(Some((incoming, used))) = client.receive(rest, &mut Vec::new()) {
        // These are decoded only as they are asked for.
        let items = match incoming {
            Incoming::Response(_, Response::Read(results)) => results.count(),
            Incoming::Response(_, Response::ListAttributes(members)) => members.count(),
            _ => 0,
        };
        assert!(used > 0 && items <= stream.len());
        rest = &rest[used..];
    }
}

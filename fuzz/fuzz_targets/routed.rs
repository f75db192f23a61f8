//! An R-GOOSE or R-SV datagram.
#![no_main]

use triptime_wire::routed::{self, Dialect, Elements};

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    let Ok((_, parts)) = routed::decode(input) else { return };
    let payload = &input[parts.payload.clone()];
    assert!(Elements::new(payload).count() <= payload.len());
    for dialect in [Dialect::Devices, Dialect::Libiec61850] {
        let mut datagram = input.to_vec();
        let protected = parts.split(&mut datagram, dialect);
        assert!(
            protected.covered[protected.payload_at..].starts_with(payload),
            "the tag must cover the payload"
        );
        assert!(input.ends_with(protected.tag));
    }
}

//! The control API's messages, and what a daemon works out from a cell before it opens a socket.
#![no_main]

use triptime_control::{Reply, Request};

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    if let Ok(reply) = rmp_serde::from_slice::<Reply>(input) {
        rmp_serde::from_slice::<Reply>(&rmp_serde::to_vec(&reply).expect("it encodes"))
            .expect("our own encoding");
    }
    if let Ok(Request::Open(role, setup)) = rmp_serde::from_slice(input)
        && let Ok(transport) = triptime::REGISTRY.check(&setup.params)
        && let Ok(Some(emission)) = transport.live_safety.emission(&setup, role, 100.0)
    {
        assert!(emission.frames(1500) >= 0.0, "it would count against no limit");
    }
}

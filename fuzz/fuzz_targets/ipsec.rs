//! ESP, AH and IPv4 fragments, into the built-in gateway.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| triptime_ipsec::fuzz(input));

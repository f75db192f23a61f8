//! GDOI's payloads, and altered datagrams into a key server and a member.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| triptime_gdoi::fuzzing::fuzz(input));

//! A capture, in pcap or pcapng.
#![no_main]

use triptime_capture::Survey;
use triptime_crypto::Keychain;

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    let Ok(survey) = Survey::of(input, Keychain::default()) else { return };
    let passed_over: u64 = survey.passed_over.values().sum();
    assert_eq!(survey.frames_in_streams + passed_over + survey.faulty_frames, survey.frames);
}

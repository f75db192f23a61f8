//! An SCL file.
#![no_main]

use triptime_scl::Station;

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    let Ok(station) = Station::read(input) else { return };
    assert!(station.warnings.iter().all(|warning| warning.line as usize <= input.len()));
}

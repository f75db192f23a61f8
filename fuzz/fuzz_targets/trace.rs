//! A trace of a link's delays and losses.
#![no_main]

use triptime_network::Trace;

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    let Ok(trace) = Trace::parse(input) else { return };
    if let Ok(text) = str::from_utf8(input)
        && text.is_ascii()
        && !text.contains('\r')
    {
        let saved_elsewhere = text.to_uppercase().replace('\n', "\r\n");
        assert_eq!(Trace::parse(saved_elsewhere.as_bytes()), Ok(trace));
    }
}

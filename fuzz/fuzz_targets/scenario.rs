//! A scenario, with the small grammars of its values.
#![no_main]

use triptime_scenario::Source;

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let Ok(plan) = Source::new("fuzz", text).plan(triptime::REGISTRY) else { return };
    for cell in
        plan.tests.iter().flat_map(|test| &test.cells).filter(|cell| cell.unsupported.is_none())
    {
        triptime::REGISTRY.check(&cell.params).expect("a daemon takes what was planned");
    }
}

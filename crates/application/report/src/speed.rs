//! How fast the host was, by its time for a fixed piece of work in each round.

use std::collections::BTreeMap;

use triptime_measure::Nanos;
use triptime_results::Test;

/// For each end: its least, median and longest time over the rounds of `tests`.
pub(crate) fn ranges(tests: &[Test]) -> BTreeMap<&str, [Nanos; 3]> {
    let mut times: BTreeMap<&str, Vec<Nanos>> = BTreeMap::new();
    for (end, rounds) in tests.iter().flat_map(|test| &test.fixed_work_ns) {
        times.entry(end).or_default().extend(rounds);
    }
    let range = |(end, mut times): (_, Vec<Nanos>)| {
        times.sort();
        Some((end, [*times.first()?, times[times.len() / 2], *times.last()?]))
    };
    times.into_iter().filter_map(range).collect()
}

/// Such as `8.10 µs (7.92 µs to 11.4 µs)`.
pub(crate) fn describe([least, median, longest]: [Nanos; 3]) -> String {
    format!("{median} ({least} to {longest})")
}

/// The sentence under a test's table.
pub(crate) fn note(test: &Test) -> Option<String> {
    let each = ranges(std::slice::from_ref(test)).into_iter();
    let each = each.map(|(end, range)| format!("the {end} {}", describe(range)));
    let both = each.reduce(|first, second| format!("{first} and {second}"))?;
    Some(format!("The host's speed varied during the test: a fixed piece of work took {both}."))
}

//! Checks that go beyond one value.

use std::collections::HashSet;

use triptime_plugin::keys::{MESSAGES, Pattern};
use triptime_plugin::station::STATION;
use triptime_plugin::{Key, names};

use crate::document::Entry;
use crate::gate::Gating;
use crate::source::{Fault, Span};
use crate::{Cell, MAX_PATHS};

impl Gating {
    /// Each restart must have the messages for the highest percentile.
    pub(crate) fn check_counts(&self, cells: &[Cell]) -> Result<(), Fault> {
        let paced = cells.iter().filter(|cell| cell.pattern() != Pattern::Throughput);
        let fewest = paced.filter_map(|cell| cell.params.find::<u64>(&MESSAGES)).min();
        match self.tails.last().zip(fewest) {
            Some((tail, fewest)) if fewest < tail.samples_needed() => Err(Fault::new(
                &self.tails_at,
                format!(
                    "{} needs {} messages, and a variant has {fewest}",
                    tail.key(),
                    tail.samples_needed()
                ),
                "raise `messages`, or give that test `gate = { percentiles = \"p50\" }`",
            )),
            _ => Ok(()),
        }
    }
}

/// Cells that differ only in a key without effect would show noise as if it were that key's doing.
pub(crate) fn check_axes(cells: &[Cell], at: &Span) -> Result<(), Fault> {
    let has_queues = |cell: &Cell| {
        cell.params.0.contains_key(names::BACKGROUND_PRIORITY)
            && cell.ways().iter().any(|way| way.line_rate.is_some())
    };
    let in_lab = || cells.iter().filter(|cell| cell.host.is_none() && !has_queues(cell));
    let keys = in_lab().flat_map(|cell| cell.transport.keys()).filter(|key| key.needs_real_network);
    let mut tried = HashSet::new();
    for key in keys.filter(|key| tried.insert(key.name)) {
        let mut seen = HashSet::new();
        let is_repeated = |cell: &Cell| {
            let mut others = cell.params.clone();
            others.collapse(&key);
            !seen.insert(format!("{others:?}"))
        };
        if in_lab().any(is_repeated) {
            let problem = format!(
                "this test's variants differ only in `{}`, which has no effect in the throwaway lab",
                key.name
            );
            return Err(Fault::new(
                at,
                problem,
                "give it one value, add `link_rate` and `background_priority`, or run the test on your own hosts",
            ));
        }
    }
    Ok(())
}

/// A test's cells are open at once and share their sockets, which two sets of hosts could not.
pub(crate) fn check_test(cells: &[Cell], at: &Span) -> Result<(), Fault> {
    let differ = |one: &Cell, other: &Cell| {
        let mut pairs = one.subscribers.iter().zip(&other.subscribers);
        one.host != other.host
            || (one.transport.has_subscriber()
                && other.transport.has_subscriber()
                && pairs.any(|(a, b)| a.host != b.host))
    };
    let first = cells.iter().find(|cell| cell.transport.has_subscriber()).or(cells.first());
    match first.is_some_and(|first| cells.iter().any(|cell| differ(first, cell))) {
        true => Err(Fault::new(
            at,
            "this test's variants are on different hosts",
            "make a test for each set of hosts",
        )),
        false => Ok(()),
    }
}

/// `rows_at` is where the test's first row for a station stands, if it has any.
pub(crate) fn check_station(
    cells: &[Cell],
    rows_at: Option<&Span>,
    at: &Span,
) -> Result<(), Fault> {
    let stations = cells.iter().filter(|cell| cell.params.0.contains_key(STATION.name)).count();
    let paths: usize =
        cells.iter().flat_map(|cell| &cell.station).map(|plan| plan.subscriptions.len()).sum();
    match rows_at {
        Some(rows_at) if stations == 0 => Err(Fault::new(
            rows_at,
            "these rows are for a whole station",
            "add `station`, or remove them",
        )),
        _ if stations > 0 && stations < cells.len() => Err(Fault::new(
            at,
            "this test has a station and other transports",
            "give the station a test of its own",
        )),
        _ if paths > MAX_PATHS => {
            let problem = format!(
                "this test has {paths} paths over all its profiles, and the limit is {MAX_PATHS}"
            );
            Err(Fault::new(at, problem, "shorten a list, or split the test"))
        }
        _ => Ok(()),
    }
}

/// Slips that the nearest key's name would not mend, or that would pass and measure something else.
pub(crate) fn check_intent(entry: &Entry<'_>, keys: &[Key]) -> Result<(), Fault> {
    let name = &entry.name;
    let fix = match name.as_str() {
        "min_tag_bits" | "credentials" => Some("it goes at the top, before any [table]"),
        "key" => Some("save the key in a file, and name that as `key_file`"),
        "mac" | "cipher" | "algorithm" | "suite" => Some("did you mean `security`?"),
        _ => None,
    };
    if let Some(fix) = fix {
        return Err(Fault::new(&entry.name_at, format!("unknown key `{name}`"), fix));
    }
    let Some(is_item) = keys.iter().find(|key| key.name == name).and_then(|key| key.is_item) else {
        return Ok(());
    };
    let items = Vec::from_iter(entry.values()?.iter().map(|(value, _)| value.to_string()));
    if items.len() > 1 && items.iter().all(|item| is_item(item)) {
        return Err(Fault::new(
            &entry.at(),
            format!(
                "each item of a list gives one variant, so this `{name}` would make {} variants of one item each",
                items.len()
            ),
            format!("write {:?}, or for separate variants [[test.case]] rows", items.join(", ")),
        ));
    }
    Ok(())
}

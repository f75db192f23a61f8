//! What differs between runs, apart from their figures.

use std::collections::{BTreeMap, BTreeSet};

use triptime_results::{Cell, Host, Run};

use super::Matched;
use crate::words::{self, WITHHELD};

/// A row for each fact or key in which the runs differ: its name, and then each run's value.
pub(super) fn differences(runs: &[&Run], matched: &[Matched<'_>]) -> Vec<Vec<String>> {
    let mut rows = differing(&Vec::from_iter(runs.iter().map(|run| Some(circumstances(run)))));
    // A key that differs alike in many cells stands once.
    let mut keys: BTreeMap<Vec<String>, Vec<&str>> = BTreeMap::new();
    for cells in matched {
        for row in differing(&Vec::from_iter(cells.in_each.iter().map(|cell| cell.map(values)))) {
            keys.entry(row).or_default().push(&cells.first.id);
        }
    }
    for (mut row, cells) in keys {
        row[0] += &match cells[..] {
            [only] => format!(", in {only}"),
            _ => format!(", in {} variants", cells.len()),
        };
        rows.push(row);
    }
    rows
}

fn values(cell: &Cell) -> BTreeMap<String, String> {
    let params = cell.params.0.iter().map(|(key, value)| (key.clone(), value.to_string()));
    let libraries =
        cell.evidence.publisher().into_iter().flat_map(|publisher| publisher.loaded_libraries());
    let loaded = libraries.map(|(name, library)| (name.into(), library.sha256));
    let bytes = cell.wire_bytes.map(|bytes| ("octets on the wire".into(), bytes.to_string()));
    params.chain(loaded).chain(bytes).collect()
}

/// A run that lacks the cell has no values, and makes no difference.
fn differing(of_each: &[Option<BTreeMap<String, String>>]) -> Vec<Vec<String>> {
    let present = || of_each.iter().flatten();
    let row = |name: &String| {
        let differs = BTreeSet::from_iter(present().map(|values| values.get(name))).len() > 1;
        let shown = of_each.iter().map(|values| {
            values.as_ref().and_then(|values| values.get(name)).map_or(WITHHELD, String::as_str)
        });
        differs.then(|| [name.as_str()].into_iter().chain(shown).map(Into::into).collect())
    };
    BTreeSet::from_iter(present().flat_map(BTreeMap::keys)).into_iter().filter_map(row).collect()
}

/// All that is recorded of how a run was made, outside its cells.
fn circumstances(run: &Run) -> BTreeMap<String, String> {
    let of_run = [
        ("triptime", Some(run.triptime.clone())),
        ("--quick", Some(run.quick.to_string())),
        ("--capture", Some(run.capturing.to_string())),
        ("--only", run.only.clone()),
        ("partial", Some(run.partial.to_string())),
        (
            "cores shared with another run",
            Some(run.tests.iter().any(|test| test.cores_shared).to_string()),
        ),
        ("soak", run.calendar.map(|calendar| words::span(calendar.duration_ns))),
    ];
    let of_named_hosts = run.hosts.iter().flat_map(|(name, host)| {
        facts(host).map(move |(fact, value)| (format!("{fact} of {name}"), value))
    });
    recorded(of_run).chain(facts(&run.host)).chain(of_named_hosts).collect()
}

fn facts(host: &Host) -> impl Iterator<Item = (String, String)> {
    let all = [
        ("processor", Some(host.cpu.clone())),
        ("crypto instructions", host.crypto_instructions.as_ref().map(|names| names.join(" "))),
        ("crypto instructions masked by", host.crypto_mask.clone()),
        ("cores", Some(host.cores.to_string())),
        ("hypervisor", host.hypervisor.map(|has_one| has_one.to_string())),
        ("kernel", host.kernel.clone()),
        ("clock source", host.clock_source.clone()),
        ("governor", host.governor.clone()),
        ("real-time policy", host.real_time_policy.clone()),
        ("debug build", Some(host.debug_build.to_string())),
    ];
    recorded(all).chain(host.libraries.clone()).chain(host.adapters.clone())
}

fn recorded(
    all: impl IntoIterator<Item = (&'static str, Option<String>)>,
) -> impl Iterator<Item = (String, String)> {
    all.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)))
}

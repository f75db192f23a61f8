//! Two stored runs, side by side. Their turns were not interleaved, so nothing here is a verdict.

use std::collections::{BTreeMap, BTreeSet};

use triptime_measure::Metric;
use triptime_plugin::keys::{DEADLINE, DURATION, MESSAGES, RATE, REPETITIONS, SPACING, WAIT};
use triptime_results::{Cell, Host, Run};

use crate::grid::{Entry, Table};
use crate::speed;
use crate::terminal::draw;
use crate::words::{self, WITHHELD, time};

const CAVEAT: &str = "\
A host's speed drifts by tens of percent between runs, so a change in p50 is no sign that the code has changed.
An overhead's interval covers its own run alone. The cost of cryptography follows the host's speed.
To judge two builds, use `triptime gate`.";

/// What differs in the hosts and settings, then each cell's figures in both.
pub fn comparison(runs: [&Run; 2]) -> String {
    let (pairs, alone) = pair_cells(runs);
    let differences = differences(runs, &pairs);
    let mut blocks = vec![match differences.is_empty() {
        true => "The hosts and settings are the same, as far as they are recorded.".into(),
        false => {
            format!("== What differs ==\n\n{}", draw(&Table::new(["", "A", "B"], differences)))
        }
    }];
    blocks.extend(speeds(runs));
    for (name, cells) in ["A", "B"].iter().zip(alone).filter(|(_, cells)| !cells.is_empty()) {
        let ids = Vec::from_iter(cells.iter().map(|cell| cell.id.as_str()));
        blocks.push(format!("Only in {name}: {}.", ids.join(", ")));
    }
    let header = [
        "cell",
        "p50 A",
        "p50 B",
        "B/A",
        "p99 A",
        "p99 B",
        "overhead A",
        "overhead B",
        "deadline A",
        "deadline B",
    ];
    for pairs in pairs.chunk_by(|one, next| one[0].test == next[0].test) {
        let table = Table::new(header, pairs.iter().map(|&pair| row(pair)).collect());
        blocks.push(format!("== {} ==\n\n{}", pairs[0][0].test, draw(&table)));
    }
    blocks.push(if pairs.is_empty() { "The runs have no cell in common." } else { CAVEAT }.into());
    blocks.join("\n\n")
}

/// Each end's time for the fixed piece of work in both runs, if either has recorded it.
fn speeds(runs: [&Run; 2]) -> Option<String> {
    let ranges = runs.map(|run| speed::ranges(&run.tests));
    let ends = BTreeSet::from_iter(ranges.iter().flat_map(BTreeMap::keys));
    let rows = Vec::from_iter(ends.into_iter().map(|&end| {
        let both = ranges.each_ref().map(|of_run| of_run.get(end).copied());
        let ratio = both[0].zip(both[1]).map(|([_, first, _], [_, second, _])| {
            format!("{:.2}", second.0 as f64 / first.0 as f64)
        });
        let figures = both.map(|range| range.map(speed::describe)).into_iter().chain([ratio]);
        let figures = figures.map(|text| Entry::figure(&text.unwrap_or(WITHHELD.into())));
        [Entry::text(end)].into_iter().chain(figures).collect()
    }));
    let header = ["a fixed piece of work took", "A", "B", "B/A"];
    (!rows.is_empty())
        .then(|| format!("== The hosts' speeds ==\n\n{}", draw(&Table::new(header, rows))))
}

/// An id depends on its test's other cells, so the same values count for more than the same id.
fn pair_cells(runs: [&Run; 2]) -> (Vec<[&Cell; 2]>, [Vec<&Cell>; 2]) {
    fn subject(cell: &Cell) -> String {
        let mut params = cell.params.clone();
        [RATE, MESSAGES, DURATION, REPETITIONS, SPACING, WAIT, DEADLINE]
            .iter()
            .for_each(|key| params.collapse(key));
        format!("{} {params:?}", cell.test)
    }
    let likenesses: [fn(&Cell) -> String; 4] = [
        |cell| format!("{} {:?}", cell.test, cell.params),
        |cell| format!("{} {}", cell.id, subject(cell)),
        subject,
        |cell| cell.id.clone(),
    ];
    let [mut first, mut second] = runs.map(|run| BTreeMap::from_iter(run.cells.iter().enumerate()));
    let mut pairs = BTreeMap::new();
    for likeness in likenesses {
        let mut places =
            BTreeMap::from_iter(second.iter().rev().map(|(&place, cell)| (likeness(cell), place)));
        first.retain(|&place, &mut cell| {
            let other = places.remove(&likeness(cell)).and_then(|place| second.remove(&place));
            other.map(|other| pairs.insert(place, [cell, other])).is_none()
        });
    }
    (pairs.into_values().collect(), [first, second].map(|cells| cells.into_values().collect()))
}

fn differences(runs: [&Run; 2], pairs: &[[&Cell; 2]]) -> Vec<Vec<Entry>> {
    let mut rows = differing(&runs.map(circumstances));
    // A key that differs alike in many cells stands once.
    let mut keys: BTreeMap<[String; 3], Vec<&str>> = BTreeMap::new();
    for pair in pairs {
        let values = pair.map(|cell| {
            let params = cell.params.0.iter().map(|(key, value)| (key.clone(), value.to_string()));
            let libraries = cell
                .evidence
                .publisher()
                .into_iter()
                .flat_map(|publisher| publisher.loaded_libraries());
            let loaded = libraries.map(|(name, library)| (name.into(), library.sha256));
            let bytes =
                cell.wire_bytes.map(|bytes| ("bytes on the wire".into(), bytes.to_string()));
            params.chain(loaded).chain(bytes).collect()
        });
        differing(&values)
            .into_iter()
            .for_each(|row| keys.entry(row).or_default().push(&pair[0].id));
    }
    rows.extend(keys.into_iter().map(|([key, first, second], cells)| match cells[..] {
        [only] => [format!("{key}, in {only}"), first, second],
        _ => [format!("{key}, in {} cells", cells.len()), first, second],
    }));
    rows.into_iter().map(|row| row.map(Entry::text).into()).collect()
}

fn differing(both: &[BTreeMap<String, String>; 2]) -> Vec<[String; 3]> {
    let names = BTreeSet::from_iter(both.iter().flat_map(|values| values.keys()));
    let row = |name: &String| {
        let [first, second] =
            both.each_ref().map(|side| side.get(name).map_or(WITHHELD, String::as_str));
        (first != second).then(|| [name, first, second].map(Into::into))
    };
    names.into_iter().filter_map(row).collect()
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

fn row(pair: [&Cell; 2]) -> Vec<Entry> {
    let latencies = pair.map(|cell| cell.metric(Metric::Latency));
    let [medians, tails] =
        [latencies.map(|latency| latency?.p50_ns), latencies.map(|latency| latency?.p99_ns)];
    let ratio = medians[0]
        .zip(medians[1])
        .map(|(first, second)| format!("{:.2}", second.0 as f64 / first.0 as f64));
    let overheads =
        pair.map(|cell| cell.overhead.as_ref().map_or(WITHHELD.into(), words::overhead));
    let figures = medians.map(time).into_iter().chain([ratio.unwrap_or(WITHHELD.into())]);
    let figures = figures.chain(tails.map(time)).chain(overheads).map(|text| Entry::figure(&text));
    let verdicts = pair.map(|cell| {
        let throughput = cell.throughput_bps.map(words::throughput);
        Entry::text(throughput.unwrap_or_else(|| words::verdict(cell)))
    });
    [Entry::text(&pair[0].id)].into_iter().chain(figures).chain(verdicts).collect()
}

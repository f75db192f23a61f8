//! A second reading of a soak, from the daemons' own disks, to hold its results against.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use triptime_testkit::run::{Workspace, number};

use crate::processes::wait_until;

const SECOND: u64 = 1_000_000_000;

/// The logs in a daemon's `state`, or in a result folder's `logs`.
pub(super) fn logs(state: &Path) -> Vec<PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    entries(state).flat_map(|soak| entries(&soak.path())).map(|log| log.path()).collect()
}

/// Each interval that can be read there, by its cell's id and its number.
pub(super) fn intervals(state: &Path) -> BTreeMap<(String, u64), Value> {
    let mut all = BTreeMap::new();
    for text in logs(state).iter().map(|log| fs::read_to_string(log).unwrap()) {
        let mut lines = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let ids = lines.next().unwrap_or_default()["header"]["ids"].take();
        for interval in lines.map(|mut line| line["interval"].take()).filter(Value::is_object) {
            let id = ids[number(&interval["subscriber"]) as usize].as_str().unwrap().to_owned();
            let earlier = all.insert((id, number(&interval["number"])), interval);
            assert_eq!(earlier, None, "an interval was logged twice");
        }
    }
    all
}

/// Waits until some cell's interval with this number, or a later one, is on the disk.
pub(super) fn wait_for(state: &Path, interval: u64) {
    wait_until("an interval is logged", || intervals(state).keys().any(|key| key.1 >= interval));
}

/// Checks that `out` opens, and counts each interval in `state` once and every other as a gap.
/// Returns its cells.
pub(super) fn audit(workspace: &Workspace, state: &str) -> Vec<Value> {
    triptime_testkit::run::Printed::of(&mut workspace.command(&["report", "out"]), 0);
    let (logged, cells) = (intervals(&workspace.path(state)), workspace.cells());
    let timeline = fs::read_to_string(workspace.path("out/timeline.csv")).unwrap();
    assert!(timeline.lines().skip(1).is_sorted_by_key(|row| row.split(',').next()));
    for cell in &cells {
        let (id, coverage) = (cell["id"].as_str().unwrap(), &cell["soak"]);
        let own =
            Vec::from_iter(logged.iter().filter(|entry| entry.0.0 == id).map(|entry| entry.1));
        for outcome in ["scheduled", "on_time", "late", "rejected", "lost", "unsent"] {
            let sum: u64 = own.iter().map(|interval| number(&interval["ledger"][outcome])).sum();
            assert_eq!(cell["ledger"][outcome], sum, "{outcome} of {id}");
        }
        let samples = cell["metrics"]["latency"]["count"].as_u64().unwrap_or(0);
        assert_eq!(samples, triptime_testkit::run::delivered(cell), "{id}");

        let (all, rate) = (number(&coverage["intervals"]), number(&cell["params"]["rate"]));
        let mut accounted = gaps(cell);
        for interval in own.iter().filter(|interval| interval["is_whole"] == true) {
            accounted.push(number(&interval["number"]));
            // The last leaves time for its messages to arrive.
            let is_full = interval["ledger"]["scheduled"] == rate;
            assert!(is_full || interval["number"] == all - 1, "{id}: {interval}");
        }
        accounted.sort_unstable();
        assert_eq!(accounted, Vec::from_iter(0..all), "{id}: {coverage}");
        assert_eq!(coverage["measured"], all - gaps(cell).len() as u64);
        let marked = timeline.matches(&format!(",{id},gap,")).count();
        assert_eq!(marked, coverage["gaps"].as_array().unwrap().len());
    }
    cells
}

/// The numbers of the intervals in a cell's gaps.
pub(super) fn gaps(cell: &Value) -> Vec<u64> {
    let numbers = |gap: &Value| number(&gap["from_ns"]) / SECOND..number(&gap["until_ns"]) / SECOND;
    cell["soak"]["gaps"].as_array().unwrap().iter().flat_map(numbers).collect()
}

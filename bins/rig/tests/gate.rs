//! The gate, against candidates with a known fault. Each fault is gross, so that no verdict here
//! hangs on how quiet the host is.
#![cfg(test)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;
use triptime_testkit::run::{Printed, Workspace};

const RIG: &str = env!("CARGO_BIN_EXE_triptime-rig");

const SCENARIO: &str = "
[gate]
threshold = '50%'
restarts = 5
looks = 6

[defaults]
rate = 2000
messages = 80
wait = 'block'
deadline = '1s'

[[test]]
transport = 'goose'
min_time = '1s'
";

/// Gates a rig with these overrides, as the candidate or else as the baseline.
fn gate(scenario: &str, flag: &str, overrides: &str, code: i32) -> (Value, Printed) {
    // A gate that waits too long for another's cores shares them, and then cannot spin.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let workspace = Workspace::new(RIG, scenario);
    let script =
        format!("#!/bin/sh\nTRIPTIME_RIG_OVERRIDES='goose {overrides}' exec '{RIG}' \"$@\"\n");
    fs::write(workspace.path("other"), script).unwrap();
    fs::set_permissions(workspace.path("other"), PermissionsExt::from_mode(0o755)).unwrap();
    let printed = Printed::of(
        &mut workspace.command(&["gate", "scenario.toml", flag, "other", "--out", "out"]),
        code,
    );
    (serde_json::from_slice(&fs::read(workspace.path("out/gate.json")).unwrap()).unwrap(), printed)
}

/// The figure of the first cell that has this name.
fn figure<'a>(gate: &'a Value, name: &str) -> &'a Value {
    gate["cells"][0]["figures"]
        .as_array()
        .unwrap()
        .iter()
        .find(|figure| figure["name"] == name)
        .unwrap()
}

#[test]
fn a_slower_candidate_regresses_once_fresh_restarts_confirm_it() {
    // A sleep takes less of the processor than the floor, so only the latency can regress. And it
    // must not pass for a stall of the host.
    let scenario = SCENARIO.replace("looks = 6", "looks = 6\nfloor = '100us'");
    let (gate, printed) = gate(&scenario, "--candidate", "defect=sleep", 1);
    assert_eq!(figure(&gate, "p50")["verdict"], "regression");
    assert!(figure(&gate, "p50")["restarts"].as_u64().unwrap() >= 10);
    assert!(printed.stdout.contains("Gate: REGRESSION"), "{}", printed.stdout);
    assert_ne!(gate["baseline"]["binary"]["sha256"], gate["candidate"]["binary"]["sha256"]);
}

#[test]
fn a_faster_candidate_passes() {
    let (gate, _) = gate(SCENARIO, "--baseline", "plant_ns=300000", 0);
    assert!(figure(&gate, "p50")["change"].as_f64().unwrap() < 0.0);
}

#[test]
fn a_rise_past_the_tolerance_but_under_the_floor_is_inconclusive() {
    let scenario =
        SCENARIO.replace("looks = 6", "looks = 1\nfloor = '1s'").replace("'block'", "'spin'");
    let (gate, _) = gate(&scenario, "--candidate", "plant_ns=300000", 3);
    assert_eq!(figure(&gate, "p50")["verdict"], "inconclusive");
}

#[test]
fn work_that_latency_does_not_show_is_found_in_the_processor_time() {
    let (gate, _) = gate(SCENARIO, "--candidate", "defect=burn", 1);
    assert_eq!(figure(&gate, "cpu")["verdict"], "regression");
}

#[test]
fn a_candidate_that_loses_messages_regresses() {
    // Each turn that loses one waits for it, so the deadline is short.
    let scenario =
        SCENARIO.replace("deadline = '1s'", "").replace("messages = 80", "messages = 16");
    let (gate, _) = gate(&scenario, "--candidate", "defect=drop", 1);
    assert_eq!(figure(&gate, "undelivered")["verdict"], "regression");
    assert!(gate["cells"][0]["candidate_ledger"]["lost"].as_u64().unwrap() >= 10);
}

#[test]
fn a_candidate_that_sends_longer_frames_regresses() {
    let (gate, _) = gate(&format!("{SCENARIO}size = 200"), "--candidate", "size=202", 1);
    let bytes = figure(&gate, "bytes");
    assert_eq!((&bytes["verdict"], &bytes["change"]), (&"regression".into(), &2.0.into()));
}

#[test]
fn a_candidate_that_is_fast_because_it_verifies_nothing_is_an_error() {
    let scenario = format!("{SCENARIO}security = 'hmac-sha256-128'\noptional = true");
    let (gate, _) = gate(&scenario, "--candidate", "defect=verify-nothing", 4);
    assert_eq!(gate["cells"][1]["verdict"], "error");
    let reason = gate["cells"][1]["reason"].as_str().unwrap();
    assert!(reason.starts_with("candidate: security is not on"), "{reason}");
}

#[test]
fn a_baseline_that_dies_on_the_way_is_an_error() {
    let (gate, _) = gate(SCENARIO, "--baseline", "defect=panic", 4);
    let reason = gate["cells"][0]["reason"].as_str().unwrap();
    assert!(reason.starts_with("baseline: ") && reason.contains("a planted panic"), "{reason}");
}

//! Soaks in which nothing breaks, and how they are ended.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::json;
use triptime_testkit::run::{Printed, delivered, number};

use super::audit::{audit, gaps, intervals, wait_for};
use super::{Lan, finish, shell};
use crate::processes::{Process, wait_until};
use crate::{assert_has, workspace};

/// The bundled one, slower and with quicker changes of key.
fn bundled() -> String {
    let text = ["60s", "90s", "120s"]
        .iter()
        .fold(super::bundled(), |text, duration| text.replace(duration, "2s"));
    text.replace("\"6ms\"", "\"400ms\"").replace("rate = 100", "rate = 10").replace("TT3", "400ms")
}

#[track_caller]
fn assert_keys_changed(cells: &[serde_json::Value], timeline: &str) {
    assert!(cells.iter().all(|cell| gaps(cell).is_empty()));
    for cell in cells {
        let event = match cell["test"].as_str().unwrap() {
            "ipsec" => "rekey",
            "mms" => "renegotiation",
            _ => "key_rollover",
        };
        let count = cell["soak"]["events"][event].as_u64().unwrap_or(0);
        // Two or three are due, but a busy host can put the later ones off until after the end.
        assert!(
            if cell["control"].is_null() { count == 0 } else { (1..=3).contains(&count) },
            "{cell}"
        );
        let line = format!(",{},{event},", cell["id"].as_str().unwrap());
        assert_eq!(timeline.matches(&line).count() as u64, count);
        assert!(cell["ledger"]["rejected"] == 0 && delivered(cell) >= 50, "{cell}");
        assert_eq!(
            cell["soak"]["worst"][0]["since_due_ns"],
            cell["metrics"]["since_due"]["max_ns"]
        );
    }
}

#[test]
fn the_bundled_soak_runs_on_hosts_with_every_change_of_key_on_its_timeline_and_ends_on_time() {
    let Some(lan) = Lan::for_bundled(&bundled()) else { return };
    let printed = finish(lan.soak(6), 0).stdout;
    assert!(!printed.contains("before the key changed"), "{printed}");
    let cells = audit(&lan.workspace, "alpha/state");
    assert_eq!(cells.len(), 11);
    assert!(cells.iter().all(|cell| cell["wire_bytes"].is_u64()));
    assert!(cells[10]["added_bytes"].as_f64() > cells[9]["added_bytes"].as_f64());
    assert_keys_changed(&cells, &lan.read("out/timeline.csv"));
    assert_eq!(lan.read("out/report.html").matches("Over time").count(), 4);
    assert!(!shell("ip -n alpha link").contains("triptime"));
}

#[test]
fn the_same_soak_runs_in_throwaway_labs() {
    let workspace = workspace(&bundled()).beside_others();
    let soak = ["soak", "scenario.toml", "--out", "out", "--duration", "6s", "--detach"];
    assert_has(&Printed::of(&mut workspace.command(&soak), 2).stderr, "needs named hosts");
    Printed::of(&mut workspace.command(&soak[..6]), 0);
    let timeline = fs::read_to_string(workspace.path("out/timeline.csv")).unwrap();
    assert_keys_changed(&audit(&workspace, "out/logs"), &timeline);
}

#[test]
fn a_throwaway_lab_ends_with_its_runner_and_resume_continues_in_a_new_one() {
    if !triptime_testkit::in_own_network() {
        return;
    }
    let workspace = workspace("[[test]]\ntransport = 'udp'\nrate = 20\ndeadline = '400ms'");
    let soak = ["soak", "scenario.toml", "--out", "out", "--duration", "10s", "--resume"];
    let mut runner = workspace.command(&soak[..6]).spawn().unwrap();
    wait_for(&workspace.path("out/logs"), 0);
    let lab = Process(runner.id()).descendants();
    runner.kill().unwrap();
    runner.wait().unwrap();
    wait_until("the lab is gone", || lab.iter().all(|process| process.is_gone()));
    Printed::of(&mut workspace.command(&["report", "out"]), 0);

    Printed::of(&mut workspace.command(&soak), 4);
    let missing = gaps(&audit(&workspace, "out/logs")[0]);
    assert!(!missing.is_empty() && !missing.contains(&0) && !missing.contains(&9), "{missing:?}");
}

#[test]
fn ctrl_c_stops_the_hosts_and_a_daemon_that_is_shut_down_closes_its_log() {
    let tests = "rate = 20\n[[test]]\ntransport = 'udp'\n[[test]]\ntransport = 'tcp'\npublisher_host = 'charlie'";
    let Some(mut lan) = Lan::new(tests) else { return };
    let runner = lan.soak(600);
    wait_for(&lan.workspace.path("out/logs"), 1);
    lan.stop("charlie", Signal::SIGTERM);
    assert_eq!(lan.said("charlie").last().unwrap()["message"], "shut down");
    assert_eq!(
        shell(&format!(
            "grep -r 'its daemon was shut down' {} | wc -l",
            lan.workspace.path("charlie/state").display()
        )),
        "1\n"
    );

    Process(runner.id()).signal(Signal::SIGINT);
    finish(runner, 4);
    assert_eq!(lan.said("alpha").last().unwrap()["message"], "a part has ended");
    let (cell, logged) = (&lan.workspace.cells()[0], intervals(&lan.workspace.path("alpha/state")));
    let scheduled: u64 =
        logged.values().map(|interval| number(&interval["ledger"]["scheduled"])).sum();
    assert_eq!((delivered(cell), &cell["status"]), (scheduled, &json!("partial")));
}

#[test]
fn an_association_that_is_reset_connects_again() {
    let Some(lan) = Lan::new("rate = 20\n[[test]]\ntransport = 'mms'") else { return };
    let runner = lan.soak(6);
    wait_for(&lan.workspace.path("alpha/state"), 0);
    shell("ip netns exec bravo ss --kill --tcp sport = 102");
    finish(runner, 0);
    let cell = &audit(&lan.workspace, "alpha/state")[0];
    assert_eq!(cell["soak"]["events"], json!({ "disconnected": 1, "connected": 1 }));
    assert!(delivered(cell) > 100, "{cell}");
}

/// `tests/stored` holds a folder in each format that a release has written. None may change.
fn stored() -> triptime_testkit::run::Workspace {
    let (workspace, stored) =
        (workspace(""), triptime_testkit::root().join("tests/stored/format-1-soak"));
    shell(&format!("cp -r {} {}", stored.display(), workspace.path("out").display()));
    workspace
}

#[test]
fn a_soak_of_format_1_opens_whole() {
    let workspace = stored();
    let cells = audit(&workspace, "out/logs");
    assert!(cells.iter().all(|cell| cell["soak"]["damaged_lines"] == 0 && delivered(cell) > 0));
    let timeline = fs::read_to_string(workspace.path("out/timeline.csv")).unwrap();
    ["key_rollover", "ended", "gap"].iter().for_each(|event| assert_has(&timeline, event));
}

#[test]
fn intervals_that_two_starts_both_claim_are_a_gap() {
    let workspace = stored();
    for log in super::audit::logs(&workspace.path("out/logs")) {
        fs::copy(
            &log,
            log.with_file_name(format!(
                "{}-{:016x}.jsonl",
                &log.file_name().unwrap().to_str().unwrap()[..1],
                fs::metadata(&log).unwrap().len()
            )),
        )
        .unwrap();
    }
    assert_has(
        &Printed::of(&mut workspace.command(&["report", "out"]), 0).stdout,
        "whose clock was behind",
    );
    assert!(workspace.cells().iter().all(|cell| cell["soak"]["measured"] == 0));
}

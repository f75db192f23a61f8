//! Outcomes, causes and answers, from a scenario to `results.json`. The rules themselves have table
//! tests in `crates/application/judge` and `crates/engine/measure`.

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace, delivered, number};

use crate::{assert_has, goose, workspace};

/// These mostly sleep, and their links are so slow that other tests hardly matter to them.
fn run_beside_others(keys: &str) -> Value {
    let workspace = workspace(&format!("[[test]]\nwait = 'block'\n{keys}")).beside_others();
    workspace.run(&[], 0);
    workspace.results()
}

fn verdict(cell: &Value) -> [&str; 2] {
    ["outcome", "cause"].map(|field| cell["verdict"][field].as_str().unwrap_or_default())
}

fn text(answer: &Value) -> &str {
    answer["text"].as_str().unwrap()
}

#[test]
fn a_control_that_misses_now_and_then_excuses_no_profile() {
    // The line takes 38 ms for a plain frame and 51 ms for a secured one, and then the jitter comes.
    let results = run_beside_others(
        "transport = 'sv'\nsecurity = 'hmac-sha256-256'\nlink_rate = '32kbit'\nlink_jitter = '8ms'
         deadline = '45ms'\nrate = 16\nmessages = 32",
    );
    assert_eq!(verdict(&results["cells"][1]), ["missed", "security"], "{results}");
    let answer = &results["tests"][0]["answers"][0];
    assert_eq!(answer["choose"], json!([]));
    assert_has(text(answer), "the 53 octets that it adds take");
}

#[test]
fn what_a_links_jitter_makes_late_is_not_put_down_to_the_host() {
    let results = run_beside_others(
        "transport = 'sv'\nlink_jitter = '60ms'\ndeadline = '30ms'\nrate = 50\nmessages = 60",
    );
    let cell = &results["cells"][0];
    assert_eq!(verdict(cell), ["missed", "path"], "{cell}");
    assert!(number(&cell["ledger"]["disturbed"]) * 2 < number(&cell["ledger"]["late"]), "{cell}");
}

#[test]
fn macs_and_tunnels_compete_in_one_answer_and_a_saturated_line_is_named() {
    let results = run_beside_others(
        "transport = 'r-goose'\nlink_rate = '1Mbit'\ndeadline = '5s'\nmin_time = '1s'\nmessages = 64
         rate = [200, 800]
         [[test.case]]\nsecurity = 'hmac-sha256-128'
         [[test.case]]\ntunnel = 'aes128gcm16'",
    );
    let [light, heavy] = results["tests"][0]["answers"].as_array().unwrap().as_slice() else {
        panic!("one answer for each rate: {}", results["tests"][0]);
    };
    assert_eq!((&light["setting"], &heavy["setting"]), (&json!("rate=200"), &json!("rate=800")));
    assert_has(text(light), "Choose hmac-sha256-128.");
    assert_has(text(light), "Equivalent in cost: tunnel aes128gcm16.");
    assert_has(text(heavy), "could not keep up: the line was offered");
    assert!(!text(heavy).contains("host"), "{heavy}");
}

#[test]
fn resumption_is_a_circumstance_and_a_burst_that_is_in_time_has_met_its_deadline() {
    let results = run_beside_others(
        "transport = 'mms'\npattern = 'handshake'\nsecurity = 'TLS_AES_128_GCM_SHA256'
         certificate = 'ecdsa-p256'\nresumption = [false, true]\nrate = 100000\nmessages = 20
         deadline = '30s'",
    );
    for cell in results["cells"].as_array().unwrap() {
        assert_eq!((&cell["status"], verdict(cell)), (&json!("ok"), ["met", ""]), "{cell}");
    }
    let answers = results["tests"][0]["answers"].as_array().unwrap();
    let settings = Vec::from_iter(answers.iter().map(|answer| &answer["setting"]));
    assert_eq!(json!(settings), json!(["resumption=false", "resumption=true"]));
    answers
        .iter()
        .for_each(|answer| assert_has(text(answer), "Choose TLS_AES_128_GCM_SHA256. It met"));
}

#[test]
fn a_soak_reports_a_saturated_line_and_an_overloaded_publisher() {
    let workspace = goose(
        "rate = 1000
         [[test.case]]\nlink_rate = '256kbit'
         [[test.case]]\nsecurity = 'rsa-pss'\nkey_bits = 4096",
    );
    let soak = ["soak", "scenario.toml", "--out", "out", "--duration", "4s"];
    Printed::of(&mut workspace.command(&soak), 0);
    let cells = workspace.cells();
    for (cell, cause) in [(&cells[0], "line"), (&cells[2], "security")] {
        assert_eq!(
            (&cell["status"], verdict(cell)),
            (&json!("overloaded"), ["missed", cause]),
            "{cell}"
        );
    }
}

#[test]
fn histograms_and_overheads_come_from_the_same_turns_whose_host_speed_is_recorded() {
    let workspace = goose("security = 'hmac-sha256-128'\nrate = 200\nmessages = 64");
    let printed = workspace.run(&["--verbose"], 0);
    let results = workspace.results();
    let secured = &results["cells"][1];
    assert_eq!([&secured["stretches"], &secured["overhead"]["rounds"]], [&json!(32); 2]);
    let log = std::fs::read_to_string(workspace.output(&secured["hlog"])).unwrap();
    assert!(log.lines().filter(|line| line.contains(",HIST")).count() >= 32, "{log}");
    for end in ["publisher", "subscriber"] {
        assert_eq!(results["tests"][0]["fixed_work_ns"][end].as_array().unwrap().len(), 32);
    }
    assert_has(&printed.stdout, "a fixed piece of work took the publisher");
    let compared = Printed::of(&mut workspace.command(&["compare", "out", "out"]), 0);
    assert_has(&compared.stdout, "The hosts' speeds");
}

/// These take the cores, so `cargo xtask test` runs nothing beside them.
mod alone {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    /// Runs the scenario while another thread spins on each core.
    fn run_on_a_busy_host(workspace: &Workspace) {
        let is_over = AtomicBool::new(false);
        let output = std::thread::scope(|scope| {
            for core in triptime_sys::cpu::cores().unwrap() {
                scope.spawn(|| {
                    triptime_sys::cpu::confine(&{ core }).unwrap();
                    while !is_over.load(Ordering::Relaxed) {
                        std::hint::spin_loop();
                    }
                });
            }
            let output = workspace.run_command(&[]).output();
            is_over.store(true, Ordering::Relaxed);
            output
        });
        Printed::expecting(&output.unwrap(), 0);
    }

    #[test]
    fn stalls_are_recorded_and_their_messages_stay_in_the_raw_figures() {
        let workspace = goose(
            "deadline = '1ms'\nrate = 500\nmessages = 200\nmin_time = '1s'
             [[test.case]]
             [[test.case]]\nlink_delay = '100us'",
        );
        run_on_a_busy_host(&workspace);
        for cell in workspace.cells() {
            let [late, disturbed] =
                ["late", "disturbed"].map(|outcome| number(&cell["ledger"][outcome]));
            assert!(disturbed * 2 > late, "{cell}");
            assert_eq!(number(&cell["metrics"]["since_due"]["count"]), delivered(&cell));
            assert_eq!(cell["verdict"]["met"], false);
            assert_eq!(cell["stalls"][0]["length_ns"], cell["host_stall_ns"]);
        }
    }
}

//! The points of the method, seen in a run's results.

use serde_json::json;
use triptime_testkit::run::{delivered, number};

use crate::{assert_has, goose, workspace};

#[test]
fn every_transport_pattern_and_wait_mode_gives_one_sample_for_each_message() {
    // In a round trip each end also listens, and must not hear its own frames.
    let workspace = workspace(
        "[[test]]\ntransport = ['goose', 'ethernet', 'crypto', 'mms', 'tcp']\npattern = ['one-way', 'round-trip']
         rate = 2000\nmessages = 100
         [[test.case]]
         [[test.case]]\nwait = 'block'\nsize = 90",
    );
    workspace.run(&[], 0);
    let cells = workspace.cells();
    assert_eq!(cells.len(), 20);
    for cell in cells {
        let round_trip = cell["params"]["pattern"] == "round-trip";
        if round_trip && cell["params"]["transport"] == "crypto" {
            assert_eq!(
                (&cell["status"], &cell["reason"]),
                (&json!("unsupported"), &json!("`crypto` has no round-trip pattern"))
            );
            continue;
        }
        assert_eq!(
            (number(&cell["metrics"]["latency"]["count"]), number(&cell["ledger"]["unmatched"])),
            (100, 0),
            "{cell}"
        );
        assert_eq!(cell["metrics"]["turnaround"].is_object(), round_trip);
        let has_shares = !round_trip && cell["params"]["transport"] != "crypto";
        assert_eq!(cell["verdict"]["share_ns"], json!(has_shares.then_some(1_200_000)));
        assert!(cell["metrics"]["latency"]["p99_ns"].is_null(), "100 samples cannot support p99");
    }
}

#[test]
fn a_secured_cell_has_a_control_a_proof_and_an_overhead_from_paired_rounds() {
    let workspace = goose(
        "security = ['hmac-sha256-128', 'ed25519']\nrate = 1000\nmessages = 300
         reference = { security = 'hmac-sha256-128' }",
    );
    let printed = workspace.run(&[], 0);
    let results = workspace.results();
    let [control, hmac, ed25519] = [0, 1, 2].map(|index| &results["cells"][index]);
    assert_eq!(
        (&control["params"]["security"], &control["overhead"]),
        (&json!("none"), &json!(null))
    );
    assert_eq!(results["tests"][0]["resolution"]["control"], control["id"]);
    for cell in [hmac, ed25519] {
        assert_eq!(
            (&cell["overhead"]["control"], &cell["overhead"]["rounds"]),
            (&control["id"], &json!(32))
        );
        let proof = json!([
            { "sent": "altered", "refused_as": "bad_tag" }, { "sent": "wrong_key", "refused_as": "bad_tag" },
            { "sent": "unsigned", "refused_as": "unsigned" }, { "sent": "replayed", "refused_as": "stale" },
        ]);
        assert_eq!(cell["evidence"]["proof"], proof);
        assert_eq!(
            (delivered(cell), &cell["ledger"]["refused"]),
            (300, &json!({})),
            "the proof is outside the ledger"
        );
    }
    assert_eq!(ed25519["reference"]["control"], hmac["id"]);
    assert_eq!(ed25519["evidence"]["subscriber"]["algorithm"], "Ed25519");
    assert_has(&printed.stdout, "The link was virtual");
    assert_has(&printed.stdout, results["host"]["cpu"].as_str().unwrap());
}

#[test]
fn rsa_4096_at_5000_a_second_is_overloaded_and_does_not_meet_even_a_long_deadline() {
    let workspace = goose(
        "security = 'rsa-pss'\nkey_bits = 4096\nrate = 5000\nmessages = 100\ndeadline = '30s'\nrequire = { missed = 0 }",
    );
    let printed = workspace.run(&[], 1);
    let cell = &workspace.cells()[1];
    assert_eq!((&cell["status"], &cell["verdict"]["met"]), (&json!("overloaded"), &json!(false)));
    assert!(number(&cell["capacity_per_s"]) < 5000 && cell["overhead"].is_null());
    assert_eq!((&cell["verdict"]["outcome"], &cell["stretches"]), (&json!("missed"), &json!(1)));
    assert_has(&printed.stdout, "OVERLOADED (");
}

#[test]
fn require_sets_the_exit_code() {
    let unsupported = "[[test]]\ntransport = 'crypto'\npattern = 'round-trip'";
    let test = |require: &str| {
        format!("[[test]]\ntransport = 'crypto'\nmessages = 64\nrequire = {{ {require} }}\n")
    };
    for (scenario, code) in [
        (test("max = '30s'") + unsupported, 0),
        (test("p99 = '30s'"), 3),
        (test("p99 = '30s'") + unsupported + "\nrequire = { missed = 0 }", 4),
        (test("p50 = '1ns', p99 = '30s'") + unsupported + "\nrequire = { missed = 0 }", 1),
        (unsupported.into(), 4),
    ] {
        workspace(&scenario).run(&[], code);
    }
}

#[test]
fn quick_and_only_cut_the_run_and_are_marked() {
    let workspace = workspace(
        "[defaults]\ntransport = 'crypto'\nmessages = 1000
         [[test]]\nsecurity = ['aes-gmac-64', 'hmac-sha256-80']
         [[test]]\nsecurity = 'ed25519'",
    );
    assert_has(&workspace.run(&["--only", "chacha"], 2).stderr, "no variant matches");
    assert_has(&workspace.run(&["--quick", "--only", "HMAC"], 0).stdout, "QUICK");
    let results = workspace.results();
    assert_eq!((&results["quick"], &results["only"]), (&json!(true), &json!("HMAC")));
    let cells = workspace.cells();
    let run: Vec<_> = cells
        .iter()
        .map(|cell| (cell["params"]["security"].as_str().unwrap(), delivered(cell)))
        .collect();
    assert_eq!(run, [("none", 100), ("hmac-sha256-80", 100)]);
    assert_eq!(cells[1]["overhead"]["control"], cells[0]["id"]);
}

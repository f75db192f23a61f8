//! The whole product, with something tampering on the path or planted in an endpoint.
#![cfg(test)]

use serde_json::{Value, json};
use triptime_testkit::run::{Workspace, delivered, number};

fn workspace(keys: &str) -> Workspace {
    Workspace::new(
        env!("CARGO_BIN_EXE_triptime-rig"),
        format!("[[test]]\ntransport = 'goose'\n{keys}"),
    )
}

fn secured(workspace: &Workspace) -> Vec<Value> {
    workspace.cells().into_iter().filter(|cell| cell["params"]["security"] != "none").collect()
}

#[test]
fn altered_unsigned_wrong_key_and_replayed_frames_are_refused_counted_and_never_timed() {
    let workspace = workspace(
        "security = 'hmac-sha256-128'\nrate = 2000\nmessages = 200
         sabotage = ['alter', 'strip', 'rekey', 'replay']",
    );
    workspace.run(&[], 0);
    let cells = secured(&workspace);
    let expected = [("bad_tag", 10), ("unsigned", 10), ("bad_tag", 10), ("stale", 0)];
    assert_eq!(cells.len(), expected.len());
    for (cell, (cause, rejected)) in cells.iter().zip(expected) {
        let ledger = &cell["ledger"];
        assert_eq!(
            ledger["refused"].as_object().unwrap().keys().collect::<Vec<_>>(),
            [cause],
            "{ledger}"
        );
        assert!(number(&ledger["refused"][cause]) >= 10, "{ledger}");
        assert_eq!(
            (number(&ledger["rejected"]), number(&ledger["duplicates"])),
            (rejected, 10 - rejected)
        );
        assert_eq!(delivered(cell), 200 - rejected);
        assert_eq!(number(&cell["metrics"]["latency"]["count"]), 200 - rejected);
        assert_eq!(cell["link"], json!(["veth", "saboteur"]));
        assert!(number(&cell["evidence"]["saboteur-1"]["forwarded"]) > 200);
    }
    assert_eq!(
        delivered(&workspace.cells()[0]),
        200,
        "without security, the altered trips get through"
    );
}

#[test]
fn lost_messages_miss_any_deadline_and_fail_a_percentile() {
    let workspace = workspace(
        "sabotage = 'drop'\nrate = 2000\nmessages = 300\ndeadline = '1s'\nrequire = { p99 = '30s' }",
    );
    let printed = workspace.run(&[], 1);
    let cell = &workspace.cells()[0];
    assert_eq!((number(&cell["ledger"]["lost"]), number(&cell["ledger"]["socket_drops"])), (10, 0));
    assert_eq!(cell["verdict"]["met"], false);
    assert!(printed.stdout.contains("MISSED (loss), 10 undelivered"), "{}", printed.stdout);
}

#[test]
fn a_subscriber_that_checks_nothing_fails_its_cell() {
    let workspace = workspace(
        "security = 'aes-gmac-128'\ndefect = 'verify-nothing'\ndata_set = 'enum'\nmessages = 64",
    );
    workspace.run(&[], 4);
    let cell = &secured(&workspace)[0];
    assert_eq!(cell["reason"], "security is not on: an altered message was accepted");
    assert_eq!((&cell["status"], &cell["metrics"]), (&json!("failed"), &json!({})));
}

#[test]
fn a_daemon_that_panics_fails_its_cell_with_the_message_and_the_next_cell_runs() {
    let workspace = workspace("defect = ['panic', 'none']\nrate = 2000\nmessages = 200");
    workspace.run(&[], 4);
    let cells = workspace.cells();
    let reason = cells[0]["reason"].as_str().unwrap();
    assert!(
        reason.contains("the publisher's daemon ended") && reason.contains("a planted panic"),
        "{reason}"
    );
    assert_eq!((&cells[1]["status"], delivered(&cells[1])), (&json!("ok"), 200));
}

#[test]
fn the_default_rate_keeps_the_slowest_cell_under_half_load() {
    let workspace = workspace("plant_ns = [0, 2_000_000]\nmessages = 32");
    workspace.run(&[], 0);
    let rates: Vec<_> =
        workspace.cells().iter().map(|cell| number(&cell["params"]["rate"])).collect();
    assert!(rates[0] == rates[1] && rates[0] < 250, "{rates:?}");
}

#[test]
fn a_subscriber_that_breaks_ends_even_a_long_cell_at_once() {
    let workspace = workspace("defect = 'deaf'\nrate = 1000\nmessages = 1_000_000");
    workspace.run(&[], 4);
    assert!(
        workspace.cells()[0]["reason"].as_str().unwrap().contains("subscriber: a planted error")
    );
}

/// These need the host to keep a pace, so `cargo xtask test` runs nothing beside them.
mod alone {
    use super::*;

    #[test]
    fn a_lost_first_frame_is_recovered_by_its_retransmission_and_timed_from_the_event() {
        let workspace =
            workspace("sabotage = 'drop-first'\nrate = 100\nmessages = 185\nmin_time = '2ms'");
        workspace.run(&[], 0);
        let cell = &workspace.cells()[0];
        // If the host stalls for 8 ms, the next event overtakes the retransmission.
        let [recovered, lost] = ["recovered", "lost"].map(|name| number(&cell["ledger"][name]));
        assert!(recovered + lost == 10 && recovered > 0, "{}", cell["ledger"]);
        assert!(number(&cell["metrics"]["latency"]["max_ns"]) >= 2_000_000);
    }

    #[test]
    fn the_symmetric_paths_do_not_allocate_even_to_change_keys() {
        let workspace = workspace(
            "messages = 64\nrate = 2000\nbackend = ['ring', 'openssl']
             [[test.case]]
             security = ['hmac-sha256-128', 'aes-gmac-128']\npattern = ['one-way', 'round-trip']
             [[test.case]]
             # Slow enough to retransmit, and asleep between frames.
             security = 'hmac-sha256-80'\nwait = 'block'\nrate = 300\ndata_set = 'trip'
             [[test.case]]
             transport = 'r-sv'\nsecurity = 'aes-gcm'\npattern = 'round-trip'\nstreams = 2
             rekey_every = '20ms'\nkey_overlap = '20ms'\nbackground_sv = 1\nbackground_goose = 500
             [[test.case]]
             # OpenSSL allocates to report a wrong tag.
             transport = 'r-sv'\nsecurity = 'aes-gcm'\nbackend = 'ring'\nbackground_bad_tags = 500
             [[test.case]]
             transport = 'r-goose'\nsecurity = 'salsa20-poly1305-encrypt'\nbackend = 'libsodium'\nsize = 8192
             [[test.case]]
             security = 'ecdsa-p256'\nbackend = 'openssl'",
        );
        workspace.run(&[], 0);
        let mut cells = workspace.cells();
        let signing = cells.pop().unwrap();
        for by in ["rust", "openssl"] {
            assert!(
                number(&signing["evidence"]["publisher"]["allocations"][by]) >= 64,
                "{by}'s counter is dead"
            );
        }
        assert_eq!(cells.len(), 20);
        for cell in cells {
            for end in ["publisher", "subscriber"] {
                assert_eq!(
                    cell["evidence"][end]["allocations"],
                    json!({ "rust": 0, "openssl": 0 }),
                    "{}",
                    cell["id"]
                );
            }
        }
    }
}

#[test]
fn slow_cryptography_and_a_slow_gateway_are_never_taken_for_stalls() {
    let slow = [
        ("security = 'hmac-sha256-128'\nslow_cryptography = '4ms'", "ends"),
        ("tunnel = 'aes128gcm16'\ngateway_fault = 'slow'", "path_elements"),
    ];
    for (keys, whose) in slow {
        let scenario = format!("[[test]]\ntransport = 'r-sv'\nrate = 200\nmessages = 256\n{keys}");
        let workspace = Workspace::new(env!("CARGO_BIN_EXE_triptime-rig"), scenario);
        workspace.run(&[], 0);
        let cell = &workspace.cells()[1];
        assert_eq!(cell["verdict"]["outcome"], "missed", "{cell}");
        assert!(number(&cell["ledger"]["late_by"][whose]) > 0, "{cell}");
    }
}

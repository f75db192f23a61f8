//! Planned faults, with real frames.

use std::fs;

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, delivered, number};

use super::{blocking, secured};
use crate::assert_has;

const QUICK_MEMBERS: &str = "security = 'hmac-sha256-128'\nkey_server = 'gdoi'\ngdoi_certificate = 'ecdsa-p256'\ngdoi_group = 'ecp256'";

fn toll(cell: &Value, row: usize) -> [u64; 4] {
    ["times", "missed", "for_want_of_key", "unrecovered"]
        .map(|name| number(&cell["faults"][row][name]))
}

/// `crates/plugins/pubsub` runs the same outage in virtual time, and loses ten messages too.
#[test]
fn an_outage_of_the_key_server_loses_what_virtual_time_says() {
    let workspace = blocking(&format!(
        "[[test]]\ntransport = 'sv'\n{QUICK_MEMBERS}\nrekey_every = '2s'\nkey_grace = '0s'\nrate = 4\nduration = '9s'
         [[test.fault]]\nwhat = 'key-server-down'\nat = '1s'\nlasts = '6.7s'"
    ));
    let printed = workspace.run(&[], 0).stdout;
    let [control, cell] = &workspace.cells()[..] else { panic!("{printed}") };
    assert_eq!([toll(control, 0), toll(cell, 0)], [[1, 0, 0, 0], [1, 10, 10, 0]], "{cell}");
    assert_eq!(
        (&cell["ledger"]["keyless"], &cell["verdict"]["cause"]),
        (&json!(10), &json!("keys"))
    );
    assert_has(
        &printed,
        "With the key server down for 6.7 s, it lost 10 messages because the subscriber had no valid key.",
    );
}

#[test]
fn a_restarted_relay_is_deaf_for_as_long_as_its_processor_and_its_link_need_to_register() {
    let workspace = blocking(&format!(
        "[[test]]\ntransport = 'sv'\n{QUICK_MEMBERS}\nkey_link_delay = '10ms'\nsubscriber_processor = 'relay.toml'
         rate = 200\nduration = '3.5s'
         [[test.fault]]\nwhat = 'subscriber-restart'\nat = '0.5s'\nlasts = '100ms'\nevery = '1s'"
    ));
    let relay = "[[cost]]\nsecurity = 'hmac-sha256-128'\ntotal = '400us'
        [[cost]]\nkey_server = 'gdoi'\ngdoi_group = 'ecp256'\ngdoi_certificate = 'ecdsa-p256'\nclient = '100ms'";
    fs::write(workspace.path("relay.toml"), relay).unwrap();
    workspace.run(&[], 0);
    let [control, cell] = &workspace.cells()[..] else { panic!() };
    let ([times, missed, for_want_of_key, unrecovered], recovery) =
        (toll(cell, 0), &cell["faults"][0]["recovery"]);
    assert_eq!((times, unrecovered, &recovery["count"]), (3, 0, &json!(3)), "{cell}");
    // Five round trips of 20 ms, and 100 ms of cryptography.
    assert!(number(&recovery["min_ns"]) >= 200_000_000 && for_want_of_key >= 3 * 30, "{cell}");
    assert_eq!(
        (missed, for_want_of_key),
        (700 - delivered(cell), number(&cell["ledger"]["keyless"]))
    );
    assert_eq!(cell["evidence"]["subscriber-member"]["registrations"], 4);
    assert!(workspace.output(&cell["faults"][0]["hgrm"]).exists());
    assert!(matches!(toll(control, 0), [3, 30..=700, 0, 0]), "{control}");
}

#[test]
fn a_soak_has_its_faults_at_their_times_and_a_link_that_is_down_costs_no_key() {
    let workspace = blocking(&format!(
        "[[test]]\ntransport = 'r-sv'\n{QUICK_MEMBERS}\nrekey_every = '4s'\nkey_link_delay = '10ms'\nrate = 100
         [[test.fault]]\nwhat = 'link-down'\nat = '1s'\nlasts = '500ms'
         [[test.fault]]\nwhat = 'subscriber-restart'\nat = '3s'
         [[test.fault]]\nwhat = 'key-server-down'\nat = '3600s'\nlasts = '1s'"
    ));
    let arguments =
        ["soak", "scenario.toml", "--out", "out", "--duration", "6s", "--interval", "1s"];
    let printed = Printed::of(&mut workspace.command(&arguments), 0).stdout;
    let cell = &secured(workspace.cells())[0];
    assert!(
        matches!(
            [0, 1, 2].map(|row| toll(cell, row)),
            [[1, 25..=75, 0, 0], [1, _, 5..=300, 0], [0, 0, 0, 0]]
        ),
        "{cell}"
    );
    assert_eq!((&cell["status"], &cell["ledger"]["link_drops"]), (&json!("ok"), &json!(0)));
    let timeline = fs::read_to_string(workspace.path("out/timeline.csv")).unwrap();
    ["link_down", "subscriber_restart", "key_rollover"]
        .iter()
        .for_each(|event| assert_has(&timeline, event));
    assert_has(&printed, "It ended before the key server down for 1 s.");
}

#[test]
#[ignore = "it takes 17 minutes; run it after a change to how keys are fetched"]
fn a_hundred_real_rollovers_by_pull_and_by_push_lose_nothing_over_a_lossy_link() {
    let workspace = blocking(
        "[[test]]\ntransport = ['goose', 'r-sv']\nsecurity = 'aes-gmac-128'\nkey_server = 'gdoi'\nrekey_every = '10s'
         key_grace = '0s'\nkey_delivery = ['pull', 'push']\nkey_link_loss = [0, '5%']\nrate = 200",
    );
    Printed::of(
        &mut workspace.command(&["soak", "scenario.toml", "--out", "out", "--duration", "1010s"]),
        0,
    );
    let cells = secured(workspace.cells());
    assert_eq!(cells.len(), 8);
    for cell in cells {
        assert!(number(&cell["soak"]["events"]["key_rollover"]) >= 100, "{cell}");
        assert_eq!(
            (delivered(&cell), &cell["ledger"]["refused"]),
            (number(&cell["ledger"]["scheduled"]), &json!({})),
            "{cell}"
        );
    }
}

//! Keys by GDOI in the throwaway lab, and what planned faults cost.

mod faults;
mod strongswan;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use triptime_testkit::run::{Workspace, delivered, number};
use triptime_testkit::tshark::Tshark;
use triptime_testkit::{root, stdout_of};

use crate::routed::verified;
use crate::{assert_has, workspace};

/// Its runs mostly sleep, and its deadline is one that a busy host keeps.
fn blocking(tests: &str) -> Workspace {
    workspace(&format!("[defaults]\nwait = 'block'\ndeadline = '400ms'\n{tests}")).beside_others()
}

fn secured(cells: Vec<Value>) -> Vec<Value> {
    cells.into_iter().filter(|cell| cell["control"].is_string()).collect()
}

/// Runs one cell of each transport with these keys. Python must find the keys in each capture.
fn verify_from_the_exchanges(cases: [&str; 2]) {
    let [one, other] = cases;
    let workspace = blocking(&format!(
        "[[test]]\nkey_server = 'gdoi'\nrekey_every = '2s'\nrate = 200\nduration = '2.3s'
         [[test.case]]\n{one}\n[[test.case]]\n{other}"
    ));
    let (Some(cells), Some(tshark)) = (verified(&workspace), Tshark::find()) else { return };
    let with_keys = Vec::from_iter(cells.iter().filter(|(_, cell)| cell["control"].is_string()));
    assert!(with_keys.len() >= 2);
    for (verified, cell) in with_keys {
        assert_eq!(
            (delivered(cell), &cell["ledger"]["refused"], &verified["keys"]),
            (460, &json!({}), &json!(2)),
            "{cell}"
        );
        assert_eq!(cell["evidence"]["proof"].as_array().unwrap().len(), 5);
        let members = 1 + number(&cell["params"]["subscribers"]);
        match cell["params"]["key_delivery"].as_str() {
            Some("push") => assert!(
                number(&verified["pushes"]) >= 1
                    && number(&verified["acknowledgements"]) >= members
            ),
            _ => assert!(number(&verified["pulls"]) >= 2 * members, "{verified}"),
        }

        assert_tshark_finds_the_pulled_keys(&tshark, &workspace, cell);
    }
}

/// Wireshark needs the copy of the capture that the manual's command makes.
fn assert_tshark_finds_the_pulled_keys(tshark: &Tshark, workspace: &Workspace, cell: &Value) {
    let exported =
        |name: &str| workspace.path(format!("out/keys/{}.{name}", cell["id"].as_str().unwrap()));
    let guide = fs::read_to_string(root().join("docs/group-keys.md")).unwrap();
    let command = guide.lines().find(|line| line.starts_with("perl ")).unwrap();
    fs::copy(workspace.output(&cell["capture"]), workspace.path("capture.pcapng")).unwrap();
    stdout_of(Command::new("sh").args(["-c", command]).current_dir(workspace.path("")));

    let (tshark, field) = (
        tshark.with_ike_keys(&exported("ikev1_decryption_table")),
        "isakmp.key_download.attr.value",
    );
    let pulls = tshark.fields(&workspace.path("copy.pcapng"), "isakmp.kd.num_pkt", &[field]);
    let pulled = String::from_iter(
        pulls.iter().flat_map(|pull| &pull[field]).map(|key| key.replace(':', "")),
    );
    let group_keys = fs::read_to_string(exported("group-keys.txt")).unwrap();
    assert!(group_keys.lines().count() >= 2);
    group_keys
        .lines()
        .take(2)
        .for_each(|line| assert_has(&pulled, line.split_once(' ').unwrap().1));
}

#[test]
fn python_finds_the_keys_of_goose_and_sv_in_the_captured_pulls_and_pushes() {
    verify_from_the_exchanges([
        "transport = 'goose'\nsecurity = 'hmac-sha256-128'\nkey_delivery = 'push'\nsubscribers = 2",
        "transport = 'sv'\nsecurity = 'aes-gmac-128'\ngdoi_certificate = 'ecdsa-p256'\ngdoi_group = 'ecp256'\nkey_link_delay = '5ms'",
    ]);
}

#[test]
fn python_finds_the_keys_of_the_routed_transports_too() {
    verify_from_the_exchanges([
        "transport = 'r-goose'\nsecurity = 'aes-gcm'\nkey_bits = 256\nkey_delivery = 'push'\ngdoi_certificate = 'ecdsa-p256'\nip_version = 6",
        "transport = 'r-sv'\nsecurity = 'hmac-sha256-256'\ngdoi_group = 'modp3072'\ngdoi_selector = 'none'\nrouters = 1",
    ]);
}

#[test]
fn a_registration_is_five_round_trips_in_four_steps_and_a_push_is_one() {
    let workspace = blocking(
        "[[test]]\ntransport = 'gdoi'\ngdoi_certificate = 'ecdsa-p256'\ngdoi_group = 'ecp256'\nlink_delay = '5ms'
         pattern = ['handshake', 'round-trip']\nmembers = [1, 20]\nmessages = 10\nrate = 10\ndeadline = '5s'",
    );
    workspace.run(&[], 0);
    let cells = workspace.cells();
    assert_eq!(cells.len(), 4);
    for cell in cells {
        let least = |metric: &str| number(&cell["metrics"][metric]["min_ns"]) / 10_000_000;
        assert_eq!(delivered(&cell), 10, "{cell}");
        if cell["params"]["pattern"] == "round-trip" {
            assert!(least("latency") >= 1);
            continue;
        }
        let steps = [("proposal", 1), ("key_exchange", 1), ("authentication", 1), ("pull", 2)];
        assert!(steps.iter().all(|&(step, round_trips)| least(step) >= round_trips), "{cell}");
        let mean = |metric: &str| number(&cell["metrics"][metric]["mean_ns"]) as f64;
        let of_steps: f64 = steps.iter().map(|(step, _)| mean(step)).sum();
        assert!((0.9..=1.001).contains(&(of_steps / mean("latency"))), "{cell}");
    }
}

mod offline {
    use triptime_testkit::run::Printed;

    use super::*;

    fn check(keys: &str, code: i32) -> String {
        let workspace = workspace(&format!("[[test]]\nsecurity = 'hmac-sha256-128'\n{keys}"));
        let Printed { stdout, stderr } =
            Printed::of(&mut workspace.command(&["check", "scenario.toml"]), code);
        stdout + &stderr
    }

    #[test]
    fn a_fault_that_cannot_happen_as_it_is_written_is_a_mistake() {
        for (rest, part) in [
            (
                "[[test.fault]]\nwhat = 'key-server-down'\nat = '1s'\nlasts = '1s'",
                "no variant of this test has a key server",
            ),
            ("[[test.fault]]\nwhat = 'link-dwon'\nat = '1s'", "did you mean \"link-down\"?"),
            ("[[test.fault]]\nwhat = 'Link Down'\nat = '1s'", "`lasts` is missing"),
            ("[[test.fault]]\nwhat = 'link-down'\nat = 1\nlasts = '1s'", "`at` cannot be 1"),
            (
                "[[test.fault]]\nwhat = 'link-down'\nat = '1s'\nlasts = '2s'\nevery = '2s'",
                "before it is over",
            ),
            (
                "duration = '3s'\n[[test.fault]]\nwhat = 'link-down'\nat = '1s'\nlasts = '2s'",
                "is over only at 3 s",
            ),
            (
                &"[[test.fault]]\nwhat = 'subscriber-restart'\nat = '1s'\n".repeat(9),
                "at most 8 faults",
            ),
            ("key_link_loss = '5%'", "applies to no variant"),
        ] {
            assert_has(&check(&format!("transport = 'goose'\n{rest}"), 2), part);
        }
    }

    #[test]
    fn a_cell_that_cannot_have_its_fault_or_its_key_server_says_why() {
        let restart = "[[test.fault]]\nwhat = 'subscriber-restart'\nat = '1s'";
        assert_has(
            &check(&format!("transport = 'sv'\npattern = 'throughput'\n{restart}"), 4),
            "at a given rate",
        );
        assert_has(
            &check("transport = 'goose'\nkey_server = 'gdoi'\nprocessor = 'cortex-a7'", 4),
            "no `client` time for gdoi",
        );
        assert_has(
            &check("transport = 'goose'\nkey_server = 'gdoi'\nfind_max = 'rate'", 4),
            "from the runner",
        );
    }
}

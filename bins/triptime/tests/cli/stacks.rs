//! libiec61850 at either end of a cell.

use std::fs;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace, delivered, number};
use triptime_testkit::tshark::Tshark;
use triptime_testkit::{libiec61850, stdout_of};

use crate::processes::Background;
use crate::{assert_has, goose, workspace};

/// The bare cell is the test's twin. The others then take no turns, which for the library are slow.
fn cases(cases: &[&str]) -> Workspace {
    let head =
        "[defaults]\nstack = 'libiec61850'\n[[test]]\nmessages = 6\nrate = 200\ndeadline = '5s'
                [[test.case]]\ntransport = 'udp'";
    workspace(
        &cases.iter().fold(head.to_owned(), |all, case| format!("{all}\n[[test.case]]\n{case}")),
    )
    .beside_others()
}

/// The library's cells, each of which must have delivered everything.
#[track_caller]
fn whole(workspace: &Workspace) -> Vec<Value> {
    let cells: Vec<_> =
        workspace.cells().into_iter().filter(|cell| cell["params"]["transport"] != "udp").collect();
    for cell in &cells {
        assert_eq!(
            (delivered(cell), &cell["ledger"]["refused"], &cell["ledger"]["unmatched"]),
            (6, &json!({}), &json!(0)),
            "{cell}"
        );
        for (end, key) in [("publisher", "stack"), ("subscriber", "subscriber_stack")] {
            assert_eq!(
                cell["evidence"][end]["libiec61850"]["version"] == "1.6.1",
                cell["params"][key] == "libiec61850",
                "{cell}"
            );
        }
        assert!(
            number(&cell["cpu_per_message"]["subscriber_ns"]) > 0 && cell["stages"] == json!([]),
            "{cell}"
        );
    }
    cells
}

const MIXED: &str = "stack = 'native'\nsubscriber_stack = 'libiec61850'";

#[test]
fn every_transport_runs_on_it_at_either_end_and_at_both() {
    let Some(tshark) = libiec61850().and(Tshark::find()) else { return };
    let (all, there_and_back) = (
        "transport = ['goose', 'sv', 'r-goose', 'r-sv', 'mms']",
        "pattern = ['one-way', 'round-trip']",
    );
    let workspace = cases(&[
        &format!("{all}\n{there_and_back}\nsubscriber_stack = ['native', 'libiec61850']"),
        &format!("{all}\n{there_and_back}\n{MIXED}"),
    ]);
    workspace.run(&["--capture"], 0);
    let cells = whole(&workspace);
    assert_eq!(cells.len(), 5 * 2 * 3);
    // It is given the same message to send as ours, and the figure is what the wire shows.
    for cell in cells.iter().filter(|cell| cell["params"]["pattern"] == "one-way") {
        let transport = cell["params"]["transport"].as_str().unwrap();
        let sizes = [("goose", 154), ("sv", 126), ("r-goose", 207), ("r-sv", 179), ("mms", 151)];
        let (found, ours) =
            (number(&cell["wire_bytes"]), sizes.iter().find(|size| size.0 == transport).unwrap().1);
        assert!(found.abs_diff(ours) <= 1 || transport == "mms" && found >= ours - 2, "{cell}");
        if transport == "goose" {
            assert!(
                tshark
                    .fields(
                        &workspace.output(&cell["capture"]),
                        "goose && frame.len == 154",
                        &["goose.stNum"]
                    )
                    .len()
                    >= 6
            );
        }
    }
}

#[test]
fn it_takes_several_streams_subscribers_and_routers() {
    let Some(_) = libiec61850() else { return };
    let workspace = cases(&[
        "transport = 'sv'\nstreams = 3\nsv_profile = '61869-9'\nsize = 400",
        "transport = 'r-goose'\ndata_set = '2 * {boolean, quality}, [3 * float32], timestamp'\npattern = 'round-trip'\nsubscribers = 2\ndestination = ['unicast', 'multicast']\nrouters = 1",
        "transport = 'mms'\npattern = ['one-way', 'round-trip']\nsize = 9000",
        "transport = 'mms'\npattern = 'handshake'\nrate = 10\ntunnel = 'none'",
    ]);
    workspace.run(&[], 0);
    assert_eq!(whole(&workspace).len(), 8);
}

#[test]
fn its_protection_is_proved_by_an_altered_message() {
    let Some(_) = libiec61850() else { return };
    let tls = "transport = 'mms'\nrate = 25\nsecurity =";
    let workspace = cases(&[
        "transport = 'r-goose'\nsecurity = 'aes-gcm'",
        "transport = 'r-sv'\nsecurity = 'hmac-sha256-128'\nsubscriber_stack = 'native'",
        &format!("{tls} 'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256'"),
        &format!("{tls} 'TLS_AES_128_GCM_SHA256'\npattern = 'round-trip'"),
        &format!("{tls} 'TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384'\n{MIXED}"),
    ]);
    workspace.run(&[], 0);
    let secured = whole(&workspace).into_iter().filter(|cell| cell["params"]["security"] != "none");
    let found = secured.map(|cell| {
        let used = &cell["evidence"]["publisher"];
        json!([
            cell["evidence"]["proof"][0]["refused_as"],
            used["tls_version"],
            used["group"],
            cell["params"]["backend"]
        ])
    });
    let expected = json!([
        ["unexplained", null, null, null],
        ["bad_tag", null, null, "rustcrypto"],
        ["broken", "1.2", "x25519", null],
        ["broken", "1.3", "x25519", null],
        ["broken", "1.2", "secp256r1", "openssl"]
    ]);
    assert_eq!(found.collect::<Value>(), expected);
}

#[test]
fn what_it_cannot_do_is_unsupported_with_the_reason() {
    for (keys, reason) in [
        ("transport = 'goose'\nsecurity = 'aes-gmac-128'", "protects only routed messages"),
        ("transport = 'goose'\nwait = 'spin'", "its variants block"),
        ("transport = 'r-goose'\nsecurity = 'hmac-sha256-128'", "refuses every HMAC"),
        ("transport = 'r-goose'\nsecurity = 'ed25519'", "has only HMAC"),
        (
            "transport = 'mms'\nsecurity = 'TLS_RSA_WITH_3DES_EDE_CBC_SHA'",
            "does not have this suite",
        ),
        ("transport = 'mms'\npattern = 'throughput'", "has no top rate"),
    ] {
        assert_has(
            &Printed::of(&mut cases(&[keys]).command(&["check", "scenario.toml"]), 0).stdout,
            reason,
        );
    }
}

#[test]
fn without_a_fitting_library_the_cell_fails_and_says_how_to_provide_one() {
    for (source, cause) in [
        (None, "No such file"),
        (Some("1.5.3"), "other.so is version 1.5.3"),
        (Some("1.6.0"), "other.so has no LinkedList_create"),
    ] {
        let workspace = goose("stack = ['libiec61850', 'native']\nmessages = 8");
        if let Some(version) = source {
            fs::write(
                workspace.path("other.c"),
                format!(
                    "const char *LibIEC61850_getVersionString(void) {{ return \"{version}\"; }}"
                ),
            )
            .unwrap();
            stdout_of(
                Command::new("cc")
                    .args(["-shared", "-fPIC", "-o", "other.so", "other.c"])
                    .current_dir(workspace.path("")),
            );
        }
        // The path is relative to where the run was started.
        Printed::of(workspace.run_command(&[]).env("LIBIEC61850_PATH", "other.so"), 4);
        let cells = workspace.cells();
        [cause, "set LIBIEC61850_PATH to that file"]
            .iter()
            .for_each(|part| assert_has(cells[0]["reason"].as_str().unwrap(), part));
        assert_eq!((&cells[0]["status"], delivered(&cells[1])), (&json!("failed"), 8));
    }
}

#[test]
fn its_restarts_are_foreseen_and_are_not_most_of_a_long_test() {
    let Some(_) = libiec61850() else { return };
    let workspace = workspace(
        "[[test]]\ntransport = 'r-goose'\nrate = 2000\nmessages = 60_000\nstack = 'libiec61850'",
    );
    let printed = Printed::of(&mut workspace.command(&["check", "scenario.toml", "--json"]), 0);
    let plan: Value = serde_json::from_str(&printed.stdout).unwrap();
    // The messages take 30 s, and as much again for the comparison of the variant with itself.
    let seconds = plan["expected_seconds"].as_f64().unwrap();
    assert!((80.0..120.0).contains(&seconds), "{seconds}");
}

#[test]
fn a_crash_in_it_harms_only_its_cell_and_what_it_prints_reaches_nobody() {
    let Some(_) = libiec61850() else { return };
    let workspace = workspace(
        "[[test]]\nname = 't'\ntransport = 'r-goose'\nrate = 2000\n[[test.case]]\nmessages = 8
         [[test.case]]\nstack = 'libiec61850'\nmessages = [16_000, 2000]",
    );
    let run = Background::start(&workspace);
    run.wait_for("t_libiec61850_messages-16000", 1);
    // The first lab with the library in it is that cell's.
    let has_it = |process: &crate::processes::Process| {
        fs::read_to_string(format!("/proc/{}/maps", process.0))
            .is_ok_and(|maps| maps.contains("libiec61850"))
    };
    run.lab()
        .into_iter()
        .filter(has_it)
        .min_by_key(|process| process.0)
        .unwrap()
        .signal(Signal::SIGABRT);
    let printed = run.finish(4);
    let cells = workspace.cells();
    assert_has(cells[1]["reason"].as_str().unwrap(), "SIGABRT");
    assert_eq!(delivered(&cells[2]), 2000);
    assert!(printed.stdout.len() + printed.stderr.len() < 5000, "{}", printed.stdout);
}

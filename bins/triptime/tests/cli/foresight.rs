//! `check` against `run`.

use std::time::Instant;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;
use triptime_testkit::run::{Printed, Workspace, number};

use crate::{assert_has, workspace};

fn test_of(keys: &str) -> Workspace {
    workspace(&format!("[[test]]\n{}", keys.replace("; ", "\n"))).beside_others()
}

#[track_caller]
fn check(workspace: &Workspace, code: i32) -> Value {
    let printed = Printed::of(&mut workspace.command(&["check", "scenario.toml", "--json"]), code);
    serde_json::from_str(&printed.stdout).unwrap()
}

fn last_cell(keys: &str, code: i32) -> Value {
    check(&test_of(keys), code)["cells"].as_array().unwrap().last().unwrap().clone()
}

#[test]
fn the_traffic_includes_framing_tunnels_retransmissions_and_background() {
    let bits = |keys: &str| last_cell(keys, 0)["bits_per_s"].as_f64().unwrap() as u64;
    assert_eq!(bits("transport = 'udp'; size = 128; rate = 1000"), (170 + 24) * 8000);
    assert_eq!(
        bits("transport = 'udp'; size = 128; rate = 1000; tunnel = 'aes128gcm16'"),
        (226 + 24) * 8000
    );
    assert_eq!(bits("transport = 'goose'; size = 128; rate = 100"), (154 + 24) * 8 * 300);
    assert!(bits("transport = 'goose'; rate = 100; background_sv = 1") > 4_000_000);
}

#[test]
fn an_overloaded_line_and_a_duration_that_cannot_be_foreseen_are_warned_of() {
    let said =
        |keys| Printed::of(&mut test_of(keys).command(&["check", "scenario.toml"]), 0).stdout;
    assert_has(&said("transport = 'sv'; link_rate = '2Mbit'"), "OVERLOADED: its line is offered 2");
    assert!(!said("transport = 'sv'; link_rate = '10Mbit'").contains("OVERLOADED"));
    assert_has(&said("transport = 'mms'; link_loss = '10%'"), "It may take far longer, since");
}

#[test]
fn a_cell_that_a_run_would_fail_is_unsupported_and_with_no_other_cell_the_check_fails() {
    for (keys, code, reason) in [
        (
            "transport = 'goose'; bump = 'hmac-sha256-128'; size = 1492",
            4,
            "would carry 1537 octets",
        ),
        ("transport = 'ethernet'; bump = 'hmac-sha256-128'", 4, "a bump is for GOOSE and SV"),
        (
            "transport = 'r-sv'; security = 'aes-gcm'; rekey_every = '10ms'; link_delay = '20ms'",
            4,
            "`key_overlap` is only 5",
        ),
        ("transport = ['udp', 'goose']; routers = 1", 0, "cross no router"),
    ] {
        assert_has(last_cell(keys, code)["reason"].as_str().unwrap(), reason);
    }
}

#[test]
fn a_cell_whose_key_changes_is_proved_on_a_line_that_its_retransmissions_would_fill() {
    let keys = "transport = 'r-goose'; size = 2870; rate = 700; messages = 20; security = 'aes-gmac-128'; \
                rekey_every = '100ms'; link_rate = '2Mbit'";
    test_of(keys).run(&[], 0);
}

#[test]
fn an_axis_without_effect_in_the_lab_is_a_mistake() {
    for keys in ["transport = 'goose'; priority = [0, 7]", "transport = 'udp'; dscp = [0, 46]"] {
        let printed = Printed::of(&mut test_of(keys).command(&["check", "scenario.toml"]), 2);
        assert_has(&printed.stderr, "has no effect in the throwaway lab");
    }
}

#[test]
fn the_duration_on_a_slow_and_lossy_link_is_not_underestimated_by_half() {
    let keys = "transport = 'sv'; link_rate = '256kbit'; link_loss = '10%'; deadline = '100ms'; rate = 50; messages = 50";
    let (workspace, began) = (test_of(keys), Instant::now());
    let expected = check(&workspace, 0)["expected_seconds"].as_f64().unwrap();
    workspace.run(&["--seed", "1"], 0);
    // Nearly all of it is waiting, so the host's speed hardly matters. The rest is for a busy host.
    assert!(began.elapsed().as_secs_f64() < 2.0 * expected + 10.0, "{expected}");
}

/// A valid test of one cell and its control. Many cannot work, as a tunnel for raw frames cannot.
fn scenarios() -> impl Strategy<Value = String> {
    let among = |lines: &[&'static str]| select(lines.to_vec());
    let macs =
        ["", "security = 'hmac-sha256-128'", "security = 'aes-gmac-128'; rekey_every = '40ms'"];
    let routed = [&macs[..], &["security = 'aes-gcm'", "ip_version = 6"]].concat();
    let suites = [
        "",
        "security = 'TLS_AES_128_GCM_SHA256'; certificate = 'ecdsa-p256'",
        "security = 'TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256'",
    ];
    let for_frames =
        ["", "", "", "bump = 'hmac-sha256-128'", "bump = 'aes-gmac-128'", "routers = 1"];
    let for_ip = [
        "",
        "routers = 1",
        "tunnel = 'aes128gcm16'",
        "tunnel = 'aes128-sha1+ah-sha1'",
        "tunnel = 'null-sha256'; tunnel_mtu = 576",
    ];
    let transport = prop_oneof![
        (among(&["goose", "sv"]), among(&macs), among(&for_frames), 128..=1492u32),
        (among(&["r-goose", "r-sv"]), among(&routed), among(&for_ip), 128..3200u32),
        (among(&["udp"]), among(&["", "destination = 'unicast'"]), among(&for_ip), 20..3200u32),
        (among(&["ethernet"]), among(&[""]), among(&for_frames), 0..=1492u32),
        (among(&["tcp", "mms"]), among(&suites), among(&for_ip), 64..3200u32),
    ];
    let pattern =
        among(&["one-way", "one-way", "round-trip", "round-trip", "throughput", "handshake"]);
    let line = among(&["", "link_rate = '2Mbit'", "link_rate = '10Mbit'", "link_rate = '10Mbit'"]);
    let link = among(&["", "", "link_delay = '2ms'", "link_jitter = '500us'", "link_loss = '1%'"]);
    let others = (pattern, line, link, select(vec![1, 1, 2]), select(vec![300, 700, 1200]));
    (transport, others).prop_map(|((transport, security, path, size), others)| {
        let (pattern, line, link, subscribers, rate) = others;
        let is_connected = ["tcp", "mms"].contains(&transport);
        // TCP's timers would make a lossy run slow, and a connection's throughput has no rate.
        let link = if is_connected && link.contains("loss") { "" } else { link };
        let extent = match (pattern, is_connected) {
            ("handshake", _) => format!("rate = {}; messages = 8", rate / 10),
            ("throughput", true) => format!("size = {size}; messages = 64"),
            _ => format!("size = {size}; rate = {rate}; messages = {}", rate / 5),
        };
        format!(
            "transport = '{transport}'; pattern = '{pattern}'; {extent}; {security}; {path}; {line}; {link}; \
             subscribers = {subscribers}; wait = 'block'; deadline = '20ms'"
        )
    })
}

/// What a run has found of one cell, against what `check` said of it.
fn agree(said: &Value, found: &Value) -> Result<(), TestCaseError> {
    prop_assert_eq!(said["status"] == "unsupported", found["status"] == "unsupported");
    prop_assert!(found["status"] != "failed", "{}", found["reason"]);
    let is_connected = ["tcp", "mms"].map(Value::from).contains(&found["params"]["transport"]);
    if let Some((foreseen, sent)) = said["frame_bytes"].as_f64().zip(found["wire_bytes"].as_f64())
        && !is_connected
        && found["fragmented"] == false
    {
        // Counters are foreseen at their widest.
        let spare = foreseen - sent - found["added_bytes"].as_f64().unwrap_or(0.0);
        prop_assert!(
            (-0.5..=8.0).contains(&spare),
            "{foreseen} octets, of which {spare} were spare"
        );
    }
    let Some((foreseen, load)) = said["line_load"].as_f64().zip(found["line_load"].as_f64()) else {
        return Ok(());
    };
    // A stall moves messages out of the time in which the line counts them, and TCP holds them back.
    let has_kept_time = number(&found["metrics"]["send_lag"]["max_ns"]) < 2_000_000;
    let is_held_back = is_connected && foreseen > 0.7;
    let most = if is_connected { 1.3 * foreseen + 0.2 } else { 1.08 * foreseen };
    prop_assert!(load <= most || !has_kept_time, "a load of {load}, and not {foreseen}");
    prop_assert!(
        load >= 0.9 * foreseen || !has_kept_time || is_held_back,
        "a load of {load}, and not {foreseen}"
    );
    let is_clear = has_kept_time && !is_held_back && !(0.9..1.12).contains(&foreseen);
    if is_clear && found["params"]["pattern"] != "throughput" {
        prop_assert_eq!(said["overload"].is_string(), load > 1.0);
        prop_assert!(said["overload"].is_null() || found["status"] == "overloaded");
    }
    Ok(())
}

fn hold_check_against_run(cases: u32, seed: u64) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        max_shrink_iters: 0,
        ..triptime_testkit::seeded()
    };
    let outcome = TestRunner::new(config).run(&scenarios(), |keys| {
        let workspace = test_of(&keys);
        let checked = workspace.command(&["check", "scenario.toml", "--json"]).output()?;
        let ran = workspace.run_command(&[]).output()?;
        let complaints = String::from_utf8_lossy(&ran.stderr);
        prop_assert!(checked.status == ran.status && ran.status.code() != Some(2), "{complaints}");
        let said: Value = serde_json::from_slice(&checked.stdout)?;
        let mut pairs = said["cells"].as_array().unwrap().iter().zip(workspace.cells());
        pairs.try_for_each(|(said, found)| agree(said, &found))
    });
    outcome.unwrap();
}

#[test]
fn check_foresees_what_a_run_does() {
    hold_check_against_run(8, 61_850);
}

#[test]
#[ignore = "it takes ten minutes"]
fn check_foresees_what_a_run_does_in_300_scenarios() {
    std::thread::scope(|scope| {
        for seed in 1..=3 {
            scope.spawn(move || hold_check_against_run(100, seed));
        }
    });
}

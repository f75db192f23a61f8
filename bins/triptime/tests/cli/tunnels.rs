//! IPsec gateways, as scapy, tshark and strongSwan see them.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace, delivered, number};
use triptime_testkit::tshark::Tshark;
use triptime_testkit::{has_strongswan, python_peer, stdout_of};

use crate::processes::{Background, wait_until};
use crate::{assert_has, workspace};

fn udp(keys: &str) -> Workspace {
    workspace(&format!("[[test]]\nname = 't'\ntransport = 'udp'\n{keys}"))
}

fn tunnelled(workspace: &Workspace) -> Vec<Value> {
    workspace.cells().into_iter().filter(|cell| cell["params"]["tunnel"] != "none").collect()
}

/// Runs with captures, and returns each tunnelled cell with what scapy found in its capture.
fn verified(workspace: &Workspace) -> Option<Vec<(Value, Value)>> {
    let mut scapy = python_peer("verify_tunnels.py")?;
    workspace.run(&["--capture", "--export-keys"], 0);
    let found: Value = serde_json::from_str(&stdout_of(scapy.arg(workspace.path("out")))).unwrap();
    Some(
        tunnelled(workspace)
            .into_iter()
            .map(|cell| (found[cell["id"].as_str().unwrap()].clone(), cell))
            .collect(),
    )
}

#[test]
fn scapy_verifies_and_decrypts_every_set_and_no_encrypting_set_shows_cleartext() {
    // What each adds to a packet of 92 octets, by its RFC: an outer header, then ESP's header, IV,
    // padding with trailer, and ICV, or AH's 12 and its ICV.
    let ciphers = [
        ("null", 4),
        ("des", 8 + 4),
        ("3des", 8 + 4),
        ("aes128", 16 + 4),
        ("aes192", 16 + 4),
        ("aes256", 16 + 4),
    ];
    let hashes = [("md5", 12), ("sha1", 12), ("sha256", 16)];
    let mut sets: Vec<(String, u64)> = Vec::new();
    for (hash, icv) in hashes {
        sets.extend(
            ciphers.map(|(cipher, more)| (format!("{cipher}-{hash}"), 20 + 8 + more + icv)),
        );
        sets.push((format!("ah-{hash}"), 20 + 12 + icv));
    }
    let combined = ["aes128gcm16", "aes256gcm16", "chacha20poly1305", "aes128gcm16-esn"]
        .map(|suite| (suite, 20 + 8 + 8 + 4 + 16));
    let others = [
        ("aes128-sha256-esn", 64),
        ("ah-sha1-esn", 44),
        ("aes128-sha1+ah-sha1", 60 + 24),
        ("aes256gcm16+ah-sha256-esn", 56 + 28),
    ];
    sets.extend(combined.into_iter().chain(others).map(|(name, added)| (name.into(), added)));

    let tests = sets.chunks(15).map(|sets| {
        let names: Vec<_> = sets.iter().map(|(name, _)| name).collect();
        format!("[[test]]\ntunnel = {names:?}\n")
    });
    let defaults = "[defaults]\ntransport = 'udp'\npattern = 'round-trip'\nsize = 64\nrate = 500\nmessages = 10\nwait = 'block'\n";
    let workspace =
        workspace(&tests.fold(defaults.to_owned(), |all, test| all + &test)).beside_others();
    let Some(cells) = verified(&workspace) else { return };
    assert_eq!(cells.len(), sets.len());
    for ((found, cell), (name, added)) in cells.iter().zip(&sets) {
        let packets = 2 * (20 + 10);
        let in_clear = if name.starts_with("null") || name.starts_with("ah") { packets } else { 0 };
        assert_eq!(
            found,
            &json!({ "packets": packets, "in_clear": in_clear, "spis": 2 }),
            "{name}"
        );
        assert_eq!(
            (&cell["added_bytes"], &cell["fragmented"]),
            (&json!(*added as f64), &json!(false)),
            "{name}"
        );
        // A forged copy follows its genuine packet, so on a busy host a proof can end before all
        // five have gone. It needs one of each kind, and no packet but those is refused.
        let refused = &cell["evidence"]["gateway-2"]["refused"];
        let [altered, replayed, unknown] =
            ["altered", "replayed", "unknown_spi"].map(|kind| number(&refused[kind]));
        assert!(
            (1..=5).contains(&altered) && (1..=5).contains(&replayed) && unknown == 0,
            "{name}: {refused}"
        );
        assert_eq!((delivered(cell), &cell["params"]["tunnel_engine"]), (10, &json!("builtin")));
    }
}

#[test]
fn every_ip_transport_gets_1500_octets_through_and_says_if_they_were_fragmented() {
    let workspace = udp("tunnel = 'aes128-sha1+ah-sha1'\nrate = 1000\nmessages = 20
         [[test.case]]\nsize = [1378, 1379, 1500, 9000]
         [[test.case]]\ntransport = ['r-goose', 'mms', 'tcp']\nsize = 1500
         [[test.case]]\ntransport = 'r-sv'\nsecurity = 'aes-gcm'");
    let Some(cells) = verified(&workspace) else { return };
    assert!(cells.iter().all(|(found, cell)| delivered(cell) == 20 && found["in_clear"] == 0));
    // 1378 + 28 + 2 is the last multiple of 16 that leaves room for the other 80. TCP learns the MTU.
    let fragmented: Vec<_> = cells.iter().map(|(_, cell)| cell["fragmented"] == true).collect();
    assert_eq!(fragmented, [false, true, true, true, true, false, false, false]);
}

#[test]
fn tshark_decrypts_with_the_exported_table() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = workspace(
        "[[test]]\ntransport = 'r-goose'\ntunnel = ['3des-md5', 'aes256-sha256', 'aes128gcm16']\nrate = 1000\nmessages = 10\nmin_time = '1s'",
    );
    workspace.run(&["--capture", "--export-keys"], 0);
    for cell in tunnelled(&workspace) {
        let capture = workspace.output(&cell["capture"]);
        let table = workspace.path(format!("out/keys/{}.esp_sa", cell["id"].as_str().unwrap()));
        let read =
            |tshark: &Tshark, filter| tshark.fields(&capture, filter, &["frame.number"]).len();
        assert_eq!((read(&tshark, "esp"), read(&tshark, "udp")), (50, 0));
        assert_eq!(
            read(&tshark.with_associations(&table), "esp.icv_good == 1 && goose.stNum"),
            50,
            "{}",
            cell["id"]
        );
    }
}

#[test]
fn rekeys_lose_nothing_and_each_is_reported() {
    let workspace = udp(
        "tunnel = 'aes128gcm16'\npattern = 'round-trip'\nrekey_every = '100ms'\nrate = 500\nmessages = 500",
    );
    let Some(cells) = verified(&workspace) else { return };
    let (found, cell) = &cells[0];
    let rekeys = cell["rekeys"].as_array().unwrap();
    assert!(
        rekeys.len() >= 8 && number(&found["spis"]) > 2 * rekeys.len() as u64 - 2,
        "{found} {cell}"
    );
    assert!(
        rekeys.iter().all(|rekey| rekey["lost"] == 0) && number(&rekeys[0]["gap_ns"]) > 1_500_000,
        "{cell}"
    );
    assert_eq!((delivered(cell), &cell["ledger"]["refused"]), (500, &json!({})));
}

#[test]
fn an_interface_stands_for_its_sets_and_each_result_is_set_against_it() {
    let workspace = udp("interface = 'ct-12'\nrate = 1000\nmessages = 10\ndeadline = '1s'");
    let printed = workspace.run(&[], 0);
    let found =
        |cell: &Value| json!([cell["params"]["tunnel"], cell["assessment"]["findings"][0][1]]);
    assert_eq!(
        workspace.cells().iter().map(found).collect::<Value>(),
        json!([
            ["none", "NOT MET: it gives none and none"],
            ["aes256gcm16", "met"],
            ["chacha20poly1305", "met"],
            ["aes256-sha256", "met"]
        ])
    );
    assert_has(
        &fs::read_to_string(workspace.path("out/results.csv")).unwrap(),
        ",NOT MET: it gives none and none\n",
    );
    assert_has(&printed.stdout, "latency 1 ms to 15 s");
    assert_has(&printed.stdout, "availability high, for which IPsec does nothing");
}

#[test]
fn gateways_that_cannot_keep_up_are_overloaded() {
    // 3DES takes about a millisecond for so much.
    let workspace = udp("tunnel = '3des-sha1'\nsize = 16000\nrate = 10_000\nmessages = 50");
    workspace.run(&[], 0);
    let cell = &tunnelled(&workspace)[0];
    assert!(cell["status"] == "overloaded" && number(&cell["capacity_per_s"]) < 3000, "{cell}");
}

#[test]
fn the_kernel_engine_runs_or_names_the_option_that_the_kernel_lacks() {
    let keys = "tunnel = 'aes128gcm16'\ntunnel_engine = 'kernel'\nmessages = 10";
    let (required, optional) = (udp(keys), udp(&format!("{keys}\noptional = true")));
    optional.run(&[], 0);
    let cell = &tunnelled(&optional)[0];
    if cell["status"] == "skipped" {
        assert_has(&required.run(&[], 4).stdout, "it needs CONFIG_");
        assert_eq!(tunnelled(&required)[0]["status"], "failed");
    } else {
        assert_eq!(delivered(cell), 10, "{cell}");
    }
}

#[test]
fn strongswan_sets_up_both_versions_of_ike_with_a_shared_key_and_with_certificates() {
    let Some(tshark) = Tshark::find().filter(|_| has_strongswan()) else { return };
    let workspace = udp(
        "tunnel = 'aes128gcm16'\ntunnel_engine = 'strongswan'\npattern = 'handshake'\nike_version = [1, 2]\nrate = 20\nmessages = 3\ndeadline = '5s'\nwait = 'block'
         [[test.case]]\nike_auth = 'psk'\nike_group = 2
         [[test.case]]\nike_auth = 'rsa'\nike_group = 'modp2048'
         [[test.case]]\nike_auth = 'ecdsa-p256'\nike_group = 'x25519'\ntransport = 'mms'",
    ).beside_others();
    workspace.run(&["--capture"], 0);
    let cells = tunnelled(&workspace);
    let negotiated =
        cells.iter().map(|cell| &cell["evidence"]["gateway-1"]["ike_sa"]).map(|ike_sa| {
            json!([ike_sa["version"], ike_sa["dh_group"], ike_sa["remote_id"] != "198.18.1.2"])
        });
    let expected = [("MODP_1024", false), ("MODP_2048", true), ("CURVE_25519", true)]
        .map(|(group, named)| [1, 2].map(|version| json!([version, group, named])));
    assert_eq!(negotiated.collect::<Vec<_>>(), expected.concat());
    for cell in cells {
        // Two to prime, and one more that leaves the tunnel up.
        let first_messages = tshark.fields(
            &workspace.output(&cell["capture"]),
            "isakmp.rspi == 00:00:00:00:00:00:00:00",
            &["isakmp.ispi"],
        );
        assert!(
            (5..=6).contains(&first_messages.len()) && delivered(&cell) == 3,
            "{first_messages:?} {cell}"
        );
    }
}

#[test]
fn strongswan_rekeys_and_no_charon_outlives_a_run_however_it_ends() {
    if !has_strongswan() {
        return;
    }
    for is_killed in [false, true] {
        let workspace = udp(
            "tunnel = 'des-md5'\ntunnel_engine = 'strongswan'\nrekey_every = '500ms'\nrate = 200\nmessages = 420\nwait = 'block'").beside_others();
        let run = Background::start(&workspace);
        run.wait_for("t_des-md5", 1);
        let mut charons = run.lab();
        charons.retain(|process| {
            fs::read_link(format!("/proc/{}/exe", process.0))
                .is_ok_and(|program| program.ends_with("charon"))
        });
        assert_eq!(charons.len(), 2);
        if is_killed {
            run.process.signal(Signal::SIGKILL);
            wait_until("charon is gone", || charons.iter().all(|charon| charon.is_gone()));
            continue;
        }
        run.finish(0);
        assert!(charons.iter().all(|charon| charon.is_gone()));
        let cell = &tunnelled(&workspace)[0];
        // strongSwan's own ESP does not report an unknown SPI, and 0 would be a guess.
        let gateway = &cell["evidence"]["gateway-2"];
        assert_eq!(
            gateway["refused"]["unknown_spi"].is_null(),
            gateway["esp"] != "kernel",
            "{gateway}"
        );
        let (child, rekeys) =
            (&cell["evidence"]["gateway-2"]["child_sa"], cell["rekeys"].as_array().unwrap());
        assert!(
            child["encr_alg"] == "DES_CBC" && number(&child["uniqueid"]) >= 3 && rekeys.len() >= 3,
            "{cell}"
        );
    }
}

/// These need the host to keep a pace, so `cargo xtask test` runs nothing beside them.
mod alone {
    use super::*;

    #[test]
    fn a_full_line_carries_less_by_what_the_tunnel_adds() {
        // Each takes 130 octets of the line in the clear, and 186 in the tunnel. 1500 a second fill 78 % and 112 %.
        let workspace = udp(
            "tunnel = 'aes128gcm16'\npattern = 'throughput'\nsize = 64\nrate = 1500\nlink_rate = '2Mbit'\nlink_queue = 32
             duration = '500ms'\nrepetitions = 3",
        );
        let printed = workspace.run(&["--verbose"], 0);
        let cell = &tunnelled(&workspace)[0];
        let (ledger, spread) = (&cell["ledger"], &cell["repetitions"]["throughput_bps"]);
        assert!(
            number(&ledger["lost"]) > 100
                && ledger["lost"] == ledger["link_drops"]
                && ledger["scheduled"] == 2250,
            "{ledger}"
        );
        let [least, mean, most] =
            ["min", "mean", "max"].map(|statistic| spread[statistic].as_f64().unwrap());
        assert!(
            spread["count"] == 3
                && least <= mean
                && mean <= most
                && most < 2e6 * 64.0 / 186.0 * 1.002,
            "{spread}"
        );
        assert!(number(&cell["metrics"]["jitter"]["mean_ns"]) > 0);
        for heading in [" loss ", " jitter ", " added octets", " deviation"] {
            assert_has(&printed.stdout, heading);
        }
    }
}

mod offline {
    use super::*;

    #[test]
    fn a_key_for_another_engine_is_a_mistake() {
        let mut check = udp("tunnel = 'aes128-sha1'\nike_group = [2, 14]");
        assert_has(
            &Printed::of(&mut check.command(&["check", "scenario.toml"]), 2).stderr,
            "`ike_group` applies to no variant",
        );
        check = udp("tunnel = 'aes128gcm16'\ntunnel_mtu = [1400, 1450, 1500]");
        assert_has(
            &Printed::of(&mut check.command(&["check", "scenario.toml"]), 0).stdout,
            "Variants: 3.",
        );
    }

    #[test]
    fn what_no_engine_has_is_refused_by_name() {
        for (keys, cause) in [
            ("tunnel = 'seal-sha1'", "SEAL"),
            ("tunnel = 'aes128-sha1'\ntunnel_engine = 'strongswan'\nike_group = 7", "DH group 7"),
        ] {
            assert_has(
                &Printed::of(&mut udp(keys).command(&["check", "scenario.toml"]), 2).stderr,
                cause,
            );
        }
    }
}

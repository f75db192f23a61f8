//! Gateways against the Linux kernel's own IPsec, and with faults planted in them.
#![cfg(test)]

use serde_json::{Value, json};
use triptime_testkit::run::{Workspace, delivered, number};
use triptime_testkit::uml::Uml;
use triptime_testkit::{has_strongswan, python_peer, stdout_of};

/// Each cipher and each hash of ESP and AH, with and without extended sequence numbers.
const SETS: [&str; 13] = [
    "des-md5",
    "3des-sha1",
    "aes128-sha256",
    "aes192-md5",
    "aes256-sha1-esn",
    "null-sha256",
    "aes128gcm16",
    "aes256gcm16-esn",
    "chacha20poly1305",
    "ah-md5",
    "ah-sha1-esn",
    "ah-sha256",
    "aes128-sha1+ah-sha1",
];

fn workspace(tests: &str) -> Workspace {
    let defaults = "[defaults]\ntransport = 'udp'\nmessages = 32\nwait = 'block'";
    Workspace::new(env!("CARGO_BIN_EXE_triptime-rig"), format!("{defaults}\n{tests}"))
}

fn tunnelled(workspace: &Workspace) -> Vec<Value> {
    workspace.cells().into_iter().filter(|cell| cell["params"]["tunnel"] != "none").collect()
}

/// A cell only gets this far if its far gateway has refused an altered and a replayed packet.
#[track_caller]
fn assert_whole(cell: &Value) {
    let refused = &cell["evidence"]["gateway-2"]["refused"];
    assert!(number(&refused["altered"]) > 0 && number(&refused["replayed"]) > 0, "{cell}");
    assert!(
        delivered(cell) > 0 && delivered(cell) == number(&cell["ledger"]["scheduled"]),
        "{cell}"
    );
}

/// These run under a kernel that has ESP and AH.
mod user_mode_linux {
    use super::*;

    #[test]
    fn builtin_exchanges_every_algorithm_with_the_kernel_both_ways() {
        let Some(guest) = Uml::find() else { return };
        let workspace = workspace(&format!(
            "[[test]]\npattern = 'round-trip'\nsize = 1500\nrate = 100\nmessages = 8\ntunnel = {SETS:?}\nfar_engine = 'kernel'"
        ));
        guest.run(&workspace, 0);
        let cells = tunnelled(&workspace);
        assert_eq!(cells.len(), SETS.len());
        for cell in cells {
            assert_whole(&cell);
            let [near, far] = ["gateway-1", "gateway-2"].map(|gateway| &cell["evidence"][gateway]);
            assert_eq!([&near["engine"], &far["engine"]], ["builtin", "kernel"]);
            // With the proof's, each association of the kernel's has carried what ours has.
            let mut carried = far["associations"]
                .as_array()
                .unwrap()
                .iter()
                .map(|association| number(&association["packets"]));
            assert!(
                number(&near["opened"]) > 16
                    && carried.any(|packets| packets == number(&near["opened"])),
                "{cell}"
            );
            assert_eq!((&near["refused"]["altered"], &near["discarded"]), (&json!(0), &json!(0)));
        }
    }

    #[test]
    fn the_kernel_engine_rekeys_without_loss_and_carries_tcp() {
        let Some(guest) = Uml::find() else { return };
        let workspace = workspace(
            "[[test]]\ntunnel = ['aes128gcm16', 'aes128-sha1+ah-sha1']\ntunnel_engine = 'kernel'
         [[test.case]]\npattern = 'round-trip'\nrate = 100\nmessages = 100\nrekey_every = '200ms'
         [[test.case]]\ntransport = 'tcp'\npattern = 'throughput'\nsize = 8192",
        );
        guest.run(&workspace, 0);
        let cells = tunnelled(&workspace);
        cells.iter().for_each(assert_whole);
        let rekeys: Vec<_> =
            cells.iter().map(|cell| cell["rekeys"].as_array().unwrap().len().min(3)).collect();
        assert_eq!(rekeys, [3, 3, 0, 0]);
        // The datagram has 156 octets. ESP adds 20 + 8 + 8 + 4 + 16, and AH 24 to 20 + 8 + 16 + 4 + 12.
        assert_eq!([&cells[0]["added_bytes"], &cells[1]["added_bytes"]], [56.0, 84.0]);

        // scapy reads the kernel's packets too, and finds none that has been decrypted among them.
        let Some(mut scapy) = python_peer("verify_tunnels.py") else { return };
        let verified: Value =
            serde_json::from_str(&stdout_of(scapy.arg(workspace.path("out")))).unwrap();
        assert!(number(&verified[cells[0]["id"].as_str().unwrap()]["spis"]) >= 8, "{verified}");
    }

    #[test]
    fn strongswan_uses_the_kernels_esp_and_ah_where_there_are_some() {
        let Some(guest) = Uml::find().filter(|_| has_strongswan()) else { return };
        let workspace = workspace(
            "[[test]]\npattern = 'round-trip'\nrate = 100\nmessages = 8\ntunnel = ['aes256gcm16-esn', 'ah-sha256']\ntunnel_engine = 'strongswan'",
        );
        guest.run(&workspace, 0);
        let cells = tunnelled(&workspace);
        cells.iter().for_each(assert_whole);
        let used = cells
            .iter()
            .map(|cell| &cell["evidence"]["gateway-1"])
            .map(|near| json!([near["esp"], near["child_sa"]["protocol"]]));
        assert_eq!(used.collect::<Value>(), json!([["kernel", "ESP"], ["kernel", "AH"]]));
    }
}

#[test]
fn one_packet_in_the_clear_fails_the_cell() {
    let workspace = workspace(
        "[[test]]\ntunnel = 'aes128gcm16'\ngateway_fault = 'leak'\nrate = 2000\nmessages = 200",
    );
    workspace.run(&[], 4);
    let cell = &tunnelled(&workspace)[0];
    assert_eq!(cell["reason"], "gateway-1: packets crossed between the gateways in the clear: 1");
    assert_eq!((&cell["status"], &cell["verdict"]), (&json!("failed"), &Value::Null));
}

#[test]
fn a_rekey_that_leaves_a_direction_without_an_association_shows_its_loss() {
    // A gateway accepts the generation after its own, so the second rekey is the fatal one.
    let workspace = workspace(
        "[[test]]\ntunnel = 'aes128gcm16'\ngateway_fault = 'never-rekey'\npattern = 'throughput'\nrekey_every = '1s'\nrate = 200\nmessages = 500",
    );
    let printed = workspace.run(&["--only", "aes128gcm16"], 0);
    let cell = &tunnelled(&workspace)[0];
    let (lost, rekeys) = (number(&cell["ledger"]["lost"]), cell["rekeys"].as_array().unwrap());
    assert!(lost > 100 && number(&cell["ledger"]["refused"]["unknown_key"]) == lost, "{cell}");
    // The time after the last delivery counts, too.
    let (offered, share) = (128.0 * 8.0 * 200.0, delivered(cell) as f64 / 500.0);
    assert!((number(&cell["throughput_bps"]) as f64) < offered * share * 1.05, "{cell}");
    let each: Vec<_> = rekeys.iter().map(|rekey| number(&rekey["lost"])).collect();
    assert!(each.iter().sum::<u64>() == lost && each[1] > each[0], "{cell}");
    assert!(number(&rekeys[1]["gap_ns"]) >= 400_000_000, "{cell}");
    assert!(
        printed
            .stdout
            .contains(&format!("at most {} messages were lost", each.iter().max().unwrap()))
    );
}

#[test]
fn a_builtin_gateway_does_not_allocate_for_a_packet() {
    let workspace = workspace(&format!(
        "[[test]]\npattern = 'round-trip'\nsize = 1500\nrate = 1000\ntunnel = {SETS:?}
         [[test]]\ntunnel = 'aes128gcm16'\nrekey_every = '10ms'\nrate = 1000"
    ));
    workspace.run(&[], 0);
    let mut cells = tunnelled(&workspace);
    let allocations = |cell: &Value| {
        ["gateway-1", "gateway-2"].map(|gateway| number(&cell["evidence"][gateway]["allocations"]))
    };
    assert!(allocations(&cells.pop().unwrap())[0] > 0, "a rekey allocates, so the counter is dead");
    assert_eq!(cells.iter().map(allocations).collect::<Vec<_>>(), [[0; 2]; SETS.len()]);
}

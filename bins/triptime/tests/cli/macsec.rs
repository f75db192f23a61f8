//! MACsec on a cell's path. Its frames and its replay window are tested in its own crate.

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace, delivered, number};
use triptime_testkit::{python_peer, stdout_of};

use crate::scl::json_of;
use crate::{assert_has, workspace};

fn test_of(keys: &str) -> Workspace {
    let usual = "[defaults]\nwait = 'block'\nmessages = 30\nrate = 1000\ndeadline = '400ms'";
    workspace(&format!("{usual}\n[[test]]\n{}", keys.replace("; ", "\n"))).beside_others()
}

fn secured(workspace: &Workspace) -> Vec<Value> {
    workspace
        .cells()
        .into_iter()
        .filter(|cell| cell["params"]["macsec"].as_str().is_some_and(|suite| suite != "none"))
        .collect()
}

/// What scapy finds in a cell's capture with its exported keys.
fn opened(workspace: &Workspace, cell: &Value) -> Option<Value> {
    let keys = workspace.path(format!("out/keys/{}.macsec-keys.txt", cell["id"].as_str().unwrap()));
    let mut scapy = python_peer("open_macsec.py")?;
    scapy
        .arg(workspace.output(&cell["capture"]))
        .arg(keys)
        .arg(cell["params"]["macsec"].as_str().unwrap());
    Some(serde_json::from_str(&stdout_of(&mut scapy)).unwrap())
}

#[test]
fn scapy_opens_the_captured_goose_of_every_suite() {
    let workspace = test_of(
        "transport = 'goose'; [[test.case]]; macsec = ['gcm-aes-128', 'GCM-AES-XPN-256']; \
         [[test.case]]; macsec = ['gcm-aes-256', 'gcm-aes-128-xpn']; macsec_encrypt = true; vlan_in_clear = true; size = 1492",
    );
    workspace.run(&["--capture", "--export-keys"], 0);
    let cells = secured(&workspace);
    assert_eq!(cells.len(), 4);
    for cell in cells {
        let refusals =
            cell["evidence"]["proof"].as_array().unwrap().iter().map(|step| &step["refused_as"]);
        assert_eq!(Vec::from_iter(refusals), ["bad_tag", "unsigned", "stale"]);
        assert_eq!((delivered(&cell), &cell["added_bytes"]), (30, &json!(32.0)));
        let Some(found) = opened(&workspace, &cell) else { return };
        let frames = &found["88b8"];
        assert!(number(frames) >= 30 && found["plain"].is_null(), "{found}");
        let expected = if cell["params"]["macsec_encrypt"] == true { frames } else { &Value::Null };
        assert_eq!([&found["encrypted"], &found["clear_tags"]], [expected; 2]);
    }
}

#[test]
fn full_frames_of_every_kind_cross_it_with_links_routers_tunnels_and_several_subscribers() {
    let workspace = test_of(
        "macsec = 'gcm-aes-128'; pattern = 'round-trip'; \
         [[test.case]]; transport = 'sv'; size = 1492; link_rate = '100Mbit'; subscribers = 2; \
         [[test.case]]; transport = 'r-goose'; size = 4000; routers = 1; security = 'hmac-sha256-128'; macsec_replay_window = 8; \
         [[test.case]]; transport = 'mms'; size = 9000; tunnel = 'aes128gcm16'; \
         [[test.case]]; transport = 'goose'; bump = 'aes-gmac-128'",
    );
    workspace.run(&[], 0);
    let cells = secured(&workspace);
    assert!(cells.len() == 5 && cells.iter().all(|cell| delivered(cell) == 30));
    let tunnelled = cells.iter().find(|cell| cell["params"]["transport"] == "mms").unwrap();
    let provers = tunnelled["evidence"]["proof"].as_array().unwrap().iter().map(|step| &step["to"]);
    assert_eq!(Vec::from_iter(provers), ["gateway", "gateway", "macsec", "macsec", "macsec"]);
    assert!(tunnelled["added_bytes"].as_f64() > Some(32.0 + 50.0));
}

#[test]
fn rekeys_lose_no_message() {
    let workspace = test_of(
        "transport = 'udp'; macsec = 'gcm-aes-128'; rekey_every = '200ms'; messages = 1100",
    );
    workspace.run(&["--capture", "--export-keys"], 0);
    let cell = &secured(&workspace)[0];
    assert!(delivered(cell) == 1100 && cell["rekeys"].as_array().unwrap().len() >= 4, "{cell}");
    assert!(opened(&workspace, cell).is_none_or(|found| number(&found["keys"]) >= 5));
}

#[test]
fn it_competes_with_the_macs_and_check_counts_its_octets() {
    let workspace = test_of(
        "transport = 'goose'; [[test.case]]; security = 'hmac-sha256-128'; [[test.case]]; macsec = 'gcm-aes-128'",
    );
    let foreseen = json_of(&workspace, &["check", "scenario.toml"])["cells"].take();
    assert_eq!(number(&foreseen[3]["frame_bytes"]), number(&foreseen[2]["frame_bytes"]) + 32);
    workspace.run(&[], 0);
    let answers = workspace.results()["tests"][0]["answers"].take();
    assert_eq!(
        (answers.as_array().unwrap().len(), answers[0]["choose"].as_array().unwrap().len()),
        (1, 2),
        "{answers}"
    );

    let forgotten = test_of("transport = 'goose'; macsec_encrypt = true");
    assert_has(
        &Printed::of(&mut forgotten.command(&["check", "scenario.toml"]), 2).stderr,
        "this test protects nothing",
    );
}

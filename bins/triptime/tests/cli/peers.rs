//! What we send and write, as programs that we did not write read it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use triptime_testkit::run::{delivered, number};
use triptime_testkit::tshark::Tshark;
use triptime_testkit::{python_peer, stdout_of};

use crate::goose;

const FAULTY: &str = "!goose || _ws.malformed || _ws.expert";

#[test]
fn python_verifies_every_scheme_from_the_captured_octets_and_tshark_finds_no_fault() {
    let (Some(mut python), Some(tshark)) = (python_peer("verify_captures.py"), Tshark::find())
    else {
        return;
    };
    let workspace = goose(
        "rate = 500\nmessages = 10\nwait = 'block'\nbackend = ['ring', 'openssl']
         [[test.case]]
         security = ['hmac-sha256-80', 'hmac-sha256-128', 'hmac-sha256-256', 'aes-gmac-64', 'aes-gmac-128']
         key_bits = [128, 256]
         [[test.case]]
         security = 'aes-gmac-128'\niv_bits = 128\npattern = 'round-trip'
         [[test.case]]
         security = ['ecdsa-p256', 'ed25519', 'rsa-pss', 'rsa-pkcs1']\nkey_bits = [1024, 2048]
         [[test.case]]
         security = 'rsa-pss'\nkey_bits = 4096\nrate = 100",
    ).beside_others();
    workspace.run(&["--capture", "--export-keys"], 0);
    let verified: BTreeMap<String, Value> =
        serde_json::from_str(&stdout_of(python.arg(workspace.path("out")))).unwrap();
    let secured = verified.into_iter().filter(|(_, found)| found["keys"] == 1);
    let verified: BTreeMap<_, _> =
        secured.map(|(id, found)| (id, number(&found["frames"]))).collect();
    assert_eq!(verified.len(), 33, "{verified:?}");
    assert!(verified.values().all(|&frames| frames >= 10), "{verified:?}");

    // pcapng files can simply be joined.
    let captures = fs::read_dir(workspace.path("out/captures")).unwrap();
    let all: Vec<u8> =
        captures.flat_map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect();
    fs::write(workspace.path("all.pcapng"), all).unwrap();
    assert_eq!(tshark.fields(&workspace.path("all.pcapng"), FAULTY, &["frame.number"]), []);
    let secured =
        tshark.fields(&workspace.path("all.pcapng"), "goose.reserve2 != 0", &["goose.stNum"]);
    assert!(secured.len() as u64 >= verified.values().sum::<u64>() - 1);

    for key in fs::read_dir(workspace.path("out/keys")).unwrap() {
        assert_eq!(key.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn tshark_reads_the_fields_that_the_scenario_asked_for() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = goose(
        "rate = 100\nmessages = 5\nappid = 0x8001\ndestination = '01:0c:cd:01:00:2a'
         data_set = '''boolean, {quality, double-point, timestamp}, [2 * enum], int32, float32, float64,
                       octet-string, visible-string, unicode-string, entry-time'''",
    );
    workspace.run(&["--capture"], 0);
    let capture = workspace.output(&workspace.cells()[0]["capture"]);
    assert_eq!(tshark.fields(&capture, FAULTY, &["frame.number"]), []);

    let expected = json!({
        "eth.dst": ["01:0c:cd:01:00:2a"], "goose.appid": ["0x8001"], "goose.reserve1.s_bit": ["1"],
        "goose.gocbRef": ["TT/LLN0$GO$g0000"], "goose.datSet": ["TT/LLN0$Trip"], "goose.goID": ["TT/T"],
        "goose.simulation": ["1"], "goose.confRev": ["1"], "goose.ndsCom": ["0"],
        "goose.timeAllowedtoLive": ["4"], "goose.numDatSetEntries": ["10"],
        "goose.structure": ["3"], "goose.array": ["2"], "goose.bit_string": ["0000", "80"],
        "goose.utc_time": ["Nov 14, 2023 22:13:20.000000000 UTC"], "goose.integer": ["2", "2", "-100000000"],
        "goose.floating_point": ["084247eb85", "0b40fadb0800000000"], "goose.octet_string": ["a5a5a5a5a5a5a5a5"],
        "goose.visible_string": ["Feeder 1"], "goose.mMSString": ["Bay 1"], "goose.binary_time": ["02932e003a98"],
    });
    let fields: Vec<_> = expected.as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(
        json!(tshark.fields(&capture, "goose.sqNum == 0", &fields)),
        json!(vec![expected; 4 + 5])
    );

    let events = tshark.fields(&capture, "goose.sqNum == 0", &["goose.stNum", "goose.boolean"]);
    for (row, st_num) in events.iter().zip(26..) {
        assert_eq!(
            json!(row),
            json!({ "goose.stNum": [st_num.to_string()], "goose.boolean": [(st_num % 2).to_string()] })
        );
    }
    let repeats = tshark.fields(
        &capture,
        "goose.sqNum == 1 && goose.timeAllowedtoLive == 8",
        &["goose.stNum"],
    );
    assert!(!repeats.is_empty());
}

#[test]
fn untagged_and_tagged_frames_report_their_vlan_and_priority_and_verify() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = goose(
        "security = 'hmac-sha256-128'\nmessages = 32\nsize = 1455
         case = [{ vlan = 'none' }, { vlan = 0 }, { vlan = 0x123, priority = 6 }]",
    );
    workspace.run(&["--capture"], 0);
    let cells = workspace.cells();
    for (cell, tag) in cells.iter().skip(1).step_by(2).zip([None, Some((0, 4)), Some((0x123, 6))]) {
        let seen = &cell["evidence"]["subscriber"];
        assert_eq!(
            (&seen["vlan"], &seen["priority"]),
            (&json!(tag.map(|tag| tag.0)), &json!(tag.map(|tag| tag.1)))
        );
        assert!(delivered(cell) == 32 && number(&seen["tags_verified"]) > 32, "{cell}");

        let rows = tshark.fields(
            &workspace.output(&cell["capture"]),
            "goose",
            &["vlan.id", "vlan.priority", "goose.length"],
        );
        let found = |field| rows[0].get(field).map(|values| values[0].parse::<i32>().unwrap());
        assert_eq!(
            (found("vlan.id").zip(found("vlan.priority")), found("goose.length")),
            (tag, Some(8 + 1455))
        );
    }
}

#[test]
fn pythons_hdrhistogram_reads_our_logs_to_the_same_percentiles() {
    let workspace = goose("rate = 2500\nmessages = 4000");
    workspace.run(&[], 0);
    let cell = &workspace.cells()[0];
    for (log, metric) in [("hlog", "latency"), ("since_due_hlog", "since_due")] {
        let Some(mut python) = python_peer("read_hlog.py") else { return };
        let theirs: Value =
            serde_json::from_str(&stdout_of(python.arg(workspace.output(&cell[log])))).unwrap();
        let ours = &cell["metrics"][metric];
        assert!(number(&theirs["intervals"]) >= 2 && theirs["count"] == 4000, "{theirs}");
        for figure in ["p50_ns", "p99_ns", "p999_ns"] {
            // We never state a percentile above the exact maximum, as a bucket's upper end can be.
            assert_eq!(
                number(&ours[figure]),
                number(&theirs[figure]).min(number(&ours["max_ns"])),
                "{figure}"
            );
        }
    }
}

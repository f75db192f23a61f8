//! Sampled Values and the routed transports, as programs that we did not write read them.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use triptime_testkit::run::{Workspace, delivered, number};
use triptime_testkit::tshark::Tshark;
use triptime_testkit::{python_peer, stdout_of};

use crate::workspace;

/// Runs with captures, and returns each cell with what Python verified of it.
pub(crate) fn verified(workspace: &Workspace) -> Option<Vec<(Value, Value)>> {
    let mut python = python_peer("verify_captures.py")?;
    workspace.run(&["--capture", "--export-keys"], 0);
    let verified: Value =
        serde_json::from_str(&stdout_of(python.arg(workspace.path("out")))).unwrap();
    let measured = workspace.cells().into_iter().filter(|cell| cell["status"] != "unsupported");
    Some(measured.map(|cell| (verified[cell["id"].as_str().unwrap()].clone(), cell)).collect())
}

/// pcapng files can simply be joined.
fn joined(workspace: &Workspace, is_wanted: impl Fn(&Value) -> bool) -> PathBuf {
    let cells = workspace
        .cells()
        .into_iter()
        .filter(|cell| cell["capture"].is_string() && is_wanted(&cell["params"]));
    let all: Vec<u8> =
        cells.flat_map(|cell| fs::read(workspace.output(&cell["capture"])).unwrap()).collect();
    fs::write(workspace.path("all.pcapng"), all).unwrap();
    workspace.path("all.pcapng")
}

#[test]
fn python_and_libsodium_verify_and_decrypt_every_layout_and_tshark_reads_version_2() {
    let workspace = workspace(
        "[[test]]\nrate = 2000\nmessages = 10\nwait = 'block'\ntransport = ['r-goose', 'r-sv']
         [[test.case]]
         security = ['hmac-sha256-80', 'hmac-sha256-256', 'aes-gmac-64', 'salsa20-poly1305', 'salsa20-poly1305-encrypt', 'ed25519']
         [[test.case]]
         security = 'aes-gcm'\nbackend = ['ring', 'openssl']\nkey_bits = [128, 256]
         [[test.case]]
         security = ['aes-gcm', 'salsa20-poly1305-encrypt']\niv_bits = 128\nsize = 4000\nip_version = [4, 6]
         [[test.case]]
         transport = 'r-goose'\nsecurity = ['hmac-sha256-128', 'hmac-sha256-256', 'aes-gcm']
         header_version = [1, 2]\ndialect = ['devices', 'libiec61850']
         [[test.case]]
         transport = ['goose', 'sv']\nsecurity = ['hmac-sha256-128', 'aes-gmac-128', 'salsa20-poly1305']",
    ).beside_others();
    let (Some(tshark), Some(cells)) = (Tshark::find(), verified(&workspace)) else { return };
    assert_eq!(
        cells.iter().filter(|(verified, _)| verified["keys"] == 1).count(),
        2 * (6 + 4 + 4) + 8 + 6
    );
    for (verified, cell) in &cells {
        assert!(number(&verified["frames"]) >= 10 && delivered(cell) == 10, "{cell}");
        if cell["params"]["size"] == 4000 {
            let frames = tshark.fields(
                &workspace.output(&cell["capture"]),
                "frame.len > 200",
                &["frame.len"],
            );
            let first: u64 =
                frames[..3].iter().map(|row| row["frame.len"][0].parse::<u64>().unwrap()).sum();
            assert_eq!(
                (&cell["evidence"]["publisher"]["fragments"], number(&cell["wire_bytes"])),
                (&json!(3), first)
            );
        }
    }

    let is_clear = |params: &Value| {
        !["aes-gcm", "salsa20-poly1305-encrypt"].contains(&params["security"].as_str().unwrap())
    };
    let capture = joined(&workspace, |params| {
        params["transport"] == "r-goose"
            && params["header_version"] == 2
            && params["dialect"] == "devices"
            && is_clear(params)
    });
    assert_eq!(
        tshark.fields(&capture, "udp && (!goose.stNum || _ws.malformed)", &["frame.number"]),
        []
    );
    let read = tshark.fields(
        &capture,
        "rgoose.key_id == 1 && goose.datSet == \"TT/LLN0$Trip\" && rgoose.simulation == 1",
        &["rgoose.hmac"],
    );
    assert!(
        read.len() >= 70 && read.iter().all(|row| row.contains_key("rgoose.hmac")),
        "{}",
        read.len()
    );
}

#[test]
fn tshark_reads_each_stream_and_sample_of_our_sv() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = workspace(
        "[[test]]\ntransport = 'sv'\nsv_profile = '61869-9'\nstreams = 3\nmessages = 40\nsecurity = 'aes-gmac-64'",
    );
    workspace.run(&["--capture"], 0);
    for cell in workspace.cells() {
        let capture = workspace.output(&cell["capture"]);
        assert_eq!(
            tshark.fields(&capture, "!sv || _ws.malformed || _ws.expert", &["frame.number"]),
            []
        );
        let rows = tshark.fields(
            &capture,
            "sv",
            &["sv.appid", "sv.svID", "sv.smpCnt", "sv.reserve1.s_bit", "frame.len"],
        );
        let first: usize = rows[0]["sv.smpCnt"][0].parse().unwrap();
        for (index, row) in rows.iter().enumerate() {
            let (stream, count) = (index % 3, first + index / 3 * 2);
            assert_eq!(row["sv.appid"], [format!("0x7f0{stream}")]);
            assert!(row["sv.svID"].iter().all(|name| name.ends_with(&format!("0{stream}"))));
            assert_eq!(row["sv.smpCnt"], [count, count + 1].map(|sample| sample.to_string()));
            assert_eq!(row["sv.reserve1.s_bit"], ["1"]);
            assert_eq!(row["frame.len"], [(number(&cell["wire_bytes"]) / 3).to_string()]);
        }
        assert_eq!(
            (rows.len(), delivered(&cell), &cell["params"]["rate"]),
            (3 * (96 + 40), 40, &json!(2400))
        );
    }
}

#[test]
fn a_hundred_rollovers_under_load_lose_nothing_and_a_retired_key_is_refused() {
    // Python asserts that no nonce repeats.
    let workspace = workspace(
        "[[test]]\ntransport = 'r-sv'\nsecurity = 'aes-gcm'\nrekey_every = '50ms'\nkey_overlap = '50ms'
         subscribers = 2\nrate = 4000\nduration = '5.2s'",
    );
    let Some(cells) = verified(&workspace) else { return };
    for (verified, cell) in &cells[2..] {
        assert!(
            number(&verified["keys"]) > 100
                && number(&cell["evidence"]["subscriber"]["keys_used"]) > 100,
            "{verified}"
        );
        assert_eq!((delivered(cell), &cell["ledger"]["refused"]), (20_800, &json!({})), "{cell}");
        assert_eq!(
            cell["evidence"]["proof"][4],
            json!({ "sent": "retired_key", "refused_as": "retired_key" })
        );
    }
    assert_eq!(cells.len(), 4);
}

#[test]
fn a_background_load_that_the_host_cannot_send_fails_the_cell() {
    let workspace = workspace(
        "[[test]]\ntransport = 'r-goose'\nrate = 1000\nmessages = 300\nbackground_goose = 1e6\nbackground_bad_tags = 1e6",
    );
    crate::assert_has(&workspace.run(&[], 4).stdout, "% of the background load");
}

/// These need the host to keep a pace, so `cargo xtask test` runs nothing beside them.
mod alone {
    use super::*;

    #[test]
    fn background_frames_are_sent_verified_and_kept_out_of_the_ledger() {
        let workspace = workspace(
            "[[test]]\ntransport = ['goose', 'r-sv']\nsecurity = 'hmac-sha256-128'\nrekey_every = '1s'\nrate = 1000\nmessages = 200
             background_goose = 2000\nbackground_sv = 2\nbackground_bad_tags = 3000",
        );
        workspace.run(&[], 0);
        for cell in workspace.cells() {
            let [sent, heard] =
                ["publisher", "subscriber"].map(|end| &cell["evidence"][end]["background"]);
            let [goose, sv, forged] = ["goose", "sv", "bad_tags"].map(|kind| number(&sent[kind]));
            // The measured messages alone take a fifth of a second.
            assert!(goose > 300 && sv > 1600 && forged > 500, "{sent}");
            let turned_away =
                if cell["params"]["security"] == "none" { "discarded" } else { "bad_tags" };
            // A few are still in the socket when each block ends.
            assert!(
                number(&heard["accepted"]) * 10 > (goose + sv) * 9
                    && number(&heard[turned_away]) * 10 > forged * 9,
                "{sent} {heard}"
            );
            assert_eq!((delivered(&cell), &cell["ledger"]["refused"]), (200, &json!({})));
        }
    }

    #[test]
    fn a_trip_waits_behind_the_samples_that_are_ahead_of_it_on_the_bus() {
        // Two frames of 150 octets take 192 µs, and come every 248 µs.
        let workspace = workspace(
            "[[test]]\ntransport = 'goose'\nlink_rate = '12.5Mbit'\nbackground_sv = 2\nrate = 200\nmessages = 100",
        );
        workspace.run(&[], 0);
        // By itself it takes 114 µs.
        assert!(number(&workspace.cells()[0]["metrics"]["latency"]["mean_ns"]) > 166_000);
    }
}

mod offline {
    use super::*;

    #[test]
    fn each_primitive_gives_its_published_answer() {
        let workspace = workspace(
        "[[test]]\ntransport = 'crypto'\nmessages = 8\nkey_bits = [128, 256]\nbackend = ['ring', 'openssl', 'libsodium']
         security = ['salsa20', 'poly1305', 'sha1', 'sha256', 'aes-ctr']",
    );
        workspace.run(&[], 0);
        let proved = workspace
            .cells()
            .into_iter()
            .filter(|cell| cell["evidence"]["proof"][0]["known_answer"].is_string());
        assert_eq!(proved.map(|cell| delivered(&cell)).collect::<Vec<_>>(), [8; 8]);
    }
}

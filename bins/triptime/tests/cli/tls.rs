//! MMS over TLS, end to end.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace, delivered, number};
use triptime_testkit::tshark::Tshark;

use crate::{assert_has, workspace};

fn mms(keys: &str) -> Workspace {
    workspace(&format!("[[test]]\ntransport = 'mms'\n{keys}"))
}

fn secured(workspace: &Workspace) -> Vec<Value> {
    workspace.cells().into_iter().filter(|cell| cell["params"]["security"] != "none").collect()
}

/// The TLS client is the publisher, except for reports.
fn of_client(cell: &Value) -> &Value {
    let reports = cell["params"]["pattern"] == "one-way";
    &cell["evidence"][if reports { "subscriber" } else { "publisher" }]
}

/// Checks every ServerHello in the cell's capture, and the evidence, against the cell's keys.
fn assert_negotiated_as_named(tshark: &Tshark, workspace: &Workspace, cell: &Value) -> usize {
    let params = &cell["params"];
    let lines =
        tshark.details(&workspace.output(&cell["capture"]), "tls.handshake.type == 2", "tls");
    let hellos: Vec<_> =
        lines.split(|line| line == "Handshake Type: Server Hello (2)").skip(1).collect();
    let [suite, version] = ["security", "tls_version"].map(|key| params[key].as_str().unwrap());
    for hello in &hellos {
        let field =
            |name: &str| hello.iter().find_map(|line| line.strip_prefix(name)?.split(" (").next());
        assert_eq!(field("Cipher Suite: "), Some(suite));
        assert_eq!(field("Supported Version: TLS ").or(field("Version: TLS ")), Some(version));
    }
    let seen = of_client(cell);
    assert_eq!(seen["suite"], params["security"]);
    for key in ["tls_version", "group", "certificate", "key_bits"] {
        assert_eq!(seen[key], params[key], "{key} of {}", cell["id"]);
    }
    assert_eq!(cell["evidence"]["proof"], json!([{ "sent": "altered", "refused_as": "bad_tag" }]));
    hellos.len()
}

#[test]
fn every_cell_of_the_study_negotiates_what_it_names_as_tshark_reads_it() {
    let Some(tshark) = Tshark::find() else { return };
    let study =
        fs::read_to_string(triptime_testkit::root().join("scenarios/studies/mms-over-tls.toml"))
            .unwrap();
    let workspace = workspace(
        &study
            .replace("messages = 1090", "messages = 5")
            .replace("messages = 4000", "messages = 5")
            .replace("[defaults]", "[defaults]\nwait = 'block'"),
    )
    .beside_others();
    let printed = workspace.run(&["--capture"], 0);
    assert_has(&printed.stdout, "617.582 ms ± 23.338 ms");

    let cells = secured(&workspace);
    assert_eq!(cells.len(), 20);
    for cell in &cells {
        let hellos = assert_negotiated_as_named(&tshark, &workspace, cell);
        assert_eq!(
            (hellos as u64, &of_client(cell)["resumed"]),
            (number(&of_client(cell)["connections"]), &json!(0))
        );
        assert!(
            hellos > 0 && delivered(cell) == 5 && cell["published"].as_array().unwrap().len() == 1,
            "{cell}"
        );
    }
}

#[test]
fn a_handshake_is_split_into_its_parts_and_its_bytes_are_those_on_the_wire() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = mms(
        "pattern = 'handshake'\nrate = 200\nmessages = 8\nbackend = ['openssl', 'rustls']\nresumption = [false, true]
         security = ['TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256', 'TLS_AES_128_GCM_SHA256']",
    );
    workspace.run(&["--capture"], 0);
    for cell in workspace.cells() {
        let mean = |metric: &str| number(&cell["metrics"][metric]["mean_ns"]);
        let parts = mean("tcp") + mean("tls") + mean("association");
        assert!(
            parts <= mean("latency") + 2 && mean("tcp") > 0 && mean("association") > 0,
            "{}",
            cell["metrics"]
        );

        let (seen, resuming) = (of_client(&cell), cell["params"]["resumption"] == true);
        assert!(
            !resuming || number(&seen["resumed"]) + 1 >= number(&seen["connections"]),
            "{seen}"
        );
        if cell["params"]["security"] == "none" {
            // Two messages each way make an association.
            let segments = tshark.fields(
                &workspace.output(&cell["capture"]),
                "tcp.stream == 3 && tcp.len > 0",
                &["tcp.len"],
            );
            let octets: u64 =
                segments[..4].iter().map(|row| row["tcp.len"][0].parse::<u64>().unwrap()).sum();
            assert_eq!(number(&cell["wire_bytes"]), octets);
        } else {
            if !resuming {
                assert_negotiated_as_named(&tshark, &workspace, &cell);
            }
            // With RSA-2048, the two certificates alone take more than 1500.
            assert_eq!(number(&cell["wire_bytes"]) < 1500, resuming, "{}", cell["id"]);
        }
    }
}

#[test]
fn tshark_decodes_our_mms_in_the_clear_and_with_exported_keys_and_no_plaintext_shows_otherwise() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = mms(
        "security = 'TLS_AES_128_GCM_SHA256'\nbackend = ['openssl', 'rustls']\nrate = 500\nmessages = 10
         case = [{ size = 125 }, { size = 20_000, pattern = 'round-trip' }]",
    );
    workspace.run(&["--capture", "--export-keys"], 0);
    for cell in workspace.cells() {
        let (capture, id) = (workspace.output(&cell["capture"]), cell["id"].as_str().unwrap());
        let in_the_clear = fs::read(&capture)
            .unwrap()
            .windows(6)
            .any(|window| window == b"LLN0$R" || window == b"GGIO1$");
        assert_eq!(in_the_clear, cell["params"]["security"] == "none");

        let tshark = tshark.with_key_log(&workspace.path(format!("out/keys/{id}.keylog")));
        assert_eq!(tshark.fields(&capture, "_ws.malformed", &["frame.number"]), []);
        let field = if cell["params"]["size"] == 125 {
            "mms.informationReport_element"
        } else {
            "mms.listOfAccessResult"
        };
        let found: usize =
            tshark.fields(&capture, field, &[field]).iter().map(|row| row[field].len()).sum();
        assert_eq!(found, 20 + 10, "{id}");
    }
}

#[test]
fn renegotiation_and_key_update_under_load_lose_no_message() {
    // rustls ends a connection if too many requests pile up, as they do during a long stall.
    let workspace = mms(
        "pattern = ['one-way', 'round-trip']\nrekey_every = '50ms'\nrate = 2000\nmessages = 600\ncertificate = 'ecdsa-p256'
         security = ['TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256', 'TLS_AES_128_GCM_SHA256']\nbackend = ['openssl', 'rustls']",
    );
    workspace.run(&[], 0);
    let (unsupported, measured): (Vec<_>, Vec<_>) =
        secured(&workspace).into_iter().partition(|cell| cell["status"] == "unsupported");
    assert!(unsupported.iter().all(|cell| cell["reason"] == "rustls does not renegotiate"));
    assert_eq!(measured.len(), 6);
    for cell in measured {
        let seen = of_client(&cell);
        assert!(
            delivered(&cell) == 600 && seen["connections"] == 1 && number(&seen["rekeys"]) >= 3,
            "{cell}"
        );
    }
}

#[test]
fn throughput_is_the_delivered_payload_over_the_time_that_it_took() {
    let workspace = workspace(
        "[[test]]\ntransport = ['mms', 'tcp']\npattern = 'throughput'\nsecurity = 'TLS_AES_128_GCM_SHA256'
         case = [{ size = 32_768, transfer_bytes = 6_553_600 }, { size = 64, duration = '100ms', wait = 'block' }]",
    );
    assert_has(&workspace.run(&[], 0).stdout, "Mbit/s");
    for cell in workspace.cells() {
        let (count, size) = (number(&cell["ledger"]["scheduled"]), number(&cell["params"]["size"]));
        assert!(delivered(&cell) == count && cell["verdict"].is_null(), "{cell}");
        assert!(
            cell["params"]["security"] == "none"
                || cell["evidence"]["subscriber"]["suite"].is_string()
        );
        assert!(
            number(&cell["metrics"]["verify"]["p50_ns"]) > 0
                || cell["params"]["security"] == "none"
        );
        let span_ns = count * size * 8 * 1_000_000_000 / number(&cell["throughput_bps"]);
        let longest = number(&cell["metrics"]["latency"]["max_ns"]);
        assert!(span_ns + 1000 >= longest, "no message can take longer than all of them");
        assert!(if size == 64 { span_ns <= 100_001_000 + longest } else { count == 200 }, "{cell}");
    }
}

#[test]
fn certs_makes_what_a_scenario_can_use_and_a_revoked_client_fails_its_cell_by_name() {
    let files = "security = 'TLS_AES_128_GCM_SHA256'\nmessages = 32\nca_file = 'pki/ca.pem'\ncrl_file = 'pki/crl.pem'
        server_certificate_file = 'pki/server.pem'\nserver_key_file = 'pki/server.key'
        case = [
            { client_certificate_file = 'pki/client.pem', client_key_file = 'pki/client.key' },
            { client_certificate_file = 'pki/hmi 2.pem', client_key_file = 'pki/hmi 2.key' },
        ]";
    let workspace = mms(files);
    for arguments in [
        &["certs", "--certificate", "ecdsa-p384"][..],
        &["certs", "issue", "hmi 2"],
        &["certs", "revoke", "hmi 2"],
    ] {
        Printed::of(&mut workspace.command(arguments), 0);
    }
    assert_has(&Printed::of(&mut workspace.command(&["certs"]), 2).stderr, "never overwritten");
    assert_eq!(
        fs::metadata(workspace.path("pki/ca.key")).unwrap().permissions().mode() & 0o777,
        0o600
    );

    workspace.run(&[], 4);
    let cells = secured(&workspace);
    assert_eq!(
        (delivered(&cells[0]), &of_client(&cells[0])["certificate"]),
        (32, &json!("ecdsa-p384"))
    );
    assert_has(cells[1]["reason"].as_str().unwrap(), "CN=hmi 2\" is revoked");
}

#[test]
fn slow_keys_are_cached_for_their_owner_alone() {
    let workspace = mms("security = 'TLS_AES_128_GCM_SHA256'\nkey_bits = 3072\nmessages = 32");
    let keys = ["first", "second"].map(|out| {
        let mut run = workspace.command(&["run", "scenario.toml", "--export-keys", "--out", out]);
        Printed::of(run.env("XDG_CACHE_HOME", workspace.path("cache")), 0);
        fs::read(workspace.path(format!("{out}/keys/test-1_tls-aes-128-gcm-sha256.server.key")))
            .unwrap()
    });
    let cached = workspace.path("cache/triptime/keys/rsa-3072-server.pem");
    assert!(keys[0] == keys[1] && keys[0] == fs::read(&cached).unwrap());
    assert_eq!(fs::metadata(cached).unwrap().permissions().mode() & 0o777, 0o600);
}

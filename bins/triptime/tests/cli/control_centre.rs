//! Many clients, commands, buffered reports, authentication and a changing CRL, end to end.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace, delivered, number};
use triptime_testkit::tshark::Tshark;

use crate::processes::wait_until;
use crate::{assert_has, workspace};

const TLS_12: &str = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256";
const TLS_13: &str = "TLS_AES_128_GCM_SHA256";

/// One MMS test, with a deadline that a busy host keeps.
fn mms(keys: &str) -> Workspace {
    workspace(&format!(
        "[defaults]\ntransport = 'mms'\nwait = 'block'\ndeadline = '5s'\n[[test]]\n{keys}"
    ))
    .beside_others()
}

fn of_client(cell: &Value) -> &Value {
    let reports =
        ["one-way", "throughput"].iter().any(|pattern| cell["params"]["pattern"] == *pattern);
    &cell["evidence"][if reports { "subscriber" } else { "publisher" }]
}

/// How many frames of a cell's capture pass a filter, once any TLS is decrypted.
fn frames(tshark: &Tshark, workspace: &Workspace, cell: &Value, filter: &str) -> usize {
    let key_log = workspace.path(format!("out/keys/{}.keylog", cell["id"].as_str().unwrap()));
    tshark
        .with_key_log(&key_log)
        .fields(&workspace.output(&cell["capture"]), filter, &["frame.number"])
        .len()
}

/// The files within a folder that hold these octets.
pub(crate) fn files_holding(folder: &Path, octets: &[u8]) -> Vec<String> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let within = |path: std::path::PathBuf| match fs::read(&path) {
        Ok(file) => Vec::from_iter(
            file.windows(octets.len())
                .any(|part| part == octets)
                .then(|| path.display().to_string()),
        ),
        Err(_) => files_holding(&path, octets),
    };
    paths.flat_map(within).collect()
}

#[test]
fn every_client_takes_part_in_every_message_of_every_pattern() {
    let workspace = mms(&format!(
        "transport = ['mms', 'tcp']\npattern = ['one-way', 'round-trip', 'handshake', 'throughput']
         clients = [1, 3]\nrate = 200\nsecurity = '{TLS_13}'\ncertificate = 'ecdsa-p256'\nmessages = 16"
    ));
    workspace.run(&[], 0);
    let cells = workspace.cells();
    assert_eq!(cells.len(), 32);
    for many in cells.iter().filter(|cell| cell["params"]["clients"] == 3) {
        let is_alike = |one: &&Value| {
            ["transport", "pattern", "security"]
                .iter()
                .all(|key| one["params"][key] == many["params"][key])
        };
        let one = cells.iter().find(is_alike).unwrap();
        assert_eq!((delivered(many), &many["ledger"]["unmatched"]), (16, &json!(0)), "{many}");
        assert_eq!(number(&of_client(many)["connections"]) % 3, 0);
        let ratio = number(&many["wire_bytes"]) as f64 / number(&one["wire_bytes"]) as f64;
        assert!((2.9..3.1).contains(&ratio), "{ratio} for {}", many["id"]);
    }
}

#[test]
fn each_client_resumes_its_own_session_and_renews_its_own_keys() {
    let workspace = mms(&format!(
        "clients = 20\nsecurity = ['{TLS_12}', '{TLS_13}']\nbackend = ['openssl', 'rustls']\nmessages = 10
         case = [{{ pattern = 'handshake', resumption = true }}, {{ rekey_every = '100ms', rate = 40 }}]"
    ));
    workspace.run(&[], 0);
    let cells = workspace.cells();
    for cell in cells
        .iter()
        .filter(|cell| cell["params"]["security"] != "none" && cell["status"] != "unsupported")
    {
        let client = of_client(cell);
        assert_eq!(delivered(cell), 10, "{cell}");
        match cell["params"]["pattern"] == "handshake" {
            true => assert!(
                number(&client["resumed"]) + 20 >= number(&client["connections"]),
                "{client}"
            ),
            false => assert!(number(&client["rekeys"]) >= 20, "{client}"),
        }
    }
}

#[test]
fn a_search_finds_how_many_clients_an_emulated_server_associates_in_time() {
    let workspace = mms(&format!(
        "pattern = 'handshake'\nsecurity = '{TLS_13}'\ncertificate = 'ecdsa-p256'\nfind_max = 'clients'
         deadline = '350ms'\nduration = '1s'\nmessages = 3\nsubscriber_processor = 'slow.toml'"
    ));
    let cost = format!(
        "security = '{TLS_13}'\ncertificate = 'ecdsa-p256'\nclient = '100ms'\nserver = '100ms'"
    );
    fs::write(
        workspace.path("slow.toml"),
        format!("name = 'Slow'\nsource = 'Made up'\n[[cost]]\n{cost}"),
    )
    .unwrap();
    workspace.run(&["--only", "TLS_AES"], 0);
    let found = &workspace.cells()[1]["found"];
    // A busy host can only lower it.
    assert!(
        (1..=3).contains(&number(&found["holds"]))
            && number(&found["fails"]) == number(&found["holds"]) + 1,
        "{found}"
    );
}

#[test]
fn tshark_reads_commands_segments_and_authentication_and_no_result_holds_the_password() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = mms(&format!(
        "security = '{TLS_13}'\nmessages = 4\nrate = 100\nclients = 2\npassword_file = 'password.txt'
         case = [
             {{ command = ['direct-normal', 'sbo-normal', 'direct-enhanced', 'SBO with enhanced security'] }},
             {{ reporting = ['unbuffered', 'buffered'], size = 1500, max_pdu_size = 600 }},
             {{ pattern = 'handshake', authentication = ['password', 'certificate'] }},
         ]"
    ));
    fs::write(workspace.path("password.txt"), "\u{feff}Hunter2 x\r\n").unwrap();
    let printed = workspace.run(&["--capture", "--export-keys"], 0);
    assert_eq!(files_holding(&workspace.path("out"), b"Hunter2"), [""; 0]);
    assert!(!(printed.stdout + &printed.stderr).contains("Hunter2"));

    for cell in workspace.cells() {
        let (params, count) =
            (&cell["params"], |filter: &str| frames(&tshark, &workspace, &cell, filter));
        assert_eq!(
            (delivered(&cell), count("_ws.malformed || _ws.expert.severity == error")),
            (4, 0),
            "{}",
            cell["id"]
        );
        let expected =
            match (params["command"].as_str(), params["authentication"].as_str().unwrap()) {
                (Some(model), _) if model.contains("enhanced") => {
                    "mms.informationReport_element && mms.itemId contains \"$Oper\""
                }
                (Some(model), _) if model != "none" => {
                    "mms.confirmedServiceRequest == 5 && mms.itemId contains \"$Oper\""
                }
                _ if params["pattern"] == "one-way" => "mms.informationReport_element",
                (_, "password") => "acse.mechanism_name == 2.2.3.1",
                _ => "acse.mechanism_name == 1.0.840.0.1.0.1.1",
            };
        assert!(count(expected) >= 8, "{expected} in {}", cell["id"]);
    }
}

#[test]
fn after_an_outage_every_event_is_delivered_once_or_lost_to_overflow() {
    let workspace = mms(&format!(
        "security = '{TLS_13}'\nresumption = [false, true]\nreporting = 'buffered'\nreport_buffer = [50, 1000]
         deadline = '300ms'\nclients = 3\nrate = 500\nduration = '1600ms'
         fault = [{{ what = 'link-down', at = '200ms', lasts = '400ms' }}]"
    ));
    let printed = workspace.run(&[], 0);
    assert_has(&printed.stdout.replace('\n', " "), "The backlog had been delivered");
    for cell in workspace.cells() {
        let (ledger, fault) = (&cell["ledger"], &cell["faults"][0]);
        let lost = number(&ledger["overflowed"]);
        assert_eq!([delivered(&cell) + lost, number(&ledger["unmatched"])], [800, 0], "{cell}");
        assert_eq!(
            [&ledger["lost"], &fault["missed"], &fault["overflowed"]].map(number),
            [lost; 3]
        );
        // 200 events fall into the outage, and more into the time for connecting again.
        assert!(
            if cell["params"]["report_buffer"] == 50 { lost >= 100 } else { lost == 0 },
            "{ledger}"
        );
        assert!(
            number(&fault["backlog"]["max_ns"]) >= number(&fault["recovery"]["max_ns"]),
            "{fault}"
        );
        if lost == 0 {
            assert!(
                number(&ledger["late_by"]["fault"]) > 0 && cell["verdict"]["cause"] == "path",
                "{cell}"
            );
        }
        if cell["params"]["resumption"] == true {
            assert!(number(&of_client(&cell)["resumed"]) >= 3, "{}", of_client(&cell));
        }
    }
}

#[test]
fn a_crl_that_changes_during_a_run_or_a_soak_ends_the_revoked_peers_association() {
    for command in [&["run"][..], &["soak", "--duration", "8s", "--interval", "1s"]] {
        let workspace = mms(&format!(
            "security = '{TLS_13}'\ndeadline = '200ms'\nrate = 20\nduration = '8s'\nrekey_every = '1h'
             ca_file = 'pki/ca.pem'\ncrl_file = 'pki/crl.pem'
             server_certificate_file = 'pki/server.pem'\nserver_key_file = 'pki/server.key'
             client_certificate_file = 'pki/client.pem'\nclient_key_file = 'pki/client.key'"
        ));
        let certs = |more: &[&str]| {
            Printed::of(&mut workspace.command(&[&["certs", "--dir", "pki"], more].concat()), 0)
        };
        certs(&[]);
        let mut runner = workspace.command(&[command, &["scenario.toml", "--out", "out"]].concat());
        let runner = runner.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until("it is measuring", || match command[0] {
            "run" => fs::read_dir(workspace.path("out/histograms")).is_ok_and(|files| {
                files.flatten().any(|file| file.file_name().to_string_lossy().contains("tls"))
            }),
            _ => workspace.path("out/soak.json").exists(),
        });
        std::thread::sleep(std::time::Duration::from_secs(4));
        certs(&["revoke", "client"]);
        let printed = Printed::expecting(&runner.wait_with_output().unwrap(), 0);
        assert_has(&printed.stderr, "crl.pem has changed, and its new content now holds");

        let secured = &workspace.cells()[1];
        assert!(delivered(secured) > 0 && number(&secured["ledger"]["unsent"]) > 0, "{secured}");
        assert!(number(&secured["ledger"]["refused"]["untrusted"]) > 1, "{secured}");
    }
}

#[test]
fn what_must_never_reach_a_device_is_refused() {
    let device = "hosts.alpha.address = '192.0.2.11'\n[[test]]\ntransport = 'mms-client'\npublisher_host = 'alpha'\nserver = '192.0.2.50'";
    for (keys, cause) in [
        ("command = 'sbo-enhanced'", "a command to a device would move a breaker"),
        ("reporting = 'buffered'", "they are never taken"),
        ("authentication = 'password'", "needs `password_file`"),
        ("authentication = 'certificate'", "needs `authentication_certificate_file`"),
    ] {
        let workspace = workspace(&format!("{device}\n{keys}"));
        assert_has(
            &Printed::of(&mut workspace.command(&["check", "scenario.toml"]), 2).stderr,
            cause,
        );
    }
}

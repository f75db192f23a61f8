//! A relay as one end, by the steps of `docs/devices.md`. libiec61850 stands in for it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use triptime_testkit::run::{delivered, number};
use triptime_testkit::tshark::Tshark;
use triptime_testkit::{python_peer, root, stdout_of};

use super::{Lan, shell};
use crate::assert_has;
use crate::control_centre::files_holding;

const RELAY: &str = "198.18.0.50";

/// The guide's scenario with this in it, for this network.
pub(super) fn from_the_guide(part: &str) -> String {
    let guide = std::fs::read_to_string(root().join("docs/devices.md")).unwrap();
    let mut blocks = guide.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let scenario = blocks.find(|block| block.contains(part)).unwrap();
    scenario.replace("192.0.2", "198.18.0").replace("RELAY", "PEER")
}

impl Lan {
    /// With a relay on the bridge of that name.
    pub(super) fn with_relay(bridge: &str, flags: &[&str]) -> Option<(Self, Child)> {
        let (script, mut lan) = python_peer("relay.py").zip(Self::unstarted(""))?;
        lan.start("alpha");
        lan.triptime("certs", 0);
        shell(&format!(
            "ip link show {bridge} || ip link add {bridge} up type bridge
             ip netns add relay; ip link add relay master {bridge} up type veth peer name eth0 netns relay
             ip -n relay address add {RELAY}/24 dev eth0; ip -n relay link set eth0 up; ip -n relay link set lo up"
        ));
        let mut command = Command::new("ip");
        command.args(["netns", "exec", "relay"]).arg(script.get_program()).args(script.get_args());
        command.args(["serve", RELAY]).args(flags).current_dir(lan.workspace.path(""));
        let mut relay = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(relay.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Some((lan, relay))
    }

    /// Runs a scenario into a new `out`.
    #[track_caller]
    pub(super) fn run(&self, scenario: &str, code: i32) -> (String, Vec<Value>) {
        std::fs::remove_dir_all(self.workspace.path("out")).ok();
        self.write("scenario.toml", scenario);
        (self.workspace.run(&["--capture"], code).stdout, self.workspace.cells())
    }
}

fn control_block() -> String {
    stdout_of(python_peer("relay.py").unwrap().args(["look", RELAY]))
}

/// Few and quick messages, in place of the defaults.
fn brief(scenario: &str) -> String {
    scenario.replace("[[test]]", "[[test]]\nmessages = 20\nrate = 50")
}

#[test]
fn a_servers_associations_reads_and_reports_are_timed_and_only_its_control_block_is_written_and_restored()
 {
    let (Some(tshark), Some((lan, _relay))) = (Tshark::find(), Lan::with_relay("lan", &[])) else {
        return;
    };
    let (before, scenario) = (control_block(), brief(&from_the_guide("pattern = [")));
    let (_, cells) = lan.run(&scenario, 0);
    assert_eq!(Vec::from_iter(cells.iter().map(delivered)), [20; 3]);
    assert_eq!(control_block(), before);
    for cell in &cells {
        let writes = tshark.fields(
            &lan.workspace.output(&cell["capture"]),
            "mms.confirmedServiceRequest == 5",
            &["mms.itemId"],
        );
        let mut written = Vec::from_iter(
            writes
                .iter()
                .map(|write| write["mms.itemId"][0].strip_prefix("LLN0$RP$urcb01$").unwrap()),
        );
        written.dedup();
        let expected = ["Resv", "TrgOps", "RptEna", "GI", "RptEna", "TrgOps", "Resv"];
        assert_eq!(
            written,
            if cell["params"]["pattern"] == "one-way" { &expected[..] } else { &[] }
        );
    }

    let (_, cells) = lan.run(&scenario.replace("urcb01", "urcb09").replace("Beh", "Mood"), 4);
    assert!(
        cells[1..].iter().all(|cell| cell["reason"].to_string().contains("it does not exist")),
        "{cells:?}"
    );
    let (_, cells) = lan.run(&scenario.replace(RELAY, "198.19.0.50"), 4);
    assert_has(&cells[0]["reason"].to_string(), "not in `allow.addresses`");
    lan.write("buffered.toml", &scenario.replace("$RP$", "$BR$"));
    assert_has(
        &lan.triptime("check buffered.toml", 2).stderr,
        "no unbuffered report control block",
    );
}

#[test]
fn the_control_block_is_restored_when_the_runner_is_killed_and_is_not_taken_from_another_client() {
    let Some((mut lan, _relay)) = Lan::with_relay("lan", &[]) else { return };
    let (before, scenario) = (
        control_block(),
        from_the_guide("pattern = [").replace(r#""handshake", "round-trip", "#, ""),
    );
    lan.write("scenario.toml", &scenario);
    let mut runner = lan.command("run scenario.toml --out first").spawn().unwrap();
    crate::processes::wait_until("it is measuring", || {
        lan.workspace.path("first/histograms").read_dir().is_ok_and(|entries| entries.count() > 1)
            && control_block() != before
    });

    lan.start("bravo");
    let (_, cells) = lan.run(&scenario.replace("alpha", "bravo").replace(".11\"", ".12\""), 4);
    assert_has(&cells[0]["reason"].to_string(), "another client has it");
    runner.kill().unwrap();
    runner.wait().unwrap();
    crate::processes::wait_until("it is restored", || control_block() == before);
}

#[test]
fn further_clients_need_the_daemons_leave_and_a_wrong_password_goes_once() {
    let Some((mut lan, _relay)) = Lan::with_relay("lan", &["password"]) else { return };
    let scenario =
        from_the_guide("password_file").replace("[[test]]", "[[test]]\nmessages = 5\nrate = 5");
    lan.write("password.txt", "wrong");
    let (_, cells) = lan.run(&scenario, 4);
    assert_has(
        &cells[0]["reason"].to_string(),
        "its 3 clients could lock the device's own out, and `allow.clients` is 1",
    );

    lan.configure("alpha", "listen_first = '100ms'", "listen_first = '100ms'\nclients = 3");
    lan.start("alpha");
    for _ in 0..2 {
        let (_, cells) = lan.run(&scenario, 4);
        assert!(
            cells.len() == 2
                && cells.iter().all(|cell| cell["reason"].to_string().contains("not tried again")),
            "{cells:?}"
        );
    }
    assert_eq!(lan.read("attempts.txt"), "wrong\n");

    lan.write("password.txt", "s3cret\n");
    let (_, cells) = lan.run(&scenario, 0);
    assert_eq!(Vec::from_iter(cells.iter().map(delivered)), [5; 2]);
    assert_eq!(files_holding(&lan.workspace.path("out"), b"s3cret"), [""; 0]);
    assert_eq!(files_holding(&lan.workspace.path("out/captures"), b"******").len(), 2);
    assert!(!lan.read("alpha/daemon.log").contains("s3cret"));
}

#[test]
fn a_server_behind_tls_takes_the_users_certificates_and_gets_a_forgery_only_on_request() {
    let Some((lan, _relay)) = Lan::with_relay("lan", &["pki"]) else { return };
    let scenario = brief(&from_the_guide("ca_file"));
    let (_, cells) = lan.run(&scenario, 0);
    assert_eq!(
        (cells.len(), delivered(&cells[0]), &cells[0]["evidence"]["proof"]),
        (1, 20, &json!([]))
    );
    assert_eq!(cells[0]["evidence"]["publisher"]["suite"], "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256");
    let (_, cells) = lan.run(&(scenario.clone() + "challenge = true"), 0);
    assert_eq!(cells[0]["evidence"]["proof"][0]["sent"], "altered");

    lan.triptime("certs --dir other", 0);
    let (_, cells) = lan.run(&scenario.replace("pki/ca.pem", "other/ca.pem"), 4);
    assert_has(&cells[0]["reason"].to_string(), "is refused: unable to get local issuer");
}

#[test]
fn ping_pong_times_a_relay_under_each_load_and_gives_a_verdict_for_each_class() {
    let Some((lan, _relay)) = Lan::with_relay("lan", &[]) else { return };
    let scenario = brief(&from_the_guide("ping-pong")).replace("\"500us\"", "\"1us\"");
    let (printed, cells) = lan.run(&scenario, 0);
    assert_has(&printed, "were not checked against the standard's text");
    assert_eq!(cells.len(), 6);
    for cell in &cells {
        let ([wire, latency], findings) = (
            ["wire", "latency"].map(|metric| &cell["metrics"][metric]),
            &cell["assessment"]["findings"],
        );
        assert!(
            delivered(cell) == 20
                && wire["count"] == 20
                && number(&wire["max_ns"]) < number(&latency["max_ns"]),
            "{cell}"
        );
        assert_eq!(
            (&findings[2][0], &findings[4][0]),
            (&json!("TT6 (3 ms)"), &json!("TT4 (20 ms)"))
        );
    }
    let names = Tshark::find().unwrap().fields(
        &lan.workspace.output(&cells[2]["capture"]),
        "goose.sqNum == 0",
        &["goose.gocbRef"],
    );
    assert!(
        names.windows(3).any(|three| three[0]["goose.gocbRef"][0].contains("load")
            && three[1]["goose.gocbRef"][0].ends_with("ping")),
        "{names:?}"
    );

    let one = scenario[..scenario.find("data_set").unwrap()].to_owned();
    let (_, cells) = lan.run(&(one.clone() + "appid = 0x3ffd\ngocb_ref = 'TT/LLN0$GO$slow'"), 0);
    assert!(number(&cells[0]["metrics"]["wire"]["min_ns"]) > 1_000_000);
    for (mistake, cause) in [
        (one.replace("$pong", "$pang"), "no frame of"),
        (one.replace("pong_member = 2", "pong_member = 1"), "is no boolean"),
        (one.clone() + "appid = 9", "does not follow the ping"),
    ] {
        assert_has(&lan.run(&mistake, 4).1[0]["reason"].to_string(), cause);
    }
    lan.write("forged.toml", &(one + "background_bad_tags = 10"));
    assert_has(&lan.triptime("check forged.toml", 2).stderr, "`challenge = true`");
}

#[test]
fn a_relay_that_signs_its_pongs_and_verifies_nothing_fails_the_challenge() {
    let Some((lan, _relay)) = Lan::with_relay("lan", &["", &"07".repeat(32)]) else { return };
    let scenario = brief(&from_the_guide("ping-pong"));
    let one = &scenario[..scenario.find("data_set").unwrap()];
    let secured = format!("{one}security = 'hmac-sha256-128'\nkey_file = 'key.hex'\n");
    lan.write("key.hex", &"07".repeat(32));
    assert_eq!(delivered(&lan.run(&secured, 0).1[0]), 20);
    let (_, cells) = lan.run(&(secured + "challenge = true"), 4);
    assert_has(
        &cells[0]["reason"].to_string(),
        "security is not on: an altered message was accepted",
    );
}

#[test]
fn on_a_real_interface_a_control_block_gets_a_test_identity_of_the_same_length() {
    let (Some(tshark), Some(lan)) = (Tshark::find(), Lan::new("")) else { return };
    lan.write("a.scd", crate::scl::STATION);
    let scenario = format!(
        "{}[[test]]\ntransport = 'goose'\nscl = 'a.scd'\ncontrol_block = 'A/trip'\nmessages = 5\n",
        super::PREAMBLE
    );
    let (_, cells) = lan.run(&scenario, 0);
    let fields = [
        "eth.dst",
        "goose.appid",
        "goose.gocbRef",
        "goose.datSet",
        "goose.goID",
        "goose.numDatSetEntries",
    ];
    let frame = &tshark.fields(&lan.workspace.output(&cells[0]["capture"]), "goose", &fields)[0];
    assert_eq!(
        fields.map(|field| &frame[field][0]),
        ["01:0c:cd:01:01:fe", "0x3ffe", "TT/xxxxxxxxxxxxxx", "TT/xxxxxxxxxx", "TT/xxxx", "4"]
    );

    let (_, cells) =
        lan.run(&(scenario + "identity = 'own'\ndestination = '01-0C-CD-01-01-FE'"), 4);
    assert_has(&cells[0]["reason"].to_string(), "needs `allow.live`");
}

//! What may go onto a real network.

use std::io::Read;

use socket2::{Domain, Socket, Type};
use triptime_testkit::tshark::Tshark;

use super::audit::wait_for;
use super::{HOSTS, Lan, PREAMBLE, STRANGER, finish, shell};
use crate::assert_has;

/// Hears every frame that the bridge is given.
pub(super) struct Tap(Socket);

impl Tap {
    pub(super) fn new() -> Self {
        let every_kind = i32::from((nix::libc::ETH_P_ALL as u16).to_be()).into();
        let socket =
            Socket::new(Domain::PACKET, Type::RAW.nonblocking(), Some(every_kind)).unwrap();
        socket.set_recv_buffer_size(4 << 20).unwrap();
        Self(socket)
    }

    /// How many it has heard since the last call, besides the control API's and the kernels' own.
    pub(super) fn count(&mut self) -> usize {
        let (mut frame, mut count) = ([0; 64], 0);
        while self.0.read(&mut frame).is_ok() {
            let is_control = [34, 36].iter().any(|&at| frame[at..at + 2] == 7850u16.to_be_bytes());
            count += usize::from(match (u16::from_be_bytes([frame[12], frame[13]]), frame[23]) {
                // ARP, IPv6's own chatter, and IGMP.
                (0x0806 | 0x86dd, _) | (0x0800, 2) => false,
                (0x0800, 6) => !is_control,
                _ => true,
            });
        }
        count
    }
}

impl Lan {
    /// Runs a few messages of one test, and returns why it failed.
    #[track_caller]
    pub(super) fn attempt(&self, keys: &str, code: i32) -> String {
        std::fs::remove_dir_all(self.workspace.path("out")).ok();
        let count = if keys.contains("throughput") { "" } else { "messages = 5" };
        self.write("scenario.toml", &format!("{PREAMBLE}[[test]]\n{count}\n{keys}"));
        self.workspace.run(&["--capture"], code);
        self.workspace.cells()[0]["reason"].to_string()
    }
}

#[test]
fn what_a_daemon_does_not_allow_is_refused_and_nothing_is_sent() {
    let Some(mut lan) = Lan::new("") else { return };
    lan.configure("charlie", "198.18.0.0/24", "198.18.0.12");
    lan.start("charlie");
    let mut tap = Tap::new();
    for (keys, cause) in [
        (
            "transport = 'goose'\ndestination = '01-0C-CD-01-00-01'",
            "01-0C-CD-01-00-01 is not in `allow.groups`",
        ),
        ("transport = 'r-goose'\ndestination = '239.1.2.3'", "239.1.2.3 is not in `allow.groups`"),
        (
            "transport = 'mms'\nsubscriber_host = 'charlie'",
            "198.18.0.11 is not in `allow.addresses`",
        ),
        (
            "transport = 'udp'\npublisher_host = 'charlie'\nsubscriber_host = 'alpha'",
            "198.18.0.11 is not in `allow.addresses`",
        ),
        ("transport = 'udp'\nrate = 20_001", "`allow.rate` is 20000"),
        ("transport = 'goose'\nbackground_sv = 5", "`allow.rate` is 20000"),
        ("transport = 'tcp'\npattern = 'throughput'", "needs `allow.rate = inf`"),
        ("transport = 'goose'\nsimulation = false", "needs `allow.live`"),
        ("transport = 'r-sv'\nsimulation = false", "needs `allow.live`"),
        (
            "transport = 'udp'\ntunnel = 'aes128gcm16'",
            ": a tunnel between hosts needs /dev/net/tun and CAP_NET_ADMIN",
        ),
    ] {
        assert_has(&lan.attempt(keys, 4), cause);
        assert_eq!(tap.count(), 0, "{keys}");
    }
    let other = PREAMBLE.replace("[defaults]", "hosts.alpha.interface = 'lo'\n[defaults]");
    lan.write("other.toml", &format!("{other}[[test]]\ntransport = 'goose'"));
    assert_has(&lan.triptime("run other.toml", 4).stderr, "lo is not in `allow.interfaces`");
    assert_eq!(tap.count(), 0);

    for host in HOSTS {
        lan.configure(host, "[allow]", "[allow]\nlive = true");
        lan.start(host);
    }
    lan.attempt("transport = 'goose'\nsimulation = false", 0);
    assert!(tap.count() > 0);
}

#[test]
fn the_rate_is_for_all_streams_together() {
    let Some(mut lan) = Lan::new("[[test]]\ntransport = 'udp'\nsize = [100, 200]") else { return };
    lan.configure("alpha", "20_000", "150");
    lan.start("alpha");
    assert_has(
        &finish(lan.soak(3), 4).stderr,
        "`allow.rate` is 150, of which other streams have 100",
    );
    let is_measured = |cell: &&serde_json::Value| cell["ledger"]["scheduled"] != 0;
    assert_eq!(lan.workspace.cells().iter().filter(is_measured).count(), 1);
}

#[test]
fn a_soak_that_was_refused_is_started_by_the_same_command_once_it_is_allowed() {
    let Some(mut lan) = Lan::new("[[test]]\ntransport = 'udp'") else { return };
    let (start, resume) =
        ("soak scenario.toml --out out --duration 2s", "soak scenario.toml --out out --resume");
    assert_has(&lan.triptime(&format!("{start} --http 198.18.9.9:80"), 4).stderr, "listening on");
    lan.configure("alpha", "20_000", "50");
    lan.start("alpha");
    assert_has(&lan.triptime(start, 4).stderr, "`allow.rate` is 50");
    assert_has(&lan.triptime(resume, 2).stderr, "none of the streams");

    lan.configure("alpha", "rate = 50", "rate = 500");
    lan.start("alpha");
    lan.write("out/notes.txt", "mine");
    assert_has(&lan.triptime(start, 2).stderr, "not empty");
    assert_eq!(lan.workspace.cells()[0]["status"], "failed");
    std::fs::remove_file(lan.workspace.path("out/notes.txt")).unwrap();
    lan.triptime(start, 0);
    assert_has(&lan.triptime(start, 2).stderr, "holds a soak");

    lan.write("scenario.toml", &format!("# It runs now.\n{}", lan.read("scenario.toml")));
    lan.triptime(resume, 0);
    lan.write("scenario.toml", &lan.read("scenario.toml").replace("udp", "tcp"));
    assert_has(&lan.triptime(resume, 2).stderr, "with which the soak began");
}

#[test]
fn by_default_every_frame_is_marked_as_simulated_and_multicast_crosses_no_router() {
    let (Some(lan), Some(tshark)) = (Lan::new(""), Tshark::find()) else { return };
    for (transport, filter, field, expected) in [
        ("goose", "goose", "goose.simulation", "1"),
        ("goose", "goose", "goose.reserve1.s_bit", "1"),
        ("sv", "sv", "sv.reserve1.s_bit", "1"),
        ("r-goose", "ip.dst == 239.192.61.85", "ip.ttl", "1"),
    ] {
        lan.attempt(&format!("transport = '{transport}'"), 0);
        let capture = lan.workspace.output(&lan.workspace.cells()[0]["capture"]);
        let frames = tshark.fields(&capture, filter, &[field]);
        assert!(
            frames.len() >= 5 && frames.iter().all(|frame| frame[field] == [expected]),
            "{frames:?}"
        );
    }
    for transport in ["r-goose", "r-sv"] {
        lan.attempt(&format!("transport = '{transport}'"), 0);
        let capture = lan.workspace.output(&lan.workspace.cells()[0]["capture"]);
        let datagrams = tshark.fields(&capture, "udp", &["udp.payload"]);
        // The payload's tag, then its simulation octet, then the APPID.
        let marked = if transport == "r-sv" { "8201" } else { "8101" };
        let at = |hex: &str| hex.replace(':', "").find(marked);
        assert!(
            datagrams.len() >= 5
                && datagrams
                    .iter()
                    .all(|datagram| at(&datagram["udp.payload"][0]).is_some_and(|at| at < 80)),
            "{datagrams:?}"
        );
    }
}

#[test]
fn an_identity_that_is_on_the_wire_is_refused_and_a_second_runner_disturbs_nothing() {
    let tests = "rate = 20\n[[test]]\ncase = [{ transport = 'goose' }, { transport = 'r-goose', appid = 7 }]";
    let Some(mut lan) = Lan::new(tests) else { return };
    lan.add(STRANGER);
    lan.start(STRANGER);
    let runner = lan.soak(8);
    wait_for(&lan.workspace.path("alpha/state"), 0);
    assert_has(&lan.triptime("run scenario.toml --quick", 4).stderr, "busy with another soak");
    assert_has(&lan.triptime("doctor scenario.toml", 4).stdout, "alpha is busy");
    assert_has(&lan.triptime("soak scenario.toml --out out --resume", 2).stderr, "out");

    // A fourth host gives charlie someone to publish to.
    lan.configure("charlie", "listen_first = '100ms'", "listen_first = '1s'");
    lan.start("charlie");
    let rival = PREAMBLE
        .replace("bravo", STRANGER)
        .replace(".12'", ".14'")
        .replace("= 'alpha'", "= 'charlie'");
    lan.write("rival.toml", &format!("{rival}pattern = 'one-way'\n{tests}"));
    let refusals = lan.triptime("run rival.toml --quick", 4).stderr;
    assert_eq!(refusals.matches("is already on the wire").count(), 2, "{refusals}");

    finish(runner, 0);
    for cell in super::audit::audit(&lan.workspace, "alpha/state") {
        assert_eq!(cell["ledger"]["refused"], serde_json::json!({}), "{cell}");
    }
}

#[test]
fn a_key_goes_to_the_hosts_by_its_content_and_reaches_no_log_or_result() {
    const KEY: &str = "c0ffee0123456789abcdef0123456789";
    let tests = "[[test]]\ntransport = 'r-goose'\nsecurity = 'aes-gcm'\nkey_file = 'key.hex'";
    let Some(lan) = Lan::new(tests) else { return };
    lan.write("key.hex", KEY);
    let printed = finish(lan.soak(2), 0);
    assert!(!(printed.stdout + &printed.stderr).contains(KEY));
    // In hex, as a list of numbers, and in base64.
    let spellings = format!("-e {KEY} -e '192, *255, *238' -e wP/uASNFZ4mr");
    let holders =
        shell(&format!("cd {}; grep -rli {spellings} .", lan.workspace.path("").display()));
    assert_eq!(holders, "./key.hex\n");
}

#[test]
fn systemd_accepts_the_unit() {
    let Some(mut analyze) = triptime_testkit::installed("systemd-analyze") else { return };
    let unit = std::fs::read_to_string(triptime_testkit::root().join("deploy/triptime.service"));
    let workspace = crate::workspace("");
    let path = workspace.path("triptime.service");
    std::fs::write(
        &path,
        unit.unwrap().replace("Start=triptime", &format!("Start={}", crate::BINARY)),
    )
    .unwrap();
    // It only warns of a setting that it does not know.
    let printed = triptime_testkit::run::Printed::of(analyze.arg("verify").arg(path), 0);
    assert!(!printed.stderr.contains("triptime.service"), "{}", printed.stderr);
}

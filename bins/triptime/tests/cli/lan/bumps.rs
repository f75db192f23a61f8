//! A bump in the wire, as a daemon's role and in a scenario.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::Signal;
use serde_json::json;
use triptime_sys::packet::{Arrival, Port};
use triptime_testkit::root;
use triptime_testkit::run::{Printed, delivered};
use triptime_testkit::tshark::Tshark;

use super::devices::from_the_guide;
use super::{Lan, shell};
use crate::processes::{Process, wait_until};
use crate::{BINARY, assert_has, workspace};

/// Between a legacy bridge and the one named `secured`, with the guide's configuration.
fn start(lan: &Lan, name: &str, legacy: &str) -> Child {
    shell(&format!(
        "ip netns add {name}
         ip link add {name}-1 master {legacy} up type veth peer name eth1 netns {name}
         ip link add {name}-2 master secured up type veth peer name eth2 netns {name}
         ip -n {name} link set eth1 up; ip -n {name} link set eth2 up"
    ));
    lan.write("bump.toml", &configuration());
    let mut command = Command::new("ip");
    command
        .args(["netns", "exec", name, BINARY, "daemon", "--config"])
        .arg(lan.workspace.path("bump.toml"));
    let mut daemon = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(daemon.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    daemon
}

fn configuration() -> String {
    let guide = std::fs::read_to_string(root().join("docs/bump.md")).unwrap();
    let mut blocks = guide.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.find(|block| block.contains("[forward]")).unwrap().into()
}

/// The GOOSE that has come to a port since the last call.
pub(super) fn goose_at(port: &Port) -> Vec<Vec<u8>> {
    let next = || {
        port.receive(|arrival| {
            arrival.frame.body.starts_with(&[0x88, 0xb8]).then(|| {
                let mut octets = Vec::new();
                arrival.encode(&mut octets);
                octets
            })
        })
    };
    std::iter::from_fn(next).flatten().collect()
}

#[test]
fn a_relays_plain_goose_crosses_a_pair_unchanged_and_an_altered_or_plain_frame_does_not() {
    let Some((lan, _relay)) = Lan::with_relay("legacy", &[]) else { return };
    shell("ip link add secured up type bridge");
    lan.write("group.hex", &format!("\u{feff}{}\r\n", "5a".repeat(32)));
    let bumps =
        [("near", "legacy"), ("far", "lan")].map(|(name, legacy)| start(&lan, name, legacy));
    let [sent, between, arrived] =
        ["relay", "near-2", "far-1"].map(|interface| Port::open(interface).unwrap());
    let mut secured = Vec::new();
    wait_until("the relay's frames cross", || {
        secured.extend(goose_at(&between));
        secured.len() >= 3
    });

    let (mut genuine, mut altered) = (goose_at(&sent), secured[0].clone());
    let plain = genuine[0].clone();
    // The copy, which is the PDU's last octet.
    altered[plain.len() - 1] ^= 1;
    let intruder = Port::open("far-2").unwrap();
    [&altered, &plain, &secured[0]].into_iter().for_each(|frame| intruder.send(frame).unwrap());
    std::thread::sleep(std::time::Duration::from_millis(500));
    let crossed = goose_at(&arrived);
    genuine.extend(goose_at(&sent));
    assert!(
        crossed.len() >= 3 && genuine.windows(crossed.len()).any(|window| window == crossed),
        "{crossed:?}"
    );
    assert_eq!(secured[0].len(), plain.len() + 37);

    // Both ways, and ARP and all else as it came.
    let scenario =
        from_the_guide("ping-pong").replace("[[test]]", "[[test]]\nmessages = 20\nrate = 50");
    assert_eq!(delivered(&lan.run(&scenario[..scenario.find("data_set").unwrap()], 0).1[0]), 20);
    shell(
        "ip netns exec relay ip neighbour add 198.18.0.11 dev eth0 use; sleep 0.3; ip -n relay neighbour | grep '198.18.0.11.*lladdr'",
    );

    let [_, far] = bumps.map(|daemon| {
        Process(daemon.id()).signal(Signal::SIGTERM);
        Printed::expecting(&daemon.wait_with_output().unwrap(), 0).stderr
    });
    assert_has(&far.replace('\\', ""), r#"{"bad_tag":1,"reordered":1,"unsigned":1}"#);
}

#[test]
fn a_bump_keeps_every_tag_and_outlives_a_link_that_was_down_and_a_frame_that_is_too_long() {
    let Some(lan) = Lan::unstarted("") else { return };
    shell("ip link add secured up type bridge");
    lan.write("group.hex", &"5a".repeat(32));
    let bump = start(&lan, "near", "lan");
    let [device, network] = ["near-1", "near-2"].map(|name| Port::open(name).unwrap());
    let arp = |length: usize| {
        let tags = [0x88, 0xa8, 0x10, 100, 0x81, 0, 0x90, 10, 0x08, 0x06];
        [&[0xff; 6][..], &[2; 6], &tags, &vec![7; length]].concat()
    };
    let assert_crosses = |frame: &[u8]| {
        device.send(frame).unwrap();
        let is_it = |arrival: Arrival<'_>| {
            let mut octets = Vec::new();
            arrival.encode(&mut octets);
            octets == frame
        };
        wait_until("it crosses unchanged", || {
            std::iter::from_fn(|| network.receive(is_it)).any(|found| found)
        });
    };
    assert_crosses(&arp(50));

    shell("ip -n near link set eth2 down; ip -n near link set eth2 mtu 1400 up");
    wait_until("the link is up", || shell("ip -n near link show eth2").contains("state UP"));
    let worked = || triptime_sys::clock::process_time(bump.id()).unwrap();
    let before = worked();
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!((worked() - before).0 < 100_000_000, "it spins");
    assert_crosses(&arp(51));
    device.send(&arp(1450)).unwrap();
    assert_crosses(&arp(52));

    Process(bump.id()).signal(Signal::SIGTERM);
    let log = Printed::expecting(&bump.wait_with_output().unwrap(), 0).stderr;
    assert_has(&log.replace('\\', ""), r#""too_long":1"#);
}

#[test]
fn a_bump_needs_leave_to_pass_real_messages_its_interfaces_and_a_key() {
    for (part, with, cause) in [
        ("live = true", "", "needs `allow.live`"),
        ("interfaces = [\"eth1\", \"eth2\"]\nlive", "live", "eth1 is not in `allow.interfaces`"),
        ("hmac-sha256-128", "rsa-pss", "`bump` cannot be"),
        ("group.hex", "missing.hex", "cannot read"),
    ] {
        let workspace = workspace(&configuration().replace(part, with)).beside_others();
        std::fs::write(workspace.path("group.hex"), "5a".repeat(32)).unwrap();
        assert_has(
            &Printed::of(&mut workspace.command(&["daemon", "--config", "scenario.toml"]), 2)
                .stderr,
            cause,
        );
    }
}

#[test]
fn a_scenario_measures_what_a_pair_adds_and_proves_that_it_refuses_forgeries() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = workspace(
        "[defaults]\nmessages = 64\nrate = 500\nbump = 'aes-gmac-128'
         [[test]]\ntransport = ['goose', 'sv']\npattern = 'round-trip'
         [[test]]\ncase = [{ transport = 'udp' }, { transport = 'goose', security = 'aes-gmac-64' }]",
    );
    workspace.run(&["--capture"], 0);
    let cells = workspace.cells();
    for cell in [&cells[1], &cells[3]] {
        assert!(
            delivered(cell) > 32 && cell["overhead"].is_object() && cell["added_bytes"] == 51.0,
            "{cell}"
        );
        let causes = [0, 1].map(|index| &cell["evidence"]["proof"][index]["refused_as"]);
        assert_eq!(causes, [&json!("bad_tag"), &json!("unsigned")]);
        let found = crate::scl::json_of(
            &workspace,
            &["inspect", workspace.output(&cell["capture"]).to_str().unwrap()],
        );
        assert!(
            found["streams"]
                .as_array()
                .unwrap()
                .iter()
                .all(|stream| stream["security"]["frames"]["mac"] == stream["frames"])
        );
        assert!(
            tshark
                .fields(&workspace.output(&cell["capture"]), "_ws.malformed", &["frame.number"])
                .is_empty()
        );
    }
    assert!(cells[4..].iter().all(|cell| cell["status"] == "unsupported"));
}

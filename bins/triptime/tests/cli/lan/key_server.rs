//! `triptime key-server` on a lab's host, set up as `docs/group-keys.md` says.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::Signal;
use serde_json::json;
use triptime_sys::packet::Port;
use triptime_testkit::root;
use triptime_testkit::run::{delivered, number};

use super::bumps::goose_at;
use super::{Lan, shell};
use crate::processes::{Process, wait_until};
use crate::{BINARY, assert_has};

/// The block in the guide that has `part`, with the lab's addresses and keys that change quickly.
fn from_the_guide(part: &str) -> String {
    let guide = fs::read_to_string(root().join("docs/group-keys.md")).unwrap();
    let mut blocks = guide.split("```").map(|block| block.split_once('\n').unwrap_or_default().1);
    let block = blocks.find(|block| block.contains(part)).unwrap();
    block.replace("192.0.2", "198.18.0").replace("\"600s\"", "\"2s\"")
}

impl Lan {
    /// Starts a server or a daemon in a host's network, with its log in `NAME.log`.
    fn serve(&self, host: &str, command: &str, name: &str, config: &str) -> Child {
        self.write(&format!("{name}.toml"), config);
        let mut server = Command::new("ip");
        server
            .args(["netns", "exec", host, BINARY, command, "--config"])
            .arg(self.workspace.path(format!("{name}.toml")));
        server.stderr(File::create(self.workspace.path(format!("{name}.log"))).unwrap());
        let mut server = server.stdout(Stdio::piped()).spawn().unwrap();
        let ready = BufReader::new(server.stdout.as_mut().unwrap()).lines().next();
        assert!(ready.is_some(), "{}", self.read(&format!("{name}.log")));
        server
    }

    /// On charlie.
    fn start_key_server(&self) -> Child {
        fs::remove_dir_all(self.workspace.path("pki")).ok();
        for line in
            from_the_guide("certs issue").lines().filter_map(|line| line.strip_prefix("triptime "))
        {
            self.triptime(line.split('#').next().unwrap().trim(), 0);
        }
        self.serve("charlie", "key-server", "key-server", &from_the_guide("[[group]]"))
    }
}

fn stop(mut server: Child) {
    Process(server.id()).signal(Signal::SIGTERM);
    assert!(server.wait().unwrap().success());
}

#[test]
fn named_hosts_fetch_their_keys_and_a_member_that_is_not_listed_or_is_revoked_gets_none() {
    let Some(lan) = Lan::new("") else { return };
    let server = lan.start_key_server();
    let test = from_the_guide("member_key_file")
        .replace("[[test]]", "[[test]]\nmessages = 250\ndeadline = '400ms'");
    let run = |test: &str, code| {
        lan.write("scenario.toml", test);
        fs::remove_dir_all(lan.workspace.path("out")).ok();
        lan.triptime("run scenario.toml --out out --only gdoi", code);
        lan.workspace.cells().pop().unwrap()
    };
    let cell = run(
        &format!("{test}[[test.fault]]\nwhat = 'key-server-down'\nat = '1s'\nlasts = '200ms'"),
        0,
    );
    assert_eq!((delivered(&cell), &cell["faults"][0]["times"]), (250, &json!(1)), "{cell}");
    assert!(number(&cell["evidence"]["subscriber-member"]["keys"]) >= 3, "{cell}");

    let short = test.replace("messages = 250", "messages = 10");
    let refusal = |test: &str| run(test, 4)["reason"].to_string();
    assert_has(&refusal(&short.replace("pki/relay", "pki/client")), "not listed");
    assert_has(&refusal(&short.replace("\"2s\"", "\"60s\"")), "the key server's keys last for 2 s");
    lan.triptime("certs revoke relay", 0);
    wait_until("the server reads the CRL", || {
        lan.read("key-server.log").contains("read a new CRL")
    });
    assert_has(&refusal(&short), "does not accept the certificate");
    stop(server);
    assert_has(&lan.read("key-server.log"), "refused a member");
}

#[test]
fn a_key_server_keeps_to_its_allow_lists() {
    let Some(lan) = Lan::unstarted("") else { return };
    let config = from_the_guide("[[group]]");
    stop(lan.start_key_server());
    for (part, with, error) in [
        ("[\"eth0\"]", "[\"lo\"]", "no interface in `allow.interfaces` has the address"),
        ("rate = 2000", "", "`allow.rate`"),
        ("rekey_every", "rekey_evry", "unknown key"),
    ] {
        lan.write("wrong.toml", &config.replace(part, with));
        let said = shell(&format!(
            "ip netns exec charlie {BINARY} key-server --config {} 2>&1 || echo status $?",
            lan.workspace.path("wrong.toml").display()
        ));
        [error, "status 2"].iter().for_each(|part| assert_has(&said, part));
    }

    let server = lan.serve(
        "charlie",
        "key-server",
        "key-server",
        &config.replace("198.18.0.0/24", "198.18.0.11"),
    );
    let socket = std::net::UdpSocket::bind("198.18.0.1:0").unwrap();
    socket.send_to(&[0; 100], "198.18.0.13:848").unwrap();
    wait_until("the server passes the stranger over", || {
        lan.read("key-server.log").contains("198.18.0.1 is not among")
    });
    stop(server);
}

#[test]
fn a_pair_of_bumps_that_are_members_pass_a_relays_goose_from_key_to_key() {
    let Some((lan, _relay)) = Lan::with_relay("legacy", &[]) else { return };
    let server = lan.start_key_server();
    shell("ip link add secured up type bridge; ip link add beyond up type bridge");
    let bumps = [("near", "legacy", 21), ("far", "beyond", 22)].map(|(name, legacy, number)| {
        shell(&format!(
            "ip netns add {name}
             ip link add {name}-0 master lan up type veth peer name eth0 netns {name}
             ip link add {name}-1 master {legacy} up type veth peer name eth1 netns {name}
             ip link add {name}-2 master secured up type veth peer name eth2 netns {name}
             ip -n {name} address add 198.18.0.{number}/24 dev eth0
             for interface in eth0 eth1 eth2; do ip -n {name} link set $interface up; done"
        ));
        lan.serve(name, "daemon", name, &from_the_guide("[forward.member]"))
    });
    wait_until("both have keys", || {
        ["near.log", "far.log"].iter().all(|log| lan.read(log).contains("has its group's key"))
    });

    let [between, arrived] = ["near-2", "far-1"].map(|interface| Port::open(interface).unwrap());
    let (mut key_ids, mut secured) = (Vec::new(), 0);
    wait_until("the key has changed twice", || {
        for frame in goose_at(&between) {
            // The KeyID ends where the tag's element begins.
            key_ids.push(frame[frame.len() - 22..frame.len() - 18].to_vec());
            secured += 1;
        }
        key_ids.dedup();
        key_ids.len() >= 3
    });
    let mut crossed = 0;
    wait_until("all have crossed", || {
        crossed += goose_at(&arrived).len();
        crossed >= secured
    });
    bumps.into_iter().chain([server]).for_each(stop);
    let far = lan.read("far.log");
    assert!(!["bad_tag", "retired_key"].iter().any(|cause| far.contains(cause)), "{far}");
}

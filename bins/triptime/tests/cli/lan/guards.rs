//! The guards that must hold while a daemon sends, and not only beforehand.

use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::Signal;
use triptime_sys::packet::Port;

use super::safety::Tap;
use super::{Lan, PREAMBLE, finish, shell};
use crate::assert_has;
use crate::processes::{Process, wait_until};

/// The start of a relay's GOOSE on VLAN 10, with the scenarios' default destination and APPID.
fn send_as_a_relay() {
    let header = [1, 0x0c, 0xcd, 1, 1, 0xfe, 2, 0, 0, 0, 0, 9, 0x81, 0, 0x80, 10];
    let frame = [&header[..], &[0x88, 0xb8, 0x3f, 0xfe], &[0; 40]].concat();
    Port::open("lan").unwrap().send(&frame).unwrap();
}

/// Linux's `igb` drops the frames of a VLAN that has no interface, unless the adapter is promiscuous.
fn passes_every_vlan(host: &str) -> bool {
    !shell(&format!("ip -n {host} -details link show eth0")).contains("promiscuity 0")
}

impl Lan {
    /// Starts a run of one test, whose messages go without a break.
    fn begin_run(&self, keys: &str) -> std::process::Child {
        self.write("scenario.toml", &format!("{PREAMBLE}[[test]]\n{keys}"));
        let mut command = self.workspace.run_command(&["--capture"]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }
}

fn wait_for_frames(tap: &mut Tap, wanted: usize) {
    let mut count = 0;
    wait_until("the run is sending", || {
        count += tap.count();
        count >= wanted
    });
}

#[test]
fn by_default_a_tagged_stream_with_a_slow_heartbeat_is_heard_before_anything_is_sent() {
    let Some(mut lan) = Lan::new("") else { return };
    lan.configure("alpha", "listen_first = '100ms'", "");
    lan.start("alpha");
    let mut tap = Tap::new();
    let runner = lan.begin_run("transport = 'goose'\nmessages = 5");
    wait_until("alpha listens", || passes_every_vlan("alpha"));
    std::thread::sleep(Duration::from_secs(4));
    assert_eq!(tap.count(), 0);
    send_as_a_relay();
    assert_has(
        &finish(runner, 4).stderr,
        "APPID 0x3ffe to 01-0C-CD-01-01-FE is already on the wire",
    );
}

#[test]
fn a_subscriber_hears_every_vlan_and_a_publisher_stops_once_its_identity_is_heard() {
    let Some(lan) = Lan::new("") else { return };
    let mut tap = Tap::new();
    let runner =
        lan.begin_run("transport = 'goose'\nvlan = 10\npattern = 'one-way'\nmessages = 6000");
    wait_for_frames(&mut tap, 300);
    assert!(passes_every_vlan("bravo"));
    send_as_a_relay();
    assert_has(&finish(runner, 4).stderr, "it was stopped, since APPID 0x3ffe");
    assert!(tap.count() < 1000);
}

#[test]
fn a_tunnels_fragments_and_renegotiations_count_towards_the_rate() {
    let Some(mut lan) = Lan::for_tunnels("") else { return };
    lan.configure("alpha", "20_000", "200");
    lan.start("alpha");
    let mut tap = Tap::new();
    let fragments =
        "transport = 'udp'\ntunnel = 'aes128gcm16'\ntunnel_mtu = 576\nsize = 1400\nrate = 190";
    let rekeys = "transport = 'mms'\nsecurity = 'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256'\nrekey_every = '10ms'\nrate = 60";
    for (keys, frames) in [(fragments, 570), (rekeys, 3320)] {
        lan.attempt(keys, 4);
        let refusal = format!("it would send {frames} frames a second, and `allow.rate` is 200");
        assert_has(&lan.workspace.cells()[1]["reason"].to_string(), &refusal);
        assert!(tap.count() > 0, "its control fits");
    }
}

#[test]
fn a_publisher_that_would_catch_up_faster_than_the_rate_is_stopped() {
    let Some(mut lan) = Lan::new("") else { return };
    lan.configure("alpha", "20_000", "200");
    lan.start("alpha");
    let mut tap = Tap::new();
    let runner =
        lan.begin_run("transport = 'udp'\npattern = 'one-way'\nrate = 150\nmessages = 3000");
    wait_for_frames(&mut tap, 300);
    let daemon = Process(lan.daemons[0].as_ref().unwrap().id());
    daemon.signal(Signal::SIGSTOP);
    std::thread::sleep(Duration::from_secs(2));
    tap.count();
    daemon.signal(Signal::SIGCONT);
    assert_has(&finish(runner, 4).stderr, "more than the 200 frames a second of `allow.rate`");
    // The tap hears each frame as it enters the bridge, and as it leaves by each other port.
    assert!(tap.count() <= 200 * 4);
}

#[test]
fn a_daemon_whose_address_is_not_up_yet_says_so_and_answers_once_it_is() {
    let Some(mut lan) = Lan::new("[[test]]\ntransport = 'udp'") else { return };
    shell("ip -n alpha address del 198.18.0.11/24 dev eth0");
    lan.configure("alpha", "[allow]", "http = '198.18.0.11'\n[allow]");
    lan.start("alpha");
    assert_eq!(lan.read("alpha/daemon.log").matches("does not have the address yet").count(), 2);
    shell("ip -n alpha address add 198.18.0.11/24 dev eth0");
    lan.triptime("doctor scenario.toml", 0);
}

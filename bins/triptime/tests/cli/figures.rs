//! Figures that must mean what their names say, on slow links and at unusual rates.

use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};

use serde_json::json;
use triptime_measure::{Clock, Heard, Stopwatch};
use triptime_plugin::{Addresses, Setup, Site};
use triptime_sys::clock::SystemClock;
use triptime_testkit::run::{Printed, delivered, number};

use crate::processes::wait_until;
use crate::{assert_has, goose, workspace};

#[test]
fn at_a_set_rate_a_throughput_tests_overhead_is_what_each_message_takes_longer() {
    let workspace = workspace(
        "[[test]]\ntransport = 'udp'\npattern = 'throughput'\ntunnel = 'aes128gcm16'
         link_rate = '512kbit'\nrate = 200\nmessages = 192\nwait = 'block'",
    );
    workspace.run(&[], 0);
    // The tunnel's 56 octets take 875 µs. A sixth of that is what they add to a turn's span.
    let overhead = &workspace.cells()[1]["overhead"];
    assert!(overhead["ci95_ns"][1].as_i64().unwrap() > 800_000, "{overhead}");
}

#[test]
fn a_capacity_allows_for_the_retransmissions_that_slower_events_leave_room_for() {
    let workspace = goose("link_rate = '256kbit'\nrate = 2000\nmessages = 100").beside_others();
    workspace.run(&[], 0);
    // The line carries 180 frames a second, and at 45 events a second each is sent four times.
    let capacity = number(&workspace.cells()[0]["capacity_per_s"]);
    assert!((20..=45).contains(&capacity), "{capacity}");
}

#[test]
fn a_cell_without_an_overhead_says_why() {
    let keys = "security = 'hmac-sha256-128'\nlink_rate = '1Mbit'\nrate = 2000\nmessages = 100";
    let printed = goose(keys).beside_others().run(&[], 0).stdout;
    assert_has(
        &printed,
        "The cost of security is not given, since a cost at a rate that cannot be held",
    );
}

#[test]
fn reading_a_part_of_a_message_is_work_for_that_message() {
    if !triptime_testkit::in_own_network() {
        return;
    }
    let scenario = triptime_scenario::Source::new("", "[[test]]\ntransport = 'tcp'");
    let cell = scenario.plan(triptime::REGISTRY).ok().unwrap().tests.remove(0).cells.remove(0);
    let (host, clock) = (Ipv4Addr::LOCALHOST.into(), SystemClock::new().unwrap());
    let server = TcpListener::bind((host, 61_850)).unwrap();
    let credentials = Default::default();
    let setup = Setup {
        stream: 0,
        subscriber: 0,
        params: cell.params,
        credentials,
        export_keys: false,
        view: None,
    };
    let mut site = Site::new(vec!["lo".into()], Some(Addresses { own: host, others: vec![host] }));
    let mut subscriber = cell.transport.ends.subscriber(&setup, &mut site).unwrap();
    subscriber.resume(true).unwrap();
    let mut poll = || subscriber.poll(&mut Stopwatch::polling(&clock, clock.now())).unwrap();
    poll();
    let (mut connection, _) = server.accept().unwrap();
    connection.write_all(&[0]).unwrap();
    wait_until("it is connected", || poll().is_some());
    connection.write_all(&[0; 64]).unwrap();
    wait_until("half a message counts", || poll() == Some(Heard::Other));
}

fn soak(keys: &str, flags: &str) -> serde_json::Value {
    let workspace = workspace(&format!("[[test]]\ntransport = 'sv'\n{keys}")).beside_others();
    let line = format!("soak scenario.toml --out out {flags}");
    let mut command = workspace.command(&Vec::from_iter(line.split(' ')));
    let printed = Printed::of(command.args(["--http", "0.0.0.0:0"]), 0);
    assert!(!printed.stderr.contains("runs again"), "{}", printed.stderr);
    workspace.cells().remove(0)
}

#[test]
fn a_soak_on_a_slow_link_sends_until_its_end() {
    let cell = soak("rate = 50\nlink_rate = '256kbit'\ndeadline = '100ms'", "--duration 4s");
    assert_eq!(cell["ledger"]["scheduled"], 190);
}

#[test]
fn a_soak_whose_last_message_is_long_before_its_end_has_no_gap() {
    let cell = soak("rate = 0.1\ndeadline = '1s'", "--duration 12s");
    assert_eq!((delivered(&cell), &cell["soak"]["gaps"]), (1, &json!([])));
}

#[test]
fn compare_shows_that_one_run_had_its_crypto_instructions_masked() {
    let workspace = workspace("[[test]]\ntransport = 'crypto'\nmessages = 64\nrate = 2000");
    workspace.run(&[], 0);
    let mut masked = workspace.command(&["run", "scenario.toml", "--out", "masked"]);
    Printed::of(masked.env("OPENSSL_ia32cap", "~0x200000200000000"), 0);
    let printed = Printed::of(&mut workspace.command(&["compare", "out", "masked"]), 0);
    assert_has(&printed.stdout, "OPENSSL_ia32cap=~0x200000200000000");
}

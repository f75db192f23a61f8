//! Links with bursts of loss, a rate for each direction, and replayed traces.

use std::fs;

use triptime_testkit::run::{Printed, Workspace, delivered, number};

use crate::{assert_has, workspace};

fn udp(keys: &str) -> Workspace {
    workspace(&format!("[[test]]\ntransport = 'udp'\nwait = 'block'\ndeadline = '2s'\n{keys}"))
        .beside_others()
}

#[test]
fn a_trace_loses_what_ping_lost_and_no_answer_is_quicker_than_ping_was() {
    // Every tenth request is lost, and the others take from 200 to 219 ms.
    let replies =
        (1..=100).filter(|number| number % 10 != 0).map(|number| (number, 200 + number % 20));
    let lines = replies.map(|(number, millis)| {
        format!("64 bytes from a: icmp_seq={number} ttl=9 time={millis} ms\r\n")
    });
    let workspace =
        udp("pattern = 'round-trip'\nrate = 100\n[[test.subscriber]]\nlink_trace = 'ping.txt'");
    fs::write(
        workspace.path("ping.txt"),
        format!("PING a\r\n{}100 packets transmitted", String::from_iter(lines)),
    )
    .unwrap();
    workspace.run(&[], 0);
    let cell = &workspace.cells()[0];
    assert_eq!(
        [delivered(cell), number(&cell["ledger"]["lost"]), number(&cell["stretches"])],
        [90, 10, 1]
    );
    let latency = &cell["metrics"]["latency"];
    assert!(
        number(&latency["min_ns"]) >= 201_000_000 && number(&latency["max_ns"]) >= 219_000_000,
        "{latency}"
    );
}

#[test]
fn an_answer_takes_the_rate_of_the_way_back_and_lost_frames_are_accounted_for() {
    let workspace = udp(
        "size = 934\nmessages = 100\nrate = 100\nlink_rate_back = '2Mbit'\nlink_rate = '1Gbit'
         case = [{ pattern = 'round-trip' }, { link_loss = '30%', link_loss_burst = 4, link_delay_p50 = '1ms', link_delay_p99 = '3ms' }]",
    );
    workspace.run(&["--seed", "1"], 0);
    let [answered, lossy] = &workspace.cells()[..] else { panic!("two cells") };
    // 1000 octets with framing take 4 ms on the way back.
    assert!(number(&answered["metrics"]["latency"]["min_ns"]) >= 4_000_000);
    assert!(
        number(&lossy["ledger"]["lost"]) > 0
            && lossy["ledger"]["lost"] == lossy["ledger"]["link_drops"],
        "{lossy}"
    );
}

#[test]
fn keys_that_contradict_each_other_and_an_unreadable_trace_are_refused_with_the_cause() {
    for (keys, cause) in [
        (
            "link_loss = '80%'\nlink_loss_burst = 2",
            "runs of 2 lost frames cannot add up to a share of 0.8",
        ),
        ("link_delay_p50 = '20ms'", "needs `link_delay_p99`"),
        ("link_delay = '30ms'\nlink_delay_p50 = '20ms'\nlink_delay_p99 = '90ms'", "do not rise"),
        (
            "link_jitter = '1ms'\nlink_delay_p50 = '20ms'\nlink_delay_p99 = '90ms'",
            "keep one of the three",
        ),
        ("link_trace = 'none.csv'", "cannot use"),
        ("link_trace = 'scenario.toml'", "in line 1"),
    ] {
        assert_has(
            &Printed::of(&mut udp(keys).command(&["check", "scenario.toml"]), 2).stderr,
            cause,
        );
    }
}

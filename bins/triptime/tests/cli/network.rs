//! The lab's network: subscribers, routers and slow links.

use std::collections::BTreeSet;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use triptime_testkit::run::{Printed, delivered, number};
use triptime_testkit::tshark::Tshark;

use crate::processes::Background;
use crate::{assert_has, workspace};

fn least_latency_us(cell: &Value) -> u64 {
    number(&cell["metrics"]["latency"]["min_ns"]) / 1000
}

#[test]
fn each_subscriber_has_its_own_path_and_each_router_takes_one_from_the_ttl() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = workspace(
        "[[test]]\ntransport = 'r-goose'\nip_version = [4, 6]\ndestination = ['multicast', 'unicast']\ndscp = 40
         rate = 1000\nmessages = 32\nsubscriber = [{}, { routers = 3, link_delay = '2 ms' }]",
    );
    let printed = workspace.run(&["--capture", "--verbose"], 0).stdout;
    assert_has(&printed, "The link was emulated. It ran late by");
    let cells = workspace.cells();
    assert_eq!(cells.len(), 8);
    for cell in cells {
        let (params, is_far) = (&cell["params"], cell["params"]["subscriber"] == 2);
        // The first message, too: timing begins only once every subscriber has had a trial one.
        assert_eq!(
            (delivered(&cell), cell["metrics"]["link_lateness"].is_object()),
            (32, is_far),
            "{cell}"
        );
        assert!(!is_far || least_latency_us(&cell) >= 2000, "{cell}");

        let sent_with = if params["destination"] == "unicast" { 64 } else { 4 };
        let fields = if params["ip_version"] == 4 {
            ["ip.ttl", "ip.dsfield.dscp"]
        } else {
            ["ipv6.hlim", "ipv6.tclass.dscp"]
        };
        let rows = tshark.fields(&workspace.output(&cell["capture"]), "udp", &fields);
        let marks: BTreeSet<_> = rows
            .iter()
            .map(|row| fields.map(|field| row[field][0].parse::<u8>().unwrap()))
            .collect();
        assert_eq!(marks, [[sent_with - if is_far { 3 } else { 0 }, 40]].into(), "{params}");
    }
}

#[test]
fn every_transport_crosses_a_link_and_pays_for_it_each_way() {
    let workspace = workspace(
        "[[test]]\npattern = ['one-way', 'round-trip']\nlink_delay = '1ms'\nlink_jitter = '100us'\nlink_rate = '10 Mbit/s'
         size = 1000\nrate = 200\nmessages = 8
         case = [{ transport = ['goose', 'sv', 'ethernet'] }, { transport = ['r-goose', 'r-sv', 'udp', 'tcp', 'mms'], routers = 1 }]",
    );
    workspace.run(&[], 0);
    let cells = workspace.cells();
    assert_eq!(cells.len(), 16);
    for cell in cells {
        // 1000 octets take 800 µs. A Read's request is short.
        let back = match (cell["params"]["pattern"].as_str(), cell["params"]["transport"].as_str())
        {
            (Some("one-way"), _) => 0,
            (_, Some("mms")) => 1000,
            _ => 1800,
        };
        assert!(delivered(&cell) == 8 && least_latency_us(&cell) >= 1800 + back, "{cell}");
    }
}

#[test]
fn the_ledger_matches_what_the_link_dropped_and_the_seed_repeats_it() {
    let run = |seed| {
        let workspace = workspace(
            "[[test]]\ntransport = 'udp'\ndestination = 'unicast'\nlink_loss = '10%'\nrate = 5000\nmessages = 500\nsubscribers = 2",
        );
        workspace.run(&["--seed", seed], 0);
        let lost = |cell: &Value| {
            let (ledger, link) = (&cell["ledger"], &cell["evidence"]["link-emulator-1"]);
            assert_eq!(
                [&ledger["link_drops"], &link["forward"]["lost"]],
                [&ledger["lost"]; 2],
                "{cell}"
            );
            assert!(
                (20..90).contains(&number(&ledger["lost"])) && ledger["socket_drops"] == 0,
                "{ledger}"
            );
            number(&ledger["lost"])
        };
        workspace.cells().iter().map(lost).collect::<Vec<_>>()
    };
    let first = run("1");
    assert!(first == run("1") && first[0] != first[1], "{first:?}");
}

#[test]
fn events_that_a_retransmission_recovers_are_told_apart_from_lost_frames() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = workspace(
        "[[test]]\ntransport = 'r-goose'\nlink_loss = 0.4\nmin_time = '1ms'\nrate = 200\nmessages = 100",
    );
    assert_has(&workspace.run(&["--capture"], 0).stdout, "the link dropped");
    let cell = &workspace.cells()[0];
    let rows = tshark.fields(
        &workspace.output(&cell["capture"]),
        "goose.stNum",
        &["goose.stNum", "goose.sqNum"],
    );
    let frames: BTreeSet<_> = rows
        .iter()
        .map(|row| {
            ["goose.stNum", "goose.sqNum"].map(|field| row[field][0].parse::<u64>().unwrap())
        })
        .collect();

    // After 25 trial messages and 8 of priming.
    let first_heard: Vec<_> = (34..134)
        .map(|event| frames.range([event, 0]..[event + 1, 0]).next().map(|frame| frame[1]))
        .collect();
    let count = |is_it: fn(&&Option<u64>) -> bool| first_heard.iter().filter(is_it).count() as u64;
    let (recovered, lost) = (count(|sq_num| **sq_num > Some(0)), count(|sq_num| sq_num.is_none()));
    let [found_recovered, found_lost, drops] =
        ["recovered", "lost", "link_drops"].map(|outcome| number(&cell["ledger"][outcome]));
    assert_eq!((found_recovered, found_lost), (recovered, lost));
    assert!(recovered > 0 && drops > recovered + lost, "{}", cell["ledger"]);
}

#[test]
fn an_offered_rate_that_the_publisher_cannot_hold_is_overload_and_no_lossless_result() {
    let workspace = workspace(
        "[[test]]\ntransport = 'udp'\npattern = 'throughput'\nsize = 8192\nrate = 1e6\nmessages = 200",
    );
    assert_has(&workspace.run(&[], 0).stdout, "OVERLOADED, load");
    assert_has(workspace.cells()[0]["reason"].as_str().unwrap(), "it could offer only");
}

#[test]
fn round_trips_give_each_subscriber_its_own_figures_and_losing_one_leaves_the_others() {
    let workspace = workspace(
        "[[test]]\nname = 't'\ntransport = 'r-goose'\npattern = 'round-trip'\nrate = 500\nmessages = 1250
         subscriber = [{}, {}, { link_delay = '1ms' }]",
    );
    let run = Background::start(&workspace);
    run.wait_for("t_subscriber-2", 1);
    run.daemon("subscriber-2").signal(Signal::SIGKILL);
    run.finish(4);
    let [near, killed, far] = &workspace.cells()[..] else { panic!("not three entries") };
    assert_has(killed["reason"].as_str().unwrap(), "the subscriber-2's daemon ended (signal: 9");
    assert!(killed["status"] == "failed" && killed["verdict"].is_null());
    for cell in [near, far] {
        assert_eq!(
            (&cell["status"], delivered(cell), &cell["ledger"]["unmatched"]),
            (&json!("ok"), 1250, &json!(0))
        );
    }
    assert!(least_latency_us(far) >= 2000 && least_latency_us(near) < 2000);
}

#[test]
fn a_subscriber_that_hangs_keeps_neither_keys_nor_notes_from_the_other() {
    let workspace = workspace(
        "[[test]]\nname = 't'\ntransport = 'r-sv'\nsubscribers = 2\nrate = 1000
         security = 'aes-gcm'\nrekey_every = '200ms'\nkey_overlap = '200ms'\nmessages = 3500",
    )
    .beside_others();
    let run = Background::start(&workspace);
    run.wait_for("t_aes-gcm_subscriber-1", 1);
    run.daemon("subscriber-1").signal(Signal::SIGSTOP);
    let cells = || workspace.results()["cells"].take();
    run.finish(4);
    assert_has(cells()[2]["reason"].as_str().unwrap(), "did not answer");
    assert_eq!((delivered(&cells()[3]), &cells()[3]["ledger"]["refused"]), (3500, &json!({})));
}

#[test]
fn reflectors_on_ethernet_are_told_apart_too() {
    let workspace = workspace(
        "[[test]]\ntransport = ['goose', 'sv', 'ethernet']\npattern = 'round-trip'\nsecurity = 'aes-gmac-128'\nstreams = 2
         rate = 1000\nmessages = 32\nsubscriber = [{ link_delay = '1ms' }, {}]",
    );
    workspace.run(&[], 0);
    for pair in workspace.cells().chunks(2) {
        assert!(
            pair.iter().all(|cell| delivered(cell) == 32 && cell["ledger"]["unmatched"] == 0),
            "{pair:?}"
        );
        assert!(
            least_latency_us(&pair[0]) >= 2000 && least_latency_us(&pair[1]) < 2000,
            "{pair:?}"
        );
    }
}

#[test]
fn a_path_that_messages_cannot_take_is_named() {
    let check = |keys: &str, code| {
        Printed::of(
            &mut workspace(&format!("[[test]]\n{keys}")).command(&["check", "scenario.toml"]),
            code,
        )
    };
    for (keys, reason) in [
        ("transport = 'goose'\nrouters = 1", "cross no router"),
        ("transport = 'udp'\nrouters = 2\nttl = 2", "a TTL of 2 runs out on the way; it takes 3"),
        ("transport = 'mms'\nsubscribers = 2", "a connection has one subscriber"),
    ] {
        assert_has(&check(keys, 4).stdout, reason);
    }
    for (keys, mistake) in [
        ("transport = 'udp'\nlink_loss = 5", "a share from 0 to 1"),
        ("transport = 'udp'\nlink_rate = '2 MB/s'", "kbit, Mbit or Gbit"),
        ("transport = 'udp'\ndestination = '10.0.0.1'", "is a host's address"),
        ("transport = 'udp'\ndestination = 'ff15::1'\nip_version = 4", "does not fit the group"),
        ("transport = 'udp'\nsubscribers = 3\nsubscriber = [{}, {}]", "`subscribers` is 3"),
        ("transport = 'udp'\nsubscriber = [{ size = 100 }]", "unknown key `size`"),
        ("transport = 'udp'\nsubscribers = 16\nrouters = 8", "limit of 100 hosts"),
        ("transport = 'crypto'\nsubscriber = [{}]", "has no subscriber"),
    ] {
        assert_has(&check(keys, 2).stderr, mistake);
    }
    let local = workspace(
        "[[test]]\ntransport = 'udp'\ndestination = '224.0.0.200'\nmessages = 32\nsubscriber = [{}, { routers = 1 }]",
    ).beside_others();
    assert_has(&local.run(&[], 4).stdout, "router-1: a link-local group crosses no router");
    assert_eq!(local.cells().iter().map(delivered).collect::<Vec<_>>(), [32, 0]);
}

/// These need the host to keep a pace, so `cargo xtask test` runs nothing beside them.
mod alone {
    use super::*;

    #[test]
    fn a_trip_overtakes_samples_of_lower_priority_unless_macsec_hides_its_own() {
        // The samples overfill the line, so their queue is always full, and takes over 100 ms.
        let workspace = crate::goose(
            "rate = 50\nmessages = 24\nwait = 'block'\ndeadline = '2s'\nlink_rate = '2Mbit'\nlink_queue = 200\nbackground_sv = 1\n\
         background_priority = 2\nmacsec = 'gcm-aes-128'\nmacsec_replay_window = 100000\nvlan_in_clear = [true, false]",
        );
        workspace.run(&[], 0);
        let cells = workspace.cells();
        let overtakes = |cell: &Value| number(&cell["metrics"]["latency"]["p50_ns"]) < 50_000_000;
        assert_eq!(Vec::from_iter(cells.iter().map(overtakes)), [true, true, false], "{cells:?}");
    }

    #[test]
    fn a_line_that_cannot_carry_the_rate_is_overloaded_and_the_default_rate_fits_it() {
        // 1184 octets take 1 ms with their headers and framing.
        let workspace = workspace(
            "[defaults]\ntransport = 'udp'\nsize = 1184\nlink_rate = '10Mbit'\nlink_queue = 20\ndeadline = '1s'
             [[test]]\nrate = 2000\nmessages = 2000\n[[test]]\nmessages = 32",
        );
        workspace.run(&[], 0);
        let cells = workspace.cells();
        let (ledger, holds) = (&cells[0]["ledger"], number(&cells[0]["capacity_per_s"]));
        assert!(cells[0]["status"] == "overloaded" && (950..1100).contains(&holds), "{}", cells[0]);
        assert_eq!(
            ledger["lost"],
            cells[0]["evidence"]["link-emulator-1"]["forward"]["queue_full"]
        );
        assert!(
            number(&cells[1]["params"]["rate"]) <= 500 && delivered(&cells[1]) == 32,
            "{}",
            cells[1]
        );
    }

    #[test]
    fn a_full_line_gives_its_own_rate_as_the_throughput() {
        let workspace = workspace(
            "[[test]]\ntransport = ['udp', 'tcp']\npattern = 'throughput'\nsize = 1448\nlink_rate = '10Mbit'\nmessages = 200",
        );
        workspace.run(&[], 0);
        for (cell, frame) in workspace.cells().iter().zip([1448 + 42 + 24, 1448 + 66 + 24]) {
            let share = number(&cell["throughput_bps"]) as f64 / (10e6 * 1448.0 / f64::from(frame));
            // The emulator may be late, and is never early.
            assert!((0.7..=1.0).contains(&share), "{share} of {cell}");
        }
    }

    #[test]
    fn the_proof_fits_a_line_that_only_the_cells_own_rate_would() {
        let workspace = workspace(
            "[[test]]\ntransport = 'sv'\nsecurity = 'aes-gmac-64'\nstreams = 64\nlink_rate = '30Mbit'\nlink_queue = 70\nrate = 100\nmessages = 5",
        );
        workspace.run(&[], 0);
    }
}

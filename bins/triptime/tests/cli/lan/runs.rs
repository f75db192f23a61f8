//! `run` and `doctor` on named hosts.

use std::collections::BTreeSet;

use serde_json::json;
use triptime_testkit::run::{delivered, number};
use triptime_testkit::station::{Block, Sends, scd};
use triptime_testkit::tshark::Tshark;

use super::{BOTH, HOSTS, Lan, shell};
use crate::assert_has;

#[test]
fn every_transport_runs_between_hosts_as_a_round_trip_with_the_reflectors_own_time() {
    let tests = format!(
        "messages = 32\nrate = 200
         [[test]]\ntransport = 'goose'\nsecurity = 'aes-gmac-128'
         [[test]]\ntransport = ['r-goose', 'udp', 'ethernet']\n{BOTH}
         [[test]]\ntransport = ['mms', 'tcp']\nsecurity = 'TLS_AES_128_GCM_SHA256'\ncertificate = 'ecdsa-p256'
         [[test]]\ntransport = ['sv', 'r-sv']\nrate = 4000"
    );
    let Some(lan) = Lan::new(&tests) else { return };
    let found = lan.triptime("doctor scenario.toml", 0).stdout;
    for part in ["charlie's clock is", "eth0 (veth)", "its messages arrive, by multicast"] {
        assert_has(&found, part);
    }
    assert_has(&lan.workspace.run(&[], 0).stdout, "over veth, which is virtual");
    assert_eq!(lan.workspace.results()["hosts"].as_object().unwrap().len(), 3);
    for cell in lan.workspace.cells() {
        assert_eq!(cell["params"]["pattern"], "round-trip");
        assert!(delivered(&cell) > 16, "{cell}");
        let [own, whole] = ["turnaround", "latency"].map(|metric| &cell["metrics"][metric]);
        assert_eq!(own["count"], whole["count"], "{cell}");
        assert!(number(&own["max_ns"]) < number(&whole["max_ns"]));
    }
}

#[test]
fn a_tunnel_runs_between_hosts_and_only_esp_crosses_the_bridge() {
    let tests = "[[test]]\ntransport = 'mms'\ntunnel = 'aes128gcm16'\nmessages = 32\nrate = 200";
    let (Some(tshark), Some(lan)) = (Tshark::find(), Lan::for_tunnels(tests)) else { return };
    lan.workspace.run(&["--capture", "--export-keys"], 0);
    let cell = &lan.workspace.cells()[1];
    assert_eq!(
        (delivered(cell), &cell["evidence"]["proof"][0]["refused_as"]),
        (32, &json!("bad_tag"))
    );
    let capture = lan.workspace.output(&cell["capture"]);
    assert!(tshark.fields(&capture, "ip && !esp", &["ip.proto"]).is_empty());
    let table = lan.workspace.path(format!("out/keys/{}.esp_sa", cell["id"].as_str().unwrap()));
    assert!(tshark.with_associations(&table).fields(&capture, "mms", &["ip.src"]).len() >= 64);
    assert!(!shell("ip -n alpha link; ip -n bravo link").contains("triptime"));
}

/// The hosts' monotonic clocks are 37 s apart, and their wall clock is the same one.
#[test]
fn one_way_figures_between_hosts_come_with_a_bound_on_the_clocks() {
    let tests = "[[test]]\ntransport = 'udp'\npattern = 'one-way'\nmessages = 100";
    let Some(mut lan) = Lan::new(tests) else { return };
    let printed = lan.workspace.run(&[], 0).stdout;
    assert_has(&printed, "too large");
    let cell = &lan.workspace.cells()[0];
    assert_eq!((delivered(cell), &cell["ledger"]["negative"]), (100, &json!(0)));
    assert_eq!(cell["metrics"]["clock_error"]["count"], 100);
    assert!(number(&cell["metrics"]["latency"]["max_ns"]) < 30_000_000_000);

    for host in HOSTS {
        lan.configure(host, "[allow]", "clock_bound = '1us'\n[allow]");
        lan.start(host);
    }
    assert_has(&lan.triptime("doctor scenario.toml", 0).stdout, "vouches for 1.00 µs");
}

#[test]
fn kernel_timestamps_divide_a_round_trip_and_an_adapter_without_them_is_named() {
    let tests = "messages = 50
        [[test]]\ntransport = ['goose', 'udp']\ntimestamps = 'software'
        [[test]]\ntransport = 'goose'\ntimestamps = 'hardware'";
    let Some(lan) = Lan::new(tests) else { return };
    lan.workspace.run(&[], 4);
    let cells = lan.workspace.cells();
    for metrics in cells[..2].iter().map(|cell| &cell["metrics"]) {
        assert!(number(&metrics["wire"]["count"]) > 25, "{metrics}");
        assert!(number(&metrics["wire"]["max_ns"]) < number(&metrics["latency"]["max_ns"]));
        assert_eq!(metrics["hosts"]["count"], metrics["wire"]["count"]);
    }
    assert_has(&cells[2]["reason"].to_string(), "eth0");
}

#[test]
fn doctor_names_a_host_that_is_down_and_a_switch_that_passes_no_multicast() {
    let tests =
        "[[test]]\nname = 'group'\ntransport = 'goose'\n[[test]]\nname = 'own'\ntransport = 'mms'";
    let Some(mut lan) = Lan::new(tests) else { return };
    shell("ip link set bravo type bridge_slave mcast_flood off");
    let found = lan.triptime("doctor scenario.toml", 4).stdout;
    assert_has(&found, "group, by multicast: no trial message was delivered");
    assert_has(&found, "own: its messages arrive");
    lan.stop("bravo", nix::sys::signal::Signal::SIGTERM);
    assert_has(&lan.triptime("doctor scenario.toml", 4).stdout, "bravo at 198.18.0.12:7850");
}

#[test]
fn counters_that_start_just_short_of_their_wrap_cross_it() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = crate::workspace(
        "[[test]]\ntransport = ['mms', 'udp']\npattern = 'round-trip'\nrate = 1000\nmessages = 1200",
    );
    workspace.run(&["--capture"], 0);
    let cells = workspace.cells();
    assert!(cells.iter().all(|cell| delivered(cell) == 1200 && cell["ledger"]["unmatched"] == 0));
    let has = |cell: usize, filter: &str| {
        !tshark
            .fields(&workspace.output(&cells[cell]["capture"]), filter, &["frame.number"])
            .is_empty()
    };
    assert!(has(0, "mms.invokeID == 2147483647") && has(0, "mms.invokeID == 16777216"));
    assert!(
        has(1, "udp.payload[3:5] == ff:ff:ff:ff:ff")
            && has(1, "udp.payload[3:5] == 00:00:00:00:00")
    );
}

#[test]
fn a_stations_load_crosses_the_lan_only_under_test_identities() {
    let tests = "[[test]]\nstation = 'station.scd'\nsecurity = 'hmac-sha256-128'\nmessages = 24\ndeadline = '2s'";
    let (Some(tshark), Some(lan)) = (Tshark::find(), Lan::new(tests)) else { return };
    let blocks = [("P", Sends::Goose(2)), ("Q", Sends::Goose(40)), ("M", Sends::Samples(200))];
    lan.write("station.scd", &scd(&blocks.map(|(ied, sends)| Block::new(ied, sends, &["R"]))));
    lan.workspace.run(&["--capture"], 0);

    let cell = lan.workspace.cells().pop().unwrap();
    assert_eq!((delivered(&cell), &cell["link"]), (24, &json!(["lan"])), "{cell}");
    let capture = lan.workspace.output(&cell["capture"]);
    for (filter, name, streams) in [("goose", "goose.gocbRef", 2), ("sv", "sv.svID", 1)] {
        let found = BTreeSet::from_iter(tshark.fields(
            &capture,
            filter,
            &[name, &format!("{filter}.appid")],
        ));
        assert!(
            found.len() == streams && found.iter().all(|stream| stream[name][0].starts_with("TT")),
            "{found:?}"
        );
    }
}

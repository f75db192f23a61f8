//! `report.html`: its answer, and how it behaves in a browser.

use std::fs;

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace};
use triptime_testkit::{python_peer, stdout_of};

use crate::{assert_has, workspace};

/// A run whose figures are then set by hand. Its cells are the control, then these in order.
const SCHEMES: &str = "[[test]]\ntransport = 'crypto'\nmessages = 64\n\
    security = ['aes-gmac-64', 'salsa20-poly1305', 'hmac-sha256-128', 'aes-gmac-128', 'aes-gcm']";

struct Staged(Workspace, Value);

impl Staged {
    /// Every cell has met its deadline in 3000 messages, and the schemes cost 100, 200 .. 500 ns.
    fn new() -> Self {
        let workspace = workspace(SCHEMES);
        workspace.run(&[], 0);
        let mut staged = Self(workspace, Value::Null);
        staged.1 = staged.0.results();
        staged.1["tests"][0]["resolution"]["p50_ns"] = 5.into();
        for cell in 0..6 {
            staged.miss(cell, 0);
            if cell > 0 {
                staged.cost(cell, 100 * cell as i64, 10);
            }
        }
        staged
    }

    fn cost(&mut self, cell: usize, nanos: i64, within: i64) {
        let cost = &mut self.1["cells"][cell]["overhead"];
        (cost["p50_ns"], cost["ci95_ns"], cost["resolved"]) =
            (json!(nanos), json!([nanos - within, nanos + within]), json!(true));
    }

    fn miss(&mut self, cell: usize, late: u64) {
        let cell = &mut self.1["cells"][cell];
        (cell["ledger"]["scheduled"], cell["ledger"]["on_time"], cell["ledger"]["late"]) =
            (json!(3000), json!(3000 - late), json!(late));
        (cell["status"], cell["verdict"]["met"], cell["host_stall_ns"]) =
            (json!("ok"), json!(late == 0), json!(0));
        cell["metrics"]["since_due"]["max_ns"] = json!(if late == 0 { 499_999 } else { 4_000_000 });
    }

    /// The page, up to its first table.
    fn answer(&self) -> String {
        fs::write(self.0.path("out/results.json"), self.1.to_string()).unwrap();
        Printed::of(&mut self.0.command(&["report", "out"]), 0);
        let page = fs::read_to_string(self.0.path("out/report.html")).unwrap();
        page[page.find("<body>").unwrap()..page.find("<table").unwrap()].into()
    }
}

#[test]
fn the_answer_is_the_cheapest_that_is_standard_strong_and_in_time() {
    let mut run = Staged::new();
    let answer = run.answer();
    for part in [
        "Choose hmac-sha256-128.",
        "It adds +300 ns (290 to 310)",
        "a margin of 2.50 ms on 3 ms",
        "aes-gmac-64 (64-bit tags); salsa20-poly1305 (in no current standard).",
        "To encrypt as well: aes-gcm.",
        "No miss in 3000 messages shows only that fewer than about 1 in 1000 would miss",
    ] {
        assert_has(&answer, part);
    }
    assert!(!answer.contains("the host or the network"));

    run.cost(4, 319, 10);
    assert_has(&run.answer(), "Choose hmac-sha256-128 or aes-gmac-128, which tie.");
    run.cost(4, 321, 10);
    assert_has(&run.answer(), "Choose hmac-sha256-128.");
    run.1["tests"][0]["resolution"]["p50_ns"] = (-21).into();
    assert_has(&run.answer(), "Choose hmac-sha256-128 or aes-gmac-128, which tie.");

    run.cost(4, 400, 10);
    run.1["cells"][3]["weak"] = "it is".into();
    assert_has(&run.answer(), "Choose aes-gmac-128.");
    run.miss(4, 1);
    assert_has(&run.answer(), "aes-gmac-128 (missed 1 of 3000).");
    assert_has(&run.answer(), "Choose aes-gcm.");
    run.1["min_tag_bits"] = 64.into();
    assert_has(&run.answer(), "Choose aes-gmac-64.");
}

#[test]
fn the_host_is_blamed_if_the_control_missed_but_not_for_a_profiles_own_cost() {
    let mut run = Staged::new();
    (0..5).for_each(|cell| run.miss(cell, 3));
    run.miss(4, 1000);
    run.miss(5, 3000);
    run.cost(5, 4_000_000, 10);
    let answer = run.answer();
    assert_has(
        &answer,
        "even without security, so try a quieter host. The cheapest standard profile is hmac-sha256-128.",
    );
    assert_has(&answer, "control missed too (3 of 3000): the host or the network is the cause");
    assert_has(&answer, "Too slow by their own cost: aes-gcm.");
    assert!(
        !answer.contains("Choose") && !answer.contains("margin") && !answer.contains("No miss")
    );
}

#[test]
fn the_answer_says_when_the_hosts_stalls_can_explain_the_cheapest_profiles_miss() {
    let mut run = Staged::new();
    (1..6).for_each(|cell| run.miss(cell, 1));
    assert_has(&run.answer(), "No standard profile met the deadline. The cheapest is hmac");
    run.1["cells"][3]["host_stall_ns"] = 3_900_000.into();
    assert_has(
        &run.answer(),
        "stalls can explain that, so try a quieter one. The cheapest is hmac",
    );
}

#[test]
fn each_layer_of_a_profile_must_be_standard_and_the_shortest_tag_counts() {
    let cases = [
        (
            "transport = 'goose'\nsecurity = 'hmac-sha256-80'",
            json!(["IEC 62351-6:2020", 80, false]),
        ),
        ("transport = 'goose'\nsecurity = 'rsa-pss'", json!([null, 2048, false])),
        (
            "transport = 'mms'\nsecurity = 'TLS_RSA_WITH_AES_128_CBC_SHA256'",
            json!(["IEC 62351-4:2018", 256, true]),
        ),
        ("transport = 'mms'\nsecurity = 'TLS_RSA_WITH_AES_128_CBC_SHA'", json!([null, 160, true])),
        ("transport = 'udp'\ntunnel = 'aes128-sha1'", json!(["RFC 8221", 96, true])),
        ("transport = 'udp'\ntunnel = 'ah-sha256'", json!(["RFC 8221", 128, false])),
        (
            "transport = 'r-goose'\nsecurity = 'ed25519'\ntunnel = 'aes128gcm16'",
            json!([null, 128, true]),
        ),
    ];
    let scenario = String::from_iter(cases.iter().map(|(keys, _)| format!("[[test]]\n{keys}\n")));
    let printed =
        Printed::of(&mut workspace(&scenario).command(&["check", "scenario.toml", "--json"]), 0);
    let plan: Value = serde_json::from_str(&printed.stdout).unwrap();
    for (pair, (keys, expected)) in plan["cells"].as_array().unwrap().chunks(2).zip(cases) {
        let found = ["standard", "tag_bits", "encrypts"].map(|name| &pair[1]["standing"][name]);
        assert_eq!((&pair[0]["standing"], json!(found)), (&Value::Null, expected), "{keys}");
    }
}

#[test]
fn in_chromium_it_filters_sorts_saves_and_prints_without_an_error() {
    let Some(mut browser) = python_peer("browse_report.py") else { return };
    let hostile = "<script>alert(1)</script><img src=x onerror=alert(1)>";
    let workspace = workspace(&format!(
        "name = '{hostile}'\n[defaults]\ntransport = 'crypto'\nmessages = 64\n\
         [[test]]\nname = '=1+1'\nsecurity = ['ed25519', 'ecdsa-p256']\nsize = [1200, 120]\n\
         [[test]]\nname = '{hostile}'"
    ));
    workspace.run(&[], 0);
    let found =
        stdout_of(browser.arg(workspace.path("out/report.html")).args(["SIZE=120 -ecdsa", "p50"]));
    let found: Value = serde_json::from_str(&found).unwrap();

    assert_eq!(
        (&found["errors"], &found["scripts"], &found["scrolls_sideways"]),
        (&json!([]), &json!(1), &json!(false))
    );
    assert_eq!(found["requests"].as_array().unwrap().len(), 1, "{}", found["requests"]);
    assert_eq!((&found["title"], &found["tests"]), (&json!(hostile), &json!(["=1+1", hostile])));
    let parts = [
        "Percentiles",
        "Overhead",
        "Where the time went",
        "Cost against size and key length",
        "Ledger",
        "Evidence",
    ];
    assert_eq!(found["headings"], json!(parts));

    let mut medians = Vec::from_iter(
        workspace.cells()[..6]
            .iter()
            .map(|it| it["metrics"]["latency"]["p50_ns"].as_u64().unwrap()),
    );
    let shown = |all: &[u64]| {
        json!(Vec::from_iter(
            all.iter().map(|&it| triptime_measure::Nanos(it).to_string().replace(' ', "\u{a0}"))
        ))
    };
    assert_eq!(found["sorted"][2], shown(&medians));
    medians.sort_unstable();
    assert_eq!(found["sorted"][0], shown(&medians));
    medians.reverse();
    assert_eq!(found["sorted"][1], shown(&medians));

    assert_eq!(found["filtered"], json!({ "rows": 2, "says": "2 of 7 cells" }));
    assert_eq!(found["saved"]["tag"], "{http://www.w3.org/2000/svg}svg");
    assert_has(found["saved"]["text"].as_str().unwrap(), "ed25519 size=120");
    assert!(found["printed_octets"].as_u64().unwrap() > 10_000);
}

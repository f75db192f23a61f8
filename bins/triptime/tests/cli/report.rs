//! `report.html`: its answer, and how it behaves in a browser.

use std::fs;

use serde_json::{Value, json};
use triptime_measure::{Ledger, Nanos};
use triptime_results::Verdict;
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
        let ledger = Ledger { scheduled: 3000, on_time: 3000 - late, late, ..Ledger::default() };
        cell["ledger"] = json!(ledger);
        cell["status"] = json!("ok");
        cell["verdict"] = json!(Verdict::raw(Nanos::millis(3), late == 0, None));
        cell["metrics"]["since_due"]["max_ns"] = json!(if late == 0 { 499_999 } else { 4_000_000 });
    }

    /// What `report` prints with these flags, in a terminal of so many columns.
    fn printed(&self, flags: &[&str], columns: usize) -> String {
        fs::write(self.0.path("out/results.json"), self.1.to_string()).unwrap();
        let mut report = self.0.command(&[&["report", "out"], flags].concat());
        Printed::of(report.env("COLUMNS", columns.to_string()), 0).stdout
    }

    /// The part of the page between two pieces of its text.
    fn page_between(&self, start: &str, end: &str) -> String {
        self.printed(&[], 80);
        let page = fs::read_to_string(self.0.path("out/report.html")).unwrap();
        page.split_once(start).unwrap().1.split_once(end).unwrap().0.into()
    }

    fn overview(&self) -> String {
        self.page_between("<header", "</header>")
    }

    /// The test's own answer, up to its first table.
    fn answer(&self) -> String {
        self.page_between("<div class=\"answer\">", "<table")
    }
}

#[test]
fn the_first_page_says_yes_no_or_not_known_and_what_that_holds_for() {
    let mut run = Staged::new();
    let overview = run.overview();
    for part in [
        "Yes. With hmac-sha256-128, the messages arrive in time, as measured on the test computer.",
        "says little of a relay",
        "<strong>Measured</strong> for ",
        "with no network.",
        "The slowest took 500 µs of 3 ms.",
        "The devices must support hmac-sha256-128 (IEC 62351-6:2020).",
    ] {
        assert_has(&overview, part);
    }

    let mut searched = Staged(workspace(""), run.1.clone());
    fs::rename(run.0.path("out"), searched.0.path("out")).unwrap();
    for cell in searched.1["cells"].as_array_mut().unwrap() {
        cell["found"] =
            json!({ "key": "streams", "holds": 4, "fails": 5, "repeated": 0, "trials": [] });
    }
    assert_has(&searched.overview(), "Yes, up to 4 streams. With hmac-sha256-128");
    assert_has(&searched.printed(&[], 200), "salsa20-poly1305 (in no current standard)");
    assert!(!searched.printed(&[], 200).contains("Where no value fails"));
    searched.1["cells"][1]["found"]["fails"] = Value::Null;
    assert_has(&searched.printed(&[], 200), "Where no value fails");
    fs::rename(searched.0.path("out"), run.0.path("out")).unwrap();

    run.1["partial"] = true.into();
    assert_has(&run.overview(), "Not known. The run did not reach its end.");

    // The two profiles that are still in time may not be recommended, so they give no yes.
    (3..6).for_each(|cell| run.miss(cell, 1));
    let overview = run.overview();
    assert_has(&overview, "No. Messages are late or lost, as measured on the test computer.");
    assert!(!overview.contains("must support"), "{overview}");
}

#[test]
fn a_long_table_is_shortened_in_the_terminal_and_keeps_every_miss() {
    let mut run = Staged::new();
    for size in 1000..1070 {
        let mut cell = run.1["cells"][0].clone();
        (cell["id"], cell["params"]["size"]) = (json!(format!("of-{size}")), json!(size));
        run.1["cells"].as_array_mut().unwrap().push(cell);
    }
    run.miss(75, 1);
    let printed = run.printed(&[], 200);
    assert_has(&printed, "The table leaves out 60 of 76 variants, all of which met the deadline.");
    assert_eq!(printed.matches("MISSED").count(), 1, "{printed}");
}

#[test]
fn the_terminal_has_the_answer_first_and_fits_its_width_without_cutting_anything_off() {
    let mut run = Staged::new();
    run.miss(3, 1);
    for (flags, columns) in [(&[][..], 60), (&[], 80), (&["--verbose"], 80), (&["--verbose"], 120)]
    {
        let printed = run.printed(flags, columns);
        assert!(printed.lines().all(|line| line.chars().count() <= columns), "{printed}");
        assert!(printed.lines().nth(2).unwrap().starts_with("Yes. With aes-gcm"), "{printed}");
        assert_eq!(printed.matches("MISSED").count(), 1, "{printed}");
        assert_eq!(printed.matches("The test computer was").count(), 1, "{printed}");
        assert_eq!(printed.contains("(290 to 310)"), !flags.is_empty(), "{printed}");
    }
}

#[test]
fn a_tests_answer_comes_with_what_supports_it() {
    let mut run = Staged::new();
    let answer = run.answer();
    for part in [
        "Choose hmac-sha256-128. It met the deadline of 3 ms. Equivalent in cost: aes-gcm; aes-gmac-128.",
        "hmac-sha256-128 adds +300 ns (290 to 310)",
        "a margin of 2.50 ms",
        "It is required by IEC 62351-6:2020",
        "aes-gmac-64 (64-bit tags); salsa20-poly1305 (in no current standard).",
        "To encrypt as well: aes-gcm.",
        "None of 3000 undisturbed messages missed. That shows only that fewer than about 1 in 1000 would miss",
    ] {
        assert_has(&answer, part);
    }

    run.miss(3, 1);
    let answer = run.answer();
    assert_has(&answer, "Choose aes-gcm.");
    assert_has(&answer, "hmac-sha256-128 missed the deadline of 3 ms with 1 of 3000 messages");
    run.1["min_tag_bits"] = 64.into();
    assert_has(&run.answer(), "Equivalent in cost: aes-gmac-128; aes-gmac-64.");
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
    let found = stdout_of(
        browser.arg(workspace.path("out/report.html")).args(["SIZE=120 -ecdsa", "median"]),
    );
    let found: Value = serde_json::from_str(&found).unwrap();

    assert_eq!(
        (&found["errors"], &found["scripts"], &found["scrolls_sideways"]),
        (&json!([]), &json!(1), &json!(false))
    );
    assert_eq!(found["requests"].as_array().unwrap().len(), 1, "{}", found["requests"]);
    assert_eq!((&found["title"], &found["tests"]), (&json!(hostile), &json!(["=1+1", hostile])));
    let parts = [
        "Percentiles",
        "What security adds",
        "Where the time went",
        "Cost against size and key length",
        "What became of each message",
        "How security was shown to be on",
    ];
    assert_eq!(found["headings"], json!(parts));

    let mut medians = Vec::from_iter(
        workspace.cells()[..6]
            .iter()
            .map(|cell| cell["metrics"]["latency"]["p50_ns"].as_u64().unwrap()),
    );
    let shown = |all: &[u64]| {
        json!(Vec::from_iter(
            all.iter().map(|&time| Nanos(time).to_string().replace(' ', "\u{a0}"))
        ))
    };
    assert_eq!(found["sorted"][2], shown(&medians));
    medians.sort_unstable();
    assert_eq!(found["sorted"][0], shown(&medians));
    medians.reverse();
    assert_eq!(found["sorted"][1], shown(&medians));

    assert_eq!(found["filtered"], json!({ "rows": 2, "says": "2 of 7 variants" }));
    assert_eq!(found["saved"]["tag"], "{http://www.w3.org/2000/svg}svg");
    assert_has(found["saved"]["text"].as_str().unwrap(), "ed25519 size=120");
    assert_eq!(found["tables_without_csv"], 0);
    let saved = Vec::from_iter(found["csv"].as_array().unwrap().iter().map(|row| &row[0]));
    assert_eq!(json!(saved), json!(["security", "none", "ed25519"]));
    assert_eq!(found["printed_pages"][0], 1);
    assert!(found["printed_pages"][1].as_u64() > Some(2), "{}", found["printed_pages"]);
}

mod offline {
    use super::*;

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
            (
                "transport = 'mms'\nsecurity = 'TLS_RSA_WITH_AES_128_CBC_SHA'",
                json!([null, 160, true]),
            ),
            ("transport = 'udp'\ntunnel = 'aes128-sha1'", json!(["RFC 8221", 96, true])),
            ("transport = 'udp'\ntunnel = 'ah-sha256'", json!(["RFC 8221", 128, false])),
            (
                "transport = 'r-goose'\nsecurity = 'ed25519'\ntunnel = 'aes128gcm16'",
                json!([null, 128, true]),
            ),
        ];
        let scenario =
            String::from_iter(cases.iter().map(|(keys, _)| format!("[[test]]\n{keys}\n")));
        let printed = Printed::of(
            &mut workspace(&scenario).command(&["check", "scenario.toml", "--json"]),
            0,
        );
        let plan: Value = serde_json::from_str(&printed.stdout).unwrap();
        for (pair, (keys, expected)) in plan["cells"].as_array().unwrap().chunks(2).zip(cases) {
            let found = ["standard", "tag_bits", "encrypts"].map(|name| &pair[1]["standing"][name]);
            assert_eq!((&pair[0]["standing"], json!(found)), (&Value::Null, expected), "{keys}");
        }
    }
}

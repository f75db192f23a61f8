//! Slower processors, and searches for a limit. How long emulated work takes is tested in virtual
//! time, in the `measure` crate.

use std::fs;

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace, delivered, number};

use crate::scl::json_of;
use crate::{assert_has, workspace};

/// It is slower than any host, at every algorithm that these tests use.
const SLOW: &str = "name = 'Bay <controller>'; source = 'a tender'; send = '150us'; receive = '250us'
[[cost]]; security = 'hmac-sha256-128'; size = [100, 1500]; protect = ['300us', '1700us']; verify = ['400us', '1800us']
[[cost]]; security = 'TLS_AES_128_GCM_SHA256'; total = '1ms'; client = '40ms'; server = '50ms'
[[cost]]; tunnel = 'aes128gcm16'; total = '1ms'
[[cost]]; macsec = 'gcm-aes-128'; total = '1ms'";

/// One test with these keys, beside `cpu.toml`. In both, `; ` ends a line.
fn with_processor(keys: &str, processor: &str) -> Workspace {
    let usual = "[defaults]\nwait = 'block'\ndeadline = '900ms'";
    let workspace = workspace(&format!("{usual}\n[[test]]\n{}", keys.replace("; ", "\n")));
    fs::write(workspace.path("cpu.toml"), processor.replace("; ", "\n")).unwrap();
    workspace.beside_others()
}

fn least(cell: &Value, metric: &str) -> u64 {
    number(&cell["metrics"][metric]["min_ns"]) / 1000
}

#[test]
fn each_end_takes_its_processors_time_and_every_output_says_that_it_is_emulated() {
    let workspace = with_processor(
        "transport = 'goose'; security = 'hmac-sha256-128'; size = 200; rate = 200; messages = 40; processor = 'cpu.toml'",
        SLOW,
    );
    let printed = workspace.run(&[], 0).stdout;
    let [control, secured] = &workspace.cells()[..] else { panic!("not two cells") };
    assert!(least(control, "latency") >= 150 + 250);
    assert!(least(secured, "protect") >= 399 && least(secured, "verify") >= 499, "{secured}");
    assert_eq!(secured["evidence"]["proof"].as_array().unwrap().len(), 4);
    assert_eq!(secured["origin"], "emulated_processor");
    assert_eq!(secured["processors"][0]["costs_ns"], json!({"send": 150_000, "protect": 400_000}));

    let answer = workspace.results()["tests"][0]["answers"][0]["text"].take();
    assert_has(answer.as_str().unwrap(), "This is emulated for Bay <controller>.");
    assert_has(
        &printed,
        "Emulated: Bay <controller>, for publisher, subscriber. The source of its times is: a tender.",
    );
    let file = |name: &str| fs::read_to_string(workspace.path("out").join(name)).unwrap();
    assert_has(&file("results.csv"), ",emulated_processor,");
    assert_has(&file("report.html"), "emulated for Bay &");
    assert!(!file("report.html").contains("<controller>"));
    assert_has(secured["hlog"].as_str().unwrap(), "_emulated");
}

#[test]
fn tls_gateways_bumps_and_macsec_ports_are_emulated_too() {
    let workspace = with_processor(
        "processor = 'cpu.toml'; rate = 100; messages = 12; \
         [[test.case]]; transport = 'mms'; security = 'TLS_AES_128_GCM_SHA256'; \
         [[test.case]]; transport = 'mms'; security = 'TLS_AES_128_GCM_SHA256'; pattern = 'handshake'; rate = 4; messages = 4; \
         [[test.case]]; transport = 'udp'; tunnel = 'aes128gcm16'; \
         [[test.case]]; transport = 'udp'; macsec = 'gcm-aes-128'; \
         [[test.case]]; transport = 'goose'; size = 200; bump = 'hmac-sha256-128'",
        SLOW,
    );
    workspace.run(&[], 0);
    let secured = workspace.cells().into_iter().filter(|cell| cell["profile"].is_string());
    let (ends, boxes) = (150 + 250, 2 * (150 + 250));
    let floors =
        [ends + 1000, 90_000, ends + boxes + 1000, ends + boxes + 1000, ends + boxes + 880];
    assert_eq!(secured.clone().count(), floors.len());
    for (cell, floor) in secured.zip(floors) {
        assert_eq!(delivered(&cell), number(&cell["ledger"]["scheduled"]));
        assert!(
            least(&cell, "latency") >= floor - 10,
            "{} took {}",
            cell["id"],
            least(&cell, "latency")
        );
    }
}

#[test]
fn a_slow_subscriber_is_really_overloaded() {
    let workspace = with_processor(
        "transport = 'sv'; security = 'hmac-sha256-128'; rate = 2000; messages = 400; deadline = '3ms'; subscriber_processor = 'cpu.toml'",
        SLOW,
    );
    let foreseen = json_of(&workspace, &["check", "scenario.toml"]);
    assert_has(foreseen["cells"][1]["overload"].as_str().unwrap(), "an emulated processor takes");
    workspace.run(&[], 0);
    let cell = &workspace.cells()[1];
    assert_eq!([&cell["status"], &cell["verdict"]["outcome"]], ["overloaded", "missed"]);
}

#[test]
fn a_processor_that_is_faster_than_this_host_is_refused() {
    let workspace = with_processor(
        "transport = 'crypto'; security = 'rsa-pss'; messages = 40; rate = 100; processor = 'cpu.toml'",
        "[[cost]]; security = 'rsa-pss'; total = '2us'",
    );
    workspace.run(&[], 4);
    let cell = &workspace.cells()[1];
    assert_has(cell["reason"].as_str().unwrap(), "faster than this host");
    assert!(cell["overhead"].is_null() && cell["verdict"].is_null());
}

#[test]
fn a_slowdown_is_named_as_an_assumption_and_a_mask_must_be_shown_to_work() {
    let workspace = with_processor(
        "transport = 'goose'; messages = 20; rate = 200; \
         [[test.case]]; security = 'hmac-sha256-128'; processor = '100 X'; \
         [[test.case]]; security = 'ed25519'; backend = 'ring'; processor = 'Host without crypto instructions'",
        "",
    );
    workspace.run(&[], 4);
    let cells = workspace.cells();
    assert_eq!((delivered(&cells[1]), &cells[1]["params"]["processor"]), (20, &json!("100x")));
    assert_has(
        cells[1]["processors"][0]["name"].as_str().unwrap(),
        "assumed to be 100 times slower",
    );
    assert_has(cells[3]["reason"].as_str().unwrap(), "could not be shown to be off for ed25519");
}

mod offline {
    use super::*;

    const HMAC: &str = "transport = 'goose'; security = 'hmac-sha256-128'; processor = 'cpu.toml'";

    fn secured(keys: &str, processor: &str) -> Value {
        let mut cells =
            json_of(&with_processor(keys, processor), &["check", "scenario.toml"])["cells"].take();
        cells.as_array_mut().unwrap().pop().unwrap()
    }

    #[test]
    fn a_mistake_in_a_processor_file_is_shown_at_its_line() {
        const MAC: &str = "name = 'x'; [[cost]]; security = 'hmac-sha256-128'";
        for (text, line, problem) in [
            (
                format!("{MAC}; size = [1500, 100]; total = ['1us', '2us']"),
                4,
                "not in rising order",
            ),
            (format!("{MAC}; protect = '25kB'"), 4, "`protect` cannot be 25kB"),
            (format!("{MAC}; protect = 25"), 4, "`protect` cannot be 25"),
            (format!("{MAC}; size = [100, 1500]; verify = '2us'"), 5, "for 2 sizes"),
            (format!("{MAC}; protekt = '2us'"), 4, "protect"),
            (format!("{MAC}; total = '2us'; verify = '1us'"), 4, "`protect` and `verify` together"),
            (
                format!(
                    "{MAC}; total = '2us'; [[cost]]; security = 'HMAC-SHA256-128'; total = '3us'"
                ),
                5,
                "same algorithm",
            ),
            (MAC.into(), 2, "has no time"),
            ("name = 'x'; [[cost]]; total = '2us'".into(), 2, "names no algorithm"),
            ("[[cost]]; security = 'hmac-sha256'; total = '2us'".into(), 2, "hmac-sha256-"),
        ] {
            let workspace = with_processor(HMAC, &text);
            let message =
                Printed::of(&mut workspace.command(&["check", "scenario.toml"]), 2).stderr;
            assert_has(&message, &format!("cpu.toml:{line}:"));
            assert_has(&message, problem);
        }
    }

    #[test]
    fn no_cost_is_guessed() {
        for (keys, reason) in [
            (
                "security = 'aes-gmac-128'; processor = 'cpu.toml'",
                "no `protect` time for aes-gmac-128",
            ),
            ("security = 'rsa-pkcs1'; key_bits = 2048; processor = 'cortex-a7'", "none is guessed"),
            ("security = 'hmac-sha256-80'; subscriber_processor = 'cpu.toml'", "no `verify` time"),
        ] {
            let cell = secured(
                &format!("transport = 'goose'; [[test.case]]; size = 99; [[test.case]]; {keys}"),
                SLOW,
            );
            assert_has(cell["reason"].as_str().unwrap(), reason);
        }
    }

    #[test]
    fn what_was_assumed_of_a_figure_is_said() {
        let publisher =
            |keys: &str, processor: &str| secured(keys, processor)["processors"][0].take();
        let within = publisher(&format!("{HMAC}; size = 800"), SLOW);
        assert_eq!(
            [&within["costs_ns"]["protect"], &within["assumptions"]],
            [&json!(1_000_000), &json!([])]
        );

        let routed = "transport = 'r-goose'; security = 'hmac-sha256-128'; processor = 'cpu.toml'; size = 3000";
        assert_has(publisher(routed, SLOW)["assumptions"][0].as_str().unwrap(), "is extrapolated");

        let total = publisher(HMAC, "[[cost]]; security = 'hmac-sha256-128'; total = '50us'");
        assert_eq!(
            [&total["costs_ns"], &total["covers_stack"]],
            [&json!({"protect": 25_000}), &json!(false)]
        );
        assert_has(&total["assumptions"].to_string(), "for both ends together");
    }

    #[test]
    fn a_file_is_read_as_the_manual_gives_it_and_as_users_save_it() {
        let page = fs::read_to_string(triptime_testkit::root().join("docs/processors.md")).unwrap();
        let in_manual = page.split("```").find(|block| block.contains("[[cost]]")).unwrap();
        assert_eq!(
            secured(HMAC, &in_manual["toml".len()..])["processors"][0]["name"],
            "Bay controller, as tendered"
        );

        let typed = "\u{feff}[[Cost]]\r\nSecurity = 'HMAC-SHA256-128'\r\nTotal = '50 µs'\r\n";
        assert_eq!(secured(HMAC, typed)["processors"][1]["costs_ns"], json!({"verify": 25_000}));
    }

    #[test]
    fn a_search_is_refused_where_it_has_no_meaning_or_could_do_harm() {
        let cell = secured(
            "find_max = 'streams'; [[test.case]]; transport = 'sv'; [[test.case]]; transport = 'goose'",
            "",
        );
        assert_has(cell["reason"].as_str().unwrap(), "has no `streams`");
        let throughput =
            with_processor("transport = 'tcp'; pattern = 'throughput'; find_max = 'rate'", "");
        assert_has(
            &Printed::of(&mut throughput.command(&["check", "scenario.toml"]), 2).stderr,
            "needs a deadline",
        );
    }
}

#[test]
fn a_calibrated_file_covers_every_family_and_never_replaces_another() {
    let workspace = with_processor(
        "processor = 'board.toml'; [[test.case]]; transport = 'sv'; security = 'aes-gmac-64'; \
         [[test.case]]; transport = 'r-goose'; security = 'ecdsa-p256'; tunnel = 'aes256-sha256'; macsec = 'gcm-aes-256'; \
         [[test.case]]; transport = 'mms'; security = 'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256'; pattern = ['one-way', 'handshake']",
        "",
    );
    let calibrate = |code| {
        Printed::of(
            &mut workspace.command(&["calibrate", "--out", "board.toml", "--name", "A \"board\""]),
            code,
        )
    };
    calibrate(0);
    assert_has(&calibrate(2).stderr, "name a new file");
    for cell in json_of(&workspace, &["check", "scenario.toml"])["cells"].as_array().unwrap() {
        let publisher = &cell["processors"][0];
        assert_ne!(cell["status"], "unsupported", "{cell}");
        assert_eq!(
            [&publisher["name"], &publisher["covers_stack"]],
            [&json!("A \"board\""), &json!(true)]
        );
    }
}

mod alone {
    use super::*;

    /// The line and the rate are slow, so that a busy host keeps up.
    #[test]
    fn a_search_finds_the_streams_that_a_line_can_carry() {
        let workspace = with_processor(
            "transport = 'sv'; security = 'hmac-sha256-128'; rate = 200; link_rate = '2Mbit'; \
             find_max = 'streams'; duration = '1s'",
            "",
        );
        let printed = workspace.run(&[], 0).stdout;
        for cell in workspace.cells() {
            let frame = number(&cell["wire_bytes"]) / number(&cell["params"]["streams"]);
            let fit = 2_000_000 / (200 * 8 * (frame + 24));
            let found = &cell["found"];
            assert_eq!(
                [
                    &found["holds"],
                    &found["fails"],
                    &found["bottleneck"],
                    &cell["params"]["streams"]
                ],
                [&json!(fit), &json!(fit + 1), &json!("line"), &json!(fit)],
                "{found}"
            );
        }
        assert_has(&printed, "streams, the line is full.");
        let page = fs::read_to_string(workspace.path("out/report.html")).unwrap();
        assert_has(&page, "The limit of streams, by profile");
        assert_has(&page, "in each trial, against streams");
    }
}

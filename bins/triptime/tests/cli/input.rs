//! Scenarios as people write them, right and wrong.

use std::fs;

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace};

use crate::{BINARY, assert_has, goose, workspace};

pub(crate) fn cells(workspace: &Workspace) -> Vec<Value> {
    let printed = Printed::of(&mut workspace.command(&["check", "scenario.toml", "--json"]), 0);
    serde_json::from_value(serde_json::from_str::<Value>(&printed.stdout).unwrap()["cells"].take())
        .unwrap()
}

fn column(cells: &[Value], pointer: &str) -> Value {
    cells.iter().map(|cell| cell.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn a_key_file_is_found_beside_the_scenario_is_used_and_reaches_no_result() {
    const KEY: &str = "000102030405060708090a0b0c0d0e0f";
    let workspace = goose("security = 'hmac-sha256-128'\nkey_file = 'a.hex'\nmessages = 32");
    fs::write(workspace.path("a.hex"), format!("\u{feff}{KEY}\r\n")).unwrap();
    let mut command = workspace.command(&["run", "--export-keys", "--out"]);
    let printed = Printed::of(
        command.args([workspace.path("out"), workspace.path("scenario.toml")]).current_dir("/"),
        0,
    );

    let cell = &workspace.cells()[1];
    assert_eq!(cell["evidence"]["subscriber"]["key_bits"], 128);
    let exported = format!("out/keys/{}.key.hex", cell["id"].as_str().unwrap());
    assert_eq!(fs::read_to_string(workspace.path(exported)).unwrap().trim(), KEY);
    let files = ["results.json", "results.csv", "report.html"]
        .map(|name| fs::read_to_string(workspace.path("out").join(name)).unwrap());
    assert!(files.iter().chain([&printed.stdout, &printed.stderr]).all(|text| !text.contains(KEY)));
}

mod offline {
    use super::*;

    #[test]
    fn a_case_overrides_its_test_and_a_test_the_defaults() {
        let cells = cells(&workspace(
        "[defaults]\ntransport = 'ethernet'\nsize = 1\nrate = 1\nmessages = 1\nsecurity = 'ed25519'
         [[test]]\nsize = 2\nrate = 2\ncase = [{ size = 3 }, { messages = 3 }]",
    ));
        let columns = ["size", "rate", "messages", "security"]
            .map(|key| column(&cells, &format!("/params/{key}")));
        assert_eq!(json!(columns), json!([[3, 2], [2, 2], [1, 3], [null, null]]));
    }

    #[test]
    fn a_mistake_exits_2_at_once_and_points_at_its_line() {
        let many: Vec<_> = (100..=1100).collect();
        for (line_3, problem, fix) in [
            ("securty = 'ed25519'", "unknown key `securty`", "did you mean `security`?"),
            ("security = 'hmac-sha256'", "`security` cannot be \"hmac-sha256\"", "hmac-sha256-128"),
            ("deadline = '3 Mbit'", "`deadline` cannot be \"3 Mbit\"", "ns, us, ms, s, min or h"),
            ("deadline = 3", "`deadline` cannot be 3", "ns, us, ms, s, min or h"),
            ("deadline = 3ms", "quoted", "in quotes"),
            ("rate = '5 kHz'", "`rate` cannot be \"5 kHz\"", "a number a second"),
            (
                "key_bits = 192\nsecurity = 'aes-gmac-128'",
                "cannot have a 192-bit key",
                "128 or 256 bits",
            ),
            (
                "key_bits = 256\nsecurity = ['aes-gmac-64', 'rsa-pss']",
                "rsa-pss cannot have",
                "[[test.case]]",
            ),
            ("size = [128, 1493]", "`size` cannot be 1493", "from 90 to 1492"),
            ("size = 128\ndata_set = 'trip'", "both `size` and `data_set`", "keep one"),
            ("data_set = '2 * bolean'", "did you mean boolean?", "trip"),
            (
                "data_set = ['boolean', 'quality']",
                "2 variants of one item each",
                "\"boolean, quality\"",
            ),
            ("min_tag_bits = 64", "unknown key", "at the top"),
            ("key = '00'", "unknown key", "`key_file`"),
            ("deadline = “3ms”", "quoted", "plain quote"),
            ("key_bits = 256", "this test protects nothing", "add `security`"),
            ("require = { p99.9 = '1ms' }", "has no dot", "p999"),
            ("duration = '1s'", "`duration` needs a `rate`", "messages"),
            ("size = []", "an empty list", "give it a value"),
            (
                &format!("size = {many:?}\nvlan = [1, 2]"),
                "2002 combinations here, and the limit is 2000",
                "shorten",
            ),
            (
                "key_file = 'absent.hex'\nsecurity = 'aes-gmac-64'",
                "cannot read absent.hex",
                "relative to the scenario",
            ),
            ("destination = '01-0C-CD'", "not a MAC address", "six octets"),
            ("appid = '1000'", "`appid` cannot be", "0x"),
            ("require = { p95 = '1ms' }", "unknown key `p95`", "p9"),
            ("reference = { size = 200 }", "matches no variant", "values"),
            ("name = \"two\\nlines\"", "`name` cannot be", "one line"),
            ("Transport = 'goose'", "given twice", "keep one"),
        ] {
            let workspace = goose(line_3);
            let printed = workspace.run(&[], 2);
            for part in ["scenario.toml:3:", problem, fix] {
                assert_has(&printed.stderr, part);
            }
            assert!(printed.stdout.is_empty() && !workspace.path("out").exists());
        }
    }

    #[test]
    fn a_mistake_in_the_structure_is_named() {
        for (scenario, problem) in [
            ("", "has no test"),
            (
                "hosts.a.address = '192.0.2.1'\n[[test]]\ntransport = 'udp'",
                "no test uses these hosts",
            ),
            ("[[tests]]", "did you mean `test`?"),
            ("transport = 'goose'", "stands outside any test"),
            ("[[test]]\nsize = 100", "`transport` is missing"),
            ("[[test]]\ntransport = 'gose'", "did you mean \"goose\"?"),
            ("[[test]]\ntransport = 'ethernet'\nsecurity = 'ed25519'", "`security` does not apply"),
            ("[defaults]\nrate = 0\n[[test]]\ntransport = 'goose'\nrate = 1", "`rate` cannot be 0"),
            (
                "[defaults]\ntransport = 'goose'\n[[test]]\nname = 'a'\n[[test]]\nname = 'a'",
                "two tests are named",
            ),
            (&format!("a = {}", "[".repeat(100_000)), "recurs"),
        ] {
            assert_has(&workspace(scenario).run(&[], 2).stderr, problem);
        }
        let utf_16: Vec<_> = "\u{feff}[[test]]".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_has(&Workspace::new(BINARY, utf_16).run(&[], 2).stderr, "save it as UTF-8");
    }

    #[test]
    fn axes_multiply_collapse_where_they_do_not_apply_and_bring_their_controls() {
        let cells = cells(&goose(
            "name = 'A b'\nsize = [128, 1400]\nsecurity = ['ed25519', 'rsa-pss']\nkey_bits = [1024, 2048]",
        ));
        let ids = [
            "a-b_none_size-128",
            "a-b_ed25519_size-128",
            "a-b_rsa-pss_key-bits-1024_size-128",
            "a-b_rsa-pss_key-bits-2048_size-128",
            "a-b_none_size-1400",
            "a-b_ed25519_size-1400",
            "a-b_rsa-pss_key-bits-1024_size-1400",
            "a-b_rsa-pss_key-bits-2048_size-1400",
        ];
        assert_eq!(column(&cells, "/id"), json!(ids));
        assert_eq!(
            column(&cells, "/control"),
            json!([null, ids[0], ids[0], ids[0], null, ids[4], null, null])
        );
        assert_eq!(
            column(&cells[4..], "/status"),
            json!(["ok", "ok", "unsupported", "unsupported"])
        );
        assert!(cells[2]["weak"].is_string() && cells[3]["weak"].is_null());
    }

    #[test]
    fn each_cell_gets_the_reference_most_like_it_and_no_weaker_tag_is_suggested() {
        cells(&goose(
            "security = ['hmac-sha256-128', 'aes-gmac-128']\nkey_bits = [128, 256]\nreference = { security = 'hmac-sha256-128' }",
        ));
        for typed in ["AES-GMAC-256", "HMAC-SHA256"] {
            let stderr = goose(&format!("security = '{typed}'")).run(&[], 2).stderr;
            assert!(!stderr.contains("did you mean"), "{stderr}");
        }
    }
}

//! The gate's input and output, and `compare`. The rig's tests plant faults for it to find.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace};
use triptime_testkit::{libiec61850, python_peer, stdout_of};

use crate::{assert_has, workspace};

/// Wide enough for a host that is running other tests.
const LENIENT: &str = "[gate]\nthreshold = '100%'\nrestarts = 5\nlooks = 10\n[defaults]\nrate = 2000\nmessages = 40\ndeadline = '1s'\n";
const CRYPTO: &str = "[[test]]\ntransport = 'crypto'\n";

fn gate(workspace: &Workspace, flags: &[&str], code: i32) -> Printed {
    Printed::of(
        &mut workspace.command(&[&["gate", "scenario.toml", "--out", "out"], flags].concat()),
        code,
    )
}

fn stored(workspace: &Workspace, name: &str) -> Value {
    serde_json::from_slice(&fs::read(workspace.path("out").join(name)).unwrap()).unwrap()
}

fn read_by_others(workspace: &Workspace) -> Option<Value> {
    let printed = stdout_of(python_peer("read_gate.py")?.arg(workspace.path("out")));
    Some(serde_json::from_str(&printed).unwrap())
}

#[test]
fn every_output_is_read_by_others_and_a_users_text_stays_text() {
    let names = ["<script>", "=1+1", "a|b *c* [d](e) `f` &amp; ]]> \\"];
    let tests = names.map(|name| format!("{CRYPTO}name = '{name}'\n")).concat();
    let unsupported = "security = 'rsa-pss'\nkey_bits = 1024\nbackend = 'ring'";
    let workspace = workspace(&format!("name = '# <b>x</b>'\n{LENIENT}{tests}{unsupported}"));
    let printed = gate(&workspace, &[], 0).stdout;
    assert_has(&printed, "Both sides are the same build");
    assert_eq!(
        printed.contains("Both sides are debug builds"),
        cfg!(debug_assertions),
        "{printed}"
    );
    assert_eq!(Printed::of(&mut workspace.command(&["report", "out"]), 0).stdout, printed);

    let (whole, bencher) = (stored(&workspace, "gate.json"), stored(&workspace, "bencher.json"));
    assert_eq!(bencher["script"]["latency"]["value"], whole["cells"][0]["figures"][0]["candidate"]);
    let ratio = ["lower_value", "value", "upper_value"]
        .map(|bound| bencher["script"]["latency-ratio"][bound].as_f64().unwrap());
    assert!(ratio.is_sorted() && ratio[2] < 3.0, "{ratio:?}");

    let Some(read) = read_by_others(&workspace) else { return };
    for (index, (name, results)) in
        names.iter().zip([json!([]), json!([]), json!(["Skipped"])]).enumerate()
    {
        assert_eq!(
            (&read["cases"][index]["suite"], &read["cases"][index]["results"]),
            (&json!(name), &results)
        );
        assert!(read["texts"].as_array().unwrap().contains(&json!(name)), "{read}");
    }
    assert_eq!(read["markup"], json!(["text"]));
}

#[test]
fn a_baseline_that_cannot_be_driven_is_an_error_in_every_output() {
    let other_version = "#!/usr/bin/env python3\nimport socket, time\n\
        server = socket.socket(socket.AF_UNIX); server.bind('publisher.sock'); server.listen()\n\
        print('listening', flush=True)\ncaller = server.accept()[0]; caller.send(b'\\0\\0\\0\\1\\1'); time.sleep(10)\n";
    for (program, cause) in [
        (other_version, "speaks version 1 of the control API"),
        ("#!/bin/sh\nprintf '\\033[1mno' >&2\n", "daemon ended"),
    ] {
        let workspace = workspace(CRYPTO);
        fs::write(workspace.path("old"), program).unwrap();
        fs::set_permissions(workspace.path("old"), PermissionsExt::from_mode(0o755)).unwrap();
        let printed = gate(&workspace, &["--baseline", "old"], 4).stdout;
        assert_has(&printed, cause);
        assert_eq!(stored(&workspace, "gate.json")["verdict"], "error");
        let Some(read) = read_by_others(&workspace) else { return };
        assert_eq!(
            [0, 1].map(|index| read["cases"][index]["results"][0].clone()),
            ["Error", "Error"]
        );
    }
}

#[test]
fn a_tests_own_settings_and_tails_are_judged() {
    let workspace = workspace(&format!(
        "{LENIENT}{CRYPTO}rate = 20000\nmessages = 300\ngate = {{ percentiles = 'p99', looks = 1, floor = '1s' }}"
    ));
    let code = workspace
        .command(&["gate", "scenario.toml", "--out", "out"])
        .output()
        .unwrap()
        .status
        .code();
    assert!(matches!(code, Some(0 | 3)), "{code:?}");
    let tail = &stored(&workspace, "gate.json")["cells"][0]["figures"][1];
    assert_eq!(
        (&tail["name"], &tail["restarts"], &tail["tolerance"]),
        (&json!("p99"), &json!(5), &json!(2.0))
    );
}

#[test]
fn each_side_loads_its_own_library_and_one_that_is_not_used_is_an_error() {
    let Some(library) = libiec61850() else { return };
    let flags = ["--baseline-lib", library.to_str().unwrap(), "--candidate-lib", "new.so"];
    let with_copy = |scenario: String| {
        let workspace = workspace(&scenario).beside_others();
        // The loader ignores what follows the last section.
        fs::write(workspace.path("new.so"), [fs::read(&library).unwrap(), vec![0]].concat())
            .unwrap();
        workspace
    };
    let unused = with_copy(format!("{LENIENT}{CRYPTO}"));
    assert_has(
        &gate(&unused, &flags, 4).stdout,
        "no variant of this scenario would load the libraries",
    );

    let used = with_copy(format!("{LENIENT}[[test]]\ntransport = 'goose'\nstack = 'libiec61850'"));
    gate(&used, &flags, 0);
    let whole = stored(&used, "gate.json");
    for (side, file) in [("baseline", library.clone()), ("candidate", used.path("new.so"))] {
        let sum = stdout_of(std::process::Command::new("sha256sum").arg(file));
        assert_eq!(whole[side]["loaded"], json!([sum[..64]]));
    }
    assert!(!whole["notes"].to_string().contains("the same build"), "{}", whole["notes"]);
}

#[test]
fn compare_lists_what_differs_first_and_gives_no_verdict() {
    let workspace =
        workspace(&format!("{CRYPTO}security = 'hmac-sha256-128'\nmessages = 64\nrate = 5000"));
    workspace.run(&[], 0);
    // A second axis changes every id.
    let second = format!(
        "{CRYPTO}security = 'hmac-sha256-128'\nsize = [64, 128]\nmessages = 64\nrate = 2000"
    );
    fs::write(workspace.path("second.toml"), second).unwrap();
    Printed::of(&mut workspace.command(&["run", "second.toml", "--out", "later"]), 0);
    let file = workspace.path("later/results.json");
    let mut later: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    later["host"]["cpu"] = "Another".into();
    later["cells"][3]["metrics"]["latency"]["p50_ns"] = 900_000_000.into();
    fs::write(file, later.to_string()).unwrap();

    let printed = Printed::of(&mut workspace.command(&["compare", "out", "later"]), 0).stdout;
    let places = [
        "Another",
        "rate, in 2 variants",
        "900 ms",
        "Only run B has: test-1_none_size-64",
        "triptime gate",
    ]
    .map(|part| printed.find(part).unwrap_or_else(|| panic!("{part} is not in {printed}")));
    assert!(places.is_sorted() && !printed.to_lowercase().contains("regress"), "{printed}");
    assert_has(&printed, "Page: results/comparison-1.html");

    let of_three = ["compare", "out", "later", "out", "--out", "three.html"];
    Printed::of(&mut workspace.command(&of_three), 0);
    let page = fs::read_to_string(workspace.path("three.html")).unwrap();
    for part in ["Another", "900\u{a0}ms", ">C</th>"] {
        assert_has(&page, part);
    }
    assert_has(&Printed::of(&mut workspace.command(&of_three), 2).stderr, "three.html");
    assert_has(
        &Printed::of(&mut workspace.command(&["compare", "out", "none"]), 2).stderr,
        "none/results.json",
    );
}

mod offline {
    use super::*;

    #[test]
    fn bad_usage_is_refused_before_a_folder_is_made() {
        for (settings, flags, cause) in [
            ("", &["--baseline", "missing"][..], "cannot read missing"),
            ("", &["--baseline-lib", "scenario.toml"], "--candidate-lib"),
            ("[gate]\ntreshold = '5%'\n", &[], "did you mean `threshold`?"),
            ("[gate]\nthreshold = 5\n", &[], "such as 0.01 or \"1%\""),
            ("[gate]\npercentiles = ['P99', 'p99.99']\n", &[], "p9999 needs 29956 messages"),
        ] {
            let workspace = workspace(&format!("{settings}{CRYPTO}"));
            assert_has(&gate(&workspace, flags, 2).stderr, cause);
            assert!(!workspace.path("out").exists());
        }
    }
}

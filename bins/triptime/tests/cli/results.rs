//! The result folder.

use std::fs;

use triptime_testkit::run::Printed;
use triptime_testkit::station::{Block, Sends, scd};

use crate::{assert_has, workspace};

const SHORT: &str = "[[test]]\ntransport = 'crypto'\nsecurity = 'hmac-sha256-80'\nmessages = 64\n";

#[test]
fn a_run_never_overwrites_another() {
    let workspace = workspace(SHORT);
    workspace.run(&[], 0);
    let before = fs::read(workspace.path("out/results.json")).unwrap();
    assert_has(&workspace.run(&[], 2).stderr, "never overwrites");
    assert_eq!(fs::read(workspace.path("out/results.json")).unwrap(), before);
    assert_eq!(fs::read_to_string(workspace.path("out/scenario.toml")).unwrap(), SHORT);
    assert!(!workspace.path("out/keys").exists());

    for _ in 0..3 {
        Printed::of(&mut workspace.command(&["run", "scenario.toml"]), 0);
    }
    assert_eq!(fs::read_dir(workspace.path("results")).unwrap().count(), 3);
}

#[test]
fn report_rebuilds_the_same_table_and_page() {
    let workspace = workspace(SHORT);
    let first = workspace.run(&[], 0).stdout;
    let page = fs::read_to_string(workspace.path("out/report.html")).unwrap();
    fs::remove_file(workspace.path("out/report.html")).unwrap();
    assert_eq!(Printed::of(&mut workspace.command(&["report", "out"]), 0).stdout, first);
    assert_eq!(fs::read_to_string(workspace.path("out/report.html")).unwrap(), page);

    fs::write(workspace.path("out/results.json"), r#"{ "format": 99 }"#).unwrap();
    assert_has(
        &Printed::of(&mut workspace.command(&["report", "out"]), 2).stderr,
        "it has format 99",
    );
}

#[test]
fn a_users_text_stays_text() {
    let workspace = workspace(&format!("name = '<script>'\n{SHORT}name = '=1+1,\"<script>/../x'"));
    workspace.run(&[], 0);
    let page = fs::read_to_string(workspace.path("out/report.html")).unwrap();
    assert!(page.matches("<script").count() == 1 && page.contains("&#60;script&#62;"));
    let table = fs::read_to_string(workspace.path("out/results.csv")).unwrap();
    assert_has(&table, "\n1-1-script-x_none,\"'=1+1,\"\"<script>/../x\",");
    assert!(workspace.path("out/histograms/1-1-script-x_none.hgrm").exists());
}

#[test]
fn every_csv_begins_with_the_same_columns_whatever_the_keys_of_its_run() {
    let rows =
        [(SHORT, &[][..]), ("[[test]]\ntransport = 'crypto'\nsize = [64, 99]", &["--quick"])].map(
            |(scenario, flags)| {
                let workspace = workspace(scenario);
                workspace.run(flags, 0);
                let table = fs::read_to_string(workspace.path("out/results.csv")).unwrap();
                let [header, first] = [0, 1].map(|row| table.lines().nth(row).unwrap().to_owned());
                assert_has(&first, workspace.results()["started"].as_str().unwrap());
                assert_has(&first, ",measured,");
                assert_has(&first, if flags.is_empty() { ",false," } else { ",true," });
                header
            },
        );
    let [one, other] = rows.each_ref().map(|header| Vec::from_iter(header.split(',')));
    assert_eq!(
        one[..8],
        ["id", "test", "date", "processor", "origin", "outcome", "quick", "profile"]
    );
    let shared =
        one.iter().zip(&other).take_while(|(one, other)| one == other).map(|(name, _)| *name);
    let shared = Vec::from_iter(shared);
    assert!(shared.contains(&"disturbed") && shared.contains(&"overhead_resolved"), "{rows:?}");
}

#[test]
fn a_folder_runs_again_with_its_own_copies_and_names_the_secrets_that_it_lacks() {
    let workspace = workspace("");
    let key = "5a".repeat(32);
    let station =
        scd(&[Block::new("P", Sends::Goose(2), &["R"]), Block::new("R", Sends::Goose(2), &[])]);
    for (name, text) in [
        (
            "slow.toml",
            "name = 'Slow'\nsource = 'Assumed'\n[[cost]]\nsecurity = 'hmac-sha256-128'\ntotal = '400us'",
        ),
        ("work/station.scd", &station),
        ("work/traces/link.csv", "1\n2\n"),
        ("work/group.hex", &key),
        (
            "work/mine.toml",
            "[defaults]\nsecurity = 'hmac-sha256-128'\n[[test]]\nstation = 'station.scd'\nprocessor = '../slow.toml'\n\
             [[test]]\ntransport = 'goose'\nlink_trace = 'traces/link.csv'\nkey_file = 'group.hex'",
        ),
    ] {
        fs::create_dir_all(workspace.path(name).parent().unwrap()).unwrap();
        fs::write(workspace.path(name), text).unwrap();
    }
    Printed::of(&mut workspace.command(&["predict", "work/mine.toml", "--out", "out"]), 0);
    fs::remove_dir_all(workspace.path("work")).unwrap();
    fs::remove_file(workspace.path("slow.toml")).unwrap();

    let mut search = std::process::Command::new("grep");
    assert_eq!(
        search.args(["-r", &key]).arg(workspace.path("out")).status().unwrap().code(),
        Some(1)
    );
    assert_has(
        &fs::read_to_string(workspace.path("out/inputs.toml")).unwrap(),
        "needed = [\"group.hex\"]",
    );
    let again = || workspace.command(&["predict", "out/scenario.toml", "--out", "again"]);
    assert_has(&Printed::of(&mut again(), 2).stderr, "group.hex");

    fs::write(workspace.path("out/group.hex"), &key).unwrap();
    Printed::of(&mut again(), 0);
    let repeated: serde_json::Value =
        serde_json::from_slice(&fs::read(workspace.path("again/results.json")).unwrap()).unwrap();
    assert_eq!(repeated["tests"][0]["answers"], workspace.results()["tests"][0]["answers"]);
    assert_has(&repeated["tests"][0]["answers"].to_string(), "predicted for Slow");
}

#[test]
fn the_study_runs_and_shows_published_figures_beside_ours() {
    let workspace = workspace("");
    let mut command =
        workspace.command(&["run", "goose-authentication", "--quick", "--out", "out"]);
    let output = command.output().unwrap();
    // A debug build on a busy host can be slower than a board, and rightly refuses to emulate it.
    let (refused, cells): (Vec<_>, Vec<_>) = workspace.cells().into_iter().partition(|cell| {
        cell["reason"].as_str().is_some_and(|why| why.contains("is faster than this host"))
    });
    let printed = Printed::expecting(&output, if refused.is_empty() { 0 } else { 4 });
    assert!(refused.iter().all(|cell| cell["params"]["security"] == "hmac-sha256-256"));
    assert!(
        cells.iter().all(|cell| cell["metrics"]["latency"]["count"] == cell["params"]["messages"])
    );

    let ours = triptime_measure::Nanos(cells[1]["metrics"]["latency"]["mean_ns"].as_u64().unwrap())
        .to_string();
    let row = printed.stdout.lines().find(|line| line.contains("9.2 ms  Intel i7-8550U")).unwrap();
    assert!(row.contains("rsa-pkcs1") && row.contains(&ours), "{row}");
    assert_has(&printed.stdout, "(weak)");
    assert_has(
        &fs::read_to_string(workspace.path("out/report.html")).unwrap(),
        "5\u{a0}ms\u{a0}to\u{a0}7\u{a0}ms",
    );
}

mod offline {
    use super::*;

    /// `tests/stored` holds a folder in each format that a release has written. None may change.
    #[test]
    fn a_folder_of_format_1_opens_whole() {
        let workspace = workspace("");
        let stored = triptime_testkit::root().join("tests/stored/format-1");
        triptime_testkit::stdout_of(
            std::process::Command::new("cp").arg("-r").arg(stored).arg(workspace.path("out")),
        );
        let table = Printed::of(&mut workspace.command(&["report", "out"]), 0).stdout;
        let page = fs::read_to_string(workspace.path("out/report.html")).unwrap();
        for cell in workspace.cells() {
            let time = |metric: &str, figure: &str| {
                triptime_measure::Nanos(cell["metrics"][metric][figure].as_u64().unwrap())
                    .to_string()
            };
            assert_has(&table, &time("latency", "p50_ns"));
            assert_has(&page, &time("latency", "max_ns").replace(' ', "\u{a0}"));
        }
        for part in ["hmac-sha256-128", "Mbit/s", "16 µs", "Every requirement held"] {
            assert_has(&table, part);
        }
        assert_eq!(page.matches("Latency, by percentile").count(), 2);
    }

    #[test]
    fn a_gates_folder_of_format_1_opens_whole() {
        let (workspace, stored) =
            (workspace(""), triptime_testkit::root().join("tests/stored/format-1-gate"));
        triptime_testkit::stdout_of(
            std::process::Command::new("cp").arg("-r").arg(stored).arg(workspace.path("out")),
        );
        let table = Printed::of(&mut workspace.command(&["report", "out"]), 0).stdout;
        for part in [
            "old/triptime",
            "+16.5 % (13.7 to 19.3)",
            "REGRESSION (variants: 1 regressed, 1 inconclusive",
        ] {
            assert_has(&table, part);
        }
    }

    #[test]
    fn a_stored_folder_cannot_make_the_report_touch_a_file_outside_it_or_exhaust_memory() {
        let stored = triptime_testkit::root().join("tests/stored/format-1-soak");
        for (pointer, value, cause) in [
            ("/run/cells/0/id", serde_json::json!("../../victim"), "outside the folder"),
            ("/calendar/interval_ns", serde_json::json!(1), "at least a second"),
        ] {
            let workspace = crate::workspace("");
            triptime_testkit::stdout_of(
                std::process::Command::new("cp").arg("-r").arg(&stored).arg(workspace.path("out")),
            );
            let (file, victim) = (workspace.path("out/soak.json"), workspace.path("victim.hlog"));
            let mut soak: serde_json::Value =
                serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
            *soak.pointer_mut(pointer).unwrap() = value;
            fs::write(file, soak.to_string()).unwrap();
            fs::write(&victim, "mine").unwrap();
            let output = workspace.capped(256, &["report", "out"]).output().unwrap();
            assert_has(&String::from_utf8_lossy(&output.stderr), cause);
            assert_eq!(fs::read_to_string(victim).unwrap(), "mine");
        }
    }
}

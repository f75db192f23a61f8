//! The result folder.

use std::fs;

use triptime_testkit::run::Printed;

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
fn the_study_runs_and_shows_published_figures_beside_ours() {
    let workspace = workspace("");
    let printed = Printed::of(
        &mut workspace.command(&["run", "goose-authentication", "--quick", "--out", "out"]),
        0,
    );
    let cells = workspace.cells();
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
        for cell in workspace.cells() {
            assert_has(
                &table,
                &triptime_measure::Nanos(cell["metrics"]["latency"]["max_ns"].as_u64().unwrap())
                    .to_string(),
            );
        }
        for part in ["hmac-sha256-128", "Mbit/s", "16 µs", "Every requirement held"] {
            assert_has(&table, part);
        }
        let page = fs::read_to_string(workspace.path("out/report.html")).unwrap();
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
            "REGRESSION (cells: 1 regressed, 1 inconclusive",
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

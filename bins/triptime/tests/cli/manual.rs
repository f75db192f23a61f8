//! The manual and the bundled scenarios agree with the code.

use std::fs;

use serde_json::Value;
use triptime_testkit::root;
use triptime_testkit::run::Printed;

use crate::{assert_has, workspace};

fn stdout(arguments: &[&str]) -> String {
    Printed::of(&mut workspace("").command(arguments), 0).stdout
}

#[test]
fn the_key_reference_is_current() {
    let stored = fs::read_to_string(root().join("docs/keys.md")).unwrap();
    assert!(
        stored == stdout(&["list", "--markdown"]),
        "run: cargo run -- list --markdown > docs/keys.md"
    );
}

#[test]
fn every_scenario_file_is_valid_and_all_but_the_template_are_bundled() {
    let list = stdout(&["list"]);
    let files = ["scenarios", "scenarios/studies"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(root().join(folder)).unwrap());
    for path in files.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        let (name, by_path) = (
            path.file_stem().unwrap().to_str().unwrap(),
            stdout(&["check", path.to_str().unwrap()]),
        );
        assert!(!by_path.contains("unsupported"), "{by_path}");
        if name != "template" {
            assert_has(&list, name);
            assert_eq!(stdout(&["check", name]), by_path);
        }
    }
}

#[test]
fn every_scenario_in_the_manual_is_valid() {
    let pages = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        pages.chain([root().join("README.md")]).filter_map(|page| fs::read_to_string(page).ok());
    let text: String = pages.collect();
    let blocks = text.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let scenarios: Vec<_> = blocks.filter(|block| block.contains("[[test]]")).collect();
    assert!(scenarios.len() >= 3);
    for scenario in scenarios {
        Printed::of(&mut workspace(scenario).command(&["check", "scenario.toml"]), 0);
    }
}

#[test]
fn the_quickstart_is_planned_to_take_under_25_seconds() {
    let plan: Value = serde_json::from_str(&stdout(&["check", "quickstart", "--json"])).unwrap();
    assert!(plan["expected_seconds"].as_f64().unwrap() < 25.0, "{}", plan["expected_seconds"]);
}

#[test]
fn init_writes_a_scenario_and_never_over_another() {
    let workspace = workspace("mine");
    assert_has(&Printed::of(&mut workspace.command(&["init"]), 2).stderr, "scenario.toml");
    assert_eq!(fs::read_to_string(workspace.path("scenario.toml")).unwrap(), "mine");
    for (name, source) in [("bay.7", "template"), ("trip-signal", "trip-signal")] {
        Printed::of(&mut workspace.command(&["init", name]), 0);
        let expected = fs::read(root().join(format!("scenarios/{source}.toml"))).unwrap();
        assert_eq!(fs::read(workspace.path(format!("{name}.toml"))).unwrap(), expected);
    }
}

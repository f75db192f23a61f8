//! The manual and the bundled scenarios agree with the code.

use std::fs;
use std::path::PathBuf;

use clap::error::ErrorKind;
use serde_json::Value;
use triptime_testkit::run::Printed;
use triptime_testkit::{installed, python_peer, root, stdout_of};

use crate::{assert_has, workspace};

fn stdout(arguments: &[&str]) -> String {
    Printed::of(&mut workspace("").command(arguments), 0).stdout
}

fn scenario_files() -> impl Iterator<Item = PathBuf> {
    let files = ["scenarios", "scenarios/studies"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(root().join(folder)).unwrap());
    files.map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

/// Each page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let folders = ["", "docs", "docs/guides", "docs/maintainers"];
    let files = folders.into_iter().flat_map(|folder| fs::read_dir(root().join(folder)).unwrap());
    let pages = files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|page| (page.clone(), fs::read_to_string(page).unwrap())).collect()
}

fn blocks(language: &str) -> Vec<String> {
    let text = String::from_iter(pages().into_iter().map(|(_, text)| text));
    let fenced = text.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.into()))
        .collect()
}

/// The rig's tests run the one for the example transport.
fn scenarios() -> Vec<String> {
    let found = Vec::from_iter(
        blocks("toml")
            .into_iter()
            .filter(|block| block.contains("[[test]]") && !block.contains("synchrophasor")),
    );
    assert!(found.len() >= 10);
    found
}

#[test]
fn the_schema_takes_every_scenario_and_refuses_a_wrong_key_or_value() {
    let Some(mut validate) = python_peer("validate_scenarios.py") else { return };
    let workspace = workspace("");
    fs::write(workspace.path("schema.json"), stdout(&["schema"])).unwrap();
    let right = Vec::from_iter(
        scenarios()
            .into_iter()
            .chain(scenario_files().map(|path| fs::read_to_string(path).unwrap())),
    );
    let wrong = [
        "securty = 'none'",
        "security = 'hmac'",
        "security = 'TLS_AES_128_GCM_SHA256'",
        "tls_version = '1.3'",
        "rate = [1, 0]",
        "require = { p95 = '1ms' }",
        "gate = { looks = 0 }",
    ];
    let wrong = wrong.map(|keys| format!("[[test]]\ntransport = 'goose'\n{keys}"));
    validate.arg(workspace.path("schema.json"));
    for (number, text) in right.iter().chain(&wrong).enumerate() {
        fs::write(workspace.path(number.to_string()), text).unwrap();
        validate.arg(workspace.path(number.to_string()));
    }
    let printed = stdout_of(&mut validate);
    let expected = [vec![true; right.len()], vec![false; wrong.len()]].concat();
    assert_eq!(Vec::from_iter(printed.lines().map(|line| line == "ok")), expected, "{printed}");
}

#[test]
fn every_shell_block_passes_shellcheck_and_every_link_leads_somewhere() {
    for (page, text) in pages() {
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let headings = fs::read_to_string(&target).unwrap_or_default().to_lowercase();
            let mut anchors = headings
                .lines()
                .filter_map(|line| line.trim_start_matches('#').strip_prefix(' '))
                .map(|heading| {
                    heading
                        .replace(' ', "-")
                        .replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
                });
            assert!(
                target.exists() && (anchor.is_empty() || anchors.any(|heading| heading == anchor)),
                "{}: {link}",
                page.display()
            );
        }
    }
    let Some(mut shellcheck) = installed("shellcheck") else { return };
    let workspace = workspace(&blocks("sh").concat());
    Printed::of(
        shellcheck.args(["--shell=sh", "--severity=error"]).arg(workspace.path("scenario.toml")),
        0,
    );
}

mod offline {
    use super::*;

    #[test]
    fn every_command_in_the_manual_is_one_that_the_binary_or_a_task_takes() {
        const SPELLINGS: [(&str, &str); 4] = [
            ("triptime ", ""),
            ("target/release/triptime ", ""),
            ("cargo run --release -- ", ""),
            ("cargo xtask run-scenario", "run"),
        ];
        let source = |file: &str| fs::read_to_string(root().join(file)).unwrap();
        let (tasks, benches) = (
            source("xtask/src/main.rs"),
            source("benches/src/main.rs") + &source("xtask/src/bench.rs"),
        );
        let scripts = [blocks("sh"), blocks("yaml")].concat().concat();
        let (bundled, mut checked) = (stdout(&["list"]), 0);
        for (page, text) in pages() {
            for command in text
                .split(['\n', '`'])
                .map(|line| line.trim().trim_start_matches("- ").trim_start_matches("run: "))
            {
                let place = format!("{}: {command}", page.display());
                if !scripts.contains(command) && !text.contains(&format!("`{command}`")) {
                    continue;
                }
                match Vec::from_iter(command.split_whitespace())[..] {
                    ["cargo", "xtask", "bench", name, ..]
                        if name.starts_with(char::is_lowercase) =>
                    {
                        assert!(benches.contains(&format!("\"{name}\"")), "{place}");
                    }
                    ["cargo", "xtask", task, ..] => {
                        assert!(tasks.contains(&format!("cargo xtask {task} ")), "{place}")
                    }
                    _ => {}
                }
                let spelt = SPELLINGS.iter().find_map(|(typed, meant)| {
                    Some(format!("triptime {meant}{}", command.strip_prefix(typed)?))
                });
                let Some(line) = spelt else { continue };
                let words = shlex::split(line.trim_end_matches('\\'))
                    .unwrap()
                    .into_iter()
                    .take_while(|word| !word.starts_with(['>', '|']));
                match triptime::grammar().try_get_matches_from(words) {
                    Ok(found) => {
                        let scenario = found.subcommand().and_then(|(_, arguments)| {
                            arguments.try_get_one::<PathBuf>("scenario").ok()?
                        });
                        let name = scenario
                            .and_then(|path| path.to_str())
                            .filter(|name| !name.contains('.') && *name != name.to_uppercase());
                        assert!(
                            name.is_none_or(|name| bundled.contains(&format!(" {name} "))),
                            "{place}"
                        );
                    }
                    // Prose names a command without its arguments.
                    Err(why) => assert!(
                        why.kind() == ErrorKind::MissingRequiredArgument
                            && command.split(' ').count() <= 3,
                        "{place}\n{why}"
                    ),
                }
                checked += 1;
            }
        }
        assert!(checked > 40, "{checked}");
    }

    #[test]
    fn every_scenario_file_is_valid_and_all_but_the_template_are_bundled() {
        let list = stdout(&["list"]);
        for path in scenario_files() {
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
        let workspace = workspace("");
        Printed::of(&mut workspace.command(&["certs"]), 0);
        Printed::of(&mut workspace.command(&["certs", "issue", "relay", "--profile", "client"]), 0);
        fs::write(workspace.path("password.txt"), "secret").unwrap();
        fs::write(workspace.path("station.scd"), crate::scl::STATION).unwrap();
        let relay = blocks("toml").into_iter().find(|block| block.contains("Bay relay"));
        fs::write(workspace.path("relay.toml"), relay.unwrap()).unwrap();
        for scenario in scenarios() {
            fs::write(workspace.path("scenario.toml"), scenario).unwrap();
            Printed::of(&mut workspace.command(&["check", "scenario.toml"]), 0);
        }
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

    #[test]
    fn init_writes_the_daemons_configuration_that_the_packages_have() {
        let workspace = workspace("");
        Printed::of(&mut workspace.command(&["init", "--daemon"]), 0);
        let [written, packaged] =
            [workspace.path("daemon.toml"), root().join("deploy/daemon.toml")];
        assert_eq!(fs::read(written).unwrap(), fs::read(packaged).unwrap());
        Printed::of(&mut workspace.command(&["init", "--daemon"]), 2);
    }

    #[test]
    fn a_few_slow_messages_take_little_more_than_their_own_time() {
        let slow =
            "[[test]]\ntransport = 'goose'\nsecurity = 'hmac-sha256-128'\nrate = 0.1\nmessages = 2";
        let printed =
            Printed::of(&mut workspace(slow).command(&["check", "scenario.toml", "--json"]), 0);
        let plan: Value = serde_json::from_str(&printed.stdout).unwrap();
        let seconds = plan["expected_seconds"].as_f64().unwrap();
        assert!((40.0..120.0).contains(&seconds), "{seconds}");
    }

    #[test]
    fn the_quickstart_is_planned_to_take_under_25_seconds() {
        let plan: Value =
            serde_json::from_str(&stdout(&["check", "quickstart", "--json"])).unwrap();
        assert!(plan["expected_seconds"].as_f64().unwrap() < 25.0, "{}", plan["expected_seconds"]);
    }

    #[test]
    fn the_key_reference_is_current() {
        let stored = fs::read_to_string(root().join("docs/keys.md")).unwrap();
        assert!(
            stored == stdout(&["list", "--markdown"]),
            "run: cargo run -- list --markdown > docs/keys.md"
        );
    }
}

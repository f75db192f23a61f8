//! Result folders that are full, read-only or unfinished.

use std::path::Path;
use std::process::Command;

use triptime_testkit::run::{Printed, Workspace};
use triptime_testkit::{in_own_network, root, stdout_of};

use crate::{assert_has, goose, workspace};

fn shell(workspace: &Workspace, lines: &str) {
    stdout_of(Command::new("sh").args(["-ec", lines]).current_dir(workspace.path("")));
}

/// Runs a command with its temporary files in the workspace.
fn triptime(workspace: &Workspace, arguments: &[&str], code: i32) -> Printed {
    Printed::of(workspace.command(arguments).env("TMPDIR", workspace.path("")), code)
}

/// The path that the last line names.
fn named_last(printed: &Printed) -> &Path {
    Path::new(printed.stdout.trim_end().rsplit(' ').next().unwrap())
}

#[test]
fn a_full_disk_costs_neither_the_table_nor_the_results_and_the_error_names_a_file() {
    if !in_own_network() {
        return;
    }
    let workspace =
        goose("security = 'hmac-sha256-128'\nmessages = 400\nrate = 2000\nwait = 'block'");
    shell(&workspace, "mkdir out; mount -t tmpfs -o size=40k disk out");
    let printed = triptime(&workspace, &["run", "scenario.toml", "--out", "out", "--capture"], 4);
    assert_has(&printed.stderr, "error: cannot write out/");
    assert!(printed.stdout.contains("hmac-sha256-128") && !printed.stdout.contains("Not measured"));
    let saved =
        std::fs::read(workspace.path("").join(named_last(&printed)).with_file_name("results.json"))
            .unwrap();
    let saved: serde_json::Value = serde_json::from_slice(&saved).unwrap();
    assert_eq!(saved["cells"][1]["ledger"]["scheduled"], 400);
    shell(&workspace, "umount out");
}

#[test]
fn a_read_only_folder_of_any_kind_is_reported_on() {
    if !in_own_network() {
        return;
    }
    let workspace = workspace("");
    let stored = root().join("tests/stored");
    shell(&workspace, &format!("mkdir stored; mount --bind -o ro {} stored", stored.display()));
    for folder in
        std::fs::read_dir(&stored).unwrap().flatten().filter(|entry| entry.path().is_dir())
    {
        let path = Path::new("stored").join(folder.file_name());
        let printed = triptime(&workspace, &["report", path.to_str().unwrap()], 0);
        assert_has(&printed.stderr, "Read-only file system");
        assert!(named_last(&printed).exists(), "{}", printed.stdout);
    }
    shell(&workspace, "umount stored");
}

mod offline {
    use super::*;

    #[test]
    fn the_folder_of_a_gate_that_was_killed_is_explained() {
        let workspace = workspace("");
        assert_has(
            &triptime(&workspace, &["report", "."], 2).stderr,
            "was killed before it could write",
        );
    }
}

//! The lab comes up for anyone, and goes away however the run ends.

use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::json;
use triptime_testkit::run::{Printed, Workspace, delivered, number};

use crate::processes::{Background, Process, wait_until};
use crate::{BINARY, assert_has, goose, workspace};

const NOBODY: u32 = 65_534;

/// A long cell, `t_messages-60000`, and then a short one.
const LONG_THEN_SHORT: &str = "name = 't'\nrate = 1000\nmessages = [60_000, 64]";

fn assert_nothing_is_left(workspace: &Workspace, lab: &[Process]) {
    assert!(lab.len() >= 3, "a holder, init and a daemon: {lab:?}");
    wait_until("the lab is gone", || lab.iter().all(|process| process.is_gone()));
    assert_eq!(fs::read_dir(workspace.path("tmp")).unwrap().count(), 0);
}

/// The scenario's run, in a user namespace that may make no others.
fn without_namespaces(workspace: &Workspace, arguments: &str) -> Command {
    let script = format!("echo 0 > /proc/sys/user/max_net_namespaces && exec \"$0\" {arguments}");
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "sh", "-c", &script, BINARY]).current_dir(workspace.path(""));
    command
}

#[test]
fn an_ordinary_user_can_run_a_scenario_and_a_tunnel() {
    let workspace = goose(
        "security = 'aes-gmac-128'\nmessages = 64\n[[test]]\ntransport = 'udp'\ntunnel = 'aes128gcm16'\nmessages = 64",
    );
    // A copy, since the build folder may be closed to that user. `cp` writes it, so that no other
    // test's child can inherit it open and make it busy.
    triptime_testkit::stdout_of(Command::new("cp").arg(BINARY).arg(workspace.path("triptime")));
    let mut command = Command::new(workspace.path("triptime"));
    command
        .args(["run", "scenario.toml", "--out", "out", "--capture"])
        .current_dir(workspace.path(""));
    if nix::unistd::geteuid().is_root() {
        chown(workspace.path(""), Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    Printed::of(&mut command, 0);
    assert_eq!(workspace.cells().iter().map(delivered).collect::<Vec<_>>(), [64; 4]);
}

#[test]
fn two_runs_at_once_take_turns_and_leave_nothing() {
    let workspaces = [(); 2].map(|()| goose("name = 't'\nrate = 1000\nmessages = 1200"));
    let [first, second] = workspaces.each_ref().map(Background::start);
    first.wait_for("t", 1);
    let lab = first.lab();
    first.finish(0);
    assert!(lab.iter().all(|process| process.is_gone()), "the lab outlived a run that succeeded");
    assert_nothing_is_left(&workspaces[0], &lab);
    second.finish(0);
    for workspace in &workspaces {
        let cell = &workspace.cells()[0];
        assert_eq!((delivered(cell), &cell["ledger"]["refused"]), (1200, &json!({})));
    }
}

#[test]
fn ctrl_c_keeps_what_was_measured_marked_as_partial() {
    let workspace = goose(LONG_THEN_SHORT);
    let run = Background::start(&workspace);
    run.wait_for("t_messages-60000", 20);
    let lab = run.lab();
    run.press_ctrl_c();
    assert_has(&run.finish(4).stdout, "PARTIAL");
    assert_nothing_is_left(&workspace, &lab);

    let cells = workspace.cells();
    assert_eq!([&cells[0]["status"], &cells[1]["status"]], ["partial", "partial"]);
    assert!((500..60_000).contains(&number(&cells[0]["metrics"]["latency"]["count"])));
    assert!(cells[0]["verdict"].is_null() && workspace.results()["partial"] == true);
    assert!(workspace.path("out/report.html").exists());
}

#[test]
fn kill_9_leaves_no_process_or_file_and_a_folder_that_opens() {
    for transport in ["goose", "crypto"] {
        let workspace =
            workspace(&format!("[[test]]\ntransport = '{transport}'\n{LONG_THEN_SHORT}"));
        let run = Background::start(&workspace);
        run.wait_for("t_messages-60000", 1);
        let lab = run.lab();
        run.process.signal(Signal::SIGKILL);
        assert_nothing_is_left(&workspace, &lab);
        assert_has(&Printed::of(&mut workspace.command(&["report", "out"]), 0).stdout, "PARTIAL");
    }
}

#[test]
fn a_daemon_that_dies_or_freezes_fails_its_cell_with_the_cause_and_the_rest_run() {
    for (victim, signal, cause) in [
        ("publisher", Signal::SIGKILL, "the publisher's daemon ended (signal: 9"),
        ("subscriber", Signal::SIGKILL, "the subscriber's daemon ended (signal: 9"),
        ("subscriber", Signal::SIGSTOP, "the subscriber's daemon did not answer"),
    ] {
        let workspace = goose(LONG_THEN_SHORT);
        let run = Background::start(&workspace);
        run.wait_for("t_messages-60000", 1);
        let lab = run.lab();
        run.daemon(victim).signal(signal);
        run.finish(4);
        assert_nothing_is_left(&workspace, &lab);

        // The cells take turns, so now and then the signal meets the short one.
        let mut cells = workspace.cells();
        cells.sort_by_key(|cell| cell["status"] == "ok");
        assert_eq!([&cells[0]["status"], &cells[1]["status"]], ["failed", "ok"]);
        assert_has(cells[0]["reason"].as_str().unwrap(), cause);
    }
}

#[test]
fn frames_that_overflow_our_own_socket_are_told_apart_from_loss_on_the_path() {
    let workspace = workspace(
        "[[test]]\nname = 't'\ntransport = 'sv'\npattern = 'throughput'\nrate = 10_000\nmessages = 30_000",
    );
    let run = Background::start(&workspace);
    run.wait_for("t", 1);
    let subscriber = run.daemon("subscriber");
    subscriber.signal(Signal::SIGSTOP);
    std::thread::sleep(std::time::Duration::from_millis(600));
    subscriber.signal(Signal::SIGCONT);
    run.wait_for("t", 3);
    run.finish(0);
    let ledger = &workspace.cells()[0]["ledger"];
    let [lost, drops] = ["lost", "socket_drops"].map(|name| number(&ledger[name]));
    assert!(lost > 1000 && drops >= lost, "{ledger}");
}

#[test]
fn doctor_passes_here_and_names_the_remedy_where_namespaces_are_forbidden() {
    let workspace = workspace("");
    assert_has(&Printed::of(&mut workspace.command(&["doctor"]), 0).stdout, "frames cross it");
    let printed = Printed::of(&mut without_namespaces(&workspace, "doctor"), 4);
    assert_has(&printed.stdout, "sysctl user.max_net_namespaces=");
}

#[test]
fn without_namespaces_crypto_still_runs_and_an_optional_test_is_skipped() {
    for (optional, status, code) in [(false, "failed", 4), (true, "skipped", 0)] {
        let workspace =
            goose(&format!("optional = {optional}\n[[test]]\ntransport = 'crypto'\nmessages = 64"));
        Printed::of(&mut without_namespaces(&workspace, "run scenario.toml --out out"), code);
        let cells = workspace.cells();
        assert_eq!([&cells[0]["status"], &cells[1]["status"]], [status, "ok"]);
        assert_has(cells[0]["reason"].as_str().unwrap(), "sysctl user.max_net_namespaces=");
    }
}

#[test]
fn on_one_core_a_test_blocks_and_spinning_is_refused() {
    let workspace = goose("messages = 64\ncase = [{}, { wait = 'spin' }]");
    let core = triptime_sys::cpu::cores().unwrap()[0][0].to_string();
    let mut command = Command::new("taskset");
    command
        .args(["-c", &core, BINARY, "run", "scenario.toml", "--out", "out"])
        .current_dir(workspace.path(""));
    Printed::of(&mut command, 4);
    let cells = workspace.cells();
    assert_eq!((&cells[0]["params"]["wait"], delivered(&cells[0])), (&json!("block"), 64));
    assert_has(cells[1]["reason"].as_str().unwrap(), "needs a core to itself");
}

/// The bookkeeping must keep up with 20,000 messages a second, which it does beside a busy loop too.
mod alone {
    use super::*;

    #[test]
    fn a_daemons_memory_does_not_grow_with_the_messages() {
        let workspace = goose("name = 't'\nrate = 20_000\nmessages = 1_000_000_000");
        let run = Background::start(&workspace);
        let peaks_after = |seconds| {
            run.wait_for("t", seconds);
            ["publisher", "subscriber"].map(|name| {
                run.daemon(name)
                    .status("VmHWM")
                    .unwrap()
                    .trim_end_matches(" kB")
                    .parse::<u64>()
                    .unwrap()
            })
        };
        let (early, late) = (peaks_after(1), peaks_after(9));
        println!("peaks: {early:?} then {late:?} kB");
        // The kernel's count is approximate, so the later peak can be the lower one.
        // Keeping a note of each of 160,000 messages would take 14 MB.
        assert!(
            (0..2).all(|end| late[end] < 100_000 && late[end] < early[end] + 7_000),
            "{early:?} then {late:?} kB"
        );
    }
}

//! Whatever breaks during a soak, the folder opens and accounts for every interval once.

use std::fs;
use std::io::Write;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use triptime_testkit::run::{delivered, number};

use super::audit::{audit, gaps, intervals, logs, wait_for};
use super::{BOTH, Lan, finish, shell};
use crate::assert_has;
use crate::processes::wait_until;

const STATE: &str = "alpha/state";
const RESUME: &str = "soak scenario.toml --out out --resume";

/// One way and there and back, to two subscribers, and over a connection.
fn streams() -> String {
    format!(
        "rate = 20
         [[test]]\nname = 'one-way'\ntransport = 'udp'\npattern = 'one-way'\n{BOTH}
         [[test]]\nname = 'back'\ntransport = 'udp'\n{BOTH}
         [[test]]\nname = 'mms'\ntransport = 'mms'"
    )
}

impl Lan {
    fn wait_for(&self, interval: u64) {
        wait_for(&self.workspace.path(STATE), interval);
    }

    fn wait_until_idle(&self) {
        let count = |what: &str| self.read("alpha/daemon.log").matches(what).count();
        wait_until("the soak is over", || count("a part has ended") == count("a part begins"));
        // A part ends with its last message, which is a little early.
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
}

fn is_at_charlie(cell: &Value) -> bool {
    cell["params"]["subscriber_host"] == "charlie"
}

#[track_caller]
fn assert_unharmed(cell: &Value) {
    assert_eq!(
        (gaps(cell), delivered(cell)),
        (vec![], number(&cell["ledger"]["scheduled"])),
        "{cell}"
    );
}

#[test]
fn after_kill_9_of_the_runner_the_hosts_go_on_to_the_end_and_resume_collects_it_all() {
    let Some(lan) = Lan::new(&streams()) else { return };
    let mut runner = lan.soak(6);
    wait_for(&lan.workspace.path("out/logs"), 0);
    runner.kill().unwrap();
    runner.wait().unwrap();
    lan.wait_until_idle();

    for cell in audit(&lan.workspace, "out/logs") {
        assert_eq!((&cell["status"], &cell["verdict"]), (&json!("partial"), &Value::Null));
        assert_has(&cell["soak"]["gaps"].to_string(), "has not been collected");
    }
    for _ in 0..2 {
        lan.triptime(RESUME, 0);
        audit(&lan.workspace, STATE).iter().for_each(assert_unharmed);
    }
}

#[test]
fn after_kill_9_of_a_subscribers_daemon_its_intervals_are_gaps_and_the_other_goes_on() {
    let Some(mut lan) = Lan::new(&streams()) else { return };
    let runner = lan.soak(6);
    lan.wait_for(1);
    lan.stop("charlie", Signal::SIGKILL);
    finish(runner, 4);
    for cell in audit(&lan.workspace, STATE) {
        if is_at_charlie(&cell) {
            assert!(!gaps(&cell).contains(&0) && gaps(&cell).contains(&5), "{cell}");
            assert_has(&cell["soak"]["gaps"].to_string(), "charlie");
            // What the instrument missed is not put down to the network.
            assert_eq!(cell["ledger"]["lost"], 0);
        } else {
            assert_unharmed(&cell);
        }
    }
}

#[test]
fn after_kill_9_of_the_publishers_daemon_and_a_line_cut_short_the_streams_start_again() {
    let Some(mut lan) = Lan::new(&streams()) else { return };
    let runner = lan.soak(14);
    lan.wait_for(1);
    lan.stop("alpha", Signal::SIGKILL);
    // As a power cut leaves it.
    for log in logs(&lan.workspace.path(STATE)) {
        let mut file = fs::File::options().append(true).open(log).unwrap();
        file.write_all(br#"{"interval":{"subscriber":0,"number":2,"is_whole":true,"ledg"#).unwrap();
    }
    lan.start("alpha");
    assert_has(&finish(runner, 4).stderr, "runs again from");
    for cell in audit(&lan.workspace, STATE) {
        let missing = gaps(&cell);
        assert!(!missing.is_empty() && !missing.contains(&0) && !missing.contains(&13), "{cell}");
        assert_eq!(
            (&cell["ledger"]["lost"], &cell["soak"]["damaged_lines"]),
            (&json!(0), &json!(1))
        );
    }
}

#[test]
fn a_link_that_is_down_for_a_while_loses_messages_and_no_interval() {
    let tests = streams() + "\n[[test]]\nname = 'frames'\ntransport = 'sv'";
    let Some(lan) = Lan::new(&tests) else { return };
    let runner = lan.soak(14);
    lan.wait_for(0);
    shell("ip -n bravo link set eth0 down; sleep 3; ip -n bravo link set eth0 up");
    finish(runner, 0);
    let logged = intervals(&lan.workspace.path(STATE));
    for cell in audit(&lan.workspace, STATE) {
        if is_at_charlie(&cell) {
            assert_unharmed(&cell);
            continue;
        }
        let missed = number(&cell["ledger"]["scheduled"]) - number(&cell["ledger"]["on_time"]);
        assert!(missed >= 50 && cell["verdict"]["met"] == false, "{cell}");
        let events = &cell["soak"]["events"];
        assert!(events["unreachable"] == 1 && events["reachable"] == 1, "{events}");
        let last = &logged[&(cell["id"].as_str().unwrap().into(), 13)]["ledger"];
        assert_eq!(last["on_time"], last["scheduled"], "{cell}");
    }
}

#[test]
fn a_full_disk_loses_nothing_if_it_gets_room_and_leaves_gaps_if_it_never_does() {
    let Some(mut lan) = Lan::unstarted(&streams()) else { return };
    let state = lan.workspace.path(STATE);
    let fill = format!("! cat /dev/zero > {}/ballast", state.display());
    shell(&format!("mount -t tmpfs -o size=1m disk {}", state.display()));
    super::HOSTS.into_iter().for_each(|host| lan.start(host));
    let complaints = |lan: &Lan| lan.read("alpha/daemon.log").matches("cannot be written").count();

    lan.triptime("soak scenario.toml --out out --duration 18s --detach", 0);
    shell(&fill);
    wait_until("every log has run out of room", || complaints(&lan) == 3);
    fs::remove_file(state.join("ballast")).unwrap();
    wait_until("they have caught up", || {
        lan.read("alpha/daemon.log").matches("written again").count() == 3
    });
    let caught_up = intervals(&state);
    shell(&fill);
    lan.wait_until_idle();

    lan.triptime(RESUME, 4);
    for cell in audit(&lan.workspace, STATE) {
        let own = caught_up.keys().filter(|key| cell["id"] == *key.0).count() as u64;
        assert!(own > 0 && gaps(&cell)[0] >= own && gaps(&cell).contains(&17), "{cell}");
    }
    // The lines are still in memory, and the torn one is completed.
    fs::remove_file(state.join("ballast")).unwrap();
    wait_until("they are written", || intervals(&state).len() == 5 * 18);
    lan.triptime(RESUME, 0);
    for cell in audit(&lan.workspace, STATE) {
        assert_unharmed(&cell);
        assert_eq!(cell["soak"]["damaged_lines"], 0);
    }
}

#[test]
fn a_collected_log_that_is_cut_in_mid_line_costs_that_interval_until_it_is_collected_again() {
    let Some(lan) = Lan::new("rate = 20\n[[test]]\ntransport = 'udp'") else { return };
    finish(lan.soak(3), 0);
    let is_publishers = |log: &_| fs::read_to_string(log).unwrap().contains("\"number\":2");
    let log = logs(&lan.workspace.path("out/logs")).into_iter().find(is_publishers).unwrap();
    let text = fs::read_to_string(&log).unwrap();
    fs::write(&log, &text[..text.find("\"number\":2").unwrap() + 300]).unwrap();

    let cell = &audit(&lan.workspace, "out/logs")[0];
    assert_eq!((gaps(cell), &cell["soak"]["damaged_lines"]), (vec![2], &json!(1)));
    lan.triptime(RESUME, 0);
    assert_unharmed(&audit(&lan.workspace, STATE)[0]);
    assert_eq!(fs::read_to_string(&log).unwrap(), text);
}

#[test]
fn a_detached_soak_whose_daemon_cannot_log_says_so_in_its_exit_code() {
    let Some(lan) = Lan::new("[[test]]\ntransport = 'udp'") else { return };
    shell(&format!("cd {}; rmdir {STATE}; touch {STATE}", lan.workspace.path("").display()));
    let printed = lan.triptime("soak scenario.toml --out out --duration 1h --detach", 4);
    assert_has(&printed.stderr, "0 of 1 streams");
}

#[test]
fn a_reflector_that_loses_power_leaves_a_gap_and_no_loss() {
    let Some(mut lan) = Lan::new("rate = 20\n[[test]]\ntransport = 'udp'") else { return };
    lan.triptime("soak scenario.toml --out out --duration 10s --detach", 0);
    lan.wait_for(0);
    shell("ip link set bravo down");
    lan.stop("bravo", Signal::SIGKILL);
    lan.wait_for(3);
    lan.start("bravo");
    shell("ip link set bravo up");
    lan.wait_until_idle();
    lan.triptime(RESUME, 4);
    let cell = &lan.workspace.cells()[0];
    assert!(
        gaps(cell).contains(&3) && !gaps(cell).contains(&0) && cell["ledger"]["lost"] == 0,
        "{cell}"
    );
}

#[test]
fn trips_whose_key_could_not_be_brought_are_missed_for_want_of_keys() {
    let tests =
        "rate = 20\n[[test]]\ntransport = 'goose'\nsecurity = 'aes-gmac-128'\nrekey_every = '1s'";
    let Some(lan) = Lan::new(tests) else { return };
    let runner = lan.soak(9);
    lan.wait_for(0);
    shell("ip -n alpha route add blackhole 198.18.0.12");
    assert_has(&finish(runner, 0).stdout, "because the subscriber lacked their group key");
    let [control, secured] = &audit(&lan.workspace, STATE)[..] else { panic!("two cells") };
    assert_unharmed(control);
    let undelivered = number(&secured["ledger"]["scheduled"]) - delivered(secured);
    assert!(undelivered >= 20 && secured["ledger"]["keyless"] == undelivered, "{secured}");
    assert_eq!((gaps(secured), &secured["verdict"]["cause"]), (vec![], &json!("keys")));
}

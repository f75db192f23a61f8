//! Long soaks, while each process's memory and descriptors are watched.
//! `docs/measurements.md` has the command.

use std::fs;
use std::time::{Duration, Instant};

use super::audit::{audit, gaps};
use super::{HOSTS, Lan, finish, shell};
use crate::processes::Process;

/// A queue keeps the room that it needed in its longest stall so far.
const SLACK_KILOBYTES: u64 = 2048;

/// Its own kilobytes, which the kernel cannot take back as it can the binary's; and open descriptors.
fn holdings(process: u32) -> [u64; 2] {
    let resident = Process(process).status("RssAnon").unwrap();
    // One that is open for a moment is no leak.
    let open = |_| {
        std::thread::sleep(Duration::from_millis(20));
        fs::read_dir(format!("/proc/{process}/fd")).unwrap().count() as u64
    };
    [resident.trim_end_matches(" kB").parse().unwrap(), (0..3).map(open).min().unwrap()]
}

#[test]
#[ignore = "it takes half an hour"]
fn memory_and_descriptors_are_flat_after_the_first_minute() {
    let Some(lan) = Lan::for_bundled(&super::bundled()) else { return };
    watch(&lan, 31);
}

/// At one of each a minute, a stream has 43,200 intervals and as many rollovers in 30 days.
#[test]
#[ignore = "it takes a quarter of an hour"]
fn memory_is_flat_over_a_months_intervals_and_rollovers() {
    let sizes = Vec::from_iter(128..158);
    let keys = "transport = 'goose'\nsecurity = 'hmac-sha256-128'\nrekey_every = '500ms'\nrate = 5\nmin_time = '1s'\ndeadline = '800ms'";
    let Some(lan) = Lan::new(&format!("[[test]]\n{keys}\nsize = {sizes:?}")) else { return };
    watch(&lan, 13);
}

/// Soaks for so many minutes, and reads each process's holdings after each.
fn watch(lan: &Lan, length: u64) {
    let runner = lan.soak(length * 60);
    let processes =
        Vec::from_iter(lan.daemons.iter().flatten().chain([&runner]).map(|process| process.id()));
    let mut minutes = Vec::new();
    let began = Instant::now();
    for minute in 1..=length {
        std::thread::sleep(Duration::from_secs(60 * minute).saturating_sub(began.elapsed()));
        minutes.push(Vec::from_iter(processes.iter().copied().map(holdings)));
    }
    finish(runner, 0);
    lan.write("out/holdings.txt", &format!("{HOSTS:?} and the runner, by minute: {minutes:?}\n"));
    let (out, kept) =
        (lan.workspace.path("out"), triptime_testkit::root().join("target/endurance"));
    shell(&format!("rm -rf {1}; cp -r {} {1}", out.display(), kept.display()));

    for cell in audit(&lan.workspace, "alpha/state") {
        assert!(gaps(&cell).is_empty() && cell["ledger"]["rejected"] == 0, "{cell}");
    }
    for (first, later) in minutes.iter().flat_map(|minute| minutes[0].iter().zip(minute)) {
        assert!(later[0] <= first[0] + SLACK_KILOBYTES && later[1] == first[1], "{minutes:?}");
    }
}

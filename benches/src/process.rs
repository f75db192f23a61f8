//! What a command takes.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use triptime_sys::host;

pub(crate) struct Cost {
    pub(crate) seconds: f64,
    /// At their peaks, over all its processes.
    pub(crate) megabytes: f64,
    /// The part of that which is its daemons'.
    pub(crate) daemons_megabytes: f64,
}

/// It must succeed.
pub(crate) fn cost(command: &mut Command) -> Result<Cost> {
    let (began, mut child) = (Instant::now(), command.spawn()?);
    let (mut kilobytes, mut of_daemons) = (0, 0);
    while child.try_wait()?.is_none() {
        kilobytes = kilobytes.max(peak_memory(child.id(), |_| true));
        of_daemons = of_daemons.max(peak_memory(child.id(), is_daemon));
        std::thread::sleep(Duration::from_millis(50));
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok(Cost {
        seconds: began.elapsed().as_secs_f64(),
        megabytes: kilobytes as f64 / 1e3,
        daemons_megabytes: of_daemons as f64 / 1e3,
    })
}

/// How long it takes, without looking at its memory. It must succeed.
pub(crate) fn seconds(command: &mut Command) -> Result<f64> {
    let began = Instant::now();
    let output = command.stdout(Stdio::null()).output()?;
    let took = began.elapsed().as_secs_f64();
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(took)
}

fn is_daemon(id: u32) -> bool {
    fs::read_to_string(format!("/proc/{id}/cmdline")).is_ok_and(|line| line.contains("\0daemon\0"))
}

/// In kilobytes, summed over those that count among a process and all that descend from it. Each has
/// the program's own pages.
fn peak_memory(id: u32, counts: fn(u32) -> bool) -> u64 {
    let own = host::field(&format!("/proc/{id}/status"), "VmHWM")
        .and_then(|peak| peak.trim_end_matches(" kB").parse().ok());
    let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
    own.filter(|_| counts(id)).unwrap_or(0)
        + children
            .split_whitespace()
            .filter_map(|child| child.parse().ok())
            .map(|child| peak_memory(child, counts))
            .sum::<u64>()
}

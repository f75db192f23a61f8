//! What a command takes.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use triptime_sys::host;

pub(crate) struct Cost {
    pub(crate) seconds: f64,
    /// At their peaks, over all its processes.
    pub(crate) megabytes: f64,
}

/// It must succeed.
pub(crate) fn cost(command: &mut Command) -> Result<Cost> {
    let (began, mut child, mut kilobytes) = (Instant::now(), command.spawn()?, 0);
    while child.try_wait()?.is_none() {
        kilobytes = kilobytes.max(peak_memory(child.id()));
        std::thread::sleep(Duration::from_millis(50));
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok(Cost { seconds: began.elapsed().as_secs_f64(), megabytes: kilobytes as f64 / 1e3 })
}

/// In kilobytes, summed over a process and all that descend from it.
fn peak_memory(id: u32) -> u64 {
    let own = host::field(&format!("/proc/{id}/status"), "VmHWM")
        .and_then(|peak| peak.trim_end_matches(" kB").parse().ok());
    let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
    own.unwrap_or(0)
        + children
            .split_whitespace()
            .filter_map(|child| child.parse().ok())
            .map(peak_memory)
            .sum::<u64>()
}

//! A noisy neighbour: a process that takes a core for 10 ms, five times a second.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use triptime_measure::Nanos;
use triptime_sys::clock::thread_time;
use triptime_sys::cpu;

/// The argument that makes this binary the neighbour.
pub(crate) const COMMAND: &str = "hog";

const TAKES: Nanos = Nanos::millis(10);
const EVERY: Duration = Duration::from_millis(200);
/// It stops by itself, whatever becomes of the benchmark.
const LONGEST_LIFE: Duration = Duration::from_secs(120);

/// Takes each core in turn, so that no thread of a run is spared.
pub(crate) fn serve() -> Result<()> {
    let (began, cores) = (Instant::now(), cpu::cores()?);
    for (turn, core) in
        (1..).zip(cores.iter().cycle()).take_while(|_| began.elapsed() < LONGEST_LIFE)
    {
        cpu::confine(core)?;
        std::thread::sleep((EVERY * turn).saturating_sub(began.elapsed()));
        let until = thread_time()? + TAKES;
        while thread_time()? < until {}
    }
    Ok(())
}

/// The neighbour runs until this is dropped.
pub(crate) struct Hog(Child);

impl Hog {
    pub(crate) fn start() -> Result<Self> {
        Ok(Self(Command::new(std::env::current_exe()?).arg(COMMAND).stdin(Stdio::null()).spawn()?))
    }
}

impl Drop for Hog {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

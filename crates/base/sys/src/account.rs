//! The kernel's account of one thread's time, which shows when the thread was kept from running.

use std::fs::File;
use std::os::unix::fs::FileExt;

use triptime_time::{Nanos, ThreadAccount};

use crate::clock::{monotonic, thread_time};

/// The account of the thread that opened it.
pub struct KernelAccount {
    /// Its second number is the time on a run queue (`Documentation/scheduler/sched-stats.rst`).
    schedstat: File,
}

impl KernelAccount {
    /// Returns `None` if this kernel keeps no account that is fine enough to show a stall.
    pub fn of_this_thread() -> Option<Self> {
        let account = Self { schedstat: File::open("/proc/thread-self/schedstat").ok()? };
        // A kernel that does not collect the figures gives zeros, although the thread has run.
        let [_, _, turns_on_a_core] = account.read_schedstat()?;
        (turns_on_a_core > 0 && (0..3).all(|_| counts_microseconds())).then_some(account)
    }

    fn read_schedstat(&self) -> Option<[u64; 3]> {
        let mut line = [0; 64];
        let length = self.schedstat.read_at(&mut line, 0).ok()?;
        let mut numbers = str::from_utf8(&line[..length]).ok()?.split_ascii_whitespace();
        let mut next = || numbers.next()?.parse().ok();
        Some([next()?, next()?, next()?])
    }
}

/// Whether the thread's processor clock moves between two timer ticks. In some sandboxes it does not.
fn counts_microseconds() -> bool {
    let (before, until) = (thread_time().ok(), monotonic() + Nanos::micros(20));
    while monotonic() < until {}
    thread_time().ok() > before
}

impl ThreadAccount for KernelAccount {
    fn running(&self) -> Nanos {
        thread_time().expect("the clock could be read when the account was opened")
    }

    fn queueing(&self) -> Nanos {
        // A reading that fails shows no waiting, and so excuses nothing.
        Nanos(self.read_schedstat().map_or(0, |[_, queueing, _]| queueing))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;
    use crate::cpu;

    #[test]
    fn a_rival_on_the_same_core_shows_as_queueing_and_not_as_running() {
        let core = cpu::cores().unwrap()[0][0];
        cpu::confine(&[core]).unwrap();
        let account = KernelAccount::of_this_thread().unwrap();
        let is_over = AtomicBool::new(false);
        let (began, running, queueing) = (monotonic(), account.running(), account.queueing());
        let rivals_time = std::thread::scope(|scope| {
            let rival = scope.spawn(|| {
                while thread_time().unwrap() < Nanos::millis(20) {}
                is_over.store(true, Ordering::Relaxed);
                thread_time().unwrap()
            });
            while !is_over.load(Ordering::Relaxed) {
                std::hint::spin_loop();
            }
            rival.join().unwrap()
        });
        let off_core = (monotonic() - began).saturating_sub(account.running() - running);
        assert!(off_core >= Nanos(rivals_time.0 * 9 / 10), "{off_core}");
        assert!(account.queueing() - queueing >= Nanos(rivals_time.0 * 9 / 10));
    }
}

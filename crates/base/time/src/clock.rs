use std::cell::Cell;
use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use crate::{Effort, Instant, Nanos};

/// The measured path's only source of time, and its only way to wait.
pub trait Clock {
    /// The monotonic clock.
    fn now(&self) -> Instant;

    /// The time since 1970, for timestamps inside messages. Nothing is measured with it.
    fn wall(&self) -> Duration;

    /// The reading of the monotonic clock at a recent time since 1970, such as the kernel's stamp on
    /// a frame. A pause between the two readings that it takes can only make the result later.
    fn monotonic_at(&self, wall: Duration) -> Instant {
        let age = Nanos::from(self.wall().saturating_sub(wall));
        self.now() - age
    }

    /// The time since 1970 at a recent reading of the monotonic clock, without the cost of another.
    fn wall_at(&self, now: Instant) -> Duration {
        let _ = now;
        self.wall()
    }

    /// Between two messages: prepares for that.
    fn tend(&self, now: Instant) {
        let _ = now;
    }

    /// Returns at `until`, or when `readable` has input, or earlier.
    fn wait(&self, until: Instant, readable: Option<BorrowedFd<'_>>) -> io::Result<()>;

    /// Lets any other thread on this core run, and returns at once if there is none.
    fn give_way(&self);

    /// Whether it wants to be told of work, so that it can make it take another processor's time.
    fn emulates(&self) -> bool {
        false
    }

    /// Is told that work which began at `began` is done. Returns once the processor that it emulates
    /// would have finished, with the time then.
    fn finish_work(&self, effort: Effort, began: Instant) -> Instant {
        let _ = (effort, began);
        self.now()
    }
}

/// A clock for tests, which moves only when it is read, waited on or advanced.
#[derive(Debug, Default)]
pub struct VirtualClock {
    now: Cell<Instant>,
    step: Nanos,
}

impl VirtualClock {
    /// A clock that each reading advances by `step`, so that a spin loop ends.
    pub fn stepping(step: Nanos) -> Self {
        Self { now: Cell::default(), step }
    }

    /// Lets `time` pass.
    pub fn advance(&self, time: Nanos) {
        self.now.set(self.now.get() + time);
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Instant {
        self.advance(self.step);
        self.now.get()
    }

    fn wall(&self) -> Duration {
        Duration::from_secs(1_700_000_000) + Duration::from_nanos(self.now.get().0)
    }

    fn wait(&self, until: Instant, _: Option<BorrowedFd<'_>>) -> io::Result<()> {
        self.now.set(self.now.get().max(until));
        Ok(())
    }

    fn give_way(&self) {
        self.advance(Nanos::micros(50));
    }
}

/// The kernel's account of the calling thread's time.
pub trait ThreadAccount {
    /// How long the thread has run.
    fn running(&self) -> Nanos;

    /// How long it has been ready to run and has waited for a core.
    fn queueing(&self) -> Nanos;
}

//! Extra work that is planted in one message out of fifty.

use std::io;

use triptime_measure::Nanos;
use triptime_sys::clock::thread_time;

const ONE_IN: u64 = 50;

pub(crate) struct Slowness {
    work: Nanos,
    messages: u64,
}

impl Slowness {
    pub(crate) fn new(work: Nanos) -> Self {
        Self { work, messages: 0 }
    }

    /// Counts a message, and works on every fiftieth. The work is processor time, so that a stall in
    /// the middle of it does not shorten it.
    pub(crate) fn strike_now_and_then(&mut self) -> io::Result<()> {
        self.messages += 1;
        if self.messages.is_multiple_of(ONE_IN) {
            let until = thread_time()? + self.work;
            while thread_time()? < until {}
        }
        Ok(())
    }
}

use serde::{Deserialize, Serialize};

use crate::Nanos;

/// How long one end was busy, with how many messages, and how the host treated it when it was not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Load {
    busy: Nanos,
    longest: Nanos,
    messages: u64,
    background: Nanos,
    stall: Nanos,
    /// Processor time: of the measured thread, of a stack's own threads, and of keeping to a due time.
    own: Nanos,
    elsewhere: Nanos,
    pacing: Nanos,
}

impl Load {
    /// Adds a stretch of work.
    pub fn add_work(&mut self, time: Nanos) {
        self.busy += time;
        self.longest = self.longest.max(time);
    }

    /// Adds work that gives way to messages when they come fast, such as a retransmission.
    pub fn add_background(&mut self, time: Nanos) {
        self.background += time;
    }

    /// All work for each message, at the rate that it was given.
    pub fn work_per_message(&self) -> Nanos {
        Nanos((self.busy + self.background).0 / self.messages.max(1))
    }

    /// Adds a stretch that a blocking publisher spun, only to be punctual.
    pub fn add_pacing(&mut self, time: Nanos) {
        self.pacing += time;
    }

    /// Sets the block's processor time: the measured thread's, and that of a stack's own threads.
    pub fn set_processor_time(&mut self, [own, elsewhere]: [Nanos; 2]) {
        (self.own, self.elsewhere) = (own, elsewhere);
    }

    /// The second of those.
    pub fn elsewhere(&self) -> Nanos {
        self.elsewhere
    }

    /// All of that, less the pacing.
    pub fn processor_time(&self) -> Nanos {
        self.pacing.until(self.own) + self.elsewhere
    }

    /// Adds a time for which the end had nothing to do, wanted to run, and did not.
    pub fn add_stall(&mut self, time: Nanos) {
        self.stall = self.stall.max(time);
    }

    /// The longest of those. No transport or scheme has a part in it.
    pub fn longest_stall(&self) -> Nanos {
        self.stall
    }

    /// Adds a later block's.
    pub fn merge(&mut self, later: Self) {
        self.busy += later.busy;
        self.background += later.background;
        self.messages += later.messages;
        self.own += later.own;
        self.elsewhere += later.elsewhere;
        self.pacing += later.pacing;
        (self.longest, self.stall) = (self.longest.max(later.longest), self.stall.max(later.stall));
    }

    /// Counts a message.
    pub fn add_message(&mut self) {
        self.messages += 1;
    }

    /// How many there were, untimed ones included.
    pub fn messages(&self) -> u64 {
        self.messages
    }

    /// The messages a second that would keep this end busy all the time. The longest stretch is
    /// left out, so that one stall of the host does not pass for overload.
    pub fn capacity(&self) -> Option<f64> {
        let busy = self.busy - self.longest;
        (self.messages > 1 && busy > Nanos(0))
            .then(|| (self.messages - 1) as f64 * 1e9 / busy.0 as f64)
    }
}

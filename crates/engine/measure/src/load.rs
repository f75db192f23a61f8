use serde::{Deserialize, Serialize};

use crate::Nanos;

/// How long one end was busy, and with how many messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Load {
    busy: Nanos,
    /// The part of `busy` in which a publisher made and sent messages, and waited for nothing.
    sending: Nanos,
    longest: Nanos,
    messages: u64,
    background: Nanos,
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

    /// Marks some of that work as the sending of a message.
    pub fn add_sending(&mut self, time: Nanos) {
        self.sending += time;
    }

    /// Adds work that gives way to messages when they come fast, such as a retransmission.
    pub fn add_background(&mut self, time: Nanos) {
        self.background += time;
    }

    /// All work for each message, at the rate that it was given.
    pub fn work_per_message(&self) -> Nanos {
        Nanos((self.busy + self.background).0 / self.messages.max(1))
    }

    /// Adds time that a blocking end ran only for the instrument's sake: to be punctual, or to read
    /// the kernel's account of it.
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
        self.own.saturating_sub(self.pacing) + self.elsewhere
    }

    /// Adds a later block's.
    pub fn merge(&mut self, later: Self) {
        self.busy += later.busy;
        self.sending += later.sending;
        self.background += later.background;
        self.messages += later.messages;
        self.own += later.own;
        self.elsewhere += later.elsewhere;
        self.pacing += later.pacing;
        self.longest = self.longest.max(later.longest);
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

    /// The share of its time that this end needs at `rate` messages a second, after running for
    /// so long. An end that has had time to spare needs what it took, even if it was kept from
    /// sending for a part of that time. But a publisher never needs less than sending alone takes.
    pub fn share_over(&self, lasted: Nanos, rate: f64) -> f64 {
        let taken = self.busy.0 as f64 / lasted.0.max(1) as f64;
        let sending = self.sending.saturating_sub(self.longest).0 as f64 / 1e9;
        let for_sending = rate * sending / self.messages.max(1) as f64;
        let needed =
            self.capacity().filter(|_| taken > 0.9).map_or(taken, |capacity| rate / capacity);
        needed.max(for_sending)
    }
}

/// The share of its time that each part of a cell needs for the cell's rate. Above 1, a backlog grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    /// That of the busier end.
    pub ends: f64,
    /// That of the busiest emulated line.
    pub line: f64,
    /// That of the gateways or bumps, which share one core.
    pub path: f64,
}

impl Workload {
    /// That of the busiest part.
    pub fn highest(&self) -> f64 {
        self.ends.max(self.line).max(self.path)
    }

    /// The higher of the two for each part.
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self {
            ends: self.ends.max(other.ends),
            line: self.line.max(other.line),
            path: self.path.max(other.path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A publisher that has sent 200 messages, each in this time.
    fn after_sending(each: Nanos) -> Load {
        let mut load = Load::default();
        for _ in 0..200 {
            load.add_message();
            load.add_work(each);
            load.add_sending(each);
        }
        load
    }

    #[test]
    fn a_publisher_that_is_too_slow_is_overloaded_even_if_a_busy_host_took_much_of_its_time() {
        let share = after_sending(Nanos::millis(10)).share_over(Nanos::seconds(4), 1000.0);
        assert!((9.9..=10.0).contains(&share), "{share}");
    }

    #[test]
    fn a_publisher_that_waited_through_an_outage_is_not_overloaded() {
        let mut load = after_sending(Nanos::micros(10));
        (0..3000).for_each(|_| load.add_work(Nanos::millis(1)));
        let share = load.share_over(Nanos::seconds(4), 1000.0);
        assert!((0.75..0.76).contains(&share), "{share}");
    }
}

//! What a cell puts on the wire, as far as that is known before it runs.

use triptime_framing::packet::Packet;
use triptime_measure::Nanos;

/// Packets of one size at a steady rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flow {
    /// The longest of them.
    pub packet: Packet,
    /// How many there are each second.
    pub per_second: f64,
}

/// What goes from a cell's publisher towards a subscriber.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Traffic {
    /// The packets of one message, each at its longest. It is empty if they are not known.
    pub message: Vec<Packet>,
    /// If each message is sent again and again until the next one.
    pub repeats: Option<Repeats>,
    /// Other traffic, whose load does not follow `rate`.
    pub background: Vec<Flow>,
}

/// Retransmissions whose gaps double, as those of GOOSE do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeats {
    /// From a message to its first retransmission.
    pub min_time: Nanos,
    /// The gap at which they stop doubling.
    pub max_time: Nanos,
}

impl Repeats {
    /// How often a message is sent in all, if the next one follows it after `period`.
    pub fn sendings(self, period: Nanos) -> u64 {
        let (mut count, mut gap, mut left) = (1, self.min_time, period);
        while gap < left && gap < self.max_time {
            count += 1;
            left = left - gap;
            gap = (gap + gap).min(self.max_time);
        }
        count + if gap < left { (left.0 - 1) / gap.0 } else { 0 }
    }

    /// The highest rate of messages up to which every rate needs at most so many sendings a second.
    /// Slower messages leave room for more retransmissions, so a rate can fail below one that holds.
    pub fn highest_rate(self, sendings_a_second: f64) -> f64 {
        const SLOWEST: f64 = 0.01;
        const STEP: f64 = 1.001;
        let fits = |&rate: &f64| {
            rate * self.sendings(Nanos((1e9 / rate) as u64)) as f64 <= sendings_a_second
        };
        let rates = std::iter::successors(Some(SLOWEST), |rate| Some(rate * STEP));
        let repeated = rates.take_while(|rate| 1e9 / rate > self.min_time.0 as f64 / STEP);
        match repeated.clone().position(|rate| !fits(&rate)) {
            Some(first_too_high) => repeated.take(first_too_high).last().unwrap_or(0.0),
            None => sendings_a_second,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: Repeats = Repeats { min_time: Nanos::millis(2), max_time: Nanos::seconds(1) };

    #[test]
    fn a_message_is_repeated_until_the_next_one_is_due() {
        let periods = [1, 2, 3, 6, 7, 20, 1022, 1023, 3500].map(Nanos::millis);
        assert_eq!(periods.map(|period| USUAL.sendings(period)), [1, 1, 2, 2, 3, 4, 9, 10, 12]);
    }

    #[test]
    fn a_line_that_carries_149_frames_a_second_holds_far_fewer_events() {
        // Just under 33.3 events a second, each is sent five times.
        assert!((29.7..=29.8).contains(&USUAL.highest_rate(149.0)));
        assert_eq!(USUAL.highest_rate(5000.0), 5000.0);
        assert_eq!(USUAL.highest_rate(0.5), 0.0);
    }
}

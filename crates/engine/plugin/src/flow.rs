//! What a cell puts on the wire, as far as that is known before it runs.

use triptime_framing::packet::Packet;
use triptime_measure::Nanos;

/// One stream of packets from a cell's publisher towards its subscribers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flow {
    /// The longest of its packets.
    pub packet: Packet,
    /// When it sends a new packet.
    pub timing: Timing,
    /// Its retransmissions, if it sends each packet again and again until the next one.
    pub repeats: Option<Repeats>,
}

impl Flow {
    /// A flow that sends one packet, once, for each measured message.
    pub fn measured(packet: Packet) -> Self {
        Self { packet, timing: Timing::Measured, repeats: None }
    }

    /// The most that it sends on average, if the cell has `rate` messages a second.
    pub fn most_sent(&self, rate: f64) -> PacketRate {
        let rate = self.timing.own_rate().unwrap_or(rate);
        let per_second = self.repeats.map_or(rate, |repeats| repeats.most_a_second(rate));
        PacketRate { packet: self.packet, per_second }
    }
}

/// When a flow sends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    /// With each measured message. The message has arrived when the packets of all such flows have.
    Measured,
    /// Just before each measured message. Its packets are not timed.
    Coincident,
    /// Once in each period of this length.
    Periodic(Nanos),
    /// At random times, with so many packets a second on average.
    Random(f64),
}

impl Timing {
    /// The packets a second of a background flow, which does not follow the cell's `rate`.
    pub fn own_rate(self) -> Option<f64> {
        match self {
            Self::Measured | Self::Coincident => None,
            Self::Periodic(period) => Some(1e9 / period.0 as f64),
            Self::Random(rate) => Some(rate),
        }
    }
}

/// Packets of one size at a steady rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PacketRate {
    /// The longest of them.
    pub packet: Packet,
    /// How many there are each second.
    pub per_second: f64,
}

/// Retransmissions whose gaps double, as those of GOOSE do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Repeats {
    /// From a message to its first retransmission.
    pub min_time: Nanos,
    /// The gap at which they stop doubling.
    pub max_time: Nanos,
}

impl Repeats {
    /// How long after a message each of its retransmissions is sent. The series has no end.
    pub fn times(self) -> impl Iterator<Item = Nanos> {
        let gaps = std::iter::successors(Some(self.min_time), move |&gap| {
            Some((gap + gap).min(self.max_time))
        });
        gaps.scan(Nanos(0), |time, gap| {
            *time += gap;
            Some(*time)
        })
    }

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

    /// The rates at which the last retransmission of a message only just fits before the next message,
    /// in rising order. The load is higher there than at somewhat faster rates. Each sending takes `work`.
    pub fn peaks(self, work: Nanos) -> Vec<f64> {
        const ROOM: f64 = 1.02;
        let gaps = std::iter::successors(Some(self.min_time), |&gap| Some(gap + gap));
        let gaps = gaps.take_while(|&gap| Nanos(0) < gap && gap <= self.max_time);
        let periods = gaps.scan(Nanos(0), |period, gap| {
            *period += gap + work;
            Some(*period)
        });
        let mut rates = Vec::from_iter(periods.map(|period| 1e9 / (period.0 as f64 * ROOM)));
        rates.reverse();
        rates
    }

    /// The most sendings a second for `rate` messages a second, at any spacing.
    fn most_a_second(self, rate: f64) -> f64 {
        // Jitter can make a period half as long again.
        let period = 1.5e9 / rate;
        let [least, most] = [self.min_time, self.max_time].map(|gap| gap.0 as f64);
        rate * (1.0 + (period.min(2.0 * most) / least + 1.0).log2().floor()) + 1e9 / most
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
    fn at_each_peak_one_more_retransmission_fits_than_a_little_above_it() {
        let sendings = |rate: f64| USUAL.sendings(Nanos((1e9 / rate) as u64));
        let peaks = USUAL.peaks(Nanos(0));
        assert_eq!(
            Vec::from_iter(peaks.iter().map(|&rate| sendings(rate))),
            [10, 9, 8, 7, 6, 5, 4, 3, 2]
        );
        assert!(peaks.iter().all(|&rate| sendings(1.03 * rate) == sendings(rate) - 1));
    }

    #[test]
    fn a_line_that_carries_149_frames_a_second_holds_far_fewer_events() {
        // Just under 33.3 events a second, each is sent five times.
        assert!((29.7..=29.8).contains(&USUAL.highest_rate(149.0)));
        assert_eq!(USUAL.highest_rate(5000.0), 5000.0);
        assert_eq!(USUAL.highest_rate(0.5), 0.0);
    }
}

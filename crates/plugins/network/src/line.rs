//! One direction of a link: priority queues, a transmitter and a distance. Once they are through
//! the transmitter, frames keep their order.

use std::collections::VecDeque;
use std::io::Read;

use triptime_framing::ethernet::{Frame, MAX_FRAME, MIN_FRAME};
use triptime_framing::queue::{PriorityQueues, TrafficClass};
use triptime_measure::{Instant, Nanos};
use triptime_plugin::{BitRate, FRAMING};

use crate::history::{Demand, Drops};
use crate::luck::{Fate, Luck, Odds};

/// What one line can hold on its way: 100 Mbit/s for 600 ms.
const MOST_OCTETS: usize = 8 << 20;
const MOST_FRAMES: usize = 1 << 16;
/// In all its queues together.
const MOST_WAITING: usize = 1 << 14;
/// Room for what MACsec adds to a full frame.
const BUFFER: usize = MAX_FRAME + 64;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Properties {
    pub(crate) delay: Nanos,
    pub(crate) rate: Option<BitRate>,
    /// How many frames of each priority may wait for the transmitter.
    pub(crate) queue: usize,
}

impl Properties {
    pub(crate) fn serialization(&self, frame_len: usize) -> Nanos {
        self.rate.map_or(Nanos(0), |rate| rate.time_for(frame_len.max(MIN_FRAME) + FRAMING))
    }
}

/// A frame in a queue, with what chance has in store for it.
struct Waiting {
    frame: Vec<u8>,
    arrival: Instant,
    fate: Fate,
}

pub(crate) struct Line {
    properties: Properties,
    odds: Odds,
    luck: Option<Luck>,
    queues: PriorityQueues<Waiting>,
    /// Room for the frames that wait in those.
    spare_buffers: Vec<Vec<u8>>,
    /// Each frame's time of release and its size.
    held: VecDeque<(Instant, usize)>,
    octets: VecDeque<u8>,
    pub(crate) offered: u64,
    pub(crate) lost: Drops,
    pub(crate) overflowed: Drops,
    /// Frames that a real line would have carried, and this one had no memory for.
    pub(crate) own_drops: u64,
    pub(crate) demand: Demand,
}

impl Line {
    pub(crate) fn new(properties: Properties, odds: Odds) -> Self {
        // Filled once, so that no page is touched for the first time with a frame waiting.
        let (mut held, mut octets) = (
            VecDeque::from(vec![(Instant(1), 1); MOST_FRAMES]),
            VecDeque::from(vec![1; MOST_OCTETS]),
        );
        held.clear();
        octets.clear();
        let most_waiting = properties.rate.map_or(0, |_| properties.queue * TrafficClass::COUNT);
        Self {
            properties,
            odds,
            luck: None,
            queues: PriorityQueues::reserved(properties.queue),
            spare_buffers: vec![vec![1; BUFFER]; most_waiting.min(MOST_WAITING) + 1],
            held,
            octets,
            offered: 0,
            lost: Drops::new(),
            overflowed: Drops::new(),
            own_drops: 0,
            demand: Demand::new(),
        }
    }

    /// Begins to count again. Without a seed nothing is left to chance.
    pub(crate) fn begin(&mut self, seed: Option<u64>) {
        self.luck = seed.map(|seed| Luck::new(self.odds.clone(), seed));
        (self.offered, self.own_drops) = (0, 0);
        self.lost.clear();
        self.overflowed.clear();
        self.demand.clear();
    }

    /// Forgets the frames on their way.
    pub(crate) fn clear(&mut self) {
        self.queues.clear(|waiting| self.spare_buffers.push(waiting.frame));
        self.held.clear();
        self.octets.clear();
    }

    pub(crate) fn offer(&mut self, arrival: Instant, frame: &[u8]) {
        let serialization = self.properties.serialization(frame.len());
        // Drawn for every frame, so that a frame's luck depends on its number alone.
        let fate = self.luck.as_mut().map(Luck::draw).unwrap_or_default();
        self.offered += 1;
        self.demand.add(arrival, serialization);

        self.transmit_until(arrival);
        let Some(mut buffer) = self.spare_buffers.pop() else {
            self.own_drops += 1;
            return;
        };
        frame.clone_into(&mut buffer);
        let class = Frame::decode(frame)
            .map_or(TrafficClass::of_priority(0), |frame| TrafficClass::of_frame(&frame));
        let waiting = Waiting { frame: buffer, arrival, fate };
        if let Err(refused) = self.queues.offer(arrival, class, waiting) {
            self.spare_buffers.push(refused.frame);
            self.overflowed.add(arrival);
        }
        self.transmit_until(arrival);
    }

    /// Lets the transmitter take each frame whose turn comes by `time`. Every frame that arrived
    /// before then must have been offered, since it may be more urgent. Returns whether it took any.
    pub(crate) fn transmit_until(&mut self, time: Instant) -> bool {
        let (properties, mut has_taken) = (self.properties, false);
        let duration = |waiting: &Waiting, _| properties.serialization(waiting.frame.len());
        while let Some((waiting, turn)) = self.queues.start_next(time, duration) {
            let Waiting { frame, arrival, fate: Fate { is_lost, extra_delay } } = waiting;
            // A frame that is lost on the way has still taken the transmitter's time.
            if is_lost {
                self.lost.add(arrival);
            } else if self.held.len() == MOST_FRAMES
                || self.octets.len() + frame.len() > MOST_OCTETS
            {
                self.own_drops += 1;
            } else {
                let behind = self.held.back().map_or(Instant::ORIGIN, |&(release, _)| release);
                self.held.push_back((
                    (turn.end + properties.delay + extra_delay).max(behind),
                    frame.len(),
                ));
                self.octets.extend(&frame);
            }
            self.spare_buffers.push(frame);
            has_taken = true;
        }
        has_taken
    }

    /// When the next frame is to be released. For a frame that is still in a queue, it is earlier.
    pub(crate) fn next_release(&self) -> Option<Instant> {
        let of_queues = || Some(self.queues.next_start()? + self.properties.delay);
        self.held.front().map(|&(release, _)| release).or_else(of_queues)
    }

    /// Moves the next frame to `frame` if its time has come, and returns that time.
    pub(crate) fn release(&mut self, now: Instant, frame: &mut Vec<u8>) -> Option<Instant> {
        let (due, size) = self.held.pop_front_if(|(due, _)| *due <= now)?;
        frame.resize(size, 0);
        self.octets.read_exact(frame).ok()?;
        Some(due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::luck::Loss;

    const PLAIN: Properties = Properties { delay: Nanos(0), rate: None, queue: 2 };
    const TWO_MBIT: Option<BitRate> = Some(BitRate(2_000_000));

    /// Offers frames of `size` at these microseconds. Returns the line, and each frame's number
    /// with its time of release.
    fn carry(
        properties: Properties,
        chance: Option<(Odds, u64)>,
        size: usize,
        arrivals: impl IntoIterator<Item = u64>,
    ) -> (Line, Vec<(u8, Instant)>) {
        let (odds, seed) = chance.unzip();
        let (mut line, mut frame) = (Line::new(properties, odds.unwrap_or_default()), Vec::new());
        line.begin(seed);
        for (number, arrival) in arrivals.into_iter().enumerate() {
            line.offer(Instant::micros(arrival), &vec![number as u8; size]);
        }
        let mut released = Vec::new();
        line.transmit_until(Instant::NEVER);
        while let Some(due) = line.next_release() {
            assert_eq!(line.release(due - Nanos(1), &mut frame), None);
            assert_eq!(line.release(due, &mut frame), Some(due));
            assert_eq!(frame, vec![frame[0]; size]);
            released.push((frame[0], due));
        }
        (line, released)
    }

    #[test]
    fn a_lone_frame_pays_its_serialization_and_then_the_delay() {
        let slow = Properties { delay: Nanos::micros(500), rate: TWO_MBIT, ..PLAIN };
        assert_eq!(carry(slow, None, 1500, [100]).1, [(0, Instant::micros(100 + 6096 + 500))]);
        assert_eq!(carry(slow, None, 20, [100]).1, [(0, Instant::micros(100 + 336 + 500))]);
    }

    #[test]
    fn a_burst_queues_behind_the_transmitter_until_the_queue_is_full() {
        let (line, released) =
            carry(Properties { rate: TWO_MBIT, ..PLAIN }, None, 226, [1, 1, 1, 1, 1001, 9000]);
        let expected = [(0, 1001), (1, 2001), (2, 3001), (4, 4001), (5, 10_000)];
        assert_eq!(released, expected.map(|(number, micros)| (number, Instant::micros(micros))));
        assert_eq!(
            [line.overflowed.since(Instant::ORIGIN), line.overflowed.since(Instant::micros(2))],
            [1, 0]
        );
        assert_eq!(line.demand.share(&(Instant::ORIGIN..Instant::micros(2500))), 2.0);
    }

    #[test]
    fn a_trip_waits_only_for_the_frame_that_is_on_the_line() {
        let mut line = Line::new(Properties { rate: TWO_MBIT, ..PLAIN }, Odds::default());
        for (arrival, priority) in [(0, 0), (1, 0), (2, 0), (3, 4)] {
            let mut frame = vec![priority; 226];
            frame[12..16].copy_from_slice(&[0x81, 0x00, priority << 5, 0]);
            line.offer(Instant::micros(arrival), &frame);
        }
        line.transmit_until(Instant::NEVER);
        let mut frame = Vec::new();
        let released =
            std::iter::from_fn(|| Some((line.release(Instant::NEVER, &mut frame)?, frame[0])));
        let expected = [(1, 0), (2, 4), (3, 0), (4, 0)]
            .map(|(end, priority)| (Instant::millis(end), priority));
        assert_eq!(Vec::from_iter(released), expected);
    }

    #[test]
    fn without_a_rate_nothing_queues() {
        let (line, released) =
            carry(Properties { delay: Nanos::millis(1), ..PLAIN }, None, 1500, [7; 50]);
        assert_eq!(
            (released.len(), released[49].1, line.overflowed.since(Instant::ORIGIN)),
            (50, Instant::micros(1007), 0)
        );
    }

    #[test]
    fn loss_follows_the_seed_and_every_frame_is_accounted_for() {
        let lossy = Odds { loss: Loss { share: 0.1, burst: None }, ..Odds::default() };
        let run = |seed| carry(PLAIN, Some((lossy.clone(), seed)), 60, 1..=10_000);
        let (mut line, released) = run(1);
        assert_eq!(released.len() as u64 + line.lost.since(Instant::ORIGIN), line.offered);
        assert!((8900..9100).contains(&released.len()), "{}", released.len());
        assert!(released == run(1).1 && released != run(2).1);

        line.begin(None);
        (0..100).for_each(|_| line.offer(Instant::seconds(1), &[0; 60]));
        assert_eq!(line.lost.since(Instant::ORIGIN), 0);
    }

    #[test]
    fn jitter_only_ever_adds_and_keeps_the_order() {
        let distant = Properties { delay: Nanos::micros(500), ..PLAIN };
        let jittery = Some((Odds { jitter: Nanos::micros(200), ..Odds::default() }, 1));
        let sparse = carry(distant, jittery.clone(), 60, (1..=250).map(|count| count * 1000)).1;
        let extra: Vec<_> = sparse
            .iter()
            .map(|&(number, due)| due.0 / 1000 - (u64::from(number) + 1) * 1000 - 500)
            .collect();
        assert!(
            extra.iter().all(|&delay| delay <= 200)
                && (90..110).contains(&(extra.iter().sum::<u64>() / 250))
        );
        let dense = carry(distant, jittery, 60, 1..=250).1;
        assert!(dense.is_sorted_by(|a, b| a.0 < b.0 && a.1 <= b.1));
    }

    #[test]
    fn what_its_memory_cannot_hold_is_not_passed_off_as_the_links_loss() {
        let (line, released) =
            carry(Properties { delay: Nanos::seconds(1), ..PLAIN }, None, 1024, 1..=9000);
        assert_eq!(
            (released.len(), line.own_drops, line.lost.since(Instant::ORIGIN)),
            (8192, 808, 0)
        );
    }
}

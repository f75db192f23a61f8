//! The strict-priority queues of IEEE 802.1Q. They are handed the time, so the emulated link, a
//! relay's emulated port and a prediction all use this one model.

use std::collections::VecDeque;
use std::ops::Range;

use triptime_time::{Instant, Nanos};

use crate::ethernet::Frame;

/// One of a port's eight queues. A frame in a greater one is sent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TrafficClass(u8);

impl TrafficClass {
    /// How many there are.
    pub const COUNT: usize = 8;

    /// The queue for an 802.1Q priority. Priority 1 is for background traffic, and goes below the
    /// priority 0 of untagged frames (IEEE 802.1Q, Table 8-5).
    pub fn of_priority(priority: u8) -> Self {
        Self(match priority % 8 {
            0 => 1,
            1 => 0,
            higher => higher,
        })
    }

    /// The queue for a frame, by what a switch without any key can read: the priority in its tag,
    /// or else the three highest bits of its DSCP.
    pub fn of_frame(frame: &Frame<'_>) -> Self {
        Self::of_priority(match (frame.header.vlan, frame.body) {
            (Some(tag), _) => tag.priority(),
            (None, [0x08, 0x00, _, type_of_service, ..]) => type_of_service >> 5,
            (None, [0x86, 0xdd, version_and_class, ..]) => (version_and_class & 0x0f) >> 1,
            (None, _) => 0,
        })
    }

    /// The queue for a piece of work in front of a processor, which has only two.
    pub fn of_work(goes_first: bool) -> Self {
        Self(goes_first.into())
    }

    /// Its place among the queues, from 0 for the lowest.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// Queues in front of something that serves one item at a time, and never interrupts one.
///
/// Before each [`offer`](Self::offer), the caller starts every item whose turn has come by then. So an
/// item that finds the server idle starts at once, even if a more urgent one arrives in the same instant.
pub struct PriorityQueues<T> {
    waiting: [VecDeque<T>; TrafficClass::COUNT],
    /// One bit for each queue that is not empty.
    occupied: u8,
    /// How many items may wait in each queue.
    limit: usize,
    free_at: Instant,
}

impl<T> PriorityQueues<T> {
    /// Empty queues, in each of which `limit` items may wait.
    pub fn new(limit: usize) -> Self {
        Self { waiting: Default::default(), occupied: 0, limit, free_at: Instant::ORIGIN }
    }

    /// Such queues with all their memory, for a thread that must not allocate.
    pub fn reserved(limit: usize) -> Self {
        let waiting = std::array::from_fn(|_| VecDeque::with_capacity(limit + 1));
        Self { waiting, ..Self::new(limit) }
    }

    /// Takes an item that arrives at this time, or gives it back if its queue is full.
    pub fn offer(&mut self, arrival: Instant, class: TrafficClass, item: T) -> Result<(), T> {
        let queue = &mut self.waiting[class.index()];
        if self.occupied == 0 && self.free_at <= arrival {
            self.free_at = arrival;
        } else if queue.len() >= self.limit {
            return Err(item);
        }
        queue.push_back(item);
        self.occupied |= 1 << class.index();
        Ok(())
    }

    /// When the next item's turn comes, if any is waiting.
    pub fn next_start(&self) -> Option<Instant> {
        (self.occupied != 0).then_some(self.free_at)
    }

    /// Starts the most urgent item, if its turn comes no later than `by`. `duration` is told the
    /// item and its start. Returns the item, and the time for which it has the server.
    pub fn start_next(
        &mut self,
        by: Instant,
        duration: impl FnOnce(&T, Instant) -> Nanos,
    ) -> Option<(T, Range<Instant>)> {
        let start = self.next_start().filter(|&start| start <= by)?;
        let item = self.take_most_urgent()?;
        self.free_at = start + duration(&item, start);
        Some((item, start..self.free_at))
    }

    /// Takes the most urgent item out, without giving it any of the server's time.
    pub fn take_most_urgent(&mut self) -> Option<T> {
        let index = self.occupied.checked_ilog2()?;
        let queue = &mut self.waiting[index as usize];
        let item = queue.pop_front();
        if queue.is_empty() {
            self.occupied &= !(1 << index);
        }
        item
    }

    /// Makes the server idle, and hands each waiting item to `discard`.
    pub fn clear(&mut self, discard: impl FnMut(T)) {
        std::iter::from_fn(|| self.take_most_urgent()).for_each(discard);
        self.free_at = Instant::ORIGIN;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each item is its arrival, its priority and its duration. Returns each item's number with its
    /// end, in the order of service.
    fn serve(limit: usize, items: &[(u64, u8, u64)]) -> Vec<(usize, u64)> {
        let (mut queues, mut served) = (PriorityQueues::<usize>::new(limit), Vec::new());
        let mut start_by = |queues: &mut PriorityQueues<usize>, time| {
            while let Some((item, turn)) = queues.start_next(time, |&item, _| Nanos(items[item].2))
            {
                served.push((item, turn.end.0));
            }
        };
        for (number, &(arrival, priority, _)) in items.iter().enumerate() {
            start_by(&mut queues, Instant(arrival));
            queues.offer(Instant(arrival), TrafficClass::of_priority(priority), number).ok();
        }
        start_by(&mut queues, Instant::NEVER);
        served
    }

    #[test]
    fn an_urgent_frame_overtakes_those_that_wait_but_not_the_one_on_the_line() {
        let served = serve(9, &[(0, 0, 100), (1, 1, 100), (2, 0, 100), (3, 4, 10), (4, 7, 10)]);
        assert_eq!(served, [(0, 100), (4, 110), (3, 120), (2, 220), (1, 320)]);
    }

    #[test]
    fn a_full_queue_drops_only_its_own_frames() {
        let served = serve(1, &[(0, 0, 100), (1, 0, 100), (2, 0, 100), (3, 4, 10), (500, 0, 1)]);
        assert_eq!(served, [(0, 100), (3, 110), (1, 210), (4, 501)]);
        assert_eq!(serve(0, &[(0, 4, 10), (9, 7, 10), (10, 0, 10)]), [(0, 10), (2, 20)]);
    }

    #[test]
    fn a_frames_class_comes_from_its_tag_or_else_from_its_dscp() {
        let class = |after_addresses: &[u8]| {
            let frame = [&[2; 12], after_addresses, &[0; 40]].concat();
            TrafficClass::of_frame(&Frame::decode(&frame).unwrap())
        };
        let expedited = 46 << 2;
        let cases: [(&[u8], u8); 5] = [
            (&[0x81, 0x00, 0xc0, 0x05, 0x08, 0x00, 0x45, expedited], 6),
            (&[0x08, 0x00, 0x45, expedited], 5),
            (&[0x86, 0xdd, 0x60 | expedited >> 4, expedited << 4], 5),
            (&[0x88, 0xb8], 0),
            // MACsec, with a tag of priority 4 inside it.
            (&[0x88, 0xe5, 0x20, 0, 0, 0, 0, 1, 0x81, 0x00, 0x80], 0),
        ];
        for (octets, priority) in cases {
            assert_eq!(class(octets), TrafficClass::of_priority(priority), "{octets:x?}");
        }
    }
}

//! What a line remembers of a block. Which part of it was timed is only known afterwards.

use std::ops::Range;

use triptime_measure::{Instant, Nanos};

/// Several times the frames that priming sends.
const MOST_POINTS: usize = 1 << 14;

/// A count of frames that can leave out the first few.
pub(crate) struct Drops {
    count: u64,
    early: Vec<Instant>,
}

impl Drops {
    pub(crate) fn new() -> Self {
        Self { count: 0, early: Vec::with_capacity(MOST_POINTS) }
    }

    pub(crate) fn clear(&mut self) {
        self.count = 0;
        self.early.clear();
    }

    pub(crate) fn add(&mut self, arrival: Instant) {
        self.count += 1;
        if self.early.len() < MOST_POINTS {
            self.early.push(arrival);
        }
    }

    pub(crate) fn since(&self, time: Instant) -> u64 {
        self.count - self.early.iter().filter(|&&arrival| arrival < time).count() as u64
    }
}

/// The line's time that frames have asked for, against their arrival. A long block keeps every
/// second point, then every fourth, and so on.
pub(crate) struct Demand {
    /// An arrival, and all that was asked for before it.
    points: Vec<(Instant, Nanos)>,
    total: Nanos,
    frames: u64,
    stride: u64,
}

impl Demand {
    pub(crate) fn new() -> Self {
        Self { points: Vec::with_capacity(MOST_POINTS), total: Nanos(0), frames: 0, stride: 1 }
    }

    pub(crate) fn clear(&mut self) {
        self.points.clear();
        (self.total, self.frames, self.stride) = (Nanos(0), 0, 1);
    }

    pub(crate) fn add(&mut self, arrival: Instant, time: Nanos) {
        if self.points.len() == MOST_POINTS {
            let mut keep = false;
            self.points.retain(|_| {
                keep = !keep;
                keep
            });
            self.stride *= 2;
        }
        if self.frames.is_multiple_of(self.stride) {
            self.points.push((arrival, self.total));
        }
        (self.total, self.frames) = (self.total + time, self.frames + 1);
    }

    /// What was asked for within `window`, as a share of it.
    pub(crate) fn share(&self, window: &Range<Instant>) -> f64 {
        let before = |time| {
            self.points
                .iter()
                .find(|(arrival, _)| *arrival >= time)
                .map_or(self.total, |point| point.1)
        };
        let asked = before(window.end) - before(window.start);
        if window.is_empty() { 0.0 } else { asked.0 as f64 / (window.end - window.start).0 as f64 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_leaves_out_what_came_before_and_after_however_long_the_block() {
        for frames in [10, 1_000_000] {
            let mut demand = Demand::new();
            for frame in 0..3 * frames {
                let is_timed = (frames..2 * frames).contains(&frame);
                demand.add(Instant::micros(frame), Nanos(if is_timed { 1500 } else { 100 }));
            }
            let share = demand.share(&(Instant::micros(frames)..Instant::micros(2 * frames)));
            assert!((share - 1.5).abs() < 0.001, "{share}");
        }
    }
}

//! Merges the frames of several interfaces by their times.
//!
//! dumpcap writes each interface's frames in runs, so a file is not in time order. Each interface
//! keeps its own order, even where its clock steps back.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use crate::Result;
use crate::file::Captured;

/// dumpcap's runs have up to 1023 frames.
const MOST_FRAMES: usize = 32 << 10;
const MOST_OCTETS: usize = 16 << 20;

/// A frame's description, and a copy of its octets.
type Held = (Captured<'static>, Box<[u8]>);

#[derive(Default)]
pub(crate) struct TimeOrder {
    /// By interface.
    queues: Vec<VecDeque<Held>>,
    /// The time, number and interface of each queue's first frame.
    firsts: BinaryHeap<Reverse<(Duration, u64, usize)>>,
    frames: usize,
    octets: usize,
}

impl TimeOrder {
    /// Holds a frame, and gives the earliest to `take` if too many are held.
    pub(crate) fn push(
        &mut self,
        interface: usize,
        frame: Captured<'_>,
        take: &mut impl FnMut(Captured<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.queues.len() <= interface {
            self.queues.resize_with(interface + 1, VecDeque::new);
        }
        if self.queues[interface].is_empty() {
            self.firsts.push(Reverse((frame.time, frame.number, interface)));
        }
        let Captured { number, time, link, octets, length } = frame;
        self.queues[interface]
            .push_back((Captured { number, time, link, octets: &[], length }, octets.into()));
        self.frames += 1;
        self.octets += octets.len();
        while self.frames > MOST_FRAMES || self.octets > MOST_OCTETS {
            self.release(take)?;
        }
        Ok(())
    }

    /// Gives all that it holds to `take`.
    pub(crate) fn flush(
        &mut self,
        take: &mut impl FnMut(Captured<'_>) -> Result<()>,
    ) -> Result<()> {
        (0..self.frames).try_for_each(|_| self.release(take))
    }

    fn release(&mut self, take: &mut impl FnMut(Captured<'_>) -> Result<()>) -> Result<()> {
        let Reverse((.., interface)) = self.firsts.pop().expect("a frame is held");
        let queue = &mut self.queues[interface];
        let (frame, octets) = queue.pop_front().expect("its queue holds it");
        self.firsts
            .extend(queue.front().map(|(next, _)| Reverse((next.time, next.number, interface))));
        self.frames -= 1;
        self.octets -= octets.len();
        take(Captured { octets: &octets, ..frame })
    }
}

//! Records an interface, off the measured thread.

use std::mem;
use std::time::Duration;

use anyhow::Result;
use triptime_control::Captured;
use triptime_sys::packet::Port;

/// How often the tap's ring must be emptied to keep up with 200,000 frames a second.
pub(crate) const PERIOD: Duration = Duration::from_millis(10);

/// The memory for frames that the runner has not fetched. Past it, frames are counted as dropped.
const MAX_HELD: usize = 16 << 20;

pub(crate) struct Capture {
    tap: Port,
    frames: Vec<Captured>,
    held: usize,
    drops: u64,
}

impl Capture {
    pub(crate) fn start(interface: &str, departures_only: bool) -> Result<Self> {
        let tap = if departures_only { Port::departures(interface) } else { Port::tap(interface) };
        Ok(Self { tap: tap?, frames: Vec::new(), held: 0, drops: 0 })
    }

    pub(crate) fn collect(&mut self) {
        while let Some(frame) = self.tap.receive(|arrival| {
            let mut octets = Vec::new();
            arrival.frame.encode(&mut octets);
            Captured { time: arrival.time, octets }
        }) {
            self.held += size_of_val(&frame) + frame.octets.len();
            if self.held > MAX_HELD {
                self.drops += 1;
            } else {
                self.frames.push(frame);
            }
        }
    }

    /// The frames since the last call, and how many were dropped.
    pub(crate) fn take(&mut self) -> Result<(Vec<Captured>, u64)> {
        self.collect();
        self.held = 0;
        Ok((mem::take(&mut self.frames), mem::take(&mut self.drops) + self.tap.take_drops()?))
    }
}

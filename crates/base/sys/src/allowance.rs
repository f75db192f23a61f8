//! Holds all the threads of a daemon to one number of frames in any second.
//!
//! Every send in this crate is counted here first. A thread that has not been
//! [bound](Allowance::bind_this_thread) is not limited.

use std::cell::RefCell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use triptime_framing::packet::Packet;
use triptime_time::{Instant, Nanos};

use crate::clock::monotonic;

/// A higher rate is held to this many frames in a part of a second, which bounds the memory.
const MOST_FRAMES: usize = 1 << 20;
/// A stream at the very limit sends a frame a little early now and then. A thread that must wait for
/// longer than this within a second wants more than is allowed, and its waiting would be measured.
const MOST_WAITING: Nanos = Nanos::millis(20);

/// The frames that a daemon may send.
pub struct Allowance {
    rate: f64,
    /// No stretch of this length has more frames than there are slots.
    window: Nanos,
    /// For each of the latest frames, when another may take its place.
    slots: Box<[AtomicU64]>,
    next: AtomicUsize,
}

/// A thread was stopped from sending more than its daemon allows.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error(
    "it was stopped, since it would have sent more than the {0} frames a second of `allow.rate`"
)]
pub struct Exceeded(f64);

struct Binding {
    allowance: Arc<Allowance>,
    mtu: usize,
    /// For how long the thread has waited since `waiting_from`.
    waited: Nanos,
    waiting_from: Instant,
    exceeded: Option<Exceeded>,
}

thread_local! {
    static BINDING: RefCell<Option<Binding>> = const { RefCell::new(None) };
}

impl Allowance {
    /// One of so many frames a second. Returns `None` for an infinite rate.
    pub fn new(rate: f64) -> Option<Arc<Self>> {
        let frames = (rate as usize).clamp(1, MOST_FRAMES);
        let window = Nanos((frames as f64 / rate * 1e9).ceil() as u64).max(Nanos(1));
        let window = if frames < MOST_FRAMES { window.max(Nanos::seconds(1)) } else { window };
        let slots = || (0..frames).map(|_| AtomicU64::new(0)).collect();
        rate.is_finite().then(|| Arc::new(Self { rate, window, slots: slots(), next: 0.into() }))
    }

    /// From now on, all that the calling thread sends counts. `mtu` is that of its interface.
    pub fn bind_this_thread(self: Arc<Self>, mtu: usize) {
        BINDING.set(Some(Binding::new(self, mtu)));
    }

    /// Takes a place for one frame that is ready at `now`, and returns when it may go. Returns
    /// `None`, and takes nothing, if that would be after `latest`.
    fn reserve(&self, now: Instant, latest: Instant) -> Option<Instant> {
        loop {
            let number = self.next.load(Ordering::SeqCst);
            let slot = &self.slots[number % self.slots.len()];
            let at = now.max(Instant(slot.load(Ordering::SeqCst)));
            // Another thread may have taken this slot meanwhile, and its time then says nothing.
            let is_free = at <= latest;
            let after = number.wrapping_add(is_free.into());
            if self.next.compare_exchange(number, after, Ordering::SeqCst, Ordering::SeqCst).is_ok()
            {
                return is_free.then(|| {
                    slot.store((at + self.window).0, Ordering::SeqCst);
                    at
                });
            }
        }
    }
}

impl Binding {
    fn new(allowance: Arc<Allowance>, mtu: usize) -> Self {
        Self { allowance, mtu, waited: Nanos(0), waiting_from: Instant::ORIGIN, exceeded: None }
    }

    /// Returns when so many frames may go that are ready at `now`.
    fn reserve(&mut self, frames: usize, now: Instant) -> Result<Instant, Exceeded> {
        if self.waiting_from.until(now) >= Nanos::seconds(1) {
            self.waiting_from = now;
            self.waited = Nanos(0);
        }
        let latest = now + MOST_WAITING.saturating_sub(self.waited);
        let reserved = (0..frames).try_fold(now, |at, _| self.allowance.reserve(at, latest));
        let at = reserved.ok_or_else(|| *self.exceeded.insert(Exceeded(self.allowance.rate)))?;
        self.waited += at - now;
        Ok(at)
    }
}

/// Counts frames that the calling thread is about to send. It may wait a little, and it fails if the
/// thread wants more than is allowed.
#[inline]
pub fn count_frames(frames: usize) -> io::Result<()> {
    count(|_| frames)
}

/// Counts the frames of a packet, in the same way as [`count_frames`].
pub fn count_packet(packet: Packet) -> io::Result<()> {
    count(|mtu| packet.frame_count(mtu))
}

#[inline]
fn count(frames_at_mtu: impl FnOnce(usize) -> usize) -> io::Result<()> {
    BINDING.with_borrow_mut(|binding| {
        let Some(binding) = binding else { return Ok(()) };
        let now = monotonic();
        let at = binding.reserve(frames_at_mtu(binding.mtu), now).map_err(io::Error::other)?;
        if at > now {
            std::thread::sleep((at - now).into());
        }
        Ok(())
    })
}

/// Fails if a count on this thread has failed since the last call. It is for a sender that would
/// otherwise take that for a broken connection, and make another.
pub fn ensure_kept() -> Result<(), Exceeded> {
    BINDING.with_borrow_mut(|binding| binding.as_mut()?.exceeded.take()).map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two threads take turns to send `frames` at once, `gap` apart. Returns when each frame went,
    /// until one was stopped.
    fn send(rate: f64, frames: usize, gap: Nanos) -> Vec<Instant> {
        let allowance = Allowance::new(rate).unwrap();
        let mut threads = [(); 2].map(|()| Binding::new(allowance.clone(), 1500));
        let turns = (0..1000).map_while(|turn: u64| {
            threads[turn as usize % 2]
                .reserve(frames, Instant::seconds(5) + Nanos(gap.0 * turn))
                .ok()
        });
        turns.flat_map(|at| vec![at; frames]).collect()
    }

    #[test]
    fn threads_that_race_for_a_place_are_not_stopped_while_there_are_places() {
        let allowance = Allowance::new(1e6).unwrap();
        let take = || (0..250_000).all(|_| allowance.reserve(Instant(1), Instant(1)).is_some());
        std::thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(take));
            assert!(threads.into_iter().all(|thread| thread.join().unwrap()));
        });
        assert_eq!(allowance.reserve(Instant(1), Instant(1)), None);
    }

    #[test]
    fn a_stream_at_the_limit_goes_on_and_one_beyond_it_is_stopped_within_it() {
        assert_eq!(send(200.0, 1, Nanos::millis(5)).len(), 1000);
        assert_eq!(send(200.0, 2, Nanos::millis(10)).len(), 2000);
        for (frames, gap) in [(1, Nanos::micros(4900)), (3, Nanos::micros(5263)), (1, Nanos(0))] {
            let sent = send(200.0, frames, gap);
            assert!((198..500).contains(&sent.len()), "{}", sent.len());
            assert!(sent.windows(201).all(|run| run[200] - run[0] >= Nanos::seconds(1)));
        }
    }
}

//! All that the measured thread shares with the rest of the daemon during a block.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use rtrb::{Consumer, Producer, RingBuffer};
use tokio::sync::Notify;
use triptime_control::Notes;
use triptime_measure::{Instant, Note};
use triptime_plugin::GroupKey;

/// A tenth of a second at the highest rate that one thread reaches.
const CAPACITY: usize = 1 << 16;
/// Several times the most that are handed out at once.
const KEYS: usize = 1024;

/// What the measured thread is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Run,
    /// Take up no more messages, and keep draining.
    Halt,
    Park,
}

pub(crate) struct Signals {
    order: AtomicU8,
    /// Every note from before this time is in the ring. [`Instant::NEVER`] while the thread sleeps.
    horizon: AtomicU64,
    /// From this time on the thread parks itself, whatever becomes of the rest of the daemon.
    end: AtomicU64,
    /// The publisher has nothing more to send or to wait for.
    pub(crate) sent: Notify,
}

impl Signals {
    pub(crate) fn order(&self, order: Order) {
        self.order.store(order as u8, Ordering::Release);
    }

    pub(crate) fn is(&self, order: Order) -> bool {
        self.order.load(Ordering::Acquire) == order as u8
    }

    pub(crate) fn end_at(&self, time: Instant) {
        self.end.store(time.0, Ordering::Relaxed);
    }

    pub(crate) fn end(&self) -> Instant {
        Instant(self.end.load(Ordering::Relaxed))
    }

    pub(crate) fn park_if_over(&self, now: Instant) {
        if now >= self.end() {
            self.order(Order::Park);
        }
    }

    pub(crate) fn reach(&self, time: Instant) {
        self.horizon.store(time.0, Ordering::Release);
    }

    /// Withdraws the promise made before sleeping. Must come before the next reading of the clock.
    pub(crate) fn wake(&self) {
        self.horizon.store(0, Ordering::SeqCst);
    }
}

pub(crate) struct Writer {
    pub(crate) notes: Producer<Note>,
    pub(crate) keys: Consumer<GroupKey>,
    pub(crate) signals: Arc<Signals>,
}

pub(crate) struct Reader {
    notes: Consumer<Note>,
    pub(crate) keys: Producer<GroupKey>,
    pub(crate) signals: Arc<Signals>,
}

impl Reader {
    /// Empties the ring. `now` must have been read before the call.
    pub(crate) fn take(&mut self, now: Instant) -> Notes {
        let (is_told, horizon) =
            (self.signals.is(Order::Park), Instant(self.signals.horizon.load(Ordering::SeqCst)));
        let notes = self.notes.read_chunk(self.notes.slots()).into_iter().flatten().collect();
        Notes {
            notes,
            horizon: horizon.min(now),
            taken: now,
            first: 0,
            is_parked: is_told && horizon == Instant::NEVER,
        }
    }
}

pub(crate) fn ring() -> (Writer, Reader) {
    let (mut producer, mut consumer) = RingBuffer::new(CAPACITY);
    // Once round, so that no page is touched for the first time on the measured path.
    for _ in 0..CAPACITY {
        producer.push(Note::Finished { at: Instant::ORIGIN, unsent: 0 }).ok();
        consumer.pop().ok();
    }
    let signals = Arc::new(Signals {
        order: AtomicU8::new(Order::Park as u8),
        horizon: AtomicU64::new(Instant::NEVER.0),
        end: AtomicU64::new(Instant::NEVER.0),
        sent: Notify::new(),
    });
    let (mut giver, mut taker) = RingBuffer::new(KEYS);
    for _ in 0..KEYS {
        giver.push(GroupKey::default()).ok();
        taker.pop().ok();
    }
    (
        Writer { notes: producer, keys: taker, signals: signals.clone() },
        Reader { notes: consumer, keys: giver, signals },
    )
}

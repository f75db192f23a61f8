//! All that the measured thread shares with the rest of the daemon during a block.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rtrb::{Consumer, Producer, RingBuffer};
use tokio::sync::Notify;
use triptime_control::Notes;
use triptime_measure::{Instant, Nanos, Note};
use triptime_plugin::GroupKey;
use triptime_sys::clock::SystemClock;

use crate::{Error, Result};

/// A tenth of a second at the highest rate that one thread reaches.
const CAPACITY: usize = 1 << 16;
/// Several times the most that are handed out at once.
const KEYS: usize = 1024;
/// Anyone can send frames under an unknown key. They wake the member no more often than this.
const BETWEEN_PLEAS: Nanos = Nanos::millis(100);

/// What the measured thread is told of its group keys.
pub(crate) enum KeyNews {
    Key(GroupKey),
    ForgetAll,
}

/// Where keys are put for a measured thread. Only those who give keys take its lock.
#[derive(Clone)]
pub(crate) struct KeyInlet(Arc<Mutex<Producer<KeyNews>>>);

impl KeyInlet {
    pub(crate) fn push(&self, news: KeyNews) -> Result<()> {
        let pushed = self.0.lock().unwrap_or_else(PoisonError::into_inner).push(news);
        pushed.map_err(|_| Error::Broken("the measured thread does not take its keys".into()))
    }
}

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
    /// The thread has met a frame under an unknown key.
    plea: AtomicBool,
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

    pub(crate) fn take_plea(&self) -> bool {
        self.plea.swap(false, Ordering::AcqRel)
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
    pub(crate) keys: Consumer<KeyNews>,
    pub(crate) signals: Arc<Signals>,
    /// The clock of the member that fetches its keys, if it has one.
    pub(crate) member: Option<SystemClock>,
    next_plea: Instant,
}

impl Writer {
    /// Asks the thread's member for the key that a frame has named.
    pub(crate) fn ask_for_key(&mut self, now: Instant) -> Result<()> {
        if let Some(member) = self.member.as_ref().filter(|_| now >= self.next_plea) {
            self.next_plea = now + BETWEEN_PLEAS;
            self.signals.plea.store(true, Ordering::Release);
            member.wake()?;
        }
        Ok(())
    }
}

pub(crate) struct Reader {
    notes: Consumer<Note>,
    pub(crate) keys: KeyInlet,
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
        plea: AtomicBool::new(false),
        sent: Notify::new(),
    });
    let (mut giver, mut taker) = RingBuffer::new(KEYS);
    for _ in 0..KEYS {
        giver.push(KeyNews::Key(GroupKey::default())).ok();
        taker.pop().ok();
    }
    (
        Writer {
            notes: producer,
            keys: taker,
            signals: signals.clone(),
            member: None,
            next_plea: Instant::ORIGIN,
        },
        Reader { notes: consumer, keys: KeyInlet(Arc::new(giver.into())), signals },
    )
}

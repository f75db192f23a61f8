//! From the library's threads to the measured one, with the time of each arrival.

use std::collections::VecDeque;
use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::sys::eventfd::{EfdFlags, EventFd};
use triptime_measure::{Heard, Instant, Nanos, Stopwatch};
use triptime_plugin::{Interest, Result};
use triptime_sys::clock::monotonic;

/// A subscriber looks this seldom, so that the library has its core and its caches to itself.
const LOOK_EVERY: Nanos = Nanos::millis(20);

pub(crate) struct Inbox {
    /// Each with its reflector's index.
    waiting: Mutex<VecDeque<(Heard, usize, Instant)>>,
    /// Wakes a publisher, which must not wait for an answer beyond its next message's time.
    bell: Option<EventFd>,
}

/// A listener that panics aborts the process, so no lock is ever seen poisoned.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Inbox {
    pub(crate) fn new(is_publishers: bool) -> Result<Self> {
        let bell = is_publishers
            .then(|| EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK));
        Ok(Self { waiting: Mutex::default(), bell: bell.transpose()? })
    }

    /// Reads the clock.
    pub(crate) fn element_setup(&self, heard: Heard, from: usize) {
        let now = monotonic();
        lock(&self.waiting).push_back((heard, from, now));
        self.bell.iter().for_each(|bell| _ = bell.write(1));
    }

    pub(crate) fn take(&self, watch: &mut Stopwatch<'_>) -> Option<(Heard, usize)> {
        let (heard, from, at) = lock(&self.waiting).pop_front().or_else(|| {
            // A bell that rings after this has something behind it for the next call.
            self.bell.as_ref()?.read().ok();
            None
        })?;
        watch.ended_elsewhere(at);
        Some((heard, from))
    }

    pub(crate) fn clear(&self) {
        lock(&self.waiting).clear();
    }

    pub(crate) fn interest(&self) -> Interest<'_> {
        let timer = match &self.bell {
            _ if !lock(&self.waiting).is_empty() => Some(Instant::ORIGIN),
            Some(_) => None,
            None => Some(monotonic() + LOOK_EVERY),
        };
        Interest { readable: self.bell.as_ref().map(AsFd::as_fd), timer }
    }
}

//! A pair of packet sockets.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use triptime_time::{Clock, Instant};

use crate::packet::Port;

/// A link that has been down leaves an error on its socket, and every wait then ends at once. Looking
/// for that takes system calls, so it is done before only one wait in so many.
const WAITS_BETWEEN_CHECKS: u32 = 64;

/// The two sides of a host on a path.
pub struct Ports {
    ports: [Port; 2],
    either: Epoll,
    waits: Cell<u32>,
}

impl Ports {
    /// Opens a port on each interface.
    pub fn open([one, other]: [&str; 2]) -> io::Result<Self> {
        let ports = [Port::open(one)?, Port::open(other)?];
        let either = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        ports
            .iter()
            .try_for_each(|port| either.add(port, EpollEvent::new(EpollFlags::EPOLLIN, 0)))?;
        Ok(Self { ports, either, waits: Cell::new(0) })
    }

    /// Where frames come from and go to: from the first interface, then back.
    pub fn directions(&self) -> [(&Port, &Port); 2] {
        let [aft, fore] = &self.ports;
        [(aft, fore), (fore, aft)]
    }

    /// What to wait on for a frame at either.
    pub fn readable(&self) -> BorrowedFd<'_> {
        self.waits.update(|waits| (waits + 1) % WAITS_BETWEEN_CHECKS);
        if self.waits.get() == 0 {
            self.ports.iter().for_each(Port::clear_error);
        }
        self.either.0.as_fd()
    }

    /// When the kernel had the first of the frames that were received since the last call, on the
    /// monotonic clock.
    pub fn take_first_arrival(&self, clock: &dyn Clock) -> Option<Instant> {
        let first = self.ports.iter().filter_map(Port::take_first_arrival).min()?;
        Some(clock.monotonic_at(first))
    }

    /// Makes both ports take frames for any address.
    pub fn hear_everything(&self) -> io::Result<()> {
        self.ports.iter().try_for_each(Port::hear_everything)
    }

    /// Throws away the frames that wait at both ports, and their counts of drops.
    pub fn flush(&self) -> io::Result<()> {
        self.ports.iter().try_for_each(Port::flush)
    }

    /// How many frames both ports have had no room for since the last call.
    pub fn take_drops(&self) -> io::Result<u64> {
        self.ports.iter().map(Port::take_drops).sum()
    }
}

//! The two sides of a host on a path.

use std::os::fd::{AsFd, BorrowedFd};

use anyhow::Result;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use triptime_sys::packet::Port;
use triptime_transport::Site;

pub(crate) struct Ports {
    /// Towards the publisher, and towards the subscriber.
    ports: [Port; 2],
    either: Epoll,
}

impl Ports {
    pub(crate) fn open(site: &Site) -> Result<Self> {
        let ports = [Port::open(site.interface(0)?)?, Port::open(site.interface(1)?)?];
        let either = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        ports
            .iter()
            .try_for_each(|port| either.add(port, EpollEvent::new(EpollFlags::EPOLLIN, 0)))?;
        Ok(Self { ports, either })
    }

    /// Where frames come from and go to: towards the subscriber, then back.
    pub(crate) fn directions(&self) -> [(&Port, &Port); 2] {
        let [aft, fore] = &self.ports;
        [(aft, fore), (fore, aft)]
    }

    pub(crate) fn readable(&self) -> BorrowedFd<'_> {
        self.either.0.as_fd()
    }

    pub(crate) fn flush(&self) -> Result<()> {
        Ok(self.ports.iter().try_for_each(Port::flush)?)
    }

    pub(crate) fn take_drops(&self) -> Result<u64> {
        Ok(self.ports.iter().map(Port::take_drops).sum::<Result<_, _>>()?)
    }
}

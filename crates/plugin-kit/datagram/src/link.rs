//! One end's use of its site's sockets.

use std::os::fd::BorrowedFd;

use triptime_measure::{Heard, Identity, Instant, Stopwatch};
use triptime_plugin::{Result, Role, Site};

use crate::addressing::{Addressing, Either};
use crate::packet::{Arrival, Sender};
use crate::stamping::Stamping;
use crate::{ethernet, udp};

/// One end's use of its site's sockets.
///
/// A publisher sends to the destination, and a subscriber listens there. Over UDP, it answers to the
/// publisher's own address.
pub struct Link {
    own: Either<ethernet::Link, udp::Link>,
    stamping: Stamping,
    arrival: Option<Instant>,
}

impl Link {
    /// Opens the sockets, unless another cell has, and joins the destination.
    pub fn open(addressing: &Addressing, role: Role, site: &mut Site) -> Result<Self> {
        let own = match addressing.own {
            Either::Ethernet(own) => Either::Ethernet(ethernet::Link::open(own, site)?),
            Either::Udp(own) => Either::Udp(udp::Link::open(own, role, site)?),
        };
        Ok(Self { own, stamping: Stamping::new(addressing.stamper, site)?, arrival: None })
    }

    /// If the cell has timestamps: the next packet is this message's first, or the answer to it.
    #[inline]
    pub fn follow(&self, identity: Identity) {
        self.stamping.follow(identity);
    }

    /// When that packet left, once the kernel says. To be asked before each [`Self::receive`].
    #[inline]
    pub fn departure(&self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        self.stamping.departure(self.sockets()[0], watch)
    }

    /// If the cell has timestamps: the one on the last packet that was received.
    pub fn arrival(&self) -> Option<Instant> {
        self.arrival
    }

    /// The one that it sends on, and the one that it receives on.
    #[inline]
    fn sockets(&self) -> [BorrowedFd<'_>; 2] {
        match &self.own {
            Either::Ethernet(link) => [link.readable(); 2],
            Either::Udp(link) => link.sockets(),
        }
    }

    /// Makes `packet` whatever must precede a body: a frame's addresses and tag, or nothing.
    #[inline]
    pub fn begin(&self, packet: &mut Vec<u8>, sender: Sender) {
        packet.clear();
        if let Either::Ethernet(link) = &self.own {
            link.header(sender).encode(packet);
        }
    }

    /// Sends a packet that was [begun](Self::begin) for the same sender. Unicast goes to each
    /// subscriber in turn.
    #[inline]
    pub fn send(&self, packet: &[u8], sender: Sender) -> Result<()> {
        self.stamping.send(self.sockets()[0], |stamper| match &self.own {
            Either::Ethernet(link) => link.send(packet, stamper),
            Either::Udp(link) => link.send(packet, sender, stamper),
        })
    }

    /// Like [`Self::send`] for a packet of our own, but a frame may wait until [`Self::flush`], to share
    /// a system call with others.
    pub fn queue(&self, packet: &[u8]) -> Result<()> {
        match &self.own {
            Either::Ethernet(link) => link.queue(packet),
            Either::Udp(_) => self.send(packet, Sender::Own),
        }
    }

    /// Sends the frames that are queued, in order.
    pub fn flush(&self) -> Result<()> {
        match &self.own {
            Either::Ethernet(link) => link.flush(),
            Either::Udp(_) => Ok(()),
        }
    }

    /// Takes one packet, and lends it to `read` if it is for this cell's address.
    ///
    /// A packet that gives no result is still work on `watch`. The daemon must not conclude from it
    /// that no other packet was waiting.
    #[inline]
    pub fn receive<R>(
        &mut self,
        watch: &mut Stopwatch<'_>,
        read: impl FnOnce(Arrival<'_>, &mut Stopwatch<'_>) -> Option<R>,
    ) -> Result<Option<R>> {
        let stamp = self.stamping.by.map(|_| &mut self.arrival);
        let read_if_ours = |ours: Option<Arrival<'_>>| {
            let result = ours.and_then(|arrival| read(arrival, watch));
            if result.is_none() {
                watch.pause();
            }
            result
        };
        match &mut self.own {
            Either::Ethernet(link) => Ok(link.receive(stamp, read_if_ours)),
            Either::Udp(link) => link.receive(stamp, read_if_ours),
        }
    }

    /// What to wait on for a packet.
    pub fn readable(&self) -> BorrowedFd<'_> {
        self.sockets()[1]
    }

    /// Begins a block with nothing left over from another cell.
    pub fn resume(&self) -> Result<()> {
        self.stamping.switch(self.sockets(), true)?;
        match &self.own {
            Either::Ethernet(link) => link.resume(self.stamping.by),
            Either::Udp(link) => link.resume(),
        }
    }

    /// Ends a block, and returns how many packets found no room in its sockets or behind them.
    pub fn park(&self) -> Result<u64> {
        self.stamping.switch(self.sockets(), false)?;
        match &self.own {
            Either::Ethernet(link) => link.park(),
            Either::Udp(link) => link.park(),
        }
    }
}

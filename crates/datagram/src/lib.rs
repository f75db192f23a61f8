//! Addressing and sockets of the connectionless transports: raw Ethernet, and UDP.
//!
//! A [`Medium`] declares the keys, an [`Addressing`] is a cell's values for them, and a [`Link`] is
//! one end's use of its site's sockets. A transport that keeps to these runs over either.

mod ethernet;
mod stamping;
mod udp;

use std::net::IpAddr;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use anyhow::Result;
use triptime_measure::{Clock, Heard, Identity, Nanos, Stopwatch};
use triptime_sys::clock::SystemClock;
use triptime_sys::stamp::Stamper;
use triptime_transport::{
    Emission, Group, Key, Layer, Objection, Params, Profile, Role, Site, Taken,
};
use triptime_wire::ethernet::{Frame, MIN_FRAME, MacAddr, Vlan};

use crate::stamping::{Stamping, TIMESTAMPS};

/// What carries a transport, with its defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    /// Frames, to this address.
    Ethernet(&'static str),
    /// Datagrams, to this port.
    Udp(&'static str),
}

impl Medium {
    /// The scenario keys.
    pub fn keys(self) -> Vec<Key> {
        match self {
            Self::Ethernet(destination) => {
                [&ethernet::keys(destination)[..], &[TIMESTAMPS]].concat()
            }
            Self::Udp(port) => [&udp::keys(port)[..], &[TIMESTAMPS]].concat(),
        }
    }

    /// Makes unicast the default, where there is such a choice.
    pub fn prefer_unicast(self, params: &mut Params) {
        if let Self::Udp(_) = self {
            params.default_to(&udp::DESTINATION, "unicast");
        }
    }

    /// Checks a cell's addressing keys and gives them their one spelling.
    pub fn resolve(self, params: &mut Params) -> Result<Addressing, Objection> {
        match self {
            Self::Ethernet(_) => ethernet::Addressing::resolve(params)?,
            Self::Udp(_) => udp::Addressing::resolve(params)?,
        }
        self.read(params)
    }

    /// The addressing of a resolved cell.
    pub fn read(self, params: &Params) -> Result<Addressing, Objection> {
        let own = match self {
            Self::Ethernet(_) => Either::Ethernet(ethernet::Addressing::read(params)?),
            Self::Udp(_) => Either::Udp(udp::Addressing::read(params)?),
        };
        Ok(Addressing(own, stamping::read(params)?))
    }

    /// Gives a resolved cell a port of its own, if it has any.
    pub fn set_apart(self, params: &mut Params, taken: &mut Taken) -> Result<(), Objection> {
        if let Self::Udp(_) = self { udp::set_apart(params, taken) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug)]
enum Either<E, U> {
    Ethernet(E),
    Udp(U),
}

/// Where a cell's packets go.
#[derive(Clone, Copy, Debug)]
pub struct Addressing(Either<ethernet::Addressing, udp::Addressing>, Option<Stamper>);

impl Addressing {
    /// Whether its packets get kernel timestamps.
    pub fn is_stamped(&self) -> bool {
        self.1.is_some()
    }

    /// Where the publisher sends, unless that is to each subscriber's own address.
    pub fn group(&self) -> Option<Group> {
        match self.0 {
            Either::Ethernet(it) => Some(Group::Hardware(it.destination.octets())),
            Either::Udp(it) => it.group.map(Group::Ip),
        }
    }

    /// For an end that sends so many bodies a second, each of at most this size.
    pub fn emission(&self, role: Role, bodies: f64, size: usize, subscribers: usize) -> Emission {
        let group =
            self.group().filter(|it| role == Role::Publisher || matches!(it, Group::Hardware(_)));
        let copies = if role == Role::Publisher && group.is_none() { subscribers } else { 1 };
        Emission { group, frames: bodies * (self.fragments(size) * copies) as f64, is_live: false }
    }

    /// Listens for `time` to what others send where this end would, until `find` finds something.
    pub fn overhear<T>(
        &self,
        role: Role,
        site: &mut Site,
        time: Duration,
        find: impl Fn(&Body<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut link = match self.0 {
            Either::Ethernet(_) => Link::open(self, role, site)?,
            Either::Udp(it @ udp::Addressing { group: Some(_), .. }) if role == Role::Publisher => {
                Link(
                    Either::Udp(udp::Link::overhearing(it, site)?),
                    Stamping::new(None, site)?,
                    None,
                )
            }
            // What is sent to one host's own address is no other device's identity.
            Either::Udp(_) => return Ok(None),
        };
        let clock = SystemClock::new()?;
        let until = clock.now() + time.into();
        while clock.now() < until {
            clock.wait(until, Some(link.readable()))?;
            if let Some(found) = link.receive(|arrival| find(&arrival.body))? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The octets on the wire for a body of this size: from the Ethertype on, or a UDP payload.
    /// They count every fragment's headers and any padding, but no check sequence.
    pub fn wire_bytes(&self, body: usize) -> usize {
        match &self.0 {
            Either::Ethernet(it) => (it.header_len() + body).max(MIN_FRAME),
            Either::Udp(it) => it.frames(body).map(|frame| frame.max(MIN_FRAME)).sum(),
        }
    }

    /// How many frames such a body takes.
    pub fn fragments(&self, body: usize) -> usize {
        if let Either::Udp(it) = &self.0 { it.frames(body).count() } else { 1 }
    }

    /// Where they go, for a stack that has sockets of its own.
    pub fn target(&self) -> Target {
        match self.0 {
            Either::Ethernet(ethernet::Addressing { destination, vlan }) => {
                Target::Frames { destination, vlan }
            }
            Either::Udp(udp::Addressing { group, port, ttl, .. }) => {
                Target::Datagrams { group, port, ttl }
            }
        }
    }

    /// A profile that says what the lab must provide.
    pub fn profile(&self) -> Profile {
        let (layer, is_multicast) = match &self.0 {
            // The switch floods an address that no host has.
            Either::Ethernet(_) => (Layer::Ethernet, true),
            Either::Udp(it) => (it.layer, it.group.is_some()),
        };
        Profile { layer, is_multicast, ..Profile::default() }
    }
}

/// A cell's destination.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the fields are the scenario's keys")]
pub enum Target {
    /// On Ethernet.
    Frames { destination: MacAddr, vlan: Option<Vlan> },
    /// Over UDP. Without a group, to each other end.
    Datagrams { group: Option<IpAddr>, port: u16, ttl: u8 },
}

/// Who a packet seems to come from. Background traffic has a source address or port of its own, so
/// that even a packet which cannot be read is kept out of the measured stream's ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    /// This end.
    Own,
    /// Some other device.
    Background,
}

/// What a packet holds.
pub enum Body<'a> {
    /// A frame for the cell's destination.
    Frame(Frame<'a>),
    /// A UDP payload, which may be decrypted in place.
    Datagram(&'a mut [u8]),
}

/// A received packet.
pub struct Arrival<'a> {
    /// What it holds.
    pub body: Body<'a>,
    /// Whether it was sent as [`Sender::Background`].
    pub is_background: bool,
    /// Over UDP: which of the site's other ends sent it.
    pub peer: Option<usize>,
}

/// One end's use of its site's sockets.
///
/// A publisher sends to the destination, and a subscriber listens there. Over UDP, it answers to the
/// publisher's own address.
pub struct Link(Either<ethernet::Link, udp::Link>, Stamping, Option<Nanos>);

impl Link {
    /// Opens the sockets, unless another cell has, and joins the destination.
    pub fn open(addressing: &Addressing, role: Role, site: &mut Site) -> Result<Self> {
        let own = match addressing.0 {
            Either::Ethernet(it) => Either::Ethernet(ethernet::Link::open(it, site)?),
            Either::Udp(it) => Either::Udp(udp::Link::open(it, role, site)?),
        };
        Ok(Self(own, Stamping::new(addressing.1, site)?, None))
    }

    /// If the cell has timestamps: the next packet is this message's first, or the answer to it.
    pub fn follow(&self, identity: Identity) {
        self.1.follow(identity);
    }

    /// When that packet left, once the kernel says. To be asked before each [`Self::receive`].
    pub fn departure(&self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        self.1.departure(self.sockets()[0], watch)
    }

    /// If the cell has timestamps: the one on the last packet that was received.
    pub fn arrival(&self) -> Option<Nanos> {
        self.2
    }

    /// The one that it sends on, and the one that it receives on.
    fn sockets(&self) -> [BorrowedFd<'_>; 2] {
        match &self.0 {
            Either::Ethernet(link) => [link.readable(); 2],
            Either::Udp(link) => link.sockets(),
        }
    }

    /// Makes `packet` whatever must precede a body: a frame's addresses and tag, or nothing.
    pub fn begin(&self, packet: &mut Vec<u8>, sender: Sender) {
        packet.clear();
        if let Either::Ethernet(link) = &self.0 {
            link.header(sender).encode(packet);
        }
    }

    /// Sends a packet that was [begun](Self::begin) for the same sender. Unicast goes to each
    /// subscriber in turn.
    pub fn send(&self, packet: &[u8], sender: Sender) -> Result<()> {
        match &self.0 {
            Either::Ethernet(link) => link.send(packet, self.1.for_this_packet()),
            Either::Udp(link) => link.send(packet, sender, self.1.for_this_packet()),
        }
    }

    /// Takes one packet, and lends it to `read` if it is for this cell's address.
    pub fn receive<R>(&mut self, read: impl FnOnce(Arrival<'_>) -> Option<R>) -> Result<Option<R>> {
        let stamp = self.1.by.map(|_| &mut self.2);
        match &mut self.0 {
            Either::Ethernet(link) => Ok(link.receive(stamp, read)),
            Either::Udp(link) => link.receive(stamp, read),
        }
    }

    /// What to wait on for a packet.
    pub fn readable(&self) -> BorrowedFd<'_> {
        self.sockets()[1]
    }

    /// Begins a block with nothing left over from another cell.
    pub fn resume(&self) -> Result<()> {
        self.1.switch(self.sockets(), true)?;
        match &self.0 {
            Either::Ethernet(link) => link.resume(self.1.by),
            Either::Udp(link) => link.resume(),
        }
    }

    /// Ends a block, and returns how many packets the socket dropped in it.
    pub fn park(&self) -> Result<u64> {
        self.1.switch(self.sockets(), false)?;
        match &self.0 {
            Either::Ethernet(link) => link.park(),
            Either::Udp(link) => link.park(),
        }
    }
}

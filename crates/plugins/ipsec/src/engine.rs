//! The seam between a gateway and what protects its packets.

use std::net::{IpAddr, Ipv4Addr};
use std::os::fd::BorrowedFd;

use triptime_measure::{Clock, Instant, Nanos};
use triptime_plugin::{Challenge, Details, Error, JobNetwork, Result, Site};

/// Where a gateway stands. Each pair is its own site's, then the other's.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// 0 at the publisher's site.
    pub(crate) position: usize,
    /// The interface towards its own site, and the one towards the other.
    pub(crate) interfaces: [String; 2],
    /// On each of those, the next hop's hardware address and its own.
    pub(crate) hardware: [[[u8; 6]; 2]; 2],
    /// Its address within its site.
    pub(crate) inside: Ipv4Addr,
    /// The ends of the tunnel.
    pub(crate) gateways: [Ipv4Addr; 2],
    pub(crate) subnets: [(Ipv4Addr, u8); 2],
}

impl Place {
    pub(crate) fn read(position: usize, site: &Site) -> Result<Self> {
        let (router_links, [own, other]) = (site.router_links()?, [position & 1, !position & 1]);
        let v4 = |address| {
            if let IpAddr::V4(address) = address {
                Ok(address)
            } else {
                Err(Error::Unsupported("a tunnel needs IPv4".into()))
            }
        };
        let subnet = |side: usize| {
            v4(router_links.subnets[side].0).map(|address| (address, router_links.subnets[side].1))
        };
        Ok(Self {
            position,
            interfaces: [site.interface(own)?.into(), site.interface(other)?.into()],
            hardware: [own, other]
                .map(|side| [router_links.neighbours[side], router_links.hardware[side]]),
            inside: v4(router_links.own[own])?,
            gateways: [v4(router_links.outermost[own])?, v4(router_links.outermost[other])?],
            subnets: [subnet(own)?, subnet(other)?],
        })
    }
}

/// Packets that came out of the tunnel and were dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Refusals {
    pub(crate) altered: u64,
    pub(crate) replayed: u64,
    /// For a security association that the gateway does not have.
    pub(crate) unknown: u64,
}

/// What an engine has done since it was opened.
#[derive(Default)]
pub(crate) struct Account {
    pub(crate) refusals: Refusals,
    /// Whether it drops packets for an unknown security association without counting them.
    pub(crate) overlooks_unknown: bool,
    /// Frames for which its own sockets had no room.
    pub(crate) own_drops: u64,
    /// The processor time of whatever it forwards with. The kernel's is that of the sending end.
    pub(crate) work: Nanos,
    /// Beside an end, where the kernel cannot count them: its packets, and the octets that it added.
    pub(crate) sent: [u64; 2],
    /// What it really uses, and its counts.
    pub(crate) evidence: Details,
}

pub(crate) trait Engine {
    /// Changes to the security associations of a later generation. Both gateways are told at about
    /// the same time, and neither may depend on the other having been. Returns whether it began to.
    fn rekey(&mut self, generation: u32) -> Result<bool>;

    /// Forwards what is waiting, unless something else does. Returns whether there was anything.
    fn poll(&mut self, _: &dyn Clock) -> Result<bool> {
        Ok(false)
    }

    /// [`Forwarder::wanted_since`](triptime_plugin::Forwarder::wanted_since).
    fn wanted_since(&mut self, _: &dyn Clock) -> Option<Instant> {
        None
    }

    fn readable(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn account(&mut self) -> Result<Account>;

    /// Beside an end, where a tap would also see other tunnels: makes the challenge itself.
    fn challenge(&mut self, _: Option<Challenge>) {}

    /// The latest that the other gateway has used, if their clocks can drift apart.
    fn peers_generation(&self) -> u32 {
        0
    }

    /// Where its end is to stand, if it is beside one.
    fn inside(&self) -> Option<JobNetwork> {
        None
    }
}

/// The control of an engine that leaves forwarding to the kernel.
pub(crate) struct Clear;

impl Engine for Clear {
    fn rekey(&mut self, _: u32) -> Result<bool> {
        Ok(false)
    }

    fn account(&mut self) -> Result<Account> {
        Ok(Account::default())
    }
}

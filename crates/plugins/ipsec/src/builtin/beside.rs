//! A gateway on the same host as its end, for a lab's real network.
//!
//! The end stands behind a TUN device that lasts as long as the gateway, and the tunnel's packets
//! go through a raw IP socket. In the clear they go as IP in IP, so that the control has the same way.

use std::io::{ErrorKind, Read};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd};

use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use pnet::packet::ip::IpNextHeaderProtocol;
use pnet::packet::ip::IpNextHeaderProtocols::{Ah as AH, Esp as ESP, Ipv4 as IN_IP};
use socket2::{Domain, Socket, Type};
use triptime_framing::ethernet::MTU;
use triptime_measure::Clock;
use triptime_plugin::{Addresses, Challenge, Error, JobNetwork, Result, Site};
use triptime_sys::allowance;
use triptime_sys::sending::SendDrops;
use tun_rs::{DeviceBuilder, SyncDevice};

use super::bundle::spi_of;
use super::ip::{self, HEADER};
use super::relay::{Relay, Side};
use crate::association::Schedule;
use crate::engine::{Account, Engine, Place};
use crate::tamper;

impl Place {
    /// The ends have addresses from the range for benchmarks, in a network for each tunnel.
    pub(crate) fn beside(position: usize, number: u8, site: &Site) -> Result<Self> {
        let Addresses { own, others } = site.addresses()?;
        let (IpAddr::V4(own), IpAddr::V4(other)) = (*own, others[0]) else {
            return Err(Error::Unsupported("a tunnel needs IPv4".into()));
        };
        let ends =
            [position & 1, !position & 1].map(|end| Ipv4Addr::new(198, 19, number, 1 + end as u8));
        Ok(Self {
            position,
            interfaces: [format!("triptime{number}"), site.interface(0)?.into()],
            hardware: Default::default(),
            inside: ends[0],
            gateways: [own, other],
            subnets: ends.map(|end| (end, 32)),
        })
    }
}

pub(crate) struct Beside {
    place: Place,
    inside: SyncDevice,
    outside: Socket,
    either: Epoll,
    protocol: IpNextHeaderProtocol,
    schedule: Option<Schedule>,
    relay: Relay,
    arrived: Vec<u8>,
    /// Room for a packet that is being put together, and for one in the clear.
    leaving: [Vec<u8>; 2],
    /// What to try on the other gateway, with so many more packets.
    challenge: Option<(Challenge, usize)>,
    /// Packets that went into the tunnel, and the octets that it added to them.
    sent: [u64; 2],
    /// Packets that found no room on their way out: since the last account, and before it.
    send_drops: SendDrops,
    own_drops: u64,
}

impl Beside {
    pub(crate) fn open(
        place: &Place,
        schedule: Option<Schedule>,
        mtu: Option<usize>,
    ) -> Result<Self> {
        let protocol = schedule
            .as_ref()
            .map_or(IN_IP, |schedule| if schedule.proposal.ah.is_some() { AH } else { ESP });
        let relay = Relay::new(
            place,
            schedule.clone(),
            mtu.or(schedule.is_none().then_some(MTU - HEADER)),
        )?;
        let device = DeviceBuilder::new()
            .name(&place.interfaces[0])
            .ipv4(place.inside, 30, None)
            .mtu(relay.mtu as u16);
        let inside = device.build_sync().map_err(|why| {
            Error::HostLacks(format!(
                "a tunnel between hosts needs /dev/net/tun and CAP_NET_ADMIN: {why}"
            ))
        })?;
        inside.set_nonblocking(true)?;
        let outside =
            Socket::new(Domain::IPV4, Type::RAW.nonblocking(), Some(i32::from(protocol.0).into()))?;
        outside.set_header_included_v4(true)?;
        outside.set_recv_buffer_size(4 << 20)?;
        outside.set_send_buffer_size(4 << 20)?;
        outside.bind_device(Some(place.interfaces[1].as_bytes()))?;
        let either = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        [inside.as_fd(), outside.as_fd()].iter().try_for_each(|descriptor| {
            either.add(descriptor, EpollEvent::new(EpollFlags::EPOLLIN, 0))
        })?;
        let (arrived, leaving) =
            (vec![1; u16::MAX.into()], [(); 2].map(|()| Vec::with_capacity(2 * MTU)));
        Ok(Self {
            place: place.clone(),
            inside,
            outside,
            either,
            protocol,
            schedule,
            relay,
            arrived,
            leaving,
            challenge: None,
            sent: [0; 2],
            send_drops: SendDrops::default(),
            own_drops: 0,
        })
    }

    /// The next packet from one side, without any header that the relay does not expect.
    fn receive(&mut self, from: Side) -> Result<Option<std::ops::Range<usize>>> {
        let read = match from {
            Side::Site => self.inside.recv(&mut self.arrived),
            Side::Tunnel => (&self.outside).read(&mut self.arrived),
        };
        let size = match read {
            Err(empty) if empty.kind() == ErrorKind::WouldBlock => return Ok(None),
            read => read?,
        };
        // The socket gets the packets of every tunnel that ends on this host.
        let packet = &self.arrived[..size];
        let is_from_peer = ip::parse(packet)
            .is_some_and(|(header, _)| header.get_source() == self.place.gateways[1]);
        Ok(Some(match (from, &self.schedule) {
            (Side::Site, _) => 0..size,
            (_, None) if is_from_peer => HEADER..size,
            (_, Some(schedule)) if spi_of(packet).is_some_and(|spi| schedule.owns(spi)) => 0..size,
            _ => 0..0,
        }))
    }
}

impl Engine for Beside {
    fn rekey(&mut self, generation: u32) -> Result<bool> {
        self.relay.rekey(generation).map(|()| true)
    }

    fn poll(&mut self, _: &dyn Clock) -> Result<bool> {
        let mut has_worked = false;
        for from in [Side::Site, Side::Tunnel] {
            let Some(arrived) = self.receive(from)? else { continue };
            let Self { place, inside, outside, protocol, leaving: [packet, clear], .. } = self;
            let (challenge, sent, size) = (&mut self.challenge, &mut self.sent, arrived.len());
            let to = SocketAddr::from((place.gateways[1], 0)).into();
            let send_drops = &self.send_drops;
            let send_outside = |packet: &[u8]| {
                allowance::count_frames(1)?;
                send_drops.record(outside.send_to(packet, &to))
            };
            self.relay.take(from, &self.arrived[arrived], &mut |side, parts| {
                packet.clear();
                parts.iter().for_each(|part| packet.extend_from_slice(part));
                if side == Side::Site {
                    return Ok(send_drops.record(inside.send(packet)).map(drop)?);
                }
                if *protocol == IN_IP {
                    std::mem::swap(packet, clear);
                    packet.clear();
                    packet.resize(HEADER, 0);
                    packet.extend_from_slice(clear);
                    ip::head(
                        packet,
                        place.gateways,
                        IN_IP,
                        0,
                        &ip::parse(clear).ok_or(Error::NotReady("no inner header"))?.0,
                    );
                }
                *sent = [sent[0] + 1, sent[1] + packet.len().saturating_sub(size) as u64];
                send_outside(packet)?;
                if let Some((kind, left)) = challenge.take().filter(|&(_, left)| left > 0) {
                    *challenge = Some((kind, left - 1));
                    tamper::forge(kind, packet);
                    send_outside(packet)?;
                }
                Ok(())
            })?;
            has_worked = true;
        }
        Ok(has_worked)
    }

    fn readable(&self) -> Option<BorrowedFd<'_>> {
        Some(self.either.0.as_fd())
    }

    fn account(&mut self) -> Result<Account> {
        self.own_drops += self.send_drops.take();
        Ok(Account { sent: self.sent, own_drops: self.own_drops, ..self.relay.account() })
    }

    fn challenge(&mut self, challenge: Option<Challenge>) {
        self.challenge = challenge.map(|kind| (kind, tamper::PACKETS));
    }

    fn peers_generation(&self) -> u32 {
        self.schedule.as_ref().map_or(0, |schedule| schedule.generation_of(self.relay.latest_spi))
    }

    fn inside(&self) -> Option<JobNetwork> {
        let addresses = Addresses {
            own: self.place.inside.into(),
            others: vec![self.place.subnets[1].0.into()],
        };
        Some(JobNetwork {
            interfaces: vec![self.place.interfaces[0].clone()],
            addresses: Some(addresses),
            router_links: None,
        })
    }
}

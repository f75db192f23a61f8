//! `tunnel_engine = "builtin"`: ESP (RFC 4303) and AH (RFC 4302) in tunnel mode, between two packet
//! sockets. It needs neither TUN nor anything of the kernel's IPsec.
//!
//! A `Relay` turns frames into frames without I/O. In the clear it takes the same path, less the
//! encapsulation.

mod ah;
mod bundle;
mod esp;
mod ip;
mod relay;
mod sequence;
#[cfg(test)]
mod tests;

use std::os::fd::BorrowedFd;

use anyhow::Result;
use triptime_sys::ports::Ports;
use triptime_wire::ethernet::MAX_FRAME;

use self::relay::{Relay, Side};
pub(crate) use self::sequence::WINDOW;
use crate::association::Schedule;
use crate::engine::{Account, Engine, Place};

pub(crate) struct Builtin {
    /// By [`Side`].
    ports: Ports,
    neighbours: [[u8; 6]; 2],
    relay: Relay,
    frame: Vec<u8>,
    own_drops: u64,
}

impl Builtin {
    pub(crate) fn open(
        place: &Place,
        schedule: Option<Schedule>,
        mtu: Option<usize>,
    ) -> Result<Self> {
        Ok(Self {
            ports: Ports::open([&place.interfaces[0], &place.interfaces[1]])?,
            neighbours: place.neighbours,
            relay: Relay::new(place, schedule, mtu)?,
            frame: Vec::with_capacity(MAX_FRAME),
            own_drops: 0,
        })
    }
}

impl Engine for Builtin {
    fn rekey(&mut self, generation: u32) -> Result<()> {
        self.relay.rekey(generation)
    }

    fn poll(&mut self) -> Result<bool> {
        let (ports, mut has_worked) = (self.ports.directions().map(|(from, _)| from), false);
        let mut send = |side: Side, parts: &[&[u8]]| {
            self.frame.clear();
            self.frame.extend(self.neighbours[side as usize]);
            self.frame.extend(ports[side as usize].address().octets());
            self.frame.extend(ip::ETHERTYPE);
            parts.iter().for_each(|part| self.frame.extend_from_slice(part));
            Ok(ports[side as usize].send(&self.frame)?)
        };
        for (port, side) in ports.iter().zip([Side::Site, Side::Tunnel]) {
            let relayed = port.receive(|it| {
                let packet = it
                    .frame
                    .body
                    .strip_prefix(&ip::ETHERTYPE)
                    .filter(|_| it.frame.header.destination == port.address());
                packet.map_or(Ok(()), |packet| self.relay.take(side, packet, &mut send))
            });
            has_worked |= relayed.transpose()?.is_some();
        }
        Ok(has_worked)
    }

    fn readable(&self) -> Option<BorrowedFd<'_>> {
        Some(self.ports.readable())
    }

    fn account(&mut self) -> Result<Account> {
        self.own_drops += self.ports.take_drops()?;
        Ok(Account { own_drops: self.own_drops, ..self.relay.account() })
    }
}

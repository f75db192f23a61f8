//! `tunnel_engine = "builtin"`: ESP (RFC 4303) and AH (RFC 4302) in tunnel mode, between two packet
//! sockets. It needs neither TUN nor anything of the kernel's IPsec.
//!
//! A `Relay` turns frames into frames without I/O. In the clear it takes the same path, less the
//! encapsulation.

mod ah;
mod beside;
mod bundle;
mod calibration;
mod esp;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod ip;
#[cfg(any(test, feature = "fuzzing"))]
mod pair;
mod relay;
mod sequence;
#[cfg(test)]
mod tests;

use std::os::fd::BorrowedFd;

use triptime_measure::{Clock, Instant, Work, WorkTimer};
use triptime_plugin::Result;
use triptime_sys::batch::Batch;
use triptime_sys::clock::thread_time;
use triptime_sys::packet::Arrival;
use triptime_sys::ports::Ports;

pub(crate) use self::beside::Beside;
pub(crate) use self::bundle::encapsulation;
pub(crate) use self::calibration::scheme;
use self::relay::{Relay, Side};
pub(crate) use self::sequence::WINDOW;
use crate::association::Schedule;
use crate::engine::{Account, Engine, Place};

pub(crate) struct Builtin {
    /// By [`Side`].
    ports: Ports,
    hardware: [[[u8; 6]; 2]; 2],
    relay: Relay,
    batches: [Batch; 2],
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
            hardware: place.hardware,
            relay: Relay::new(place, schedule, mtu)?,
            batches: Default::default(),
            own_drops: 0,
        })
    }
}

impl Engine for Builtin {
    fn rekey(&mut self, generation: u32) -> Result<bool> {
        self.relay.rekey(generation).map(|()| true)
    }

    /// What has arrived together leaves together. Nothing waits for more to come.
    fn poll(&mut self, clock: &dyn Clock) -> Result<bool> {
        let (ports, mut has_worked) = (self.ports.directions().map(|(from, _)| from), false);
        // An emulated processor is so slow that a packet must not wait for those behind it.
        let most = if clock.emulates() { 1 } else { Batch::MOST };
        for (side, work) in [(Side::Site, Work::Protect), (Side::Tunnel, Work::Verify)] {
            let mut send = |side: Side, parts: &[&[u8]]| {
                let frame = self.batches[side as usize].next(ports[side as usize])?;
                frame.extend(self.hardware[side as usize].as_flattened());
                frame.extend(ip::ETHERTYPE);
                parts.iter().for_each(|part| frame.extend_from_slice(part));
                Ok(())
            };
            for _ in 0..most {
                let relayed = ports[side as usize].receive(|Arrival { frame, .. }| {
                    let is_ours =
                        frame.header.destination.octets() == self.hardware[side as usize][1];
                    let packet = frame.body.strip_prefix(&ip::ETHERTYPE).filter(|_| is_ours);
                    packet.map_or(Ok(()), |packet| {
                        let mut timer = WorkTimer::start(clock);
                        timer.charge(Work::Receive.on(0));
                        self.relay.take(side, packet, &mut send)?;
                        timer.charge(work.on(packet.len()));
                        timer.charge(Work::Send.on(0));
                        Ok::<_, triptime_plugin::Error>(())
                    })
                });
                let Some(()) = relayed.transpose()? else { break };
                has_worked = true;
            }
            self.batches.iter_mut().zip(ports).try_for_each(|(batch, port)| batch.flush(port))?;
        }
        Ok(has_worked)
    }

    fn wanted_since(&mut self, clock: &dyn Clock) -> Option<Instant> {
        self.ports.take_first_arrival(clock)
    }

    fn readable(&self) -> Option<BorrowedFd<'_>> {
        Some(self.ports.readable())
    }

    fn account(&mut self) -> Result<Account> {
        self.own_drops += self.ports.take_drops()?;
        Ok(Account { own_drops: self.own_drops, work: thread_time()?, ..self.relay.account() })
    }
}

//! Records an interface, off the measured thread.

use std::mem;
use std::time::Duration;

use pnet::packet::Packet;
use pnet::packet::ethernet::{EtherTypes, EthernetPacket};
use pnet::packet::ip::IpNextHeaderProtocols::Tcp;
use pnet::packet::ipv4::Ipv4Packet;
use pnet::packet::ipv6::Ipv6Packet;
use pnet::packet::tcp::TcpPacket;
use triptime_control::Captured;
use triptime_sys::packet::Port;

use crate::Result;

/// How often the tap's ring must be emptied to keep up with 200,000 frames a second.
pub(crate) const PERIOD: Duration = Duration::from_millis(10);

/// The memory for frames that the runner has not fetched. Past it, frames are counted as dropped.
const MAX_HELD: usize = 16 << 20;

pub(crate) struct Capture {
    tap: Port,
    /// The control API's, whose frames would hold the capture itself.
    own_port: Option<u16>,
    frames: Vec<Captured>,
    held: usize,
    drops: u64,
}

impl Capture {
    pub(crate) fn start(
        interface: &str,
        departures_only: bool,
        own_port: Option<u16>,
    ) -> Result<Self> {
        let tap = if departures_only { Port::departures(interface) } else { Port::tap(interface) };
        Ok(Self { tap: tap?, own_port, frames: Vec::new(), held: 0, drops: 0 })
    }

    pub(crate) fn collect(&mut self) {
        while let Some(frame) = self.tap.receive(|arrival| {
            let mut octets = Vec::new();
            arrival.encode(&mut octets);
            Captured { time: arrival.time, octets }
        }) {
            if ports(&frame.octets)
                .zip(self.own_port)
                .is_some_and(|(ports, own)| ports.contains(&own))
            {
                continue;
            }
            self.held += size_of_val(&frame) + frame.octets.len();
            if self.held > MAX_HELD {
                self.drops += 1;
            } else {
                self.frames.push(frame);
            }
        }
    }

    /// The frames since the last call, and how many were dropped.
    pub(crate) fn take(&mut self) -> Result<(Vec<Captured>, u64)> {
        self.collect();
        self.held = 0;
        Ok((mem::take(&mut self.frames), mem::take(&mut self.drops) + self.tap.take_drops()?))
    }
}

/// Those of a frame that holds TCP.
fn ports(frame: &[u8]) -> Option<[u16; 2]> {
    let frame = EthernetPacket::new(frame)?;
    let of = |segment: &[u8]| {
        TcpPacket::new(segment).map(|tcp| [tcp.get_source(), tcp.get_destination()])
    };
    match frame.get_ethertype() {
        EtherTypes::Ipv4 => of(Ipv4Packet::new(frame.payload())
            .filter(|packet| packet.get_next_level_protocol() == Tcp)?
            .payload()),
        EtherTypes::Ipv6 => of(Ipv6Packet::new(frame.payload())
            .filter(|packet| packet.get_next_header() == Tcp)?
            .payload()),
        _ => None,
    }
}

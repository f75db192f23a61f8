//! The proof: plays an attacker on the wire, with packets that the engine has just sent.

use std::os::fd::{AsFd, BorrowedFd};

use pnet::packet::Packet;
use pnet::packet::ip::IpNextHeaderProtocols::{Ah as AH, Esp as ESP, Udp as UDP};
use pnet::packet::ipv4::{Ipv4Flags, Ipv4Packet};
use triptime_plugin::{Challenge, Result};
use triptime_sys::packet::Port;

use crate::engine::Place;

const ETHERNET: usize = 14;
/// ESP in UDP goes to IKE's second port, where four zero octets mark IKE itself (RFC 3948).
const ENCAPSULATING_PORT: [u8; 2] = 4500u16.to_be_bytes();

/// More than one, since a handshake's tunnel may be gone before the copy arrives. Fewer than a
/// proof has messages, so that the last is usually refused before the block ends. One refusal is
/// enough, and a proof that sees none is repeated.
pub(crate) const PACKETS: usize = 5;

pub(crate) struct Tamper {
    challenge: Challenge,
    tap: Port,
    /// The frames of one packet, so far.
    frames: Vec<Vec<u8>>,
    sent: usize,
}

impl Tamper {
    pub(crate) fn open(challenge: Challenge, place: &Place) -> Result<Self> {
        Ok(Self {
            challenge,
            tap: Port::departures(&place.interfaces[1])?,
            frames: Vec::new(),
            sent: 0,
        })
    }

    pub(crate) fn readable(&self) -> BorrowedFd<'_> {
        self.tap.as_fd()
    }

    /// Returns whether it is done.
    pub(crate) fn poll(&mut self) -> Result<bool> {
        let mut frame = Vec::new();
        while self.sent < PACKETS
            && self.tap.receive(|arrival| arrival.encode(&mut frame)).is_some()
        {
            self.take(std::mem::take(&mut frame))?;
        }
        Ok(self.sent == PACKETS)
    }

    fn take(&mut self, mut frame: Vec<u8>) -> Result<()> {
        let Some(packet) = frame.get(ETHERNET..).and_then(Ipv4Packet::new) else { return Ok(()) };
        let (is_last, is_first) =
            (packet.get_flags() & Ipv4Flags::MoreFragments == 0, packet.get_fragment_offset() == 0);
        match (is_first, sequence_number_at(&packet)) {
            (true, Some(_)) => forge(self.challenge, &mut frame[ETHERNET..]),
            (false, _) if !self.frames.is_empty() => {}
            _ => return Ok(()),
        }
        self.frames.push(frame);
        if is_last {
            self.frames.drain(..).try_for_each(|frame| self.tap.send(&frame))?;
            self.sent += 1;
        }
        Ok(())
    }
}

/// Makes a copy of a tunnel's packet, or of its first fragment, into the challenge. As it is, it is
/// a replay.
pub(crate) fn forge(challenge: Challenge, packet: &mut [u8]) {
    let found = Ipv4Packet::new(packet).and_then(|header| {
        Some((sequence_number_at(&header)?, header.get_next_level_protocol() == UDP))
    });
    let Some((at, is_in_udp)) = found.filter(|_| challenge == Challenge::Altered) else { return };
    // A number that is still to come, or the packet would be dropped as a replay before its ICV is
    // looked at. The next octet in ESP is its IV's, and in AH its ICV's.
    packet[at + 1] = packet[at + 1].wrapping_add(1);
    packet[at + 4] ^= 1;
    if is_in_udp {
        // No checksum, since a wrong one would stop the packet before ESP sees it.
        packet[at - 6..at - 4].fill(0);
    }
}

/// Where in it, if the packet is ESP or AH.
fn sequence_number_at(packet: &Ipv4Packet<'_>) -> Option<usize> {
    let payload = packet.payload();
    let within = match packet.get_next_level_protocol() {
        ESP => 4,
        AH => 8,
        UDP if payload.get(2..4)? == ENCAPSULATING_PORT && payload.get(8..12)? != [0; 4] => 12,
        _ => return None,
    };
    (payload.len() > within + 4).then(|| usize::from(packet.get_header_length()) * 4 + within)
}

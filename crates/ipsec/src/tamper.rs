//! The proof: plays an attacker on the wire, with a packet that the engine has just sent.

use anyhow::Result;
use pnet::packet::Packet;
use pnet::packet::ip::IpNextHeaderProtocols::{Ah as AH, Esp as ESP, Udp as UDP};
use pnet::packet::ipv4::{Ipv4Flags, Ipv4Packet};
use triptime_sys::packet::Port;
use triptime_transport::Challenge;

use crate::engine::Place;

const ETHERNET: usize = 14;
/// ESP in UDP goes to IKE's second port, where four zero octets mark IKE itself (RFC 3948).
const ENCAPSULATING_PORT: [u8; 2] = 4500u16.to_be_bytes();

pub(crate) struct Tamper {
    challenge: Challenge,
    tap: Port,
    /// The frames of one packet, so far.
    frames: Vec<Vec<u8>>,
}

impl Tamper {
    pub(crate) fn open(challenge: Challenge, place: &Place) -> Result<Self> {
        Ok(Self { challenge, tap: Port::tap(&place.interfaces[1])?, frames: Vec::new() })
    }

    /// Returns whether it has sent its packet.
    pub(crate) fn poll(&mut self) -> Result<bool> {
        let (mut frame, own) = (Vec::new(), self.tap.address());
        self.tap.receive(|it| (it.frame.header.source == own).then(|| it.frame.encode(&mut frame)));
        let Some(packet) = frame.get(ETHERNET..).and_then(Ipv4Packet::new) else {
            return Ok(false);
        };
        let (is_last, is_first) =
            (packet.get_flags() & Ipv4Flags::MoreFragments == 0, packet.get_fragment_offset() == 0);
        match (is_first, sequence_number_at(&packet)) {
            (true, Some(at)) if self.challenge == Challenge::Altered => {
                // A number that is still to come, or the packet would be dropped as a replay before
                // its ICV is looked at. The next octet in ESP is its IV's, and in AH its ICV's.
                frame[at + 1] = frame[at + 1].wrapping_add(1);
                frame[at + 4] ^= 1;
            }
            (true, Some(_)) => {}
            (false, _) if !self.frames.is_empty() => {}
            _ => return Ok(false),
        }
        self.frames.push(frame);
        if is_last {
            self.frames.iter().try_for_each(|frame| self.tap.send(frame))?;
        }
        Ok(is_last)
    }
}

/// Where in its frame, if the packet is ESP or AH.
fn sequence_number_at(packet: &Ipv4Packet<'_>) -> Option<usize> {
    let payload = packet.payload();
    let within = match packet.get_next_level_protocol() {
        ESP => 4,
        AH => 8,
        UDP if payload.get(2..4)? == ENCAPSULATING_PORT && payload.get(8..12)? != [0; 4] => 12,
        _ => return None,
    };
    (payload.len() > within + 4)
        .then(|| ETHERNET + usize::from(packet.get_header_length()) * 4 + within)
}

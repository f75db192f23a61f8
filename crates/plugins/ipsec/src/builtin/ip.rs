//! As much of IPv4 as a gateway needs: an outer header, a hop, fragments, and "too big".

use std::net::Ipv4Addr;

use pnet::packet::ip::{IpNextHeaderProtocol, IpNextHeaderProtocols};
use pnet::packet::ipv4::Ipv4Flags::{DontFragment, MoreFragments};
use pnet::packet::ipv4::{self, Ipv4Packet, MutableIpv4Packet};
use triptime_framing::ethernet::MTU;
use triptime_plugin::Result;

pub(super) const ETHERTYPE: [u8; 2] = [0x08, 0x00];
/// Without options, which no packet here has.
pub(super) const HEADER: usize = 20;
/// The number of IPv4 as a payload.
pub(super) const IN_IP: u8 = 4;

/// A packet without options, cut to its own length.
pub(super) fn parse(octets: &[u8]) -> Option<(Ipv4Packet<'_>, &[u8])> {
    let header = Ipv4Packet::new(octets)
        .filter(|header| (header.get_version(), header.get_header_length()) == (4, 5))?;
    let whole =
        octets.get(..header.get_total_length().into()).filter(|whole| whole.len() >= HEADER)?;
    Some((header, whole))
}

/// Changes a header, and then its checksum.
pub(super) fn edit(packet: &mut [u8], change: impl FnOnce(&mut MutableIpv4Packet<'_>)) {
    if let Some(mut header) = MutableIpv4Packet::new(packet) {
        change(&mut header);
        header.set_checksum(ipv4::checksum(&header.to_immutable()));
    }
}

/// Takes one from the TTL. Returns whether the packet may go on.
pub(super) fn hop(packet: &mut [u8]) -> bool {
    let mut left = 0;
    edit(packet, |header| {
        left = header.get_ttl().saturating_sub(1);
        header.set_ttl(left);
    });
    left > 0
}

/// Writes the header of a new packet. As RFC 4301 has it, that takes over the DSCP and the ban on
/// fragments of the packet that it is about.
pub(super) fn head(
    packet: &mut [u8],
    [from, to]: [Ipv4Addr; 2],
    protocol: IpNextHeaderProtocol,
    id: u16,
    about: &Ipv4Packet<'_>,
) {
    let length = packet.len() as u16;
    packet[..HEADER].fill(0);
    edit(packet, |header| {
        header.set_version(4);
        header.set_header_length(5);
        header.set_dscp(about.get_dscp());
        header.set_total_length(length);
        header.set_identification(id);
        header.set_flags(about.get_flags() & DontFragment);
        header.set_ttl(64);
        header.set_next_level_protocol(protocol);
        header.set_source(from);
        header.set_destination(to);
    });
}

/// Makes `out` the ICMP message that tells a packet's sender the path's MTU (RFC 1191).
pub(super) fn too_big(
    out: &mut Vec<u8>,
    from: Ipv4Addr,
    (header, packet): (Ipv4Packet<'_>, &[u8]),
    mtu: usize,
) {
    out.clear();
    out.resize(HEADER, 0);
    out.extend([3, 4, 0, 0, 0, 0]);
    out.extend((mtu as u16).to_be_bytes());
    out.extend_from_slice(&packet[..HEADER + 8]);
    let checksum = pnet::util::checksum(&out[HEADER..], 1);
    out[HEADER + 2..][..2].copy_from_slice(&checksum.to_be_bytes());
    head(out, [from, header.get_source()], IpNextHeaderProtocols::Icmp, 0, &header);
}

/// Gives `send` the packet, or else its fragments, each in parts.
pub(super) fn fragment(packet: &[u8], mut send: impl FnMut(&[&[u8]]) -> Result<()>) -> Result<()> {
    const EACH: usize = (MTU - HEADER) / 8 * 8;
    let Some((header, payload)) =
        packet.split_first_chunk::<HEADER>().filter(|_| packet.len() > MTU)
    else {
        return send(&[packet]);
    };
    for (index, piece) in payload.chunks(EACH).enumerate() {
        let mut header = *header;
        edit(&mut header, |header| {
            header.set_total_length((HEADER + piece.len()) as u16);
            header.set_fragment_offset((index * EACH / 8) as u16);
            header.set_flags(if (index + 1) * EACH < payload.len() { MoreFragments } else { 0 });
        });
        send(&[&header, piece])?;
    }
    Ok(())
}

/// Puts together one packet at a time. Its one peer sends fragments in order, and no link here
/// reorders them.
pub(super) struct Reassembly(Vec<u8>);

impl Reassembly {
    /// Twice what a full packet grows to in a tunnel.
    const MOST: usize = 4096;

    pub(super) fn new() -> Self {
        Self(Vec::with_capacity(Self::MOST))
    }

    /// Returns the whole packet once it has it.
    pub(super) fn add(&mut self, (header, packet): (Ipv4Packet<'_>, &[u8])) -> Option<&mut [u8]> {
        let offset = usize::from(header.get_fragment_offset()) * 8;
        let follows = Ipv4Packet::new(&self.0)
            .is_some_and(|gathered| gathered.get_identification() == header.get_identification());
        if offset == 0 {
            packet.clone_into(&mut self.0);
        } else if follows && HEADER + offset == self.0.len() && offset + packet.len() <= Self::MOST
        {
            self.0.extend_from_slice(&packet[HEADER..]);
        } else {
            return None;
        }
        let length = self.0.len() as u16;
        (header.get_flags() & MoreFragments == 0).then(|| {
            if offset > 0 {
                edit(&mut self.0, |header| header.set_total_length(length));
            }
            &mut self.0[..]
        })
    }
}

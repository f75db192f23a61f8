//! How many frames, and of what size, carry what an end sends in one call.

use crate::ethernet::{MIN_FRAME, MTU};

/// The preamble, the check sequence and the gap that Ethernet adds to each frame.
pub const FRAMING: usize = 8 + 4 + 12;

const ETHERNET_HEADER: usize = 14;
const VLAN_TAG: usize = 4;
const IPV4_HEADER: usize = 20;
const IPV6_HEADER: usize = 40;
const IPV6_FRAGMENT_HEADER: usize = 8;
const UDP_HEADER: usize = 8;
/// With the timestamp option, which Linux sends by default.
const TCP_HEADER: usize = 32;

/// What an end hands to its socket in one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packet {
    /// A raw Ethernet frame.
    Frame {
        /// Whether it has an 802.1Q tag.
        is_tagged: bool,
        /// The octets after its Ethertype.
        payload: usize,
    },
    /// A UDP datagram, which is cut into fragments if it must be.
    Datagram {
        /// Whether it goes over IPv6, and not IPv4.
        is_ipv6: bool,
        /// The octets after its UDP header.
        payload: usize,
    },
    /// So many octets of a TCP connection over IPv4. With none, it is a bare acknowledgement.
    Segments(usize),
}

/// What a tunnel or a bump in the wire puts around each packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encapsulation {
    /// The longest IP packet that it takes whole.
    pub mtu: usize,
    /// Whether the sender's own interface has that MTU. Otherwise the sender learns it only from a
    /// packet that fits Ethernet and not the tunnel.
    pub mtu_is_known: bool,
    /// The octets that it adds whatever the packet's length is.
    pub header: usize,
    /// The octets that it appends to the packet before it pads both.
    pub trailer: usize,
    /// What it pads them to a multiple of.
    pub block: usize,
}

impl Encapsulation {
    /// One that adds the same number of octets to every packet.
    pub fn adding(header: usize) -> Self {
        Self { mtu: MTU, mtu_is_known: false, header, trailer: 0, block: 1 }
    }

    /// The length of the outer packet for an inner one.
    pub fn around(self, inner: usize) -> usize {
        self.header + (inner + self.trailer).next_multiple_of(self.block)
    }
}

impl Packet {
    /// The octets that it carries after its own headers.
    pub fn payload(self) -> usize {
        match self {
            Self::Frame { payload, .. }
            | Self::Datagram { payload, .. }
            | Self::Segments(payload) => payload,
        }
    }

    /// How many frames it takes on an interface with this MTU.
    pub fn frame_count(self, mtu: usize) -> usize {
        self.pieces(mtu).count()
    }

    /// The length of each of its frames between a tunnel's ends, or on a plain path. That includes
    /// `overhead` for each and Ethernet's padding, and leaves out its [`FRAMING`].
    pub fn frames(self, tunnel: Option<Encapsulation>, overhead: usize) -> Vec<usize> {
        // Linux sends the fragments of a longer datagram without the flag that forbids cutting them.
        let is_cut_for_ethernet =
            matches!(self, Self::Datagram { .. }) && self.frame_count(MTU) > 1;
        let heeded = tunnel.filter(|tunnel| tunnel.mtu_is_known || !is_cut_for_ethernet);
        let pieces = self.pieces(heeded.map_or(MTU, |tunnel| tunnel.mtu));
        let outer = pieces.map(|inner| tunnel.map_or(inner, |tunnel| tunnel.around(inner)));
        let frame = |header: usize, payload: usize| (header + payload + overhead).max(MIN_FRAME);
        match self {
            Self::Frame { is_tagged, .. } => {
                let header = ETHERNET_HEADER + if is_tagged { VLAN_TAG } else { 0 };
                outer.map(|payload| frame(header, payload)).collect()
            }
            Self::Datagram { .. } | Self::Segments(_) => outer
                .flat_map(|packet| fragments(packet - IPV4_HEADER, false, MTU))
                .map(|packet| frame(ETHERNET_HEADER, packet))
                .collect(),
        }
    }

    /// The octets after the Ethertype in each frame that the sender's kernel makes of it.
    fn pieces(self, mtu: usize) -> impl Iterator<Item = usize> {
        match self {
            Self::Frame { payload, .. } => cut(0, payload, usize::MAX),
            Self::Datagram { is_ipv6, payload } => fragments(UDP_HEADER + payload, is_ipv6, mtu),
            Self::Segments(octets) => {
                let header = IPV4_HEADER + TCP_HEADER;
                cut(header, octets, mtu.saturating_sub(header).max(1))
            }
        }
    }
}

/// The IP packets that carry `payload`.
fn fragments(payload: usize, is_ipv6: bool, mtu: usize) -> Pieces {
    let header = if is_ipv6 { IPV6_HEADER } else { IPV4_HEADER };
    if header + payload <= mtu {
        return cut(header, payload, usize::MAX);
    }
    let header = header + if is_ipv6 { IPV6_FRAGMENT_HEADER } else { 0 };
    cut(header, payload, (mtu.saturating_sub(header) / 8).max(1) * 8)
}

fn cut(header: usize, payload: usize, longest: usize) -> Pieces {
    Pieces { header, left: Some(payload), longest }
}

/// The lengths of the pieces of a payload, each with a header. An empty payload has one piece.
struct Pieces {
    header: usize,
    left: Option<usize>,
    longest: usize,
}

impl Iterator for Pieces {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let left = self.left?;
        self.left = left.checked_sub(self.longest).filter(|&rest| rest > 0);
        Some(self.header + left.min(self.longest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// ESP with AES-GCM (RFC 4106): an outer header, SPI, sequence number, IV and ICV.
    const GCM: Encapsulation =
        Encapsulation { mtu: 1446, mtu_is_known: false, header: 52, trailer: 2, block: 4 };

    fn udp(payload: usize) -> Packet {
        Packet::Datagram { is_ipv6: false, payload }
    }

    #[test]
    fn a_plain_packet_is_padded_or_cut_as_linux_does() {
        assert_eq!(Packet::Frame { is_tagged: true, payload: 8 }.frames(None, 0), [60]);
        assert_eq!(udp(1472).frames(None, 0), [1514]);
        assert_eq!(udp(1473).frames(None, 0), [1514, 60]);
        assert_eq!(Packet::Datagram { is_ipv6: true, payload: 1453 }.frames(None, 0), [1510, 75]);
        assert_eq!(Packet::Segments(0).frames(None, 0), [66]);
        assert_eq!(Packet::Segments(1449).frames(None, 0), [1514, 67]);
    }

    #[test]
    fn each_fragment_pays_for_the_tunnel() {
        assert_eq!(udp(128).frames(Some(GCM), 0), [226]);
        assert_eq!(udp(1472).frames(Some(GCM), 0), [1514, 146]);
        assert_eq!(udp(1473).frames(Some(GCM), 0), [1514, 90, 90]);
        let beside = Encapsulation { mtu: 576, mtu_is_known: true, ..GCM };
        assert_eq!(udp(1400).frames(Some(beside), 0), [642, 642, 394]);
        assert_eq!(udp(1400).frame_count(576), 3);
    }
}

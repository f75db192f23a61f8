//! Ethernet II headers, with or without an 802.1Q tag.

use pnet::packet::ethernet::{EtherTypes, EthernetPacket};
use pnet::packet::vlan::VlanPacket;
pub use pnet::util::MacAddr;

/// The most octets that may follow the Ethertype.
pub const MTU: usize = 1500;
/// The shortest frame, without its check sequence. An adapter pads shorter ones.
pub const MIN_FRAME: usize = 60;
/// The longest tagged frame, without its check sequence.
pub const MAX_FRAME: usize = ADDRESSES + TAG + 2 + MTU;

const ADDRESSES: usize = 12;
const TAG: usize = 4;

/// The control field of an 802.1Q tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vlan(pub u16);

impl Vlan {
    /// A tag for VLAN `id` (12 bits) at `priority` (3 bits). VLAN 0 carries the priority alone.
    pub fn new(id: u16, priority: u8) -> Self {
        Self(u16::from(priority) << 13 | id & 0x0fff)
    }

    /// The VLAN's number.
    pub fn id(self) -> u16 {
        self.0 & 0x0fff
    }

    /// 0 (lowest) to 7.
    pub fn priority(self) -> u8 {
        (self.0 >> 13) as u8
    }
}

/// What precedes the Ethertype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Where the frame goes.
    pub destination: MacAddr,
    /// Who sent it.
    pub source: MacAddr,
    /// Its tag, if it has one.
    pub vlan: Option<Vlan>,
}

impl Header {
    /// Appends the header. The Ethertype comes next.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.destination.octets());
        out.extend(self.source.octets());
        if let Some(Vlan(control)) = self.vlan {
            out.extend(EtherTypes::Vlan.0.to_be_bytes());
            out.extend(control.to_be_bytes());
        }
    }
}

/// A received frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    /// Its addresses and tag.
    pub header: Header,
    /// Everything from the Ethertype on, which is where a MAC or signature begins.
    pub body: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Splits a frame at its Ethertype. Returns `None` if it is too short to have one.
    #[inline]
    pub fn decode(octets: &'a [u8]) -> Option<Self> {
        let packet = EthernetPacket::new(octets)?;
        let mut header = Header {
            destination: packet.get_destination(),
            source: packet.get_source(),
            vlan: None,
        };
        if packet.get_ethertype() != EtherTypes::Vlan {
            return Some(Self { header, body: &octets[ADDRESSES..] });
        }
        let tag = VlanPacket::new(&octets[ADDRESSES + 2..])?;
        header.vlan = Some(Vlan::new(tag.get_vlan_identifier(), tag.get_priority_code_point().0));
        Some(Self { header, body: &octets[ADDRESSES + TAG..] })
    }

    /// Appends the header and the body.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        self.header.encode(out);
        out.extend_from_slice(self.body);
    }
}

/// The octets of 802.1Q, 802.1ad and HSR tags at the start of `body`. An Ethertype follows them.
pub fn tags_len(body: &[u8]) -> usize {
    let mut at = 0;
    while let Some(length) = tag_len(&body[at..]) {
        at += length;
    }
    at
}

/// The octets of the one such tag that `body` begins with, if it begins with one.
pub fn tag_len(body: &[u8]) -> Option<usize> {
    match body {
        [0x81 | 0x91, 0x00, _, _, ..] | [0x88, 0xa8, _, _, ..] => Some(TAG),
        [0x89, 0x2f, _, _, _, _, ..] => Some(6),
        _ => None,
    }
}

/// The 802.1Q tag at the start of `body`, if there is one.
pub fn outer_tag(body: &[u8]) -> Option<Vlan> {
    let [0x81, 0x00, high, low] = *body.first_chunk()? else { return None };
    Some(Vlan(u16::from_be_bytes([high, low])))
}

/// Reads an address with hyphens, as SCL has it, or with colons.
pub fn address(text: &str) -> Option<MacAddr> {
    text.replace('-', ":").parse().ok()
}

/// Writes one as SCL does.
pub fn spell(address: MacAddr) -> String {
    address.to_string().to_uppercase().replace(':', "-")
}

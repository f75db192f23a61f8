//! What became of a frame. Each is in a stream, or is counted by its kind.

use std::fmt;

use pcap_file::DataLink;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    InStream,
    PassedOver(Kind),
}

impl Fate {
    /// The second copy of a message on a redundant network.
    pub(crate) const COPY: Self = Self::named("second copy by PRP or HSR");

    pub(crate) const fn named(name: &'static str) -> Self {
        Self::PassedOver(Kind::Named(name))
    }

    /// The fate of a frame of which one part had this fate, and another part `other`.
    pub(crate) fn or(self, other: Self) -> Self {
        if self == Self::InStream { self } else { other }
    }
}

/// A kind of frame that belongs to no stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Named(&'static str),
    LinkType(u32),
    Ethertype(u16),
    IpProtocol(u8),
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match *self {
            Self::Named(name) => name,
            Self::LinkType(link) => {
                return write!(out, "link type {link} ({:?})", DataLink::from(link));
            }
            // A value this low is a length, and LLC follows it.
            Self::Ethertype(..0x0600) => "LLC, such as spanning tree or GSSE",
            Self::Ethertype(0x0806) => "ARP",
            Self::Ethertype(0x888e) => "802.1X",
            Self::Ethertype(0x88b9) => "GSE management",
            Self::Ethertype(0x88cc) => "LLDP",
            Self::Ethertype(0x88e5) => "MACsec",
            Self::Ethertype(0x88f7) => "PTP",
            Self::Ethertype(0x88fb) => "PRP or HSR supervision",
            Self::Ethertype(ethertype) => return write!(out, "Ethertype {ethertype:#06x}"),
            Self::IpProtocol(1 | 58) => "ICMP",
            Self::IpProtocol(2) => "IGMP",
            Self::IpProtocol(6) => "other TCP",
            Self::IpProtocol(17) => "other UDP",
            Self::IpProtocol(47) => "other GRE",
            Self::IpProtocol(50 | 51) => "IPsec",
            Self::IpProtocol(number) => return write!(out, "IP protocol {number}"),
        })
    }
}

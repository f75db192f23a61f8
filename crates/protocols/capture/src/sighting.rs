//! Where and when a message was seen.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use triptime_framing::ethernet::{self, MacAddr, Vlan};

use crate::redundancy::Mark;

/// One end of a frame or a datagram.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Address {
    /// A cooked capture does not say.
    #[default]
    Unknown,
    Hardware(MacAddr),
    Host(IpAddr),
    Port(SocketAddr),
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => Ok(()),
            Self::Hardware(address) => out.write_str(&ethernet::spell(*address)),
            Self::Host(address) => address.fmt(out),
            Self::Port(address) => address.fmt(out),
        }
    }
}

/// What the layers below a message say of it. For a mirrored frame, they are the layers within the mirror's header.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sighting {
    /// The frame's number in the file.
    pub(crate) frame: u64,
    pub(crate) time: Duration,
    /// Its source and its destination.
    pub(crate) ends: [Address; 2],
    /// The innermost VLAN tag, which is the publisher's own.
    pub(crate) vlan: Option<Vlan>,
    /// The tag around that one.
    pub(crate) outer_vlan: Option<Vlan>,
    /// Its PRP trailer or HSR tag.
    pub(crate) redundancy: Option<Mark>,
    /// Its length as an Ethernet frame, or as one that could have held all fragments.
    pub(crate) octets: usize,
    pub(crate) was_fragmented: bool,
}

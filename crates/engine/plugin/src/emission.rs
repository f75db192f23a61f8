use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::PacketRate;

/// Which end of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It starts each message, and its daemon joins the notes.
    Publisher,
    /// The other end.
    Subscriber,
}

/// What one end of a cell would send, for its daemon to allow or refuse.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Emission {
    /// Where to, besides the other ends' own addresses.
    pub group: Option<Group>,
    /// The most that it sends on average, retransmissions, rekeys and background included.
    pub packets: Vec<PacketRate>,
    /// Whether a relay could take them for real.
    pub is_live: bool,
    /// The connections that it holds open to someone's device.
    pub device_clients: usize,
}

impl Emission {
    /// Its frames a second on an interface with this MTU.
    pub fn frames(&self, mtu: usize) -> f64 {
        self.packets.iter().map(|kind| kind.per_second * kind.packet.frame_count(mtu) as f64).sum()
    }
}

/// A destination that a cell names itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Group {
    /// Any MAC address.
    Hardware([u8; 6]),
    /// A multicast address.
    Ip(IpAddr),
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hardware(octets) => {
                f.write_str(&octets.map(|octet| format!("{octet:02X}")).join("-"))
            }
            Self::Ip(address) => address.fmt(f),
        }
    }
}

/// The ports and identifiers that streams which run side by side have taken.
#[derive(Default)]
pub struct TakenNumbers(std::collections::HashSet<(&'static str, u16)>);

impl TakenNumbers {
    /// Takes `count` numbers of this kind in a row: from `wanted` if they are free, and otherwise
    /// the first free ones that begin with one of `others`.
    pub fn claim(
        &mut self,
        kind: &'static str,
        wanted: u16,
        count: u16,
        others: impl Iterator<Item = u16>,
    ) -> u16 {
        let run =
            |first: u16| (first..first.saturating_add(count)).map(move |number| (kind, number));
        let mut all = [wanted].into_iter().chain(others);
        let first =
            all.find(|&first| run(first).all(|number| !self.0.contains(&number))).unwrap_or(wanted);
        self.0.extend(run(first));
        first
    }

    /// Takes just those that are wanted. Returns whether all were free.
    pub fn claim_exactly(&mut self, kind: &'static str, wanted: u16, count: u16) -> bool {
        (wanted..wanted.saturating_add(count)).all(|number| self.0.insert((kind, number)))
    }

    /// Takes the wanted port, or else a free one above those that Linux picks by itself.
    pub fn claim_port(&mut self, kind: &'static str, wanted: u16) -> u16 {
        self.claim(kind, wanted, 1, 61_700..61_850)
    }
}

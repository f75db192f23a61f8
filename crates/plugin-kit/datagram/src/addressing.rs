//! The keys that say where packets go, and a cell's values for them.

use std::net::{IpAddr, SocketAddr};

use triptime_framing::ethernet::{MTU, MacAddr, Vlan};
use triptime_plugin::{
    Delivery, Emission, Flow, Group, Key, Layer, Objection, Packet, PacketRate, Params, Place,
    Result, Role, TakenNumbers, TransportPlan,
};
use triptime_sys::stamp::Stamper;

use crate::stamping::{self, TIMESTAMPS};
use crate::{ethernet, udp};

/// What carries a transport, with its defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    /// Frames, to this address.
    Ethernet(&'static str),
    /// Datagrams, to this port.
    Udp(&'static str),
}

impl Medium {
    /// The scenario keys.
    pub fn keys(self) -> Vec<Key> {
        match self {
            Self::Ethernet(destination) => {
                [&ethernet::keys(destination)[..], &[TIMESTAMPS]].concat()
            }
            Self::Udp(port) => [&udp::keys(port)[..], &[TIMESTAMPS]].concat(),
        }
    }

    /// Makes unicast the default, where there is such a choice.
    pub fn prefer_unicast(self, params: &mut Params) {
        if let Self::Udp(_) = self {
            params.default_to(&udp::DESTINATION, "unicast");
        }
    }

    /// Checks a cell's addressing keys and gives them their one spelling.
    pub fn resolve(self, params: &mut Params) -> Result<Addressing, Objection> {
        match self {
            Self::Ethernet(_) => ethernet::Addressing::resolve(params)?,
            Self::Udp(_) => udp::Addressing::resolve(params)?,
        }
        self.read(params)
    }

    /// The addressing of a resolved cell.
    pub fn read(self, params: &Params) -> Result<Addressing, Objection> {
        let own = match self {
            Self::Ethernet(_) => Either::Ethernet(ethernet::Addressing::read(params)?),
            Self::Udp(_) => Either::Udp(udp::Addressing::read(params)?),
        };
        Ok(Addressing { own, stamper: stamping::read(params)? })
    }

    /// Gives a resolved cell a port of its own, if it has any.
    pub fn set_apart(self, params: &mut Params, taken: &mut TakenNumbers) -> Result<(), Objection> {
        if let Self::Udp(_) = self { udp::set_apart(params, taken) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Either<E, U> {
    Ethernet(E),
    Udp(U),
}

/// Where a cell's packets go.
#[derive(Clone, Copy, Debug)]
pub struct Addressing {
    pub(crate) own: Either<ethernet::Addressing, udp::Addressing>,
    pub(crate) stamper: Option<Stamper>,
}

impl Addressing {
    /// Whether its packets get kernel timestamps.
    pub fn is_stamped(&self) -> bool {
        self.stamper.is_some()
    }

    /// Where the publisher sends, unless that is to each subscriber's own address.
    pub fn group(&self) -> Option<Group> {
        match self.own {
            Either::Ethernet(own) => Some(Group::Hardware(own.destination.octets())),
            Either::Udp(own) => own.group.map(Group::Ip),
        }
    }

    /// Where the streams that go there can be heard. Unicast is no other device's identity.
    pub fn place(&self) -> Option<Place> {
        match self.own {
            Either::Ethernet(_) => Some(Place::Ethernet),
            Either::Udp(udp) => Some(Place::Group(SocketAddr::new(udp.group?, udp.port))),
        }
    }

    /// For an end that sends these packets to each of its destinations.
    pub fn emission(
        &self,
        role: Role,
        mut packets: Vec<PacketRate>,
        subscribers: usize,
    ) -> Emission {
        let group = self
            .group()
            .filter(|group| role == Role::Publisher || matches!(group, Group::Hardware(_)));
        if role == Role::Publisher && group.is_none() {
            packets.iter_mut().for_each(|kind| kind.per_second *= subscribers as f64);
        }
        Emission { group, packets, ..Emission::default() }
    }

    /// The packet for a body of this size: from the Ethertype on, or a UDP payload.
    pub fn packet(&self, body: usize) -> Packet {
        const ETHERTYPE: usize = 2;
        match self.own {
            Either::Ethernet(ethernet) => Packet::Frame {
                is_tagged: ethernet.vlan.is_some(),
                payload: body.saturating_sub(ETHERTYPE),
            },
            Either::Udp(udp) => {
                Packet::Datagram { is_ipv6: udp.layer == Layer::Ipv6, payload: body }
            }
        }
    }

    /// The octets on the wire for such a body. They count every fragment's headers and any padding,
    /// but no check sequence.
    pub fn wire_bytes(&self, body: usize) -> usize {
        self.packet(body).frames(None, 0).into_iter().sum()
    }

    /// How many frames such a body takes.
    pub fn fragments(&self, body: usize) -> usize {
        self.packet(body).frame_count(MTU)
    }

    /// Where they go, for a stack that has sockets of its own.
    pub fn target(&self) -> Target {
        match self.own {
            Either::Ethernet(ethernet::Addressing { destination, vlan, .. }) => {
                Target::Frames { destination, vlan }
            }
            Either::Udp(udp::Addressing { group, port, ttl, .. }) => {
                Target::Datagrams { group, port, ttl }
            }
        }
    }

    /// The plan of a cell whose message is one body of at most this size.
    pub fn plan(&self, body: usize) -> TransportPlan {
        let (layer, is_multicast) = match &self.own {
            // The switch floods an address that no host has.
            Either::Ethernet(_) => (Layer::Ethernet, true),
            Either::Udp(own) => (own.layer, own.group.is_some()),
        };
        let flows = vec![Flow::measured(self.packet(body))];
        let delivery = if is_multicast { Delivery::Multicast } else { Delivery::Unicast };
        TransportPlan { flows, layer, delivery, ..TransportPlan::default() }
    }
}

/// A cell's destination.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the fields are the scenario's keys")]
pub enum Target {
    /// On Ethernet.
    Frames { destination: MacAddr, vlan: Option<Vlan> },
    /// Over UDP. Without a group, to each other end.
    Datagrams { group: Option<IpAddr>, port: u16, ttl: u8 },
}

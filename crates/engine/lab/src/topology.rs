//! Which nodes a lab has, and how they are cabled.
//!
//! Each cable leads from the publishers' side towards the subscribers'. A switch lets the way fork
//! or merge:
//!
//! ```text
//! publisher ──┐                       ┌─ element ─ subscriber
//!             ├─ switch ─ element ─ switch
//! publisher ──┘                       └─ subscriber
//! ```

use serde::{Deserialize, Serialize};
use triptime_framing::ethernet::MTU;
use triptime_plugin::HostRole;

/// An interface leaves room for a tag only if it can see it.
const VLAN_TAG: usize = 4;

/// A node's place in its topology, in the order in which the nodes were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeId(pub(crate) usize);

/// What a node is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NodeKind {
    /// A host with one cable that leads away from it.
    Publisher,
    /// A host with one cable that leads to it.
    Subscriber,
    /// A path element's host, with one cable of each kind.
    Element(HostRole),
    /// A Linux bridge with any number of cables. It has no daemon.
    Switch,
    /// A host with one cable for keys, which leads away from it.
    KeyServer,
}

impl NodeKind {
    /// Whether its interfaces have IP addresses. Any other node passes frames on as they are.
    pub(crate) fn has_addresses(self) -> bool {
        !matches!(self, Self::Switch | Self::Element(HostRole::Relay))
    }

    pub(crate) fn is_router(self) -> bool {
        matches!(self, Self::Element(HostRole::Router | HostRole::UserRouter))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cable {
    pub(crate) from: NodeId,
    pub(crate) to: NodeId,
    pub(crate) mtu: usize,
}

/// A graph of hosts and switches.
#[derive(Clone, Debug, Default)]
pub struct Topology {
    pub(crate) nodes: Vec<NodeKind>,
    pub(crate) cables: Vec<Cable>,
    pub(crate) key_cables: Vec<Cable>,
}

impl Topology {
    /// Adds a node without cables.
    pub fn add(&mut self, kind: NodeKind) -> NodeId {
        self.nodes.push(kind);
        NodeId(self.nodes.len() - 1)
    }

    /// Lays a cable with Ethernet's MTU, from the publishers' side.
    pub fn connect(&mut self, from: NodeId, to: NodeId) {
        self.connect_with_room(from, to, 0);
    }

    /// Lays a cable of a second network, from the key server's side. That network carries IPv4, has no
    /// router, and shares only the ends with the first.
    pub fn connect_for_keys(&mut self, from: NodeId, to: NodeId) {
        self.key_cables.push(Cable { from, to, mtu: MTU });
    }

    /// Lays a cable whose frames may be `room` octets longer than Ethernet's longest tagged frame.
    pub fn connect_with_room(&mut self, from: NodeId, to: NodeId, room: usize) {
        self.cables.push(Cable {
            from,
            to,
            mtu: if room == 0 { MTU } else { MTU + VLAN_TAG + room },
        });
    }
}

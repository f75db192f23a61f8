//! A topology's interfaces, addresses and routes.
//!
//! Routers divide a topology into segments. Addresses come from the ranges set aside for benchmarks,
//! with the segment's number before the host's: the first publisher is 198.18.0.1 or 2001:2::1. A key
//! server is 198.19.0.1.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};
use triptime_plugin::{Addresses, HostRole, JobNetwork, Layer, RouterLinks};

use crate::topology::Cable;
use crate::{NodeId, NodeKind, Topology};

/// The segment of a key server and its members.
const KEY_SEGMENT: u8 = u8::MAX;
/// What their interfaces to it are called.
const KEY_INTERFACE: &str = "keys";

/// A lab's network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    pub(crate) layer: Layer,
    pub(crate) nodes: Vec<Node>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Node {
    pub(crate) kind: NodeKind,
    /// Those that face the publishers come first.
    pub(crate) interfaces: Vec<Interface>,
    pub(crate) routes: Vec<Route>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Interface {
    pub(crate) name: String,
    /// Locally administered, and the same in every run.
    pub(crate) hardware: [u8; 6],
    pub(crate) faces: Side,
    pub(crate) mtu: usize,
    /// The other end of its cable.
    pub(crate) peer: Port,
    pub(crate) address: Option<HostAddress>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Side {
    Publishers,
    Subscribers,
}

/// One interface of one node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Port {
    pub(crate) node: usize,
    pub(crate) interface: usize,
}

/// An IP address in either family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct HostAddress {
    pub(crate) segment: u8,
    pub(crate) host: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Route {
    /// `None` for the default route.
    pub(crate) segment: Option<u8>,
    pub(crate) via: HostAddress,
}

impl Node {
    /// The hardware address that an interface is given. A user-space router's is not the one that
    /// its neighbours send to, so that its kernel drops their frames without looking for a route.
    pub(crate) fn configured_address(&self, interface: usize) -> Vec<u8> {
        let mut address = self.interfaces[interface].hardware;
        address[3] = (self.kind == NodeKind::Element(HostRole::UserRouter)).into();
        address.into()
    }
}

impl Layout {
    /// Gives a topology its interfaces, addresses and routes.
    pub fn new(topology: &Topology, layer: Layer) -> Self {
        let node = |&kind| Node { kind, interfaces: Vec::new(), routes: Vec::new() };
        let mut layout = Self { layer, nodes: topology.nodes.iter().map(node).collect() };
        layout.lay(&topology.cables);
        layout.assign_addresses();
        for node in (0..layout.nodes.len()).filter(|_| layer != Layer::Ethernet) {
            layout.nodes[node].routes = layout.routes_of(node);
        }
        let mut on_key_segment = layout.lay(&topology.key_cables);
        on_key_segment.retain(|port| layout.nodes[port.node].kind.has_addresses());
        for (port, host) in on_key_segment.into_iter().zip(1..) {
            let interface = layout.interface_mut(port);
            interface.name = KEY_INTERFACE.into();
            interface.address = Some(HostAddress { segment: KEY_SEGMENT, host });
        }
        layout
    }

    /// The layout of one host without a network.
    pub fn alone() -> Self {
        let mut topology = Topology::default();
        topology.add(NodeKind::Publisher);
        Self::new(&topology, Layer::Ethernet)
    }

    /// The nodes that run a daemon, in their order.
    pub fn hosts(&self) -> impl Iterator<Item = NodeId> {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].kind != NodeKind::Switch).map(NodeId)
    }

    /// What a job on this host may use. An end gets the addresses of `other_ends`.
    pub fn job_network(&self, NodeId(host): NodeId, other_ends: &[NodeId]) -> JobNetwork {
        let node = &self.nodes[host];
        let address_of =
            |node: usize| self.ip_address(self.nodes[node].interfaces.first()?.address?);
        let others = other_ends.iter().filter_map(|end| address_of(end.0)).collect();
        let is_end = matches!(node.kind, NodeKind::Publisher | NodeKind::Subscriber);
        let mut interfaces = self.interfaces(NodeId(host));
        interfaces.retain(|name| name != KEY_INTERFACE);
        JobNetwork {
            interfaces,
            addresses: address_of(host).filter(|_| is_end).map(|own| Addresses { own, others }),
            router_links: node.kind.is_router().then(|| self.router_links(host)).flatten(),
        }
    }

    /// What a key server or a member on this host may use to reach those on the `others`.
    pub fn key_network(&self, host: NodeId, others: &[NodeId]) -> JobNetwork {
        let address_of = |&NodeId(node): &NodeId| {
            let mut interfaces = self.nodes[node].interfaces.iter();
            self.ip_address(interfaces.find(|interface| interface.name == KEY_INTERFACE)?.address?)
        };
        let others = others.iter().filter_map(address_of).collect();
        JobNetwork {
            interfaces: vec![KEY_INTERFACE.into()],
            addresses: address_of(&host).map(|own| Addresses { own, others }),
            router_links: None,
        }
    }

    /// The names of all of a host's interfaces.
    pub fn interfaces(&self, NodeId(host): NodeId) -> Vec<String> {
        self.nodes[host].interfaces.iter().map(|interface| interface.name.clone()).collect()
    }

    pub(crate) fn ip_address(&self, HostAddress { segment, host }: HostAddress) -> Option<IpAddr> {
        match self.layer {
            _ if segment == KEY_SEGMENT => Some(Ipv4Addr::new(198, 19, 0, host).into()),
            Layer::Ethernet => None,
            Layer::Ipv4 => Some(Ipv4Addr::new(198, 18, segment, host).into()),
            Layer::Ipv6 => {
                Some(Ipv6Addr::new(0x2001, 2, 0, segment.into(), 0, 0, 0, host.into()).into())
            }
        }
    }

    pub(crate) fn interface(&self, port: Port) -> &Interface {
        &self.nodes[port.node].interfaces[port.interface]
    }

    pub(crate) fn ports_of(&self, node: usize) -> impl Iterator<Item = Port> + use<> {
        (0..self.nodes[node].interfaces.len()).map(move |interface| Port { node, interface })
    }

    /// The interfaces with addresses that a frame from `port` reaches, without a router and without turning back.
    pub(crate) fn neighbours(&self, port: Port) -> Vec<Port> {
        let Interface { peer, faces, .. } = *self.interface(port);
        if self.nodes[peer.node].kind.has_addresses() {
            return vec![peer];
        }
        let onwards = self.ports_of(peer.node).filter(|&next| self.interface(next).faces == faces);
        onwards.flat_map(|next| self.neighbours(next)).collect()
    }

    fn interface_mut(&mut self, port: Port) -> &mut Interface {
        &mut self.nodes[port.node].interfaces[port.interface]
    }

    /// Returns both ends of each cable, in the direction in which it leads.
    fn lay(&mut self, cables: &[Cable]) -> Vec<Port> {
        let heads = Vec::from_iter(
            cables.iter().map(|cable| self.add_interface(cable.to, Side::Publishers, cable.mtu)),
        );
        let connect = |(cable, head): (&Cable, Port)| {
            let tail = self.add_interface(cable.from, Side::Subscribers, cable.mtu);
            self.interface_mut(head).peer = tail;
            self.interface_mut(tail).peer = head;
            [tail, head]
        };
        cables.iter().zip(heads).flat_map(connect).collect()
    }

    fn add_interface(&mut self, NodeId(node): NodeId, faces: Side, mtu: usize) -> Port {
        let Node { kind, interfaces, .. } = &mut self.nodes[node];
        let interface = interfaces.len();
        let name = match (kind, faces) {
            (NodeKind::Switch, _) => format!("port{interface}"),
            (_, Side::Publishers) => "aft".into(),
            (_, Side::Subscribers) => "fore".into(),
        };
        let hardware = [0x02, 0x74, 0x74, 0, node as u8, interface as u8];
        interfaces.push(Interface {
            name,
            hardware,
            faces,
            mtu,
            peer: Port::default(),
            address: None,
        });
        Port { node, interface }
    }

    /// Numbers each segment's hosts, those on the publishers' side first.
    fn assign_addresses(&mut self) {
        let addressed = (0..self.nodes.len()).filter(|&node| self.nodes[node].kind.has_addresses());
        let ports = Vec::from_iter(addressed.flat_map(|node| self.ports_of(node)));
        let mut segments = 0..;
        for port in ports {
            if self.interface(port).address.is_some() {
                continue;
            }
            let mut members = vec![port];
            let mut searched = 0;
            while let Some(&member) = members.get(searched) {
                for neighbour in self.neighbours(member) {
                    members.extend((!members.contains(&neighbour)).then_some(neighbour));
                }
                searched += 1;
            }
            members.sort_by_key(|&member| {
                (self.interface(member).faces == Side::Publishers, member.node)
            });
            let segment = segments.next().unwrap_or_default();
            for (member, host) in members.into_iter().zip(1..) {
                self.interface_mut(member).address = Some(HostAddress { segment, host });
            }
        }
    }

    /// A route to each segment that routers lead to, and a default one towards the publishers.
    fn routes_of(&self, node: usize) -> Vec<Route> {
        let mut routes = Vec::new();
        for port in self.ports_of(node).filter(|&port| self.interface(port).address.is_some()) {
            let neighbours = self.neighbours(port);
            let via = |first_hop: Port| self.interface(first_hop).address;
            let default =
                neighbours.first().filter(|_| self.interface(port).faces == Side::Publishers);
            routes
                .extend(default.and_then(|&first| Some(Route { segment: None, via: via(first)? })));
            let mut open = VecDeque::from_iter(neighbours.iter().map(|&first| (first, first)));
            while let Some((first, reached)) = open.pop_front() {
                let Some(exit) = self.other_side_of_router(reached) else { continue };
                let segment = self.interface(exit).address.map(|address| address.segment);
                let is_new = routes.iter().all(|route| route.segment != segment);
                if is_new && Some(&first) != default {
                    routes.extend(via(first).map(|via| Route { segment, via }));
                }
                open.extend(self.neighbours(exit).into_iter().map(|next| (first, next)));
            }
        }
        routes
    }

    fn other_side_of_router(&self, port: Port) -> Option<Port> {
        self.nodes[port.node]
            .kind
            .is_router()
            .then(|| Port { interface: 1 - port.interface, ..port })
    }

    /// The last router on the way out of `port`, as the interface by which that way leaves it.
    fn outermost_exit(&self, port: Port) -> Port {
        let next = self.neighbours(port).first().and_then(|&next| self.other_side_of_router(next));
        next.map_or(port, |exit| self.outermost_exit(exit))
    }

    fn router_links(&self, node: usize) -> Option<RouterLinks> {
        let sides = [0, 1].map(|interface| Port { node, interface });
        let exits = sides.map(|side| self.outermost_exit(side));
        let address = |port| self.ip_address(self.interface(port).address?);
        let subnet = |port| {
            let network =
                self.ip_address(HostAddress { host: 0, ..self.interface(port).address? })?;
            Some((network, prefix_len(network)))
        };
        let neighbour = |port| Some(self.interface(*self.neighbours(port).first()?).hardware);
        Some(RouterLinks {
            own: both(sides.map(address))?,
            hardware: sides.map(|side| self.interface(side).hardware),
            neighbours: both(sides.map(neighbour))?,
            outermost: both(exits.map(|exit| address(self.other_side_of_router(exit)?)))?,
            subnets: both(exits.map(subnet))?,
        })
    }
}

/// That of the segment with this address.
pub(crate) fn prefix_len(address: IpAddr) -> u8 {
    if address.is_ipv6() { 64 } else { 24 }
}

fn both<T>([one, other]: [Option<T>; 2]) -> Option<[T; 2]> {
    Some([one?, other?])
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUTER: NodeKind = NodeKind::Element(HostRole::Router);

    fn route(segment: Option<u8>, via: [u8; 2]) -> Route {
        Route { segment, via: HostAddress { segment: via[0], host: via[1] } }
    }

    #[test]
    fn routers_divide_a_chain_into_segments_and_know_the_outermost_of_them() {
        let mut topology = Topology::default();
        let kinds = [
            NodeKind::Publisher,
            ROUTER,
            NodeKind::Element(HostRole::Relay),
            ROUTER,
            NodeKind::Subscriber,
        ];
        let nodes = kinds.map(|kind| topology.add(kind));
        nodes.windows(2).for_each(|pair| topology.connect(pair[0], pair[1]));
        let layout = Layout::new(&topology, Layer::Ipv4);

        let addresses = layout.job_network(nodes[0], &[nodes[4]]).addresses.unwrap();
        assert_eq!(
            [addresses.own, addresses.others[0]].map(|address| address.to_string()),
            ["198.18.0.1", "198.18.2.2"]
        );
        assert_eq!(layout.nodes[0].routes, [route(Some(1), [0, 2]), route(Some(2), [0, 2])]);
        assert_eq!(layout.nodes[4].routes, [route(None, [2, 1])]);
        let links = layout.job_network(nodes[3], &[]).router_links.unwrap();
        assert_eq!(
            links.outermost.map(|address| address.to_string()),
            ["198.18.1.1", "198.18.1.2"]
        );
        assert_eq!(
            links.subnets.map(|(network, _)| network.to_string()),
            ["198.18.0.0", "198.18.2.0"]
        );
    }

    #[test]
    fn a_subscriber_has_a_way_back_to_each_publisher_of_a_merge() {
        let mut topology = Topology::default();
        let [near, far, router, switch, subscriber] = [
            NodeKind::Publisher,
            NodeKind::Publisher,
            ROUTER,
            NodeKind::Switch,
            NodeKind::Subscriber,
        ]
        .map(|kind| topology.add(kind));
        for (from, to) in [(near, switch), (far, router), (router, switch), (switch, subscriber)] {
            topology.connect(from, to);
        }
        let layout = Layout::new(&topology, Layer::Ipv6);
        assert_eq!(
            layout.nodes[subscriber.0].routes,
            [route(None, [0, 1]), route(Some(1), [0, 2])]
        );
        assert_eq!(layout.nodes[far.0].routes, [route(Some(0), [1, 2])]);
    }
}

//! Which hosts a lab has, how they are cabled, and their addresses.
//!
//! ```text
//!                          ┌─ element ─ element ─ subscriber
//! publisher ─── switch ────┤
//!                          └─ element ─ subscriber
//! ```
//!
//! There is a switch only if there are several branches. Routers divide a branch into segments.
//! Addresses come from the ranges set aside for benchmarks, with the segment's number before the
//! host's: 198.18.0.1 or 2001:2::1 is the publisher.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};
use triptime_transport::{Addresses, Duty, Junction, Layer};

/// The interface towards the subscribers, and the one towards the publisher.
const FORWARD: &str = "fore";
const BACKWARD: &str = "aft";

/// A lab's network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    pub(crate) layer: Layer,
    /// The publisher, then each branch from the publisher's side, then the switch.
    pub(crate) nodes: Vec<Node>,
    /// Each end is a node's index and its interface's.
    pub(crate) cables: Vec<[(usize, usize); 2]>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Node {
    pub(crate) job: Job,
    pub(crate) interfaces: Vec<Interface>,
    /// Each reaches a segment, or else every other one, through a neighbour.
    pub(crate) routes: Vec<(Option<u8>, Place)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Job {
    #[default]
    Publisher,
    Subscriber,
    Element(Duty),
    Switch,
}

impl Job {
    fn routes(self) -> bool {
        matches!(self, Self::Element(Duty::Router | Duty::UserRouter))
    }
}

impl Node {
    /// The address that an interface is given. A user-space router's is not the one that its neighbours
    /// send to, so that its kernel drops their frames without looking for a route.
    pub(crate) fn configured_address(&self, interface: usize) -> Vec<u8> {
        let mut address = self.interfaces[interface].hardware;
        address[3] = (self.job == Job::Element(Duty::UserRouter)).into();
        address.into()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Interface {
    pub(crate) name: String,
    /// Locally administered, and the same in every run.
    pub(crate) hardware: [u8; 6],
    pub(crate) place: Option<Place>,
}

/// An IP address in either family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) segment: u8,
    pub(crate) host: u8,
}

impl Layout {
    /// `branches` has, for each subscriber, the hosts on its path. Without any, the
    /// publisher is alone.
    pub fn new(layer: Layer, branches: &[Vec<Duty>]) -> Self {
        let mut layout = Self { layer, nodes: vec![Node::default()], cables: Vec::new() };
        if branches.is_empty() {
            return layout;
        }
        let publisher = layout.add_interface(0, FORWARD, Some(Place { segment: 0, host: 1 }));
        let mut segments = 0;
        let heads = branches
            .iter()
            .zip(2..)
            .map(|(duties, host)| layout.add_branch(duties, host, &mut segments));
        match heads.collect::<Vec<_>>()[..] {
            [only] => layout.cables.push([publisher, only]),
            ref heads => {
                let switch = layout.add_node(Job::Switch);
                for (number, &end) in [publisher].iter().chain(heads).enumerate() {
                    let port = layout.add_interface(switch, &format!("port{number}"), None);
                    layout.cables.push([port, end]);
                }
            }
        }
        layout
    }

    /// The names of a host's interfaces, from the publisher's side.
    pub fn interfaces(&self, host: usize) -> Vec<String> {
        self.nodes[host].interfaces.iter().map(|interface| interface.name.clone()).collect()
    }

    /// The addresses that a host's endpoints use, if it has any.
    pub fn addresses(&self, host: usize) -> Option<Addresses> {
        let other_job = match self.nodes[host].job {
            Job::Publisher => Job::Subscriber,
            Job::Subscriber => Job::Publisher,
            Job::Element(_) | Job::Switch => return None,
        };
        let address = |node: &Node| self.address(node.interfaces.first()?.place?);
        let others = self.nodes.iter().filter(|node| node.job == other_job).filter_map(address);
        Some(Addresses { own: address(&self.nodes[host])?, others: others.collect() })
    }

    /// Where a host stands, if it is a router.
    pub fn junction(&self, host: usize) -> Option<Junction> {
        let is_end = |node: &Node| !matches!(node.job, Job::Element(_));
        let first = self.nodes[..host].iter().rposition(is_end)? + 1;
        let last = host + self.nodes[host..].iter().position(is_end)?;
        let mut routers = self.nodes[first..last].iter().filter(|node| node.job.routes());
        let places =
            |node: &Node| Some([node.interfaces.first()?.place?, node.interfaces.get(1)?.place?]);
        let (own, head) = (places(&self.nodes[host])?, places(routers.clone().next()?)?);
        let tail = places(routers.next_back()?)?;

        let all = || self.nodes.iter().flat_map(|node| &node.interfaces);
        let hardware = |place| Some(all().find(|it| it.place == Some(place))?.hardware);
        let subnet = |place| Some((self.address(Place { host: 0, ..place })?, self.prefix_len()));
        Some(Junction {
            own: [self.address(own[0])?, self.address(own[1])?],
            hardware: [hardware(own[0])?, hardware(own[1])?],
            neighbours: [
                hardware(Place { host: 1, ..own[0] })?,
                hardware(Place { host: 2, ..own[1] })?,
            ],
            outermost: [self.address(head[1])?, self.address(tail[0])?],
            subnets: [subnet(head[0])?, subnet(tail[1])?],
        })
    }

    /// The hardware address of each host on segment 0, in the order of the switch's ports.
    pub(crate) fn behind_ports(&self) -> impl Iterator<Item = [u8; 6]> {
        let all = self.nodes.iter().flat_map(|node| &node.interfaces);
        all.filter(|it| it.place.is_some_and(|place| place.segment == 0)).map(|it| it.hardware)
    }

    pub(crate) fn address(&self, Place { segment, host }: Place) -> Option<IpAddr> {
        match self.layer {
            Layer::Ethernet => None,
            Layer::Ipv4 => Some(Ipv4Addr::new(198, 18, segment, host).into()),
            Layer::Ipv6 => {
                Some(Ipv6Addr::new(0x2001, 2, 0, segment.into(), 0, 0, 0, host.into()).into())
            }
        }
    }

    pub(crate) fn prefix_len(&self) -> u8 {
        if self.layer == Layer::Ipv6 { 64 } else { 24 }
    }

    /// Returns the interface that faces the publisher. `host` is the branch's number on segment 0.
    fn add_branch(&mut self, duties: &[Duty], host: u8, segments: &mut u8) -> (usize, usize) {
        let head = (self.nodes.len(), 0);
        // Each host so far that sends along the branch, with its neighbour in that direction.
        let mut senders = vec![(0, Place { segment: 0, host })];
        let (mut next, mut loose_end) = (senders[0].1, None);
        let between = duties.iter().map(|&duty| Job::Element(duty));
        for job in between.chain([Job::Subscriber]) {
            let (node, has_address) = (self.add_node(job), job != Job::Element(Duty::Relay));
            let aft = self.add_interface(node, BACKWARD, has_address.then_some(next));
            self.cables.extend(loose_end.map(|fore| [fore, aft]));
            self.nodes[node]
                .routes
                .extend(has_address.then_some((None, Place { host: 1, ..next })));
            if job.routes() {
                *segments += 1;
                senders.iter().for_each(|&(sender, via)| {
                    self.nodes[sender].routes.push((Some(*segments), via))
                });
                next = Place { segment: *segments, host: 2 };
                senders.push((node, next));
            }
            if job != Job::Subscriber {
                loose_end = Some(self.add_interface(
                    node,
                    FORWARD,
                    has_address.then_some(Place { host: 1, ..next }),
                ));
            }
        }
        head
    }

    fn add_node(&mut self, job: Job) -> usize {
        self.nodes.push(Node { job, ..Node::default() });
        self.nodes.len() - 1
    }

    fn add_interface(&mut self, node: usize, name: &str, place: Option<Place>) -> (usize, usize) {
        let interfaces = &mut self.nodes[node].interfaces;
        let hardware = [0x02, 0x74, 0x74, 0, node as u8, interfaces.len() as u8];
        interfaces.push(Interface { name: name.into(), hardware, place });
        (node, interfaces.len() - 1)
    }
}

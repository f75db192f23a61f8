//! Starts a throwaway lab with a daemon for each job.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use triptime_control::{About, Client, CpuAssignment, DaemonAddress};
use triptime_daemon::{Allowed, Config};
use triptime_lab::{Host, Lab, Layout, NodeId, NodeKind, Topology};
use triptime_scenario::{Cell, Hop, Subscriber};

use super::location::{JobLocation, JobLocations, KeyLocations};
use crate::key_jobs::KEY_SERVER;
use crate::placement::{PUBLISHER, Placement, SUBSCRIBER};

/// What runs on a lab's hosts.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub(crate) path: PathBuf,
    /// Variables that name files.
    pub(crate) environment: Vec<(String, PathBuf)>,
}

impl Program {
    pub(crate) fn own() -> Result<Self> {
        let path = std::env::current_exe().context("finding triptime's own binary")?;
        Ok(Self { path, environment: Vec::new() })
    }

    /// Asks its daemon what it is. Fails unless that starts, and speaks our version of the control API.
    pub(crate) async fn greet(&self) -> Result<About> {
        // Every version takes this much, and so gets as far as saying which it is.
        let config = format!("socket = {:?}", socket(PUBLISHER));
        let lab = Lab::start(&Self::own()?.path, &Layout::alone(), &[self.host(PUBLISHER, config)])
            .await?;
        let address = DaemonAddress::Socket(lab.folder().join(socket(PUBLISHER)));
        let about = async { Client::connect(PUBLISHER, &address).await?.describe().await }.await;
        lab.close().await;
        Ok(about?)
    }

    fn host(&self, name: &str, config: String) -> Host {
        let Self { path: program, environment } = self.clone();
        Host { name: name.into(), program, environment, config }
    }
}

/// With `state`, the daemons keep a soak's logs there.
pub(super) async fn start(
    program: &Program,
    cell: &Cell,
    placement: &Placement,
    state: Option<&Path>,
) -> Result<(Lab, JobLocations)> {
    let subscribers = if cell.transport.has_subscriber() { &cell.subscribers[..] } else { &[] };
    let (mut topology, publisher, branches) = topology_of(subscribers);
    let ends = Vec::from_iter(branches.iter().map(|branch| branch.subscriber));
    let members = [&[publisher], &ends[..]].concat();
    let key_nodes = cell
        .plan
        .key_service
        .as_ref()
        .map(|_| add_key_server(&mut topology, &cell.key_path, &members));
    let layout = Layout::new(&topology, cell.plan.layer);
    let numbered = subscribers.iter().zip(1..).map(|(subscriber, number)| {
        host_names(subscriber, (subscribers.len() > 1).then_some(number))
    });
    let of_key_link = cell.key_path.iter().map(|hop| format!("key-{}", hop.name()));
    let of_keys = key_nodes.iter().map(|_| KEY_SERVER.to_owned()).chain(of_key_link);
    let peers = Vec::from_iter(numbered.flatten().chain(of_keys));
    let names = [PUBLISHER].into_iter().chain(peers.iter().map(String::as_str));
    let named = Vec::from_iter(layout.hosts().zip(names));
    let host = |&(node, name): &(NodeId, &str)| {
        let peers = peers.iter().filter(|_| node == publisher);
        let config = Config {
            socket: Some(socket(name).into()),
            state: state.map(Into::into),
            allow: Allowed::in_isolation(layout.interfaces(node)),
            peers: peers.map(|peer| (peer.clone(), socket(peer).into())).collect(),
            ..Config::default()
        };
        Ok(program.host(name, toml::to_string(&config)?))
    };
    let hosts = named.iter().map(host).collect::<Result<Vec<_>>>()?;
    let lab = Lab::start(&Program::own()?.path, &layout, &hosts).await?;

    let locate = |node: NodeId, other_ends: &[NodeId], cpu: usize, shared| {
        let name = named.iter().find(|(host, _)| *host == node).map_or("", |(_, name)| name);
        JobLocation {
            name: name.into(),
            dial: DaemonAddress::Socket(lab.folder().join(socket(name))),
            network: layout.job_network(node, other_ends),
            boot_id: None,
            cpu_assignment: CpuAssignment { cpu: placement.is_pinned.then_some(cpu), shared },
        }
    };
    let of_publisher =
        locate(publisher, &ends, placement.publisher, placement.publisher_shares_core());
    let of_branches = branches.iter().enumerate().map(|(index, branch)| {
        let elements =
            branch.elements.iter().map(|&node| locate(node, &[], placement.elements, false));
        (
            elements.collect(),
            locate(branch.subscriber, &[publisher], placement.subscriber(index), false),
        )
    });
    let beside_ends = |node: NodeId| locate(node, &[], placement.elements, false);
    let on_key_network = |node, others: &[NodeId]| JobLocation {
        network: layout.key_network(node, others),
        ..beside_ends(node)
    };
    let keys = key_nodes.map_or_else(KeyLocations::default, |(server, link)| KeyLocations {
        server: Some(on_key_network(server, &members)),
        link: link.into_iter().map(beside_ends).collect(),
        members: members.iter().map(|&end| on_key_network(end, &[server])).collect(),
    });
    let locations = JobLocations { publisher: of_publisher, branches: of_branches.collect(), keys };
    Ok((lab, locations))
}

/// The nodes on the way to one subscriber.
struct BranchNodes {
    elements: Vec<NodeId>,
    subscriber: NodeId,
}

/// A publisher, a switch if there are several subscribers, and a branch for each.
fn topology_of(subscribers: &[Subscriber]) -> (Topology, NodeId, Vec<BranchNodes>) {
    let mut topology = Topology::default();
    let publisher = topology.add(NodeKind::Publisher);
    let mut fork = publisher;
    if subscribers.len() > 1 {
        fork = topology.add(NodeKind::Switch);
        topology.connect(publisher, fork);
    }
    let mut branches = Vec::new();
    for Subscriber { path, .. } in subscribers {
        let mut elements = Vec::new();
        let mut last = fork;
        // Between an element's two halves, the cables have room for what it adds.
        let mut room = 0;
        for hop in path {
            let node = topology.add(NodeKind::Element(hop.host_role()));
            topology.connect_with_room(last, node, room);
            room = if hop.position == 0 {
                room + hop.plan.frame_overhead
            } else {
                room - hop.plan.frame_overhead
            };
            elements.push(node);
            last = node;
        }
        let subscriber = topology.add(NodeKind::Subscriber);
        topology.connect(last, subscriber);
        branches.push(BranchNodes { elements, subscriber });
    }
    (topology, publisher, branches)
}

/// A key server, the elements of its own link, and a switch with a cable to each of the `members`.
/// Returns the server and those elements.
fn add_key_server(
    topology: &mut Topology,
    link: &[Hop],
    members: &[NodeId],
) -> (NodeId, Vec<NodeId>) {
    let server = topology.add(NodeKind::KeyServer);
    let elements =
        Vec::from_iter(link.iter().map(|hop| topology.add(NodeKind::Element(hop.host_role()))));
    let switch = topology.add(NodeKind::Switch);
    for pair in [&[server], &elements[..], &[switch]].concat().windows(2) {
        topology.connect_for_keys(pair[0], pair[1]);
    }
    members.iter().for_each(|&member| topology.connect_for_keys(switch, member));
    (server, elements)
}

/// The elements' hosts, then the subscriber's own.
fn host_names(subscriber: &Subscriber, number: Option<usize>) -> Vec<String> {
    let own = number.map_or(SUBSCRIBER.into(), |number| format!("{SUBSCRIBER}-{number}"));
    let prefix = number.map(|_| format!("{own}-")).unwrap_or_default();
    subscriber.path.iter().map(|hop| prefix.clone() + &hop.name()).chain([own]).collect()
}

fn socket(name: &str) -> String {
    format!("{name}.sock")
}

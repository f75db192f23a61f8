//! Builds a [`Layout`] from network namespaces, veth pairs and a bridge.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::AsRawFd;

use futures_util::TryStreamExt;
use nix::sched::{CloneFlags, setns, unshare};
use rtnetlink::packet_route::address::AddressHeaderFlags;
use rtnetlink::packet_route::link::{InfoData, InfoVeth, LinkAttribute, LinkMessage, State};
use rtnetlink::packet_route::neighbour::{NeighbourFlags, NeighbourState};
use rtnetlink::{Handle, LinkBridge, LinkBridgePort, LinkUnspec, LinkVeth, RouteMessageBuilder};
use triptime_plugin::{HostRole, Layer};
use triptime_sys::adapter;

use crate::layout::{HostAddress, Interface, Node, Port, Route, Side, prefix_len};
use crate::{Error, Layout, NodeKind, Result};

const SETTINGS: [(&str, &str); 10] = [
    // Without a link-local address, IPv6 sends nothing of its own among the measured frames.
    ("ipv6/conf/default/addr_gen_mode", "1"),
    // A join is reported at once, and not again in the middle of a block.
    ("ipv4/igmp_qrv", "1"),
    ("ipv6/conf/default/mldv2_unsolicited_report_interval", "1"),
    // A tunnel's MTU is learnt once, in the proof, and not again at the cost of a measured packet.
    ("ipv4/route/mtu_expires", "2000000"),
    // Datagrams that a link has maimed must not fill the memory for putting whole ones together.
    ("ipv4/ipfrag_time", "10"),
    ("ipv6/ip6frag_time", "10"),
    ("ipv4/ipfrag_high_thresh", "1000000000"),
    ("ipv6/ip6frag_high_thresh", "1000000000"),
    // Thousands of handshakes a second would otherwise use up the ports.
    ("ipv4/tcp_tw_reuse", "1"),
    // One cell's connections must not set the next one's window.
    ("ipv4/tcp_no_metrics_save", "1"),
];

const BRIDGE: &str = "switch";

/// Makes a namespace for each node. They last while a handle or a process does.
pub(crate) async fn build(layout: &Layout) -> Result<Vec<File>> {
    let mut hosts = Vec::new();
    for node in &layout.nodes {
        hosts.push(new_namespace(node, layout.layer)?);
    }
    let ports = (0..layout.nodes.len()).flat_map(|node| layout.ports_of(node));
    for port in ports.filter(|&port| layout.interface(port).faces == Side::Subscribers) {
        let Interface { name, peer, mtu, .. } = layout.interface(port);
        let peer_name = &layout.interface(*peer).name;
        let address_of = |port: Port| layout.nodes[port.node].configured_address(port.interface);
        let far_end =
            LinkUnspec::new_with_name(peer_name).address(address_of(*peer)).mtu(*mtu as u32);
        let far_end = InfoVeth::Peer(far_end.setns_by_fd(hosts[peer.node].0.as_raw_fd()).build());
        let veth = LinkVeth::new(name, peer_name).address(address_of(port)).mtu(*mtu as u32);
        let veth = veth.set_info_data(InfoData::Veth(far_end)).build();
        hosts[port.node]
            .1
            .link()
            .add(veth)
            .execute()
            .await
            .map_err(Error::step("cannot make a veth pair"))?;
    }
    for (node, (namespace, netlink)) in layout.nodes.iter().zip(&hosts) {
        enter(namespace)?;
        netlink.link().set(LinkUnspec::new_with_name("lo").up().build()).execute().await?;
        for interface in &node.interfaces {
            adapter::disable_offloads(&interface.name)
                .map_err(Error::step("cannot turn off offloads"))?;
            netlink
                .link()
                .set(LinkUnspec::new_with_name(&interface.name).up().build())
                .execute()
                .await?;
        }
    }
    for (index, (node, (_, netlink))) in layout.nodes.iter().zip(&hosts).enumerate() {
        let mut links = Vec::new();
        for interface in &node.interfaces {
            links.push(await_carrier(netlink, &interface.name).await?);
        }
        match node.kind {
            NodeKind::Element(HostRole::UserRouter) => {}
            NodeKind::Switch => bridge(netlink, layout, index, &links)
                .await
                .map_err(Error::step("cannot make a bridge"))?,
            _ => address(netlink, layout, node, &links)
                .await
                .map_err(Error::step("cannot set up IP"))?,
        }
    }
    Ok(hosts.into_iter().map(|(namespace, _)| namespace).collect())
}

/// Moves this thread, and so the processes it starts, into a namespace.
pub(crate) fn enter(namespace: &File) -> Result<()> {
    Ok(setns(namespace, CloneFlags::CLONE_NEWNET)?)
}

/// A namespace, and a netlink connection that stays in it.
fn new_namespace(node: &Node, layer: Layer) -> Result<(File, Handle)> {
    unshare(CloneFlags::CLONE_NEWNET).map_err(Error::step("cannot make a network namespace"))?;
    let set = |name, value| fs::write(format!("/proc/sys/net/{name}"), value);
    for (name, value) in SETTINGS {
        // A kernel without IPv6 lacks some, an old one caps others, and a container may not
        // change any. The lab works without them.
        if let Err(error) = set(name, value)
            && ![ErrorKind::NotFound, ErrorKind::InvalidInput, ErrorKind::ReadOnlyFilesystem]
                .contains(&error.kind())
        {
            return Err(Error::Io(error));
        }
    }
    if node.kind == NodeKind::Element(HostRole::Router) {
        let name =
            if layer == Layer::Ipv6 { "ipv6/conf/all/forwarding" } else { "ipv4/ip_forward" };
        set(name, "1").map_err(Error::step("cannot turn on forwarding in a router's namespace"))?;
    }
    let (connection, netlink, _) = rtnetlink::new_connection()?;
    tokio::spawn(connection);
    Ok((File::open("/proc/thread-self/ns/net")?, netlink))
}

/// Floods multicast, and sends unicast to its own port even if that host has never spoken. The
/// branches of a fork do not hear each other, and neither do those of a plain merge.
async fn bridge(netlink: &Handle, layout: &Layout, node: usize, links: &[u32]) -> Result<()> {
    netlink
        .link()
        .add(LinkBridge::new(BRIDGE).mcast_snooping(false).up().build())
        .execute()
        .await?;
    let bridge = link(netlink, BRIDGE).await?.header.index;
    let towards_subscribers = layout.nodes[node]
        .interfaces
        .iter()
        .filter(|interface| interface.faces == Side::Subscribers);
    let isolated =
        if towards_subscribers.count() > 1 { Side::Subscribers } else { Side::Publishers };
    for (own, &port) in layout.ports_of(node).zip(links) {
        netlink
            .link()
            .set(LinkUnspec::new_with_index(port).controller(bridge).build())
            .execute()
            .await?;
        netlink
            .link()
            .set_port(
                LinkBridgePort::new(port).isolated(layout.interface(own).faces == isolated).build(),
            )
            .execute()
            .await?;
        for host in layout.neighbours(own) {
            let entry = netlink
                .neighbours()
                .add_bridge(port, &layout.interface(host).hardware)
                .state(NeighbourState::Noarp);
            entry.flags(NeighbourFlags::Controller).replace().execute().await?;
        }
    }
    Ok(())
}

/// Neighbours are fixed, so that no measured packet waits for ARP, or is lost with it.
async fn address(netlink: &Handle, layout: &Layout, node: &Node, links: &[u32]) -> Result<()> {
    let all = || layout.nodes.iter().flat_map(|node| &node.interfaces);
    for (interface, &link) in node.interfaces.iter().zip(links) {
        let Some((place, own)) =
            interface.address.and_then(|place| Some((place, layout.ip_address(place)?)))
        else {
            continue;
        };
        let mut request = netlink.address().add(link, own, prefix_len(own));
        request.message_mut().header.flags = AddressHeaderFlags::Nodad;
        request.execute().await?;
        for other in all() {
            let near =
                other.address.filter(|other| other.segment == place.segment && *other != place);
            if let Some(address) = near.and_then(|near| layout.ip_address(near)) {
                netlink
                    .neighbours()
                    .add(link, address)
                    .link_layer_address(&other.hardware)
                    .execute()
                    .await?;
            }
        }
    }
    for &Route { segment, via } in &node.routes {
        let (network, length) = match segment {
            Some(segment) => {
                let network = layout.ip_address(HostAddress { segment, host: 0 });
                (network, network.map_or(0, prefix_len))
            }
            None if layout.layer == Layer::Ipv6 => (Some(Ipv6Addr::UNSPECIFIED.into()), 0),
            None => (Some(Ipv4Addr::UNSPECIFIED.into()), 0),
        };
        let (network, gateway) = network
            .zip(layout.ip_address(via))
            .ok_or_else(|| Error::Broken("no gateway".into()))?;
        let route = RouteMessageBuilder::<IpAddr>::new()
            .destination_prefix(network, length)
            .and_then(|route| route.gateway(gateway))
            .map_err(Error::step("cannot make a route"))?;
        netlink.route().add(route.build()).execute().await?;
    }
    Ok(())
}

async fn link(netlink: &Handle, name: &str) -> Result<LinkMessage> {
    let found = netlink.link().get().match_name(name.to_owned()).execute().try_next().await?;
    found.ok_or_else(|| Error::Broken(format!("{name} is gone")))
}

/// The kernel notices a carrier up to a second late, and until then drops what is sent. Returns the
/// link's index.
async fn await_carrier(netlink: &Handle, name: &str) -> Result<u32> {
    loop {
        let link = link(netlink, name).await?;
        if link.attributes.contains(&LinkAttribute::OperState(State::Up)) {
            return Ok(link.header.index);
        }
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    }
}

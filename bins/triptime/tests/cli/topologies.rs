//! Labs that fork and merge, with several publishers at once.

use std::path::Path;

use futures_util::future::join_all;
use triptime::REGISTRY;
use triptime_control::{
    Assignment, Block, Client, CpuAssignment, DaemonAddress, JobId, Peer, Reply, Request,
};
use triptime_daemon::{Allowed, Config};
use triptime_lab::{Host, Lab, Layout, NodeId, NodeKind, Topology};
use triptime_measure::{
    Core, Detail, Instant, Measurement, Metric, Nanos, Pace, Spacing, ThreadRole,
};
use triptime_plugin::{ElementBlock, ElementSetup, HostRole, Layer, Role, Setup};
use triptime_scenario::{Cell, Source};

const LINK: NodeKind = NodeKind::Element(HostRole::Relay);
const MESSAGES: u64 = 100;
/// What a datagram of 184 octets takes of a line of 2 Mbit/s.
const LINE_TIME: Nanos = Nanos::millis(1);

fn name(node: NodeId) -> String {
    format!("{node:?}").replace(['(', ')'], "")
}

fn cell(port: u16) -> Cell {
    let keys = format!(
        "[[test]]\ntransport = 'udp'\ndestination = 'unicast'\nport = {port}\nsize = 184\nlink_rate = '2Mbit'\nwait = 'block'"
    );
    Source::new("", &keys).plan(REGISTRY).unwrap().tests.remove(0).cells.remove(0)
}

struct RunningLab {
    layout: Layout,
    lab: Lab,
}

impl RunningLab {
    async fn start(topology: &Topology) -> Self {
        let layout = Layout::new(topology, Layer::Ipv4);
        let socket = |node| format!("{}.sock", name(node)).into();
        let host = |node| {
            let config = Config {
                socket: Some(socket(node)),
                allow: Allowed::in_isolation(layout.job_network(node, &[]).interfaces),
                peers: layout.hosts().map(|peer| (name(peer), socket(peer))).collect(),
                ..Config::default()
            };
            Host {
                name: name(node),
                program: crate::BINARY.into(),
                environment: Vec::new(),
                config: toml::to_string(&config).unwrap(),
            }
        };
        let hosts = Vec::from_iter(layout.hosts().map(host));
        let lab = Lab::start(Path::new(crate::BINARY), &layout, &hosts).await.unwrap();
        Self { layout, lab }
    }

    async fn begin_job(
        &self,
        node: NodeId,
        number: u16,
        other_ends: &[NodeId],
        peers: Vec<Peer>,
    ) -> Client {
        let address = DaemonAddress::Socket(self.lab.folder().join(format!("{}.sock", name(node))));
        let mut client = Client::connect(&name(node), &address).await.unwrap();
        let id = JobId { owner: 1, number: number.into() };
        let cpu_assignment = CpuAssignment { cpu: None, shared: false };
        let assignment = Assignment {
            id,
            cpu_assignment,
            network: self.layout.job_network(node, other_ends),
            peers,
        };
        client.order(&Request::Begin(assignment)).await.unwrap();
        client
    }

    async fn open_link(&self, node: NodeId) -> Client {
        let mut client = self.begin_job(node, 0, &[], Vec::new()).await;
        let hop = cell(1).subscribers.remove(0).path.remove(0);
        let setup = ElementSetup {
            position: 0,
            beside_end: None,
            params: hop.params,
            credentials: Default::default(),
        };
        client.forward(hop.element, setup).await.unwrap();
        client.order(&Request::BeginElementBlock(ElementBlock::default())).await.unwrap();
        client
    }

    /// Opens a flow's two ends, and returns the publisher's job and the subscriber's.
    async fn open_flow(&self, port: u16, [from, to]: [NodeId; 2]) -> [Client; 2] {
        let setup = Setup {
            stream: 0,
            subscriber: 0,
            params: cell(port).params,
            credentials: Default::default(),
            export_keys: false,
            view: None,
        };
        let mut subscriber = self.begin_job(to, port, &[from], Vec::new()).await;
        subscriber.order(&Request::Open(Role::Subscriber, setup.clone())).await.unwrap();
        subscriber
            .order(&Request::Listen { stream: 0, afresh: false, timetable: None })
            .await
            .unwrap();
        let peer = Peer {
            name: name(to),
            address: None,
            job: port.into(),
            role: ThreadRole::Subscriber(0),
            core: Core::default(),
        };
        let mut publisher = self.begin_job(from, port, &[to], vec![peer]).await;
        publisher.order(&Request::Open(Role::Publisher, setup)).await.unwrap();
        [publisher, subscriber]
    }
}

/// Sends a flow's messages at nine tenths of what the line can carry.
async fn publish([publisher, _]: &mut [Client; 2]) -> Measurement {
    let block = Block {
        timetable: None,
        stream: 0,
        rest: Nanos(0),
        warm_up: 0,
        pause: Nanos(0),
        pace: Pace { rate: 900.0, messages: MESSAGES, spacing: Spacing::Periodic, seed: 0 },
        saturate_for: None,
        afresh: false,
        challenge: None,
        patience: Nanos::seconds(5),
        detail: Detail::Distributions,
        blame: None,
        linger: Nanos(0),
        waits_for_all: true,
    };
    publisher.send(&Request::Publish(block)).await.unwrap();
    loop {
        if let Reply::Measured(mut measurements, _) = publisher.receive().await.unwrap() {
            return measurements.remove(0).unwrap();
        }
    }
}

#[tokio::test]
async fn two_publishers_on_different_hosts_contend_for_one_queue_where_their_ways_merge_and_fork() {
    let mut topology = Topology::default();
    let publishers = [NodeKind::Publisher; 2].map(|kind| topology.add(kind));
    let [merge, link, fork] =
        [NodeKind::Switch, LINK, NodeKind::Switch].map(|kind| topology.add(kind));
    let subscribers = [NodeKind::Subscriber; 2].map(|kind| topology.add(kind));
    publishers.into_iter().for_each(|publisher| topology.connect(publisher, merge));
    topology.connect(merge, link);
    topology.connect(link, fork);
    subscribers.into_iter().for_each(|subscriber| topology.connect(fork, subscriber));

    let running = RunningLab::start(&topology).await;
    let mut link = running.open_link(link).await;
    let mut flows = Vec::new();
    for (port, ends) in (5000..).zip(publishers.into_iter().zip(subscribers)) {
        flows.push(running.open_flow(port, ends.into()).await);
    }
    let found = join_all(flows.iter_mut().map(publish)).await;

    let report = link.end_element_block(Instant::ORIGIN..Instant::NEVER, false).await.unwrap();
    assert_eq!(report.counts["forward"]["frames"], 2 * MESSAGES);
    assert!(found.iter().all(|flow| flow.ledger.delivered() == MESSAGES));
    // The line sends one frame at a time, whichever flow it is of. A busy host only adds to that.
    let first_sent = found.iter().filter_map(|flow| flow.timed_from).min().unwrap();
    let arrived_by = found.iter().map(|flow| flow.timed_from.unwrap() + flow.span).max().unwrap();
    assert!(first_sent.until(arrived_by) >= Nanos(2 * MESSAGES * LINE_TIME.0));
    assert!(found.iter().all(|flow| flow.metrics[&Metric::Latency].min() >= LINE_TIME));
    running.lab.close().await;
}

#[tokio::test]
async fn a_way_that_forks_and_merges_again_builds_and_carries_unicast_once() {
    let mut topology = Topology::default();
    let [publisher, fork, left, right, merge, subscriber] =
        [NodeKind::Publisher, NodeKind::Switch, LINK, LINK, NodeKind::Switch, NodeKind::Subscriber]
            .map(|kind| topology.add(kind));
    for (from, to) in [
        (publisher, fork),
        (fork, left),
        (fork, right),
        (left, merge),
        (right, merge),
        (merge, subscriber),
    ] {
        topology.connect(from, to);
    }
    let running = RunningLab::start(&topology).await;
    let _links = [running.open_link(left).await, running.open_link(right).await];
    let ledger = publish(&mut running.open_flow(5000, [publisher, subscriber]).await).await.ledger;
    assert_eq!((ledger.delivered(), ledger.unmatched), (MESSAGES, 0));
    running.lab.close().await;
}

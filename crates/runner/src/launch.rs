//! Starts the lab for a cell's paths, and a measured thread on each of its hosts.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use triptime_control::{Client, Placing, Request};
use triptime_daemon::Config;
use triptime_lab::{Host, Lab, Layout};
use triptime_scenario::{Cell, Hop, Subscriber};
use triptime_transport::{Layer, Post, Registry};

use crate::branch::Branch;
use crate::placement::Placement;

pub(crate) const PUBLISHER: &str = "publisher";
pub(crate) const SUBSCRIBER: &str = "subscriber";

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

    /// Fails unless its daemon starts, and speaks our version of the control API.
    pub(crate) async fn greet(&self) -> Result<()> {
        let layout = Layout::new(Layer::Ethernet, &[]);
        let lab = Lab::start(&layout, &[self.host(&layout, 0, PUBLISHER, &[])?]).await?;
        let greeted = Client::connect(PUBLISHER, &lab.folder().join(socket(PUBLISHER))).await;
        lab.close().await;
        greeted.map(drop)
    }

    fn host(&self, layout: &Layout, index: usize, name: &str, peers: &[String]) -> Result<Host> {
        let peers = peers.iter().filter(|_| name == PUBLISHER);
        let config = Config {
            socket: socket(name).into(),
            interfaces: layout.interfaces(index),
            addresses: layout.addresses(index),
            junction: layout.junction(index),
            isolated: true,
            peers: peers.map(|peer| (peer.clone(), socket(peer).into())).collect(),
        };
        let Self { path: program, environment } = self.clone();
        Ok(Host { name: name.into(), program, environment, config: toml::to_string(&config)? })
    }
}

/// Returns the lab, its publisher, and a branch for each subscriber that is a host of its own.
pub(crate) async fn launch(
    cell: &Cell,
    program: &Program,
    placement: &Placement,
    registry: Registry,
) -> Result<(Lab, Client, Vec<Branch>)> {
    let subscribers = if cell.transport.is_networked() { &cell.subscribers[..] } else { &[] };
    let names: Vec<_> = subscribers
        .iter()
        .zip(1..)
        .map(|(it, number)| host_names(it, (subscribers.len() > 1).then_some(number)))
        .collect();
    let peers: Vec<_> = names.iter().filter_map(|branch| branch.last().cloned()).collect();
    let duties = subscribers.iter().map(|it| it.path.iter().map(Hop::duty).collect());
    let layout = Layout::new(cell.profile.layer, &duties.collect::<Vec<_>>());
    let all = [PUBLISHER].into_iter().chain(names.iter().flatten().map(String::as_str));
    let hosts = all.enumerate().map(|(index, name)| program.host(&layout, index, name, &peers));
    let lab = Lab::start(&layout, &hosts.collect::<Result<Vec<_>>>()?).await?;

    let begin = async |name: &str, placing, peers| {
        let mut client = Client::connect(name, &lab.folder().join(socket(name))).await?;
        client.order(&Request::Begin { placing, peers }).await?;
        anyhow::Ok(client)
    };
    let alone = |cpu| Placing { cpu, shared: false };
    let mut branches = Vec::new();
    for (index, (subscriber, names)) in subscribers.iter().zip(&names).enumerate() {
        let (mut elements, mut credentials) = (Vec::new(), HashMap::new());
        for (hop, name) in subscriber.path.iter().zip(names).rev() {
            let Hop { element, position, params, .. } = hop.clone();
            if !credentials.contains_key(element) {
                let plug_in = registry.element(element).context("no such path element")?;
                credentials.insert(element, plug_in.credentials(&params)?);
            }
            let mut client = begin(name, alone(placement.elements), Vec::new()).await?;
            let post = Post { position, params, credentials: credentials[element].clone() };
            client.order(&Request::Forward(element.into(), post)).await?;
            elements.insert(0, (hop_name(hop), client));
        }
        let has_tunnel = subscriber.path.last().is_some_and(|hop| hop.stretch.is_tunnel);
        let subscriber =
            begin(&peers[index], alone(placement.subscriber(index)), Vec::new()).await?;
        branches.push(Branch { subscriber, elements, has_tunnel });
    }
    let shared = placement.publisher_shares_core();
    let publisher = begin(PUBLISHER, Placing { cpu: placement.publisher, shared }, peers).await?;
    Ok((lab, publisher, branches))
}

fn hop_name(hop: &Hop) -> String {
    format!("{}-{}", hop.element, hop.position + 1)
}

/// The elements' hosts, then the subscriber's own.
fn host_names(subscriber: &Subscriber, number: Option<usize>) -> Vec<String> {
    let own = number.map_or(SUBSCRIBER.into(), |number| format!("{SUBSCRIBER}-{number}"));
    let prefix = number.map(|_| format!("{own}-")).unwrap_or_default();
    subscriber.path.iter().map(|hop| prefix.clone() + &hop_name(hop)).chain([own]).collect()
}

fn socket(name: &str) -> String {
    format!("{name}.sock")
}

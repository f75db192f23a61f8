//! Starts a throwaway lab with a daemon for each job.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use triptime_control::{Client, Dial, Placing};
use triptime_daemon::{Allowed, Config};
use triptime_lab::{Host, Lab, Layout};
use triptime_scenario::{Cell, Hop, Subscriber};
use triptime_transport::{Ground, Layer};

use super::spot::{Spot, Spots, hop_name};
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

    /// Fails unless its daemon starts, and speaks our version of the control API.
    pub(crate) async fn greet(&self) -> Result<()> {
        // Every version takes this much, and so gets as far as saying which it is.
        let config = format!("socket = {:?}", socket(PUBLISHER));
        let lab =
            Lab::start(&Layout::new(Layer::Ethernet, &[]), &[self.host(PUBLISHER, config)]).await?;
        let greeted =
            Client::connect(PUBLISHER, &Dial::Socket(lab.folder().join(socket(PUBLISHER)))).await;
        lab.close().await;
        greeted.map(drop)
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
) -> Result<(Lab, Spots)> {
    let subscribers = if cell.transport.is_networked() { &cell.subscribers[..] } else { &[] };
    let numbered = subscribers
        .iter()
        .zip(1..)
        .map(|(it, number)| host_names(it, (subscribers.len() > 1).then_some(number)));
    let names: Vec<_> = numbered.collect();
    let duties = subscribers.iter().map(|it| it.path.iter().map(Hop::duty).collect());
    let layout = Layout::new(cell.profile.layer, &duties.collect::<Vec<_>>());
    let all: Vec<_> =
        [PUBLISHER].into_iter().chain(names.iter().flatten().map(String::as_str)).collect();
    let host = |(index, &name): (usize, &&str)| {
        let peers = names.iter().flatten().filter(|_| name == PUBLISHER);
        let config = Config {
            socket: Some(socket(name).into()),
            state: state.map(Into::into),
            allow: Allowed::in_isolation(layout.interfaces(index)),
            peers: peers.map(|peer| (peer.clone(), socket(peer).into())).collect(),
            ..Config::default()
        };
        Ok(program.host(name, toml::to_string(&config)?))
    };
    let lab =
        Lab::start(&layout, &all.iter().enumerate().map(host).collect::<Result<Vec<_>>>()?).await?;

    let mut indices = 0..;
    let mut next = |cpu: usize, shared| {
        let index = indices.next().unwrap_or_default();
        Spot {
            name: all[index].into(),
            dial: Dial::Socket(lab.folder().join(socket(all[index]))),
            ground: Ground {
                interfaces: layout.interfaces(index),
                addresses: layout.addresses(index),
                junction: layout.junction(index),
            },
            boot_id: None,
            placing: Placing { cpu: placement.is_pinned.then_some(cpu), shared },
        }
    };
    let publisher = next(placement.publisher, placement.publisher_shares_core());
    let branches = subscribers.iter().enumerate().map(|(index, subscriber)| {
        (
            subscriber.path.iter().map(|_| next(placement.elements, false)).collect(),
            next(placement.subscriber(index), false),
        )
    });
    let spots = (publisher, branches.collect());
    Ok((lab, spots))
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

//! Begins a job for each end, path element, key server and member of a cell, in a throwaway lab or on named hosts.

mod hosts;
mod lab;
mod location;

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use triptime_control::{Assignment, Client, DaemonAddress, JobId, Peer, Request};
use triptime_lab::Lab;
use triptime_measure::{Core, ThreadRole};
use triptime_plugin::{Arrangement, ElementSetup, Secrets};
use triptime_scenario::{Cell, Hop};

pub(crate) use self::hosts::survey;
pub(crate) use self::lab::Program;
pub(crate) use self::location::dial;
use self::location::{JobLocation, JobLocations};
use crate::branch::{Branch, ElementJob};
use crate::context::Context;
use crate::key_jobs::{KeyJobs, Member};
use crate::placement::Placement;

/// A cell's jobs.
pub(crate) struct Launched {
    /// Unless they are on named hosts.
    pub(crate) lab: Option<Lab>,
    pub(crate) publisher: Client,
    /// One for each subscriber that is a host of its own.
    pub(crate) branches: Vec<Branch>,
    pub(crate) key_jobs: KeyJobs,
    /// Each one's daemon, the publisher's first.
    pub(crate) daemons: Vec<(String, DaemonAddress)>,
}

/// `number` tells the cell's path from all others that its hosts have at the same time.
pub(crate) async fn launch(
    context: &Context<'_>,
    cell: &Cell,
    (program, placement): (&Program, &Placement),
    number: u8,
) -> Result<Launched> {
    let (lab, JobLocations { mut publisher, branches: locations, keys }) = match &cell.host {
        Some(host) => (None, hosts::find(context, host, cell, placement.is_pinned).await?),
        None => lab::start(program, cell, placement, context.state.as_deref())
            .await
            .map(|(lab, locations)| (Some(lab), locations))?,
    };
    let all = [&publisher]
        .into_iter()
        .chain(locations.iter().flat_map(|(elements, end)| elements.iter().chain([end])))
        .chain(&keys.server)
        .chain(&keys.link);
    let daemons =
        all.clone().map(|location| (location.name.clone(), location.dial.clone())).collect();
    let kernels = Vec::from_iter(all.map(|location| location.boot_id.clone()));
    let begin = async |JobLocation { name, dial, network, cpu_assignment, boot_id },
                       role,
                       peers| {
        let (mut client, id) = (
            Client::connect(&name, &dial).await?,
            JobId { owner: context.owner, number: rand::random() },
        );
        client.order(&Request::Begin(Assignment { id, cpu_assignment, network, peers })).await?;
        let address = if let DaemonAddress::Tls(address, _) = dial { Some(address) } else { None };
        let host = kernels.iter().position(|kernel| *kernel == boot_id).unwrap_or_default();
        let core = Core { host, cpu: cpu_assignment.cpu };
        anyhow::Ok((client, Peer { name, address, job: id.number, role, core }))
    };

    let (mut branches, mut peers, mut ends) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (subscriber, (locations, mut end))) in
        cell.subscribers.iter().zip(locations).enumerate()
    {
        let (mut elements, mut credentials) = (Vec::new(), HashMap::new());
        let opens_a_pair =
            |hop: &&Hop| hop.plan.arrangement == Arrangement::Enclosing && hop.position == 0;
        let innermost = subscriber.path.iter().rfind(opens_a_pair).map(|hop| hop.element);
        for (hop, location) in subscriber.path.iter().zip(locations).rev() {
            let Hop { element, position, params, files, .. } = hop.clone();
            if !credentials.contains_key(element) {
                let plug_in = context.registry.element(element).context("no such path element")?;
                credentials.insert(
                    element,
                    plug_in.credentials(&params, &files).map_err(anyhow::Error::msg)?,
                );
            }
            let (mut client, peer) =
                begin(location, ThreadRole::Element(index), Vec::new()).await?;
            peers.push(peer);
            if let Some(emulated) = &hop.emulated {
                client.order(&Request::Emulate(0, emulated.costs.clone())).await?;
            }
            let beside_end = lab.is_none().then_some(number);
            let element_setup = ElementSetup {
                position,
                beside_end,
                params,
                credentials: credentials[element].clone(),
            };
            if let Some(inside) = client.forward(element, element_setup).await? {
                if position == 0 { &mut publisher } else { &mut end }.network = inside;
            }
            // Beside an end, a gateway has only the interface that faces the other.
            let facing = usize::from(position == 0 && lab.is_some());
            let captured_interface = (innermost == Some(element)).then_some(facing);
            elements
                .insert(0, ElementJob { name: hop.name(), element, client, captured_interface });
        }
        let (subscriber, peer) = begin(end, ThreadRole::Subscriber(index), Vec::new()).await?;
        ends.push(peer.job);
        peers.push(peer);
        branches.push(Branch { subscriber, elements });
    }

    let (mut key_jobs, mut members) = (KeyJobs::default(), Vec::new());
    let mut begin_for_keys = async |location| {
        let (client, peer) = begin(location, ThreadRole::Keys, Vec::new()).await?;
        peers.push(peer);
        anyhow::Ok(client)
    };
    if let Some(location) = keys.server {
        key_jobs.server = Some(begin_for_keys(location).await?);
    }
    for (Hop { element, position, params, .. }, location) in
        cell.key_path.iter().cloned().zip(keys.link)
    {
        let (name, mut client) = (location.name.clone(), begin_for_keys(location).await?);
        let credentials = Secrets::new();
        client
            .forward(element, ElementSetup { position, beside_end: None, params, credentials })
            .await?;
        key_jobs.link.push((name, client));
    }
    for location in keys.members {
        members.push(begin_for_keys(location).await?);
    }

    let (publisher, own) = begin(publisher, ThreadRole::Publisher, peers).await?;
    ends.insert(0, own.job);
    key_jobs.members =
        members.into_iter().zip(ends).map(|(client, end)| Member { client, end }).collect();
    Ok(Launched { publisher, lab, branches, key_jobs, daemons })
}

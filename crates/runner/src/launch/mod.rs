//! Begins a job for each end and path element of a cell, in a throwaway lab or on named hosts.

mod hosts;
mod lab;
mod spot;

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use triptime_control::{Assignment, Client, Dial, JobId, Peer, Request};
use triptime_lab::Lab;
use triptime_measure::{Core, ThreadRole};
use triptime_scenario::{Cell, Hop};
use triptime_transport::Post;

pub(crate) use self::hosts::survey;
pub(crate) use self::lab::Program;
pub(crate) use self::spot::dial;
use self::spot::{Spot, hop_name};
use crate::branch::Branch;
use crate::context::Context;
use crate::placement::Placement;

/// A cell's jobs.
pub(crate) struct Launched {
    /// Unless they are on named hosts.
    pub(crate) lab: Option<Lab>,
    pub(crate) publisher: Client,
    /// One for each subscriber that is a host of its own.
    pub(crate) branches: Vec<Branch>,
    /// Each one's daemon, the publisher's first.
    pub(crate) daemons: Vec<(String, Dial)>,
}

/// `number` tells the cell's path from all others that its hosts have at the same time.
pub(crate) async fn launch(
    context: &Context<'_>,
    cell: &Cell,
    (program, placement): (&Program, &Placement),
    number: u8,
) -> Result<Launched> {
    let (lab, (mut publisher, spots)) = match &cell.host {
        Some(host) => (None, hosts::find(context, host, cell, placement.is_pinned).await?),
        None => lab::start(program, cell, placement, context.state.as_deref())
            .await
            .map(|(lab, spots)| (Some(lab), spots))?,
    };
    let all = [&publisher]
        .into_iter()
        .chain(spots.iter().flat_map(|(elements, end)| elements.iter().chain([end])));
    let daemons = all.clone().map(|spot| (spot.name.clone(), spot.dial.clone())).collect();
    let kernels = Vec::from_iter(all.map(|spot| spot.boot_id.clone()));
    let begin = async |Spot { name, dial, ground, placing, boot_id }, role, peers| {
        let (mut client, id) = (
            Client::connect(&name, &dial).await?,
            JobId { owner: context.owner, number: rand::random() },
        );
        client.order(&Request::Begin(Assignment { id, placing, ground, peers })).await?;
        let address = if let Dial::Tls(address, _) = dial { Some(address) } else { None };
        let host = kernels.iter().position(|kernel| *kernel == boot_id).unwrap_or_default();
        let core = Core { host, cpu: placing.cpu };
        anyhow::Ok((client, Peer { name, address, job: id.number, role, core }))
    };

    let (mut branches, mut peers) = (Vec::new(), Vec::new());
    for (index, (subscriber, (spots, mut end))) in cell.subscribers.iter().zip(spots).enumerate() {
        let (mut elements, mut credentials) = (Vec::new(), HashMap::new());
        for (hop, spot) in subscriber.path.iter().zip(spots).rev() {
            let Hop { element, position, params, .. } = hop.clone();
            if !credentials.contains_key(element) {
                let plug_in = context.registry.element(element).context("no such path element")?;
                credentials.insert(element, plug_in.credentials(&params)?);
            }
            let (mut client, peer) = begin(spot, ThreadRole::Element(index), Vec::new()).await?;
            peers.push(peer);
            let beside_end = lab.is_none().then_some(number);
            let post =
                Post { position, beside_end, params, credentials: credentials[element].clone() };
            if let Some(inside) = client.forward(element, post).await? {
                if position == 0 { &mut publisher } else { &mut end }.ground = inside;
            }
            elements.insert(0, (hop_name(hop), client));
        }
        let has_tunnel = subscriber.path.last().is_some_and(|hop| hop.stretch.is_tunnel);
        let (subscriber, peer) = begin(end, ThreadRole::Subscriber(index), Vec::new()).await?;
        peers.push(peer);
        branches.push(Branch {
            subscriber,
            elements,
            has_tunnel,
            tunnel_side: usize::from(lab.is_some()),
        });
    }
    let (publisher, _) = begin(publisher, ThreadRole::Publisher, peers).await?;
    Ok(Launched { publisher, lab, branches, daemons })
}

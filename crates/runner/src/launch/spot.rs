//! Where each job of a cell stands.

use anyhow::{Context as _, Result};
use triptime_control::{Badge, Dial, Placing};
use triptime_pki::lab::RUNNER;
use triptime_scenario::{Hop, Host};
use triptime_transport::Ground;

/// Where one job is to run.
#[derive(Clone)]
pub(crate) struct Spot {
    /// Its daemon's.
    pub(crate) name: String,
    pub(crate) dial: Dial,
    pub(crate) ground: Ground,
    /// Spots with the same one are on one kernel. A throwaway lab's have none.
    pub(crate) boot_id: Option<String>,
    pub(crate) placing: Placing,
}

/// The publisher's, then for each subscriber its elements' and its own.
pub(crate) type Spots = (Spot, Vec<(Vec<Spot>, Spot)>);

pub(crate) fn hop_name(hop: &Hop) -> String {
    format!("{}-{}", hop.element, hop.position + 1)
}

pub(crate) async fn dial(host: &Host) -> Result<Dial> {
    let found = tokio::net::lookup_host(&host.address).await.ok().and_then(|mut all| all.next());
    let address = found
        .with_context(|| format!("cannot find the address of {}, {}", host.name, host.address))?;
    Ok(Dial::Tls(address, Badge { folder: host.credentials.clone(), name: RUNNER.into() }))
}

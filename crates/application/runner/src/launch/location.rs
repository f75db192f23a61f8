//! Where each job of a cell stands.

use anyhow::{Context as _, Result};
use triptime_control::{CpuAssignment, DaemonAddress, TlsIdentity};
use triptime_pki::lab::RUNNER;
use triptime_plugin::JobNetwork;
use triptime_scenario::Host;

/// Where one job is to run.
#[derive(Clone)]
pub(crate) struct JobLocation {
    /// Its daemon's.
    pub(crate) name: String,
    pub(crate) dial: DaemonAddress,
    pub(crate) network: JobNetwork,
    /// Jobs with the same one are on one kernel. A throwaway lab's have none.
    pub(crate) boot_id: Option<String>,
    pub(crate) cpu_assignment: CpuAssignment,
}

/// Where all of a cell's jobs are to run.
pub(crate) struct JobLocations {
    pub(crate) publisher: JobLocation,
    /// For each subscriber, its elements' and its own.
    pub(crate) branches: Vec<(Vec<JobLocation>, JobLocation)>,
    pub(crate) keys: KeyLocations,
}

/// Where the jobs for a cell's keys are to run, if it has any.
#[derive(Default)]
pub(crate) struct KeyLocations {
    pub(crate) server: Option<JobLocation>,
    pub(crate) link: Vec<JobLocation>,
    /// The publisher's, and then each subscriber's.
    pub(crate) members: Vec<JobLocation>,
}

pub(crate) async fn dial(host: &Host) -> Result<DaemonAddress> {
    let found = tokio::net::lookup_host(&host.address).await.ok().and_then(|mut all| all.next());
    let address = found
        .with_context(|| format!("cannot find the address of {}, {}", host.name, host.address))?;
    Ok(DaemonAddress::Tls(
        address,
        TlsIdentity { folder: host.credentials.clone(), name: RUNNER.into() },
    ))
}

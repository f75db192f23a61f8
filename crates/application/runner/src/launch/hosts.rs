//! Asks named hosts what they have, and finds each job its place on them.

use std::net::IpAddr;

use anyhow::{Context as _, Result, bail, ensure};
use triptime_control::{About, Client, CpuAssignment, DaemonAddress};
use triptime_plugin::keys::{WAIT, Wait};
use triptime_plugin::{Addresses, Implementation, JobNetwork, Layer};
use triptime_scenario::{Cell, Host};

use super::location::{JobLocation, JobLocations, KeyLocations, dial};
use crate::context::Context;
use crate::host_lacks::HostLacks;

/// Connects to a host, and has it describe itself.
pub(crate) async fn survey(host: &Host) -> Result<(DaemonAddress, Client, About)> {
    let dial = dial(host).await?;
    let mut client = Client::connect(&host.name, &dial).await?;
    let about = client.describe().await?;
    Ok((dial, client, about))
}

/// One host, with what a cell uses of it.
struct Found {
    name: String,
    dial: DaemonAddress,
    /// A processor of each core, from the top, since the kernel gives its own chores to the first.
    cpus: Vec<usize>,
    boot_id: Option<String>,
    interface: Option<String>,
    address: Option<IpAddr>,
    /// All those of its interface.
    addresses: Vec<IpAddr>,
}

impl Found {
    async fn of(context: &Context<'_>, host: &Host, cell: &Cell) -> Result<Self> {
        let ((dial, _, mut about), name) = (survey(host).await?, host.name.clone());
        context.hosts.borrow_mut().insert(name.clone(), about.host.clone());
        ensure!(
            context.state.is_none() || about.keeps_logs,
            "{name}: its configuration has no `state` folder for a soak's logs"
        );
        ensure!(
            about.cpus.len() > 1 || cell.params.find(&WAIT) != Some(Wait::Spin),
            HostLacks(format!("{name} has one core, and an end that spins needs one to itself"))
        );
        about.cpus.reverse();
        let boot_id = about.boot_id.or_else(|| Some(name.clone()));
        let mut found = Self {
            name,
            dial,
            cpus: about.cpus,
            boot_id,
            interface: None,
            address: None,
            addresses: Vec::new(),
        };
        if !cell.has_link() {
            return Ok(found);
        }
        let (interface, addresses) = match (&host.interface, &about.interfaces[..]) {
            (None, [only]) => only,
            (None, all) => {
                bail!("{} allows {} interfaces; name one as its `interface`", found.name, all.len())
            }
            (Some(wanted), all) => {
                (all.iter().find(|(name, _)| name == wanted)).with_context(|| {
                    let allowed = Vec::from_iter(all.iter().map(|(name, _)| name));
                    format!("{}: the interface {wanted} is not in `allow.interfaces`, which has {allowed:?}", found.name)
                })?
            }
        };
        ensure!(
            about.host.adapters.contains_key(interface) || !addresses.is_empty(),
            "{} has no interface {interface}; mend its `allow.interfaces`",
            found.name
        );
        found.interface = Some(interface.clone());
        found.addresses.clone_from(addresses);
        if cell.plan.layer != Layer::Ethernet {
            let fits = |address: &&IpAddr| match address {
                IpAddr::V4(_) => cell.plan.layer == Layer::Ipv4,
                IpAddr::V6(address) => {
                    cell.plan.layer == Layer::Ipv6 && !address.is_unicast_link_local()
                }
            };
            let is_called = |address: &&IpAddr| matches!(&found.dial, DaemonAddress::Tls(called, _) if called.ip() == **address);
            let address =
                addresses.iter().filter(fits).find(is_called).or(addresses.iter().find(fits));
            let lacks = || {
                HostLacks(
                    format!("{} has no {:?} address on {interface}", found.name, cell.plan.layer)
                        .replace("Ipv", "IPv"),
                )
            };
            found.address = Some(*address.with_context(lacks)?);
        }
        Ok(found)
    }

    /// With `core`, on the one so far from the top.
    fn location(&self, others: &[Self], core: Option<usize>) -> JobLocation {
        let addresses = self.address.map(|own| Addresses {
            own,
            others: others.iter().filter_map(|host| host.address).collect(),
        });
        JobLocation {
            name: self.name.clone(),
            dial: self.dial.clone(),
            network: JobNetwork {
                interfaces: self.interface.clone().into_iter().collect(),
                addresses,
                router_links: None,
            },
            boot_id: self.boot_id.clone(),
            cpu_assignment: CpuAssignment {
                cpu: core.and_then(|core| self.cpus.iter().cycle().nth(core).copied()),
                shared: false,
            },
        }
    }

    /// That of a member of the key server at this address.
    fn member_location(&self, server: IpAddr, core: Option<usize>) -> Result<JobLocation> {
        let lacks = || {
            HostLacks(format!(
                "{} has no address from which to reach the key server at {server}",
                self.name
            ))
        };
        let mut location = self.location(&[], core);
        location.network.addresses =
            Some(Addresses::towards(server, &self.addresses).with_context(lacks)?);
        Ok(location)
    }
}

pub(super) async fn find(
    context: &Context<'_>,
    host: &Host,
    cell: &Cell,
    is_pinned: bool,
) -> Result<JobLocations> {
    let (publisher, mut subscribers) = ([Found::of(context, host, cell).await?], Vec::new());
    for host in cell.subscribers.iter().filter_map(|subscriber| subscriber.host.as_ref()) {
        subscribers.push(Found::of(context, host, cell).await?);
    }
    // The ends get different cores, in case their hosts are one machine. A gateway or a member has its
    // end's neighbour, or else shares the publisher's.
    let core = |number: usize| is_pinned.then_some(number);
    let mut own = publisher[0].location(&subscribers, core(1));
    if let (Implementation::Device { address }, Some(addresses)) =
        (cell.plan.implementation, &mut own.network.addresses)
    {
        addresses.others.extend(address);
    }
    own.cpu_assignment.shared = cell.has_jobs_beside_ends();
    let branches = subscribers.iter().zip(&cell.subscribers).map(|(found, subscriber)| {
        let gateways =
            [publisher[0].location(&subscribers, core(1)), found.location(&publisher, core(1))];
        (
            gateways.into_iter().take(subscriber.path.len()).collect(),
            found.location(&publisher, core(0)),
        )
    });
    let server = cell.plan.key_service.as_ref().and_then(|service| service.address);
    let ends = publisher.iter().chain(&subscribers);
    let members = ends.filter_map(|found| Some(found.member_location(server?, core(1))));
    let keys = KeyLocations { members: members.collect::<Result<_>>()?, ..KeyLocations::default() };
    Ok(JobLocations { publisher: own, branches: branches.collect(), keys })
}

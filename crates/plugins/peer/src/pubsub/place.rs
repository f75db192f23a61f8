//! What the library's publishers and subscribers need of their cell.

use std::net::{IpAddr, SocketAddr};

use libiec61850_sys::session::Scheme;
use triptime_crypto::Algorithm;
use triptime_datagram::Target;
use triptime_plugin::{Result, Secret, Setup, Site};
use triptime_pubsub::{Outline, PubSub};

/// All that an end knows of its cell and its site.
pub(crate) struct Place {
    pub(crate) transport: PubSub,
    pub(crate) setup: Setup,
    pub(crate) outline: Outline,
    pub(crate) interface: String,
    /// Its own address, then the other ends'. Empty on Ethernet.
    pub(crate) addresses: Vec<IpAddr>,
    pub(crate) key: Secret,
}

impl Place {
    pub(crate) fn new(transport: PubSub, setup: &Setup, site: &Site) -> Result<Self> {
        let outline = transport.outline(&setup.params)?;
        let addresses =
            site.addresses().map(|addresses| [&[addresses.own], &addresses.others[..]].concat());
        let key = outline.protection.map(|protection| protection.symmetric_key(&setup.credentials));
        Ok(Self {
            transport,
            setup: setup.clone(),
            interface: site.interface(0)?.into(),
            addresses: if matches!(outline.target, Target::Frames { .. }) {
                Vec::new()
            } else {
                addresses?
            },
            key: key.transpose()?.unwrap_or(Vec::new().into()),
            outline,
        })
    }

    pub(crate) fn scheme(&self) -> Scheme<'_> {
        match self.outline.protection.map(|protection| protection.algorithm) {
            None => Scheme::None,
            Some(Algorithm::Hmac(octets)) => Scheme::Hmac(octets, self.key.expose()),
            Some(_) => Scheme::Gcm(self.key.expose()),
        }
    }

    /// Where a publisher's datagrams go, or else a reflector's.
    pub(crate) fn destinations(&self, is_publisher: bool) -> Vec<SocketAddr> {
        let Target::Datagrams { group, port, .. } = self.outline.target else { return Vec::new() };
        let hosts = group
            .filter(|_| is_publisher)
            .map_or(self.addresses[1..].into(), |address| vec![address]);
        hosts.into_iter().map(|host| SocketAddr::new(host, port)).collect()
    }
}

//! The daemon's configuration file.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, de};
use triptime_control::TlsIdentity;
use triptime_pki::lab::PORT;

use crate::forward::Forward;
use crate::permit::Allowed;
use crate::timekeeping::ClockBound;
use crate::{Error, Result};

const HTTP_PORT: u16 = 9851;

/// Where a daemon listens, and what it may do. No caller can widen it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A Unix socket, to which only the daemon's own user can connect. By default, and unless it
    /// has `listen` or `forward`, `triptime.sock`.
    pub socket: Option<PathBuf>,
    /// An address for the control API over TLS.
    #[serde(deserialize_with = "address::<PORT, _>")]
    pub listen: Option<SocketAddr>,
    /// For a daemon that listens on the network: this host's name in the lab.
    pub name: Option<String>,
    /// For a daemon that listens on the network: the folder of its credentials. By default the configuration's own.
    pub credentials: PathBuf,
    /// Where it keeps the logs of soaks.
    pub state: Option<PathBuf>,
    /// An address for the metrics and the live page.
    #[serde(deserialize_with = "address::<HTTP_PORT, _>")]
    pub http: Option<SocketAddr>,
    /// What its time service vouches for.
    pub clock_bound: Option<ClockBound>,
    /// What it may send.
    pub allow: Allowed,
    /// A path element to run from its start.
    pub forward: Option<Forward>,
    /// The sockets of daemons on this host that it may visit, by name.
    pub peers: BTreeMap<String, PathBuf>,
}

impl Config {
    /// Reads a file, whose paths are relative to it.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || {
            let mut config: Self = triptime_files::from_toml(&triptime_files::read_text(path)?)?;
            if config.listen.is_some() != config.name.is_some() {
                return Err(Error::Configuration("`listen` and `name` go together".into()));
            }
            config.name = config.name.as_deref().map(triptime_pki::lab::host_name).transpose()?;
            let paths =
                config.socket.iter_mut().chain(&mut config.state).chain(config.peers.values_mut());
            for relative in paths
                .chain([&mut config.credentials])
                .chain(config.forward.as_mut().map(|forward| &mut forward.folder))
            {
                *relative = path.parent().unwrap_or(path).join(&*relative);
            }
            config.tls_identity().map(|tls_identity| tls_identity.check()).transpose()?;
            Ok(config)
        };
        read().map_err(Error::during(format!("cannot use {}", path.display())))
    }

    /// Where it serves the metrics and the live page, if it does.
    pub fn http(&self) -> Option<SocketAddr> {
        self.http.or(self.listen.map(|_| (Ipv4Addr::LOCALHOST, HTTP_PORT).into()))
    }

    pub(crate) fn tls_identity(&self) -> Option<TlsIdentity> {
        Some(TlsIdentity { folder: self.credentials.clone(), name: self.name.clone()? })
    }
}

fn address<'de, const USUAL: u16, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<SocketAddr>, D::Error> {
    let typed = String::deserialize(from)?;
    let bare = typed.trim().trim_matches(['[', ']']).parse().map(|ip| SocketAddr::new(ip, USUAL));
    bare.or_else(|_| typed.trim().parse()).map(Some).map_err(|_| {
        de::Error::custom(format!("it takes one of this host's IP addresses, such as \"192.0.2.11\" or \"192.0.2.11:{USUAL}\""))
    })
}

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use triptime_transport::{Addresses, Junction};

/// What a daemon may do. No caller can widen it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Where to listen. Only the daemon's own user can connect.
    pub socket: PathBuf,
    /// The only interfaces it sends on, from the publisher's side to the subscriber's.
    #[serde(default)]
    pub interfaces: Vec<String>,
    /// The only unicast addresses that it uses.
    #[serde(default)]
    pub addresses: Option<Addresses>,
    /// For a router: where it stands.
    #[serde(default)]
    pub junction: Option<Junction>,
    /// Whether no real device can hear those interfaces and addresses.
    #[serde(default)]
    pub isolated: bool,
    /// The sockets of the daemons that it may fetch notes from, by name.
    #[serde(default)]
    pub peers: BTreeMap<String, PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        let socket = "triptime.sock".into();
        Self {
            socket,
            interfaces: Vec::new(),
            addresses: None,
            junction: None,
            isolated: false,
            peers: BTreeMap::new(),
        }
    }
}

//! What the runner and init tell each other, as one line of JSON each.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The interface towards the next host in the row, and the one towards the host before.
pub(crate) const FORWARD: &str = "fore";
pub(crate) const BACKWARD: &str = "aft";

/// The addresses of the first host in a row and of the last, from a range set aside for examples.
pub const END_ADDRESSES: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), IpAddr::V4(Ipv4Addr::new(192, 0, 2, 2))];

/// One host of a lab.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Host {
    /// Its name in messages.
    pub name: String,
    /// The binary whose `daemon` command runs on it.
    pub program: PathBuf,
    /// The text of that daemon's configuration. Relative paths are in the lab's private folder.
    pub config: String,
}

/// The interfaces of host `index` in a row of `count`, in the row's order.
pub fn interfaces(index: usize, count: usize) -> Vec<String> {
    let sides = [(index > 0, BACKWARD), (index + 1 < count, FORWARD)];
    sides.into_iter().filter(|(present, _)| *present).map(|(_, name)| name.to_owned()).collect()
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Event {
    /// Every daemon is listening.
    Ready,
    /// The lab could not be made on this host.
    Refused(String),
    /// A daemon has ended.
    Trouble(String),
}

impl Event {
    /// Tells the runner. If it is gone, the closed pipe ends the lab anyway.
    pub(crate) fn tell(&self) {
        use std::io::Write;
        let line = serde_json::to_string(self).expect("an event is plain data");
        writeln!(std::io::stdout(), "{line}").ok();
    }
}

//! The credentials of a lab's control API: an authority, a runner, and a daemon for each host.

use std::path::Path;

use crate::profile::Usage;
use crate::{Error, KeyKind, Profile, Result, Store};

/// The name in every runner's certificate.
pub const RUNNERS: &str = "runner.triptime.invalid";
/// The name in every daemon's.
pub const DAEMONS: &str = "daemon.triptime.invalid";
/// What the runner's files are called.
pub const RUNNER: &str = "runner";

/// The control API's, where an address names none.
pub const PORT: u16 = 7850;

/// The name in that host's alone.
pub fn daemon_name(host: &str) -> String {
    format!("{host}.{DAEMONS}")
}

/// A host's name in its one spelling, if it can be one.
pub fn host_name(typed: &str) -> Result<String> {
    let name = typed.trim().to_lowercase().replace(['_', ' '], "-");
    let is_label = (1..=40).contains(&name.len())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
        && name.trim_matches('-') == name;
    if !is_label {
        return Err(Error::BadName(format!(
            "a host's name has 1 to 40 letters, digits and hyphens, and {typed:?} does not"
        )));
    }
    if ["ca", "crl", "none", RUNNER].contains(&name.as_str()) {
        return Err(Error::BadName(format!("{name} cannot be a host's name")));
    }
    Ok(name)
}

/// Issues whatever `folder` lacks for these hosts. Returns the names of what is new.
pub fn issue(folder: &Path, hosts: &[String]) -> Result<Vec<String>> {
    let hosts = hosts.iter().map(|host| host_name(host)).collect::<Result<Vec<_>>>()?;
    let profile = |name: &str, usage, days, dns_names| Profile {
        common_name: format!("triptime {name}"),
        organization: None,
        usage,
        days,
        dns_names,
        ip_addresses: Vec::new(),
    };
    let lacks = |name: &str| !folder.join(format!("{name}.pem")).exists();
    let mut issued = Vec::from_iter(lacks("ca").then(|| "ca".to_owned()));
    let store = match issued.is_empty() {
        true => Store::open(folder)?,
        false => Store::create(
            folder,
            &profile("control CA", Usage::Authority, 3650, Vec::new()),
            KeyKind::EcdsaP256,
        )?,
    };
    let daemons =
        hosts.into_iter().map(|host| (Usage::Peer, vec![daemon_name(&host), DAEMONS.into()], host));
    for (usage, names, name) in
        [(Usage::Client, vec![RUNNERS.into()], RUNNER.into())].into_iter().chain(daemons)
    {
        if lacks(&name) {
            store.issue(&name, &profile(&name, usage, 730, names), None)?;
            issued.push(name);
        }
    }
    Ok(issued)
}

//! `[hosts.NAME]`: daemons that were started elsewhere, in place of the throwaway lab.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

use triptime_pki::lab::PORT;
use triptime_plugin::keys::{PUBLISHER_HOST, SUBSCRIBER_HOST};
use triptime_plugin::{Key, Kind, Objection, Params, nearest};

use crate::document::Table;
use crate::source::Fault;

pub(crate) const CREDENTIALS: Key = Key::new(
    "credentials",
    Kind::File,
    "The folder that `triptime certs lab` wrote. By default lab",
);
pub(crate) const USUAL_CREDENTIALS: &str = "lab";
pub(crate) const KEYS: [Key; 2] = [
    Key::new("address", Kind::Text, "Where its daemon listens"),
    Key::new("interface", Kind::Text, "Where its test traffic goes, if it allows several"),
];

/// One of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    /// As in its certificate.
    pub name: String,
    /// Its control API: a name or an address, and a port.
    pub address: String,
    /// Where its test traffic goes. By default the one interface that it allows.
    pub interface: Option<String>,
    /// The folder with the runner's credentials.
    pub credentials: PathBuf,
}

/// Takes `hosts` and `credentials` from the file's top level.
pub(crate) fn read(root: &mut Table<'_>, folder: &Path) -> Result<Vec<Host>, Fault> {
    let credentials = root.take(CREDENTIALS.name).map(|entry| entry.text()).transpose()?;
    let credentials = folder.join(credentials.as_deref().unwrap_or(USUAL_CREDENTIALS));
    let all = root.take("hosts").map(|entry| entry.table()).transpose()?.unwrap_or_default();
    let host = |entry: crate::document::Entry<'_>| {
        let name = triptime_pki::lab::host_name(&entry.name)
            .map_err(|why| Fault::new(&entry.name_at, why.to_string(), "rename it"))?;
        let mut table = entry.table()?;
        table.allow_only(&KEYS.map(|key| key.name))?;
        let address = table
            .take_required("address", "where its daemon listens, such as \"192.0.2.7\"")?
            .text()?;
        let address = match address.parse::<IpAddr>() {
            Ok(ip) => SocketAddr::new(ip, PORT).to_string(),
            Err(_) if address.contains(':') && !address.ends_with(']') => address,
            Err(_) => format!("{address}:{PORT}"),
        };
        let interface = table.take("interface").map(|entry| entry.text()).transpose()?;
        Ok(Host { name, address, interface, credentials: credentials.clone() })
    };
    all.entries.into_iter().map(host).collect()
}

/// The host that `key` names, which is then spelt as that host is. "none" names the throwaway lab.
pub(crate) fn resolve(
    params: &mut Params,
    key: &Key,
    hosts: &[Host],
) -> Result<Option<Host>, Objection> {
    let typed = params.find::<&str>(key).map(|name| name.to_lowercase().replace(['_', ' '], "-"));
    params.collapse(key);
    let Some(typed) = typed.filter(|name| name != "none") else { return Ok(None) };
    let host = hosts.iter().find(|host| host.name == typed).ok_or_else(|| {
        let near = nearest(&typed, hosts.iter().map(|host| host.name.as_str()));
        let fix = near.map_or(format!("add [hosts.{typed}] with its `address`"), |near| {
            format!("did you mean \"{near}\"?")
        });
        key.invalid(format!("there is no host \"{}\"", typed.escape_debug()), fix)
    })?;
    params.set(key, host.name.as_str());
    Ok(Some(host.clone()))
}

/// Every end needs a host of its own, or else none has one.
pub(crate) fn check_ends(
    publisher: Option<&Host>,
    subscribers: &[Option<&Host>],
) -> Result<(), Objection> {
    if subscribers.iter().any(|subscriber| subscriber.is_some() != publisher.is_some()) {
        let given = if publisher.is_some() { PUBLISHER_HOST } else { SUBSCRIBER_HOST };
        return Err(given.invalid(
            "only some of a variant's ends have a host",
            "give both `publisher_host` and `subscriber_host`",
        ));
    }
    let ends = Vec::from_iter(publisher.into_iter().chain(subscribers.iter().copied().flatten()));
    match (1..ends.len()).find(|&end| ends[..end].iter().any(|earlier| earlier.address == ends[end].address)) {
        Some(end) => Err(SUBSCRIBER_HOST.invalid(
            format!("two of a variant's ends are on {}", ends[end].name),
            "a host does not hear its own frames; give each [[test.subscriber]] its own `subscriber_host`",
        )),
        None => Ok(()),
    }
}

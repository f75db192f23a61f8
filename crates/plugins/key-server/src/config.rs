//! The configuration file of `triptime key-server`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use triptime_crypto::Protection;
use triptime_gdoi::{Credentials, DhGroup, GroupSettings, ServerSettings};
use triptime_measure::Instant;
use triptime_membership::{
    GDOI_TIMEOUT, GROUP_KEYS, Group, Membership, REKEY_EVERY, Registration, StreamKind,
};
use triptime_pki::{Identity, load};
use triptime_plugin::{Error, Params, Result, Secrets, Value};

/// Ten times the streams of a large station.
const MOST_GROUPS: usize = 4096;

/// What a key server is told. `Allowed` is the type of a daemon's `[allow]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config<Allowed> {
    /// One of its host's addresses, with a port unless that is 848.
    listen: String,
    certificate_file: PathBuf,
    key_file: PathBuf,
    ca_file: PathBuf,
    crl_file: Option<PathBuf>,
    gdoi_timeout: Option<Value>,
    /// What it may send.
    pub allow: Allowed,
    #[serde(default)]
    group: Vec<GroupTable>,
    /// The folder that its files are relative to.
    #[serde(skip)]
    folder: PathBuf,
}

/// One `[[group]]`.
#[derive(Deserialize)]
struct GroupTable {
    /// The common names in the certificates of those who may have its keys.
    members: Vec<String>,
    /// The scenario keys of its stream and its protection.
    #[serde(flatten)]
    params: Params,
}

impl<Allowed: DeserializeOwned> Config<Allowed> {
    /// Reads a file, whose paths are relative to it.
    pub fn load(path: &Path) -> Result<Self> {
        let config: Self = triptime_files::from_toml(&triptime_files::read_text(path)?)?;
        Ok(Self { folder: path.parent().unwrap_or(path).into(), ..config })
    }

    /// Where it listens.
    pub fn address(&self) -> Result<SocketAddr> {
        Membership::parse_address(&self.listen).ok_or_else(|| {
            Error::Unsupported("`listen` takes one of this host's IP addresses, such as \"192.0.2.5\" or \"192.0.2.5:848\"".into())
        })
    }

    pub(crate) fn crl_file(&self) -> Option<PathBuf> {
        self.crl_file.as_ref().map(|file| self.folder.join(file))
    }

    /// The settings of a server that starts at `now`.
    pub(crate) fn settings(&self, now: Instant) -> Result<ServerSettings> {
        let certificate = self.read(&self.certificate_file, load::certificates)?.swap_remove(0);
        let identity = Identity { certificate, key: self.read(&self.key_file, load::key)? };
        let credentials =
            Credentials::new(identity, self.read(&self.ca_file, load::certificates)?)?;
        let timeout = match &self.gdoi_timeout {
            Some(typed) => GDOI_TIMEOUT.read(typed)?,
            None => Registration::resolve(&mut Params::default())?.timeout,
        };
        Ok(ServerSettings {
            credentials: credentials.into(),
            address: self.address()?,
            dh_groups: DhGroup::ALL.into(),
            timeout,
            groups: self.groups(now)?,
        })
    }

    fn groups(&self, now: Instant) -> Result<Vec<GroupSettings>> {
        if !(1..=MOST_GROUPS).contains(&self.group.len()) {
            return Err(Error::Unsupported(format!(
                "it needs from 1 to {MOST_GROUPS} [[group]] tables"
            )));
        }
        // No key lasts for less than a second, so a server that starts again repeats no KeyID.
        let first_key_id = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() as u32;
        let mut groups: Vec<GroupSettings> = Vec::new();
        for (table, number) in self.group.iter().zip(1..) {
            let group = table.read().map_err(Error::during(format!("[[group]] {number}")))?;
            if groups.iter().any(|earlier| earlier.stream == group.stream) {
                return Err(Error::Unsupported(format!(
                    "[[group]] {number} is for the same stream as an earlier one"
                )));
            }
            let members = table.members.iter().map(|name| name.trim().into()).collect();
            groups.push(group.settings(members, first_key_id, now));
        }
        Ok(groups)
    }

    fn read<T>(&self, file: &Path, parse: impl Fn(&[u8]) -> triptime_pki::Result<T>) -> Result<T> {
        let path = self.folder.join(file);
        let read = || Ok::<_, Error>(parse(&triptime_files::read(&path)?)?);
        read().map_err(Error::during(format!("cannot use {}", path.display())))
    }
}

impl GroupTable {
    fn read(&self) -> Result<Group> {
        let of_protection = &triptime_crypto::KEYS[..2];
        let keys = [&StreamKind::KEYS[..], of_protection, &[REKEY_EVERY], &GROUP_KEYS].concat();
        let mut params = self.params.checked(&keys)?;
        params.default_to(&REKEY_EVERY, Group::USUAL_LIFETIME);
        params.fill_defaults(&triptime_crypto::KEYS);
        let protection = Protection::resolve(&mut params, &Secrets::new())?;
        let protection = protection.ok_or(Error::NotReady("`security` is missing"))?;
        Ok(Group::read(&params, StreamKind::read(&params)?, &protection)?)
    }
}

//! A path element that the configuration sets up.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use triptime_plugin::{
    Addresses, ElementSetup, JobNetwork, Key, Kind, Params, PathElement, Reach, Registry, Secret,
};
use triptime_sys::adapter;

use crate::permit::Allowed;
use crate::{Error, Result};

/// The configuration's `[forward]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forward {
    /// The one towards the device, and the one towards the network.
    pub interfaces: [String; 2],
    /// What it protects with, unless it is a member.
    pub key_file: Option<PathBuf>,
    /// How it fetches its keys from a key server.
    pub member: Option<Member>,
    /// The element's own scenario keys.
    #[serde(flatten)]
    pub params: Params,
    /// The folder that its files are relative to.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// The configuration's `[forward.member]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    /// The one that leads to the key server.
    pub interface: String,
    /// The scenario keys that name the server and the group.
    #[serde(flatten)]
    pub params: Params,
}

/// What a `[forward]` asks for, once it has been checked.
pub struct Forwarding {
    pub(crate) element: &'static dyn PathElement,
    pub(crate) element_setup: ElementSetup,
    /// If it is a member: the interface that leads to the key server, and that server's address.
    pub(crate) key_server: Option<(String, IpAddr)>,
}

impl Forward {
    /// Holds it against the allow-lists and its element's keys, and reads its files.
    pub fn check(&self, allow: &Allowed, registry: Registry) -> Result<Forwarding> {
        if !allow.live && !allow.isolated {
            return Err(Error::Configuration(
                "[forward] passes on real devices' messages, which needs `allow.live`".into(),
            ));
        }
        if self.interfaces[0] == self.interfaces[1] {
            return Err(Error::Configuration("[forward] needs two interfaces".into()));
        }
        allow.network(&self.network())?;
        let has_all = |element: &&dyn PathElement| self.params.only(&element.keys()) == self.params;
        let element =
            registry.elements.iter().copied().find(has_all).filter(|_| !self.params.0.is_empty());
        let element = element.ok_or_else(|| {
            Error::Configuration(
                "[forward] needs the keys of one path element, such as `bump`".into(),
            )
        })?;
        let mut params = self.params.checked(&element.keys())?;
        if element.resolve(&mut params, &Default::default())?.reach != Reach::OwnHost {
            return Err(Error::Configuration(format!(
                "this {} cannot stand alone",
                element.name()
            )));
        }
        let credentials = Default::default();
        let mut element_setup = ElementSetup { position: 0, beside_end: None, params, credentials };
        let key_server = match (&self.key_file, &self.member) {
            (Some(key_file), None) => {
                element_setup.credentials.insert("key_file".into(), self.read(key_file)?);
                None
            }
            (None, Some(member)) => {
                self.add_member(member, &element.member_keys(), &mut element_setup)?;
                let address = element.resolve_member(&mut element_setup)?;
                allow.interface(&member.interface)?;
                allow.address(address)?;
                Some((member.interface.clone(), address))
            }
            _ => {
                return Err(Error::Configuration(
                    "[forward] needs either a `key_file` or a [forward.member]".into(),
                ));
            }
        };
        Ok(Forwarding { element, element_setup, key_server })
    }

    pub(crate) fn network(&self) -> JobNetwork {
        JobNetwork { interfaces: self.interfaces.to_vec(), ..JobNetwork::default() }
    }

    fn add_member(
        &self,
        member: &Member,
        keys: &[Key],
        element_setup: &mut ElementSetup,
    ) -> Result<()> {
        let params = member.params.checked(keys)?;
        for key in keys.iter().filter(|key| matches!(key.kind, Kind::File)) {
            if let Some(path) = params.find::<&str>(key) {
                element_setup.credentials.insert(key.name.into(), self.read(Path::new(path))?);
            }
        }
        element_setup.params = element_setup.params.overlaid(&params);
        Ok(())
    }

    fn read(&self, relative: &Path) -> Result<Secret> {
        let path = self.folder.join(relative);
        let content = triptime_files::read(&path);
        Ok(content.map_err(Error::during(format!("cannot read {}", path.display())))?.into())
    }
}

/// What a member on this interface may use to reach the server at `address`.
pub(crate) fn member_network(interface: String, address: IpAddr) -> Result<JobNetwork> {
    let addresses = Addresses::towards(address, &adapter::addresses(&interface));
    let lacks = || {
        Error::Configuration(format!("{interface} has no address from which to reach {address}"))
    };
    Ok(JobNetwork {
        addresses: Some(addresses.ok_or_else(lacks)?),
        interfaces: vec![interface],
        router_links: None,
    })
}

//! A path element that the configuration sets up.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use triptime_plugin::{ElementSetup, JobNetwork, Params, PathElement, Reach, Registry, Secrets};

use crate::permit::Allowed;
use crate::{Error, Result};

/// The configuration's `[forward]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forward {
    /// The one towards the device, and the one towards the network.
    pub interfaces: [String; 2],
    /// What it protects with.
    pub key_file: PathBuf,
    /// The element's own scenario keys.
    #[serde(flatten)]
    pub params: Params,
}

impl Forward {
    /// The element that it asks for, and what to open that with.
    pub fn element_setup(
        &self,
        allow: &Allowed,
        registry: Registry,
    ) -> Result<(&'static dyn PathElement, ElementSetup)> {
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
        let mut params = Params::default();
        for key in element.keys() {
            self.params
                .0
                .get(key.name)
                .map(|given| key.check(given).map(|checked| params.set(&key, checked)))
                .transpose()?;
        }
        if element.resolve(&mut params)?.reach != Reach::OwnHost {
            return Err(Error::Configuration(format!(
                "this {} cannot stand alone",
                element.name()
            )));
        }
        let key = triptime_files::read(&self.key_file)
            .map_err(Error::during(format!("cannot read {}", self.key_file.display())))?;
        let credentials = Secrets::from([("key_file".into(), key.into())]);
        Ok((element, ElementSetup { position: 0, beside_end: None, params, credentials }))
    }

    pub(crate) fn network(&self) -> JobNetwork {
        JobNetwork { interfaces: self.interfaces.to_vec(), ..JobNetwork::default() }
    }
}

use crate::keys::{
    COMMON, FIND_MAX, PROCESSORS, PUBLISHER_HOST, SUBSCRIBER_HOST, SUBSCRIBERS, TRANSPORT,
};
use crate::{Calibration, Error, Key, Objection, Params, PathElement, Result, Transport, nearest};

/// The plug-ins of one binary.
#[derive(Clone, Copy)]
pub struct Registry {
    /// Its transports.
    pub transports: &'static [Transport],
    /// Its path elements, in their order on a path.
    pub elements: &'static [&'static dyn PathElement],
    /// What can time their cryptography without a network.
    pub calibrations: &'static [&'static dyn Calibration],
}

impl Registry {
    /// The transport with this name, in any letter case.
    pub fn transport(&self, name: &str) -> Result<Transport, Objection> {
        let name = name.trim().to_lowercase();
        self.transports.iter().copied().find(|transport| transport.name() == name).ok_or_else(
            || {
                let names: Vec<_> =
                    self.transports.iter().map(|transport| transport.name()).collect();
                let near = nearest(&name, names.iter().copied());
                let near =
                    near.map(|near| format!("did you mean \"{near}\"? ")).unwrap_or_default();
                let fix = format!("{near}the transports are {}", names.join(", "));
                TRANSPORT.invalid(format!("there is no transport \"{}\"", name.escape_debug()), fix)
            },
        )
    }

    /// The transport of a cell that another process has resolved. A key that this build does not
    /// know would otherwise be ignored, and the cell mislabelled.
    pub fn check(&self, params: &Params) -> Result<Transport> {
        let transport = self.transport(params.get(&TRANSPORT)?)?;
        let keys = self.keys(transport);
        for (name, value) in &params.0 {
            let key = keys.iter().find(|key| key.name == name);
            key.ok_or_else(|| {
                Error::Unsupported(format!("this daemon does not know the key `{name}`"))
            })?
            .check(value)?;
        }
        Ok(transport)
    }

    /// The path element with this name.
    pub fn element(&self, name: &str) -> Option<&'static dyn PathElement> {
        self.elements.iter().copied().find(|element| element.name() == name)
    }

    /// The keys that shape the lab.
    pub fn network_keys(&self) -> Vec<Key> {
        let mut keys = vec![PUBLISHER_HOST, SUBSCRIBER_HOST, SUBSCRIBERS];
        // A key that several elements have stands with the last of them.
        for key in self.elements.iter().flat_map(|element| element.keys()) {
            keys.retain(|earlier| earlier.name != key.name);
            keys.push(key);
        }
        keys
    }

    /// Every key that a cell of `transport` can have.
    pub fn keys(&self, transport: Transport) -> Vec<Key> {
        let network =
            if transport.has_subscriber() { self.network_keys() } else { vec![PUBLISHER_HOST] };
        [COMMON, &transport.keys(), &network, &PROCESSORS, &[FIND_MAX]].concat()
    }
}

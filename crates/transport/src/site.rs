use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::rc::Rc;

use anyhow::Context;
use serde::{Deserialize, Serialize};

/// The two ends of a path, as one of them sees it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addresses {
    /// This end's.
    pub own: IpAddr,
    /// The other end's.
    pub other: IpAddr,
}

/// What a daemon lends to the endpoints and path elements on one measured thread.
pub struct Site {
    interfaces: Vec<String>,
    addresses: Option<Addresses>,
    shared: HashMap<TypeId, Rc<dyn Any>>,
}

impl Site {
    /// A site that may use `interfaces`, listed from the publisher's side to the subscriber's.
    pub fn new(interfaces: Vec<String>, addresses: Option<Addresses>) -> Self {
        Self { interfaces, addresses, shared: HashMap::new() }
    }

    /// An interface that may be used. An endpoint has one, a path element two.
    pub fn interface(&self, index: usize) -> anyhow::Result<&str> {
        self.interfaces.get(index).map(String::as_str).context("no interface was assigned")
    }

    /// The only IP addresses that may be used.
    pub fn addresses(&self) -> anyhow::Result<Addresses> {
        self.addresses.context("no IP addresses were assigned")
    }

    /// The site's one `T`, opened on its first interface when first asked for.
    ///
    /// Cells share a socket where they can. The kernel then does the same work for each, and no
    /// more of it when a test has many.
    pub fn shared<T: Any>(
        &mut self,
        open: impl FnOnce(&str) -> io::Result<T>,
    ) -> anyhow::Result<Rc<T>> {
        if let Some(known) =
            self.shared.get(&TypeId::of::<T>()).and_then(|it| it.clone().downcast().ok())
        {
            return Ok(known);
        }
        let interface = self.interface(0)?;
        let opened = Rc::new(open(interface).with_context(|| format!("opening {interface}"))?);
        self.shared.insert(TypeId::of::<T>(), opened.clone());
        Ok(opened)
    }
}

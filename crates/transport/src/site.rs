use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use anyhow::Context;

/// What a daemon lends to the endpoints and path elements on one measured thread.
pub struct Site {
    interfaces: Vec<String>,
    shared: HashMap<TypeId, Rc<dyn Any>>,
}

impl Site {
    /// A site that may use `interfaces`, listed from the publisher's side to the subscriber's.
    pub fn new(interfaces: Vec<String>) -> Self {
        Self { interfaces, shared: HashMap::new() }
    }

    /// An interface that may be used. An endpoint has one, a path element two.
    pub fn interface(&self, index: usize) -> anyhow::Result<&str> {
        self.interfaces.get(index).map(String::as_str).context("no interface was assigned")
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

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The ends of a path, as one of them sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Addresses {
    /// This end's.
    pub own: IpAddr,
    /// For a publisher, each subscriber's in order. For a subscriber, the publisher's.
    pub others: Vec<IpAddr>,
}

impl Addresses {
    /// Those with which a host that has the `own` addresses reaches `other`, if one of them suits.
    pub fn towards(other: IpAddr, own: &[IpAddr]) -> Option<Self> {
        let suits = |own: &&IpAddr| match own {
            IpAddr::V4(_) => other.is_ipv4(),
            IpAddr::V6(own) => other.is_ipv6() && !own.is_unicast_link_local(),
        };
        Some(Self { own: *own.iter().find(suits)?, others: vec![other] })
    }
}

/// Where a router stands on its path. Each pair is towards the publisher, then the subscriber.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RouterLinks {
    /// Its own addresses.
    pub own: [IpAddr; 2],
    /// The hardware addresses that its neighbours send to.
    pub hardware: [[u8; 6]; 2],
    /// Those of the next hops.
    pub neighbours: [[u8; 6]; 2],
    /// The addresses with which the path's first and last router face each other.
    pub outermost: [IpAddr; 2],
    /// The two ends' subnets.
    pub subnets: [(IpAddr, u8); 2],
}

/// What a job asks to use of its host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobNetwork {
    /// From the publisher's side to the subscriber's.
    pub interfaces: Vec<String>,
    /// For an end that uses IP, or a gateway beside one.
    pub addresses: Option<Addresses>,
    /// For a router.
    pub router_links: Option<RouterLinks>,
}

/// What a daemon lends to the endpoints and path elements on one measured thread.
pub struct Site {
    interfaces: Vec<String>,
    addresses: Option<Addresses>,
    router_links: Option<RouterLinks>,
    shared: HashMap<TypeId, Rc<dyn Any>>,
}

impl From<JobNetwork> for Site {
    fn from(JobNetwork { interfaces, addresses, router_links }: JobNetwork) -> Self {
        Self { interfaces, addresses, router_links, shared: HashMap::new() }
    }
}

impl Site {
    /// A site that may use `interfaces`, listed from the publisher's side to the subscriber's.
    pub fn new(interfaces: Vec<String>, addresses: Option<Addresses>) -> Self {
        JobNetwork { interfaces, addresses, router_links: None }.into()
    }

    /// Where it stands, if it is a router.
    pub fn router_links(&self) -> Result<&RouterLinks> {
        self.router_links.as_ref().ok_or(Error::NotReady("this host is no router"))
    }

    /// An interface that may be used. An endpoint has one, a path element two.
    pub fn interface(&self, index: usize) -> Result<&str> {
        self.interfaces
            .get(index)
            .map(String::as_str)
            .ok_or(Error::NotReady("no interface was assigned"))
    }

    /// The only unicast addresses that may be used. There is at least one other end.
    pub fn addresses(&self) -> Result<&Addresses> {
        let addresses = self.addresses.as_ref().filter(|addresses| !addresses.others.is_empty());
        addresses.ok_or(Error::NotReady("no IP addresses were assigned"))
    }

    /// The site's one `T`, opened on its first interface when first asked for.
    ///
    /// Cells share a socket where they can. The kernel then does the same work for each, and no
    /// more of it when a test has many.
    pub fn shared<T: Any>(&mut self, open: impl FnOnce(&str) -> io::Result<T>) -> Result<Rc<T>> {
        if let Some(known) =
            self.shared.get(&TypeId::of::<T>()).and_then(|shared| shared.clone().downcast().ok())
        {
            return Ok(known);
        }
        let interface = self.interface(0)?;
        let opened =
            Rc::new(open(interface).map_err(Error::during(format!("opening {interface}")))?);
        self.shared.insert(TypeId::of::<T>(), opened.clone());
        Ok(opened)
    }
}

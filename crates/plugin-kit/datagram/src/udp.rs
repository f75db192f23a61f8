//! Datagrams to a multicast group, or to each subscriber's own address.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;

use triptime_measure::Instant;
use triptime_plugin::keys::TTL;
use triptime_plugin::{
    Error, Key, Kind, Layer, Objection, Params, Result, Role, Site, TakenNumbers, Value,
};
use triptime_sys::stamp::Stamper;
use triptime_sys::udp::Udp;

use crate::packet::{Arrival, BACKGROUND_PRIORITY, Body, Sender};

/// Just above the ports that Linux picks by itself.
pub(crate) const BACKGROUND_PORT: u16 = 61851;
/// In the organisation-local and the site-local scope.
const DEFAULT_GROUPS: [&str; 2] = ["239.192.61.85", "ff15::6185"];

pub(crate) const DESTINATION: Key = Key::new(
    "destination",
    Kind::Text,
    "A multicast group's address; \"multicast\" for 239.192.61.85 or ff15::6185; or \"unicast\" for a copy to each subscriber, which is the default in a tunnel",
)
.or("multicast");
const IP_VERSION: Key =
    Key::new("ip_version", Kind::Integer(4, 6), "4 or 6. By default the group's, or else 4");
const PORT: Key =
    Key::new("port", Kind::Integer(1, BACKGROUND_PORT as i64 - 1), "The UDP port, at both ends");
const DSCP: Key = Key::new(
    "dscp",
    Kind::Integer(0, 63),
    "The DSCP. A real network acts on it, and so does a link with a rate. 46 is expedited forwarding",
)
.or("46")
.for_real_networks();

pub(crate) fn keys(port: &'static str) -> [Key; 5] {
    [DESTINATION, IP_VERSION, PORT.or(port), TTL, DSCP]
}

pub(crate) fn set_apart(params: &mut Params, taken: &mut TakenNumbers) -> Result<(), Objection> {
    params.set(&PORT, Value::Integer(taken.claim_port("UDP port", params.get(&PORT)?).into()));
    Ok(())
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Addressing {
    pub(crate) group: Option<IpAddr>,
    pub(crate) layer: Layer,
    pub(crate) port: u16,
    pub(crate) ttl: u8,
    /// For each [`Sender`].
    dscps: [u8; 2],
}

impl Addressing {
    pub(crate) fn resolve(params: &mut Params) -> Result<(), Objection> {
        let mut typed = params.get::<&str>(&DESTINATION)?.to_lowercase();
        if typed == "multicast" {
            typed = DEFAULT_GROUPS[usize::from(params.find(&IP_VERSION) == Some(6u8))].into();
        }
        let group = group(&typed)?;
        let version = if group.is_some_and(|group| group.is_ipv6()) { 6 } else { 4 };
        params.default_to(&IP_VERSION, Value::Integer(version));
        params.set(&DESTINATION, group.map_or(typed, |group| group.to_string()).as_str());
        Ok(())
    }

    pub(crate) fn read(params: &Params) -> Result<Self, Objection> {
        let group = group(params.get(&DESTINATION)?)?;
        let layer = match params.get::<u8>(&IP_VERSION)? {
            4 => Layer::Ipv4,
            6 => Layer::Ipv6,
            other => {
                return Err(
                    IP_VERSION.invalid(format!("there is no IP version {other}"), "write 4 or 6")
                );
            }
        };
        if let Some(group) = group.filter(|group| group.is_ipv6() != (layer == Layer::Ipv6)) {
            let problem = format!("`ip_version` does not fit the group {group}");
            return Err(IP_VERSION.invalid(problem, "leave `ip_version` out"));
        }
        let (port, ttl, dscp) =
            (params.get(&PORT)?, params.find(&TTL).unwrap_or(1), params.get(&DSCP)?);
        let of_background =
            params.find(&BACKGROUND_PRIORITY).map_or(dscp, |priority: u8| priority << 3);
        Ok(Self { group, layer, port, ttl, dscps: [dscp, of_background] })
    }
}

fn group(typed: &str) -> Result<Option<IpAddr>, Objection> {
    let problem = match typed.parse::<IpAddr>() {
        Err(_) if typed == "unicast" => return Ok(None),
        Ok(IpAddr::V6(group)) if group.is_multicast() && group.segments()[0] & 0xf < 2 => {
            "never leaves its host"
        }
        Ok(group) if group.is_multicast() => return Ok(Some(group)),
        Ok(_) => "is a host's address, and the lab gives those out itself",
        Err(_) => "is not an IP address",
    };
    let fix =
        "write a group such as \"239.192.0.1\" or \"ff15::1\", or \"multicast\", or \"unicast\"";
    Err(DESTINATION.invalid(format!("\"{}\" {problem}", typed.escape_debug()), fix))
}

/// A site's sockets, by the address that each is bound to.
#[derive(Default)]
struct Sockets(RefCell<HashMap<SocketAddr, Rc<Udp>>>);

fn socket(site: &mut Site, address: IpAddr, port: u16) -> Result<Rc<Udp>> {
    let (sockets, address) =
        (site.shared(|_| Ok(Sockets::default()))?, SocketAddr::new(address, port));
    let mut sockets = sockets.0.borrow_mut();
    let bind = || {
        // Streams side by side all send their background from one port, and receive nothing there.
        // The daemon may be listening at a group's address for other devices' streams.
        let is_shared = port == BACKGROUND_PORT || address.ip().is_multicast();
        (if is_shared { Udp::share } else { Udp::bind })(site.interface(0)?, address)
            .map(Rc::new)
            .map_err(Error::during(format!("binding {address}")))
    };
    let socket = sockets.get(&address).cloned().map_or_else(bind, Ok)?;
    sockets.insert(address, socket.clone());
    Ok(socket)
}

pub(crate) struct Link {
    addressing: Addressing,
    /// For each [`Sender`].
    outlets: [Rc<Udp>; 2],
    inlet: Rc<Udp>,
    destinations: Vec<SocketAddr>,
    peers: Vec<IpAddr>,
    buffer: Vec<u8>,
}

impl Link {
    pub(crate) fn open(addressing: Addressing, role: Role, site: &mut Site) -> Result<Self> {
        let (Addressing { group, port, .. }, addresses) = (addressing, site.addresses()?.clone());
        let (sends_to, listens_to) =
            if role == Role::Publisher { (group, None) } else { (None, group) };
        let destinations = sends_to.map_or(addresses.others.clone(), |group| vec![group]);
        Ok(Self {
            addressing,
            outlets: [
                socket(site, addresses.own, port)?,
                socket(site, addresses.own, BACKGROUND_PORT)?,
            ],
            inlet: socket(site, listens_to.unwrap_or(addresses.own), port)?,
            destinations: destinations
                .into_iter()
                .map(|address| SocketAddr::new(address, port))
                .collect(),
            peers: addresses.others,
            // Not zeros, so that the pages are there before the first datagram.
            buffer: vec![1; u16::MAX.into()],
        })
    }

    /// Returns whether the datagram has gone with a request for its stamp.
    pub(crate) fn send(
        &self,
        datagram: &[u8],
        sender: Sender,
        stamper: Option<Stamper>,
    ) -> Result<bool> {
        let outlet = &self.outlets[sender as usize];
        if let [only] = self.destinations[..] {
            return Ok(outlet.send(datagram, only, stamper)?);
        }
        // One stamp would not do for several copies.
        for &destination in &self.destinations {
            outlet.send(datagram, destination, None)?;
        }
        Ok(false)
    }

    /// Takes one datagram. `read` is given nothing if it is not from a peer.
    pub(crate) fn receive<R>(
        &mut self,
        stamp: Option<&mut Option<Instant>>,
        read: impl FnOnce(Option<Arrival<'_>>) -> Option<R>,
    ) -> Result<Option<R>> {
        let received = match stamp {
            None => self.inlet.receive(&mut self.buffer)?,
            Some(place) => {
                self.inlet.receive_stamped(&mut self.buffer)?.map(|(size, from, stamp)| {
                    *place = stamp;
                    (size, from)
                })
            }
        };
        Ok(received.and_then(|(size, from)| {
            let peer = self.peers.iter().position(|&peer| peer == from.ip());
            let (body, is_background) =
                (Body::Datagram(&mut self.buffer[..size]), from.port() == BACKGROUND_PORT);
            read(peer.is_some().then_some(Arrival { body, is_background, peer }))
        }))
    }

    pub(crate) fn sockets(&self) -> [BorrowedFd<'_>; 2] {
        [self.outlets[0].as_fd(), self.inlet.as_fd()]
    }

    pub(crate) fn resume(&self) -> Result<()> {
        let Addressing { ttl, dscps, .. } = self.addressing;
        self.outlets.iter().zip(dscps).try_for_each(|(outlet, dscp)| outlet.mark(ttl, dscp))?;
        Ok(self.inlet.flush()?)
    }

    pub(crate) fn park(&self) -> Result<u64> {
        let sockets = self.outlets.iter().chain([&self.inlet]);
        Ok(sockets.map(|socket| socket.take_drops()).sum::<io::Result<u64>>()?)
    }
}

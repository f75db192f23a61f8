//! The end that has a cell's key server.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::rc::Rc;

use triptime_gdoi::{LabAuthority, Server, ServerEvent, ServerSettings};
use triptime_measure::{Heard, Identity, Instant, Stopwatch};
use triptime_membership::{Certificates, Group, Serving, Side};
use triptime_plugin::{Endpoint, Evidence, Interest, Publisher, Result, Setup, Site};
use triptime_sys::clock;
use triptime_sys::udp::Udp;

use crate::transport::Settings;

/// A site's sockets by port. Its cells share them, since only one runs at a time.
#[derive(Default)]
struct Sockets(RefCell<HashMap<u16, Rc<Udp>>>);

pub(crate) struct ServerEnd {
    settings: Settings,
    serving: Serving,
    /// While a push awaits its acknowledgements: when it is given up.
    pushing_until: Option<Instant>,
}

impl ServerEnd {
    pub(crate) fn open(settings: Settings, setup: &Setup, site: &mut Site) -> Result<Self> {
        let addresses = site.addresses()?.clone();
        let (address, now) = (SocketAddr::new(addresses.own, settings.port), clock::monotonic());
        let group = Group::example(settings.is_push)?;
        let server_settings = ServerSettings {
            credentials: Certificates::open(&setup.credentials.keys, Side::Server)?,
            address,
            dh_groups: vec![settings.registration.dh_group],
            timeout: settings.registration.timeout,
            groups: vec![group.settings(vec![LabAuthority::MEMBER.into()], 1, now)],
        };
        let may_answer = move |address| addresses.others.contains(&address);
        let serving =
            Serving::new(Server::new(server_settings, now)?, socket(site, address)?, may_answer);
        Ok(Self { settings, serving, pushing_until: None })
    }
}

fn socket(site: &mut Site, address: SocketAddr) -> Result<Rc<Udp>> {
    let sockets = site.shared(|_| Ok(Sockets::default()))?;
    let mut by_port = sockets.0.borrow_mut();
    if let Some(socket) = by_port.get(&address.port()) {
        return Ok(socket.clone());
    }
    let socket = Udp::bind(site.interface(0)?, address);
    let socket =
        Rc::new(socket.map_err(triptime_plugin::Error::during(format!("listening on {address}")))?);
    by_port.insert(address.port(), socket.clone());
    Ok(socket)
}

impl Endpoint for ServerEnd {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.pushing_until = None;
        self.serving.take_drops().map(drop)
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        self.pushing_until.take_if(|until| watch.last() >= *until);
        let mut heard = Heard::Other;
        let has_worked = self.serving.step(watch, |event| {
            if let ServerEvent::PushAcknowledged(_, key_id) = event {
                heard = Heard::Delivered { identity: Identity(key_id.into()), recovered: false };
                self.pushing_until = None;
            }
        })?;
        Ok(has_worked.then_some(heard))
    }

    fn interest(&self) -> Interest<'_> {
        let interest = self.serving.interest();
        Interest { timer: interest.timer.into_iter().chain(self.pushing_until).min(), ..interest }
    }

    fn park(&mut self) -> Result<u64> {
        self.serving.take_drops()
    }

    fn evidence(&self) -> Evidence {
        Evidence { last_error: self.serving.refusal.clone(), ..Evidence::default() }
    }
}

impl Publisher for ServerEnd {
    /// A push to fewer members than the cell names would flatter it.
    fn is_ready(&self) -> bool {
        self.pushing_until.is_none() && self.serving.server.recipients(0) == self.settings.members
    }

    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.pushing_until = Some(watch.last() + self.settings.patience);
        let key_id = self.serving.server.change_key(0, watch.last())?;
        watch.hand_over();
        self.serving.send_all(watch)?;
        Ok(Identity(key_id.into()))
    }
}

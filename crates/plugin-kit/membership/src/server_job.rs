//! The key server of a throwaway lab.

use std::net::SocketAddr;
use std::ops::Range;

use serde_json::json;
use triptime_gdoi::{LabAuthority, PORT, Server, ServerEvent, ServerSettings};
use triptime_measure::{Clock, Instant, Stopwatch};
use triptime_plugin::{
    Details, ElementBlock, ElementReport, Forwarder, Interest, Result, Secrets, Site,
};
use triptime_sys::clock;
use triptime_sys::udp::Udp;

use crate::{Certificates, Group, Membership, Serving, Side};

/// KeyID 1 is that of a key which the proof uses as a retired one.
const FIRST_KEY_ID: u32 = 2;

pub(crate) struct ServerJob {
    group: Group,
    settings: ServerSettings,
    serving: Serving,
    registrations: u64,
    pulls: u64,
    key_changes: u64,
}

impl ServerJob {
    pub(crate) fn open(membership: &Membership, secrets: &Secrets, site: &Site) -> Result<Self> {
        let (Membership { group, registration, .. }, addresses) =
            (membership, site.addresses()?.clone());
        let (address, now) = (SocketAddr::new(addresses.own, PORT), clock::monotonic());
        let settings = ServerSettings {
            credentials: Certificates::open(secrets, Side::Server)?,
            address,
            dh_groups: vec![registration.dh_group],
            timeout: registration.timeout,
            groups: vec![group.settings(vec![LabAuthority::MEMBER.into()], FIRST_KEY_ID, now)],
        };
        let socket = Udp::bind(site.interface(0)?, address)?.into();
        let may_answer = move |address| addresses.others.contains(&address);
        let serving = Serving::new(Server::new(settings.clone(), now)?, socket, may_answer);
        Ok(Self {
            group: group.clone(),
            settings,
            serving,
            registrations: 0,
            pulls: 0,
            key_changes: 0,
        })
    }
}

impl Forwarder for ServerJob {
    /// Afresh, its keys change a whole number of lifetimes after the block's start. Each run of a
    /// scenario then meets its faults with the same keys in hand.
    fn begin(&mut self, block: ElementBlock, clock: &dyn Clock) -> Result<()> {
        (self.registrations, self.pulls, self.key_changes) = (0, 0, 0);
        if block.afresh {
            let (now, unused_id) = (clock.now(), self.serving.server.current_key(0).id + 2);
            let start = block.timetable.unwrap_or_default().outages(now).start();
            self.settings.groups =
                vec![self.group.settings(vec![LabAuthority::MEMBER.into()], unused_id, start)];
            self.serving.server = Server::new(self.settings.clone(), now)?;
        }
        Ok(())
    }

    fn poll(&mut self, clock: &dyn Clock) -> Result<bool> {
        self.serving.step(&mut Stopwatch::polling(clock, clock.now()), |event| match event {
            ServerEvent::Associated => self.registrations += 1,
            ServerEvent::Pulled(..) => self.pulls += 1,
            ServerEvent::KeyChanged(..) => self.key_changes += 1,
            ServerEvent::PushAcknowledged(..) => {}
        })
    }

    fn interest(&self) -> Interest<'_> {
        self.serving.interest()
    }

    fn end(&mut self, _: Range<Instant>, _: bool) -> Result<ElementReport> {
        let counts = [
            ("registrations", self.registrations),
            ("pulls", self.pulls),
            ("key_changes", self.key_changes),
        ];
        let counts = Details::from_iter(counts.map(|(name, count)| (name.into(), json!(count))));
        Ok(ElementReport { counts, ..ElementReport::default() })
    }
}

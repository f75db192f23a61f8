//! Main mode between a member and a server in memory, for `triptime calibrate`.

use std::net::{Ipv4Addr, SocketAddr};

use triptime_gdoi::{
    DhGroup, LabAuthority, Member, MemberEvent, MemberSettings, PORT, Server, ServerSettings, Step,
};
use triptime_measure::{Clock, Instant, Nanos, Work};
use triptime_membership::{Certificates, Group, Registration, Side};
use triptime_pki::KeyKind;
use triptime_plugin::{Calibration, Error, Params, Rehearsal, Result, Scheme};

use crate::Gdoi;

const ADDRESS: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), PORT);
const ROUND_TRIPS: usize = 3;

impl Calibration for Gdoi {
    fn usual_schemes(&self) -> Result<Vec<Scheme>> {
        let usual = Registration::resolve(&mut Params::default())?;
        let elliptic =
            Registration { dh_group: DhGroup::Ecp256, key_kind: KeyKind::EcdsaP256, ..usual };
        let all = [usual, Registration { dh_group: DhGroup::Modp4096, ..usual }, elliptic];
        Ok(all.iter().map(Registration::scheme).collect())
    }

    fn usual_sizes(&self) -> &'static [usize] {
        &[]
    }

    fn longest(&self, _: &Scheme) -> usize {
        0
    }

    fn knows(&self, scheme: &Scheme) -> bool {
        Registration::of_scheme(scheme).is_some()
    }

    fn rehearse(&self, scheme: &Scheme, _: usize) -> Result<Box<dyn Rehearsal>> {
        let registration =
            Registration::of_scheme(scheme).ok_or(Error::NotReady("the scheme is not GDOI"))?;
        let (secrets, group) =
            (Certificates::issue(registration.key_kind)?, Group::example(false)?);
        let server_settings = ServerSettings {
            credentials: Certificates::open(&secrets, Side::Server)?,
            address: ADDRESS,
            dh_groups: vec![registration.dh_group],
            timeout: registration.timeout,
            groups: Vec::new(),
        };
        let credentials = Certificates::open(&secrets, Side::Member)?;
        Ok(Box::new(MainModes {
            member: registration.member(&group, credentials, LabAuthority::SERVER, ADDRESS.ip()),
            server: Server::new(server_settings, Instant::ORIGIN)?,
        }))
    }
}

/// The protocol's own time stands still, so nothing is ever repeated.
struct MainModes {
    member: MemberSettings,
    server: Server,
}

impl Rehearsal for MainModes {
    fn send(&mut self, clock: &dyn Clock) -> Result<()> {
        let silent = || Error::Broken("a main mode did not end".into());
        let (began, mut of_server) = (clock.now(), Nanos(0));
        let mut member = Member::new(self.member.clone());
        member.advance(Instant::ORIGIN)?;
        for _ in 0..ROUND_TRIPS {
            let (request, arrived) = (member.take_datagram().ok_or_else(silent)?, clock.now());
            self.server.receive(&request, ADDRESS, Instant::ORIGIN)?;
            of_server += arrived.until(clock.now());
            member.receive(&self.server.take_datagram().ok_or_else(silent)?.1, Instant::ORIGIN)?;
        }
        clock.finish_work(Work::Client.on(0), began + of_server);
        clock.finish_work(Work::Server.on(0), clock.now() - of_server);
        while self.server.take_event().is_some() {}
        let mut events = std::iter::from_fn(|| member.take_event());
        let has_ended =
            events.any(|event| matches!(event, MemberEvent::Completed(Step::Authentication)));
        has_ended.then_some(()).ok_or_else(silent)
    }

    fn receive(&mut self, _: &dyn Clock) -> Result<()> {
        Ok(())
    }
}

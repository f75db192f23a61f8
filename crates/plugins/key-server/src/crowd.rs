//! The end that has a cell's members, each on its own port.

use std::fmt::Write;
use std::net::SocketAddr;
use std::os::fd::AsFd;

use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use serde_json::json;
use triptime_gdoi::{LabAuthority, MemberEvent, Step};
use triptime_measure::{Heard, Identity, Instant, Stage, Stopwatch};
use triptime_membership::{Certificates, Group, Registrant, Side};
use triptime_plugin::{
    Details, Endpoint, Evidence, Interest, Publisher, Result, Secrets, Setup, Site,
};

use crate::transport::Settings;

pub(crate) struct Crowd {
    settings: Settings,
    members: Vec<Registrant>,
    /// For each member: when it ended each step of its registration.
    milestones: Vec<[Instant; 4]>,
    any_readable: Epoll,
    /// No member has work without input before this time.
    next_timer: Instant,
    buffer: Vec<u8>,
    identity: Identity,
    attempt: Option<Attempt>,
    timeouts: u64,
    /// The lines for Wireshark's table, if they are to be exported.
    exported: Option<String>,
}

/// The registration of all members, while it is under way.
#[derive(Clone, Copy)]
struct Attempt {
    began: Instant,
    without_keys: usize,
}

impl Crowd {
    pub(crate) fn open(settings: Settings, setup: &Setup, site: &Site) -> Result<Self> {
        let addresses = site.addresses()?;
        let credentials = Certificates::open(&setup.credentials.keys, Side::Member)?;
        let group = Group::example(settings.is_push)?;
        let each =
            settings.registration.member(&group, credentials, LabAuthority::SERVER, addresses.own);
        let server = SocketAddr::new(addresses.others[0], settings.port);
        let any_readable = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        let open = |place: usize| {
            let member = Registrant::open(each.clone(), site.interface(0)?, server)?;
            any_readable.add(&member, EpollEvent::new(EpollFlags::EPOLLIN, place as u64))?;
            Ok(member)
        };
        Ok(Self {
            settings,
            members: (0..settings.members).map(open).collect::<Result<_>>()?,
            milestones: vec![Default::default(); settings.members],
            any_readable,
            // Those that are to be sent pushes register by themselves.
            next_timer: if settings.is_push { Instant::ORIGIN } else { Instant::NEVER },
            buffer: vec![0; u16::MAX.into()],
            identity: Identity(0),
            attempt: None,
            timeouts: 0,
            exported: setup.export_keys.then(String::new),
        })
    }

    /// The member that has a datagram waiting, or else one whose timer has run out.
    fn next_to_work(&mut self, now: Instant) -> Result<Option<usize>> {
        let mut ready = [EpollEvent::empty()];
        if self.any_readable.wait(&mut ready, EpollTimeout::ZERO)? > 0 {
            return Ok(Some(ready[0].data() as usize));
        }
        if now < self.next_timer {
            return Ok(None);
        }
        let timers = self.members.iter().map(Registrant::next_timer).zip(0..);
        let (timer, place) = timers.min().unwrap_or((Instant::NEVER, 0));
        self.next_timer = timer;
        Ok((timer <= now).then_some(place))
    }

    /// Lets one member work. Returns whether it has ended its registration.
    fn step(&mut self, place: usize, watch: &mut Stopwatch<'_>) -> Result<bool> {
        let mut has_registered = false;
        self.members[place].step(&mut self.buffer, watch, |event, at| match event {
            MemberEvent::Completed(step) => {
                self.milestones[place][step as usize] = at;
                has_registered = step == Step::Pull;
            }
            MemberEvent::TimedOut => self.timeouts += 1,
            MemberEvent::Keyed(cookie, key) => {
                if let Some(table) = &mut self.exported {
                    writeln!(table, "{},{}", hex::encode(cookie), hex::encode(key)).ok();
                }
            }
            MemberEvent::Key(_) | MemberEvent::Pushed => {}
        })?;
        self.next_timer = self.next_timer.min(self.members[place].next_timer());
        Ok(has_registered)
    }

    /// The stages are those of the member that was last.
    fn deliver(&self, last: usize, began: Instant, watch: &mut Stopwatch<'_>) -> Heard {
        let [proposal, key_exchange, authentication, _] = self.milestones[last];
        let times = [began, proposal, key_exchange, authentication, watch.redivide()];
        for (stage, pair) in times.windows(2).enumerate() {
            watch.assign(Stage(stage), pair[0].until(pair[1]));
        }
        Heard::Delivered { identity: self.identity, recovered: false }
    }
}

impl Endpoint for Crowd {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.attempt = None;
        Ok(())
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        let now = watch.last();
        self.attempt.take_if(|attempt| attempt.began.until(now) > self.settings.patience);
        let Some(place) = self.next_to_work(now)? else { return Ok(None) };
        if self.step(place, watch)?
            && let Some(attempt) = &mut self.attempt
        {
            attempt.without_keys -= 1;
        }
        let done = self.attempt.take_if(|attempt| attempt.without_keys == 0);
        Ok(Some(done.map_or(Heard::Other, |attempt| self.deliver(place, attempt.began, watch))))
    }

    fn interest(&self) -> Interest<'_> {
        let give_up =
            self.attempt.map_or(Instant::NEVER, |attempt| attempt.began + self.settings.patience);
        Interest {
            readable: Some(self.any_readable.0.as_fd()),
            timer: Some(self.next_timer.min(give_up)),
        }
    }

    fn park(&mut self) -> Result<u64> {
        self.members.iter().map(Registrant::take_drops).sum()
    }

    fn evidence(&self) -> Evidence {
        let details = Details::from_iter([("timeouts".into(), json!(self.timeouts))]);
        let octets: u64 = self.members.iter().map(|member| member.octets).sum();
        Evidence {
            wire_bytes: octets.checked_div(self.identity.0),
            last_error: self.members.iter().find_map(|member| member.refusal.clone()),
            ..details.into()
        }
    }

    fn session_keys(&self) -> Secrets {
        let file =
            |table: &String| ("ikev1_decryption_table".into(), table.clone().into_bytes().into());
        self.exported.iter().map(file).collect()
    }
}

impl Publisher for Crowd {
    fn is_ready(&self) -> bool {
        self.attempt.is_none()
    }

    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.identity.0 += 1;
        self.attempt = Some(Attempt { began: watch.last(), without_keys: self.members.len() });
        for place in 0..self.members.len() {
            self.members[place].restart();
            self.step(place, watch)?;
        }
        watch.redivide();
        Ok(self.identity)
    }
}

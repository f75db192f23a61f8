//! A member on a socket.

use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd};

use triptime_gdoi::{Member, MemberEvent, MemberSettings, Step};
use triptime_measure::{Instant, Nanos, Stopwatch, Work};
use triptime_plugin::Result;
use triptime_sys::udp::Udp;

/// A member that sends and receives for itself, and charges its work to an emulated processor.
pub struct Registrant {
    settings: MemberSettings,
    member: Member,
    socket: Udp,
    server: SocketAddr,
    /// The time that this host has spent on the current main mode.
    worked: Nanos,
    /// Until then, every datagram is dropped in either direction.
    pub(crate) cut_off_until: Instant,
    /// The octets that it has sent and received, without their UDP and IP headers.
    pub octets: u64,
    /// Why it was last refused, or refused its server.
    pub refusal: Option<String>,
}

impl Registrant {
    /// One on a free port of its own address.
    pub fn open(settings: MemberSettings, interface: &str, server: SocketAddr) -> Result<Self> {
        Ok(Self {
            socket: Udp::bind(interface, SocketAddr::new(settings.address, 0))?,
            member: Member::new(settings.clone()),
            settings,
            server,
            worked: Nanos(0),
            cut_off_until: Instant::ORIGIN,
            octets: 0,
            refusal: None,
        })
    }

    /// Forgets all that it knows. It registers at its next step.
    pub fn restart(&mut self) {
        self.member = Member::new(self.settings.clone());
        self.worked = Nanos(0);
        self.refusal = None;
    }

    /// A frame has named a key that it lacks.
    pub(crate) fn want_key(&mut self, now: Instant) {
        self.member.want_key(now);
    }

    /// When it next has work without input.
    pub fn next_timer(&self) -> Instant {
        self.member.next_timer()
    }

    /// Takes one datagram if one is waiting, and does what is due. Returns whether there was any work.
    /// `on_event` hears what has happened, and when.
    pub fn step(
        &mut self,
        buffer: &mut [u8],
        watch: &mut Stopwatch<'_>,
        mut on_event: impl FnMut(MemberEvent, Instant),
    ) -> Result<bool> {
        let arrival = self.socket.receive(buffer)?;
        if arrival.is_none() && watch.last() < self.next_timer() {
            return Ok(false);
        }
        let is_connected = watch.last() >= self.cut_off_until;
        let arrival = arrival.filter(|&(_, from)| is_connected && from == self.server);
        arrival.inspect(|&(size, _)| watch.charge(Work::Receive.on(size)));
        watch.pause();
        let began = watch.last();
        if let Some((size, _)) = arrival {
            self.take(&buffer[..size], began);
        }
        self.member.advance(began)?;
        watch.pause();
        self.worked += watch.last() - began;

        while let Some(event) = self.member.take_event() {
            match event {
                MemberEvent::Completed(Step::Authentication) => {
                    watch.charge_rest(Work::Client.on(0), self.worked);
                    watch.pause();
                }
                MemberEvent::Completed(Step::Pull)
                | MemberEvent::Pushed
                | MemberEvent::TimedOut => {
                    self.worked = Nanos(0);
                }
                _ => {}
            }
            on_event(event, watch.last());
        }
        while let Some(datagram) = self.member.take_datagram() {
            if is_connected {
                watch.charge(Work::Send.on(datagram.len()));
                self.socket.send(&datagram, self.server, None)?;
                self.octets += datagram.len() as u64;
            }
        }
        Ok(true)
    }

    /// How many datagrams its socket has dropped since the last call.
    pub fn take_drops(&self) -> Result<u64> {
        Ok(self.socket.take_drops()?)
    }

    /// A datagram that is merely dropped is no news, since anyone can send one.
    fn take(&mut self, datagram: &[u8], now: Instant) {
        use triptime_gdoi::Error::{NoAgreement, Refused, Untrusted};
        self.octets += datagram.len() as u64;
        if let Err(why @ (Refused(_) | Untrusted(_) | NoAgreement(_))) =
            self.member.receive(datagram, now)
        {
            self.refusal = Some(why.to_string());
        }
    }
}

impl AsFd for Registrant {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

//! A key server on a socket.

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::AsFd;
use std::rc::Rc;

use triptime_gdoi::{Server, ServerEvent};
use triptime_measure::{Instant, Nanos, Stopwatch, Work};
use triptime_plugin::{Interest, Result};
use triptime_sys::udp::Udp;

use crate::BUFFER;

/// A socket's buffer may hold only a few hundred datagrams, and each can take milliseconds. So they
/// wait in a queue of the server's own, which takes about this much memory at most.
const MOST_WAITING_OCTETS: usize = 4 << 20;
/// What a waiting datagram takes besides its own octets.
const UPKEEP: usize = 128;

/// A key server that sends and receives for itself, and charges its work to an emulated processor.
pub struct Serving {
    /// The protocol's state.
    pub server: Server,
    socket: Rc<Udp>,
    may_answer: Box<dyn Fn(IpAddr) -> bool>,
    waiting: VecDeque<(SocketAddr, Vec<u8>)>,
    waiting_octets: usize,
    buffer: Vec<u8>,
    /// The time that this host has spent since the last main mode ended.
    worked: Nanos,
    /// Whom it last refused, and why.
    pub refusal: Option<String>,
}

impl Serving {
    /// One that takes datagrams only from the addresses that it `may_answer`.
    pub fn new(
        server: Server,
        socket: Rc<Udp>,
        may_answer: impl Fn(IpAddr) -> bool + 'static,
    ) -> Self {
        Self {
            server,
            socket,
            may_answer: Box::new(may_answer),
            waiting: VecDeque::new(),
            waiting_octets: 0,
            buffer: vec![0; BUFFER],
            worked: Nanos(0),
            refusal: None,
        }
    }

    /// When a step next makes sense.
    pub fn interest(&self) -> Interest<'_> {
        let timer =
            if self.waiting.is_empty() { self.server.next_timer() } else { Instant::ORIGIN };
        Interest { readable: Some(self.socket.as_fd()), timer: Some(timer) }
    }

    /// Takes one datagram if one is waiting, and does what is due. Returns whether there was any work.
    pub fn step(
        &mut self,
        watch: &mut Stopwatch<'_>,
        mut on_event: impl FnMut(ServerEvent),
    ) -> Result<bool> {
        self.gather()?;
        let arrival = self.waiting.pop_front();
        if arrival.is_none() && watch.last() < self.server.next_timer() {
            return Ok(false);
        }
        arrival.iter().for_each(|(_, datagram)| watch.charge(Work::Receive.on(datagram.len())));
        watch.pause();
        let began = watch.last();
        match arrival {
            Some((from, datagram)) => self.take(&datagram, from, began),
            None => self.server.advance(began)?,
        }
        watch.pause();
        self.worked += watch.last() - began;
        while let Some(event) = self.server.take_event() {
            let worked = std::mem::take(&mut self.worked);
            if event == ServerEvent::Associated {
                watch.charge_rest(Work::Server.on(0), worked);
            }
            on_event(event);
        }
        self.send_all(watch).map(|()| true)
    }

    /// Sends all that the server has ready.
    pub fn send_all(&mut self, watch: &mut Stopwatch<'_>) -> Result<()> {
        while let Some((to, datagram)) = self.server.take_datagram() {
            watch.charge(Work::Send.on(datagram.len()));
            self.socket.send(&datagram, to, None)?;
        }
        Ok(())
    }

    /// How many datagrams its socket has dropped since the last call.
    pub fn take_drops(&self) -> Result<u64> {
        Ok(self.socket.take_drops()?)
    }

    /// Moves datagrams from the socket into the queue. A flood cannot keep it from returning.
    fn gather(&mut self) -> Result<()> {
        let mut room = MOST_WAITING_OCTETS.saturating_sub(self.waiting_octets);
        while room > 0
            && let Some((size, from)) = self.socket.receive(&mut self.buffer)?
        {
            room = room.saturating_sub(size + UPKEEP);
            if (self.may_answer)(from.ip()) {
                self.waiting.push_back((from, self.buffer[..size].into()));
                self.waiting_octets += size + UPKEEP;
            } else {
                self.refusal =
                    Some(format!("{} is not among the addresses that it may answer", from.ip()));
            }
        }
        Ok(())
    }

    fn take(&mut self, datagram: &[u8], from: SocketAddr, now: Instant) {
        use triptime_gdoi::Error::{Crowded, NoAgreement, NoRight, Untrusted};
        self.waiting_octets -= datagram.len() + UPKEEP;
        if let Err(why @ (NoRight(_) | Untrusted(_) | NoAgreement(_) | Crowded)) =
            self.server.receive(datagram, from, now)
        {
            self.refusal = Some(format!("{}: {why}", from.ip()));
        }
    }
}

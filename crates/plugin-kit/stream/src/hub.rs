//! All of one end's connections, on one thread.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use socket2::{Domain, SockRef, Socket, TcpKeepalive, Type};
use triptime_measure::{Identity, Instant, Refusal, Stopwatch};
use triptime_plugin::keys::MAX_CLIENTS;
use triptime_plugin::{Error, Interest, Result};
use triptime_sys::allowance;
use triptime_tls::Context;

use crate::connection::{Connection, Limits, Reached, broken};
use crate::{DECODE, Fault, Progress, Protocol, Role};

/// The listener's place in epoll. A connection's is its index.
const LISTENER: u64 = u64::MAX;
/// Fixed, so that the figures do not depend on the host's tuning, and so that fewer messages can be
/// in flight than the ledger follows. The kernel doubles it.
const SOCKET_BUFFER: usize = 200 << 10;

/// What each end's kernel sends to open and to close a connection.
const FRAMES_WITHOUT_DATA: usize = 4;

/// Names a connection until it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConnectionId(pub(crate) usize);

/// What a poll came to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A connection is set up, through all its layers.
    Established(ConnectionId),
    /// A measured message has come further on one connection.
    Message(Progress),
    /// A connection has ended, in good order or not.
    Ended(Option<Fault>),
}

struct Slot {
    connection: Connection,
    /// Whether epoll also waits for room to write.
    writing: bool,
    /// What it adds to the hub's census.
    counted: Census,
}

/// How many connections are in each state. It is kept up to date, so that no poll has to look at all.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Census {
    pub(crate) open: usize,
    pub(crate) established: usize,
    pub(crate) ready: usize,
}

impl Census {
    fn of(connection: &Connection) -> Self {
        Self {
            open: 1,
            established: connection.is_established().into(),
            ready: connection.is_ready().into(),
        }
    }

    fn replace(&mut self, old: Self, new: Self) {
        self.open = self.open + new.open - old.open;
        self.established = self.established + new.established - old.established;
        self.ready = self.ready + new.ready - old.ready;
    }
}

/// One end's connections.
pub struct Hub {
    protocol: Box<dyn Protocol>,
    tls: Option<Context>,
    limits: Limits,
    epoll: Epoll,
    listener: Option<Rc<TcpListener>>,
    slots: Vec<Option<Slot>>,
    /// The empty ones among them.
    vacant: BinaryHeap<Reverse<usize>>,
    census: Census,
    /// No connection's timer is earlier than this.
    earliest_timer: Instant,
    /// That of the CRLs when every connection was last looked at.
    trust_revision: u64,
    /// A connection that may have more messages in its buffer.
    unfinished: Option<usize>,
    /// The end of a connection that broke outside a poll.
    unreported: Option<Fault>,
    scratch: Vec<u8>,
    /// The only interface that it uses, and the only hosts that it accepts.
    confines: Option<(String, Vec<IpAddr>)>,
}

impl Hub {
    /// A hub without connections.
    pub fn new(protocol: Box<dyn Protocol>, tls: Option<Context>, limits: Limits) -> Result<Self> {
        let (epoll, scratch) = (Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?, vec![0; 1 << 16]);
        Ok(Self {
            protocol,
            tls,
            limits,
            epoll,
            listener: None,
            slots: Vec::new(),
            vacant: BinaryHeap::new(),
            census: Census::default(),
            earliest_timer: Instant::NEVER,
            trust_revision: 0,
            unfinished: None,
            unreported: None,
            scratch,
            confines: None,
        })
    }

    /// This hub, keeping to one interface and these hosts.
    #[must_use]
    pub fn confined(self, interface: &str, peers: Vec<IpAddr>) -> Self {
        Self { confines: Some((interface.into(), peers)), ..self }
    }

    /// A socket to [`listen`](Self::listen) on.
    pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
        Self::bind_on(None, address)
    }

    pub(crate) fn bind_on(interface: Option<&str>, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = socket(interface, address)?;
        socket.set_reuse_address(true)?;
        socket.bind(&address.into())?;
        socket.listen(2 * MAX_CLIENTS as i32)?;
        Ok(socket.into())
    }

    /// Accepts connections on `listener` from now on, or on none.
    pub fn listen(&mut self, listener: Option<Rc<TcpListener>>) -> Result<()> {
        if let Some(old) = std::mem::replace(&mut self.listener, listener) {
            self.epoll.delete(&*old)?;
        }
        if let Some(new) = &self.listener {
            self.epoll.add(&**new, EpollEvent::new(EpollFlags::EPOLLIN, LISTENER))?;
        }
        Ok(())
    }

    /// Begins to connect.
    pub fn connect(&mut self, from: IpAddr, to: SocketAddr, now: Instant) -> Result<()> {
        allowance::count_frames(FRAMES_WITHOUT_DATA)?;
        let socket = socket(self.confines.as_ref().map(|(interface, _)| interface.as_str()), to)?;
        // Leaves the choice of port to `connect`, which can reuse one that is waiting to close.
        nix::sys::socket::setsockopt(
            &socket,
            nix::sys::socket::sockopt::IpBindAddressNoPort,
            &true,
        )?;
        // A network manager takes the address away for as long as the cable is out.
        match socket
            .bind(&SocketAddr::new(from, 0).into())
            .and_then(|()| socket.connect(&to.into()))
        {
            Err(error) if error.raw_os_error() != Some(Errno::EINPROGRESS as i32) => {
                self.unreported = Some(broken(&error))
            }
            _ => drop(self.adopt(socket.into(), Role::Client, now)?),
        }
        Ok(())
    }

    /// Takes one step for one connection.
    pub fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Event>> {
        if let Some(fault) = self.unreported.take() {
            return Ok(Some(Event::Ended(Some(fault))));
        }
        if let Some(index) = self.unfinished.take() {
            watch.enter(DECODE);
            return self.serve(index, EpollFlags::empty(), watch);
        }
        if self.next_timer() <= watch.last() {
            let limits = self.limits;
            let is_due = |connection: &Connection| {
                connection.timer(&limits).is_some_and(|timer| timer <= watch.last())
            };
            if let Some(ConnectionId(index)) = self.find(is_due) {
                self.act(index, watch, |connection, watch| connection.tick(&limits, watch))?;
                return Ok(self.unreported.take().map(|fault| Event::Ended(Some(fault))));
            }
            self.reconsider();
        }

        if let Some(index) = self.sole() {
            return self.serve(index, EpollFlags::EPOLLIN, watch);
        }
        let mut ready = [EpollEvent::empty()];
        match self.epoll.wait(&mut ready, EpollTimeout::ZERO)? {
            0 => Ok(None),
            _ if ready[0].data() == LISTENER => self.accept(watch),
            _ => self.serve(ready[0].data() as usize, ready[0].events(), watch),
        }
    }

    /// When polling next makes sense.
    pub fn interest(&self) -> Interest<'_> {
        let at_once =
            (self.unfinished.is_some() || self.unreported.is_some()).then_some(Instant::ORIGIN);
        let sole = self.sole().and_then(|index| self.connection(ConnectionId(index)));
        Interest {
            readable: Some(
                sole.map_or(self.epoll.0.as_fd(), |connection| connection.socket.as_fd()),
            ),
            timer: at_once.or(Some(self.next_timer()).filter(|&timer| timer != Instant::NEVER)),
        }
    }

    /// Looks at every connection's timer again, after something that they share has changed.
    pub fn reconsider(&mut self) {
        self.trust_revision = self.tls.as_ref().map_or(0, |tls| tls.trust().revision());
        let timers = self.connections().filter_map(|connection| connection.timer(&self.limits));
        self.earliest_timer = timers.min().unwrap_or(Instant::NEVER);
    }

    /// No connection has anything to do of its own accord before this time.
    pub(crate) fn next_timer(&self) -> Instant {
        let has_new_crls =
            self.tls.as_ref().is_some_and(|tls| tls.trust().revision() != self.trust_revision);
        if has_new_crls { Instant::ORIGIN } else { self.earliest_timer }
    }

    /// A connection that can start a message now.
    pub fn ready(&self) -> Option<ConnectionId> {
        self.find(Connection::is_ready)
    }

    /// Every id that a connection may have now.
    pub(crate) fn ids(&self) -> impl Iterator<Item = ConnectionId> + use<> {
        (0..self.slots.len()).map(ConnectionId)
    }

    /// What its dialogues have in common.
    pub fn protocol(&self) -> &dyn Protocol {
        &*self.protocol
    }

    /// How many connections there are.
    pub fn count(&self) -> usize {
        self.census.open
    }

    /// Whether some connection is set up, and not in a renegotiation.
    pub(crate) fn is_talking(&self) -> bool {
        self.census.established > 0
            && self
                .find(|connection| connection.is_established() && connection.is_secure())
                .is_some()
    }

    pub(crate) fn census(&self) -> Census {
        self.census
    }

    /// Its TLS.
    pub fn tls(&self) -> Option<&Context> {
        self.tls.as_ref()
    }

    /// Sends a measured message. With `alter`, one bit of it changes after protection.
    pub fn send(
        &mut self,
        on: ConnectionId,
        identity: Identity,
        alter: bool,
        watch: &mut Stopwatch<'_>,
    ) -> Result<()> {
        self.act(on.0, watch, |connection, watch| connection.initiate(identity, alter, watch))
    }

    /// Renews a connection's keys.
    pub fn rekey(&mut self, on: ConnectionId, watch: &mut Stopwatch<'_>) -> Result<()> {
        self.act(on.0, watch, |connection, _| connection.rekey())
    }

    /// Begins to end a connection in good order.
    pub fn leave(&mut self, on: ConnectionId, watch: &mut Stopwatch<'_>) -> Result<()> {
        self.act(on.0, watch, |connection, _| {
            connection.leave();
            Ok(())
        })
    }

    pub(crate) fn connection(&self, id: ConnectionId) -> Option<&Connection> {
        Some(&self.slots.get(id.0)?.as_ref()?.connection)
    }

    pub(crate) fn connections(&self) -> impl Iterator<Item = &Connection> {
        self.slots.iter().flatten().map(|slot| &slot.connection)
    }

    /// Closes every connection that is not established, or not `wanted`. The rest stop or start
    /// probing their peers, since a parked cell is silent.
    pub(crate) fn keep(&mut self, wanted: bool, probing: bool) -> io::Result<()> {
        self.unreported = None;
        for index in 0..self.slots.len() {
            match &mut self.slots[index] {
                Some(Slot { connection, .. }) if wanted && connection.is_established() => {
                    connection.ignore_transient_error();
                    SockRef::from(&connection.socket).set_keepalive(probing)?;
                }
                _ => drop(self.vacate(index)),
            }
        }
        self.reconsider();
        Ok(())
    }

    /// A client's one standing connection. Reading it at once saves asking epoll first.
    fn sole(&self) -> Option<usize> {
        let is_standing = |slot: &Slot| !slot.writing && slot.connection.is_established();
        match &self.slots[..] {
            [Some(only)] if self.listener.is_none() && is_standing(only) => Some(0),
            _ => None,
        }
    }

    fn find(&self, test: impl Fn(&Connection) -> bool) -> Option<ConnectionId> {
        self.slots
            .iter()
            .position(|slot| slot.as_ref().is_some_and(|slot| test(&slot.connection)))
            .map(ConnectionId)
    }

    fn accept(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Event>> {
        let socket = match self.listener.as_ref().ok_or(Error::NotReady("not listening"))?.accept()
        {
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionAborted) =>
            {
                return Ok(None);
            }
            Ok((_, from))
                if self.confines.as_ref().is_some_and(|(_, peers)| !peers.contains(&from.ip())) =>
            {
                return Ok(None);
            }
            accepted => accepted?.0,
        };
        if self.count() >= self.limits.connections {
            let why =
                format!("a connection past the limit of {} was closed", self.limits.connections);
            return Ok(Some(Event::Ended(Some(Fault::new(Refusal::Broken, why)))));
        }
        allowance::count_frames(FRAMES_WITHOUT_DATA)?;
        socket.set_nonblocking(true)?;
        let index = self.adopt(socket, Role::Server, watch.last())?;
        self.serve(index, EpollFlags::EPOLLOUT, watch)
    }

    fn adopt(&mut self, socket: TcpStream, role: Role, now: Instant) -> Result<usize> {
        let patience = Duration::from(self.limits.patience).max(Duration::from_secs(1));
        let options = SockRef::from(&socket);
        options
            .set_tcp_keepalive(&TcpKeepalive::new().with_time(patience).with_interval(patience))?;
        options.set_tcp_user_timeout(Some(2 * patience))?;

        let index = self.vacant.peek().map_or(self.slots.len(), |&Reverse(lowest)| lowest);
        let writing = role == Role::Client;
        self.epoll.add(&socket, watching(index, writing))?;
        self.vacant.pop();
        self.slots.resize_with(self.slots.len().max(index + 1), || None);
        let connection = Connection::new(socket, self.protocol.dialogue(role, index), now);
        self.slots[index] = Some(Slot { connection, writing, counted: Census::default() });
        self.recount(index);
        Ok(index)
    }

    /// Takes note of a connection's state and timer, which change only when it is acted on.
    fn recount(&mut self, index: usize) {
        let Some(Slot { connection, counted, .. }) = &mut self.slots[index] else { return };
        let old = std::mem::replace(counted, Census::of(connection));
        self.census.replace(old, *counted);
        self.earliest_timer =
            self.earliest_timer.min(connection.timer(&self.limits).unwrap_or(Instant::NEVER));
    }

    fn vacate(&mut self, index: usize) -> Option<Connection> {
        let Slot { connection, counted, .. } = self.slots[index].take()?;
        self.census.replace(counted, Census::default());
        self.vacant.push(Reverse(index));
        Some(connection)
    }

    fn serve(
        &mut self,
        index: usize,
        ready: EpollFlags,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Event>> {
        let Some(Slot { connection, .. }) = &mut self.slots[index] else {
            return Ok(None);
        };
        let open = if connection.is_connecting() {
            connection.connected(self.tls.as_ref(), index, watch).map(|()| true)
        } else if !ready.difference(EpollFlags::EPOLLOUT).is_empty() {
            connection.fill(&mut self.scratch, watch)
        } else {
            Ok(true)
        };
        let reached = match open
            .and_then(|open| open.then(|| connection.converse(&self.limits, watch)).transpose())
        {
            Ok(Some(reached)) => reached,
            ended => return Ok(Some(Event::Ended(self.close(index, ended.err(), watch)))),
        };

        self.unfinished = (reached.is_some() && connection.has_input()).then_some(index);
        let event = reached.map(|reached| match reached {
            Reached::Established => Event::Established(ConnectionId(index)),
            Reached::Message(progress) => Event::Message(progress),
        });
        self.act(index, watch, |_, _| Ok(()))?;
        Ok(event)
    }

    /// Does something to a connection, and sends what comes of it.
    fn act(
        &mut self,
        index: usize,
        watch: &mut Stopwatch<'_>,
        action: impl FnOnce(&mut Connection, &mut Stopwatch<'_>) -> Result<(), Fault>,
    ) -> Result<()> {
        let Some(Slot { connection, writing, .. }) = &mut self.slots[index] else { return Ok(()) };
        if let Err(fault) =
            action(connection, watch).and_then(|()| connection.flush(&self.limits, watch))
        {
            self.unreported = self.close(index, Some(fault), watch);
        } else if std::mem::replace(writing, connection.wants_to_write()) != *writing {
            self.epoll.modify(&connection.socket, &mut watching(index, *writing))?;
        }
        self.recount(index);
        Ok(())
    }

    fn close(
        &mut self,
        index: usize,
        fault: Option<Fault>,
        watch: &mut Stopwatch<'_>,
    ) -> Option<Fault> {
        if let Some(mut connection) = self.vacate(index).filter(|_| fault.is_some()) {
            connection.last_words(watch);
        }
        fault
    }
}

fn watching(index: usize, writing: bool) -> EpollEvent {
    let room = if writing { EpollFlags::EPOLLOUT } else { EpollFlags::empty() };
    EpollEvent::new(EpollFlags::EPOLLIN | room, index as u64)
}

/// An accepted socket inherits these options from its listener.
fn socket(interface: Option<&str>, for_address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(for_address), Type::STREAM.nonblocking(), None)?;
    interface.map(|name| socket.bind_device(Some(name.as_bytes()))).transpose()?;
    socket.set_tcp_nodelay(true)?;
    socket.set_send_buffer_size(SOCKET_BUFFER)?;
    socket.set_recv_buffer_size(SOCKET_BUFFER)?;
    Ok(socket)
}

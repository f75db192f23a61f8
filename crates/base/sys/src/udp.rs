//! UDP sockets that are tied to one interface, and never block.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use nix::errno::Errno;
use nix::sys::socket::{setsockopt, sockopt};
use socket2::{Domain, InterfaceIndexOrAddress, SockRef, Socket, Type};
use triptime_framing::packet::Packet;
use triptime_time::Instant;

use crate::sending::SendDrops;
use crate::stamp::{self, Stamper};
use crate::{allowance, error_queue};

/// As much as a packet ring, if `rmem_max` and `wmem_max` allow.
const BUFFER: usize = 4 << 20;

/// A socket that is bound to one address: the host's own, or a group's.
pub struct Udp {
    socket: UdpSocket,
    is_ipv6: bool,
    drops_seen: Cell<u32>,
    send_drops: SendDrops,
}

impl Udp {
    /// Bound to a group, it joins that group, and hears no other that shares the port.
    pub fn bind(interface: &str, address: SocketAddr) -> io::Result<Self> {
        Self::open(interface, address, false)
    }

    /// Binds a socket beside others of its kind that have the address. That suits a socket which only
    /// sends, and one for a group, where each gets every datagram.
    pub fn share(interface: &str, address: SocketAddr) -> io::Result<Self> {
        Self::open(interface, address, true)
    }

    fn open(interface: &str, mut address: SocketAddr, is_shared: bool) -> io::Result<Self> {
        let index = nix::net::if_::if_nametoindex(interface)?;
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        socket.set_nonblocking(true)?;
        socket.set_reuse_address(is_shared)?;
        socket.set_recv_buffer_size(BUFFER)?;
        socket.set_send_buffer_size(BUFFER)?;
        // This also chooses the interface for multicast.
        socket.bind_device(Some(interface.as_bytes()))?;
        // Without `RECVERR`, the kernel hides that the interface's queue has dropped a datagram.
        if let SocketAddr::V6(address) = &mut address {
            address.set_scope_id(index);
            socket.set_multicast_loop_v6(false)?;
            setsockopt(&socket, sockopt::Ipv6RecvErr, &true)?;
        } else {
            socket.set_multicast_loop_v4(false)?;
            setsockopt(&socket, sockopt::Ipv4RecvErr, &true)?;
        }
        socket.bind(&address.into())?;
        match address.ip() {
            IpAddr::V4(group) if group.is_multicast() => {
                socket.join_multicast_v4_n(&group, &InterfaceIndexOrAddress::Index(index))?;
            }
            IpAddr::V6(group) if group.is_multicast() => socket.join_multicast_v6(&group, index)?,
            _ => {}
        }
        Ok(Self {
            socket: socket.into(),
            is_ipv6: address.is_ipv6(),
            drops_seen: Cell::new(0),
            send_drops: SendDrops::default(),
        })
    }

    /// Sets the TTL and the DSCP of what it sends.
    pub fn mark(&self, ttl: u8, dscp: u8) -> io::Result<()> {
        let (socket, ttl, class) = (SockRef::from(&self.socket), ttl.into(), u32::from(dscp) << 2);
        if self.is_ipv6 {
            socket.set_multicast_hops_v6(ttl)?;
            socket.set_unicast_hops_v6(ttl)?;
            socket.set_tclass_v6(class)
        } else {
            socket.set_multicast_ttl_v4(ttl)?;
            socket.set_ttl_v4(ttl)?;
            socket.set_tos_v4(class)
        }
    }

    /// Sends a datagram, in fragments if it must. Returns whether it has gone.
    pub fn send(&self, datagram: &[u8], to: SocketAddr, by: Option<Stamper>) -> io::Result<bool> {
        allowance::count_packet(Packet::Datagram {
            is_ipv6: self.is_ipv6,
            payload: datagram.len(),
        })?;
        let send = || stamp::send(self.as_fd(), datagram, Some(to), by);
        self.send_drops.record(self.despite_earlier_errors(send))
    }

    /// The next datagram's size and sender, if one is waiting.
    pub fn receive(&self, buffer: &mut [u8]) -> io::Result<Option<(usize, SocketAddr)>> {
        unless_empty(self.despite_earlier_errors(|| self.socket.recv_from(buffer)))
    }

    /// The next datagram's size, sender and stamp, if one is waiting.
    pub fn receive_stamped(
        &self,
        buffer: &mut [u8],
    ) -> io::Result<Option<(usize, SocketAddr, Option<Instant>)>> {
        let received = self.despite_earlier_errors(|| stamp::receive(self.as_fd(), buffer));
        Ok(unless_empty(received)?.and_then(|(size, from, stamp)| Some((size, from?, stamp))))
    }

    /// An ICMP error about an earlier datagram fails the socket's next call, which is then repeated.
    fn despite_earlier_errors<T>(&self, mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        const MOST_REPEATS: usize = 4;
        for _ in 0..MOST_REPEATS {
            match call() {
                Err(error) if is_from_icmp(&error) => error_queue::clear(self.as_fd())?,
                done => return done,
            }
        }
        call()
    }

    /// Throws away what is waiting, and the count of drops.
    pub fn flush(&self) -> io::Result<()> {
        while self.receive(&mut [0])?.is_some() {}
        self.take_drops().map(drop)
    }

    /// How many datagrams found no room since the last call, on their way in or out.
    pub fn take_drops(&self) -> io::Result<u64> {
        let mut counts = [0u32; libc::SK_MEMINFO_DROPS as usize + 1];
        let mut size = size_of_val(&counts) as libc::socklen_t;
        let (fd, place) = (self.socket.as_raw_fd(), counts.as_mut_ptr().cast());
        // SAFETY: the kernel writes at most `size` octets to `counts`.
        Errno::result(unsafe {
            libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_MEMINFO, place, &mut size)
        })?;
        let [.., drops] = counts;
        Ok(u64::from(drops.wrapping_sub(self.drops_seen.replace(drops))) + self.send_drops.take())
    }
}

impl AsFd for Udp {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// Whether the kernel gives this error for an ICMP message (`icmp_err_convert`).
fn is_from_icmp(error: &io::Error) -> bool {
    use libc::{
        EACCES, ECONNREFUSED, EHOSTDOWN, EHOSTUNREACH, EMSGSIZE, ENETUNREACH, ENONET, ENOPROTOOPT,
        EOPNOTSUPP, EPROTO,
    };
    let errors = [
        EACCES,
        ECONNREFUSED,
        EHOSTDOWN,
        EHOSTUNREACH,
        EMSGSIZE,
        ENETUNREACH,
        ENONET,
        ENOPROTOOPT,
        EOPNOTSUPP,
        EPROTO,
    ];
    error.raw_os_error().is_some_and(|code| errors.contains(&code))
}

fn unless_empty<T>(received: io::Result<T>) -> io::Result<Option<T>> {
    match received {
        Err(empty) if empty.kind() == ErrorKind::WouldBlock => Ok(None),
        received => received.map(Some),
    }
}

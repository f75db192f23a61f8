//! UDP sockets that are tied to one interface, and never block.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use nix::errno::Errno;
use socket2::{Domain, InterfaceIndexOrAddress, SockRef, Socket, Type};

/// As much as a packet ring, if `rmem_max` allows.
const RECEIVE_BUFFER: usize = 4 << 20;

/// A socket that is bound to one address: the host's own, or a group's.
pub struct Udp {
    socket: UdpSocket,
    is_ipv6: bool,
    drops_seen: Cell<u32>,
}

impl Udp {
    /// Bound to a group, it joins that group, and hears no other that shares the port.
    pub fn bind(interface: &str, address: SocketAddr) -> io::Result<Self> {
        Self::open(interface, address, false)
    }

    /// The same, beside others of its kind that have the address. For a socket that only sends, or
    /// only overhears a group.
    pub fn share(interface: &str, address: SocketAddr) -> io::Result<Self> {
        Self::open(interface, address, true)
    }

    fn open(interface: &str, mut address: SocketAddr, is_shared: bool) -> io::Result<Self> {
        let index = nix::net::if_::if_nametoindex(interface)?;
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        socket.set_nonblocking(true)?;
        socket.set_reuse_address(is_shared)?;
        socket.set_recv_buffer_size(RECEIVE_BUFFER)?;
        // This also chooses the interface for multicast.
        socket.bind_device(Some(interface.as_bytes()))?;
        if let SocketAddr::V6(address) = &mut address {
            address.set_scope_id(index);
            socket.set_multicast_loop_v6(false)?;
        } else {
            socket.set_multicast_loop_v4(false)?;
        }
        socket.bind(&address.into())?;
        match address.ip() {
            IpAddr::V4(group) if group.is_multicast() => {
                socket.join_multicast_v4_n(&group, &InterfaceIndexOrAddress::Index(index))?;
            }
            IpAddr::V6(group) if group.is_multicast() => socket.join_multicast_v6(&group, index)?,
            _ => {}
        }
        Ok(Self { socket: socket.into(), is_ipv6: address.is_ipv6(), drops_seen: Cell::new(0) })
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

    /// Sends a datagram, in fragments if it must.
    pub fn send(&self, datagram: &[u8], to: SocketAddr) -> io::Result<()> {
        crate::forgive(self.socket.send_to(datagram, to))
    }

    /// The next datagram's size and sender, if one is waiting.
    pub fn receive(&self, buffer: &mut [u8]) -> io::Result<Option<(usize, SocketAddr)>> {
        match self.socket.recv_from(buffer) {
            Err(empty) if empty.kind() == ErrorKind::WouldBlock => Ok(None),
            received => received.map(Some),
        }
    }

    /// Throws away what is waiting, and the count of drops.
    pub fn flush(&self) -> io::Result<()> {
        while self.receive(&mut [0])?.is_some() {}
        self.take_drops().map(drop)
    }

    /// How many datagrams found the buffer full since the last call.
    pub fn take_drops(&self) -> io::Result<u64> {
        let mut counts = [0u32; libc::SK_MEMINFO_DROPS as usize + 1];
        let mut size = size_of_val(&counts) as libc::socklen_t;
        let (fd, place) = (self.socket.as_raw_fd(), counts.as_mut_ptr().cast());
        // SAFETY: the kernel writes at most `size` octets to `counts`.
        Errno::result(unsafe {
            libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_MEMINFO, place, &mut size)
        })?;
        let [.., drops] = counts;
        Ok(drops.wrapping_sub(self.drops_seen.replace(drops)).into())
    }
}

impl AsFd for Udp {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

//! Listening at an address that the host may not have yet.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener};

use socket2::{Domain, Socket, Type};

/// Whether a listener's address belongs to this host now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Callers can reach it.
    Present,
    /// Callers can reach it as soon as an interface has the address.
    Awaited,
}

/// Listens at `address`, even if its interface is not up yet. The listener does not block.
pub fn listen(address: SocketAddr) -> io::Result<(TcpListener, Presence)> {
    const BACKLOG: i32 = 1024;
    let socket = Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None)?;
    socket.set_reuse_address(true)?;
    let presence = match socket.bind(&address.into()) {
        Err(absent) if absent.kind() == ErrorKind::AddrNotAvailable => {
            // Linux takes this option for IPv6 sockets too.
            socket.set_freebind_v4(true)?;
            socket.bind(&address.into()).map(|()| Presence::Awaited)?
        }
        bound => bound.map(|()| Presence::Present)?,
    };
    socket.listen(BACKLOG)?;
    Ok((socket.into(), presence))
}

//! The kernel's or the adapter's timestamps on packets (`Documentation/networking/timestamping.rst`).

use std::io::{self, IoSlice, IoSliceMut};
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::socket::{
    ControlMessageOwned, MsgFlags, SockaddrStorage, TimestampingFlag as Flag, recvmsg, setsockopt,
    sockopt,
};
use socket2::{MsgHdr, SockAddr, SockRef};
use triptime_measure::Nanos;

/// Who stamps. A stamp means something only beside another of the same host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamper {
    /// Where a packet passes between the kernel and the driver.
    Kernel,
    /// At the cable.
    Adapter,
}

/// Has a socket report the stamps of `by`, or none.
pub fn report(socket: BorrowedFd<'_>, by: Option<Stamper>) -> io::Result<()> {
    let flags = match by {
        None => Flag::empty(),
        Some(Stamper::Kernel) => {
            Flag::SOF_TIMESTAMPING_SOFTWARE | Flag::SOF_TIMESTAMPING_RX_SOFTWARE
        }
        Some(Stamper::Adapter) => {
            Flag::SOF_TIMESTAMPING_RAW_HARDWARE | Flag::SOF_TIMESTAMPING_RX_HARDWARE
        }
    };
    Ok(setsockopt(&socket, sockopt::Timestamping, &(flags | Flag::SOF_TIMESTAMPING_OPT_TSONLY))?)
}

/// Sends one packet, and asks for a stamp as it leaves.
pub fn send(
    socket: BorrowedFd<'_>,
    packet: &[u8],
    to: Option<SocketAddr>,
    by: Stamper,
) -> io::Result<()> {
    const WORD: usize = size_of::<usize>();
    let flag = if by == Stamper::Kernel {
        Flag::SOF_TIMESTAMPING_TX_SOFTWARE
    } else {
        Flag::SOF_TIMESTAMPING_TX_HARDWARE
    };
    // A `cmsghdr` is its length, a level and a type. One `u32` of data follows.
    let mut control = [0; WORD + 12];
    control[..WORD].copy_from_slice(&(WORD + 12).to_ne_bytes());
    let words = [libc::SOL_SOCKET, libc::SO_TIMESTAMPING, flag.bits().cast_signed()];
    control[WORD..].copy_from_slice(words.map(i32::to_ne_bytes).as_flattened());

    let (parts, to) = ([IoSlice::new(packet)], to.map(SockAddr::from));
    let message = MsgHdr::new().with_buffers(&parts).with_control(&control);
    let message = to.iter().fold(message, MsgHdr::with_addr);
    crate::forgive(SockRef::from(&socket).sendmsg(&message, 0))
}

/// The stamp of the last packet that has left since the previous call.
pub fn departure(socket: BorrowedFd<'_>) -> io::Result<Option<Nanos>> {
    let mut last = None;
    while let Some((.., stamp)) = receive_with(socket, &mut [], MsgFlags::MSG_ERRQUEUE)? {
        last = stamp;
    }
    Ok(last)
}

/// A datagram's size, its sender, and its stamp.
pub type Received = (usize, Option<SocketAddr>, Option<Nanos>);

/// The next datagram, if one is waiting.
pub fn receive(socket: BorrowedFd<'_>, buffer: &mut [u8]) -> io::Result<Option<Received>> {
    receive_with(socket, buffer, MsgFlags::empty())
}

fn receive_with(
    socket: BorrowedFd<'_>,
    buffer: &mut [u8],
    flags: MsgFlags,
) -> io::Result<Option<Received>> {
    #[repr(align(8))]
    struct Control([u8; 192]);
    let (mut parts, mut control) = ([IoSliceMut::new(buffer)], Control([0; 192]));
    let message = match recvmsg::<SockaddrStorage>(
        socket.as_raw_fd(),
        &mut parts,
        Some(&mut control.0),
        flags | MsgFlags::MSG_DONTWAIT,
    ) {
        Err(Errno::EAGAIN) => return Ok(None),
        message => message?,
    };
    // Only the kind that was asked for is filled in.
    let stamp = message.cmsgs()?.find_map(|it| match it {
        ControlMessageOwned::ScmTimestampsns(it) => {
            Some(Nanos::from(Duration::from(it.system.max(it.hw_raw))))
        }
        _ => None,
    });
    let from = message.address.and_then(|it| {
        it.as_sockaddr_in()
            .map(|&it| it.into())
            .or_else(|| it.as_sockaddr_in6().map(|&it| it.into()))
    });
    Ok(Some((message.bytes, from, stamp)))
}

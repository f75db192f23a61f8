//! The kernel's or the adapter's timestamps on packets (`Documentation/networking/timestamping.rst`).

use std::io::{self, IoSlice, IoSliceMut};
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use nix::sys::socket::{
    ControlMessageOwned, MsgFlags, SockaddrStorage, TimestampingFlag as Flag, recvmsg, setsockopt,
    sockopt,
};
use socket2::{MsgHdr, SockAddr, SockRef};
use triptime_time::Instant;

use crate::error_queue::{self, Entry};

/// Who stamps. A stamp means something only beside another of the same host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamper {
    /// Where a packet passes between the kernel and the driver.
    Kernel,
    /// At the cable.
    Adapter,
}

/// Has a socket report the stamps of `by`, or none. The packets that it stamps from now on are
/// numbered from 0, and the stamps on earlier ones are thrown away.
pub fn report(socket: BorrowedFd<'_>, by: Option<Stamper>) -> io::Result<()> {
    // The kernel begins its count again only when `OPT_ID` is turned on.
    setsockopt(&socket, sockopt::Timestamping, &Flag::empty())?;
    error_queue::clear(socket)?;
    let flags = match by {
        None => return Ok(()),
        Some(Stamper::Kernel) => {
            Flag::SOF_TIMESTAMPING_SOFTWARE | Flag::SOF_TIMESTAMPING_RX_SOFTWARE
        }
        Some(Stamper::Adapter) => {
            Flag::SOF_TIMESTAMPING_RAW_HARDWARE | Flag::SOF_TIMESTAMPING_RX_HARDWARE
        }
    };
    let options = Flag::SOF_TIMESTAMPING_OPT_TSONLY | Flag::SOF_TIMESTAMPING_OPT_ID;
    Ok(setsockopt(&socket, sockopt::Timestamping, &(flags | options))?)
}

/// Sends one packet. With `by`, it asks for a stamp as the packet leaves.
#[inline]
pub(crate) fn send(
    socket: BorrowedFd<'_>,
    packet: &[u8],
    to: Option<SocketAddr>,
    by: Option<Stamper>,
) -> io::Result<usize> {
    const WORD: usize = size_of::<usize>();
    let (socket, to) = (SockRef::from(&socket), to.map(SockAddr::from));
    let flag = match (by, &to) {
        (None, None) => return socket.send(packet),
        (None, Some(to)) => return socket.send_to(packet, to),
        (Some(Stamper::Kernel), _) => Flag::SOF_TIMESTAMPING_TX_SOFTWARE,
        (Some(Stamper::Adapter), _) => Flag::SOF_TIMESTAMPING_TX_HARDWARE,
    };
    // A `cmsghdr` is its length, a level and a type. One `u32` of data follows.
    let mut control = [0; WORD + 12];
    control[..WORD].copy_from_slice(&(WORD + 12).to_ne_bytes());
    let words = [libc::SOL_SOCKET, libc::SO_TIMESTAMPING, flag.bits().cast_signed()];
    control[WORD..].copy_from_slice(words.map(i32::to_ne_bytes).as_flattened());

    let parts = [IoSlice::new(packet)];
    let message = MsgHdr::new().with_buffers(&parts).with_control(&control);
    socket.sendmsg(&to.iter().fold(message, MsgHdr::with_addr), 0)
}

/// The stamp on the packet with this number, once it has left. A stamp can come long after the next
/// packet was sent, so those on other packets are thrown away.
pub fn departure(socket: BorrowedFd<'_>, wanted: u32) -> io::Result<Option<Instant>> {
    while let Some(entry) = error_queue::pop(socket)? {
        match entry {
            Entry::Stamp { number, time } if number == wanted => return Ok(Some(time)),
            Entry::Stamp { .. } | Entry::Error => {}
        }
    }
    Ok(None)
}

/// A datagram's size, its sender, and its stamp.
pub(crate) type Received = (usize, Option<SocketAddr>, Option<Instant>);

/// Receives a datagram with its stamp.
pub(crate) fn receive(socket: BorrowedFd<'_>, buffer: &mut [u8]) -> io::Result<Received> {
    #[repr(align(8))]
    struct Control([u8; 192]);
    let (mut parts, mut control) = ([IoSliceMut::new(buffer)], Control([0; 192]));
    let message = recvmsg::<SockaddrStorage>(
        socket.as_raw_fd(),
        &mut parts,
        Some(&mut control.0),
        MsgFlags::empty(),
    )?;
    // Only the kind that was asked for is filled in.
    let stamp = message.cmsgs()?.find_map(|control| match control {
        ControlMessageOwned::ScmTimestampsns(control) => {
            Some(Instant::ORIGIN + Duration::from(control.system.max(control.hw_raw)).into())
        }
        _ => None,
    });
    let from = message.address.and_then(|address| {
        address
            .as_sockaddr_in()
            .map(|&ipv4| ipv4.into())
            .or_else(|| address.as_sockaddr_in6().map(|&ipv6| ipv6.into()))
    });
    Ok((message.bytes, from, stamp))
}

//! A socket's error queue, which holds the stamps on what it has sent, and the news of ICMP errors.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use libc::{IP_RECVERR, IPV6_RECVERR, SOL_IP, SOL_IPV6, SOL_PACKET, SOL_SOCKET};
use nix::errno::Errno;
use triptime_time::{Instant, Nanos};

/// From `linux/if_packet.h`.
const PACKET_TX_TIMESTAMP: libc::c_int = 16;

/// One entry of the queue.
pub(crate) enum Entry {
    /// The stamp on a packet that has left, and that packet's number among the stamped ones.
    Stamp { number: u32, time: Instant },
    /// An error that concerns an earlier packet.
    Error,
}

/// Takes the oldest entry, if there is one.
pub(crate) fn pop(socket: BorrowedFd<'_>) -> io::Result<Option<Entry>> {
    let mut control = [0usize; 32];
    // SAFETY: all zeros are a header without an address, data or control messages.
    let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
    message.msg_control = control.as_mut_ptr().cast();
    message.msg_controllen = size_of_val(&control) as _;
    let flags = libc::MSG_ERRQUEUE | libc::MSG_DONTWAIT;
    // SAFETY: the kernel writes only to `message` and `control`, which outlive the call.
    match Errno::result(unsafe { libc::recvmsg(socket.as_raw_fd(), &raw mut message, flags) }) {
        Err(Errno::EAGAIN) => return Ok(None),
        received => received?,
    };

    let (mut number, mut time) = (None, None);
    // SAFETY: `message` describes the control messages that the kernel has just written. Each is
    // read as the type that its level and type stand for, and `control` has room for all of them.
    unsafe {
        let mut next = libc::CMSG_FIRSTHDR(&raw const message);
        while let Some(header) = next.as_ref() {
            let data = libc::CMSG_DATA(next);
            match (header.cmsg_level, header.cmsg_type) {
                (SOL_SOCKET, libc::SCM_TIMESTAMPING) => {
                    // Only the kind of stamp that was asked for is filled in.
                    let stamps = data.cast::<[libc::timespec; 3]>().read_unaligned();
                    time = stamps.into_iter().map(nanos).max();
                }
                (SOL_IP, IP_RECVERR)
                | (SOL_IPV6, IPV6_RECVERR)
                | (SOL_PACKET, PACKET_TX_TIMESTAMP) => {
                    let error = data.cast::<libc::sock_extended_err>().read_unaligned();
                    number = (error.ee_origin == libc::SO_EE_ORIGIN_TIMESTAMPING)
                        .then_some(error.ee_data);
                }
                _ => {}
            }
            next = libc::CMSG_NXTHDR(&raw const message, next);
        }
    }
    Ok(Some(number.zip(time).map_or(Entry::Error, |(number, time)| Entry::Stamp { number, time })))
}

/// Empties the queue.
pub(crate) fn clear(socket: BorrowedFd<'_>) -> io::Result<()> {
    while pop(socket)?.is_some() {}
    Ok(())
}

fn nanos(time: libc::timespec) -> Instant {
    Instant::seconds(time.tv_sec as u64) + Nanos(time.tv_nsec as u64)
}

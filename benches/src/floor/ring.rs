//! The bare loop's packet socket, with a receive ring. It shares no code with the product's.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU32, Ordering};

use nix::errno::Errno;
use socket2::{Domain, Socket, Type};

const SLOT: usize = 2048;
const SLOTS: usize = 2048;
const BLOCK: usize = 1 << 16;

/// Its ring stays mapped until the process ends.
pub(super) struct PacketSocket {
    socket: Socket,
    ring: *mut u8,
    next: usize,
}

impl PacketSocket {
    /// It takes every protocol, since a socket that is bound to one is not told a frame's VLAN.
    pub(super) fn open(interface: &str) -> io::Result<Self> {
        let socket = Socket::new(Domain::PACKET, Type::RAW, None)?;
        let geometry = libc::tpacket_req {
            tp_block_size: BLOCK as _,
            tp_block_nr: (SLOT * SLOTS / BLOCK) as _,
            tp_frame_size: SLOT as _,
            tp_frame_nr: SLOTS as _,
        };
        set_option(&socket, libc::PACKET_IGNORE_OUTGOING, &1)?;
        set_option(&socket, libc::PACKET_VERSION, &(libc::tpacket_versions::TPACKET_V2 as i32))?;
        set_option(&socket, libc::PACKET_RX_RING, &geometry)?;
        let link = libc::sockaddr_ll {
            sll_family: libc::AF_PACKET as _,
            sll_protocol: (libc::ETH_P_ALL as u16).to_be(),
            sll_ifindex: nix::net::if_::if_nametoindex(interface)?.cast_signed(),
            sll_hatype: 0,
            sll_pkttype: 0,
            sll_halen: 0,
            sll_addr: [0; 8],
        };
        let (descriptor, access) = (socket.as_raw_fd(), libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: `link` is a whole address that outlives the call, and a new mapping overlaps nothing.
        let ring = unsafe {
            Errno::result(libc::bind(
                descriptor,
                (&raw const link).cast(),
                size_of_val(&link) as _,
            ))?;
            Errno::result(libc::mmap(
                std::ptr::null_mut(),
                SLOT * SLOTS,
                access,
                libc::MAP_SHARED,
                descriptor,
                0,
            ))?
        };
        Ok(Self { socket, ring: ring.cast(), next: 0 })
    }

    #[inline]
    pub(super) fn send(&self, frame: &[u8]) -> io::Result<()> {
        self.socket.send(frame).map(drop)
    }

    /// Lends the next frame to `read`, without its VLAN tag.
    #[inline]
    pub(super) fn receive<R>(&mut self, read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        // SAFETY: the slot lies in the mapping, and begins with its aligned status word. While that
        // says so, the kernel leaves the slot alone, and its header gives the frame's place in it.
        unsafe {
            let slot = self.ring.add(self.next * SLOT);
            let status = AtomicU32::from_ptr(slot.cast());
            if status.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
                return None;
            }
            let header = slot.cast::<libc::tpacket2_hdr>().read();
            let found = read(std::slice::from_raw_parts(
                slot.add(header.tp_mac.into()),
                header.tp_snaplen as usize,
            ));
            status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
            self.next = (self.next + 1) % SLOTS;
            Some(found)
        }
    }
}

impl AsFd for PacketSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

fn set_option<T>(socket: &Socket, option: i32, value: &T) -> io::Result<()> {
    let (place, size) = (std::ptr::from_ref(value).cast(), size_of::<T>() as _);
    // SAFETY: the kernel reads `size` octets of `value`, which outlives the call.
    Errno::result(unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_PACKET, option, place, size)
    })?;
    Ok(())
}

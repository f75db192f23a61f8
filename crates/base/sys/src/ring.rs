//! The memory-mapped receive ring of a packet socket (`TPACKET_V2`; see the kernel's
//! `Documentation/networking/packet_mmap.rst`).
//!
//! Looking at it takes no system call, and its size is not capped by `rmem_max`.

use std::cell::Cell;
use std::ffi::c_void;
use std::io;
use std::num::NonZeroUsize;
use std::os::fd::BorrowedFd;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};

use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};

/// Holds the kernel's header and a full frame.
const SLOT: usize = 2048;
/// A multiple of every page size in use.
const BLOCK: usize = 64 * 1024;
/// 4 MiB: 20 ms of frames at 100,000 a second.
const SLOTS: usize = 2048;
const BYTES: NonZeroUsize = NonZeroUsize::new(SLOT * SLOTS).unwrap();

/// What to ask `PACKET_RX_RING` for.
pub(crate) const GEOMETRY: libc::tpacket_req = libc::tpacket_req {
    tp_block_size: BLOCK as _,
    tp_block_nr: (BYTES.get() / BLOCK) as _,
    tp_frame_size: SLOT as _,
    tp_frame_nr: SLOTS as _,
};

pub(crate) struct Ring {
    base: NonNull<c_void>,
    next: Cell<usize>,
}

impl Ring {
    /// Maps the ring of a socket that was given [`GEOMETRY`].
    pub(crate) fn map(socket: BorrowedFd<'_>) -> io::Result<Self> {
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: a new mapping at an address of the kernel's choice overlaps nothing of ours.
        let base = unsafe { mmap(None, BYTES, access, MapFlags::MAP_SHARED, socket, 0) }?;
        Ok(Self { base, next: Cell::new(0) })
    }

    /// Lends the next frame and its header to `read`, then returns the slot to the kernel.
    #[inline]
    pub(crate) fn pop<R>(&self, read: impl FnOnce(&libc::tpacket2_hdr, &[u8]) -> R) -> Option<R> {
        // SAFETY: `next` is below `SLOTS`, so the slot lies within the mapping.
        let slot = unsafe { self.base.byte_add(self.next.get() * SLOT) };
        // SAFETY: a slot begins with its aligned status word, which we only access atomically.
        let status = unsafe { AtomicU32::from_ptr(slot.cast().as_ptr()) };
        if status.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
            return None;
        }
        self.next.set((self.next.get() + 1) % SLOTS);

        // SAFETY: the kernel has filled the slot, and leaves it alone until we reset the status.
        let (header, octets) = unsafe {
            (slot.cast::<libc::tpacket2_hdr>().read(), slot.cast::<[u8; SLOT]>().as_ref())
        };
        let result = read(&header, &octets[header.tp_mac.into()..][..header.tp_snaplen as usize]);
        status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
        Some(result)
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is the mapping from `map`, and `pop` lends nothing beyond its call.
        unsafe { munmap(self.base, BYTES.get()) }.ok();
    }
}

//! Raw Ethernet through `AF_PACKET`.
//!
//! pnet's own channel gives neither the 802.1Q tag that the kernel strips on receipt nor a ring,
//! so pnet finds the interface and the socket is ours.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType};
use pnet::datalink::NetworkInterface;
use socket2::{SockFilter, SockRef};
use triptime_framing::ethernet::{Frame, MacAddr, Vlan};

use crate::allowance;
use crate::filter::{self, Test};
use crate::ring::{GEOMETRY, Ring};
use crate::sending::SendDrops;
use crate::stamp::{self, Stamper};

/// The destination and the source, which a tag follows.
const ADDRESSES: usize = 12;
/// As much as the ring, if `wmem_max` allows.
const SEND_BUFFER: usize = 4 << 20;

/// A frame, lent from the ring.
pub struct Arrival<'a> {
    /// The frame, with the VLAN of its outer tag. Its body begins behind one more tag, if it has one.
    pub frame: Frame<'a>,
    /// When the kernel saw it, since 1970.
    pub time: Duration,
    /// Whether it was too long for the ring, so that its end is missing.
    pub is_cut: bool,
    /// The frame without its outer tag, which the kernel takes off.
    octets: &'a [u8],
    outer_tag: Option<[u8; 4]>,
}

impl Arrival<'_> {
    /// Appends the frame as it was on the wire, with all its tags.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let (addresses, rest) = self.octets.split_at(ADDRESSES);
        out.extend_from_slice(addresses);
        out.extend(self.outer_tag.iter().flatten());
        out.extend_from_slice(rest);
    }
}

/// A packet socket on one interface.
pub struct Port {
    ring: Ring,
    socket: OwnedFd,
    index: libc::c_int,
    address: MacAddr,
    first_arrival: Cell<Option<Duration>>,
    pub(crate) send_drops: SendDrops,
}

impl Port {
    /// A port that receives what arrives on `interface`, and never what leaves it.
    pub fn open(interface: &str) -> io::Result<Self> {
        Self::bind(interface, true, &[])
    }

    /// A port that sees both directions, for capturing.
    pub fn tap(interface: &str) -> io::Result<Self> {
        Self::bind(interface, false, &[])
    }

    /// A port that sees what other sockets and the kernel send.
    pub fn departures(interface: &str) -> io::Result<Self> {
        Self::bind(interface, false, &filter::all_of(&[Test::Leaves(true)], u32::MAX))
    }

    fn bind(interface: &str, ignore_outgoing: bool, program: &[SockFilter]) -> io::Result<Self> {
        let found = find(interface)?;
        let index = found.index.cast_signed();

        // Without a protocol, the socket receives nothing until it is bound to its interface.
        let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
        let socket = socket::socket(AddressFamily::Packet, SockType::Raw, flags, None)?;
        SockRef::from(&socket).set_send_buffer_size(SEND_BUFFER)?;
        set(&socket, libc::PACKET_IGNORE_OUTGOING, &libc::c_int::from(ignore_outgoing))?;
        set(&socket, libc::PACKET_VERSION, &(libc::tpacket_versions::TPACKET_V2 as libc::c_int))?;
        set(&socket, libc::PACKET_RX_RING, &GEOMETRY)?;
        let ring = Ring::map(socket.as_fd())?;
        if !program.is_empty() {
            SockRef::from(&socket).attach_filter(program)?;
        }

        attach(&socket, index)?;
        let address = found.mac.unwrap_or_default();
        Ok(Self {
            ring,
            socket,
            index,
            address,
            first_arrival: Cell::new(None),
            send_drops: SendDrops::default(),
        })
    }

    /// The interface's own address.
    #[inline]
    pub fn address(&self) -> MacAddr {
        self.address
    }

    /// Has the adapter pass every frame, for as long as the port is open. Otherwise it may filter by
    /// VLAN as well as by address, as Linux's `igb` does.
    pub fn hear_everything(&self) -> io::Result<()> {
        let (mr_ifindex, mr_type) = (self.index, libc::PACKET_MR_PROMISC as _);
        set(
            &self.socket,
            libc::PACKET_ADD_MEMBERSHIP,
            &libc::packet_mreq { mr_ifindex, mr_type, mr_alen: 0, mr_address: [0; 8] },
        )
    }

    /// From now on it receives only frames to a group, and so is not woken for any other.
    pub fn keep_to_multicast(&self) -> io::Result<()> {
        SockRef::from(&self.socket).attach_filter(&filter::all_of(&[Test::ToGroup], u32::MAX))
    }

    /// Whether [`Arrival::time`] is to be the adapter's own stamp, where a frame has one.
    pub fn prefer_adapters_stamps(&self, prefer: bool) -> io::Result<()> {
        set(
            &self.socket,
            libc::PACKET_TIMESTAMP,
            &if prefer { libc::SOF_TIMESTAMPING_RAW_HARDWARE } else { 0 },
        )
    }

    /// Sends a whole frame.
    pub fn send(&self, frame: &[u8]) -> io::Result<()> {
        self.send_stamped(frame, None).map(drop)
    }

    /// Sends a whole frame, and with `by` asks for a stamp as it leaves. Returns whether it has gone.
    #[inline]
    pub fn send_stamped(&self, frame: &[u8], by: Option<Stamper>) -> io::Result<bool> {
        allowance::count_frames(1)?;
        let send = || stamp::send(self.as_fd(), frame, None, by);
        self.send_drops.record(match send() {
            // A link that has been down leaves this error for the next call, even once it is up.
            Err(error) if error.raw_os_error() == Some(libc::ENETDOWN) => send(),
            sent => sent,
        })
    }

    /// Lends the next frame to `read`, if one is waiting.
    #[inline]
    pub fn receive<R>(&self, read: impl FnOnce(Arrival<'_>) -> R) -> Option<R> {
        self.ring.pop(|header, octets| {
            let (mut frame, mut outer_tag) = (Frame::decode(octets)?, None);
            if header.tp_status & libc::TP_STATUS_VLAN_VALID != 0 {
                frame.header.vlan = Some(Vlan(header.tp_vlan_tci));
                let tag = u32::from(header.tp_vlan_tpid) << 16 | u32::from(header.tp_vlan_tci);
                outer_tag = Some(tag.to_be_bytes());
            }
            let time = Duration::new(header.tp_sec.into(), header.tp_nsec);
            self.first_arrival.update(|first| first.or(Some(time)));
            let is_cut = header.tp_snaplen < header.tp_len;
            Some(read(Arrival { frame, time, is_cut, octets, outer_tag }))
        })?
    }

    /// The [`Arrival::time`] of the first frame that was received since the last call.
    pub fn take_first_arrival(&self) -> Option<Duration> {
        self.first_arrival.take()
    }

    /// Throws away what is waiting, and the count of drops.
    pub fn flush(&self) -> io::Result<()> {
        while self.ring.pop(|_, _| ()).is_some() {}
        self.take_drops().map(drop)
    }

    /// How many frames found no room since the last call, on their way in or out.
    pub fn take_drops(&self) -> io::Result<u64> {
        Ok(u64::from(take_statistics(&self.socket)?.tp_drops) + self.send_drops.take())
    }

    /// Forgets that the link has been down. Until then, the socket counts as readable.
    pub(crate) fn clear_error(&self) {
        SockRef::from(&self.socket).take_error().ok();
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

pub(crate) fn find(interface: &str) -> io::Result<NetworkInterface> {
    let found =
        pnet::datalink::interfaces().into_iter().find(|candidate| candidate.name == interface);
    found.ok_or_else(|| io::Error::other(format!("no interface {interface}")))
}

/// Binds a packet socket to every protocol on one interface.
pub(crate) fn attach(socket: &OwnedFd, index: libc::c_int) -> io::Result<()> {
    let link = libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as _,
        // A socket bound to one Ethertype is served after the kernel has discarded the tag.
        sll_protocol: (libc::ETH_P_ALL as u16).to_be(),
        sll_ifindex: index,
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    };
    let size = size_of_val(&link) as libc::socklen_t;
    // SAFETY: `link` is a whole `sockaddr_ll` of `size` octets, and outlives the call.
    Errno::result(unsafe { libc::bind(socket.as_raw_fd(), (&raw const link).cast(), size) })?;
    Ok(())
}

/// How many frames came to a packet socket since the last call, and how many of them found no room.
pub(crate) fn take_statistics(socket: &OwnedFd) -> io::Result<libc::tpacket_stats> {
    let mut counts = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
    let mut size = size_of_val(&counts) as libc::socklen_t;
    let (fd, place) = (socket.as_raw_fd(), (&raw mut counts).cast());
    // SAFETY: the kernel writes at most `size` octets to `counts`.
    Errno::result(unsafe {
        libc::getsockopt(fd, libc::SOL_PACKET, libc::PACKET_STATISTICS, place, &mut size)
    })?;
    Ok(counts)
}

fn set<T>(socket: &OwnedFd, option: libc::c_int, value: &T) -> io::Result<()> {
    let (place, size) = (std::ptr::from_ref(value).cast(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the kernel reads at most `size` octets from `value`, which outlives the call.
    Errno::result(unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_PACKET, option, place, size)
    })?;
    Ok(())
}

//! Raw Ethernet through `AF_PACKET`.
//!
//! pnet's own channel gives neither the 802.1Q tag that the kernel strips on receipt nor a ring,
//! so pnet finds the interface and the socket is ours.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockType};
use pnet::datalink::NetworkInterface;
use socket2::{SockFilter, SockRef};
use triptime_wire::ethernet::{Frame, MacAddr, Vlan};

use crate::filter::{self, Test};
use crate::ring::{GEOMETRY, Ring};

/// A frame, lent from the ring.
pub struct Arrival<'a> {
    /// The frame, with its 802.1Q tag restored.
    pub frame: Frame<'a>,
    /// When the kernel saw it, since 1970.
    pub time: Duration,
}

/// A packet socket on one interface.
pub struct Port {
    ring: Ring,
    socket: OwnedFd,
    index: libc::c_int,
    address: MacAddr,
    first_arrival: Cell<Option<Duration>>,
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
        let socket =
            socket::socket(AddressFamily::Packet, SockType::Raw, SockFlag::SOCK_CLOEXEC, None)?;
        set(&socket, libc::PACKET_IGNORE_OUTGOING, &libc::c_int::from(ignore_outgoing))?;
        set(&socket, libc::PACKET_VERSION, &(libc::tpacket_versions::TPACKET_V2 as libc::c_int))?;
        set(&socket, libc::PACKET_RX_RING, &GEOMETRY)?;
        let ring = Ring::map(socket.as_fd())?;
        if !program.is_empty() {
            SockRef::from(&socket).attach_filter(program)?;
        }

        attach(&socket, index)?;
        let address = found.mac.unwrap_or_default();
        Ok(Self { ring, socket, index, address, first_arrival: Cell::new(None) })
    }

    /// The interface's own address.
    pub fn address(&self) -> MacAddr {
        self.address
    }

    /// Has the adapter pass frames for a multicast address.
    pub fn join(&self, group: MacAddr) -> io::Result<()> {
        let mut request = libc::packet_mreq {
            mr_ifindex: self.index,
            mr_type: libc::PACKET_MR_MULTICAST as _,
            mr_alen: 6,
            mr_address: [0; 8],
        };
        request.mr_address[..6].copy_from_slice(&group.octets());
        set(&self.socket, libc::PACKET_ADD_MEMBERSHIP, &request)
    }

    /// Has the adapter pass every frame, for as long as the port is open.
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
        crate::forgive(
            socket::send(self.socket.as_raw_fd(), frame, MsgFlags::empty()).map_err(Into::into),
        )
    }

    /// Lends the next frame to `read`, if one is waiting.
    pub fn receive<R>(&self, read: impl FnOnce(Arrival<'_>) -> R) -> Option<R> {
        self.ring.pop(|header, octets| {
            let mut frame = Frame::decode(octets).ok()?;
            if header.tp_status & libc::TP_STATUS_VLAN_VALID != 0 {
                frame.header.vlan = Some(Vlan(header.tp_vlan_tci));
            }
            let time = Duration::new(header.tp_sec.into(), header.tp_nsec);
            self.first_arrival.update(|first| first.or(Some(time)));
            Some(read(Arrival { frame, time }))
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

    /// How many frames found the ring full since the last call.
    pub fn take_drops(&self) -> io::Result<u64> {
        Ok(take_statistics(&self.socket)?.tp_drops.into())
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

pub(crate) fn find(interface: &str) -> io::Result<NetworkInterface> {
    let found = pnet::datalink::interfaces().into_iter().find(|it| it.name == interface);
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

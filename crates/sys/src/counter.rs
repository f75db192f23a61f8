//! Counting an interface's packets without reading them.

use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;
use std::{fs, io};

use libc::{BPF_ABS, BPF_H, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W};
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType};
use socket2::{SockFilter, SockRef};

use crate::packet::{attach, find, take_statistics};

/// Where fields lie in a frame with IPv4.
const ETHERTYPE: u32 = 12;
const FRAGMENT: u32 = 20;
const DESTINATION: u32 = 30;

/// Which IPv4 packets to count, in either direction.
#[derive(Clone, Copy, Debug)]
pub enum Wanted {
    /// Those to neither of these addresses.
    NotFor([Ipv4Addr; 2]),
    /// Fragments after a datagram's first, to any address but this one.
    LaterFragmentsNotFor(Ipv4Addr),
}

/// A socket with a filter and next to no buffer. The kernel counts what passes, and wakes nobody.
pub struct Counter(OwnedFd);

impl Counter {
    /// Begins to count.
    pub fn open(interface: &str, wanted: Wanted) -> io::Result<Self> {
        let load = |width: u32, at| SockFilter::new((BPF_LD | width | BPF_ABS) as u16, 0, 0, at);
        let jump = |test: u32, value, [if_so, if_not]: [u8; 2]| {
            SockFilter::new((BPF_JMP | test | BPF_K) as u16, if_so, if_not, value)
        };
        let verdict = |keep| SockFilter::new((BPF_RET | BPF_K) as u16, 0, 0, keep);
        // Each jump that fails ends on the last step.
        let [third, fourth, last_address] = match wanted {
            Wanted::NotFor([one, other]) => [
                load(BPF_W, DESTINATION),
                jump(BPF_JEQ, one.into(), [3, 0]),
                jump(BPF_JEQ, other.into(), [1, 0]),
            ],
            Wanted::LaterFragmentsNotFor(own) => [
                load(BPF_H, FRAGMENT),
                jump(BPF_JSET, 0x1fff, [0, 3]),
                jump(BPF_JEQ, own.into(), [1, 0]),
            ],
        };
        let program = [
            load(BPF_H, ETHERTYPE),
            jump(BPF_JEQ, 0x0800, [0, 5]),
            third,
            fourth,
            load(BPF_W, DESTINATION),
            last_address,
            verdict(1),
            verdict(0),
        ];

        let socket =
            socket::socket(AddressFamily::Packet, SockType::Raw, SockFlag::SOCK_CLOEXEC, None)?;
        SockRef::from(&socket).attach_filter(&program)?;
        SockRef::from(&socket).set_recv_buffer_size(0)?;
        attach(&socket, find(interface)?.index.cast_signed())?;
        Ok(Self(socket))
    }

    /// How many there were since the last call.
    pub fn take(&self) -> io::Result<u64> {
        Ok(take_statistics(&self.0)?.tp_packets.into())
    }
}

/// The octets and the frames that an interface has received, then those that it has sent.
pub fn traffic(interface: &str) -> io::Result<[[u64; 2]; 2]> {
    let table = fs::read_to_string("/proc/thread-self/net/dev")?;
    let row =
        table.lines().find_map(|line| line.trim_start().strip_prefix(interface)?.strip_prefix(':'));
    let counts: Vec<u64> =
        row.unwrap_or_default().split_whitespace().filter_map(|it| it.parse().ok()).collect();
    match counts[..] {
        [octets_in, frames_in, _, _, _, _, _, _, octets_out, frames_out, ..] => {
            Ok([[octets_in, frames_in], [octets_out, frames_out]])
        }
        _ => Err(io::Error::other(format!("no counts for {interface}"))),
    }
}

//! Counting an interface's packets without reading them.

use std::os::fd::OwnedFd;
use std::{fs, io};

use nix::sys::socket::{self, AddressFamily, SockFlag, SockType};
use socket2::SockRef;

use crate::filter::{self, Test};
use crate::packet::{attach, find, take_statistics};

/// A socket with a filter and next to no buffer. The kernel counts what passes, and wakes nobody.
pub struct Counter(OwnedFd);

impl Counter {
    /// Begins to count the frames that pass every test.
    pub fn open(interface: &str, tests: &[Test]) -> io::Result<Self> {
        let socket =
            socket::socket(AddressFamily::Packet, SockType::Raw, SockFlag::SOCK_CLOEXEC, None)?;
        SockRef::from(&socket).attach_filter(&filter::all_of(tests, 1))?;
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
        row.unwrap_or_default().split_whitespace().filter_map(|field| field.parse().ok()).collect();
    match counts[..] {
        [octets_in, frames_in, _, _, _, _, _, _, octets_out, frames_out, ..] => {
            Ok([[octets_in, frames_in], [octets_out, frames_out]])
        }
        _ => Err(io::Error::other(format!("no counts for {interface}"))),
    }
}

/// The datagrams that this network namespace's UDP sockets have read, and those that found no room.
pub fn udp() -> io::Result<[u64; 2]> {
    let table = fs::read_to_string("/proc/thread-self/net/snmp")?;
    let mut rows = table.lines().filter(|line| line.starts_with("Udp:")).map(str::split_whitespace);
    let pairs = rows.next().zip(rows.next()).map(|(names, counts)| names.zip(counts));
    let count = |wanted| pairs.clone()?.find(|&(name, _)| name == wanted)?.1.parse().ok();
    count("InDatagrams")
        .zip(count("RcvbufErrors"))
        .map(Into::into)
        .ok_or_else(|| io::Error::other("no counts for UDP"))
}

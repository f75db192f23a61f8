//! A network interface's driver, addresses and offloads.

use std::ffi::CStr;
use std::io;
use std::net::IpAddr;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;

use nix::errno::Errno;

/// The "set" commands of `linux/ethtool.h` for TSO, GSO, GRO, and transmit and receive checksums.
const OFFLOADS: [u32; 5] = [0x1f, 0x24, 0x2c, 0x17, 0x15];
const GET_DRIVER: u32 = 3;

/// Turns off every offload that would let a frame differ from what a wire carries.
pub fn disable_offloads(interface: &str) -> io::Result<()> {
    OFFLOADS
        .into_iter()
        .try_for_each(|command| ask(interface, libc::SIOCETHTOOL, [command, 0]).map(drop))
}

/// The name of its driver, such as `igb` or `veth`.
pub fn driver(interface: &str) -> io::Result<String> {
    let octets: Vec<_> = ask(interface, libc::SIOCETHTOOL, [GET_DRIVER, 0])?[1..9]
        .iter()
        .flat_map(|word| word.to_ne_bytes())
        .collect();
    Ok(CStr::from_bytes_until_nul(&octets).unwrap_or_default().to_string_lossy().into())
}

/// Whether it has been set to stamp all that it sends and receives. That is left to its owner,
/// since a PTP daemon may depend on the setting.
pub fn stamps_everything(interface: &str) -> bool {
    let wanted = [libc::HWTSTAMP_TX_ON, libc::HWTSTAMP_FILTER_ALL];
    ask(interface, libc::SIOCGHWTSTAMP, [0, 0]).is_ok_and(|config| config[1..3] == wanted)
}

/// Its IP addresses. It has none if there is no such interface.
pub fn addresses(interface: &str) -> Vec<IpAddr> {
    crate::packet::find(interface)
        .into_iter()
        .flat_map(|found| found.ips)
        .map(|network| network.ip())
        .collect()
}

/// The longest IP packet that it sends whole.
pub fn mtu(interface: &str) -> io::Result<usize> {
    let (socket, mut request) = (UnixDatagram::unbound()?, request_for(interface));
    // SAFETY: the kernel writes only to `request`, and leaves the MTU in its union.
    unsafe {
        Errno::result(libc::ioctl(socket.as_raw_fd(), libc::SIOCGIFMTU as _, &mut request))?;
        Ok(request.ifr_ifru.ifru_mtu as usize)
    }
}

fn request_for(interface: &str) -> libc::ifreq {
    // SAFETY: `ifreq` is integers and a pointer, for which zero is valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    for (slot, octet) in request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut().zip(interface.bytes()) {
        *slot = octet as libc::c_char;
    }
    request
}

/// Makes a request whose data begins with these words, and returns the data.
fn ask(interface: &str, what: libc::c_ulong, head: [u32; 2]) -> io::Result<[u32; 64]> {
    // Any socket will do: it only names the network namespace.
    let (socket, mut data) = (UnixDatagram::unbound()?, [0; 64]);
    data[..2].copy_from_slice(&head);
    let mut request = request_for(interface);
    request.ifr_ifru.ifru_data = data.as_mut_ptr().cast();
    // SAFETY: of the structures that this file asks for, `ethtool_drvinfo` is the largest, at 196
    // octets. `data` has 256.
    Errno::result(unsafe { libc::ioctl(socket.as_raw_fd(), what as _, &mut request) })?;
    Ok(data)
}

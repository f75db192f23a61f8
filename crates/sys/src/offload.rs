//! Segmentation and checksum offloads of a network interface.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;

use nix::errno::Errno;

/// The "set" commands of `linux/ethtool.h` for TSO, GSO, GRO, and transmit and receive checksums.
const OFFLOADS: [u32; 5] = [0x1f, 0x24, 0x2c, 0x17, 0x15];

/// Turns off every offload that would let a frame differ from what a wire carries.
pub fn disable(interface: &str) -> io::Result<()> {
    // Any socket will do: it only names the network namespace.
    let socket = UnixDatagram::unbound()?;
    for command in OFFLOADS {
        let mut ethtool_value = [command, 0];
        // SAFETY: `ifreq` is integers and a pointer, for which zero is valid.
        let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
        for (slot, octet) in
            request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut().zip(interface.bytes())
        {
            *slot = octet as libc::c_char;
        }
        request.ifr_ifru.ifru_data = ethtool_value.as_mut_ptr().cast();
        // SAFETY: these commands read one `struct ethtool_value`, two `u32`, through `ifru_data`.
        Errno::result(unsafe {
            libc::ioctl(socket.as_raw_fd(), libc::SIOCETHTOOL as _, &mut request)
        })?;
    }
    Ok(())
}

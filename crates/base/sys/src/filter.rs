//! Programs by which the kernel picks a packet socket's frames.

use std::net::Ipv4Addr;

use libc::{BPF_ABS, BPF_B, BPF_H, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W};
use socket2::SockFilter;

/// Something that a frame must pass.
#[derive(Clone, Copy, Debug)]
pub enum Test {
    /// It is being sent, or with `false`, received.
    Leaves(bool),
    /// Its destination is a multicast address.
    ToGroup,
    /// It holds IPv4, as the tests below assume.
    Ipv4,
    /// It is for any address but this.
    NotTo(Ipv4Addr),
    /// It is a fragment, and not its datagram's first.
    LaterFragment,
}

impl Test {
    /// A field's width and place; what it is compared with, and how; and the answer that passes.
    fn parts(self) -> (u32, u32, u32, u32, bool) {
        const PACKET_TYPE: u32 = (libc::SKF_AD_OFF + libc::SKF_AD_PKTTYPE).cast_unsigned();
        match self {
            Self::Leaves(leaves) => {
                (BPF_W, PACKET_TYPE, BPF_JEQ, libc::PACKET_OUTGOING.into(), leaves)
            }
            Self::ToGroup => (BPF_B, 0, BPF_JSET, 1, true),
            Self::Ipv4 => (BPF_H, 12, BPF_JEQ, 0x0800, true),
            Self::NotTo(address) => (BPF_W, 30, BPF_JEQ, address.into(), false),
            Self::LaterFragment => (BPF_H, 20, BPF_JSET, 0x1fff, true),
        }
    }
}

/// Keeps up to `octets` of each frame that passes every test.
pub(crate) fn all_of(tests: &[Test], octets: u32) -> Vec<SockFilter> {
    let step = |code: u32, if_so: bool, if_not: bool, value| {
        SockFilter::new(code as u16, if_so.into(), if_not.into(), value)
    };
    let keep = |octets| step(BPF_RET | BPF_K, false, false, octets);
    let each = tests.iter().flat_map(|test| {
        let (width, at, comparison, value, passes) = test.parts();
        // A frame that passes jumps over the step that drops it.
        [
            step(BPF_LD | width | BPF_ABS, false, false, at),
            step(BPF_JMP | comparison | BPF_K, passes, !passes, value),
            keep(0),
        ]
    });
    each.chain([keep(octets)]).collect()
}

//! The headers that switches put around a mirrored frame, to send it to a distant analyser.

use triptime_framing::ethernet::Vlan;

const ERSPAN_I_OR_II: u16 = 0x88be;
const ERSPAN_III: u16 = 0x22eb;
const BRIDGED_ETHERNET: u16 = 0x6558;
const IPV4: u16 = 0x0800;
const IPV6: u16 = 0x86dd;

const VXLAN_PORT: u16 = 4789;
const GENEVE_PORT: u16 = 6081;
/// The port that HPE's manuals use for encapsulated remote mirroring.
const HP_ERM_PORT: u16 = 7932;
/// MikroTik's mirrors use this protocol.
const TZSP_PORT: u16 = 37008;

/// What is within such a header.
#[derive(Clone, Copy)]
pub(crate) enum Mirrored<'a> {
    /// An Ethernet frame, with the VLAN tag that the switch took off it, if any.
    Frame(&'a [u8], Option<Vlan>),
    /// An IP packet.
    Packet(&'a [u8]),
}

fn word(octets: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*octets.get(offset..)?.first_chunk()?))
}

/// Opens a GRE packet (RFC 2784 and 2890), and ERSPAN within it (draft-foschiano-erspan).
pub(crate) fn in_gre(packet: &[u8]) -> Option<Mirrored<'_>> {
    const CHECKSUM: u16 = 0x8000;
    const KEY: u16 = 0x2000;
    const SEQUENCE: u16 = 0x1000;
    let flags = word(packet, 0)?;
    let optional_words = (flags & (CHECKSUM | KEY | SEQUENCE)).count_ones() as usize;
    let payload = packet.get(4 + 4 * optional_words..)?;
    match word(packet, 2)? {
        // Type I has neither a sequence number nor a header.
        ERSPAN_I_OR_II if flags & SEQUENCE == 0 => Some(Mirrored::Frame(payload, None)),
        ERSPAN_I_OR_II => {
            const TAG_WAS_REMOVED: u16 = 0b10;
            let (vlan, session) = (word(payload, 0)?, word(payload, 2)?);
            let removed = ((session >> 11) & 0b11 == TAG_WAS_REMOVED)
                .then(|| Vlan::new(vlan, (session >> 13) as u8));
            Some(Mirrored::Frame(payload.get(8..)?, removed))
        }
        ERSPAN_III => {
            let flags = word(payload, 10)?;
            let has_platform_header = flags & 1 == 1;
            let inner = payload.get(if has_platform_header { 20 } else { 12 }..)?;
            match (flags >> 10) & 0x1f {
                0 => Some(Mirrored::Frame(inner, None)),
                2 => Some(Mirrored::Packet(inner)),
                _ => None,
            }
        }
        BRIDGED_ETHERNET => Some(Mirrored::Frame(payload, None)),
        IPV4 | IPV6 => Some(Mirrored::Packet(payload)),
        _ => None,
    }
}

/// Opens a UDP datagram, if it goes to the port of a mirror protocol and has that protocol's header.
pub(crate) fn in_udp(port: u16, datagram: &[u8]) -> Option<Mirrored<'_>> {
    let frame = match (port, datagram) {
        (VXLAN_PORT, [flags, ..]) if flags & 0x08 != 0 => datagram.get(8..),
        (GENEVE_PORT, [option_words @ ..0x40, _, 0x65, 0x58, ..]) => {
            datagram.get(8 + 4 * usize::from(*option_words)..)
        }
        (HP_ERM_PORT, _) => datagram.get(12..),
        // Version 1, a received or a sent frame, and Ethernet.
        (TZSP_PORT, [1, 0 | 1, 0, 1, fields @ ..]) => after_tzsp_fields(fields),
        _ => None,
    };
    Some(Mirrored::Frame(frame?, None))
}

fn after_tzsp_fields(mut fields: &[u8]) -> Option<&[u8]> {
    const PADDING: u8 = 0;
    const END: u8 = 1;
    loop {
        fields = match fields {
            [END, frame @ ..] => return Some(frame),
            [PADDING, rest @ ..] => rest,
            [_, length, rest @ ..] => rest.get(usize::from(*length)..)?,
            _ => return None,
        };
    }
}

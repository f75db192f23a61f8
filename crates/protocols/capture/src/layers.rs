//! From a frame to what it carries, through its link layer, its tags, mirrors' headers and IP.

use std::net::SocketAddr;

use etherparse::{IpNumber, LaxIpSlice, TcpSlice, UdpSlice};
use pcap_file::DataLink;
use triptime_framing::ethernet::{self, Vlan};
use triptime_wire::envelope::Envelope;

use crate::fate::{Fate, Kind};
use crate::file::Captured;
use crate::fragments::Fragments;
use crate::mirrors::{self, Mirrored};
use crate::redundancy::Mark;
use crate::sighting::{Address, Sighting};
use crate::{Error, Result};

const ADDRESSES: usize = 12;
const ETHERNET_HEADER: usize = ADDRESSES + 2;
const PREAMBLE: usize = 8;
const CHECK_SEQUENCE: usize = 4;
const IPV4: u16 = 0x0800;
const IPV6: u16 = 0x86dd;
/// A mirror of a mirror is rare, and none goes deeper.
const MOST_MIRRORS: usize = 4;
const TOO_SHORT: &str = "it is shorter than its link layer's header";

/// What may belong to a stream.
pub(crate) enum Cargo<'a> {
    /// GOOSE or SV, from the Ethertype on.
    Frame(&'a [u8]),
    /// A UDP datagram's payload.
    Datagram(&'a [u8]),
    Segment(Segment<'a>),
}

pub(crate) struct Segment<'a> {
    /// Its source and its destination.
    pub(crate) ends: [SocketAddr; 2],
    pub(crate) tcp: TcpSlice<'a>,
    /// The capture has only the start of it.
    pub(crate) is_cut: bool,
}

/// Opens a frame's layers, and gives what they carry to `take`.
pub(crate) fn open(
    frame: &Captured<'_>,
    fragments: &mut Fragments,
    take: impl FnMut(&Sighting, Cargo<'_>) -> Result<Fate>,
) -> Result<Fate> {
    let sighting = Sighting { frame: frame.number, time: frame.time, ..Sighting::default() };
    let not_captured = frame.length - frame.octets.len();
    Layers { fragments, take, sighting, not_captured, mirrors: 0 }
        .link(frame.link.into(), frame.octets)
}

/// One frame, while it is being opened.
struct Layers<'a, Take> {
    fragments: &'a mut Fragments,
    take: Take,
    sighting: Sighting,
    /// The octets at the frame's end that the capture left out.
    not_captured: usize,
    /// How many mirrors' headers have been opened.
    mirrors: usize,
}

impl<Take: FnMut(&Sighting, Cargo<'_>) -> Result<Fate>> Layers<'_, Take> {
    fn link(&mut self, link: u32, octets: &[u8]) -> Result<Fate> {
        /// What some systems write for `DataLink::RAW`.
        const OLD_RAW: [u32; 2] = [12, 14];
        const LINUX_SLL2: u32 = 276;
        const ETHERNET_WITH_PREAMBLE: u32 = 274;
        /// The header that a Hilscher netANALYZER puts before each frame.
        const ANALYZER_HEADER: usize = 4;
        let after =
            |header: usize| octets.get(header..).ok_or_else(|| Error::Malformed(TOO_SHORT.into()));
        match DataLink::from(link) {
            DataLink::ETHERNET => self.ethernet(octets),
            DataLink::NETANALYZER => self.ethernet(after(ANALYZER_HEADER)?),
            DataLink::NETANALYZER_TRANSPARENT => self.ethernet(after(ANALYZER_HEADER + PREAMBLE)?),
            _ if link == ETHERNET_WITH_PREAMBLE => self.ethernet(after(PREAMBLE)?),
            DataLink::LINUX_SLL => {
                self.sighting.ends = [hardware_address(octets, 6), Address::Unknown];
                self.body(after(14)?)
            }
            // This header puts its Ethertype first.
            _ if link == LINUX_SLL2 => {
                let payload = after(20)?;
                self.sighting.ends = [hardware_address(octets, 12), Address::Unknown];
                self.body(&[&octets[..2], payload].concat())
            }
            DataLink::NULL | DataLink::LOOP => self.bare_packet(after(4)?),
            DataLink::RAW | DataLink::IPV4 | DataLink::IPV6 => self.bare_packet(octets),
            _ if OLD_RAW.contains(&link) => self.bare_packet(octets),
            _ => Ok(Fate::PassedOver(Kind::LinkType(link))),
        }
    }

    fn ethernet(&mut self, frame: &[u8]) -> Result<Fate> {
        if frame.len() < ETHERNET_HEADER {
            return Err(Error::Malformed(TOO_SHORT.into()));
        }
        self.sighting.ends = [hardware_address(frame, 6), hardware_address(frame, 0)];
        self.body(&without_check_sequence(frame)[ADDRESSES..])
    }

    /// Opens what follows a frame's addresses.
    fn body(&mut self, mut body: &[u8]) -> Result<Fate> {
        let sighting = &mut self.sighting;
        sighting.octets += ADDRESSES + body.len() + self.not_captured;
        while let Some(length) = ethernet::tag_len(body) {
            match Mark::of_hsr_tag(body) {
                Some(mark) => sighting.redundancy = Some(mark),
                None => {
                    sighting.outer_vlan =
                        sighting.vlan.replace(Vlan(u16::from_be_bytes([body[2], body[3]])))
                }
            }
            body = &body[length..];
        }
        let (ethertype, payload) =
            body.split_first_chunk().ok_or_else(|| Error::Malformed(TOO_SHORT.into()))?;
        sighting.redundancy = sighting.redundancy.or_else(|| Mark::of_prp_trailer(payload));
        match u16::from_be_bytes(*ethertype) {
            _ if Envelope::stream_of(body).is_some() => {
                (self.take)(&self.sighting, Cargo::Frame(body))
            }
            IPV4 | IPV6 => self.packet(payload),
            other => Ok(Fate::PassedOver(Kind::Ethertype(other))),
        }
    }

    /// Opens an IP packet that was captured without a frame.
    fn bare_packet(&mut self, packet: &[u8]) -> Result<Fate> {
        self.sighting.octets = ETHERNET_HEADER + packet.len() + self.not_captured;
        self.packet(packet)
    }

    fn packet(&mut self, packet: &[u8]) -> Result<Fate> {
        let Ok((ip, _)) = LaxIpSlice::from_slice(packet) else {
            return Ok(Fate::named("damaged IP"));
        };
        let whole;
        let mut payload = ip.payload().payload;
        if ip.payload().fragmented {
            let lan = self.sighting.redundancy.map(|mark| mark.lan);
            let Some(datagram) = self.fragments.add(&ip, lan, self.sighting.time) else {
                return Ok(Fate::named("IP fragment that completes no datagram"));
            };
            whole = datagram;
            self.sighting.octets =
                (self.sighting.octets + whole.len()).saturating_sub(payload.len());
            self.sighting.was_fragmented = true;
            payload = &whole;
        }
        let (source, destination) = (ip.source_addr(), ip.destination_addr());
        let protocol = ip.payload().ip_number;
        if protocol == IpNumber::UDP
            && let Ok(udp) = UdpSlice::from_slice_lax(payload)
        {
            if let Some(mirrored) = mirrors::in_udp(udp.destination_port(), udp.payload()) {
                return self.mirrored(mirrored);
            }
            let destination = SocketAddr::new(destination, udp.destination_port());
            self.sighting.ends = [Address::Host(source), Address::Port(destination)];
            (self.take)(&self.sighting, Cargo::Datagram(udp.payload()))
        } else if protocol == IpNumber::TCP
            && let Ok(tcp) = TcpSlice::from_slice(payload)
        {
            let ends = [(source, tcp.source_port()), (destination, tcp.destination_port())]
                .map(Into::into);
            (self.take)(
                &self.sighting,
                Cargo::Segment(Segment { ends, tcp, is_cut: ip.payload().incomplete }),
            )
        } else if protocol == IpNumber::GRE
            && let Some(mirrored) = mirrors::in_gre(payload)
        {
            self.mirrored(mirrored)
        } else {
            Ok(Fate::PassedOver(Kind::IpProtocol(protocol.0)))
        }
    }

    /// Starts again with what a mirror carries. The layers around it are the mirror's own.
    fn mirrored(&mut self, mirrored: Mirrored<'_>) -> Result<Fate> {
        const VLAN_TAG: usize = 4;
        self.mirrors += 1;
        if self.mirrors > MOST_MIRRORS {
            return Err(Error::Malformed(format!("it is within more than {MOST_MIRRORS} tunnels")));
        }
        let Sighting { frame, time, redundancy, .. } = self.sighting;
        self.sighting = Sighting { frame, time, redundancy, ..Sighting::default() };
        match mirrored {
            Mirrored::Packet(packet) => self.bare_packet(packet),
            Mirrored::Frame(frame, removed_tag) => {
                let is_untagged = frame.get(ADDRESSES..).and_then(ethernet::outer_tag).is_none();
                self.sighting.vlan = removed_tag.filter(|_| is_untagged);
                self.sighting.octets = self.sighting.vlan.map_or(0, |_| VLAN_TAG);
                self.ethernet(frame)
            }
        }
    }
}

fn hardware_address(header: &[u8], offset: usize) -> Address {
    let octets = header.get(offset..).and_then(<[_]>::first_chunk::<6>);
    octets.map_or(Address::Unknown, |&octets| Address::Hardware(octets.into()))
}

/// Taps and mirrors often keep the check sequence, and the file does not say so.
fn without_check_sequence(frame: &[u8]) -> &[u8] {
    const IPV6_HEADER: usize = 40;
    let body = &frame[ADDRESSES..];
    let body = &body[ethernet::tags_len(body)..];
    let payload_len = match *body {
        [0x88, 0xb8 | 0xba, _, _, high, low, ..] | [0x08, 0x00, _, _, high, low, ..] => {
            usize::from(u16::from_be_bytes([high, low]))
        }
        [0x86, 0xdd, _, _, _, _, high, low, ..] => {
            IPV6_HEADER + usize::from(u16::from_be_bytes([high, low]))
        }
        _ => return frame,
    };
    let has_room = body.len() >= 2 + payload_len.max(4) + CHECK_SEQUENCE;
    match frame.split_last_chunk() {
        Some((covered, check))
            if has_room && crc32fast::hash(covered) == u32::from_le_bytes(*check) =>
        {
            covered
        }
        _ => frame,
    }
}

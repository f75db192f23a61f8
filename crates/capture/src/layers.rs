//! From a frame to what it carries, through its link layer, its tags and IP fragments.

use std::collections::VecDeque;
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use etherparse::defrag::IpDefragBuf;
use etherparse::{IpNumber, Ipv6ExtensionSlice, LaxIpSlice, TcpSlice, UdpSlice};
use pcap_file::DataLink;
use triptime_wire::envelope::Envelope;
use triptime_wire::ethernet::{self, MacAddr, Vlan};

use crate::file::Captured;

/// Each takes up to 64 kB. The oldest is given up for a new one.
const MOST_UNFINISHED: usize = 128;
/// A sender of 4000 datagrams a second uses an identification again after 16 s.
const FRAGMENTS_LAST: Duration = Duration::from_secs(2);
const IP: [[u8; 2]; 2] = [[0x08, 0x00], [0x86, 0xdd]];

/// One end of a frame or a datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Address {
    /// A cooked capture does not say.
    Unknown,
    Hardware(MacAddr),
    Host(IpAddr),
    Port(SocketAddr),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => Ok(()),
            Self::Hardware(it) => f.write_str(&ethernet::spell(*it)),
            Self::Host(it) => it.fmt(f),
            Self::Port(it) => it.fmt(f),
        }
    }
}

/// Where and when something was seen.
#[derive(Clone, Copy)]
pub(crate) struct Sighting {
    pub(crate) frame: u64,
    pub(crate) time: Duration,
    /// From and to.
    pub(crate) ends: [Address; 2],
    pub(crate) vlan: Option<Vlan>,
    /// As an Ethernet frame, or as one that could have held all fragments.
    pub(crate) octets: usize,
    pub(crate) was_fragmented: bool,
}

pub(crate) enum Cargo<'a> {
    /// GOOSE or SV, from the Ethertype on.
    Frame(&'a [u8]),
    Datagram(&'a [u8]),
    Segment(Segment<'a>),
}

pub(crate) struct Segment<'a> {
    pub(crate) ends: [SocketAddr; 2],
    pub(crate) tcp: TcpSlice<'a>,
    /// The capture has only the start of it.
    pub(crate) is_cut: bool,
}

#[derive(Default)]
pub(crate) struct Layers {
    unfinished: VecDeque<Unfinished>,
    given_up: u64,
}

struct Unfinished {
    /// Its ends and identification.
    name: ([IpAddr; 2], u32),
    last_seen: Duration,
    pieces: IpDefragBuf,
}

impl Layers {
    pub(crate) fn incomplete(&self) -> u64 {
        self.given_up + self.unfinished.len() as u64
    }

    /// Anything that is none of IEC 61850's is passed over.
    pub(crate) fn open(
        &mut self,
        frame: &Captured<'_>,
        take: impl FnOnce(Sighting, Cargo<'_>) -> Result<()>,
    ) -> Result<()> {
        let octets = frame.octets;
        let hardware = |at: usize| {
            let found = octets.get(at..).and_then(<[_]>::first_chunk::<6>);
            found.map_or(Address::Unknown, |&it| Address::Hardware(it.into()))
        };
        // The second cooked header puts its Ethertype first.
        let reordered;
        let (ends, body, header) = match frame.link {
            DataLink::ETHERNET => ([hardware(6), hardware(0)], octets.get(12..), 14),
            DataLink::LINUX_SLL => ([hardware(6), Address::Unknown], octets.get(14..), 16),
            link if u32::from(link) == 276 => {
                reordered = octets.get(20..).map(|rest| [&octets[..2], rest].concat());
                ([hardware(12), Address::Unknown], reordered.as_deref(), 20)
            }
            other => bail!("its link type, {other:?}, is neither Ethernet nor Linux cooked"),
        };
        let body = body.context("it is shorter than its link layer's header")?;
        let vlan = ethernet::outer_tag(body);
        let length = frame.length.max(octets.len()) - (header - 14);
        let mut sighting = Sighting {
            frame: frame.number,
            time: frame.time,
            ends,
            vlan,
            octets: length,
            was_fragmented: false,
        };
        let body = &body[ethernet::tags_len(body)..];
        if Envelope::stream_of(body).is_some() {
            return take(sighting, Cargo::Frame(body));
        }
        let packet = body.split_first_chunk().filter(|(kind, _)| IP.contains(kind));
        let Some(Ok((ip, _))) = packet.map(|(_, packet)| LaxIpSlice::from_slice(packet)) else {
            return Ok(());
        };
        let (hosts, whole) =
            ([ip.source_addr(), ip.destination_addr()], self.reassemble(&ip, frame.time));
        let payload = match &whole {
            Some(whole) => {
                sighting.octets =
                    length.saturating_add(whole.len()).saturating_sub(ip.payload().payload.len());
                sighting.was_fragmented = true;
                whole
            }
            None if ip.payload().fragmented => return Ok(()),
            None => ip.payload().payload,
        };
        match ip.payload().ip_number {
            IpNumber::UDP => UdpSlice::from_slice_lax(payload).map_or(Ok(()), |udp| {
                let to = SocketAddr::new(hosts[1], udp.destination_port());
                sighting.ends = [Address::Host(hosts[0]), Address::Port(to)];
                take(sighting, Cargo::Datagram(udp.payload()))
            }),
            IpNumber::TCP => TcpSlice::from_slice(payload).map_or(Ok(()), |tcp| {
                let ends = [(hosts[0], tcp.source_port()), (hosts[1], tcp.destination_port())];
                take(
                    sighting,
                    Cargo::Segment(Segment {
                        ends: ends.map(Into::into),
                        tcp,
                        is_cut: ip.payload().incomplete,
                    }),
                )
            }),
            _ => Ok(()),
        }
    }

    /// The datagram that this fragment completes, if it is one and does.
    fn reassemble(&mut self, ip: &LaxIpSlice<'_>, time: Duration) -> Option<Vec<u8>> {
        let payload = Some(ip.payload()).filter(|it| it.fragmented)?;
        let (identification, offset, has_more) = match ip {
            LaxIpSlice::Ipv4(it) => (
                it.header().identification().into(),
                it.header().fragments_offset(),
                it.header().more_fragments(),
            ),
            LaxIpSlice::Ipv6(it) => {
                it.extensions().clone().into_iter().find_map(|it| match it {
                    Ipv6ExtensionSlice::Fragment(it) => {
                        Some((it.identification(), it.fragment_offset(), it.more_fragments()))
                    }
                    _ => None,
                })?
            }
        };
        let name = ([ip.source_addr(), ip.destination_addr()], identification);
        let known = self
            .unfinished
            .iter()
            .rposition(|it| it.name == name && it.last_seen.abs_diff(time) < FRAGMENTS_LAST)
            .and_then(|it| self.unfinished.remove(it));
        let mut pieces = known.map_or_else(
            || IpDefragBuf::new(payload.ip_number, Vec::new(), Vec::new()),
            |it| it.pieces,
        );
        if pieces.add(offset, has_more, payload.payload).is_ok() && pieces.is_complete() {
            return Some(pieces.take_bufs().0);
        }
        self.unfinished.push_back(Unfinished { name, last_seen: time, pieces });
        if self.unfinished.len() > MOST_UNFINISHED {
            self.unfinished.pop_front();
            self.given_up += 1;
        }
        None
    }
}

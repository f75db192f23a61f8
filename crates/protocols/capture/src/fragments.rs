//! Puts IP fragments together.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

use etherparse::defrag::IpDefragBuf;
use etherparse::{Ipv6ExtensionSlice, LaxIpSlice};

use crate::redundancy::Lan;

/// Each takes up to 64 kB. The oldest is given up for a new one.
const MOST_UNFINISHED: usize = 128;
/// A sender of 4000 datagrams a second uses an identification again after 16 s.
const FRAGMENTS_LAST: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Fragments {
    unfinished: VecDeque<Unfinished>,
    given_up: u64,
}

struct Unfinished {
    /// Its ends and its identification. Each LAN of a redundant network has its own copy.
    name: ([IpAddr; 2], u32, Option<Lan>),
    last_seen: Duration,
    pieces: IpDefragBuf,
}

impl Fragments {
    /// How many datagrams lack a fragment.
    pub(crate) fn incomplete(&self) -> u64 {
        self.given_up + self.unfinished.len() as u64
    }

    /// Takes a fragment, and returns the payload of the datagram that it completes, if it does.
    pub(crate) fn add(
        &mut self,
        ip: &LaxIpSlice<'_>,
        lan: Option<Lan>,
        time: Duration,
    ) -> Option<Vec<u8>> {
        let (identification, offset, has_more) = match ip {
            LaxIpSlice::Ipv4(packet) => {
                let header = packet.header();
                (header.identification().into(), header.fragments_offset(), header.more_fragments())
            }
            LaxIpSlice::Ipv6(packet) => {
                packet.extensions().clone().into_iter().find_map(|extension| match extension {
                    Ipv6ExtensionSlice::Fragment(header) => Some((
                        header.identification(),
                        header.fragment_offset(),
                        header.more_fragments(),
                    )),
                    _ => None,
                })?
            }
        };
        let name = ([ip.source_addr(), ip.destination_addr()], identification, lan);
        let is_its = |datagram: &Unfinished| {
            datagram.name == name && datagram.last_seen.abs_diff(time) < FRAGMENTS_LAST
        };
        let known = self
            .unfinished
            .iter()
            .rposition(is_its)
            .and_then(|place| self.unfinished.remove(place));
        let mut pieces = known.map_or_else(
            || IpDefragBuf::new(ip.payload().ip_number, Vec::new(), Vec::new()),
            |datagram| datagram.pieces,
        );
        if pieces.add(offset, has_more, ip.payload().payload).is_ok() && pieces.is_complete() {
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

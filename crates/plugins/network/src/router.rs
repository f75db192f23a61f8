//! A router. Its kernel forwards unicast; multicast is forwarded here, to its other side, whether or
//! not anyone has joined.

use std::ops::Range;

use pnet::packet::MutablePacket;
use pnet::packet::ethernet::{EtherTypes, MutableEthernetPacket};
use pnet::packet::ipv4::{self, MutableIpv4Packet};
use pnet::packet::ipv6::MutableIpv6Packet;
use serde_json::json;
use triptime_framing::ethernet::{MAX_FRAME, MacAddr};
use triptime_measure::{Clock, Instant};
use triptime_plugin::{
    Details, ElementBlock, ElementPlan, ElementReport, ElementSetup, Evidence, Forwarder, HostRole,
    Interest, Key, Kind, Objection, Params, PathElement, Result, Secrets, Site,
};
use triptime_sys::ports::Ports;

const ROUTERS: Key = Key::new(
    "routers",
    Kind::Integer(0, 8),
    "How many routers lie in a row before the subscriber. Only IP crosses them",
)
.or("0");

/// A chain of routers.
pub struct Router;

impl PathElement for Router {
    fn name(&self) -> &'static str {
        "router"
    }

    fn keys(&self) -> Vec<Key> {
        vec![ROUTERS]
    }

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<ElementPlan, Objection> {
        params.fill_defaults(&[ROUTERS]);
        Ok(ElementPlan {
            hosts: vec![HostRole::Router; params.get(&ROUTERS)?],
            ..ElementPlan::default()
        })
    }

    fn open(&self, _: &ElementSetup, site: &mut Site) -> Result<Box<dyn Forwarder>> {
        let ports = Ports::open([site.interface(0)?, site.interface(1)?])?;
        ports.directions().iter().try_for_each(|(from, _)| from.keep_to_multicast())?;
        Ok(Box::new(Routing { ports, frame: Vec::with_capacity(MAX_FRAME), counts: [0; 3] }))
    }
}

/// What becomes of a multicast packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Forwarded,
    Expired,
    /// Its group is for one link only, as are the reports of a host that joins.
    LinkLocal,
}

/// Readies a frame for the next link, which it leaves from `source`. `None` unless it holds IP
/// multicast.
fn route(frame: &mut [u8], source: MacAddr) -> Option<Fate> {
    let judge = |is_local, ttl| match (is_local, ttl) {
        (true, _) => Fate::LinkLocal,
        (false, ..=1u8) => Fate::Expired,
        (false, _) => Fate::Forwarded,
    };
    let mut ethernet = MutableEthernetPacket::new(frame)?;
    ethernet.set_source(source);
    match ethernet.get_ethertype() {
        EtherTypes::Ipv4 => {
            let mut packet = MutableIpv4Packet::new(ethernet.payload_mut())?;
            let (group, ttl) = (packet.get_destination(), packet.get_ttl());
            packet.set_ttl(ttl.saturating_sub(1));
            packet.set_checksum(ipv4::checksum(&packet.to_immutable()));
            group.is_multicast().then(|| judge(group.octets()[..3] == [224, 0, 0], ttl))
        }
        EtherTypes::Ipv6 => {
            let mut packet = MutableIpv6Packet::new(ethernet.payload_mut())?;
            let (group, hops) = (packet.get_destination(), packet.get_hop_limit());
            packet.set_hop_limit(hops.saturating_sub(1));
            group.is_multicast().then(|| judge(group.segments()[0] & 0xf <= 2, hops))
        }
        _ => None,
    }
}

struct Routing {
    ports: Ports,
    frame: Vec<u8>,
    /// By [`Fate`].
    counts: [u64; 3],
}

impl Forwarder for Routing {
    fn begin(&mut self, _: ElementBlock, _: &dyn Clock) -> Result<()> {
        self.counts = [0; 3];
        Ok(self.ports.take_drops().map(drop)?)
    }

    fn poll(&mut self, _: &dyn Clock) -> Result<bool> {
        let mut has_worked = false;
        for (from, to) in self.ports.directions() {
            self.frame.clear();
            has_worked |= from.receive(|arrival| arrival.encode(&mut self.frame)).is_some();
            let Some(fate) = route(&mut self.frame, to.address()) else { continue };
            self.counts[fate as usize] += 1;
            if fate == Fate::Forwarded {
                to.send(&self.frame)?;
            }
        }
        Ok(has_worked)
    }

    fn wanted_since(&mut self, clock: &dyn Clock) -> Option<Instant> {
        self.ports.take_first_arrival(clock)
    }

    fn interest(&self) -> Interest<'_> {
        Interest { readable: Some(self.ports.readable()), timer: None }
    }

    fn end(&mut self, _: Range<Instant>, _: bool) -> Result<ElementReport> {
        let [forwarded, expired, link_local] = self.counts;
        let counts = Details::from_iter([
            ("multicast_forwarded".into(), json!(forwarded)),
            ("ttl_expired".into(), json!(expired)),
        ]);
        let last_error = (forwarded == 0 && link_local > 1)
            .then(|| "a link-local group crosses no router".into());
        let evidence = Evidence { last_error, ..Evidence::default() };
        Ok(ElementReport {
            own_drops: self.ports.take_drops()?,
            counts,
            evidence,
            ..ElementReport::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;

    use super::*;

    const OWN: MacAddr = MacAddr(2, 0, 0, 0, 0, 9);

    /// The fate of an empty packet, and the TTL that it leaves with.
    fn fate(destination: &str, ttl: u8) -> Option<(Fate, u8)> {
        let (header, ttl_at) = match destination.parse().unwrap() {
            IpAddr::V4(to) => (
                [&[8, 0, 0x45, 0, 0, 20, 0, 0, 0, 0, ttl, 17, 0, 0, 0, 0, 0, 0][..], &to.octets()]
                    .concat(),
                22,
            ),
            IpAddr::V6(to) => (
                [&[0x86, 0xdd, 0x60, 0, 0, 0, 0, 0, 17, ttl][..], &[0; 16], &to.octets()].concat(),
                21,
            ),
        };
        let mut frame = [&[1; 12][..], &header].concat();
        let fate = route(&mut frame, OWN)?;
        assert_eq!(frame[6..12], OWN.octets());
        Some((fate, frame[ttl_at]))
    }

    #[test]
    fn multicast_loses_one_hop_and_stops_when_none_is_left() {
        for group in ["239.192.0.1", "224.0.1.4", "ff15::1"] {
            assert_eq!(fate(group, 2), Some((Fate::Forwarded, 1)));
            assert_eq!([1, 0].map(|ttl| fate(group, ttl)), [Some((Fate::Expired, 0)); 2]);
        }
    }

    #[test]
    fn link_local_groups_and_unicast_are_left_alone() {
        assert_eq!(
            ["224.0.0.22", "ff02::16"].map(|group| fate(group, 9)),
            [Some((Fate::LinkLocal, 8)); 2]
        );
        assert_eq!(["198.18.0.2", "2001:2::2"].map(|host| fate(host, 9)), [None; 2]);
    }
}

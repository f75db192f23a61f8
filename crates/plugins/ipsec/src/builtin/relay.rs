//! A gateway's forwarding: packets in from one side, packets out.

use std::net::Ipv4Addr;

use pnet::ipnetwork::Ipv4Network;
use pnet::packet::ipv4::{Ipv4Flags, Ipv4Packet};
use serde_json::json;
use triptime_framing::ethernet::MTU;
use triptime_measure::Refusal;
use triptime_plugin::{Details, Error, Result};

use super::bundle::{Bundle, encapsulation, spi_of};
use super::ip::{self, Reassembly};
use crate::association::{Schedule, accepted};
use crate::engine::{Account, Place, Refusals};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Site,
    Tunnel,
}

/// Takes a packet, in parts, for one side.
pub(super) type Send<'a> = &'a mut dyn FnMut(Side, &[&[u8]]) -> Result<()>;

pub(super) struct Associations {
    schedule: Schedule,
    pub(super) outbound: Bundle,
    pub(super) inbound: Vec<Bundle>,
}

#[derive(Default)]
struct Counts {
    sealed: u64,
    opened: u64,
    too_big: u64,
    /// Malformed, unprotected, or not between the two sites.
    discarded: u64,
    refusals: Refusals,
}

pub(super) struct Relay {
    position: usize,
    inside: Ipv4Addr,
    gateways: [Ipv4Addr; 2],
    subnets: [Ipv4Network; 2],
    /// `None` in the clear.
    pub(super) associations: Option<Associations>,
    pub(super) mtu: usize,
    /// The highest that an authentic packet has had.
    pub(super) latest_spi: u32,
    inner: Vec<u8>,
    outer: Vec<u8>,
    reassembly: Reassembly,
    counts: Counts,
}

impl Relay {
    pub(super) fn new(
        place: &Place,
        schedule: Option<Schedule>,
        mtu: Option<usize>,
    ) -> Result<Self> {
        let mtu = mtu
            .or(schedule.as_ref().map(|schedule| encapsulation(&schedule.proposal).mtu))
            .unwrap_or(MTU);
        let associations = schedule.map(|schedule| {
            Ok::<_, Error>(Associations {
                outbound: Bundle::new(&schedule, place.position, 0, true)?,
                inbound: Vec::new(),
                schedule,
            })
        });
        let [own, other] = place.subnets.map(|(address, length)| Ipv4Network::new(address, length));
        let mut this = Self {
            position: place.position,
            inside: place.inside,
            gateways: place.gateways,
            subnets: [own?, other?],
            associations: associations.transpose()?,
            mtu,
            latest_spi: 0,
            inner: Vec::with_capacity(MTU),
            outer: Vec::with_capacity(2 * MTU),
            reassembly: Reassembly::new(),
            counts: Counts::default(),
        };
        this.rekey(0)?;
        Ok(this)
    }

    pub(super) fn rekey(&mut self, generation: u32) -> Result<()> {
        let Some(Associations { schedule, outbound, inbound }) = &mut self.associations else {
            return Ok(());
        };
        let peer = self.position ^ 1;
        inbound.retain(|bundle| {
            accepted(generation).any(|wanted| schedule.spi(peer, wanted) == bundle.spi)
        });
        for wanted in accepted(generation) {
            if inbound.iter().all(|bundle| bundle.spi != schedule.spi(peer, wanted)) {
                inbound.push(Bundle::new(schedule, peer, wanted, false)?);
            }
        }
        // Never the same one again, which would begin its nonces again.
        if schedule.spi(self.position, generation) > outbound.spi {
            *outbound = Bundle::new(schedule, self.position, generation, true)?;
        }
        Ok(())
    }

    pub(super) fn take(&mut self, from: Side, packet: &[u8], send: Send<'_>) -> Result<()> {
        let Some((header, packet)) = ip::parse(packet) else { return Ok(()) };
        let (Some(associations), Side::Tunnel) = (&mut self.associations, from) else {
            return self.forward(from, (header, packet), send);
        };
        if [header.get_destination(), header.get_source()] != self.gateways {
            self.counts.discarded += 1;
            return Ok(());
        }
        let Some(outer) = self.reassembly.add((header, packet)) else { return Ok(()) };
        let spi = spi_of(outer).ok_or(Refusal::Unsigned);
        let bundle = spi.and_then(|spi| {
            associations
                .inbound
                .iter_mut()
                .rfind(|bundle| bundle.spi == spi)
                .ok_or(Refusal::UnknownKey)
        });
        let inner = bundle.and_then(|bundle| bundle.open(outer)).and_then(|inner| {
            let is_ours = ip::parse(inner)
                .is_some_and(|(header, _)| is_between(&header, self.subnets[1], self.subnets[0]));
            if is_ours && ip::hop(inner) { Ok(inner) } else { Err(Refusal::Malformed) }
        });
        let count = match inner {
            Ok(inner) => {
                send(Side::Site, &[inner])?;
                self.latest_spi = self.latest_spi.max(spi.unwrap_or(0));
                &mut self.counts.opened
            }
            Err(Refusal::BadTag) => &mut self.counts.refusals.altered,
            Err(Refusal::Stale) => &mut self.counts.refusals.replayed,
            Err(Refusal::UnknownKey) => &mut self.counts.refusals.unknown,
            _ => &mut self.counts.discarded,
        };
        *count += 1;
        Ok(())
    }

    pub(super) fn account(&self) -> Account {
        let Counts { sealed, opened, too_big, discarded, refusals } = self.counts;
        let mut evidence = Details::from_iter([
            ("mtu".into(), json!(self.mtu)),
            ("discarded".into(), json!(discarded)),
        ]);
        if let Some(Associations { schedule, outbound, .. }) = &self.associations {
            let more = json!({ "proposal": schedule.proposal.to_string(), "spi": outbound.spi, "sealed": sealed, "opened": opened, "too_big": too_big });
            evidence.extend(more.as_object().cloned().unwrap_or_default());
        }
        Account { refusals, evidence, ..Account::default() }
    }

    /// For a packet that is in the clear as it comes.
    fn forward(
        &mut self,
        from: Side,
        (header, packet): (Ipv4Packet<'_>, &[u8]),
        send: Send<'_>,
    ) -> Result<()> {
        packet.clone_into(&mut self.inner);
        if !is_between(&header, self.subnets[from as usize], self.subnets[1 - from as usize])
            || !ip::hop(&mut self.inner)
        {
            self.counts.discarded += 1;
            return Ok(());
        }
        let Some(Associations { outbound, .. }) = &mut self.associations else {
            return send(
                if from == Side::Site { Side::Tunnel } else { Side::Site },
                &[&self.inner],
            );
        };
        // As Linux does: tell the sender if it forbids fragments, and otherwise cut the outer packet.
        if packet.len() > self.mtu && header.get_flags() & Ipv4Flags::DontFragment != 0 {
            self.counts.too_big += 1;
            ip::too_big(&mut self.outer, self.inside, (header, packet), self.mtu);
            return send(Side::Site, &[&self.outer]);
        }
        self.counts.sealed += 1;
        // A raw socket replaces an identification of 0, which AH covers.
        outbound.seal(
            &mut self.outer,
            &self.inner,
            self.gateways,
            (self.counts.sealed % 0xffff) as u16 + 1,
        )?;
        ip::fragment(&self.outer, |parts| send(Side::Tunnel, parts))
    }
}

fn is_between(packet: &Ipv4Packet<'_>, from: Ipv4Network, to: Ipv4Network) -> bool {
    from.contains(packet.get_source()) && to.contains(packet.get_destination())
}

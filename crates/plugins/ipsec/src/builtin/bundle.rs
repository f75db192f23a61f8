//! A generation's associations in one direction: ESP, AH, or AH around ESP.

use std::net::Ipv4Addr;

use pnet::packet::ip::IpNextHeaderProtocols::{Ah as AH, Esp as ESP};
use pnet::packet::ipv4::Ipv4Packet;
use triptime_framing::ethernet::MTU;
use triptime_measure::Refusal;
use triptime_plugin::{Encapsulation, Error, Result};

use super::ah::{self, AhAssociation};
use super::esp::{EspAssociation, Sizes};
use super::ip::{self, HEADER, IN_IP};
use crate::association::Schedule;
use crate::proposal::Proposal;

/// What a proposal puts around each packet. Its MTU is that of the longest which then fits a frame.
pub(crate) fn encapsulation(proposal: &Proposal) -> Encapsulation {
    let esp = proposal.esp.map_or(Encapsulation::adding(0), |esp| Sizes::of(esp).encapsulation());
    let all =
        Encapsulation { header: HEADER + proposal.ah.map_or(0, ah::size) + esp.header, ..esp };
    Encapsulation { mtu: (0..=MTU).rfind(|&inner| all.around(inner) <= MTU).unwrap_or(0), ..all }
}

/// The SPI of an outer packet.
pub(super) fn spi_of(packet: &[u8]) -> Option<u32> {
    let at = match Ipv4Packet::new(packet)?.get_next_level_protocol() {
        ESP => HEADER,
        AH => HEADER + 4,
        _ => return None,
    };
    Some(u32::from_be_bytes(*packet.get(at..)?.first_chunk()?))
}

pub(super) struct Bundle {
    pub(super) spi: u32,
    pub(super) esp: Option<EspAssociation>,
    pub(super) ah: Option<AhAssociation>,
}

impl Bundle {
    pub(super) fn new(
        schedule: &Schedule,
        sender: usize,
        generation: u32,
        sends: bool,
    ) -> Result<Self> {
        let (Proposal { esp, ah, esn }, keys) =
            (schedule.proposal, schedule.association(sender, generation)?);
        Ok(Self {
            spi: keys.spi,
            esp: esp.map(|esp| EspAssociation::new(esp, &keys, esn, sends)).transpose()?,
            ah: ah.map(|hash| AhAssociation::new(hash, &keys, esn)).transpose()?,
        })
    }

    /// Makes `out` the outer packet.
    pub(super) fn seal(
        &mut self,
        out: &mut Vec<u8>,
        inner: &[u8],
        gateways: [Ipv4Addr; 2],
        id: u16,
    ) -> Result<()> {
        out.clear();
        out.resize(HEADER + self.ah.as_ref().map_or(0, AhAssociation::size), 0);
        match &mut self.esp {
            Some(esp) => esp.seal(out, inner)?,
            None => out.extend_from_slice(inner),
        }
        let about = Ipv4Packet::new(inner).ok_or(Error::NotReady("no inner header"))?;
        ip::head(out, gateways, if self.ah.is_some() { AH } else { ESP }, id, &about);
        let next_header = if self.esp.is_some() { ESP.0 } else { IN_IP };
        self.ah.as_mut().map_or(Ok(()), |ah| ah.seal(out, next_header))
    }

    /// Returns the inner packet. One that lacks a layer of the bundle is refused.
    pub(super) fn open<'a>(&mut self, outer: &'a mut [u8]) -> Result<&'a mut [u8], Refusal> {
        let (mut next_header, mut at) =
            (Ipv4Packet::new(outer).ok_or(Refusal::Malformed)?.get_next_level_protocol().0, HEADER);
        if let Some(ah) = &mut self.ah {
            (next_header, at) = (
                if next_header == AH.0 { ah.open(outer)? } else { return Err(Refusal::Unsigned) },
                at + ah.size(),
            );
        }
        let payload = &mut outer[at..];
        match &mut self.esp {
            Some(esp) if next_header == ESP.0 => esp.open(payload).map(|inner| &mut payload[inner]),
            None if next_header == IN_IP => Ok(payload),
            _ => Err(Refusal::Unsigned),
        }
    }
}

//! The PMU, which publishes, and the concentrator, which subscribes.

use triptime_datagram::{Addressing, Body, Link, Sender};
use triptime_measure::{Heard, Identity, Refusal, Stage, Stopwatch};
use triptime_plugin::{Endpoint, Evidence, Interest, Publisher, Result, Role, Site};

use crate::frame::{self, Header};

pub(crate) const STAGES: &[&str] = &["encode", "decode"];
const DECODE: Stage = Stage(1);

/// FRACSEC counts microseconds.
const TIME_BASE: u64 = 1_000_000;

pub(crate) struct End {
    link: Link,
    addressing: Addressing,
    listens: bool,
    idcode: u16,
    phasors: usize,
    /// Made large enough at first, since the measured path must not allocate.
    packet: Vec<u8>,
    last_micros: u64,
}

impl End {
    pub(crate) fn open(
        addressing: Addressing,
        role: Role,
        site: &mut Site,
        idcode: u16,
        phasors: usize,
    ) -> Result<Self> {
        let (link, listens) = (Link::open(&addressing, role, site)?, role == Role::Subscriber);
        let packet = Vec::with_capacity(frame::len(phasors));
        Ok(Self { link, addressing, listens, idcode, phasors, packet, last_micros: 0 })
    }
}

/// A message is known by its protocol's own fields: here, the time of the measurement.
fn identity(header: Header) -> Identity {
    Identity(u64::from(header.soc) << 32 | u64::from(header.fracsec))
}

impl Endpoint for End {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.link.resume()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if !self.listens {
            return Ok(None);
        }
        self.link.receive(watch, |arrival, watch| {
            let Body::Datagram(datagram) = arrival.body else { return None };
            watch.enter(DECODE);
            match frame::decode(datagram) {
                // A straggler from another cell.
                Some(header) if header.idcode != self.idcode => None,
                Some(frame) => {
                    Some(Heard::Delivered { identity: identity(frame), recovered: false })
                }
                None => Some(Heard::Refused { identity: None, cause: Refusal::Malformed }),
            }
        })
    }

    fn interest(&self) -> Interest<'_> {
        Interest { readable: self.listens.then(|| self.link.readable()), timer: None }
    }

    fn park(&mut self) -> Result<u64> {
        self.link.park()
    }

    fn evidence(&self) -> Evidence {
        let wire_bytes = self.addressing.wire_bytes(frame::len(self.phasors));
        Evidence { wire_bytes: Some(wire_bytes as u64), ..Evidence::default() }
    }
}

impl Publisher for End {
    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        // No two frames may share a time, even if the clock is set back.
        self.last_micros = (watch.wall().as_micros() as u64).max(self.last_micros + 1);
        let header = Header {
            idcode: self.idcode,
            soc: (self.last_micros / TIME_BASE) as u32,
            fracsec: (self.last_micros % TIME_BASE) as u32,
        };
        self.link.begin(&mut self.packet, Sender::Own);
        frame::encode(&mut self.packet, header, self.phasors);
        watch.hand_over();
        self.link.send(&self.packet, Sender::Own)?;
        Ok(identity(header))
    }
}

//! Both ends of a tunnel on one thread, for `triptime calibrate`.

use std::net::Ipv4Addr;

use triptime_framing::ethernet::MTU;
use triptime_measure::{Clock, Work, WorkTimer};
use triptime_plugin::{Calibration, Error, Rehearsal, Result, Scheme};

use super::bundle::Bundle;
use super::ip;
use crate::Ipsec;
use crate::association::{self, Schedule};
use crate::proposal::Proposal;
use crate::settings::TUNNEL;

/// The sets that RFC 8221 requires or recommends, and those of the bundled study that are not forbidden.
const USUAL: [&str; 9] = [
    "aes128gcm16",
    "aes256gcm16",
    "chacha20poly1305",
    "aes128-sha256",
    "aes256-sha256",
    "aes128-sha1",
    "aes256-sha1",
    "null-sha256",
    "ah-sha256",
];

/// What a processor file calls a proposal. Extended sequence numbers make no difference to its time.
pub(crate) fn scheme(proposal: Proposal) -> Scheme {
    Scheme::new(&TUNNEL, Proposal { esn: false, ..proposal }.to_string().as_str())
}

impl Calibration for Ipsec {
    fn usual_schemes(&self) -> Result<Vec<Scheme>> {
        Ok(USUAL.map(|name| Scheme::new(&TUNNEL, name)).into())
    }

    fn usual_sizes(&self) -> &'static [usize] {
        &[ip::HEADER, MTU]
    }

    fn longest(&self, _: &Scheme) -> usize {
        MTU
    }

    fn knows(&self, scheme: &Scheme) -> bool {
        scheme.keys.0.contains_key(TUNNEL.name)
    }

    fn rehearse(&self, scheme: &Scheme, octets: usize) -> Result<Box<dyn Rehearsal>> {
        let proposal = scheme.keys.get::<&str>(&TUNNEL)?.parse().map_err(Error::Unsupported)?;
        let schedule = Schedule::new(proposal, &association::credentials()?)?;
        let mut inner = vec![0x5a; octets.max(ip::HEADER)];
        let length = inner.len() as u16;
        ip::edit(&mut inner, |header| {
            header.set_version(4);
            header.set_header_length(5);
            header.set_total_length(length);
        });
        Ok(Box::new(Pair {
            outbound: Bundle::new(&schedule, 0, 0, true)?,
            inbound: Bundle::new(&schedule, 0, 0, false)?,
            inner,
            outer: Vec::with_capacity(2 * MTU),
        }))
    }
}

struct Pair {
    outbound: Bundle,
    inbound: Bundle,
    inner: Vec<u8>,
    outer: Vec<u8>,
}

impl Rehearsal for Pair {
    fn send(&mut self, clock: &dyn Clock) -> Result<()> {
        let mut timer = WorkTimer::start(clock);
        self.outbound.seal(&mut self.outer, &self.inner, [Ipv4Addr::LOCALHOST; 2], 1)?;
        timer.charge(Work::Protect.on(self.inner.len()));
        Ok(())
    }

    fn receive(&mut self, clock: &dyn Clock) -> Result<()> {
        let mut timer = WorkTimer::start(clock);
        let opened = self.inbound.open(&mut self.outer).map(drop);
        timer.charge(Work::Verify.on(self.inner.len()));
        opened.map_err(|cause| Error::Broken(format!("a genuine packet was refused: {cause:?}")))
    }
}

//! A path element that forwards GOOSE one way, and tampers with ten events of each stream.

use std::ops::Range;
use std::os::fd::AsFd;

use ring::hmac;
use serde_json::json;
use triptime_framing::ethernet::Frame;
use triptime_measure::{Clock, Instant};
use triptime_plugin::{
    Details, ElementBlock, ElementPlan, ElementReport, ElementSetup, Error, Forwarder, HostRole,
    Interest, Key, Kind, Objection, Params, PathElement, Result, Secrets, Site,
};
use triptime_sys::packet::Port;
use triptime_wire::envelope::{self, Envelope};
use triptime_wire::extension::Extension;
use triptime_wire::goose::{ETHERTYPE, Pdu};

const SABOTAGE: Key = Key::new(
    "sabotage",
    Kind::Choice(&["drop", "drop-first", "alter", "strip", "rekey", "replay"]),
    "What happens to stNum 120, 130 .. 210, which fall after the proof and the priming",
);

pub(crate) struct Saboteur;

impl PathElement for Saboteur {
    fn name(&self) -> &'static str {
        "saboteur"
    }

    fn keys(&self) -> Vec<Key> {
        vec![SABOTAGE]
    }

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<ElementPlan, Objection> {
        Ok(ElementPlan {
            hosts: Vec::from_iter(params.find::<&str>(&SABOTAGE).map(|_| HostRole::Relay)),
            // It only needs its cells to be measured as those on a lossy link are.
            loss: f64::MIN_POSITIVE,
            ..ElementPlan::default()
        })
    }

    fn open(
        &self,
        ElementSetup { params, .. }: &ElementSetup,
        site: &mut Site,
    ) -> Result<Box<dyn Forwarder>> {
        let (from, to) = (Port::open(site.interface(0)?)?, Port::open(site.interface(1)?)?);
        let method = params.get::<&str>(&SABOTAGE)?.to_owned();
        Ok(Box::new(Tampering { from, to, method, recorded: Vec::new(), forwarded: 0 }))
    }
}

struct Tampering {
    from: Port,
    to: Port,
    method: String,
    recorded: Vec<u8>,
    forwarded: u64,
}

impl Tampering {
    /// The frames to send in place of `octets`.
    fn treat(&mut self, mut octets: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let original = octets.clone();
        let frame = Frame::decode(&original).ok_or(triptime_wire::Error::Truncated)?;
        if !frame.body.starts_with(&ETHERTYPE.to_be_bytes()) {
            return Ok(Vec::new());
        }
        let envelope = Envelope::decode(frame.body)?;
        let fields = Pdu::decode(envelope.pdu())?.fields;
        let (st_num, first) = (fields.st_num.0, fields.sq_num.0 == 0);
        if st_num % 10 == 5 {
            self.recorded.clone_from(&octets);
        }
        if st_num % 10 != 0 || !(120..=210).contains(&st_num) {
            return Ok(vec![octets]);
        }

        let body_start = octets.len() - frame.body.len();
        match (self.method.as_str(), Extension::decode(&envelope)?) {
            ("drop", _) => return Ok(Vec::new()),
            ("drop-first", _) if first => return Ok(Vec::new()),
            ("replay", _) if first => return Ok(vec![octets, self.recorded.clone()]),
            ("alter", _) => {
                let values = Pdu::decode(envelope.pdu())?.all_data;
                let at =
                    original.element_offset(values.get(2).ok_or(Error::NotReady("no boolean"))?);
                octets[at.ok_or(Error::NotReady("the values lie outside the frame"))?] ^= 1;
            }
            ("strip", _) => {
                octets.truncate(body_start);
                let pdu = |out: &mut Vec<u8>| out.extend_from_slice(envelope.pdu());
                envelope::encode(&mut octets, envelope.label()?, pdu);
            }
            ("rekey", Some(Extension { covered, tag, .. })) => {
                let forged =
                    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"another key"), covered);
                octets[original.len() - tag.len()..].copy_from_slice(&forged.as_ref()[..tag.len()]);
            }
            _ => {}
        }
        Ok(vec![octets])
    }
}

impl Forwarder for Tampering {
    fn begin(&mut self, _: ElementBlock, _: &dyn Clock) -> Result<()> {
        self.forwarded = 0;
        Ok(())
    }

    fn poll(&mut self, _: &dyn Clock) -> Result<bool> {
        let mut octets = Vec::new();
        let has_arrived = self.from.receive(|arrival| arrival.encode(&mut octets)).is_some();
        if has_arrived {
            for frame in self.treat(octets)? {
                self.to.send(&frame)?;
                self.forwarded += 1;
            }
        }
        Ok(has_arrived)
    }

    fn interest(&self) -> Interest<'_> {
        Interest { readable: Some(self.from.as_fd()), timer: None }
    }

    fn end(&mut self, _: Range<Instant>, _: bool) -> Result<ElementReport> {
        let counts = Details::from_iter([("forwarded".into(), json!(self.forwarded))]);
        Ok(ElementReport { counts, ..ElementReport::default() })
    }
}

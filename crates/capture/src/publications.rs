//! GOOSE and Sampled Values, on Ethernet and routed.

use std::collections::HashMap;

use anyhow::{Context, Result};
use triptime_crypto::Keychain;
use triptime_wire::envelope::{Envelope, Label, Service};
use triptime_wire::extension::{Extension, Layout};
use triptime_wire::routed::{self, Dialect, Elements, Protected, Version};
use triptime_wire::{goose, sv};

use crate::counters::{Count, State, follow_goose, follow_sv};
use crate::layers::{Address, Sighting};
use crate::stream::add;
use crate::{Protocol, Stream};

/// A reference has at most 129 characters.
const LONGEST_NAME: usize = 255;

type Key = (Protocol, [Address; 2], Option<u16>, Box<[u8]>);

pub(crate) struct Publications {
    streams: HashMap<Key, (Stream, Option<State>, Count)>,
    keys: Keychain,
}

/// What protects a frame or a datagram.
#[derive(Clone, Copy)]
struct Tag {
    kind: &'static str,
    octets: Option<usize>,
    key_id: Option<u32>,
    /// If there are keys to try: the algorithm that verified it.
    verdict: Option<Option<&'static str>>,
}

impl Publications {
    pub(crate) fn new(keys: Keychain) -> Self {
        Self { streams: HashMap::new(), keys }
    }

    pub(crate) fn len(&self) -> usize {
        self.streams.len()
    }

    pub(crate) fn finish(self) -> impl Iterator<Item = Stream> {
        self.streams.into_values().map(|(stream, ..)| stream)
    }

    pub(crate) fn take_frame(&mut self, sighting: Sighting, body: &[u8]) -> Result<()> {
        let envelope = Envelope::decode(body).context("its Length does not fit it")?;
        let unrecognised = Tag { kind: "unrecognised", octets: None, key_id: None, verdict: None };
        let tag = match Extension::decode(&envelope) {
            Ok(None) => envelope.has_reserved_bits().then_some(unrecognised),
            Err(_) => Some(unrecognised),
            Ok(Some(Extension { layout, covered, tag })) => {
                let (kind, key_id, iv) = match layout {
                    Layout::Mac(key) => ("mac", Some(key.key_id.0), key.iv),
                    Layout::Signature => ("signature", None, &[][..]),
                };
                let verdict = self
                    .keys
                    .has_keys()
                    .then(|| self.keys.open(key_id, &mut covered.to_vec(), covered.len(), iv, tag));
                Some(Tag { kind, octets: Some(tag.len()), key_id, verdict })
            }
        };
        self.take_pdu(
            [Protocol::Goose, Protocol::Sv],
            &sighting,
            envelope.label()?,
            envelope.pdu(),
            tag,
        )
    }

    pub(crate) fn take_datagram(&mut self, sighting: Sighting, datagram: &[u8]) -> Result<()> {
        let protocols = match datagram {
            [1, 0x40, 0xa0, ..] => [Protocol::TunnelledGoose, Protocol::TunnelledSv],
            [1, 0x40, 0xa1 | 0xa2, ..] => [Protocol::RGoose, Protocol::RSv],
            _ => return Ok(()),
        };
        let (header, parts) = routed::decode(datagram).context("its session header")?;
        let (mut clear, key_id) = (datagram.to_vec(), Some(header.key.key_id.0));
        let octets = parts.split(&mut clear, Dialect::Devices).tag.len();
        let can_be_read = Elements::new(&datagram[parts.payload.clone()])
            .all(|it| it.is_ok_and(|(label, pdu)| name(label, pdu).is_ok()));
        let is_encrypted = match header.version {
            Version::One { encryption, .. } => encryption != 0,
            Version::Two => !header.key.iv.is_empty() && !can_be_read,
        };
        let verdict = (parts.has_tag() && self.keys.has_keys()).then(|| {
            [Dialect::Devices, Dialect::Libiec61850].into_iter().find_map(|dialect| {
                let Protected { covered, payload_at, tag } = parts.split(&mut clear, dialect);
                self.keys.open(key_id, covered, payload_at, header.key.iv, tag)
            })
        });
        let kind = if is_encrypted {
            "encrypted"
        } else if octets > 32 {
            "signature"
        } else {
            "mac"
        };
        let tag = parts.has_tag().then_some(Tag { kind, octets: Some(octets), key_id, verdict });
        if is_encrypted && verdict.flatten().is_none() {
            let protocol = protocols[usize::from(datagram[2] == 0xa2)];
            self.enter((protocol, sighting.ends, None, Box::default()), &sighting, None, tag);
            return Ok(());
        }
        Elements::new(&clear[parts.payload]).try_for_each(|element| {
            let (label, pdu) = element.context("its payload")?;
            self.take_pdu(protocols, &sighting, label, pdu, tag)
        })
    }

    fn take_pdu(
        &mut self,
        protocols: [Protocol; 2],
        sighting: &Sighting,
        label: Label,
        pdu: &[u8],
        tag: Option<Tag>,
    ) -> Result<()> {
        let name =
            name(label, pdu).with_context(|| format!("the PDU of APPID {:#06x}", label.appid.0))?;
        let protocol = protocols[usize::from(label.service == Service::Sv)];
        let key = (
            protocol,
            sighting.ends,
            Some(label.appid.0),
            name[..name.len().min(LONGEST_NAME)].into(),
        );
        let (stream, state, count) = self.enter(key, sighting, Some(pdu.len()), tag);
        // A forgery's counters say nothing of the stream.
        if tag.and_then(|it| it.verdict?).is_none() && !stream.security.verified.is_empty() {
            return Ok(());
        }
        if label.service == Service::Goose {
            let pdu = goose::Pdu::decode(pdu)?;
            stream.count("simulated", (label.simulation || pdu.fields.simulation).into());
            stream.fault("bad_values", pdu.decode_values().is_err().into());
            follow_goose(state, &pdu.fields, sighting.time, stream);
            return Ok(());
        }
        stream.count("simulated", label.simulation.into());
        // One frame may hold the samples of several control blocks.
        for asdu in sv::Pdu::decode(pdu)?.flatten().filter(|it| it.sv_id == name) {
            stream.count("asdus", 1);
            follow_sv(count, asdu.smp_cnt, stream);
        }
        Ok(())
    }

    fn enter(
        &mut self,
        key: Key,
        sighting: &Sighting,
        pdu: Option<usize>,
        tag: Option<Tag>,
    ) -> &mut (Stream, Option<State>, Count) {
        let entry = self.streams.entry(key).or_insert_with_key(|(protocol, ends, appid, name)| {
            let mut stream = Stream::new(*protocol, *ends, sighting);
            (stream.appid, stream.name) = (*appid, String::from_utf8_lossy(name).into());
            (stream, None, None)
        });
        if !entry.0.see(sighting, pdu) {
            return entry;
        }
        let security = &mut entry.0.security;
        if let Some(Tag { kind, octets, key_id, .. }) = tag {
            add(&mut security.frames, kind, 1);
            security.tag_bits = octets.map(|it| 8 * it).or(security.tag_bits);
            key_id.into_iter().for_each(|id| security.note_key(id));
        }
        match tag.and_then(|it| it.verdict) {
            Some(Some(algorithm)) => add(&mut security.verified, algorithm, 1),
            None if security.verified.is_empty() => {}
            // Once a stream is known to be protected, a frame without a tag fails too.
            _ => {
                security.failed += 1;
                security.first_failed.get_or_insert(sighting.frame);
            }
        }
        entry
    }
}

/// The gocbRef, or the first svID, of a PDU that can be read.
fn name(label: Label, pdu: &[u8]) -> Result<&[u8]> {
    Ok(match label.service {
        Service::Goose => goose::Pdu::decode(pdu)?.fields.gocb_ref,
        Service::Sv => {
            let mut asdus = sv::Pdu::decode(pdu)?;
            let first = asdus.next().context("it has no ASDU")??;
            asdus.try_for_each(|it| it.map(drop))?;
            first.sv_id
        }
    })
}

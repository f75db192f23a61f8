//! GOOSE and Sampled Values, on Ethernet and routed.

use std::collections::HashMap;

use triptime_crypto::Keychain;
use triptime_wire::envelope::{Envelope, Label, Service};
use triptime_wire::extension::{Extension, Layout};
use triptime_wire::routed::{self, Dialect, Elements, Protected, Version};
use triptime_wire::{goose, sv};

use crate::fate::{Fate, Kind};
use crate::goose_counters::GooseCounters;
use crate::redundancy::Arrival;
use crate::sample_counters::SampleCounters;
use crate::sighting::{Address, Sighting};
use crate::stream::add;
use crate::{Error, Protocol, Result, Stream};

/// A reference has at most 129 characters.
const LONGEST_NAME: usize = 255;

type Key = (Protocol, [Address; 2], Option<u16>, Box<[u8]>);

pub(crate) struct Publications {
    streams: HashMap<Key, Publication>,
    keys: Keychain,
}

/// A stream, with what follows its counters.
struct Publication {
    stream: Stream,
    counters: Counters,
}

enum Counters {
    Goose(GooseCounters),
    Sv(Box<SampleCounters>),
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
        self.streams.into_values().map(|Publication { mut stream, counters }| {
            match counters {
                Counters::Goose(counters) => counters.finish(&mut stream),
                Counters::Sv(counters) => counters.finish(&mut stream),
            }
            stream
        })
    }

    pub(crate) fn take_frame(&mut self, sighting: &Sighting, body: &[u8]) -> Result<Fate> {
        let envelope =
            Envelope::decode(body).map_err(Error::within("its Length does not fit it"))?;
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
            sighting,
            envelope.label()?,
            envelope.pdu(),
            tag,
        )
    }

    pub(crate) fn take_datagram(&mut self, sighting: &Sighting, datagram: &[u8]) -> Result<Fate> {
        let protocols = match datagram {
            [1, 0x40, 0xa0, ..] => [Protocol::TunnelledGoose, Protocol::TunnelledSv],
            [1, 0x40, 0xa1 | 0xa2, ..] => [Protocol::RGoose, Protocol::RSv],
            _ => return Ok(Fate::PassedOver(Kind::IpProtocol(17))),
        };
        let (header, parts) =
            routed::decode(datagram).map_err(Error::within("its session header"))?;
        let (mut clear, key_id) = (datagram.to_vec(), Some(header.key.key_id.0));
        let octets = parts.split(&mut clear, Dialect::Devices).tag.len();
        let can_be_read = Elements::new(&datagram[parts.payload.clone()])
            .all(|element| element.is_ok_and(|(label, pdu)| can_be_decoded(label, pdu)));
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
            let service = if datagram[2] == 0xa2 { Service::Sv } else { Service::Goose };
            let key = (
                protocols[usize::from(service == Service::Sv)],
                sighting.ends,
                None,
                Box::default(),
            );
            let publication = self.publication(key, service, sighting);
            return Ok(publication.enter(sighting, None, tag).0);
        }
        Elements::new(&clear[parts.payload]).try_fold(
            Fate::named("routed session without a PDU"),
            |fate, element| {
                let (label, pdu) = element.map_err(Error::within("its payload"))?;
                Ok(fate.or(self.take_pdu(protocols, sighting, label, pdu, tag)?))
            },
        )
    }

    /// `protocols` are what the stream is if it is GOOSE, and if it is SV.
    fn take_pdu(
        &mut self,
        protocols: [Protocol; 2],
        sighting: &Sighting,
        label: Label,
        pdu: &[u8],
        tag: Option<Tag>,
    ) -> Result<Fate> {
        let unreadable =
            |why: Error| Error::within(format!("the PDU of APPID {:#06x}", label.appid.0))(why);
        let protocol = protocols[usize::from(label.service == Service::Sv)];
        let key = |name: &[u8]| {
            (
                protocol,
                sighting.ends,
                Some(label.appid.0),
                name[..name.len().min(LONGEST_NAME)].into(),
            )
        };
        if label.service == Service::Goose {
            let goose = goose::Pdu::decode(pdu).map_err(|why| unreadable(why.into()))?;
            let publication = self.publication(key(goose.fields.gocb_ref), label.service, sighting);
            let (fate, arrival) = publication.enter(sighting, Some(pdu.len()), tag);
            if let (Some(arrival), Publication { stream, counters: Counters::Goose(counters) }) =
                (arrival, publication)
            {
                stream.count("simulated", (label.simulation || goose.fields.simulation).into());
                stream.fault("bad_values", goose.decode_values().is_err().into());
                counters.take(&goose.fields, sighting.time, arrival, stream);
            }
            return Ok(fate);
        }
        // One frame may hold the samples of several control blocks.
        let mut asdus = asdus(pdu).map_err(unreadable)?;
        asdus.sort_by_key(|asdu| asdu.sv_id);
        let mut frame_fate = Fate::COPY;
        for own in asdus.chunk_by(|one, next| one.sv_id == next.sv_id) {
            let publication = self.publication(key(own[0].sv_id), label.service, sighting);
            let (fate, arrival) = publication.enter(sighting, Some(pdu.len()), tag);
            frame_fate = frame_fate.or(fate);
            if let (Some(arrival), Publication { stream, counters: Counters::Sv(counters) }) =
                (arrival, publication)
            {
                stream.count("simulated", label.simulation.into());
                stream.count("asdus", own.len() as u64);
                stream.sample_bytes =
                    stream.sample_bytes.max(own.iter().map(|asdu| asdu.samples.len()).max());
                counters.take(own, sighting, arrival, stream);
            }
        }
        Ok(frame_fate)
    }

    fn publication(&mut self, key: Key, service: Service, sighting: &Sighting) -> &mut Publication {
        self.streams.entry(key).or_insert_with_key(|(protocol, ends, appid, name)| {
            let mut stream = Stream::new(*protocol, *ends, sighting);
            stream.appid = *appid;
            stream.name = String::from_utf8_lossy(name).into();
            let counters = match service {
                Service::Goose => Counters::Goose(GooseCounters::default()),
                Service::Sv => Counters::Sv(Box::default()),
            };
            Publication { stream, counters }
        })
    }
}

impl Publication {
    /// Enters a PDU with its tag. Returns its frame's fate, and its arrival if its counters are to be followed.
    fn enter(
        &mut self,
        sighting: &Sighting,
        pdu: Option<usize>,
        tag: Option<Tag>,
    ) -> (Fate, Option<Arrival>) {
        let arrival = self.stream.admit(sighting, 0);
        if arrival == Arrival::SecondCopy {
            return (Fate::COPY, None);
        }
        if self.stream.see(sighting, pdu) {
            self.enter_tag(sighting.frame, tag);
        }
        // A forgery's counters say nothing of the stream.
        let is_forged =
            tag.and_then(|tag| tag.verdict?).is_none() && !self.stream.security.verified.is_empty();
        (Fate::InStream, (!is_forged).then_some(arrival))
    }

    fn enter_tag(&mut self, frame: u64, tag: Option<Tag>) {
        let security = &mut self.stream.security;
        if let Some(Tag { kind, octets, key_id, .. }) = tag {
            add(&mut security.frames, kind, 1);
            security.tag_bits = octets.map(|octets| 8 * octets).or(security.tag_bits);
            key_id.into_iter().for_each(|id| security.note_key(id));
        }
        match tag.and_then(|tag| tag.verdict) {
            Some(Some(algorithm)) => add(&mut security.verified, algorithm, 1),
            None if security.verified.is_empty() => {}
            // Once a stream is known to be protected, a frame without a tag fails too.
            _ => {
                security.failed += 1;
                security.first_failed.get_or_insert(frame);
            }
        }
    }
}

fn can_be_decoded(label: Label, pdu: &[u8]) -> bool {
    match label.service {
        Service::Goose => goose::Pdu::decode(pdu).is_ok(),
        Service::Sv => asdus(pdu).is_ok(),
    }
}

fn asdus(pdu: &[u8]) -> Result<Vec<sv::Asdu<'_>>> {
    let asdus = sv::Pdu::decode(pdu)?.collect::<Result<Vec<_>, _>>()?;
    if asdus.is_empty() {
        return Err(Error::Malformed("it has no ASDU".into()));
    }
    Ok(asdus)
}

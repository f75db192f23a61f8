//! What is found of one stream.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;
use triptime_measure::Nanos;

use crate::layers::{Address, Sighting};

const MOST_KEY_IDS: usize = 16;

/// What a stream is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the transports of those names")]
pub enum Protocol {
    Goose,
    Sv,
    RGoose,
    RSv,
    /// A frame within a routed session.
    TunnelledGoose,
    /// The same.
    TunnelledSv,
    Mms,
}

/// One control block's messages from one source, or all MMS between one client and one server.
#[derive(Debug, Serialize)]
pub struct Stream {
    /// What it is.
    pub protocol: Protocol,
    /// Its gocbRef or svID, unless it is encrypted.
    pub name: String,
    /// For MMS, the client.
    pub source: String,
    /// For MMS, the server. A cooked capture does not have a frame's.
    pub destination: String,
    /// Unless it is encrypted.
    pub appid: Option<u16>,
    /// Of its first frame, if that was tagged.
    pub vlan: Option<u16>,
    /// The same.
    pub priority: Option<u8>,
    /// Those that hold or complete any of its PDUs.
    pub frames: u64,
    /// The number of the first.
    pub first_frame: u64,
    /// From that to the last.
    pub duration_ns: Nanos,
    /// On average.
    pub frames_per_s: Option<f64>,
    /// Between two of them.
    pub longest_gap_ns: Option<Nanos>,
    /// The least and the most, as on Ethernet without a check sequence.
    pub frame_bytes: [usize; 2],
    /// The same for its PDUs, if any could be read.
    pub pdu_bytes: Option<[usize; 2]>,
    /// For GOOSE: the shortest time from an event to its retransmission.
    pub min_time_ns: Option<Nanos>,
    /// For GOOSE: the longest between two retransmissions in a row.
    pub max_time_ns: Option<Nanos>,
    /// For MMS: the mean and the longest time from a request to its answer, at the capture point.
    pub response_ns: Option<[Nanos; 2]>,
    /// Such as `events`, `asdus`, `requests` and `reports`.
    pub counts: BTreeMap<&'static str, u64>,
    /// What its counters show to have gone wrong.
    pub faults: BTreeMap<&'static str, u64>,
    /// How it is protected.
    pub security: Security,
    /// The first frame's time, and the last one's number and time.
    #[serde(skip)]
    seen: (Duration, u64, Duration),
}

/// A stream's tags.
#[derive(Debug, Default, Serialize)]
pub struct Security {
    /// Frames, by what protects them: `mac`, `signature`, `encrypted`, `tls` or `unrecognised`.
    pub frames: BTreeMap<&'static str, u64>,
    /// Of the last tag.
    pub tag_bits: Option<usize>,
    /// The first few.
    pub key_ids: BTreeSet<u32>,
    /// Tags that one of the keys verified, by algorithm.
    pub verified: BTreeMap<&'static str, u64>,
    /// Tags that none did, if any were given.
    pub failed: u64,
    /// The first frame with such a tag.
    pub first_failed: Option<u64>,
}

impl Security {
    pub(crate) fn note_key(&mut self, id: u32) {
        self.key_ids.extend((self.key_ids.len() < MOST_KEY_IDS).then_some(id));
    }
}

impl Stream {
    pub(crate) fn new(
        protocol: Protocol,
        [source, destination]: [Address; 2],
        first: &Sighting,
    ) -> Self {
        Self {
            protocol,
            name: String::new(),
            source: source.to_string(),
            destination: destination.to_string(),
            appid: None,
            vlan: first.vlan.map(|it| it.id()),
            priority: first.vlan.map(|it| it.priority()),
            frames: 0,
            first_frame: 0,
            duration_ns: Nanos(0),
            frames_per_s: None,
            longest_gap_ns: None,
            frame_bytes: [usize::MAX, 0],
            pdu_bytes: None,
            min_time_ns: None,
            max_time_ns: None,
            response_ns: None,
            counts: BTreeMap::new(),
            faults: BTreeMap::new(),
            security: Security::default(),
            seen: Default::default(),
        }
    }

    /// Enters a PDU. Returns whether it is the first of this stream in its frame.
    pub(crate) fn see(&mut self, sighting: &Sighting, pdu: Option<usize>) -> bool {
        let widen = |[least, most]: [usize; 2], size: usize| [least.min(size), most.max(size)];
        self.pdu_bytes =
            pdu.map(|size| widen(self.pdu_bytes.unwrap_or([size; 2]), size)).or(self.pdu_bytes);
        let (first, frame, last) = &mut self.seen;
        if std::mem::replace(frame, sighting.frame) == sighting.frame {
            return false;
        }
        if self.frames == 0 {
            (self.first_frame, *first) = (sighting.frame, sighting.time);
        } else {
            self.longest_gap_ns =
                self.longest_gap_ns.max(Some(sighting.time.saturating_sub(*last).into()));
        }
        (self.frames, *last) = (self.frames + 1, sighting.time);
        self.frame_bytes = widen(self.frame_bytes, sighting.octets);
        self.count("fragmented", sighting.was_fragmented.into());
        true
    }

    pub(crate) fn count(&mut self, what: &'static str, count: u64) {
        add(&mut self.counts, what, count);
    }

    pub(crate) fn fault(&mut self, what: &'static str, count: u64) {
        add(&mut self.faults, what, count);
    }

    pub(crate) fn finish(mut self) -> Self {
        let duration = self.seen.2.saturating_sub(self.seen.0);
        self.duration_ns = duration.into();
        self.frames_per_s =
            Some((self.frames - 1) as f64 / duration.as_secs_f64()).filter(|it| it.is_finite());
        self
    }
}

pub(crate) fn add(counts: &mut BTreeMap<&'static str, u64>, what: &'static str, count: u64) {
    if count > 0 {
        *counts.entry(what).or_default() += count;
    }
}

//! What is found of one stream.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;
use triptime_time::Nanos;

use crate::redundancy::{Arrival, Coverage, Pairing, Redundancy};
use crate::sighting::{Address, Sighting};

const MOST_KEY_IDS: usize = 16;
/// How many of a stream's longest gaps are kept, to tell outages from its usual pauses.
const GAPS_KEPT: usize = 16;

/// What a stream is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the transports of those names")]
pub enum Protocol {
    Goose,
    Sv,
    RGoose,
    RSv,
    /// A GOOSE frame within a routed session.
    TunnelledGoose,
    /// A Sampled Values frame within a routed session.
    TunnelledSv,
    Mms,
}

/// One control block's messages from one source, or all MMS between one client and one server.
#[derive(Serialize)]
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
    /// The VLAN in the innermost tag of its first frame.
    pub vlan: Option<u16>,
    /// The priority in that tag.
    pub priority: Option<u8>,
    /// The VLAN in the tag around that one, if the frame has two.
    pub outer_vlan: Option<u16>,
    /// How it fared with PRP or HSR, if it uses either.
    pub redundancy: Option<Redundancy>,
    /// The frames that hold or complete any of its PDUs. The two copies of PRP or HSR count once.
    pub frames: u64,
    /// The number of the first.
    pub first_frame: u64,
    /// From that to the last.
    pub duration_ns: Nanos,
    /// Its frames a second, on average.
    pub frames_per_s: Option<f64>,
    /// What its sender offers each second, whatever was lost and apart from outages: SV frames,
    /// GOOSE events, or MMS reports or requests.
    pub offered_per_s: Option<f64>,
    /// Between two of them.
    pub longest_gap_ns: Option<Nanos>,
    /// The least and the most, as on Ethernet without a check sequence.
    pub frame_bytes: [usize; 2],
    /// The least and the most octets of its PDUs, if any could be read.
    pub pdu_bytes: Option<[usize; 2]>,
    /// For Sampled Values: the most octets of samples in one ASDU.
    pub sample_bytes: Option<usize>,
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
    #[serde(skip)]
    progress: Progress,
}

/// What is kept of a stream while its capture is read.
#[derive(Default)]
struct Progress {
    first_time: Duration,
    last_time: Duration,
    last_frame: u64,
    /// The longest first.
    longest_gaps: Vec<Duration>,
    /// For each direction.
    pairings: [Option<Box<Pairing>>; 2],
    /// The last frame that was admitted, and what it was. It may hold several of the stream's PDUs.
    admitted: Option<(u64, Arrival)>,
}

impl Progress {
    fn note_gap(&mut self, gap: Duration) {
        if self.longest_gaps.get(GAPS_KEPT - 1).is_none_or(|&shortest| gap > shortest) {
            let place = self.longest_gaps.partition_point(|&longer| longer >= gap);
            self.longest_gaps.insert(place, gap);
            self.longest_gaps.truncate(GAPS_KEPT);
        }
    }

    /// The time in outages: rare gaps of over half a second, and ten times as long as any other.
    fn outages(&self, frames: u64) -> Duration {
        const FRAMES_FOR_EACH_OUTAGE: u64 = 20;
        let ends_the_outages =
            |pair: &[Duration]| pair[0] > Duration::from_millis(500) && pair[0] / 10 > pair[1];
        let pairs = self.longest_gaps.windows(2).take((frames / FRAMES_FOR_EACH_OUTAGE) as usize);
        let count = pairs
            .enumerate()
            .rfind(|(_, pair)| ends_the_outages(pair))
            .map_or(0, |(place, _)| place + 1);
        self.longest_gaps[..count].iter().fold(Duration::ZERO, |sum, &gap| sum.saturating_add(gap))
    }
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
            vlan: first.vlan.map(|tag| tag.id()),
            priority: first.vlan.map(|tag| tag.priority()),
            outer_vlan: first.outer_vlan.map(|tag| tag.id()),
            redundancy: None,
            frames: 0,
            first_frame: 0,
            duration_ns: Nanos(0),
            frames_per_s: None,
            offered_per_s: None,
            sample_bytes: None,
            longest_gap_ns: None,
            frame_bytes: [usize::MAX, 0],
            pdu_bytes: None,
            min_time_ns: None,
            max_time_ns: None,
            response_ns: None,
            counts: BTreeMap::new(),
            faults: BTreeMap::new(),
            security: Security::default(),
            progress: Progress::default(),
        }
    }

    /// Pairs a frame with its other copy, if the network is redundant. `direction` is 1 from an
    /// MMS server, and otherwise 0.
    pub(crate) fn admit(&mut self, sighting: &Sighting, direction: usize) -> Arrival {
        let Some(mark) = sighting.redundancy else { return Arrival::First };
        let progress = &mut self.progress;
        if let Some((_, arrival)) = progress.admitted.filter(|&(frame, _)| frame == sighting.frame)
        {
            return arrival;
        }
        let pairing =
            progress.pairings[direction].get_or_insert_with(|| Box::new(Pairing::new(mark)));
        let arrival = pairing.admit(mark, sighting.time);
        progress.admitted = Some((sighting.frame, arrival));
        arrival
    }

    /// Enters a PDU. Returns whether it is the first of this stream in its frame.
    pub(crate) fn see(&mut self, sighting: &Sighting, pdu: Option<usize>) -> bool {
        let widen = |[least, most]: [usize; 2], size: usize| [least.min(size), most.max(size)];
        self.pdu_bytes =
            pdu.map(|size| widen(self.pdu_bytes.unwrap_or([size; 2]), size)).or(self.pdu_bytes);
        let progress = &mut self.progress;
        if std::mem::replace(&mut progress.last_frame, sighting.frame) == sighting.frame {
            return false;
        }
        if self.frames == 0 {
            self.first_frame = sighting.frame;
            progress.first_time = sighting.time;
        } else {
            progress.note_gap(sighting.time.saturating_sub(progress.last_time));
        }
        progress.last_time = sighting.time;
        self.frames += 1;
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

    pub(crate) fn finish(mut self, coverage: &Coverage) -> Self {
        let progress = std::mem::take(&mut self.progress);
        let duration = progress.last_time.saturating_sub(progress.first_time);
        let per_second = |count: u64, time: Duration| {
            Some(count as f64 / time.as_secs_f64()).filter(|rate| rate.is_finite())
        };
        self.duration_ns = duration.into();
        self.frames_per_s = per_second(self.frames - 1, duration);
        self.longest_gap_ns = progress.longest_gaps.first().map(|&gap| gap.into());
        let count = |what| self.counts.get(what).copied().unwrap_or(0);
        let messages = match self.protocol {
            Protocol::Mms => count("reports").max(count("requests")).saturating_sub(1),
            Protocol::Goose | Protocol::RGoose | Protocol::TunnelledGoose => count("events"),
            Protocol::Sv | Protocol::RSv | Protocol::TunnelledSv => self.frames - 1,
        };
        let time_sending = duration.saturating_sub(progress.outages(self.frames));
        self.offered_per_s = self.offered_per_s.or(per_second(messages, time_sending));
        for pairing in progress.pairings.into_iter().flatten() {
            pairing.add_to(&mut self.redundancy, coverage);
        }
        self
    }
}

pub(crate) fn add(counts: &mut BTreeMap<&'static str, u64>, what: &'static str, count: u64) {
    if count > 0 {
        *counts.entry(what).or_default() += count;
    }
}

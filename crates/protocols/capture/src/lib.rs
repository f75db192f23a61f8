//! Finds the GOOSE, SV, routed and MMS streams in a capture, a frame at a time.
//!
//! | Module | Job |
//! |---|---|
//! | `format`, `pcap_variants`, `file`, `time_order` | From a file to its frames, in the order of their times |
//! | `layers`, `mirrors`, `fragments`, `sighting` | From a frame to what it carries |
//! | `redundancy` | The two copies of PRP and HSR |
//! | `publications` | GOOSE and SV, and their tags |
//! | `goose_counters`, `sample_counters`, `sample_clock` | What their counters say |
//! | `associations` | MMS over TCP |
//! | `stream`, `fate` | What is found, and what is passed over |

mod associations;
mod error;
mod fate;
mod file;
mod format;
mod fragments;
mod goose_counters;
mod layers;
mod mirrors;
mod pcap_variants;
mod publications;
mod redundancy;
mod sample_clock;
mod sample_counters;
mod sighting;
mod stream;
mod time_order;

use std::collections::BTreeMap;
use std::io::BufRead;

use serde::Serialize;
use triptime_crypto::Keychain;

use crate::associations::Associations;
pub use crate::error::{Error, Result};
use crate::fate::Fate;
use crate::file::Captured;
pub use crate::format::{describe_unread, is_capture};
use crate::fragments::Fragments;
use crate::layers::Cargo;
use crate::publications::Publications;
use crate::redundancy::Coverage;
pub use crate::redundancy::{Lan, Redundancy, RedundancyProtocol};
pub use crate::stream::{Protocol, Security, Stream};

/// They take about 1 kB each. A large station has a few thousand.
const MAX_STREAMS: usize = 20_000;
const MOST_FAULTS_LISTED: usize = 100;

/// What a capture holds. Each frame is in a stream, passed over, or faulty.
#[derive(Default, Serialize)]
pub struct Survey {
    /// All that were read.
    pub frames: u64,
    /// Why the rest of the file could not be, if so.
    pub cut_short: Option<String>,
    /// In the order of their first frames.
    pub streams: Vec<Stream>,
    /// The frames that belong to one or more of those.
    pub frames_in_streams: u64,
    /// The frames that belong to none, by their kind.
    pub passed_over: BTreeMap<String, u64>,
    /// Frames that should have been a stream's, and cannot be read.
    pub faulty_frames: u64,
    /// The first of them.
    pub faults: Vec<Fault>,
    /// IP datagrams of which some fragment is missing.
    pub incomplete_datagrams: u64,
    /// The frames that the capturing program says that it dropped. Only pcapng records them.
    pub dropped_by_capture: u64,
}

/// A frame that cannot be read.
#[derive(Debug, Serialize)]
pub struct Fault {
    /// Counted from 1, as Wireshark does.
    pub frame: u64,
    /// What is wrong with it.
    pub text: String,
}

impl Survey {
    /// Reads a capture to its end, and verifies tags with `keys`.
    pub fn of(mut file: impl BufRead, keys: Keychain) -> Result<Self> {
        Self::read(&mut file, keys)
    }

    /// It is not generic, so that it is compiled and optimised here, and not in each caller's crate.
    fn read(file: &mut dyn BufRead, keys: Keychain) -> Result<Self> {
        let mut survey = Self::default();
        let mut fragments = Fragments::default();
        let mut coverage = Coverage::default();
        let mut publications = Publications::new(keys);
        let mut associations = Associations::default();
        let mut passed_over = BTreeMap::new();
        let ending = file::each_frame(file, |frame| {
            survey.frames += 1;
            coverage.note_time(frame.time);
            let fate = layers::open(&frame, &mut fragments, |sighting, cargo| {
                sighting.redundancy.inspect(|mark| coverage.note_lan(mark.lan));
                match cargo {
                    Cargo::Frame(body) => publications.take_frame(sighting, body),
                    Cargo::Datagram(payload) => publications.take_datagram(sighting, payload),
                    Cargo::Segment(segment) => associations.take(sighting, &segment),
                }
            });
            match fate {
                Ok(Fate::InStream) => survey.frames_in_streams += 1,
                Ok(Fate::PassedOver(kind)) => *passed_over.entry(kind).or_insert(0) += 1,
                Err(why) => survey.add_fault(&frame, &why),
            }
            if publications.len() + associations.len() > MAX_STREAMS {
                return Err(Error::TooManyStreams(format!(
                    "by frame {} it has more than the limit of {MAX_STREAMS} streams",
                    frame.number
                )));
            }
            Ok(())
        })?;
        for (kind, frames) in passed_over {
            *survey.passed_over.entry(kind.to_string()).or_default() += frames;
        }
        survey.cut_short = ending.cut_short();
        survey.dropped_by_capture = ending.dropped;
        survey.incomplete_datagrams = fragments.incomplete();
        let streams = publications.finish().chain(associations.finish());
        survey.streams = streams.map(|stream| stream.finish(&coverage)).collect();
        survey.streams.sort_by(|one, other| {
            (one.first_frame, &one.name).cmp(&(other.first_frame, &other.name))
        });
        Ok(survey)
    }

    fn add_fault(&mut self, frame: &Captured<'_>, why: &Error) {
        self.faulty_frames += 1;
        if self.faults.len() == MOST_FAULTS_LISTED {
            return;
        }
        let (captured, length) = (frame.octets.len(), frame.length);
        let text = if captured < length {
            format!("{why}; only {captured} of its {length} octets were captured")
        } else {
            format!("{why}")
        };
        self.faults.push(Fault { frame: frame.number, text });
    }
}

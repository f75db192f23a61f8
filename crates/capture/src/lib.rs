//! Finds the GOOSE, SV, routed and MMS streams in a capture, a frame at a time.
//!
//! | Module | Job |
//! |---|---|
//! | `file` | Frames from pcap and pcapng |
//! | `layers` | From a frame to what it carries, through tags and IP fragments |
//! | `publications`, `counters` | GOOSE and SV, their tags, and their counters |
//! | `associations` | MMS over TCP |
//! | `stream` | What is found |

mod associations;
mod counters;
mod file;
mod layers;
mod publications;
mod stream;

use std::io::Read;

use anyhow::{Result, ensure};
use serde::Serialize;
use triptime_crypto::Keychain;

use crate::associations::Associations;
pub use crate::file::is_capture;
use crate::layers::{Cargo, Layers};
use crate::publications::Publications;
pub use crate::stream::{Protocol, Security, Stream};

/// They take about 1 kB each. A large station has a few thousand.
const MAX_STREAMS: usize = 20_000;
const MOST_FAULTS_LISTED: usize = 100;

/// What a capture holds.
#[derive(Debug, Default, Serialize)]
pub struct Survey {
    /// All that were read.
    pub frames: u64,
    /// Why the rest of the file could not be, if so.
    pub cut_short: Option<String>,
    /// In the order of their first frames.
    pub streams: Vec<Stream>,
    /// Frames that should have been a stream's, and cannot be read.
    pub faulty_frames: u64,
    /// The first of them.
    pub faults: Vec<Fault>,
    /// IP datagrams of which some fragment is missing.
    pub incomplete_datagrams: u64,
}

/// One such frame.
#[derive(Debug, Serialize)]
pub struct Fault {
    /// Counted from 1, as Wireshark does.
    pub frame: u64,
    /// What is wrong with it.
    pub text: String,
}

impl Survey {
    /// Reads a capture to its end, and verifies tags with `keys`.
    pub fn of(source: impl Read, keys: Keychain) -> Result<Self> {
        let (mut survey, mut layers) = (Self::default(), Layers::default());
        let (mut publications, mut associations) =
            (Publications::new(keys), Associations::default());
        let cut_short = file::each_frame(source, |frame| {
            survey.frames = frame.number;
            let taken = layers.open(&frame, |sighting, cargo| match cargo {
                Cargo::Frame(body) => publications.take_frame(sighting, body),
                Cargo::Datagram(payload) => publications.take_datagram(sighting, payload),
                Cargo::Segment(segment) => associations.take(sighting, &segment),
            });
            if let Err(why) = taken {
                survey.faulty_frames += 1;
                let snapped = (frame.octets.len() < frame.length).then(|| {
                    format!(
                        "; only {} of its {} octets were captured",
                        frame.octets.len(),
                        frame.length
                    )
                });
                let fault = Fault {
                    frame: frame.number,
                    text: format!("{why:#}{}", snapped.unwrap_or_default()),
                };
                survey.faults.extend((survey.faults.len() < MOST_FAULTS_LISTED).then_some(fault));
            }
            ensure!(
                publications.len() + associations.len() <= MAX_STREAMS,
                "by frame {} it has more than the limit of {MAX_STREAMS} streams",
                frame.number
            );
            Ok(())
        })?;
        (survey.cut_short, survey.incomplete_datagrams) = (cut_short, layers.incomplete());
        survey.streams =
            publications.finish().chain(associations.finish()).map(Stream::finish).collect();
        survey.streams.sort_by_key(|stream| stream.first_frame);
        Ok(survey)
    }
}

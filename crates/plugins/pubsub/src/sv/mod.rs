//! Sampled Values. A message is one frame of each stream, and has arrived when they all have: a
//! relay can compute nothing before that.

mod publication;
mod resolve;
mod settings;
mod streams;
mod subscription;

pub(crate) use publication::Publishing;
pub(crate) use settings::{ASDUS, ASSUMED_FREQUENCY, MAX_STREAMS, SAMPLE_BYTES, Settings, keys};
pub use streams::SampleCount;
pub(crate) use subscription::Subscribing;

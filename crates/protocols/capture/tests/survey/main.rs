//! Captures of our own making, with known contents.
#![cfg(test)]

mod containers;
mod counters;
mod frames;
mod layers;
mod planted;

use serde_json::Value;
use triptime_capture::Survey;
use triptime_crypto::Keychain;

/// What `inspect --json` prints for a file. Every frame must be accounted for.
fn survey(file: &[u8]) -> Value {
    let survey = Survey::of(file, Keychain::default()).unwrap();
    let passed_over: u64 = survey.passed_over.values().sum();
    assert_eq!(survey.frames_in_streams + passed_over + survey.faulty_frames, survey.frames);
    serde_json::to_value(&survey).unwrap()
}

/// The one stream in a file.
fn only_stream(file: &[u8]) -> Value {
    let mut found = survey(file);
    assert_eq!(found["streams"].as_array().unwrap().len(), 1, "{found}");
    found["streams"][0].take()
}

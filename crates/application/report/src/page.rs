//! What every page shares: one script, which its policy names by its hash so that no other can run.

use base64::Engine;

pub(crate) const SCRIPT: &str = include_str!("../templates/report.js");

pub(crate) fn script_hash() -> String {
    base64::engine::general_purpose::STANDARD
        .encode(ring::digest::digest(&ring::digest::SHA256, SCRIPT.as_bytes()))
}

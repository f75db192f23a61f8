//! The cheapest way to each MAC that we know, warm and after silence.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use openssl::sha::Sha256;
use ring::aead;
use serde::{Deserialize, Serialize};

pub(super) const TAG: usize = 16;

/// What protects a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Mac {
    None,
    Hmac,
    Gmac,
}

thread_local! {
    /// How long this thread's last tag took, if it was [`timed`].
    pub(super) static LAST_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Puts two readings of the clock around a MAC.
pub(super) fn timed(tag_of: impl Fn(&[u8]) -> [u8; TAG]) -> impl Fn(&[u8]) -> [u8; TAG] {
    move |covered| {
        let began = Instant::now();
        let tag = tag_of(covered);
        LAST_TIME.set(began.elapsed());
        tag
    }
}

/// The work of HMAC-SHA256, from two precomputed states and through no layer of dispatch. It is a
/// yardstick, and protects nothing.
pub(super) fn hmac() -> impl Fn(&[u8]) -> [u8; TAG] {
    let [inner, outer] = [0x36, 0x5c].map(|pad| {
        let mut state = Sha256::new();
        state.update(&[pad; 64]);
        state
    });
    move |covered| {
        let (mut first, mut second) = (inner.clone(), outer.clone());
        first.update(covered);
        second.update(&first.finish());
        *second.finish().first_chunk().expect("a hash is longer than a tag")
    }
}

/// AES-128-GMAC, by ring. Its IV is always the same, which changes nothing in its time.
pub(super) fn gmac() -> Result<impl Fn(&[u8]) -> [u8; TAG]> {
    let key = gcm_key()?;
    Ok(move |covered: &[u8]| {
        let nonce = aead::Nonce::assume_unique_for_key([1; 12]);
        let tag = key.seal_in_place_separate_tag(nonce, aead::Aad::from(covered), &mut []);
        *tag.expect("a frame is short").as_ref().first_chunk().expect("a whole tag")
    })
}

pub(super) fn gcm_key() -> Result<aead::LessSafeKey> {
    aead::UnboundKey::new(&aead::AES_128_GCM, &[7; 16])
        .map(aead::LessSafeKey::new)
        .map_err(|_| anyhow!("ring failed"))
}

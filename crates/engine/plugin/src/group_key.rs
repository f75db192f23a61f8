//! Keys that a publisher and its subscribers share for a time.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::Result;

/// A key with its name and its time. Handing it to the measured thread allocates nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GroupKey {
    /// Its KeyID. Later keys have higher ones.
    pub id: u32,
    /// When publishers begin to use it, since 1970.
    pub from: Duration,
    /// When they change to the next.
    pub until: Duration,
    len: usize,
    octets: Zeroizing<[u8; 32]>,
}

impl GroupKey {
    /// A key of at most 32 octets.
    pub fn new(id: u32, from: Duration, until: Duration, key: &[u8]) -> Self {
        let mut octets = Zeroizing::new([0; 32]);
        octets[..key.len()].copy_from_slice(key);
        Self { id, from, until, len: key.len(), octets }
    }

    /// Its octets.
    pub fn expose(&self) -> &[u8] {
        &self.octets[..self.len.min(self.octets.len())]
    }
}

impl std::fmt::Debug for GroupKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "GroupKey({})", self.id)
    }
}

/// Where a cell's group keys come from.
///
/// The publisher's daemon asks it off the measured path, and hands each key to every subscriber's
/// daemon before its own endpoint gets it.
pub trait KeySource: Send {
    /// The keys that the group needs between `now` and `until`, and has not been given yet.
    fn keys(&mut self, now: Duration, until: Duration) -> Result<Vec<GroupKey>>;
}

//! What each library provides to a context.

use std::sync::Mutex;

use crate::session::Backend;
use crate::{Result, SessionError};

/// The most of a key log that is kept: the keys of about 5000 handshakes.
const MAX_KEY_LOG: usize = 4 << 20;

/// How many sessions each library keeps for resuming. That is room for every client of a cell.
pub(crate) const SESSIONS_KEPT: usize = 8192;

/// Session keys in the format that Wireshark reads.
#[derive(Default)]
pub(crate) struct KeyLog(pub(crate) Mutex<String>);

impl KeyLog {
    pub(crate) fn add(&self, line: &str) {
        let mut log = self.0.lock().expect("no holder panics");
        if log.len() < MAX_KEY_LOG {
            log.extend([line, "\n"]);
        }
    }
}

impl std::fmt::Debug for KeyLog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("KeyLog")
    }
}

/// A library's set-up for one end.
pub(crate) trait Factory {
    /// At a client, `number` says whose last session may be resumed.
    fn session(&self, number: u32) -> Result<Box<dyn Backend>, SessionError>;
}

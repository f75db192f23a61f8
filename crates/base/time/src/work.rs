//! The kinds of work whose time depends on the processor.

use serde::{Deserialize, Serialize};

use crate::{Clock, Instant};

/// A kind of work for which a processor states its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// The stack's own work to send a frame.
    Send,
    /// The stack's own work to receive a frame.
    Receive,
    /// Signing or tagging a message, with any encryption.
    Protect,
    /// Checking a signature or a tag, with any decryption.
    Verify,
    /// A client's whole part in a handshake.
    Client,
    /// A server's whole part in a handshake.
    Server,
}

impl Work {
    /// Every kind.
    pub const ALL: [Self; 6] =
        [Self::Send, Self::Receive, Self::Protect, Self::Verify, Self::Client, Self::Server];

    /// Its name in a processor file and in results.
    pub fn name(self) -> &'static str {
        ["send", "receive", "protect", "verify", "client", "server"][self as usize]
    }

    /// This work, done once on so many octets. The stack's work is done once for each frame.
    pub fn on(self, octets: usize) -> Effort {
        const FRAME: usize = 1500;
        let is_of_stack = matches!(self, Self::Send | Self::Receive);
        Effort { work: self, octets, pieces: 1 }.in_pieces(if is_of_stack {
            octets.div_ceil(FRAME)
        } else {
            1
        })
    }
}

/// Work that has just been done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    /// What kind of work it was.
    pub work: Work,
    /// The octets of all its pieces together.
    pub octets: usize,
    /// How many frames or records it was done on. It is at least 1.
    pub pieces: usize,
}

impl Effort {
    /// This effort, as one that was divided among so many frames or records.
    #[must_use]
    pub fn in_pieces(self, pieces: usize) -> Self {
        Self { pieces: pieces.max(1), ..self }
    }
}

/// Tells a clock of consecutive pieces of work, where there is no stopwatch to do so. It reads the
/// clock only if that emulates a processor.
pub struct WorkTimer<'a> {
    clock: &'a dyn Clock,
    since: Option<Instant>,
}

impl<'a> WorkTimer<'a> {
    /// The first piece of work begins now.
    pub fn start(clock: &'a dyn Clock) -> Self {
        Self { clock, since: clock.emulates().then(|| clock.now()) }
    }

    /// Ends one piece of work, and begins the next.
    pub fn charge(&mut self, effort: Effort) {
        self.since = self.since.map(|began| self.clock.finish_work(effort, began));
    }
}

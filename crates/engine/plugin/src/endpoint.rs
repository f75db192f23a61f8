use std::os::fd::BorrowedFd;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use triptime_measure::{Heard, Identity, Instant, Refusal, Stopwatch};

use crate::{Error, Evidence, GroupKey, Result, Secrets};

/// What would give an idle endpoint or path element something to do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interest<'a> {
    /// Input on this descriptor. Several go behind one epoll descriptor.
    pub readable: Option<BorrowedFd<'a>>,
    /// This time's arrival.
    pub timer: Option<Instant>,
}

/// One end of a cell.
///
/// The daemon owns the thread, the pace and the waiting; an endpoint never blocks. It lives on the
/// measured thread from its opening on. [`poll`](Self::poll) and [`Publisher::publish`] are the
/// measured path, and do not allocate, lock or log.
pub trait Endpoint {
    /// Prepares for a block. Another cell may have used the site since the last one.
    ///
    /// `afresh`, it drops its connections, so that a capture of the block begins with their set-up.
    fn resume(&mut self, afresh: bool) -> Result<()>;

    /// Goes on after a planned fault for which it was parked. What has arrived meanwhile is thrown away.
    fn return_from_outage(&mut self) -> Result<()> {
        self.resume(true)
    }

    /// Takes one step: handles one arrival or one expired timer, if there is any.
    ///
    /// A subscriber in a round trip sends its answer before it returns. A step that has done any
    /// work must have read `watch`, even if it heard nothing. Otherwise the daemon concludes that no
    /// message was waiting, and does not match an earlier stall against the next one.
    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>>;

    /// When polling next makes sense.
    fn interest(&self) -> Interest<'_>;

    /// Ends a block. The endpoint is not polled again until it resumes, and keeps its counters.
    /// Returns how many frames its own socket dropped during the block.
    fn park(&mut self) -> Result<u64>;

    /// How many packets a foreign stack read in the last block, and dropped without a word.
    fn discarded(&self) -> u64 {
        0
    }

    /// What the endpoint has used and seen so far.
    fn evidence(&self) -> Evidence;

    /// At a publisher with several reflectors: which of them the last poll heard, counted from 0.
    fn last_heard_from(&self) -> usize {
        0
    }

    /// Takes a key from its transport's [`KeySource`](crate::KeySource) or from its member, ahead of the key's time.
    fn install(&mut self, key: GroupKey) -> Result<()> {
        Err(Error::Unsupported(format!("this transport has no use for {key:?}")))
    }

    /// Forgets the keys that it has been given, as a relay does when it restarts.
    fn forget_keys(&mut self) {}

    /// The keys that it has agreed with the other end, by file name, if it was set up to keep them.
    fn session_keys(&self) -> Secrets {
        Secrets::new()
    }

    /// What takes its watched files when they change, if it has any.
    fn renewal(&self) -> Option<Arc<dyn Renewal>> {
        None
    }
}

/// Gives an open end the new content of a [watched](crate::Key::watched) file, from any thread.
pub trait Renewal: Send + Sync {
    /// Takes the file that the key of this name names. After an error, the old content still holds.
    fn take(&self, key: &str, content: &[u8]) -> Result<()>;
}

/// The end that starts whatever is timed: a message, a request or a connection.
///
/// Whichever end completes it reports [`Heard::Delivered`] with the same identity.
pub trait Publisher: Endpoint {
    /// Whether a message can be taken up now. While a connection is being set up or is full, the
    /// daemon polls, and the wait shows in `send_lag`.
    fn is_ready(&self) -> bool {
        true
    }

    /// Takes up the next message and sends it.
    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity>;

    /// Before [`resume`](Endpoint::resume), if the block is one for a challenge.
    fn expect_challenge(&mut self) {}

    /// Sends something that the other end must refuse. At least two messages have just gone.
    fn challenge(&mut self, challenge: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        let _ = watch;
        Err(Error::Unsupported(format!("this transport cannot send {}", challenge.describe())))
    }
}

/// A way to show that security is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Challenge {
    /// A value was changed after the message was protected.
    Altered,
    /// It is protected with another key.
    WrongKey,
    /// It is not protected.
    Unsigned,
    /// It is a genuine message from before the last.
    Replayed,
    /// It is protected with a group key whose time is over.
    RetiredKey,
}

impl Challenge {
    /// The only refusal that passes it. Any other would leave the check itself untried.
    pub fn answer(self) -> Refusal {
        match self {
            Self::Altered | Self::WrongKey => Refusal::BadTag,
            Self::Unsigned => Refusal::Unsigned,
            Self::Replayed => Refusal::Stale,
            Self::RetiredKey => Refusal::RetiredKey,
        }
    }

    /// What is sent, in words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Altered => "an altered message",
            Self::WrongKey => "a message under the wrong key",
            Self::Unsigned => "an unsigned message",
            Self::Replayed => "a replayed message",
            Self::RetiredKey => "a message under a retired key",
        }
    }
}

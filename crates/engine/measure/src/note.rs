use serde::{Deserialize, Serialize};

use crate::{Event, Instant, Spell, Timing};

/// What a protocol itself calls a message: stNum, smpCnt, a report's sequence number. It may wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity(pub u64);

/// Why a receiving end would not take something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// It does not decode.
    Malformed,
    /// It carries no tag, and one is required.
    Unsigned,
    /// It names a key that the receiver does not hold.
    UnknownKey,
    /// It names a key whose time is over.
    RetiredKey,
    /// Its tag is wrong: it was altered, or made with another key.
    BadTag,
    /// It does not match the subscription.
    Mismatch,
    /// It is the one last accepted.
    Duplicate,
    /// It is an earlier copy of the message last accepted.
    Reordered,
    /// It is older than the message last accepted: replayed, or overtaken.
    Stale,
    /// Its timestamp is too far from the receiver's clock.
    ClockSkew,
    /// The other end's certificate is not accepted.
    Untrusted,
    /// The connection failed, stalled or was cut.
    Broken,
    /// A foreign stack would not take it, and does not say why.
    Unexplained,
}

impl Refusal {
    /// Whether the receiver lacks the key that the frame names.
    pub fn is_for_want_of_key(self) -> bool {
        matches!(self, Self::UnknownKey | Self::RetiredKey)
    }
}

/// What a receiving end made of something that arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Heard {
    /// A new message was verified and decoded.
    Delivered {
        /// Which one.
        identity: Identity,
        /// A retransmission brought it.
        recovered: bool,
    },
    /// It was dropped.
    Refused {
        /// The message it claims to be, if that can be read.
        identity: Option<Identity>,
        /// Why.
        cause: Refusal,
    },
    /// It is part of a message, and more must follow. The work counts towards that message.
    Part {
        /// Whether any parts before it were of a message that will never be whole.
        is_first: bool,
    },
    /// The publisher's buffer has overflowed. What is still awaited from before this message is gone.
    OverflowBefore(Identity),
    /// It belongs to another stream that this end has to handle.
    Other,
    /// Nothing arrived, but this happened.
    Event(Event),
    /// The kernel says when this message, or the answer to it, left.
    Departed(Identity),
}

/// One entry in an end's ring. Every note is the same size, so that writing one never allocates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Note {
    /// The publisher sent a message.
    Sent {
        /// Which one.
        identity: Identity,
        /// When it was due; `None` for an untimed one.
        due: Option<Instant>,
        /// The publisher's work.
        timing: Timing,
    },
    /// Something arrived.
    Heard {
        /// What.
        heard: Heard,
        /// At a publisher: from which of its reflectors.
        from: u8,
        /// The end's work.
        timing: Timing,
    },
    /// In a soak: the publisher could not take a message up in time, and has gone on to the next.
    Skipped {
        /// When it was due.
        due: Instant,
        /// When it was given up.
        at: Instant,
    },
    /// How the thread itself has fared.
    Spell(Spell),
    /// The publisher will send no more.
    Finished {
        /// When it stopped.
        at: Instant,
        /// Scheduled messages that it never took up.
        unsent: u64,
    },
}

impl Note {
    /// Whether a publisher's note bears on what became of a message at this subscriber.
    pub fn concerns(&self, subscriber: usize) -> bool {
        match self {
            Self::Heard { heard: Heard::Departed(_), .. } => true,
            Self::Heard { from, .. } => usize::from(*from) == subscriber,
            Self::Spell(_) => false,
            _ => true,
        }
    }

    /// Orders the notes of all ends by cause and effect: a send call can return after its message
    /// has arrived, so a note counts from before that call.
    pub fn time(&self) -> Instant {
        match self {
            Self::Sent { timing, .. } => timing.began,
            Self::Heard { timing, .. } => timing.handed_over,
            Self::Skipped { at, .. } | Self::Finished { at, .. } => *at,
            Self::Spell(spell) => spell.from,
        }
    }

    /// The spell that it holds, if it is such a note.
    pub fn spell(&self) -> Option<Spell> {
        if let Self::Spell(spell) = self { Some(*spell) } else { None }
    }
}

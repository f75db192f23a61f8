//! What a measured thread reports of its own time.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Instant, Nanos};

/// A stretch of time in which one thread wanted to run. One thread's spells never overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spell {
    /// When it began.
    pub from: Instant,
    /// When it ended.
    pub until: Instant,
    /// For how much of it the thread was kept from running, by the host or by another thread of ours.
    pub held: Nanos,
    /// For how much of it the thread worked on frames.
    pub worked: Nanos,
}

impl Spell {
    /// A spell in which the thread did not run at all.
    pub fn waiting(during: Range<Instant>) -> Self {
        let held = during.start.until(during.end);
        Self { from: during.start, until: during.end, held, worked: Nanos(0) }
    }

    /// Its length.
    pub fn length(&self) -> Nanos {
        self.from.until(self.until)
    }

    /// The part of `window` that it covers. The range is empty if there is none.
    pub(crate) fn within(&self, window: &Range<Instant>) -> Range<Instant> {
        self.from.max(window.start)..self.until.min(window.end)
    }

    /// How much of `part` of this spell lies in `window` for certain. Nothing says where in the spell
    /// that part was, so as much of it as fits is taken to lie outside.
    pub(crate) fn surely_within(&self, part: Nanos, window: &Range<Instant>) -> Nanos {
        let outside = self.length().saturating_sub(length(&self.within(window)));
        part.saturating_sub(outside)
    }
}

/// The length of a range of time, which is zero if the range is empty.
pub(crate) fn length(range: &Range<Instant>) -> Nanos {
    range.start.until(range.end)
}

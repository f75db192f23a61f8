//! Where a join enters what it settles.

use std::collections::VecDeque;
use std::ops::Range;

use crate::{Instant, Measurement, Nanos, Tally};

/// A tally for every time.
pub trait Book {
    /// The one for a message that was due `at`, or for something that happened then.
    fn page(&mut self, at: Instant) -> &mut Tally;
}

impl Book for Tally {
    fn page(&mut self, _: Instant) -> &mut Tally {
        self
    }
}

/// A tally for each interval of a span, of which only the open ones are held.
pub struct Pages {
    span: Range<Instant>,
    length: Nanos,
    deadline: Nanos,
    /// How many have been closed.
    closed: u64,
    open: VecDeque<OpenPage>,
}

struct OpenPage {
    tally: Tally,
    /// Why it cannot be trusted, if so.
    spoilt: Option<String>,
    /// Whether a key came into use in it, or before it, that the subscriber had not been given.
    lacks_key: bool,
}

/// An interval that nothing more can be entered in.
pub struct Page {
    /// Counted from the span's start.
    pub number: u64,
    /// When it ended.
    pub end: Instant,
    /// What was found.
    pub found: Measurement,
    /// Why nothing can be said of its undelivered messages, which are then left out.
    pub spoilt: Option<String>,
}

impl Pages {
    /// The last interval may be shorter than `length`.
    pub fn new(span: Range<Instant>, length: Nanos, deadline: Nanos) -> Self {
        Self { span, length, deadline, closed: 0, open: VecDeque::new() }
    }

    /// Nothing can be said of what did not arrive in the open intervals that `stretch` touches.
    pub fn spoil(&mut self, stretch: &Range<Instant>, why: &str) {
        for place in self.place(stretch.start)..=self.place(stretch.end) {
            self.open[place].spoilt.get_or_insert_with(|| why.into());
        }
    }

    /// What was sent and did not arrive in the open intervals that `stretch` touches, was sent under
    /// a key that could not be brought to the subscriber.
    pub fn note_missing_key(&mut self, stretch: &Range<Instant>) {
        for place in self.place(stretch.start)..=self.place(stretch.end) {
            self.open[place].lacks_key = true;
        }
    }

    /// Closes the oldest interval, if it ends by `settled`.
    pub fn close(&mut self, settled: Instant) -> Option<Page> {
        let [start, end] =
            [0, 1].map(|edge| self.span.start + Nanos(self.length.0 * (self.closed + edge)));
        let end = end.min(self.span.end);
        if start >= end || end > settled {
            return None;
        }
        self.place(start);
        let OpenPage { mut tally, spoilt, lacks_key } = self.open.pop_front()?;
        self.closed += 1;
        if lacks_key {
            tally.ledger.keyless = tally.ledger.rejected + tally.ledger.lost;
        }
        if spoilt.is_some() {
            tally.ledger.forget_undelivered();
        }
        Some(Page { number: self.closed - 1, end, found: tally.finish(), spoilt })
    }

    /// What comes too late for its own interval goes into the oldest that is open.
    fn place(&mut self, at: Instant) -> usize {
        let within = self.span.start.until(at.min(self.span.end - Nanos(1)));
        let place = (within.0 / self.length.0).saturating_sub(self.closed) as usize;
        let blank =
            || OpenPage { tally: Tally::for_log(self.deadline), spoilt: None, lacks_key: false };
        self.open.resize_with(self.open.len().max(place + 1), blank);
        place
    }
}

impl Book for Pages {
    fn page(&mut self, at: Instant) -> &mut Tally {
        let place = self.place(at);
        &mut self.open[place].tally
    }
}

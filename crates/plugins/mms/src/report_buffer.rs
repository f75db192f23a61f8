//! The reports that one control block has yet to send, and for a buffered one, those that it has sent.

use std::collections::VecDeque;
use std::time::Duration;

/// All that the data set's values follow from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct State {
    pub(crate) count: u32,
    /// Of all the payload's members together.
    pub(crate) payload_len: u32,
}

/// One report, before it is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Event {
    pub(crate) state: State,
    pub(crate) reason: u8,
    /// Since 1970.
    pub(crate) time: Duration,
}

/// Events are numbered from 1, and the number is a buffered report's EntryID.
pub(crate) struct ReportBuffer {
    events: VecDeque<Event>,
    capacity: usize,
    /// The number of the event before the oldest that it holds.
    before_oldest: u64,
    /// That of the last event that was sent.
    sent: u64,
    /// Whether an event has been pushed out since the last purge.
    has_overflowed: bool,
    /// Whether the client has not had one of those, and has not been told so.
    must_tell: bool,
}

impl ReportBuffer {
    /// When it holds `capacity` events, each new one pushes the oldest out.
    pub(crate) fn new(capacity: usize) -> Self {
        let events = VecDeque::with_capacity(capacity);
        Self {
            events,
            capacity,
            before_oldest: 0,
            sent: 0,
            has_overflowed: false,
            must_tell: false,
        }
    }

    pub(crate) fn push(&mut self, event: Event) {
        if self.events.len() == self.capacity {
            self.events.pop_front();
            self.before_oldest += 1;
            self.has_overflowed = true;
            self.must_tell |= self.sent < self.before_oldest;
            self.sent = self.sent.max(self.before_oldest);
        }
        self.events.push_back(event);
    }

    pub(crate) fn unsent(&self) -> usize {
        (self.newest() - self.sent) as usize
    }

    /// The next event to send, its number, and whether unsent ones before it were pushed out.
    pub(crate) fn take_next(&mut self) -> Option<(Event, u64, bool)> {
        let event = *self.events.get((self.sent - self.before_oldest) as usize)?;
        self.sent += 1;
        Some((event, self.sent, std::mem::take(&mut self.must_tell)))
    }

    /// Goes on after the event that a client has last received, or for 0 from the oldest. Returns
    /// false, and changes nothing, if the event that follows is gone or the number is unknown.
    pub(crate) fn resume_after(&mut self, received: u64) -> bool {
        match received {
            0 => (self.sent, self.must_tell) = (self.before_oldest, self.has_overflowed),
            _ if (self.before_oldest..=self.newest()).contains(&received) => {
                (self.sent, self.must_tell) = (received, false);
            }
            _ => return false,
        }
        true
    }

    pub(crate) fn purge(&mut self) {
        self.before_oldest = self.newest();
        self.events.clear();
        (self.sent, self.has_overflowed, self.must_tell) = (self.before_oldest, false, false);
    }

    fn newest(&self) -> u64 {
        self.before_oldest + self.events.len() as u64
    }
}

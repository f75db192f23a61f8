//! A message has arrived when it has done so on every connection.

use std::collections::VecDeque;
use std::ops::Range;

use triptime_measure::{Identity, MAX_IN_FLIGHT};

/// Every identity is encoded in four octets, so that a message's size does not drift.
const IDENTITIES: Range<u64> = 1 << 24..1 << 31;
const COUNT: u64 = IDENTITIES.end - IDENTITIES.start;
/// Just short of the wrap, so that every run crosses it, and not only a soak after days.
pub(crate) const FIRST_IDENTITY: Identity = Identity(IDENTITIES.end - 1000);

/// The identity so many messages later.
pub(crate) fn later(identity: Identity, by: u64) -> Identity {
    Identity(IDENTITIES.start + (identity.0 - IDENTITIES.start + by) % COUNT)
}

/// Counts the connections on which each message has arrived. Each brings its messages in order.
pub(crate) struct Arrivals {
    connections: usize,
    /// The identity that `counts` begins with.
    first: Identity,
    counts: VecDeque<usize>,
}

impl Arrivals {
    pub(crate) fn new(connections: usize) -> Self {
        let room = if connections > 1 { MAX_IN_FLIGHT } else { 0 };
        Self { connections, first: FIRST_IDENTITY, counts: VecDeque::with_capacity(room) }
    }

    /// Notes one more arrival. Returns whether it was the message's last.
    pub(crate) fn completes(&mut self, identity: Identity) -> bool {
        if self.connections == 1 || !IDENTITIES.contains(&identity.0) {
            return self.connections == 1;
        }
        let place = ((identity.0 + COUNT - self.first.0) % COUNT) as usize;
        // Some connection has passed over an earlier message, which can never be whole.
        if place as u64 > COUNT / 2 && !self.counts.is_empty() {
            return false;
        }
        let place = if self.counts.is_empty() || place >= MAX_IN_FLIGHT {
            self.begin_at(identity)
        } else {
            place
        };
        self.counts.resize(self.counts.len().max(place + 1), 0);
        self.counts[place] += 1;
        let is_whole = self.counts[place] == self.connections;
        if is_whole {
            self.counts.drain(..=place);
            self.first = later(identity, 1);
        }
        is_whole
    }

    /// Forgets all that is under way.
    pub(crate) fn clear(&mut self) {
        self.counts.clear();
    }

    fn begin_at(&mut self, identity: Identity) -> usize {
        self.clear();
        self.first = identity;
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The messages that become whole, for arrivals that are numbered from just before the wrap.
    fn whole(connections: usize, arrivals: &[u64]) -> Vec<u64> {
        let mut counter = Arrivals::new(connections);
        let completes = |&number: &u64| counter.completes(later(FIRST_IDENTITY, 998 + number));
        arrivals.iter().copied().filter(completes).collect()
    }

    #[test]
    fn a_message_is_whole_with_its_last_connection_however_far_the_others_are_ahead() {
        assert_eq!(whole(3, &[0, 1, 2, 3, 0, 1, 0, 2, 3, 1, 2]), [0, 1, 2]);
        assert_eq!(whole(1, &[0, 5, 6]), [0, 5, 6]);
    }

    #[test]
    fn a_message_that_one_connection_has_passed_over_is_never_whole() {
        assert_eq!(whole(2, &[0, 0, 1, 2, 3, 3, 4, 4]), [0, 3, 4]);
        assert_eq!(whole(2, &[0, 0, 3, 1, 2, 3]), [0, 3]);
    }
}

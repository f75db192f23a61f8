//! The far end's notes whose time cannot put them in their place.

use std::collections::{HashMap, VecDeque};

use crate::{Identity, Instant, Timing};

/// What the far end has said of a message.
#[derive(Clone, Copy, Default)]
pub(crate) struct Told {
    /// Its work on it, and whether a retransmission brought it.
    pub(crate) delivered: Option<(Timing, bool)>,
    /// The kernel's stamp on its answer.
    pub(crate) departed: Option<Instant>,
}

/// Those, until their messages are settled or they are too old.
#[derive(Default)]
pub(crate) struct Early {
    told: HashMap<Identity, Told>,
    since: VecDeque<(Instant, Identity)>,
}

impl Early {
    pub(crate) fn entry(&mut self, identity: Identity, now: Instant) -> &mut Told {
        self.told.entry(identity).or_insert_with(|| {
            self.since.push_back((now, identity));
            Told::default()
        })
    }

    pub(crate) fn take(&mut self, identity: Identity) -> Told {
        if self.told.is_empty() {
            Told::default()
        } else {
            self.told.remove(&identity).unwrap_or_default()
        }
    }

    /// Forgets what was told before `time`. Returns how many deliveries no message claimed.
    pub(crate) fn expire(&mut self, time: Instant) -> u64 {
        let mut unclaimed = 0;
        while let Some((_, identity)) = self.since.pop_front_if(|(since, _)| *since < time) {
            unclaimed += u64::from(self.take(identity).delivered.is_some());
        }
        unclaimed
    }
}

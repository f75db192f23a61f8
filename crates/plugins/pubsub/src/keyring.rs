//! The keys that an end holds at one time: the current one, and around a change its neighbours.

use std::collections::VecDeque;
use std::mem;
use std::time::{Duration, SystemTime};

use triptime_crypto::Rekey;
use triptime_measure::{Instant, Refusal, Stopwatch};
use triptime_plugin::{Error, GroupKey, Result};

use crate::rollover::{FIRST_ID, Rollover};

/// Several times what a daemon hands out ahead at the shortest interval.
const MOST_UPCOMING: usize = 1024;

/// What a frame says of its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    /// The KeyID.
    pub(crate) id: u32,
    /// When it came into use, in Unix seconds.
    pub(crate) since: u32,
    /// Seconds until the next key, rounded up, or -1 if none is scheduled.
    pub(crate) left: i32,
}

impl Term {
    /// The term of the key that a [rolling](Rollover) keyring began with, and never used.
    pub(crate) fn retired(self) -> Self {
        Self { id: FIRST_ID, ..self }
    }
}

struct Slot<T> {
    keyed: T,
    id: u32,
    from: Duration,
    until: Duration,
}

struct Rolling<T> {
    overlap: Duration,
    grace: Duration,
    previous: Slot<T>,
    next: Slot<T>,
    /// Whether `next` holds a key that is still to come.
    has_next: bool,
    upcoming: VecDeque<GroupKey>,
    /// As of the last [`Keyring::roll`].
    wall: Duration,
    change_at: Option<Instant>,
}

/// A protector or a verifier for each key that is valid.
///
/// Publishers and subscribers each follow their own clock, and so need no message to agree on a
/// change. The overlap covers the difference between those clocks, and frames in flight.
pub(crate) struct Keyring<T> {
    current: Slot<T>,
    rolling: Option<Rolling<T>>,
}

impl<T: Rekey> Keyring<T> {
    /// Begins with the key that `first` expands. With a rollover, that one's time is over at once,
    /// which gives the proof a retired key without waiting for one.
    pub(crate) fn new(rollover: Option<Rollover>, first: impl Fn() -> Result<T>) -> Result<Self> {
        let from = SystemTime::UNIX_EPOCH.elapsed()?;
        let slot =
            || first().map(|keyed| Slot { keyed, id: FIRST_ID, from, until: Duration::ZERO });
        let rolling = rollover.map(|Rollover { overlap, grace, .. }| {
            // Filled once, so that no page is touched for the first time on the measured path.
            let mut upcoming = VecDeque::from(vec![GroupKey::default(); MOST_UPCOMING]);
            upcoming.clear();
            Ok::<_, Error>(Rolling {
                overlap,
                grace,
                previous: slot()?,
                next: slot()?,
                has_next: false,
                upcoming,
                wall: Duration::ZERO,
                change_at: None,
            })
        });
        Ok(Self { current: slot()?, rolling: rolling.transpose()? })
    }

    /// Queues a key. It takes the place of any that would come into use no sooner, as the keys of a
    /// server that has started again do.
    pub(crate) fn install(&mut self, key: GroupKey) -> Result<()> {
        let Rolling { upcoming, next, has_next, .. } =
            self.rolling.as_mut().ok_or(Error::NotReady("this variant's key is fixed"))?;
        while upcoming.pop_back_if(|later| later.from >= key.from).is_some() {}
        *has_next &= next.from < key.from;
        if upcoming.len() >= MOST_UPCOMING {
            return Err(Error::Unsupported("too many group keys are waiting".into()));
        }
        upcoming.push_back(key);
        Ok(())
    }

    /// Forgets every key that it has been given.
    pub(crate) fn forget(&mut self) {
        let Some(rolling) = &mut self.rolling else { return };
        for slot in [&mut self.current, &mut rolling.previous] {
            (slot.id, slot.until) = (FIRST_ID, Duration::ZERO);
        }
        rolling.upcoming.clear();
        rolling.has_next = false;
    }

    /// Whether it has a key to send with, as of the last roll.
    pub(crate) fn has_key(&self) -> bool {
        self.rolling.is_none() || self.current.until > Duration::ZERO
    }

    /// Makes the changes that are due, and expands the key after them ahead of its time.
    #[inline]
    pub(crate) fn roll(&mut self, watch: &Stopwatch<'_>) -> Result<()> {
        // A fixed key's messages never come to the pages of the code below.
        if self.rolling.is_none() { Ok(()) } else { self.follow_the_clock(watch) }
    }

    fn follow_the_clock(&mut self, watch: &Stopwatch<'_>) -> Result<()> {
        let Some(rolling) = &mut self.rolling else { return Ok(()) };
        rolling.wall = watch.wall();
        loop {
            if !rolling.has_next {
                while rolling
                    .upcoming
                    .pop_front_if(|key| key.until + rolling.overlap + rolling.grace < rolling.wall)
                    .is_some()
                {}
                let Some(key) = rolling.upcoming.pop_front() else { break };
                rolling.next.keyed.rekey(key.expose())?;
                (rolling.next.id, rolling.next.from, rolling.next.until) =
                    (key.id, key.from, key.until);
                rolling.has_next = true;
            }
            if rolling.wall < rolling.next.from {
                break;
            }
            mem::swap(&mut rolling.previous, &mut self.current);
            mem::swap(&mut self.current, &mut rolling.next);
            rolling.has_next = false;
        }
        rolling.change_at =
            rolling.has_next.then(|| watch.last() + (rolling.next.from - rolling.wall).into());
        Ok(())
    }

    /// When [`roll`](Self::roll) next has work.
    pub(crate) fn next_change(&self) -> Option<Instant> {
        self.rolling.as_ref()?.change_at
    }

    /// The key to send with, as of the last roll. It stays in use after its time, until there is another.
    #[inline]
    pub(crate) fn current(&mut self) -> (&mut T, Term) {
        let Slot { keyed, id, from, until } = &mut self.current;
        let left = self.rolling.as_ref().map(|rolling| until.saturating_sub(rolling.wall));
        let left = left.map_or(-1, |left| left.as_nanos().div_ceil(1_000_000_000) as i32);
        (keyed, Term { id: *id, since: from.as_secs() as u32, left })
    }

    /// The key that a frame names, if it was valid at the last roll.
    #[inline]
    pub(crate) fn find(&mut self, id: u32) -> Result<&mut T, Refusal> {
        let Some(rolling) = &mut self.rolling else {
            return (id == FIRST_ID).then_some(&mut self.current.keyed).ok_or(Refusal::UnknownKey);
        };
        let has_been = (FIRST_ID..=self.current.id).contains(&id);
        let Rolling { overlap, grace, wall, .. } = *rolling;
        // After an outage, others may get the new key a little later, and send under the old one until then.
        let replaced = rolling.previous.until.max(self.current.from);
        let held = [(&mut self.current, Duration::MAX), (&mut rolling.previous, replaced)]
            .into_iter()
            .chain(rolling.has_next.then_some((&mut rolling.next, Duration::MAX)));
        let is_valid = |(slot, replaced): &(&mut Slot<T>, Duration)| {
            slot.id == id
                && slot.from <= wall + overlap
                && wall <= (slot.until + grace).min(*replaced) + overlap
        };
        let found = { held }.find(is_valid).map(|(slot, _)| &mut slot.keyed);
        found.ok_or(if has_been { Refusal::RetiredKey } else { Refusal::UnknownKey })
    }
}

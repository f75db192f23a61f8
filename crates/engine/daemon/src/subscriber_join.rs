//! One subscriber's part in a block or a soak, as the publisher's daemon follows it.

use std::time::{Duration, SystemTime};

use triptime_control::{Block, Notes};
use triptime_measure::{Blame, Book, Detail, Event, Instant, Join, Nanos, Outages, Side, Stalls};
use triptime_plugin::GroupKey;
use triptime_sys::clock;

use crate::Result;
use crate::driver::CellTerms;
use crate::feed::{Batch, Feed};
use crate::threads::{Peers, Threads};

const SLICES: u64 = 32;
const SLICED_UP_TO_RATE: f64 = 5000.0;

pub(crate) struct SubscriberJoin<B> {
    number: usize,
    /// `None` where the publisher delivers to itself.
    feed: Option<Feed>,
    is_sliced: bool,
    pub(crate) join: Join<B>,
    /// Those that the subscriber may not have yet.
    keys: Vec<GroupKey>,
    /// What the clocks were doing at the last visit.
    clocks: Option<Event>,
    /// The subscriber has been heard up to this time, on our clock.
    pub(crate) far_horizon: Instant,
    /// In a soak: when that ends.
    pub(crate) end: Option<Instant>,
    /// The time up to which the notes have been joined.
    pub(crate) reached: Instant,
}

/// What a visit showed, besides its notes.
#[derive(Clone, Copy)]
pub(crate) struct News {
    /// The subscriber's daemon had no room for some of them.
    pub(crate) has_lost_notes: bool,
    /// The subscriber has stopped listening.
    pub(crate) is_parked: bool,
}

impl<B: Book> SubscriberJoin<B> {
    /// One for each subscriber, or a single one if there is none.
    pub(crate) fn each(
        peers: &Peers,
        block: &Block,
        outages: Outages,
        terms: CellTerms,
        stalls: &mut Stalls,
        book: impl Fn() -> B,
    ) -> Vec<Self> {
        let is_alone = peers.subscribers.is_empty();
        let leg = |number: usize| Self {
            number,
            feed: peers.subscribers.get(number).map(|peer| Feed::new(peer, stalls)),
            is_sliced: block.detail == Detail::Distributions
                && !block.is_short()
                && block.saturate_for.is_none()
                && block.pace.rate <= SLICED_UP_TO_RATE,
            join: Join::new(terms.route, block.patience, book())
                .with_blame(block.blame.map(|rules| Blame::new(rules, number, terms.deadline)))
                .with_faults(outages, terms.deadline),
            keys: Vec::new(),
            clocks: None,
            end: None,
            far_horizon: if is_alone { Instant::NEVER } else { clock::monotonic() },
            reached: clock::monotonic(),
        };
        (0..peers.subscribers.len().max(1)).map(leg).collect()
    }

    /// For the next visit. Those whose time is long past are not worth carrying.
    pub(crate) fn queue(&mut self, keys: &[GroupKey]) {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.keys.retain(|key| key.until + (key.until - key.from) > now);
        self.keys.extend(keys.iter().filter(|_| self.feed.is_some()).cloned());
    }

    /// When a key came into use that the subscriber may not have, if one has.
    pub(crate) fn without_key_since(&self) -> Option<Instant> {
        let ago = SystemTime::UNIX_EPOCH.elapsed().ok()?.checked_sub(self.keys.first()?.from)?;
        Some(clock::monotonic() - Nanos::from(ago))
    }

    /// Whether it must be visited before the first message: for its keys, or for its clock.
    pub(crate) fn needs_first_visit(&self) -> bool {
        !self.keys.is_empty() || self.feed.as_ref().is_some_and(|feed| feed.peer.has_own_clock())
    }

    pub(crate) fn is_visiting(&self) -> bool {
        self.feed.as_ref().is_some_and(Feed::is_visiting)
    }

    pub(crate) fn add_near(&mut self, near: &Notes) {
        self.join
            .add(Side::Near, near.notes.iter().filter(|note| note.concerns(self.number)).copied());
    }

    /// Starts a visit unless one is under way, and waits so long for it. `None` if it is not back.
    pub(crate) async fn visit(
        &mut self,
        patience: Duration,
        stalls: &mut Stalls,
    ) -> Result<Option<News>> {
        let Some(feed) = &mut self.feed else { return Ok(None) };
        feed.start(&self.keys, self.end);
        let Some(batch) = feed.finish(patience, stalls).await? else { return Ok(None) };
        let Batch { at, notes, horizon, doubt, last_key, has_lost_notes, is_parked } = batch;
        self.keys.retain(|key| Some(key.id) > last_key);
        self.far_horizon = self.far_horizon.max(horizon);

        let clocks = doubt.and_then(|doubt| doubt.event);
        if let Some(event) = clocks.filter(|&event| self.clocks != Some(event)) {
            self.join.book().page(at).note(at, event);
        }
        self.clocks = clocks;
        self.join.add(doubt.map_or(Side::Far, Side::Abroad), notes);
        Ok(Some(News { has_lost_notes, is_parked }))
    }

    /// For a subscriber that has failed, so that the others' late messages do not wait for it.
    pub(crate) fn give_up(&self, stalls: &mut Stalls) {
        self.feed.iter().for_each(|feed| feed.give_up(stalls));
    }

    /// Joins the notes from before `horizon`, and matches the late messages against the stalls.
    ///
    /// A whole batch takes about a millisecond, and this thread may share the publisher's core.
    /// Where the publisher leaves gaps, it gets the core back between slices.
    pub(crate) fn replay(&mut self, horizon: Instant, threads: &Threads) {
        let slice = self.reached.until(horizon).0 / SLICES;
        for done in (1..SLICES).filter(|_| self.is_sliced && slice > 0) {
            self.join.advance(self.reached + Nanos(slice * done));
            std::thread::yield_now();
        }
        self.join.advance(horizon);
        self.join.blame_until(threads.horizon(), &threads.stalls);
        self.reached = self.reached.max(horizon);
    }

    /// Settles whatever is still open.
    pub(crate) fn finish(mut self, stalls: &Stalls) -> B {
        self.join.blame_until(Instant::NEVER, stalls);
        self.join.finish()
    }
}

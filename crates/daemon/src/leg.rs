//! One subscriber's part in a block or a soak, as the publisher's daemon follows it.

use std::rc::Rc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::timeout;
use triptime_control::{Block, Notes};
use triptime_measure::{Book, Detail, Event, Join, Nanos, Offset, Route, Side};
use triptime_sys::clock;
use triptime_transport::GroupKey;

use crate::peer::{Peer, Visit};

const SLICES: u64 = 32;
const SLICED_UP_TO_RATE: f64 = 5000.0;

/// No longer than this is a subscriber waited for at a time, so that one which hangs holds up neither
/// the others' notes nor their keys.
pub(crate) const BRIEFLY: Duration = Duration::from_millis(20);

pub(crate) struct Leg<B> {
    number: usize,
    /// `None` where the publisher delivers to itself.
    peer: Option<Rc<Peer>>,
    is_sliced: bool,
    pub(crate) join: Join<B>,
    /// The visit that is under way, and the last key that it carries.
    errand: Option<(JoinHandle<Result<Visit>>, Option<u32>)>,
    /// Those that the subscriber may not have yet.
    keys: Vec<GroupKey>,
    /// The number of the subscriber's next note.
    cursor: u64,
    offset: Offset,
    /// What the clocks were doing at the last visit.
    clocks: Option<Event>,
    /// The subscriber has been heard up to this time, on our clock.
    pub(crate) far_horizon: Nanos,
    /// In a soak: when that ends.
    pub(crate) end: Option<Nanos>,
    /// The time up to which the notes have been joined.
    pub(crate) reached: Nanos,
}

/// What a visit showed, besides its notes.
#[derive(Clone, Copy)]
pub(crate) struct News {
    /// The subscriber's daemon had no room for some of them.
    pub(crate) has_lost_notes: bool,
    /// The subscriber has stopped listening.
    pub(crate) is_parked: bool,
}

impl<B: Book> Leg<B> {
    /// One for each of `peers`, or a single one if there is none.
    pub(crate) fn each(
        peers: &[Rc<Peer>],
        block: &Block,
        route: Route,
        book: impl Fn() -> B,
    ) -> Vec<Self> {
        let leg = |number: usize| Self {
            number,
            peer: peers.get(number).cloned(),
            is_sliced: block.detail == Detail::Distributions
                && block.saturate_for.is_none()
                && block.pace.rate <= SLICED_UP_TO_RATE,
            join: Join::new(route, block.patience, book()),
            errand: None,
            keys: Vec::new(),
            cursor: 0,
            offset: Offset::default(),
            clocks: None,
            end: None,
            far_horizon: if peers.is_empty() { Nanos::NEVER } else { clock::monotonic() },
            reached: clock::monotonic(),
        };
        (0..peers.len().max(1)).map(leg).collect()
    }

    /// For the next visit. Those whose time is long past are not worth carrying.
    pub(crate) fn queue(&mut self, keys: &[GroupKey]) {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.keys.retain(|key| key.until + (key.until - key.from) > now);
        self.keys.extend(keys.iter().filter(|_| self.peer.is_some()).cloned());
    }

    /// When a key came into use that the subscriber may not have, if one has.
    pub(crate) fn without_key_since(&self) -> Option<Nanos> {
        let ago = SystemTime::UNIX_EPOCH.elapsed().ok()?.checked_sub(self.keys.first()?.from)?;
        Some(Nanos::from(ago).until(clock::monotonic()))
    }

    /// Whether it must be visited before the first message: for its keys, or for its clock.
    pub(crate) fn needs_first_visit(&self) -> bool {
        !self.keys.is_empty() || self.peer.as_ref().is_some_and(|peer| peer.has_own_clock())
    }

    pub(crate) fn is_visiting(&self) -> bool {
        self.errand.is_some()
    }

    pub(crate) fn add_near(&mut self, near: &Notes) {
        self.join
            .add(Side::Near, near.notes.iter().filter(|note| note.concerns(self.number)).copied());
    }

    /// Starts a visit unless one is under way, and waits so long for it. `None` if it is not back.
    pub(crate) async fn visit(&mut self, patience: Duration) -> Result<Option<News>> {
        let Some(peer) = &self.peer else { return Ok(None) };
        let (errand, carried) = self.errand.get_or_insert_with(|| {
            (
                spawn_local(peer.clone().visit(self.keys.clone(), self.cursor, self.end)),
                self.keys.last().map(|key| key.id),
            )
        });
        let carried = *carried;
        let Ok(visit) = timeout(patience, errand).await else { return Ok(None) };
        self.errand = None;
        let Visit { at, notes: Notes { notes, first, horizon, taken, is_parked }, probes } =
            visit??;
        self.keys.retain(|key| Some(key.id) > carried);
        let news = News { has_lost_notes: first > self.cursor, is_parked };
        self.cursor = first + notes.len() as u64;

        let at_home = horizon.until(taken).until(at);
        match self.offset.exchange(&probes, at_home) {
            Some(translation) => {
                let event = translation.doubt.event;
                if let Some(event) = event.filter(|&it| self.clocks != Some(it)) {
                    self.join.book().page(at).note(at, event);
                }
                (self.clocks, self.far_horizon) = (event, self.far_horizon.max(at_home));
                self.join.add(
                    Side::Abroad(translation.doubt),
                    notes.into_iter().map(|it| translation.apply(it)),
                );
            }
            None => {
                self.far_horizon = self.far_horizon.max(horizon);
                self.join.add(Side::Far, notes);
            }
        }
        Ok(Some(news))
    }

    /// A whole batch takes about a millisecond, and this thread may share the publisher's core.
    /// Where the publisher leaves gaps, it gets the core back between slices.
    pub(crate) fn replay(&mut self, horizon: Nanos) {
        let slice = self.reached.until(horizon).0 / SLICES;
        for done in (1..SLICES).filter(|_| self.is_sliced && slice > 0) {
            self.join.advance(self.reached + Nanos(slice * done));
            std::thread::yield_now();
        }
        self.join.advance(horizon);
        self.reached = self.reached.max(horizon);
    }
}

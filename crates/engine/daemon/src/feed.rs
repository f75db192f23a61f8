//! The notes of one other thread, as the publisher's daemon fetches them.

use std::rc::Rc;
use std::time::Duration;

use tokio::task::{JoinHandle, spawn_local};
use tokio::time::timeout;
use triptime_control::Notes;
use triptime_measure::{Doubt, Instant, Note, Offset, Stalls, ThreadId};
use triptime_plugin::GroupKey;
use triptime_sys::clock;

use crate::Result;
use crate::peer::{Peer, Visit};

/// No longer than this is another daemon waited for at a time, so that one which hangs holds up
/// neither the others' notes nor their keys.
pub(crate) const BRIEFLY: Duration = Duration::from_millis(20);

pub(crate) struct Feed {
    pub(crate) peer: Rc<Peer>,
    thread: ThreadId,
    /// The visit that is under way, and the last key that it carries.
    soak_request: Option<(JoinHandle<Result<Visit>>, Option<u32>)>,
    /// The number of the thread's next note.
    cursor: u64,
    offset: Offset,
}

/// What one visit brought, on our clock.
pub(crate) struct Batch {
    /// When the visit began.
    pub(crate) at: Instant,
    pub(crate) notes: Vec<Note>,
    /// No later batch has a note from before this time.
    pub(crate) horizon: Instant,
    /// If the notes come from another clock: how far they can be trusted.
    pub(crate) doubt: Option<Doubt>,
    /// The last key that the visit has handed over.
    pub(crate) last_key: Option<u32>,
    /// The other daemon had no room for some notes before these.
    pub(crate) has_lost_notes: bool,
    /// The thread has stopped.
    pub(crate) is_parked: bool,
}

impl Feed {
    /// Enters the peer's thread in `stalls`.
    pub(crate) fn new(peer: &Rc<Peer>, stalls: &mut Stalls) -> Self {
        let thread = stalls.watch(peer.role, peer.core);
        Self {
            peer: peer.clone(),
            thread,
            soak_request: None,
            cursor: 0,
            offset: Offset::default(),
        }
    }

    pub(crate) fn is_visiting(&self) -> bool {
        self.soak_request.is_some()
    }

    /// Starts a visit that hands over `keys`, unless one is under way. In a soak, `end` is when that
    /// ends.
    pub(crate) fn start(&mut self, keys: &[GroupKey], end: Option<Instant>) {
        self.soak_request.get_or_insert_with(|| {
            let visit = self.peer.clone().visit(keys.to_vec(), self.cursor, end);
            (spawn_local(visit), keys.last().map(|key| key.id))
        });
    }

    /// Waits so long for the visit, and enters its spells in `stalls`. `None` if it is not back.
    pub(crate) async fn finish(
        &mut self,
        patience: Duration,
        stalls: &mut Stalls,
    ) -> Result<Option<Batch>> {
        let Some((soak_request, last_key)) = &mut self.soak_request else { return Ok(None) };
        let last_key = *last_key;
        let Ok(visit) = timeout(patience, soak_request).await else { return Ok(None) };
        self.soak_request = None;
        let Visit { at, notes: fetched, probes } = visit??;
        let Notes { mut notes, first, mut horizon, taken, is_parked } = fetched;
        let has_lost_notes = first > self.cursor;
        self.cursor = first + notes.len() as u64;

        let at_home = at - horizon.until(taken);
        let translation = self.offset.exchange(&probes, at_home);
        if let Some(translation) = translation {
            notes.iter_mut().for_each(|note| *note = translation.apply(*note));
            horizon = at_home;
        }
        if has_lost_notes {
            stalls.lose_until(self.thread, notes.first().map_or(horizon, Note::time));
        }
        stalls.add(self.thread, notes.iter().filter_map(Note::spell), horizon);
        let doubt = translation.map(|translation| translation.doubt);
        Ok(Some(Batch { at, notes, horizon, doubt, last_key, has_lost_notes, is_parked }))
    }

    /// For a thread that has ended or failed: nothing more will come of it.
    pub(crate) fn give_up(&self, stalls: &mut Stalls) {
        stalls.lose_until(self.thread, clock::monotonic());
        stalls.add(self.thread, [], Instant::NEVER);
    }
}

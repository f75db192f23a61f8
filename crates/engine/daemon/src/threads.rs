//! What all of a cell's threads have been doing, as the publisher's daemon knows it.

use std::rc::Rc;
use std::time::Duration;

use triptime_control::Notes;
use triptime_measure::{Core, Event, Heard, Instant, Nanos, Note, Stalls, ThreadId, ThreadRole};
use triptime_sys::clock;

use crate::feed::Feed;
use crate::peer::{Peer, is_gone};

/// A late message waits no longer than this for the spells of a thread that cannot be reached.
const MOST_WAITING: Nanos = Nanos::seconds(2);

/// The other jobs of a publisher's cell, and where the publisher itself runs.
#[derive(Default)]
pub(crate) struct Peers {
    pub(crate) own_core: Core,
    /// In order.
    pub(crate) subscribers: Vec<Rc<Peer>>,
    /// The path elements, and any jobs for keys.
    pub(crate) elements: Vec<Rc<Peer>>,
}

/// Gathers the spells of the publisher and of the path elements. Each subscriber's come with its leg.
pub(crate) struct Threads {
    pub(crate) stalls: Stalls,
    publisher: ThreadId,
    elements: Vec<Feed>,
}

/// Something that a path element or a member did.
pub(crate) struct PathEvent {
    /// Whom it concerns, unless that is every subscriber.
    pub(crate) subscriber: Option<usize>,
    pub(crate) at: Instant,
    pub(crate) event: Event,
}

impl Threads {
    pub(crate) fn new(peers: &Peers) -> Self {
        let mut stalls = Stalls::default();
        let publisher = stalls.watch(ThreadRole::Publisher, peers.own_core);
        let elements = peers.elements.iter().map(|peer| Feed::new(peer, &mut stalls)).collect();
        Self { stalls, publisher, elements }
    }

    /// Takes the publisher's latest notes, and fetches those of the path elements.
    pub(crate) async fn advance(&mut self, near: &Notes, patience: Duration) -> Vec<PathEvent> {
        self.stalls.add(self.publisher, near.notes.iter().filter_map(Note::spell), near.horizon);
        self.elements.iter_mut().for_each(|feed| feed.start(&[], None));
        let (began, mut events) = (tokio::time::Instant::now(), Vec::new());
        for mut feed in std::mem::take(&mut self.elements) {
            match feed.finish(patience.saturating_sub(began.elapsed()), &mut self.stalls).await {
                Ok(Some(batch)) => events.extend(path_events(feed.peer.role, &batch.notes)),
                // Why it failed is for its own daemon to tell the runner.
                Err(why) if is_gone(&why) => {
                    feed.give_up(&mut self.stalls);
                    continue;
                }
                Ok(None) | Err(_) => {}
            }
            self.elements.push(feed);
        }
        events
    }

    pub(crate) fn is_visiting(&self) -> bool {
        self.elements.iter().any(Feed::is_visiting)
    }

    /// The messages that arrived before this time can be matched against the stalls.
    pub(crate) fn horizon(&self) -> Instant {
        self.stalls.known_until().max(clock::monotonic() - MOST_WAITING)
    }
}

fn path_events(role: ThreadRole, notes: &[Note]) -> impl Iterator<Item = PathEvent> {
    let subscriber =
        if let ThreadRole::Element(subscriber) = role { Some(subscriber) } else { None };
    notes.iter().filter_map(move |note| match *note {
        Note::Heard { heard: Heard::Event(event), timing, .. } => {
            Some(PathEvent { subscriber, at: timing.began, event })
        }
        _ => None,
    })
}

//! Listens for other devices that have the identity of one of our streams: before an end is opened,
//! and for as long as it sends.
//!
//! The daemon keeps listening between a run's cells and tests, so only the first has to wait.

use std::cell::{Cell, RefCell};
use std::collections::hash_map::{Entry, HashMap};
use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;
use triptime_measure::{Instant, Nanos};
use triptime_plugin::{Claim, Listener, Place, StreamName};
use triptime_sys::clock;

use crate::jobs::Jobs;
use crate::{Error, Result};

/// Often enough for 200,000 frames a second. A stream that is heard stops ours within this time.
const LOOK_EVERY: Duration = Duration::from_millis(10);
/// Listening goes on for this long after the last job, since a run's next test may follow.
const LINGER: Nanos = Nanos::seconds(30);
/// Far more streams than a station has.
const MOST_NAMES: usize = 1 << 16;
/// Listening begins again whenever packets were missed, but not more often than this.
const MOST_TRIES: u64 = 4;

/// An interface's index, and a place on it.
type ListeningPost = (u32, Place);
/// What listens at a post, and what it has heard.
type Watch = (Box<dyn Listener>, Record);

#[derive(Default)]
pub(crate) struct Lookout {
    posts: RefCell<HashMap<ListeningPost, Watch>>,
    has_posts: Notify,
    last_needed: Cell<Instant>,
}

/// An end's streams, which nobody else had when it was opened.
#[derive(Clone)]
pub(crate) struct Clearance {
    post: ListeningPost,
    streams: Vec<StreamName>,
    asked_at: Instant,
}

impl Lookout {
    /// Waits until none of the claim's own streams has been heard for `silence`, and fails if one is.
    /// It calls `waiting` each second.
    pub(crate) async fn clear(
        &self,
        jobs: &Jobs,
        interface: &str,
        claim: Claim,
        silence: Nanos,
        mut waiting: impl AsyncFnMut() -> Result<()>,
    ) -> Result<Clearance> {
        let post = (nix::net::if_::if_nametoindex(interface)?, claim.place);
        if let Entry::Vacant(vacant) = self.posts.borrow_mut().entry(post) {
            let listener = (claim.listen)(claim.place, interface)?;
            vacant.insert((listener, Record::new(clock::monotonic())));
            self.has_posts.notify_one();
        }
        self.look(jobs);
        let clearance = Clearance { post, streams: claim.own, asked_at: clock::monotonic() };
        loop {
            self.ensure_unheard(&clearance)?;
            let silent_since = self.posts.borrow()[&post].1.silent_since(&clearance.streams);
            let left = clock::monotonic().until(silent_since + silence);
            if left == Nanos(0) {
                return Ok(clearance);
            }
            if silent_since >= clearance.asked_at + Nanos(silence.0 * MOST_TRIES) {
                return Err(Error::IdentityInUse(format!(
                    "{interface} has too much traffic to hear whether another device has this stream's APPID"
                )));
            }
            sleep(left.min(Nanos::seconds(1)).into()).await;
            waiting().await?;
            self.look(jobs);
        }
    }

    /// Fails if one of the streams has been heard since its end asked for it.
    pub(crate) fn ensure_unheard(&self, clearance: &Clearance) -> Result<()> {
        let posts = self.posts.borrow();
        let record = posts.get(&clearance.post).map(|(_, record)| record);
        let last = record.and_then(|record| record.last_heard(&clearance.streams));
        match last.filter(|&(at, _)| at > clearance.asked_at) {
            Some((_, rival)) => Err(Error::IdentityInUse(format!(
                "{rival} is already on the wire; choose another `appid` or `destination`"
            ))),
            None => Ok(()),
        }
    }

    /// Listens for as long as the daemon runs.
    pub(crate) async fn keep_watch(&self, jobs: &Jobs) -> Infallible {
        loop {
            if self.posts.borrow().is_empty() {
                self.has_posts.notified().await;
            }
            sleep(LOOK_EVERY).await;
            self.look(jobs);
        }
    }

    /// Takes in what has come, and stops each job whose identity another device has.
    fn look(&self, jobs: &Jobs) {
        let (jobs, now) = (jobs.all(), clock::monotonic());
        if !jobs.is_empty() {
            self.last_needed.set(now);
        } else if self.last_needed.get().until(now) > LINGER {
            return self.posts.borrow_mut().clear();
        }
        for (listener, record) in self.posts.borrow_mut().values_mut() {
            let is_whole = listener.drain(&mut |name| {
                if !jobs.iter().any(|job| job.of_other_ends.borrow().contains(&name)) {
                    record.hear(name, now);
                }
            });
            if !is_whole.unwrap_or(false) {
                record.listening_since = now;
            }
        }
        for job in jobs {
            let sending = job.sending_as.borrow();
            if let Some(Err(why)) = sending.as_ref().map(|clearance| self.ensure_unheard(clearance))
            {
                job.worker.fail(format!("it was stopped, since {why}"));
            }
        }
    }
}

/// What has been heard at one place.
struct Record {
    /// No packet has been missed since this time.
    listening_since: Instant,
    heard_at: HashMap<StreamName, Instant>,
}

impl Record {
    fn new(now: Instant) -> Self {
        Self { listening_since: now, heard_at: HashMap::new() }
    }

    fn hear(&mut self, name: StreamName, now: Instant) {
        if self.heard_at.len() == MOST_NAMES {
            *self = Self::new(now);
        }
        self.heard_at.insert(name, now);
    }

    /// When one of `streams` was last heard, and which. A stream that cannot be read may be any.
    fn last_heard(&self, streams: &[StreamName]) -> Option<(Instant, StreamName)> {
        let unreadable = streams.iter().map(|&name| StreamName { application: None, ..name });
        let rivals = streams.iter().copied().chain(unreadable);
        let heard = rivals.filter_map(|name| Some((*self.heard_at.get(&name)?, name)));
        heard.max_by_key(|&(at, _)| at)
    }

    /// Since when none of `streams` is known to have been sent.
    fn silent_since(&self, streams: &[StreamName]) -> Instant {
        self.last_heard(streams).map_or(Instant::ORIGIN, |(at, _)| at).max(self.listening_since)
    }
}

#[cfg(test)]
mod tests {
    use triptime_plugin::Group;

    use super::*;

    fn stream(last_octet: u8, appid: Option<u16>) -> StreamName {
        let destination = Group::Hardware([1, 0x0c, 0xcd, 1, 0, last_octet]);
        StreamName { destination, application: appid.map(|appid| (0x88b8, appid)) }
    }

    #[test]
    fn only_the_same_or_an_unreadable_stream_at_the_destination_breaks_the_silence() {
        let (mut record, own) = (Record::new(Instant(1)), [stream(1, Some(7))]);
        record.hear(stream(1, Some(8)), Instant(2));
        record.hear(stream(2, Some(7)), Instant(3));
        record.hear(stream(2, None), Instant(4));
        assert_eq!(record.silent_since(&own), Instant(1));
        record.hear(stream(1, Some(7)), Instant(5));
        assert_eq!(record.silent_since(&own), Instant(5));
        record.hear(stream(1, None), Instant(6));
        assert_eq!(record.last_heard(&own), Some((Instant(6), stream(1, None))));
    }
}

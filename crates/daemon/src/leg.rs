//! One subscriber's part in a block, as the publisher's daemon follows it.

use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::{Instant, timeout};
use triptime_control::{Block, Client, Notes, Reply, Request, SILENCE};
use triptime_measure::{Detail, Join, Nanos, Side, Tally};
use triptime_sys::clock;
use triptime_transport::GroupKey;

use crate::station::Terms;

const SLICES: u64 = 32;
const SLICED_UP_TO_RATE: f64 = 5000.0;
/// Notes that may wait for an end that has stopped, which bounds the memory.
const MAX_BACKLOG: usize = 200_000;

/// No longer than this is a subscriber waited for at a time, so that one which hangs holds up neither
/// the others' notes nor their keys.
const BRIEFLY: Duration = Duration::from_millis(20);

pub(crate) struct Leg<'a> {
    number: usize,
    /// `None` where the publisher delivers to itself.
    peer: Option<&'a mut Client>,
    block: Block,
    pub(crate) join: Join,
    /// The time up to which both ends have been heard, and when that last moved.
    reached: (Nanos, Instant),
    /// How many replies the peer owes, and since when it has given none.
    owed: (usize, Instant),
    far_horizon: Nanos,
}

impl<'a> Leg<'a> {
    pub(crate) fn new(
        number: usize,
        peer: Option<&'a mut Client>,
        block: Block,
        terms: Terms,
    ) -> Self {
        let join = Join::new(terms.route, block.patience, Tally::new(terms.deadline, block.detail));
        Self {
            number,
            peer,
            block,
            join,
            reached: (clock::monotonic(), Instant::now()),
            owed: (0, Instant::now()),
            far_horizon: Nanos(0),
        }
    }

    /// Before the block, it waits until the subscriber has them.
    pub(crate) async fn hand_out(&mut self, keys: &[GroupKey], is_first: bool) -> Result<()> {
        self.ask(&Request::Keys(keys.to_vec())).await?;
        if is_first { self.collect(SILENCE).await } else { Ok(()) }
    }

    /// Joins the publisher's latest notes with the subscriber's.
    pub(crate) async fn advance(&mut self, near: &Notes) -> Result<()> {
        self.join
            .add(Side::Near, near.notes.iter().filter(|note| note.concerns(self.number)).copied());
        if self.owed.0 == 0 || self.owed.1.elapsed() < BRIEFLY {
            self.ask(&Request::Notes).await?;
        }
        self.collect(BRIEFLY).await?;
        let horizon =
            if self.peer.is_some() { near.horizon.min(self.far_horizon) } else { near.horizon };
        self.replay(horizon);
        if horizon > self.reached.0 {
            self.reached = (horizon, Instant::now());
        }
        let stuck = self.reached.1.elapsed() > SILENCE || self.join.backlog() > MAX_BACKLOG;
        ensure!(!stuck, "one end's measured thread has stopped running");
        Ok(())
    }

    /// Whether waiting can change what the block is for.
    pub(crate) fn is_over(&mut self) -> bool {
        let answer = self.block.challenge.map(|challenge| challenge.answer());
        let answered =
            answer.is_some_and(|cause| self.join.tally().ledger().refused.contains_key(&cause));
        // A short block keeps no ledger, and would otherwise wait out every lost message.
        let has_enough = self.block.detail != Detail::Distributions && self.join.has_ended();
        self.owed.0 == 0
            && (self.join.is_drained() || has_enough || (self.join.is_sent() && answered))
    }

    async fn ask(&mut self, request: &Request) -> Result<()> {
        let Some(peer) = &mut self.peer else { return Ok(()) };
        self.owed = (self.owed.0 + 1, if self.owed.0 == 0 { Instant::now() } else { self.owed.1 });
        peer.send(request).await
    }

    /// Takes the replies that come within `time`.
    async fn collect(&mut self, time: Duration) -> Result<()> {
        let Some(peer) = &mut self.peer else { return Ok(()) };
        while self.owed.0 > 0 {
            let Ok(reply) = timeout(time, peer.receive()).await else {
                return peer.bear(self.owed.1.elapsed());
            };
            self.owed = (self.owed.0 - 1, Instant::now());
            if let Reply::Notes(far) = reply? {
                self.far_horizon = far.horizon;
                self.join.add(Side::Far, far.notes);
            }
        }
        Ok(())
    }

    /// A whole batch takes about a millisecond, and this thread may share the publisher's core.
    /// Where the publisher leaves gaps, it gets the core back between slices.
    fn replay(&mut self, horizon: Nanos) {
        let (Block { pace, detail, saturate_for, .. }, (reached, _)) = (self.block, self.reached);
        if detail == Detail::Distributions
            && saturate_for.is_none()
            && pace.rate <= SLICED_UP_TO_RATE
        {
            let slice = reached.until(horizon).0 / SLICES;
            for done in 1..SLICES {
                self.join.advance((reached + Nanos(slice * done)).min(horizon));
                std::thread::yield_now();
            }
        }
        self.join.advance(horizon);
    }
}

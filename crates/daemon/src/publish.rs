//! One block, on the publisher's daemon: fetches both ends' notes and joins them as they come.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::time::{Instant, sleep};
use triptime_control::{Block, Channel, Client, Reply, Request, SILENCE};
use triptime_measure::{Detail, Join, Nanos, Side, Tally};
use triptime_sys::clock;

use crate::ring::Order;
use crate::station::Terms;
use crate::worker::Worker;

const PROGRESS_EVERY: Duration = Duration::from_millis(250);
const INTERVAL_EVERY: Duration = Duration::from_secs(1);
/// Notes are fetched after about so many messages, within the limits below. A short block is then
/// over before the first fetch.
const BATCH: u64 = 250;
const FETCH_EVERY: [Duration; 2] = [Duration::from_millis(1), PROGRESS_EVERY];
const SLICES: u64 = 32;
const SLICED_UP_TO_RATE: f64 = 5000.0;
/// Notes that may wait for an end that has stopped, which bounds the memory.
const MAX_BACKLOG: usize = 200_000;

pub(crate) struct Publishing<'a> {
    pub(crate) worker: &'a Worker,
    pub(crate) peer: Option<&'a mut Client>,
    pub(crate) caller: &'a mut Channel,
    pub(crate) terms: Terms,
    pub(crate) block: Block,
}

impl Publishing<'_> {
    pub(crate) async fn run(mut self) -> Result<Reply> {
        let Self { worker, block, terms, .. } = self;
        let mut join =
            Join::new(terms.route, block.patience, Tally::new(terms.deadline, block.detail));
        let mut job = worker.run_block(move |station| station.publish(&block));
        let followed = tokio::select! {
            followed = self.follow(&mut join) => followed,
            ended = &mut job => bail!(ended.err().unwrap_or_else(|| anyhow::anyhow!("stopped early"))),
        };
        worker.order(Order::Park)?;
        let report = job.await?;
        followed?;

        let mut tally = join.finish();
        self.send_interval(&mut tally).await?;
        Ok(Reply::Measured(tally.finish().into(), report))
    }

    async fn follow(&mut self, join: &mut Join) -> Result<()> {
        let [shortest, longest] = FETCH_EVERY;
        let pause = Duration::from(self.block.pace.periods(BATCH)).clamp(shortest, longest);
        let (mut last_progress, mut last_interval) = (Instant::now(), Instant::now());
        let (mut reached, mut reached_at) = (clock::monotonic(), Instant::now());
        while !self.is_over(join) {
            tokio::select! {
                () = self.worker.signals.sent.notified() => {}
                () = sleep(if join.is_sent() { shortest } else { pause }) => {}
                request = self.caller.receive() => match request? {
                    Some(Request::Stop) => self.worker.order(Order::Halt)?,
                    _ => bail!("the caller left in the middle of a block"),
                },
            }
            let horizon = self.fetch(join, reached).await?;
            if horizon > reached {
                (reached, reached_at) = (horizon, Instant::now());
            }
            let stuck = reached_at.elapsed() > SILENCE || join.backlog() > MAX_BACKLOG;
            ensure!(!stuck, "one end's measured thread has stopped running");
            if lap(&mut last_interval, INTERVAL_EVERY) {
                self.send_interval(join.tally()).await?;
            }
            if lap(&mut last_progress, PROGRESS_EVERY) {
                self.caller.send(&Reply::Progress(join.tally().ledger().scheduled)).await?;
            }
        }
        Ok(())
    }

    /// A challenge that was refused as it should be will not be delivered by waiting.
    fn is_over(&self, join: &mut Join) -> bool {
        let answer = self.block.challenge.map(|challenge| challenge.answer());
        let answered =
            answer.is_some_and(|cause| join.tally().ledger().refused.contains_key(&cause));
        join.is_drained() || (join.is_sent() && answered)
    }

    /// Returns the time up to which both ends have been heard.
    async fn fetch(&mut self, join: &mut Join, reached: Nanos) -> Result<Nanos> {
        let near = self.worker.notes();
        let mut horizon = near.horizon;
        join.add(Side::Near, near.notes);
        if let Some(peer) = &mut self.peer {
            let far = peer.notes().await?;
            horizon = horizon.min(far.horizon);
            join.add(Side::Far, far.notes);
        }
        // A whole batch takes about a millisecond, and this thread may share the publisher's core.
        // Where the publisher leaves gaps, it gets the core back between slices.
        let Block { pace, detail, saturate_for, .. } = self.block;
        if detail == Detail::Distributions
            && saturate_for.is_none()
            && pace.rate <= SLICED_UP_TO_RATE
        {
            let slice = reached.until(horizon).0 / SLICES;
            for done in 1..SLICES {
                join.advance((reached + Nanos(slice * done)).min(horizon));
                std::thread::yield_now();
            }
        }
        join.advance(horizon);
        Ok(horizon)
    }

    async fn send_interval(&mut self, tally: &mut Tally) -> Result<()> {
        if self.block.detail == Detail::Distributions {
            self.caller.send(&Reply::Interval(tally.take_interval().into())).await?;
        }
        Ok(())
    }
}

/// Whether `period` has passed since `last`, which then starts again.
fn lap(last: &mut Instant, period: Duration) -> bool {
    let over = last.elapsed() >= period;
    if over {
        *last = Instant::now();
    }
    over
}

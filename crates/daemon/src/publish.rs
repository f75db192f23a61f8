//! One block, on the publisher's daemon: hands out keys, fetches every end's notes and joins them
//! as they come.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use tokio::time::{Instant, sleep};
use triptime_control::{Block, Channel, Client, Reply, Request};
use triptime_measure::{Detail, Tally};

use crate::group::Group;
use crate::leg::Leg;
use crate::ring::Order;
use crate::station::Terms;
use crate::worker::Worker;

const PROGRESS_EVERY: Duration = Duration::from_millis(250);
const INTERVAL_EVERY: Duration = Duration::from_secs(1);
/// A slow line can hold messages for far longer than a user who has pressed Ctrl-C will wait.
const DRAIN_AFTER_STOP: Duration = Duration::from_millis(500);
/// Notes are fetched after about so many messages, within the limits below. A short block is then
/// over before the first fetch.
const BATCH: u64 = 250;
const FETCH_EVERY: [Duration; 2] = [Duration::from_millis(1), PROGRESS_EVERY];

pub(crate) struct Publishing<'a> {
    worker: &'a Worker,
    caller: &'a mut Channel,
    group: Option<&'a mut Group>,
    block: Block,
    /// A subscriber that fails leaves its reason, and the others go on.
    legs: Vec<Result<Leg<'a>, String>>,
}

impl<'a> Publishing<'a> {
    pub(crate) fn new(
        worker: &'a Worker,
        caller: &'a mut Channel,
        peers: &'a mut [Client],
        (terms, group): &'a mut (Terms, Option<Group>),
        block: Block,
    ) -> Self {
        let alone = peers.is_empty().then_some(None);
        let peers = peers.iter_mut().map(Some).chain(alone).enumerate();
        let legs = peers.map(|(number, peer)| Ok(Leg::new(number, peer, block, *terms))).collect();
        Self { worker, caller, group: group.as_mut(), block, legs }
    }

    pub(crate) async fn run(mut self) -> Result<Reply> {
        let Self { worker, block, .. } = self;
        self.hand_out_keys(true).await?;
        let mut job = worker.run_block(move |station| station.publish(&block));
        let followed = tokio::select! {
            followed = self.follow() => followed,
            ended = &mut job => bail!(ended.err().unwrap_or_else(|| anyhow!("stopped early"))),
        };
        worker.order(Order::Park)?;
        let report = job.await?;
        followed?;

        let mut measurements = Vec::new();
        for (number, leg) in self.legs.into_iter().enumerate() {
            let mut tally = leg.map(|leg| leg.join.finish());
            if let Ok(tally) = &mut tally {
                send_interval(self.caller, &block, number, tally).await?;
            }
            measurements.push(tally.map(Tally::finish));
        }
        Ok(Reply::Measured(measurements, report))
    }

    async fn follow(&mut self) -> Result<()> {
        let [shortest, longest] = FETCH_EVERY;
        let pause = Duration::from(self.block.pace.periods(BATCH)).clamp(shortest, longest);
        let (mut last_progress, mut last_interval) = (Instant::now(), Instant::now());
        let mut stopped: Option<Instant> = None;
        while !self.legs.iter_mut().flatten().all(Leg::is_over) {
            let is_sent = self.legs.iter().flatten().any(|leg| leg.join.is_sent());
            tokio::select! {
                () = self.worker.signals.sent.notified() => {}
                () = sleep(if is_sent { shortest } else { pause }) => {}
                request = self.caller.receive() => {
                    ensure!(matches!(request?, Some(Request::Stop)), "the caller left in the middle of a block");
                    stopped = Some(Instant::now());
                    self.worker.order(Order::Halt)?;
                }
            }
            self.hand_out_keys(false).await?;
            let near = self.worker.notes();
            self.on_each_leg(async |leg| leg.advance(&near).await).await;

            if stopped.is_some_and(|since| since.elapsed() > DRAIN_AFTER_STOP) {
                self.legs.iter_mut().flatten().for_each(|leg| leg.join.abandon());
            }
            if lap(&mut last_interval, INTERVAL_EVERY) {
                for (number, leg) in self.legs.iter_mut().enumerate() {
                    if let Ok(leg) = leg {
                        send_interval(self.caller, &self.block, number, leg.join.tally()).await?;
                    }
                }
            }
            if lap(&mut last_progress, PROGRESS_EVERY) {
                let settled =
                    self.legs.iter_mut().flatten().map(|leg| leg.join.tally().ledger().scheduled);
                self.caller.send(&Reply::Progress(settled.min().unwrap_or(0))).await?;
            }
        }
        Ok(())
    }

    /// The first keys are for use at once, so the publisher gets them only when its subscribers have.
    async fn hand_out_keys(&mut self, is_first: bool) -> Result<()> {
        let keys = self.group.as_mut().map(|group| group.due()).transpose()?.unwrap_or_default();
        if keys.is_empty() {
            return Ok(());
        }
        self.on_each_leg(async |leg| leg.hand_out(&keys, is_first).await).await;
        self.worker.hand_out(keys)
    }

    async fn on_each_leg(&mut self, step: impl AsyncFn(&mut Leg<'a>) -> Result<()>) {
        for slot in &mut self.legs {
            if let Ok(leg) = slot
                && let Err(why) = step(leg).await
            {
                *slot = Err(format!("{why:#}"));
            }
        }
    }
}

async fn send_interval(
    caller: &mut Channel,
    block: &Block,
    subscriber: usize,
    tally: &mut Tally,
) -> Result<()> {
    if block.detail == Detail::Distributions {
        caller.send(&Reply::Interval(subscriber, tally.take_interval().into())).await?;
    }
    Ok(())
}

/// Whether `period` has passed since `last`, which then starts again.
fn lap(last: &mut Instant, period: Duration) -> bool {
    let over = last.elapsed() >= period;
    if over {
        *last = Instant::now();
    }
    over
}

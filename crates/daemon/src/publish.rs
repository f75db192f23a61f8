//! One block, on the publisher's daemon: hands out keys, fetches every end's notes and joins them
//! as they come.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use tokio::time::{Instant, sleep};
use triptime_control::{Block, Channel, Notes, Reply, Request, SILENCE};
use triptime_measure::{Detail, Pace, Tally};
use triptime_sys::clock;

use crate::driver::Terms;
use crate::group::Group;
use crate::leg::{BRIEFLY, Leg};
use crate::peer::Peer;
use crate::ring::Order;
use crate::worker::{MAX_BACKLOG, Worker};

const PROGRESS_EVERY: Duration = Duration::from_millis(250);
const INTERVAL_EVERY: Duration = Duration::from_secs(1);
/// A slow line can hold messages for far longer than a user who has pressed Ctrl-C will wait.
pub(crate) const DRAIN_AFTER_STOP: Duration = Duration::from_millis(500);
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);

/// Notes are fetched after about 250 messages. A short block is then over before the first fetch.
pub(crate) fn pause(pace: &Pace) -> Duration {
    Duration::from(pace.periods(250)).clamp(SHORTEST_PAUSE, PROGRESS_EVERY)
}

pub(crate) struct Publishing<'a> {
    worker: &'a Worker,
    caller: &'a mut Channel,
    group: &'a mut Group,
    block: Block,
    /// A subscriber that fails leaves its reason, and the others go on.
    legs: Vec<Result<Leg<Tally>, String>>,
}

impl<'a> Publishing<'a> {
    pub(crate) fn new(
        worker: &'a Worker,
        caller: &'a mut Channel,
        peers: &[Rc<Peer>],
        (terms, group): (Terms, &'a mut Group),
        block: Block,
    ) -> Self {
        let legs =
            Leg::each(peers, &block, terms.route, || Tally::new(terms.deadline, block.detail));
        Self { worker, caller, group, block, legs: legs.into_iter().map(Ok).collect() }
    }

    pub(crate) async fn run(mut self) -> Result<Reply> {
        let Self { worker, block, .. } = self;
        // The first keys are for use at once, so the subscribers must have them first.
        self.hand_out_keys()?;
        self.on_each_leg(async |leg| match leg.needs_first_visit() {
            true => leg.visit(SILENCE).await.map(drop),
            false => Ok(()),
        })
        .await;
        let mut job = worker.run_block(move |station| station.publish(&block, None));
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
        let (block, mut stopped) = (self.block, None::<Instant>);
        let (mut last_progress, mut last_interval) = (Instant::now(), Instant::now());
        while !self.legs.iter_mut().flatten().all(|leg| is_over(leg, &block)) {
            let is_sent = self.legs.iter().flatten().any(|leg| leg.join.is_sent());
            tokio::select! {
                () = self.worker.signals.sent.notified() => {}
                () = sleep(if is_sent { SHORTEST_PAUSE } else { pause(&block.pace) }) => {}
                request = self.caller.receive() => {
                    ensure!(matches!(request?, Some(Request::Stop)), "the caller left in the middle of a block");
                    stopped = Some(Instant::now());
                    self.worker.order(Order::Halt)?;
                }
            }
            self.hand_out_keys()?;
            let near = self.worker.notes();
            self.on_each_leg(async |leg| advance(leg, &near).await).await;

            if stopped.is_some_and(|since| since.elapsed() > DRAIN_AFTER_STOP) {
                self.legs.iter_mut().flatten().for_each(|leg| leg.join.abandon());
            }
            if lap(&mut last_interval, INTERVAL_EVERY) {
                for (number, leg) in self.legs.iter_mut().enumerate() {
                    if let Ok(leg) = leg {
                        send_interval(self.caller, &block, number, leg.join.book()).await?;
                    }
                }
            }
            if lap(&mut last_progress, PROGRESS_EVERY) {
                let settled =
                    self.legs.iter_mut().flatten().map(|leg| leg.join.book().ledger().scheduled);
                self.caller.send(&Reply::Progress(settled.min().unwrap_or(0))).await?;
            }
        }
        Ok(())
    }

    fn hand_out_keys(&mut self) -> Result<()> {
        let keys = self.group.due()?;
        self.legs.iter_mut().flatten().for_each(|leg| leg.queue(&keys));
        self.worker.hand_out(keys)
    }

    async fn on_each_leg(&mut self, step: impl AsyncFn(&mut Leg<Tally>) -> Result<()>) {
        for slot in &mut self.legs {
            if let Ok(leg) = slot
                && let Err(why) = step(leg).await
            {
                *slot = Err(format!("{why:#}"));
            }
        }
    }
}

/// Joins the publisher's latest notes with the subscriber's.
async fn advance(leg: &mut Leg<Tally>, near: &Notes) -> Result<()> {
    leg.add_near(near);
    let news = leg.visit(BRIEFLY).await?;
    ensure!(
        news.is_none_or(|it| !it.has_lost_notes),
        "the subscriber's notes came faster than they could be fetched"
    );
    leg.replay(near.horizon.min(leg.far_horizon));
    let is_stuck =
        leg.reached.until(clock::monotonic()) > SILENCE.into() || leg.join.backlog() > MAX_BACKLOG;
    ensure!(!is_stuck, "one end's measured thread has stopped running");
    Ok(())
}

/// Whether waiting can no longer change what the block is for.
fn is_over(leg: &mut Leg<Tally>, block: &Block) -> bool {
    let answer = block.challenge.map(|challenge| challenge.answer());
    let answered =
        answer.is_some_and(|cause| leg.join.book().ledger().refused.contains_key(&cause));
    // A short block keeps no ledger, and would otherwise wait out every lost message.
    let has_enough = block.detail != Detail::Distributions && leg.join.has_ended();
    !leg.is_visiting() && (leg.join.is_drained() || has_enough || (leg.join.is_sent() && answered))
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

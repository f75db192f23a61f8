//! One block, on the publisher's daemon: hands out keys, fetches every end's notes and joins them
//! as they come.

use std::ops::Range;
use std::time::Duration;

use tokio::time::sleep;
use triptime_control::{Block, Channel, Notes, Reply, Request, SILENCE};
use triptime_measure::{Detail, Instant, Measurement, Nanos, Pace, Stalls, Tally};
use triptime_sys::clock;

use crate::driver::{CellTerms, Start};
use crate::feed::BRIEFLY;
use crate::group::Group;
use crate::ring::Order;
use crate::subscriber_join::SubscriberJoin;
use crate::threads::{Peers, Threads};
use crate::worker::{MAX_BACKLOG, Worker};
use crate::{Error, Result};

/// For so long after a stall, a message may still wait behind the other frames that it held up.
const BACKLOG_MEMORY: Nanos = Nanos::millis(500);

const PROGRESS_EVERY: Duration = Duration::from_millis(250);
const INTERVAL_EVERY: Duration = Duration::from_secs(1);
/// A slow line can hold messages for far longer than a user who has pressed Ctrl-C will wait.
pub(crate) const DRAIN_AFTER_STOP: Duration = Duration::from_millis(500);
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);

/// A short block's notes are fetched only this often, so that most such blocks are over before.
const PAUSE_IN_A_SHORT_BLOCK: Duration = Duration::from_secs(1);

/// Otherwise notes are fetched after about 250 messages.
pub(crate) fn pause(pace: &Pace) -> Duration {
    Duration::from(pace.periods(250)).clamp(SHORTEST_PAUSE, PROGRESS_EVERY)
}

pub(crate) struct Publishing<'a> {
    worker: &'a Worker,
    caller: &'a mut Channel,
    group: &'a mut Group,
    block: Block,
    start: Start,
    threads: Threads,
    /// A subscriber that fails leaves its reason, and the others go on.
    legs: Vec<Result<SubscriberJoin<Tally>, String>>,
}

impl<'a> Publishing<'a> {
    pub(crate) fn new(
        worker: &'a Worker,
        caller: &'a mut Channel,
        peers: &Peers,
        (terms, group): (CellTerms, &'a mut Group),
        block: Block,
    ) -> Self {
        let mut threads = Threads::new(peers);
        let tally = || Tally::new(terms.deadline, block.detail);
        let outages = block.timetable.map(|timetable| timetable.outages(clock::monotonic()));
        let start = outages.map_or(Start::AfterPriming, |outages| Start::At(outages.start()));
        let legs = SubscriberJoin::each(
            peers,
            &block,
            outages.unwrap_or_default(),
            terms,
            &mut threads.stalls,
            tally,
        );
        Self {
            worker,
            caller,
            group,
            block,
            start,
            threads,
            legs: legs.into_iter().map(Ok).collect(),
        }
    }

    pub(crate) async fn run(mut self) -> Result<Reply> {
        let Self { worker, block, start, .. } = self;
        // The first keys are for use at once, so the subscribers must have them first.
        self.hand_out_keys()?;
        self.on_each_leg(async |leg, stalls| match leg.needs_first_visit() {
            true => leg.visit(SILENCE, stalls).await.map(drop),
            false => Ok(()),
        })
        .await;
        let mut job =
            worker.run_block(move |measured_thread| measured_thread.publish(&block, start));
        let followed = tokio::select! {
            followed = self.follow() => followed,
            ended = &mut job => {
                ended.and(worker.check())?;
                return Err(Error::Broken("stopped early".into()))
            }
        };
        worker.order(Order::Park)?;
        let report = job.await?;
        worker.check().and(followed)?;

        let stalls = &mut self.threads.stalls;
        let tallies = Vec::from_iter(self.legs.into_iter().map(|leg| Ok(leg?.finish(stalls))));
        stalls.forget_before(Instant::NEVER, &timed(tallies.iter().flatten()));
        let mut measurements = Vec::new();
        for (number, mut tally) in tallies.into_iter().enumerate() {
            if let Ok(tally) = &mut tally {
                send_interval(self.caller, &block, number, tally).await?;
            }
            let (stalls, stalled) = stalls.summary(number);
            measurements.push(tally.map(|tally| Measurement { stalls, stalled, ..tally.finish() }));
        }
        Ok(Reply::Measured(measurements, report))
    }

    async fn follow(&mut self) -> Result<()> {
        let (block, mut stopped) = (self.block, None::<Instant>);
        let (mut last_progress, mut last_interval) = (clock::monotonic(), clock::monotonic());
        let mut next_pause = match block.is_short() && !self.group.has_changing_keys() {
            true => PAUSE_IN_A_SHORT_BLOCK,
            false => pause(&block.pace),
        };
        while !self.is_over() {
            tokio::select! {
                () = self.worker.signals.sent.notified() => next_pause = SHORTEST_PAUSE,
                () = sleep(next_pause) => {}
                request = self.caller.receive() => {
                    if !matches!(request?, Some(Request::Stop)) { return Err(Error::Broken("the caller left in the middle of a block".into())); }
                    stopped = Some(clock::monotonic());
                    next_pause = SHORTEST_PAUSE;
                    self.worker.order(Order::Halt)?;
                }
            }
            self.hand_out_keys()?;
            self.advance().await;

            if stopped
                .is_some_and(|since| since.until(clock::monotonic()) > DRAIN_AFTER_STOP.into())
            {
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

    /// Fetches every thread's latest notes, and joins them.
    async fn advance(&mut self) {
        let near = self.worker.notes();
        self.threads.advance(&near, BRIEFLY).await;
        self.on_each_leg(async |leg, stalls| fetch(leg, &near, stalls).await).await;
        let mut needed_from = self.threads.horizon();
        for leg in self.legs.iter_mut().flatten() {
            leg.replay(near.horizon.min(leg.far_horizon), &self.threads);
            needed_from = needed_from.min(leg.join.needs_stalls_from());
        }
        let tallies = self.legs.iter_mut().flatten().map(|leg| &*leg.join.book());
        self.threads.stalls.forget_before(needed_from - BACKLOG_MEMORY, &timed(tallies));
        self.on_each_leg(async |leg, _| ensure_progress(leg)).await;
    }

    fn is_over(&mut self) -> bool {
        let mut legs = self.legs.iter_mut().flatten().peekable();
        let has_failed = legs.peek().is_none();
        has_failed || (legs.all(|leg| is_over(leg, &self.block)) && !self.threads.is_visiting())
    }

    fn hand_out_keys(&mut self) -> Result<()> {
        let keys = self.group.due()?;
        self.legs.iter_mut().flatten().for_each(|leg| leg.queue(&keys));
        self.worker.hand_out(keys)
    }

    async fn on_each_leg(
        &mut self,
        step: impl AsyncFn(&mut SubscriberJoin<Tally>, &mut Stalls) -> Result<()>,
    ) {
        for slot in &mut self.legs {
            if let Ok(leg) = slot
                && let Err(why) = step(leg, &mut self.threads.stalls).await
            {
                leg.give_up(&mut self.threads.stalls);
                *slot = Err(format!("{why}"));
            }
        }
    }
}

/// When any of the subscribers' timed messages were under way, as far as they are settled.
fn timed<'t>(tallies: impl Iterator<Item = &'t Tally>) -> Range<Instant> {
    let hull = |one: Range<Instant>, other: Range<Instant>| {
        one.start.min(other.start)..one.end.max(other.end)
    };
    tallies.filter_map(Tally::timed).reduce(hull).unwrap_or_default()
}

/// Gives a leg the publisher's latest notes and the subscriber's.
async fn fetch(leg: &mut SubscriberJoin<Tally>, near: &Notes, stalls: &mut Stalls) -> Result<()> {
    leg.add_near(near);
    let news = leg.visit(BRIEFLY, stalls).await?;
    if news.is_some_and(|news| news.has_lost_notes) {
        return Err(Error::Broken(
            "the subscriber's times came faster than they could be fetched".into(),
        ));
    }
    Ok(())
}

fn ensure_progress(leg: &SubscriberJoin<Tally>) -> Result<()> {
    if leg.reached.until(clock::monotonic()) > SILENCE.into() {
        return Err(Error::Broken("one end's measured thread has stopped running".into()));
    }
    if leg.join.backlog() > MAX_BACKLOG {
        return Err(Error::Broken(
            "one end's times fell too far behind the other's; lower `rate`, or stop other programs on the host".into(),
        ));
    }
    Ok(())
}

/// Whether waiting can no longer change what the block is for.
fn is_over(leg: &mut SubscriberJoin<Tally>, block: &Block) -> bool {
    let answer = block.challenge.map(|challenge| challenge.answer());
    let answered =
        answer.is_some_and(|cause| leg.join.book().ledger().refused.contains_key(&cause));
    let has_enough = !block.waits_for_all && leg.join.has_ended();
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
    let over = last.until(clock::monotonic()) >= period.into();
    if over {
        *last = clock::monotonic();
    }
    over
}

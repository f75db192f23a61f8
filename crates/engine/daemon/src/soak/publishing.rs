//! The publisher's part of a soak: one block that lasts until the end.

use std::time::{Duration, SystemTime};

use tokio::time::sleep;
use triptime_control::{Block, SILENCE};
use triptime_logbook::Line;
use triptime_measure::{Book, Event, Instant, Ledger, Nanos, Pages, Timetable, Workload};
use triptime_sys::clock;

use super::Part;
use super::subscriber_log::SubscriberLog;
use crate::Result;
use crate::driver::{CellTerms, Start};
use crate::feed::BRIEFLY;
use crate::group::Group;
use crate::publish::{DRAIN_AFTER_STOP, pause};
use crate::ring::Order;
use crate::subscriber_join::SubscriberJoin;
use crate::threads::{PathEvent, Peers, Threads};

/// At a low rate, the last message is settled long before the end. The part still stays until this
/// little is left, since the runner would take it for one that has failed, and start it again.
const LAST_STRETCH: Duration = Duration::from_secs(2);

pub(crate) struct Publishing {
    peers: Peers,
    threads: Threads,
    terms: CellTerms,
    group: Group,
    block: Block,
    /// When the keys that have been handed out come into use.
    changes: Vec<Instant>,
}

impl Publishing {
    pub(crate) fn new(peers: Peers, terms: CellTerms, group: Group, block: Block) -> Self {
        Self { threads: Threads::new(&peers), peers, terms, group, block, changes: Vec::new() }
    }

    pub(crate) async fn run(mut self, part: &Part) {
        let pages =
            || Pages::new(part.span.clone(), part.header.calendar.interval_ns, self.terms.deadline);
        let timetable =
            Timetable { starts_in: Nanos(0), ..self.block.timetable.unwrap_or_default() };
        let legs = SubscriberJoin::each(
            &self.peers,
            &self.block,
            timetable.outages(part.span.start),
            self.terms,
            &mut self.threads.stalls,
            pages,
        );
        let last_due = part.span.start + self.block.pace.periods(self.block.pace.messages);
        let subscriber_log =
            |(number, leg)| SubscriberLog::new(part, number, leg, self.terms, last_due);
        let mut subscriber_logs: Vec<_> =
            legs.into_iter().enumerate().map(subscriber_log).collect();

        let early_end = self
            .follow(part, &mut subscriber_logs)
            .await
            .unwrap_or_else(|why| Some(format!("{why}")));
        subscriber_logs
            .into_iter()
            .for_each(|subscriber_log| subscriber_log.finish(early_end.as_deref(), &self.threads));
    }

    /// Returns why it ended early, if it did.
    async fn follow(
        &mut self,
        part: &Part,
        subscriber_logs: &mut [SubscriberLog<'_>],
    ) -> Result<Option<String>> {
        let (worker, block, start) =
            (&part.job.worker, self.block, part.span.start + phase(&self.block));
        // What the proof has left in the ring is no part of it.
        worker.notes();
        self.step(part, subscriber_logs, SILENCE).await?;
        let mut running = worker.run_block(move |measured_thread| {
            measured_thread.publish(&block, Start::OfSoak(start))
        });
        let mut ceased: Option<(&str, Instant)> = None;
        let report = loop {
            let left = Duration::from(clock::monotonic().until(part.span.end));
            let has_drained = ceased.is_some_and(|(_, since)| {
                since.until(clock::monotonic()) > DRAIN_AFTER_STOP.into()
            });
            let is_done = subscriber_logs.iter().all(SubscriberLog::is_over)
                && (ceased.is_some() || left < LAST_STRETCH);
            if left.is_zero()
                || has_drained
                || is_done
                || subscriber_logs.iter().all(SubscriberLog::has_failed)
            {
                worker.order(Order::Park)?;
                break running.await;
            }
            tokio::select! {
                () = sleep(pause(&block.pace).min(left)) => {}
                why = part.job.ceasing(), if ceased.is_none() => {
                    worker.order(Order::Halt)?;
                    ceased = Some((why, clock::monotonic()));
                    subscriber_logs.iter_mut().for_each(SubscriberLog::halt);
                }
                report = &mut running => break report,
            }
            self.step(part, subscriber_logs, BRIEFLY).await?;
        };
        // What follows can take long on a busy host, and is no time in which the publisher could work.
        let lasted = start.until(clock::monotonic());
        // The first only collects a visit that was under way.
        for _ in 0..2 {
            self.step(part, subscriber_logs, SILENCE / 10).await?;
        }
        let report = report?;
        worker.check()?;
        let ledger = Ledger { socket_drops: report.socket_drops, ..Ledger::default() };
        let ends = report.load.share_over(lasted, block.pace.rate);
        let workload = Workload { ends, ..Workload::default() };
        for subscriber in 0..subscriber_logs.len() {
            part.log.write(&Line::Counts { subscriber, ledger: ledger.clone().into() });
            part.log.write(&Line::Workload { subscriber, workload });
        }
        Ok(ceased.map(|(why, _)| why.into()))
    }

    async fn step(
        &mut self,
        part: &Part,
        subscriber_logs: &mut [SubscriberLog<'_>],
        patience: Duration,
    ) -> Result<()> {
        let (now, wall) = (clock::monotonic(), SystemTime::UNIX_EPOCH.elapsed()?);
        let keys = if now < part.span.end { self.group.due()? } else { Vec::new() };
        let changes = keys.iter().map(|key| now + Nanos::from(key.from.saturating_sub(wall)));
        // A key is handed out hours ahead, and an interval takes memory from its first entry on.
        self.changes.extend(changes.filter(|at| part.span.contains(at)));
        let changes = Vec::from_iter(self.changes.extract_if(.., |at| *at <= now));
        let near = part.job.worker.notes();
        for PathEvent { subscriber, at, event } in self.threads.advance(&near, BRIEFLY).await {
            for (number, subscriber_log) in subscriber_logs.iter_mut().enumerate() {
                if subscriber.is_none_or(|own| own == number) && part.span.contains(&at) {
                    subscriber_log.leg.join.book().page(at).note(at, event);
                }
            }
        }
        let mut needed_from = self.threads.horizon();
        for subscriber_log in
            subscriber_logs.iter_mut().filter(|subscriber_log| !subscriber_log.has_failed())
        {
            subscriber_log.leg.queue(&keys);
            changes.iter().for_each(|&at| {
                subscriber_log.leg.join.book().page(at).note(at, Event::KeyRollover)
            });
            subscriber_log.advance(&near, patience, &mut self.threads).await;
            needed_from = needed_from.min(subscriber_log.leg.join.needs_stalls_from());
        }
        self.threads.stalls.forget_before(needed_from, &part.span);
        part.job.worker.hand_out(keys)
    }
}

/// Streams of one rate that began together would queue behind each other at every message, and
/// always in the same order. The golden ratio spreads any number of them evenly over a period.
fn phase(block: &Block) -> Nanos {
    let share = (f64::from(block.stream) * (5f64.sqrt() - 1.0) / 2.0).fract();
    Nanos((block.pace.periods(1).0 as f64 * share) as u64)
}

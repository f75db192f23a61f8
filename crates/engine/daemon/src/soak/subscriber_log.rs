//! One subscriber's intervals, from the publisher's side.
//!
//! A message counts as lost only if the path may have lost it. Where the instrument cannot tell, or
//! is itself the cause, the interval is a gap.

use std::time::Duration;

use triptime_control::Notes;
use triptime_logbook::{Interval, Line};
use triptime_measure::{
    Book, Event, Instant, Measurement, Nanos, Page, Pages, Route, Spike, Stalls,
};
use triptime_sys::clock;

use super::Part;
use crate::driver::CellTerms;
use crate::peer::is_gone;
use crate::subscriber_join::SubscriberJoin;
use crate::threads::Threads;
use crate::worker::MAX_BACKLOG;

/// A subscriber's daemon that has not been heard for this long is unreachable. A round trip is then
/// settled without it.
const SILENT: Nanos = Nanos::seconds(2);
/// One way, nothing can be settled without its notes, so they are waited for this long.
const MOST_WAITING: Nanos = Nanos::seconds(60);

pub(super) struct SubscriberLog<'a> {
    part: &'a Part,
    subscriber: usize,
    pub(super) leg: SubscriberJoin<Pages>,
    terms: CellTerms,
    /// No message is due after this.
    last_due: Instant,
    is_halted: bool,
    is_reachable: bool,
    /// Whether the subscriber has handed in its last notes.
    is_parked: bool,
    /// From when nothing more can be said, and why.
    failure: Option<(Instant, String)>,
}

impl<'a> SubscriberLog<'a> {
    pub(super) fn new(
        part: &'a Part,
        subscriber: usize,
        mut leg: SubscriberJoin<Pages>,
        terms: CellTerms,
        last_due: Instant,
    ) -> Self {
        leg.end = Some(part.span.end);
        Self {
            part,
            subscriber,
            leg,
            terms,
            last_due,
            is_halted: false,
            is_reachable: true,
            is_parked: false,
            failure: None,
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub(super) fn is_over(&self) -> bool {
        self.has_failed() || self.leg.join.is_drained()
    }

    /// The publisher has been told to take up no more messages.
    pub(super) fn halt(&mut self) {
        let now = clock::monotonic();
        (self.is_halted, self.last_due) = (now < self.last_due, now.min(self.last_due));
    }

    pub(super) async fn advance(
        &mut self,
        near: &Notes,
        patience: Duration,
        threads: &mut Threads,
    ) {
        self.leg.add_near(near);
        if !self.is_parked {
            self.visit(patience, &mut threads.stalls).await;
        }
        let (now, heard) = (clock::monotonic(), self.leg.far_horizon);
        let is_reachable = self.is_parked || heard.until(now) < SILENT;
        if std::mem::replace(&mut self.is_reachable, is_reachable) != is_reachable {
            let (at, event) =
                if is_reachable { (now, Event::Reachable) } else { (heard, Event::Unreachable) };
            self.leg.join.book().page(at).note(at, event);
        }
        let without_it = match self.terms.route {
            _ if self.has_failed() => Instant::ORIGIN,
            _ if self.is_parked => now,
            Route::Back | Route::Alone => now - SILENT,
            Route::OneWay if self.leg.join.backlog() > MAX_BACKLOG => now,
            Route::OneWay => now - MOST_WAITING,
        };
        if without_it > heard {
            self.go_without_notes(without_it);
        }
        if let Some(since) = self.leg.without_key_since().filter(|_| now > self.part.span.start) {
            self.leg.join.book().note_missing_key(&(since..now));
        }
        self.leg.replay(near.horizon.min(heard.max(without_it)), threads);
        // The last interval stays open for what its end may bring.
        let settled = self.leg.join.settled_before().min(self.last_due).min(now);
        while let Some(page) = self.leg.join.book().close(settled) {
            write(self.part, self.subscriber, page, Instant::NEVER);
        }
        if let Some((at, why)) = self.failure.clone() {
            self.leg.give_up(&mut threads.stalls);
            // A miss in the interval that is cut short still stands.
            let length = self.part.header.calendar.interval_ns;
            while let Some(page) = self.leg.join.book().close(settled + length) {
                write(self.part, self.subscriber, page, settled);
            }
            self.part.note_end(self.subscriber, at.min(settled), why);
        }
    }

    async fn visit(&mut self, patience: Duration, stalls: &mut Stalls) {
        let before = self.leg.far_horizon;
        match self.leg.visit(patience, stalls).await {
            Ok(Some(news)) => {
                if news.has_lost_notes && self.terms.route == Route::OneWay {
                    let stretch = (before - self.terms.deadline)..clock::monotonic();
                    self.leg
                        .join
                        .book()
                        .spoil(&stretch, "the subscriber's daemon had no room for its times");
                }
                self.is_parked = news.is_parked;
                if news.is_parked
                    && self.leg.far_horizon < self.last_due + self.terms.deadline
                    && !self.is_halted
                {
                    self.failure =
                        Some((before, "the subscriber's daemon stopped its part".into()));
                    self.leg.far_horizon = before;
                }
            }
            Err(why) if is_gone(&why) => self.failure = Some((before, format!("{why:#}"))),
            Ok(None) | Err(_) => {}
        }
    }

    /// One way, the messages until then would pass for lost.
    fn go_without_notes(&mut self, until: Instant) {
        let heard = self.leg.far_horizon;
        if self.terms.route == Route::OneWay
            && !self.is_parked
            && heard < self.last_due + self.terms.deadline
        {
            let stretch = (heard - self.terms.deadline)..until;
            self.leg.join.book().spoil(&stretch, "the subscriber's daemon could not be reached");
        }
    }

    /// Writes the intervals that are still open. With `early_end`, the stream ends for that reason.
    pub(super) fn finish(mut self, early_end: Option<&str>, threads: &Threads) {
        if self.has_failed() {
            return;
        }
        let now = clock::monotonic();
        if !self.leg.join.is_drained() {
            self.go_without_notes(now);
            self.leg.replay(now, threads);
        }
        self.leg.join.blame_until(Instant::NEVER, &threads.stalls);
        // After a fault, what was in flight had no fair chance, and nothing says what was due since.
        let sent_until = self.leg.join.settled_before().min(self.last_due);
        let has_broken = early_end.is_some() && !self.is_halted && sent_until < self.last_due;
        let whole_until = match (has_broken, self.is_halted) {
            (true, _) => sent_until,
            (_, true) => self.last_due,
            _ => Instant::NEVER,
        };
        if has_broken || (self.is_halted && self.terms.deadline > self.last_due.until(now)) {
            self.leg.join.abandon();
        }
        let (mut pages, length) =
            (self.leg.finish(&threads.stalls), self.part.header.calendar.interval_ns);
        while let Some(page) = pages.close(whole_until + length) {
            write(self.part, self.subscriber, page, whole_until);
        }
        if let Some(why) = early_end.filter(|_| whole_until < Instant::NEVER) {
            self.part.note_end(self.subscriber, whole_until, why.into());
        }
    }
}

fn write(
    part: &Part,
    subscriber: usize,
    Page { number, end, found, spoilt }: Page,
    whole_until: Instant,
) {
    let (number, is_whole) = (part.header.first + number, end <= whole_until && spoilt.is_none());
    let Measurement { ledger, metrics, mut worst, events, tolls, .. } = found;
    spoilt.into_iter().for_each(|reason| part.log.write(&Line::Gap { subscriber, number, reason }));
    for (at, event) in
        events.into_iter().filter(|&(at, _)| (part.span.start..whole_until).contains(&at))
    {
        part.log.write(&Line::Event { subscriber, at_ns: part.offset(at), event });
    }
    let slowest = worst.iter().map(|spike| spike.since_due_ns).max();
    worst.retain(|spike| {
        spike.since_due_ns > part.header.deadline_ns || Some(spike.since_due_ns) == slowest
    });
    let worst = worst
        .into_iter()
        .map(|Spike { at_ns, since_due_ns, latency_ns }| Spike {
            at_ns: part.offset(at_ns),
            since_due_ns,
            latency_ns,
        })
        .collect();
    let logged = metrics
        .into_iter()
        .filter_map(|(metric, samples)| Some((metric.name(&[])?.into(), samples)));
    let interval =
        Interval { subscriber, number, is_whole, ledger, metrics: logged.collect(), worst, tolls };
    part.log.write(&Line::Interval(interval.into()));
}

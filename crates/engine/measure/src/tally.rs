//! Turns settled messages into a ledger and distributions.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::distribution::{encoded, record};
use crate::{
    Distribution, Disturbance, Doubt, Event, Histogram, Instant, Ledger, MAX_STAGES, Nanos, Spike,
    Stall, Timeline, Timing, Toll, histogram, median,
};

/// A tally keeps no more of these.
const MOST_SPIKES: usize = 8;
const MOST_EVENTS: usize = 1000;
/// A block's exact median is that of its first so many messages.
const MOST_SAMPLES: usize = 4096;

/// Something timed for every delivered message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Metric {
    /// From the publisher taking it up to its being verified and decoded.
    Latency,
    /// From its being due to the publisher taking it up.
    SendLag,
    /// Both. The deadline is judged on this.
    SinceDue,
    /// One way: from its being due to the send call's return.
    PublisherShare,
    /// One way: from the send call's start to its being verified and decoded.
    SubscriberShare,
    /// Round trip: the reflector's own time, up to its send call.
    Turnaround,
    /// By how much its latency differs from that of the message before. The mean is RFC 3550's
    /// jitter.
    Jitter,
    /// Round trip, with kernel timestamps: the time between the two hosts, both ways.
    Wire,
    /// The rest of the latency.
    Hosts,
    /// One way between hosts: by how much its latency may be overstated.
    ClockError,
    /// The latency of the messages that met no stall, nor any backlog that a stall had left.
    LatencyLeftAlone,
    /// A stage of the transport, summed over both legs of a round trip.
    Stage(usize),
}

impl Metric {
    /// Its entry in a map by name. A stage has none, since only its transport knows its name.
    pub fn find_in<T>(self, by_name: &BTreeMap<String, T>) -> Option<&T> {
        by_name.get(self.name(&[])?)
    }

    /// Its name in results, given the transport's names for its stages.
    pub fn name<'a>(self, stages: &[&'a str]) -> Option<&'a str> {
        Some(match self {
            Self::Latency => "latency",
            Self::SendLag => "send_lag",
            Self::SinceDue => "since_due",
            Self::PublisherShare => "publisher_share",
            Self::SubscriberShare => "subscriber_share",
            Self::Turnaround => "turnaround",
            Self::Jitter => "jitter",
            Self::Wire => "wire",
            Self::Hosts => "hosts",
            Self::ClockError => "clock_error",
            Self::LatencyLeftAlone => "latency_left_alone",
            Self::Stage(index) => stages.get(index)?,
        })
    }
}

/// What a soak keeps. Stages would triple its log, and it is about the whole.
const LOGGED: [Metric; 6] = [
    Metric::Latency,
    Metric::SinceDue,
    Metric::Turnaround,
    Metric::Wire,
    Metric::Hosts,
    Metric::ClockError,
];

/// What to keep of a block's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    /// A distribution of every metric and the median latency, in memory that does not grow with the
    /// count.
    Distributions,
    /// The median latency, from the raw samples. For short blocks.
    Median,
    /// Nothing: the ledger and the span are enough.
    Counts,
}

/// The messages that were settled in one stretch of a block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// Their [`Metric::Latency`].
    #[serde(with = "encoded")]
    pub latency: Histogram,
    /// Their [`Metric::SinceDue`].
    #[serde(with = "encoded")]
    pub since_due: Histogram,
}

impl Default for Interval {
    fn default() -> Self {
        Self { latency: histogram(), since_due: histogram() }
    }
}

/// What a block found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// What became of each message.
    pub ledger: Ledger,
    /// With [`Detail::Distributions`].
    pub metrics: BTreeMap<Metric, Distribution>,
    /// The median latency from raw samples, unless the detail is [`Detail::Counts`] or nothing was
    /// delivered.
    pub median: Option<f64>,
    /// From the first timed message being taken up to the last one's arrival.
    pub span: Nanos,
    /// When the first timed message was taken up.
    pub timed_from: Option<Instant>,
    /// With [`Detail::Distributions`].
    pub timeline: Timeline,
    /// With [`Detail::Distributions`]: the slowest messages, each of another episode.
    pub worst: Vec<Spike<Instant>>,
    /// What else happened, and when.
    pub events: Vec<(Instant, Event)>,
    /// The host's longest stalls of the threads that the messages depended on, longest first.
    pub stalls: Vec<Stall>,
    /// The most time that the host took from any one of those threads.
    pub stalled: Nanos,
    /// What each planned fault has cost, by its row. The rows after the last that happened are left out.
    pub tolls: Vec<Toll>,
}

impl Measurement {
    /// The span for each delivered message. Under saturation this is what differs between cells,
    /// since their latency is mostly queueing.
    pub fn time_per_message(&self) -> Option<f64> {
        let delivered = self.ledger.delivered();
        (delivered > 0).then(|| self.span.0 as f64 / delivered as f64)
    }

    /// Adds a later block's messages and time. The median and the timeline stay this one's.
    pub fn merge(&mut self, later: &Self) {
        self.ledger.merge(&later.ledger);
        self.span += later.span;
        self.stalled += later.stalled;
        self.stalls.extend(&later.stalls);
        Toll::merge_rows(&mut self.tolls, &later.tolls);
        Stall::keep_longest(&mut self.stalls);
        later
            .metrics
            .iter()
            .for_each(|(metric, samples)| self.metrics.entry(*metric).or_default().merge(samples));
    }
}

/// The work done on one delivered message.
pub(crate) struct MessageWork {
    pub(crate) due: Instant,
    pub(crate) sent: Timing,
    pub(crate) reflected: Option<Timing>,
    pub(crate) arrived: Timing,
    /// The stamps on the message as it left, and on its answer.
    pub(crate) departed: [Option<Instant>; 2],
    pub(crate) recovered: bool,
    /// An earlier frame of it was refused for want of its key.
    pub(crate) lacked_key: bool,
    /// No reflector of ours took part.
    pub(crate) is_alone: bool,
    pub(crate) doubt: Option<Doubt>,
}

impl MessageWork {
    /// Each difference is between two stamps of one host.
    fn wire(&self) -> Option<Nanos> {
        let [out, back] = self.departed;
        let held =
            if self.is_alone { 0 } else { back?.0.checked_sub(self.reflected?.stamp()?.0)? };
        let wire = self.arrived.stamp()?.0.checked_sub(out?.0)?.checked_sub(held)?;
        // A retransmission's arrival is not that of the frame that was stamped.
        (!self.recovered && wire <= (self.arrived.ended - self.sent.began).0).then_some(Nanos(wire))
    }
}

/// A measurement in the making.
pub struct Tally {
    deadline: Nanos,
    detail: Detail,
    is_for_log: bool,
    pub(crate) ledger: Ledger,
    metrics: BTreeMap<Metric, Distribution>,
    interval: Interval,
    samples: Vec<f64>,
    pub(crate) timed_from: Option<Instant>,
    span: Nanos,
    /// The last delivery's latency and time.
    last: Option<(Nanos, Instant)>,
    timeline: Timeline,
    worst: Vec<Spike<Instant>>,
    events: Vec<(Instant, Event)>,
    tolls: Vec<Toll>,
}

impl Tally {
    /// An empty tally.
    pub fn new(deadline: Nanos, detail: Detail) -> Self {
        Self {
            deadline,
            detail,
            is_for_log: false,
            ledger: Ledger::default(),
            metrics: BTreeMap::new(),
            interval: Interval::default(),
            samples: Vec::new(),
            timed_from: None,
            span: Nanos(0),
            last: None,
            timeline: Timeline::default(),
            worst: Vec::new(),
            events: Vec::new(),
            tolls: Vec::new(),
        }
    }

    /// An empty one for an interval of a soak, which keeps only what is logged, to two significant
    /// digits. A full one takes megabytes, and the more the longer its slowest message took.
    pub(crate) fn for_log(deadline: Nanos) -> Self {
        Self { is_for_log: true, ..Self::new(deadline, Detail::Distributions) }
    }

    /// The ledger so far.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// From the first timed message being taken up to the last one that is settled so far.
    pub fn timed(&self) -> Option<Range<Instant>> {
        self.timed_from.map(|start| start..start + self.span)
    }

    /// What was delivered since the last call.
    pub fn take_interval(&mut self) -> Interval {
        mem::take(&mut self.interval)
    }

    /// Closes the tally.
    pub fn finish(mut self) -> Measurement {
        Measurement {
            ledger: self.ledger,
            metrics: self.metrics,
            median: median(&mut self.samples),
            span: self.span,
            timed_from: self.timed_from,
            timeline: self.timeline,
            worst: self.worst,
            events: self.events,
            tolls: self.tolls,
            ..Measurement::default()
        }
    }

    /// Notes something that happened.
    pub fn note(&mut self, at: Instant, event: Event) {
        if self.events.len() < MOST_EVENTS {
            self.events.push((at, event));
        }
    }

    pub(crate) fn toll(&mut self, row: usize) -> &mut Toll {
        self.tolls.resize_with(self.tolls.len().max(row + 1), Toll::default);
        &mut self.tolls[row]
    }

    pub(crate) fn leave_unsent(&mut self, count: u64) {
        self.ledger.scheduled += count;
        self.ledger.unsent += count;
    }

    /// Only a clock can do that. Nothing shows that the message was in time.
    pub(crate) fn deliver_before_sending(&mut self) {
        self.ledger.scheduled += 1;
        self.ledger.late += 1;
        self.ledger.negative += 1;
    }

    pub(crate) fn give_up(&mut self, sent: Instant, was_refused: bool) {
        self.ledger.scheduled += 1;
        *(if was_refused { &mut self.ledger.rejected } else { &mut self.ledger.lost }) += 1;
        // If deliveries never resume, nothing else would show the time that passes.
        self.span = self.span.max(self.timed_from.map_or(Nanos(0), |start| start.until(sent)));
        let gap = self.last.map_or(Nanos(0), |(_, at)| at.until(sent));
        self.disturb(sent, Disturbance { gap, lost: 1 });
    }

    fn disturb(&mut self, sent: Instant, disturbance: Disturbance) {
        if let (Detail::Distributions, Some(start)) = (self.detail, self.timed_from)
            && !self.is_for_log
        {
            self.timeline.add(start.until(sent), disturbance);
        }
    }

    pub(crate) fn record(&mut self, metric: Metric, sample: Nanos) {
        if !self.is_for_log {
            self.metrics.entry(metric).or_default().record(sample);
        } else if LOGGED.contains(&metric) {
            self.metrics.entry(metric).or_insert_with(Distribution::coarse).record(sample);
        }
    }

    pub(crate) fn deliver(&mut self, message: &MessageWork) {
        let MessageWork { due, sent, reflected, arrived, recovered, doubt, .. } = *message;
        self.ledger.recovered += u64::from(recovered);
        self.ledger.clock_suspect += u64::from(doubt.is_some_and(|doubt| doubt.event.is_some()));
        let (latency, since_due) = (arrived.ended - sent.began, arrived.ended - due);
        self.ledger.scheduled += 1;
        if since_due <= self.deadline {
            self.ledger.on_time += 1;
        } else {
            self.ledger.late += 1;
        }
        self.span = self.span.max(arrived.ended - *self.timed_from.get_or_insert(sent.began));
        if self.detail != Detail::Counts && !self.is_for_log && self.samples.len() < MOST_SAMPLES {
            self.samples.push(latency.0 as f64);
        }
        if self.detail != Detail::Distributions {
            return;
        }

        if let Some((its_latency, at)) = self.last.replace((latency, arrived.ended)) {
            self.record(Metric::Jitter, Nanos(latency.0.abs_diff(its_latency.0)));
            self.disturb(sent.began, Disturbance { gap: at.until(arrived.ended), lost: 0 });
        }
        Spike { at_ns: due, since_due_ns: since_due, latency_ns: latency }
            .rank(&mut self.worst, MOST_SPIKES);
        if !self.is_for_log {
            record(&mut self.interval.latency, latency);
            record(&mut self.interval.since_due, since_due);
        }
        let mut note = |metric, value| self.record(metric, value);
        note(Metric::Latency, latency);
        note(Metric::SinceDue, since_due);
        note(Metric::SendLag, sent.began - due);
        if let Some(doubt) = doubt {
            note(Metric::ClockError, doubt.error.min(latency));
        }
        if let Some(wire) = message.wire() {
            note(Metric::Wire, wire);
            note(Metric::Hosts, latency - wire);
        }
        if let Some(reflected) = reflected {
            note(Metric::Turnaround, reflected.handed_over - reflected.began);
        } else {
            note(Metric::PublisherShare, sent.ended - due);
            note(Metric::SubscriberShare, arrived.ended - sent.handed_over);
        }
        let reflected = reflected.unwrap_or_default();
        for index in 0..MAX_STAGES {
            let total = sent.stages[index] + reflected.stages[index] + arrived.stages[index];
            note(Metric::Stage(index), total);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_of_a_soak_stays_small_after_a_stall_of_a_second() {
        let (mut tally, at) = (Tally::for_log(Nanos::millis(3)), Instant::seconds(1));
        tally.deliver(&MessageWork {
            due: Instant::ORIGIN,
            sent: Timing::default(),
            reflected: None,
            arrived: Timing { ended: at, ..Timing::default() },
            departed: [None; 2],
            recovered: false,
            lacked_key: false,
            is_alone: false,
            doubt: None,
        });
        let Interval { latency, since_due } = tally.take_interval();
        let found = tally.finish().metrics;
        assert_eq!(found[&Metric::SinceDue].max(), Nanos::seconds(1));
        let held = found.values().map(Distribution::histogram).chain([&latency, &since_due]);
        assert!(held.map(Histogram::distinct_values).sum::<usize>() * size_of::<u64>() < 100_000);
    }
}

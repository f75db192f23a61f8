//! What one restart found of one cell at one subscriber. Every pair is the baseline's, then the
//! candidate's.

use triptime_measure::{Centre, Distribution, Ledger, Metric, Percentile, median};
use triptime_results::{CellEvidence, Unit};

use crate::branch::Finding;

/// The messages that the host has left alone stand for all only if this share of the rounds has some
/// on both sides.
const LEAST_SHARE_OF_ROUNDS: f64 = 0.25;
/// A host holds both sides up alike. If one side keeps so many times as many messages as the other,
/// the other build may be causing its own stalls.
const MOST_UNEVEN: f64 = 2.0;

/// Something that the gate compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quantity {
    Latency(Percentile),
    /// Stands for the latency under saturation, which is mostly queueing.
    TimePerMessage,
    Cpu,
    Late,
    Undelivered,
    Bytes,
}

impl Quantity {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Latency(percentile) => percentile.key(),
            Self::TimePerMessage => "time_per_message",
            Self::Cpu => "cpu",
            Self::Late => "late",
            Self::Undelivered => "undelivered",
            Self::Bytes => "bytes",
        }
    }

    pub(super) fn unit(self) -> Unit {
        match self {
            Self::Latency(_) | Self::TimePerMessage | Self::Cpu => Unit::Ns,
            Self::Late | Self::Undelivered => Unit::Share,
            Self::Bytes => Unit::Octets,
        }
    }

    /// A stall makes messages late, but loses none.
    pub(super) fn centre(self) -> Centre {
        if self == Self::Undelivered { Centre::Mean } else { Centre::Trimmed }
    }
}

/// A quantity in one restart.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub(super) levels: [f64; 2],
    /// A difference, and for times that of their logarithms, since a host's speed scales them all.
    pub(super) change: f64,
    /// The share of the messages that it leaves out, because the host held them up.
    pub(super) left_out: f64,
}

#[derive(Clone, Default)]
pub(super) struct Sample([Side; 2]);

#[derive(Clone, Default)]
struct Side {
    turns: Vec<Turn>,
    latency: Distribution,
    /// How many of those latencies met no stall.
    left_alone: u64,
    ledger: Ledger,
    wire_bytes: Option<f64>,
    added_bytes: f64,
}

#[derive(Clone, Copy)]
struct Turn {
    median: Option<f64>,
    /// Of the messages that met no stall.
    median_left_alone: Option<f64>,
    time_per_message: Option<f64>,
    cpu: f64,
}

impl Sample {
    pub(super) fn add_turn(&mut self, side: usize, finding: &Finding) {
        let (side, found, cpu) = (&mut self.0[side], &finding.measurement, finding.cpu());
        let [latency, left_alone] =
            [Metric::Latency, Metric::LatencyLeftAlone].map(|metric| found.metrics.get(&metric));
        let median_of =
            |samples: &Distribution| Some(samples.at_rank(samples.count().div_ceil(2))?.0 as f64);
        side.turns.push(Turn {
            median: latency.and_then(median_of),
            median_left_alone: left_alone.and_then(median_of),
            time_per_message: found.time_per_message(),
            cpu: (cpu.publisher_ns + cpu.subscriber_ns).0 as f64,
        });
        latency.inspect(|samples| side.latency.merge(samples));
        side.left_alone += left_alone.map_or(0, Distribution::count);
        side.ledger.merge(&found.ledger);
        side.added_bytes = finding
            .element_reports
            .iter()
            .filter_map(|(_, report)| report.added_bytes)
            .sum::<f64>();
    }

    pub(super) fn add_evidence(&mut self, side: usize, evidence: &CellEvidence) {
        self.0[side].wire_bytes =
            evidence.publisher().and_then(|publisher| Some(publisher.wire_bytes? as f64));
    }

    pub(super) fn ledgers(&self) -> [&Ledger; 2] {
        self.0.each_ref().map(|side| &side.ledger)
    }

    pub(super) fn read(&self, quantity: Quantity) -> Option<Reading> {
        let share = |count: fn(&Ledger) -> u64| {
            self.whole(|Side { ledger, .. }| {
                (ledger.scheduled > 0).then(|| count(ledger) as f64 / ledger.scheduled as f64)
            })
        };
        match quantity {
            Quantity::Latency(Percentile::P50) => {
                self.median_left_alone().or_else(|| self.paired(|turn| turn.median))
            }
            Quantity::TimePerMessage => self.paired(|turn| turn.time_per_message),
            Quantity::Cpu => self.paired(|turn| Some(turn.cpu)),
            Quantity::Latency(tail) => {
                let levels =
                    self.whole(|side| Some(side.latency.percentile(tail)?.0 as f64))?.levels;
                Some(Reading { levels, change: (levels[1] / levels[0]).ln(), left_out: 0.0 })
            }
            Quantity::Late => share(|ledger| ledger.late),
            Quantity::Undelivered => share(|ledger| ledger.scheduled - ledger.delivered()),
            Quantity::Bytes => self.whole(|side| Some(side.wire_bytes? + side.added_bytes)),
        }
        .filter(|reading| reading.change.is_finite())
    }

    fn whole(&self, of: impl Fn(&Side) -> Option<f64>) -> Option<Reading> {
        let levels = [of(&self.0[0])?, of(&self.0[1])?];
        Some(Reading { levels, change: levels[1] - levels[0], left_out: 0.0 })
    }

    /// A stall lasts as long for a slow build as for a quick one. So the messages that meet one do
    /// not only add noise: they also make every change look smaller than it is.
    fn median_left_alone(&self) -> Option<Reading> {
        let of_turn = |turn: &Turn| turn.median_left_alone;
        let [of_baseline, of_candidate] =
            self.0.each_ref().map(|side| side.left_alone as f64 / side.latency.count() as f64);
        let is_even = of_baseline.max(of_candidate) <= MOST_UNEVEN * of_baseline.min(of_candidate);
        let share_of_rounds = self.rounds(of_turn).len() as f64 / self.0[0].turns.len() as f64;
        let reading =
            self.paired(of_turn).filter(|_| is_even && share_of_rounds >= LEAST_SHARE_OF_ROUNDS)?;
        Some(Reading { left_out: 1.0 - of_baseline.midpoint(of_candidate), ..reading })
    }

    /// Those rounds in which both sides have the figure.
    fn rounds(&self, of: fn(&Turn) -> Option<f64>) -> Vec<[f64; 2]> {
        let rounds = self.0[0].turns.iter().zip(&self.0[1].turns);
        rounds.filter_map(|(old, new)| Some([of(old)?, of(new)?])).collect()
    }

    /// The two turns of a round follow each other, so the host's drift falls on both alike.
    fn paired(&self, of: fn(&Turn) -> Option<f64>) -> Option<Reading> {
        let rounds = self.rounds(of);
        let over =
            |each: fn(&[f64; 2]) -> f64| median(&mut Vec::from_iter(rounds.iter().map(each)));
        Some(Reading {
            levels: [over(|levels| levels[0])?, over(|levels| levels[1])?],
            change: over(|[old, new]| (new / old).ln())?,
            left_out: 0.0,
        })
    }
}

#[cfg(test)]
mod tests {
    use triptime_measure::{Measurement, Nanos};

    use super::*;

    const MESSAGES_A_TURN: u64 = 20;
    const STALL: Nanos = Nanos::millis(2);

    /// A turn whose messages take `micros`, but for those that have met a stall.
    fn turn(micros: u64, stalled: u64) -> Finding {
        let mut measurement = Measurement::default();
        let mut record =
            |metric, latency| measurement.metrics.entry(metric).or_default().record(latency);
        for _ in 0..stalled {
            record(Metric::Latency, Nanos::micros(micros) + STALL);
        }
        for _ in stalled..MESSAGES_A_TURN {
            record(Metric::Latency, Nanos::micros(micros));
            record(Metric::LatencyLeftAlone, Nanos::micros(micros));
        }
        let (publisher, subscriber, element_reports, rate) = Default::default();
        Finding { measurement, publisher, subscriber, element_reports, rate }
    }

    /// The candidate takes 108 µs for the baseline's 100 µs. Each round gives how many messages of
    /// each side have met a stall. Returns the rise and the share that was left out, in per cent.
    fn rise_and_left_out(rounds: [[u64; 2]; 8]) -> [f64; 2] {
        let mut sample = Sample::default();
        for [of_baseline, of_candidate] in rounds {
            sample.add_turn(0, &turn(100, of_baseline));
            sample.add_turn(1, &turn(108, of_candidate));
        }
        let reading = sample.read(Quantity::Latency(Percentile::P50)).unwrap();
        [reading.change.exp_m1(), reading.left_out].map(|share| (100.0 * share).round())
    }

    #[test]
    fn a_busy_host_hides_no_rise() {
        assert_eq!(rise_and_left_out([[0, 0]; 8]), [8.0, 0.0]);
        assert_eq!(rise_and_left_out([[15, 15]; 8]), [8.0, 75.0]);
    }

    #[test]
    fn a_build_that_is_held_up_far_more_than_the_other_keeps_its_stalls() {
        assert!(matches!(rise_and_left_out([[0, 11]; 8]), [2000.0..2020.0, 0.0]));
        assert_eq!(rise_and_left_out([[11, 0]; 8]), [-95.0, 0.0]);
    }

    #[test]
    fn a_single_round_does_not_stand_for_a_restart() {
        let mut rounds = [[MESSAGES_A_TURN; 2]; 8];
        rounds[0] = [0, 0];
        assert_eq!(rise_and_left_out(rounds), [0.0, 0.0]);
        rounds[1] = [0, 0];
        assert_eq!(rise_and_left_out(rounds), [8.0, 75.0]);
    }
}

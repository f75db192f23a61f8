//! What one restart found of one cell at one subscriber. Every pair is the baseline's, then the
//! candidate's.

use triptime_measure::{Centre, Distribution, Ledger, Metric, Percentile, median};
use triptime_results::{CellEvidence, Unit};

use crate::branch::Finding;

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
}

#[derive(Clone, Default)]
pub(super) struct Sample([Side; 2]);

#[derive(Clone, Default)]
struct Side {
    turns: Vec<Turn>,
    latency: Distribution,
    ledger: Ledger,
    wire_bytes: Option<f64>,
    added_bytes: f64,
}

#[derive(Clone, Copy)]
struct Turn {
    median: Option<f64>,
    time_per_message: Option<f64>,
    cpu: f64,
}

impl Sample {
    pub(super) fn add_turn(&mut self, side: usize, finding: &Finding) {
        let (side, found, cpu) = (&mut self.0[side], &finding.measurement, finding.cpu());
        let latency = found.metrics.get(&Metric::Latency);
        side.turns.push(Turn {
            median: latency
                .and_then(|samples| samples.at_rank(samples.count().div_ceil(2)))
                .map(|time| time.0 as f64),
            time_per_message: found.time_per_message(),
            cpu: (cpu.publisher_ns + cpu.subscriber_ns).0 as f64,
        });
        latency.inspect(|samples| side.latency.merge(samples));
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
            Quantity::Latency(Percentile::P50) => self.paired(|turn| turn.median),
            Quantity::TimePerMessage => self.paired(|turn| turn.time_per_message),
            Quantity::Cpu => self.paired(|turn| Some(turn.cpu)),
            Quantity::Latency(tail) => {
                let levels =
                    self.whole(|side| Some(side.latency.percentile(tail)?.0 as f64))?.levels;
                Some(Reading { levels, change: (levels[1] / levels[0]).ln() })
            }
            Quantity::Late => share(|ledger| ledger.late),
            Quantity::Undelivered => share(|ledger| ledger.scheduled - ledger.delivered()),
            Quantity::Bytes => self.whole(|side| Some(side.wire_bytes? + side.added_bytes)),
        }
        .filter(|reading| reading.change.is_finite())
    }

    fn whole(&self, of: impl Fn(&Side) -> Option<f64>) -> Option<Reading> {
        let levels = [of(&self.0[0])?, of(&self.0[1])?];
        Some(Reading { levels, change: levels[1] - levels[0] })
    }

    /// The two turns of a round follow each other, so the host's drift falls on both alike.
    fn paired(&self, of: fn(&Turn) -> Option<f64>) -> Option<Reading> {
        let rounds = self.0[0].turns.iter().zip(&self.0[1].turns);
        let rounds: Vec<_> = rounds.filter_map(|(old, new)| Some([of(old)?, of(new)?])).collect();
        let over =
            |each: fn(&[f64; 2]) -> f64| median(&mut Vec::from_iter(rounds.iter().map(each)));
        Some(Reading {
            levels: [over(|levels| levels[0])?, over(|levels| levels[1])?],
            change: over(|[old, new]| (new / old).ln())?,
        })
    }
}

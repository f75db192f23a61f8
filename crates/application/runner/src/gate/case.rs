//! One cell at one subscriber, from its first restart to its verdict.

use triptime_measure::{Decision, Limits, Looks, Percentile, median};
use triptime_plugin::Params;
use triptime_plugin::keys::{Pattern, WAIT, Wait};
use triptime_results::{Figure, GatedCell, Ruling, Unit};
use triptime_scenario::{Cell, Gating, Subscriber, Test};

use super::sample::{Quantity, Reading, Sample};

/// A host's stalls alone move the share of late messages by a few points between restarts.
const LEAST_TOLERANCE_OF_LATE: f64 = 0.1;
/// Enough that one stray loss does not leave a cell undecided.
const LEAST_TOLERANCE_OF_UNDELIVERED: f64 = 0.001;

pub(super) struct Case {
    result: GatedCell,
    own: Params,
    gating: Gating,
    restarts: usize,
    /// The quantities that are undecided.
    watched: Vec<Watch>,
}

impl Case {
    /// By cell and subscriber. Each is an error until it has been measured.
    pub(super) fn all_of(test: &Test) -> Vec<Vec<Self>> {
        let case = |cell: &Cell, subscriber: &Subscriber| Self {
            result: GatedCell {
                id: subscriber.id.clone(),
                test: test.name.clone(),
                verdict: if cell.unsupported.is_some() { Ruling::Skipped } else { Ruling::Error },
                reason: Some(cell.unsupported.clone().unwrap_or(GatedCell::NOT_REACHED.into())),
                params: cell.params.overlaid(&subscriber.own),
                baseline_ledger: Default::default(),
                candidate_ledger: Default::default(),
                figures: Vec::new(),
            },
            own: subscriber.own.clone(),
            gating: test.gating.clone(),
            restarts: 0,
            watched: Vec::new(),
        };
        let of = |cell: &Cell| {
            cell.subscribers.iter().map(|subscriber| case(cell, subscriber)).collect()
        };
        test.cells.iter().map(of).collect()
    }

    /// Its quantities share `risk`.
    pub(super) fn open(&mut self, cell: &Cell, gating: &Gating, risk: f64) {
        self.result.params = cell.params.overlaid(&self.own);
        let (saturates, has_subscriber) = (cell.saturates(), cell.transport.has_subscriber());
        let percentiles = [Percentile::P50].into_iter().chain(gating.tails.iter().copied());
        let others = [
            (Quantity::TimePerMessage, saturates),
            // An end that spins takes its whole core, whatever its code does.
            (Quantity::Cpu, cell.params.find(&WAIT) == Some(Wait::Block)),
            (Quantity::Late, cell.pattern() != Pattern::Throughput),
            (Quantity::Undelivered, true),
            (Quantity::Bytes, has_subscriber),
        ];
        let all =
            percentiles.map(|percentile| (Quantity::Latency(percentile), !saturates)).chain(others);
        let all: Vec<_> =
            all.filter(|(_, applies)| *applies).map(|(quantity, _)| quantity).collect();
        let watch = |&quantity: &Quantity| Watch {
            quantity,
            looks: Looks::new(quantity.centre(), risk / all.len() as f64, gating.looks),
            readings: Vec::new(),
            looked_at: 0,
        };
        self.watched = all.iter().map(watch).collect();
    }

    pub(super) fn is_open(&self) -> bool {
        !self.watched.is_empty()
    }

    /// Ends it for this reason, if there is one.
    pub(super) fn drop_out(&mut self, trouble: Option<(Ruling, String)>) {
        if let Some((verdict, why)) = trouble.filter(|_| self.is_open()) {
            (self.result.verdict, self.result.reason) = (verdict, Some(why));
            self.watched.clear();
        }
    }

    pub(super) fn add(&mut self, sample: &Sample) {
        if !self.is_open() {
            return;
        }
        let [of_baseline, of_candidate] = sample.ledgers();
        self.result.baseline_ledger.merge(of_baseline);
        self.result.candidate_ledger.merge(of_candidate);
        self.watched
            .iter_mut()
            .for_each(|figure| figure.readings.extend(sample.read(figure.quantity)));
        self.restarts += 1;
        if !self.restarts.is_multiple_of(self.gating.restarts) {
            return;
        }
        let figures = &mut self.result.figures;
        self.watched.retain_mut(|figure| {
            figure.look(&self.gating).map(|decided| figures.push(decided)).is_none()
        });
        // Nothing that is still open could change a regression.
        let gravest = figures.iter().map(|figure| figure.verdict).max();
        if let Some(verdict) =
            gravest.filter(|&ruling| ruling == Ruling::Regression || self.watched.is_empty())
        {
            (self.result.verdict, self.result.reason) = (verdict, None);
            let open = self.watched.drain(..);
            figures.extend(open.map(|figure| figure.figure(Ruling::Inconclusive, &self.gating)));
        }
    }

    pub(super) fn finish(mut self) -> GatedCell {
        // It was interrupted.
        let seen = self.watched.iter().filter(|figure| !figure.readings.is_empty());
        self.result
            .figures
            .extend(seen.map(|figure| figure.figure(Ruling::Inconclusive, &self.gating)));
        let order = [
            "p50",
            "p99",
            "p999",
            "p9999",
            "time_per_message",
            "cpu",
            "late",
            "undelivered",
            "bytes",
        ];
        self.result
            .figures
            .sort_by_key(|figure| order.iter().position(|&name| name == figure.name));
        self.result
    }
}

struct Watch {
    quantity: Quantity,
    looks: Looks,
    readings: Vec<Reading>,
    looked_at: usize,
}

impl Watch {
    fn look(&mut self, gating: &Gating) -> Option<Figure> {
        let fresh =
            Vec::from_iter(self.readings[self.looked_at..].iter().map(|reading| reading.change));
        self.looked_at = self.readings.len();
        let mut limits = self.limits(gating);
        if self.quantity.unit() == Unit::Ns {
            limits =
                Limits { threshold: limits.threshold.ln_1p(), tolerance: limits.tolerance.ln_1p() };
        }
        let verdict = match self.looks.look(&fresh, limits)? {
            Decision::Pass => Ruling::Pass,
            Decision::Regression => Ruling::Regression,
            Decision::Inconclusive => Ruling::Inconclusive,
        };
        Some(self.figure(verdict, gating))
    }

    fn figure(&self, verdict: Ruling, gating: &Gating) -> Figure {
        let (unit, Limits { threshold, tolerance }) = (self.quantity.unit(), self.limits(gating));
        let plain = |change: f64| if unit == Unit::Ns { change.exp_m1() } else { change };
        let left_out = self.readings.iter().map(|reading| reading.left_out);
        Figure {
            name: self.quantity.name().into(),
            unit,
            verdict,
            baseline: self.level(0),
            candidate: self.level(1),
            change: self.looks.change.map(|change| plain(change.estimate)),
            interval: self.looks.change.map(|change| change.interval.map(plain)),
            confidence: self.looks.confidence(),
            threshold,
            tolerance,
            restarts: self.readings.len(),
            left_out: left_out.sum::<f64>() / self.readings.len().max(1) as f64,
        }
    }

    fn level(&self, side: usize) -> Option<f64> {
        let mut levels = Vec::from_iter(self.readings.iter().map(|reading| reading.levels[side]));
        let mean = levels.iter().sum::<f64>() / levels.len() as f64;
        median(&mut levels)
            .map(|median| if self.quantity.unit() == Unit::Share { mean } else { median })
    }

    fn limits(&self, gating: &Gating) -> Limits {
        let (baseline, tolerance) = (self.level(0).unwrap_or(0.0), gating.tolerance());
        // Where the baseline has such messages, the rise must be large beside them too.
        let of_share = |allowed: f64, least: f64, [threshold, tolerance]: [f64; 2]| Limits {
            threshold: allowed.max(threshold * baseline),
            tolerance: (2.0 * allowed).max(least).max(tolerance * baseline),
        };
        match self.quantity {
            Quantity::Latency(_) | Quantity::TimePerMessage | Quantity::Cpu => {
                let floor = gating.floor.0 as f64 / baseline.max(1.0);
                Limits { threshold: gating.threshold.max(floor), tolerance }
            }
            // The baseline's late messages are the scheduler's doing, and the slightest change in
            // timing can make them half as many again.
            Quantity::Late => of_share(gating.late, LEAST_TOLERANCE_OF_LATE, [1.0, 2.0]),
            Quantity::Undelivered => of_share(
                gating.undelivered,
                LEAST_TOLERANCE_OF_UNDELIVERED,
                [gating.threshold, tolerance],
            ),
            Quantity::Bytes => {
                // Sizes are averages, so half an octet is rounding.
                let threshold = gating.bytes as f64 + 0.5;
                Limits { threshold, tolerance: (2.0 * threshold).max(tolerance * baseline) }
            }
        }
    }
}

//! The stretches of one cell at one subscriber: all taken together, and repetition by repetition.

use std::collections::BTreeMap;

use anyhow::Result;
use triptime_measure::{Distribution, Instant, Measurement, Metric, Nanos, Stall};
use triptime_results::{Rekey, Repetitions, Spread};

use crate::branch::Finding;

/// A result lists no more rekeys than this. The later ones are taken together with the last.
const MOST_REKEYS: usize = 1000;
/// Once so many stretches' distributions are held, they are merged into one.
const MOST_PACKED: usize = 32;

/// The distribution of each metric, and of how late an emulated link released its frames.
pub(crate) type Distributions = (BTreeMap<Metric, Distribution>, Distribution);

#[derive(Default)]
pub(crate) struct Collected {
    /// A message's, if throughput is wanted.
    payload_bytes: Option<usize>,
    /// All stretches as one, without their distributions. Its stalls count from the run's start.
    whole: Option<Finding>,
    /// Their [`Distributions`]. Those of all of a test's cells are held at once, and encoded they take
    /// a fiftieth of the memory.
    packed: Vec<Vec<u8>>,
    pub(crate) stretches: u64,
    pub(crate) rekeys: Vec<Rekey>,
    repetition: Repetition,
    /// The figures of each repetition that is over.
    figures: Vec<Figures>,
}

/// What one repetition came to.
struct Figures {
    latency: Option<f64>,
    jitter: Option<f64>,
    loss: Option<f64>,
    throughput: Option<f64>,
}

/// The stretches of the current repetition.
#[derive(Default)]
struct Repetition {
    /// Without distributions.
    measurement: Measurement,
    /// The sum and the count of each metric's samples.
    sums: BTreeMap<Metric, (f64, u64)>,
}

impl Collected {
    pub(crate) fn new(payload_bytes: Option<usize>) -> Self {
        Self { payload_bytes, ..Self::default() }
    }

    pub(crate) fn whole(&self) -> Option<&Finding> {
        self.whole.as_ref()
    }

    /// Adds a stretch that ended so long after the run began.
    pub(crate) fn add(&mut self, mut finding: Finding, ended: Nanos) -> Result<()> {
        let found = &mut finding.measurement;
        // The publisher may have another clock, so its times are placed by the stretch's end.
        let its_end = found.timed_from.unwrap_or_default() + found.span;
        for Stall { at, .. } in &mut found.stalls {
            *at = Instant::ORIGIN + its_end.until(*at + ended);
        }
        if let Some(rate) = finding.rate.filter(|_| self.payload_bytes.is_some()) {
            found.span = time_taken(found, rate);
        }
        self.add_rekeys(&finding);

        let metrics = std::mem::take(&mut finding.measurement.metrics);
        for (&metric, samples) in &metrics {
            let (sum, count) = self.repetition.sums.entry(metric).or_default();
            *sum += samples.mean().0 as f64 * samples.count() as f64;
            *count += samples.count();
        }
        self.repetition.measurement.merge(&finding.measurement);
        let mut lateness = Distribution::default();
        for (_, element_report) in &mut finding.element_reports {
            element_report.lateness.take().inspect(|samples| lateness.merge(samples));
        }
        self.packed.push(rmp_serde::to_vec(&(metrics, lateness))?);
        if self.packed.len() == MOST_PACKED {
            self.packed = vec![rmp_serde::to_vec(&self.distributions()?)?];
        }

        self.stretches += 1;
        match &mut self.whole {
            Some(whole) => whole.merge(finding),
            None => self.whole = Some(finding),
        }
        Ok(())
    }

    pub(crate) fn end_repetition(&mut self) {
        let Repetition { measurement, sums } = std::mem::take(&mut self.repetition);
        let mean = |metric| sums.get(&metric).map(|&(sum, count)| sum / count as f64);
        let ledger = &measurement.ledger;
        let loss = ledger.undelivered() as f64 / ledger.scheduled as f64;
        self.figures.push(Figures {
            latency: mean(Metric::Latency),
            jitter: mean(Metric::Jitter),
            loss: (ledger.scheduled > 0).then_some(loss),
            throughput: self.payload_bytes.and_then(|size| throughput(&measurement, size)),
        });
    }

    /// Those of all stretches.
    pub(crate) fn distributions(&self) -> Result<Distributions> {
        let mut all = Distributions::default();
        for packed in &self.packed {
            let (metrics, lateness): Distributions = rmp_serde::from_slice(packed)?;
            metrics.iter().for_each(|(&metric, more)| all.0.entry(metric).or_default().merge(more));
            all.1.merge(&lateness);
        }
        Ok(all)
    }

    /// Of each figure that more than one repetition has.
    pub(crate) fn spreads(&self) -> Repetitions {
        let spread = |figure: fn(&Figures) -> Option<f64>| {
            Spread::of(&Vec::from_iter(self.figures.iter().filter_map(figure)))
        };
        Repetitions {
            latency_ns: spread(|figures| figures.latency),
            jitter_ns: spread(|figures| figures.jitter),
            loss: spread(|figures| figures.loss),
            throughput_bps: spread(|figures| figures.throughput),
        }
    }

    /// A rekey is charged with all that happens until the next, so its figures are upper bounds.
    fn add_rekeys(&mut self, finding: &Finding) {
        let Measurement { timed_from: Some(start), timeline, .. } = &finding.measurement else {
            return;
        };
        let so_far = self.whole.as_ref().map_or(Nanos(0), |whole| whole.measurement.span);
        let times = finding
            .element_reports
            .iter()
            .flat_map(|(_, element_report)| &element_report.rekeys)
            .map(|&time| start.until(time));
        let times: Vec<_> =
            times.take(MOST_REKEYS - self.rekeys.len()).chain([Nanos::MAX]).collect();
        self.rekeys.extend(times.windows(2).map(|pair| {
            let found = timeline.during(pair[0]..pair[1]);
            Rekey { at_ns: so_far + pair[0], gap_ns: found.gap, lost: found.lost }
        }));
    }
}

/// For messages that were offered at a rate: without the path's delay, and with the last one's turn.
fn time_taken(measurement: &Measurement, rate: f64) -> Nanos {
    let (delay, count) = (
        measurement.metrics.get(&Metric::Latency).map_or(Nanos(0), |latency| latency.min()),
        measurement.ledger.scheduled as f64,
    );
    let each = measurement.span.saturating_sub(delay).0 as f64 / (count - 1.0).max(1.0);
    Nanos((each.max(1e9 / rate) * count).ceil() as u64)
}

/// The bits of payload that were delivered, each second.
pub(crate) fn throughput(measurement: &Measurement, payload_bytes: usize) -> Option<f64> {
    let bits = measurement.ledger.delivered() as f64 * payload_bytes as f64 * 8.0;
    (measurement.span > Nanos(0)).then(|| bits * 1e9 / measurement.span.0 as f64)
}

#[cfg(test)]
mod tests {
    use triptime_measure::Ledger;

    use super::*;

    #[test]
    fn an_offered_rate_is_neither_beaten_nor_charged_with_the_delay() {
        // Three messages at 5 a second, over a delay of 2 s.
        let taken = |span| {
            let (ledger, metrics) = (
                Ledger { scheduled: 3, ..Ledger::default() },
                [(Metric::Latency, [Nanos::seconds(2)].into_iter().collect())].into(),
            );
            time_taken(
                &Measurement {
                    ledger,
                    metrics,
                    span: Nanos::millis(span),
                    ..Measurement::default()
                },
                5.0,
            )
        };
        assert_eq!([2390, 2400, 2800].map(taken), [600, 600, 1200].map(Nanos::millis));
    }
}

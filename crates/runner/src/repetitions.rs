//! The continuous runs of one cell at one subscriber, taken together and side by side.

use std::collections::BTreeMap;

use triptime_measure::{Measurement, Metric, Nanos};
use triptime_results::{Rekey, Spread};

use crate::branch::Finding;

/// A result lists no more rekeys than this. The later ones are taken together with the last.
const MOST_REKEYS: usize = 1000;

#[derive(Default)]
pub(crate) struct Repetitions {
    /// All of them as one.
    pub(crate) whole: Option<Finding>,
    pub(crate) rekeys: Vec<Rekey>,
    figures: BTreeMap<&'static str, Vec<f64>>,
}

impl Repetitions {
    /// `payload_bytes` is a message's, if throughput is wanted.
    pub(crate) fn add(&mut self, mut finding: Finding, payload_bytes: Option<usize>) {
        if let Some(rate) = finding.rate.filter(|_| payload_bytes.is_some()) {
            finding.measurement.span = time_taken(&finding.measurement, rate);
        }
        let it = &finding.measurement;
        let mean = |metric| it.metrics.get(&metric).map(|samples| samples.mean().0 as f64);
        let undelivered = (it.ledger.scheduled - it.ledger.delivered()) as f64;
        for (name, figure) in [
            ("latency_ns", mean(Metric::Latency)),
            ("jitter_ns", mean(Metric::Jitter)),
            ("loss", (it.ledger.scheduled > 0).then(|| undelivered / it.ledger.scheduled as f64)),
            ("throughput_bps", payload_bytes.and_then(|octets| throughput(it, octets))),
        ] {
            self.figures.entry(name).or_default().extend(figure);
        }
        self.add_rekeys(&finding);
        match &mut self.whole {
            Some(whole) => whole.merge(finding),
            None => self.whole = Some(finding),
        }
    }

    /// Of each figure that more than one repetition has.
    pub(crate) fn spreads(&self) -> BTreeMap<String, Spread> {
        self.figures
            .iter()
            .filter_map(|(&name, each)| Some((name.into(), Spread::of(each)?)))
            .collect()
    }

    /// A rekey is charged with all that happens until the next, so its figures are upper bounds.
    fn add_rekeys(&mut self, finding: &Finding) {
        let Measurement { timed_from: Some(start), timeline, .. } = &finding.measurement else {
            return;
        };
        let so_far = self.whole.as_ref().map_or(Nanos(0), |whole| whole.measurement.span);
        let times = finding
            .passages
            .iter()
            .flat_map(|(_, passage)| &passage.rekeys)
            .map(|&time| start.until(time));
        let times: Vec<_> =
            times.take(MOST_REKEYS - self.rekeys.len()).chain([Nanos::NEVER]).collect();
        self.rekeys.extend(times.windows(2).map(|pair| {
            let found = timeline.during(pair[0]..pair[1]);
            Rekey { at_ns: so_far + pair[0], gap_ns: found.gap, lost: found.lost }
        }));
    }
}

/// For messages that were offered at a rate: without the path's delay, and with the last one's turn.
fn time_taken(it: &Measurement, rate: f64) -> Nanos {
    let (delay, count) = (
        it.metrics.get(&Metric::Latency).map_or(Nanos(0), |it| it.min()),
        it.ledger.scheduled as f64,
    );
    let each = delay.until(it.span).0 as f64 / (count - 1.0).max(1.0);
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

//! Each cell's figure in each round, and the overheads that follow from them.

use std::collections::{BTreeMap, HashMap};

use triptime_measure::{Measurement, Nanos, median, paired_difference, spread};
use triptime_results::Comparison;

use crate::branch::Finding;
use crate::cell_run::CellRun;
use crate::placement::{PUBLISHER, SUBSCRIBER};

#[derive(Default)]
pub(crate) struct RoundFigures {
    /// The median latency, or under saturation the time for a message. It is by stream and
    /// subscriber, and then by round.
    figures: HashMap<(usize, usize), Vec<Option<f64>>>,
    /// Each end's times for the fixed work in the current round.
    fixed_work_in_round: BTreeMap<&'static str, Vec<f64>>,
    fixed_work: BTreeMap<String, Vec<Nanos>>,
}

impl RoundFigures {
    /// Takes a stream's figure for a round from what each of its subscribers found.
    pub(crate) fn set(
        &mut self,
        stream: usize,
        round: u64,
        findings: &[Option<Finding>],
        figure: impl Fn(&Measurement) -> Option<f64>,
    ) {
        for (subscriber, finding) in findings.iter().enumerate() {
            let rounds = self.figures.entry((stream, subscriber)).or_default();
            rounds.resize(round as usize, None);
            rounds.push(finding.as_ref().and_then(|finding| figure(&finding.measurement)));
        }
    }

    /// Notes how fast the publisher's and the first subscriber's cores were in one block.
    pub(crate) fn add_fixed_work(&mut self, findings: &[Option<Finding>]) {
        let Some(Some(finding)) = findings.first() else { return };
        for (end, report) in [(PUBLISHER, finding.publisher), (SUBSCRIBER, finding.subscriber)] {
            if report.fixed_work > Nanos(0) {
                self.fixed_work_in_round.entry(end).or_default().push(report.fixed_work.0 as f64);
            }
        }
    }

    pub(crate) fn end_round(&mut self) {
        for (end, mut times) in std::mem::take(&mut self.fixed_work_in_round) {
            let typical = median(&mut times).map(|time| Nanos(time as u64));
            self.fixed_work.entry(end.into()).or_default().extend(typical);
        }
    }

    pub(crate) fn into_fixed_work(self) -> BTreeMap<String, Vec<Nanos>> {
        self.fixed_work
    }

    /// Fills in each cell's overhead and its difference from the reference. Returns the test's
    /// resolution, which is the difference between the cell at `twinned` and its twin.
    pub(crate) fn compare(
        &self,
        cell_runs: &mut [CellRun],
        twinned: Option<usize>,
        seed: u64,
    ) -> Option<Comparison> {
        let resolution = twinned.and_then(|control| {
            let subscribers = 0..cell_runs[control].results.len();
            let each = subscribers.filter_map(|subscriber| {
                self.difference((cell_runs.len(), subscriber), control, cell_runs, 0, seed)
            });
            each.max_by_key(|resolution| resolution.p50_ns.abs())
        });
        let floor = resolution.as_ref().map_or(0, |resolution| resolution.p50_ns.abs());
        for index in 0..cell_runs.len() {
            for subscriber in 0..cell_runs[index].results.len() {
                let cell_run = &cell_runs[index];
                let [overhead, reference] =
                    [cell_run.cell.control, cell_run.cell.reference].map(|base| {
                        let base = base.filter(|_| cell_run.is_ok(subscriber))?;
                        self.difference((index, subscriber), base, cell_runs, floor, seed)
                    });
                let result = &mut cell_runs[index].results[subscriber];
                result.overhead = overhead;
                result.reference = reference;
            }
        }
        resolution
    }

    /// A subscriber is set beside the same one of the cell at `base`, or else beside its last.
    /// A difference of up to `floor` is not resolved.
    fn difference(
        &self,
        (stream, subscriber): (usize, usize),
        base: usize,
        cell_runs: &[CellRun],
        floor: i64,
        seed: u64,
    ) -> Option<Comparison> {
        let theirs = subscriber.min(cell_runs[base].results.len() - 1);
        let own = self.figures.get(&(stream, subscriber))?;
        let of_base =
            self.figures.get(&(base, theirs)).filter(|_| cell_runs[base].is_ok(theirs))?;
        let speeds = self.fixed_work.get(PUBLISHER).map_or(0.0, |times| spread(times));
        let difference = paired_difference(own, of_base, seed)?.allowing_for_speed(speeds);
        let [low, high] = difference.interval;
        let mut of_base = Vec::from_iter(of_base.iter().flatten().copied());
        Some(Comparison {
            control: cell_runs[base].results[theirs].id.clone(),
            p50_ns: difference.median,
            ci95_ns: difference.interval,
            resolved: (low > 0 || high < 0) && difference.median.abs() > floor,
            control_p50_ns: Nanos(median(&mut of_base)?.round() as u64),
            rounds: difference.rounds,
        })
    }
}

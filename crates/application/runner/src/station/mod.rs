//! A test of a whole station. It is predicted first, and a run then measures one relay's view.
//!
//! | Module | Job |
//! |---|---|
//! | `host_times` | Calibrates this host for the IEDs that have no processor file |
//! | `relay` | Makes a cell measure what one relay sees |

mod host_times;
mod relay;

use anyhow::Result;
use triptime_judge::station_answers;
use triptime_plugin::Registry;
use triptime_predict::Predicted;
use triptime_results::{self as results, Folder, Run};
use triptime_scenario::{Cell, Plan, StationPlan, Test};

pub(crate) use self::host_times::HostTimes;
use crate::blank::{blank_run, blank_test};
use crate::cell_run::blank_result;
use crate::{Finished, Options};

/// The predictions of one test.
pub(crate) struct Predictions {
    /// The test. Each cell that could not be predicted has become unsupported.
    test: Test,
    /// For each of its cells that was predicted: its plan with all costs, and what was found.
    predicted: Vec<Option<(StationPlan, Predicted)>>,
}

impl Predictions {
    pub(crate) fn of(test: &Test, host_times: &mut HostTimes) -> Result<Self> {
        let mut all = Self { test: test.clone(), predicted: Vec::new() };
        for (index, cell) in test.cells.iter().enumerate() {
            let Some(mut plan) = cell.station.clone().filter(|_| cell.unsupported.is_none()) else {
                all.predicted.push(None);
                continue;
            };
            host_times.fill_in(&mut plan)?;
            let control =
                cell.control.and_then(|control| Some(&all.predicted.get(control)?.as_ref()?.1));
            let predicted =
                triptime_predict::predict(cell, &plan, &blank_result(test, cell, 0), control);
            all.test.cells[index].unsupported = predicted.as_ref().err().cloned();
            all.predicted.push(predicted.ok().map(|predicted| (plan, predicted)));
        }
        Ok(all)
    }

    /// The test that measures one relay under each profile, as far as that can be done. Profiles
    /// with the same control are measured at the same relay.
    pub(crate) fn test_of_relays(&mut self) -> Test {
        let mut test = self.test.clone();
        let group = |index: usize| self.test.cells[index].control.unwrap_or(index);
        let slowest_in_group = |index: usize| {
            let alike = self
                .predicted
                .iter()
                .enumerate()
                .filter(|&(other, _)| group(other) == group(index));
            let trips = alike.filter_map(|(_, found)| {
                found
                    .as_ref()
                    .and_then(|(plan, predicted)| relay::with_slowest_trip(plan, predicted))
            });
            trips.max().map(|(_, ied)| ied)
        };
        let relays = Vec::from_iter((0..test.cells.len()).map(slowest_in_group));

        let obstacles =
            Vec::from_iter((0..test.cells.len()).map(|place| test.why_not_measured(place)));

        let cells = test.cells.iter_mut().zip(&mut self.predicted);
        for ((cell, found), (slowest, obstacle)) in cells.zip(relays.into_iter().zip(obstacles)) {
            let Some((plan, Predicted { prediction, .. })) = found else { continue };
            let prepared = match (obstacle, plan.relay.or(slowest)) {
                (Some(why), _) => Err(why.into()),
                (None, None) => Err("no trip arrives".into()),
                (None, Some(relay)) => relay::prepare(cell, plan, relay),
            };
            prediction.not_measured = prepared.as_ref().err().cloned();
            prediction.measured = prepared.ok();
        }
        let has_view = Vec::from_iter(test.cells.iter().map(|cell| cell.view.is_some()));
        for cell in &mut test.cells {
            cell.control = cell.control.filter(|&control| has_view[control]);
            cell.reference = cell.reference.filter(|&reference| has_view[reference]);
        }
        test.keep(|_, cell| cell.view.is_some());
        test
    }

    /// The test's results, given those of the relays that were measured.
    pub(crate) fn with_measured(
        self,
        (mut summary, measured): (results::Test, Vec<results::Cell>),
        min_tag_bits: u32,
    ) -> (results::Test, Vec<results::Cell>) {
        let mut cells = Vec::new();
        for (cell, found) in self.test.cells.iter().zip(self.predicted) {
            match found {
                Some((_, predicted)) => {
                    summary.predictions.push(predicted.prediction);
                    cells.extend(predicted.entries);
                }
                None => cells.push(blank_result(&self.test, cell, 0)),
            }
        }
        cells.extend(measured);
        summary.answers = station_answers(&summary, &Vec::from_iter(&cells), min_tag_bits);
        (summary, cells)
    }
}

/// For a station: the entry of each of its paths, with all that is known before the prediction.
pub fn planned_paths(test: &Test, cell: &Cell) -> Vec<results::Cell> {
    let plan = cell.station.as_ref().filter(|_| cell.unsupported.is_none());
    plan.map(|plan| triptime_predict::blank_entries(cell, plan, &blank_result(test, cell, 0)))
        .unwrap_or_default()
}

/// Predicts `plan`, all of whose tests are of stations, into `folder`. Nothing is sent.
pub fn predict(
    plan: &Plan,
    registry: Registry,
    folder: &Folder,
    options: &Options,
) -> Result<Finished> {
    let began = std::time::Instant::now();
    let mut host_times = HostTimes::new(registry);
    let mut run = Run {
        tests: Vec::new(),
        cells: Vec::new(),
        partial: false,
        ..blank_run(registry, options, 0, plan)?
    };
    for test in &plan.tests {
        let unmeasured = (blank_test(test).0, Vec::new());
        let (summary, cells) =
            Predictions::of(test, &mut host_times)?.with_measured(unmeasured, plan.min_tag_bits);
        run.tests.push(summary);
        run.cells.extend(cells);
    }
    run.seconds = began.elapsed().as_secs_f64();
    Ok(Finished { run, unwritten: host_times.keep_in(folder).err() })
}

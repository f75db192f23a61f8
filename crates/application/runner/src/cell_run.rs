//! A cell on its way to its results.

use triptime_judge::not_measured;
use triptime_measure::Nanos;
use triptime_plugin::{Credentials, Params};
use triptime_results::{self as results, Status};
use triptime_scenario::{Cell, Test};

use crate::emulation::{origin, processors};

#[derive(Clone)]
pub(crate) struct CellRun {
    pub(crate) cell: Cell,
    pub(crate) credentials: Credentials,
    /// One for each subscriber.
    pub(crate) results: Vec<results::Cell>,
    /// It has passed its proof, and has not failed since at every subscriber.
    pub(crate) fit: bool,
    pub(crate) trial: Trial,
}

/// What a cell's first few messages showed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trial {
    /// The messages a second that it could hold.
    pub(crate) capacity: f64,
    /// The median latency at its slowest subscriber.
    pub(crate) latency: Nanos,
    /// The publisher's work for sending a message once.
    pub(crate) sending: Nanos,
}

impl CellRun {
    pub(crate) fn new(test: &Test, cell: &Cell) -> Self {
        let results =
            (0..cell.subscribers.len()).map(|index| blank_result(test, cell, index)).collect();
        let (credentials, trial) = (Credentials::default(), Trial::default());
        Self { cell: cell.clone(), credentials, results, fit: false, trial }
    }

    /// Copies the cell's keys into its results, after the runner has settled one.
    pub(crate) fn record_params(&mut self) {
        for (result, subscriber) in self.results.iter_mut().zip(&self.cell.subscribers) {
            result.params = self.cell.params.overlaid(&subscriber.own);
            result.processors = processors(&self.cell);
        }
    }

    /// Whether this subscriber was measured to the end, kept up, and received anything.
    pub(crate) fn is_ok(&self, subscriber: usize) -> bool {
        self.results[subscriber].status == Status::Ok
            && self.results[subscriber].ledger.delivered() > 0
    }

    pub(crate) fn has_failed(&self, subscriber: usize) -> bool {
        self.results[subscriber].status == Status::Failed
    }

    pub(crate) fn fail(&mut self, subscriber: usize, status: Status, why: &anyhow::Error) {
        let result = &mut self.results[subscriber];
        if result.status == Status::Failed {
            return;
        }
        (result.status, result.reason) = (status, Some(format!("{why:#}")));
        self.fit &= self.results.iter().any(|result| result.status != Status::Failed);
    }
}

/// A subscriber's result before anything has run.
pub(crate) fn blank_result(test: &Test, cell: &Cell, index: usize) -> results::Cell {
    let subscriber = &cell.subscribers[index];
    let (status, reason) = match &cell.unsupported {
        Some(why) => (Status::Unsupported, why.as_str()),
        None => (Status::Skipped, "the run ended before it"),
    };
    let cable =
        cell.has_link().then_some(if cell.host.is_some() { results::LAN } else { results::VETH });
    let switch = (cell.subscribers.len() > 1 && cell.host.is_none()).then_some(results::BRIDGE);
    let elements = subscriber.path.iter().map(|hop| hop.element);
    results::Cell {
        id: subscriber.id.clone(),
        test: test.name.clone(),
        status,
        reason: Some(reason.into()),
        origin: origin(cell),
        processors: processors(cell),
        params: cell.params.overlaid(&subscriber.own),
        profile: cell.profile_name.clone(),
        setting: match cell.profile_name {
            Some(_) => cell.setting.overlaid(&subscriber.own),
            None => Params::default(),
        },
        weak: cell.plan.weak.clone(),
        security_properties: cell.plan.security_properties.clone(),
        control: cell.control.map(|control| test.cells[control].subscribers[index].id.clone()),
        link: cable.into_iter().chain(switch).chain(elements).map(Into::into).collect(),
        stages: cell.stages().iter().map(|&name| name.into()).collect(),
        require: not_measured(&cell.require),
        faults: Vec::from_iter(cell.faults.iter().map(|planned| results::Fault {
            is_buffered: cell.plan.keeps_backlog,
            ..planned.into()
        })),
        published: subscriber.published.clone(),
        ..results::Cell::default()
    }
}

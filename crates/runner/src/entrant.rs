//! A cell on its way to its results.

use triptime_results::{self as results, Outcome, Status};
use triptime_scenario::{Cell, Test};
use triptime_transport::Credentials;

use crate::judge;

#[derive(Clone)]
pub(crate) struct Entrant {
    pub(crate) cell: Cell,
    pub(crate) credentials: Credentials,
    /// One for each subscriber.
    pub(crate) results: Vec<results::Cell>,
    /// It has passed its proof, and has not failed since at every subscriber.
    pub(crate) fit: bool,
}

impl Entrant {
    pub(crate) fn new(test: &Test, cell: &Cell) -> Self {
        let results = (0..cell.subscribers.len()).map(|index| blank(test, cell, index)).collect();
        Self { cell: cell.clone(), credentials: Credentials::default(), results, fit: false }
    }

    /// Copies the cell's keys into its results, after the runner has settled one.
    pub(crate) fn record_params(&mut self) {
        for (result, subscriber) in self.results.iter_mut().zip(&self.cell.subscribers) {
            result.params = self.cell.params.overlaid(&subscriber.own);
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

    /// A subscriber that fails in its rounds keeps its figures, and no verdict in its favour.
    pub(crate) fn fail(&mut self, subscriber: usize, status: Status, why: &anyhow::Error) {
        let result = &mut self.results[subscriber];
        if result.status == Status::Failed {
            return;
        }
        result.assessment = None;
        result.verdict.take_if(|verdict| verdict.met);
        if result.require.iter().all(|limit| limit.outcome != Outcome::Failed) {
            result.require = judge::not_measured(&self.cell.require);
        }
        (result.status, result.reason) = (status, Some(format!("{why:#}")));
        self.fit &= self.results.iter().any(|result| result.status != Status::Failed);
    }
}

/// A subscriber's result before anything has run.
fn blank(test: &Test, cell: &Cell, index: usize) -> results::Cell {
    let subscriber = &cell.subscribers[index];
    let (status, reason) = match &cell.unsupported {
        Some(why) => (Status::Unsupported, why.as_str()),
        None => (Status::Skipped, "the run ended before it"),
    };
    let cable = cell.has_link().then_some(if cell.host.is_some() { results::LAN } else { "veth" });
    let switch = (cell.subscribers.len() > 1 && cell.host.is_none()).then_some("bridge");
    let elements = subscriber.path.iter().map(|hop| hop.element);
    results::Cell {
        id: subscriber.id.clone(),
        test: test.name.clone(),
        status,
        reason: Some(reason.into()),
        params: cell.params.overlaid(&subscriber.own),
        weak: cell.profile.weak.clone(),
        standing: cell.profile.standing.clone(),
        control: cell.control.map(|control| test.cells[control].subscribers[index].id.clone()),
        link: cable.into_iter().chain(switch).chain(elements).map(Into::into).collect(),
        ledger: Default::default(),
        metrics: Default::default(),
        stages: cell.stages().iter().map(|&name| name.into()).collect(),
        capacity_per_s: None,
        host_stall_ns: None,
        cpu_per_message: None,
        verdict: None,
        overhead: None,
        reference: None,
        require: judge::not_measured(&cell.require),
        wire_bytes: None,
        throughput_bps: None,
        added_bytes: None,
        fragmented: false,
        line_load: None,
        repetitions: Default::default(),
        rekeys: Vec::new(),
        assessment: None,
        soak: None,
        evidence: Default::default(),
        published: subscriber.published.clone(),
        hlog: None,
        hgrm: None,
        since_due_hlog: None,
        capture: None,
    }
}

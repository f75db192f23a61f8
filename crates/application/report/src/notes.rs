//! What is said under a test's table.

use std::collections::BTreeMap;

use triptime_judge::{abridged, is_overloaded};
use triptime_measure::{FEWEST_ROUNDS, Metric, Nanos};
use triptime_plugin::keys::RATE;
use triptime_results::{Cell, Outcome, Status};

use crate::view::TestView;
use crate::{speed, words};

/// Whether it sent each message as soon as the last had been taken.
fn saturates(cell: &Cell) -> bool {
    cell.throughput_bps.is_some() && !cell.params.0.contains_key(RATE.name)
}

impl TestView<'_> {
    /// How well the test could measure. Only a reader who asks for the details is told.
    pub(crate) fn background(&self) -> Vec<String> {
        let all = [self.noise(), self.shares(), speed::note(self.test), self.lateness()];
        all.into_iter().flatten().collect()
    }

    fn has_cost_within_noise(&self) -> bool {
        self.cells
            .iter()
            .flat_map(|cell| cell.overhead.iter().chain(&cell.reference))
            .any(|cost| !cost.resolved)
    }

    /// From the cell that ran twice: the furthest that the two may be apart.
    fn noise(&self) -> Option<String> {
        let [low, high] = self.test.resolution.as_ref()?.ci95_ns.map(i64::unsigned_abs);
        Some(format!(
            "Two measurements of the same traffic without security differed by up to {}.",
            Nanos(low.max(high))
        ))
    }

    /// What a reader must know beside the table.
    pub(crate) fn notes(&self) -> Vec<String> {
        let mut notes = self.processor_notes();
        notes.extend(self.has_cost_within_noise().then(|| {
            "A cost is in the noise if this run cannot tell it from zero. The two medians can then differ by chance. More messages on a quiet host can show it.".into()
        }));
        if self.cells.iter().any(|cell| saturates(cell)) {
            notes.push("Messages were sent as fast as possible, so their latency is mostly queueing. What security adds is given as time for each message.".into());
        }
        if self.test.cores_shared {
            notes.push("Another run was measuring on the same cores.".into());
        }
        notes.extend(self.unbroken());
        notes.extend(self.network_notes());
        notes.extend(self.stalls());
        notes.extend(self.gathered(
            "Messages were late because they had to wait before they were sent, in",
            |cell| {
                let arrived_fast =
                    words::worst(cell, Metric::Latency)? <= cell.verdict.as_ref()?.deadline_ns;
                (cell.ledger.late > cell.ledger.disturbed && arrived_fast).then(String::new)
            },
        ));
        notes.extend(self.gathered("The cost of security is not given, since ", |cell| {
            self.why_no_overhead(cell)
        }));
        notes.extend(self.gathered("These are weak, since ", |cell| cell.weak.clone()));
        let unmeasured =
            self.gather(|cell| cell.reason.clone().filter(|_| cell.status != Status::Overloaded));
        notes.extend(unmeasured.map(|(reason, cells)| {
            format!("This was not measured to the end ({cells}): {reason}.")
        }));
        for cell in &self.cells {
            notes.extend(cell.require.iter().filter(|limit| limit.outcome != Outcome::Passed).map(
                |limit| {
                    let outcome = if limit.outcome == Outcome::Failed {
                        "FAILED"
                    } else {
                        "could not be judged"
                    };
                    format!(
                        "The requirement {} {outcome} for {}: {}.",
                        limit.limit,
                        self.label(cell),
                        limit.found
                    )
                },
            ));
        }
        let limits: Vec<_> = self.cells.iter().flat_map(|cell| &cell.require).collect();
        if !limits.is_empty() && limits.iter().all(|limit| limit.outcome == Outcome::Passed) {
            notes.push("Every requirement held.".into());
        }
        notes
    }

    /// One line for each distinct remark, with the cells that it is about.
    pub(crate) fn gathered(
        &self,
        lead: &str,
        remark: impl Fn(&Cell) -> Option<String>,
    ) -> Vec<String> {
        self.gather(remark).map(|(remark, cells)| format!("{lead}{remark}: {cells}.")).collect()
    }

    fn gather(
        &self,
        remark: impl Fn(&Cell) -> Option<String>,
    ) -> impl Iterator<Item = (String, String)> {
        let mut groups: BTreeMap<String, Vec<&Cell>> = BTreeMap::new();
        for &cell in &self.cells {
            remark(cell)
                .into_iter()
                .for_each(|remark| groups.entry(remark).or_default().push(cell));
        }
        groups.into_iter().map(|(remark, cells)| (remark, self.list(&cells)))
    }

    pub(crate) fn list(&self, cells: &[&Cell]) -> String {
        if cells.len() == self.cells.len() && cells.len() > 1 {
            return "every variant".into();
        }
        abridged(cells.iter().map(|cell| self.label(cell)).collect())
    }

    /// What the host's stalls did, or why that cannot be said.
    fn stalls(&self) -> Vec<String> {
        let disturbed =
            Vec::from_iter(self.cells.iter().copied().filter(|cell| cell.ledger.disturbed > 0));
        let longest = disturbed.iter().filter_map(|cell| cell.host_stall_ns).max();
        let for_how_long = longest.map(|stall| format!(" for up to {stall}")).unwrap_or_default();
        let counts = disturbed
            .iter()
            .map(|cell| format!("{} in {}", cell.ledger.disturbed, self.label(cell)));
        let mut notes = Vec::from_iter((!disturbed.is_empty()).then(|| {
            format!(
                "The host stalled{for_how_long}, which made some messages late: {}.",
                abridged(counts.collect())
            )
        }));
        let unseen =
            self.gather(|cell| cell.stalls_unseen.clone().filter(|_| cell.ledger.late > 0));
        notes.extend(
            unseen.map(|(why, cells)| format!("No late message is excused in {cells}, as {why}.")),
        );
        notes
    }

    /// Which histograms were not recorded in turns with the others.
    fn unbroken(&self) -> Vec<String> {
        self.gathered(
            "The cost of security was measured with further messages, so it need not equal the difference between the medians, in",
            |cell| {
                let rounds = cell.overhead.as_ref().filter(|_| !saturates(cell))?.rounds;
                (cell.stretches? * 2 < rounds as u64).then(String::new)
            },
        )
    }

    /// For a measured cell of a run that has a control, and no overhead.
    fn why_no_overhead(&self, cell: &Cell) -> Option<String> {
        let is_measured = matches!(cell.status, Status::Ok | Status::Overloaded);
        let wants_one = is_measured
            && cell.overhead.is_none()
            && cell.found.is_none()
            && self.calendar.is_none();
        let control = self.control_of(cell).filter(|_| wants_one)?;
        let is_overloaded = |cell: &Cell| {
            cell.status == Status::Overloaded
                || cell.workload.is_some_and(|load| is_overloaded(&load))
        };
        Some(if is_overloaded(cell) {
            "a cost at a rate that cannot be held would mean nothing".into()
        } else if is_overloaded(control) {
            "even without security the rate cannot be held".into()
        } else if control.status != Status::Ok {
            "the same traffic without security was not measured".into()
        } else if cell.ledger.scheduled < FEWEST_ROUNDS && cell.ledger.undelivered() == 0 {
            format!("at so low a rate, that takes at least {FEWEST_ROUNDS} messages")
        } else {
            "too few messages were delivered both with and without security".into()
        })
    }

    fn shares(&self) -> Option<String> {
        let shares =
            self.cells.iter().filter_map(|&cell| Some((cell, cell.verdict.as_ref()?.share_ns?)));
        let shares: Vec<(&Cell, Nanos)> = shares.collect();
        let &(_, first) = shares.first()?;
        let amount = if shares.iter().all(|&(_, share)| share == first) {
            format!(" ({first:#})")
        } else {
            String::new()
        };
        let mut faults = Vec::new();
        for (end, metric) in
            [("publisher", Metric::PublisherShare), ("subscriber", Metric::SubscriberShare)]
        {
            let over = |&&(cell, share): &&(&Cell, Nanos)| {
                words::worst(cell, metric).is_some_and(|worst| worst > share)
            };
            let over: Vec<_> = shares.iter().filter(over).map(|&(cell, _)| cell).collect();
            if !over.is_empty() {
                faults.push(format!(
                    " The {end} exceeded it at least once in: {}.",
                    self.list(&over)
                ));
            }
        }
        let found = if faults.is_empty() {
            let judged = if shares.len() < self.cells.len() {
                self.list(&Vec::from_iter(shares.iter().map(|share| share.0)))
            } else {
                "every variant".into()
            };
            format!(" Every delivered message kept to it in: {judged}.")
        } else {
            faults.concat()
        };
        Some(format!("Each end may take 40 % of the deadline{amount}.{found}"))
    }
}

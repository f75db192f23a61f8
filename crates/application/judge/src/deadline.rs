//! Whether a cell met its deadline, and why it did not.

use std::collections::HashMap;

use triptime_measure::{Ledger, Nanos, Workload};
use triptime_plugin::keys::RATE;
use triptime_results::{Cause, Cell, DeadlineOutcome, Status};

/// A line with this much load keeps a queue for a long time after any burst.
const NEARLY_SATURATED: f64 = 0.95;
/// For a two-sided interval of 95 %.
const STANDARD_DEVIATIONS: f64 = 1.96;

/// What the judge knows of one cell at one subscriber.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// What became of its messages.
    pub ledger: Ledger,
    /// How busy its parts were, if that was too much for one of them.
    pub overload: Option<Workload>,
    /// The largest share of the time that the host took from one of its threads.
    pub stalled_share: f64,
    /// Whether a stall of the host would have been seen.
    pub shows_stalls: bool,
    /// Whether nothing but a virtual cable lay between its ends.
    pub is_bare: bool,
    /// What its emulated line was offered, as a share of what it can carry.
    pub line_load: f64,
    /// The time that a message spends on that line, as a share of the deadline.
    pub line_time: f64,
}

impl Observation {
    fn of(cell: &Cell, deadline: Nanos) -> Self {
        let line_load = cell.line_load.unwrap_or(0.0);
        let period = cell.params.find(&RATE).map_or(0.0, |rate: f64| 1e9 / rate);
        Self {
            ledger: cell.ledger.clone(),
            overload: cell.workload.filter(|_| cell.status == Status::Overloaded),
            stalled_share: cell.stalled_share.unwrap_or(0.0),
            shows_stalls: cell.stalls_unseen.is_none(),
            is_bare: cell.has_bare_link(),
            line_load,
            line_time: line_load * period / deadline.0 as f64,
        }
    }

    /// Whether its only misses are a few for which nothing is known to be at fault.
    fn has_only_isolated_misses(&self) -> bool {
        let ledger = &self.ledger;
        let unexplained = ledger.unexplained();
        unexplained == ledger.missed_when_left_alone()
            && unexplained <= (ledger.scheduled / 10).max(2)
            && (1..=2 + ledger.scheduled / 1000).contains(&ledger.late_by.unexplained_episodes)
    }

    /// Whether it would have kept up with the time that the host took from it.
    fn is_overloaded_by_host(&self) -> bool {
        self.overload.is_some_and(|workload| {
            workload.line <= 1.0 && workload.highest() - self.stalled_share <= 1.0
        })
    }
}

/// Whether a backlog grows for as long as the cell runs.
pub fn is_overloaded(workload: &Workload) -> bool {
    workload.highest() > 1.0
}

/// Gives each verdict among one test's `cells` its outcome and its cause.
pub fn judge_cells(cells: &mut [Cell]) {
    let observe = |cell: &Cell| {
        let deadline = cell.verdict.as_ref().map_or(Nanos::MAX, |verdict| verdict.deadline_ns);
        (cell.id.clone(), Observation::of(cell, deadline))
    };
    let measured = cells.iter().filter(|cell| cell.ledger.scheduled > 0);
    let observations: HashMap<_, _> = measured.map(observe).collect();
    for cell in cells {
        let control = cell.control().and_then(|id| observations.get(id));
        if let (Some(verdict), Some(own)) = (&mut cell.verdict, observations.get(&cell.id)) {
            (verdict.outcome, verdict.cause) = judge(own, control);
        }
    }
}

/// A cell's outcome, and the cause if it missed. `control` is the same cell without security. It
/// never changes the outcome.
pub fn judge(
    cell: &Observation,
    control: Option<&Observation>,
) -> (DeadlineOutcome, Option<Cause>) {
    let outcome = outcome(cell);
    (outcome, (outcome == DeadlineOutcome::Missed).then(|| cause(cell, control)))
}

fn outcome(cell: &Observation) -> DeadlineOutcome {
    let ledger = &cell.ledger;
    let has_misses = ledger.missed_when_left_alone() > 0;
    let is_mostly_disturbed = ledger.left_alone() < ledger.disturbed;
    let has_known_fault = ledger.missed_when_left_alone() > ledger.unexplained();
    let could_be_unseen_stalls =
        (cell.is_bare || !cell.shows_stalls) && cell.has_only_isolated_misses();

    if cell.overload.is_some() {
        let is_hosts_doing = cell.is_overloaded_by_host() && !has_misses;
        return if is_hosts_doing { DeadlineOutcome::Undecided } else { DeadlineOutcome::Missed };
    }
    if has_known_fault {
        DeadlineOutcome::Missed
    } else if is_mostly_disturbed || could_be_unseen_stalls {
        DeadlineOutcome::Undecided
    } else if has_misses {
        DeadlineOutcome::Missed
    } else if ledger.disturbed > 0 {
        DeadlineOutcome::MetApartFromHost
    } else {
        DeadlineOutcome::Met
    }
}

fn cause(cell: &Observation, control: Option<&Observation>) -> Cause {
    if let Some(workload) = cell.overload {
        let control_keeps_up = control.is_some_and(|control| control.overload.is_none());
        return match workload {
            Workload { line, .. } if line >= workload.highest() => Cause::Line,
            _ if control_keeps_up => Cause::Security,
            Workload { ends, path, .. } if ends >= path => Cause::Processor,
            _ => Cause::Path,
        };
    }

    // Work that is seen to be too long is the protection's unless the control's is too long as well.
    let of_work = |count: fn(&Ledger) -> u64, otherwise| match control {
        Some(control) if count(&control.ledger) == 0 || exceeds(cell, control, count) => {
            Cause::Security
        }
        _ => otherwise,
    };
    let ledger = &cell.ledger;
    let lacks_keys = ledger.refused.keys().any(|refusal| refusal.is_for_want_of_key());
    let refused_for_keys = if lacks_keys { ledger.rejected } else { 0 };
    // A link that is down keeps the keys away too, but then the control loses as much.
    let control_loses_as_much = control.is_some_and(|control| {
        control.ledger.undelivered() > 0 && !exceeds(cell, control, Ledger::undelivered)
    });
    let for_want_of_keys =
        refused_for_keys.max(if control_loses_as_much { 0 } else { ledger.keyless });
    let lost = ledger.undelivered() - for_want_of_keys + ledger.late_by.retransmission;
    let is_line_full = cell.line_load >= NEARLY_SATURATED;
    let control_rides_fault_out = control.is_some_and(|control| control.ledger.late_by.fault == 0);

    let causes = [
        (ledger.unexplained(), unexplained_cause(cell, control)),
        (ledger.late_by.fault, if control_rides_fault_out { Cause::Security } else { Cause::Path }),
        (ledger.late_by.shared_core, Cause::Processor),
        (ledger.late_by.path_elements, of_work(|late| late.late_by.path_elements, Cause::Path)),
        (ledger.late_by.ends, of_work(|late| late.late_by.ends, Cause::Processor)),
        (lost, if is_line_full { Cause::Line } else { Cause::Loss }),
        (for_want_of_keys + ledger.late_by.keys, Cause::Keys),
    ];
    causes.into_iter().max_by_key(|&(count, _)| count).map_or(Cause::Path, |(_, cause)| cause)
}

/// For late messages of which no thread's work says anything.
fn unexplained_cause(cell: &Observation, control: Option<&Observation>) -> Cause {
    let ledger = &cell.ledger;
    // Frames were dropped, and yet every message came: a connection has sent them again.
    let were_sent_again = ledger.undelivered() + ledger.recovered == 0
        && ledger.link_drops >= ledger.late_by.unexplained_episodes.max(1);
    if cell.line_load >= NEARLY_SATURATED {
        Cause::Line
    } else if control
        .is_some_and(|baseline| exceeds(cell, baseline, Ledger::missed_when_left_alone))
    {
        Cause::Security
    } else if were_sent_again {
        Cause::Loss
    } else if cell.line_time >= 0.5 {
        Cause::Line
    } else if cell.is_bare {
        Cause::Processor
    } else {
        Cause::Path
    }
}

/// Whether a larger share of the cell's messages is counted than of the control's, by Newcombe's
/// interval for the difference of two proportions.
fn exceeds(cell: &Observation, control: &Observation, count: fn(&Ledger) -> u64) -> bool {
    let [own, its] =
        [cell, control].map(|side| Share::of(count(&side.ledger), side.ledger.left_alone()));
    own.estimate - its.estimate > (own.estimate - own.low).hypot(its.high - its.estimate)
}

/// A proportion with Wilson's interval.
struct Share {
    estimate: f64,
    low: f64,
    high: f64,
}

impl Share {
    fn of(count: u64, total: u64) -> Self {
        let (total, z) = (total.max(1) as f64, STANDARD_DEVIATIONS);
        let estimate = count as f64 / total;
        let centre = estimate + z * z / (2.0 * total);
        let reach = z * ((estimate * (1.0 - estimate) + z * z / (4.0 * total)) / total).sqrt();
        let scale = 1.0 + z * z / total;
        Self { estimate, low: (centre - reach) / scale, high: (centre + reach) / scale }
    }
}

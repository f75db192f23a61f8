//! Verdicts and choices, in words.

use triptime_measure::Nanos;
use triptime_plugin::Value;
use triptime_plugin::keys::RATE;
use triptime_results::{Cause, Cell, DeadlineOutcome, Found, PUBLISHER, SUBSCRIBER, Status};

use crate::{Choice, Contender};

/// A list that stays readable, however long it is.
pub fn abridged(mut items: Vec<String>) -> String {
    const MOST: usize = 6;
    if items.len() > MOST + 1 {
        let more = items.drain(MOST..).count();
        items.push(format!("and {more} more"));
    }
    items.join("; ")
}

/// A share in per cent, with enough decimals that a small one does not read as none.
pub fn percent(share: f64) -> String {
    let decimals = match share * 100.0 {
        0.0 | 10.0.. => 0,
        0.1.. => 1,
        _ => 3,
    };
    format!("{:.decimals$} %", share * 100.0)
}

impl Choice<'_> {
    /// The answer, in a few sentences.
    pub fn text(&self) -> String {
        let mut sentences = match &self.chosen[..] {
            [first, equivalents @ ..] => recommend(first, equivalents),
            [] => self.without_recommendation(),
        };
        let left = self.not_compared();
        if !left.is_empty() {
            sentences.push(format!("Could not be compared: {}.", names(&left)));
        }
        sentences.extend(self.contenders.iter().find_map(|contender| emulation(contender.cell)));
        sentences.join(" ")
    }

    fn without_recommendation(&self) -> Vec<String> {
        let eligible = self.eligible();
        if self.contenders.iter().all(|contender| contender.cell.ledger.scheduled == 0) {
            return vec!["Nothing was measured.".into()];
        }
        let (headline, about) = if eligible.is_empty() {
            let bits = self.min_tag_bits;
            let headline =
                format!("No profile is standard and strong, with tags of {bits} bits or more.");
            (headline, self.contenders.iter().find(|contender| contender.has_missed()))
        } else if eligible.iter().all(Contender::has_missed) {
            let failing =
                if eligible[0].cell.verdict.is_some() { "met the deadline" } else { "kept up" };
            let is_by_fault = eligible[0].cell.faults.iter().any(|fault| fault.missed > 0);
            let headline = match is_by_fault {
                true => "The planned failure costs messages.".into(),
                false => format!("No standard profile {failing}."),
            };
            (headline, eligible.first())
        } else {
            let headline = "No cost could be measured, so no profile is recommended.".into();
            (headline, eligible.iter().find(|contender| !contender.has_missed()))
        };
        let detail = about
            .and_then(|contender| explain(contender.name(), contender.cell, contender.control));
        [headline].into_iter().chain(detail).collect()
    }
}

fn recommend(first: &Contender<'_>, equivalents: &[Contender<'_>]) -> Vec<String> {
    let mut sentences = vec![format!("Choose {}.", first.name())];
    sentences.extend(explain("It", first.cell, first.control));
    if !equivalents.is_empty() {
        sentences.push(format!(
            "Equivalent in {}: {}.",
            if first.cell.found.is_some() { "capacity" } else { "cost" },
            names(equivalents)
        ));
    }
    sentences
}

fn names(contenders: &[Contender<'_>]) -> String {
    abridged(contenders.iter().map(|contender| contender.name().into()).collect())
}

/// A cell's verdict and the reason for it, in sentences about `subject`. `None` without a verdict.
pub fn explain(subject: &str, cell: &Cell, control: Option<&Cell>) -> Option<String> {
    let (verdict, ledger) = (cell.verdict.as_ref()?, &cell.ledger);
    if let Some(found) = &cell.found {
        return Some(limit(subject, found, verdict.deadline_ns));
    }
    let (deadline, all) = (verdict.deadline_ns, ledger.scheduled);
    let stalled = ledger.disturbed;
    let outcome = match verdict.outcome {
        DeadlineOutcome::Met => format!("{subject} met the deadline of {deadline:#}."),
        DeadlineOutcome::MetApartFromHost => format!(
            "{subject} met the deadline of {deadline:#}, apart from {stalled} of {all} messages that \
             stalls of the host made late."
        ),
        DeadlineOutcome::Undecided => format!(
            "{subject} may or may not meet the deadline of {deadline:#}: {}. Try a quieter host.",
            why_undecided(cell)
        ),
        DeadlineOutcome::Missed => {
            let what = if cell.status == Status::Overloaded {
                "could not keep up".into()
            } else {
                let missed = ledger.missed_when_left_alone();
                let besides = match stalled {
                    0 => String::new(),
                    _ => format!(" (besides {stalled} that stalls of the host made late)"),
                };
                format!(
                    "missed the deadline of {deadline:#} with {missed} of {all} messages{besides}"
                )
            };
            let why = verdict.cause.map(|cause| format!(": {}", why_missed(cause, cell, control)));
            format!("{subject} {what}{}.", why.unwrap_or_default())
        }
    };
    Some([vec![outcome], crate::faults::sentences(cell, control)].concat().join(" "))
}

/// Says for which processors a cell's figures hold, if they are emulated.
pub fn emulation(cell: &Cell) -> Option<String> {
    let ends = Vec::from_iter(
        cell.processors
            .iter()
            .filter(|processor| [PUBLISHER, SUBSCRIBER].contains(&processor.of.as_str())),
    );
    let which = match &ends[..] {
        [] => return None,
        [one] if cell.link.is_empty() => one.name.clone(),
        [one, other] if one.name == other.name => one.name.clone(),
        _ => Vec::from_iter(ends.iter().map(|end| format!("{} at the {}", end.name, end.of)))
            .join(" and "),
    };
    let scope = match cell.processors.iter().all(|processor| processor.covers_stack) {
        true => "",
        false => ", and for the cryptography alone",
    };
    Some(format!("This is emulated for {which}{scope}."))
}

/// A value of a search's key with its unit, such as "4 streams".
pub fn amount(found: &Found, value: &Value) -> String {
    match found.key == RATE.name {
        true => format!("{value} messages a second"),
        false => format!("{value} {}", found.key),
    }
}

/// What a search found, in sentences about `subject`.
fn limit(subject: &str, found: &Found, deadline: Nanos) -> String {
    let amount = |value| amount(found, value);
    let holds = match &found.holds {
        Some(holds) => {
            format!("{subject} met the deadline of {deadline:#} with {}.", amount(holds))
        }
        None => {
            format!("{subject} met the deadline of {deadline:#} with no value of `{}`.", found.key)
        }
    };
    let Some(fails) = &found.fails else { return holds + " No more can be tried." };
    let why = match found.bottleneck {
        Some(Cause::Line) => "the line is full",
        Some(Cause::Loss) => "messages are lost",
        Some(Cause::Processor | Cause::Security) => "the processor of an end is too slow",
        Some(Cause::Path) => "the path is too slow",
        Some(Cause::Keys) => "the subscriber lacks the key",
        None => "this host disturbed every try, so the real limit may be higher",
    };
    format!("{holds} With {}, {why}.", amount(fails))
}

fn why_undecided(cell: &Cell) -> String {
    let ledger = &cell.ledger;
    let (unexplained, all) = (ledger.unexplained(), ledger.scheduled);
    match &cell.stalls_unseen {
        _ if cell.status == Status::Overloaded => {
            "the host took so much time from it that it could not keep up".into()
        }
        _ if ledger.left_alone() < ledger.disturbed => {
            format!("stalls of the host made {} of {all} messages late", ledger.disturbed)
        }
        Some(why) => format!("{unexplained} of {all} messages were late, and {why}"),
        None => format!(
            "{unexplained} of {all} messages were late, and neither a recorded stall nor the \
             profile's own time explains that"
        ),
    }
}

fn why_missed(cause: Cause, cell: &Cell, control: Option<&Cell>) -> String {
    let (ledger, late_by) = (&cell.ledger, &cell.ledger.late_by);
    let is_overloaded = cell.status == Status::Overloaded;
    let waited_for_fault = !is_overloaded && 2 * late_by.fault > ledger.late - ledger.disturbed;
    match cause {
        Cause::Line => match cell.line_load.unwrap_or(0.0) {
            load @ 0.95.. => format!("the line was offered {} of what it can carry", percent(load)),
            load => format!("the line is too slow, although its load was only {}", percent(load)),
        },
        Cause::Loss => match cell.link_loss {
            Some(loss) => format!("the link lost {} of its frames", percent(loss)),
            None => format!("{} never arrived, or were refused", ledger.undelivered()),
        },
        Cause::Keys => "the subscriber did not have the key".into(),
        Cause::Security if waited_for_fault => {
            "with security, it takes too long to recover from the fault".into()
        }
        Cause::Path if waited_for_fault => {
            "they waited in the buffer while the link was down".into()
        }
        Cause::Security => why_security(cell, control),
        Cause::Processor if !is_overloaded && late_by.shared_core > late_by.ends => {
            "triptime's own threads waited for each other's core, which is a limit of this testbed"
                .into()
        }
        Cause::Processor => "the ends take too long on this processor".into(),
        Cause::Path if is_overloaded || late_by.path_elements > ledger.unexplained() => {
            "the gateways or other elements on the path take too long".into()
        }
        Cause::Path => "messages spent too long on the path".into(),
    }
}

fn why_security(cell: &Cell, control: Option<&Cell>) -> String {
    let late_by = &cell.ledger.late_by;
    let is_path_busier = cell.workload.is_some_and(|workload| workload.path > workload.ends);
    let is_on_path = match cell.status {
        Status::Overloaded => is_path_busier,
        _ => late_by.path_elements > late_by.ends,
    };
    let is_by_work =
        cell.status == Status::Overloaded || late_by.explained() > cell.ledger.unexplained();
    let why = match time_of_added_octets(cell, control) {
        Some((octets, time)) if !is_by_work => {
            format!("the {octets} octets that it adds take {time} on this line")
        }
        _ if !is_by_work => {
            "messages waited longer, although no single one took too long to protect or verify"
                .into()
        }
        _ if is_on_path => {
            "protecting and verifying in the gateways or bumps takes too long".into()
        }
        _ => "protecting and verifying takes too long".into(),
    };
    let without = control.filter(|_| cell.status != Status::Overloaded).map(|control| {
        let ledger = &control.ledger;
        let missed = ledger.missed_when_left_alone();
        format!(". Without security, {missed} of {} missed", ledger.scheduled)
    });
    why + &without.unwrap_or_default()
}

/// The octets that a protection adds to a message, and how long they take on the cell's line.
fn time_of_added_octets(cell: &Cell, control: Option<&Cell>) -> Option<(u64, Nanos)> {
    let added_load = cell.line_load? - control?.line_load?;
    let time = Nanos((added_load * 1e9 / cell.params.find::<f64>(&RATE)?) as u64);
    let is_most_of_cost = cell.overhead.as_ref()?.p50_ns <= 2 * time.0.cast_signed();
    Some((cell.added_octets(control), time)).filter(|_| is_most_of_cost)
}

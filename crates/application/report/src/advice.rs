//! A test's answers, with what supports them.

use triptime_judge::{Choice, Contender, abridged, choices, emulation, explain, objection};
use triptime_measure::{Metric, Nanos};
use triptime_results::{Cell, DeadlineOutcome};

use crate::grid::{Entry, Style, Table};
use crate::view::TestView;
use crate::words;

/// With more settings than this, a test's answers form a table.
const MOST_IN_PROSE: usize = 2;

/// A test's answers: prose for each setting, or else a table.
#[derive(Default)]
pub(crate) struct Advice {
    pub(crate) paragraphs: Vec<Paragraph>,
    pub(crate) table: Table,
    pub(crate) notes: Vec<String>,
}

pub(crate) struct Paragraph {
    pub(crate) headline: Entry,
    pub(crate) lines: Vec<String>,
}

impl TestView<'_> {
    pub(crate) fn advice(&self) -> Advice {
        if self.calendar.is_some() {
            return self.soak_advice();
        }
        if let Some(station) = &self.station {
            return station.advice();
        }
        let all = choices(self.test, &self.cells, self.min_tag_bits);
        let mut advice = Advice { notes: Vec::from_iter(support(&all)), ..Advice::default() };
        if all.len() <= MOST_IN_PROSE {
            advice.paragraphs = all.iter().map(paragraph).collect();
        } else {
            let header = ["setting", "answer", "security adds", "margin", "remarks"];
            advice.table = Table::new(header, all.iter().map(row).collect());
        }
        advice.paragraphs.extend(self.unprotected());
        advice
    }

    /// What is said of the cells that are compared with none.
    fn unprotected(&self) -> Option<Paragraph> {
        let mut alone = Vec::from_iter(self.unprotected_cells());
        alone.sort_by_key(|cell| std::cmp::Reverse(gravity(cell)));
        let mut lines = alone.iter().filter_map(|cell| explain(&self.label(cell), cell, None));
        let gravest = alone.first()?;
        let headline = match lines.next() {
            _ if alone.iter().all(|cell| cell.ledger.scheduled == 0) => {
                Entry::text("Nothing was measured.").styled(Style::Bad)
            }
            Some(line) if alone.len() == 1 || gravity(gravest) > 0 => {
                let emulated =
                    emulation(gravest).map(|sentence| format!(" {sentence}")).unwrap_or_default();
                Entry::text(format!("No profile is compared here. {line}{emulated}"))
            }
            _ => Entry::text("No profile is compared here."),
        };
        let others = alone.iter().skip(1).filter(|cell| gravity(cell) > 0).count();
        Some(Paragraph { headline, lines: lines.take(others).collect() })
    }
}

/// How much a cell's outcome needs the reader's attention.
fn gravity(cell: &Cell) -> u8 {
    match cell.outcome() {
        None | Some(DeadlineOutcome::Met | DeadlineOutcome::MetApartFromHost) => 0,
        Some(DeadlineOutcome::Undecided) => 1,
        Some(DeadlineOutcome::Missed) => 2,
    }
}

fn has_met(contender: &Contender<'_>) -> bool {
    contender.cell.verdict.is_some() && gravity(contender.cell) == 0
}

/// The rule of three.
fn support(all: &[Choice<'_>]) -> Option<String> {
    let met =
        all.iter().flat_map(|choice| &choice.contenders).filter(|contender| has_met(contender));
    let count = met.map(|contender| contender.cell.ledger.left_alone()).min()?;
    Some(match count / 3 {
        ..2 => format!("{count} messages are too few to say how often one would miss."),
        one_in => format!(
            "None of {count} undisturbed messages missed. That shows only that fewer than about 1 in {one_in} would miss, with 95 % confidence."
        ),
    })
}

fn headline(choice: &Choice<'_>) -> Entry {
    let style = match choice.chosen.first() {
        Some(first) if gravity(first.cell) == 0 => Style::Good,
        None if choice.contenders.iter().any(Contender::has_missed) => Style::Bad,
        _ => Style::Text,
    };
    Entry::text(choice.text()).styled(style)
}

fn paragraph(choice: &Choice<'_>) -> Paragraph {
    let mut headline = headline(choice);
    if !choice.setting.is_empty() {
        headline.text = format!("For {}: {}", choice.setting, headline.text);
    }
    let is_search = choice.contenders.iter().any(|contender| contender.cell.found.is_some());
    let met = names(choice, has_met)
        .filter(|_| !is_search)
        .map(|names| format!("Met the deadline: {names}."));
    let lines = choice.chosen.first().and_then(cost).into_iter().chain(met).chain(remarks(choice));
    Paragraph { headline, lines: lines.collect() }
}

fn row(choice: &Choice<'_>) -> Vec<Entry> {
    let first = choice.chosen.first().map(|contender| contender.cell);
    vec![
        Entry::text(&choice.setting),
        headline(choice),
        Entry::overhead(first.and_then(|cell| cell.overhead.as_ref())),
        Entry::time(first.and_then(margin)),
        Entry::text(remarks(choice).join(" ")),
    ]
}

fn cost(chosen: &Contender<'_>) -> Option<String> {
    let (cell, name) = (chosen.cell, chosen.name());
    let (cost, security_properties) = (cell.overhead.as_ref()?, cell.security_properties.as_ref()?);
    let plain = cost.control_p50_ns;
    let mut text = if cost.resolved {
        let added = words::difference(cost);
        format!("{name} adds {added} to the {plain} that a message takes without security.")
    } else {
        format!(
            "{name} adds too little to be measured here. Without security, a message takes {plain}."
        )
    };
    if cell.added_bytes.is_some() {
        text += " Those messages crossed the same gateways or bumps, so passing them is not in the cost.";
    }
    text.extend(margin(cell).map(|left| format!(" Its slowest message left a margin of {left}.")));
    text.extend(
        cell.throughput_bps.map(|bits| format!(" It carried {}.", words::throughput(bits))),
    );
    let relation = if security_properties.required { "required by" } else { "in" };
    let secrecy = if security_properties.encrypts { "encrypts" } else { "does not encrypt" };
    Some(
        text + &format!(
            " It is {relation} {}, and {secrecy}.",
            security_properties.standard.as_ref()?
        ),
    )
}

/// What became of the profiles that the headline does not speak of.
fn remarks(choice: &Choice<'_>) -> Vec<String> {
    let text = choice.text();
    let in_doubt = choice
        .contenders
        .iter()
        .filter(|contender| gravity(contender.cell) > 0 || contender.cell.found.is_some());
    let is_first = |candidate: &Contender<'_>| {
        choice.chosen.first().is_some_and(|first| first.cell.id == candidate.cell.id)
    };
    let in_doubt = in_doubt.filter(|contender| !is_first(contender));
    let mut remarks = Vec::from_iter(
        in_doubt
            .filter_map(|contender| explain(contender.name(), contender.cell, contender.control)),
    );
    remarks.retain(|remark| !text.contains(remark));

    let passed_over = Vec::from_iter(choice.contenders.iter().filter_map(|contender| {
        Some(format!("{} ({})", contender.name(), objection(contender.cell, choice.min_tag_bits)?))
    }));
    if !passed_over.is_empty() {
        remarks.push(format!("Not considered: {}.", abridged(passed_over)));
    }
    let encrypts = |cell: &Cell| {
        cell.security_properties
            .as_ref()
            .is_some_and(|security_properties| security_properties.encrypts)
    };
    if choice.chosen.first().is_some_and(|first| !encrypts(first.cell))
        && let Some(best) = choice.best_of(encrypts).first()
    {
        remarks.push(format!("To encrypt as well: {}.", best.name()));
    }
    remarks
}

fn names(choice: &Choice<'_>, is_wanted: impl Fn(&Contender<'_>) -> bool) -> Option<String> {
    let wanted = choice.contenders.iter().filter(|contender| is_wanted(contender));
    let names = Vec::from_iter(wanted.map(|contender| contender.name().to_owned()));
    (!names.is_empty()).then(|| abridged(names))
}

/// What the slowest message left of the deadline, rounded down to the three digits shown.
fn margin(cell: &Cell) -> Option<Nanos> {
    let deadline = cell.verdict.as_ref().filter(|verdict| verdict.met)?.deadline_ns;
    let Nanos(left) = deadline.saturating_sub(words::worst(cell, Metric::SinceDue)?);
    let step = 10u64.pow(left.max(1).ilog10().saturating_sub(2));
    Some(Nanos(left / step * step))
}

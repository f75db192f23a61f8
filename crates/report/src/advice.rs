//! The answer to a test, in words.

use triptime_results::{Cell, Status};

use crate::answer::{Group, has_met, has_missed, is_at_fault, is_in_time, margin};
use crate::grid::{Entry, Style, Table};
use crate::notes::abridged;
use crate::view::TestView;
use crate::words::{self, WITHHELD};

/// With more groups than this, a test's answers form a table.
const MOST_IN_PROSE: usize = 2;

/// A test's answer: prose for each group, or else a table.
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

/// One group, being put into words.
struct Adviser<'v, 'a> {
    view: &'v TestView<'a>,
    group: Group<'a>,
    /// The parts of their labels that all of its cells share.
    setting: Vec<String>,
    /// The cheapest that are fit and in time. If none is in time, the cheapest that are fit.
    chosen: Vec<&'a Cell>,
}

impl TestView<'_> {
    pub(crate) fn advice(&self) -> Advice {
        if self.calendar.is_some() {
            return self.soak_advice();
        }
        let all: Vec<_> =
            self.groups().into_iter().map(|group| Adviser::new(self, group)).collect();
        let mut advice = Advice { notes: support(&all).into_iter().collect(), ..Advice::default() };
        if all.len() <= MOST_IN_PROSE {
            advice.paragraphs = all.iter().map(|it| it.paragraph(all.len() > 1)).collect();
            return advice;
        }
        let header = ["for", "answer", "adds", "margin", "met the deadline", "remarks"];
        advice.table = Table::new(header, all.iter().map(Adviser::row).collect());
        if all.iter().any(|it| it.group.control.is_some_and(has_missed)) {
            advice.notes.push(
                "Where the unprotected control missed too, the host or the network is the cause."
                    .into(),
            );
        }
        advice
    }
}

/// The rule of three.
fn support(all: &[Adviser<'_, '_>]) -> Option<String> {
    let met = all.iter().flat_map(|it| &it.group.profiles).filter(|cell| has_met(cell));
    let count = met.map(|cell| cell.ledger.scheduled).min()?;
    Some(match count / 3 {
        ..2 => format!("No miss in {count} messages says next to nothing of the miss rate."),
        one_in => format!(
            "No miss in {count} messages shows only that fewer than about 1 in {one_in} would miss (95 % confidence)."
        ),
    })
}

impl<'v, 'a> Adviser<'v, 'a> {
    fn new(view: &'v TestView<'a>, group: Group<'a>) -> Self {
        let mut setting = group.control.map(|control| view.parts(control)).unwrap_or_default();
        setting.retain(|part| group.profiles.iter().all(|cell| view.parts(cell).contains(part)));
        let fit = || group.profiles.iter().copied().filter(|cell| view.objection(cell).is_none());
        let mut chosen = view.cheapest(fit().filter(|cell| is_in_time(cell)));
        if chosen.is_empty() {
            chosen = view.cheapest(fit());
        }
        Self { view, group, setting, chosen }
    }

    fn paragraph(&self, names_setting: bool) -> Paragraph {
        let mut headline = self.headline();
        if names_setting && !self.setting.is_empty() {
            headline.text = format!("For {}: {}", self.setting.join(" "), headline.text);
        }
        let met = self.met().map(|names| format!("Met the deadline: {names}."));
        let missed = self.group.profiles.iter().filter(|it| has_missed(it));
        let missed =
            Vec::from_iter(missed.map(|it| format!("{} ({})", self.name(it), self.misses(it))));
        let missed =
            (!missed.is_empty()).then(|| format!("Missed the deadline: {}.", abridged(missed)));
        let lines = [self.cost(), met, missed, self.not_considered()].into_iter().flatten();
        Paragraph { headline, lines: lines.chain(self.blame()).chain(self.remarks()).collect() }
    }

    fn row(&self) -> Vec<Entry> {
        let first = self.chosen.first();
        let margin = first.and_then(|cell| margin(cell)).map(|[_, left]| left);
        let control = self
            .group
            .control
            .filter(|it| has_missed(it))
            .map(|it| format!("The control missed {}.", misses(it)));
        let is_judged = self.group.profiles.iter().any(|it| it.verdict.is_some());
        vec![
            Entry::text(self.setting.join(" ")),
            self.headline(),
            Entry::overhead(first.and_then(|cell| cell.overhead.as_ref())),
            Entry::time(margin),
            Entry::text(self.met().unwrap_or(if is_judged { "none" } else { WITHHELD }.into())),
            Entry::text(Vec::from_iter(control.into_iter().chain(self.remarks())).join(" ")),
        ]
    }

    fn met(&self) -> Option<String> {
        let (all, met) = (
            self.group.profiles.len(),
            self.group.profiles.iter().filter(|it| has_met(it)).count(),
        );
        match all - met {
            0 if all > 2 => Some(format!("all {all}")),
            1..=2 if met > 4 => Some(format!("all but {}", self.those(|it| !has_met(it))?)),
            _ => self.those(has_met),
        }
    }

    fn misses(&self, cell: &Cell) -> String {
        match cell.status {
            Status::Overloaded => "overloaded".into(),
            _ if self.stalls_explain(cell) => {
                format!("{}, which the host's stalls can explain", misses(cell))
            }
            _ => misses(cell),
        }
    }

    fn stalls_explain(&self, cell: &Cell) -> bool {
        cell.status == Status::Ok
            && cell.ledger.late == cell.ledger.missed()
            && self.view.stall_behind(cell).is_some()
    }

    fn headline(&self) -> Entry {
        let profiles = &self.group.profiles;
        let (text, style) = match (self.group.control, &self.chosen[..]) {
            _ if profiles.iter().all(|it| it.ledger.scheduled == 0) => {
                ("Nothing was measured.".into(), Style::Bad)
            }
            (None, _) => ("No profile is compared here.".into(), Style::Text),
            (_, []) if profiles.iter().all(|it| self.view.objection(it).is_some()) => (
                format!(
                    "None is standard and strong, with tags of {} bits or more.",
                    self.view.min_tag_bits
                ),
                Style::Text,
            ),
            (_, [])
                if profiles
                    .iter()
                    .any(|it| is_in_time(it) && self.view.objection(it).is_none()) =>
            {
                ("No cost could be measured, so none is recommended.".into(), Style::Text)
            }
            (_, []) => ("No standard profile was shown to be in time.".into(), Style::Bad),
            (_, [first, tied @ ..]) => {
                let name = match tied {
                    [] => self.name(first),
                    [other] => format!("{} or {}, which tie", self.name(first), self.name(other)),
                    _ => format!("{}, or one of {} that tie with it", self.name(first), tied.len()),
                };
                match is_in_time(first) {
                    true => (format!("Choose {name}."), Style::Good),
                    false
                        if self
                            .group
                            .control
                            .is_some_and(|it| has_missed(it) && !is_at_fault(first, it)) =>
                    {
                        (
                            format!(
                                "The deadline was missed here even without security, so try a quieter host. The cheapest standard profile is {name}."
                            ),
                            Style::Bad,
                        )
                    }
                    false if self.stalls_explain(first) => (
                        format!(
                            "No standard profile met the deadline, but this host's stalls can explain that, so try a quieter one. The cheapest is {name}."
                        ),
                        Style::Bad,
                    ),
                    false => (
                        format!("No standard profile met the deadline. The cheapest is {name}."),
                        Style::Bad,
                    ),
                }
            }
        };
        Entry::text(text).styled(style)
    }

    fn cost(&self) -> Option<String> {
        let cell = self.chosen.first()?;
        let (cost, standing) = (cell.overhead.as_ref()?, cell.standing.as_ref()?);
        let name = if self.chosen.len() > 1 { "The first" } else { "It" };
        let mut text = match cost.resolved {
            true => format!(
                "{name} adds {} to the {} that the control took in the same turns.",
                words::difference(cost),
                cost.control_p50_ns
            ),
            false => format!(
                "{name} adds too little to be measured here, beside the {} that the control took in the same turns.",
                cost.control_p50_ns
            ),
        };
        text.extend(margin(cell).map(|[deadline, left]| {
            format!(" Its slowest message left a margin of {left} on {deadline:#}.")
        }));
        text.extend(
            cell.throughput_bps.map(|bits| format!(" It carried {}.", words::throughput(bits))),
        );
        let secrecy = if standing.encrypts { "encrypts" } else { "does not encrypt" };
        Some(text + &format!(" It is in {}, and {secrecy}.", standing.standard.as_ref()?))
    }

    fn blame(&self) -> Option<String> {
        let control = self.group.control.filter(|it| has_missed(it))?;
        let too = if self.group.profiles.iter().any(|it| has_missed(it)) { " too" } else { "" };
        Some(format!(
            "The unprotected control missed{too} ({}): the host or the network is the cause, and here a rare miss says nothing of a profile.",
            misses(control)
        ))
    }

    fn remarks(&self) -> Vec<String> {
        let Some(control) = self.group.control else { return Vec::new() };
        let at_fault = self.those(|it| is_at_fault(it, control)).filter(|_| has_missed(control));
        let mut remarks =
            Vec::from_iter(at_fault.map(|names| format!("Too slow by their own cost: {names}.")));
        remarks.extend(
            (self.chosen.len() > 2).then(|| format!("Tied: {}.", self.names(&self.chosen[1..]))),
        );
        remarks.extend(self.passed_over());
        remarks.extend(self.for_secrecy());
        let is_unmeasured = |it: &Cell| !matches!(it.status, Status::Ok | Status::Overloaded);
        remarks.extend(self.those(is_unmeasured).map(|names| format!("Not measured: {names}.")));
        remarks
    }

    /// Why each profile that is cheaper than the chosen one was not. With none chosen, the cheapest.
    fn passed_over(&self) -> Option<String> {
        let why = |cell: &Cell| {
            let missed = || has_missed(cell).then(|| format!("missed {}", self.misses(cell)));
            Some(format!("{} ({})", self.name(cell), self.view.objection(cell).or_else(missed)?))
        };
        let profiles = self.group.profiles.iter().copied();
        let Some(cost) = self.chosen.first().and_then(|cell| cell.overhead.as_ref()) else {
            return Some(format!(
                "The cheapest of all is {}.",
                why(self.view.cheapest(profiles).first()?)?
            ));
        };
        let cheaper = profiles.filter(|cell| {
            cell.overhead.as_ref().is_some_and(|its| self.view.is_dearer(cost, its))
        });
        let reasons = Vec::from_iter(cheaper.filter_map(why));
        (!reasons.is_empty()).then(|| format!("Cheaper, but passed over: {}.", abridged(reasons)))
    }

    /// Those that are unfit, and not named by [`Self::passed_over`].
    fn not_considered(&self) -> Option<String> {
        let cost = self.chosen.first()?.overhead.as_ref()?;
        let is_cheaper =
            |it: &Cell| it.overhead.as_ref().is_some_and(|its| self.view.is_dearer(cost, its));
        let others = self.group.profiles.iter().filter(|it| !is_cheaper(it));
        let reasons =
            Vec::from_iter(others.filter_map(|it| {
                Some(format!("{} ({})", self.name(it), self.view.objection(it)?))
            }));
        (!reasons.is_empty()).then(|| format!("Not considered: {}.", abridged(reasons)))
    }

    fn for_secrecy(&self) -> Option<String> {
        let encrypts = |cell: &Cell| cell.standing.as_ref().is_some_and(|it| it.encrypts);
        let fit = self
            .group
            .profiles
            .iter()
            .copied()
            .filter(|it| is_in_time(it) && self.view.objection(it).is_none());
        let cheapest = self.view.cheapest(fit.filter(|it| encrypts(it)));
        let is_news = !cheapest.is_empty() && !self.chosen.iter().all(|it| encrypts(it));
        is_news.then(|| format!("To encrypt as well: {}.", self.names(&cheapest)))
    }

    fn those(&self, are: impl Fn(&Cell) -> bool) -> Option<String> {
        let cells = Vec::from_iter(self.group.profiles.iter().copied().filter(|it| are(it)));
        (!cells.is_empty()).then(|| self.names(&cells))
    }

    fn names(&self, cells: &[&Cell]) -> String {
        abridged(cells.iter().map(|cell| self.name(cell)).collect())
    }

    fn name(&self, cell: &Cell) -> String {
        let mut parts = self.view.parts(cell);
        parts.retain(|part| !self.setting.contains(part));
        if parts.is_empty() { self.view.label(cell) } else { parts.join(" ") }
    }
}

fn misses(cell: &Cell) -> String {
    format!("{} of {}", cell.ledger.missed(), cell.ledger.scheduled)
}

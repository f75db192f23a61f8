//! One line of the overview: a test in one setting, and the profile that speaks for it.

use triptime_judge::{
    Choice, Contender, PredictedStation, amount, choices, counted, explain, path_name,
};
use triptime_measure::{Metric, Nanos};
use triptime_plugin::keys::SUBSCRIBER_HOST;
use triptime_plugin::names::LINK_PREFIX;
use triptime_results::{Cell, Conclusion, DeadlineOutcome, LAN, Origin, ROUTER, Run, Status};

use super::demands;
use crate::grid::{Entry, Style};
use crate::view::TestView;
use crate::words::{self, WITHHELD};

pub(super) const NO_PROFILE: &str = "no security";

/// Whether the messages arrive in time. The later ones are graver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Finding {
    Yes,
    NotKnown,
    No,
}

impl Finding {
    pub(super) fn entry(finding: Option<Self>) -> Entry {
        match finding {
            Some(Self::Yes) => Entry::text("yes").styled(Style::Good),
            Some(Self::NotKnown) => Entry::text("not known"),
            Some(Self::No) => Entry::text("NO").styled(Style::Bad),
            None => Entry::text("not judged"),
        }
    }

    /// `None` for a cell that was measured and has no deadline, as in a throughput test.
    fn of(cell: &Cell) -> Option<Self> {
        match (cell.status, cell.outcome()) {
            (_, Some(DeadlineOutcome::Undecided)) => Some(Self::NotKnown),
            (Status::Overloaded, _) | (_, Some(DeadlineOutcome::Missed)) => Some(Self::No),
            (Status::Ok, outcome) => outcome.map(|_| Self::Yes),
            _ => Some(Self::NotKnown),
        }
    }
}

/// How much of the deadline the messages took.
#[derive(Clone, Copy)]
pub(crate) struct Margin {
    pub(crate) typical: Option<Nanos>,
    pub(crate) slowest: Nanos,
    deadline: Nanos,
}

impl Margin {
    /// Where the deadline stands in a picture, in per cent of its width.
    pub(crate) const DEADLINE_AT: f64 = 80.0;

    /// The length of a time's bar, in per cent of the picture's width. The shortest can still be seen.
    pub(crate) fn length(&self, time: &Nanos) -> String {
        format!(
            "{:.1}",
            (Self::DEADLINE_AT * time.0 as f64 / self.deadline.0 as f64).clamp(0.8, 100.0)
        )
    }
}

pub(crate) struct Case {
    /// Its test's place in the run, from 1.
    pub(crate) test_number: usize,
    pub(crate) name: String,
    pub(super) finding: Option<Finding>,
    pub(crate) profile: String,
    /// It is absent if there are no figures.
    pub(crate) origin: Option<Origin>,
    processors: Vec<String>,
    pub(crate) network: String,
    pub(crate) margin: Option<Margin>,
    /// Why it is no plain yes.
    pub(crate) reason: Option<String>,
    /// Its ends were the test computer as it is.
    pub(super) is_of_this_host: bool,
    /// It is a station's search for what to demand, whether or not that found a time.
    pub(super) has_search: bool,
    /// That search has found a time.
    pub(super) is_tender: bool,
    /// It is a station whose cryptography is in time, and whose relays' other times nobody gave.
    pub(super) lacks_only_relay_times: bool,
    /// It is emulated for a processor of which only the times for cryptography are known.
    pub(super) is_cryptography_alone: bool,
    /// It lost messages in a fault that the scenario had planned.
    pub(super) has_loss_in_fault: bool,
    /// What a search has found to be the most that is in time.
    pub(super) limit: Option<String>,
    /// The parts of a station of which it says nothing.
    pub(super) left_out: Option<String>,
    /// What real frames at one of a station's relays have shown.
    pub(super) check: Option<String>,
    /// The messages that stalls of the host made late.
    pub(super) stalled: u64,
    pub(super) demands: Vec<String>,
    /// The standard profile on which its demands rest, with the name of that standard.
    pub(super) needs_support_for: Option<String>,
}

impl Case {
    pub(crate) fn answer(&self) -> Entry {
        match &self.limit {
            _ if self.is_tender => Finding::entry(None),
            Some(limit) => Entry::text(format!("up to {limit}")).styled(Style::Good),
            None => Finding::entry(self.finding),
        }
    }

    pub(crate) fn known_by(&self) -> &'static str {
        match self.origin {
            None => WITHHELD,
            Some(Origin::Measured) => "measured",
            Some(Origin::EmulatedProcessor) => "emulated",
            Some(Origin::Predicted) => "predicted",
        }
    }

    /// Ends a sentence by saying what the case holds for.
    pub(super) fn scope(&self) -> String {
        match &self.processors[..] {
            _ if self.is_of_this_host => "as measured on the test computer".into(),
            [only] => format!("as {} for {only}", self.known_by()),
            _ => format!("as {} for the processors that are named below", self.known_by()),
        }
    }

    pub(crate) fn processor(&self) -> String {
        self.processors.join(" and ")
    }

    /// The margin in words.
    pub(crate) fn caption(&self) -> String {
        let Some(Margin { typical, slowest, deadline }) = self.margin else { return String::new() };
        match typical.filter(|_| self.stalled > 0 && self.finding == Some(Finding::Yes)) {
            Some(typical) => format!(
                "From when a message was due, the median was {typical} of {deadline:#}. Stalls of the test computer made {} late.",
                self.stalled
            ),
            None => format!("The slowest took {slowest} of {deadline:#}."),
        }
    }
}

/// The cases of the test at this place in the run.
pub(super) fn of_test(run: &Run, view: &TestView<'_>, test_number: usize) -> Vec<Case> {
    let test = Test { run, view, test_number };
    let mut cases = Vec::new();
    if let Some(stations) = &view.station {
        for (place, station) in stations.answered().into_iter().enumerate() {
            let setting = view.test.answers.get(place).map_or("", |answer| &answer.setting);
            cases.push(test.of_station(setting, station));
        }
    } else if view.calendar.is_some() {
        let streams = view
            .cells
            .iter()
            .filter(|cell| cell.status != Status::Unsupported && !view.is_control(cell));
        cases.extend(streams.map(|cell| {
            let mut setting = view.parts(cell);
            setting.retain(|part| {
                !cell.profile.as_ref().is_some_and(|profile| profile.contains(part.as_str()))
            });
            test.of_cell(&setting.join(" "), cell, view.control_of(cell))
        }));
    } else {
        cases.extend(
            choices(view.test, &view.cells, view.min_tag_bits)
                .iter()
                .map(|choice| test.of_choice(choice)),
        );
        let unprotected = view.unprotected_cells().max_by_key(|cell| Finding::of(cell));
        cases.extend(unprotected.map(|cell| test.of_cell(&view.parts(cell).join(" "), cell, None)));
    }
    if cases.is_empty() {
        cases.push(Case {
            reason: Some("Nothing in this test is supported.".into()),
            ..test.blank("")
        });
    }
    cases
}

struct Test<'t, 'a> {
    run: &'t Run,
    view: &'t TestView<'a>,
    test_number: usize,
}

impl Test<'_, '_> {
    /// A case of which nothing is known.
    fn blank(&self, setting: &str) -> Case {
        let test = &self.view.test.name;
        Case {
            test_number: self.test_number,
            name: if setting.is_empty() { test.clone() } else { format!("{test}, {setting}") },
            finding: Some(Finding::NotKnown),
            profile: WITHHELD.into(),
            origin: None,
            processors: Vec::new(),
            network: String::new(),
            margin: None,
            reason: None,
            is_of_this_host: false,
            has_search: false,
            is_tender: false,
            lacks_only_relay_times: false,
            is_cryptography_alone: false,
            has_loss_in_fault: false,
            limit: None,
            left_out: None,
            check: None,
            stalled: 0,
            demands: Vec::new(),
            needs_support_for: None,
        }
    }

    /// The recommended profile speaks for a setting. Without one, the best standard profile does.
    fn of_choice(&self, choice: &Choice<'_>) -> Case {
        let best =
            choice.eligible().into_iter().min_by_key(|contender| Finding::of(contender.cell));
        match choice.chosen.first().copied().or(best) {
            Some(Contender { cell, control }) => self.of_cell(&choice.setting, cell, control),
            None => {
                Case { finding: None, reason: Some(choice.text()), ..self.blank(&choice.setting) }
            }
        }
    }

    fn of_cell(&self, setting: &str, cell: &Cell, control: Option<&Cell>) -> Case {
        let profile = cell.profile.clone().unwrap_or(NO_PROFILE.into());
        if cell.ledger.scheduled == 0 {
            let why = cell.reason.as_deref().unwrap_or("the run did not come to it");
            return Case {
                profile,
                reason: Some(format!("Nothing was measured: {why}.")),
                ..self.blank(setting)
            };
        }
        let finding = Finding::of(cell);
        let needs_words = finding != Some(Finding::Yes) || cell.found.is_some();
        let margin =
            cell.verdict.as_ref().zip(cell.metric(Metric::SinceDue)).map(|(verdict, times)| {
                Margin {
                    typical: times.p50_ns,
                    slowest: times.max_ns,
                    deadline: verdict.deadline_ns,
                }
            });
        let carried =
            cell.throughput_bps.map(|bits| format!("It carried {}.", words::throughput(bits)));
        let has_device = is_on_lan(cell) && !cell.params.0.contains_key(SUBSCRIBER_HOST.name);
        Case {
            finding,
            profile,
            origin: Some(cell.origin),
            processors: vec![if has_device {
                "the device under test".into()
            } else {
                self.run.processor_of(cell)
            }],
            network: network(cell, &self.view.test.keys),
            // The times of the messages that arrived would flatter a cell that has lost others.
            margin: margin.filter(|_| cell.ledger.undelivered() == 0),
            reason: explain("It", cell, control)
                .filter(|_| needs_words)
                .or(carried)
                .or(cell.reason.clone()),
            is_of_this_host: cell.origin == Origin::Measured && !has_device,
            is_cryptography_alone: cell.processors.iter().any(|processor| !processor.covers_stack),
            has_loss_in_fault: cell.faults.iter().any(|fault| fault.missed > 0),
            limit: cell
                .found
                .as_ref()
                .filter(|_| finding == Some(Finding::Yes))
                .and_then(|found| Some(amount(found, found.holds.as_ref()?))),
            stalled: cell.ledger.disturbed,
            demands: demands::of_cell(cell, finding),
            needs_support_for: demands::standard_profile(cell)
                .filter(|_| finding == Some(Finding::Yes)),
            ..self.blank(setting)
        }
    }

    fn of_station(&self, setting: &str, station: &PredictedStation<'_>) -> Case {
        let is_tender =
            station.prediction.tender.as_ref().is_some_and(|tender| tender.time_ns.is_some());
        let finding = match station.conclusion() {
            _ if is_tender => None,
            Conclusion::Yes => Some(Finding::Yes),
            Conclusion::CryptographyFits | Conclusion::Undecided => Some(Finding::NotKnown),
            Conclusion::No => Some(Finding::No),
        };
        let deadline =
            station.paths.iter().find_map(|path| Some(path.verdict.as_ref()?.deadline_ns));
        let margin = station.slowest().zip(deadline).map(|(slowest, deadline)| Margin {
            typical: None,
            slowest,
            deadline,
        });
        // A backlog that grows without end has no slowest message, and neither has a path that loses one.
        let has_margin = !is_tender
            && station.deciding.status == Status::Ok
            && station.deciding.ledger.undelivered() == 0;
        Case {
            finding,
            profile: station.deciding.profile.clone().unwrap_or(NO_PROFILE.into()),
            origin: Some(Origin::Predicted),
            processors: station.processors(),
            network: format!(
                "a model of the station that has {}",
                counted(station.judged(), "path")
            ),
            left_out: station.left_out(),
            check: check(station),
            margin: margin.filter(|_| has_margin),
            reason: Some(match station.conclusion() {
                _ if is_tender => "This test looks for the slowest relay that would do.".into(),
                Conclusion::CryptographyFits => format!(
                    "That is {}. For a yes, each IED's processor file needs its times to send and to receive.",
                    path_name(station.deciding)
                ),
                _ => station.verdict_text(),
            }),
            is_tender,
            has_search: station.prediction.tender.is_some(),
            lacks_only_relay_times: station.conclusion() == Conclusion::CryptographyFits,
            needs_support_for: demands::standard_profile(station.deciding)
                .filter(|_| is_tender || finding == Some(Finding::Yes)),
            demands: demands::of_station(station, finding),
            ..self.blank(setting)
        }
    }
}

/// A miss needs no sentence here, since it decides the station's own answer.
fn check(station: &PredictedStation<'_>) -> Option<String> {
    let (relay, cell) = station.prediction.measured.as_ref().zip(station.measured)?;
    let slowest = words::worst(cell, Metric::SinceDue)?;
    let found = match cell.outcome()? {
        DeadlineOutcome::Met => format!("It was in time, and its slowest event took {slowest}."),
        DeadlineOutcome::MetApartFromHost => format!(
            "It was in time, apart from {} of {} events that stalls of the test computer made late.",
            cell.ledger.disturbed, cell.ledger.scheduled
        ),
        DeadlineOutcome::Undecided => explain("It", cell, None)?,
        DeadlineOutcome::Missed => return None,
    };
    Some(format!("{} was also emulated, and checked with real frames. {found}", relay.ied))
}

fn is_on_lan(cell: &Cell) -> bool {
    cell.link.iter().any(|hop| hop == LAN)
}

/// What lay between a cell's ends. Only those of the link's keys are named that the scenario gives.
fn network(cell: &Cell, given_keys: &[String]) -> String {
    if cell.link.is_empty() {
        return "no network".into();
    }
    if is_on_lan(cell) {
        return "your lab's network".into();
    }
    let routers = cell.link.iter().filter(|hop| *hop == ROUTER).count();
    let of_links = given_keys.iter().filter(|key| key.contains(LINK_PREFIX));
    let parts = of_links
        .filter_map(|key| Some(format!("{} {}", key.replace('_', " "), cell.params.0.get(key)?)))
        .chain((routers > 0).then(|| counted(routers, "router")))
        .chain(cell.added_bytes.map(|_| "security boxes in software".into()));
    match parts.reduce(|all, part| format!("{all}, {part}")) {
        Some(parts) => format!("an emulated network ({parts})"),
        None => "a virtual cable".into(),
    }
}

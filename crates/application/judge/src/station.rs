//! The answer for a whole station: whether security can be switched on, and with which profile.

use std::collections::HashMap;

use triptime_measure::{Metric, Nanos, Work};
use triptime_plugin::station::{CONTROL_BLOCK, SUBSCRIBER_IED};
use triptime_results::{
    Answer, Cause, Cell, Comparison, Conclusion, DeadlineOutcome, Prediction, Split, Status,
    Tender, Test,
};

use crate::{Choice, abridged, choices, explain, percent};

/// A yes comes with a caution if a processor or a port has this load at rest.
const LITTLE_RESERVE_FROM: f64 = 0.9;

/// One prediction with its cells.
pub struct PredictedStation<'a> {
    /// What holds for the whole station.
    pub prediction: &'a Prediction,
    /// One for each subscription.
    pub paths: Vec<&'a Cell>,
    /// The path that decides the prediction.
    pub deciding: &'a Cell,
    /// The relay that was measured with real frames, if one was.
    pub measured: Option<&'a Cell>,
    misses_without_security: bool,
}

impl<'a> PredictedStation<'a> {
    /// Each of a test's predictions. `cells` are that test's.
    pub fn all(test: &'a Test, cells: &[&'a Cell]) -> Vec<Self> {
        let with_cells = |prediction: &'a Prediction| {
            let with_id = |id: &str| cells.iter().copied().find(|cell| cell.id == id);
            let is_its_own = |cell: &&Cell| {
                cell.path.as_ref().is_some_and(|path| path.prediction == prediction.id)
            };
            let deciding = with_id(&prediction.deciding_path)?;
            let plain = deciding.control.as_deref().and_then(with_id);
            Some(Self {
                misses_without_security: plain
                    .is_some_and(|path| path.outcome() == Some(DeadlineOutcome::Missed)),
                prediction,
                paths: cells.iter().copied().filter(is_its_own).collect(),
                deciding,
                measured: prediction.measured.as_ref().and_then(|relay| with_id(&relay.cell)),
            })
        };
        test.predictions.iter().filter_map(with_cells).collect()
    }

    /// How many of its paths have this outcome.
    pub fn count(&self, outcome: DeadlineOutcome) -> usize {
        self.paths.iter().filter(|path| path.outcome() == Some(outcome)).count()
    }

    /// How many of its paths are held to the deadline.
    pub fn judged(&self) -> usize {
        self.paths.iter().filter(|path| path.status != Status::Skipped).count()
    }

    /// The time of its slowest path.
    pub fn slowest(&self) -> Option<Nanos> {
        self.paths.iter().filter_map(|path| worst_time(path)).max()
    }

    /// The prediction's conclusion, unless the relay that was measured missed the deadline.
    pub fn conclusion(&self) -> Conclusion {
        let is_contradicted =
            self.measured.is_some_and(|cell| cell.outcome() == Some(DeadlineOutcome::Missed));
        match self.prediction.conclusion {
            Conclusion::Yes | Conclusion::CryptographyFits if is_contradicted => {
                Conclusion::Undecided
            }
            predicted => predicted,
        }
    }

    /// What it says of the station, in a few sentences.
    pub fn text(&self) -> String {
        let mut sentences = Vec::from_iter(self.demand());
        let is_only_a_demand =
            self.prediction.tender.as_ref().is_some_and(|tender| tender.time_ns.is_some())
                && self.conclusion() == Conclusion::CryptographyFits;
        sentences.extend((!is_only_a_demand).then(|| self.verdict_text()));
        sentences.push(format!("This is predicted for {}.", self.processors().join(" and ")));
        sentences.push(self.coverage());
        sentences.join(" ")
    }

    /// The processors that it holds for. One whose time was searched for is named as such.
    pub fn processors(&self) -> Vec<String> {
        let found = self.prediction.tender.as_ref().filter(|tender| tender.time_ns.is_some());
        let searched = found.map(|tender| {
            let whose = if tender.is_for_all { "every IED" } else { &tender.ied };
            format!("the time that is demanded of {whose}")
        });
        self.prediction.processors.iter().cloned().chain(searched).collect()
    }

    /// Whether every path is in time, and if not, why.
    pub fn verdict_text(&self) -> String {
        self.finding(&self.with_profile())
    }

    /// Says so if its deciding path misses the deadline without security too.
    fn without_security(&self) -> Option<&'static str> {
        let cause = self.deciding.verdict.as_ref()?.cause?;
        let is_secured = self.deciding.profile.is_some();
        let lacks_relay_times =
            self.prediction.ieds_without_processor + self.prediction.ieds_without_stack > 0;
        match cause {
            Cause::Security if lacks_relay_times => Some("Whether the worst path is in time without security is not known, since the relays' own times to send and to receive are missing."),
            Cause::Security => Some("Without security, the worst path is in time."),
            _ => (is_secured && self.misses_without_security).then_some("The worst path misses the deadline without security too, so security is not the only cause."),
        }
    }

    /// With `find_max`: the line for a tender.
    pub fn demand(&self) -> Option<String> {
        Some(tender_sentences(self.prediction.tender.as_ref()?, &self.with_profile()).join(" "))
    }

    fn with_profile(&self) -> String {
        self.deciding
            .profile
            .as_ref()
            .map_or("without security".into(), |profile| format!("with {profile}"))
    }

    /// Says how much of the station the answer is about.
    fn coverage(&self) -> String {
        let has_trip =
            self.paths.iter().any(|path| path.path.as_ref().is_some_and(|path| path.is_trip));
        let trips = if has_trip { "" } else { ", and no trip" };
        let left_out = self.left_out().map(|what| format!(" It leaves out {what}."));
        format!(
            "It covers {}{trips}.{}",
            counted(self.judged(), "path"),
            left_out.unwrap_or_default()
        )
    }

    /// The parts of the station of which the answer says nothing, if there are any.
    pub fn left_out(&self) -> Option<String> {
        let (unsubscribed, outside) =
            (self.prediction.unsubscribed, self.paths.len() - self.judged());
        let left_out = [
            (unsubscribed > 0).then(|| {
                format!("{} without a subscriber", counted(unsubscribed, "control block"))
            }),
            (outside > 0)
                .then(|| format!("{} outside the event", counted(outside, "subscription"))),
        ];
        left_out.into_iter().flatten().reduce(|first, second| format!("{first} and {second}"))
    }

    fn finding(&self, with: &str) -> String {
        let (prediction, all) = (self.prediction, self.judged());
        let deadline = self
            .paths
            .iter()
            .find_map(|path| Some(path.verdict.as_ref()?.deadline_ns))
            .unwrap_or_default();
        let slowest = worst_time(self.deciding)
            .map(|time| format!(" The slowest path, {}, takes {time}.", path_name(self.deciding)));
        let (slowest, margin) =
            (slowest.unwrap_or_default(), prediction.margin_ns.unwrap_or_default());
        match self.conclusion() {
            Conclusion::Yes => {
                let nearly_full = [&prediction.busiest_relay, &prediction.busiest_port]
                    .into_iter()
                    .flatten()
                    .find(|busiest| busiest.load >= LITTLE_RESERVE_FROM);
                let caution = nearly_full.map(|busiest| {
                    format!(
                        " There is little reserve, since {} has a steady load of {}.",
                        busiest.name,
                        percent(busiest.load)
                    )
                });
                format!(
                    "Yes: {with}, every path meets the deadline of {deadline:#}.{slowest}{}",
                    caution.unwrap_or_default()
                )
            }
            Conclusion::CryptographyFits => {
                let shared = prediction.spare_for_a_frame.as_ref().map(|(ied, time)| {
                    format!(" Many frames must share that time. For example, {ied} would fail if it needed {time} more for each frame.")
                });
                format!(
                    "Not known yet: {with}, the cryptography fits, and leaves {} µs for the relays' own sending and receiving.{}{slowest} {}",
                    margin.0 / 1000,
                    shared.unwrap_or_default(),
                    what_is_missing(prediction)
                )
            }
            Conclusion::No => {
                let missed = self.count(DeadlineOutcome::Missed);
                let why = match &self.deciding.reason {
                    Some(overload) if self.deciding.status == Status::Overloaded => {
                        format!(
                            "{overload}, so its backlog grows without end. Sooner or later, {missed} of {all} paths miss the deadline of {deadline:#}."
                        )
                    }
                    _ => format!(
                        "the deadline of {deadline:#} is missed on {missed} of {all} paths. {}",
                        why_missed(self.deciding)
                    ),
                };
                let plain = self.without_security().map(|sentence| format!(" {sentence}"));
                format!("No: {with}, {why}{}", plain.unwrap_or_default())
            }
            Conclusion::Undecided => format!("Not known: {with}, {}", self.why_undecided()),
        }
    }

    fn why_undecided(&self) -> String {
        let unknown =
            Vec::from_iter(self.paths.iter().filter(|path| path.status == Status::Unsupported));
        let measured = self.measured.zip(self.prediction.measured.as_ref());
        match (unknown.first(), measured) {
            _ if self.judged() == 0 => {
                "no subscription carries the event or Sampled Values.".into()
            }
            (Some(first), _) => format!(
                "{} of {} paths cannot be predicted. The first is {}: {}.",
                unknown.len(),
                self.judged(),
                path_name(first),
                first.reason.as_deref().unwrap_or_default()
            ),
            (None, Some((cell, relay))) if self.prediction.conclusion != Conclusion::Undecided => {
                format!(
                    "the prediction is in time, but real frames were not. {}{}",
                    explain(&relay.ied, cell, None).unwrap_or_default(),
                    if cell.ledger.disturbed + cell.ledger.socket_drops > 0 {
                        " This host stalled or dropped frames meanwhile, so run it again when the host is quiet."
                    } else {
                        ""
                    }
                )
            }
            _ => format!(
                "no try misses the deadline, but {} paths come too near to it, or to the limit of a processor or a port. More `phasings` may tell.",
                self.count(DeadlineOutcome::Undecided)
            ),
        }
    }

    /// Its deciding path, with the figures of the whole station, to take its place among the profiles.
    fn as_contender(&self, control: Option<&Self>) -> Cell {
        let mut cell = self.deciding.clone();
        let (own, plain) = (self.slowest(), control.and_then(Self::slowest));
        let added =
            own.unwrap_or_default().0.cast_signed() - plain.unwrap_or_default().0.cast_signed();
        cell.overhead = own.map(|_| Comparison {
            control: cell.control.clone().unwrap_or_default(),
            p50_ns: added,
            ci95_ns: [added; 2],
            resolved: true,
            control_p50_ns: plain.unwrap_or_default(),
            rounds: self.prediction.tries as usize,
        });
        // Where only one relay's time is searched for, another's paths may miss whatever that is.
        if self.prediction.tender.as_ref().is_some_and(|tender| tender.time_ns.is_some()) {
            (cell.status, cell.verdict) = (Status::Ok, None);
        }
        cell
    }
}

/// One answer for each setting in which the profiles of a station's test compete. `cells` are that test's.
pub fn station_answers(test: &Test, cells: &[&Cell], min_tag_bits: u32) -> Vec<Answer> {
    let stations = PredictedStation::all(test, cells);
    let by_id = HashMap::<_, _>::from_iter(cells.iter().map(|&cell| (cell.id.as_str(), cell)));
    let control_path =
        |station: &PredictedStation<'_>| by_id.get(station.deciding.control.as_deref()?).copied();
    let contenders = Vec::from_iter(stations.iter().map(|station| {
        let id = control_path(station).and_then(|control| Some(&control.path.as_ref()?.prediction));
        station.as_contender(stations.iter().find(|other| Some(&other.prediction.id) == id))
    }));
    let compared =
        Vec::from_iter(contenders.iter().chain(stations.iter().filter_map(control_path)));

    let answer = |mut choice: Choice<'_>| {
        let station_of = |id: &str| stations.iter().find(|station| station.deciding.id == id);
        // A profile that is surely in time goes before one that may be.
        let is_sure = |cell: &Cell| {
            station_of(&cell.id)
                .is_some_and(|station| station.conclusion() != Conclusion::Undecided)
        };
        choice.chosen =
            Some(choice.best_of(is_sure)).filter(|sure| !sure.is_empty()).unwrap_or(choice.chosen);
        let eligible = choice.eligible();
        let about = choice.chosen.first().or(eligible.first()).or(choice.contenders.first());
        let mut sentences = Vec::from_iter(
            about.and_then(|first| station_of(&first.cell.id)).map(PredictedStation::text),
        );
        match &choice.chosen[..] {
            [] if eligible.is_empty() => {
                sentences.insert(0, format!("No profile is standard and strong, with tags of {min_tag_bits} bits or more."));
            }
            [] if eligible.len() > 1 => {
                sentences.push("No other standard profile is in time.".into())
            }
            [] => {}
            [first, equivalents @ ..] => {
                sentences.push(format!("Choose {}.", first.name()));
                let names =
                    Vec::from_iter(equivalents.iter().map(|contender| contender.name().to_owned()));
                sentences.extend(
                    (!names.is_empty()).then(|| format!("Equivalent: {}.", abridged(names))),
                );
            }
        }
        Answer { text: sentences.join(" "), ..choice.answer() }
    };
    choices(test, &compared, min_tag_bits).into_iter().map(answer).collect()
}

/// What a sentence calls a predicted path.
pub fn path_name(path: &Cell) -> String {
    let [from, to] = [CONTROL_BLOCK, SUBSCRIBER_IED]
        .map(|key| path.params.find::<&str>(&key).unwrap_or_default());
    format!("{from} to {to}")
}

fn worst_time(path: &Cell) -> Option<Nanos> {
    path.metric(Metric::Latency).map(|latency| latency.max_ns)
}

fn tender_sentences(tender: &Tender, with: &str) -> Vec<String> {
    let Tender { ied, frame_bytes, frames_per_s, frames_in_event, .. } = tender;
    let (verb, of_stack) =
        if tender.work == Work::Verify { ("verify", "receiving") } else { ("sign", "sending") };
    let Some(time) = tender.time_ns else {
        let obstacle = match tender.stack_ns {
            Some(stack) => format!(
                "The {stack} that {ied} needs for {of_stack} each frame may be the obstacle. Leave that out of its processor file to get one limit for both."
            ),
            None => "A port or another IED is the obstacle.".into(),
        };
        return vec![
            format!(
                "No relay can {verb} quickly enough. Even one that could {verb} at once would miss the deadline."
            ),
            obstacle,
        ];
    };
    let stack = match tender.stack_ns {
        Some(stack) => format!("It has {stack} more for {of_stack} each frame."),
        None => {
            format!("The {} µs must cover {of_stack} the frame as well.", time.0 as f64 / 1e3)
        }
    };
    let (micros, rate) = (time.0 as f64 / 1e3, counted(frames_per_s.ceil() as usize, "frame"));
    let mut sentences = vec![format!(
        "To be in time {with}, {ied} must {verb} a {frame_bytes}-octet frame within {micros} µs. It must do so for {rate} a second."
    )];
    sentences.extend((*frames_in_event > 0).then(|| {
        format!(
            "In the event, it must also {verb} {} at once, and the retransmissions that follow.",
            counted(*frames_in_event, "frame")
        )
    }));
    sentences.extend([stack, "That is the limit itself, so a tender should add a reserve.".into()]);
    sentences.extend(tender.is_for_all.then(|| "Every other IED was given the same time.".into()));
    sentences
}

fn what_is_missing(prediction: &Prediction) -> String {
    match (prediction.ieds_without_processor, prediction.ieds_without_stack) {
        (0, without_stack) => format!(
            "For a yes, give `send` and `receive` in the processor file of each IED. They are missing for {}.",
            counted(without_stack, "IED")
        ),
        (without, _) => format!(
            "For a yes, give each IED a `processor` with `send` and `receive`. This host was timed in the place of {}.",
            counted(without, "IED")
        ),
    }
}

fn why_missed(path: &Cell) -> String {
    let split = path.path.as_ref().and_then(|path| path.worst);
    let why = match (&path.reason, split) {
        (None, Some(split)) => {
            let (time, part) =
                split.parts().into_iter().zip(Split::NAMES).max().unwrap_or_default();
            format!("it takes {}, of which {time} is {part}", split.total())
        }
        (reason, _) => reason.clone().unwrap_or_default(),
    };
    format!("The worst is {}: {why}.", path_name(path))
}

/// Such as "1 frame" or "2 frames".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

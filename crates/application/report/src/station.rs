//! What is shown of a whole station.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;
use triptime_judge::{PredictedStation, abridged, path_name, percent};
use triptime_measure::{Metric, Nanos};
use triptime_plugin::station::{STATION, SUBSCRIBER_IED};
use triptime_results::{Busiest, Cell, Conclusion, DeadlineOutcome, Split, Status, Test};

use crate::advice::{Advice, Paragraph};
use crate::figures::Figure;
use crate::grid::{Entry, Style, Table};
use crate::view::Setting;
use crate::{plot, words};

/// A test's predictions, arranged for reading.
pub(crate) struct StationView<'a> {
    test: &'a Test,
    stations: Vec<PredictedStation<'a>>,
    /// The profiles that could not be predicted.
    unsupported: Vec<&'a Cell>,
    /// The keys that tell the predictions apart, and those that all share.
    pub(crate) setting: Setting<'a>,
}

impl<'a> StationView<'a> {
    /// `None` unless the test is of a station. `cells` are that test's.
    pub(crate) fn new(test: &'a Test, cells: &[&'a Cell]) -> Option<Self> {
        let stations = PredictedStation::all(test, cells);
        let unsupported = Vec::from_iter(
            cells.iter().copied().filter(|cell| cell.path.is_none() && is_unmeasured_station(cell)),
        );
        let profiles =
            stations.iter().map(|station| station.deciding).chain(unsupported.iter().copied());
        let params = Vec::from_iter(profiles.map(|cell| &cell.params));
        let setting = Setting::new(test.keys.iter().map(String::as_str), &params);
        (!params.is_empty()).then_some(Self { test, stations, unsupported, setting })
    }

    /// The predictions that the answers speak of. Where no profile was asked for, those are all of them.
    pub(crate) fn answered(&self) -> Vec<&PredictedStation<'a>> {
        let of_answers = self.test.answers.iter().filter_map(|answer| {
            let among =
                self.stations.iter().filter(|station| answer.among.contains(&station.deciding.id));
            among.min_by_key(|station| !answer.text.contains(&station.text()))
        });
        if self.test.answers.is_empty() && self.unsupported.is_empty() {
            self.stations.iter().collect()
        } else {
            of_answers.collect()
        }
    }

    /// The values that set a prediction apart in its test.
    pub(crate) fn label(&self, station: &PredictedStation<'_>) -> String {
        let all = Vec::from_iter(self.stations.iter().map(|other| &other.deciding.params));
        let label = station
            .deciding
            .params
            .labels(&triptime_plugin::Params::telling(&all, &self.setting.axes))
            .join(" ");
        if label.is_empty() {
            station.deciding.profile.clone().unwrap_or("without security".into())
        } else {
            label
        }
    }

    pub(crate) fn advice(&self) -> Advice {
        let paragraph = |(place, station): (usize, &PredictedStation<'_>)| {
            let text = match self.test.answers.get(place) {
                Some(answer) if answer.setting.is_empty() => answer.text.clone(),
                Some(answer) => format!("For {}: {}", answer.setting, answer.text),
                None => station.text(),
            };
            Paragraph {
                headline: Entry::text(text).styled(style(station.conclusion())),
                lines: findings(station),
            }
        };
        let mut paragraphs = Vec::from_iter(self.answered().into_iter().enumerate().map(paragraph));
        let reasons = BTreeSet::from_iter(self.unsupported.iter().map(|cell| {
            let profile =
                cell.profile.as_ref().map(|profile| format!(" with {profile}")).unwrap_or_default();
            format!(
                "The station could not be predicted{profile}: {}.",
                cell.reason.as_deref().unwrap_or_default()
            )
        }));
        paragraphs.extend(
            reasons
                .into_iter()
                .map(|reason| Paragraph { headline: Entry::text(reason), lines: Vec::new() }),
        );
        Advice { paragraphs, ..Advice::default() }
    }

    /// A row for each prediction.
    pub(crate) fn profile_table(&self) -> Table {
        let load = |busiest: &Option<Busiest>| {
            Entry::ranked(
                busiest
                    .as_ref()
                    .map(|busiest| (percent(busiest.load), (busiest.load * 1e6) as i64)),
            )
        };
        let row = |station: &PredictedStation<'_>| {
            let conclusion = match station.conclusion() {
                _ if station.prediction.tender.is_some() => {
                    let time = station
                        .prediction
                        .tender
                        .as_ref()
                        .and_then(|tender| Some((tender.work.name(), tender.time_ns?)));
                    time.map_or("NO".into(), |(work, time)| format!("{work} within {time}"))
                }
                Conclusion::Yes => "yes".into(),
                Conclusion::CryptographyFits if station.deciding.profile.is_some() => {
                    "the cryptography fits".into()
                }
                Conclusion::CryptographyFits | Conclusion::Undecided => "not known".into(),
                Conclusion::No => "NO".into(),
            };
            vec![
                Entry::text(self.label(station)),
                slowest(
                    station.slowest(),
                    station.paths.iter().any(|path| path.status == Status::Overloaded),
                ),
                Entry::figure(&format!(
                    "{} of {}",
                    station.count(DeadlineOutcome::Missed),
                    station.judged()
                )),
                load(&station.prediction.busiest_relay),
                load(&station.prediction.busiest_port),
                Entry::text(conclusion).styled(style(station.conclusion())),
            ]
        };
        let header = [
            "predicted profile",
            "slowest path",
            "paths that miss",
            "highest load of a relay",
            "highest load of a port",
            "in time",
        ];
        Table::new(header, self.stations.iter().map(row).collect())
    }

    /// The prediction beside the measurement, for each relay that was measured, and what to know of that.
    pub(crate) fn comparison_table(&self) -> (Table, Vec<String>) {
        let row = |station: &PredictedStation<'_>| {
            let (relay, cell) = station.prediction.measured.as_ref().zip(station.measured)?;
            let left_alone = cell.metric(Metric::LatencyLeftAlone);
            Some(vec![
                Entry::text(self.label(station)),
                Entry::text(&relay.ied),
                Entry::time(Some(relay.predicted_p50_ns)),
                Entry::time(left_alone.and_then(|times| times.p50_ns)),
                Entry::time(Some(relay.predicted_p99_ns)),
                Entry::time(left_alone.and_then(|times| times.p99_ns)),
                Entry::figure(&format!(
                    "{} of {}",
                    left_alone.map_or(0, |times| times.count),
                    cell.ledger.scheduled
                )),
            ])
        };
        let header = [
            words::ROW_HEADING,
            "relay",
            "median predicted",
            "median measured without stalls",
            "p99 predicted",
            "p99 measured without stalls",
            "events without a stall",
        ];
        let table = Table::new(header, self.stations.iter().filter_map(row).collect());
        let explanation = "The emulated relay's times run from the event until it has verified the last of its frames. Beside the prediction, they leave out each event that met a stall of this host. The table of variants has every event. The other IEDs and the switches were emulated.";
        let mut lines = Vec::from_iter((!table.rows.is_empty()).then(|| explanation.to_owned()));
        lines.extend(self.stations.iter().filter_map(|station| {
            Some(format!(
                "No relay was measured for {}: {}.",
                self.label(station),
                station.prediction.not_measured.as_ref()?
            ))
        }));
        (table, lines)
    }

    /// The burst and the matrix of one prediction.
    pub(crate) fn figures(&self, station: &PredictedStation<'_>) -> Result<Vec<Figure>> {
        let (label, mut figures) = (self.label(station), Vec::new());
        let trip = station
            .paths
            .iter()
            .find(|path| Some(&path.id) == station.prediction.slowest_trip.as_ref());
        if let Some(trip) = trip {
            figures.push(plot::timeline(
                &format!("The slowest trip, {} ({label}, predicted)", path_name(trip)),
                &station.prediction.burst,
            )?);
        }
        let square = |path: &&'_ Cell| {
            let verdict = path.verdict.as_ref()?;
            let share = match words::worst(path, Metric::Latency) {
                Some(time) if verdict.outcome != DeadlineOutcome::Missed => {
                    time.0 as f64 / verdict.deadline_ns.0 as f64
                }
                _ => f64::MAX,
            };
            Some((
                path.path.as_ref()?.publisher_ied.clone(),
                path.params.find::<&str>(&SUBSCRIBER_IED)?.to_owned(),
                share,
            ))
        };
        let squares = Vec::from_iter(station.paths.iter().filter_map(square));
        let squares = Vec::from_iter(
            squares.iter().map(|(from, to, share)| (from.as_str(), to.as_str(), *share)),
        );
        figures.push(plot::matrix(
            &format!("From each row's IED to each column's ({label}, predicted)"),
            &squares,
        )?);
        Ok(figures.into_iter().map(|svg| Figure::of([], svg)).collect())
    }
}

/// Whether a cell is a path of a prediction, or a station's profile that could not be predicted.
pub(crate) fn is_unmeasured_station(cell: &Cell) -> bool {
    cell.path.is_some()
        || (cell.status == Status::Unsupported && cell.params.0.contains_key(STATION.name))
}

/// The `most` gravest of a prediction's paths, and a line on what is left out.
pub(crate) fn path_table(station: &PredictedStation<'_>, most: usize) -> (Table, Vec<String>) {
    let mut paths =
        Vec::from_iter(station.paths.iter().filter(|path| path.status != Status::Skipped));
    paths.sort_by_key(|path| {
        let is_in_time = path.outcome() == Some(DeadlineOutcome::Met);
        (is_in_time, Reverse(words::worst(path, Metric::Latency).unwrap_or(Nanos::MAX)))
    });
    let row = |path: &&&Cell| {
        let split = path.path.as_ref().and_then(|own| own.worst);
        let cause = path
            .verdict
            .as_ref()
            .and_then(|verdict| verdict.cause)
            .map(|cause| cause.name())
            .unwrap_or_default();
        let verdict = match path.outcome() {
            None => Entry::text("not known"),
            Some(DeadlineOutcome::Missed) if path.status == Status::Overloaded => {
                Entry::text(format!("OVERLOADED ({cause})")).styled(Style::Bad)
            }
            Some(DeadlineOutcome::Missed) => {
                Entry::text(format!("MISSED ({cause})")).styled(Style::Bad)
            }
            Some(DeadlineOutcome::Undecided) => Entry::text("undecided"),
            Some(DeadlineOutcome::Met | DeadlineOutcome::MetApartFromHost) => {
                Entry::text("met").styled(Style::Good)
            }
        };
        let parts =
            (0..Split::NAMES.len()).map(|part| Entry::time(split.map(|split| split.parts()[part])));
        [
            Entry::text(path_name(path)),
            slowest(split.map(|split| split.total()), path.status == Status::Overloaded),
        ]
        .into_iter()
        .chain(parts)
        .chain([verdict])
        .collect()
    };
    let header = ["predicted path", "slowest"].into_iter().chain(Split::NAMES).chain(["deadline"]);
    let rest = (paths.len() > most).then(|| {
        format!("These are the {most} slowest of {} paths. results.csv has them all.", paths.len())
    });
    (Table::new(header, paths.iter().take(most).map(row).collect()), Vec::from_iter(rest))
}

/// The longest time that the model saw. An overloaded path would go on to exceed it.
fn slowest(time: Option<Nanos>, is_overloaded: bool) -> Entry {
    match time.filter(|_| is_overloaded) {
        Some(time) => Entry::ranked(Some((format!("over {time}"), time.0.cast_signed()))),
        None => Entry::time(time),
    }
}

/// What supports a prediction's answer, in sentences.
fn findings(station: &PredictedStation<'_>) -> Vec<String> {
    let prediction = station.prediction;
    let busiest = |what: &str, busiest: &Option<Busiest>| {
        let Busiest { name, load, burst_ns } = busiest.as_ref()?;
        Some(format!(
            "The busiest {what} is {name}: its steady load is {}, and the burst of GOOSE adds {burst_ns} of work.",
            percent(*load)
        ))
    };
    let too_long = Vec::from_iter(
        prediction.too_long.iter().map(|(flow, octets)| format!("{flow} ({octets} octets)")),
    );
    let failed = station.paths.iter().filter(|path| {
        path.require.iter().any(|limit| limit.outcome == triptime_results::Outcome::Failed)
    });
    let failed = Vec::from_iter(failed.map(|path| path_name(path)));
    let lines = [
        busiest("IED", &prediction.busiest_relay),
        busiest("port", &prediction.busiest_port),
        (!too_long.is_empty()).then(|| format!("These frames are longer than the 1500 octets of Ethernet: {}.", abridged(too_long))),
        (!failed.is_empty()).then(|| format!("`require` FAILED for {}.", abridged(failed))),
        (prediction.tries > 1).then(|| format!("The event was tried at {} instants, and each time is the longest of those.", prediction.tries)),
        (prediction.step_ns > Nanos(0)).then(|| {
            format!("The instants of the event are {} apart. Between two of them a path can take that much longer, and the answer allows for it.", prediction.step_ns)
        }),
    ];
    lines.into_iter().flatten().chain(prediction.assumptions.iter().cloned()).collect()
}

fn style(conclusion: Conclusion) -> Style {
    match conclusion {
        Conclusion::Yes => Style::Good,
        Conclusion::No => Style::Bad,
        Conclusion::CryptographyFits | Conclusion::Undecided => Style::Text,
    }
}

//! What to demand of vendors. Each demand is something that an answer rests on.

use std::collections::{BTreeMap, BTreeSet};

use triptime_judge::{PredictedStation, abridged, at_most};
use triptime_measure::{Nanos, Work};
use triptime_plugin::station::SUBSCRIBER_IED;
use triptime_results::{Cell, Origin, PUBLISHER, SUBSCRIBER, Status};

use super::{Case, Finding};
use crate::words::distinct;

const MOST: usize = 7;

/// Each demand once. Those that a search has found come first.
pub(super) fn gathered(cases: &[Case]) -> Vec<String> {
    let (tenders, others): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.is_tender);
    let mut all = distinct(tenders.iter().chain(&others).flat_map(|case| case.demands.clone()));
    let profiles = distinct(cases.iter().filter_map(|case| case.needs_support_for.clone()));
    if !profiles.is_empty() {
        let after_tenders = distinct(tenders.iter().flat_map(|case| case.demands.clone())).len();
        all.insert(after_tenders, format!("The devices must support {}.", abridged(profiles)));
    }
    let is_station = |case: &&Case| case.origin == Some(Origin::Predicted);
    let has_open_station = cases
        .iter()
        .filter(is_station)
        .any(|case| case.finding == Some(Finding::No) || case.lacks_only_relay_times);
    let has_emulated_yes = cases.iter().any(|case| {
        case.origin == Some(Origin::EmulatedProcessor) && case.finding == Some(Finding::Yes)
    });
    if has_open_station && !cases.iter().any(|case| case.has_search) {
        all.insert(0, "This run gives no times to demand yet. To find them, add find_max = \"verify\" to the station's test, and predict it again.".into());
    } else if has_emulated_yes && !cases.iter().any(|case| is_station(&case)) {
        all.push("A relay that takes many streams must be far faster than one stream needs. To get its times for a tender, predict your whole station.".into());
    }
    if all.len() > MOST {
        all.truncate(MOST - 1);
        all.push(
            "The other cases have further demands. Run one test alone with --only to see its own."
                .into(),
        );
    }
    all
}

pub(super) fn of_cell(cell: &Cell, finding: Option<Finding>) -> Vec<String> {
    let of_keys = cell.key_outage.as_ref().map(|outage| {
        if outage.rides_out_ns == Nanos(0) {
            return "These keys are so short-lived that any failure of the key server may cost messages.".into();
        }
        format!(
            "With these key lifetimes, no message is lost if the key server is back within {} of a failure. A longer outage may cost messages, depending on when it begins. A relay that restarts meanwhile verifies nothing until the server is back.",
            at_most(outage.rides_out_ns)
        )
    });
    let of_times = emulated_times(cell).filter(|_| finding == Some(Finding::Yes));
    of_times.into_iter().chain(of_keys).collect()
}

/// What a search has found, or else the times on which a yes rests: a sentence for each processor.
pub(super) fn of_station(station: &PredictedStation<'_>, finding: Option<Finding>) -> Vec<String> {
    if finding != Some(Finding::Yes) {
        let ports = ports(station).filter(|_| {
            station.prediction.tender.as_ref().is_some_and(|tender| tender.time_ns.is_some())
        });
        return station.demand().into_iter().chain(ports).collect();
    }
    let mut by_name: BTreeMap<&str, Assumed<'_>> = BTreeMap::new();
    for path in station.paths.iter().filter(|path| path.status != Status::Skipped) {
        for processor in &path.processors {
            let ied = match processor.of == PUBLISHER {
                true => path.path.as_ref().map(|path| path.publisher_ied.as_str()),
                false => path.params.find(&SUBSCRIBER_IED),
            };
            let assumed = by_name.entry(&processor.name).or_default();
            assumed.source = &processor.source;
            assumed.ieds.extend(ied);
            for (&work, &time) in &processor.costs_ns {
                let least = assumed.times.entry(work).or_insert(time);
                *least = time.min(*least);
            }
        }
    }
    by_name.into_iter().map(|(name, assumed)| assumed.demand(name)).chain(ports(station)).collect()
}

/// The rates that a prediction has assumed for the ports.
fn ports(station: &PredictedStation<'_>) -> Option<String> {
    let of_rate = |(rate, names): &(u64, Vec<String>)| {
        let whose =
            if names.len() > 3 { format!("{} ports", names.len()) } else { names.join(", ") };
        format!("{} Mbit/s for {whose}", *rate as f64 / 1e6)
    };
    let rates = station
        .prediction
        .port_rates
        .iter()
        .map(of_rate)
        .reduce(|all, rate| format!("{all}; {rate}"))?;
    Some(format!("The network must have these rates: {rates}."))
}

/// What a prediction has assumed of the IEDs that have one processor.
#[derive(Default)]
struct Assumed<'a> {
    source: &'a str,
    ieds: BTreeSet<&'a str>,
    /// Where a time depends on the frame's size, this is the shortest, so that no demand is too lax.
    times: BTreeMap<Work, Nanos>,
}

impl Assumed<'_> {
    fn demand(&self, processor: &str) -> String {
        let who = match Vec::from_iter(self.ieds.iter().copied())[..] {
            ref few @ ([_] | [_, _]) => few.join(" and "),
            ref many => format!("Each of {} IEDs", many.len()),
        };
        let times = self.times.iter().map(|(work, time)| {
            format!("{} within {time:#}", if *work == Work::Protect { "sign" } else { work.name() })
        });
        format!(
            "{who} must be as fast as was assumed for \"{processor}\" (source: {}). For each frame, that means: {}.",
            self.source,
            Vec::from_iter(times).join(", ")
        )
    }
}

/// A cell's profile with the standard that names it, if one does.
pub(super) fn standard_profile(cell: &Cell) -> Option<String> {
    let standard = cell.security_properties.as_ref()?.standard.as_ref()?;
    Some(format!("{} ({standard})", cell.profile.as_ref()?))
}

/// The times for which an emulated cell has met its deadline.
fn emulated_times(cell: &Cell) -> Option<String> {
    let time = |end: &str, work| {
        cell.processors.iter().find(|processor| processor.of == end)?.costs_ns.get(&work)
    };
    let times = [
        time(PUBLISHER, Work::Protect).map(|time| format!("sign a message within {time}")),
        time(SUBSCRIBER, Work::Verify).map(|time| format!("verify a message within {time}")),
    ];
    let times =
        times.into_iter().flatten().reduce(|first, second| format!("{first}, and {second}"))?;
    Some(format!(
        "The emulated answer for {} holds for a relay that can {times}.",
        cell.profile.as_ref()?
    ))
}

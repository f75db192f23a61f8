//! What to demand of vendors. Each demand is something that an answer rests on.

use triptime_judge::{PredictedStation, abridged};
use triptime_measure::Work;
use triptime_results::{Cell, Origin, PUBLISHER, SUBSCRIBER};

use super::{Case, Finding};
use crate::words::distinct;

const MOST: usize = 6;

/// Each demand once. Those that a search has found come first.
pub(super) fn gathered(cases: &[Case]) -> Vec<String> {
    let (tenders, others): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.is_tender);
    let mut all = distinct(tenders.iter().chain(&others).flat_map(|case| case.demands.clone()));
    let profiles = distinct(cases.iter().filter_map(|case| case.needs_support_for.clone()));
    if !profiles.is_empty() {
        let after_tenders = distinct(tenders.iter().flat_map(|case| case.demands.clone())).len();
        all.insert(after_tenders, format!("The devices must support {}.", abridged(profiles)));
    }
    let has_open_station = others
        .iter()
        .any(|case| case.origin == Some(Origin::Predicted) && case.finding != Some(Finding::Yes));
    if has_open_station && tenders.is_empty() {
        all.insert(0, "To learn how fast the relays must be, add find_max = \"verify\" to the station's test, and predict it again.".into());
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
        format!(
            "With these key lifetimes, the key server must be back within {} of a failure.",
            outage.rides_out_ns
        )
    });
    if finding != Some(Finding::Yes) {
        return Vec::from_iter(of_keys);
    }
    let share = cell.verdict.as_ref().and_then(|verdict| verdict.share_ns).map(|share| {
        format!("A relay must send a secured message within {share:#}, and receive and verify one within the same time. IEC 61850-5 gives each end 40 % of the deadline.")
    });
    [emulated_times(cell), of_keys, share].into_iter().flatten().collect()
}

pub(super) fn of_station(
    station: &PredictedStation<'_>,
    finding: Option<Finding>,
) -> Option<String> {
    let as_assumed = (finding == Some(Finding::Yes)).then(|| {
        format!(
            "No relay may be slower than was assumed for it: {}.",
            station.prediction.processors.join(" and ")
        )
    });
    station.demand().or(as_assumed)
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
        time(PUBLISHER, Work::Protect).map(|time| format!("protect a message within {time}")),
        time(SUBSCRIBER, Work::Verify).map(|time| format!("verify a message within {time}")),
    ];
    let times =
        times.into_iter().flatten().reduce(|first, second| format!("{first}, and {second}"))?;
    Some(format!(
        "The emulated answer for {} holds for a relay that can {times}.",
        cell.profile.as_ref()?
    ))
}

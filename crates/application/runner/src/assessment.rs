//! What plug-ins make of a result, against requirements that they know of.

use triptime_measure::{Metric, Nanos};
use triptime_plugin::keys::TRANSPORT;
use triptime_plugin::{Assessment, Figures, Registry, RoundTrips};
use triptime_results::{Cell, Status};
use triptime_scenario::Subscriber;

/// What the elements on a subscriber's path make of its result.
pub(crate) fn assess(
    subscriber: &Subscriber,
    result: &Cell,
    registry: Registry,
) -> Option<Assessment> {
    let is_whole =
        result.ledger.delivered() == result.ledger.scheduled && result.status == Status::Ok;
    let worst = result
        .metric(Metric::SinceDue)
        .filter(|_| is_whole)
        .map_or(Nanos::MAX, |summary| summary.max_ns);
    let figures = Figures {
        worst: result.verdict.as_ref().map(|verdict| (worst, verdict.met)),
        throughput_bps: result.throughput_bps,
    };
    subscriber
        .path
        .iter()
        .find_map(|hop| registry.element(hop.element)?.assess(&hop.params, &figures))
}

/// What a transport makes of its device's answers.
pub(crate) fn assess_device(result: &Cell, registry: Registry) -> Option<Assessment> {
    let (answered, scheduled) = (result.ledger.delivered(), result.ledger.scheduled);
    let stamped = result.metric(Metric::Wire).filter(|summary| summary.count == answered);
    let times = stamped.or(result.metric(Metric::Latency))?;
    let found = RoundTrips {
        min: times.min_ns,
        mean: times.mean_ns,
        max: times.max_ns,
        answered,
        scheduled,
        is_stamped: stamped.is_some(),
    };
    registry
        .transport(result.params.find(&TRANSPORT)?)
        .ok()?
        .planning
        .assess(&result.params, &found)
}

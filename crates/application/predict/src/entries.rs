//! The results of a prediction for each subscription.

use std::collections::BTreeMap;

use triptime_judge::{judge_limit, percent};
use triptime_measure::{Distribution, Ledger, Metric, Nanos, Work};
use triptime_plugin::Key;
use triptime_plugin::keys::{
    DURATION, MESSAGES, PATTERN, PUBLISHER_HOST, RATE, REPETITIONS, SPACING, SUBSCRIBER_HOST,
    SUBSCRIBERS, WAIT,
};
use triptime_plugin::station::{CONTROL_BLOCK, Cadence, SUBSCRIBER_IED, Subscription};
use triptime_results::{
    self as results, Cause, Comparison, DeadlineOutcome, Origin, PUBLISHER, PredictedPath,
    Processor, SUBSCRIBER, Status, Summary, Verdict,
};
use triptime_scenario::{Cell, IedProcessor, StationPlan};

use crate::network::{Network, too_long};
use crate::sweep::Sweep;

/// These say how a relay is measured, and mean nothing in a prediction.
const OF_MEASURING: [Key; 10] = [
    PATTERN,
    RATE,
    MESSAGES,
    DURATION,
    REPETITIONS,
    SPACING,
    WAIT,
    SUBSCRIBERS,
    PUBLISHER_HOST,
    SUBSCRIBER_HOST,
];

/// An entry for each subscription, with all that is known before the prediction. `blank` is the
/// cell's own result before anything has run.
pub fn blank_entries(cell: &Cell, plan: &StationPlan, blank: &results::Cell) -> Vec<results::Cell> {
    let station = &plan.station;
    let entry = |(place, &Subscription { flow, subscriber }): (usize, &Subscription)| {
        let (own, subscriber_name) = (&station.flows[flow], station.ieds[subscriber].name.as_str());
        let mut params = blank.params.without(&OF_MEASURING);
        params.set(&CONTROL_BLOCK, own.reference.as_str());
        params.set(&SUBSCRIBER_IED, subscriber_name);
        let (status, reason) = match &own.traffic {
            Err(why) => (Status::Unsupported, Some(why.clone())),
            Ok(traffic)
                if matches!(traffic.cadence, Cadence::Events(_)) && !plan.in_event[flow] =>
            {
                (Status::Skipped, Some("its control block does not change in the event".into()))
            }
            Ok(_) => (Status::Ok, None),
        };
        let ends = [
            (PUBLISHER, &plan.ieds[own.publisher].sending),
            (SUBSCRIBER, &plan.ieds[subscriber].receiving),
        ];
        let frames = own
            .traffic
            .as_ref()
            .ok()
            .map(|traffic| traffic.packet.frames(None, plan.frame_overhead));
        let pdu_bytes = own.traffic.as_ref().map_or(0, |traffic| traffic.pdu_bytes);
        results::Cell {
            id: cell.path_id(place, subscriber_name),
            test: blank.test.clone(),
            status,
            reason,
            origin: Origin::Predicted,
            processors: ends
                .into_iter()
                .filter_map(|(end, processor)| Some(describe(end, processor.as_ref()?, pdu_bytes)))
                .collect(),
            path: Some(PredictedPath {
                prediction: cell.prediction_id(),
                publisher_ied: station.ieds[own.publisher].name.clone(),
                is_trip: plan.in_event[flow],
                worst: None,
            }),
            params,
            profile: blank.profile.clone(),
            setting: blank.setting.without(&OF_MEASURING),
            weak: blank.weak.clone(),
            security_properties: blank.security_properties.clone(),
            require: if status == Status::Skipped { Vec::new() } else { blank.require.clone() },
            wire_bytes: frames.map(|frames| frames.into_iter().sum::<usize>() as u64),
            ..results::Cell::default()
        }
    };
    plan.subscriptions.iter().enumerate().map(entry).collect()
}

fn describe(end: &str, processor: &IedProcessor, pdu_bytes: usize) -> Processor {
    let own = &processor.of_messages;
    let works =
        if end == PUBLISHER { [Work::Send, Work::Protect] } else { [Work::Receive, Work::Verify] };
    let times = works
        .into_iter()
        .filter_map(|work| Some((work, own.costs.get(&work)?.time(pdu_bytes, Nanos(0)))));
    Processor {
        of: end.into(),
        name: own.name.clone(),
        source: own.source.clone(),
        costs_ns: times.collect(),
        covers_stack: processor.has_own_stack,
        assumptions: Vec::new(),
    }
}

/// Fills in each entry's figures and its verdict. `controls` are the same without security.
pub(crate) fn fill(
    entries: &mut [results::Cell],
    cell: &Cell,
    network: &Network<'_>,
    sweep: &Sweep,
    controls: Option<&[results::Cell]>,
) {
    for (place, entry) in entries.iter_mut().enumerate() {
        let control = controls.map(|controls| &controls[place]);
        entry.control = control.map(|control| control.id.clone());
        if entry.status != Status::Ok {
            continue;
        }
        let (outcome, cause) =
            match too_long(&network.plan.station.flows[network.plan.subscriptions[place].flow]) {
                Some(octets) => {
                    entry.reason = Some(format!(
                        "its frame would carry {octets} octets, and Ethernet takes 1500"
                    ));
                    entry.ledger = Ledger { scheduled: 1, unsent: 1, ..Ledger::default() };
                    (DeadlineOutcome::Missed, Cause::Line)
                }
                None => {
                    (sweep.outcome(network, place), record_figures(entry, network, sweep, place))
                }
            };
        let is_line_overloaded = entry.status == Status::Overloaded && cause == Cause::Line;
        let control_is_in_time =
            control.is_some_and(|control| control.outcome() != Some(DeadlineOutcome::Missed));
        let cause = if control_is_in_time && !is_line_overloaded { Cause::Security } else { cause };
        entry.verdict = Some(Verdict {
            deadline_ns: network.plan.deadline,
            met: outcome == DeadlineOutcome::Met,
            outcome,
            cause: (outcome == DeadlineOutcome::Missed).then_some(cause),
            share_ns: None,
        });
        entry.overhead = control.and_then(|control| overhead(entry, control));
        let (times, is_overloaded) =
            (&sweep.paths[place].times, entry.status == Status::Overloaded);
        entry.require = Vec::from_iter(
            cell.require
                .iter()
                .map(|&limit| judge_limit(limit, &entry.ledger, Some(times), is_overloaded)),
        );
    }
}

/// Returns what would be the cause of a miss, if that were not security.
fn record_figures(
    entry: &mut results::Cell,
    network: &Network<'_>,
    sweep: &Sweep,
    subscription: usize,
) -> Cause {
    let path = &sweep.paths[subscription];
    let (delivered, worst) = (path.times.count(), path.worst.map(|(split, _)| split));
    entry.ledger = Ledger {
        scheduled: delivered + path.lost,
        on_time: delivered - path.late,
        late: path.late,
        lost: path.lost,
        link_drops: path.lost,
        ..Ledger::default()
    };
    entry.path.iter_mut().for_each(|own| own.worst = worst);
    // A message is taken up in the instant at which it falls due, so the two are the same.
    let names =
        [Metric::Latency, Metric::SinceDue].into_iter().filter_map(|metric| metric.name(&[]));
    entry.metrics = BTreeMap::from_iter(
        names.filter(|_| delivered > 0).map(|name| (name.into(), summary(&path.times))),
    );

    if let Some((server, load)) = network.overload(subscription) {
        entry.status = Status::Overloaded;
        entry.reason = Some(format!(
            "{} has a load of {} even without the burst",
            network.name_of(server),
            percent(load)
        ));
        return if server.is_processor() { Cause::Processor } else { Cause::Line };
    }
    if path.lost > 0 {
        entry.reason = Some("a frame finds a port's queue full".into());
    }
    let is_mostly_on_network =
        worst.is_none_or(|split| 2 * (split.queues_ns + split.wire_ns).0 >= split.total().0);
    if path.lost > 0 || is_mostly_on_network { Cause::Line } else { Cause::Processor }
}

/// The tries are spread evenly and are no random sample, so their percentiles need no bounds.
fn summary(times: &Distribution) -> Summary {
    let at_percent = |percent: u64| times.at_rank((times.count() * percent).div_ceil(100));
    Summary {
        p50_ns: at_percent(50),
        p99_ns: at_percent(99),
        p999_ns: None,
        p9999_ns: None,
        bounds_ns: BTreeMap::new(),
        ..times.into()
    }
}

fn overhead(entry: &results::Cell, control: &results::Cell) -> Option<Comparison> {
    let [own, plain] = [entry, control]
        .map(|cell| cell.metric(Metric::Latency).filter(|_| cell.status == Status::Ok)?.p50_ns);
    let difference = own?.0.cast_signed() - plain?.0.cast_signed();
    Some(Comparison {
        control: control.id.clone(),
        p50_ns: difference,
        ci95_ns: [difference; 2],
        resolved: true,
        control_p50_ns: plain?,
        rounds: entry.ledger.scheduled as usize,
    })
}

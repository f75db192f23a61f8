//! From a station's prediction to the cell that measures one relay's view with real frames.

use triptime_measure::{Nanos, Work};
use triptime_plugin::keys::RATE;
use triptime_plugin::relay_view::ViewedFlow;
use triptime_plugin::station::{Cadence, RELAY};
use triptime_plugin::{Flow, Timing, Value};
use triptime_predict::{Predicted, Viewed};
use triptime_results::MeasuredRelay;
use triptime_scenario::{Cell, Emulated, IedPlan, IedProcessor, StationPlan};

use crate::blocks::default_rate;

/// The IED to which the slowest trip of all these predictions goes, and that trip's time.
pub(super) fn with_slowest_trip(
    plan: &StationPlan,
    predicted: &Predicted,
) -> Option<(Nanos, usize)> {
    let trip = predicted.prediction.slowest_trip.as_ref()?;
    let place = predicted.entries.iter().position(|entry| entry.id == *trip)?;
    let time = predicted.entries[place].path.as_ref()?.worst?.total();
    Some((time, plan.subscriptions[place].subscriber))
}

/// Makes `cell` play the view of `relay`. Returns what the prediction expects of that, or else why
/// it cannot be measured.
pub(super) fn prepare(
    cell: &mut Cell,
    plan: &StationPlan,
    relay: usize,
) -> Result<MeasuredRelay, String> {
    let Viewed { view, packets, times, settling } = triptime_predict::view(plan, relay)?;
    let name = plan.station.ieds[relay].name.as_str();
    cell.params.set(&RELAY, name);
    // A jittered event may follow the last after half a period, and must find the relay at rest.
    let most = default_rate(1e9 / settling.0 as f64);
    if cell.params.find::<f64>(&RATE).is_none_or(|rate| rate > most) {
        cell.params.set(&RATE, Value::number(most));
    }
    cell.plan.flows = view
        .flows
        .iter()
        .zip(packets)
        .map(|(flow, packet)| Flow { packet, timing: timing(flow), repeats: None })
        .collect();
    cell.emulated[1] = processor(&plan.ieds[relay]);
    cell.view = Some(view);
    let at_percent =
        |percent: u64| times.at_rank((times.count() * percent).div_ceil(100)).unwrap_or_default();
    Ok(MeasuredRelay {
        ied: name.into(),
        cell: cell.id.clone(),
        predicted_p50_ns: at_percent(50),
        predicted_p99_ns: at_percent(99),
    })
}

fn timing(flow: &ViewedFlow) -> Timing {
    match flow.cadence {
        _ if flow.is_timed() => Timing::Measured,
        Cadence::Events(_) => Timing::Coincident,
        Cadence::Samples(rate) => Timing::Periodic(Nanos((1e9 / rate) as u64)),
    }
}

/// The relay's one thread both receives and sends. Where it has no processor, it takes this host's real time.
fn processor(ied: &IedPlan) -> Option<Emulated> {
    let side = |processor: &Option<IedProcessor>, works: [Work; 2]| {
        let mut emulated =
            processor.as_ref().filter(|processor| processor.is_named)?.of_messages.clone();
        emulated.costs.retain(|work, _| works.contains(work));
        emulated.costs.values_mut().for_each(|cost| cost.cools_while_awake = true);
        Some(emulated)
    };
    let sides = [
        side(&ied.receiving, [Work::Receive, Work::Verify]),
        side(&ied.sending, [Work::Send, Work::Protect]),
    ];
    sides.into_iter().flatten().reduce(|mut both, sending| {
        both.costs.extend(sending.costs);
        both
    })
}

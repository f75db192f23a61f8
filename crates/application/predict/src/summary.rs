//! The results of a prediction for the whole station.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use triptime_judge::{abridged, percent};
use triptime_measure::{Instant, Metric, Nanos};
use triptime_plugin::station::Cadence;
use triptime_results::{
    self as results, Busiest, Conclusion, DeadlineOutcome, Lane, Occupant, Prediction, Status,
    Tender,
};
use triptime_scenario::{IedProcessor, StationPlan};

use crate::last_place::Follower;
use crate::network::{Network, Place, Server, too_long};
use crate::sweep::Sweep;

/// In a lane with more turns than this, neighbours of one kind are drawn as one.
const MOST_TURNS_APART: usize = 200;

pub(crate) fn of(
    id: String,
    network: &Network<'_>,
    sweep: &Sweep,
    entries: &[results::Cell],
    tender: Option<Tender>,
) -> Prediction {
    let plan = network.plan;
    let time = |entry: &results::Cell| entry.metric(Metric::Latency).map(|latency| latency.max_ns);
    let is_missed = |entry: &results::Cell| entry.outcome() == Some(DeadlineOutcome::Missed);
    let places = || (0..entries.len()).rev();
    let deciding = places().max_by_key(|&place| {
        let entry = &entries[place];
        (
            is_missed(entry),
            entry.status == Status::Overloaded,
            entry.ledger.undelivered() > 0,
            time(entry),
            entry.status != Status::Skipped,
        )
    });
    let trips = places().filter(|&place| {
        plan.in_event[plan.subscriptions[place].flow] && time(&entries[place]).is_some()
    });
    let slowest_trip = trips.max_by_key(|&place| time(&entries[place]));

    let on_paths = processors_on_paths(plan, entries);
    let count_ieds = |is_counted: fn(&IedProcessor) -> bool| {
        BTreeSet::from_iter(
            on_paths.iter().filter(|(_, processor)| is_counted(processor)).map(|(ied, _)| ied),
        )
        .len()
    };
    let ieds_without_processor = count_ieds(|processor| !processor.is_named);
    let ieds_without_stack = count_ieds(|processor| processor.is_named && !processor.has_own_stack);
    let judged = || entries.iter().filter(|entry| entry.status != Status::Skipped);
    let all_are_in_time =
        judged().count() > 0 && judged().all(|entry| entry.outcome() == Some(DeadlineOutcome::Met));
    let conclusion = match all_are_in_time {
        _ if entries.iter().any(is_missed) => Conclusion::No,
        false => Conclusion::Undecided,
        true if ieds_without_processor + ieds_without_stack == 0 && tender.is_none() => {
            Conclusion::Yes
        }
        true => Conclusion::CryptographyFits,
    };

    let slowest = entries.iter().filter_map(time).max().filter(|_| all_are_in_time);
    let flows = plan.station.flows.iter();
    Prediction {
        id,
        conclusion,
        deciding_path: deciding.map(|place| entries[place].id.clone()).unwrap_or_default(),
        slowest_trip: slowest_trip.map(|place| entries[place].id.clone()),
        tries: sweep.window.tries,
        step_ns: sweep.step,
        margin_ns: slowest.map(|slowest| plan.deadline.saturating_sub(slowest + sweep.step)),
        spare_for_a_frame: spare_for_a_frame(network, &on_paths),
        unsubscribed: plan.station.flows.len()
            - BTreeSet::from_iter(plan.subscriptions.iter().map(|path| path.flow)).len(),
        processors: Vec::from_iter(BTreeSet::from_iter(
            on_paths.iter().map(|(_, processor)| processor.of_messages.name.clone()),
        )),
        port_rates: port_rates(plan, &on_paths),
        ieds_without_processor,
        ieds_without_stack,
        busiest_relay: busiest(network, Server::is_processor),
        busiest_port: busiest(network, |server| !server.is_processor()),
        too_long: flows
            .filter_map(|flow| Some((flow.reference.clone(), too_long(flow)?)))
            .collect(),
        assumptions: assumptions(network, sweep, &on_paths),
        tender,
        burst: slowest_trip.map(|place| lanes(network, sweep, place)).unwrap_or_default(),
        measured: None,
        not_measured: None,
    }
}

/// Each processor of each IED that is at an end of a path. An IED's own signing delays what it verifies.
fn processors_on_paths<'a>(
    plan: &'a StationPlan,
    entries: &[results::Cell],
) -> Vec<(usize, &'a IedProcessor)> {
    let paths =
        plan.subscriptions.iter().zip(entries).filter(|(_, entry)| entry.status != Status::Skipped);
    let ieds =
        paths.flat_map(|(path, _)| [plan.station.flows[path.flow].publisher, path.subscriber]);
    let of_ied = |ied: usize| {
        [&plan.ieds[ied].sending, &plan.ieds[ied].receiving]
            .into_iter()
            .flatten()
            .map(move |processor| (ied, processor))
    };
    BTreeSet::from_iter(ieds).into_iter().flat_map(of_ied).collect()
}

/// The fastest ports come first.
fn port_rates(plan: &StationPlan, on_paths: &[(usize, &IedProcessor)]) -> Vec<(u64, Vec<String>)> {
    let of_ieds = BTreeSet::from_iter(on_paths.iter().map(|&(ied, _)| ied))
        .into_iter()
        .map(|ied| (plan.ieds[ied].port_rate, plan.station.ieds[ied].name.clone()));
    let of_switches = plan
        .switches
        .iter()
        .filter_map(|switch| Some((switch.uplink?.1, format!("the uplink of {}", switch.name))));
    let mut by_rate: BTreeMap<u64, Vec<String>> = BTreeMap::new();
    for (rate, name) in of_ieds.chain(of_switches) {
        by_rate.entry(rate.0).or_default().push(name);
    }
    by_rate.into_iter().rev().collect()
}

/// A stack that took longer for each frame would overload its IED, or make the last frame of the event late there.
fn spare_for_a_frame(
    network: &Network<'_>,
    on_paths: &[(usize, &IedProcessor)],
) -> Option<(String, Nanos)> {
    let without_stack = on_paths.iter().filter(|(_, processor)| !processor.has_own_stack);
    let places = HashSet::<_>::from_iter(without_stack.map(|&(ied, _)| Place::Processor(ied)));
    let spare = |server: &Server| {
        let at_rest = (1.0 - server.load()) * 1e9 / server.frames_per_s;
        let in_event = network.plan.deadline.saturating_sub(server.burst).0 as f64
            / server.frames_in_event.max(1) as f64;
        (network.name_of(server), Nanos(at_rest.min(in_event) as u64))
    };
    network
        .servers
        .iter()
        .filter(|server| places.contains(&server.place))
        .map(spare)
        .min_by_key(|&(_, time)| time)
}

/// The server that needs the largest share of the deadline that follows the event.
fn busiest(network: &Network<'_>, is_wanted: impl Fn(&Server) -> bool) -> Option<Busiest> {
    let share =
        |server: &Server| server.load() + server.burst.0 as f64 / network.plan.deadline.0 as f64;
    let wanted = network.servers.iter().rev().filter(|server| is_wanted(server));
    let server = wanted.max_by(|one, other| share(one).total_cmp(&share(other)))?;
    Some(Busiest { name: network.name_of(server), load: server.load(), burst_ns: server.burst })
}

fn assumptions(
    network: &Network<'_>,
    sweep: &Sweep,
    on_paths: &[(usize, &IedProcessor)],
) -> Vec<String> {
    let plan = network.plan;
    let station = &plan.station;
    let unconnected =
        Vec::from_iter(network.unconnected.iter().map(|&ied| station.ieds[ied].name.clone()));
    let unknown = Vec::from_iter(
        station
            .flows
            .iter()
            .filter(|flow| flow.traffic.is_err())
            .map(|flow| flow.reference.clone()),
    );
    let of_network = [
        flooding(network),
        (plan.switch_delay == Nanos(0)).then(|| "The switches take no time of their own, unless `switch_delay` gives one.".into()),
        plan.hides_vlan_tag.then(|| "MACsec hides the VLAN tag, so the switches give every frame the same priority. With `vlan_in_clear` they see it.".into()),
        (!unconnected.is_empty()).then(|| {
            format!("These IEDs are given a port in a SubNetwork that the file does not connect them to: {}.", abridged(unconnected))
        }),
        (!unknown.is_empty()).then(|| format!("These control blocks are left out, since their frames are not known: {}.", abridged(unknown))),
        sweep.window.is_cut_short.then(|| "A processor or a port is so nearly full that its backlog could not be followed to the end.".into()),
        Some("The network carries no other traffic. A full frame of MMS would add up to its own time at each port, which is 123 µs at 100 Mbit/s.".into()),
    ];
    let emulated = on_paths
        .iter()
        .flat_map(|(_, processor)| [Some(&processor.of_messages), processor.of_link.as_ref()])
        .flatten();
    let of_processors = emulated.flat_map(|own| {
        own.assumptions.iter().map(|assumption| format!("{}: {assumption}", own.name))
    });
    let of_processors = BTreeSet::from_iter(of_processors).into_iter().take(12);
    of_network
        .into_iter()
        .flatten()
        .chain(station.remarks.iter().cloned())
        .chain(of_processors)
        .collect()
}

/// What the fullest port would be offered if the switches did not filter, where that is more.
fn flooding(network: &Network<'_>) -> Option<String> {
    const ASSUMED: &str = "The switches are taken to send each stream only to its subscribers.";
    let fullest = |network: &Network<'_>| {
        let ports = network.servers.iter().filter(|server| !server.is_processor());
        ports
            .map(|port| (port.load(), network.name_of(port)))
            .max_by(|one, other| one.0.total_cmp(&other.0))
    };
    if network.plan.floods {
        return None;
    }
    let flooded = Network::with_flooding(network.plan, None, true).ok();
    Some(match (flooded.as_ref().and_then(fullest), fullest(network)) {
        (Some((load, port)), Some((filtered_load, _))) if load > filtered_load + 0.01 => {
            format!(
                "{ASSUMED} With multicast = \"flooded\", {port} would have a load of {}.",
                percent(load)
            )
        }
        _ => ASSUMED.into(),
    })
}

/// What each server on a trip's way does, in the try in which that trip is slowest.
fn lanes(network: &Network<'_>, sweep: &Sweep, subscription: usize) -> Vec<Lane> {
    let (Some((split, number)), Some(last)) =
        (sweep.paths[subscription].worst, network.last_hops[subscription])
    else {
        return Vec::new();
    };
    let burst = sweep.burst(network, number);
    let follower = Follower::new(network, &sweep.window, &burst, network.hops[last].flow);
    let since_event = |time: Instant| burst.event.until(time).min(split.total());

    let mut replayed = None::<Vec<_>>;
    let lane = |hop: usize| {
        replayed = follower.replay(hop, replayed.as_deref());
        let mut lane = Lane {
            name: network.name_of(&network.servers[network.hops[hop].server]),
            arrival_ns: Nanos(0),
            turns: Vec::new(),
        };
        for (place, visit) in follower.visits(hop).iter().enumerate() {
            let turn = replayed.as_ref().map_or(visit.turn, |turns| turns[place]);
            let occupant = match network.traffic(network.hops[visit.hop as usize].flow).cadence {
                _ if follower.is_judged(visit, hop) => Occupant::Trip,
                Cadence::Events(_) => Occupant::Goose,
                Cadence::Samples(_) => Occupant::Samples,
            };
            if occupant == Occupant::Trip {
                lane.arrival_ns = since_event(turn.arrival);
            }
            let (from, until) = (since_event(turn.start), since_event(turn.end));
            lane.turns.extend(
                (from < until || occupant == Occupant::Trip).then_some((occupant, from, until)),
            );
        }
        lane.turns.sort_by_key(|&(_, from, _)| from);
        if lane.turns.len() > MOST_TURNS_APART {
            lane.turns.dedup_by(|next, earlier| {
                let continues = (next.0, next.1) == (earlier.0, earlier.2);
                earlier.2 = if continues { next.2 } else { earlier.2 };
                continues
            });
        }
        lane
    };
    network.way_to(last).into_iter().map(lane).collect()
}

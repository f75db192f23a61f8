//! From a cell's keys and its test's rows to the plan of a station.

use std::collections::BTreeSet;
use std::sync::Arc;

use triptime_measure::Work;
use triptime_plugin::keys::{DEADLINE, FIND_MAX};
use triptime_plugin::station::{
    Cadence, EVENT, GOOSE_FIRST, MULTICAST, PHASINGS, PORT_QUEUE, PORT_RATE, RELAY, SAMPLING,
    STATION, SWITCH_DELAY, Station, Subscription, Traffic,
};
use triptime_plugin::{Arrangement, ElementPlan, Key, Objection, Params, Role};

use super::names::{Names, Unfound};
use super::rows::{Rows, Typed};
use super::{IedPlan, IedProcessor, StationPlan, Switch};
use crate::Cell;
use crate::processor::Processors;
use crate::source::{Fault, Span};

/// Each is ten times that of a large station.
const MOST_IEDS: usize = 2000;
const MOST_FLOWS: usize = 10_000;
const MOST_SUBSCRIPTIONS: usize = 25_000;
/// No frame crosses more switches on its way to a network's own.
const MOST_IN_A_ROW: usize = 32;

/// Gives a station's cell its plan, or else the reason why it is unsupported. `blame` points an
/// objection at its key.
pub(crate) fn plan(
    cell: &mut Cell,
    rows: &Rows,
    processors: &Processors<'_>,
    blame: &dyn Fn(Objection) -> Fault,
) -> Result<(), Fault> {
    let Some(station) = cell.plan.station.clone().filter(|_| cell.unsupported.is_none()) else {
        return Ok(());
    };
    check_size(&station).map_err(blame)?;
    let (ieds, flows) = (Names::of_ieds(&station), Names::of_flows(&station));
    let subscriptions = subscriptions(&station, rows, &ieds, &flows)?;
    if subscriptions.is_empty() {
        let fix = "add [[test.subscription]] rows with `subscriber_ied` and `control_block`; `triptime init --from` shows how";
        return Err(blame(
            STATION
                .invalid("no IED of this station subscribes to any GOOSE or Sampled Values", fix),
        ));
    }
    let mut plan =
        from_keys(&cell.params, &station, subscriptions, &ieds, &flows).map_err(blame)?;
    add_switches(&mut plan, rows, &ieds, &cell.params)?;

    let mut own_processors = vec![None; station.ieds.len()];
    for row in &rows.ieds {
        for place in find_each(&row.names, |name| ieds.meant(name))? {
            let ied = &mut plan.ieds[place];
            ied.port_rate = row.port_rate.unwrap_or(ied.port_rate);
            ied.goose_first = row.goose_first.unwrap_or(ied.goose_first);
            own_processors[place] = row.processor.as_deref().or(own_processors[place]);
        }
    }
    match add_link_and_processors(&mut plan, cell, &own_processors, processors) {
        Ok(()) => cell.station = Some(plan),
        Err(why) => cell.unsupported = Some(why),
    }
    Ok(())
}

fn check_size(station: &Station) -> Result<(), Objection> {
    let counts = [
        (station.ieds.len(), MOST_IEDS, "IEDs"),
        (station.flows.len(), MOST_FLOWS, "GOOSE and SV control blocks"),
        (station.subscriptions.len(), MOST_SUBSCRIPTIONS, "subscriptions"),
    ];
    counts.into_iter().find(|(count, most, _)| count > most).map_or(
        Ok(()),
        |(count, most, what)| {
            Err(STATION.invalid(
                format!("the station has {count} {what}, and the limit is {most}"),
                "export each of its parts as an SCD of its own",
            ))
        },
    )
}

fn unfound_at(at: &Span) -> impl Fn(Unfound) -> Fault {
    move |(problem, fix)| Fault::new(at, problem, fix)
}

fn find_each(
    names: &[Typed],
    find: impl Fn(&str) -> Result<Vec<usize>, Unfound>,
) -> Result<BTreeSet<usize>, Fault> {
    let mut found = BTreeSet::new();
    for (name, at) in names {
        found.extend(find(name).map_err(unfound_at(at))?);
    }
    Ok(found)
}

fn subscriptions(
    station: &Station,
    rows: &Rows,
    ieds: &Names<'_>,
    flows: &Names<'_>,
) -> Result<Vec<Subscription>, Fault> {
    let mut all = BTreeSet::from_iter(station.subscriptions.iter().copied());
    for row in &rows.subscriptions {
        let subscribers = find_each(&row.subscribers, |name| ieds.meant(name))?;
        let mut has_any = false;
        for flow in find_each(&row.control_blocks, |name| flows.meant(name))? {
            for &subscriber in
                subscribers.iter().filter(|&&ied| ied != station.flows[flow].publisher)
            {
                all.insert(Subscription { flow, subscriber });
                has_any = true;
            }
            if all.len() > MOST_SUBSCRIPTIONS {
                let problem = format!(
                    "with this row, the station has more than the limit of {MOST_SUBSCRIPTIONS} subscriptions"
                );
                return Err(Fault::new(&row.at, problem, "name fewer IEDs or control blocks"));
            }
        }
        if !has_any {
            return Err(Fault::new(
                &row.at,
                "this row subscribes an IED only to its own control block",
                "name another IED",
            ));
        }
    }
    Ok(all.into_iter().collect())
}

/// The plan as far as the cell's keys alone give it.
fn from_keys(
    params: &Params,
    station: &Arc<Station>,
    subscriptions: Vec<Subscription>,
    ieds: &Names<'_>,
    flows: &Names<'_>,
) -> Result<StationPlan, Objection> {
    let unfound = |key: &Key, (problem, fix): Unfound| key.invalid(problem, fix);
    let searched = match params.find::<&str>(&FIND_MAX) {
        None => None,
        Some(name) => Some(
            [Work::Protect, Work::Verify].into_iter().find(|work| work.name() == name).ok_or_else(
                || {
                    FIND_MAX.invalid(
                        format!("a station has no `{name}` to search for"),
                        "write \"verify\" or \"protect\"",
                    )
                },
            )?,
        ),
    };
    let relay = params.find::<&str>(&RELAY).map(|name| ieds.one(name));
    let relay = relay.transpose().map_err(|why| unfound(&RELAY, why))?;
    if let (Some(relay), Some(work)) = (relay, searched) {
        let (does, other) = if work == Work::Verify {
            ("subscribes to nothing", "protect")
        } else {
            ("has no subscriber", "verify")
        };
        let end = |path: &Subscription| {
            if work == Work::Verify { path.subscriber } else { station.flows[path.flow].publisher }
        };
        if !subscriptions.iter().any(|path| end(path) == relay) {
            let problem = format!(
                "{} {does}, so no path depends on its time to {}",
                station.ieds[relay].name,
                work.name()
            );
            return Err(
                RELAY.invalid(problem, format!("name another IED, or search for \"{other}\""))
            );
        }
    }
    let ied = IedPlan {
        port_rate: params.get(&PORT_RATE)?,
        goose_first: params.get(&GOOSE_FIRST)?,
        switches: Vec::new(),
        sending: None,
        receiving: None,
    };
    let own_switch =
        |(network, name): (usize, &String)| Switch { name: name.clone(), network, uplink: None };
    Ok(StationPlan {
        station: station.clone(),
        subscriptions,
        in_event: event(params, station, ieds, flows).map_err(|why| unfound(&EVENT, why))?,
        ieds: vec![ied; station.ieds.len()],
        switches: station.networks.iter().enumerate().map(own_switch).collect(),
        queue: params.get(&PORT_QUEUE)?,
        switch_delay: params.get(&SWITCH_DELAY)?,
        floods: params.get::<&str>(&MULTICAST)? == "flooded",
        samples_together: params.get::<&str>(&SAMPLING)? == "together",
        phasings: params.get(&PHASINGS)?,
        deadline: params.get(&DEADLINE)?,
        relay,
        searched,
        frame_overhead: 0,
        hides_vlan_tag: false,
    })
}

/// For each flow: whether it changes in the event.
fn event(
    params: &Params,
    station: &Station,
    ieds: &Names<'_>,
    flows: &Names<'_>,
) -> Result<Vec<bool>, Unfound> {
    let is_goose = |flow: usize| {
        !station.flows[flow]
            .traffic
            .as_ref()
            .is_ok_and(|traffic| matches!(traffic.cadence, Cadence::Samples(_)))
    };
    let Some(list) = params.find::<&str>(&EVENT) else {
        return Ok((0..station.flows.len()).map(is_goose).collect());
    };
    let mut in_event = vec![false; station.flows.len()];
    for name in list.split(',') {
        let of_ieds = |publishers: Vec<usize>| {
            (0..station.flows.len())
                .filter(|&flow| publishers.contains(&station.flows[flow].publisher))
                .collect()
        };
        let mut named: Vec<usize> =
            flows.all(name).or_else(|why| ieds.all(name).map(of_ieds).map_err(|_| why))?;
        named.retain(|&flow| is_goose(flow));
        if named.is_empty() {
            return Err((
                format!("{:?} names no GOOSE control block", name.trim()),
                "Sampled Values are always sent, so leave them out".into(),
            ));
        }
        named.into_iter().for_each(|flow| in_event[flow] = true);
    }
    Ok(in_event)
}

fn add_switches(
    plan: &mut StationPlan,
    rows: &Rows,
    ieds: &Names<'_>,
    params: &Params,
) -> Result<(), Fault> {
    for row in &rows.switches {
        let place_of = |name: &str| {
            plan.switches.iter().position(|switch| switch.name.eq_ignore_ascii_case(name))
        };
        let ((name, name_at), (uplink, uplink_at)) = (&row.name, &row.uplink);
        if place_of(name).is_some() {
            return Err(Fault::new(
                name_at,
                format!("a SubNetwork or an earlier switch is named {name:?}"),
                "rename this switch",
            ));
        }
        let above = place_of(uplink).ok_or_else(|| {
            let known = Vec::from_iter(
                plan.switches.iter().take(8).map(|switch| format!("{:?}", switch.name)),
            );
            let problem = format!("no SubNetwork and no earlier switch is named {uplink:?}");
            Fault::new(uplink_at, problem, format!("write one such as {}", known.join(", ")))
        })?;
        let row_above =
            std::iter::successors(Some(above), |&switch| Some(plan.switches[switch].uplink?.0));
        if row_above.count() > MOST_IN_A_ROW {
            let problem =
                format!("more than the limit of {MOST_IN_A_ROW} switches are in a row here");
            return Err(Fault::new(uplink_at, problem, "connect it nearer to its SubNetwork"));
        }

        let (network, place) = (plan.switches[above].network, plan.switches.len());
        let rate = row.uplink_rate.or(params.find(&PORT_RATE));
        plan.switches.push(Switch {
            name: name.clone(),
            network,
            uplink: rate.map(|rate| (above, rate)),
        });
        for (typed, at) in &row.ieds {
            for ied in ieds.meant(typed).map_err(unfound_at(at))? {
                let own = &mut plan.ieds[ied].switches;
                if let Some(&other) = own
                    .iter()
                    .find(|&&other| other != place && plan.switches[other].network == network)
                {
                    let (ied, other) = (&plan.station.ieds[ied].name, &plan.switches[other].name);
                    return Err(Fault::new(
                        at,
                        format!("{ied} is connected to the switch {other:?} already"),
                        "an IED has one port in each SubNetwork",
                    ));
                }
                own.push(place);
            }
        }
    }
    Ok(())
}

/// `own_processors` are those that the `[[test.ied]]` rows give. Fails with the reason if the cell
/// cannot be predicted.
fn add_link_and_processors(
    plan: &mut StationPlan,
    cell: &Cell,
    own_processors: &[Option<&str>],
    processors: &Processors<'_>,
) -> Result<(), String> {
    let only_protects_frames = |element: &ElementPlan| {
        element.arrangement == Arrangement::Enclosing
            && element.encapsulation.is_none()
            && element.schemes.is_some()
    };
    let [subscriber] = &cell.subscribers[..] else {
        return Err(
            "a station's subscribers are those of its file, so it takes no `subscribers`".into()
        );
    };
    let mut link_schemes = Vec::new();
    for hop in subscriber.path.iter().filter(|hop| hop.position == 0) {
        if !only_protects_frames(&hop.plan) {
            return Err(format!("a station's network has switches, and no {}", hop.element));
        }
        plan.frame_overhead += hop.plan.frame_overhead;
        plan.hides_vlan_tag |= hop.plan.hides_vlan_tag;
        link_schemes.extend(hop.plan.schemes.iter().flatten().cloned());
    }

    let station = plan.station.clone();
    let mut handled = vec![<[Vec<&Traffic>; 2]>::default(); station.ieds.len()];
    for flow in &station.flows {
        handled[flow.publisher][0].extend(flow.traffic.as_ref().ok());
    }
    for subscription in &plan.subscriptions {
        handled[subscription.subscriber][1]
            .extend(station.flows[subscription.flow].traffic.as_ref().ok());
    }

    let sides = [
        (Role::Publisher, Work::Send, Work::Protect),
        (Role::Subscriber, Work::Receive, Work::Verify),
    ];
    for (ied, handled) in handled.iter().enumerate() {
        for ((role, of_stack, of_protection), traffic) in sides.into_iter().zip(handled) {
            if traffic.is_empty() {
                continue;
            }
            let (processor, is_named) = processors.of_ied(own_processors[ied], &cell.params, role);
            let schemes =
                cell.plan.schemes.as_deref().filter(|_| !plan.is_searched(ied, of_protection));
            let pdus = BTreeSet::from_iter(traffic.iter().map(|traffic| traffic.pdu_bytes));
            let packets =
                BTreeSet::from_iter(traffic.iter().map(|traffic| traffic.packet.payload()));
            let of_link = (!link_schemes.is_empty()).then(|| {
                processor.emulated(&link_schemes, vec![of_protection], Vec::from_iter(packets))
            });
            let works = vec![of_stack, of_protection];
            let of_messages =
                processor.emulated(schemes.unwrap_or_default(), works, Vec::from_iter(pdus))?;
            let has_own_stack = of_messages.covers_stack && of_messages.from_host.is_none();
            let times = IedProcessor {
                is_named,
                has_own_stack,
                of_messages,
                of_link: of_link.transpose()?,
            };
            let own = &mut plan.ieds[ied];
            *(if role == Role::Publisher { &mut own.sending } else { &mut own.receiving }) =
                Some(times);
        }
    }
    Ok(())
}

//! What one relay sees of its station, so that a run can play it with real frames.

use triptime_framing::ethernet::MTU;
use triptime_measure::{Distribution, Nanos};
use triptime_plugin::Packet;
use triptime_plugin::relay_view::{Crossing, Duty, RelayView, ViewedFlow};
use triptime_plugin::station::Cadence;
use triptime_scenario::StationPlan;

use crate::burst::Burst;
use crate::network::{Hop, Network, Place, Task};
use crate::window::{Window, draining_time};

/// The event is tried at so many instants, which is enough for a 99th percentile.
const TRIES: u64 = 200;
/// Of those, one in so many goes into the view.
const KEPT_ONE_IN: u64 = 4;
/// The most samples of one flow that a view shows as held up by an event.
const MOST_HELD_UP: usize = 32;

/// A relay's view, and what the prediction expects of playing it.
pub struct Viewed {
    /// What the two ends are to play.
    pub view: RelayView,
    /// The longest packet of each of the view's flows.
    pub packets: Vec<Packet>,
    /// The times from the event until the relay has verified the last of its frames.
    pub times: Distribution,
    /// How long the relay and its ports need after an event, until they are at rest again.
    pub settling: Nanos,
}

/// The view of the IED at this place. Fails with the reason if it cannot be played.
pub fn view(plan: &StationPlan, relay: usize) -> Result<Viewed, String> {
    let (network, name) = (Network::new(plan, None)?, &plan.station.ieds[relay].name);
    let window = Window::of(&network)?;
    let is_its_own = |server: usize| match network.servers[server].place {
        Place::Processor(ied) | Place::ToIed { ied, .. } => ied == relay,
        _ => false,
    };
    let servers = Vec::from_iter((0..network.servers.len()).filter(|&server| is_its_own(server)));
    let (processors, ports): (Vec<_>, Vec<_>) =
        servers.iter().copied().partition(|&server| network.servers[server].is_processor());
    let is_sent = |hop: &Hop| {
        plan.in_event[hop.flow] || matches!(network.traffic(hop.flow).cadence, Cadence::Samples(_))
    };
    let enters = |&hop: &usize| {
        let hop = &network.hops[hop];
        is_its_own(hop.server) && hop.task != Task::Verify && is_sent(hop)
    };
    let mut entering = Vec::from_iter((0..network.hops.len()).filter(enters));
    entering.sort_by_key(|&hop| network.hops[hop].rank);
    if entering.len() > RelayView::MOST_FLOWS {
        return Err(format!(
            "more than the limit of {} flows come to {name}",
            RelayView::MOST_FLOWS
        ));
    }
    let mut ways = entering
        .iter()
        .flat_map(|&hop| network.way_to(hop))
        .map(|hop| network.hops[hop].server)
        .chain(servers.iter().copied());
    if let Some(full) = ways.find(|&server| network.servers[server].load() >= 1.0) {
        return Err(format!(
            "{} cannot keep up even without the burst",
            network.name_of(&network.servers[full])
        ));
    }
    let packets =
        Vec::from_iter(entering.iter().map(|&hop| network.traffic(network.hops[hop].flow).packet));
    if packets.iter().any(|packet| packet.frame_count(MTU) > 1) {
        return Err(format!("a message to {name} needs more than one frame"));
    }

    let mut flows = Vec::from_iter(
        entering.iter().map(|&hop| viewed_flow(&network, &network.hops[hop], &ports)),
    );
    let mut times = Distribution::default();
    let tries = if window.cycle() > Nanos(0) { TRIES } else { 1 };
    for number in 0..tries {
        let burst = Burst::play(&network, &window, window.event(number, tries), network.ranks(0));
        let done = processors
            .first()
            .and_then(|&processor| burst.event_done_at(&network, processor, Task::Verify));
        times.record(
            burst
                .event
                .until(done.ok_or_else(|| format!("no GOOSE of the event comes to {name}"))?),
        );
        for (flow, &hop) in flows.iter_mut().zip(&entering).filter(|_| number % KEPT_ONE_IN == 0) {
            let is_goose = plan.in_event[network.hops[hop].flow];
            if is_goose || number == 0 {
                let lost = || format!("a frame for {name} is lost before it comes to its port");
                flow.delays.push(delay(&network, &window, &burst, hop).ok_or_else(lost)?);
            }
            if !is_goose {
                flow.held_up.push(held_up(&network, &window, &burst, hop, flow.delays[0]));
            }
        }
    }

    let draining = servers
        .iter()
        .map(|&server| draining_time(&network.servers[server]))
        .max()
        .unwrap_or_default();
    let repeats_for = times.max();
    let sendings = flows.iter().map(|flow| match flow.cadence {
        Cadence::Events(repeats) => repeats.sendings(repeats_for),
        Cadence::Samples(_) => 1,
    });
    let settling = repeats_for + Nanos(draining.0.saturating_mul(sendings.max().unwrap_or(1)));
    let view = RelayView {
        ports: ports.len(),
        queue: plan.queue,
        goose_first: plan.ieds[relay].goose_first,
        cycle: window.cycle().max(Nanos(1)),
        repeats_for,
        flows,
    };
    Ok(Viewed { view, packets, times, settling })
}

/// All of a flow in the view but its delays. `ports` are the servers in front of the relay.
fn viewed_flow(network: &Network<'_>, hop: &Hop, ports: &[usize]) -> ViewedFlow {
    let traffic = network.traffic(hop.flow);
    let crossing =
        |port| Crossing { port, priority: network.visible_priority(hop.flow), line_time: hop.warm };
    ViewedFlow {
        pdu_bytes: traffic.pdu_bytes,
        cadence: traffic.cadence,
        duty: match hop.task {
            Task::Sign => Duty::Sign,
            _ if hop.leads_to_subscriber => Duty::Verify,
            _ => Duty::Ignore,
        },
        crossing: ports.iter().position(|&port| port == hop.server).map(crossing),
        delays: Vec::new(),
        held_up: Vec::new(),
    }
}

/// How long after the event, or after a sample at rest, a flow's frame comes to this hop.
fn delay(network: &Network<'_>, window: &Window, burst: &Burst, hop: usize) -> Option<Nanos> {
    let Hop { flow, server, .. } = network.hops[hop];
    let releases = &burst.releases[flow];
    let message = releases.partition_point(|&due| due < window.settled(burst.event));
    let mut visits = burst.visits[server].iter();
    let visit =
        visits.find(|visit| (visit.hop as usize, visit.message as usize) == (hop, message))?;
    Some(releases[message].until(visit.turn.arrival) + window.offset(network, flow))
}

/// The samples of a flow that come to this hop later than they do `at_rest`, and by how much. Each
/// is counted from the first sample of the event's cycle.
fn held_up(
    network: &Network<'_>,
    window: &Window,
    burst: &Burst,
    hop: usize,
    at_rest: Nanos,
) -> Vec<(i64, Nanos)> {
    let Hop { flow, server, .. } = network.hops[hop];
    let (releases, offset) = (&burst.releases[flow], window.offset(network, flow));
    let first_of_cycle = releases.partition_point(|&due| due < window.event(0, 1)) as i64;
    let own = burst.visits[server]
        .iter()
        .filter(|visit| visit.hop as usize == hop && visit.turn.arrival > burst.event);
    let extras = own.map(|visit| {
        let delay = releases[visit.message as usize].until(visit.turn.arrival) + offset;
        (i64::from(visit.message) - first_of_cycle, delay.saturating_sub(at_rest))
    });
    extras.filter(|&(_, extra)| extra > Nanos(0)).take(MOST_HELD_UP).collect()
}

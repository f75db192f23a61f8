//! A station's processors and ports, and each flow's way through them.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use triptime_framing::ethernet::MTU;
use triptime_framing::queue::TrafficClass;
use triptime_measure::{Nanos, SILENCE, Work};
use triptime_plugin::station::{Cadence, StationFlow, Traffic};
use triptime_plugin::{BitRate, FRAMING, Packet};
use triptime_scenario::{Emulated, StationPlan};

/// Flooding sends each flow to each IED, so this is far above a station that filters.
const MOST_HOPS: usize = 1_000_000;

/// Where in the station a server is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// The one processor of this IED.
    Processor(usize),
    /// An IED's own port, towards its switch.
    FromIed { ied: usize, network: usize },
    /// This switch's port towards the one above it.
    Uplink(usize),
    /// The port that leads down to this switch.
    Downlink(usize),
    /// A switch's port towards an IED.
    ToIed { ied: usize, network: usize },
}

/// A processor or a port.
pub(crate) struct Server {
    pub(crate) place: Place,
    /// For each traffic class: the share of its time that it needs at rest.
    loads: [f64; TrafficClass::COUNT],
    /// The time that the event's first frames take of it.
    pub(crate) burst: Nanos,
    pub(crate) frames_per_s: f64,
    pub(crate) frames_in_event: usize,
}

impl Server {
    /// The share of its time that it needs at rest.
    pub(crate) fn load(&self) -> f64 {
        self.loads.iter().sum()
    }

    /// The share that this class needs together with all that go before it.
    pub(crate) fn load_down_to(&self, class: TrafficClass) -> f64 {
        self.loads[class.index()..].iter().sum()
    }

    pub(crate) fn is_processor(&self) -> bool {
        matches!(self.place, Place::Processor(_))
    }
}

/// What a server does with a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task {
    Sign,
    Verify,
    Carry,
}

/// One flow at one server.
pub(crate) struct Hop {
    pub(crate) flow: usize,
    pub(crate) server: usize,
    pub(crate) task: Task,
    pub(crate) class: TrafficClass,
    /// The server's time for one frame, when it does this task again and again.
    pub(crate) warm: Nanos,
    /// Its time after silence.
    pub(crate) cold: Nanos,
    /// From the end of the hop before until the frame is in this one's queue.
    pub(crate) delay: Nanos,
    pub(crate) before: Option<usize>,
    pub(crate) next: Vec<usize>,
    /// The subscription that ends here, if one does.
    pub(crate) subscription: Option<usize>,
    /// Whether a subscription ends here or further on.
    pub(crate) leads_to_subscriber: bool,
    /// Its place among frames that come at the same instant. Those that would hold others up longest go first.
    pub(crate) rank: u32,
}

/// A whole station, ready to be played.
pub(crate) struct Network<'a> {
    pub(crate) plan: &'a StationPlan,
    pub(crate) servers: Vec<Server>,
    pub(crate) hops: Vec<Hop>,
    /// For each flow that can be sent: its first hop.
    pub(crate) first_hops: Vec<Option<usize>>,
    /// For each subscription to such a flow: its last hop.
    pub(crate) last_hops: Vec<Option<usize>>,
    /// The IEDs that are taken to have a port in a network where the file gives them none.
    pub(crate) unconnected: BTreeSet<usize>,
    /// The time that is tried for the work that the plan searches for.
    searched_time: Option<Nanos>,
    server_at: HashMap<Place, usize>,
}

/// The octets that a flow's frame would carry, if that is more than Ethernet takes.
pub(crate) fn too_long(flow: &StationFlow) -> Option<usize> {
    match flow.traffic.as_ref().ok()?.packet {
        Packet::Frame { payload, .. } if payload > MTU => Some(payload),
        _ => None,
    }
}

impl<'a> Network<'a> {
    pub(crate) fn new(plan: &'a StationPlan, searched_time: Option<Nanos>) -> Result<Self, String> {
        Self::with_flooding(plan, searched_time, plan.floods)
    }

    /// A plan's station with switches that flood, or that do not, whatever the plan says.
    pub(crate) fn with_flooding(
        plan: &'a StationPlan,
        searched_time: Option<Nanos>,
        floods: bool,
    ) -> Result<Self, String> {
        let flows = &plan.station.flows;
        let mut network = Self {
            plan,
            servers: Vec::new(),
            hops: Vec::new(),
            first_hops: vec![None; flows.len()],
            last_hops: vec![None; plan.subscriptions.len()],
            unconnected: BTreeSet::new(),
            searched_time,
            server_at: HashMap::new(),
        };
        let flooding = floods.then(|| Flooding::new(plan));
        for (flow, own) in flows
            .iter()
            .enumerate()
            .filter(|(_, own)| own.traffic.is_ok() && too_long(own).is_none())
        {
            network.add_flow(flow, flooding.iter().flat_map(|flooding| flooding.ports_for(own)));
            if network.hops.len() > MOST_HOPS {
                return Err(format!(
                    "its flows cross more than the limit of {MOST_HOPS} ports in all"
                ));
            }
        }

        let mut in_order = Vec::from_iter(0..network.hops.len());
        in_order.sort_by_key(|&hop| (network.hops[hop].class, Reverse(network.hops[hop].warm)));
        for (rank, hop) in (0..).zip(in_order) {
            network.hops[hop].rank = rank;
        }
        Ok(network)
    }

    /// What a flow sends. Only flows that can be sent have hops.
    pub(crate) fn traffic(&self, flow: usize) -> Traffic {
        *self.plan.station.flows[flow].traffic.as_ref().expect("a flow with hops has traffic")
    }

    /// Whether some IED has several messages to sign at the instant of the event.
    pub(crate) fn has_signing_order(&self) -> bool {
        let mut signers = HashSet::new();
        self.hops.iter().filter(|hop| self.signs_event(hop)).any(|hop| !signers.insert(hop.server))
    }

    /// Each hop's place among simultaneous frames in the try with this number. No file says in which
    /// order an IED signs its control blocks, so each try after the first draws another.
    pub(crate) fn ranks(&self, number: u64) -> Vec<u32> {
        let (mut chance, count) =
            (Xoshiro256PlusPlus::seed_from_u64(number), self.hops.len() as u32);
        let rank = |hop: &Hop| {
            if number > 0 && self.signs_event(hop) {
                chance.random_range(count..u32::MAX)
            } else {
                hop.rank
            }
        };
        self.hops.iter().map(rank).collect()
    }

    fn signs_event(&self, hop: &Hop) -> bool {
        hop.task == Task::Sign && self.plan.in_event[hop.flow]
    }

    /// The hops from a flow's first to this one.
    pub(crate) fn way_to(&self, hop: usize) -> Vec<usize> {
        let mut way =
            Vec::from_iter(std::iter::successors(Some(hop), |&hop| self.hops[hop].before));
        way.reverse();
        way
    }

    /// The server on a subscription's way at which its backlog grows without end, and that server's load.
    pub(crate) fn overload(&self, subscription: usize) -> Option<(&Server, f64)> {
        let loads = self.way_to(self.last_hops[subscription]?).into_iter().map(|hop| {
            let Hop { server, class, .. } = self.hops[hop];
            (&self.servers[server], self.servers[server].load_down_to(class))
        });
        loads.filter(|&(_, load)| load > 1.0).max_by(|one, other| one.1.total_cmp(&other.1))
    }

    /// What a sentence calls a server.
    pub(crate) fn name_of(&self, server: &Server) -> String {
        let (ieds, switches) = (&self.plan.station.ieds, &self.plan.switches);
        match server.place {
            Place::Processor(ied) => ieds[ied].name.clone(),
            Place::FromIed { ied, .. } => format!("the port of {}", ieds[ied].name),
            Place::Uplink(switch) => format!("the uplink of the switch {}", switches[switch].name),
            Place::Downlink(switch) => format!("the port to the switch {}", switches[switch].name),
            Place::ToIed { ied, .. } => format!("the port to {}", ieds[ied].name),
        }
    }

    /// The priority that a switch reads in a flow's frames.
    pub(crate) fn visible_priority(&self, flow: usize) -> u8 {
        if self.plan.hides_vlan_tag { 0 } else { self.plan.station.flows[flow].priority }
    }

    /// The lengths of the frames that carry one of a flow's messages.
    pub(crate) fn frames(&self, flow: usize) -> Vec<usize> {
        self.traffic(flow).packet.frames(None, self.plan.frame_overhead)
    }

    /// Adds a flow's tree. `flooded` are the IEDs, each with a network, that it reaches without a subscription.
    fn add_flow(&mut self, flow: usize, flooded: impl Iterator<Item = (usize, usize)>) {
        let (plan, own) = (self.plan, &self.plan.station.flows[flow]);
        let first = self.add_hop(flow, None, Place::Processor(own.publisher));
        self.first_hops[flow] = Some(first);
        let mut tree = HashMap::new();
        let mut extend = |network: &mut Self, places: Vec<Place>| {
            places.into_iter().fold(first, |before, place| {
                *tree
                    .entry((before, place))
                    .or_insert_with(|| network.add_hop(flow, Some(before), place))
            })
        };

        extend(self, vec![Place::FromIed { ied: own.publisher, network: own.networks[0] }]);
        let start = plan.subscriptions.partition_point(|subscription| subscription.flow < flow);
        let subscriptions = plan.subscriptions.iter().enumerate().skip(start);
        for (place, subscription) in
            subscriptions.take_while(|(_, subscription)| subscription.flow == flow)
        {
            let (ied, network) =
                (subscription.subscriber, network_for(plan, own, subscription.subscriber));
            if !plan.station.ieds[ied].networks.contains(&network) {
                self.unconnected.insert(ied);
            }
            let last = extend(
                self,
                [ports_between(plan, own.publisher, ied, network), vec![Place::Processor(ied)]]
                    .concat(),
            );
            self.hops[last].subscription = Some(place);
            self.last_hops[place] = Some(last);
            self.way_to(last).into_iter().for_each(|hop| self.hops[hop].leads_to_subscriber = true);
        }
        for (ied, network) in flooded {
            extend(self, ports_between(plan, own.publisher, ied, network));
        }
    }

    fn add_hop(&mut self, flow: usize, before: Option<usize>, place: Place) -> usize {
        let (plan, cadence) = (self.plan, self.traffic(flow).cadence);
        let (task, class, [warm, cold]) = match place {
            Place::Processor(ied) => {
                let task = if before.is_none() { Task::Sign } else { Task::Verify };
                let goes_first =
                    plan.ieds[ied].goose_first && matches!(cadence, Cadence::Events(_));
                let times = [Nanos(0), SILENCE]
                    .map(|silence| self.processor_time(ied, task, flow, silence));
                (task, TrafficClass::of_work(goes_first), times)
            }
            port => {
                // An IED's own port knows the priority, even if MACsec then hides it.
                let is_own = matches!(port, Place::FromIed { .. });
                let priority = if is_own {
                    plan.station.flows[flow].priority
                } else {
                    self.visible_priority(flow)
                };
                let octets = self.frames(flow).into_iter().map(|frame| frame + FRAMING).sum();
                let line_time = self.rate_of(port).map_or(Nanos(0), |rate| rate.time_for(octets));
                (Task::Carry, TrafficClass::of_priority(priority), [line_time; 2])
            }
        };
        let is_in_switch =
            matches!(place, Place::Uplink(_) | Place::Downlink(_) | Place::ToIed { .. });

        let server = *self.server_at.entry(place).or_insert_with(|| {
            self.servers.push(Server {
                place,
                loads: Default::default(),
                burst: Nanos(0),
                frames_per_s: 0.0,
                frames_in_event: 0,
            });
            self.servers.len() - 1
        });
        self.servers[server].loads[class.index()] += warm.0 as f64 * cadence.rate_at_rest() / 1e9;
        self.servers[server].frames_per_s += cadence.rate_at_rest();
        if plan.in_event[flow] {
            self.servers[server].frames_in_event += 1;
            self.servers[server].burst += warm;
        }
        let hop = self.hops.len();
        before.into_iter().for_each(|before| self.hops[before].next.push(hop));
        self.hops.push(Hop {
            flow,
            server,
            task,
            class,
            warm,
            cold,
            delay: if is_in_switch { plan.switch_delay } else { Nanos(0) },
            before,
            next: Vec::new(),
            subscription: None,
            leads_to_subscriber: false,
            rank: 0,
        });
        hop
    }

    fn rate_of(&self, port: Place) -> Option<BitRate> {
        match port {
            Place::FromIed { ied, .. } | Place::ToIed { ied, .. } => {
                Some(self.plan.ieds[ied].port_rate)
            }
            Place::Uplink(switch) | Place::Downlink(switch) => {
                self.plan.switches[switch].uplink.map(|(_, rate)| rate)
            }
            Place::Processor(_) => None,
        }
    }

    /// An IED's whole time for one of a flow's messages, if it has not done this task for so long.
    fn processor_time(&self, ied: usize, task: Task, flow: usize, silence: Nanos) -> Nanos {
        let (own, traffic) = (&self.plan.ieds[ied], self.traffic(flow));
        let (processor, of_stack, of_protection) = match task {
            Task::Sign => (&own.sending, Work::Send, Work::Protect),
            Task::Verify | Task::Carry => (&own.receiving, Work::Receive, Work::Verify),
        };
        let Some(processor) = processor else { return Nanos(0) };
        let time = |emulated: &Emulated, work: Work, octets: usize| {
            let effort = work.on(octets);
            let each =
                emulated.costs.get(&work).map(|cost| cost.time(octets / effort.pieces, silence));
            Nanos(each.unwrap_or_default().0 * effort.pieces as u64)
        };
        let protection =
            match self.searched_time.filter(|_| self.plan.is_searched(ied, of_protection)) {
                Some(searched) => searched,
                None => time(&processor.of_messages, of_protection, traffic.pdu_bytes),
            };
        let of_link = processor
            .of_link
            .as_ref()
            .map(|link| time(link, of_protection, traffic.packet.payload()));
        time(&processor.of_messages, of_stack, traffic.pdu_bytes)
            + protection
            + of_link.unwrap_or_default()
    }
}

/// The network in which a flow comes to a subscriber: the first that both are in, if there is one.
fn network_for(plan: &StationPlan, flow: &StationFlow, subscriber: usize) -> usize {
    let own = &plan.station.ieds[subscriber].networks;
    flow.networks.iter().copied().find(|network| own.contains(network)).unwrap_or(flow.networks[0])
}

/// The ports that a frame leaves by, from one IED to another. A network's switches form a tree.
fn ports_between(plan: &StationPlan, from: usize, to: usize, network: usize) -> Vec<Place> {
    let [mut up, mut down] = [from, to].map(|ied| {
        let own = plan.ieds[ied]
            .switches
            .iter()
            .copied()
            .find(|&switch| plan.switches[switch].network == network);
        let above = |&switch: &usize| Some(plan.switches[switch].uplink?.0);
        Vec::from_iter(std::iter::successors(Some(own.unwrap_or(network)), above))
    });
    while !up.is_empty() && up.last() == down.last() {
        up.pop();
        down.pop();
    }
    let between =
        up.into_iter().map(Place::Uplink).chain(down.into_iter().rev().map(Place::Downlink));
    [Place::FromIed { ied: from, network }]
        .into_iter()
        .chain(between)
        .chain([Place::ToIed { ied: to, network }])
        .collect()
}

/// Where switches that do not filter send a frame.
struct Flooding {
    /// The IEDs that subscribe to anything, each with the network. No other port can delay a path.
    listeners: BTreeSet<(usize, usize)>,
    /// Each IED with each VLAN in which it publishes or subscribes. `None` if the switches see no VLANs.
    members: Option<HashSet<(usize, u16)>>,
}

impl Flooding {
    fn new(plan: &StationPlan) -> Self {
        let flows = &plan.station.flows;
        let subscribed = || {
            plan.subscriptions
                .iter()
                .map(|subscription| (subscription.subscriber, &flows[subscription.flow]))
        };
        let published = flows.iter().map(|flow| (flow.publisher, flow));
        let members = subscribed().chain(published).map(|(ied, flow)| (ied, flow.vlan));
        Self {
            listeners: subscribed()
                .map(|(ied, flow)| (ied, network_for(plan, flow, ied)))
                .collect(),
            members: (!plan.hides_vlan_tag).then(|| members.collect()),
        }
    }

    fn ports_for(&self, flow: &StationFlow) -> impl Iterator<Item = (usize, usize)> {
        let is_in_vlan = |ied: usize| {
            flow.vlan == 0
                || self.members.as_ref().is_none_or(|members| members.contains(&(ied, flow.vlan)))
        };
        let is_reached = move |&(ied, network): &(usize, usize)| {
            ied != flow.publisher && flow.networks.contains(&network) && is_in_vlan(ied)
        };
        self.listeners.iter().copied().filter(is_reached)
    }
}

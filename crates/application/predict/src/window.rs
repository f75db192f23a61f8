//! When the event is tried, and for how long frames are sent before and after it.

use triptime_measure::{Instant, Nanos};
use triptime_plugin::station::Cadence;

use crate::network::{Network, Server};

/// A flow with a longer period than this is taken to sample just at the event.
const LONGEST_CYCLE: Nanos = Nanos::millis(20);
/// Sampled Values begin so many periods before the event, and have settled after half of them.
const PERIODS_BEFORE: u64 = 8;
/// The most times that a frame comes to a server in one try.
const MOST_VISITS: f64 = 1.5e6;
/// Nothing is followed for longer than this after the event.
const LONGEST_TAIL: Nanos = Nanos::seconds(120);

/// The span of each try.
pub(crate) struct Window {
    /// The nanoseconds after which the sampling of all merging units repeats.
    cycle: f64,
    /// How often the event is tried, each time at another instant of the cycle.
    pub(crate) tries: u64,
    /// For how long before the event Sampled Values are sent.
    lead: Nanos,
    /// For how long after it anything is sent.
    tail: Nanos,
    /// Whether some backlog may still grow after that.
    pub(crate) is_cut_short: bool,
    /// For each flow: by what share of its period its samples are put off.
    offsets: Vec<f64>,
}

impl Window {
    /// Fails with the reason if a single try would be too large.
    pub(crate) fn of(network: &Network<'_>) -> Result<Self, String> {
        let plan = network.plan;
        let sampled = || {
            let sent =
                (0..plan.station.flows.len()).filter(|&flow| network.first_hops[flow].is_some());
            sent.filter_map(|flow| Some((flow, steady_rate(network.traffic(flow).cadence)?)))
        };
        let rates = Vec::from_iter(sampled().map(|(_, rate)| rate));
        let longest_period = rates.iter().map(|rate| 1e9 / rate).fold(0.0, f64::max);
        let lead = Nanos(longest_period.ceil() as u64 * PERIODS_BEFORE);

        let mut offsets = vec![0.0; plan.station.flows.len()];
        for (place, (flow, _)) in sampled().enumerate().filter(|_| !plan.samples_together) {
            offsets[flow] = place as f64 / rates.len() as f64;
        }

        let visits_a_second: f64 =
            network.hops.iter().map(|hop| network.traffic(hop.flow).cadence.rate_at_rest()).sum();
        let affordable = Nanos((MOST_VISITS / visits_a_second * 1e9) as u64).min(LONGEST_TAIL);
        if affordable < lead + lead {
            return Err(format!(
                "its ports carry {visits_a_second:.0} frames a second in all, which is past the limit for a prediction"
            ));
        }
        let wanted = lead + settling_time(network);
        let has_phase = !rates.is_empty() && plan.in_event.contains(&true);
        Ok(Self {
            cycle: common_cycle(&rates).unwrap_or(longest_period),
            tries: if has_phase || network.has_signing_order() { plan.phasings } else { 1 },
            lead,
            tail: wanted.min(affordable - lead),
            is_cut_short: wanted > affordable - lead,
            offsets,
        })
    }

    /// The time after which the sampling repeats. It is zero if nothing samples.
    pub(crate) fn cycle(&self) -> Nanos {
        Nanos(self.cycle.round() as u64)
    }

    /// The time from one try's instant to the next one's. It is zero if the instant does not matter.
    pub(crate) fn step(&self, network: &Network<'_>) -> Nanos {
        let has_event = network.plan.in_event.contains(&true);
        Nanos(if has_event { (self.cycle / self.tries as f64).ceil() as u64 } else { 0 })
    }

    /// The instant of the event in the try with this number, out of `tries`.
    pub(crate) fn event(&self, number: u64, tries: u64) -> Instant {
        let whole_cycles = (self.lead.0 as f64 / self.cycle.max(1.0)).ceil();
        Instant(((whole_cycles + number as f64 / tries as f64) * self.cycle).round() as u64)
    }

    /// From when on samples are judged. Earlier ones found the station emptier than it ever is.
    pub(crate) fn settled(&self, event: Instant) -> Instant {
        event - Nanos(self.lead.0 / 2)
    }

    /// By how much a flow's samples are put off against the others'.
    pub(crate) fn offset(&self, network: &Network<'_>, flow: usize) -> Nanos {
        let rate = steady_rate(network.traffic(flow).cadence);
        Nanos(rate.map_or(0.0, |rate| self.offsets[flow] * 1e9 / rate).round() as u64)
    }

    /// When each of a flow's messages falls due in a try.
    pub(crate) fn releases(
        &self,
        network: &Network<'_>,
        flow: usize,
        event: Instant,
    ) -> Vec<Instant> {
        let (cadence, end) = (network.traffic(flow).cadence, event + self.tail);
        match (cadence, steady_rate(cadence)) {
            (_, Some(rate)) => {
                let first = ((event - self.lead).0 as f64 * rate / 1e9).floor() as u64;
                let samples = (first..).map(|number| {
                    Instant(((number as f64 + self.offsets[flow]) * 1e9 / rate).round() as u64)
                });
                samples.take_while(|&sample| sample <= end).collect()
            }
            (Cadence::Samples(_), None) => vec![event],
            (Cadence::Events(repeats), None) if network.plan.in_event[flow] => {
                let retransmissions =
                    repeats.times().take_while(|&time| time <= self.tail).take(32);
                [event].into_iter().chain(retransmissions.map(|time| event + time)).collect()
            }
            (Cadence::Events(_), None) => Vec::new(),
        }
    }
}

/// The rate of a flow that samples often enough to be swept against.
fn steady_rate(cadence: Cadence) -> Option<f64> {
    match cadence {
        Cadence::Samples(rate) if 1e9 / rate <= LONGEST_CYCLE.0 as f64 => Some(rate),
        _ => None,
    }
}

/// The nanoseconds after which flows with these rates sample together again, if that is soon.
fn common_cycle(rates: &[f64]) -> Option<f64> {
    fn greatest_common_divisor(one: u64, other: u64) -> u64 {
        if other == 0 { one } else { greatest_common_divisor(other, one % other) }
    }
    let whole_rates = rates.iter().map(|rate| (rate.fract() == 0.0).then_some(*rate as u64));
    let divisor =
        whole_rates.collect::<Option<Vec<_>>>()?.into_iter().reduce(greatest_common_divisor)?;
    Some(1e9 / divisor as f64).filter(|&cycle| cycle <= LONGEST_CYCLE.0 as f64)
}

/// How long a server needs to work off the event's first frames, beside its load at rest.
pub(crate) fn draining_time(server: &Server) -> Nanos {
    let spare = 1.0 - server.load();
    if spare > 0.0 { Nanos((server.burst.0 as f64 / spare) as u64) } else { Nanos::MAX }
}

/// How long after the event the slowest path can still become slower.
///
/// Each wave of retransmissions adds to a backlog for as long as the gap before it is shorter than
/// the draining time. The gaps double, so the last such wave comes within twice that time.
fn settling_time(network: &Network<'_>) -> Nanos {
    let deadline = network.plan.deadline;
    let of_server = |server: &Server| match draining_time(server) {
        // Its paths miss the deadline in any case.
        _ if server.load() > 1.0 || server.burst > deadline => {
            (deadline + deadline).min(LONGEST_CYCLE)
        }
        draining => draining + draining + draining,
    };
    let of_path = |&last: &usize| {
        let servers =
            network.way_to(last).into_iter().map(|hop| &network.servers[network.hops[hop].server]);
        servers.map(of_server).fold(Nanos(0), |sum, time| sum + time)
    };
    network.last_hops.iter().flatten().map(of_path).max().unwrap_or_default()
}

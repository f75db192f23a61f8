//! The longest that signing or verifying may take, for every path to be in time.

use triptime_measure::{Nanos, Work};
use triptime_plugin::Value;
use triptime_results::{Cause, DeadlineOutcome, Found, Tender};
use triptime_scenario::StationPlan;

use crate::network::{Network, Task};
use crate::sweep::Sweep;

/// The shortest time above none that is tried.
const LEAST_TIME: Nanos = Nanos(100);
/// A search ends when the least time that failed is this close above the longest that held.
const RESOLUTION: f64 = 1.01;

/// What a search has found.
pub(crate) struct Search {
    work: Work,
    holds: Option<Nanos>,
    fails: Nanos,
    /// A subscription that is not in time with that, unless none is concerned.
    limiting: Option<usize>,
}

/// Bisects the time. A longer one makes no path quicker.
pub(crate) fn search(plan: &StationPlan, work: Work) -> Result<Search, String> {
    let mut search = Search { work, holds: None, fails: Nanos(0), limiting: None };
    search.limiting = first_failure(plan, work, Nanos(0))?;
    if search.limiting.is_some() {
        return Ok(search);
    }
    let (mut holds, beyond_deadline) = (Nanos(0), plan.deadline + Nanos(1));
    search.limiting = first_failure(plan, work, beyond_deadline)?;
    if search.limiting.is_none() {
        return Err(format!("no path depends on how long it takes this relay to {}", work.name()));
    }
    search.fails = beyond_deadline;
    while search.fails.0 as f64 > holds.max(LEAST_TIME).0 as f64 * RESOLUTION {
        let middle = three_digits((holds.max(LEAST_TIME).0 as f64 * search.fails.0 as f64).sqrt());
        if middle <= holds {
            break;
        }
        match first_failure(plan, work, middle)? {
            None => holds = middle,
            limiting => (search.fails, search.limiting) = (middle, limiting),
        }
    }
    Ok(Search { holds: Some(holds), ..search })
}

/// A time rounded down, so that a tender can state it exactly.
fn three_digits(nanos: f64) -> Nanos {
    let unit = 10u64.pow((nanos as u64).max(1).ilog10().saturating_sub(2));
    Nanos(nanos as u64 / unit * unit)
}

/// The IED of a subscription that does this work for it.
fn ied_of(plan: &StationPlan, subscription: usize, work: Work) -> usize {
    let subscription = plan.subscriptions[subscription];
    if work == Work::Verify {
        subscription.subscriber
    } else {
        plan.station.flows[subscription.flow].publisher
    }
}

/// A subscription that is not surely in time if the work takes so long. All the paths of an IED
/// count, since it signs and verifies on one processor.
fn first_failure(plan: &StationPlan, work: Work, time: Nanos) -> Result<Option<usize>, String> {
    let network = Network::new(plan, Some(time))?;
    let is_concerned = |&subscription: &usize| {
        let ends = [Work::Protect, Work::Verify].map(|side| ied_of(plan, subscription, side));
        network.last_hops[subscription].is_some()
            && ends.iter().any(|&ied| plan.is_searched(ied, work))
    };
    let concerned = Vec::from_iter((0..plan.subscriptions.len()).filter(is_concerned));
    let failure = |sweep: &Sweep| {
        let failing = concerned
            .iter()
            .copied()
            .filter(|&path| sweep.outcome(&network, path) != DeadlineOutcome::Met);
        // The IED that has the most to do sets the limit.
        failing.max_by_key(|&path| {
            (
                network.overload(path).is_some(),
                sweep.paths[path].times.max(),
                busy_time(&network, path, work),
            )
        })
    };
    Ok(failure(&Sweep::of(&network, |sweep| failure(sweep).is_some())?))
}

/// What the IED that does this work for a subscription needs of the deadline.
fn busy_time(network: &Network<'_>, subscription: usize, work: Work) -> Nanos {
    let way = network.last_hops[subscription].map(|last| network.way_to(last)).unwrap_or_default();
    let hop = if work == Work::Verify { way.last() } else { way.first() };
    hop.map_or(Nanos(0), |&hop| {
        let server = &network.servers[network.hops[hop].server];
        server.burst + Nanos((server.load() * network.plan.deadline.0 as f64) as u64)
    })
}

impl Search {
    /// The time with which the results are predicted.
    pub(crate) fn time_to_show(&self) -> Nanos {
        self.holds.unwrap_or_default()
    }

    pub(crate) fn found(&self) -> Found {
        let number = |time: Nanos| Value::Integer(time.0.cast_signed());
        Found {
            key: self.work.name().into(),
            holds: self.holds.map(number),
            fails: Some(number(self.fails)),
            bottleneck: self.holds.map(|_| Cause::Processor),
            repeated: 0,
            trials: Vec::new(),
        }
    }

    pub(crate) fn tender(&self, network: &Network<'_>) -> Tender {
        let plan = network.plan;
        let ied =
            plan.relay.or(self.limiting.map(|path| ied_of(plan, path, self.work))).unwrap_or(0);
        let (task, of_stack, processor) = match self.work {
            Work::Verify => (Task::Verify, Work::Receive, &plan.ieds[ied].receiving),
            _ => (Task::Sign, Work::Send, &plan.ieds[ied].sending),
        };
        let is_its_own =
            |server: usize| network.servers[server].place == crate::network::Place::Processor(ied);
        let hops = network.hops.iter().filter(|hop| hop.task == task && is_its_own(hop.server));
        let flows = Vec::from_iter(hops.map(|hop| hop.flow));
        let named = processor.as_ref().filter(|processor| processor.is_named);
        Tender {
            work: self.work,
            ied: plan.station.ieds[ied].name.clone(),
            is_for_all: plan.relay.is_none(),
            time_ns: self.holds,
            stack_ns: named.and_then(|processor| processor.of_messages.time_of(of_stack)),
            frame_bytes: flows.iter().flat_map(|&flow| network.frames(flow)).max().unwrap_or(0),
            frames_per_s: flows
                .iter()
                .map(|&flow| network.traffic(flow).cadence.rate_at_rest())
                .sum(),
            frames_in_event: flows.iter().filter(|&&flow| plan.in_event[flow]).count(),
        }
    }
}

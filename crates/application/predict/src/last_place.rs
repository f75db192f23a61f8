//! A try again, with one flow's frames last among all that come to a server at the same instant.
//!
//! Which of several simultaneous frames goes first is chance, so each path gets its own worst order.
//! The switches form a tree, and a frame that has left a path never comes back to it. So only the
//! servers on the flow's own way are played again, and all other frames come as they did in the try.

use std::ops::Range;

use triptime_measure::{Instant, Nanos};
use triptime_plugin::station::Cadence;
use triptime_results::Split;

use crate::burst::{Burst, Service, Turn, Visit};
use crate::network::{Network, Task};
use crate::window::Window;

/// A changed order moves no frame by as much as this.
const REACH: Nanos = Nanos::micros(500);

/// One flow in one try.
pub(crate) struct Follower<'a> {
    network: &'a Network<'a>,
    burst: &'a Burst,
    flow: usize,
    /// The flow's messages that are held to the deadline.
    judged: Range<u32>,
    /// Frames that come to a server after this are left out, since they cannot delay those.
    horizon: Instant,
}

/// Each subscription's slowest message in a try. It has none if one of its messages was lost.
pub(crate) type Slowest = Vec<(usize, Option<Split>)>;

/// The slowest message of each subscription in one try.
pub(crate) fn slowest(network: &Network<'_>, window: &Window, burst: &Burst) -> Slowest {
    let ends = (0..network.servers.len())
        .filter_map(|server| burst.event_done_at(network, server, Task::Verify));
    let longest_trip = burst.event.until(ends.max().unwrap_or(burst.event));
    let mut all = Slowest::new();
    for &first in network
        .first_hops
        .iter()
        .flatten()
        .filter(|&&first| network.hops[first].leads_to_subscriber)
    {
        let mut follower = Follower::new(network, window, burst, network.hops[first].flow);
        if follower.judged.is_empty() {
            continue;
        }
        let (blank, so_far) = (vec![Some(Split::default()); follower.judged.len()], all.len());
        if network.plan.in_event[follower.flow] {
            follower.horizon = burst.event + longest_trip + REACH + REACH;
        }
        if !follower.follow(first, None, &blank, &mut all) {
            all.truncate(so_far);
            follower.horizon = Instant::NEVER;
            follower.follow(first, None, &blank, &mut all);
        }
    }
    all
}

impl<'a> Follower<'a> {
    pub(crate) fn new(
        network: &'a Network<'a>,
        window: &Window,
        burst: &'a Burst,
        flow: usize,
    ) -> Self {
        let releases = &burst.releases[flow];
        let judged = match network.traffic(flow).cadence {
            Cadence::Events(_) => 0..releases.len().min(1),
            Cadence::Samples(_) => {
                releases.partition_point(|&due| due < window.settled(burst.event))..releases.len()
            }
        };
        Self {
            network,
            burst,
            flow,
            judged: judged.start as u32..judged.end as u32,
            horizon: Instant::NEVER,
        }
    }

    /// The frames that come to a hop's server.
    pub(crate) fn visits(&self, hop: usize) -> &'a [Visit] {
        let all = &self.burst.visits[self.network.hops[hop].server];
        &all[..all.partition_point(|visit| visit.turn.arrival <= self.horizon)]
    }

    /// Whether a visit is one of this flow's at this hop, with a message that is judged.
    pub(crate) fn is_judged(&self, visit: &Visit, hop: usize) -> bool {
        visit.hop as usize == hop && self.judged.contains(&visit.message)
    }

    /// Follows the judged messages through a hop and all that come after it. `so_far` has each one's
    /// time up to here. Returns false if the horizon has proved too near.
    fn follow(
        &self,
        hop: usize,
        upstream: Option<&[Turn]>,
        so_far: &[Option<Split>],
        found: &mut Slowest,
    ) -> bool {
        let (own, replayed) = (&self.network.hops[hop], self.replay(hop, upstream));
        let mut splits = vec![None; so_far.len()];
        for (place, visit) in
            self.visits(hop).iter().enumerate().filter(|(_, visit)| self.is_judged(visit, hop))
        {
            let Turn { arrival, start, end } =
                replayed.as_ref().map_or(visit.turn, |turns| turns[place]);
            if end == Instant::NEVER {
                continue;
            }
            if self.horizon != Instant::NEVER && start + REACH > self.horizon {
                return false;
            }
            let message = (visit.message - self.judged.start) as usize;
            splits[message] = so_far[message].map(|split| match own.task {
                Task::Sign => Split { signing_ns: end - arrival, ..split },
                Task::Carry => Split {
                    queues_ns: split.queues_ns + (start - arrival),
                    wire_ns: split.wire_ns + own.delay + (end - start),
                    ..split
                },
                Task::Verify => {
                    Split { waiting_ns: start - arrival, verifying_ns: end - start, ..split }
                }
            });
        }
        if let Some(subscription) = own.subscription {
            let delivered = splits.iter().copied().collect::<Option<Vec<_>>>();
            found.push((
                subscription,
                delivered.and_then(|splits| splits.into_iter().max_by_key(Split::total)),
            ));
        }
        let mut further =
            own.next.iter().filter(|&&next| self.network.hops[next].leads_to_subscriber);
        further.all(|&next| self.follow(next, replayed.as_deref(), &splits, found))
    }

    /// The turns of all the [visits](Self::visits) at a hop, unless they are the same as in the try.
    /// `upstream` is that for the hop before.
    pub(crate) fn replay(&self, hop: usize, upstream: Option<&[Turn]>) -> Option<Vec<Turn>> {
        let (hops, visits) = (&self.network.hops, self.visits(hop));
        let is_own = |visit: &Visit| visit.hop as usize == hop;
        let goes_before_its_peer =
            |pair: &[Visit]| is_own(&pair[0]) && pair[0].turn.arrival == pair[1].turn.arrival;
        if upstream.is_none() && !visits.windows(2).any(goes_before_its_peer) {
            return None;
        }

        let server_before = |hop: usize| hops[hop].before.map(|before| hops[before].server);
        let mut turns = Vec::from_iter(visits.iter().map(|visit| {
            let changed =
                upstream.filter(|_| server_before(visit.hop as usize) == server_before(hop));
            let arrival = changed
                .map(|turns| turns[visit.came_from as usize].end + hops[visit.hop as usize].delay);
            Turn::waiting_since(arrival.unwrap_or(visit.turn.arrival))
        }));
        let mut order =
            Vec::from_iter((0..).zip(visits).zip(&turns).map(|((place, visit), turn)| {
                let rank =
                    if is_own(visit) { u32::MAX } else { self.burst.ranks[visit.hop as usize] };
                (turn.arrival, rank, place)
            }));
        // They are nearly in order, and this sort makes use of that.
        order.sort();

        let mut service = Service::of(self.network, hops[hop].server);
        let hop_of = |place: u32| &hops[visits[place as usize].hop as usize];
        let mut serve_until = |service: &mut Service, time: Instant| {
            while let Some((place, served)) = service.start_next(time, hop_of) {
                let turn = &mut turns[place as usize];
                (turn.start, turn.end) = (served.start, served.end);
            }
        };
        for (arrival, _, place) in
            order.into_iter().take_while(|&(arrival, ..)| arrival != Instant::NEVER)
        {
            serve_until(&mut service, arrival);
            service.offer(arrival, hop_of(place), place);
        }
        serve_until(&mut service, Instant::NEVER);
        turns.iter().zip(visits).any(|(turn, visit)| *turn != visit.turn).then_some(turns)
    }
}

//! One try: every frame of the station through every server.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use triptime_framing::queue::PriorityQueues;
use triptime_measure::{Instant, Nanos, cooled};

use crate::network::{Hop, Network, Task};
use crate::window::Window;

/// When a frame came to a server, and when it was served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Turn {
    pub(crate) arrival: Instant,
    pub(crate) start: Instant,
    pub(crate) end: Instant,
}

impl Turn {
    /// That of a frame which has not been served, and is lost unless it still will be.
    pub(crate) fn waiting_since(arrival: Instant) -> Self {
        Self { arrival, start: Instant::NEVER, end: Instant::NEVER }
    }

    pub(crate) fn is_served(&self) -> bool {
        self.end != Instant::NEVER
    }
}

/// One frame at one server.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub(crate) hop: u32,
    /// Which of its flow's messages it carries.
    pub(crate) message: u32,
    /// Its place among the visits of the server that it came from.
    pub(crate) came_from: u32,
    pub(crate) turn: Turn,
}

/// The state of one server during a try. It knows each frame by a number of the caller's.
pub(crate) struct Service {
    queues: PriorityQueues<u32>,
    /// When it last finished signing, and verifying.
    last_done: [Option<Instant>; 2],
}

impl Service {
    /// A processor drops nothing, however many frames wait for it.
    pub(crate) fn of(network: &Network<'_>, server: usize) -> Self {
        let limit =
            if network.servers[server].is_processor() { usize::MAX } else { network.plan.queue };
        Self { queues: PriorityQueues::new(limit), last_done: [None; 2] }
    }

    /// Takes a frame, unless its queue is full.
    pub(crate) fn offer(&mut self, arrival: Instant, hop: &Hop, frame: u32) {
        self.queues.offer(arrival, hop.class, frame).ok();
    }

    /// Starts the next frame if its turn comes by then. Returns it, and its time in service.
    pub(crate) fn start_next<'h>(
        &mut self,
        by: Instant,
        hop_of: impl Fn(u32) -> &'h Hop,
    ) -> Option<(u32, Range<Instant>)> {
        let last_done = &mut self.last_done;
        self.queues.start_next(by, |&frame, start| {
            let hop = hop_of(frame);
            if hop.warm == hop.cold {
                return hop.warm;
            }
            let last = &mut last_done[usize::from(hop.task == Task::Verify)];
            let duration =
                cooled(hop.warm, hop.cold, last.map_or(Nanos::MAX, |last| last.until(start)));
            *last = Some(start + duration);
            duration
        })
    }
}

/// Something that happens at a server.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Happening {
    /// It has finished a frame, and takes the next. That goes before a frame that comes just then.
    Free {
        server: u32,
    },
    Arrival {
        rank: u32,
        message: u32,
        hop: u32,
        came_from: u32,
    },
}

/// All that happened in one try.
pub(crate) struct Burst {
    pub(crate) event: Instant,
    /// For each hop: its place among frames that come at the same instant.
    pub(crate) ranks: Vec<u32>,
    /// For each flow: when each of its messages fell due.
    pub(crate) releases: Vec<Vec<Instant>>,
    /// For each server, in the order of arrival.
    pub(crate) visits: Vec<Vec<Visit>>,
}

impl Burst {
    pub(crate) fn play(
        network: &Network<'_>,
        window: &Window,
        event: Instant,
        ranks: Vec<u32>,
    ) -> Self {
        let hops = &network.hops;
        let arrival = |time: Instant, hop: usize, message: u32, came_from: u32| {
            Reverse((
                time,
                Happening::Arrival { rank: ranks[hop], message, hop: hop as u32, came_from },
            ))
        };
        let mut releases = vec![Vec::new(); network.first_hops.len()];
        let mut due = Vec::new();
        for &first in network.first_hops.iter().flatten() {
            let flow = hops[first].flow;
            releases[flow] = window.releases(network, flow, event);
            due.extend(
                (0..).zip(&releases[flow]).map(|(message, &time)| arrival(time, first, message, 0)),
            );
        }
        // The next to fall due is last. The heap stays small, since it has only the frames under way.
        due.sort_unstable();
        let mut under_way = BinaryHeap::new();

        let count = network.servers.len();
        let mut services = Vec::from_iter((0..count).map(|server| Service::of(network, server)));
        let (mut visits, mut is_awaited) = (vec![Vec::<Visit>::new(); count], vec![false; count]);
        while let Some(Reverse((now, happening))) =
            if due.last() > under_way.peek() { due.pop() } else { under_way.pop() }
        {
            let server = match happening {
                Happening::Free { server } => {
                    is_awaited[server as usize] = false;
                    server as usize
                }
                Happening::Arrival { message, hop, came_from, .. } => {
                    let server = hops[hop as usize].server;
                    services[server].offer(now, &hops[hop as usize], visits[server].len() as u32);
                    visits[server].push(Visit {
                        hop,
                        message,
                        came_from,
                        turn: Turn::waiting_since(now),
                    });
                    server
                }
            };
            let (service, own) = (&mut services[server], &mut visits[server]);
            while let Some((place, served)) =
                service.start_next(now, |place| &hops[own[place as usize].hop as usize])
            {
                let visit = &mut own[place as usize];
                visit.turn = Turn { start: served.start, end: served.end, ..visit.turn };
                for &next in &hops[visit.hop as usize].next {
                    under_way.push(arrival(
                        served.end + hops[next].delay,
                        next,
                        visit.message,
                        place,
                    ));
                }
            }
            if let Some(free_at) = service.queues.next_start().filter(|_| !is_awaited[server]) {
                is_awaited[server] = true;
                under_way.push(Reverse((free_at, Happening::Free { server: server as u32 })));
            }
        }
        Self { event, ranks, releases, visits }
    }

    /// When a server finished the last of the event's first frames that it served.
    pub(crate) fn event_done_at(
        &self,
        network: &Network<'_>,
        server: usize,
        task: Task,
    ) -> Option<Instant> {
        let of_event = self.visits[server].iter().filter(|visit| {
            let hop = &network.hops[visit.hop as usize];
            visit.message == 0
                && hop.task == task
                && network.plan.in_event[hop.flow]
                && visit.turn.is_served()
        });
        of_event.map(|visit| visit.turn.end).max()
    }
}

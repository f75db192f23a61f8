//! The publisher of a relay's view. It stands for all the other IEDs, and for the switch ports in
//! front of the relay.
//!
//! A frame enters its port's queues when the prediction says so. It is really sent once its last bit
//! would have left that port. A measured message is one event: every GOOSE flow changes at once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde_json::json;
use triptime_datagram::{Link, Sender};
use triptime_framing::queue::{PriorityQueues, TrafficClass};
use triptime_measure::{Heard, Identity, Instant, Nanos, Stopwatch};
use triptime_plugin::relay_view::ViewedFlow;
use triptime_plugin::station::Cadence;
use triptime_plugin::{
    Challenge, Details, Endpoint, Evidence, Interest, Publisher, Result, Role, Setup, Site,
};

use super::stand_in::{StandIns, buffers};
use crate::seal::{Order, Sealer};
use crate::service::{Message, Publication};
use crate::stages::ENCODE;

/// The frames that can wait in all ports together.
const MOST_WAITING: usize = 4096;
/// A frame is signed ahead of its time only if so much time is then still left before the next step.
const SPARE_TIME: Nanos = Nanos::micros(3);

/// A frame that is on its way to a port's queue. Simultaneous ones go in the order of their flows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Due {
    at: Instant,
    flow: usize,
    /// For Sampled Values, which sample of the block it is. For GOOSE, which event of the block.
    number: u64,
    /// Which retransmission it is. It is 0 for a new message.
    repeat: usize,
    /// Whether it is a sample that an event has put off already.
    was_held_up: bool,
}

/// One flow's sender.
struct Source {
    flow: ViewedFlow,
    publication: Box<dyn Publication>,
    /// How long after an event's first frame each of the retransmissions follows that are played.
    repeats: Vec<Nanos>,
    /// The `number` and the `repeat` of the last frame that it has handed to a port.
    last: Option<(u64, usize)>,
    /// Its next frame, if that has been signed beforehand, and whether it is a new message.
    ready: Option<(Vec<u8>, bool)>,
}

/// A switch port in front of the relay.
struct Port {
    /// Each frame with its time on the line.
    queues: PriorityQueues<(Vec<u8>, Nanos)>,
    /// The frame that has the line, and when it is through.
    on_line: Option<(Instant, Vec<u8>)>,
}

impl Port {
    fn start_next(&mut self, time: Instant) {
        if self.on_line.is_none() {
            let started = self.queues.start_next(time, |&(_, line_time), _| line_time);
            self.on_line = started.map(|((frame, _), turn)| (turn.end, frame));
        }
    }
}

pub(super) struct Player {
    link: Link,
    sealer: Sealer,
    sources: Vec<Source>,
    ports: Vec<Port>,
    due: BinaryHeap<Reverse<Due>>,
    spare_buffers: Vec<Vec<u8>>,
    /// The sources whose next frame has not been signed yet.
    unready: Vec<usize>,
    /// How long the last frame took to make.
    signing: Nanos,
    /// Follows the first timed flow, to give each event its identity and to make forgeries.
    leader: Box<dyn Publication>,
    cycle: Nanos,
    /// When the merging units took the block's first sample.
    origin: Option<Instant>,
    events: u64,
    /// The last event's phase, and how long after the origin its cycle began.
    last_event: Option<(Nanos, Nanos)>,
    frames_sent: u64,
    port_drops: u64,
}

impl Player {
    pub(super) fn open(stand_ins: &StandIns<'_>, setup: &Setup, site: &mut Site) -> Result<Self> {
        let view = stand_ins.view;
        let source = |(place, flow): (usize, &ViewedFlow)| Source {
            flow: flow.clone(),
            publication: stand_ins.publication(place, setup.stream),
            repeats: match flow.cadence {
                Cadence::Events(repeats) => {
                    repeats.times().take_while(|&time| time < view.repeats_for).take(32).collect()
                }
                Cadence::Samples(_) => Vec::new(),
            },
            last: None,
            ready: None,
        };
        let port = |_| Port { queues: PriorityQueues::reserved(view.queue), on_line: None };
        Ok(Self {
            link: Link::open(&stand_ins.shared().addressing, Role::Publisher, site)?,
            sealer: Sealer::new(stand_ins.shared(), &setup.credentials)?,
            sources: view.flows.iter().enumerate().map(source).collect(),
            ports: (0..view.ports).map(port).collect(),
            due: BinaryHeap::with_capacity(8 * view.flows.len()),
            spare_buffers: buffers(MOST_WAITING + view.flows.len()),
            unready: Vec::with_capacity(view.flows.len()),
            signing: Nanos(0),
            leader: stand_ins.publication(stand_ins.first_timed, setup.stream),
            cycle: view.cycle,
            origin: None,
            events: 0,
            last_event: None,
            frames_sent: 0,
            port_drops: 0,
        })
    }

    /// When the merging units began to sample. They do so at the block's first step.
    fn origin(&mut self, now: Instant) -> Instant {
        if self.origin.is_none() {
            self.origin = Some(now);
            (0..self.sources.len()).for_each(|flow| self.schedule_sample(flow, 0));
        }
        self.origin.unwrap_or(now)
    }

    fn schedule_sample(&mut self, flow: usize, number: u64) {
        let ViewedFlow { cadence, delays, .. } = &self.sources[flow].flow;
        if let (Cadence::Samples(rate), Some(origin)) = (cadence, self.origin) {
            let at = origin + Nanos((number as f64 * 1e9 / rate).round() as u64) + delays[0];
            self.due.push(Reverse(Due { at, flow, number, repeat: 0, was_held_up: false }));
        }
    }

    /// By how much the last event puts a sample off on its way, if it does.
    fn hold_up(&self, flow: usize, number: u64) -> Option<Nanos> {
        let (ViewedFlow { cadence, held_up, .. }, (phase, cycle_began)) =
            (&self.sources[flow].flow, self.last_event?);
        let first_of_cycle = (cycle_began.0 as f64 * cadence.rate_at_rest() / 1e9).round() as i64;
        let samples = self.for_phase(held_up, phase)?;
        samples
            .iter()
            .find(|&&(sample, _)| sample == number as i64 - first_of_cycle)
            .map(|&(_, extra)| extra)
    }

    /// Of entries for equal parts of the cycle, the one for this phase.
    fn for_phase<'e, T>(&self, entries: &'e [T], phase: Nanos) -> Option<&'e T> {
        entries
            .get((u128::from(phase.0) * entries.len() as u128 / u128::from(self.cycle.0)) as usize)
    }

    /// The time of the next step, and the port whose frame is through by then, if the step is that.
    fn next_step(&self) -> Option<(Instant, Option<usize>)> {
        let through = self
            .ports
            .iter()
            .enumerate()
            .filter_map(|(index, port)| Some((port.on_line.as_ref()?.0, Some(index))));
        let arriving = self.due.peek().map(|Reverse(due)| (due.at, None));
        // Of equal times the first is taken, so a port is free before the next frame comes to it.
        through.chain(arriving).min_by_key(|&(time, _)| time)
    }

    /// Makes a source's next frame. There is none if every buffer is in a queue.
    fn make(
        &mut self,
        flow: usize,
        is_new: bool,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Vec<u8>>> {
        watch.enter(ENCODE);
        let (began, publication) = (watch.last(), &mut self.sources[flow].publication);
        if is_new {
            publication.advance(watch)
        } else {
            publication.repeat()
        }
        let Some(mut frame) = self.spare_buffers.pop() else { return Ok(None) };
        self.link.begin(&mut frame, Sender::Own);
        let order = Order {
            publication: &**publication,
            frame: 0,
            sender: Sender::Background,
            forgery: None,
        };
        self.sealer.seal(&mut frame, order, watch)?;
        watch.pause();
        self.signing = began.until(watch.last());
        Ok(Some(frame))
    }

    /// Signs the frame that a source is expected to send next.
    fn sign_ahead(&mut self, flow: usize, watch: &mut Stopwatch<'_>) -> Result<()> {
        let Source { last, repeats, .. } = &self.sources[flow];
        let is_new = last.is_none_or(|(_, repeat)| repeat == repeats.len());
        self.sources[flow].ready = self.make(flow, is_new, watch)?.map(|frame| (frame, is_new));
        Ok(())
    }

    /// Hands a frame to its port, and schedules the one that follows it.
    fn arrive(&mut self, due: Due, watch: &mut Stopwatch<'_>) -> Result<()> {
        let Due { at, flow, number, repeat, was_held_up } = due;
        if !was_held_up {
            self.schedule_sample(flow, number + 1);
            if let Some(extra) = self.hold_up(flow, number) {
                self.due.push(Reverse(Due { at: at + extra, was_held_up: true, ..due }));
                return Ok(());
            }
        }
        let source = &mut self.sources[flow];
        let is_new = repeat == 0;
        // A new event ends the retransmissions of the last.
        if !is_new && source.last.is_some_and(|(last_number, _)| last_number != number) {
            return Ok(());
        }
        source.last = Some((number, repeat));
        if let Some(&since_event) = source.repeats.get(repeat) {
            let so_far = repeat.checked_sub(1).map_or(Nanos(0), |earlier| source.repeats[earlier]);
            self.due.push(Reverse(Due {
                at: at + (since_event - so_far),
                repeat: repeat + 1,
                ..due
            }));
        }
        let (crossing, ready) = (source.flow.crossing, source.ready.take());
        self.unready.extend(ready.is_some().then_some(flow));

        let frame = match ready {
            Some((frame, was_new)) if was_new == is_new => Some(frame),
            unfit => {
                self.spare_buffers.extend(unfit.map(|(frame, _)| frame));
                self.make(flow, is_new, watch)?
            }
        };
        match (frame, crossing) {
            (None, _) => self.port_drops += 1,
            // It only tells the relay that it is time to sign one of its own.
            (Some(frame), None) => self.send(frame)?,
            (Some(frame), Some(crossing)) => {
                let (port, class) =
                    (&mut self.ports[crossing.port], TrafficClass::of_priority(crossing.priority));
                if let Err((frame, _)) = port.queues.offer(at, class, (frame, crossing.line_time)) {
                    self.spare_buffers.push(frame);
                    self.port_drops += 1;
                }
                port.start_next(at);
            }
        }
        Ok(())
    }

    fn send(&mut self, frame: Vec<u8>) -> Result<()> {
        self.link.send(&frame, Sender::Own)?;
        self.spare_buffers.push(frame);
        self.frames_sent += 1;
        Ok(())
    }
}

impl Endpoint for Player {
    fn resume(&mut self, _: bool) -> Result<()> {
        let Self { sources, ports, spare_buffers, .. } = self;
        for port in ports {
            port.queues.clear(|(frame, _)| spare_buffers.push(frame));
            spare_buffers.extend(port.on_line.take().map(|(_, frame)| frame));
        }
        for source in sources {
            spare_buffers.extend(source.ready.take().map(|(frame, _)| frame));
            source.last = None;
            if matches!(source.flow.cadence, Cadence::Events(_)) {
                source.publication.continue_from(self.leader.identity(Message::Current));
            }
        }
        self.due.clear();
        self.unready.clear();
        self.unready.extend(0..self.sources.len());
        (self.origin, self.events, self.last_event) = (None, 0, None);
        self.link.resume()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        let now = watch.last();
        self.origin(now);
        match self.next_step() {
            Some((time, Some(index))) if time <= now => {
                watch.pause();
                let through = self.ports[index].on_line.take();
                self.ports[index].start_next(time);
                through.map(|(_, frame)| self.send(frame)).transpose()?;
            }
            Some((time, None)) if time <= now => {
                watch.pause();
                self.due.pop().map(|Reverse(due)| self.arrive(due, watch)).transpose()?;
            }
            Some((time, _)) if time < now + self.signing + SPARE_TIME => {}
            _ if self.spare_buffers.is_empty() => {}
            _ => drop(self.unready.pop().map(|flow| self.sign_ahead(flow, watch)).transpose()?),
        }
        Ok(None)
    }

    fn interest(&self) -> Interest<'_> {
        Interest { readable: None, timer: self.next_step().map(|(time, _)| time) }
    }

    fn park(&mut self) -> Result<u64> {
        self.link.park()
    }

    fn evidence(&self) -> Evidence {
        let counts = [
            ("flows", self.sources.len() as u64),
            ("frames", self.frames_sent),
            ("port_drops", self.port_drops),
        ];
        Details::from_iter(counts.map(|(name, count)| (name.into(), json!(count)))).into()
    }
}

impl Publisher for Player {
    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        let now = watch.last();
        let since_origin = self.origin(now).until(now);
        let phase = Nanos(since_origin.0 % self.cycle.0);
        self.last_event = Some((phase, since_origin - phase));
        for (flow, source) in self.sources.iter().enumerate() {
            if let ViewedFlow { cadence: Cadence::Events(_), delays, .. } = &source.flow {
                let at = now + self.for_phase(delays, phase).copied().unwrap_or_default();
                self.due.push(Reverse(Due {
                    at,
                    flow,
                    number: self.events,
                    repeat: 0,
                    was_held_up: false,
                }));
            }
        }
        self.events += 1;
        self.leader.advance(watch);
        Ok(self.leader.identity(Message::Current))
    }

    fn challenge(&mut self, challenge: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        let mut forged = Vec::new();
        self.link.begin(&mut forged, Sender::Own);
        let order = Order {
            publication: &*self.leader,
            frame: 0,
            sender: Sender::Background,
            forgery: Some(challenge),
        };
        self.sealer.seal(&mut forged, order, watch)?;
        self.link.send(&forged, Sender::Own)?;
        Ok(self.leader.identity(Message::Next))
    }
}

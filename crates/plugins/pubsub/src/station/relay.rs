//! The subscriber of a relay's view. Its one thread verifies every frame that the relay subscribes
//! to, and signs every frame that the relay publishes.

use triptime_datagram::{Arrival, Body, Link, Sender};
use triptime_framing::ethernet::Frame;
use triptime_framing::queue::{PriorityQueues, TrafficClass};
use triptime_measure::{Heard, Identity, Instant, Nanos, Refusal, Stopwatch, Work};
use triptime_plugin::relay_view::{Duty, ViewedFlow};
use triptime_plugin::station::Cadence;
use triptime_plugin::{Endpoint, Evidence, Interest, Result, Role, Setup, Site};
use triptime_wire::envelope::Envelope;

use super::stand_in::{StandIns, buffers, place_of};
use crate::keys::packet_buffer;
use crate::open::{Opener, find_pdu};
use crate::seal::{Order, Sealer};
use crate::service::{Direction, Publication, Subscription};
use crate::stages::{DECODE, ENCODE, VERIFY};

/// The frames that can wait for the processor. Further ones stay in the socket.
const MOST_WAITING: usize = 4096;
/// So many events can be arriving at once.
const OPEN_EVENTS: usize = 16;

/// What the relay does when a flow's frame comes.
enum Job {
    Verify(Box<dyn Subscription>),
    Sign(Box<dyn Publication>),
}

struct Task {
    job: Job,
    class: TrafficClass,
    pdu_bytes: usize,
    is_timed: bool,
}

/// An event whose frames are arriving.
#[derive(Clone, Copy)]
struct Arriving {
    identity: Identity,
    frames: usize,
    recovered: bool,
}

impl Arriving {
    fn of(identity: Identity) -> Self {
        Self { identity, frames: 0, recovered: false }
    }
}

pub(super) struct Relay {
    link: Link,
    opener: Opener,
    sealer: Sealer,
    /// One for each flow of the view. A flow that is only flooded to the relay has none.
    tasks: Vec<Option<Task>>,
    /// Each frame with its flow.
    waiting: PriorityQueues<(usize, Vec<u8>)>,
    spare_buffers: Vec<Vec<u8>>,
    own_frame: Vec<u8>,
    frames_in_an_event: usize,
    arriving: [Arriving; OPEN_EVENTS],
}

impl Relay {
    pub(super) fn open(stand_ins: &StandIns<'_>, setup: &Setup, site: &mut Site) -> Result<Self> {
        let view = stand_ins.view;
        let task = |(place, flow): (usize, &ViewedFlow)| {
            let job = match flow.duty {
                Duty::Verify => Job::Verify(
                    stand_ins.streams[place].content.subscription(setup.stream, Direction::Out),
                ),
                Duty::Sign => Job::Sign(stand_ins.publication(place, setup.stream)),
                Duty::Ignore => return None,
            };
            let goes_first = view.goose_first && matches!(flow.cadence, Cadence::Events(_));
            let class = TrafficClass::of_work(goes_first);
            Some(Task { job, class, pdu_bytes: flow.pdu_bytes, is_timed: flow.is_timed() })
        };
        Ok(Self {
            link: Link::open(&stand_ins.shared().addressing, Role::Subscriber, site)?,
            opener: Opener::new(stand_ins.shared(), &setup.credentials)?,
            sealer: Sealer::new(stand_ins.shared(), &setup.credentials)?,
            tasks: view.flows.iter().enumerate().map(task).collect(),
            waiting: PriorityQueues::reserved(MOST_WAITING),
            spare_buffers: buffers(MOST_WAITING),
            own_frame: packet_buffer(),
            frames_in_an_event: view.flows.iter().filter(|flow| flow.is_timed()).count(),
            arriving: [Arriving::of(Identity(0)); OPEN_EVENTS],
        })
    }

    /// Moves the frames that have come into the processor's queues.
    fn take_in(&mut self, watch: &mut Stopwatch<'_>) -> Result<()> {
        let Self { link, tasks, waiting, spare_buffers, .. } = self;
        let mut enqueue = |arrival: Arrival<'_>, buffers: &mut Vec<Vec<u8>>| {
            let Body::Frame(frame) = arrival.body else { return None };
            let (service, appid) = Envelope::stream_of(frame.body)?;
            let place = place_of(service, appid)?;
            let class = tasks.get(place)?.as_ref()?.class;
            let mut buffer = buffers.pop()?;
            buffer.clear();
            frame.encode(&mut buffer);
            // The queues only give the order. The thread's real work takes the time.
            waiting.offer(Instant::ORIGIN, class, (place, buffer)).ok()
        };
        while !spare_buffers.is_empty()
            && link.receive(watch, |arrival, _| enqueue(arrival, spare_buffers))?.is_some()
        {
        }
        Ok(())
    }

    /// Does what one frame asks for. Taking frames in has taken `taking_in` of the stack's time.
    fn work(
        &mut self,
        place: usize,
        frame: &[u8],
        taking_in: Nanos,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Heard> {
        let Some(Task { job, pdu_bytes, is_timed, .. }) = &mut self.tasks[place] else {
            return Ok(Heard::Other);
        };
        let subscription = match job {
            Job::Verify(subscription) => subscription,
            Job::Sign(publication) => {
                watch.enter(ENCODE);
                publication.advance(watch);
                self.link.begin(&mut self.own_frame, Sender::Own);
                let order = Order {
                    publication: &**publication,
                    frame: 0,
                    sender: Sender::Own,
                    forgery: None,
                };
                self.sealer.seal(&mut self.own_frame, order, watch)?;
                return Ok(Heard::Other);
            }
        };

        let Some(mut body) = Frame::decode(frame).map(Body::Frame) else { return Ok(Heard::Other) };
        let verified = self.opener.verify(&mut body);
        watch.charge(Work::Verify.on(*pdu_bytes));
        watch.enter(DECODE);
        let found = find_pdu(&body, |_| true).and_then(|found| found.ok_or(Refusal::Malformed));
        let accepted =
            verified.and(found).and_then(|(label, pdu)| subscription.accept(label, pdu, watch));
        watch.charge_rest(Work::Receive.on(*pdu_bytes), taking_in);

        Ok(match accepted {
            Ok(Some(Heard::Delivered { identity, recovered })) if *is_timed => {
                self.count(identity, recovered)
            }
            Ok(_) => Heard::Other,
            Err(cause) => {
                let claimed =
                    found.ok().filter(|_| *is_timed).and_then(|(_, pdu)| subscription.claim(pdu));
                Heard::Refused { identity: claimed, cause }
            }
        })
    }

    /// Counts one frame of an event. The event has arrived with its last.
    fn count(&mut self, identity: Identity, recovered: bool) -> Heard {
        let event = &mut self.arriving[identity.0 as usize % OPEN_EVENTS];
        if event.identity != identity {
            *event = Arriving::of(identity);
        }
        event.frames += 1;
        event.recovered |= recovered;
        if event.frames == self.frames_in_an_event {
            Heard::Delivered { identity, recovered: event.recovered }
        } else {
            Heard::Part { is_first: event.frames == 1 }
        }
    }
}

impl Endpoint for Relay {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.waiting.clear(|(_, buffer)| self.spare_buffers.push(buffer));
        for task in self.tasks.iter_mut().flatten() {
            if let Job::Verify(subscription) = &mut task.job {
                subscription.resume();
            }
        }
        self.link.resume()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        let began = watch.last();
        self.take_in(watch)?;
        let Some((place, frame)) = self.waiting.take_most_urgent() else { return Ok(None) };
        watch.enter(VERIFY);
        let heard = self.work(place, &frame, began.until(watch.last()), watch);
        self.spare_buffers.push(frame);
        heard.map(Some)
    }

    fn interest(&self) -> Interest<'_> {
        Interest { readable: Some(self.link.readable()), timer: None }
    }

    fn park(&mut self) -> Result<u64> {
        self.link.park()
    }

    fn evidence(&self) -> Evidence {
        self.opener.evidence().into()
    }
}

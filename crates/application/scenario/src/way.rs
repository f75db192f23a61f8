//! What a cell's traffic will meet on the way to one subscriber, as far as its keys say.

use triptime_measure::{Nanos, Spacing};
use triptime_plugin::keys::{PATTERN, Pattern, SPACING};
use triptime_plugin::{
    BitRate, ElementPlan, Encapsulation, FRAMING, Packet, Params, Repeats, Tail, TransportPlan,
};

use crate::Subscriber;

/// The longest untagged frame, which stands in for frames of an unknown size.
const FULL_FRAME: usize = 1514;

/// A handshake, whose size is not known, counts as one frame of this length.
const SHORT_FRAME: usize = 200;

/// The way from a cell's publisher to one subscriber. Its figures are for the part between a
/// tunnel's ends, where the frames are longest and any emulated line is.
#[derive(Clone, Debug)]
pub struct Way {
    /// The least time for which it holds a frame on purpose, one way.
    pub delay: Nanos,
    /// The most that it adds to that by chance, apart from its tail.
    pub jitter: Nanos,
    /// If a few frames take far longer than that.
    pub tail: Option<Tail>,
    /// The share of frames that it drops by chance.
    pub loss: f64,
    /// The rate of its emulated line in the direction that limits its messages, if it has one.
    pub line_rate: Option<BitRate>,
    /// That of the slower direction.
    slowest_rate: Option<BitRate>,
    /// How many frames may wait for a line.
    queue: usize,
    /// The length of each of a message's frames.
    frames: Vec<usize>,
    repeats: Option<Repeats>,
    spacing: Spacing,
    /// What the flows that follow the cell's rate take of a line, each time that they send.
    bits_of_one_sending: f64,
    /// The bits a second of the flows that have a rate of their own.
    background_bits: f64,
    longest_frame: usize,
}

impl Way {
    /// `params` are the resolved keys of a cell with this profile.
    pub(crate) fn new(params: &Params, transport: &TransportPlan, subscriber: &Subscriber) -> Self {
        let elements = subscriber.path.iter().filter(|hop| hop.position == 0);
        let element_plans: Vec<&ElementPlan> = elements.map(|hop| &hop.plan).collect();
        // On a named host, an end stands behind an interface with the tunnel's own MTU.
        let tunnel =
            element_plans.iter().find_map(|plan| plan.encapsulation).map(|tunnel| Encapsulation {
                mtu_is_known: tunnel.mtu_is_known || subscriber.host.is_some(),
                ..tunnel
            });
        let overhead: usize = element_plans.iter().map(|plan| plan.frame_overhead).sum();
        let frames_of = |packet: Packet| packet.frames(tunnel, overhead);
        let all_frames = transport.flows.iter().flat_map(|flow| frames_of(flow.packet));
        let (mut bits_of_one_sending, mut background_bits) = (0.0, 0.0);
        for flow in &transport.flows {
            let bits = bits(&frames_of(flow.packet));
            match flow.timing.own_rate() {
                Some(rate) => background_bits += bits * rate,
                None => bits_of_one_sending += bits,
            }
        }
        if transport.flows.is_empty() {
            bits_of_one_sending = bits(&vec![SHORT_FRAME; 1 + transport.extra_clients]);
        }
        let line =
            element_plans.iter().find(|plan| plan.line_rate.or(plan.line_rate_back).is_some());
        let [forward, back] = line.map_or([None; 2], |line| [line.line_rate, line.line_rate_back]);
        let slowest_rate = forward.into_iter().chain(back).min_by_key(|rate| rate.0);
        let line_rate = match params.find(&PATTERN) {
            Some(Pattern::RoundTrip) if transport.has_short_requests => back,
            Some(Pattern::RoundTrip | Pattern::Handshake) => slowest_rate,
            Some(Pattern::OneWay | Pattern::Throughput) | None => forward,
        };
        Self {
            delay: Nanos(element_plans.iter().map(|plan| plan.delay.0).sum()),
            jitter: Nanos(element_plans.iter().map(|plan| plan.jitter.0).sum()),
            loss: element_plans.iter().map(|plan| plan.loss).sum(),
            tail: element_plans.iter().find_map(|plan| plan.tail),
            line_rate,
            slowest_rate,
            queue: line.map_or(0, |line| line.queue),
            repeats: transport.repeats(),
            spacing: params.find(&SPACING).unwrap_or(Spacing::Periodic),
            bits_of_one_sending,
            background_bits,
            longest_frame: all_frames
                .max()
                .filter(|_| !transport.has_connection())
                .unwrap_or(FULL_FRAME + overhead),
            frames: transport.message().flat_map(frames_of).collect(),
        }
    }

    /// The most octets that one message takes, without Ethernet's preamble, check sequence and gap.
    pub fn octets(&self) -> Option<usize> {
        (!self.frames.is_empty()).then(|| self.frames.iter().sum())
    }

    /// The longest for which it holds a frame, one way, apart from its line.
    pub fn longest_delay(&self) -> Nanos {
        self.delay + self.jitter + self.tail.map_or(Nanos(0), |tail| tail.longest)
    }

    /// The messages a second up to which next to none waits behind a slow one.
    pub fn unhindered_rate(&self) -> f64 {
        self.tail.map_or(f64::INFINITY, |tail| 1e9 / tail.least_gap.0 as f64)
    }

    /// How many frames a message has.
    pub fn frame_count(&self) -> usize {
        self.frames.len().max(1)
    }

    /// The bits a second that a line is offered at `rate` messages a second. They include framing,
    /// retransmissions and background load.
    pub fn bits_per_second(&self, rate: f64) -> Option<f64> {
        let own = self.bits_of_one_sending * rate * self.sendings(rate);
        self.octets().map(|_| own + self.background_bits)
    }

    /// What `rate` messages a second offer its line, as a share of what that can carry.
    pub fn line_load(&self, rate: f64) -> Option<f64> {
        Some(self.bits_per_second(rate)? / self.line_rate?.0 as f64)
    }

    /// The messages a second that would fill its line, without retransmissions and background load.
    pub fn line_capacity(&self) -> f64 {
        self.line_rate.map_or(f64::INFINITY, |line| line.0 as f64 / self.bits_of_one_sending)
    }

    /// How long one message takes on its line.
    pub fn line_time(&self) -> Nanos {
        let octets = bits(&self.frames) as usize / 8;
        self.line_rate.map_or(Nanos(0), |line| line.time_for(octets))
    }

    /// The longest that a frame can spend in the line's queue and on the line.
    pub fn full_queue_time(&self) -> Nanos {
        let octets = (self.longest_frame + FRAMING) * (self.queue + 1);
        self.slowest_rate.map_or(Nanos(0), |line| line.time_for(octets))
    }

    /// How often each message is sent on average, at `rate` messages a second.
    pub fn sendings(&self, rate: f64) -> f64 {
        const STEPS: i32 = 8;
        let Some(repeats) = self.repeats else { return 1.0 };
        let in_periods =
            |periods: f64| repeats.sendings(Nanos((periods * 1e9 / rate) as u64)) as f64;
        if self.spacing == Spacing::Periodic {
            return in_periods(1.0);
        }
        // A message and the next are each put off by up to half a period.
        let differences = (0..STEPS).flat_map(|own| (0..STEPS).map(move |next| next - own));
        let gaps = differences.map(|steps| 1.0 + f64::from(steps) / f64::from(2 * STEPS));
        gaps.map(in_periods).sum::<f64>() / f64::from(STEPS * STEPS)
    }
}

/// What frames of these lengths take of a line.
fn bits(frames: &[usize]) -> f64 {
    frames.iter().map(|frame| 8 * (frame + FRAMING)).sum::<usize>() as f64
}

//! Matches each late message against what its threads were doing meanwhile.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::tally::MessageWork;
use crate::{Instant, Ledger, Nanos, SHORTEST_STALL, Stalls, ThreadRole};

/// A call that sends or takes one datagram has hung if it takes this much longer than it usually does.
const HUNG_CALL: Nanos = Nanos::micros(500);

/// What must be known of a cell to find out why its messages were late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlameRules {
    /// Whether stalls excuse a message. They do not where part of the cell's work is done by threads
    /// that report nothing, since that work would pass for a stall.
    pub excuses: bool,
    /// Whether a message is one datagram that goes one way. Then it needs the publisher only until it
    /// is sent, and the subscriber only once it is there.
    pub is_one_way_datagram: bool,
    /// The least time for which the path holds a message on purpose.
    pub least_transit: Nanos,
    /// Whether the messages that met no stall get a distribution of their own. It is so for a station's
    /// relay, whose messages are all alike, and which is busy with other frames between them.
    #[serde(default)]
    pub times_those_left_alone: bool,
}

/// The late messages that the host's stalls do not excuse, by where their time went. Any that are
/// in none of these counts are unexplained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LateBy {
    /// The publisher's and the subscriber's own work took at least half of the time.
    pub ends: u64,
    /// The work of gateways, bumps or routers did.
    pub path_elements: u64,
    /// They would have been in time if triptime's threads had not waited for each other's core.
    pub shared_core: u64,
    /// The first frame was lost, and a retransmission came too late.
    pub retransmission: u64,
    /// The first frame was refused for want of its key, and a retransmission came too late.
    #[serde(default)]
    pub keys: u64,
    /// They waited for a planned fault to end, or behind the backlog that it left.
    #[serde(default)]
    pub fault: u64,
    /// How often an unexplained one came that did not follow another.
    pub unexplained_episodes: u64,
}

impl LateBy {
    /// Adds another's counts.
    pub fn merge(&mut self, other: &Self) {
        self.ends += other.ends;
        self.path_elements += other.path_elements;
        self.shared_core += other.shared_core;
        self.retransmission += other.retransmission;
        self.keys += other.keys;
        self.fault += other.fault;
        self.unexplained_episodes += other.unexplained_episodes;
    }

    /// How many messages have an explanation.
    pub fn explained(&self) -> u64 {
        let counts = [
            self.ends,
            self.path_elements,
            self.shared_core,
            self.retransmission,
            self.keys,
            self.fault,
        ];
        counts.into_iter().fold(0, u64::saturating_add)
    }
}

/// Why a message was late.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    Host,
    Ends,
    PathElements,
    SharedCore,
    Retransmission,
    Keys,
    Fault,
    Unexplained { begins_episode: bool },
}

impl Reason {
    pub(crate) fn enter(self, ledger: &mut Ledger) {
        match self {
            Self::Host => ledger.disturbed += 1,
            Self::Ends => ledger.late_by.ends += 1,
            Self::PathElements => ledger.late_by.path_elements += 1,
            Self::SharedCore => ledger.late_by.shared_core += 1,
            Self::Retransmission => ledger.late_by.retransmission += 1,
            Self::Keys => ledger.late_by.keys += 1,
            Self::Fault => ledger.late_by.fault += 1,
            Self::Unexplained { begins_episode } => {
                ledger.late_by.unexplained_episodes += u64::from(begins_episode);
            }
        }
    }
}

/// The times of one delivered message.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Journey {
    pub(crate) due: Instant,
    taken_up: Instant,
    /// The send call's start and its return.
    handed_over: Instant,
    sent: Instant,
    /// When the receiving end last found nothing. The message was not there yet.
    receiver_idle_at: Instant,
    pub(crate) arrived: Instant,
    /// How long the ends had it in hand, with any stall in that time.
    in_hand: Nanos,
    /// The part of the ends' time that lies in none of their stages, but in calls to the kernel.
    in_kernel: Nanos,
    recovered: bool,
    lacked_key: bool,
    is_of_backlog: bool,
}

impl Journey {
    /// `is_of_backlog` says that a planned fault has held it up.
    pub(crate) fn of(trip: &MessageWork, is_of_backlog: bool) -> Self {
        let MessageWork { due, sent, reflected, arrived, recovered, lacked_key, .. } = *trip;
        // A send call that delivers the frame may return after the message has arrived.
        let returned = sent.ended.min(arrived.ended);
        let reflecting =
            reflected.map_or(Nanos(0), |timing| timing.began.until(timing.handed_over));
        let in_stages =
            sent.stages.into_iter().chain(arrived.stages).fold(Nanos(0), |sum, stage| sum + stage);
        let at_the_ends = sent.began.until(returned) + arrived.began.until(arrived.ended);
        Self {
            due,
            taken_up: sent.began,
            in_kernel: at_the_ends.saturating_sub(in_stages),
            handed_over: sent.handed_over,
            sent: returned,
            receiver_idle_at: arrived.idle_at,
            arrived: arrived.ended,
            in_hand: sent.began.until(sent.handed_over)
                + reflecting
                + arrived.began.until(arrived.ended),
            recovered,
            lacked_key,
            is_of_backlog,
        }
    }

    fn since_due(&self) -> Nanos {
        self.due.until(self.arrived)
    }
}

/// The message that arrived before the one being looked at.
#[derive(Clone, Copy)]
struct Previous {
    journey: Journey,
    stalled: Nanos,
    lost_in_kernel: Nanos,
    reason: Option<Reason>,
}

/// Follows the messages to one subscriber, in the order of their arrival.
pub struct Blame {
    rules: BlameRules,
    subscriber: usize,
    deadline: Nanos,
    previous: Option<Previous>,
    /// The least time that a message has taken which met no stall.
    quickest: Option<Nanos>,
    /// With `times_those_left_alone`: the longest that one of those has taken.
    slowest_left_alone: Option<Nanos>,
    /// The least time that a message has spent in calls to the kernel.
    least_in_kernel: Option<Nanos>,
}

impl Blame {
    /// For the subscriber with this number, counted from 0.
    pub fn new(rules: BlameRules, subscriber: usize, deadline: Nanos) -> Self {
        Self {
            rules,
            subscriber,
            deadline,
            previous: None,
            quickest: None,
            slowest_left_alone: None,
            least_in_kernel: None,
        }
    }

    pub(crate) fn is_late(&self, journey: &Journey) -> bool {
        journey.since_due() > self.deadline
    }

    /// A message's latency, if the rules ask for it, and no thread was held up from the time at which
    /// the subscriber last had nothing to do.
    pub(crate) fn latency_if_left_alone(
        &self,
        journey: &Journey,
        stalls: &Stalls,
    ) -> Option<Nanos> {
        // The frames that a stalled publisher sends late reach the subscriber just after the stall.
        let from = journey.due.min(journey.receiver_idle_at) - SHORTEST_STALL;
        (self.rules.times_those_left_alone && !stalls.touch(&(from..journey.arrived)))
            .then(|| journey.taken_up.until(journey.arrived))
    }

    /// Takes the next message. Returns why it was late, if it was.
    pub(crate) fn follow(&mut self, journey: Journey, stalls: &Stalls) -> Option<Reason> {
        let stalled =
            if self.rules.excuses { self.lost_to_stalls(&journey, stalls) } else { Nanos(0) };
        let lost_in_kernel = self.lost_in_kernel(&journey, stalls);
        let reason =
            self.is_late(&journey).then(|| match journey.is_of_backlog && !journey.recovered {
                true => Reason::Fault,
                false => self.reason(&journey, stalled, lost_in_kernel, stalls),
            });
        if stalled == Nanos(0) {
            let took = journey.since_due();
            self.quickest = Some(self.quickest.map_or(took, |quickest| quickest.min(took)));
        }
        if self.latency_if_left_alone(&journey, stalls).is_some() {
            self.slowest_left_alone = self.slowest_left_alone.max(Some(journey.since_due()));
        }
        self.least_in_kernel = Some(
            self.least_in_kernel.map_or(journey.in_kernel, |least| least.min(journey.in_kernel)),
        );
        self.previous = Some(Previous { journey, stalled, lost_in_kernel, reason });
        reason
    }

    /// How much sooner the message would have arrived without the host's stalls.
    fn lost_to_stalls(&self, journey: &Journey, stalls: &Stalls) -> Nanos {
        let stalled_from = |from: Instant| {
            stalls.stalled(|role| {
                let window = self.window(journey, role);
                window.start.max(from)..window.end
            })
        };
        // Behind a backlog, a message inherits the delay of the one before it, less what the
        // backlog has shrunk by in between.
        let inherited =
            self.ahead_of(journey).filter(|ahead| ahead.stalled > Nanos(0)).map(|ahead| {
                let meanwhile = stalled_from(ahead.journey.arrived);
                let served_in =
                    ahead.journey.arrived.until(journey.arrived).saturating_sub(meanwhile);
                let caught_up = ahead.journey.due.until(journey.due).saturating_sub(served_in);
                let waited_behind_it = journey.due.until(ahead.journey.arrived);
                (ahead.stalled + meanwhile)
                    .saturating_sub(caught_up)
                    .min(waited_behind_it + meanwhile)
            });
        let stalled = stalled_from(journey.due).max(inherited.unwrap_or_default());
        // No stall makes a message quicker than the path allows.
        let floor = self.quickest.unwrap_or(self.rules.least_transit);
        let stalled = stalled.min(journey.since_due().saturating_sub(floor));
        stalled.max(self.lost_behind_other_frames(journey, stalls).unwrap_or_default())
    }

    /// A stall before a message was due can leave a backlog of frames that are not measured. That holds
    /// the message up only if the subscriber has had no idle moment since. It is not known how much of
    /// the backlog was left, so the message is taken to have been as slow as any that met no stall.
    fn lost_behind_other_frames(&self, journey: &Journey, stalls: &Stalls) -> Option<Nanos> {
        let excess = journey.since_due().saturating_sub(self.slowest_left_alone?);
        let busy_since = Some(journey.receiver_idle_at).filter(|&idle| idle < journey.due)?;
        // A stalled publisher leaves the subscriber idle, and then sends all that is overdue at once.
        let just_before = busy_since - SHORTEST_STALL..busy_since;
        let stalled = stalls.stalled(|role| match role {
            ThreadRole::Subscriber(own) if own == self.subscriber => busy_since..journey.arrived,
            ThreadRole::Publisher => stalls.lasting_into(role, &just_before).unwrap_or(NOTHING),
            _ => NOTHING,
        });
        Some(stalled.min(excess))
    }

    /// The time for which a call that sends or takes one datagram hung, for this message or in the
    /// backlog ahead of it. Linux charges a thread for the interrupts that it serves, so such a time
    /// looks like the end's work. It is no evidence of a stall, but it is not the profile's either.
    fn lost_in_kernel(&self, journey: &Journey, stalls: &Stalls) -> Nanos {
        if !self.rules.is_one_way_datagram {
            return Nanos(0);
        }
        let ahead = self.ahead_of(journey).map_or(Nanos(0), |ahead| ahead.lost_in_kernel);
        let Some(usual) = self.least_in_kernel else { return ahead };
        let excess = journey.in_kernel.saturating_sub(usual);
        if excess < HUNG_CALL.max(usual) {
            return ahead;
        }
        ahead + excess.saturating_sub(stalls.held(|role| self.window(journey, role)))
    }

    fn reason(
        &self,
        journey: &Journey,
        stalled: Nanos,
        lost_in_kernel: Nanos,
        stalls: &Stalls,
    ) -> Reason {
        if journey.lacked_key {
            return Reason::Keys;
        }
        let remaining = journey.since_due().saturating_sub(stalled);
        if remaining <= self.deadline {
            return Reason::Host;
        }
        let work_of = |is_wanted: fn(ThreadRole) -> bool| {
            stalls.worked(|role| if is_wanted(role) { self.window(journey, role) } else { NOTHING })
        };
        let held = stalls.held(|role| self.window(journey, role));
        let of_ends = work_of(|role| !matches!(role, ThreadRole::Element(_)))
            .max(journey.in_hand.saturating_sub(held))
            .saturating_sub(lost_in_kernel);
        let of_elements = work_of(|role| matches!(role, ThreadRole::Element(_)));
        let is_most = |part: Nanos| part + part >= remaining;

        match self.ahead_of(journey).and_then(|ahead| ahead.reason) {
            _ if is_most(of_ends) && of_ends >= of_elements => Reason::Ends,
            _ if is_most(of_elements) => Reason::PathElements,
            _ if journey.recovered => Reason::Retransmission,
            // It has queued behind a message that was late for a known reason.
            Some(known @ (Reason::Ends | Reason::PathElements)) => known,
            _ if self.rules.excuses
                && is_most(held.saturating_sub(stalled))
                && journey.since_due().saturating_sub(held) <= self.deadline =>
            {
                Reason::SharedCore
            }
            _ => {
                let before = self.previous.and_then(|previous| previous.reason);
                let follows_another = matches!(before, Some(Reason::Unexplained { .. }));
                Reason::Unexplained { begins_episode: !follows_another }
            }
        }
    }

    /// The message before this one, if it was still under way when this one fell due.
    fn ahead_of(&self, journey: &Journey) -> Option<Previous> {
        self.previous.filter(|previous| journey.due < previous.journey.arrived)
    }

    /// When the message may have depended on a thread.
    fn window(&self, journey: &Journey, role: ThreadRole) -> Range<Instant> {
        let is_one_frame = self.rules.is_one_way_datagram && !journey.recovered;
        match role {
            ThreadRole::Publisher if is_one_frame => journey.due..journey.sent,
            ThreadRole::Publisher => journey.due..journey.arrived,
            ThreadRole::Keys => NOTHING,
            ThreadRole::Element(own) | ThreadRole::Subscriber(own) if own != self.subscriber => {
                NOTHING
            }
            ThreadRole::Subscriber(_) if is_one_frame => {
                let earliest = journey.handed_over + self.rules.least_transit;
                earliest.max(journey.receiver_idle_at)..journey.arrived
            }
            ThreadRole::Element(_) | ThreadRole::Subscriber(_) => {
                journey.handed_over..journey.arrived
            }
        }
    }
}

const NOTHING: Range<Instant> = Instant::ORIGIN..Instant::ORIGIN;

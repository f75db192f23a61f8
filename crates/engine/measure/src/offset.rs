//! Another host's clock, as far as exchanges of timestamps can bound it.
//!
//! A reading that a host takes between our question and our receiving its answer puts the offset
//! within that round trip, however unequal the two ways are. Between two such exchanges, an offset
//! that drifts or steps one way stays within what they allow together. So no symmetry, rate or
//! time service is assumed; only a swing there and back between two exchanges would go unseen.
//!
//! Times are always moved to the late end of what is possible. A one-way figure is then never too
//! small, and its error is how much too large it may be.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::{Clock, Event, Instant, Nanos, Note, Spell, Timing};

/// Allows for a drift that turns between two exchanges: 100 ppm.
const WANDER_IN: i64 = 10_000;
/// A time service slews by at most 500 ppm unless it is correcting an excursion. This is both hosts'.
const SLEW_IN: i64 = 1000;
/// The least change in a wall clock that is called a step.
const LEAST_STEP: i64 = 100_000;

const MOST_EXCHANGES: usize = 64;

/// A host's two clocks at one moment.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Reading {
    /// The clock that notes are stamped with.
    pub monotonic: Instant,
    /// The wall clock less that one. It changes only when the wall clock is stepped.
    pub lead: i64,
    /// How far `lead` may be off, since the two cannot be read at once.
    blur: i64,
    /// How far its time service says the wall clock may be from the truth.
    pub bound: Option<Nanos>,
}

impl Reading {
    /// Reads `clock`.
    pub fn of(clock: &dyn Clock, bound: Option<Nanos>) -> Self {
        let (monotonic, wall, after) =
            (clock.now(), Instant::ORIGIN + clock.wall().into(), clock.now());
        Self {
            monotonic,
            lead: signed(wall) - signed(monotonic),
            blur: (signed(after) - signed(monotonic)).abs(),
            bound,
        }
    }

    fn has_stepped_since(&self, earlier: &Self) -> bool {
        (self.lead - earlier.lead).abs() > LEAST_STEP + self.blur + earlier.blur
    }
}

/// One question for the time, and its answer.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// Ours, before asking.
    pub asked: Reading,
    /// The other host's.
    pub far: Reading,
    /// Ours again.
    pub answered: Instant,
}

impl Probe {
    /// The least and the most that the other monotonic clock is ahead of ours.
    fn range(&self) -> [i64; 2] {
        let [one, other] = [self.answered, self.asked.monotonic]
            .map(|time| signed(self.far.monotonic) - signed(time));
        [one.min(other), one.max(other)]
    }

    /// The least and the most by which the far wall clock can be ahead of ours.
    pub fn wall_range(&self) -> [i64; 2] {
        let (blur, [low, high]) = (self.far.blur + self.asked.blur, self.range());
        [low - blur, high + blur].map(|bound| bound + self.far.lead - self.asked.lead)
    }

    /// The first, if both time services are as good as they say.
    fn claimed(&self) -> Option<[i64; 2]> {
        let reach =
            (self.asked.bound? + self.far.bound?).0.cast_signed() + self.asked.blur + self.far.blur;
        Some([-reach, reach].map(|bound| self.asked.lead - self.far.lead + bound))
    }
}

/// What is known of the clock that stamped a batch of notes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Doubt {
    /// How much later than the truth a translated time may be.
    pub error: Nanos,
    /// What a clock did meanwhile, if anything.
    pub event: Option<Event>,
}

/// Moves a batch of notes onto our clock.
#[derive(Clone, Copy, Debug)]
pub struct Translation {
    least_offset: i64,
    /// Whatever the other clock says, the notes were written before they were handed over.
    latest: Instant,
    /// What then holds for them.
    pub doubt: Doubt,
}

impl Translation {
    /// A note's times all move alike, so the lengths within it stay as they were measured.
    pub fn apply(&self, mut note: Note) -> Note {
        let translate = |times: &mut [&mut Instant], last: Instant| {
            let shift = self.least_offset.max(signed(last) - signed(self.latest));
            for time in times {
                **time = Instant((signed(**time) - shift).max(0).cast_unsigned());
            }
        };
        match &mut note {
            Note::Heard { timing: Timing { idle_at, began, handed_over, ended, .. }, .. } => {
                let last = *ended;
                translate(&mut [idle_at, began, handed_over, ended], last);
            }
            Note::Spell(Spell { from, until, .. }) => {
                let last = *until;
                translate(&mut [from, until], last);
            }
            Note::Sent { .. } | Note::Skipped { .. } | Note::Finished { .. } => {}
        }
        note
    }
}

struct Exchange {
    last: Probe,
    range: [i64; 2],
    /// What both time services vouch for, unless the exchange has shown them wrong.
    vouched: Option<[i64; 2]>,
    event: Option<Event>,
}

/// The exchanges that notes still to come may lie between.
#[derive(Default)]
pub struct Offset(VecDeque<Exchange>);

impl Offset {
    /// Takes `probes` that were made just after fetching a batch. No later batch has a note from
    /// before `horizon`, on our clock. `None` without a probe.
    pub fn exchange(&mut self, probes: &[Probe], horizon: Instant) -> Option<Translation> {
        let exchange = self.judge(probes)?;
        let latest = exchange.last.answered;
        self.0.push_back(exchange);
        let [low, high] = self.0.iter().map(|exchange| exchange.range).reduce(hull)?;
        let wander = self.0[0].last.asked.monotonic.until(latest).0.cast_signed() / 2 / WANDER_IN;
        let wandered = [low - wander, high + wander];
        // A time service keeps its bound between two exchanges as well.
        let vouched = self
            .0
            .iter()
            .map(|exchange| exchange.vouched)
            .reduce(|one, other| Some(hull(one?, other?)))?;
        let [low, high] = vouched.and_then(|range| overlap(range, wandered)).unwrap_or(wandered);
        let event =
            self.0.iter().skip(usize::from(self.0.len() > 1)).find_map(|exchange| exchange.event);
        while self.0.get(1).is_some_and(|next| next.last.answered <= horizon) {
            self.0.pop_front();
        }
        // A subscriber that hangs keeps its horizon back for as long as it does.
        if self.0.len() > MOST_EXCHANGES
            && let Some(second) = self.0.remove(1)
        {
            (self.0[0].range, self.0[0].vouched) = (hull(self.0[0].range, second.range), None);
        }
        let error = Nanos((high - low).cast_unsigned());
        Some(Translation { least_offset: low, latest, doubt: Doubt { error, event } })
    }

    fn judge(&self, probes: &[Probe]) -> Option<Exchange> {
        let (first, &last) = probes.first().zip(probes.last())?;
        let slack = first.asked.monotonic.until(last.answered).0.cast_signed() / SLEW_IN;
        let all = || probes.iter().map(Probe::range).map(|[low, high]| [low - slack, high + slack]);
        let (mut range, mut event) = match all().try_fold([i64::MIN, i64::MAX], overlap) {
            Some(common) => (common, None),
            None => (all().reduce(hull)?, Some(Event::ClockStep)),
        };
        if let Some(claimed) = last.claimed().filter(|_| event.is_none()) {
            let common = overlap(range, claimed);
            (range, event) =
                (common.unwrap_or(range), common.is_none().then_some(Event::ClocksDisagree));
        }
        let has_stepped =
            self.0.back().is_some_and(|Exchange { last: before, range: [low, high], .. }| {
                let slew = before.answered.until(last.answered).0.cast_signed() / SLEW_IN;
                overlap(range, [low - slew, high + slew]).is_none()
                    || last.asked.has_stepped_since(&before.asked)
                    || last.far.has_stepped_since(&before.far)
            });
        let event = has_stepped.then_some(Event::ClockStep).or(event);
        Some(Exchange { last, range, vouched: last.claimed().filter(|_| event.is_none()), event })
    }
}

fn hull(one: [i64; 2], other: [i64; 2]) -> [i64; 2] {
    [one[0].min(other[0]), one[1].max(other[1])]
}

fn overlap(one: [i64; 2], other: [i64; 2]) -> Option<[i64; 2]> {
    Some([one[0].max(other[0]), one[1].min(other[1])]).filter(|[low, high]| low <= high)
}

fn signed(time: Instant) -> i64 {
    time.0.cast_signed()
}

//! A subscriber's memory of a stream, and the replay and clock-skew checks of IEC 62351-6.
//!
//! Other stacks accept any counters once timeAllowedtoLive has run out, which lets a recorded trip
//! through whenever the publisher can be kept quiet for a few milliseconds. Here a restart must
//! also bear a later timestamp than anything accepted before.

use std::time::Duration;

use triptime_measure::{Instant, Nanos, Refusal};
use triptime_wire::goose::{Counter, Fields};

/// What an accepted frame means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Accepted {
    /// A new state.
    Change,
    /// A retransmission of the known state.
    Repeat,
    /// A new state from a publisher that has begun counting again.
    Restart,
}

#[derive(Clone, Copy)]
struct Last {
    st_num: Counter,
    sq_num: Counter,
    t: Duration,
}

pub(crate) struct ReplayGuard {
    max_skew: Duration,
    last: Option<Last>,
    /// When the last frame's timeAllowedtoLive runs out; `None` once it has.
    alive_until: Option<Instant>,
    /// Anything stamped before this is from before the publisher's restart.
    restarted: Duration,
}

impl ReplayGuard {
    pub(crate) fn new(max_skew: Nanos) -> Self {
        Self { max_skew: max_skew.into(), last: None, alive_until: None, restarted: Duration::ZERO }
    }

    /// Whether the last accepted frame's timeAllowedtoLive is still running.
    pub(crate) fn is_alive(&self, now: Instant) -> bool {
        self.alive_until.is_some_and(|until| now <= until)
    }

    /// Whether the data has become invalid since the last call.
    pub(crate) fn expire(&mut self, now: Instant) -> bool {
        self.alive_until.take_if(|until| now > *until).is_some()
    }

    /// Judges an authentic frame that arrived at `now`. A refusal changes nothing.
    pub(crate) fn judge(
        &mut self,
        fields: &Fields<'_>,
        now: Instant,
        wall: Duration,
    ) -> Result<Accepted, Refusal> {
        let alive = self.is_alive(now);
        let this = Last { st_num: fields.st_num, sq_num: fields.sq_num, t: fields.t.since_epoch() };
        let accepted = self.place(this, alive)?;

        // A retransmission that ends a silence may rightly tell of a change long ago.
        let may_be_old =
            !alive && this.sq_num != Counter(0) && self.last.is_none_or(|last| this.t >= last.t);
        let too_old = this.t + self.max_skew < wall && !may_be_old;
        if accepted != Accepted::Repeat && (too_old || this.t > wall + self.max_skew) {
            return Err(Refusal::ClockSkew);
        }

        if accepted == Accepted::Restart {
            self.restarted = this.t;
        }
        self.last = Some(this);
        self.alive_until = Some(now + Nanos::millis(fields.time_allowed_to_live.into()));
        Ok(accepted)
    }

    fn place(&self, this: Last, alive: bool) -> Result<Accepted, Refusal> {
        let Some(last) = self.last else { return Ok(Accepted::Change) };
        let same_state = this.st_num == last.st_num;
        if this.t < self.restarted {
            Err(Refusal::Stale)
        } else if this.st_num.is_after(last.st_num) {
            Ok(Accepted::Change)
        } else if same_state && this.sq_num.is_after(last.sq_num) {
            Ok(Accepted::Repeat)
        } else if !alive && this.t > last.t {
            Ok(Accepted::Restart)
        } else if !same_state {
            Err(Refusal::Stale)
        } else if this.sq_num == last.sq_num {
            Err(Refusal::Duplicate)
        } else {
            Err(Refusal::Reordered)
        }
    }
}

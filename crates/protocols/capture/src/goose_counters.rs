//! What stNum and sqNum say of a GOOSE stream's frames.
//!
//! Frames are held for a moment and sorted by their counters, so that one that comes late is not
//! also counted as skipped.

use std::collections::VecDeque;
use std::time::Duration;

use triptime_time::Nanos;
use triptime_wire::goose::{Counter, Fields};

use crate::Stream;
use crate::redundancy::Arrival;

/// As long as a PRP node waits for a second copy. No relay restarts within this time.
const HELD_FOR: Duration = Duration::from_millis(400);
const MOST_HELD: usize = 1024;

#[derive(Clone, Copy)]
struct Frame {
    st_num: Counter,
    sq_num: Counter,
    /// When the publisher says that its state changed.
    changed: Duration,
    /// When it was captured, or when a frame that overtook it was.
    seen: Duration,
    alive_for: Duration,
    arrival: Arrival,
    was_overtaken: bool,
}

impl Frame {
    /// Whether its counters are beyond those of `other`.
    fn is_after(&self, other: &Self) -> bool {
        self.st_num.is_after(other.st_num)
            || (self.st_num == other.st_num && self.sq_num.is_after(other.sq_num))
    }
}

#[derive(Default)]
pub(crate) struct GooseCounters {
    held: VecDeque<Frame>,
    /// The last frame that moved the stream on, and whether it was the first of its state.
    last: Option<(Frame, bool)>,
}

impl GooseCounters {
    pub(crate) fn take(
        &mut self,
        fields: &Fields<'_>,
        seen: Duration,
        arrival: Arrival,
        stream: &mut Stream,
    ) {
        while let Some(&oldest) = self.held.front()
            && (oldest.seen.abs_diff(seen) > HELD_FOR || self.held.len() >= MOST_HELD)
        {
            self.held.pop_front();
            self.follow(oldest, stream);
        }
        let mut frame = Frame {
            st_num: fields.st_num,
            sq_num: fields.sq_num,
            changed: fields.t.since_epoch(),
            seen,
            alive_for: Duration::from_millis(fields.time_allowed_to_live.into()),
            arrival,
            was_overtaken: false,
        };
        let overtook_it = |held: &&Frame| held.is_after(&frame) && held.changed >= frame.changed;
        let place = self.held.len() - self.held.iter().rev().take_while(overtook_it).count();
        if let Some(next) = self.held.get(place) {
            frame.seen = next.seen;
            frame.was_overtaken = true;
        }
        self.held.insert(place, frame);
    }

    pub(crate) fn finish(mut self, stream: &mut Stream) {
        for frame in std::mem::take(&mut self.held) {
            self.follow(frame, stream);
        }
    }

    fn follow(&mut self, frame: Frame, stream: &mut Stream) {
        let Frame { st_num, sq_num, .. } = frame;
        let is_reordered = frame.was_overtaken && frame.arrival == Arrival::First;
        let Some((before, was_event)) = self.last else {
            stream.fault("reordered", is_reordered.into());
            self.last = Some((frame, sq_num == Counter(0)));
            return;
        };
        let gap = frame.seen.saturating_sub(before.seen);
        let has_expired = gap > before.alive_for;
        // Some publishers begin each state at sqNum 1.
        let begins_a_state = sq_num.0 <= 1;
        let mut is_event = begins_a_state;
        let is_first_state = st_num.0 <= 1 && begins_a_state && !frame.was_overtaken;
        // From a high stNum, 1 lies ahead. After a silence, a restart is far more likely than a wrap.
        let starts_again = is_first_state && has_expired && before.st_num.next().0 > 2;
        if st_num.is_after(before.st_num) && !starts_again {
            stream.count("events", 1);
            stream.fault("skipped_events", values_between(before.st_num, st_num));
            stream.fault("skipped_frames", sq_num.0.saturating_sub(1).into());
        } else if frame.is_after(&before) && !starts_again {
            is_event = false;
            stream.fault("skipped_frames", values_between(before.sq_num, sq_num));
            if sq_num == before.sq_num.next() && !frame.was_overtaken && !before.was_overtaken {
                let gap = Nanos::from(gap);
                stream.max_time_ns = stream.max_time_ns.max(Some(gap));
                stream.min_time_ns =
                    stream.min_time_ns.into_iter().chain(was_event.then_some(gap)).min();
            }
        } else {
            let is_copy =
                (st_num, sq_num, frame.changed) == (before.st_num, before.sq_num, before.changed);
            // A relay's clock may be anywhere after a restart, so an earlier time proves nothing.
            if is_copy || !(frame.changed > before.changed || has_expired || is_first_state) {
                return stream.fault(if is_copy { "duplicates" } else { "reordered" }, 1);
            }
            stream.fault("restarts", 1);
        }
        stream.fault("reordered", is_reordered.into());
        stream.fault("expiries", has_expired.into());
        self.last = Some((frame, is_event));
    }
}

/// Neither counter has 0 after its wrap.
fn values_between(from: Counter, to: Counter) -> u64 {
    let first = from.next().0;
    u64::from(to.0.wrapping_sub(first)) - u64::from(to.0 < first)
}

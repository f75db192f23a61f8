//! What stNum, sqNum and smpCnt say of a stream's frames.

use std::time::Duration;

use triptime_measure::Nanos;
use triptime_wire::goose::{Counter, Fields};

use crate::Stream;

/// The last frame that moved a GOOSE stream on.
#[derive(Clone, Copy)]
pub(crate) struct State {
    st_num: Counter,
    sq_num: Counter,
    changed: Duration,
    seen: Duration,
    alive_for: Duration,
    is_event: bool,
}

/// How many values lie between the two. Neither counter has 0 after its wrap.
fn skipped(from: Counter, to: Counter) -> u64 {
    to.0.wrapping_sub(from.next().0).into()
}

pub(crate) fn follow_goose(
    last: &mut Option<State>,
    fields: &Fields<'_>,
    seen: Duration,
    stream: &mut Stream,
) {
    let Fields { st_num, sq_num, .. } = *fields;
    let (changed, alive_for) =
        (fields.t.since_epoch(), Duration::from_millis(fields.time_allowed_to_live.into()));
    let mut this =
        State { st_num, sq_num, changed, seen, alive_for, is_event: sq_num == Counter(0) };
    let Some(before) = *last else { return *last = Some(this) };
    let (gap, is_same_state) = (seen.saturating_sub(before.seen), st_num == before.st_num);
    if st_num.is_after(before.st_num) {
        stream.count("events", 1);
        stream.fault("skipped_events", skipped(before.st_num, st_num));
        // Some publishers begin each state at 1.
        stream.fault("skipped_frames", sq_num.0.saturating_sub(1).into());
        this.is_event = sq_num.0 <= 1;
    } else if is_same_state && sq_num.is_after(before.sq_num) {
        stream.fault("skipped_frames", skipped(before.sq_num, sq_num));
        let gap = Some(Nanos::from(gap)).filter(|_| sq_num == before.sq_num.next());
        stream.max_time_ns = stream.max_time_ns.max(gap);
        stream.min_time_ns =
            gap.filter(|_| before.is_event).into_iter().chain(stream.min_time_ns).min();
    } else if changed > before.changed {
        stream.fault("restarts", 1);
    } else {
        let is_copy = is_same_state && sq_num == before.sq_num;
        return stream.fault(if is_copy { "duplicates" } else { "reordered" }, 1);
    }
    stream.fault("expiries", (gap > before.alive_for).into());
    *last = Some(this);
}

const NEAR_WRAP: u16 = 16;

/// The last smpCnt that moved a stream on, and the highest so far.
pub(crate) type Count = Option<[u16; 2]>;

/// No frame says where its count wraps, so samples that are missing just before the first wrap
/// go unseen.
pub(crate) fn follow_sv(last: &mut Count, count: u16, stream: &mut Stream) {
    let Some([before, highest]) = *last else { return *last = Some([count; 2]) };
    match count.checked_sub(before) {
        Some(0) => return stream.fault("duplicates", 1),
        // Overtaken just as the count wrapped.
        Some(step) if step > highest / 2 && before.max(highest.wrapping_sub(count)) < NEAR_WRAP => {
            return stream.fault("reordered", 1);
        }
        Some(step) => stream.fault("skipped_samples", u64::from(step - 1)),
        None if before - count > highest / 2 => {
            stream.fault("skipped_samples", u64::from(highest - before) + u64::from(count));
        }
        None if count == 0 => stream.fault("restarts", 1),
        None => return stream.fault("reordered", 1),
    }
    *last = Some([count, highest.max(count)]);
}

//! What smpCnt and the frames' times say of a Sampled Values stream.
//!
//! Frames whose counts follow each other make a run. The runs are judged later, when the stream's
//! rate and wrap are known, and when it is known what came after each.

use std::collections::VecDeque;
use std::ops::Range;

use triptime_wire::sv::Asdu;

use crate::Stream;
use crate::redundancy::Arrival;
use crate::sample_clock::{Burst, ClockEvidence, SampleClock};
use crate::sighting::Sighting;

const MOST_RUNS: usize = 256;
/// How many later runs are asked whether the count carried on as before.
const RUNS_AHEAD: usize = 8;
const MOST_GAPS: usize = 1024;

#[derive(Clone, Copy)]
struct Run {
    first: Burst,
    last: Burst,
    arrival: Arrival,
}

#[derive(Default)]
pub(crate) struct SampleCounters {
    evidence: ClockEvidence,
    /// The runs that have not been judged yet.
    runs: Vec<Run>,
    /// The burst that moved the stream furthest, and its first sample's position. Positions do not wrap.
    head: Option<(Burst, i64)>,
    /// The latest positions that were passed over, in order. A late frame may still bring them.
    gaps: VecDeque<Range<i64>>,
    /// The position of the first sample since the capture began, or since a restart.
    start: i64,
    skipped: u64,
    most_in_a_frame: i64,
}

impl SampleCounters {
    /// Takes the stream's ASDUs in one frame.
    pub(crate) fn take(
        &mut self,
        asdus: &[Asdu<'_>],
        sighting: &Sighting,
        arrival: Arrival,
        stream: &mut Stream,
    ) {
        self.most_in_a_frame = self.most_in_a_frame.max(asdus.len() as i64);
        for in_a_row in asdus.chunk_by(|one, next| one.smp_cnt.checked_add(1) == Some(next.smp_cnt))
        {
            let burst = Burst {
                count: in_a_row[0].smp_cnt.into(),
                samples: in_a_row.len() as i64,
                time: sighting.time,
                lan: sighting.redundancy.map(|mark| mark.lan),
            };
            self.evidence.add(self.runs.last().map(|run| &run.last), &burst);
            match self.runs.last_mut() {
                Some(run) if burst.count == run.last.end() && burst.comes_soon_after(&run.last) => {
                    run.last = burst
                }
                _ => self.runs.push(Run { first: burst, last: burst, arrival }),
            }
        }
        if self.runs.len() >= MOST_RUNS {
            self.judge_runs(self.runs.len() - RUNS_AHEAD, stream);
        }
    }

    pub(crate) fn finish(mut self, stream: &mut Stream) {
        self.judge_runs(self.runs.len(), stream);
        stream.fault("skipped_samples", self.skipped);
        stream.offered_per_s =
            self.evidence.clock().rate.map(|rate| rate / self.most_in_a_frame as f64);
    }

    /// Judges so many of the oldest runs, and forgets them.
    fn judge_runs(&mut self, count: usize, stream: &mut Stream) {
        let clock = self.evidence.clock();
        let mut runs = std::mem::take(&mut self.runs);
        for (place, run) in runs.iter().enumerate().take(count) {
            let later = &runs[place + 1..];
            self.judge(run, &later[..later.len().min(RUNS_AHEAD)], &clock, stream);
        }
        runs.drain(..count);
        self.runs = runs;
    }

    fn judge(&mut self, run: &Run, later: &[Run], clock: &SampleClock, stream: &mut Stream) {
        let Some((head, head_position)) = self.head else { return self.begin_with(run) };
        let advance = clock.advance(&head, &run.first);
        let carries_on = (run.first.count - head.end()) % clock.wrap == 0;
        // A publisher that only paused has lost nothing.
        let advanced =
            if carries_on && !advance.fits_the_times { head.samples } else { advance.samples };
        let first = head_position.saturating_add(advanced);
        let end = first.saturating_add(run.last.end() - run.first.count);
        let next = head_position.saturating_add(head.samples);

        if !advance.fits_the_times && !carries_on {
            let resumes = |other: &Run| {
                let advance = clock.advance(&head, &other.first);
                other.first.comes_soon_after(&run.last)
                    && advance.fits_the_times
                    && advance.samples > 0
            };
            let is_awaited = end <= next && self.gaps.iter().any(|gap| gap.contains(&first));
            let starts_again = run.first.count == 0 || (first < next && end > next);
            if starts_again && !is_awaited && !later.iter().any(resumes) {
                stream.fault("restarts", 1);
                return self.begin_with(run);
            }
        }
        if first > next {
            self.skipped = self.skipped.saturating_add(first.abs_diff(next));
            self.gaps.push_back(next..first);
        } else if first < next {
            self.take_late(first..end.min(next), run, stream);
        }
        if end > next {
            self.head = Some((run.last, end - run.last.samples));
        }
        let oldest_awaited = next.saturating_sub(clock.wrap);
        while self.gaps.len() > MOST_GAPS
            || self.gaps.front().is_some_and(|gap| gap.end < oldest_awaited)
        {
            self.gaps.pop_front();
        }
    }

    fn begin_with(&mut self, run: &Run) {
        self.gaps.clear();
        self.start = run.first.count;
        self.head = Some((run.last, run.last.count));
    }

    /// Enters samples that lie behind the head. Each fills a gap, is from before the start, or is a duplicate.
    fn take_late(&mut self, late: Range<i64>, run: &Run, stream: &mut Stream) {
        let mut filled = 0;
        let mut place = self.gaps.partition_point(|gap| gap.end <= late.start);
        while let Some(gap) = self.gaps.get(place).filter(|gap| gap.start < late.end).cloned() {
            filled += gap.end.min(late.end).abs_diff(gap.start.max(late.start));
            self.gaps.remove(place);
            for rest in [gap.start..late.start, late.end..gap.end]
                .into_iter()
                .filter(|rest| !rest.is_empty())
            {
                self.gaps.insert(place, rest);
                place += 1;
            }
        }
        self.skipped -= filled;
        let new = filled + (late.end.min(self.start) - late.start).max(0).unsigned_abs();
        let frames = |samples: u64| samples.div_ceil(run.first.samples.unsigned_abs());
        stream.fault("duplicates", frames(late.end.abs_diff(late.start) - new));
        stream.fault("reordered", if run.arrival == Arrival::First { frames(new) } else { 0 });
    }
}

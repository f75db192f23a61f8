//! How fast a merging unit samples, and where its smpCnt wraps. No frame says either.

use std::time::Duration;

use crate::redundancy::Lan;

/// The rates of IEC 61850-9-2LE and IEC 61869-9, in samples a second.
const STANDARD_RATES: [f64; 8] =
    [4000.0, 4800.0, 5760.0, 12_000.0, 12_800.0, 14_400.0, 15_360.0, 96_000.0];
/// A longer silence may hide a whole round of smpCnt.
const LONGEST_STEP: Duration = Duration::from_millis(250);
/// How far the clocks of a merging unit and of a capture may run apart.
const DRIFT: f64 = 200e-6;
/// A rate that is measured further from a standard one is not taken for that.
const MOST_RATE_ERROR: f64 = 0.05;
const FULL_RANGE: i64 = 1 << 16;

/// The samples of one frame whose counts follow each other.
#[derive(Clone, Copy)]
pub(crate) struct Burst {
    /// The first sample's smpCnt.
    pub(crate) count: i64,
    pub(crate) samples: i64,
    pub(crate) time: Duration,
    /// The LAN that brought it first, if there are two.
    pub(crate) lan: Option<Lan>,
}

impl Burst {
    /// The count after its last.
    pub(crate) fn end(&self) -> i64 {
        self.count + self.samples
    }

    /// Whether it came too soon after `before` for any round of smpCnt to lie between them.
    pub(crate) fn comes_soon_after(&self, before: &Self) -> bool {
        self.time.abs_diff(before.time) < LONGEST_STEP
    }

    /// The seconds from `before` to it, which are negative if the capture's clock stepped back.
    pub(crate) fn seconds_since(&self, before: &Self) -> f64 {
        let seconds = self.time.abs_diff(before.time).as_secs_f64();
        if self.time < before.time { -seconds } else { seconds }
    }
}

/// Some steps from one frame to the next, summed up.
#[derive(Clone, Copy, Default)]
struct Steps {
    samples: i64,
    time: Duration,
    longest: Duration,
}

impl Steps {
    fn add(&mut self, samples: i64, time: Duration) {
        self.samples += samples;
        self.time = self.time.saturating_add(time);
        self.longest = self.longest.max(time);
    }
}

/// What a stream's frames have shown so far.
#[derive(Default)]
pub(crate) struct ClockEvidence {
    /// The steps with no sample missing and no long silence.
    unbroken: Steps,
    /// All other steps forwards. They are used only if there are no better ones.
    broken: Steps,
    /// How many steps were not of the first kind. Each ends a stretch, whose ends have jitter.
    breaks: u64,
    /// The longest step from one LAN to the other. It holds the difference in their delays.
    longest_change_of_lan: Duration,
    /// The count after the highest.
    top: i64,
    /// How often the count went from the highest straight to 0.
    wraps_at_top: u32,
}

impl ClockEvidence {
    pub(crate) fn add(&mut self, before: Option<&Burst>, burst: &Burst) {
        if burst.end() > self.top {
            self.top = burst.end();
            self.wraps_at_top = 0;
        }
        let Some(before) = before else { return };
        let is_soon = burst.comes_soon_after(before);
        let wraps = is_soon && burst.count == 0 && before.end() == self.top;
        self.wraps_at_top += u32::from(wraps);
        let Some(time) = burst.time.checked_sub(before.time) else { return };
        let follows = wraps || (is_soon && burst.count == before.end());
        if follows && burst.lan == before.lan && burst.samples == before.samples {
            return self.unbroken.add(burst.samples, time);
        }
        self.breaks += 1;
        if follows {
            self.longest_change_of_lan = self.longest_change_of_lan.max(time);
        } else if burst.count > before.count {
            self.broken.add(burst.count - before.count, time);
        }
    }

    pub(crate) fn clock(&self) -> SampleClock {
        let steps = if self.unbroken.time.is_zero() { self.broken } else { self.unbroken };
        if steps.time.is_zero() {
            return SampleClock { rate: None, wrap: self.top, jitter: 0.0, rate_error: 0.0 };
        }
        let measured = steps.samples as f64 / steps.time.as_secs_f64();
        let stretches = (self.breaks + 1) as f64;
        let rate_error =
            DRIFT + 2.0 * stretches.sqrt() * steps.longest.as_secs_f64() / steps.time.as_secs_f64();
        let jitter = steps.longest.max(self.longest_change_of_lan).as_secs_f64();
        let distance = |rate: &f64| (measured / rate - 1.0).abs();
        let nearest = STANDARD_RATES
            .into_iter()
            .min_by(|one, other| distance(one).total_cmp(&distance(other)));
        let standard = nearest.filter(|rate| distance(rate) <= rate_error.min(MOST_RATE_ERROR));
        let rate = standard.unwrap_or(measured);
        let each_second = rate.round() as i64;
        let fits_a_second = (self.top..=FULL_RANGE).contains(&each_second);
        let wraps_sooner = self.wraps_at_top >= 2 && (self.top as f64) < 0.98 * rate;
        let wrap = if standard.is_some() && fits_a_second && !wraps_sooner {
            each_second
        } else if self.wraps_at_top > 0 {
            self.top
        } else if fits_a_second {
            each_second
        } else {
            FULL_RANGE.max(self.top)
        };
        SampleClock {
            rate: Some(rate),
            wrap,
            jitter,
            rate_error: standard.map_or(rate_error, |_| DRIFT),
        }
    }
}

/// What is concluded from that evidence.
pub(crate) struct SampleClock {
    /// Samples a second, unless the capture's times are of no use.
    pub(crate) rate: Option<f64>,
    /// The first value that smpCnt does not reach.
    pub(crate) wrap: i64,
    /// In seconds.
    jitter: f64,
    /// As a share of the rate.
    rate_error: f64,
}

/// How far a stream has moved from one frame to another.
pub(crate) struct Advance {
    /// Negative if the second frame's samples were taken first.
    pub(crate) samples: i64,
    /// Whether the frames' times say the same as their counts.
    pub(crate) fits_the_times: bool,
}

impl SampleClock {
    /// The counts give the advance but for whole rounds of smpCnt, and the times give those.
    pub(crate) fn advance(&self, from: &Burst, to: &Burst) -> Advance {
        /// A few samples may always swap places.
        const LEAST_TOLERANCE: f64 = 8.0;
        /// No outage is that long, and sums of such advances stay in range.
        const MOST_ROUNDS: f64 = 1e9;
        let rate = self.rate.unwrap_or(0.0);
        let seconds = to.seconds_since(from);
        let expected = seconds.max(0.0) * rate;
        let by_count = to.count - from.count;
        let rounds = ((expected - by_count as f64) / self.wrap as f64).round().min(MOST_ROUNDS);
        let samples = by_count + rounds as i64 * self.wrap;
        let tolerance = LEAST_TOLERANCE + 2.0 * self.jitter * rate + self.rate_error * expected;
        Advance { samples, fits_the_times: (samples as f64 - expected).abs() <= tolerance }
    }
}

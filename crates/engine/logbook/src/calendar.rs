use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use triptime_measure::Nanos;

/// When a soak's intervals are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calendar {
    /// The first one's start, in seconds since 1970.
    pub start: u64,
    /// From then until the end.
    pub duration_ns: Nanos,
    /// The length of all but perhaps the last.
    pub interval_ns: Nanos,
}

/// A calendar that no soak can have.
#[derive(Debug, thiserror::Error)]
#[error("a soak lasts at most a year, in intervals of at least a second")]
pub struct BadCalendar;

impl Calendar {
    /// The longest duration.
    pub const LONGEST: Nanos = Nanos::seconds(366 * 86_400);

    /// The default length of an interval, which keeps a long soak's logs within bounds.
    pub fn usual_interval(duration: Nanos) -> Nanos {
        Nanos::seconds(match duration.0 / Nanos::seconds(1).0 {
            ..=3600 => 1,
            3601..=604_800 => 10,
            _ => 60,
        })
    }

    /// Refuses one that no soak can have.
    pub fn check(&self) -> Result<(), BadCalendar> {
        let is_sound = self.interval_ns >= Nanos::seconds(1)
            && self.duration_ns <= Self::LONGEST
            && self.start < 1 << 37;
        if is_sound { Ok(()) } else { Err(BadCalendar) }
    }

    /// How many there are.
    pub fn intervals(&self) -> u64 {
        self.duration_ns.0.div_ceil(self.interval_ns.0.max(1))
    }

    /// How long after the start the one with this number begins.
    pub fn offset(&self, interval: u64) -> Nanos {
        Nanos(interval.saturating_mul(self.interval_ns.0)).min(self.duration_ns)
    }

    /// The time so long after the start.
    pub fn time(&self, offset: Nanos) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(self.start) + offset.into()
    }

    /// The time so long after the start, in RFC 3339, to the millisecond.
    pub fn stamp(&self, offset: Nanos) -> String {
        humantime::format_rfc3339_millis(self.time(offset)).to_string()
    }

    /// How far two clocks that nobody keeps may have drifted apart by the end: 200 ppm.
    pub fn drift(&self) -> Nanos {
        Nanos(self.duration_ns.0 / 5000)
    }

    /// The one that holds this time.
    pub fn number_at(&self, offset: Nanos) -> u64 {
        (offset.0 / self.interval_ns.0.max(1)).min(self.intervals().saturating_sub(1))
    }

    /// How long ago it started, by this host's clock.
    pub fn elapsed(&self) -> Nanos {
        self.time(Nanos(0)).elapsed().unwrap_or_default().into()
    }
}

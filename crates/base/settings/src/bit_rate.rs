use std::fmt;
use std::ops::RangeInclusive;

use triptime_time::Nanos;

use crate::{FromValue, Value};

const PREFIXES: [(&str, u64); 4] = [("G", 1_000_000_000), ("M", 1_000_000), ("k", 1000), ("", 1)];

/// Bits a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitRate(pub u64);

impl BitRate {
    /// From a voice-grade modem to the fastest station bus.
    pub(crate) const RANGE: RangeInclusive<u64> = 9600..=100_000_000_000;

    /// How long so many octets take, rounded up.
    pub fn time_for(self, octets: usize) -> Nanos {
        Nanos((octets as u64 * 8 * Nanos::seconds(1).0).div_ceil(self.0))
    }
}

impl FromValue<'_> for BitRate {
    fn from_value(value: &Value) -> Option<Self> {
        let typed = <&str>::from_value(value)?.trim();
        let (number, unit) = typed.split_at(typed.find(char::is_alphabetic)?);
        // "MB/s" is bytes. Guessing bits would make the link eight times too slow.
        let means_bytes = ["B/s", "Bps"].iter().any(|end| unit.ends_with(end));
        let unit = unit.to_lowercase();
        let prefix = ["bit", "bit/s", "bits", "bits/s", "bps", "b/s"]
            .iter()
            .find_map(|end| unit.strip_suffix(end))?;
        let (_, scale) = PREFIXES.iter().find(|(known, _)| known.eq_ignore_ascii_case(prefix))?;
        let rate = (number.trim_end().parse::<f64>().ok()? * *scale as f64).round() as u64;
        (Self::RANGE.contains(&rate) && !means_bytes).then_some(Self(rate))
    }
}

impl fmt::Display for BitRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = PREFIXES.into_iter().find(|&(_, scale)| self.0.is_multiple_of(scale));
        let (prefix, scale) = whole.unwrap_or(("", 1));
        write!(f, "{}{prefix}bit", self.0 / scale)
    }
}

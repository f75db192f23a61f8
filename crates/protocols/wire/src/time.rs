//! UtcTime: Unix seconds, a 24-bit binary fraction and a quality octet.

use std::time::Duration;

use crate::{Error, Result};

const NANOS_PER_SECOND: u64 = 1_000_000_000;
const FRACTION_BITS: u32 = 24;

/// A point in time, in steps of 2^-24 s (about 60 ns).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UtcTime {
    ticks: u64,
    /// Leap-second, failure and synchronisation flags, then five bits of accuracy.
    pub quality: u8,
}

impl UtcTime {
    /// The quality of a clock that claims no accuracy.
    pub const ACCURACY_UNSTATED: u8 = 0x1f;

    /// Rounds up to the next step, so that a reader who truncates still gets the millisecond
    /// that was meant. The seconds wrap in 2106, as they do on the wire.
    #[inline]
    pub fn new(since_epoch: Duration, quality: u8) -> Self {
        let fraction =
            (u64::from(since_epoch.subsec_nanos()) << FRACTION_BITS).div_ceil(NANOS_PER_SECOND);
        let seconds = u64::from(since_epoch.as_secs() as u32);
        Self { ticks: (seconds << FRACTION_BITS) + fraction, quality }
    }

    /// The time since 1970.
    #[inline]
    pub fn since_epoch(self) -> Duration {
        let fraction = self.ticks & ((1 << FRACTION_BITS) - 1);
        let nanos = (fraction * NANOS_PER_SECOND) >> FRACTION_BITS;
        Duration::new(self.ticks >> FRACTION_BITS, nanos as u32)
    }

    /// Reads the eight octets of the wire form.
    #[inline]
    pub fn decode(content: &[u8]) -> Result<Self> {
        let octets = content.try_into().map_err(|_| Error::Invalid("UtcTime"))?;
        let whole = u64::from_be_bytes(octets);
        Ok(Self { ticks: whole >> 8, quality: whole as u8 })
    }

    /// The wire form.
    #[inline]
    pub fn octets(self) -> [u8; 8] {
        (self.ticks << 8 | u64::from(self.quality)).to_be_bytes()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn through_the_wire(time: Duration) -> Duration {
        UtcTime::decode(&UtcTime::new(time, 0).octets()).unwrap().since_epoch()
    }

    #[test]
    fn every_millisecond_round_trips() {
        for millis in 1_700_000_000_000..1_700_000_001_000 {
            let back = through_the_wire(Duration::from_millis(millis));
            assert_eq!(back.as_millis(), u128::from(millis));
        }
    }

    #[test]
    fn the_last_nanosecond_carries_into_the_next_second() {
        assert_eq!(through_the_wire(Duration::new(5, 999_999_999)), Duration::from_secs(6));
    }

    #[test]
    fn half_a_second_is_the_top_bit_of_the_fraction() {
        let time = UtcTime::new(Duration::new(0x6000_0000, 500_000_000), 0x0a);
        assert_eq!(hex::encode(time.octets()), "600000008000000a");
    }

    proptest! {
        #![proptest_config(triptime_testkit::seeded())]

        #[test]
        fn nanoseconds_come_back_within_60(seconds in 0..u64::from(u32::MAX), nanos in 0..1_000_000_000u32) {
            let time = Duration::new(seconds, nanos);
            prop_assert!(through_the_wire(time).abs_diff(time) <= Duration::from_nanos(60));
        }
    }
}

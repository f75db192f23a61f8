use std::io;

use hdrhistogram::serialization::Deserializer;
use serde::{Deserialize, Serialize};

use crate::{Nanos, Percentile};

/// Nanoseconds, to three significant digits.
pub type Histogram = hdrhistogram::Histogram<u64>;

/// An empty histogram that grows to hold any value.
pub fn histogram() -> Histogram {
    Histogram::new(3).expect("three significant digits are in range")
}

/// The largest value that HdrHistogram's formats can hold: 146 years.
const LARGEST: u64 = i64::MAX as u64 / 2;

/// Reads HdrHistogram's V2 encoding, without compression.
pub fn decode_histogram(mut octets: &[u8]) -> io::Result<Histogram> {
    const COOKIE: [u8; 4] = [0x1c, 0x84, 0x93, 0x13];
    const HEADER: usize = 40;
    // The library allocates whatever length the header claims.
    let claimed = octets.strip_prefix(&COOKIE).and_then(<[u8]>::first_chunk);
    if claimed.is_none_or(|&length| {
        Some(u32::from_be_bytes(length) as usize) != octets.len().checked_sub(HEADER)
    }) {
        return Err(io::Error::other("a histogram's header does not fit it"));
    }
    let mut histogram: Histogram =
        Deserializer::new().deserialize(&mut octets).map_err(io::Error::other)?;
    // The encoding does not hold this.
    histogram.auto(true);
    Ok(histogram)
}

pub(crate) fn record(histogram: &mut Histogram, sample: Nanos) {
    histogram.record(sample.0.min(LARGEST)).expect("the histogram grows as needed");
}

/// A histogram, with the figures that it would round kept exactly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Distribution {
    #[serde(with = "encoded")]
    histogram: Histogram,
    min: Nanos,
    max: Nanos,
    mean: f64,
    /// The sum of squared distances from the mean, kept by Welford's method.
    spread: f64,
}

impl Default for Distribution {
    fn default() -> Self {
        Self { histogram: histogram(), min: Nanos::MAX, max: Nanos(0), mean: 0.0, spread: 0.0 }
    }
}

impl Distribution {
    /// An empty one that takes samples of up to `largest` without allocating.
    pub fn reserved(largest: Nanos) -> Self {
        let mut empty = Self::default();
        record(&mut empty.histogram, largest);
        empty.histogram.reset();
        empty
    }

    /// An empty one of two significant digits, which takes an eighth of the room.
    pub fn coarse() -> Self {
        Self {
            histogram: Histogram::new(2).expect("two significant digits are in range"),
            ..Self::default()
        }
    }

    /// Adds a sample.
    pub fn record(&mut self, sample: Nanos) {
        record(&mut self.histogram, sample);
        self.min = self.min.min(sample);
        self.max = self.max.max(sample);
        let from_old_mean = sample.0 as f64 - self.mean;
        self.mean += from_old_mean / self.count() as f64;
        self.spread += from_old_mean * (sample.0 as f64 - self.mean);
    }

    /// Adds another's samples.
    pub fn merge(&mut self, other: &Self) {
        let (ours, theirs) = (self.count() as f64, other.count() as f64);
        let (apart, share) = (other.mean - self.mean, theirs / (ours + theirs).max(1.0));
        self.histogram.add(&other.histogram).expect("the histogram grows as needed");
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        self.mean += apart * share;
        self.spread += other.spread + apart * apart * ours * share;
    }

    /// The samples, rounded.
    pub fn histogram(&self) -> &Histogram {
        &self.histogram
    }

    /// How many samples there are.
    pub fn count(&self) -> u64 {
        self.histogram.len()
    }

    /// The smallest sample.
    pub fn min(&self) -> Nanos {
        self.min
    }

    /// The largest sample.
    pub fn max(&self) -> Nanos {
        self.max
    }

    /// The mean.
    pub fn mean(&self) -> Nanos {
        Nanos(self.mean.round() as u64)
    }

    /// The standard deviation of the samples.
    pub fn stddev(&self) -> Nanos {
        Nanos((self.spread / self.count().max(1) as f64).sqrt().round() as u64)
    }

    /// The sample at `rank`, from 1, rounded up by at most 0.1 %. `None` past the last.
    pub fn at_rank(&self, rank: u64) -> Option<Nanos> {
        // Aiming half a sample low keeps floating-point error from reaching the next rank.
        let quantile = (rank as f64 - 0.5) / self.count() as f64;
        (rank <= self.count())
            .then(|| Nanos(self.histogram.value_at_quantile(quantile)).min(self.max))
    }

    /// The percentile, if there are enough samples for it.
    pub fn percentile(&self, percentile: Percentile) -> Option<Nanos> {
        self.at_rank(percentile.rank(self.count())?)
    }

    /// Values that bound the percentile from below and above, each with 95 % confidence.
    pub fn bounds(&self, percentile: Percentile) -> Option<[Nanos; 2]> {
        let [low, high] = percentile.bounding_ranks(self.count())?;
        Some([self.at_rank(low)?, self.at_rank(high)?])
    }
}

impl FromIterator<Nanos> for Distribution {
    fn from_iter<I: IntoIterator<Item = Nanos>>(samples: I) -> Self {
        let mut distribution = Self::default();
        samples.into_iter().for_each(|sample| distribution.record(sample));
        distribution
    }
}

/// Serializes a histogram in HdrHistogram's own V2 encoding, and for JSON in Base64.
pub(crate) mod encoded {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use hdrhistogram::serialization::{Serializer as _, V2Serializer};
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    use super::Histogram;

    pub(crate) fn serialize<S: Serializer>(value: &Histogram, to: S) -> Result<S::Ok, S::Error> {
        let mut octets = Vec::new();
        V2Serializer::new().serialize(value, &mut octets).map_err(ser::Error::custom)?;
        if to.is_human_readable() {
            to.serialize_str(&STANDARD.encode(octets))
        } else {
            to.serialize_bytes(&octets)
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Histogram, D::Error> {
        let octets: Vec<u8> = match from.is_human_readable() {
            true => STANDARD.decode(String::deserialize(from)?).map_err(de::Error::custom)?,
            false => serde_bytes::deserialize(from)?,
        };
        super::decode_histogram(&octets).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn merging_gives_what_recording_all_would() {
        let of = |range: std::ops::Range<u64>| {
            range.map(|root| Nanos(root * root)).collect::<Distribution>()
        };
        let (mut merged, whole) = (Distribution::default(), of(0..900));
        [0..100, 100..100, 100..900].into_iter().for_each(|part| merged.merge(&of(part)));
        let figures = |samples: &Distribution| {
            (
                samples.count(),
                samples.min(),
                samples.max(),
                samples.mean(),
                samples.stddev(),
                samples.percentile(Percentile::P99),
            )
        };
        assert_eq!(figures(&merged), figures(&whole));
    }

    #[test]
    fn a_histogram_that_claims_gigabytes_is_refused_before_they_are_allocated() {
        let text = serde_json::to_string(&Distribution::default()).unwrap();
        // In Base64, the cookie and the start of the length.
        let damaged = text.replace("HISTEwAA", "HISTE///");
        let error = serde_json::from_str::<Distribution>(&damaged).unwrap_err();
        assert!(error.to_string().contains("does not fit it"), "{error}");
    }

    #[test]
    fn moments_are_exact() {
        let distribution: Distribution =
            [2, 4, 4, 4, 5, 5, 7, 9].map(Nanos::seconds).into_iter().collect();
        assert_eq!(distribution.mean(), Nanos::seconds(5));
        assert_eq!(distribution.stddev(), Nanos::seconds(2));
        assert_eq!(
            (distribution.min(), distribution.max()),
            (Nanos::seconds(2), Nanos::seconds(9))
        );
    }

    #[test]
    fn any_outlier_is_counted_kept_exactly_and_survives_encoding() {
        let distribution: Distribution = [Nanos(1), Nanos(u64::MAX - 1)].into_iter().collect();
        let back: Distribution =
            rmp_serde::from_slice(&rmp_serde::to_vec(&distribution).unwrap()).unwrap();
        assert_eq!((back.count(), back.max()), (2, Nanos(u64::MAX - 1)));
    }

    #[test]
    fn a_decoded_one_still_grows() {
        let [small, large] =
            [Nanos(1), Nanos::seconds(100)].map(|time| Distribution::from_iter([time]));
        let mut back: Distribution =
            rmp_serde::from_slice(&rmp_serde::to_vec(&small).unwrap()).unwrap();
        back.merge(&large);
        assert_eq!(back.at_rank(2), Some(Nanos::seconds(100)));
    }

    proptest! {
        #![proptest_config(triptime_testkit::seeded())]

        #[test]
        fn a_rank_is_never_understated_nor_overstated_by_more_than_a_thousandth(
            mut samples in prop::collection::vec(0..10_000_000u64, 1..60),
        ) {
            let distribution: Distribution = samples.iter().copied().map(Nanos).collect();
            samples.sort_unstable();
            for (rank, &exact) in (1..).zip(&samples) {
                let Nanos(found) = distribution.at_rank(rank).unwrap();
                prop_assert!((exact..=exact + exact / 1000).contains(&found));
            }
            prop_assert_eq!(distribution.at_rank(samples.len() as u64 + 1), None);
        }
    }
}

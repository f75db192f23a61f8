//! `[gate]`, and a test's own `gate`: what `triptime gate` holds a candidate to.

use triptime_measure::{MIN_RESTARTS, Nanos, Percentile};
use triptime_plugin::{FromValue, Key, Kind};

use crate::document::{Entry, Table};
use crate::source::{Fault, Span};

const THRESHOLD: Key = Key::new(
    "threshold",
    Kind::Fraction,
    "A time must rise by more than this share of the baseline's to regress",
);
const FLOOR: Key =
    Key::new("floor", Kind::Time(Nanos(0), Nanos::seconds(1), &[]), "And by more than this");
const TOLERANCE: Key =
    Key::new("tolerance", Kind::Fraction, "A time must rise by less than this share to pass");
pub(crate) const PERCENTILES: Key = Key::new(
    "percentiles",
    Kind::Choice(&["p50", "p99", "p999", "p9999"]),
    "Those of the latency to compare",
);
const LATE: Key =
    Key::new("late", Kind::Fraction, "By how much the share of late messages may rise");
const UNDELIVERED: Key =
    Key::new("undelivered", Kind::Fraction, "The same for those that never arrive");
const BYTES: Key =
    Key::new("bytes", Kind::Integer(0, 1_000_000), "By how many octets a message may grow");
const RESTARTS: Key =
    Key::new("restarts", Kind::Integer(MIN_RESTARTS as i64, 100), "Between two looks");
const LOOKS: Key =
    Key::new("looks", Kind::Integer(1, 20), "After so many, an undecided variant is inconclusive");
pub(crate) const KEYS: [Key; 9] =
    [THRESHOLD, FLOOR, TOLERANCE, PERCENTILES, LATE, UNDELIVERED, BYTES, RESTARTS, LOOKS];

/// How a test is gated.
#[derive(Clone, Debug)]
pub struct Gating {
    /// A time must rise by more than this share of the baseline's to regress.
    pub threshold: f64,
    /// And by more than this.
    pub floor: Nanos,
    tolerance: Option<f64>,
    /// Those of the latency to compare besides the median.
    pub tails: Vec<Percentile>,
    /// Where they were asked for.
    pub(crate) tails_at: Span,
    /// By how much the share of late messages may rise.
    pub late: f64,
    /// By how much the share of messages that never arrive may rise.
    pub undelivered: f64,
    /// By how many octets a message may grow.
    pub bytes: u64,
    /// Between two looks.
    pub restarts: usize,
    /// After so many, an undecided cell is inconclusive.
    pub looks: usize,
}

impl Default for Gating {
    fn default() -> Self {
        Self {
            threshold: 0.05,
            floor: Nanos(100),
            tolerance: None,
            tails: Vec::new(),
            tails_at: Span::default(),
            late: 0.01,
            undelivered: 0.0,
            bytes: 0,
            restarts: 8,
            looks: 12,
        }
    }
}

impl Gating {
    /// A time must rise by less than this share of the baseline's to pass.
    pub fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or((2.0 * self.threshold).max(0.1))
    }

    /// These, with `entry`'s values in place of their own.
    pub(crate) fn overlaid(mut self, entry: Option<Entry<'_>>) -> Result<Self, Fault> {
        fn take<T: for<'v> FromValue<'v>>(
            table: &mut Table<'_>,
            key: &Key,
        ) -> Result<Option<T>, Fault> {
            table.take(key.name).map(|entry| entry.read(key)).transpose()
        }
        let table = &mut entry.map(|entry| entry.table()).transpose()?.unwrap_or_default();
        table.allow_only(&KEYS.map(|key| key.name))?;
        if let Some(entry) = table.take(PERCENTILES.name) {
            let mut named = Vec::new();
            for (value, at) in entry.values()? {
                let plain = value.to_string().replace('.', "").as_str().into();
                named.push(
                    PERCENTILES.check(&plain).map_err(|why| Fault::from_objection(&at, why))?,
                );
            }
            let tails = Percentile::ALL[1..]
                .iter()
                .filter(|percentile| named.contains(&percentile.key().into()));
            (self.tails, self.tails_at) = (tails.copied().collect(), entry.at());
        }
        Ok(Self {
            threshold: take(table, &THRESHOLD)?.unwrap_or(self.threshold),
            floor: take(table, &FLOOR)?.unwrap_or(self.floor),
            tolerance: take(table, &TOLERANCE)?.or(self.tolerance),
            late: take(table, &LATE)?.unwrap_or(self.late),
            undelivered: take(table, &UNDELIVERED)?.unwrap_or(self.undelivered),
            bytes: take(table, &BYTES)?.unwrap_or(self.bytes),
            restarts: take(table, &RESTARTS)?.unwrap_or(self.restarts),
            looks: take(table, &LOOKS)?.unwrap_or(self.looks),
            ..self
        })
    }
}

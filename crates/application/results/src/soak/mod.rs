//! A soak's folder. `soak.json` says what was asked, the logs say what happened, and everything
//! else in it can be made again from those two.
//!
//! A log is only ever appended to, by one daemon, and is collected octet for octet. So whatever
//! fails, no line can be counted twice, and a damaged line costs only itself.

mod coverage;
mod digest;
mod timeline;

use anyhow::Result;
use serde::{Deserialize, Serialize};
pub use triptime_logbook::{Calendar, Header, Interval, Line, LogFolder, LogName, read_line};
use triptime_measure::Limit;

pub use self::coverage::{Coverage, Gap};
pub use self::digest::{Column, Digest, HEAT_ROWS_A_DECADE};
pub use self::timeline::TimelineFile;
use crate::Run;

/// What `soak.json` holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Soak {
    /// [`FORMAT`](crate::FORMAT), when it was written.
    pub format: u32,
    /// By which its daemons know it, in hex.
    pub id: String,
    /// Its intervals.
    pub calendar: Calendar,
    /// One for each cell, in the scenario's order.
    pub streams: Vec<StoredStream>,
    /// Its results before anything was measured.
    pub run: Run,
}

/// One cell of a soak.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredStream {
    /// Its subscribers' places among the run's cells.
    pub entries: std::ops::Range<usize>,
    /// Whether it passed its proof when the soak began. No other is ever started.
    pub is_admitted: bool,
    /// Its limits.
    pub require: Vec<Limit>,
}

impl Soak {
    /// Whether every cell was refused at the start, so that nothing of it will ever run.
    pub fn is_refused(&self) -> bool {
        !self.streams.iter().any(|stream| stream.is_admitted)
    }

    /// Its id as a number.
    pub fn owner(&self) -> Result<u64> {
        Ok(u64::from_str_radix(&self.id, 16)?)
    }
}

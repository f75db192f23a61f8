//! Pacing, the ledger, histograms and statistics.
//!
//! Nothing here does I/O or reads a real clock, so all of it is tested in virtual time. Each end
//! of a path writes [`Note`]s; a [`Join`] pairs them into a [`Tally`]. Each thread also reports its
//! [`Spell`]s, against which [`Blame`] matches the late messages.

mod blame;
mod cost;
mod distribution;
mod early;
mod emulation;
mod event;
mod fault;
mod join;
mod ledger;
mod limit;
mod load;
mod looks;
mod note;
mod offset;
mod overhead;
mod pages;
mod percentile;
mod schedule;
mod speed;
mod spell;
mod stall_watch;
mod stalls;
mod stopwatch;
mod tally;
mod timeline;
mod toll;

pub use blame::{Blame, BlameRules, LateBy};
pub use cost::{Cost, Costs, SILENCE, cooled};
pub use distribution::{Distribution, Histogram, decode_histogram, histogram};
pub use emulation::{EmulatingClock, TooFast};
pub use event::{Event, Spike};
pub use fault::{FaultKind, Faults, MAX_FAULTS, Outage, Outages, PlannedFault, Timetable};
pub use join::{Join, MAX_IN_FLIGHT, Route, Side};
pub use ledger::Ledger;
pub use limit::Limit;
pub use load::{Load, Workload};
pub use looks::{Centre, Change, Decision, Limits, Looks, MIN_RESTARTS, RISK};
pub use note::{Heard, Identity, Note, Refusal};
pub use offset::{Doubt, Offset, Probe, Reading, Translation};
pub use overhead::{Difference, FEWEST_ROUNDS, MIN_ROUNDS, median, paired_difference, spread};
pub use pages::{Book, Page, Pages};
pub use percentile::Percentile;
pub use schedule::{Pace, Schedule, Spacing};
pub use speed::time_fixed_work;
pub use spell::Spell;
pub use stall_watch::{Moment, SHORTEST_STALL, StallWatch, Step};
pub use stalls::{Core, Stall, Stalls, ThreadId, ThreadRole};
pub use stopwatch::{MAX_STAGES, Stage, Stopwatch, Timing};
pub use tally::{Detail, Interval, Measurement, Metric, Tally};
pub use timeline::{Disturbance, Timeline};
pub use toll::Toll;
pub use triptime_time::{
    Clock, Effort, Instant, Nanos, ThreadAccount, VirtualClock, Work, WorkTimer,
};

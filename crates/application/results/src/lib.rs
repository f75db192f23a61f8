//! The result folder and its formats. `docs/results.md` describes them for users.
//!
//! A folder that a released version wrote must open in every later one. So a field is never
//! removed or given another meaning within a [`FORMAT`], and a new field has a default.

mod capacity;
mod capture;
mod csv;
mod evidence;
mod fault;
mod folder;
mod gate;
mod hdr;
mod inputs;
mod model;
pub mod soak;
mod station;
mod verdict;

pub use capacity::{Found, Processor, Trial};
pub use capture::CaptureFile;
pub use evidence::{CellEvidence, PUBLISHER, ProofStep, SUBSCRIBER};
pub use fault::{Fault, KeyOutage};
pub use folder::{Folder, Stored};
pub use gate::{Artefact, Build, Figure, Gate, GatedCell, Ruling, Unit};
pub use hdr::IntervalLog;
pub use model::{
    BRIDGE, Cell, Comparison, Cpu, HostStall, Judgement, LAN, LINK_LATENESS, Origin, Outcome,
    ROUTER, Rekey, Repetitions, Run, Spread, Status, Summary, Test, VETH,
};
pub use station::{
    Busiest, Conclusion, Lane, MeasuredRelay, Occupant, PredictedPath, Prediction, Split, Tender,
};
pub use triptime_logbook::Host;
pub use triptime_scenario::{Published, Statistic};
pub use verdict::{Answer, Cause, DeadlineOutcome, Verdict};

/// The version of `results.json` and `gate.json`.
pub const FORMAT: u32 = 1;

//! The exit code.

use triptime_results::{Outcome, Ruling, Run, Status};

/// How a run ended. The values are the exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Everything ran, and every limit held.
    Done = 0,
    /// A limit did not hold, or a gate found a regression.
    LimitFailed = 1,
    /// A limit had too few samples, or a gate could not tell.
    Inconclusive = 3,
    /// Something could not be run.
    NotRun = 4,
}

impl Ending {
    /// A failed limit goes before something not run, and that before too few samples.
    pub fn of(run: &Run) -> Self {
        let any_limit = |outcome| {
            run.cells.iter().flat_map(|cell| &cell.require).any(|limit| limit.outcome == outcome)
        };
        let not_run = run.partial
            || any_limit(Outcome::NotMeasured)
            || run.cells.iter().any(|cell| cell.status == Status::Failed)
            || run.cells.iter().all(|cell| cell.status == Status::Unsupported);
        if any_limit(Outcome::Failed) {
            Self::LimitFailed
        } else if not_run {
            Self::NotRun
        } else if any_limit(Outcome::Inconclusive) {
            Self::Inconclusive
        } else {
            Self::Done
        }
    }
}

impl From<Ruling> for Ending {
    fn from(verdict: Ruling) -> Self {
        match verdict {
            Ruling::Pass => Self::Done,
            Ruling::Regression => Self::LimitFailed,
            Ruling::Inconclusive => Self::Inconclusive,
            Ruling::Error | Ruling::Skipped => Self::NotRun,
        }
    }
}

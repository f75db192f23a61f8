//! What `gate.json` holds.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use triptime_measure::Ledger;
use triptime_plugin::Params;

use crate::Host;

/// One comparison of a candidate with a baseline.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gate {
    /// [`FORMAT`](crate::FORMAT), when it was written.
    pub format: u32,
    /// The version that ran it.
    pub triptime: String,
    /// The scenario's name.
    pub name: String,
    /// When it began, in RFC 3339.
    pub started: String,
    /// How long it took.
    pub seconds: f64,
    /// Seeds the order of starts and turns.
    pub seed: u32,
    /// The gravest of its cells', or an error if it has any of its own.
    pub verdict: Ruling,
    /// What went wrong with the whole.
    pub errors: Vec<String>,
    /// What else a reader must know.
    pub notes: Vec<String>,
    /// Where it ran. The libraries and `debug_build` are those of the runner.
    pub host: Host,
    /// What is compared with.
    pub baseline: Build,
    /// What is judged.
    pub candidate: Build,
    /// One for each subscriber of each cell.
    pub cells: Vec<GatedCell>,
}

/// The code on one side.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    /// The daemons' program.
    pub binary: Artefact,
    /// The foreign library that they were told to load.
    pub library: Option<Artefact>,
    /// The SHA-256 of each library that they say they loaded.
    pub loaded: BTreeSet<String>,
}

/// A file, as it was when the gate began.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Artefact {
    pub path: String,
    pub sha256: String,
}

/// A gate's verdict on a figure, a cell or the whole. Later ones are graver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    /// The cell is unsupported, or its test is optional and neither side can run it here.
    Skipped,
    /// Certainly within the tolerance.
    Pass,
    /// Neither a pass nor a regression after the last look.
    Inconclusive,
    /// It could not be measured.
    Error,
    /// Certainly past the threshold, and confirmed.
    Regression,
}

/// One cell at one of its subscribers, on both sides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GatedCell {
    /// As in a run.
    pub id: String,
    /// Its test's name.
    pub test: String,
    /// The gravest of its figures', unless it has a reason.
    pub verdict: Ruling,
    /// Why it was skipped or is an error.
    pub reason: Option<String>,
    /// Every resolved key.
    pub params: Params,
    /// Over all of the baseline's turns.
    pub baseline_ledger: Ledger,
    /// The ledger over all of the candidate's turns.
    pub candidate_ledger: Ledger,
    /// Those that were decided, each as it stood then.
    pub figures: Vec<Figure>,
}

impl GatedCell {
    /// The reason that it has until it is measured.
    pub const NOT_REACHED: &str = "the gate ended before its verdict";
}

/// What a figure is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// Nanoseconds. Changes and limits are shares of the baseline's.
    Ns,
    /// Octets for a message. Changes and limits are differences.
    Octets,
    /// A share of the messages. Changes and limits are differences.
    Share,
}

/// One thing that is compared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Figure {
    /// A percentile of the latency, `time_per_message`, `cpu`, `late`, `undelivered` or `bytes`.
    pub name: String,
    /// Of all that follows.
    pub unit: Unit,
    /// What became of it.
    pub verdict: Ruling,
    /// Over the restarts: the median, or for a share the mean.
    pub baseline: Option<f64>,
    /// The candidate's figure over the restarts: the median, or for a share the mean.
    pub candidate: Option<f64>,
    /// From paired rounds, and so not exactly that between the two above.
    pub change: Option<f64>,
    /// Its ends.
    pub interval: Option<[f64; 2]>,
    /// The chance that the interval holds the truth.
    pub confidence: f64,
    /// A regression's lower end is past this.
    pub threshold: f64,
    /// A pass's upper end is under this.
    pub tolerance: f64,
    /// How many it rests on.
    pub restarts: usize,
    /// The share of the messages that it leaves out, because the host held them up. Only `p50` does so.
    #[serde(default)]
    pub left_out: f64,
}

impl Gate {
    /// Works out [`Self::verdict`].
    pub fn conclude(&mut self) {
        if self.cells.iter().all(|cell| cell.verdict == Ruling::Skipped) {
            self.errors.push("no variant could be compared".into());
        }
        let own = if self.errors.is_empty() { Ruling::Pass } else { Ruling::Error };
        self.verdict = self.cells.iter().map(|cell| cell.verdict).fold(own, Ruling::max);
    }
}

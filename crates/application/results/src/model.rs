//! What `results.json` holds.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use statrs::statistics::Statistics;
use triptime_logbook::Host;
use triptime_measure::{Distribution, Ledger, Metric, Nanos, Percentile, Workload};
use triptime_plugin::keys::{PUBLISHER_HOST, SUBSCRIBER_HOST};
use triptime_plugin::{Assessment, Params, SecurityProperties};
use triptime_scenario::Published;

use crate::soak::{Calendar, Coverage};
use crate::{
    Answer, CellEvidence, DeadlineOutcome, Found, PUBLISHER, PredictedPath, Prediction, Processor,
    SUBSCRIBER, Verdict,
};

/// What a cell's `link` holds if it ran between named hosts.
pub const LAN: &str = "lan";

/// What a cell's `link` holds for the throwaway lab's virtual cable.
pub const VETH: &str = "veth";

/// What it holds for the lab's virtual switch in front of several subscribers.
pub const BRIDGE: &str = "bridge";
/// In a cell's `link`: a router of the lab.
pub const ROUTER: &str = "router";

/// The metric of how late an emulated link released its frames. A cell has it if it crossed one.
pub const LINK_LATENESS: &str = "link_lateness";

/// One run of a scenario.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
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
    /// Seeds the order of turns, the jitter and the bootstrap; never a key.
    pub seed: u32,
    /// The counts were cut by `--quick`.
    pub quick: bool,
    /// The text of `--only`.
    pub only: Option<String>,
    /// Frames were captured during the measured messages, which adds to their latency.
    pub capturing: bool,
    /// It did not reach its end.
    pub partial: bool,
    /// The report recommends no profile with shorter tags.
    #[serde(default = "Run::min_tag_bits")]
    pub min_tag_bits: u32,
    /// Where it ran.
    pub host: Host,
    /// The named hosts that its cells ran on, in place of that one.
    #[serde(default)]
    pub hosts: BTreeMap<String, Host>,
    /// For a soak: its intervals.
    #[serde(default)]
    pub calendar: Option<Calendar>,
    /// In the scenario's order.
    pub tests: Vec<Test>,
    /// The cells of all tests, in the same order.
    pub cells: Vec<Cell>,
}

impl Run {
    fn min_tag_bits() -> u32 {
        triptime_scenario::DEFAULT_MIN_TAG_BITS
    }

    /// The processors for which a cell's figures hold, in words.
    pub fn processor_of(&self, cell: &Cell) -> String {
        let predictions = self.tests.iter().flat_map(|test| &test.predictions);
        let predicted = predictions.filter(|prediction| {
            cell.path.as_ref().is_some_and(|path| path.prediction == prediction.id)
        });
        let emulated = cell.processors.iter().map(|processor| &processor.name);
        let mut names = BTreeSet::from_iter(
            predicted.flat_map(|prediction| &prediction.processors).chain(emulated),
        );
        if names.is_empty() {
            let hosts = [PUBLISHER_HOST, SUBSCRIBER_HOST]
                .map(|key| self.hosts.get(cell.params.find::<&str>(&key)?));
            names.extend(hosts.into_iter().flatten().map(|host| &host.cpu));
        }
        let named = names.into_iter().cloned().reduce(|all, name| format!("{all} and {name}"));
        let ends = [PUBLISHER, SUBSCRIBER]
            .into_iter()
            .filter(|&end| cell.processors.iter().any(|processor| processor.of == end));
        match (named, &Vec::from_iter(ends)[..]) {
            (Some(name), [only]) if !cell.link.is_empty() => format!("{name} at the {only}"),
            (named, _) => named.unwrap_or(self.host.cpu.clone()),
        }
    }

    /// Version 0.1.0 stored no profile's name and no setting. A cell's id names what sets it apart
    /// in its test, and cells competed if they had the same control.
    pub(crate) fn migrate(&mut self) {
        for cell in self.cells.iter_mut().filter(|cell| cell.profile.is_none()) {
            let short =
                |id: &str| id.split_once('_').map_or(id, |(_, rest)| rest).replace('_', " ");
            if let Some(control) = cell.control().map(short) {
                cell.profile = Some(short(&cell.id));
                cell.setting.0.insert("control".into(), control.as_str().into());
            }
        }
    }
}

/// What a test's cells share.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Test {
    /// Its name.
    pub name: String,
    /// The keys that are not simply at their default in every cell, in the order to show them.
    pub keys: Vec<String>,
    /// The logical processor of each measured thread.
    pub cpus: BTreeMap<String, usize>,
    /// Another run was measuring on the same cores.
    pub cores_shared: bool,
    /// triptime's own bookkeeping had a core apart from the publisher's.
    pub spare_core: bool,
    /// A control against itself: what two equal cells differ by here.
    pub resolution: Option<Comparison>,
    /// For the publisher and the subscriber: how long a fixed piece of work took in each round.
    #[serde(default)]
    pub fixed_work_ns: BTreeMap<String, Vec<Nanos>>,
    /// One for each setting in which profiles compete.
    #[serde(default)]
    pub answers: Vec<Answer>,
    /// For a whole station: one for each profile in each setting.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub predictions: Vec<Prediction>,
}

/// How far a cell got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It was measured.
    Ok,
    /// It was measured, and could not keep up with its rate.
    Overloaded,
    /// The run was interrupted while measuring it.
    Partial,
    /// Its values cannot work together.
    Unsupported,
    /// It was not reached, or its test is optional and this host cannot run it.
    #[default]
    Skipped,
    /// It could not be run, or broke.
    Failed,
}

/// Processor time for a message. An end that spins takes all there is.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Cpu {
    /// Without its spinning to be punctual, if it blocks.
    pub publisher_ns: Nanos,
    /// With its waking up, and a foreign stack's own threads.
    pub subscriber_ns: Nanos,
}

/// One combination of values, and what was found at one of its subscribers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cell {
    /// Unique in the run, and safe as a file name.
    pub id: String,
    /// Its test's name.
    pub test: String,
    /// How far it got.
    pub status: Status,
    /// Why, unless it is `ok`.
    pub reason: Option<String>,
    /// How its figures are known.
    #[serde(default)]
    pub origin: Origin,
    /// Each of its threads that emulated a slower processor.
    #[serde(default)]
    pub processors: Vec<Processor>,
    /// With `find_max`: the limit. Its other figures are those of the confirming run, or if nothing
    /// held, of the last trial.
    #[serde(default)]
    pub found: Option<Found>,
    /// If it is one path of a predicted station.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<PredictedPath>,
    /// Every resolved key.
    pub params: Params,
    /// If it is protected: the name of its profile in an answer.
    #[serde(default)]
    pub profile: Option<String>,
    /// If it is protected: its traffic and circumstances. Profiles compete where these agree.
    #[serde(default)]
    pub setting: Params,
    /// Why its protection should not be chosen today, if so.
    pub weak: Option<String>,
    /// Which standards name its protection, and how long its tags are.
    #[serde(default)]
    #[serde(rename = "standing")]
    pub security_properties: Option<SecurityProperties>,
    /// If it is protected: the id of the same cell without that.
    #[serde(default)]
    pub control: Option<String>,
    /// What lay between its ends: `veth`, `bridge` and any path elements. Empty if it has no path.
    pub link: Vec<String>,
    /// What became of each measured message.
    pub ledger: Ledger,
    /// In how many stretches those were sent.
    #[serde(default)]
    pub stretches: Option<u64>,
    /// By name, over the delivered messages.
    pub metrics: BTreeMap<String, Summary>,
    /// Which of those are the transport's stages, in order.
    pub stages: Vec<String>,
    /// An estimate of the rate up to which its slowest end, line or path would keep up.
    pub capacity_per_s: Option<u64>,
    /// The share of its time that each of its parts needed.
    #[serde(default)]
    pub workload: Option<Workload>,
    /// The longest that the host kept one of its threads from running.
    pub host_stall_ns: Option<Nanos>,
    /// The longest of those stalls, longest first.
    #[serde(default)]
    pub stalls: Vec<HostStall>,
    /// The largest share of the time that the host took from one of its threads.
    #[serde(default)]
    pub stalled_share: Option<f64>,
    /// Why stalls could not be seen, if so. No late message is then excused.
    #[serde(default)]
    pub stalls_unseen: Option<String>,
    /// What each end took of the processor.
    #[serde(default)]
    pub cpu_per_message: Option<Cpu>,
    /// Whether it met its deadline.
    pub verdict: Option<Verdict>,
    /// Against its control.
    pub overhead: Option<Comparison>,
    /// Against the test's `reference`.
    pub reference: Option<Comparison>,
    /// Each limit in `require`.
    pub require: Vec<Judgement>,
    /// The octets that each message or handshake took, in both directions.
    pub wire_bytes: Option<u64>,
    /// For the throughput pattern: bits of payload a second.
    pub throughput_bps: Option<u64>,
    /// How much longer a tunnel made a packet from the publisher, on average.
    #[serde(default)]
    pub added_bytes: Option<f64>,
    /// Whether its packets were sent in IP fragments on any part of the way.
    #[serde(default)]
    pub fragmented: bool,
    /// What its line was offered, as a share of what it can carry.
    #[serde(default)]
    pub line_load: Option<f64>,
    /// The share of its frames that an emulated link lost by chance, if it lost any.
    #[serde(default)]
    pub link_loss: Option<f64>,
    /// With several repetitions: how each one's `latency_ns` and `jitter_ns` (both means), `loss`
    /// and `throughput_bps` were spread.
    #[serde(default)]
    pub repetitions: Repetitions,
    /// Each change of its tunnel's keys.
    #[serde(default)]
    pub rekeys: Vec<Rekey>,
    /// What each of its test's faults has cost.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<crate::Fault>,
    /// If it has a key server: for how long that may be out of reach.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_outage: Option<crate::KeyOutage>,
    /// Against the interface or the security levels that its test names.
    #[serde(default)]
    pub assessment: Option<Assessment>,
    /// For a soak: which intervals it has, and what happened in them.
    #[serde(default)]
    pub soak: Option<Coverage>,
    /// What was really used, and the proof that security was on.
    pub evidence: CellEvidence,
    /// Figures from the literature.
    pub published: Vec<Published>,
    /// The interval log of `latency`, within the folder.
    pub hlog: Option<String>,
    /// Its percentile table.
    pub hgrm: Option<String>,
    /// The interval log of `since_due`.
    pub since_due_hlog: Option<String>,
    /// With `--capture`.
    pub capture: Option<String>,
}

/// How each figure varied between a cell's repetitions, if more than one has that figure.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Repetitions {
    /// Of the mean latency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_ns: Option<Spread>,
    /// Of the mean jitter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jitter_ns: Option<Spread>,
    /// Of the share of messages that were not delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<Spread>,
    /// Of the throughput.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub throughput_bps: Option<Spread>,
}

impl Cell {
    /// The figures of a metric that every transport has, if it was measured.
    pub fn metric(&self, metric: Metric) -> Option<&Summary> {
        metric.find_in(&self.metrics)
    }

    /// The id of its control, whichever field has it.
    pub fn control(&self) -> Option<&str> {
        self.control.as_deref().or(self.overhead.as_ref().map(|overhead| overhead.control.as_str()))
    }

    /// Its verdict's outcome, if it has a verdict.
    pub fn outcome(&self) -> Option<DeadlineOutcome> {
        self.verdict.as_ref().map(|verdict| verdict.outcome)
    }

    /// Whether nothing but a virtual cable or bridge lay between its ends.
    pub fn has_bare_link(&self) -> bool {
        self.link.iter().all(|hop| hop == VETH || hop == BRIDGE)
    }

    /// The octets that its protection adds to a message, in its ends and on its path.
    pub fn added_octets(&self, control: Option<&Self>) -> u64 {
        let plain = control.and_then(|control| control.wire_bytes).unwrap_or(0);
        let in_ends = self.wire_bytes.unwrap_or(0).saturating_sub(plain);
        in_ends + self.added_bytes.unwrap_or(0.0).round() as u64
    }
}

/// A distribution in figures. A percentile is absent if there are too few samples for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Summary {
    pub count: u64,
    pub min_ns: Nanos,
    pub mean_ns: Nanos,
    pub stddev_ns: Nanos,
    pub p50_ns: Option<Nanos>,
    pub p99_ns: Option<Nanos>,
    pub p999_ns: Option<Nanos>,
    pub p9999_ns: Option<Nanos>,
    pub max_ns: Nanos,
    /// By percentile: values that bound it from below and above, each with 95 % confidence.
    pub bounds_ns: BTreeMap<String, [Nanos; 2]>,
}

impl Summary {
    /// One of the percentiles.
    pub fn percentile(&self, percentile: Percentile) -> Option<Nanos> {
        [self.p50_ns, self.p99_ns, self.p999_ns, self.p9999_ns][percentile as usize]
    }
}

impl From<&Distribution> for Summary {
    fn from(samples: &Distribution) -> Self {
        let [p50_ns, p99_ns, p999_ns, p9999_ns] =
            Percentile::ALL.map(|percentile| samples.percentile(percentile));
        let bounds = Percentile::ALL
            .map(|percentile| Some((percentile.key().to_owned(), samples.bounds(percentile)?)));
        Self {
            count: samples.count(),
            min_ns: samples.min(),
            mean_ns: samples.mean(),
            stddev_ns: samples.stddev(),
            p50_ns,
            p99_ns,
            p999_ns,
            p9999_ns,
            max_ns: samples.max(),
            bounds_ns: bounds.into_iter().flatten().collect(),
        }
    }
}

/// One figure over a cell's repetitions.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Spread {
    pub count: usize,
    pub mean: f64,
    pub min: f64,
    pub max: f64,
    /// The sample's, with n - 1.
    pub stddev: f64,
}

impl Spread {
    /// `None` for fewer than two figures.
    pub fn of(each: &[f64]) -> Option<Self> {
        (each.len() > 1).then(|| Self {
            count: each.len(),
            mean: each.mean(),
            min: Statistics::min(each),
            max: Statistics::max(each),
            stddev: each.std_dev(),
        })
    }
}

/// What happened from one rekey until the next.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rekey {
    /// Since the first timed message.
    pub at_ns: Nanos,
    /// The longest time between two deliveries.
    pub gap_ns: Nanos,
    /// Messages that were not delivered.
    pub lost: u64,
}

/// A time for which the host kept one of a cell's threads from running.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostStall {
    /// `publisher`, `subscriber` or `path`.
    pub thread: String,
    /// When it began, counted from the run's start.
    pub at_ns: Nanos,
    /// How long it lasted.
    pub length_ns: Nanos,
}

/// How a cell's figures are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Real frames were timed on the host's own processor.
    #[default]
    Measured,
    /// Real frames were timed, while their threads took as long as a slower processor would.
    EmulatedProcessor,
    /// No frame was sent. The figures come from a model in virtual time.
    Predicted,
}

/// A cell's median latency minus another's, from rounds in which they took turns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// The other cell's id.
    pub control: String,
    /// The difference.
    pub p50_ns: i64,
    /// Its 95 % interval.
    pub ci95_ns: [i64; 2],
    /// The interval excludes zero, and the difference exceeds the test's resolution.
    pub resolved: bool,
    /// The other cell's median latency in those rounds.
    pub control_p50_ns: Nanos,
    /// How many rounds were paired.
    pub rounds: usize,
}

/// What became of one limit in `require`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It held.
    Passed,
    /// It did not.
    Failed,
    /// There were too few samples to tell.
    Inconclusive,
    /// The cell was not measured to its end.
    NotMeasured,
}

/// One limit in `require`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judgement {
    /// The limit, such as `p99 <= 200 µs`.
    pub limit: String,
    /// What became of it.
    pub outcome: Outcome,
    /// What was found, in words.
    pub found: String,
}

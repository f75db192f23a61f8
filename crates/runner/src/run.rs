//! A whole scenario.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use triptime_results::{FORMAT, Folder, Host, Run};
use triptime_scenario::Plan;
use triptime_sys::cpu;
use triptime_transport::Registry;

use crate::interrupt::Interrupt;
use crate::progress::Progress;
use crate::{Estimate, test};

/// The flags of `triptime run`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The plan's counts were cut.
    pub quick: bool,
    /// The plan was filtered by this text.
    pub only: Option<String>,
    /// Write a pcapng for each cell.
    pub capture: bool,
    /// Write each cell's keys.
    pub export_keys: bool,
    /// Repeats an earlier run's order of turns and jitter.
    pub seed: Option<u32>,
}

/// What all tests of a run share.
pub(crate) struct Context<'a> {
    pub(crate) registry: Registry,
    pub(crate) options: &'a Options,
    pub(crate) folder: Option<&'a Folder>,
    pub(crate) seed: u32,
    /// By which daemons know this run from any other.
    pub(crate) owner: u64,
    /// For a soak: where a throwaway lab's daemons keep their logs.
    pub(crate) state: Option<PathBuf>,
    /// The named hosts that have been used so far.
    pub(crate) hosts: RefCell<BTreeMap<String, Host>>,
    /// As they were before the runner confined itself.
    pub(crate) cores: Vec<Vec<usize>>,
    pub(crate) parallelism: usize,
    pub(crate) progress: Progress,
    pub(crate) interrupt: Interrupt,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        registry: Registry,
        options: &'a Options,
        folder: Option<&'a Folder>,
        expected: Duration,
    ) -> Result<Self> {
        cpu::become_housekeeper()?;
        Ok(Self {
            registry,
            options,
            folder,
            seed: options.seed.unwrap_or_else(rand::random),
            owner: rand::random(),
            state: None,
            hosts: RefCell::default(),
            cores: cpu::cores()?,
            parallelism: std::thread::available_parallelism()?.get(),
            progress: Progress::new(expected)?,
            interrupt: Interrupt::listen()?,
        })
    }
}

/// A run's results before anything has run.
pub(crate) fn blank(context: &Context<'_>, plan: &Plan) -> Result<Run> {
    let (tests, cells): (_, Vec<_>) = plan.tests.iter().map(test::blank).unzip();
    let Options { quick, only, capture, .. } = context.options.clone();
    Ok(Run {
        format: FORMAT,
        triptime: env!("CARGO_PKG_VERSION").into(),
        name: plan.name.clone(),
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        seconds: 0.0,
        seed: context.seed,
        quick,
        only,
        capturing: capture,
        partial: true,
        min_tag_bits: plan.min_tag_bits,
        host: crate::host(context.registry)?,
        hosts: BTreeMap::new(),
        calendar: None,
        tests,
        cells: cells.concat(),
    })
}

/// Runs `plan` into `folder`. The results are saved after each test, marked as partial until the
/// last, so that even a killed run keeps the tests it finished. Needs a single-threaded runtime.
pub async fn run(
    plan: &Plan,
    registry: Registry,
    folder: &Folder,
    options: &Options,
) -> Result<Run> {
    let expected = plan
        .tests
        .iter()
        .map(|test| Ok(Estimate::of_cells(test)?.iter().map(|it| it.duration).sum()));
    let expected: Vec<Duration> = expected.collect::<Result<_>>()?;
    let (context, began) =
        (Context::new(registry, options, Some(folder), expected.iter().sum())?, Instant::now());
    let mut run = blank(&context, plan)?;
    folder.save(&run)?;

    let mut first_cell = 0;
    for (index, (test, expected)) in plan.tests.iter().zip(expected).enumerate() {
        context.progress.begin_test(&test.name, expected);
        let cells;
        (run.tests[index], cells) = test::run(&context, test).await?;
        let places = first_cell..first_cell + cells.len();
        first_cell = places.end;
        run.cells.splice(places, cells);

        run.hosts = context.hosts.borrow().clone();
        run.seconds = began.elapsed().as_secs_f64();
        run.partial = context.interrupt.is_set() || index + 1 < plan.tests.len();
        folder.save(&run)?;
        if context.interrupt.is_set() {
            break;
        }
    }
    Ok(run)
}

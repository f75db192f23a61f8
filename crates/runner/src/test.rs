//! One test, from claiming cores to the last round.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use triptime_control::Block;
use triptime_lab::HostLacks;
use triptime_results::{self as results, Outcome, Status};
use triptime_scenario::{Cell, Test};
use triptime_transport::keys::{Pattern, RATE, WAIT, Wait};
use triptime_transport::{Credentials, Setup, Value};

use crate::blocks::{Blocks, TOP_DEFAULT_RATE, default_rate};
use crate::path::{Finding, Observer, Path};
use crate::placement::Placement;
use crate::run::Context;
use crate::{Estimate, Options, judge};

/// A cell on its way to a result.
pub(crate) struct Entrant {
    pub(crate) cell: Cell,
    pub(crate) credentials: Credentials,
    pub(crate) result: results::Cell,
    /// It has passed its proof, and has not failed since.
    pub(crate) fit: bool,
}

/// A test that is running. `proof`, `continuous` and `rounds` each add a phase to it.
pub(crate) struct Running<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) entrants: Vec<Entrant>,
    placement: Placement,
    paths: Vec<Path>,
}

/// A test's results before anything has run.
pub(crate) fn blank(test: &Test) -> (results::Test, Vec<results::Cell>) {
    let cell = |cell: &Cell| {
        let (status, reason) = match &cell.unsupported {
            Some(why) => (Status::Unsupported, why.as_str()),
            None => (Status::Skipped, "the run ended before it"),
        };
        let elements = cell.path.iter().map(|hop| hop.element);
        results::Cell {
            id: cell.id.clone(),
            test: test.name.clone(),
            status,
            reason: Some(reason.into()),
            params: cell.params.clone(),
            weak: cell.profile.weak.clone(),
            link: cell
                .transport
                .is_networked()
                .then_some("veth")
                .into_iter()
                .chain(elements)
                .map(Into::into)
                .collect(),
            ledger: Default::default(),
            metrics: Default::default(),
            stages: cell.stages().iter().map(|&name| name.into()).collect(),
            capacity_per_s: None,
            host_stall_ns: None,
            verdict: None,
            overhead: None,
            reference: None,
            require: judge::not_measured(&cell.require),
            wire_bytes: None,
            throughput_bps: None,
            evidence: Default::default(),
            published: cell.published.clone(),
            hlog: None,
            hgrm: None,
            since_due_hlog: None,
            capture: None,
        }
    };
    let keys = test.keys.iter().map(|&key| key.into()).collect();
    let (cpus, cores_shared, spare_core, resolution) = Default::default();
    let summary =
        results::Test { name: test.name.clone(), keys, cpus, cores_shared, spare_core, resolution };
    (summary, test.cells.iter().map(cell).collect())
}

pub(crate) async fn run(
    context: &Context<'_>,
    test: &Test,
) -> Result<(results::Test, Vec<results::Cell>)> {
    let (mut summary, cells) = blank(test);
    let mut running = Running::new(context, test, cells).await?;
    summary.cores_shared = running.placement.shared;
    summary.cpus.insert("publisher".into(), running.placement.publisher);
    summary.spare_core = context.cores.len() > 2;
    if test.cells.iter().any(|cell| cell.transport.is_networked()) {
        summary.cpus.insert("subscriber".into(), running.placement.subscriber);
    }

    let slowest = running.admit_all(test.optional).await;
    let rate = running.choose_rate(slowest).await;
    running.settle_rates(test, rate)?;
    running.run_continuously().await;
    summary.resolution = running.take_turns().await;
    Ok((summary, running.finish().await))
}

/// Sends a few messages of the test's first cell through a lab of its own.
pub async fn try_cell(test: &Test) -> Result<()> {
    let options = Options::default();
    let context = Context::new(&options, None, Duration::ZERO)?;
    let mut running = Running::new(&context, test, blank(test).1).await?;
    let tried = async {
        running.prepare(0).await?;
        running.prove(0).await
    };
    let tried = tried.await.map(drop);
    running.finish().await;
    tried
}

impl<'a> Running<'a> {
    async fn new(
        context: &'a Context<'a>,
        test: &Test,
        results: Vec<results::Cell>,
    ) -> Result<Self> {
        let placement =
            Placement::claim(&context.cores, &context.progress, &context.interrupt).await?;
        let entrants = test.cells.iter().cloned().zip(results);
        let entrants = entrants.map(|(cell, result)| Entrant {
            cell,
            result,
            credentials: Credentials::default(),
            fit: false,
        });
        Ok(Self { context, entrants: entrants.collect(), placement, paths: Vec::new() })
    }

    /// Opens and proves each cell. Returns the slowest of those that leave their rate to the runner,
    /// and the rate that it could hold.
    async fn admit_all(&mut self, optional: bool) -> Option<(usize, f64)> {
        let mut slowest = None;
        for index in 0..self.entrants.len() {
            if self.entrants[index].cell.unsupported.is_some() || self.context.interrupt.is_set() {
                continue;
            }
            self.context.progress.doing(format!("proving {}", self.entrants[index].cell.id));
            if let Err(why) = self.prepare(index).await {
                let skip = optional && why.is::<HostLacks>();
                self.drop_out(index, if skip { Status::Skipped } else { Status::Failed }, &why);
                continue;
            }
            match self.prove(index).await {
                Ok(capacity) => {
                    self.entrants[index].fit = true;
                    if leaves_rate_open(&self.entrants[index].cell)
                        && slowest.is_none_or(|(_, least)| capacity < least)
                    {
                        slowest = Some((index, capacity));
                    }
                }
                Err(_) if self.context.interrupt.is_set() => {}
                Err(why) => self.drop_out(index, Status::Failed, &why),
            }
        }
        slowest
    }

    /// Steps down until the slowest cell really is under half load. Slower messages leave room for
    /// retransmissions, and each of those is signed too.
    async fn choose_rate(&mut self, slowest: Option<(usize, f64)>) -> f64 {
        const MOST_STEPS: usize = 3;
        let Some((index, capacity)) = slowest else { return TOP_DEFAULT_RATE };
        let mut rate = default_rate(capacity);
        for _ in 0..MOST_STEPS {
            let trial =
                async { self.run_block(index, self.blocks(index)?.trial_at(rate), &mut ()).await };
            match trial.await {
                Ok(trial) if trial.load(rate) >= 0.5 => rate = default_rate(2.0 * rate),
                Ok(_) => break,
                Err(why) => {
                    self.drop_out(index, Status::Failed, &why);
                    break;
                }
            }
        }
        rate
    }

    /// Settles the cell's wait mode, makes its keys and opens it.
    async fn prepare(&mut self, index: usize) -> Result<()> {
        let Entrant { cell, credentials, result, .. } = &mut self.entrants[index];
        let can_spin =
            self.placement.can_spin(self.context.parallelism) || !cell.transport.is_networked();
        cell.params.default_to(&WAIT, if can_spin { "spin" } else { "block" });
        result.params = cell.params.clone();
        ensure!(
            can_spin || cell.params.get::<Wait>(&WAIT)? == Wait::Block,
            HostLacks("a spinning subscriber needs a core to itself, and none is free; leave `wait` out, or set it to \"block\"".into())
        );
        *credentials = cell.transport.credentials(&cell.params, &cell.files)?;
        if let Some(folder) = self.context.folder.filter(|_| self.context.options.export_keys) {
            folder.export_keys(&cell.id, &credentials.keys)?;
        }
        self.on_path(index, index as u16, async |_| Ok(())).await
    }

    fn settle_rates(&mut self, test: &Test, default: f64) -> Result<()> {
        for Entrant { cell, result, .. } in self.entrants.iter_mut().filter(|entrant| entrant.fit) {
            if leaves_rate_open(cell) {
                cell.params.set(&RATE, Value::number(default));
            }
            result.params = cell.params.clone();
        }
        let cells = self.entrants.iter().map(|entrant| entrant.cell.clone()).collect();
        let settled =
            Test { name: String::new(), optional: test.optional, keys: Vec::new(), cells };
        self.context
            .progress
            .expect(Estimate::of_cells(&settled)?.iter().map(|it| it.duration).sum());
        Ok(())
    }

    async fn finish(self) -> Vec<results::Cell> {
        for path in self.paths {
            path.close().await;
        }
        self.entrants.into_iter().map(|entrant| entrant.result).collect()
    }

    /// The blocks of the cell at `index`, whose stream has the same number.
    pub(crate) fn blocks(&self, index: usize) -> Result<Blocks> {
        Blocks::new(index as u16, &self.entrants[index].cell.params)
    }

    pub(crate) async fn run_block(
        &mut self,
        index: usize,
        block: Block,
        observer: &mut dyn Observer,
    ) -> Result<Finding> {
        let interrupt = &self.context.interrupt;
        self.on_path(index, block.stream, async |path| path.run(block, observer, interrupt).await)
            .await
    }

    /// Does `work` with the cell at `index` open as `stream`. If anything fails, the lab goes, and
    /// the next cell starts a new one.
    pub(crate) async fn on_path<T>(
        &mut self,
        index: usize,
        stream: u16,
        work: impl AsyncFnOnce(&mut Path) -> Result<T>,
    ) -> Result<T> {
        let Entrant { cell, credentials, .. } = &self.entrants[index];
        let mut path = match self.paths.iter().position(|path| path.carries(cell)) {
            Some(position) => self.paths.swap_remove(position),
            None => Path::start(cell, &self.placement).await?,
        };
        let setup = || Setup {
            stream,
            params: cell.params.clone(),
            credentials: credentials.clone(),
            export_keys: self.context.options.export_keys,
        };
        let done = async {
            path.open(stream, setup).await?;
            work(&mut path).await
        };
        match done.await {
            Ok(value) => {
                self.paths.push(path);
                Ok(value)
            }
            Err(why) => bail!(path.abandon(why).await),
        }
    }

    pub(crate) fn drop_out(&mut self, index: usize, status: Status, why: &anyhow::Error) {
        let Entrant { cell, result, fit, .. } = &mut self.entrants[index];
        // A cell that broke in its rounds keeps its figures, and no verdict in its favour.
        result.verdict.take_if(|verdict| verdict.met);
        if result.require.iter().all(|limit| limit.outcome != Outcome::Failed) {
            result.require = judge::not_measured(&cell.require);
        }
        self.context.progress.warn(&format!("{}: {why:#}", result.id));
        (result.status, result.reason, *fit) = (status, Some(format!("{why:#}")), false);
    }
}

fn leaves_rate_open(cell: &Cell) -> bool {
    cell.pattern() != Pattern::Throughput && cell.params.find::<f64>(&RATE).is_none()
}

//! A test's cells and labs while it runs.

use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use triptime_plugin::Setup;
use triptime_plugin::keys::{WAIT, Wait};
use triptime_results::{self as results, Status};
use triptime_scenario::{Cell, Test};

use crate::blocks::Blocks;
use crate::branch::Finding;
use crate::cell_run::CellRun;
use crate::context::Context;
use crate::emulation::derive_costs;
use crate::host_lacks::HostLacks;
use crate::launch::Program;
use crate::path::{BlockRun, Path};
use crate::placement::{Placement, Threads};
use crate::watched::Watched;

/// A test that is running. `admission`, `proof`, `rounds` and `conclusion` each add a phase to it.
pub(crate) struct Running<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) cell_runs: Vec<CellRun>,
    pub(crate) placement: Rc<Placement>,
    program: Program,
    paths: Vec<Path>,
    /// The least number that one of those may have.
    first_number: u8,
}

impl<'a> Running<'a> {
    pub(crate) async fn new(context: &'a Context<'a>, test: &Test) -> Result<Self> {
        Self::of(Program::own()?, context, test).await
    }

    /// Begins a test whose daemons are those of `program`, which may be another build.
    pub(crate) async fn of(
        program: Program,
        context: &'a Context<'a>,
        test: &Test,
    ) -> Result<Self> {
        let networked = || {
            test.cells
                .iter()
                .filter(|cell| cell.transport.has_subscriber() && cell.unsupported.is_none())
        };
        let threads = Threads {
            subscribers: networked().map(|cell| cell.subscribers.len()).max().unwrap_or(0),
            has_elements: networked().any(Cell::has_jobs_beside_ends),
        };
        let placement = match test.cells.iter().any(|cell| cell.host.is_some()) {
            true => Placement::elsewhere(),
            false => {
                Placement::claim(&context.cores, threads, &context.progress, &context.interrupt)
                    .await?
            }
        };
        let cell_runs = test.cells.iter().map(|cell| CellRun::new(test, cell)).collect();
        Ok(Self::with(context, cell_runs, placement.into(), program, 0))
    }

    pub(crate) fn with(
        context: &'a Context<'a>,
        cell_runs: Vec<CellRun>,
        placement: Rc<Placement>,
        program: Program,
        first_number: u8,
    ) -> Self {
        Self { context, cell_runs, placement, program, paths: Vec::new(), first_number }
    }

    /// Begins this test a second time, in labs of its own, on the same cores and with the same keys.
    pub(crate) fn beside(&self, program: Program, test: &Test) -> Self {
        let cell_run = |original: &CellRun| CellRun {
            credentials: original.credentials.clone(),
            ..CellRun::new(test, &original.cell)
        };
        let (cell_runs, placement) =
            (self.cell_runs.iter().map(cell_run).collect(), self.placement.clone());
        Self::with(self.context, cell_runs, placement, program, 0)
    }

    /// Settles the cell's wait mode, makes its keys and opens it.
    pub(crate) async fn prepare(&mut self, index: usize) -> Result<()> {
        let cell_run = &mut self.cell_runs[index];
        let can_spin = self.placement.can_spin(self.context.parallelism)
            || !cell_run.cell.transport.has_subscriber()
            || cell_run.cell.host.is_some();
        cell_run.cell.params.default_to(&WAIT, if can_spin { "spin" } else { "block" });
        derive_costs(self.context, &mut cell_run.cell)?;
        cell_run.record_params();
        let CellRun { cell, credentials, .. } = cell_run;
        ensure!(
            can_spin || cell.params.get::<Wait>(&WAIT)? == Wait::Block,
            HostLacks("each spinning subscriber needs a core to itself, and too few are free; leave `wait` out, or set it to \"block\"".into())
        );
        if credentials.keys.is_empty() {
            *credentials = cell
                .transport
                .keying
                .credentials(&cell.params, &cell.files)
                .map_err(anyhow::Error::msg)?;
        }
        if let Some(folder) = self.context.folder.filter(|_| self.context.options.export_keys) {
            for subscriber in &cell.subscribers {
                self.context.written(folder.export_keys(&subscriber.id, &credentials.keys));
            }
        }
        self.on_path(index, index as u16, async |_| Ok(())).await
    }

    pub(crate) async fn close_labs(&mut self) {
        for path in self.paths.drain(..) {
            path.close().await;
        }
    }

    pub(crate) async fn finish(mut self) -> Vec<results::Cell> {
        self.close_labs().await;
        self.cell_runs.into_iter().flat_map(|cell_run| cell_run.results).collect()
    }

    /// The blocks of the cell at `index`, whose stream has the same number.
    pub(crate) fn blocks(&self, index: usize) -> Result<Blocks> {
        let cell_run = &self.cell_runs[index];
        Ok(Blocks::new(index as u16, &cell_run.cell)?.with_latency(cell_run.trial.latency))
    }

    /// Returns what was found at each subscriber that did not fail.
    pub(crate) async fn run_block(
        &mut self,
        index: usize,
        block_run: BlockRun,
    ) -> Result<Vec<Option<Finding>>> {
        let interrupt = &self.context.interrupt;
        self.on_path(index, block_run.block.stream, async |path| {
            path.run(block_run, &mut (), interrupt).await
        })
        .await
    }

    /// Does `work` with the cell at `index` open as `stream`. If anything fails, the lab goes, and
    /// the next block starts a new one. A subscriber that fails takes no other's result with it.
    pub(crate) async fn on_path<T>(
        &mut self,
        index: usize,
        stream: u16,
        work: impl AsyncFnOnce(&mut Path) -> Result<T>,
    ) -> Result<T> {
        let CellRun { cell, credentials, .. } = &self.cell_runs[index];
        // Two labs differ by a little, so if cells are compared across labs, the twin must be too.
        let is_twin = usize::from(stream) == self.cell_runs.len()
            && (self.compares_labs() || cell.plan.has_library())
            // Hosts have no second set of ports, unless each path has a tunnel.
            && (cell.host.is_none() || !cell.subscribers[0].path.is_empty());
        let mut path = match self.paths.iter().position(|path| path.carries(cell, is_twin)) {
            Some(position) => self.paths.swap_remove(position),
            None => {
                let is_free = |number: &u8| self.paths.iter().all(|path| path.number != *number);
                let number = (self.first_number..u8::MAX).find(is_free).unwrap_or(u8::MAX);
                Path::start(self.context, cell, is_twin, (&self.program, &self.placement), number)
                    .await?
            }
        };
        let setup = || Setup {
            stream,
            subscriber: 0,
            params: cell.params.clone(),
            credentials: credentials.clone(),
            export_keys: self.context.options.export_keys,
            view: cell.view.clone(),
        };
        let done = async {
            tokio::select! {
                biased;
                opened = path.open(stream, setup, &cell.emulated) => opened?,
                () = self.context.interrupt.wait() => bail!("it was interrupted"),
            }
            let mut watched =
                path.watched.remove(&stream).unwrap_or_else(|| Watched::new(cell, stream));
            let daemons = path.daemons();
            watched.pass_on(self.context, &daemons).await;
            let done = tokio::select! {
                done = work(&mut path) => done,
                never = watched.keep_passing_on(self.context, &daemons) => match never {},
            };
            path.watched.insert(stream, watched);
            done
        };
        let value = match done.await {
            Ok(value) => value,
            Err(why) => bail!(path.abandon(why).await),
        };
        if path.is_whole() {
            self.paths.push(path);
        } else {
            for (subscriber, why) in path.close().await {
                self.drop_subscriber(index, subscriber, &why);
            }
        }
        Ok(value)
    }

    fn compares_labs(&self) -> bool {
        self.cell_runs.iter().any(|CellRun { cell, .. }| {
            let mut bases = cell.control.iter().chain(&cell.reference);
            bases.any(|&base| !cell.shares_lab_with(&self.cell_runs[base].cell))
        })
    }

    pub(crate) fn drop_subscriber(&mut self, index: usize, subscriber: usize, why: &anyhow::Error) {
        let cell_run = &mut self.cell_runs[index];
        self.context.progress.warn(&format!("{}: {why:#}", cell_run.results[subscriber].id));
        cell_run.fail(subscriber, Status::Failed, why);
    }

    pub(crate) fn drop_out(&mut self, index: usize, status: Status, why: &anyhow::Error) {
        let cell_run = &mut self.cell_runs[index];
        self.context.progress.warn(&format!("{}: {why:#}", cell_run.cell.id));
        (0..cell_run.results.len()).for_each(|subscriber| cell_run.fail(subscriber, status, why));
        cell_run.fit = false;
    }
}

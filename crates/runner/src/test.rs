//! One test, from claiming cores to the last round.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use triptime_results::{self as results, Status};
use triptime_scenario::{Cell, Test};
use triptime_transport::keys::{Pattern, RATE, WAIT, Wait};
use triptime_transport::{HostLacks, Registry, Setup, Value};

use crate::blocks::{Blocks, TOP_DEFAULT_RATE, default_rate};
use crate::branch::Finding;
use crate::entrant::Entrant;
use crate::launch::Program;
use crate::path::{Path, Trip};
use crate::placement::{Placement, Threads};
use crate::run::Context;
use crate::{Estimate, Options};

/// A test that is running. `proof`, `continuous` and `rounds` each add a phase to it.
pub(crate) struct Running<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) entrants: Vec<Entrant>,
    pub(crate) placement: Rc<Placement>,
    program: Program,
    paths: Vec<Path>,
    /// The least number that one of those may have.
    first_number: u8,
}

/// A test's results before anything has run.
pub(crate) fn blank(test: &Test) -> (results::Test, Vec<results::Cell>) {
    let keys = test.keys.iter().map(|&key| key.into()).collect();
    let (cpus, cores_shared, spare_core, resolution) = Default::default();
    let summary =
        results::Test { name: test.name.clone(), keys, cpus, cores_shared, spare_core, resolution };
    (summary, test.cells.iter().flat_map(|cell| Entrant::new(test, cell).results).collect())
}

pub(crate) async fn run(
    context: &Context<'_>,
    test: &Test,
) -> Result<(results::Test, Vec<results::Cell>)> {
    let (mut summary, mut running) = (blank(test).0, Running::new(context, test).await?);
    summary.cores_shared = running.placement.shared;
    summary.cpus = running.placement.describe();
    summary.spare_core = running.placement.has_spare;

    let rate = running.admit_all(test.optional).await;
    running.settle_rates(rate);
    let cells = running.entrants.iter().map(|entrant| entrant.cell.clone()).collect();
    let settled = Estimate::of_cells(&Test { cells, ..test.clone() })?;
    context.progress.expect(settled.iter().map(|it| it.duration).sum());
    running.run_continuously().await;
    summary.resolution = running.take_turns().await;
    Ok((summary, running.finish().await))
}

/// Sends a few messages of one of the test's cells.
pub async fn try_cell(test: &Test, index: usize, registry: Registry) -> Result<()> {
    let options = Options::default();
    let context = Context::new(registry, &options, None, Duration::ZERO)?;
    let mut running = Running::new(&context, test).await?;
    let tried = async {
        running.prepare(index).await?;
        running.prove(index).await
    };
    let tried = tried.await.map(drop);
    running.finish().await;
    tried
}

impl<'a> Running<'a> {
    pub(crate) async fn new(context: &'a Context<'a>, test: &Test) -> Result<Self> {
        Self::of(Program::own()?, context, test).await
    }

    /// The same with another build's daemons.
    pub(crate) async fn of(
        program: Program,
        context: &'a Context<'a>,
        test: &Test,
    ) -> Result<Self> {
        let networked = || {
            test.cells
                .iter()
                .filter(|cell| cell.transport.is_networked() && cell.unsupported.is_none())
        };
        let threads = Threads {
            subscribers: networked().map(|cell| cell.subscribers.len()).max().unwrap_or(0),
            has_elements: networked()
                .flat_map(|cell| &cell.subscribers)
                .any(|it| !it.path.is_empty()),
        };
        let placement = match test.cells.iter().any(|cell| cell.host.is_some()) {
            true => Placement::elsewhere(),
            false => {
                Placement::claim(&context.cores, threads, &context.progress, &context.interrupt)
                    .await?
            }
        };
        let entrants = test.cells.iter().map(|cell| Entrant::new(test, cell)).collect();
        Ok(Self::with(context, entrants, placement.into(), program, 0))
    }

    pub(crate) fn with(
        context: &'a Context<'a>,
        entrants: Vec<Entrant>,
        placement: Rc<Placement>,
        program: Program,
        first_number: u8,
    ) -> Self {
        Self { context, entrants, placement, program, paths: Vec::new(), first_number }
    }

    /// The same test in labs of its own, on the same cores and with the same keys.
    pub(crate) fn beside(&self, program: Program, test: &Test) -> Self {
        let entrant = |it: &Entrant| Entrant {
            credentials: it.credentials.clone(),
            ..Entrant::new(test, &it.cell)
        };
        let (entrants, placement) =
            (self.entrants.iter().map(entrant).collect(), self.placement.clone());
        Self::with(self.context, entrants, placement, program, 0)
    }

    /// Opens and proves each cell. Returns the rate for those that leave it to the runner.
    pub(crate) async fn admit_all(&mut self, optional: bool) -> f64 {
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
        self.choose_rate(slowest).await
    }

    /// Steps down until the slowest cell really is under half load. Slower messages leave room for
    /// retransmissions, and each of those is signed too.
    async fn choose_rate(&mut self, slowest: Option<(usize, f64)>) -> f64 {
        const MOST_STEPS: usize = 3;
        let Some((index, capacity)) = slowest else { return TOP_DEFAULT_RATE };
        let mut rate = default_rate(capacity);
        for _ in 0..MOST_STEPS {
            let trial = async { self.run_block(index, self.blocks(index)?.trial_at(rate)).await };
            match trial.await {
                Ok(found) if found.iter().flatten().any(|it| it.load() >= 0.5) => {
                    rate = default_rate(2.0 * rate)
                }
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
    pub(crate) async fn prepare(&mut self, index: usize) -> Result<()> {
        let entrant = &mut self.entrants[index];
        let can_spin = self.placement.can_spin(self.context.parallelism)
            || !entrant.cell.transport.is_networked()
            || entrant.cell.host.is_some();
        entrant.cell.params.default_to(&WAIT, if can_spin { "spin" } else { "block" });
        entrant.record_params();
        let Entrant { cell, credentials, .. } = entrant;
        ensure!(
            can_spin || cell.params.get::<Wait>(&WAIT)? == Wait::Block,
            HostLacks("each spinning subscriber needs a core to itself, and too few are free; leave `wait` out, or set it to \"block\"".into())
        );
        if credentials.keys.is_empty() {
            *credentials = cell.transport.credentials(&cell.params, &cell.files)?;
        }
        if let Some(folder) = self.context.folder.filter(|_| self.context.options.export_keys) {
            cell.subscribers
                .iter()
                .try_for_each(|it| folder.export_keys(&it.id, &credentials.keys))?;
        }
        self.on_path(index, index as u16, async |_| Ok(())).await
    }

    pub(crate) fn settle_rates(&mut self, default: f64) {
        for entrant in self.entrants.iter_mut().filter(|it| it.fit && leaves_rate_open(&it.cell)) {
            entrant.cell.params.set(&RATE, Value::number(default));
            entrant.record_params();
        }
    }

    pub(crate) async fn close_labs(&mut self) {
        for path in self.paths.drain(..) {
            path.close().await;
        }
    }

    pub(crate) async fn finish(mut self) -> Vec<results::Cell> {
        self.close_labs().await;
        self.entrants.into_iter().flat_map(|entrant| entrant.results).collect()
    }

    /// The blocks of the cell at `index`, whose stream has the same number.
    pub(crate) fn blocks(&self, index: usize) -> Result<Blocks> {
        Blocks::new(index as u16, &self.entrants[index].cell)
    }

    /// Returns what was found at each subscriber that did not fail.
    pub(crate) async fn run_block(
        &mut self,
        index: usize,
        trip: Trip,
    ) -> Result<Vec<Option<Finding>>> {
        let interrupt = &self.context.interrupt;
        self.on_path(index, trip.block.stream, async |path| {
            path.run(trip, &mut (), interrupt).await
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
        let Entrant { cell, credentials, .. } = &self.entrants[index];
        // Two labs differ by a little, so if cells are compared across labs, the twin must be too.
        let is_twin = usize::from(stream) == self.entrants.len()
            && (self.compares_labs() || cell.profile.is_foreign)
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
        };
        let done = async {
            path.open(stream, setup).await?;
            work(&mut path).await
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
        self.entrants.iter().any(|Entrant { cell, .. }| {
            let mut bases = cell.control.iter().chain(&cell.reference);
            bases.any(|&base| !cell.shares_lab_with(&self.entrants[base].cell))
        })
    }

    pub(crate) fn drop_subscriber(&mut self, index: usize, subscriber: usize, why: &anyhow::Error) {
        let entrant = &mut self.entrants[index];
        self.context.progress.warn(&format!("{}: {why:#}", entrant.results[subscriber].id));
        entrant.fail(subscriber, Status::Failed, why);
    }

    pub(crate) fn drop_out(&mut self, index: usize, status: Status, why: &anyhow::Error) {
        let entrant = &mut self.entrants[index];
        self.context.progress.warn(&format!("{}: {why:#}", entrant.cell.id));
        (0..entrant.results.len()).for_each(|subscriber| entrant.fail(subscriber, status, why));
        entrant.fit = false;
    }
}

fn leaves_rate_open(cell: &Cell) -> bool {
    cell.pattern() != Pattern::Throughput && cell.params.find::<f64>(&RATE).is_none()
}

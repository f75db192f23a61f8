//! The measured thread, as the rest of the daemon sees it.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::oneshot;
use triptime_control::{Notes, Placing};
use triptime_sys::clock::{self, Meter, SystemClock};
use triptime_sys::cpu;
use triptime_transport::{GroupKey, Registry, Site};

use crate::Config;
use crate::ring::{Order, Reader, Signals, ring};
use crate::station::Station;

type Job = Box<dyn FnOnce(&mut Station) + Send>;

/// The result of a job that is queued or running.
pub(crate) type Pending<T> = BoxFuture<'static, Result<T>>;

/// Dropping it parks the thread's endpoint and ends the thread.
pub(crate) struct Worker {
    jobs: mpsc::Sender<Job>,
    clock: SystemClock,
    reader: RefCell<Reader>,
    pub(crate) signals: Arc<Signals>,
    failure: Arc<OnceLock<String>>,
}

impl Worker {
    pub(crate) async fn start(
        registry: Registry,
        config: &Config,
        placing: Placing,
    ) -> Result<Self> {
        let Placing { cpu, shared } = placing;
        let (jobs, queue) = mpsc::channel::<Job>();
        let (clock, (writer, reader)) = (SystemClock::new()?, ring());
        let (its_clock, Config { interfaces, addresses, junction, .. }) =
            (clock.clone(), config.clone());
        let meter = Meter::without_this_thread()?;
        thread::Builder::new().name("measured".into()).spawn(move || {
            let mut station = Station::new(
                registry,
                Site::new(interfaces, addresses).at(junction),
                its_clock,
                meter,
                writer,
                shared,
            );
            queue.into_iter().for_each(|job| job(&mut station));
        })?;
        let worker = Self {
            jobs,
            clock,
            signals: reader.signals.clone(),
            reader: reader.into(),
            failure: Arc::default(),
        };
        worker
            .run(move |_| {
                cpu::become_measured(cpu).with_context(|| format!("pinning to CPU {cpu}"))
            })
            .await?;
        Ok(worker)
    }

    /// Queues `job` at once; the result can be awaited later.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Station) -> Result<T> + Send + 'static,
    ) -> Pending<T> {
        let (reply, result) = oneshot::channel();
        // If the thread is gone, so is `reply`, and the caller hears of it below.
        self.jobs.send(Box::new(move |station| drop(reply.send(job(station))))).ok();
        result.map(|result| result.context("the measured thread has ended")?).boxed()
    }

    /// The same for a job that runs until it is parked, on an empty ring.
    pub(crate) fn run_block<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Station) -> Result<T> + Send + 'static,
    ) -> Pending<T> {
        self.notes();
        self.signals.order(Order::Run);
        let failure = self.failure.clone();
        self.run(move |station| {
            job(station).inspect_err(|why| drop(failure.set(format!("{why:#}"))))
        })
    }

    pub(crate) fn order(&self, order: Order) -> Result<()> {
        self.signals.order(order);
        Ok(self.clock.wake()?)
    }

    /// Gives keys to the endpoint that is running, or is about to.
    pub(crate) fn hand_out(&self, keys: Vec<GroupKey>) -> Result<()> {
        let ring = &mut self.reader.borrow_mut().keys;
        let taken = keys.into_iter().try_for_each(|key| ring.push(key));
        taken.ok().context("the measured thread does not take its keys")?;
        Ok(self.clock.wake()?)
    }

    /// Why a block ended by itself. Without this, a broken subscriber would look like a quiet one.
    pub(crate) fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |why| Err(anyhow::anyhow!(why.clone())))
    }

    pub(crate) fn notes(&self) -> Notes {
        self.reader.borrow_mut().take(clock::monotonic())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.order(Order::Park).ok();
    }
}

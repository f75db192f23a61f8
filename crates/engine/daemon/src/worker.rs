//! The measured thread, as the rest of the daemon sees it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::{Notify, oneshot, watch};
use triptime_control::{CpuAssignment, Notes};
use triptime_measure::Note;
use triptime_plugin::{GroupKey, JobNetwork, Registry, Site};
use triptime_sys::clock::{self, Meter, SystemClock};
use triptime_sys::cpu;

use crate::key_line::{KeyLine, Membership};
use crate::measured_thread::MeasuredThread;
use crate::ring::{KeyNews, Order, Reader, Signals, ring};
use crate::{Error, Result};

/// About 2 MB, so that even a slow link brings a backlog in.
const MOST_A_VISIT: usize = 20_000;

type Task = Box<dyn FnOnce(&mut MeasuredThread) + Send>;

/// The result of a task that is queued or running.
pub(crate) type Pending<T> = BoxFuture<'static, Result<T>>;

/// Dropping it parks the thread's endpoint and ends the thread.
pub(crate) struct Worker {
    tasks: mpsc::Sender<Task>,
    clock: SystemClock,
    reader: RefCell<Reader>,
    pub(crate) signals: Arc<Signals>,
    failure: Arc<OnceLock<String>>,
    /// A subscriber's or a path element's notes until the publisher's daemon says that it has them, so that a broken
    /// connection loses none; and the number of the first.
    kept: RefCell<(VecDeque<Note>, u64)>,
    /// For the same reason a key may come twice.
    last_key: Cell<Option<u32>>,
    last_notes: Notify,
}

impl Worker {
    pub(crate) async fn start(
        registry: Registry,
        network: JobNetwork,
        cpu_assignment: CpuAssignment,
    ) -> Result<Self> {
        let (CpuAssignment { cpu, shared }, (tasks, queue)) =
            (cpu_assignment, mpsc::channel::<Task>());
        let (clock, (writer, reader)) = (SystemClock::new()?, ring());
        let (its_clock, meter) = (clock.clone(), Meter::without_this_thread()?);
        thread::Builder::new().name("measured".into()).spawn(move || {
            let mut measured_thread = MeasuredThread::new(
                registry,
                Site::from(network),
                its_clock,
                meter,
                writer,
                shared,
            );
            queue.into_iter().for_each(|task| task(&mut measured_thread));
        })?;
        let (failure, kept, last_key, last_notes) = Default::default();
        let signals = reader.signals.clone();
        let worker = Self {
            tasks,
            clock,
            signals,
            reader: reader.into(),
            failure,
            kept,
            last_key,
            last_notes,
        };
        worker
            .run(move |_| {
                cpu::become_measured(cpu)
                    .map_err(Error::during(format!("pinning to CPU {}", cpu.unwrap_or(0))))
            })
            .await?;
        Ok(worker)
    }

    /// Queues `task` at once; the result can be awaited later.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        task: impl FnOnce(&mut MeasuredThread) -> Result<T> + Send + 'static,
    ) -> Pending<T> {
        let (reply, result) = oneshot::channel();
        // If the thread is gone, so is `reply`, and the caller hears of it below.
        self.tasks
            .send(Box::new(move |measured_thread| drop(reply.send(task(measured_thread)))))
            .ok();
        result
            .map(|result| {
                result.map_err(|_| Error::Broken("the measured thread has ended".into()))?
            })
            .boxed()
    }

    /// Runs a task on the measured thread until it is parked, on an empty ring.
    pub(crate) fn run_block<T: Send + 'static>(
        &self,
        task: impl FnOnce(&mut MeasuredThread) -> Result<T> + Send + 'static,
    ) -> Pending<T> {
        self.notes();
        self.kept.take();
        self.last_key.take();
        // An announcement that came too late for the last block must not wake this one.
        self.signals.sent.notified().now_or_never();
        self.signals.order(if self.check().is_ok() { Order::Run } else { Order::Park });
        let failure = self.failure.clone();
        self.run(move |measured_thread| {
            task(measured_thread).inspect_err(|why| drop(failure.set(format!("{why}"))))
        })
    }

    pub(crate) fn order(&self, order: Order) -> Result<()> {
        self.signals.order(order);
        Ok(self.clock.wake()?)
    }

    /// Stops the thread at once and for good. [`Self::check`] then gives the reason.
    pub(crate) fn fail(&self, why: String) {
        self.failure.set(why).ok();
        self.order(Order::Park).ok();
    }

    /// Closes all that the thread has open, so that another job can have its ports.
    pub(crate) async fn end(&self) {
        self.order(Order::Park).ok();
        self.run(|measured_thread| {
            measured_thread.close();
            Ok(())
        })
        .await
        .ok();
    }

    /// Gives keys to the endpoint that is running, or is about to.
    pub(crate) fn hand_out(&self, keys: Vec<GroupKey>) -> Result<()> {
        for key in keys {
            self.reader.borrow().keys.push(KeyNews::Key(key))?;
            self.clock.wake()?;
        }
        Ok(())
    }

    /// Makes `member` the one that fetches this thread's keys.
    pub(crate) async fn take_keys_from(&self, member: &Self) -> Result<KeyLine> {
        let its_clock = member.clock.clone();
        self.run(move |measured_thread| {
            measured_thread.ask_for_keys_at(its_clock);
            Ok(())
        })
        .await?;
        Ok(KeyLine {
            inlet: self.reader.borrow().keys.clone(),
            clock: self.clock.clone(),
            signals: self.signals.clone(),
            membership: watch::Sender::new(Membership::Pending),
        })
    }

    /// Hands the measured thread those keys that no earlier visit has brought.
    pub(crate) fn hand_out_once(&self, mut keys: Vec<GroupKey>) -> Result<()> {
        keys.retain(|key| Some(key.id) > self.last_key.get());
        self.last_key.update(|last| keys.last().map(|key| key.id).or(last));
        self.hand_out(keys)
    }

    /// Why a block ended by itself. Without this, a broken subscriber would look like a quiet one.
    pub(crate) fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |why| Err(Error::Broken(why.clone())))
    }

    /// Empties the ring.
    pub(crate) fn notes(&self) -> Notes {
        self.reader.borrow_mut().take(clock::monotonic())
    }

    /// Empties the ring, and keeps its notes for [`Self::notes_from`].
    pub(crate) fn gather(&self) {
        self.keep(self.notes().notes, 0);
    }

    /// Forgets the notes before number `from`, and returns those that follow.
    pub(crate) fn notes_from(&self, from: u64) -> Notes {
        let mut batch = self.notes();
        self.keep(std::mem::take(&mut batch.notes), from);
        let (kept, first) = &*self.kept.borrow();
        if let Some(withheld) = kept.get(MOST_A_VISIT) {
            (batch.horizon, batch.is_parked) = (batch.horizon.min(withheld.time()), false);
        }
        if batch.is_parked {
            self.last_notes.notify_one();
        }
        Notes { notes: kept.iter().take(MOST_A_VISIT).copied().collect(), first: *first, ..batch }
    }

    /// Waits until that has been called after the thread was parked.
    pub(crate) async fn last_notes_taken(&self) {
        self.last_notes.notified().await;
    }

    fn keep(&self, more: Vec<Note>, from: u64) {
        let (kept, first) = &mut *self.kept.borrow_mut();
        kept.extend(more);
        let unwanted = (from.saturating_sub(*first) as usize)
            .clamp(kept.len().saturating_sub(MAX_BACKLOG), kept.len());
        *first += kept.drain(..unwanted).count() as u64;
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.order(Order::Park).ok();
    }
}

/// Notes that may wait for an end that has stopped, which bounds the memory.
pub(crate) const MAX_BACKLOG: usize = 200_000;

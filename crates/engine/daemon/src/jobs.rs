//! The measured threads that a daemon is running, and whose they are.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use tokio::sync::watch;
use triptime_control::JobId;
use triptime_measure::{Instant, Nanos};
use triptime_plugin::{JobNetwork, Renewal, StreamName};
use triptime_sys::clock;

use crate::lookout::Clearance;
use crate::worker::Worker;
use crate::{Error, Result};

/// Twice what the largest soak puts on one host.
const MOST_JOBS: usize = 256;

/// One measured thread. It belongs to the connection that began it, or else to its soak.
pub(crate) struct Job {
    pub(crate) id: JobId,
    pub(crate) worker: Worker,
    pub(crate) network: JobNetwork,
    /// For a gateway beside an end: where that end is to stand.
    pub(crate) inside: RefCell<Option<JobNetwork>>,
    /// The frames a second that it is sending now.
    pub(crate) frames: Cell<f64>,
    /// The associations that it holds open to a device now.
    pub(crate) device_clients: Cell<usize>,
    /// By stream, what takes its ends' watched files.
    pub(crate) renewals: RefCell<HashMap<u16, Arc<dyn Renewal>>>,
    /// The identities that it is sending under now, among real devices.
    pub(crate) sending_as: RefCell<Option<Clearance>>,
    /// The streams that its cells' other ends send.
    pub(crate) of_other_ends: RefCell<HashSet<StreamName>>,
    /// Its stream, once it is part of a soak.
    pub(crate) stream: Cell<Option<u16>>,
    /// In a soak: the latest that another host can put this job's end off to.
    pub(crate) latest_end: Cell<Instant>,
    pub(crate) phase: watch::Sender<Phase>,
}

/// How far a job in a soak has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Running,
    /// The runner or the system wants it to end.
    Ceasing(&'static str),
    /// Its log is written and its sockets are closed.
    Over,
}

impl Job {
    pub(crate) fn new(id: JobId, worker: Worker, network: JobNetwork) -> Self {
        let (inside, frames, stream, latest_end) = Default::default();
        Self {
            id,
            worker,
            network,
            inside,
            frames,
            device_clients: Cell::default(),
            renewals: RefCell::default(),
            sending_as: RefCell::default(),
            of_other_ends: RefCell::default(),
            stream,
            latest_end,
            phase: watch::Sender::new(Phase::Running),
        }
    }

    /// Gives up its share of the rate and of the clients, and its identities.
    pub(crate) fn fall_silent(&self) {
        self.frames.set(0.0);
        self.device_clients.set(0);
        self.sending_as.take();
    }

    /// Hosts drift apart by seconds in a day, and a stream's parts must end together.
    pub(crate) fn end_in(&self, left: Nanos) {
        self.worker.signals.end_at((clock::monotonic() + left).min(self.latest_end.get()));
    }

    pub(crate) fn tell_to_cease(&self, why: &'static str) {
        self.phase.send_modify(|phase| *phase = Phase::Ceasing(why).max(*phase));
    }

    /// Waits until it is told to cease, and returns why.
    pub(crate) async fn ceasing(&self) -> &'static str {
        match self.phase.subscribe().wait_for(|phase| *phase != Phase::Running).await.as_deref() {
            Ok(Phase::Ceasing(why)) => why,
            _ => "it was over",
        }
    }

    /// Tells it to, and waits until it has.
    pub(crate) async fn cease(&self, why: &'static str) {
        self.tell_to_cease(why);
        self.phase.subscribe().wait_for(|phase| *phase == Phase::Over).await.ok();
    }
}

#[derive(Default)]
pub(crate) struct Jobs(RefCell<Vec<Weak<Job>>>);

impl Jobs {
    pub(crate) fn all(&self) -> Vec<Rc<Job>> {
        self.0.borrow_mut().retain(|job| job.strong_count() > 0);
        self.0.borrow().iter().filter_map(Weak::upgrade).collect()
    }

    /// Two runs on one host would be in each other's figures.
    pub(crate) fn admit(&self, id: JobId) -> Result<()> {
        let all = self.all();
        if let Some(other) = all.iter().find(|job| job.id.owner != id.owner) {
            return Err(Error::Busy(format!(
                "this daemon is busy with another {}",
                if other.stream.get().is_some() {
                    "soak; to stop that, --resume it and press Ctrl-C"
                } else {
                    "test"
                }
            )));
        }
        if all.len() >= MOST_JOBS {
            return Err(Error::Busy(format!("this daemon is at its limit of {MOST_JOBS} jobs")));
        }
        if !all.iter().all(|job| job.id != id) {
            return Err(Error::BadRequest("that job has begun already".into()));
        }
        Ok(())
    }

    pub(crate) fn adopt(&self, job: Job) -> Result<Rc<Job>> {
        self.admit(job.id)?;
        let job = Rc::new(job);
        self.0.borrow_mut().push(Rc::downgrade(&job));
        Ok(job)
    }

    pub(crate) fn find(&self, id: JobId) -> Result<Rc<Job>> {
        self.all().into_iter().find(|job| job.id == id).ok_or(Error::JobEnded)
    }

    /// The parts of a soak's stream that are still running here.
    pub(crate) fn of_stream(&self, owner: u64, stream: u16) -> Vec<Rc<Job>> {
        let is_part = |job: &Rc<Job>| (job.id.owner, job.stream.get()) == (owner, Some(stream));
        self.all()
            .into_iter()
            .filter(|job| is_part(job) && *job.phase.borrow() != Phase::Over)
            .collect()
    }

    /// The associations that all but `job` hold open to devices.
    pub(crate) fn device_clients_besides(&self, job: &Job) -> usize {
        self.all()
            .iter()
            .filter(|other| other.id != job.id)
            .map(|other| other.device_clients.get())
            .sum()
    }

    /// The frames a second that all but `job` are sending.
    pub(crate) fn frames_besides(&self, job: &Job) -> f64 {
        self.all().iter().filter(|other| other.id != job.id).map(|other| other.frames.get()).sum()
    }
}

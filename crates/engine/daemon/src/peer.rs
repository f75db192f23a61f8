//! A subscriber's or a path element's daemon, as the publisher's calls on it.

use std::io::ErrorKind;
use std::rc::{Rc, Weak};

use tokio::sync::Mutex;
use triptime_control::{self as control, Client, DaemonAddress, JobId, Notes};
use triptime_measure::{Core, Instant, Probe, ThreadRole};
use triptime_plugin::GroupKey;
use triptime_sys::clock;

use crate::daemon::Daemon;
use crate::jobs::Job;
use crate::timekeeping::Timekeeper;
use crate::{Error, Result};

/// The first finds both daemons asleep. The others are quicker, and so bound the offset better.
const PROBES: usize = 4;

pub(crate) struct Peer {
    pub(crate) role: ThreadRole,
    pub(crate) core: Core,
    whereabouts: Whereabouts,
}

enum Whereabouts {
    /// In this daemon, as a gateway beside the publisher is.
    Here(Weak<Job>),
    Elsewhere(Box<Remote>),
}

struct Remote {
    name: String,
    dial: DaemonAddress,
    job: JobId,
    timekeeper: Timekeeper,
    /// `None` after a failure, until the next visit has connected again.
    client: Mutex<Option<Client>>,
}

/// What one visit brought.
pub(crate) struct Visit {
    /// When it began.
    pub(crate) at: Instant,
    pub(crate) notes: Notes,
    /// None if both read the same clock.
    pub(crate) probes: Vec<Probe>,
}

impl Peer {
    pub(crate) async fn connect(
        daemon: &Daemon,
        owner: u64,
        peer: control::Peer,
    ) -> Result<Rc<Self>> {
        let (control::Peer { name, address, job, role, core }, config) = (peer, &daemon.config);
        let job = JobId { owner, number: job };
        if let (ThreadRole::Element(_) | ThreadRole::Keys, Ok(own)) = (role, daemon.jobs.find(job))
        {
            let whereabouts = Whereabouts::Here(Rc::downgrade(&own));
            return Ok(Self { role, core, whereabouts }.into());
        }
        let dial = match address {
            Some(address) => {
                config.allow.address(address.ip())?;
                DaemonAddress::Tls(
                    address,
                    config.tls_identity().ok_or_else(|| {
                        Error::Configuration("this daemon has no credentials".into())
                    })?,
                )
            }
            None => DaemonAddress::Socket(
                config
                    .peers
                    .get(&triptime_files::key_name(&name))
                    .ok_or_else(|| {
                        Error::Configuration(format!("the configuration has no peer {name:?}"))
                    })?
                    .clone(),
            ),
        };
        let client = Some(Client::impatient(&name, &dial).await?).into();
        let remote = Remote { name, dial, job, timekeeper: daemon.timekeeper.clone(), client };
        Ok(Self { role, core, whereabouts: Whereabouts::Elsewhere(remote.into()) }.into())
    }

    pub(crate) fn has_own_clock(&self) -> bool {
        matches!(&self.whereabouts, Whereabouts::Elsewhere(remote) if remote.has_own_clock())
    }

    /// Hands over `keys`, and fetches the notes from number `from` on.
    pub(crate) async fn visit(
        self: Rc<Self>,
        keys: Vec<GroupKey>,
        from: u64,
        end: Option<Instant>,
    ) -> Result<Visit> {
        match &self.whereabouts {
            Whereabouts::Elsewhere(remote) => remote.visit(keys, from, end).await,
            Whereabouts::Here(job) => {
                let (at, job) = (clock::monotonic(), job.upgrade().ok_or(Error::JobEnded)?);
                Ok(Visit { at, notes: job.worker.notes_from(from), probes: Vec::new() })
            }
        }
    }
}

impl Remote {
    fn has_own_clock(&self) -> bool {
        matches!(self.dial, DaemonAddress::Tls(..))
    }

    async fn visit(&self, keys: Vec<GroupKey>, from: u64, end: Option<Instant>) -> Result<Visit> {
        let mut slot = self.client.lock().await;
        let mut client = match slot.take() {
            Some(client) => client,
            None => Client::impatient(&self.name, &self.dial).await?,
        };
        let (at, mut probes) = (clock::monotonic(), Vec::new());
        let notes = client.visit(self.job, keys, from, end.map(|end| at.until(end))).await?;
        while self.has_own_clock() && probes.len() < PROBES {
            let (asked, far) = (self.timekeeper.read(), client.time().await?);
            probes.push(Probe { asked, far, answered: clock::monotonic() });
        }
        *slot = Some(client);
        Ok(Visit { at, notes, probes })
    }
}

/// Whether a visit's failure shows that the job is gone, and not only out of reach.
pub(crate) fn is_gone(why: &Error) -> bool {
    use triptime_control::Error::{Declined, Io};
    match why {
        Error::JobEnded => true,
        Error::Control(call) => match call.cause() {
            Io(cause) => matches!(cause.kind(), ErrorKind::ConnectionRefused | ErrorKind::NotFound),
            cause => matches!(cause, Declined(_)),
        },
        _ => false,
    }
}

//! A job that has left its connection, and goes on until its soak's end.
//!
//! | Module | Job |
//! |---|---|
//! | `publishing` | The publisher's part, which joins all notes |
//! | `subscriber_log` | One subscriber's intervals, and whether it can be trusted in them |
//! | `holding` | A subscriber's or a path element's part |
//! | `log` | The disk |

mod holding;
mod log;
mod publishing;
mod subscriber_log;

use std::ops::Range;
use std::rc::Rc;

use tokio::task::spawn_local;
use triptime_control::SoakAssignment;
use triptime_logbook::{Header, Line, LogFolder, LogName};
use triptime_measure::{Instant, Nanos};
use triptime_sys::clock;

pub(crate) use self::holding::Holding;
use self::log::Log;
pub(crate) use self::log::read;
pub(crate) use self::publishing::Publishing;
use crate::jobs::{Job, Phase};
use crate::{Error, Result};

const WAKE_EVERY: Nanos = Nanos::millis(250);

/// What every part has.
pub(crate) struct Part {
    job: Rc<Job>,
    header: Header,
    /// From its first interval's start to the soak's end. It is on the monotonic clock, so that no
    /// step of the wall clock can move the end.
    span: Range<Instant>,
    log: Log,
}

impl Part {
    pub(crate) fn new(
        job: Rc<Job>,
        log_folder: &LogFolder,
        soak_assignment: SoakAssignment,
    ) -> Result<Self> {
        let SoakAssignment { stream, header, starts_in, .. } = soak_assignment;
        let (calendar, start) = (header.calendar, clock::monotonic() + starts_in);
        calendar.check()?;
        if starts_in > Nanos::seconds(3600) {
            return Err(Error::BadRequest("a soak starts within the hour".into()));
        }
        let span =
            start..start + calendar.duration_ns.saturating_sub(calendar.offset(header.first));
        let log = Log::create(
            log_folder,
            LogName { stream, job: job.id.number },
            &Line::Header(header.clone()),
        )?;
        job.worker.signals.end_at(span.end);
        job.latest_end.set(span.end + calendar.drift());
        job.stream.set(Some(stream));
        tracing::info!(soak = header.name, cells = ?header.ids, until = calendar.stamp(calendar.duration_ns), "a part begins");
        Ok(Self { job, header, span, log })
    }

    /// Does `work` in the background, and then ends the job.
    pub(crate) fn detach(self, work: impl AsyncFnOnce(&Self) + 'static) {
        spawn_local(async move {
            tokio::select! {
                () = work(&self) => {}
                () = self.cease_after_a_suspend() => {}
            }
            self.job.worker.end().await;
            self.log.close().await;
            self.job.fall_silent();
            self.job.phase.send_replace(Phase::Over);
            tracing::info!(soak = self.header.name, cells = ?self.header.ids, "a part has ended");
        });
    }

    /// The monotonic clock stands still meanwhile, which would hide the gap and put the end off.
    async fn cease_after_a_suspend(&self) {
        let before = clock::suspended();
        loop {
            tokio::time::sleep(WAKE_EVERY.into()).await;
            if clock::suspended() > before + WAKE_EVERY {
                self.job.tell_to_cease("its host was suspended");
            }
        }
    }

    /// A reading of our clock, as a time since the soak's start.
    fn offset(&self, at: Instant) -> Nanos {
        self.span.start.until(at + self.header.calendar.offset(self.header.first))
    }

    fn note_end(&self, subscriber: usize, at: Instant, reason: String) {
        tracing::warn!(cell = self.header.ids.get(subscriber), reason, "a stream ends early");
        self.log.write(&Line::Ended { subscriber, at_ns: self.offset(at), reason });
    }
}

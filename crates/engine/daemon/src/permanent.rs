//! Runs the configuration's path element for as long as the daemon.

use std::rc::Rc;
use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;
use triptime_control::{Assignment, CpuAssignment, JobId};
use triptime_measure::Instant;
use triptime_plugin::ElementBlock;

use crate::Result;
use crate::daemon::Daemon;
use crate::forward::Forward;
use crate::job_session::JobSession;

const SECONDS_A_LOG_LINE: u32 = 60;

pub(crate) struct PermanentElement(JobSession);

impl PermanentElement {
    pub(crate) async fn begin(daemon: &Rc<Daemon>, forward: &Forward) -> Result<Self> {
        let (element, element_setup) =
            forward.element_setup(&daemon.config.allow, daemon.registry)?;
        let (id, cpu_assignment) =
            (JobId { owner: 0, number: 0 }, CpuAssignment { cpu: None, shared: false });
        let assignment =
            Assignment { id, cpu_assignment, network: forward.network(), peers: Vec::new() };
        let mut job_session = JobSession::begin(daemon.clone(), assignment).await?;
        job_session.open_element(element.name().into(), element_setup).await?;
        job_session
            .tell_element(|element, clock| element.begin(ElementBlock::default(), clock))
            .await?;
        Ok(Self(job_session))
    }

    /// Logs its counts now and then, and once `end` has come.
    pub(crate) async fn until(mut self, end: impl Future<Output = ()>) -> Result<()> {
        let (mut end, mut has_ended, mut seconds) = (std::pin::pin!(end), false, 0);
        while !has_ended {
            tokio::select! {
                () = &mut end => has_ended = true,
                () = sleep(Duration::from_secs(1)) => seconds = (seconds + 1) % SECONDS_A_LOG_LINE,
            }
            self.0.job.worker.check()?;
            if has_ended || seconds == 0 {
                let element_report = self
                    .0
                    .tell_element(|element, _| element.end(Instant::ORIGIN..Instant::NEVER, false))
                    .await?;
                let (frames, refused) =
                    (json!(element_report.counts_and_evidence()), json!(element_report.refused));
                tracing::info!(%frames, %refused, overflowed = element_report.own_drops, "forwarded since the start");
            }
        }
        Ok(())
    }
}

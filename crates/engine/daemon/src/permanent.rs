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
use crate::forward::{Forward, Forwarding, member_network};
use crate::job_session::JobSession;
use crate::key_line::Membership;

const SECONDS_A_LOG_LINE: u32 = 60;

pub(crate) struct PermanentElement {
    element: JobSession,
    member: Option<JobSession>,
}

impl PermanentElement {
    pub(crate) async fn begin(daemon: &Rc<Daemon>, forward: &Forward) -> Result<Self> {
        let Forwarding { element: plug_in, element_setup, key_server } =
            forward.check(&daemon.config.allow, daemon.registry)?;
        let begin_job = async |number, network| {
            let (id, cpu_assignment) =
                (JobId { owner: 0, number }, CpuAssignment { cpu: None, shared: false });
            let assignment = Assignment { id, cpu_assignment, network, peers: Vec::new() };
            JobSession::begin(daemon.clone(), assignment).await
        };
        let (mut element, mut member) = (begin_job(0, forward.network()).await?, None);
        if let Some((interface, address)) = key_server {
            let member = member.insert(begin_job(1, member_network(interface, address)?).await?);
            let (holder, setup) = (member.key_line_to(&element.job).await?, element_setup.clone());
            member.open_key_job(move |site| plug_in.open_member(&setup, site, holder)).await?;
        }
        element.open_element(plug_in.name().into(), element_setup).await?;
        for job_session in [&mut element].into_iter().chain(&mut member) {
            job_session
                .tell_element(|element, clock| element.begin(ElementBlock::default(), clock))
                .await?;
        }
        Ok(Self { element, member })
    }

    /// Logs its counts now and then, and once `end` has come.
    pub(crate) async fn until(mut self, end: impl Future<Output = ()>) -> Result<()> {
        let (mut end, mut has_ended, mut seconds) = (std::pin::pin!(end), false, 0);
        let mut membership = Membership::Pending;
        while !has_ended {
            tokio::select! {
                () = &mut end => has_ended = true,
                () = sleep(Duration::from_secs(1)) => seconds = (seconds + 1) % SECONDS_A_LOG_LINE,
            }
            self.element.job.worker.check()?;
            if let Some(member) = &self.member {
                member.job.worker.check()?;
                let now = member.membership();
                if std::mem::replace(&mut membership, now.clone()) != now {
                    match now {
                        Membership::HasKey => tracing::info!("has its group's key"),
                        Membership::Disappointed(cause) => {
                            tracing::warn!(cause, "has no key, and so passes no GOOSE or SV")
                        }
                        Membership::Pending => {}
                    }
                }
            }
            if has_ended || seconds == 0 {
                let element_report = self
                    .element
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

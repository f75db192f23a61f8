//! Runs the configuration's path element for as long as the daemon.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tokio::time::sleep;
use triptime_control::{Assignment, JobId, Placing};
use triptime_measure::Nanos;
use triptime_transport::Turn;

use crate::daemon::Daemon;
use crate::forward::Forward;
use crate::tenancy::Tenancy;

const SECONDS_A_LOG_LINE: u32 = 60;

pub(crate) struct Standing(Tenancy);

impl Standing {
    pub(crate) async fn begin(daemon: &Rc<Daemon>, forward: &Forward) -> Result<Self> {
        let (element, post) = forward.post(&daemon.config.allow, daemon.registry)?;
        let (id, placing) = (JobId { owner: 0, number: 0 }, Placing { cpu: None, shared: false });
        let assignment = Assignment { id, placing, ground: forward.ground(), peers: Vec::new() };
        let mut tenancy = Tenancy::begin(daemon.clone(), assignment).await?;
        tenancy.open_element(element.name().into(), post).await?;
        tenancy.tell_element(|it, clock| it.begin(Turn::default(), clock)).await?;
        Ok(Self(tenancy))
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
                let passage =
                    self.0.tell_element(|it, _| it.end(Nanos(0)..Nanos::NEVER, false)).await?;
                let (frames, refused) =
                    (json!(passage.counts_and_evidence()), json!(passage.refused));
                tracing::info!(%frames, %refused, overflowed = passage.own_drops, "forwarded since the start");
            }
        }
        Ok(())
    }
}

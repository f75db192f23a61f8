//! Keeps a subscriber, a path element or a key job running, and logs what only its own host knows.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use triptime_control::EndReport;
use triptime_logbook::Line;
use triptime_measure::{Ledger, Workload};
use triptime_sys::clock;

use super::Part;
use crate::Result;
use crate::ring::Order;
use crate::worker::Pending;

/// Often enough that the ring never fills while the publisher's daemon is out of reach.
const GATHER_EVERY: Duration = Duration::from_millis(100);
/// After the end, a subscriber waits this long for its last notes to be fetched.
const LINGER: Duration = Duration::from_secs(5);

pub(crate) struct Holding {
    /// Which subscriber it is, or is on the way to. No message passes a job that has none.
    pub(crate) subscriber: Option<usize>,
    pub(crate) is_element: bool,
    pub(crate) running: Pending<EndReport>,
}

impl Holding {
    pub(crate) async fn run(self, part: &Part) {
        let subscriber = self.subscriber.unwrap_or(0);
        match self.hold(part).await {
            Ok((ledger, workload)) => {
                part.log.write(&Line::Counts { subscriber, ledger: ledger.into() });
                part.log.write(&Line::Workload { subscriber, workload });
            }
            Err(why) => part.note_end(subscriber, clock::monotonic(), format!("{why}")),
        }
    }

    async fn hold(mut self, part: &Part) -> Result<(Ledger, Workload)> {
        let (worker, mut is_ceasing) = (&part.job.worker, false);
        let report = loop {
            let left = Duration::from(clock::monotonic().until(worker.signals.end()));
            if left.is_zero() || is_ceasing {
                worker.order(Order::Park)?;
                break (&mut self.running).await?;
            }
            tokio::select! {
                () = sleep(GATHER_EVERY.min(left)) => worker.gather(),
                _ = part.job.ceasing() => is_ceasing = true,
                report = &mut self.running => break report?,
            }
        };
        worker.check()?;
        let Some(subscriber) = self.subscriber else { return Ok(Default::default()) };
        let mut ledger = Ledger { socket_drops: report.socket_drops, ..Ledger::default() };
        let mut workload = Workload::default();
        let lasted = part.span.start.until(clock::monotonic());
        if self.is_element {
            let timed = part.span.start..clock::monotonic();
            let element_report = worker
                .run(|measured_thread| {
                    measured_thread.tell_element(|element, _| element.end(timed, true))
                })
                .await;
            // Such as a tunnel's having let packets through in the clear.
            let element_report = element_report.inspect_err(|why| {
                part.log.write(&Line::Void { subscriber, reason: format!("{why}") })
            })?;
            (ledger.socket_drops, ledger.link_drops) =
                (element_report.own_drops, element_report.drops);
            ledger.add_refusals(&element_report.refused);
            workload.line = element_report.line_load;
            workload.path = element_report.work.0 as f64 / lasted.0.max(1) as f64;
        } else {
            workload.ends = report.load.share_over(lasted, part.header.rate);
            timeout(if is_ceasing { LINGER / 10 } else { LINGER }, worker.last_notes_taken())
                .await
                .ok();
        }
        Ok((ledger, workload))
    }
}

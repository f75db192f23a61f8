//! Keeps a subscriber or a path element running, and logs what only its own host knows.

use std::time::Duration;

use anyhow::Result;
use tokio::time::{sleep, timeout};
use triptime_control::EndReport;
use triptime_measure::{Heard, Ledger, Note};
use triptime_results::soak::Line;
use triptime_sys::clock;

use super::Part;
use crate::ring::Order;
use crate::worker::Pending;

/// Often enough that the ring never fills while the publisher's daemon is out of reach.
const GATHER_EVERY: Duration = Duration::from_millis(100);
/// After the end, a subscriber waits this long for its last notes to be fetched.
const LINGER: Duration = Duration::from_secs(5);

pub(crate) struct Holding {
    /// Which subscriber it is, or is on the way to.
    pub(crate) subscriber: usize,
    pub(crate) is_element: bool,
    pub(crate) running: Pending<EndReport>,
}

impl Holding {
    pub(crate) async fn run(self, part: &Part) {
        let subscriber = self.subscriber;
        match self.hold(part).await {
            Ok(ledger) => part.log.write(&Line::Counts { subscriber, ledger: ledger.into() }),
            Err(why) => part.note_end(subscriber, clock::monotonic(), format!("{why:#}")),
        }
    }

    async fn hold(mut self, part: &Part) -> Result<Ledger> {
        let (worker, mut is_ceasing) = (&part.job.worker, false);
        let report = loop {
            let left = Duration::from(clock::monotonic().until(worker.signals.end()));
            if left.is_zero() || is_ceasing {
                worker.order(Order::Park)?;
                break (&mut self.running).await?;
            }
            tokio::select! {
                () = sleep(GATHER_EVERY.min(left)) => self.gather(part),
                _ = part.job.ceasing() => is_ceasing = true,
                report = &mut self.running => break report?,
            }
        };
        let mut ledger = Ledger { socket_drops: report.socket_drops, ..Ledger::default() };
        if self.is_element {
            self.gather(part);
            let timed = part.span.start..clock::monotonic();
            let passage =
                worker.run(|station| station.tell_element(|it, _| it.end(timed, true))).await;
            // Such as a tunnel's having let packets through in the clear.
            let passage = passage.inspect_err(|why| {
                part.log
                    .write(&Line::Void { subscriber: self.subscriber, reason: format!("{why:#}") })
            })?;
            (ledger.socket_drops, ledger.link_drops) = (passage.own_drops, passage.drops);
            ledger.add_refusals(&passage.refused);
        } else {
            timeout(if is_ceasing { LINGER / 10 } else { LINGER }, worker.last_notes_taken())
                .await
                .ok();
        }
        Ok(ledger)
    }

    fn gather(&self, part: &Part) {
        if !self.is_element {
            return part.job.worker.gather();
        }
        for note in part.job.worker.notes().notes {
            if let Note::Heard { heard: Heard::Event(event), timing, .. } = note
                && part.span.contains(&timing.began)
            {
                let at_ns = part.offset(timing.began);
                part.log.write(&Line::Event { subscriber: self.subscriber, at_ns, event });
            }
        }
    }
}

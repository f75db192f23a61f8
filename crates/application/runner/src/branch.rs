//! One subscriber's daemon, and those on the way to it.

use std::ops::Range;

use anyhow::Result;
use triptime_control::{Captured, Client, EndReport, Request};
use triptime_measure::{Instant, Measurement, Nanos, Refusal, Workload};
use triptime_plugin::{ElementReport, Secrets};
use triptime_results::Cpu;
use triptime_scenario::{Cell, Way};

use crate::blocks::highest_rate;
use crate::emulation::ensure_slower;
use crate::path::BlockRun;
use crate::placement::SUBSCRIBER;

/// What a block found at one subscriber, with every host's part.
pub(crate) struct Finding {
    pub(crate) measurement: Measurement,
    pub(crate) publisher: EndReport,
    pub(crate) subscriber: EndReport,
    /// By the name of each element's host.
    pub(crate) element_reports: Vec<(String, ElementReport)>,
    /// The block's messages a second, unless it saturated.
    pub(crate) rate: Option<f64>,
}

impl Finding {
    /// The share of its time that the busiest end, line or path worked.
    pub(crate) fn load(&self) -> f64 {
        let of_ends = [self.publisher, self.subscriber].map(|end| end.load.work_per_message());
        let work = of_ends.into_iter().fold(self.work_elsewhere(), Nanos::max);
        (work.0 as f64 * self.rate.unwrap_or(0.0) / 1e9).max(self.line_load())
    }

    /// The share of its time that each part needs at the block's rate.
    pub(crate) fn workload(&self) -> Workload {
        let rate = self.rate.unwrap_or(0.0);
        let share = |work: Nanos| work.0 as f64 * rate / 1e9;
        let of_end = |end: EndReport| {
            let own = end.load.capacity().map_or(0.0, |capacity| rate / capacity);
            own.max(share(self.for_each_message(end.load.elsewhere())))
        };
        Workload {
            ends: of_end(self.publisher).max(of_end(self.subscriber)),
            line: self.line_load(),
            path: share(self.for_each_message(self.work_on_path())),
        }
    }

    /// The rate up to which the slowest end, line or path is estimated to hold.
    pub(crate) fn capacity(&self, cell: &Cell) -> Option<f64> {
        // An end's figure is for sending a message once. The others include its retransmissions.
        let sendings =
            self.rate.zip(cell.ways().first()).map_or(1.0, |(rate, way)| way.sendings(rate));
        let of_ends = [self.publisher, self.subscriber].map(|end| end.load.capacity());
        // A stall spreads the frames out, and the line then looks emptier than the rate would make it.
        // The octets of datagrams are known, so they bound what it carries.
        let by_octets = cell.ways().iter().map(Way::line_capacity).reduce(f64::max);
        let by_octets = by_octets.filter(|_| self.rate.is_some() && !cell.plan.has_connection());
        let of_line = self.rate.map(|rate| sendings * rate / self.line_load());
        let of_path = Some(sendings * 1e9 / self.work_elsewhere().0 as f64);
        let all = of_ends.into_iter().chain([of_line, by_octets, of_path]).flatten();
        let least = all.filter(|sendings| sendings.is_finite()).reduce(f64::min)?;
        Some(highest_rate(cell, least))
    }

    /// What each end took of the processor for a message.
    pub(crate) fn cpu(&self) -> Cpu {
        let each = |end: EndReport| self.for_each_message(end.load.processor_time());
        Cpu { publisher_ns: each(self.publisher), subscriber_ns: each(self.subscriber) }
    }

    /// For each message, the most that the path took, or a foreign stack's threads at either end.
    fn work_elsewhere(&self) -> Nanos {
        let of_stacks = self.publisher.load.elsewhere().max(self.subscriber.load.elsewhere());
        self.for_each_message(of_stacks.max(self.work_on_path()))
    }

    fn work_on_path(&self) -> Nanos {
        Nanos(self.element_reports.iter().map(|(_, element_report)| element_report.work.0).sum())
    }

    fn for_each_message(&self, time: Nanos) -> Nanos {
        Nanos(time.0 / self.publisher.load.messages().max(1))
    }

    /// Adds a later block's.
    pub(crate) fn merge(&mut self, later: Self) {
        self.measurement.merge(&later.measurement);
        self.publisher.load.merge(later.publisher.load);
        self.subscriber.load.merge(later.subscriber.load);
        let [its, all] =
            [&later.measurement, &self.measurement].map(|measured| measured.ledger.scheduled);
        for ((_, own), (_, later)) in self.element_reports.iter_mut().zip(later.element_reports) {
            own.merge(later, its as f64 / all.max(1) as f64);
        }
    }

    pub(crate) fn line_load(&self) -> f64 {
        self.element_reports
            .iter()
            .map(|(_, element_report)| element_report.line_load)
            .fold(0.0, f64::max)
    }
}

pub(crate) struct Branch {
    pub(crate) subscriber: Client,
    /// From the publisher's side.
    pub(crate) elements: Vec<ElementJob>,
}

/// One host of a path element.
pub(crate) struct ElementJob {
    /// The host's name in results.
    pub(crate) name: String,
    pub(crate) element: &'static str,
    pub(crate) client: Client,
    /// If the capture is taken here: which of its interfaces faces the other half of its element.
    pub(crate) captured_interface: Option<usize>,
}

impl Branch {
    /// What was recorded since the last call, and how many frames are missing from it.
    pub(crate) async fn frames(&mut self, last: bool) -> Result<(Vec<Captured>, u64)> {
        let (mut frames, mut drops) = (Vec::new(), 0);
        for (host, _) in self.taps() {
            let (more, dropped) = host.frames(last).await?;
            frames.extend(more);
            drops += dropped;
        }
        Ok((frames, drops))
    }

    /// Each end of a tunnel records what it sends into it. What arrives would not do, since Linux
    /// shows a packet that it has decrypted as arriving a second time.
    fn taps(&mut self) -> Vec<(&mut Client, Request)> {
        let tap = |interface, departures_only| Request::Capture { interface, departures_only };
        let halves = self
            .elements
            .iter_mut()
            .filter_map(|job| Some((&mut job.client, tap(job.captured_interface?, true))));
        let halves = Vec::from_iter(halves);
        if halves.is_empty() { vec![(&mut self.subscriber, tap(0, false))] } else { halves }
    }

    /// Its end's, and then its elements'.
    pub(crate) fn clients(&mut self) -> impl Iterator<Item = &mut Client> {
        [&mut self.subscriber]
            .into_iter()
            .chain(self.elements.iter_mut().map(|job| &mut job.client))
    }

    pub(crate) async fn session_keys(&mut self) -> Result<Secrets> {
        let mut keys = Secrets::new();
        for job in &mut self.elements {
            keys.extend(job.client.session_keys(0).await?);
        }
        Ok(keys)
    }

    pub(crate) async fn start_capture(&mut self) -> Result<()> {
        for (host, request) in self.taps() {
            host.order(&request).await?;
        }
        Ok(())
    }

    /// Begins a block at the subscriber with this index. The path's earlier blocks took `active`.
    pub(crate) async fn begin(
        &mut self,
        block_run: &BlockRun,
        index: usize,
        active: Nanos,
    ) -> Result<()> {
        for job in self.elements.iter_mut().rev() {
            let block = block_run.for_element(job.element, index, active);
            job.client.order(&Request::BeginElementBlock(block)).await?;
        }
        let (block, timetable) = (block_run.block, block_run.timetable());
        let request = Request::Listen { stream: block.stream, afresh: block.afresh, timetable };
        Ok(self.subscriber.order(&request).await?)
    }

    /// Parks the subscriber, and adds its part and the elements' to what the publisher found.
    pub(crate) async fn end(
        &mut self,
        finding: &mut Finding,
        timed: Range<Instant>,
        discard: bool,
    ) -> Result<()> {
        finding.subscriber = self.subscriber.park().await?;
        ensure_slower(SUBSCRIBER, finding.subscriber.too_fast)?;
        let ledger = &mut finding.measurement.ledger;
        ledger.socket_drops += finding.subscriber.socket_drops;
        let discarded = Some((Refusal::Unexplained, finding.subscriber.discarded))
            .filter(|refusal| refusal.1 > 0);
        ledger.add_refusals(&discarded.into_iter().collect());
        for ElementJob { name, client, .. } in &mut self.elements {
            let element_report = client.end_element_block(timed.clone(), discard).await?;
            ensure_slower(name, element_report.too_fast)?;
            ledger.socket_drops += element_report.own_drops;
            ledger.link_drops += element_report.drops;
            ledger.add_refusals(&element_report.refused);
            finding.element_reports.push((name.clone(), element_report));
        }
        Ok(())
    }
}

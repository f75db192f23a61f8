//! The first phase: one unbroken run of each cell, in which a growing backlog cannot hide.

use anyhow::{Context, Result};
use triptime_control::{Block, Captured};
use triptime_measure::{Interval, Metric, Nanos};
use triptime_results::{
    self as results, CaptureFile, Folder, IntervalLog, Status, Summary, Verdict,
};
use triptime_transport::keys::{DEADLINE, Pattern};

use crate::path::{Finding, Observer};
use crate::progress::Progress;
use crate::test::{Entrant, Running};
use crate::{Estimate, judge};

/// IEC 61850-5 gives each end this much of a transfer time.
const SHARE_PERCENT: u64 = 40;

/// Writes a cell's files as the block runs, so that the runner's memory does not grow.
struct Recorder<'a> {
    block: Block,
    progress: &'a Progress,
    latency: IntervalLog,
    since_due: IntervalLog,
    capture: Option<CaptureFile>,
    capture_drops: u64,
}

impl<'a> Recorder<'a> {
    fn new(
        folder: &Folder,
        result: &mut results::Cell,
        block: Block,
        capturing: bool,
        progress: &'a Progress,
    ) -> Result<Self> {
        let id = &result.id;
        let latency =
            IntervalLog::create(folder, result.hlog.insert(format!("histograms/{id}.hlog")))?;
        let since_due = result.since_due_hlog.insert(format!("histograms/since_due/{id}.hlog"));
        let since_due = IntervalLog::create(folder, since_due)?;
        result.capture = capturing.then(|| format!("captures/{id}.pcapng"));
        let capture =
            result.capture.as_ref().map(|name| CaptureFile::create(folder, name)).transpose()?;
        Ok(Self { block, progress, latency, since_due, capture, capture_drops: 0 })
    }
}

impl Observer for Recorder<'_> {
    fn captures(&self) -> bool {
        self.capture.is_some()
    }

    fn progress(&mut self, settled: u64) {
        self.progress.show(self.block.pace.periods(settled).into());
    }

    fn interval(&mut self, interval: &Interval) -> Result<()> {
        self.latency.append(&interval.latency)?;
        self.since_due.append(&interval.since_due)
    }

    fn frames(&mut self, frames: &[Captured], drops: u64) -> Result<()> {
        self.capture_drops += drops;
        let frames = frames.iter().map(|frame| (frame.time, &frame.octets[..]));
        self.capture.as_mut().map_or(Ok(()), |capture| capture.append(frames))
    }
}

impl Running<'_> {
    pub(crate) async fn run_continuously(&mut self) {
        for index in 0..self.entrants.len() {
            if self.entrants[index].fit
                && !self.context.interrupt.is_set()
                && let Err(why) = self.measure(index).await
            {
                self.drop_out(index, Status::Failed, &why);
            }
        }
    }

    async fn measure(&mut self, index: usize) -> Result<()> {
        let (context, block) =
            (self.context, self.blocks(index)?.continuous(self.context.seed.into()));
        let folder = context.folder.context("there is no result folder")?;
        let Entrant { cell, result, .. } = &mut self.entrants[index];
        context.progress.doing(format!("measuring {}", cell.id));
        let capturing = context.options.capture && cell.transport.is_networked();
        let mut recorder = Recorder::new(folder, result, block, capturing, &context.progress)?;

        let finding = self.run_block(index, block, &mut recorder).await?;
        let evidence = self
            .on_path(index, block.stream, async |path| path.evidence(block.stream).await)
            .await?;
        if context.options.export_keys {
            let keys = self
                .on_path(index, block.stream, async |path| path.session_keys(block.stream).await)
                .await?;
            folder.export_keys(&self.entrants[index].cell.id, &keys)?;
        }
        context.progress.finished(Estimate::of_block(&block));

        let entrant = &mut self.entrants[index];
        entrant.result.wire_bytes =
            evidence.get("publisher").and_then(|it| it["wire_bytes"].as_u64());
        entrant.result.evidence.extend(evidence);
        let stalls = [finding.publisher, finding.subscriber].map(|end| end.load.longest_stall());
        entrant.result.host_stall_ns = stalls.into_iter().max();
        if capturing {
            entrant.result.evidence.insert("capture_drops".into(), recorder.capture_drops.into());
        }
        if let Some(latency) = finding.measurement.metrics.get(&Metric::Latency) {
            folder.write_percentiles(
                entrant.result.hgrm.insert(format!("histograms/{}.hgrm", entrant.cell.id)),
                latency,
            )?;
        }
        conclude(entrant, &block, finding, context.interrupt.is_set())
    }
}

fn conclude(
    entrant: &mut Entrant,
    block: &Block,
    finding: Finding,
    interrupted: bool,
) -> Result<()> {
    let (Entrant { cell, result, .. }, capacity) = (entrant, finding.capacity());
    let (measurement, pace) = (finding.measurement, block.pace);
    let ledger = &measurement.ledger;
    let saturated = block.saturate_for.is_some();
    anyhow::ensure!(
        !saturated || ledger.delivered() == ledger.scheduled,
        "the connection stalled or broke after {} messages, so there is no throughput to state",
        ledger.delivered()
    );
    (result.status, result.reason) = match capacity {
        _ if saturated && interrupted => (Status::Partial, Some("interrupted".into())),
        _ if saturated => (Status::Ok, None),
        _ if ledger.scheduled < pace.messages => (
            Status::Partial,
            Some(format!("interrupted after {} of {} messages", ledger.scheduled, pace.messages)),
        ),
        Some(capacity) if capacity < pace.rate => (
            Status::Overloaded,
            Some(format!(
                "it can hold {:.0} of the {} messages a second",
                capacity.floor(),
                pace.rate
            )),
        ),
        _ => (Status::Ok, None),
    };
    result.capacity_per_s = capacity.map(|capacity| capacity as u64);

    if let Some(octets) =
        cell.profile.payload_bytes.filter(|_| saturated && measurement.span > Nanos(0))
    {
        let bits = ledger.delivered() as f64 * octets as f64 * 8.0;
        result.throughput_bps = Some((bits * 1e9 / measurement.span.0 as f64) as u64);
    }

    let has_shares = cell.transport.is_networked() && cell.pattern() == Pattern::OneWay;
    if result.status != Status::Partial {
        let deadline: Nanos = cell.params.get(&DEADLINE)?;
        let share_ns = has_shares.then_some(Nanos(deadline.0 * SHARE_PERCENT / 100));
        let kept_up = result.status == Status::Ok;
        // Saturation fills every queue on purpose, so it says nothing about a deadline.
        result.verdict = (!saturated).then(|| Verdict {
            deadline_ns: deadline,
            met: kept_up && ledger.missed() == 0,
            share_ns,
        });
        result.require =
            cell.require.iter().map(|limit| judge::limit(*limit, &measurement, kept_up)).collect();
    }
    let is_share =
        |metric: &Metric| matches!(metric, Metric::PublisherShare | Metric::SubscriberShare);
    let named = measurement
        .metrics
        .iter()
        .filter(|(metric, _)| has_shares || !is_share(metric))
        .filter_map(|(metric, samples)| {
            Some((metric.name(cell.stages())?.to_owned(), Summary::from(samples)))
        });
    result.metrics = named.collect();
    result.ledger = measurement.ledger;
    Ok(())
}

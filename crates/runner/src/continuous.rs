//! The first phase: one unbroken run of each cell, in which a growing backlog cannot hide.

use anyhow::{Context, Result};
use triptime_control::Block;
use triptime_measure::{Metric, Nanos};
use triptime_results::{self as results, Folder, Status, Summary, Verdict};
use triptime_scenario::Cell;
use triptime_transport::Evidence;
use triptime_transport::keys::{DEADLINE, Pattern};

use crate::branch::Finding;
use crate::entrant::Entrant;
use crate::launch::PUBLISHER;
use crate::path::Path;
use crate::recorder::Recorder;
use crate::test::Running;
use crate::{Estimate, judge};

/// IEC 61850-5 gives each end this much of a transfer time.
const SHARE_PERCENT: u64 = 40;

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
        let (context, blocks) = (self.context, self.blocks(index)?);
        let (block, folder) = (
            blocks.continuous(context.seed.into()),
            context.folder.context("there is no result folder")?,
        );
        let Entrant { cell, results, .. } = &mut self.entrants[index];
        context.progress.doing(format!("measuring {}", cell.id));
        let capturing = context.options.capture && cell.transport.is_networked();
        let mut recorder = Recorder::new(folder, results, block, capturing, &context.progress)?;

        let run = async |path: &mut Path| {
            let findings = path.run(blocks.timed(block), &mut recorder, &context.interrupt).await?;
            Ok((
                findings,
                path.evidence(block.stream).await?,
                path.session_keys(block.stream).await?,
            ))
        };
        let (findings, evidence, keys) = self.on_path(index, block.stream, run).await?;
        context.progress.finished(Estimate::of_block(&block));

        for (subscriber, (finding, mut evidence)) in findings.into_iter().zip(evidence).enumerate()
        {
            let Entrant { cell, results, .. } = &mut self.entrants[index];
            let result = &mut results[subscriber];
            let Some(finding) = finding.filter(|_| result.status != Status::Failed) else {
                continue;
            };
            folder.export_keys(&result.id, &keys)?;
            evidence.extend(
                recorder
                    .capture_drops(subscriber)
                    .map(|drops| ("capture_drops".into(), drops.into())),
            );
            record(result, &finding, evidence, folder)?;
            if let Err(why) = conclude(cell, result, &block, finding, context.interrupt.is_set()) {
                self.drop_subscriber(index, subscriber, &why);
            }
        }
        Ok(())
    }
}

/// What holds whatever the verdict is.
fn record(
    result: &mut results::Cell,
    finding: &Finding,
    evidence: Evidence,
    folder: &Folder,
) -> Result<()> {
    result.wire_bytes = evidence[PUBLISHER].get("wire_bytes").and_then(|it| it.as_u64());
    result.evidence.extend(evidence);
    for (host, passage) in &finding.passages {
        result.evidence.insert(host.clone(), passage.evidence.clone().into());
        let lateness = passage.lateness.iter().filter(|lateness| lateness.count() > 0);
        result
            .metrics
            .extend(lateness.map(|it| (results::LINK_LATENESS.into(), Summary::from(it))));
    }
    let stalls = [finding.publisher, finding.subscriber].map(|end| end.load.longest_stall());
    result.host_stall_ns = stalls.into_iter().max();
    if let Some(latency) = finding.measurement.metrics.get(&Metric::Latency) {
        folder.write_percentiles(
            result.hgrm.insert(format!("histograms/{}.hgrm", result.id)),
            latency,
        )?;
    }
    Ok(())
}

fn conclude(
    cell: &Cell,
    result: &mut results::Cell,
    block: &Block,
    finding: Finding,
    interrupted: bool,
) -> Result<()> {
    let capacity = finding.capacity();
    let (measurement, pace) = (finding.measurement, block.pace);
    let ledger = &measurement.ledger;
    let saturated = block.saturate_for.is_some();
    anyhow::ensure!(
        !saturated || !cell.profile.is_connected || ledger.delivered() == ledger.scheduled,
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

    // The subscriber's share is timed from the send call, and would hold an emulated link's time.
    let has_shares = cell.transport.is_networked()
        && cell.pattern() == Pattern::OneWay
        && !result.metrics.contains_key(results::LINK_LATENESS);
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
    result.metrics.extend(named);
    result.ledger = measurement.ledger;
    Ok(())
}

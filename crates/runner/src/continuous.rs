//! The first phase: one unbroken run of each cell, in which a growing backlog cannot hide.

use anyhow::{Context, Result};
use triptime_control::Block;
use triptime_measure::{Distribution, Metric, Nanos, Pace};
use triptime_results::{self as results, Folder, Status, Summary, Verdict};
use triptime_scenario::Cell;
use triptime_transport::keys::{DEADLINE, Pattern, REPETITIONS};
use triptime_transport::{Duty, Evidence};

use crate::branch::Finding;
use crate::entrant::Entrant;
use crate::path::Path;
use crate::placement::PUBLISHER;
use crate::recorder::Recorder;
use crate::repetitions::{Repetitions, throughput};
use crate::running::Running;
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
        let capturing = context.options.capture && cell.has_link();
        let mut recorder = Recorder::new(folder, results, block, capturing, &context.progress)?;
        let (count, payload): (u64, _) = (cell.params.get(&REPETITIONS)?, payload_bytes(cell));

        // They are all made in one lab, whose evidence and keys then cover them.
        let mut all: Vec<_> = results.iter().map(|_| Repetitions::default()).collect();
        let run = async |path: &mut Path| {
            for number in
                (0..count).take_while(|&number| number == 0 || !context.interrupt.is_set())
            {
                let block = blocks.continuous(number << 48 | u64::from(context.seed));
                let findings =
                    path.run(blocks.timed(block), &mut recorder, &context.interrupt).await?;
                let found =
                    all.iter_mut().zip(findings).filter_map(|(it, finding)| Some((it, finding?)));
                found.for_each(|(repetitions, finding)| repetitions.add(finding, payload));
                context.progress.finished(Estimate::of_block(&block));
            }
            let keys = if context.options.export_keys {
                path.session_keys(block.stream).await?
            } else {
                Vec::new()
            };
            Ok((path.evidence(block.stream).await?, keys))
        };
        let (evidence, keys) = self.on_path(index, block.stream, run).await?;

        let messages = block.pace.messages * count;
        let block = Block { pace: Pace { messages, ..block.pace }, ..block };
        for (subscriber, (repetitions, mut evidence)) in all.into_iter().zip(evidence).enumerate() {
            let Entrant { cell, results, .. } = &mut self.entrants[index];
            let (result, spreads) = (&mut results[subscriber], repetitions.spreads());
            let Some(finding) = repetitions.whole.filter(|_| result.status != Status::Failed)
            else {
                continue;
            };
            (result.repetitions, result.rekeys) = (spreads, repetitions.rekeys);
            keys.get(subscriber).map(|keys| folder.export_keys(&result.id, keys)).transpose()?;
            evidence.extend(
                recorder
                    .capture_drops(subscriber)
                    .map(|drops| ("capture_drops".into(), drops.into())),
            );
            record(result, &finding, evidence, folder)?;
            match conclude(cell, result, &block, finding, context.interrupt.is_set()) {
                Ok(()) => {
                    result.assessment =
                        judge::assess(&cell.subscribers[subscriber], result, context.registry)
                            .or_else(|| judge::assess_device(result, context.registry))
                }
                Err(why) => self.drop_subscriber(index, subscriber, &why),
            }
        }
        Ok(())
    }
}

/// A message's, if the cell is one for throughput.
fn payload_bytes(cell: &Cell) -> Option<usize> {
    cell.profile.payload_bytes.filter(|_| cell.pattern() == Pattern::Throughput)
}

/// What a block shows of a cell, however short it is.
pub(crate) fn record_evidence(result: &mut results::Cell, finding: &Finding, evidence: Evidence) {
    let of_publisher = |name| evidence[PUBLISHER].get(name).and_then(|it| it.as_u64());
    (result.wire_bytes, result.fragmented) =
        (of_publisher("wire_bytes"), of_publisher("fragments") > Some(1));
    result.evidence.extend(evidence);
    for (host, passage) in &finding.passages {
        result.evidence.insert(host.clone(), passage.evidence.clone().into());
        result.fragmented |= passage.fragmented;
        result.added_bytes = passage.added_bytes.or(result.added_bytes);
    }
}

/// What holds whatever the verdict is.
fn record(
    result: &mut results::Cell,
    finding: &Finding,
    evidence: Evidence,
    folder: &Folder,
) -> Result<()> {
    record_evidence(result, finding, evidence);
    let mut lateness = Distribution::default();
    finding.passages.iter().flat_map(|(_, it)| &it.lateness).for_each(|it| lateness.merge(it));
    result.metrics.extend(
        (lateness.count() > 0).then(|| (results::LINK_LATENESS.into(), Summary::from(&lateness))),
    );
    result.line_load = Some(finding.line_load()).filter(|&load| load > 0.0);
    result.cpu_per_message = Some(finding.cpu());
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
    let shortfall = finding.publisher.load.capacity().filter(|&it| Some(it) < finding.rate);
    let (measurement, pace) = (finding.measurement, block.pace);
    let ledger = &measurement.ledger;
    let saturated = cell.pattern() == Pattern::Throughput;
    anyhow::ensure!(
        !saturated || !cell.profile.is_connected || ledger.delivered() == ledger.scheduled,
        "the connection stalled or broke after {} messages, so there is no throughput to state",
        ledger.delivered()
    );
    (result.status, result.reason) = match capacity {
        _ if saturated && interrupted => (Status::Partial, Some("interrupted".into())),
        // A line may be offered too much on purpose, but its loss is only that of what was offered.
        _ if saturated => shortfall.map_or((Status::Ok, None), |offered| {
            let (offered, rate) = (offered.floor(), pace.rate);
            let why = format!("it could offer only {offered:.0} of the {rate} messages a second");
            (Status::Overloaded, Some(why))
        }),
        _ if ledger.scheduled < pace.messages => (
            Status::Partial,
            Some(format!("interrupted after {} of {} messages", ledger.scheduled, pace.messages)),
        ),
        Some(capacity) if capacity < pace.rate && cell.profile.has_background => (
            Status::Overloaded,
            Some("it cannot keep up with its rate and its background load".into()),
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
    result.capacity_per_s = capacity.filter(|_| !cell.profile.has_background).map(|it| it as u64);
    result.throughput_bps =
        payload_bytes(cell).map(|octets| throughput(&measurement, octets).unwrap_or(0.0) as u64);

    // The subscriber's share is timed from the send call, and would hold a network's or a tunnel's
    // time.
    let has_shares = cell.transport.is_networked()
        && !cell.profile.is_foreign
        && cell.host.is_none()
        && cell.pattern() == Pattern::OneWay
        && cell
            .subscribers
            .iter()
            .flat_map(|it| &it.path)
            .all(|hop| hop.duty() == Duty::Router && !hop.stretch.is_tunnel);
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

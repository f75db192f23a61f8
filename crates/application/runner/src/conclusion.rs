//! From a cell's stretches to its entries in the results.

use anyhow::{Result, ensure};
use triptime_judge::{is_overloaded, judge_limit};
use triptime_measure::{Instant, Metric, Nanos, Stall, ThreadRole};
use triptime_plugin::keys::{DEADLINE, MESSAGES, Pattern, REPETITIONS};
use triptime_plugin::{Arrangement, HostRole, KeyServicePlan};
use triptime_results::{
    self as results, CellEvidence, HostStall, KeyOutage, Outcome, Status, Summary, Verdict,
};
use triptime_scenario::Cell;

use crate::assessment::{assess, assess_device};
use crate::blocks::works_out_of_sight;
use crate::branch::Finding;
use crate::cell_run::CellRun;
use crate::collected::{Collected, Distributions, throughput};
use crate::measuring::Measuring;
use crate::placement::{PATH, PUBLISHER, SUBSCRIBER};
use crate::running::Running;

/// IEC 61850-5 gives each end this much of a transfer time.
const SHARE_PERCENT: u64 = 40;

impl Running<'_> {
    /// Fills in the results of the cell at `index`, but for its comparisons and its outcome.
    pub(crate) fn conclude(&mut self, index: usize, measuring: Measuring<'_>) -> Result<()> {
        let Measuring { recorder, collected, evidence, stretches, .. } = measuring;
        let (context, mut evidence) = (self.context, evidence.into_iter());
        for (subscriber, collected) in collected.iter().enumerate() {
            let mut evidence = evidence.next().unwrap_or_default();
            let Some(whole) = collected.whole() else { continue };
            let drops = recorder.as_ref().and_then(|recorder| recorder.capture_drops(subscriber));
            evidence.capture_drops = drops;

            let CellRun { cell, results, .. } = &mut self.cell_runs[index];
            let (result, distributions) = (&mut results[subscriber], collected.distributions()?);
            record_evidence(cell, result, whole, evidence);
            record_figures(cell, result, collected, whole, &distributions);
            if let Some(folder) = context.folder {
                context.written(result.write_recoveries(folder, &whole.measurement.tolls));
            }
            recorder
                .iter()
                .for_each(|recorder| recorder.finish(subscriber, result, &distributions));
            if result.status != Status::Failed {
                // Under saturation, nothing but the interrupt says that a stretch was cut short.
                let is_cut_short =
                    context.interrupt.is_set() && cell.throughput_payload().is_some();
                match status(cell, whole, is_cut_short || !stretches.is_over()) {
                    Ok(found) => (result.status, result.reason) = found,
                    Err(why) => {
                        result.throughput_bps = None;
                        self.drop_subscriber(index, subscriber, &why);
                        continue;
                    }
                }
            }
            record_verdict(cell, result, &distributions)?;
            if result.status != Status::Failed {
                result.assessment = assess(&cell.subscribers[subscriber], result, context.registry)
                    .or_else(|| assess_device(result, context.registry));
            }
        }
        Ok(())
    }
}

/// What a block shows of a cell, however short it is.
pub(crate) fn record_evidence(
    cell: &Cell,
    result: &mut results::Cell,
    finding: &Finding,
    evidence: CellEvidence,
) {
    result.wire_bytes = evidence.publisher().and_then(|publisher| publisher.wire_bytes);
    result.fragmented = evidence.publisher().and_then(|publisher| publisher.fragments) > Some(1);
    let registered = cell.plan.key_service.as_ref().zip(evidence.registration_ns);
    result.key_outage = registered.map(|(service, registration)| key_outage(service, registration));
    result.evidence = CellEvidence { proof: result.evidence.proof.take(), ..evidence };
    result.added_bytes = None;
    for (host, element_report) in &finding.element_reports {
        result.evidence.hosts.insert(host.clone(), element_report.counts_and_evidence());
        result.fragmented |= element_report.fragmented;
        let added = element_report.added_bytes.map(|octets| (octets * 10.0).round() / 10.0);
        result.added_bytes =
            added.into_iter().chain(result.added_bytes).reduce(|one, other| one + other);
    }
    let kernels_show_stalls = finding.publisher.shows_stalls
        && (finding.subscriber.shows_stalls || !cell.transport.has_subscriber());
    result.stalls_unseen = if works_out_of_sight(cell) {
        Some(
            "its work cannot be told from a stall, since another program or the kernel does it"
                .into(),
        )
    } else {
        (!kernels_show_stalls).then(|| "this kernel does not show when a thread is stalled".into())
    };
}

/// An outage may catch a member at the end of one exchange, and leave it a whole registration to do.
fn key_outage(service: &KeyServicePlan, registration: Nanos) -> KeyOutage {
    const STEP: u64 = Nanos::millis(100).0;
    let rides_out = service.rides_out.saturating_sub(registration + registration);
    KeyOutage {
        rides_out_ns: Nanos(rides_out.0 / STEP * STEP),
        accepted_for_ns: service.accepted_for,
    }
}

/// What holds whatever the verdict is.
fn record_figures(
    cell: &Cell,
    result: &mut results::Cell,
    collected: &Collected,
    whole: &Finding,
    (metrics, lateness): &Distributions,
) {
    let measurement = &whole.measurement;
    result.ledger = measurement.ledger.clone();
    result.enter_tolls(&measurement.tolls);
    result.stretches = Some(collected.stretches);
    result.repetitions = collected.spreads();
    result.rekeys = collected.rekeys.clone();
    result.cpu_per_message = Some(whole.cpu());
    result.workload = whole.rate.map(|_| whole.workload());
    let capacity = whole.capacity(cell).filter(|_| !cell.plan.has_background());
    result.capacity_per_s = capacity.map(|rate| rate as u64);
    let payload = cell.throughput_payload();
    result.throughput_bps = payload.map(|size| throughput(measurement, size).unwrap_or(0.0) as u64);
    result.line_load = Some(whole.line_load()).filter(|&load| load > 0.0);
    let lossy = whole
        .element_reports
        .iter()
        .map(|(_, report)| report.chance)
        .find(|chance| chance.lost > 0);
    result.link_loss = lossy.map(|chance| chance.lost as f64 / chance.frames as f64);

    if result.stalls_unseen.is_none() {
        result.host_stall_ns =
            Some(measurement.stalls.first().map_or(Nanos(0), |stall| stall.length));
        result.stalls = measurement.stalls.iter().map(host_stall).collect();
        let messages = whole.publisher.load.messages().max(1) as f64;
        let stalled_seconds = measurement.stalled.0 as f64 / 1e9;
        result.stalled_share = whole.rate.map(|rate| stalled_seconds * rate / messages);
    }

    let is_share =
        |metric: &Metric| matches!(metric, Metric::PublisherShare | Metric::SubscriberShare);
    let shown = metrics.iter().filter(|(metric, _)| has_shares(cell) || !is_share(metric));
    let named = shown.filter_map(|(metric, samples)| Some((metric.name(cell.stages())?, samples)));
    let of_link = (lateness.count() > 0).then_some((results::LINK_LATENESS, lateness));
    let summaries =
        named.chain(of_link).map(|(name, samples)| (name.into(), Summary::from(samples)));
    result.metrics = summaries.collect();
}

fn host_stall(stall: &Stall) -> HostStall {
    let thread = match stall.thread {
        ThreadRole::Publisher => PUBLISHER,
        ThreadRole::Element(_) | ThreadRole::Keys => PATH,
        ThreadRole::Subscriber(_) => SUBSCRIBER,
    };
    HostStall {
        thread: thread.into(),
        at_ns: Instant::ORIGIN.until(stall.at),
        length_ns: stall.length,
    }
}

/// The subscriber's share is timed from the send call, and would hold a network's or a tunnel's time.
fn has_shares(cell: &Cell) -> bool {
    let mut hops = cell.subscribers.iter().flat_map(|subscriber| &subscriber.path);
    cell.transport.has_subscriber()
        && !cell.plan.has_library()
        && !cell.plan.emulates_network()
        && cell.host.is_none()
        && cell.pattern() == Pattern::OneWay
        && hops.all(|hop| {
            hop.host_role() == HostRole::Router && hop.plan.arrangement == Arrangement::InRow
        })
}

/// How far a cell got, and why it is not [`Status::Ok`].
fn status(cell: &Cell, whole: &Finding, is_cut_short: bool) -> Result<(Status, Option<String>)> {
    let (ledger, rate) = (&whole.measurement.ledger, whole.rate.unwrap_or(0.0));
    if cell.pattern() == Pattern::Throughput {
        ensure!(
            !cell.plan.has_connection() || ledger.undelivered() == 0,
            "the connection stalled or broke after {} messages, so there is no throughput to state",
            ledger.delivered()
        );
        // A line may be offered too much on purpose, but its loss is only that of what was offered.
        return Ok(match whole.publisher.load.capacity() {
            _ if is_cut_short => (Status::Partial, Some("interrupted".into())),
            Some(offered) if offered < rate => {
                let offered = offered.floor();
                let why =
                    format!("it could offer only {offered:.0} of the {rate} messages a second");
                (Status::Overloaded, Some(why))
            }
            _ => (Status::Ok, None),
        });
    }
    let planned = cell.params.get::<u64>(&MESSAGES)? * cell.params.get::<u64>(&REPETITIONS)?;
    let workload = whole.workload();
    Ok(if ledger.scheduled < planned {
        let why = format!("interrupted after {} of {planned} messages", ledger.scheduled);
        (Status::Partial, Some(why))
    } else if cell.is_burst() || !is_overloaded(&workload) {
        (Status::Ok, None)
    } else if cell.plan.has_background() {
        (Status::Overloaded, Some("it cannot keep up with its rate and its background load".into()))
    } else {
        (Status::Overloaded, Some(overload_reason(workload.highest(), rate)))
    })
}

/// Why a cell is overloaded whose busiest part needs this share of its time.
pub(crate) fn overload_reason(load: f64, rate: f64) -> String {
    format!("at {rate} messages a second, its load is {}", triptime_judge::percent(load))
}

/// A cell that has failed keeps what speaks against it, and gets no verdict in its favour.
fn record_verdict(
    cell: &Cell,
    result: &mut results::Cell,
    (metrics, _): &Distributions,
) -> Result<()> {
    if result.status == Status::Partial {
        return Ok(());
    }
    let (has_failed, is_overloaded) =
        (result.status == Status::Failed, result.status == Status::Overloaded);
    let deadline: Nanos = cell.params.get(&DEADLINE)?;
    let share = has_shares(cell).then_some(Nanos(deadline.0 * SHARE_PERCENT / 100));
    let met = !is_overloaded && result.ledger.missed() == 0;
    // Saturation fills every queue on purpose, so it says nothing about a deadline.
    let is_judged = cell.pattern() != Pattern::Throughput
        && (!has_failed || result.ledger.missed_when_left_alone() > 0);
    result.verdict = is_judged.then(|| Verdict::raw(deadline, met, share));

    let since_due = metrics.get(&Metric::SinceDue);
    for (judgement, &limit) in result.require.iter_mut().zip(&cell.require) {
        let judged = judge_limit(limit, &result.ledger, since_due, is_overloaded);
        if !has_failed || judged.outcome == Outcome::Failed {
            *judgement = judged;
        }
    }
    Ok(())
}

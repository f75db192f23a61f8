//! How figures and verdicts are put into words.

use std::collections::BTreeSet;

use triptime_judge::percent;
use triptime_measure::{Metric, Nanos};
use triptime_plugin::keys::PUBLISHER_HOST;
use triptime_results::{
    Cell, Comparison, DeadlineOutcome, Host, LAN, Origin, ROUTER, Run, Status, VETH,
};

use crate::station::is_unmeasured_station;

/// Stands where the samples cannot support a figure.
pub(crate) const WITHHELD: &str = "-";

/// Stands over the labels of a test's cells.
pub(crate) const ROW_HEADING: &str = "variant";

pub(crate) fn time(time: Option<Nanos>) -> String {
    time.map_or_else(|| WITHHELD.into(), |time| time.to_string())
}

/// Such as `2h 5m`.
pub(crate) fn span(length: Nanos) -> String {
    humantime::format_duration(length.into()).to_string()
}

/// Such as `+1.20 µs (1.18 to 1.23)`.
pub(crate) fn difference(comparison: &Comparison) -> String {
    let (estimate, interval, unit) = figures(comparison);
    format!("{estimate} {unit} ({interval})")
}

/// A difference with its interval. An estimate that cannot be told from nothing is left out.
pub(crate) fn overhead(comparison: &Comparison) -> String {
    let (_, interval, unit) = figures(comparison);
    if comparison.resolved {
        difference(comparison)
    } else {
        format!("within the noise ({interval} {unit})")
    }
}

/// A difference without its interval.
pub(crate) fn brief_overhead(comparison: &Comparison) -> String {
    let (estimate, _, unit) = figures(comparison);
    if comparison.resolved { format!("{estimate} {unit}") } else { "in noise".into() }
}

/// The estimate, its interval rounded outwards, and their unit.
fn figures(comparison: &Comparison) -> (String, String, &'static str) {
    let [estimate, low, high] =
        [comparison.p50_ns, comparison.ci95_ns[0], comparison.ci95_ns[1]].map(|bound| bound as f64);
    let (scale, decimals, unit) = match low.abs().max(high.abs()) {
        ..1e3 => (1.0, 0, "ns"),
        ..1e4 => (1e3, 2, "µs"),
        ..1e5 => (1e3, 1, "µs"),
        ..1e6 => (1e3, 0, "µs"),
        _ => (1e6, 2, "ms"),
    };
    let step = scale / 10f64.powi(decimals as i32);
    // Adding zero turns a negative zero into a plain one.
    let [low, high] =
        [(low / step).floor(), (high / step).ceil()].map(|steps| steps * step / scale + 0.0);
    (
        format!("{:+.decimals$}", estimate / scale),
        format!("{low:.decimals$} to {high:.decimals$}"),
        unit,
    )
}

pub(crate) fn throughput(bits_a_second: u64) -> String {
    let megabits = bits_a_second as f64 / 1e6;
    format!("{megabits:.*} Mbit/s", if megabits < 100.0 { 2 } else { 0 })
}

/// For a throughput cell that can lose messages: the share that it did.
pub(crate) fn loss(cell: &Cell) -> Option<String> {
    let ledger = &cell.ledger;
    let can_lose = cell.throughput_bps.is_some() && cell.evidence.publisher()?.fragments.is_some();
    // Rounded up, so that some loss never reads as none.
    let tenths = ((ledger.scheduled - ledger.delivered()) * 1000).div_ceil(ledger.scheduled.max(1));
    can_lose.then(|| format!("{:.1} %", tenths as f64 / 10.0))
}

/// Both ends' processor time for a message.
pub(crate) fn cpu(cell: &Cell) -> Option<Nanos> {
    cell.cpu_per_message.map(|cpu| cpu.publisher_ns + cpu.subscriber_ns)
}

/// The largest sample of a metric.
pub(crate) fn worst(cell: &Cell, metric: Metric) -> Option<Nanos> {
    cell.metric(metric).map(|summary| summary.max_ns)
}

pub(crate) fn verdict(cell: &Cell) -> String {
    let cause = cell.verdict.as_ref().and_then(|verdict| verdict.cause);
    let cause = cause.map(|cause| format!(" ({})", cause.name())).unwrap_or_default();
    match (cell.status, &cell.verdict) {
        (Status::Ok, None) => "not judged".into(),
        (Status::Ok, Some(verdict)) => match verdict.outcome {
            DeadlineOutcome::Met => "met".into(),
            DeadlineOutcome::MetApartFromHost => "met, apart from host stalls".into(),
            DeadlineOutcome::Undecided => "undecided".into(),
            DeadlineOutcome::Missed if cell.ledger.undelivered() > 0 => {
                format!("MISSED{cause}, {} undelivered", cell.ledger.undelivered())
            }
            DeadlineOutcome::Missed => format!("MISSED{cause}"),
        },
        (Status::Overloaded, _) => {
            let load =
                cell.workload.map(|workload| format!(", load {}", percent(workload.highest())));
            format!("OVERLOADED{cause}{}", load.unwrap_or_default())
        }
        (Status::Partial, Some(_)) => "MISSED, and not finished".into(),
        (Status::Partial, _) => "not finished".into(),
        (Status::Unsupported, _) => "unsupported".into(),
        (Status::Skipped, _) => "not run".into(),
        (Status::Failed, _) => "FAILED".into(),
    }
}

/// Whether a run is more than a prediction.
pub(crate) fn has_measured(run: &Run) -> bool {
    run.cells.is_empty() || !run.cells.iter().all(is_unmeasured_station)
}

/// What the figures of a run do and do not cover.
pub(crate) fn scope(run: &Run) -> Vec<String> {
    let host = &run.host;
    let name = |host: &Host| {
        format!(
            "{}{}",
            host.cpu,
            if host.hypervisor == Some(true) { " in a virtual machine" } else { "" }
        )
    };
    let is_here = run.hosts.is_empty()
        || run.cells.iter().any(|cell| !cell.params.0.contains_key(PUBLISHER_HOST.name));
    let hosts = run.hosts.iter().map(|(called, host)| format!("{called} ({})", name(host)));
    let hosts = Vec::from_iter(is_here.then(|| name(host)).into_iter().chain(hosts)).join(", ");
    let mut lines =
        Vec::from_iter(has_measured(run).then(|| format!("The test computer was: {hosts}.")));
    let measured = || run.cells.iter().filter(|cell| !is_unmeasured_station(cell));
    let drivers = BTreeSet::from_iter(
        run.hosts.values().flat_map(|host| host.adapters.values().map(String::as_str)),
    );
    if run.cells.iter().any(|cell| cell.link.iter().any(|hop| hop == LAN)) {
        let caveat = if drivers.iter().all(|driver| *driver == VETH) {
            ", which is virtual: no adapter or cable is in these figures"
        } else {
            ""
        };
        lines.push(format!(
            "The hosts were joined by their own network, over {}{caveat}.",
            Vec::from_iter(drivers).join(", ")
        ));
    }
    lines.extend(run.calendar.map(|calendar| {
        format!(
            "This is a soak of {} from {}, in intervals of {}. Its streams ran side by side.",
            span(calendar.duration_ns),
            run.started,
            span(calendar.interval_ns)
        )
    }));
    let caveats = [
        (
            run.cells.iter().any(|cell| cell.origin == Origin::Predicted),
            "The predicted figures come from a model, and no frame was sent for them. The model leaves out other traffic and the relays' other tasks, so keep a reserve.",
        ),
        (
            measured().any(|cell| !cell.processors.is_empty()),
            "Where a figure is marked emulated, real frames were sent and checked, and each thread then waited until the named processor would have finished.",
        ),
        (
            measured().any(|cell| cell.link.iter().any(|hop| hop == VETH)),
            "The link was virtual: no adapter, cable or switch is in these figures.",
        ),
        (
            run.cells.iter().any(|cell| cell.link.iter().any(|hop| hop == ROUTER)),
            "The routers were software on this host, and took its time, not a real router's.",
        ),
        (
            run.cells.iter().any(|cell| cell.added_bytes.is_some()),
            "The gateways, bumps or MACsec ports were software on this host, and took its time.",
        ),
        (
            measured().any(|cell| cell.link.is_empty()),
            "Where there was no network, only the computation was timed. The real deadline must also cover a stack and a network.",
        ),
        (run.partial && run.calendar.is_none(), "PARTIAL: the run did not reach its end."),
        (
            run.partial && run.calendar.is_some(),
            "PARTIAL: the soak has gaps, or has not reached its end.",
        ),
        (
            run.capturing,
            "Frames were being captured, which adds to the latencies, but not to the cost of security.",
        ),
        (
            (is_here && host.debug_build) || run.hosts.values().any(|host| host.debug_build),
            "This was a debug build, whose own stages are slower than a release build's.",
        ),
    ];
    lines.extend(caveats.into_iter().filter(|(applies, _)| *applies).map(|(_, line)| line.into()));
    lines.extend(host.real_time_policy.iter().map(|policy| format!("It ran under {policy}.")));
    lines.extend(run.only.iter().map(|text| format!("Only what matches {text:?} was run.")));
    lines
}

/// How to read those of a main table's columns that need it.
pub(crate) fn legend(headings: &[&str]) -> Vec<&'static str> {
    const MEANINGS: [(&str, &str); 7] = [
        (
            "median",
            "Half of the messages took less than the median, and 99 % less than p99. Both run from the start of sending until the message is verified and decoded. A dash means that there were too few messages.",
        ),
        (
            "slowest",
            "The slowest time counts from when the message was due, so it includes any wait before sending. The deadline is judged in the same way.",
        ),
        (
            "security adds",
            "What security adds is the rise of the median. The range in brackets is its 95 % interval, which covers this run and no other.",
        ),
        (
            "against the reference",
            "The reference is the variant that the scenario names as such. The figure is the difference between the two medians.",
        ),
        (
            "octets",
            "The octets are those of a message's whole Ethernet frames. Over TCP, they are the payload in both directions.",
        ),
        (
            "added octets",
            "The added octets are what gateways, bumps or MACsec ports put on each packet, on average. They include those of IKE.",
        ),
        (
            "CPU",
            "CPU is the processor time of both ends for each message. An end that spins is charged its whole core, so compare only those that sleep.",
        ),
    ];
    MEANINGS
        .into_iter()
        .filter(|(heading, _)| headings.contains(heading))
        .map(|(_, meaning)| meaning)
        .collect()
}

/// Each of `all` once, in their order.
pub(crate) fn distinct(all: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    all.into_iter().filter(|text| seen.insert(text.clone())).collect()
}

/// A variant's name in the results, with spaces between its words.
pub(crate) fn spelt(variant: &impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().replace('_', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(p50_ns: i64, ci95_ns: [i64; 2], resolved: bool) -> String {
        overhead(&Comparison {
            control: String::new(),
            p50_ns,
            ci95_ns,
            resolved,
            control_p50_ns: Nanos(0),
            rounds: 30,
        })
    }

    #[test]
    fn an_interval_is_rounded_outwards_in_the_estimates_unit() {
        assert_eq!(printed(412, [405, 420], true), "+412 ns (405 to 420)");
        assert_eq!(printed(1_204, [1_189, 1_221], true), "+1.20 µs (1.18 to 1.23)");
        assert_eq!(printed(-284_400, [-285_100, -283_900], true), "-284 µs (-286 to -283)");
    }

    #[test]
    fn an_unresolved_overhead_shows_no_estimate() {
        assert_eq!(printed(4, [-10, 15], false), "within the noise (-10 to 15 ns)");
    }
}

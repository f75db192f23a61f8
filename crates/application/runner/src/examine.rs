//! What `triptime doctor` finds out about a scenario's hosts, before anything long is started.

use anyhow::Result;
use triptime_measure::{Nanos, Probe, Reading};
use triptime_plugin::{Delivery, Registry};
use triptime_scenario::{Host, Plan, Test};
use triptime_sys::clock::{self, SystemClock};

use crate::launch::survey;
use crate::try_cell;

/// Group keys change by each host's wall clock, and the timeline is drawn by it.
const NOTEWORTHY_OFFSET: Nanos = Nanos::millis(100);

/// One thing that was checked.
#[derive(Clone, Debug)]
pub enum Remark {
    /// It is in order.
    Fine(String),
    /// It bears on the figures.
    Note(String),
    /// A test cannot run.
    Missing(String),
}

/// Calls on each host, and then sends a few messages of each test.
pub async fn examine(plan: &Plan, registry: Registry, mut tell: impl FnMut(Remark)) {
    let mut is_whole = true;
    for host in plan.hosts() {
        let remarks = examine_host(host)
            .await
            .unwrap_or_else(|why| vec![Remark::Missing(format!("{why:#}"))]);
        is_whole &= !remarks.iter().any(|remark| matches!(remark, Remark::Missing(_)));
        remarks.into_iter().for_each(&mut tell);
    }
    for test in plan.tests.iter().filter(|_| is_whole) {
        // The last is protected, if any is, and so needs the most.
        let Some(index) = test.cells.iter().rposition(|cell| cell.unsupported.is_none()) else {
            continue;
        };
        tell(match try_cell(test, index, registry).await {
            Ok(()) => {
                Remark::Fine(format!("{}: its messages arrive{}.", test.name, way(test, index)))
            }
            Err(why) => Remark::Missing(format!("{}{}: {why:#}", test.name, way(test, index))),
        });
    }
}

fn way(test: &Test, index: usize) -> &'static str {
    if test.cells[index].plan.delivery == Delivery::Multicast { ", by multicast" } else { "" }
}

async fn examine_host(host: &Host) -> Result<Vec<Remark>> {
    let ((_, mut client, about), name, clock) =
        (survey(host).await?, &host.name, SystemClock::new()?);
    let adapters = Vec::from_iter(
        about.host.adapters.iter().map(|(name, driver)| format!("{name} ({driver})")),
    );
    let mut remarks = vec![Remark::Fine(format!(
        "{name}: {}, {} cores; {}.",
        about.host.cpu,
        about.host.cores,
        if adapters.is_empty() {
            "none of its `allow.interfaces` exists".into()
        } else {
            adapters.join(", ")
        }
    ))];
    let own = env!("CARGO_PKG_VERSION");
    remarks.extend((about.triptime != own).then(|| {
        Remark::Note(format!("{name} runs triptime {}, and this is {own}.", about.triptime))
    }));
    remarks.extend(about.is_busy.then(|| {
        Remark::Missing(format!(
            "{name} is busy with another test or soak. To stop a soak, --resume it and press Ctrl-C"
        ))
    }));
    remarks.extend(
        (!about.keeps_logs)
            .then(|| Remark::Note(format!("{name} has no `state` folder, so it cannot soak."))),
    );

    let mut probes = Vec::new();
    for _ in 0..8 {
        probes.push(Probe {
            asked: Reading::of(&clock, None),
            far: client.time().await?,
            answered: clock::monotonic(),
        });
    }
    let best = probes
        .iter()
        .min_by_key(|probe| probe.answered - probe.asked.monotonic)
        .unwrap_or(&probes[0]);
    let [low, high] = best.wall_range();
    let (offset, within) =
        (Nanos(low.midpoint(high).unsigned_abs()), Nanos(low.abs_diff(high) / 2));
    let side = if low.midpoint(high) < 0 { "behind" } else { "ahead of" };
    let vouched = best
        .far
        .bound
        .map(|bound| format!(" Its time service vouches for {bound}."))
        .unwrap_or_default();
    let found = format!(
        "{name}'s clock is {offset} {side} this machine's, give or take {within}.{vouched}"
    );
    remarks.push(match offset.saturating_sub(within) > NOTEWORTHY_OFFSET {
        true => Remark::Note(
            found + " Group keys and timestamps in messages need the hosts to agree; run chrony or PTP.",
        ),
        false => Remark::Fine(found),
    });
    Ok(remarks)
}

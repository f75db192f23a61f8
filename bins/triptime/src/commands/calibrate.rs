//! `triptime calibrate`: times this host, and writes it as a processor file.

use std::fs;
use std::io::Write;

use anyhow::{Context, anyhow};
use triptime_calibration::{
    PASSES, Provenance, processor_file, time, time_without_instructions, usual_orders,
};
use triptime_plugin::{Registry, Scheme};
use triptime_scenario::Plan;
use triptime_sys::cpu;

use crate::arguments::Calibrate;
use crate::bundled;
use crate::failure::Failure;
use crate::process::print;

pub(crate) fn calibrate(arguments: &Calibrate, registry: Registry) -> Result<(), Failure> {
    let Calibrate { out, scenario, .. } = arguments;
    let plan = scenario
        .as_deref()
        .map(|path| Ok::<_, Failure>(bundled::find(path)?.plan(registry)?))
        .transpose()?;
    // It is made first, so that a wrong path does not cost the whole minute.
    let mut file = fs::File::create_new(out).map_err(|why| {
        Failure::Input(anyhow!("cannot write {}: {why}; name a new file with --out", out.display()))
    })?;
    let written = measure(arguments, plan.as_ref(), registry).and_then(|text| {
        file.write_all(text.as_bytes()).with_context(|| format!("cannot write {}", out.display()))
    });
    written.inspect_err(|_| drop(fs::remove_file(out)))?;
    print(&format!(
        "Wrote {0}. To use it, put it beside a scenario, and set processor = {0:?}.",
        out.display().to_string()
    ));
    Ok(())
}

/// Returns the file's text.
fn measure(
    arguments: &Calibrate,
    plan: Option<&Plan>,
    registry: Registry,
) -> anyhow::Result<String> {
    let is_masked = arguments.without_crypto_instructions;
    let host = triptime_runner::host(registry)?;
    let orders = usual_orders(registry, &plan.map(schemes_of).unwrap_or_default())?;
    // A run measures on the last of the fastest cores, too.
    cpu::become_measured(cpu::cores()?.last().map(|core| core[0]))?;
    eprintln!(
        "Timing {} schemes on {}. Keep the host idle for about a minute.",
        orders.len(),
        host.cpu
    );

    let mut passes = 1..;
    let costs = match is_masked {
        true => time_without_instructions(registry, &orders)?,
        false => {
            let tell =
                || eprintln!("Pass {} of {PASSES} is done.", passes.next().unwrap_or_default());
            time(registry, &orders, tell)?.into_iter().map(Some).collect()
        }
    };
    let (mut timed, mut left_out) = (Vec::new(), Vec::new());
    for (order, costs) in orders.into_iter().zip(costs) {
        match costs {
            Some(costs) => timed.push((order.scheme, costs)),
            None => left_out.push(order.scheme.name()),
        }
    }
    left_out.dedup();
    if !left_out.is_empty() {
        eprintln!(
            "These are left out, since the instructions could not be shown to be off for them: {}.",
            left_out.join("; ")
        );
    }

    let suffix = if is_masked || host.crypto_mask.is_some() {
        " without its crypto instructions"
    } else {
        ""
    };
    let name = arguments.name.clone().unwrap_or_else(|| format!("{}{suffix}", host.cpu));
    processor_file(&name, &Provenance::now(host, is_masked), &timed)
}

/// The schemes of every end and box in a scenario.
fn schemes_of(plan: &Plan) -> Vec<Scheme> {
    let of_cells = plan.tests.iter().flat_map(|test| &test.cells).flat_map(|cell| {
        let hops = cell.subscribers.iter().flat_map(|subscriber| &subscriber.path);
        hops.map(|hop| &hop.plan.schemes).chain([&cell.plan.schemes])
    });
    of_cells.flatten().flatten().cloned().collect()
}

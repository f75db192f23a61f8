//! How narrow an overhead's interval is, and whether a known delay is found again.

use anyhow::{Context, Result, bail};
use triptime_results::Comparison;

use crate::harness::{Row, run};

const PLANTED_NS: f64 = 500.0;

pub(crate) fn rows() -> Result<Vec<Row>> {
    let run = run("triptime-rig", "resolution.toml")?;
    println!(
        "{}, {} cores, spinning at 5000/s, 10 s of turns a cell",
        run.host.cpu, run.host.cores
    );
    let [_, planted, secured] = &run.cells[..] else { bail!("expected three cells") };
    let planted = planted.reference.as_ref().context("the planted cell was not compared")?;
    let error = (planted.p50_ns as f64 - PLANTED_NS) / PLANTED_NS;
    Ok(vec![
        half_width("HMAC's overhead", secured.overhead.as_ref())?,
        half_width("The control against itself", run.tests[0].resolution.as_ref())?,
        Row {
            what: "A planted 500 ns".into(),
            found: format!("{}, off by {:+.1} %", figures(planted), error * 100.0),
            target: "within 15 %",
            met: error.abs() <= 0.15,
        },
    ])
}

fn half_width(what: &str, comparison: Option<&Comparison>) -> Result<Row> {
    let comparison = comparison.with_context(|| format!("{what} was not measured"))?;
    let ([low, high], control) = (comparison.ci95_ns, comparison.control_p50_ns);
    let share = (high - low) as f64 / 2.0 / control.0 as f64;
    let found = format!(
        "{}, a half-width of {:.2} % of the control's {control}",
        figures(comparison),
        share * 100.0
    );
    Ok(Row { what: what.into(), found, target: "at most 1 %", met: share <= 0.01 })
}

fn figures(comparison: &Comparison) -> String {
    format!("{} ns ({} to {})", comparison.p50_ns, comparison.ci95_ns[0], comparison.ci95_ns[1])
}

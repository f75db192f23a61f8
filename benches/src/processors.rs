//! Whether an emulated processor takes the time that its file says, and that a real one would.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use triptime_measure::{Nanos, median};
use triptime_results::{Cell, DeadlineOutcome, Run};

use crate::harness::{Row, Workspace, product};

const PLANTED_MICROS: [u64; 5] = [20, 100, 500, 2000, 5000];
/// The two runs that are compared cannot take turns within a process, so they alternate so often.
const ALTERNATIONS: usize = 5;
const MASKS: [(&str, &str); 2] = [("OPENSSL_ia32cap", "0:0:0:0:0"), ("OPENSSL_armcap", "0")];

pub(crate) fn rows() -> Result<Vec<Row>> {
    let mut rows = planted()?;
    rows.extend(without_instructions()?);
    rows.extend(published()?);
    Ok(rows)
}

fn overhead(cell: &Cell) -> Result<f64> {
    let overhead =
        cell.overhead.as_ref().with_context(|| format!("{} has no overhead", cell.id))?;
    Ok(overhead.p50_ns as f64)
}

fn secured(run: &Run) -> impl Iterator<Item = &Cell> {
    run.cells.iter().filter(|cell| cell.profile.is_some())
}

/// Half of each cost is the publisher's, and half the subscriber's.
fn planted() -> Result<Vec<Row>> {
    let (workspace, mut scenario) = (Workspace::new()?, String::new());
    for micros in PLANTED_MICROS {
        let cost = format!("[[cost]]\nsecurity = 'hmac-sha256-128'\ntotal = '{micros}us'");
        workspace.write(&format!("{micros}.toml"), &cost)?;
        writeln!(
            scenario,
            "[[test]]\nname = '{micros}'\ntransport = 'goose'\nsecurity = 'hmac-sha256-128'\n\
             processor = '{micros}.toml'\nmin_time = '1s'\nrate = 100\nmessages = 400\ndeadline = '20ms'"
        )?;
    }
    let run = workspace.run(product("triptime")?, &scenario)?;
    let row = |(micros, cell): (u64, &Cell)| {
        let error = overhead(cell)? / Nanos::micros(micros).0 as f64 - 1.0;
        Ok(Row {
            what: format!("A planted cost of {:#}", Nanos::micros(micros)),
            found: format!("{}, off by {:+.1} %", Nanos(overhead(cell)? as u64), 100.0 * error),
            target: "within 5 %",
            met: error.abs() <= 0.05,
        })
    };
    PLANTED_MICROS.into_iter().zip(secured(&run)).map(row).collect()
}

fn without_instructions() -> Result<Vec<Row>> {
    const TEST: &str = "[[test]]\ntransport = 'goose'\nsecurity = ['hmac-sha256-128', 'aes-gmac-128']\n\
        backend = 'openssl'\nsize = [200, 1200]\nrate = 5000\nmessages = 3200\n";
    let workspace = Workspace::new()?;
    let mut calibrate = product("triptime")?;
    calibrate.arg("calibrate").arg("--without-crypto-instructions");
    calibrate.arg("--out").arg(workspace.path("masked.toml"));
    ensure!(calibrate.output()?.status.success(), "this host could not be calibrated");

    let mut pairs = Vec::new();
    for _ in 0..ALTERNATIONS {
        let mut masked = product("triptime")?;
        masked.envs(MASKS);
        let emulating = format!("{TEST}processor = 'masked.toml'");
        pairs
            .push([workspace.run(masked, TEST)?, workspace.run(product("triptime")?, &emulating)?]);
    }
    let typical = |side: usize, place: usize| {
        let each = pairs.iter().filter_map(|pair| secured(&pair[side]).nth(place)).map(overhead);
        median(&mut each.collect::<Result<Vec<_>>>()?).context("no run has this cell")
    };
    let row = |(place, cell): (usize, &Cell)| {
        let (real, emulated) = (typical(0, place)?, typical(1, place)?);
        Ok(Row {
            what: format!("{} without the crypto instructions", cell.id),
            found: format!("{emulated:.0} ns emulated, and {real:.0} ns really"),
            target: "within 10 % or 0.3 µs",
            met: (emulated - real).abs() <= (0.1 * real).max(300.0),
        })
    };
    secured(&pairs[0][0]).enumerate().map(row).collect()
}

fn published() -> Result<Vec<Row>> {
    const BUDGET: Nanos = Nanos::micros(668);
    let bundled = |name: &str, only: &str| {
        let workspace = Workspace::new()?;
        let mut command = product("triptime")?;
        command.args(["run", name, "--only", only]);
        workspace.results_of(command)
    };
    let trip = bundled("relay", "trip")?;
    let outcome = |part: &str| secured(&trip).find(|cell| cell.id.contains(part))?.outcome();
    let (rsa, hmac) = (outcome("rsa").context("no RSA")?, outcome("hmac").context("no HMAC")?);

    let routed = bundled("routed-signatures", "100 km on a Cortex-A7")?;
    let tagged = secured(&routed).next().context("the study has no such cell")?;
    let latency = tagged.metrics["latency"].p50_ns.context("too few messages")?;
    Ok(vec![
        Row {
            what: "A trip between two Cortex-A7".into(),
            found: format!("RSA-1024 {rsa:?}, and HMAC {hmac:?}"),
            target: "missed, and met",
            met: rsa == DeadlineOutcome::Missed
                && matches!(hmac, DeadlineOutcome::Met | DeadlineOutcome::MetApartFromHost),
        },
        Row {
            what: "100 km and two routers between them".into(),
            found: latency.to_string(),
            target: "within 10 % of 668 µs",
            met: latency.0.abs_diff(BUDGET.0) <= BUDGET.0 / 10,
        },
    ])
}

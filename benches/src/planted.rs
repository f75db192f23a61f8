//! Whether a profile that is really too slow is found out, on a host that stalls.

use anyhow::{Context, Result};
use triptime_results::{Cause, DeadlineOutcome};

use crate::harness::{Row, run};
use crate::hog::Hog;

const TRIALS: usize = 20;

/// What is planted, the program and scenario that plant it, and the right cause.
const PLANTED: [(&str, &str, &str, Cause); 3] = [
    ("A delay in the cryptography", "triptime-rig", "planted/cryptography.toml", Cause::Security),
    ("Jitter on the link", "triptime", "planted/jitter.toml", Cause::Path),
    ("A slow gateway", "triptime-rig", "planted/gateway.toml", Cause::Path),
];

pub(crate) fn rows() -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (what, program, scenario, cause) in PLANTED {
        let (mut caught, mut complete, mut late, mut disturbed, mut all) = (0, 0, 0, 0, 0);
        for trial in 0..TRIALS {
            let _hog = Hog::start()?;
            let run = run(program, scenario)?;
            let cell = run.cells.last().context("the scenario has no cell")?;
            let (verdict, ledger) = (cell.verdict.as_ref().context("no verdict")?, &cell.ledger);
            eprintln!("{what}, trial {trial}: {:?} {:?}", verdict.outcome, verdict.cause);
            caught += usize::from(
                (verdict.outcome, verdict.cause) == (DeadlineOutcome::Missed, Some(cause)),
            );
            // The histogram must hold each delivered message, and the late ones beyond the deadline.
            let since_due = &cell.metrics["since_due"];
            complete += usize::from(
                since_due.count == ledger.delivered() && since_due.max_ns > verdict.deadline_ns,
            );
            late += ledger.late;
            disturbed += ledger.disturbed;
            all += ledger.scheduled;
        }
        let percent = |count: u64| 100.0 * count as f64 / all as f64;
        rows.push(Row {
            what: format!("{what}, in 2 % of the messages"),
            found: format!(
                "missed for `{}` in {caught} of {TRIALS}; raw figures whole in {complete}; {:.1} % late, \
                 of which {:.1} % left alone",
                cause.name(),
                percent(late),
                percent(late - disturbed)
            ),
            target: "every trial",
            met: caught == TRIALS && complete == TRIALS,
        });
    }
    Ok(rows)
}

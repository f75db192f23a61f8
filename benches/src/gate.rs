//! How often the gate is wrong: against the same build, and against one that is 8 % slower.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use triptime_measure::median;
use triptime_results::{Folder, Gate, Ruling, Stored};

use crate::harness::{Row, product};

const RIG: &str = "triptime-rig";

pub(crate) fn rows() -> Result<Vec<Row>> {
    let (mut same, mut slower) = (Vec::new(), Vec::new());
    // The planted rises as they were measured, on an idle host and beside the hog.
    let mut rises = [Vec::new(), Vec::new()];
    for trial in 0..120 {
        let (has_hog, is_planted) = (trial / 6 % 2 == 1, trial % 6 == 5);
        // Only one of the two cells is slower, each in turn.
        let place = trial / 12 % 2;
        let planted = is_planted.then_some(["goose", "r-goose"][place]);
        let gate = beside_hog(has_hog, || compare(planted))?;
        let p50 = gate.cells[place].figures.iter().find(|figure| figure.name == "p50");
        let rise = p50.and_then(|figure| figure.change);
        eprintln!(
            "trial {trial}: slower {planted:?}, hog {has_hog}: {:?} in {:.0} s, p50 {rise:+.3?}",
            gate.verdict, gate.seconds
        );
        rises[usize::from(has_hog)].extend(rise.filter(|_| is_planted));
        if is_planted { &mut slower } else { &mut same }.push((has_hog, gate.verdict));
    }
    let [idle, busy] = rises.map(|mut rises| 100.0 * median(&mut rises).unwrap_or(0.0));
    let count =
        |of: &[(bool, Ruling)], verdict| of.iter().filter(|ruling| ruling.1 == verdict).count();
    let row = |what: &str,
               of: &[(bool, Ruling)],
               verdict,
               target,
               wanted: std::ops::RangeInclusive<usize>| {
        let (all, with_hog) =
            (count(of, verdict), of.iter().filter(|&&ruling| ruling == (true, verdict)).count());
        let found =
            format!("{all} of {}; {with_hog} of the {} beside a hog", of.len(), of.len() / 2);
        Row { what: what.into(), found, target, met: wanted.contains(&all) }
    };
    Ok(vec![
        row("A build against itself, regressions", &same, Ruling::Regression, "none", 0..=0),
        row("A build against itself, passes", &same, Ruling::Pass, "at least 90", 90..=100),
        row("A planted 8 %, caught", &slower, Ruling::Regression, "at least 19", 19..=20),
        // A larger rise than was meant would be easier to catch.
        Row {
            what: "A planted 8 %, as measured".into(),
            found: format!("{idle:.1} % on an idle host, and {busy:.1} % beside a hog"),
            target: "7 to 9 %",
            met: [idle, busy].iter().all(|rise| (7.0..=9.0).contains(rise)),
        },
    ])
}

/// The hog is one thread that never sleeps, on whichever core the kernel gives it.
fn beside_hog<T>(has_hog: bool, work: impl FnOnce() -> T) -> T {
    let is_running = AtomicBool::new(has_hog);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while is_running.load(Ordering::Relaxed) {
                std::hint::spin_loop()
            }
        });
        let done = work();
        is_running.store(false, Ordering::Relaxed);
        done
    })
}

fn compare(slower: Option<&str>) -> Result<Gate> {
    let (scratch, mut gate) = (tempfile::tempdir()?, product(RIG)?);
    let (out, candidate) = (scratch.path().join("out"), scratch.path().join("candidate"));
    let overrides =
        slower.map(|transport| format!("{transport} plant_share=8%")).unwrap_or_default();
    fs::write(
        &candidate,
        format!("#!/bin/sh\nTRIPTIME_RIG_OVERRIDES='{overrides}' exec \"$RIG\" \"$@\"\n"),
    )?;
    fs::set_permissions(&candidate, PermissionsExt::from_mode(0o755))?;
    gate.env("RIG", product(RIG)?.get_program())
        .arg("gate")
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("gate.toml"));
    gate.arg("--candidate").arg(candidate).arg("--out").arg(&out);
    gate.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    let Stored::Gate(gate) = Folder::open_any(&out)?.1 else { bail!("no gate was stored") };
    Ok(*gate)
}

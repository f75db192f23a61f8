//! Two builds against each other, by the method in `docs/gate.md`.
//!
//! | Module | Job |
//! |---|---|
//! | `builds` | What follows from a debug build on either side |
//! | `sides` | Runs a test's cells on both builds, restart after restart |
//! | `sample` | What one restart found of one cell |
//! | `case` | One cell's figures, until each is decided |

mod builds;
mod case;
mod sample;
mod sides;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context as _, Result};
use triptime_measure::RISK;
use triptime_plugin::Registry;
use triptime_results::{Artefact, Build, FORMAT, Gate, Ruling};
use triptime_scenario::{Plan, Test};

use self::builds::DebugBuilds;
use self::case::Case;
use self::sides::{NAMES, Sides, first_look};
use crate::Options;
use crate::context::Context;
use crate::launch::Program;
use crate::progress::Progress;

/// The code on one side of a gate.
#[derive(Clone, Debug)]
pub struct Contender {
    program: Program,
    build: Build,
}

impl Contender {
    /// The daemons of `binary`, or else of this one. With `library`, the variable that names a
    /// foreign stack's file is set for them to that file.
    pub fn new(binary: Option<&Path>, library: Option<(&str, &Path)>) -> Result<Self> {
        let (path, binary) = artefact(binary.unwrap_or(&Program::own()?.path))?;
        let mut contender = Self {
            program: Program { path, environment: Vec::new() },
            build: Build { binary, library: None, loaded: Default::default() },
        };
        if let Some((variable, file)) = library {
            let (path, library) = artefact(file)?;
            contender.program.environment.push((variable.into(), path));
            contender.build.library = Some(library);
        }
        Ok(contender)
    }
}

fn artefact(file: &Path) -> Result<(PathBuf, Artefact)> {
    let context = || format!("cannot read {}", file.display());
    anyhow::ensure!(
        fs::metadata(file).with_context(context)?.is_file(),
        "{} is not a file",
        file.display()
    );
    let digest =
        ring::digest::digest(&ring::digest::SHA256, &fs::read(file).with_context(context)?);
    let path = std::path::absolute(file)?;
    let artefact = Artefact { path: path.display().to_string(), sha256: hex::encode(digest) };
    Ok((path, artefact))
}

/// Gates the second of `contenders` against the first. Needs a single-threaded runtime.
pub async fn gate(
    plan: &Plan,
    registry: Registry,
    contenders: [Contender; 2],
    options: &Options,
) -> Result<Gate> {
    let expected: Vec<Duration> = plan.tests.iter().map(first_look).collect::<Result<_>>()?;
    let (context, began) =
        (Context::new(registry, options, None, expected.iter().sum())?, Instant::now());
    let (started, host) = (SystemTime::now(), triptime_daemon::host(registry)?);
    let programs = contenders.clone().map(|contender| contender.program);
    let mut builds = contenders.map(|contender| contender.build);
    let (mut errors, mut notes) = (Vec::new(), notes(plan, &builds));
    match greet(&programs).await {
        Ok(debug_builds) => {
            errors.extend(debug_builds.obstacle().map(String::from));
            notes.extend(debug_builds.note().map(String::from));
        }
        Err(failures) => errors.extend(failures),
    }
    errors.extend(obstacles(plan, &programs));

    let cells =
        plan.tests.iter().flat_map(|test| &test.cells).filter(|cell| cell.unsupported.is_none());
    let risk = RISK / cells.map(|cell| cell.subscribers.len()).sum::<usize>() as f64;
    let mut cases: Vec<_> = plan.tests.iter().map(Case::all_of).collect();
    let tests = plan.tests.iter().zip(&mut cases).zip(expected);
    for ((test, cases), expected) in
        tests.take_while(|_| errors.is_empty() && !context.interrupt.is_set())
    {
        context.progress.begin_test(&test.name, expected);
        let mut sides = Sides::admit(&context, test, programs.clone()).await?;
        notes.extend(
            sides
                .share_cores()
                .then(|| format!("Another run was on the same cores during {}.", test.name)),
        );
        let judged = judge(&mut sides, test, cases, risk, &context.progress).await;
        for (build, loaded) in builds.iter_mut().zip(sides.finish().await) {
            build.loaded.extend(loaded);
        }
        judged?;
    }

    if context.interrupt.is_set() {
        errors.push("it was interrupted".into());
    } else if errors.is_empty() {
        errors.extend(NAMES.iter().zip(&builds).filter_map(|(name, build)| {
            let unused =
                build.library.as_ref().filter(|library| !build.loaded.contains(&library.sha256))?;
            Some(format!("no variant loaded the {name}'s library, {}", unused.path))
        }));
    }
    let [baseline, candidate] = builds;
    let mut gate = Gate {
        format: FORMAT,
        triptime: env!("CARGO_PKG_VERSION").into(),
        name: plan.name.clone(),
        started: humantime::format_rfc3339_seconds(started).to_string(),
        seconds: began.elapsed().as_secs_f64(),
        seed: context.seed,
        verdict: Ruling::Error,
        errors,
        notes,
        host,
        baseline,
        candidate,
        cells: cases.into_iter().flatten().flatten().map(Case::finish).collect(),
    };
    gate.conclude();
    gate.notes.extend(note_on_a_busy_host(&gate));
    gate.notes.extend((gate.verdict == Ruling::Inconclusive).then(|| {
        "For a verdict, raise `messages` or the gate's `restarts`. Where other jobs keep every core busy, set `wait = \"block\"`.".into()
    }));
    Ok(gate)
}

/// Measures on until every case is decided. They are by cell and subscriber.
async fn judge(
    sides: &mut Sides<'_>,
    test: &Test,
    cases: &mut [Vec<Case>],
    risk: f64,
    progress: &Progress,
) -> Result<()> {
    for (index, cases) in cases.iter_mut().enumerate() {
        cases.iter_mut().for_each(|case| case.open(sides.cell(index), &test.gating, risk));
    }
    for restart in 1usize.. {
        for (index, cases) in cases.iter_mut().enumerate() {
            for (subscriber, case) in cases.iter_mut().enumerate() {
                case.drop_out(sides.trouble(index, subscriber));
            }
        }
        let open: Vec<_> =
            (0..cases.len()).filter(|&index| cases[index].iter().any(Case::is_open)).collect();
        if open.is_empty() {
            break;
        }
        if restart > 1 && (restart - 1).is_multiple_of(test.gating.restarts) {
            progress.note(&format!(
                "measuring further after {} restarts; variants that are still undecided: {}",
                restart - 1,
                open.len()
            ));
        }
        let Some(samples) = sides.restart(&open, restart).await? else { break };
        for (&index, samples) in open.iter().zip(samples) {
            for (subscriber, (case, sample)) in cases[index].iter_mut().zip(samples).enumerate() {
                if sides.trouble(index, subscriber).is_none() {
                    case.add(&sample);
                }
            }
        }
    }
    Ok(())
}

/// Asks each side's daemon what it is. The error has a line for each side that cannot be driven.
async fn greet(programs: &[Program; 2]) -> Result<DebugBuilds, Vec<String>> {
    let (mut is_debug, mut failures) = (Vec::new(), Vec::new());
    for (name, program) in NAMES.iter().zip(programs) {
        match program.greet().await {
            Ok(about) => is_debug.push(about.host.debug_build),
            Err(why) => failures
                .push(format!("the {name}, {}, cannot be driven: {why:#}", program.path.display())),
        }
    }
    match is_debug[..] {
        [baseline, candidate] => Ok(DebugBuilds { baseline, candidate }),
        _ => Err(failures),
    }
}

/// Why this scenario cannot be gated.
fn obstacles(plan: &Plan, programs: &[Program; 2]) -> Vec<String> {
    let mut found = Vec::from_iter(plan.hosts().first().map(|host| {
        format!("a gate starts its own daemons, and this scenario names the host {}", host.name)
    }));
    let mut cells = plan.tests.iter().flat_map(|test| &test.cells);
    if !programs[1].environment.is_empty() && !cells.any(|cell| cell.plan.has_library()) {
        found.push(
            "no variant of this scenario would load the libraries; give one a `stack`".into(),
        );
    }
    found
}

/// An idle host holds a few messages up too, and they would not move a median.
fn note_on_a_busy_host(gate: &Gate) -> Option<String> {
    const WORTH_A_NOTE: f64 = 0.1;
    let figures = gate.cells.iter().flat_map(|cell| &cell.figures);
    let most = figures.map(|figure| figure.left_out).fold(0.0, f64::max);
    (most >= WORTH_A_NOTE).then(|| {
        format!(
            "The host was busy, and held up as many as {:.0} % of a variant's messages. p50 is the median of the other messages.",
            100.0 * most
        )
    })
}

fn notes(plan: &Plan, builds: &[Build; 2]) -> Vec<String> {
    let [baseline, candidate] = builds
        .each_ref()
        .map(|build| (&build.binary.sha256, build.library.as_ref().map(|library| &library.sha256)));
    let has_limits =
        plan.tests.iter().flat_map(|test| &test.cells).any(|cell| !cell.require.is_empty());
    let all = [
        (
            baseline == candidate,
            "Both sides are the same build, so this shows only the host's noise.",
        ),
        (has_limits, "`require` was not judged: that takes `triptime run`."),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect()
}

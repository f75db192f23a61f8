use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::peers;
use crate::shell::{cargo, command, output, root, run};

const TESTS: &str = "test --workspace --locked --no-fail-fast";
const THREADS: &str = "RUST_TEST_THREADS";
/// These mostly sleep, or have a kernel of their own. The others take turns on the cores, so they
/// would only wait for each other.
const SLEEPERS: [&str; 7] = [
    "control_centre::",
    "group_keys::",
    "mobile::",
    "lan::",
    "stacks::",
    "tunnels::strongswan",
    "user_mode_linux::",
];
const SLEEPERS_AT_ONCE: &str = "5";
/// These need the host to keep a pace. Even an idle-priority program keeps a core that a publisher
/// offers for milliseconds, so they run first, one by one, with nothing beside them.
const ALONE: &str = "alone::";

/// The tests of the built binary that need no namespace and no peer.
const OFFLINE: [&str; 3] = ["offline::", "limits::", "spellings::"];

/// Runs everything that needs no namespace and no peer.
fn fast() -> Result<()> {
    // Building all of them at once keeps the features of the full run, and so its artefacts.
    let built = output(&mut cargo(
        "test --workspace --locked --no-run --message-format json-render-diagnostics",
    ))?;
    let mut outcome = Ok(());
    for line in built.lines() {
        let artefact: Value = serde_json::from_str(line)?;
        let (Some(binary), Some(manifest)) =
            (artefact["executable"].as_str(), artefact["manifest_path"].as_str())
        else {
            continue;
        };
        let package = Path::new(manifest).parent().context("a manifest has no folder")?;
        let drives_a_binary =
            artefact["target"]["kind"][0] == "test" && package.starts_with(root().join("bins"));
        if artefact["profile"]["test"] == true {
            let mut tests = command(binary, "--quiet");
            tests.current_dir(package).env("TRIPTIME_FAST", "1").env_remove("CI");
            outcome = outcome.and(run(tests.args(OFFLINE.iter().filter(|_| drives_a_binary))));
        }
    }
    outcome
}

/// With a filter, only the matching tests run.
pub(crate) fn test(filter: &[OsString]) -> Result<()> {
    if filter == ["--fast"] {
        return fast();
    }
    let mut build = cargo("test --workspace --locked --no-run").spawn()?;
    let python = peers::install();
    ensure!(build.wait()?.success(), "the tests do not build");
    let python = python?;
    if !filter.is_empty() {
        return run(tests(&python)?.args(filter));
    }
    run(&mut cargo("fmt --all --check"))?;
    run(&mut command(
        "shellcheck",
        ".cargo/configure-openssl .ci/run benches/device.sh deploy/debian/postinst deploy/debian/prerm",
    ))?;
    run(&mut command(&python, "-m ruff check --no-cache tests"))?;
    run(&mut command(&python, "-m ruff format --no-cache --check tests"))?;

    let mut outcome = run(tests(&python)?.args(["--tests", ALONE]).env(THREADS, "1"));

    let (mut sleepers, mut clippy) = (tests(&python)?, command("chrt", "--idle 0"));
    sleepers.args(["--test", "cli", "--test", "tunnels", "--"]).args(SLEEPERS);
    if std::env::var_os(THREADS).is_none() {
        sleepers.env(THREADS, SLEEPERS_AT_ONCE);
    }
    // It gets only the time that the tests leave.
    clippy
        .arg(env!("CARGO"))
        .args("clippy --workspace --all-targets --locked -- --deny warnings".split(' '));
    let beside =
        thread::spawn(move || [sleepers, clippy].map(|mut command| (command.output(), command)));
    let skipped = SLEEPERS.iter().chain(&[ALONE]).flat_map(|name| ["--skip", name]);
    outcome = outcome.and(run(tests(&python)?.arg("--").args(skipped)));
    for (output, command) in beside.join().expect("it does not panic") {
        let output = output?;
        std::io::stderr().write_all(&[output.stderr, output.stdout].concat())?;
        if !output.status.success() {
            outcome = outcome.and(Err(anyhow::anyhow!("{:?} failed", command.get_args())));
        }
    }
    outcome
}

fn tests(python: &Path) -> Result<Command> {
    let mut tests = cargo(TESTS);
    tests.env("TRIPTIME_PYTHON", python);
    if let Some(corpus) = std::env::var_os("TRIPTIME_CORPUS") {
        tests.env("TRIPTIME_CORPUS", std::path::absolute(corpus)?);
    }
    if peers::IS_X86_64 {
        tests.env(peers::LIBRARY_VARIABLE, peers::libiec61850()?);
    }
    if std::env::var_os(THREADS).is_none() {
        tests.env(THREADS, thread::available_parallelism()?.get().clamp(3, 8).to_string());
    }
    Ok(tests)
}

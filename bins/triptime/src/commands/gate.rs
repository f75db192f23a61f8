use std::path::PathBuf;
use std::process::ExitCode;

use triptime_peer::PATH_VARIABLE;
use triptime_plugin::Registry;
use triptime_results::{Folder, Gate};
use triptime_runner::{Contender, Ending, Options};

use super::report::write_here_or_elsewhere;
use crate::arguments;
use crate::failure::Failure;
use crate::job::Job;
use crate::process::{block_on, print, print_whole};

pub(crate) fn gate(arguments: arguments::Gate, registry: Registry) -> Result<ExitCode, Failure> {
    let arguments::Gate {
        scenario,
        baseline,
        candidate,
        baseline_lib,
        candidate_lib,
        out,
        only,
        seed,
    } = arguments;
    let mut job = Job::plan(&scenario, only.as_deref(), registry)?;
    job.plan.fit_for_gate();
    let contender = |binary: Option<PathBuf>, library: Option<PathBuf>| {
        let library = library.as_deref().map(|file| (PATH_VARIABLE, file));
        Contender::new(binary.as_deref(), library).map_err(Failure::input)
    };
    let contenders = [contender(baseline, baseline_lib)?, contender(candidate, candidate_lib)?];
    let folder = job.claim_folder(out.as_deref())?;

    let options = Options { only, seed, ..Options::default() };
    let gate = block_on(triptime_runner::gate(&job.plan, registry, contenders, &options))?;
    present(&folder, &gate, |folder| folder.save_gate(&gate))?;
    Ok(ExitCode::from(Ending::from(gate.verdict) as u8))
}

/// Prints the table, and writes the files for CI beside whatever `save` writes.
pub(super) fn present(
    folder: &Folder,
    gate: &Gate,
    save: impl Fn(&Folder) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    print(&triptime_report::gate_summary(gate));
    let (folder, ()) = write_here_or_elsewhere(folder, |folder| {
        save(folder)?;
        triptime_report::write_for_ci(folder, gate)
    })?;
    print_whole(&format!("\nThe files are in the folder: {}", folder.path().display()));
    Ok(())
}

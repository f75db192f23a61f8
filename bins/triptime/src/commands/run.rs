use std::process::ExitCode;

use triptime_plugin::Registry;
use triptime_report::Detail;
use triptime_results::Folder;
use triptime_runner::{Ending, Finished, Options};

use super::report::present;
use crate::arguments::Run;
use crate::failure::Failure;
use crate::job::Job;
use crate::process::block_on;

pub(crate) fn run(arguments: Run, registry: Registry) -> Result<ExitCode, Failure> {
    let Run { scenario, out, quick, only, capture, export_keys, seed, output } = arguments;
    let mut job = Job::plan(&scenario, only.as_deref(), registry)?;
    if quick {
        job.plan.shorten();
    }
    let folder = job.claim_folder(out.as_deref())?;
    let options = Options { quick, only, capture, export_keys, seed };
    let finished = block_on(triptime_runner::run(&job.plan, registry, &folder, &options))?;
    Ok(conclude(&folder, finished, output.detail()))
}

/// Prints the tables, writes the page, and gives the exit code.
pub(super) fn conclude(
    folder: &Folder,
    Finished { run, unwritten }: Finished,
    detail: Detail,
) -> ExitCode {
    let presented = present(folder, &run, detail, |folder| folder.save(&run));
    let Some(why) = presented.err().or(unwritten) else {
        return ExitCode::from(Ending::of(&run) as u8);
    };
    let code = Failure::Other(why).report();
    // A limit that has failed goes before something that could not be done.
    if Ending::of(&run) == Ending::LimitFailed { (Ending::LimitFailed as u8).into() } else { code }
}

use std::path::Path;
use std::process::ExitCode;

use anyhow::anyhow;
use triptime_results::Folder;
use triptime_runner::{Ending, Options};
use triptime_transport::Registry;

use super::report::present;
use crate::arguments::Run;
use crate::failure::Failure;
use crate::{block_on, bundled};

pub(crate) fn run(arguments: Run, registry: Registry) -> Result<ExitCode, Failure> {
    let Run { scenario, out, quick, only, capture, export_keys, seed } = arguments;
    let source = bundled::find(&scenario)?;
    let mut plan = source.plan(registry)?;
    if let Some(text) = &only {
        plan.keep_only(text);
        if plan.tests.is_empty() {
            return Err(Failure::Input(anyhow!(
                "no cell matches --only {text:?}; `triptime check` lists the cells"
            )));
        }
    }
    if quick {
        plan.shorten();
    }

    let folder = match out {
        Some(path) => Folder::create(&path, &source.text),
        None => Folder::create_under(Path::new("results"), &source.stem(), &source.text),
    };
    let folder = folder.map_err(Failure::Input)?;
    let options = Options { quick, only, capture, export_keys, seed };
    let run = block_on(triptime_runner::run(&plan, registry, &folder, &options))?;
    present(&folder, &run)?;
    Ok(ExitCode::from(Ending::of(&run) as u8))
}

use std::path::Path;

use triptime_results::soak::{Column, Soak};
use triptime_results::{Folder, Run, Stored};
use triptime_runner::Ending;
use triptime_transport::Registry;

use crate::failure::Failure;
use crate::process::print;

pub(crate) fn report(dir: &Path, registry: Registry) -> Result<(), Failure> {
    let (folder, stored) = Folder::open_any(dir).map_err(Failure::Input)?;
    match stored {
        Stored::Run(run) => present(&folder, &run, &[])?,
        Stored::Soak(soak) => drop(present_soak(&folder, &soak, registry)?),
        Stored::Gate(gate) => super::gate::present(&folder, &gate)?,
    }
    Ok(())
}

/// Prints the tables and writes the page.
pub(super) fn present(folder: &Folder, run: &Run, columns: &[Vec<Column>]) -> anyhow::Result<()> {
    print(&triptime_report::summary(run));
    triptime_report::write_html(folder, run, columns)?;
    print(&format!("\nReport: {}", folder.path().join("report.html").display()));
    Ok(())
}

/// Sums up the logs, prints the tables and writes the page.
pub(super) fn present_soak(
    folder: &Folder,
    soak: &Soak,
    registry: Registry,
) -> anyhow::Result<Ending> {
    let (run, columns) = triptime_runner::conclude(folder, soak, registry)?;
    present(folder, &run, &columns)?;
    Ok(Ending::of(&run))
}

use std::path::Path;

use anyhow::Result;
use triptime_plugin::Registry;
use triptime_report::Detail;
use triptime_results::soak::Soak;
use triptime_results::{Folder, Run, Stored};
use triptime_runner::Ending;

use crate::failure::Failure;
use crate::process::{print, print_whole};

pub(crate) fn report(dir: &Path, detail: Detail, registry: Registry) -> Result<(), Failure> {
    let (folder, stored) = Folder::open_any(dir).map_err(Failure::input)?;
    match stored {
        Stored::Run(run) => present(&folder, &run, detail, |_| Ok(()))?,
        Stored::Soak(soak) => drop(present_soak(&folder, &soak, detail, registry)?),
        Stored::Gate(gate) => super::gate::present(&folder, &gate, |_| Ok(()))?,
    }
    Ok(())
}

/// Prints the tables, and writes the page beside whatever `save` writes.
pub(super) fn present(
    folder: &Folder,
    run: &Run,
    detail: Detail,
    save: impl Fn(&Folder) -> Result<()>,
) -> Result<()> {
    print(&triptime_report::summary(run, detail));
    let (folder, ()) = write_here_or_elsewhere(folder, |folder| {
        save(folder)?;
        triptime_report::write_html(folder, run, &[])
    })?;
    print_page(&folder);
    Ok(())
}

/// Sums up the logs, prints the tables and writes the page.
pub(super) fn present_soak(
    folder: &Folder,
    soak: &Soak,
    detail: Detail,
    registry: Registry,
) -> Result<Ending> {
    let (folder, run) = write_here_or_elsewhere(folder, |folder| {
        let (run, columns) = triptime_runner::conclude(folder, soak, registry)?;
        triptime_report::write_html(folder, &run, &columns).map(|()| run)
    })?;
    print(&triptime_report::summary(&run, detail));
    print_page(&folder);
    Ok(Ending::of(&run))
}

/// Lets `write` make its files in `folder`. If that is read-only or its disk is full, they go into a
/// temporary one. Returns the folder that has them.
pub(super) fn write_here_or_elsewhere<T>(
    folder: &Folder,
    write: impl Fn(&Folder) -> Result<T>,
) -> Result<(Folder, T)> {
    let why = match write(folder) {
        Ok(written) => return Ok((folder.clone(), written)),
        Err(why) => why,
    };
    let Ok(stand_in) = folder.stand_in() else { return Err(why) };
    let Ok(written) = write(&stand_in) else {
        std::fs::remove_dir_all(stand_in.path()).ok();
        return Err(why);
    };
    tracing::warn!("{why:#}; the files are in {} instead", stand_in.path().display());
    Ok((stand_in, written))
}

fn print_page(folder: &Folder) {
    print_whole(&format!("\nReport: {}", folder.path().join("report.html").display()));
}

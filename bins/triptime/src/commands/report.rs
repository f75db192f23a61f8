use std::path::Path;

use triptime_results::{Folder, Run};

use crate::failure::Failure;
use crate::print;

pub(crate) fn report(dir: &Path) -> Result<(), Failure> {
    let (folder, run) = Folder::open(dir).map_err(Failure::Input)?;
    Ok(present(&folder, &run)?)
}

/// Prints the tables and writes the page.
pub(super) fn present(folder: &Folder, run: &Run) -> anyhow::Result<()> {
    print(&triptime_report::summary(run));
    triptime_report::write_html(folder, run)?;
    print(&format!("\nReport: {}", folder.path().join("report.html").display()));
    Ok(())
}

//! `triptime compare`: stored runs side by side, in the terminal and on a page.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use triptime_report::Comparison;
use triptime_results::Folder;

use crate::failure::Failure;
use crate::process::{print, print_whole};

pub(crate) fn compare(dirs: &[PathBuf], out: Option<&Path>) -> Result<(), Failure> {
    let open = |dir: &PathBuf| Ok((dir.display().to_string(), Folder::open(dir)?.1));
    let runs = dirs.iter().map(open).collect::<Result<Vec<_>>>().map_err(Failure::input)?;
    let (mut file, path) = match out {
        Some(path) => (create(path).map_err(Failure::input)?, path.to_owned()),
        // The current folder may be read-only.
        None => {
            new_page_in(Path::new("results")).or_else(|_| new_page_in(&std::env::temp_dir()))?
        }
    };
    let comparison = Comparison::new(&runs)?;
    print(&comparison.text());
    file.write_all(comparison.page()?.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))?;
    print_whole(&format!("\nPage: {}", path.display()));
    Ok(())
}

/// Creates the first of `comparison-1.html`, `comparison-2.html` and so on that does not exist yet.
fn new_page_in(folder: &Path) -> Result<(File, PathBuf)> {
    fs::create_dir_all(folder)?;
    let mut paths = (1..).map(|number| folder.join(format!("comparison-{number}.html")));
    let path = paths.find(|path| path.symlink_metadata().is_err()).unwrap_or_default();
    Ok((create(&path)?, path))
}

fn create(path: &Path) -> Result<File> {
    File::create_new(path).with_context(|| format!("cannot write {}", path.display()))
}

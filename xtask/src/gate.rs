//! Builds a commit and the working tree alike, and gates the second against the first.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::shell::{build, command, output, root, run, target};

const VERSION_LINE: &str = "pub const VERSION: u32 = ";

pub(crate) fn gate(arguments: &[OsString]) -> Result<()> {
    let (mut against, mut is_dev, mut or_itself, mut passed_on) = (None, false, false, Vec::new());
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match argument.to_str().unwrap_or_default() {
            "--against" => against = arguments.next().and_then(|revision| revision.to_str()),
            "--dev" => is_dev = true,
            "--or-itself" => or_itself = true,
            word if word.starts_with("--against=") => against = word.strip_prefix("--against="),
            _ => passed_on.push(argument),
        }
    }
    let against = against.context("name the baseline with --against REV")?;
    let commit = output(
        command("git", "rev-parse --verify --quiet --end-of-options")
            .arg(format!("{against}^{{commit}}")),
    )
    .with_context(|| format!("{against} is no commit here; a shallow clone must fetch it first"))?;
    let (theirs, ours) = (api_version(Some(&commit))?, api_version(None)?);
    let mismatch = format!(
        "{against} speaks version {theirs} of the control API, and the working tree {ours}"
    );
    if theirs != ours && !or_itself {
        bail!("{mismatch}, so they cannot be compared");
    }

    let builder = Builder::new(is_dev)?;
    let candidate = builder.build(root(), "--locked", "candidate")?;
    let baseline = if has_same_product(&commit) {
        eprintln!("The product's sources are those of {against}, so both sides are one build.");
        candidate.clone()
    } else if theirs == ours {
        let built = builder.build(&builder.export(&commit)?, "", &commit[..12]);
        // The usual place must not be left holding the baseline.
        builder.build(root(), "--locked", "candidate")?;
        built?
    } else {
        eprintln!("NOT GATED: {mismatch}. The build is compared with itself; move the pin.");
        candidate.clone()
    };
    let mut gate = command(candidate, "gate --baseline");
    Err(gate.arg(baseline).args(passed_on).current_dir(std::env::current_dir()?).exec())
        .context("cannot start the gate")
}

/// Whether nothing that goes into the binary differs between a commit and the working tree.
fn has_same_product(commit: &str) -> bool {
    let mut changes = command("git", &format!("diff --name-only {commit} -- ."));
    changes.args([":!*.md", ":!.ci", ":!docs", ":!tests", ":!*/tests/*", ":!benches", ":!xtask"]);
    output(&mut changes).is_ok_and(|names| names.is_empty())
}

/// The version of the control API in a commit, or else in the working tree.
fn api_version(commit: Option<&str>) -> Result<u32> {
    let mut search = command("git", "grep -h --fixed-strings");
    search.arg(VERSION_LINE).args(commit).args(["--", "*/control/src/lib.rs"]);
    let line = output(&mut search).context("the control API states no version")?;
    Ok(line.trim_start_matches(VERSION_LINE).trim_end_matches(';').parse()?)
}

/// Both builds share one target folder, and so their dependencies.
struct Builder {
    folder: PathBuf,
    is_dev: bool,
}

impl Builder {
    fn new(is_dev: bool) -> Result<Self> {
        let folder = target()?.join("gate");
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, is_dev })
    }

    /// Returns a folder with the commit's files.
    fn export(&self, commit: &str) -> Result<PathBuf> {
        let tree = self.folder.join(commit);
        if !tree.exists() {
            let (draft, archive) = (tree.with_extension("draft"), tree.with_extension("tar"));
            fs::create_dir_all(&draft)?;
            run(command("git", &format!("archive {commit} --output")).arg(&archive))?;
            run(command("tar", "--extract --file").arg(&archive).current_dir(&draft))?;
            // Cargo tells a workspace's crates apart by name and version, not by folder. With the
            // same version it would take one tree's objects for the other's.
            let manifest = fs::read_to_string(draft.join("Cargo.toml"))?;
            let line = manifest
                .lines()
                .find(|line| line.starts_with("version = "))
                .context("no version")?;
            let marked = format!("{}+{}\"", line.trim_end_matches('"'), &commit[..12]);
            fs::write(draft.join("Cargo.toml"), manifest.replacen(line, &marked, 1))?;
            fs::remove_file(archive)?;
            fs::rename(draft, &tree)?;
        }
        Ok(tree)
    }

    /// Returns a copy of the binary that the next build will not replace.
    fn build(&self, tree: &Path, flags: &str, name: &str) -> Result<PathBuf> {
        let copy = self.folder.join(format!("triptime-{name}"));
        fs::copy(build(tree, self.is_dev, flags)?, &copy)?;
        Ok(copy)
    }
}

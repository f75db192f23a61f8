//! Running other programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The repository's root.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the repository")
}

/// Where cargo builds.
pub(crate) fn target() -> Result<PathBuf> {
    Ok(std::env::var_os("CARGO_TARGET_DIR")
        .map_or(Ok(root().join("target")), std::path::absolute)?)
}

/// Builds the product in `tree`, and returns the binary. With `is_dev` it is built as the tests
/// build it, which takes no time after them.
pub(crate) fn build(tree: &Path, is_dev: bool, flags: &str) -> Result<PathBuf> {
    let (which, profile) = match is_dev {
        // Asking for examples, though there are none, gives dependencies the tests' features.
        true => ("--workspace --bin triptime --examples", "debug"),
        false => ("--release --package triptime", "release"),
    };
    run(cargo(&format!("build {which} {flags} --target-dir")).arg(target()?).current_dir(tree))?;
    Ok(target()?.join(profile).join("triptime"))
}

/// `program` with the space-separated `arguments`, in the repository's root.
pub(crate) fn command(program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).current_dir(root());
    // `cargo run` describes xtask's own package in these. Build scripts that watch them, as ring's
    // does, would run again on every change between a task and plain cargo.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            command.env_remove(name);
        }
    }
    command
}

pub(crate) fn cargo(arguments: &str) -> Command {
    command(env!("CARGO"), arguments)
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let shown = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
    eprintln!("$ {shown}");
    let status = command.status().with_context(|| format!("cannot start {shown}"))?;
    ensure!(status.success(), "{shown} failed");
    Ok(())
}

/// What `command` prints, without the last line's end. It must succeed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{} failed", command.get_program().display());
    Ok(String::from_utf8(output.stdout)?.trim_end().into())
}

/// Whether `command` starts and succeeds. It prints nothing.
pub(crate) fn works(mut command: Command) -> bool {
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}

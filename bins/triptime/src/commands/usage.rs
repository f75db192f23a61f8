//! The command line's description of itself, for shells and for `man`.

use std::path::Path;

use anyhow::{Context, Result};
use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::arguments::Arguments;
use crate::process::print_whole;

pub(crate) fn completions(shell: Shell) {
    // clap would offer the hidden commands too.
    let all = Arguments::command();
    let shown = all.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()).cloned();
    let mut command =
        Command::new("triptime").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "triptime", &mut script);
    print_whole(&String::from_utf8_lossy(&script));
}

pub(crate) fn man_pages(folder: &Path) -> Result<()> {
    clap_mangen::generate_to(Arguments::command(), folder)
        .with_context(|| format!("cannot write into {}", folder.display()))
}

//! triptime's command line, for any list of plug-ins.

mod arguments;
mod bundled;
mod commands;
mod failure;
mod job;
mod logging;
mod plugins;
mod process;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use triptime_plugin::Registry;

use crate::arguments::{Arguments, Command};
use crate::commands::{
    calibrate, certs, check, compare, daemon, doctor, gate, init, inspect, key_server, list,
    predict, report, run, soak, usage,
};
use crate::failure::Failure;
pub use crate::plugins::REGISTRY;
use crate::process::{block_on, print_whole};

/// Carries out the process's arguments.
pub fn main(registry: Registry) -> ExitCode {
    let command = Arguments::parse().command;
    if !matches!(command, Command::Daemon { .. } | Command::KeyServer { .. }) {
        logging::begin(false);
    }
    let colour = std::io::stderr().is_terminal();
    miette::set_hook(Box::new(move |_| {
        Box::new(miette::MietteHandlerOpts::new().color(colour).wrap_lines(false).build())
    }))
    .ok();
    dispatch(command, registry).unwrap_or_else(Failure::report)
}

fn dispatch(command: Command, registry: Registry) -> Result<ExitCode, Failure> {
    match command {
        Command::Run(arguments) => return run::run(arguments, registry),
        Command::Predict(arguments) => return predict::predict(arguments, registry),
        Command::Gate(arguments) => return gate::gate(arguments, registry),
        Command::Compare { dirs, out } => compare::compare(&dirs, out.as_deref())?,
        Command::Soak(arguments) => return soak::soak(&arguments, registry),
        Command::Doctor { scenario } => return doctor::doctor(scenario.as_deref(), registry),
        Command::Check { scenario, json } => return check::check(&scenario, json, registry),
        Command::List { markdown } => list::list(markdown, registry)?,
        Command::Init { name, daemon: true, .. } => {
            init::init_daemon(name.as_deref()).map_err(Failure::input)?
        }
        Command::Init { name, from, daemon: false } => {
            init::init(name.as_deref(), from.as_deref(), registry).map_err(Failure::input)?
        }
        Command::Inspect { file, json, key } => {
            inspect::inspect(&file, json, &key).map_err(Failure::input)?
        }
        Command::Report { dir, output } => report::report(&dir, output.detail(), registry)?,
        Command::Calibrate(arguments) => calibrate::calibrate(&arguments, registry)?,
        Command::KeyServer { config } => key_server::key_server(&config)?,
        Command::TimeSchemes => triptime_calibration::serve_masked(registry)?,
        Command::Certs(arguments) => certs::certs(arguments).map_err(Failure::input)?,
        Command::Daemon { config } => daemon::daemon(config.as_deref(), registry)?,
        Command::Schema => print_whole(&format!("{:#}", triptime_scenario::schema(registry))),
        Command::Completions { shell } => usage::completions(shell),
        Command::ManPages { dir } => usage::man_pages(&dir)?,
        Command::LabHolder { namespaces } => triptime_lab::hold(namespaces),
        Command::LabInit => block_on(triptime_lab::init())?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The command line's grammar, to check a command against without running it.
pub fn grammar() -> clap::Command {
    Arguments::command()
}

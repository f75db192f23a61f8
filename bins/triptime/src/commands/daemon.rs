use std::path::Path;
use std::{panic, process};

use triptime_daemon::Config;
use triptime_live::Source;
use triptime_plugin::Registry;

use crate::failure::Failure;
use crate::logging;
use crate::process::{block_on, print_whole};

pub(crate) fn daemon(config: Option<&Path>, registry: Registry) -> Result<(), Failure> {
    let config = config.map(Config::load).transpose().map_err(Failure::input)?.unwrap_or_default();
    config
        .forward
        .as_ref()
        .map(|forward| forward.check(&config.allow, registry))
        .transpose()
        .map_err(Failure::input)?;
    let listen = config.listen;
    logging::begin(listen.is_some() || config.forward.is_some());
    let http = config.http().zip(config.state.clone());
    let http = http
        .map(|(address, state)| {
            triptime_live::serve(triptime_daemon::listen(address, "http")?, Source::Daemon(state))
        })
        .transpose()?;

    // A daemon without its measured thread is of no use, and its end tells the runner the cause.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(101);
    }));
    let listening = || {
        listen.inspect(
            |listen| tracing::info!(%listen, http = http.map(|address| address.to_string()), "listening"),
        );
        print_whole(triptime_lab::READY_LINE);
    };
    block_on(triptime_daemon::serve(config, registry, listening))?;
    listen.inspect(|_| tracing::info!("shut down"));
    Ok(())
}

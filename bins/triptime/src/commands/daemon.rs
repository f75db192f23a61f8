use std::path::Path;
use std::{fs, panic, process};

use anyhow::Context;
use triptime_daemon::Config;
use triptime_transport::Registry;

use crate::failure::Failure;
use crate::{block_on, print};

pub(crate) fn daemon(config: Option<&Path>, registry: Registry) -> Result<(), Failure> {
    let read = |path: &Path| {
        let config = fs::read_to_string(path)
            .map_err(Into::into)
            .and_then(|text| anyhow::Ok(toml::from_str(&text)?));
        config.with_context(|| format!("cannot read {}", path.display()))
    };
    let config: Option<Config> = config.map(read).transpose().map_err(Failure::Input)?;

    // A daemon without its measured thread is of no use, and its end tells the runner the cause.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(101);
    }));
    let listening = || print(triptime_lab::READY_LINE);
    Ok(block_on(triptime_daemon::serve(config.unwrap_or_default(), registry, listening))?)
}

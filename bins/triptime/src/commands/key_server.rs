//! `triptime key-server`.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use nix::sys::signal::{SigSet, Signal};
use triptime_daemon::Allowed;
use triptime_key_server::{Config, Standalone};
use triptime_sys::adapter;
use triptime_sys::allowance::Allowance;
use triptime_sys::clock::SystemClock;

use crate::failure::Failure;
use crate::logging;
use crate::process::print_whole;

/// Serves until SIGINT or SIGTERM.
pub(crate) fn key_server(path: &Path) -> Result<(), Failure> {
    logging::begin(true);
    let mut server = open(path)
        .with_context(|| format!("cannot use {}", path.display()))
        .map_err(Failure::input)?;
    Ok(serve(&mut server)?)
}

fn open(path: &Path) -> Result<Standalone> {
    let config = Config::<Allowed>::load(path).map_err(|why| anyhow!("{why}"))?;
    let (address, allow) =
        (config.address().map_err(|why| anyhow!("{why}"))?, config.allow.clone());
    let has_address = |interface: &&String| adapter::addresses(interface).contains(&address.ip());
    let interface = config.allow.interfaces.iter().find(has_address).with_context(|| {
        format!("no interface in `allow.interfaces` has the address {}", address.ip())
    })?;
    anyhow::ensure!(
        !allow.addresses.is_empty(),
        "`allow.addresses` must list the members' addresses or networks"
    );
    anyhow::ensure!(
        allow.rate >= 1.0,
        "`allow.rate` must give the frames a second that it may send"
    );
    if let Some(allowance) = Allowance::new(allow.rate) {
        allowance.bind_this_thread(adapter::mtu(interface)?);
    }
    let may_answer = move |address| allow.address(address).is_ok();
    let server =
        Standalone::open(&config, interface, may_answer).map_err(|why| anyhow!("{why}"))?;
    tracing::info!(listen = %address, "listening");
    Ok(server)
}

fn serve(server: &mut Standalone) -> Result<()> {
    let (clock, signals) =
        (SystemClock::new()?, SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]));
    signals.thread_block()?;
    let waker = clock.clone();
    let (stop, stopped) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        stop.send(signals.wait()).ok();
        waker.wake()
    });
    print_whole(triptime_lab::READY_LINE);
    while stopped.try_recv().is_err() {
        server.turn(&clock).map_err(|why| anyhow!("{why}"))?;
    }
    tracing::info!("shut down");
    Ok(())
}

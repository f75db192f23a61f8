//! The listening socket, and what all connections share.

use std::cell::RefCell;
use std::fs;
use std::rc::{Rc, Weak};

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::{LocalSet, spawn_local};
use triptime_control::Channel;
use triptime_transport::Registry;

use crate::Config;
use crate::session::Session;
use crate::worker::Worker;

pub(crate) struct Daemon {
    pub(crate) config: Config,
    pub(crate) registry: Registry,
    /// The connection that began it owns it.
    worker: RefCell<Weak<Worker>>,
}

impl Daemon {
    pub(crate) fn worker(&self) -> Option<Rc<Worker>> {
        self.worker.borrow().upgrade()
    }

    pub(crate) fn adopt(&self, worker: Worker) -> Result<Rc<Worker>> {
        ensure!(self.worker().is_none(), "this daemon is busy with another test");
        let worker = Rc::new(worker);
        self.worker.replace(Rc::downgrade(&worker));
        Ok(worker)
    }
}

/// Serves the control API until SIGINT or SIGTERM. Calls `listening` once callers can connect.
pub async fn serve(config: Config, registry: Registry, listening: impl FnOnce()) -> Result<()> {
    ensure!(
        config.isolated
            || (config.interfaces.is_empty()
                && config.addresses.is_none()
                && config.junction.is_none()),
        "a stray frame can open a breaker, so this version sends only on interfaces that its \
         configuration declares `isolated`"
    );
    triptime_sys::cpu::become_housekeeper()?;
    // Each open cell of a connected transport holds two descriptors.
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let socket = config.socket.clone();
    let listener = UnixListener::bind(&socket)
        .with_context(|| format!("listening on {}", socket.display()))?;
    let daemon = Rc::new(Daemon { config, registry, worker: RefCell::default() });
    listening();

    let accepting = async {
        loop {
            let (stream, _) = tokio::select! {
                accepted = listener.accept() => accepted?,
                _ = interrupt.recv() => return Ok(()),
                _ = terminate.recv() => return Ok(()),
            };
            let daemon = daemon.clone();
            spawn_local(async move {
                if let Err(why) = converse(daemon, stream).await {
                    tracing::warn!("dropped a caller: {why:#}");
                }
            });
        }
    };
    let served = LocalSet::new().run_until(accepting).await;
    fs::remove_file(&socket)?;
    served
}

async fn converse(daemon: Rc<Daemon>, stream: UnixStream) -> Result<()> {
    // The kernel vouches for this, whatever the umask made of the socket's mode.
    let caller = stream.peer_cred()?.uid();
    ensure!(caller == nix::unistd::geteuid().as_raw(), "user {caller} does not own this daemon");
    Session::new(daemon, Channel::greet(stream).await?).serve().await
}

//! The listening sockets.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::{OptionFuture, join_all};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{AccessFlags, access};
use tokio::net::{TcpListener, UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{sleep, timeout};
use triptime_control::{Caller, Channel, SILENCE, TlsIdentity};
use triptime_plugin::Registry;
use triptime_sys::allowance::Allowance;
use triptime_sys::tcp::{self, Presence};

use crate::daemon::Daemon;
use crate::jobs::Jobs;
use crate::lookout::Lookout;
use crate::permanent::PermanentElement;
use crate::session::Session;
use crate::timekeeping::Timekeeper;
use crate::{Config, Error, Result};

/// Callers that have not shown a certificate yet. More wait their turn.
const MOST_STRANGERS: usize = 256;

/// Serves the control API until SIGINT or SIGTERM, and then closes the logs of its soaks. Calls
/// `listening` once callers can connect.
pub async fn serve(config: Config, registry: Registry, listening: impl FnOnce()) -> Result<()> {
    triptime_sys::cpu::become_housekeeper()?;
    // Found now, and not when a soak is to begin.
    if let Some(state) = config.state.as_ref().filter(|_| config.listen.is_some()) {
        let usable = fs::create_dir_all(state).and_then(|()| Ok(access(state, AccessFlags::W_OK)?));
        usable.map_err(Error::during(format!(
            "cannot write to the `state` folder, {}",
            state.display()
        )))?;
    }
    // Each open cell of a connected transport holds two descriptors.
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let remote = config.listen.map(|address| listen(address, "listen")).transpose()?;
    let remote = remote.map(TcpListener::from_std).transpose()?.zip(config.tls_identity());
    let socket = config
        .socket
        .clone()
        .or((remote.is_none() && config.forward.is_none()).then(|| "triptime.sock".into()));
    let local = socket.as_deref().map(bind_unix).transpose()?;
    let timekeeper = Timekeeper::new(config.clock_bound)?;
    let (jobs, lookout) = (Jobs::default(), Lookout::default());
    let allowance = Allowance::new(config.allow.rate);
    let daemon = Rc::new(Daemon { config, registry, jobs, timekeeper, lookout, allowance });

    let serving = async {
        let permanent =
            daemon.config.forward.as_ref().map(|forward| PermanentElement::begin(&daemon, forward));
        let permanent = OptionFuture::from(permanent).await.transpose()?;
        listening();
        let accepting = [
            local.map(|listener| spawn_local(accept_locally(daemon.clone(), listener))),
            remote.map(|(listener, tls_identity)| {
                spawn_local(accept_remotely(daemon.clone(), listener, tls_identity))
            }),
        ];
        let end = async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                never = daemon.lookout.keep_watch(&daemon.jobs) => match never {},
            }
        };
        match permanent {
            Some(permanent) => permanent.until(end).await?,
            None => end.await,
        }
        accepting.into_iter().flatten().for_each(|task| task.abort());
        let all = daemon.jobs.all();
        let ends = all.iter().map(async |job| match job.stream.get() {
            Some(_) => job.cease("its daemon was shut down").await,
            None => job.worker.end().await,
        });
        timeout(SILENCE, join_all(ends)).await.ok();
        Ok::<_, Error>(())
    };
    LocalSet::new().run_until(serving).await?;
    Ok(socket.map_or(Ok(()), fs::remove_file)?)
}

/// Listens at the address that the configuration gives for `key`. At boot, the host may not have
/// that address yet.
pub fn listen(address: SocketAddr, key: &str) -> Result<std::net::TcpListener> {
    let (listener, presence) = tcp::listen(address).map_err(Error::during(format!(
        "cannot listen on {address}; `{key}` must be a free port"
    )))?;
    if presence == Presence::Awaited {
        tracing::warn!(%address, key, "this host does not have the address yet; the daemon answers there once it has");
    }
    Ok(listener)
}

fn bind_unix(socket: &Path) -> Result<UnixListener> {
    UnixListener::bind(socket).map_err(Error::during(format!("listening on {}", socket.display())))
}

async fn accept_locally(daemon: Rc<Daemon>, listener: UnixListener) {
    let greet = async |stream: UnixStream| {
        // The kernel vouches for this, whatever the umask made of the socket's mode.
        let caller = stream.peer_cred()?.uid();
        if caller != nix::unistd::geteuid().as_raw() {
            return Err(Error::Forbidden(format!("user {caller} does not own this daemon")));
        }
        Ok((Channel::greet(stream).await?, Caller::Runner))
    };
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                drop(spawn_local(converse(daemon.clone(), "this host".into(), greet(stream))))
            }
            Err(error) => wait_out(&error).await,
        }
    }
}

async fn accept_remotely(daemon: Rc<Daemon>, listener: TcpListener, tls_identity: TlsIdentity) {
    let (tls_identity, strangers) =
        (Rc::new(tls_identity), Arc::new(Semaphore::new(MOST_STRANGERS)));
    while let Ok(turn) = strangers.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, from)) => {
                let tls_identity = tls_identity.clone();
                spawn_local(converse(daemon.clone(), from.to_string(), async move {
                    let _until_it_is_known = turn;
                    Ok(timeout(SILENCE / 2, tls_identity.accept(stream))
                        .await
                        .map_err(|_| Error::Broken("it said nothing".into()))??)
                }));
            }
            Err(error) => wait_out(&error).await,
        }
    }
}

/// A soak must outlive a passing want of descriptors or memory.
async fn wait_out(error: &std::io::Error) {
    tracing::warn!(%error, "cannot accept a caller");
    sleep(SILENCE / 10).await;
}

async fn converse(
    daemon: Rc<Daemon>,
    from: String,
    greeting: impl Future<Output = Result<(Channel, Caller)>>,
) {
    let (channel, caller) = match greeting.await {
        Ok(greeted) => greeted,
        Err(why) => return tracing::warn!(from, cause = format!("{why}"), "refused a caller"),
    };
    if let Err(why) = Session::new(daemon, channel, caller).serve().await {
        tracing::debug!(from, cause = format!("{why}"), "lost a caller");
    }
}

//! The lab's first process: wires the hosts, starts their daemons and reports their ends.

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::process::Stdio;

use futures_util::future::select_all;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};

use crate::plan::Event;
use crate::{Error, Host, Layout, NodeId, Result, remedy, wiring};

/// The hidden subcommand that calls [`init`].
pub const INIT_COMMAND: &str = "lab-init";

/// What a daemon prints on standard output once it is listening.
pub const READY_LINE: &str = "listening";

/// How much of a dead daemon's log to pass on.
const LOG_LINES: usize = 3;

/// Reads the hosts from standard input, and keeps them until it closes. Must run on a
/// single-threaded runtime, since it moves its thread between namespaces.
pub async fn init() -> Result<()> {
    let mut runner = BufReader::new(pipe::Receiver::from_owned_fd(
        std::io::stdin().as_fd().try_clone_to_owned()?,
    )?)
    .lines();
    let Some(plan) = runner.next_line().await? else { return Ok(()) };
    let (layout, hosts): (Layout, Vec<Host>) = serde_json::from_str(&plan)?;

    // The switch has no process, so only its handle keeps it.
    let (mut daemons, mut namespaces) = (Vec::new(), Vec::new());
    let keep = async {
        let kept = keep(&layout, &hosts, &mut namespaces, &mut daemons).await;
        kept.unwrap_or_else(|why| Event::Trouble(format!("{why}"))).tell();
        std::future::pending::<()>().await;
    };
    tokio::select! {
        () = keep => {}
        _ = runner.next_line() => {}
    }
    for daemon in &mut daemons {
        daemon.kill().await.ok();
    }
    Ok(())
}

/// Starts the daemons, and returns what ended that.
async fn keep(
    layout: &Layout,
    hosts: &[Host],
    namespaces: &mut Vec<File>,
    daemons: &mut Vec<Child>,
) -> Result<Event> {
    if hosts.len() > 1 {
        match wiring::build(layout).await {
            Ok(built) => *namespaces = built,
            Err(why) => return Ok(Event::Refused(format!("{why}. {}", remedy()))),
        }
    }
    for (NodeId(node), host) in layout.hosts().zip(hosts) {
        namespaces.get(node).map(wiring::enter).transpose()?;
        daemons.push(
            start(host).map_err(Error::step(format!("starting the {}'s daemon", host.name)))?,
        );
    }
    for (host, daemon) in hosts.iter().zip(daemons.iter_mut()) {
        let output =
            daemon.stdout.as_mut().ok_or_else(|| Error::Broken("a daemon has no output".into()))?;
        if BufReader::new(output).lines().next_line().await?.as_deref() != Some(READY_LINE) {
            return Err(Error::Broken(obituary(host, daemon).await?));
        }
    }
    Event::Ready.tell();

    let (_, index, others) =
        select_all(daemons.iter_mut().map(|daemon| Box::pin(daemon.wait()))).await;
    drop(others);
    obituary(&hosts[index], &mut daemons[index]).await.map(Event::Trouble)
}

fn start(host: &Host) -> Result<Child> {
    let config = format!("{}.toml", host.name);
    fs::write(&config, &host.config)?;
    let mut command = Command::new(&host.program);
    command.args(["daemon", "--config", &config]).env("RUST_BACKTRACE", "0");
    command.envs(host.environment.iter().cloned());
    Ok(command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(File::create(log(host))?)
        .spawn()?)
}

fn log(host: &Host) -> String {
    format!("{}.log", host.name)
}

async fn obituary(host: &Host, daemon: &mut Child) -> Result<String> {
    let mut text = format!("the {}'s daemon ended ({})", host.name, daemon.wait().await?);
    let log = fs::read_to_string(log(host))?;
    let lines: Vec<_> = log.lines().filter(|line| !line.is_empty()).collect();
    for line in &lines[lines.len().saturating_sub(LOG_LINES)..] {
        text += &format!("; {line}");
    }
    Ok(text)
}

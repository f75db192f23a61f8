//! The runner's side.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;

use crate::plan::Event;
use crate::{Error, HOLDER_COMMAND, Host, Layout, Result};

const START_LIMIT: Duration = Duration::from_secs(30);
/// A daemon's connection closes a moment before init hears of its end.
const NEWS_DELAY: Duration = Duration::from_millis(300);
const CLOSE_LIMIT: Duration = Duration::from_secs(5);

/// A running lab. Dropping it ends it; [`Lab::close`] also waits for that.
pub struct Lab {
    holder: Child,
    events: Lines<BufReader<ChildStdout>>,
    folder: PathBuf,
}

impl Lab {
    /// Starts a daemon on each host of `layout`, in its order. A single host needs no network, and so gets
    /// no namespaces either. `holder` is the triptime binary that holds the lab.
    pub async fn start(holder: &Path, layout: &Layout, hosts: &[Host]) -> Result<Self> {
        let mut command = Command::new(holder);
        command.arg(HOLDER_COMMAND).args((hosts.len() > 1).then_some("--namespaces"));
        // The lab works in a folder of its own, and a path in the environment may be relative to ours.
        command.env("PWD", std::env::current_dir().unwrap_or_default());
        // In its own process group, Ctrl-C passes it by, and the runner can still collect results.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut holder = command.spawn().map_err(Error::step("starting the lab's holder"))?;
        let folder = format!(
            "/proc/{}/cwd",
            holder.id().ok_or_else(|| Error::Broken("the holder has no process id".into()))?
        )
        .into();
        let events = BufReader::new(
            holder.stdout.take().ok_or_else(|| Error::Broken("the holder has no output".into()))?,
        )
        .lines();
        let plan = serde_json::to_string(&(layout, hosts))? + "\n";
        // A holder that has failed already has left its reason in the other pipe.
        holder
            .stdin
            .as_mut()
            .ok_or_else(|| Error::Broken("the holder has no input".into()))?
            .write_all(plan.as_bytes())
            .await
            .ok();

        let mut lab = Self { holder, events, folder };
        let why = match lab.next_event(START_LIMIT).await {
            Some(Event::Ready) => return Ok(lab),
            Some(Event::Refused(why)) => Error::HostLacks(why),
            Some(Event::Trouble(why)) => Error::Broken(why),
            None => Error::Broken("the lab did not come up".into()),
        };
        lab.close().await;
        Err(why)
    }

    /// The lab's private folder, as this process can reach it.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Why a daemon has ended, if one has.
    pub async fn trouble(&mut self) -> Option<String> {
        match self.next_event(NEWS_DELAY).await? {
            Event::Trouble(why) => Some(why),
            Event::Ready | Event::Refused(_) => None,
        }
    }

    /// Ends the lab, and waits until its processes are gone.
    pub async fn close(mut self) {
        drop(self.holder.stdin.take());
        timeout(CLOSE_LIMIT, self.holder.wait()).await.ok();
    }

    async fn next_event(&mut self, limit: Duration) -> Option<Event> {
        serde_json::from_str(&timeout(limit, self.events.next_line()).await.ok()?.ok()??).ok()
    }
}

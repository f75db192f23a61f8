use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use tokio::net::UnixStream;
use tokio::time::timeout;
use triptime_measure::Nanos;
use triptime_transport::{Evidence, HostLacks, Passage, Secrets};

use crate::{Captured, Channel, EndReport, Reply, Request};

/// A daemon that says nothing for this long is taken to hang. A busy one reports its progress.
pub const SILENCE: Duration = Duration::from_secs(10);

/// The caller's side of a connection. No call waits longer than [`SILENCE`].
pub struct Client {
    channel: Channel,
    name: String,
    silence: Duration,
}

impl Client {
    /// Connects to the daemon at `socket`, which errors will call `name`.
    pub async fn connect(name: &str, socket: &Path) -> Result<Self> {
        let greeting = async { Channel::greet(UnixStream::connect(socket).await?).await };
        let channel = timeout(SILENCE, greeting).await.map_err(Into::into).flatten();
        let channel = channel.with_context(|| format!("connecting to the {name}'s daemon"))?;
        Ok(Self { channel, name: name.to_owned(), silence: SILENCE })
    }

    /// The same for a daemon that calls another. It gives up first, so that its own caller learns
    /// which of the two hangs.
    #[must_use]
    pub fn impatient(self) -> Self {
        Self { silence: SILENCE / 2, ..self }
    }

    /// Sends a request without waiting for its reply.
    pub async fn send(&mut self, request: &Request) -> Result<()> {
        let sent = timeout(self.silence, self.channel.send(request)).await;
        sent.map_err(Into::into)
            .flatten()
            .with_context(|| format!("lost the {}'s daemon", self.name))
    }

    /// The next reply. [`Reply::Failed`] becomes an error. Safe to cancel.
    pub async fn receive(&mut self) -> Result<Reply> {
        let Ok(reply) = timeout(self.silence, self.channel.receive()).await else {
            return Err(self.hangs());
        };
        let name = &self.name;
        match reply.with_context(|| format!("lost the {name}'s daemon"))? {
            None => bail!("the {name}'s daemon closed its connection"),
            Some(Reply::Failed(why)) => bail!("{name}: {why}"),
            Some(Reply::Lacking(what)) => bail!(HostLacks(what)),
            Some(reply) => Ok(reply),
        }
    }

    /// For a caller that waits in short stretches: fails once they add up to too long.
    pub fn bear(&self, waited: Duration) -> Result<()> {
        if waited < self.silence { Ok(()) } else { Err(self.hangs()) }
    }

    fn hangs(&self) -> anyhow::Error {
        anyhow!("the {}'s daemon did not answer for {} s", self.name, self.silence.as_secs())
    }

    /// Makes a request that is answered with [`Reply::Done`].
    pub async fn order(&mut self, request: &Request) -> Result<()> {
        self.call(request, |reply| matches!(reply, Reply::Done).then_some(())).await
    }

    /// [`Request::Park`].
    pub async fn park(&mut self) -> Result<EndReport> {
        self.call(
            &Request::Park,
            |reply| if let Reply::Parked(it) = reply { Some(it) } else { None },
        )
        .await
    }

    /// [`Request::EndPassage`].
    pub async fn end_passage(&mut self, timed: Range<Nanos>, discard: bool) -> Result<Passage> {
        let pick = |reply| if let Reply::Passage(it) = reply { Some(*it) } else { None };
        self.call(&Request::EndPassage { timed, discard }, pick).await
    }

    /// [`Request::Frames`].
    pub async fn frames(&mut self, last: bool) -> Result<(Vec<Captured>, u64)> {
        let pick =
            |reply| if let Reply::Frames(it, drops) = reply { Some((it, drops)) } else { None };
        self.call(&Request::Frames { last }, pick).await
    }

    /// [`Request::Evidence`].
    pub async fn evidence(&mut self, stream: u16) -> Result<Evidence> {
        let pick = |reply| if let Reply::Evidence(it) = reply { Some(it) } else { None };
        self.call(&Request::Evidence(stream), pick).await
    }

    /// [`Request::SessionKeys`].
    pub async fn session_keys(&mut self, stream: u16) -> Result<Secrets> {
        let pick = |reply| if let Reply::SessionKeys(it) = reply { Some(it) } else { None };
        self.call(&Request::SessionKeys(stream), pick).await
    }

    async fn call<T>(
        &mut self,
        request: &Request,
        pick: impl FnOnce(Reply) -> Option<T>,
    ) -> Result<T> {
        self.send(request).await?;
        let reply = self.receive().await?;
        pick(reply).with_context(|| format!("the {}'s daemon answered out of turn", self.name))
    }
}

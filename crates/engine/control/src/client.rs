use std::net::SocketAddr;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use tokio::net::UnixStream;
use tokio::time::timeout;
use triptime_logbook::LogName;
use triptime_measure::{Instant, Nanos, Reading};
use triptime_plugin::{ElementReport, ElementSetup, Evidence, GroupKey, JobNetwork, Secrets};

use crate::{
    About, Captured, Channel, EndReport, Enquiry, Error, JobId, Notes, Reply, Request, Result,
    TlsIdentity,
};

/// How to reach a daemon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DaemonAddress {
    /// On this host.
    Socket(PathBuf),
    /// On another, with our own credentials.
    Tls(SocketAddr, TlsIdentity),
}

/// A daemon that says nothing for this long is taken to hang. A busy one reports its progress.
pub const SILENCE: Duration = Duration::from_secs(10);

/// The caller's side of a connection. No call waits longer than [`SILENCE`].
pub struct Client {
    channel: Channel,
    name: String,
    /// What a message calls the daemon, such as "the publisher's daemon".
    daemon: String,
    is_elsewhere: bool,
    silence: Duration,
}

impl Client {
    /// Connects to a daemon. Over TLS, its certificate must be for `name`.
    pub async fn connect(name: &str, dial: &DaemonAddress) -> Result<Self> {
        Self::bearing(SILENCE, name, dial).await
    }

    /// Connects one daemon to another. It gives up sooner than a runner does, so that the runner
    /// learns which of the two hangs.
    pub async fn impatient(name: &str, dial: &DaemonAddress) -> Result<Self> {
        Self::bearing(SILENCE / 2, name, dial).await
    }

    async fn bearing(silence: Duration, name: &str, dial: &DaemonAddress) -> Result<Self> {
        let greeting = async {
            match dial {
                DaemonAddress::Socket(socket) => {
                    Channel::greet(UnixStream::connect(socket).await?).await
                }
                DaemonAddress::Tls(address, tls_identity) => {
                    tls_identity.connect(name, *address).await
                }
            }
        };
        let (name, daemon) = match dial {
            DaemonAddress::Socket(_) => (name.to_owned(), format!("the {name}'s daemon")),
            DaemonAddress::Tls(address, _) => {
                (name.to_owned(), format!("the daemon of {name} at {address}"))
            }
        };
        let channel = timeout(silence, greeting).await.unwrap_or(Err(Error::TimedOut));
        Ok(Self {
            channel: channel.map_err(Error::during(format!("connecting to {daemon}")))?,
            name,
            daemon,
            is_elsewhere: matches!(dial, DaemonAddress::Tls(..)),
            silence,
        })
    }

    /// Sends a request without waiting for its reply.
    pub async fn send(&mut self, request: &Request) -> Result<()> {
        let sent = timeout(self.silence, self.channel.send(request)).await;
        sent.unwrap_or(Err(Error::TimedOut)).map_err(Error::during(format!("lost {}", self.daemon)))
    }

    /// The next reply. [`Reply::Failed`] becomes an error. Safe to cancel.
    pub async fn receive(&mut self) -> Result<Reply> {
        let Ok(reply) = timeout(self.silence, self.channel.receive()).await else {
            return Err(Error::Lost(format!(
                "{} did not answer for {} s",
                self.daemon,
                self.silence.as_secs()
            )));
        };
        let Self { name, daemon, .. } = self;
        match reply.map_err(Error::during(format!("lost {daemon}")))? {
            None => Err(Error::Lost(format!("{daemon} closed its connection"))),
            Some(Reply::Failed(why)) => Err(Error::Declined(format!("{name}: {why}"))),
            Some(Reply::Lacking(what)) if self.is_elsewhere => {
                Err(Error::HostLacks(format!("{name}: {what}")))
            }
            Some(Reply::Lacking(what)) => Err(Error::HostLacks(what)),
            Some(reply) => Ok(reply),
        }
    }

    /// Makes a request that is answered with [`Reply::Done`].
    pub async fn order(&mut self, request: &Request) -> Result<()> {
        self.call(request, |reply| matches!(reply, Reply::Done).then_some(())).await
    }

    /// Opens a path element on the job's host; see [`Request::Forward`].
    pub async fn forward(
        &mut self,
        element: &str,
        element_setup: ElementSetup,
    ) -> Result<Option<JobNetwork>> {
        let pick = |reply| if let Reply::Inside(answer) = reply { Some(answer) } else { None };
        self.call(&Request::Forward(element.into(), element_setup), pick).await
    }

    /// Reads the daemon's clocks; see [`Enquiry::Time`].
    pub async fn time(&mut self) -> Result<Reading> {
        let pick = |reply| if let Reply::Time(answer) = reply { Some(answer) } else { None };
        self.call(&Request::Enquire(Enquiry::Time), pick).await
    }

    /// Gives a job group keys, and fetches its notes; see [`Enquiry::Visit`].
    pub async fn visit(
        &mut self,
        job: JobId,
        keys: Vec<GroupKey>,
        from: u64,
        ends_in: Option<Nanos>,
    ) -> Result<Notes> {
        let pick = |reply| if let Reply::Notes(answer) = reply { Some(answer) } else { None };
        self.call(&Request::Enquire(Enquiry::Visit { job, keys, from, ends_in }), pick).await
    }

    /// Asks what the daemon and its host are; see [`Enquiry::Describe`].
    pub async fn describe(&mut self) -> Result<About> {
        let pick = |reply| if let Reply::About(answer) = reply { Some(*answer) } else { None };
        self.call(&Request::Enquire(Enquiry::Describe), pick).await
    }

    /// Asks after one of a soak's streams; see [`Enquiry::Stream`].
    pub async fn stream(
        &mut self,
        owner: u64,
        stream: u16,
    ) -> Result<(usize, Vec<(LogName, u64)>)> {
        let pick = |reply| {
            if let Reply::Stream { running, logs } = reply { Some((running, logs)) } else { None }
        };
        self.call(&Request::Enquire(Enquiry::Stream { owner, stream }), pick).await
    }

    /// Fetches a part of a soak's log; see [`Enquiry::Collect`].
    pub async fn collect(&mut self, owner: u64, log: LogName, from: u64) -> Result<Vec<u8>> {
        let pick = |reply| if let Reply::Octets(answer) = reply { Some(answer) } else { None };
        self.call(&Request::Enquire(Enquiry::Collect { owner, log, from }), pick).await
    }

    /// Ends a subscriber's block, and returns its report; see [`Request::Park`].
    pub async fn park(&mut self) -> Result<EndReport> {
        self.call(&Request::Park, |reply| {
            if let Reply::Parked(answer) = reply { Some(answer) } else { None }
        })
        .await
    }

    /// Ends a path element's block, and returns its report; see [`Request::EndElementBlock`].
    pub async fn end_element_block(
        &mut self,
        timed: Range<Instant>,
        discard: bool,
    ) -> Result<ElementReport> {
        let pick =
            |reply| if let Reply::ElementReport(answer) = reply { Some(*answer) } else { None };
        self.call(&Request::EndElementBlock { timed, discard }, pick).await
    }

    /// Fetches the captured frames, and how many were dropped; see [`Request::Frames`].
    pub async fn frames(&mut self, last: bool) -> Result<(Vec<Captured>, u64)> {
        let pick = |reply| {
            if let Reply::Frames(answer, drops) = reply { Some((answer, drops)) } else { None }
        };
        self.call(&Request::Frames { last }, pick).await
    }

    /// Asks what an end has used and seen; see [`Request::Evidence`].
    pub async fn evidence(&mut self, stream: u16) -> Result<Evidence> {
        let pick = |reply| if let Reply::Evidence(answer) = reply { Some(answer) } else { None };
        self.call(&Request::Evidence(stream), pick).await
    }

    /// Fetches an end's session keys; see [`Request::SessionKeys`].
    pub async fn session_keys(&mut self, stream: u16) -> Result<Secrets> {
        let pick = |reply| if let Reply::SessionKeys(answer) = reply { Some(answer) } else { None };
        self.call(&Request::SessionKeys(stream), pick).await
    }

    async fn call<T>(
        &mut self,
        request: &Request,
        pick: impl FnOnce(Reply) -> Option<T>,
    ) -> Result<T> {
        self.send(request).await?;
        loop {
            match self.receive().await? {
                Reply::Progress(_) => {}
                reply => {
                    return pick(reply).ok_or_else(|| {
                        Error::OutOfTurn(format!("{} answered out of turn", self.daemon))
                    });
                }
            }
        }
    }
}

//! The daemons along one path, and running a block on them.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, bail};
use triptime_control::{Block, Captured, Client, EndReport, Reply, Request, Role};
use triptime_daemon::Config;
use triptime_lab::{END_ADDRESSES, Host, Lab, interfaces};
use triptime_measure::{Interval, Measurement};
use triptime_scenario::{Cell, Hop};
use triptime_transport::{Addresses, Evidence, Secrets, Setup};

use crate::interrupt::Interrupt;
use crate::placement::Placement;

const PUBLISHER: &str = "publisher";
const SUBSCRIBER: &str = "subscriber";

/// Hears what a block yields while it runs.
pub(crate) trait Observer {
    /// Whether to record the frames at the subscriber.
    fn captures(&self) -> bool {
        false
    }

    fn progress(&mut self, _settled: u64) {}

    fn interval(&mut self, _: &Interval) -> Result<()> {
        Ok(())
    }

    fn frames(&mut self, _: &[Captured], _drops: u64) -> Result<()> {
        Ok(())
    }
}

impl Observer for () {}

/// What a block found, with both ends' parts.
pub(crate) struct Finding {
    pub(crate) measurement: Measurement,
    pub(crate) publisher: EndReport,
    pub(crate) subscriber: EndReport,
}

impl Finding {
    /// The share of its time that the busier end worked, if messages came at `rate`.
    pub(crate) fn load(&self, rate: f64) -> f64 {
        let work =
            self.publisher.load.work_per_message().max(self.subscriber.load.work_per_message());
        work.0 as f64 * rate / 1e9
    }

    /// The messages a second that the slower end could hold.
    pub(crate) fn capacity(&self) -> Option<f64> {
        [self.publisher, self.subscriber]
            .iter()
            .filter_map(|end| end.load.capacity())
            .reduce(f64::min)
    }
}

pub(crate) struct Path {
    hops: Vec<Hop>,
    lab: Lab,
    publisher: Client,
    subscriber: Option<Client>,
    elements: Vec<(String, Client)>,
    open: HashSet<u16>,
}

impl Path {
    /// Starts a lab for `cell`'s path.
    pub(crate) async fn start(cell: &Cell, placement: &Placement) -> Result<Self> {
        let networked = cell.transport.is_networked();
        let between: Vec<_> =
            cell.path.iter().map(|hop| format!("{}-{}", hop.element, hop.position + 1)).collect();
        let names = [PUBLISHER].into_iter().chain(between.iter().map(String::as_str));
        let names: Vec<_> = names.chain(networked.then_some(SUBSCRIBER)).collect();
        let lab = Lab::start(&hosts(&names)?).await?;

        let begin = async |name: &str, cpu, peer: Option<&str>| {
            let mut client = Client::connect(name, &lab.folder().join(socket(name))).await?;
            client.order(&Request::Begin { cpu, peer: peer.map(Into::into) }).await?;
            anyhow::Ok(client)
        };
        let publisher =
            begin(PUBLISHER, placement.publisher, networked.then_some(SUBSCRIBER)).await?;
        let subscriber = if networked {
            Some(begin(SUBSCRIBER, placement.subscriber, None).await?)
        } else {
            None
        };
        let mut elements = Vec::new();
        for (name, Hop { element, position, params }) in between.into_iter().zip(cell.path.clone())
        {
            let mut client = begin(&name, placement.publisher, None).await?;
            client.order(&Request::Forward { element: element.into(), position, params }).await?;
            elements.push((name, client));
        }
        Ok(Self {
            hops: cell.path.clone(),
            lab,
            publisher,
            subscriber,
            elements,
            open: HashSet::new(),
        })
    }

    pub(crate) fn carries(&self, cell: &Cell) -> bool {
        self.hops == cell.path && self.subscriber.is_some() == cell.transport.is_networked()
    }

    /// Opens both ends of a cell, unless they are open.
    pub(crate) async fn open(&mut self, stream: u16, setup: impl FnOnce() -> Setup) -> Result<()> {
        if !self.open.insert(stream) {
            return Ok(());
        }
        let setup = setup();
        if let Some(subscriber) = &mut self.subscriber {
            subscriber.order(&Request::Open(Role::Subscriber, setup.clone())).await?;
        }
        self.publisher.order(&Request::Open(Role::Publisher, setup)).await
    }

    pub(crate) async fn run(
        &mut self,
        block: Block,
        observer: &mut dyn Observer,
        interrupt: &Interrupt,
    ) -> Result<Finding> {
        if let Some(subscriber) = &mut self.subscriber {
            if observer.captures() {
                subscriber.order(&Request::Capture).await?;
            }
            subscriber
                .order(&Request::Listen { stream: block.stream, afresh: block.afresh })
                .await?;
        }
        self.publisher.send(&Request::Publish(block)).await?;

        let mut stopping = false;
        let (mut measurement, publisher) = loop {
            let reply = tokio::select! {
                reply = self.publisher.receive() => reply?,
                () = interrupt.wait(), if !stopping => {
                    stopping = true;
                    self.publisher.send(&Request::Stop).await?;
                    continue;
                }
            };
            match reply {
                Reply::Progress(settled) => {
                    observer.progress(settled);
                    self.fetch_frames(observer, false).await?;
                }
                Reply::Interval(interval) => observer.interval(&interval)?,
                Reply::Measured(measurement, report) => break (*measurement, report),
                _ => bail!("the publisher's daemon answered out of turn"),
            }
        };

        let subscriber = match &mut self.subscriber {
            Some(subscriber) => subscriber.park().await?,
            None => EndReport::default(),
        };
        self.fetch_frames(observer, true).await?;
        measurement.ledger.socket_drops = publisher.socket_drops + subscriber.socket_drops;
        Ok(Finding { measurement, publisher, subscriber })
    }

    /// Each host's evidence, under its name. Asking a path element also shows that it is alive.
    pub(crate) async fn evidence(&mut self, stream: u16) -> Result<Evidence> {
        let ends = [(PUBLISHER, Some(&mut self.publisher)), (SUBSCRIBER, self.subscriber.as_mut())];
        let ends = ends.into_iter().filter_map(|(name, client)| Some((name, client?)));
        let mut evidence = Evidence::new();
        for (name, client) in
            ends.chain(self.elements.iter_mut().map(|(name, client)| (&name[..], client)))
        {
            evidence.insert(name.into(), client.evidence(stream).await?.into());
        }
        Ok(evidence)
    }

    pub(crate) async fn session_keys(&mut self, stream: u16) -> Result<Secrets> {
        self.publisher.session_keys(stream).await
    }

    /// Ends the lab after `error`. A daemon's death explains more than the broken call that followed.
    pub(crate) async fn abandon(mut self, error: anyhow::Error) -> anyhow::Error {
        let cause = self.lab.trouble().await.map_or(error, |trouble| anyhow!(trouble));
        self.close().await;
        cause
    }

    pub(crate) async fn close(self) {
        self.lab.close().await;
    }

    async fn fetch_frames(&mut self, observer: &mut dyn Observer, last: bool) -> Result<()> {
        let Some(subscriber) = self.subscriber.as_mut().filter(|_| observer.captures()) else {
            return Ok(());
        };
        let (frames, drops) = subscriber.frames(last).await?;
        observer.frames(&frames, drops)
    }
}

fn socket(name: &str) -> String {
    format!("{name}.sock")
}

fn hosts(names: &[&str]) -> Result<Vec<Host>> {
    let program = std::env::current_exe().context("finding triptime's own binary")?;
    let host = |(index, &name): (usize, &&str)| {
        let config = Config {
            socket: socket(name).into(),
            interfaces: interfaces(index, names.len()),
            addresses: match name {
                PUBLISHER => Some(Addresses { own: END_ADDRESSES[0], other: END_ADDRESSES[1] }),
                SUBSCRIBER => Some(Addresses { own: END_ADDRESSES[1], other: END_ADDRESSES[0] }),
                _ => None,
            }
            // A lone host has no namespace of its own, and so must not use IP.
            .filter(|_| names.len() > 1),
            isolated: true,
            peers: [(SUBSCRIBER.into(), socket(SUBSCRIBER).into())].into(),
        };
        Ok(Host { name: name.into(), program: program.clone(), config: toml::to_string(&config)? })
    };
    names.iter().enumerate().map(host).collect()
}

//! One connection's requests.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use tokio::sync::oneshot;
use tokio::time::sleep;
use triptime_control::{Channel, Client, EndReport, Reply, Request};

use crate::capture::{self, Capture};
use crate::publish::Publishing;
use crate::ring::Order;
use crate::server::Daemon;
use crate::station::{Station, Terms};
use crate::worker::{Pending, Worker};

pub(crate) struct Session {
    daemon: Rc<Daemon>,
    caller: Channel,
    worker: Option<Rc<Worker>>,
    peer: Option<Client>,
    cells: HashMap<u16, Terms>,
    /// The subscriber or path element that the measured thread is busy with.
    running: Option<Pending<EndReport>>,
    is_element: bool,
    capture: Option<Capture>,
}

impl Session {
    pub(crate) fn new(daemon: Rc<Daemon>, caller: Channel) -> Self {
        let (worker, peer, cells, running, is_element, capture) = Default::default();
        Self { daemon, caller, worker, peer, cells, running, is_element, capture }
    }

    /// Serves until the caller closes the connection.
    pub(crate) async fn serve(mut self) -> Result<()> {
        loop {
            let request = tokio::select! {
                request = self.caller.receive() => request?,
                () = sleep(capture::PERIOD), if self.capture.is_some() => {
                    self.capture.iter_mut().for_each(Capture::collect);
                    continue;
                }
            };
            let Some(request) = request else { return Ok(()) };
            let reply = self.answer(request).await;
            if let Some(reply) = reply.unwrap_or_else(|why| Some(Reply::Failed(format!("{why:#}"))))
            {
                self.caller.send(&reply).await?;
            }
        }
    }

    async fn answer(&mut self, request: Request) -> Result<Option<Reply>> {
        Ok(Some(match request {
            Request::Begin { cpu, peer } => self.begin(cpu, peer).await?,
            Request::Open(role, setup) => {
                let stream = setup.stream;
                let terms =
                    self.idle_worker()?.run(move |station| station.open(role, &setup)).await?;
                self.cells.insert(stream, terms);
                Reply::Done
            }
            Request::Forward { element, position, params } => {
                let worker = self.idle_worker()?;
                worker
                    .run(move |station| station.open_element(&element, position, &params))
                    .await?;
                (self.running, self.is_element) = (Some(worker.run_block(Station::forward)), true);
                Reply::Done
            }
            Request::Listen { stream, afresh } => self.listen(stream, afresh).await?,
            Request::Park => Reply::Parked(self.park().await?),
            Request::Publish(block) => {
                let worker = &self.idle_worker()?;
                let terms = *self.cells.get(&block.stream).context("no such cell")?;
                let (peer, caller) = (self.peer.as_mut(), &mut self.caller);
                Publishing { worker, peer, caller, terms, block }.run().await?
            }
            // The block ended while the request was on its way.
            Request::Stop => return Ok(None),
            Request::Notes => {
                let worker = self.daemon.worker().context("no test is running")?;
                worker.check()?;
                Reply::Notes(worker.notes())
            }
            Request::Capture => {
                let interface = self.daemon.config.interfaces.first().context("no interface")?;
                self.capture = Some(Capture::start(interface)?);
                Reply::Done
            }
            Request::Frames { last } => {
                let (frames, drops) = self.capture.as_mut().context("not capturing")?.take()?;
                self.capture.take_if(|_| last);
                Reply::Frames(frames, drops)
            }
            Request::SessionKeys(stream) => Reply::SessionKeys(
                self.idle_worker()?.run(move |station| station.session_keys(stream)).await?,
            ),
            Request::Evidence(stream) => self.evidence(stream).await?,
        }))
    }

    async fn begin(&mut self, cpu: usize, peer: Option<String>) -> Result<Reply> {
        if let Some(name) = peer {
            let socket = self.daemon.config.peers.get(&name);
            let socket =
                socket.with_context(|| format!("the configuration has no peer {name:?}"))?;
            self.peer = Some(Client::connect(&name, socket).await?.impatient());
        }
        let worker = Worker::start(self.daemon.registry, &self.daemon.config, cpu).await?;
        self.worker = Some(self.daemon.adopt(worker)?);
        Ok(Reply::Done)
    }

    async fn listen(&mut self, stream: u16, afresh: bool) -> Result<Reply> {
        let (listening, is_listening) = oneshot::channel();
        let announce = move || listening.send(()).unwrap_or_default();
        self.running = Some(
            self.idle_worker()?.run_block(move |station| station.listen(stream, afresh, announce)),
        );
        if is_listening.await.is_err() {
            self.park().await?;
        }
        Ok(Reply::Done)
    }

    async fn park(&mut self) -> Result<EndReport> {
        let (worker, running) =
            self.worker.as_ref().zip(self.running.take()).context("nothing is running")?;
        worker.order(Order::Park)?;
        running.await
    }

    /// A path element pauses for this. The runner asks only between blocks.
    async fn evidence(&mut self, stream: u16) -> Result<Reply> {
        if self.is_element {
            self.park().await?;
        }
        let worker = self.idle_worker()?;
        let evidence = worker.run(move |station| station.evidence(stream)).await?;
        self.running = self.is_element.then(|| worker.run_block(Station::forward));
        Ok(Reply::Evidence(evidence))
    }

    fn idle_worker(&self) -> Result<Rc<Worker>> {
        ensure!(self.running.is_none(), "the measured thread is busy");
        self.worker.clone().context("no test has begun on this connection")
    }
}

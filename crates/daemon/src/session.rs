//! One connection's requests.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use tokio::sync::oneshot;
use tokio::time::sleep;
use triptime_control::{Channel, Client, EndReport, Placing, Reply, Request, Role};
use triptime_measure::Clock;
use triptime_transport::keys::TRANSPORT;
use triptime_transport::{Forwarder, HostLacks, Setup};

use crate::capture::{self, Capture};
use crate::group::Group;
use crate::publish::Publishing;
use crate::ring::Order;
use crate::server::Daemon;
use crate::station::{Station, Terms};
use crate::worker::{Pending, Worker};

pub(crate) struct Session {
    daemon: Rc<Daemon>,
    caller: Channel,
    worker: Option<Rc<Worker>>,
    peers: Vec<Client>,
    cells: HashMap<u16, (Terms, Option<Group>)>,
    /// The subscriber or path element that the measured thread is busy with.
    running: Option<Pending<EndReport>>,
    is_element: bool,
    capture: Option<Capture>,
}

impl Session {
    pub(crate) fn new(daemon: Rc<Daemon>, caller: Channel) -> Self {
        let (worker, peers, cells, running, is_element, capture) = Default::default();
        Self { daemon, caller, worker, peers, cells, running, is_element, capture }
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
            if let Some(reply) = reply.unwrap_or_else(|why| Some(failure(&why))) {
                self.caller.send(&reply).await?;
            }
        }
    }

    async fn answer(&mut self, request: Request) -> Result<Option<Reply>> {
        Ok(Some(match request {
            Request::Begin { placing, peers } => self.begin(placing, peers).await?,
            Request::Open(role, setup) => self.open(role, setup).await?,
            Request::Forward(element, post) => {
                let worker = self.idle_worker()?;
                worker.run(move |station| station.open_element(&element, &post)).await?;
                self.is_element = true;
                self.running = Some(worker.run_block(Station::forward));
                Reply::Done
            }
            Request::BeginPassage(turn) => {
                self.tell_element(move |element, clock| element.begin(turn, clock)).await?;
                Reply::Done
            }
            Request::EndPassage { timed, discard } => Reply::Passage(
                self.tell_element(move |element, _| element.end(timed, discard)).await?.into(),
            ),
            Request::Listen { stream, afresh } => self.listen(stream, afresh).await?,
            Request::Park => Reply::Parked(self.park().await?),
            Request::Publish(block) => {
                let worker = &self.idle_worker()?;
                let cell = self.cells.get_mut(&block.stream).context("no such cell")?;
                Publishing::new(worker, &mut self.caller, &mut self.peers, cell, block)
                    .run()
                    .await?
            }
            // The block ended while the request was on its way.
            Request::Stop => return Ok(None),
            Request::Notes => {
                let worker = self.daemon.worker().context("no test is running")?;
                worker.check()?;
                Reply::Notes(worker.notes())
            }
            Request::Keys(keys) => {
                let worker = self.daemon.worker().context("no test is running")?;
                worker.check()?;
                worker.hand_out(keys)?;
                Reply::Done
            }
            Request::Capture { interface, departures_only } => {
                let interface =
                    self.daemon.config.interfaces.get(interface).context("no interface")?;
                self.capture = Some(Capture::start(interface, departures_only)?);
                Reply::Done
            }
            Request::Frames { last } => {
                let (frames, drops) = self.capture.as_mut().context("not capturing")?.take()?;
                self.capture.take_if(|_| last);
                Reply::Frames(frames, drops)
            }
            Request::SessionKeys(_) if self.is_element => {
                Reply::SessionKeys(self.tell_element(|element, _| element.session_keys()).await?)
            }
            Request::SessionKeys(stream) => {
                let mut keys =
                    self.idle_worker()?.run(move |station| station.session_keys(stream)).await?;
                let group = self.cells.get(&stream).and_then(|(_, group)| group.as_ref());
                keys.extend(group.into_iter().flat_map(Group::exported));
                Reply::SessionKeys(keys)
            }
            Request::Evidence(stream) => Reply::Evidence(
                self.idle_worker()?.run(move |station| station.evidence(stream)).await?,
            ),
        }))
    }

    async fn begin(&mut self, placing: Placing, peers: Vec<String>) -> Result<Reply> {
        for name in peers {
            let socket = self.daemon.config.peers.get(&name);
            let socket =
                socket.with_context(|| format!("the configuration has no peer {name:?}"))?;
            self.peers.push(Client::connect(&name, socket).await?.impatient());
        }
        let worker = Worker::start(self.daemon.registry, &self.daemon.config, placing).await?;
        self.worker = Some(self.daemon.adopt(worker)?);
        Ok(Reply::Done)
    }

    async fn open(&mut self, role: Role, setup: Setup) -> Result<Reply> {
        let (stream, params, export) = (setup.stream, setup.params.clone(), setup.export_keys);
        let terms = self.idle_worker()?.run(move |station| station.open(role, &setup)).await?;
        if role == Role::Publisher {
            let source =
                self.daemon.registry.transport(params.get(&TRANSPORT)?)?.key_source(&params)?;
            self.cells.insert(stream, (terms, source.map(|source| Group::new(source, export))));
        }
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
    async fn tell_element<T: Send + 'static>(
        &mut self,
        tell: impl FnOnce(&mut dyn Forwarder, &dyn Clock) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.park().await?;
        let worker = self.idle_worker()?;
        let answer = worker.run(move |station| station.tell_element(tell)).await?;
        self.running = Some(worker.run_block(Station::forward));
        Ok(answer)
    }

    fn idle_worker(&self) -> Result<Rc<Worker>> {
        ensure!(self.running.is_none(), "the measured thread is busy");
        self.worker.clone().context("no test has begun on this connection")
    }
}

fn failure(why: &anyhow::Error) -> Reply {
    (if why.is::<HostLacks>() { Reply::Lacking } else { Reply::Failed })(format!("{why:#}"))
}

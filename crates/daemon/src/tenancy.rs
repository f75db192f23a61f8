//! A job, while it belongs to a connection. Whatever it is asked to send is checked here first.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use tokio::sync::oneshot;
use tokio::time::timeout;
use triptime_control::{Assignment, Block, Channel, EndReport, Reply, SILENCE, Shift};
use triptime_measure::{Clock, Core, ThreadRole};
use triptime_transport::keys::{RATE, TRANSPORT};
use triptime_transport::{Evidence, Forwarder, Ground, Params, Post, Role, Secrets, Setup};

use crate::daemon::Daemon;
use crate::driver::Terms;
use crate::group::Group;
use crate::jobs::Job;
use crate::peer::Peer;
use crate::publish::Publishing;
use crate::ring::Order;
use crate::soak::{self, Holding, Part};
use crate::station::Station;
use crate::threads::Peers;
use crate::worker::{Pending, Worker};

pub(crate) struct Tenancy {
    daemon: Rc<Daemon>,
    pub(crate) job: Rc<Job>,
    peers: Peers,
    cells: HashMap<u16, Cell>,
    /// The subscriber or path element that the measured thread is busy with.
    running: Option<Pending<EndReport>>,
    is_element: bool,
}

/// One end that is open.
struct Cell {
    role: Role,
    params: Params,
    terms: Terms,
    group: Group,
}

impl Tenancy {
    pub(crate) async fn begin(daemon: Rc<Daemon>, assignment: Assignment) -> Result<Self> {
        let Assignment { id, placing, ground, peers: named } = assignment;
        daemon.jobs.admit(id)?;
        // What goes into a gateway's inside leaves by its outside, which has been checked.
        if !daemon.jobs.all().iter().any(|job| job.inside.borrow().as_ref() == Some(&ground)) {
            daemon.config.allow.ground(&ground)?;
        }
        let mut peers = Peers { own_core: Core { host: 0, cpu: placing.cpu }, ..Peers::default() };
        for peer in named {
            let peer = Peer::connect(&daemon, id.owner, peer).await?;
            match peer.role {
                ThreadRole::Element(_) => peers.elements.push(peer),
                ThreadRole::Subscriber(_) | ThreadRole::Publisher => peers.subscribers.push(peer),
            }
        }
        let worker = Worker::start(daemon.registry, ground.clone(), placing).await?;
        let job = daemon.jobs.adopt(Job::new(id, worker, ground))?;
        Ok(Self { daemon, job, peers, cells: HashMap::new(), running: None, is_element: false })
    }

    pub(crate) async fn open(
        &mut self,
        role: Role,
        setup: Setup,
        caller: &mut Channel,
    ) -> Result<()> {
        let (stream, params, export) = (setup.stream, setup.params.clone(), setup.export_keys);
        let transport = self.daemon.registry.check(&params)?;
        self.allow(role, &params, params.find(&RATE))?;
        let listening = self.daemon.config.allow.listening();
        let mut opening =
            self.idle_worker()?.run(move |station| station.open(role, &setup, listening));
        let terms = loop {
            match timeout(SILENCE / 10, &mut opening).await {
                Ok(opened) => break opened?,
                Err(_) if listening.is_zero() => {}
                Err(_) => caller.send(&Reply::Progress(0)).await?,
            }
        };
        let source = if role == Role::Publisher { transport.key_source(&params)? } else { None };
        self.cells.insert(stream, Cell { role, params, terms, group: Group::new(source, export) });
        Ok(())
    }

    /// Returns where an end is to stand, if the element is beside one.
    pub(crate) async fn forward(&mut self, element: String, post: Post) -> Result<Option<Ground>> {
        ensure!(
            post.beside_end.is_some() || self.daemon.config.allow.isolated,
            "only an isolated daemon passes on others' frames"
        );
        self.open_element(element, post).await
    }

    /// The same for one that the configuration itself asks for.
    pub(crate) async fn open_element(
        &mut self,
        element: String,
        post: Post,
    ) -> Result<Option<Ground>> {
        let inside =
            self.idle_worker()?.run(move |station| station.open_element(&element, &post)).await?;
        self.job.inside.replace(inside.clone());
        (self.is_element, self.running) = (true, Some(self.job.worker.run_block(Station::forward)));
        Ok(inside)
    }

    pub(crate) async fn listen(&mut self, stream: u16, afresh: bool) -> Result<()> {
        let (listening, is_listening) = oneshot::channel();
        let announce = move || listening.send(()).unwrap_or_default();
        self.reserve(stream, None)?;
        self.running = Some(
            self.job.worker.run_block(move |station| station.listen(stream, afresh, announce)),
        );
        if is_listening.await.is_err() {
            self.park().await?;
        }
        Ok(())
    }

    pub(crate) async fn park(&mut self) -> Result<EndReport> {
        let running = self.running.take().context("nothing is running")?;
        self.job.worker.order(Order::Park)?;
        self.job.frames.set(0.0);
        running.await
    }

    pub(crate) async fn publish(&mut self, block: Block, caller: &mut Channel) -> Result<Reply> {
        self.reserve(block.stream, Some(&block))?;
        let Cell { terms, group, .. } =
            self.cells.get_mut(&block.stream).context("no such cell")?;
        let reply = Publishing::new(&self.job.worker, caller, &self.peers, (*terms, group), block)
            .run()
            .await;
        self.job.frames.set(0.0);
        reply
    }

    /// Hands the job over to its soak.
    pub(crate) fn soak(&mut self, shift: Shift) -> Result<()> {
        let (shelf, job, subscriber) =
            (self.daemon.shelf(self.job.id.owner)?, self.job.clone(), shift.subscriber);
        let Some(block) = shift.block else {
            ensure!(self.running.is_some(), "nothing is running");
            let part = Part::new(job, &shelf, shift)?;
            let running = self.running.take().context("nothing is running")?;
            let holding = Holding { subscriber, is_element: self.is_element, running };
            part.detach(async move |part| holding.run(part).await);
            return Ok(());
        };
        self.reserve(block.stream, Some(&block))?;
        let part = Part::new(job, &shelf, shift)?;
        let Cell { terms, group, .. } = self.cells.remove(&block.stream).context("no such cell")?;
        let publishing =
            soak::Publishing::new(std::mem::take(&mut self.peers), terms, group, block);
        part.detach(async move |part| publishing.run(part).await);
        Ok(())
    }

    /// A path element pauses for this. The runner asks only between blocks.
    pub(crate) async fn tell_element<T: Send + 'static>(
        &mut self,
        tell: impl FnOnce(&mut dyn Forwarder, &dyn Clock) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.park().await?;
        let answer = self.job.worker.run(move |station| station.tell_element(tell)).await?;
        self.running = Some(self.job.worker.run_block(Station::forward));
        Ok(answer)
    }

    pub(crate) async fn session_keys(&mut self, stream: u16) -> Result<Secrets> {
        if self.is_element {
            return self.tell_element(|element, _| element.session_keys()).await;
        }
        let mut keys = self.idle_worker()?.run(move |station| station.session_keys(stream)).await?;
        keys.extend(self.cells.get(&stream).into_iter().flat_map(|cell| cell.group.exported()));
        Ok(keys)
    }

    pub(crate) async fn evidence(&self, stream: u16) -> Result<Evidence> {
        self.idle_worker()?.run(move |station| station.evidence(stream)).await
    }

    /// Takes a cell's share of the rate for as long as it runs. A publisher goes by its block.
    fn reserve(&self, stream: u16, block: Option<&Block>) -> Result<()> {
        self.idle_worker()?;
        let Cell { role, params, .. } = self.cells.get(&stream).context("no such cell")?;
        ensure!(block.is_some() == (*role == Role::Publisher), "that is the cell's other end");
        let rate = block
            .map_or(params.find(&RATE), |it| it.saturate_for.is_none().then_some(it.pace.rate));
        ensure!(rate.is_none_or(|it| it > 0.0), "a rate is more than nothing");
        self.job.frames.set(self.allow(*role, params, rate)?);
        Ok(())
    }

    /// Without a `rate`, it sends as fast as it can.
    fn allow(&self, role: Role, params: &Params, rate: Option<f64>) -> Result<f64> {
        let transport = self.daemon.registry.transport(params.get(&TRANSPORT)?)?;
        let emission = transport.emission(params, role, rate.unwrap_or(f64::INFINITY))?;
        self.daemon.config.allow.emission(emission, self.daemon.jobs.frames_besides(&self.job))
    }

    fn idle_worker(&self) -> Result<&Worker> {
        ensure!(self.running.is_none(), "the measured thread is busy");
        Ok(&self.job.worker)
    }
}

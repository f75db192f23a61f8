//! A job, while it belongs to a connection. Whatever it is asked to send is checked here first.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use triptime_control::{Assignment, Block, Channel, EndReport, JobId, Reply, SoakAssignment};
use triptime_measure::{Clock, Core, Costs, Instant, ThreadRole, Timetable};
use triptime_plugin::keys::{RATE, TRANSPORT};
use triptime_plugin::{
    Credentials, ElementReport, ElementSetup, Evidence, Forwarder, JobNetwork, KeyHolder, KeyRole,
    Role, Secrets, Setup, Site, Transport,
};
use triptime_sys::{adapter, clock};

use crate::daemon::Daemon;
use crate::driver::CellTerms;
use crate::group::Group;
use crate::jobs::Job;
use crate::key_line::Membership;
use crate::lookout::Clearance;
use crate::measured_thread::MeasuredThread;
use crate::opening::with_signs_of_life;
use crate::peer::Peer;
use crate::publish::Publishing;
use crate::ring::Order;
use crate::soak::{self, Holding, Part};
use crate::threads::Peers;
use crate::worker::{Pending, Worker};
use crate::{Error, Result};

/// Sixteen members on the slowest processor that can be emulated have registered by then.
const MOST_SECONDS_FOR_A_KEY: u32 = 120;

pub(crate) struct JobSession {
    daemon: Rc<Daemon>,
    pub(crate) job: Rc<Job>,
    peers: Peers,
    cells: HashMap<u16, Cell>,
    /// The subscriber or path element that the measured thread is busy with.
    running: Option<Pending<EndReport>>,
    /// Whether it runs a path element, a key server or a member, and not the ends of cells.
    is_element: bool,
    /// If it is a member: what it has got.
    membership: Option<watch::Receiver<Membership>>,
    /// Whether it stands behind a gateway, which sends its packets on.
    is_behind_gateway: bool,
}

/// One end that is open.
struct Cell {
    role: Role,
    /// Without its cryptographic keys.
    setup: Setup,
    terms: CellTerms,
    group: Group,
    /// Among real devices: the identities that it sends under.
    clearance: Option<Clearance>,
}

impl JobSession {
    pub(crate) async fn begin(daemon: Rc<Daemon>, assignment: Assignment) -> Result<Self> {
        let Assignment { id, cpu_assignment, network, peers: named } = assignment;
        daemon.jobs.admit(id)?;
        // What goes into a gateway's inside leaves by its outside, which has been checked.
        let is_behind_gateway =
            daemon.jobs.all().iter().any(|job| job.inside.borrow().as_ref() == Some(&network));
        if !is_behind_gateway {
            daemon.config.allow.network(&network)?;
        }
        let mut peers =
            Peers { own_core: Core { host: 0, cpu: cpu_assignment.cpu }, ..Peers::default() };
        for peer in named {
            let peer = Peer::connect(&daemon, id.owner, peer).await?;
            match peer.role {
                ThreadRole::Element(_) | ThreadRole::Keys => peers.elements.push(peer),
                ThreadRole::Subscriber(_) | ThreadRole::Publisher => peers.subscribers.push(peer),
            }
        }
        let worker = Worker::start(daemon.registry, network.clone(), cpu_assignment).await?;
        let job = daemon.jobs.adopt(Job::new(id, worker, network))?;
        Ok(Self {
            daemon,
            job,
            peers,
            cells: HashMap::new(),
            running: None,
            is_element: false,
            membership: None,
            is_behind_gateway,
        })
    }

    pub(crate) async fn open(
        &mut self,
        role: Role,
        setup: Setup,
        caller: &mut Channel,
    ) -> Result<()> {
        let (stream, params, export) = (setup.stream, setup.params.clone(), setup.export_keys);
        let transport = self.daemon.registry.check(&params)?;
        self.allow(role, &setup, params.find(&RATE))?;
        let kept = Setup { credentials: Credentials::default(), ..setup.clone() };
        let clearance = self.clear(transport, &setup, role, caller).await?;
        self.hold_to_allowance().await?;
        let opening =
            self.idle_worker()?.run(move |measured_thread| measured_thread.open(role, &setup));
        let (terms, renewal) = with_signs_of_life(caller, opening).await?;
        self.job.renewals.borrow_mut().extend(renewal.map(|renewal| (stream, renewal)));
        let source =
            if role == Role::Publisher { transport.keying.key_source(&params)? } else { None };
        self.cells.insert(
            stream,
            Cell { role, setup: kept, terms, group: Group::new(source, export), clearance },
        );
        Ok(())
    }

    /// Returns where an end is to stand, if the element is beside one.
    pub(crate) async fn forward(
        &mut self,
        element: String,
        element_setup: ElementSetup,
    ) -> Result<Option<JobNetwork>> {
        if element_setup.beside_end.is_none() && !self.daemon.config.allow.isolated {
            return Err(Error::Forbidden(
                "only an isolated daemon passes on others' frames".into(),
            ));
        }
        self.hold_to_allowance().await?;
        self.open_element(element, element_setup).await
    }

    /// Opens a path element without asking the allow-lists, as for the configuration's own `[forward]`.
    pub(crate) async fn open_element(
        &mut self,
        element: String,
        element_setup: ElementSetup,
    ) -> Result<Option<JobNetwork>> {
        let inside = self
            .idle_worker()?
            .run(move |measured_thread| measured_thread.open_element(&element, &element_setup))
            .await?;
        self.job.inside.replace(inside.clone());
        self.begin_forwarding();
        Ok(inside)
    }

    /// Opens a cell's key server, or the member for the end whose job has the number `end`.
    pub(crate) async fn serve_keys(
        &mut self,
        role: KeyRole,
        setup: Setup,
        end: Option<u64>,
    ) -> Result<()> {
        let keying = self.daemon.registry.check(&setup.params)?.keying;
        match (role, end) {
            (KeyRole::Server, _) if !self.daemon.config.allow.isolated => Err(Error::Forbidden(
                "only an isolated daemon is a key server; `triptime key-server` is for a real network".into(),
            )),
            (KeyRole::Server, _) => self.open_key_job(move |site| keying.key_server(&setup, site)).await,
            (KeyRole::Member(role), Some(number)) => {
                let end = self.daemon.jobs.find(JobId { number, ..self.job.id })?;
                let holder = self.key_line_to(&end).await?;
                self.open_key_job(move |site| keying.member(&setup, role, site, holder)).await
            }
            (KeyRole::Member(_), None) => Err(Error::BadRequest("a member needs an end".into())),
        }
    }

    /// Makes this job the member of another, whose thread must be idle.
    pub(crate) async fn key_line_to(&mut self, holder: &Job) -> Result<Box<dyn KeyHolder>> {
        let key_line = holder.worker.take_keys_from(&self.job.worker).await?;
        self.membership = Some(key_line.membership.subscribe());
        Ok(Box::new(key_line))
    }

    pub(crate) async fn open_key_job(
        &mut self,
        open: impl FnOnce(&mut Site) -> triptime_plugin::Result<Box<dyn Forwarder>> + Send + 'static,
    ) -> Result<()> {
        self.hold_to_allowance().await?;
        self.idle_worker()?.run(|measured_thread| measured_thread.open_key_job(open)).await?;
        self.begin_forwarding();
        Ok(())
    }

    fn begin_forwarding(&mut self) {
        self.is_element = true;
        self.running = Some(self.job.worker.run_block(MeasuredThread::forward));
    }

    /// What it has got, if it is a member.
    pub(crate) fn membership(&self) -> Membership {
        self.membership
            .as_ref()
            .map_or(Membership::Pending, |membership| membership.borrow().clone())
    }

    /// Waits until the member has given its end a key.
    pub(crate) async fn await_key(&mut self, caller: &mut Channel) -> Result<()> {
        let membership = self.membership.as_mut();
        let membership = membership.ok_or_else(|| Error::BadRequest("it is no member".into()))?;
        for _ in 0..MOST_SECONDS_FOR_A_KEY {
            self.job.worker.check()?;
            let settled = membership.wait_for(|membership| *membership != Membership::Pending);
            let settled = timeout(Duration::from_secs(1), settled).await;
            match settled.ok().and_then(|settled| Some(settled.ok()?.clone())) {
                Some(Membership::HasKey) => return Ok(()),
                Some(Membership::Disappointed(why)) => return Err(Error::Broken(why)),
                Some(Membership::Pending) | None => caller.send(&Reply::Progress(0)).await?,
            }
        }
        Err(Error::Broken(format!("its member got no key in {MOST_SECONDS_FOR_A_KEY} s")))
    }

    pub(crate) async fn listen(
        &mut self,
        stream: u16,
        afresh: bool,
        timetable: Option<Timetable>,
    ) -> Result<()> {
        let outages = timetable.unwrap_or_default().outages(clock::monotonic());
        let (listening, is_listening) = oneshot::channel();
        let announce = move || listening.send(()).unwrap_or_default();
        self.reserve(stream, None)?;
        self.running = Some(self.job.worker.run_block(move |measured_thread| {
            measured_thread.listen(stream, afresh, outages, announce)
        }));
        if is_listening.await.is_err() {
            self.park().await?;
        }
        Ok(())
    }

    pub(crate) async fn park(&mut self) -> Result<EndReport> {
        let running =
            self.running.take().ok_or_else(|| Error::BadRequest("nothing is running".into()))?;
        self.job.worker.order(Order::Park)?;
        self.job.fall_silent();
        let report = running.await?;
        self.job.worker.check().map(|()| report)
    }

    pub(crate) async fn publish(&mut self, block: Block, caller: &mut Channel) -> Result<Reply> {
        self.reserve(block.stream, Some(&block))?;
        let Cell { terms, group, .. } = self
            .cells
            .get_mut(&block.stream)
            .ok_or_else(|| Error::BadRequest("no such variant".into()))?;
        let reply = Publishing::new(&self.job.worker, caller, &self.peers, (*terms, group), block)
            .run()
            .await;
        self.job.fall_silent();
        reply
    }

    /// Hands the job over to its soak.
    pub(crate) fn soak(&mut self, soak_assignment: SoakAssignment) -> Result<()> {
        let (log_folder, job, subscriber) = (
            self.daemon.log_folder(self.job.id.owner)?,
            self.job.clone(),
            soak_assignment.subscriber,
        );
        let Some(block) = soak_assignment.block else {
            if self.running.is_none() {
                return Err(Error::BadRequest("nothing is running".into()));
            }
            let part = Part::new(job, &log_folder, soak_assignment)?;
            let running = self
                .running
                .take()
                .ok_or_else(|| Error::BadRequest("nothing is running".into()))?;
            let holding = Holding { subscriber, is_element: self.is_element, running };
            part.detach(async move |part| holding.run(part).await);
            return Ok(());
        };
        self.reserve(block.stream, Some(&block))?;
        let part = Part::new(job, &log_folder, soak_assignment)?;
        let Cell { terms, group, .. } = self
            .cells
            .remove(&block.stream)
            .ok_or_else(|| Error::BadRequest("no such variant".into()))?;
        let publishing =
            soak::Publishing::new(std::mem::take(&mut self.peers), terms, group, block);
        part.detach(async move |part| publishing.run(part).await);
        Ok(())
    }

    /// From the next block on, a cell's work takes these times. A path element is told before it is opened.
    pub(crate) async fn emulate(&mut self, stream: u16, costs: Costs) -> Result<()> {
        let store = move |measured_thread: &mut MeasuredThread| {
            measured_thread.emulate(stream, costs);
            Ok(())
        };
        self.idle_worker()?.run(store).await
    }

    /// Ends the path element's block, and lets it go on forwarding.
    pub(crate) async fn end_element_block(
        &mut self,
        timed: Range<Instant>,
        discard: bool,
    ) -> Result<ElementReport> {
        self.between_polls(move |measured_thread| {
            let report = measured_thread.tell_element(|element, _| element.end(timed, discard))?;
            Ok(measured_thread.with_emulation(report))
        })
        .await
    }

    /// A path element pauses for this. The runner asks only between blocks.
    pub(crate) async fn tell_element<T: Send + 'static>(
        &mut self,
        tell: impl FnOnce(&mut dyn Forwarder, &dyn Clock) -> triptime_plugin::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.between_polls(move |measured_thread| measured_thread.tell_element(tell)).await
    }

    /// Does `work` on the measured thread, and then lets the path element go on forwarding.
    async fn between_polls<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut MeasuredThread) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.park().await?;
        let answer = self.job.worker.run(work).await?;
        self.running = Some(self.job.worker.run_block(MeasuredThread::forward));
        Ok(answer)
    }

    pub(crate) async fn session_keys(&mut self, stream: u16) -> Result<Secrets> {
        if self.is_element {
            return self.tell_element(|element, _| element.session_keys()).await;
        }
        let mut keys = self
            .idle_worker()?
            .run(move |measured_thread| measured_thread.session_keys(stream))
            .await?;
        keys.extend(self.cells.get(&stream).into_iter().flat_map(|cell| cell.group.exported()));
        Ok(keys)
    }

    pub(crate) async fn evidence(&self, stream: u16) -> Result<Evidence> {
        self.idle_worker()?.run(move |measured_thread| measured_thread.evidence(stream)).await
    }

    /// Takes a cell's share of the rate, and its identities, for as long as it runs. A publisher goes by its block.
    fn reserve(&self, stream: u16, block: Option<&Block>) -> Result<()> {
        self.idle_worker()?;
        let Cell { role, setup, clearance, .. } =
            self.cells.get(&stream).ok_or_else(|| Error::BadRequest("no such variant".into()))?;
        if block.is_some() != (*role == Role::Publisher) {
            return Err(Error::BadRequest("that is the variant's other end".into()));
        }
        let rate = block.map_or(setup.params.find(&RATE), |block| {
            block.saturate_for.is_none().then_some(block.pace.rate)
        });
        if !rate.is_none_or(|rate| rate > 0.0) {
            return Err(Error::BadRequest("a rate is more than nothing".into()));
        }
        clearance.iter().try_for_each(|clearance| self.daemon.lookout.ensure_unheard(clearance))?;
        let (frames, device_clients) = self.allow(*role, setup, rate)?;
        self.job.frames.set(frames);
        self.job.device_clients.set(device_clients);
        self.job.sending_as.replace(clearance.clone());
        Ok(())
    }

    /// Without a `rate`, it sends as fast as it can. Returns its frames a second, and its clients at a device.
    fn allow(&self, role: Role, setup: &Setup, rate: Option<f64>) -> Result<(f64, usize)> {
        let transport = self.daemon.registry.transport(setup.params.get(&TRANSPORT)?)?;
        // However rare the messages are, the frames of one go within a second.
        let emission = transport.live_safety.emission(
            setup,
            role,
            rate.map_or(f64::INFINITY, |rate| rate.max(1.0)),
        )?;
        let Daemon { config, jobs, .. } = &*self.daemon;
        let clients = emission.as_ref().map_or(0, |emission| emission.device_clients);
        config.allow.clients(clients, jobs.device_clients_besides(&self.job))?;
        Ok((config.allow.emission(emission, self.mtu()?, jobs.frames_besides(&self.job))?, clients))
    }

    /// From now on, the measured thread is stopped if it sends more than `allow.rate`. Behind a
    /// gateway, it is the gateway's thread that counts.
    async fn hold_to_allowance(&self) -> Result<()> {
        let allowance = self.daemon.allowance.clone().filter(|_| !self.is_behind_gateway);
        let Some(allowance) = allowance else { return Ok(()) };
        let mtu = self.mtu()?;
        let bind = move |_: &mut MeasuredThread| {
            allowance.bind_this_thread(mtu);
            Ok(())
        };
        self.idle_worker()?.run(bind).await
    }

    /// Listens until no other device can be expected to have the end's identities.
    async fn clear(
        &self,
        transport: Transport,
        setup: &Setup,
        role: Role,
        caller: &mut Channel,
    ) -> Result<Option<Clearance>> {
        let Daemon { config, lookout, jobs, .. } = &*self.daemon;
        let Some(claim) = transport.live_safety.claim(setup, role)? else { return Ok(None) };
        self.job.of_other_ends.borrow_mut().extend(&claim.of_other_ends);
        let silence = config.allow.silence_before_sending(claim.heartbeat);
        let Some(silence) = silence.filter(|_| !claim.own.is_empty()) else { return Ok(None) };
        let interface = self
            .job
            .network
            .interfaces
            .first()
            .ok_or_else(|| Error::BadRequest("no interface was assigned".into()))?;
        let waiting = async || Ok(caller.send(&Reply::Progress(0)).await?);
        lookout.clear(jobs, interface, claim, silence, waiting).await.map(Some)
    }

    /// That of its interface. A job without one sends nothing.
    fn mtu(&self) -> Result<usize> {
        let Some(interface) = self.job.network.interfaces.first() else { return Ok(usize::MAX) };
        adapter::mtu(interface).map_err(Error::during(format!("opening {interface}")))
    }

    fn idle_worker(&self) -> Result<&Worker> {
        if self.running.is_some() {
            return Err(Error::BadRequest("the measured thread is busy".into()));
        }
        Ok(&self.job.worker)
    }
}

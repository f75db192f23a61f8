//! The jobs of one lab or set of hosts, and running a block on them.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, anyhow, bail, ensure};
use futures_util::future::{join, join_all};
use triptime_control::{
    Block, Captured, Client, DaemonAddress, EndReport, Reply, Request, SoakAssignment,
};
use triptime_lab::Lab;
use triptime_measure::{Instant, Interval, Measurement, Nanos, Timetable};
use triptime_plugin::{Challenge, ElementBlock, Role, Secrets, Setup};
use triptime_results::CellEvidence;
use triptime_scenario::{Cell, Emulated};
use triptime_sys::clock;

use crate::branch::{Branch, Finding};
use crate::context::Context;
use crate::emulation::ensure_slower;
use crate::interrupt::Interrupt;
use crate::key_jobs::KeyJobs;
use crate::launch::{Launched, Program, launch};
use crate::placement::{PUBLISHER, Placement, SUBSCRIBER};
use crate::watched::Watched;

/// Time for every host to hear of a block's start before that has come.
pub(crate) const NOTICE: Nanos = Nanos::millis(250);

/// Hears what a block yields while it runs. Subscribers are counted from 0.
pub(crate) trait Observer {
    /// Whether to record the frames at each subscriber.
    fn captures(&self) -> bool {
        false
    }

    fn progress(&mut self, _settled: u64) {}

    fn interval(&mut self, _subscriber: usize, _: &Interval) {}

    fn frames(&mut self, _subscriber: usize, _: &[Captured], _drops: u64) {}
}

impl Observer for () {}

/// A block, and how the path is to treat it.
#[derive(Clone, Copy)]
pub(crate) struct BlockRun {
    pub(crate) block: Block,
    /// Whether links may lose and jitter. A proof must get through.
    pub(crate) by_chance: bool,
    /// A path element's name, and what its hosts are to try on each other.
    pub(crate) challenge: Option<(&'static str, Challenge)>,
    /// Whether frames still on a link afterwards are forgotten. A connection needs them.
    pub(crate) discard: bool,
    /// For a block with a timetable: when its first message is due, once that has been settled.
    pub(crate) start: Option<Instant>,
}

impl BlockRun {
    /// What the element of this name is told, on the way to one subscriber.
    pub(crate) fn for_element(&self, element: &str, branch: usize, active: Nanos) -> ElementBlock {
        // Each branch loses other frames.
        let seed = self.by_chance.then_some(self.block.pace.seed ^ (branch as u64).reverse_bits());
        let challenge =
            self.challenge.filter(|&(name, _)| name == element).map(|(_, challenge)| challenge);
        ElementBlock { seed, challenge, active, ..ElementBlock::default() }
    }

    /// The block's timetable, for a host that is told of it now.
    pub(crate) fn timetable(&self) -> Option<Timetable> {
        let starts_in = clock::monotonic().until(self.start?);
        Some(Timetable { starts_in, ..self.block.timetable? })
    }
}

pub(crate) struct Path {
    /// A cell that it was started for.
    pattern: Cell,
    /// Whether it was started beside another like it.
    is_twin: bool,
    /// How long its blocks have taken so far.
    active: Nanos,
    /// No other path on its hosts has it.
    pub(crate) number: u8,
    lab: Option<Lab>,
    daemons: Vec<(String, DaemonAddress)>,
    publisher: Client,
    /// One that has failed leaves its error, and the others finish the block.
    branches: Vec<Result<Branch>>,
    key_jobs: KeyJobs,
    open: HashSet<u16>,
    /// By stream, while no work is being done with it.
    pub(crate) watched: HashMap<u16, Watched>,
}

impl Path {
    pub(crate) async fn start(
        context: &Context<'_>,
        cell: &Cell,
        is_twin: bool,
        how: (&Program, &Placement),
        number: u8,
    ) -> Result<Self> {
        let Launched { lab, publisher, branches, key_jobs, daemons } =
            launch(context, cell, how, number).await?;
        let (pattern, branches) = (cell.clone(), branches.into_iter().map(Ok).collect());
        Ok(Self {
            pattern,
            is_twin,
            active: Nanos(0),
            number,
            lab,
            daemons,
            publisher,
            branches,
            key_jobs,
            open: HashSet::new(),
            watched: HashMap::new(),
        })
    }

    pub(crate) fn carries(&self, cell: &Cell, is_twin: bool) -> bool {
        self.is_twin == is_twin && self.pattern.shares_lab_with(cell)
    }

    /// Opens every end of a cell, unless they are open. On named hosts each listens for a while
    /// first, so all are asked at once.
    pub(crate) async fn open(
        &mut self,
        stream: u16,
        setup: impl FnOnce() -> Setup,
        emulated @ [of_publisher, of_subscribers]: &[Option<Emulated>; 2],
    ) -> Result<()> {
        if !self.open.insert(stream) {
            return Ok(());
        }
        let setup = setup();
        let open_subscriber = async |(subscriber, slot): (usize, &mut Result<Branch>)| {
            let request = Request::Open(Role::Subscriber, Setup { subscriber, ..setup.clone() });
            if let Ok(branch) = slot
                && let Err(why) = branch.subscriber.order(&request).await
            {
                *slot = Err(why.into());
            }
        };
        let subscribers = join_all(self.branches.iter_mut().enumerate().map(open_subscriber));
        let request = Request::Open(Role::Publisher, setup.clone());
        let (_, opened) = join(subscribers, self.publisher.order(&request)).await;
        self.ensure_a_branch_is_left()?;
        opened?;
        self.key_jobs.open(&setup, emulated).await?;
        if let Some(Emulated { costs, .. }) = of_publisher {
            self.publisher.order(&Request::Emulate(stream, costs.clone())).await?;
        }
        let Some(Emulated { costs, .. }) = of_subscribers else { return Ok(()) };
        let request = Request::Emulate(stream, costs.clone());
        self.on_each_branch(async |_, branch| Ok(branch.subscriber.order(&request).await?)).await
    }

    /// Returns what was found at each subscriber that has not failed.
    pub(crate) async fn run(
        &mut self,
        block_run: BlockRun,
        observer: &mut dyn Observer,
        interrupt: &Interrupt,
    ) -> Result<Vec<Option<Finding>>> {
        let (BlockRun { block, discard, .. }, captures) = (block_run, observer.captures());
        let (active, origin) = (self.active, clock::monotonic() - self.active);
        if captures {
            self.key_jobs.start_capture().await?;
            self.on_each_branch(async |_, branch| branch.start_capture().await).await?;
        }
        let block_run = self.settle_start(block_run).await?;
        self.on_each_branch(async |index, branch| branch.begin(&block_run, index, active).await)
            .await?;
        if captures && self.branches.is_empty() {
            self.publisher
                .order(&Request::Capture { interface: 0, departures_only: false })
                .await?;
        }
        let timetable = block_run.timetable();
        let is_in_time = timetable.is_none_or(|timetable| timetable.starts_in > Nanos(0));
        ensure!(is_in_time, "its hosts were too slow to start it together");
        let (measurements, publisher) =
            self.publish(Block { timetable, ..block }, observer, interrupt).await?;
        self.key_jobs.end().await?;
        ensure_slower(PUBLISHER, publisher.too_fast)?;

        let mut findings = Vec::new();
        for (index, measurement) in measurements.into_iter().enumerate() {
            findings.push(match measurement {
                Ok(mut measurement) => {
                    measurement.ledger.socket_drops = publisher.socket_drops;
                    let (subscriber, element_reports) = Default::default();
                    let rate = block.saturate_for.is_none().then_some(block.pace.rate);
                    Some(Finding { measurement, publisher, subscriber, element_reports, rate })
                }
                Err(why) if self.branches.is_empty() => bail!(why),
                Err(why) => {
                    self.branches[index] = Err(anyhow!(why));
                    None
                }
            });
        }
        self.on_each_branch(async |index, branch| {
            let Some(finding) = &mut findings[index] else { return Ok(()) };
            let from = finding.measurement.timed_from.unwrap_or(Instant::NEVER);
            let Measurement { ledger, span, .. } = &finding.measurement;
            let lasted =
                if finding.rate.is_some() { block.pace.periods(ledger.scheduled) } else { *span };
            branch.end(finding, from..from + lasted, discard).await
        })
        .await?;
        self.active = clock::monotonic() - origin;
        self.fetch_frames(observer, true).await?;
        let has_failed = |index: usize| self.branches.get(index).is_some_and(Result::is_err);
        Ok(findings
            .into_iter()
            .enumerate()
            .map(|(index, finding)| finding.filter(|_| !has_failed(index)))
            .collect())
    }

    /// Sees that each end has its keys. For a block with a timetable, the key server and its members
    /// begin afresh, and the start is set far enough ahead for that.
    async fn settle_start(&mut self, mut block_run: BlockRun) -> Result<BlockRun> {
        const ATTEMPTS: usize = 3;
        for _ in 0..ATTEMPTS {
            block_run.start =
                block_run.block.timetable.map(|_| clock::monotonic() + self.key_jobs.lead());
            self.key_jobs.begin(&block_run, block_run.start.is_some()).await?;
            if block_run.start.is_none_or(|start| clock::monotonic() + Nanos(NOTICE.0 / 2) < start)
            {
                break;
            }
        }
        Ok(block_run)
    }

    /// Hands every job over to a soak. `soak_assignment` gets the index of the subscriber that a job
    /// works for, and the publisher's block.
    pub(crate) async fn soak(
        &mut self,
        block_run: BlockRun,
        soak_assignment: impl Fn(Option<usize>, Option<Block>) -> Result<SoakAssignment>,
    ) -> Result<()> {
        self.key_jobs.begin(&block_run, false).await?;
        for client in self.key_jobs.clients() {
            client.order(&Request::Soak(soak_assignment(None, None)?.into())).await?;
        }
        for (index, branch) in self.branches.iter_mut().enumerate() {
            let branch = branch.as_mut().map_err(|why| anyhow!("{why:#}"))?;
            branch.begin(&block_run, index, self.active).await?;
            for client in branch.clients() {
                client.order(&Request::Soak(soak_assignment(Some(index), None)?.into())).await?;
            }
        }
        let assignment = soak_assignment(None, Some(block_run.block))?;
        Ok(self.publisher.order(&Request::Soak(assignment.into())).await?)
    }

    /// Each once, the publisher's first.
    pub(crate) fn daemons(&self) -> Vec<(String, DaemonAddress)> {
        let is_first = |&place: &usize| !self.daemons[..place].contains(&self.daemons[place]);
        (0..self.daemons.len()).filter(is_first).map(|place| self.daemons[place].clone()).collect()
    }

    /// For each subscriber, the publisher's evidence and its own.
    pub(crate) async fn evidence(&mut self, stream: u16) -> Result<Vec<CellEvidence>> {
        let hosts = [(PUBLISHER.into(), self.publisher.evidence(stream).await?)].into();
        let shared = CellEvidence { hosts, ..CellEvidence::default() };
        let mut all = vec![shared; self.branches.len().max(1)];
        self.on_each_branch(async |index, branch| {
            all[index].hosts.insert(SUBSCRIBER.into(), branch.subscriber.evidence(stream).await?);
            Ok(())
        })
        .await?;
        all.iter_mut()
            .enumerate()
            .for_each(|(index, evidence)| self.key_jobs.add_evidence(index, evidence));
        Ok(all)
    }

    /// For each subscriber, the keys of the publisher, of the members and of its path.
    pub(crate) async fn session_keys(&mut self, stream: u16) -> Result<Vec<Secrets>> {
        let mut shared = self.publisher.session_keys(stream).await?;
        shared.extend(self.key_jobs.session_keys().await?);
        let mut all = vec![shared; self.branches.len().max(1)];
        self.on_each_branch(async |index, branch| {
            all[index].extend(branch.session_keys().await?);
            Ok(())
        })
        .await?;
        Ok(all)
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.branches.iter().all(Result::is_ok)
    }

    /// Ends the lab after `error`. A daemon's death explains more than the broken call that followed.
    pub(crate) async fn abandon(mut self, error: anyhow::Error) -> anyhow::Error {
        let cause = self.trouble().await.map_or(error, |trouble| anyhow!(trouble));
        self.end().await;
        cause
    }

    async fn trouble(&mut self) -> Option<String> {
        self.lab.as_mut()?.trouble().await
    }

    /// A host's daemon stays, and the next job there may want the same ports.
    async fn end(&mut self) {
        if let Some(lab) = self.lab.take() {
            return lab.close().await;
        }
        let others = self.branches.iter_mut().flatten().flat_map(Branch::clients);
        for client in [&mut self.publisher].into_iter().chain(others).chain(self.key_jobs.clients())
        {
            tokio::time::timeout(std::time::Duration::from_secs(1), client.order(&Request::End))
                .await
                .ok();
        }
    }

    /// Ends the lab, and returns each subscriber that had failed, with the cause.
    pub(crate) async fn close(mut self) -> Vec<(usize, anyhow::Error)> {
        let failed =
            self.branches.iter().enumerate().filter_map(|(index, branch)| {
                Some((index, anyhow!("{:#}", branch.as_ref().err()?)))
            });
        let mut failed: Vec<_> = failed.collect();
        if let [(_, error)] = &mut failed[..]
            && let Some(trouble) = self.trouble().await
        {
            *error = anyhow!(trouble);
        }
        self.end().await;
        failed
    }

    async fn publish(
        &mut self,
        block: Block,
        observer: &mut dyn Observer,
        interrupt: &Interrupt,
    ) -> Result<(Vec<Result<Measurement, String>>, EndReport)> {
        self.publisher.send(&Request::Publish(block)).await?;
        let mut stopping = false;
        loop {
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
                Reply::Interval(subscriber, interval) => observer.interval(subscriber, &interval),
                Reply::Measured(measurements, report) => return Ok((measurements, report)),
                _ => bail!("the publisher's daemon answered out of turn"),
            }
        }
    }

    async fn fetch_frames(&mut self, observer: &mut dyn Observer, last: bool) -> Result<()> {
        if !observer.captures() {
            return Ok(());
        }
        // Without a subscriber it is the publisher's, which is too busy to ask until the end.
        if self.branches.is_empty() && last {
            let (frames, drops) = self.publisher.frames(true).await?;
            observer.frames(0, &frames, drops);
            return Ok(());
        }
        let (of_keys, key_drops) = self.key_jobs.frames(last).await?;
        self.on_each_branch(async |index, branch| {
            let (mut frames, drops) = branch.frames(last).await?;
            frames.extend_from_slice(&of_keys);
            frames.sort_by_key(|frame| frame.time);
            observer.frames(index, &frames, drops + key_drops);
            Ok(())
        })
        .await
    }

    /// Fails only once no branch is left.
    async fn on_each_branch(
        &mut self,
        mut step: impl AsyncFnMut(usize, &mut Branch) -> Result<()>,
    ) -> Result<()> {
        for (index, slot) in self.branches.iter_mut().enumerate() {
            if let Ok(branch) = slot
                && let Err(why) = step(index, branch).await
            {
                *slot = Err(why);
            }
        }
        self.ensure_a_branch_is_left()
    }

    fn ensure_a_branch_is_left(&self) -> Result<()> {
        match &self.branches[..] {
            [Err(first), others @ ..] if others.iter().all(Result::is_err) => bail!("{first:#}"),
            _ => Ok(()),
        }
    }
}

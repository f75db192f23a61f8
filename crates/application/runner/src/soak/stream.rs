//! One cell of a soak. Each start of it, with new keys and new logs, is a shift.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context as _, Result, bail};
use triptime_control::{Block, SoakAssignment};
use triptime_measure::Nanos;
use triptime_plugin::keys::{DEADLINE, RATE};
use triptime_results::soak::{Header, LogFolder, Soak};
use triptime_results::{FORMAT, Folder, Status};
use triptime_sys::clock;

use super::watch::Watch;
use crate::cell_run::CellRun;
use crate::conclusion::record_evidence;
use crate::context::Context;
use crate::host_lacks::HostLacks;
use crate::launch::{Program, dial};
use crate::path::BlockRun;
use crate::placement::Placement;
use crate::running::Running;
use crate::watched::Watched;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A stream that cannot be started is tried again after this long, and then ever more rarely.
const RETRY: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(60)];
/// For how long after the end the last logs are waited for.
const LAST_CALL: Duration = Duration::from_secs(12);

pub(super) struct SoakStream<'a> {
    running: Running<'a>,
    /// Its place among all the soak's cells.
    index: usize,
    optional: bool,
    /// As it was before any proof.
    pristine: CellRun,
    /// Whether its jobs are open and proved, and wait to be started.
    is_ready: bool,
    /// One for each of its daemons, the publisher's first.
    watches: Vec<Watch>,
    retry: (Instant, Duration),
    complaint: Option<String>,
}

impl<'a> SoakStream<'a> {
    pub(super) fn new(
        context: &'a Context<'a>,
        cell_runs: &[CellRun],
        index: usize,
        optional: bool,
    ) -> Result<Self> {
        // Streams on the same hosts must not share a tunnel's number.
        let running = Running::with(
            context,
            cell_runs.to_vec(),
            Placement::anywhere().into(),
            Program::own()?,
            index as u8,
        );
        let (pristine, retry) = (cell_runs[index].clone(), (Instant::now(), RETRY[0]));
        Ok(Self {
            running,
            index,
            optional,
            pristine,
            is_ready: false,
            watches: Vec::new(),
            retry,
            complaint: None,
        })
    }

    pub(super) fn cell_run(&self) -> &CellRun {
        &self.running.cell_runs[self.index]
    }

    /// A failure shows again when the cell is prepared.
    pub(super) fn make_keys(&mut self) {
        let CellRun { cell, credentials, .. } = &mut self.running.cell_runs[self.index];
        if cell.unsupported.is_none() {
            *credentials =
                cell.transport.keying.credentials(&cell.params, &cell.files).unwrap_or_default();
        }
    }

    /// Proves the cell, and enters the evidence or the failure in its results.
    pub(super) async fn admit(&mut self) -> bool {
        if self.pristine.cell.unsupported.is_some() {
            return false;
        }
        if let Err(why) = self.prove().await {
            let status = if self.optional && HostLacks::explains(&why) {
                Status::Skipped
            } else {
                Status::Failed
            };
            self.running.drop_out(self.index, status, &why);
            self.running.close_labs().await;
        }
        self.is_ready
    }

    /// Collects the stream's logs, and starts it unless all of it is running. Returns whether any of
    /// it is, or may be.
    pub(super) async fn tend(&mut self, soak: &Soak, folder: &Folder) -> bool {
        let tended = self.try_to_tend(soak, folder).await;
        let complaint = tended.as_ref().err().map(|why| format!("{why:#}"));
        if let Some(complaint) = complaint.as_ref().filter(|_| complaint != self.complaint) {
            tracing::warn!("{}: {complaint}", self.pristine.cell.id);
        }
        self.complaint = complaint;
        tended.unwrap_or(true)
    }

    /// Whether it could be reached and started when it was last tended.
    pub(super) fn is_sound(&self) -> bool {
        self.complaint.is_none()
    }

    /// Tends it until the soak's end. Ctrl-C stops it, and SIGTERM leaves a host's daemons running.
    pub(super) async fn keep(mut self, soak: &Soak, folder: &Folder) {
        let (interrupt, is_on_hosts) =
            (&self.running.context.interrupt, self.pristine.cell.host.is_some());
        // Not from the end itself, which a laptop may have slept through.
        let (mut seen_to_end, last_call) = (None, LAST_CALL + soak.calendar.drift().into());
        let mut watched = Watched::of_unknown_content(&self.pristine.cell, self.index as u16);
        loop {
            tokio::select! {
                () = tokio::time::sleep(LOOK_EVERY) => {}
                () = interrupt.wait() => {}
            }
            let is_leaving = interrupt.is_set();
            if interrupt.is_ctrl_c() || (is_leaving && !is_on_hosts) {
                for watch in &mut self.watches {
                    if let Err(why) = watch.cease().await {
                        tracing::warn!("{} may still be sending: {why:#}", self.pristine.cell.id);
                    }
                }
            }
            let has_ended = soak.calendar.elapsed() >= soak.calendar.duration_ns;
            let is_running = self.tend(soak, folder).await;
            if !has_ended {
                let daemons = Vec::from_iter(self.watches.iter().map(Watch::daemon));
                watched.pass_on(self.running.context, &daemons).await;
            }
            let waited = has_ended.then(|| seen_to_end.get_or_insert_with(Instant::now).elapsed());
            if is_leaving || waited.is_some_and(|waited| !is_running || waited > last_call) {
                break;
            }
        }
        self.running.close_labs().await;
    }

    async fn try_to_tend(&mut self, soak: &Soak, folder: &Folder) -> Result<bool> {
        let running = if self.is_ready {
            Ok(0)
        } else {
            self.look(&LogFolder::new(&folder.logs(), soak.owner()?)).await
        };
        let (cell, left) = (
            &self.pristine.cell,
            soak.calendar.duration_ns.saturating_sub(soak.calendar.elapsed()),
        );
        let parts = cell.job_count();
        // A host that is out of reach may well be running its part. A lab that is, is dead.
        let running = if cell.host.is_some() { running? } else { running.unwrap_or(0) };
        let is_worth_it = self.is_ready || left > soak.calendar.interval_ns + (3 * LEAD).into();
        if running == parts || !is_worth_it || self.running.context.interrupt.is_set() {
            return Ok(running > 0);
        }
        if Instant::now() < self.retry.0 {
            bail!(
                self.complaint
                    .clone()
                    .unwrap_or("it has ended again, and will be started shortly".into())
            );
        }
        // The wait grows for a stream that keeps ending, too.
        let wait = if self.retry.0.elapsed() > RETRY[1] { RETRY[0] } else { self.retry.1 };
        self.retry = (Instant::now() + wait, (2 * wait).min(RETRY[1]));
        let started = self.start(soak).await;
        if started.is_err() {
            self.stop().await;
        }
        started.map(|()| true)
    }

    /// Returns how many parts are running. A daemon that fails keeps no other's logs back.
    async fn look(&mut self, log_folder: &LogFolder) -> Result<usize> {
        let cell = &self.pristine.cell;
        if self.watches.is_empty() {
            let mut watches = Vec::new();
            for host in cell.hosts() {
                watches.push(Watch::new(
                    host.name.clone(),
                    dial(host).await?,
                    self.running.context.owner,
                    self.index,
                ));
            }
            self.watches = watches;
        }
        let mut counts = Vec::new();
        for watch in &mut self.watches {
            // A throwaway lab's daemons write straight into the folder.
            counts.push(watch.look(cell.host.is_some().then_some(log_folder)).await);
        }
        counts.into_iter().sum()
    }

    async fn prove(&mut self) -> Result<()> {
        let index = self.index;
        self.running.prepare(index).await?;
        self.running.prove(index).await?;
        // A challenge may have ended the connection that the evidence is of.
        let findings = self.running.run_block(index, self.running.blocks(index)?.trial()).await?;
        let found = findings.into_iter().zip(self.running.evidence(index).await?);
        for (result, (finding, evidence)) in
            self.running.cell_runs[index].results.iter_mut().zip(found)
        {
            let finding = finding.filter(|_| result.status != Status::Failed);
            record_evidence(
                &self.pristine.cell,
                result,
                &finding.context(result.reason.clone().unwrap_or_default())?,
                evidence,
            );
            // Remarks are about that short block.
            result.evidence.hosts.values_mut().for_each(|host| host.remark = None);
        }
        self.is_ready = true;
        Ok(())
    }

    async fn stop(&mut self) {
        for watch in &mut self.watches {
            watch.cease().await.ok();
        }
        self.running.close_labs().await;
    }

    async fn start(&mut self, soak: &Soak) -> Result<()> {
        let is_again = !self.is_ready;
        if is_again {
            self.stop().await;
            self.running.cell_runs[self.index] = self.pristine.clone();
            self.prove().await?;
        }
        self.is_ready = false;
        let (calendar, cell, stream) = (soak.calendar, &self.cell_run().cell, self.index as u16);
        let ready =
            (SystemTime::now() + LEAD).duration_since(calendar.time(Nanos(0))).unwrap_or_default();
        let first = Nanos::from(ready).0.div_ceil(calendar.interval_ns.0);
        let header = Header {
            format: FORMAT,
            name: soak.run.name.clone(),
            ids: cell.subscribers.iter().map(|subscriber| subscriber.id.clone()).collect(),
            calendar,
            first,
            deadline_ns: cell.params.get(&DEADLINE)?,
            rate: cell.params.get(&RATE)?,
        };
        let blocks = self.running.blocks(self.index)?;
        let starts_in = || {
            let left = calendar.time(calendar.offset(first)).duration_since(SystemTime::now());
            left.ok().map(Nanos::from).context("its hosts were too slow to start it")
        };
        let block = blocks.soak(calendar.offset(first), calendar.duration_ns, rand::random());
        let block_run =
            BlockRun { start: Some(clock::monotonic() + starts_in()?), ..blocks.timed(block) };
        let soak_assignment = |subscriber: Option<usize>, block: Option<Block>| {
            Ok(SoakAssignment {
                stream,
                subscriber,
                header: header.clone(),
                starts_in: starts_in()?,
                block,
            })
        };
        let owner = self.running.context.owner;
        let watch = |(name, dial)| Watch::new(name, dial, owner, self.index);
        self.watches = self
            .running
            .on_path(self.index, stream, async |path| Ok(path.daemons()))
            .await?
            .into_iter()
            .map(watch)
            .collect();
        self.running
            .on_path(self.index, stream, async |path| path.soak(block_run, soak_assignment).await)
            .await?;
        if self.pristine.cell.host.is_some() {
            self.running.close_labs().await;
        }
        if is_again {
            tracing::info!(
                "{} runs again from {}",
                self.pristine.cell.id,
                calendar.stamp(calendar.offset(first))
            );
        }
        Ok(())
    }
}

/// Time for every daemon to hear of its part before the first message is due.
pub(crate) const LEAD: Duration = Duration::from_secs(1);

//! One cell's measured messages, from its first stretch to its last.

use anyhow::{Context as _, Result};
use triptime_judge::is_overloaded;
use triptime_measure::Nanos;
use triptime_results::{CellEvidence, Status};

use crate::Estimate;
use crate::branch::Finding;
use crate::collected::Collected;
use crate::path::Path;
use crate::recorder::Recorder;
use crate::running::Running;
use crate::stretches::{Stretch, Stretches};

/// Short stretches would each begin without a backlog, and so hide one that grows. A cell whose
/// busiest part has this much load is therefore measured without a break.
const UNBROKEN_FROM_LOAD: f64 = 0.8;
/// Fewer messages than this say too little of the load.
const LOAD_IS_KNOWN_AFTER: u64 = 16;

/// A cell that is being measured.
pub(crate) struct Measuring<'a> {
    pub(crate) stretches: Stretches,
    /// It is made for the first stretch.
    pub(crate) recorder: Option<Recorder<'a>>,
    /// One for each subscriber.
    pub(crate) collected: Vec<Collected>,
    /// For each subscriber: what its ends had used and seen after the last stretch.
    pub(crate) evidence: Vec<CellEvidence>,
    /// A burst is over before a backlog can grow, and a cell without a rate saturates on purpose.
    pub(crate) may_exceed_capacity: bool,
}

impl Measuring<'_> {
    pub(crate) fn is_unbroken(&self) -> bool {
        self.stretches.is_unbroken()
    }

    /// Whether, as far as is known yet, some subscriber receives its messages and keeps up.
    pub(crate) fn can_be_compared(&self) -> bool {
        let is_able = |whole: &Finding| {
            whole.measurement.ledger.delivered() > 0
                && (self.may_exceed_capacity || !is_overloaded(&whole.workload()))
        };
        let is_known = self.is_unbroken() && self.recorder.is_some();
        !is_known || self.collected.iter().filter_map(Collected::whole).any(is_able)
    }

    /// Takes what a stretch found at each subscriber. It ended so long after the run began.
    pub(crate) fn add(
        &mut self,
        stretch: Stretch,
        findings: Vec<Option<Finding>>,
        ended: Nanos,
    ) -> Result<()> {
        for (collected, finding) in self.collected.iter_mut().zip(findings) {
            finding.map(|finding| collected.add(finding, ended)).transpose()?;
            if stretch.ends_repetition {
                collected.end_repetition();
            }
        }
        let is_busy = |whole: &Finding| {
            whole.measurement.ledger.scheduled >= LOAD_IS_KNOWN_AFTER
                && whole.workload().highest() >= UNBROKEN_FROM_LOAD
        };
        if self.collected.iter().filter_map(Collected::whole).any(is_busy) {
            self.stretches.keep_unbroken();
        }
        Ok(())
    }
}

impl<'a> Running<'a> {
    /// Plans the stretches of the cell at `index` over so many rounds, if it is fit to be measured.
    pub(crate) fn begin_measuring(&mut self, index: usize, rounds: u64) -> Option<Measuring<'a>> {
        let cell_run = Some(&self.cell_runs[index]).filter(|cell_run| cell_run.fit)?;
        let blocks = match self.blocks(index) {
            Ok(blocks) => blocks,
            Err(why) => {
                self.drop_out(index, Status::Failed, &why);
                return None;
            }
        };
        let mut stretches = blocks.stretches(rounds);
        // A capture is to show one conversation from its start.
        let is_captured = self.context.options.capture && cell_run.cell.has_link();
        if is_captured || blocks.rate() >= UNBROKEN_FROM_LOAD * cell_run.trial.capacity {
            stretches.keep_unbroken();
        }
        let payload_bytes = cell_run.cell.throughput_payload();
        Some(Measuring {
            stretches,
            recorder: None,
            collected: cell_run.results.iter().map(|_| Collected::new(payload_bytes)).collect(),
            evidence: Vec::new(),
            may_exceed_capacity: cell_run.cell.is_burst() || cell_run.cell.saturates(),
        })
    }

    /// Returns what was found at each subscriber that did not fail.
    pub(crate) async fn send_stretch(
        &mut self,
        index: usize,
        measuring: &mut Measuring<'a>,
        stretch: Stretch,
    ) -> Result<Vec<Option<Finding>>> {
        let (context, blocks) = (self.context, self.blocks(index)?);
        let folder = context.folder.context("there is no result folder")?;
        let block = blocks.stretch(stretch, context.seed_of(stretch.number));
        let recorder = match &mut measuring.recorder {
            Some(recorder) => recorder,
            none => {
                let cell_run = &self.cell_runs[index];
                let capturing = context.options.capture && cell_run.cell.has_link();
                none.insert(Recorder::new(context, folder, cell_run, block, capturing))
            }
        };
        recorder.begin_stretch();

        // Later turns, which count only towards the overhead, must not be in the evidence or the keys.
        let is_last = measuring.stretches.is_over();
        let send = async |path: &mut Path| {
            let findings = path.run(blocks.timed(block), recorder, &context.interrupt).await?;
            let is_last = is_last || context.interrupt.is_set();
            let keys = match is_last && context.options.export_keys {
                true => path.session_keys(block.stream).await?,
                false => Vec::new(),
            };
            // That after the first stretch stands if the cell does not get to its last.
            let evidence = match is_last || stretch.number == 0 {
                true => Some(path.evidence(block.stream).await?),
                false => None,
            };
            Ok((findings, keys, evidence))
        };
        let (findings, keys, evidence) = self.on_path(index, block.stream, send).await?;
        context.progress.finished(Estimate::of_block(&block));
        if let Some(evidence) = evidence {
            measuring.evidence = evidence;
        }
        for (result, keys) in self.cell_runs[index].results.iter().zip(&keys) {
            context.written(folder.export_keys(&result.id, keys));
        }
        Ok(findings)
    }
}

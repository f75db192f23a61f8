//! Writes a cell's files as its stretches run, so that the runner's memory does not grow.
//!
//! A file that cannot be written is given up, and the measurement goes on.

use anyhow::Result;
use triptime_control::{Block, Captured};
use triptime_measure::{Interval, Metric};
use triptime_plugin::{Credentials, Keying};
use triptime_results::{CaptureFile, Cell, Folder, IntervalLog};

use crate::cell_run::CellRun;
use crate::collected::Distributions;
use crate::context::Context;
use crate::path::Observer;

pub(crate) struct Recorder<'a> {
    block: Block,
    context: &'a Context<'a>,
    folder: &'a Folder,
    /// Whether the daemons record frames. That goes on if a capture's file is given up.
    capturing: bool,
    /// What takes the cell's passwords out of those frames.
    keying: (&'static dyn Keying, Credentials),
    /// For each subscriber.
    files: Vec<Files>,
}

struct Files {
    latency: Option<IntervalLog>,
    since_due: Option<IntervalLog>,
    capture: Option<CaptureFile>,
    /// The frames that the capture lacks.
    capture_drops: u64,
}

fn capture_name(id: &str) -> String {
    format!("captures/{id}.pcapng")
}

impl<'a> Recorder<'a> {
    /// Creates the files for each subscriber's result.
    pub(crate) fn new(
        context: &'a Context<'a>,
        folder: &'a Folder,
        CellRun { cell, credentials, results, .. }: &CellRun,
        block: Block,
        capturing: bool,
    ) -> Self {
        let create = |result: &Cell| {
            let [latency, since_due] = IntervalLog::names(&result.id)
                .map(|name| context.written(IntervalLog::create(folder, &name)));
            let capture = capturing.then(|| CaptureFile::create(folder, &capture_name(&result.id)));
            let capture = capture.and_then(|created| context.written(created));
            Files { latency, since_due, capture, capture_drops: 0 }
        };
        let keying = (cell.transport.keying, credentials.clone());
        Self {
            block,
            context,
            folder,
            capturing,
            keying,
            files: results.iter().map(create).collect(),
        }
    }

    /// The time since the last stretch belongs to no interval.
    pub(crate) fn begin_stretch(&mut self) {
        for files in &mut self.files {
            files.latency.iter_mut().chain(&mut files.since_due).for_each(IntervalLog::resume);
        }
    }

    pub(crate) fn capture_drops(&self, subscriber: usize) -> Option<u64> {
        let files = &self.files[subscriber];
        files.capture.as_ref().map(|_| files.capture_drops)
    }

    /// Writes a subscriber's percentile table, and names in its result each file that is whole.
    pub(crate) fn finish(
        &self,
        subscriber: usize,
        result: &mut Cell,
        (metrics, _): &Distributions,
    ) {
        let (files, [latency, since_due]) =
            (&self.files[subscriber], IntervalLog::names(&result.id));
        result.hlog = files.latency.as_ref().map(|_| latency);
        result.since_due_hlog = files.since_due.as_ref().map(|_| since_due);
        result.capture = files.capture.as_ref().map(|_| capture_name(&result.id));
        let name = format!("histograms/{}.hgrm", result.id);
        let written = metrics
            .get(&Metric::Latency)
            .map(|samples| self.folder.write_percentiles(&name, samples));
        result.hgrm = written.and_then(|written| self.context.written(written)).map(|()| name);
    }
}

/// Writes to a file unless it has been given up, and gives it up if that fails.
fn write_to<F>(
    context: &Context<'_>,
    file: &mut Option<F>,
    write: impl FnOnce(&mut F) -> Result<()>,
) {
    file.take_if(|file| context.written(write(file)).is_none());
}

impl Observer for Recorder<'_> {
    fn captures(&self) -> bool {
        self.capturing
    }

    fn progress(&mut self, settled: u64) {
        self.context.progress.show(self.block.pace.periods(settled).into());
    }

    fn interval(&mut self, subscriber: usize, interval: &Interval) {
        let files = &mut self.files[subscriber];
        write_to(self.context, &mut files.latency, |log| log.append(&interval.latency));
        write_to(self.context, &mut files.since_due, |log| log.append(&interval.since_due));
    }

    fn frames(&mut self, subscriber: usize, frames: &[Captured], drops: u64) {
        let files = &mut self.files[subscriber];
        files.capture_drops += drops;
        let ((keying, credentials), mut frames) = (&self.keying, frames.to_vec());
        frames.iter_mut().for_each(|frame| keying.conceal(credentials, &mut frame.octets));
        let frames = frames.iter().map(|frame| (frame.time, &frame.octets[..]));
        write_to(self.context, &mut files.capture, |capture| capture.append(frames));
    }
}

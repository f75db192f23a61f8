//! Writes a cell's files as its stretches run, so that the runner's memory does not grow.

use anyhow::Result;
use triptime_control::{Block, Captured};
use triptime_measure::Interval;
use triptime_results::{CaptureFile, Cell, Folder, IntervalLog};

use crate::path::Observer;
use crate::progress::Progress;

pub(crate) struct Recorder<'a> {
    block: Block,
    progress: &'a Progress,
    /// For each subscriber.
    files: Vec<Files>,
}

struct Files {
    latency: IntervalLog,
    since_due: IntervalLog,
    /// With the frames that it lacks.
    capture: Option<(CaptureFile, u64)>,
}

impl<'a> Recorder<'a> {
    /// Creates the files, and names them in `results`.
    pub(crate) fn new(
        folder: &Folder,
        results: &mut [Cell],
        block: Block,
        capturing: bool,
        progress: &'a Progress,
    ) -> Result<Self> {
        let create = |result: &mut Cell| {
            let (id, [latency, since_due]) = (&result.id, IntervalLog::names(&result.id));
            let log =
                |field: &mut Option<String>, name| IntervalLog::create(folder, field.insert(name));
            result.capture = capturing.then(|| format!("captures/{id}.pcapng"));
            let capture = result.capture.as_ref().map(|name| CaptureFile::create(folder, name));
            Ok(Files {
                latency: log(&mut result.hlog, latency)?,
                since_due: log(&mut result.since_due_hlog, since_due)?,
                capture: capture.transpose()?.map(|file| (file, 0)),
            })
        };
        Ok(Self { block, progress, files: results.iter_mut().map(create).collect::<Result<_>>()? })
    }

    /// The time since the last stretch belongs to no interval.
    pub(crate) fn begin_stretch(&mut self) {
        for files in &mut self.files {
            files.latency.resume();
            files.since_due.resume();
        }
    }

    pub(crate) fn capture_drops(&self, subscriber: usize) -> Option<u64> {
        Some(self.files[subscriber].capture.as_ref()?.1)
    }
}

impl Observer for Recorder<'_> {
    fn captures(&self) -> bool {
        self.files.iter().any(|files| files.capture.is_some())
    }

    fn progress(&mut self, settled: u64) {
        self.progress.show(self.block.pace.periods(settled).into());
    }

    fn interval(&mut self, subscriber: usize, interval: &Interval) -> Result<()> {
        self.files[subscriber].latency.append(&interval.latency)?;
        self.files[subscriber].since_due.append(&interval.since_due)
    }

    fn frames(&mut self, subscriber: usize, frames: &[Captured], drops: u64) -> Result<()> {
        let Some((file, dropped)) = &mut self.files[subscriber].capture else { return Ok(()) };
        *dropped += drops;
        file.append(frames.iter().map(|frame| (frame.time, &frame.octets[..])))
    }
}

//! The progress bar. Each test has an equal footing in it by its expected time.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Drawing takes processor time from a host that is being measured.
const REDRAWS_A_SECOND: u8 = 4;

pub(crate) struct Progress {
    bar: ProgressBar,
    /// The stretch of the bar that belongs to the running test, in milliseconds.
    stretch: Cell<[u64; 2]>,
    /// The test's work in all, and so far.
    work: Cell<[Duration; 2]>,
}

impl Progress {
    pub(crate) fn new(expected: Duration) -> Result<Self> {
        let target = ProgressDrawTarget::stderr_with_hz(REDRAWS_A_SECOND);
        let bar = ProgressBar::with_draw_target(Some(expected.as_millis() as u64), target);
        bar.set_style(ProgressStyle::with_template(
            "{bar:30} {percent:>3}% {elapsed:>4}  {wide_msg}",
        )?);
        Ok(Self { bar, stretch: Cell::default(), work: Cell::default() })
    }

    pub(crate) fn hide(&self) {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    pub(crate) fn begin_test(&self, name: &str, expected: Duration) {
        let [_, start] = self.stretch.get();
        self.stretch.set([start, start + expected.as_millis() as u64]);
        self.expect(expected);
        self.note(&format!("running {name}"));
    }

    /// For a log, where there is no bar.
    pub(crate) fn note(&self, news: &str) {
        if self.bar.is_hidden() {
            tracing::info!("{news}");
        }
    }

    /// Corrects the test's total once its rates are known.
    pub(crate) fn expect(&self, work: Duration) {
        self.work.set([work, Duration::ZERO]);
    }

    pub(crate) fn doing(&self, what: String) {
        self.bar.set_message(what);
    }

    /// Shows the finished work, and `running` of an unfinished block.
    pub(crate) fn show(&self, running: Duration) {
        let ([start, end], [all, done]) = (self.stretch.get(), self.work.get());
        let share = (done + running).div_duration_f64(all).min(1.0);
        self.bar.set_position(start + ((end - start) as f64 * share) as u64);
    }

    pub(crate) fn finished(&self, work: Duration) {
        self.work.update(|[all, done]| [all, done + work]);
        self.show(Duration::ZERO);
    }

    pub(crate) fn warn(&self, notice: &str) {
        self.bar.suspend(|| tracing::warn!("{notice}"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

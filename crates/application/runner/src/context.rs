//! What every test of a run has in common.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use triptime_measure::Nanos;
use triptime_plugin::Registry;
use triptime_results::{Folder, Host};
use triptime_sys::cpu;

use crate::emulation::Timed;
use crate::interrupt::Interrupt;
use crate::progress::Progress;

/// The flags of `triptime run`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The plan's counts were cut.
    pub quick: bool,
    /// The plan was filtered by this text.
    pub only: Option<String>,
    /// Write a pcapng for each cell.
    pub capture: bool,
    /// Write each cell's keys.
    pub export_keys: bool,
    /// Repeats an earlier run's order of turns and jitter.
    pub seed: Option<u32>,
}

/// What all tests of a run share.
pub(crate) struct Context<'a> {
    pub(crate) registry: Registry,
    pub(crate) options: &'a Options,
    pub(crate) folder: Option<&'a Folder>,
    pub(crate) seed: u32,
    /// By which daemons know this run from any other.
    pub(crate) owner: u64,
    /// For a soak: where a throwaway lab's daemons keep their logs.
    pub(crate) state: Option<PathBuf>,
    /// The named hosts that have been used so far.
    pub(crate) hosts: RefCell<BTreeMap<String, Host>>,
    /// For the processors that are derived from this host.
    pub(crate) timed: RefCell<Timed>,
    /// As they were before the runner confined itself.
    pub(crate) cores: Vec<Vec<usize>>,
    pub(crate) parallelism: usize,
    pub(crate) progress: Progress,
    pub(crate) interrupt: Interrupt,
    /// Why the first of the files that could not be written could not.
    pub(crate) unwritten: RefCell<Option<anyhow::Error>>,
    began: Instant,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        registry: Registry,
        options: &'a Options,
        folder: Option<&'a Folder>,
        expected: Duration,
    ) -> Result<Self> {
        cpu::become_housekeeper()?;
        Ok(Self {
            registry,
            options,
            folder,
            seed: options.seed.unwrap_or_else(rand::random),
            owner: rand::random(),
            state: None,
            hosts: RefCell::default(),
            timed: RefCell::default(),
            cores: cpu::cores()?,
            parallelism: std::thread::available_parallelism()?.get(),
            progress: Progress::new(expected)?,
            interrupt: Interrupt::listen()?,
            unwritten: RefCell::default(),
            began: Instant::now(),
        })
    }

    /// Takes the result of writing a file. A full disk must not cost the figures, so a failure is
    /// only noted, and the run goes on.
    pub(crate) fn written<T>(&self, result: Result<T>) -> Option<T> {
        let note = |why: anyhow::Error| {
            self.unwritten.borrow_mut().get_or_insert_with(|| {
                self.progress.warn(&format!("{why:#}; the run goes on"));
                why
            });
        };
        result.map_err(note).ok()
    }

    /// How long the run has taken so far.
    pub(crate) fn elapsed(&self) -> Nanos {
        self.began.elapsed().into()
    }

    /// The seed for the jitter and the link's luck in a round or a stretch with this number.
    pub(crate) fn seed_of(&self, number: u64) -> u64 {
        u64::from(self.seed) << 32 | number
    }
}

//! One test's cells on both builds. The two share their cores, keys and rates.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use triptime_results::{CellEvidence, Ruling, Status};
use triptime_scenario::{Cell, Test};
use triptime_sys::page_cache;

use super::sample::Sample;
use crate::Estimate;
use crate::blocks::Blocks;
use crate::context::Context;
use crate::launch::Program;
use crate::running::Running;

pub(super) const NAMES: [&str; 2] = ["baseline", "candidate"];

/// How long a test takes if every cell passes at the first look, without starting its labs.
pub(super) fn first_look(test: &Test) -> Result<Duration> {
    let each = test.cells.iter().filter(|cell| cell.unsupported.is_none()).map(|cell| {
        let blocks = Blocks::new(0, cell)?;
        let turns = Estimate::of_block(&blocks.gate_turn(0)) * blocks.gate_rounds() as u32;
        Ok(turns + Estimate::of_block(&blocks.trial().block))
    });
    Ok(each.sum::<Result<Duration>>()? * 2 * test.gating.restarts as u32)
}

/// The binaries and libraries that only one of two programs runs.
fn unshared_files(programs: [&Program; 2]) -> Vec<PathBuf> {
    let [baseline, candidate] = programs.map(|program| {
        let libraries = program.environment.iter().map(|(_, library)| library);
        BTreeSet::from_iter(libraries.chain([&program.path]).cloned())
    });
    baseline.symmetric_difference(&candidate).cloned().collect()
}

pub(super) struct Sides<'a> {
    both: [Running<'a>; 2],
    unshared_files: Vec<PathBuf>,
    random: Xoshiro256PlusPlus,
    /// The hashes of the libraries that each side's daemons have loaded.
    loaded: [BTreeSet<String>; 2],
}

impl<'a> Sides<'a> {
    /// Proves every cell on each side, and settles the rates.
    pub(super) async fn admit(
        context: &'a Context<'a>,
        test: &Test,
        [of_baseline, of_candidate]: [Program; 2],
    ) -> Result<Self> {
        let unshared_files = unshared_files([&of_baseline, &of_candidate]);
        let mut baseline = Running::of(of_baseline, context, test).await?;
        let rate = baseline.admit_all(test.optional).await;
        let mut candidate = baseline.beside(of_candidate, test);
        let rate = rate.min(candidate.admit_all(test.optional).await);
        let mut both = [baseline, candidate];
        both.iter_mut().for_each(|side| side.settle_rates(rate));
        let cells = both[0].cell_runs.iter().map(|cell_run| cell_run.cell.clone()).collect();
        context.progress.expect(first_look(&Test { cells, ..test.clone() })?);
        let random = Xoshiro256PlusPlus::seed_from_u64(context.seed.into());
        Ok(Self { both, unshared_files, random, loaded: Default::default() })
    }

    pub(super) fn share_cores(&self) -> bool {
        self.both[0].placement.shared
    }

    /// With its rate and wait mode.
    pub(super) fn cell(&self, index: usize) -> &Cell {
        &self.both[0].cell_runs[index].cell
    }

    /// Why a subscriber cannot be compared, if so. What only one side lacks is no reason to skip it.
    pub(super) fn trouble(&self, index: usize, subscriber: usize) -> Option<(Ruling, String)> {
        let [baseline, candidate] = self.both.each_ref().map(|side| {
            let cell_run = &side.cell_runs[index];
            let result = &cell_run.results[subscriber];
            let is_out = !cell_run.fit || cell_run.has_failed(subscriber);
            is_out.then(|| (result.status, result.reason.clone().unwrap_or_default()))
        });
        if baseline == candidate {
            let is_error = |status| status == Status::Failed || self.is_interrupted();
            return baseline.map(|(status, why)| {
                (if is_error(status) { Ruling::Error } else { Ruling::Skipped }, why)
            });
        }
        let each = NAMES.iter().zip([baseline, candidate]);
        let reasons: Vec<_> =
            each.filter_map(|(name, side)| Some(format!("{name}: {}", side?.1))).collect();
        Some((Ruling::Error, reasons.join("; ")))
    }

    /// Starts new labs, and lets `cells` take their turns in them. Returns each one's samples by
    /// subscriber, unless it is interrupted.
    pub(super) async fn restart(
        &mut self,
        cells: &[usize],
        number: usize,
    ) -> Result<Option<Vec<Vec<Sample>>>> {
        self.both[0]
            .context
            .progress
            .doing(format!("restart {number}, {} variants open", cells.len()));
        for side in &mut self.both {
            side.close_labs().await;
        }
        // Two copies of one binary differ by where the kernel keeps them, and it would keep each in
        // the same place for every restart. A file that cannot be dropped can still be measured.
        for file in &self.unshared_files {
            if let Err(error) = page_cache::forget(file) {
                tracing::debug!("{} stays in memory: {error}", file.display());
            }
        }
        let mut order = Vec::new();
        for (place, &index) in cells.iter().enumerate() {
            order.push((place, index, self.both[0].blocks(index)?, self.random.random_range(0..2)));
        }
        let blank = |&index: &usize| vec![Sample::default(); self.cell(index).subscribers.len()];
        let mut samples: Vec<_> = cells.iter().map(blank).collect();

        // Whichever starts first gets other memory, so that is left to chance as well.
        order.shuffle(&mut self.random);
        for &(_, index, blocks, _) in &order {
            let first = self.random.random_range(0..2);
            for side in [first, 1 - first] {
                self.attempt(side, index, async |running| {
                    running.run_block(index, blocks.trial()).await
                })
                .await;
            }
        }
        for round in 0..order.iter().map(|turn| turn.2.gate_rounds()).max().unwrap_or(0) {
            order.shuffle(&mut self.random);
            for &(place, index, blocks, first) in
                order.iter().filter(|turn| round < turn.2.gate_rounds())
            {
                // Both have the same jitter and luck. The second finds warmer caches, so they alternate.
                let (block, first) =
                    (blocks.gate_turn(self.random.random()), (first + round as usize) % 2);
                for side in [first, 1 - first] {
                    let turn = async |running: &mut Running<'_>| {
                        running.run_block(index, blocks.timed(block)).await
                    };
                    let findings = self.attempt(side, index, turn).await.unwrap_or_default();
                    for (sample, finding) in samples[place].iter_mut().zip(findings) {
                        finding.inspect(|finding| sample.add_turn(side, finding));
                    }
                    self.both[0].context.progress.finished(Estimate::of_block(&block));
                }
            }
        }
        for &(place, index, ..) in &order {
            for side in 0..2 {
                let evidence =
                    self.attempt(side, index, async |running| running.evidence(index).await).await;
                for (sample, evidence) in
                    samples[place].iter_mut().zip(evidence.unwrap_or_default())
                {
                    self.loaded[side].extend(libraries(&evidence));
                    sample.add_evidence(side, &evidence);
                }
            }
        }
        Ok((!self.is_interrupted()).then_some(samples))
    }

    pub(super) async fn finish(self) -> [BTreeSet<String>; 2] {
        for side in self.both {
            side.finish().await;
        }
        self.loaded
    }

    fn is_interrupted(&self) -> bool {
        self.both[0].context.interrupt.is_set()
    }

    /// Nothing is done for a cell that has failed on either side.
    async fn attempt<T>(
        &mut self,
        side: usize,
        index: usize,
        work: impl AsyncFnOnce(&mut Running<'a>) -> Result<T>,
    ) -> Option<T> {
        if self.is_interrupted() || self.both.iter().any(|running| !running.cell_runs[index].fit) {
            return None;
        }
        let done = work(&mut self.both[side]).await;
        done.inspect_err(|why| self.both[side].drop_out(index, Status::Failed, why)).ok()
    }
}

/// The hash of each library that an end has loaded.
fn libraries(evidence: &CellEvidence) -> impl Iterator<Item = String> {
    evidence.ends().flat_map(|end| end.loaded_libraries()).map(|(_, library)| library.sha256)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_files_in_which_the_sides_differ_are_read_anew() {
        let program = |binary: &str, library: &str| Program {
            path: binary.into(),
            environment: vec![("LIBRARY".into(), library.into())],
        };
        let old = program("old", "old.so");
        let unshared = |other: Program| unshared_files([&old, &other]);
        assert_eq!(unshared(program("new", "old.so")), ["new", "old"].map(PathBuf::from));
        assert_eq!(unshared(program("old", "new.so")), ["new.so", "old.so"].map(PathBuf::from));
        assert!(unshared(old.clone()).is_empty());
    }
}

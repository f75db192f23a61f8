//! Which cells go on to be measured, and at what rate.

use triptime_plugin::Value;
use triptime_plugin::keys::{Pattern, RATE};
use triptime_results::Status;
use triptime_scenario::Cell;

use crate::blocks::{TOP_DEFAULT_RATE, default_rate, within_tail};
use crate::cell_run::CellRun;
use crate::host_lacks::HostLacks;
use crate::running::Running;

impl Running<'_> {
    /// Opens and proves each cell. Returns the rate for those that leave it to the runner.
    pub(crate) async fn admit_all(&mut self, optional: bool) -> f64 {
        let mut slowest = None;
        for index in 0..self.cell_runs.len() {
            if self.cell_runs[index].cell.unsupported.is_some() || self.context.interrupt.is_set() {
                continue;
            }
            self.context.progress.doing(format!("trying {}", self.cell_runs[index].cell.id));
            if let Err(why) = self.prepare(index).await {
                if self.context.interrupt.is_set() {
                    continue;
                }
                let skip = optional && HostLacks::explains(&why);
                self.drop_out(index, if skip { Status::Skipped } else { Status::Failed }, &why);
                continue;
            }
            match self.prove(index).await {
                Ok(()) => {
                    let CellRun { cell, trial, .. } = &self.cell_runs[index];
                    let capacity = within_tail(cell, trial.capacity);
                    self.cell_runs[index].fit = true;
                    if leaves_rate_open(&self.cell_runs[index].cell)
                        && slowest.is_none_or(|(_, least)| capacity < least)
                    {
                        slowest = Some((index, capacity));
                    }
                }
                Err(_) if self.context.interrupt.is_set() => {}
                Err(why) => self.drop_out(index, Status::Failed, &why),
            }
        }
        self.choose_rate(slowest).await
    }

    /// Steps down until the slowest cell really is under half load. Slower messages leave room for
    /// retransmissions, and each of those is signed too.
    async fn choose_rate(&mut self, slowest: Option<(usize, f64)>) -> f64 {
        const MOST_STEPS: usize = 3;
        let Some((index, capacity)) = slowest else { return TOP_DEFAULT_RATE };
        let mut rate = default_rate(capacity);
        for _ in 0..MOST_STEPS {
            let trial = async { self.run_block(index, self.blocks(index)?.trial_at(rate)).await };
            match trial.await {
                Ok(found) if found.iter().flatten().any(|finding| finding.load() >= 0.5) => {
                    rate = default_rate(2.0 * rate)
                }
                Ok(_) => break,
                Err(why) => {
                    self.drop_out(index, Status::Failed, &why);
                    break;
                }
            }
        }
        rate
    }

    pub(crate) fn settle_rates(&mut self, default: f64) {
        for cell_run in self
            .cell_runs
            .iter_mut()
            .filter(|cell_run| cell_run.fit && leaves_rate_open(&cell_run.cell))
        {
            cell_run.cell.params.set(&RATE, Value::number(default));
            cell_run.record_params();
        }
    }
}

fn leaves_rate_open(cell: &Cell) -> bool {
    cell.pattern() != Pattern::Throughput && cell.params.find::<f64>(&RATE).is_none()
}

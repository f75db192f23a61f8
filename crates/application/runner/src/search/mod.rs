//! `find_max`: the highest value of a key at which a cell meets its deadline without loss.
//!
//! Each trial is a whole measurement in a fresh lab, judged as any cell is. The last one is the
//! confirming run, so its figures and files are the cell's own.

mod bracket;

use anyhow::{Context as _, Result, bail};
use triptime_judge::{is_overloaded, judge_cells};
use triptime_measure::{Metric, Nanos};
use triptime_plugin::keys::{CLIENTS, DEADLINE, DURATION, MESSAGES, Pattern, RATE};
use triptime_plugin::{Key, Kind, Value};
use triptime_results::{self as results, Cause, DeadlineOutcome, Found, Status, Trial};
use triptime_scenario::Cell;

use self::bracket::{Bracket, Scale};
use crate::branch::Finding;
use crate::cell_run::CellRun;
use crate::running::Running;

/// A trial that only guides the search sends for so long, and at least so many messages.
const SHORT_TRIAL: (Nanos, u64) = (Nanos::millis(250), 16);
/// A confirming run has at least so many messages, unless the scenario gives `messages`.
const FEWEST_CONFIRMING: u64 = 64;
/// In a search for the clients that can start at once, each message is a whole crowd's handshakes.
/// A short trial and a confirming run then have so many.
const FEWEST_CROWDS: [u64; 2] = [3, 10];
/// A lower rate than this would take too long to try.
const LEAST_RATE: f64 = 5.0;
/// How often a trial is repeated that the host's stalls may have spoilt.
const MOST_REPEATS: u32 = 3;

/// What one try of a value showed.
#[derive(Clone, Copy, PartialEq)]
enum Showing {
    Held,
    /// It did not hold, and the host's stalls may be why.
    Spoilt(Option<Cause>),
    Failed(Option<Cause>),
    /// Even its quickest message was late.
    TooSlow(Option<Cause>),
}

/// One cell's search.
struct Search {
    index: usize,
    key: Key,
    /// The cell as it was admitted.
    admitted: CellRun,
    found: Found,
}

impl Running<'_> {
    /// Searches for the limit of each cell that asks for one, and fills in its results. Such a cell
    /// then takes no turns, since cells at different loads cannot be compared.
    pub(crate) async fn search_all(&mut self) {
        for index in 0..self.cell_runs.len() {
            let cell_run = &self.cell_runs[index];
            let Some(key) = cell_run.cell.search.filter(|_| cell_run.fit) else { continue };
            let found = Found {
                key: key.name.into(),
                holds: None,
                fails: None,
                bottleneck: None,
                repeated: 0,
                trials: Vec::new(),
            };
            let mut search = Search { index, key, admitted: cell_run.clone(), found };
            let searched = self.search(&mut search).await;
            match searched {
                Ok(()) => self.cell_runs[index]
                    .results
                    .iter_mut()
                    .for_each(|result| result.found = Some(search.found.clone())),
                // A trial's figures must not pass for those of a limit.
                Err(why) => {
                    self.cell_runs[index] = search.admitted;
                    if !self.context.interrupt.is_set() {
                        self.drop_out(index, Status::Failed, &why);
                    }
                }
            }
            self.cell_runs[index].fit = false;
        }
    }

    async fn search(&mut self, search: &mut Search) -> Result<()> {
        let params = &search.admitted.cell.params;
        let is_of_crowds =
            search.key.name == CLIENTS.name && search.admitted.cell.pattern() == Pattern::Handshake;
        let [in_short, in_full] =
            if is_of_crowds { FEWEST_CROWDS } else { [SHORT_TRIAL.1, FEWEST_CONFIRMING] };
        let short_length = (SHORT_TRIAL.0, in_short);
        let full_length = (params.get(&DURATION)?, params.find(&MESSAGES).unwrap_or(in_full));
        let mut bracket = first_bracket(&search.admitted, &search.key)?;
        let mut causes_of_failure = Vec::new();
        loop {
            let (value, is_confirming) = match (bracket.next(), bracket.holds()) {
                (Some(value), _) => (value, false),
                (None, Some(holds)) => (holds, true),
                (None, None) => break,
            };
            let showing = self
                .try_value(search, value, if is_confirming { full_length } else { short_length })
                .await?;
            match showing {
                Showing::Held if is_confirming => break,
                Showing::Held => bracket.record(value, true),
                Showing::Spoilt(cause) | Showing::Failed(cause) | Showing::TooSlow(cause) => {
                    causes_of_failure.push((value, cause));
                    if is_confirming { bracket.refute(value) } else { bracket.record(value, false) }
                }
            }
            // A lower rate makes no single message quicker, though fewer streams do.
            if matches!(showing, Showing::TooSlow(_))
                && search.key.name == RATE.name
                && bracket.holds().is_none()
            {
                bracket.give_up();
            }
        }
        search.found.holds = bracket.holds().map(Value::number);
        search.found.fails = bracket.fails().map(Value::number);
        search.found.bottleneck = causes_of_failure
            .into_iter()
            .rfind(|&(value, _)| Some(value) == bracket.fails())
            .and_then(|(_, cause)| cause);
        Ok(())
    }

    /// Tries a value, and again for as long as the host's stalls may have spoilt it.
    async fn try_value(
        &mut self,
        search: &mut Search,
        value: f64,
        (length, fewest): (Nanos, u64),
    ) -> Result<Showing> {
        let cell = search.admitted.cell.at(&search.key, value, length, fewest)?;
        self.context.progress.doing(format!("searching {}, {} {value}", cell.id, search.key.name));
        let mut showing = self.measure_alone(search, &cell).await?;
        for _ in 0..MOST_REPEATS {
            if !matches!(showing, Showing::Spoilt(_)) {
                break;
            }
            search.found.repeated += 1;
            showing = self.measure_alone(search, &cell).await?;
        }
        let results = &self.cell_runs[search.index].results;
        search.found.trials.push(Trial {
            value,
            messages: results[0].ledger.scheduled,
            held: showing == Showing::Held,
            since_due_p50_ns: results
                .iter()
                .filter_map(|result| result.metric(Metric::SinceDue)?.p50_ns)
                .max(),
        });
        Ok(showing)
    }

    /// Measures `cell` without a break, in place of the one that is searched.
    async fn measure_alone(&mut self, search: &Search, cell: &Cell) -> Result<Showing> {
        let index = search.index;
        // The ends are opened anew with the value, and no queue is left over from the last trial.
        self.close_labs().await;
        self.cell_runs[index] = CellRun { cell: cell.clone(), ..search.admitted.clone() };
        self.cell_runs[index].record_params();
        let mut measuring = self.begin_measuring(index, 1).context("it cannot be measured")?;
        measuring.stretches.keep_unbroken();
        let mut follows_stalls = true;
        while let Some(stretch) = measuring.stretches.next_in(0) {
            let findings = self.send_stretch(index, &mut measuring, stretch).await?;
            follows_stalls &= findings.iter().flatten().all(every_loss_follows_a_stall);
            measuring.add(stretch, findings, self.context.elapsed())?;
        }
        self.conclude(index, measuring)?;
        let results = &mut self.cell_runs[index].results;
        if let Some(broken) =
            results.iter().find(|result| !matches!(result.status, Status::Ok | Status::Overloaded))
        {
            bail!("{}", broken.reason.as_deref().unwrap_or("a trial was not measured"));
        }
        judge_cells(results);
        let rate = cell.params.get(&RATE)?;
        let ways = cell.ways();
        let each = results.iter().zip(&ways).map(|(result, way)| {
            showing(
                result,
                follows_stalls,
                way.line_load(rate).unwrap_or(0.0),
                cell.params.find(&DEADLINE),
            )
        });
        let gravity = |showing: &Showing| match showing {
            Showing::Held => 0,
            Showing::Spoilt(_) => 1,
            Showing::Failed(_) => 2,
            Showing::TooSlow(_) => 3,
        };
        each.max_by_key(gravity).context("it has no subscriber")
    }
}

/// Begins near the capacity that the proof's first messages showed.
fn first_bracket(CellRun { cell, trial, .. }: &CellRun, key: &Key) -> Result<Bracket> {
    Ok(match key.kind {
        Kind::Rate(_, most) => {
            let peaks =
                cell.plan.repeats().map(|repeats| repeats.peaks(trial.sending)).unwrap_or_default();
            Bracket::new(
                Scale { least: LEAST_RATE, most, is_whole: false },
                0.95 * trial.capacity,
                &peaks,
            )
        }
        Kind::Integer(least, most) => {
            let scale = Scale { least: least as f64, most: most as f64, is_whole: true };
            let room = trial.capacity / cell.params.get::<f64>(&RATE)?;
            Bracket::new(scale, cell.params.get::<f64>(key)? * room, &[])
        }
        _ => bail!("`{}` is no number", key.name),
    })
}

/// Whether a stall was recorded, and no message was lost before the first one.
fn every_loss_follows_a_stall(Finding { measurement, .. }: &Finding) -> bool {
    // A stalled subscriber also loses what was sent just before it stopped.
    const REACH: Nanos = Nanos::millis(2);
    let first_stall = measurement.stalls.iter().map(|stall| stall.at).min();
    first_stall.zip(measurement.timed_from).is_some_and(|(stalled, start)| {
        measurement.timeline.during(Nanos(0)..start.until(stalled - REACH)).lost == 0
    })
}

/// What one subscriber's result shows. `planned_line_load` follows from the sizes of the frames alone.
fn showing(
    result: &results::Cell,
    follows_stalls: bool,
    planned_line_load: f64,
    deadline: Option<Nanos>,
) -> Showing {
    let cause = result.verdict.as_ref().and_then(|verdict| verdict.cause);
    let quickest = result.metric(Metric::Latency).map(|latency| latency.min_ns);
    let needs_too_long = result.workload.is_some_and(|mut workload| {
        let stalled = result.stalled_share.unwrap_or(0.0);
        workload.ends -= stalled;
        workload.path -= stalled;
        // Catching up after a stall can make a line seem fuller than it is.
        workload.line = workload.line.min(planned_line_load);
        is_overloaded(&workload)
    });
    let late_by = &result.ledger.late_by;
    let is_late_by_work = late_by.ends + late_by.path_elements + late_by.retransmission > 0;
    match result.outcome() {
        Some(DeadlineOutcome::Met | DeadlineOutcome::MetApartFromHost) => Showing::Held,
        _ if quickest > deadline => Showing::TooSlow(cause),
        _ if needs_too_long => Showing::Failed(cause),
        Some(DeadlineOutcome::Undecided) => Showing::Spoilt(None),
        _ if follows_stalls && !is_late_by_work => Showing::Spoilt(cause),
        _ => Showing::Failed(cause),
    }
}

//! Before anything is timed: messages arrive, and security is really on.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::json;
use triptime_measure::{Ledger, Nanos, Refusal};
use triptime_plugin::{Challenge, Key};
use triptime_results::{CellEvidence, ProofStep};

use crate::branch::Finding;
use crate::cell_run::Trial;
use crate::path::BlockRun;
use crate::running::Running;

/// A path may lose a challenge, which shows nothing either way.
const ATTEMPTS: usize = 3;

impl Running<'_> {
    /// Also notes what the cell's first messages cost.
    pub(crate) async fn prove(&mut self, index: usize) -> Result<()> {
        let trial = self.run_block(index, self.blocks(index)?.trial()).await?;
        for (subscriber, finding) in trial.iter().enumerate() {
            let Some(finding) =
                finding.as_ref().filter(|finding| finding.measurement.ledger.delivered() == 0)
            else {
                continue;
            };
            let why = anyhow!(
                "no trial message was delivered{}",
                clues(finding, &self.evidence(index).await?[subscriber])
            );
            if (0..trial.len())
                .all(|other| other == subscriber || self.cell_runs[index].has_failed(other))
            {
                return Err(why);
            }
            self.drop_subscriber(index, subscriber, &why);
        }

        let cell = &self.cell_runs[index].cell;
        if cell.control.is_some() || cell.plan.security_properties.is_some() {
            let proof = self.show_security(index).await?;
            for result in &mut self.cell_runs[index].results {
                result.evidence.proof = Some(proof.clone());
            }
        }
        let found = || trial.iter().flatten();
        let latency = found().filter_map(|finding| finding.measurement.median).fold(0.0, f64::max);
        self.cell_runs[index].trial = Trial {
            capacity: found()
                .filter_map(|finding| finding.capacity(&self.cell_runs[index].cell))
                .fold(f64::INFINITY, f64::min),
            latency: Nanos(latency as u64),
            sending: found()
                .find_map(|finding| finding.publisher.load.capacity())
                .map_or(Nanos(0), |capacity| Nanos((1e9 / capacity) as u64)),
        };
        Ok(())
    }

    async fn show_security(&mut self, index: usize) -> Result<Vec<ProofStep>> {
        let (cell, mut proof) = (self.cell_runs[index].cell.clone(), Vec::new());
        let is_on = |key: &Key| {
            key.protects && cell.params.find::<&str>(key).is_some_and(|value| value != "none")
        };
        if cell.transport.keys().iter().any(is_on) {
            proof.extend(self.show_transports(index).await?);
        }
        for hop in cell.subscribers[0].path.iter().filter(|hop| hop.position == 0) {
            for &challenge in hop.plan.challenges {
                let block_run = self.blocks(index)?.challenge_on_path(hop.element, challenge);
                self.challenge(index, block_run, challenge).await?;
                proof.push(ProofStep::Challenge {
                    sent: challenge,
                    to: Some(hop.element.into()),
                    refused_as: challenge.answer(),
                });
            }
        }
        ensure!(
            !proof.is_empty() || cell.plan.has_device(),
            "nothing on its path can show that security is on"
        );
        Ok(proof)
    }

    async fn show_transports(&mut self, index: usize) -> Result<Vec<ProofStep>> {
        let plan = &self.cell_runs[index].cell.plan;
        let challenges = plan.challenges;
        if plan.has_device() && challenges.is_empty() {
            return Ok(Vec::new());
        }
        if !challenges.contains(&Challenge::Altered) {
            let evidence = self.evidence(index).await?;
            let answer =
                evidence[0].publisher().and_then(|publisher| publisher.known_answer.clone());
            let answer =
                answer.context("its transport cannot show that an altered message is refused")?;
            return Ok(vec![ProofStep::KnownAnswer { known_answer: answer }]);
        }
        let mut proof = Vec::new();
        for &challenge in challenges {
            let cause =
                self.challenge(index, self.blocks(index)?.challenge(challenge), challenge).await?;
            proof.push(ProofStep::Challenge { sent: challenge, to: None, refused_as: cause });
        }
        Ok(proof)
    }

    /// Every subscriber must refuse it. Returns the cause that one of them gave.
    async fn challenge(
        &mut self,
        index: usize,
        block_run: BlockRun,
        challenge: Challenge,
    ) -> Result<Refusal> {
        // Beside genuine messages, an accepted one shows as a second copy.
        let accepted = |ledger: &Ledger| {
            if block_run.challenge.is_some() { ledger.unmatched } else { ledger.delivered() }
        };
        let answers =
            [&[challenge.answer()], self.cell_runs[index].cell.plan.unexplained_refusals].concat();
        for _ in 0..ATTEMPTS {
            let findings = self.run_block(index, block_run).await?;
            let able = findings
                .iter()
                .enumerate()
                .filter(|&(subscriber, _)| !self.cell_runs[index].has_failed(subscriber));
            let findings = able.flat_map(|(_, finding)| finding);
            ensure!(
                findings.clone().all(|finding| accepted(&finding.measurement.ledger) == 0),
                "security is not on: {} was accepted",
                challenge.describe()
            );
            // A subscriber may refuse what a gateway has let through, and that shows nothing.
            let cause = |finding: &Finding| {
                answers.iter().copied().find(|answer| match block_run.challenge {
                    Some(_) => finding
                        .element_reports
                        .iter()
                        .any(|(_, report)| report.refused.contains_key(answer)),
                    None => finding.measurement.ledger.refused.contains_key(answer),
                })
            };
            if let Some(cause) = findings.map(cause).reduce(Option::and).flatten() {
                return Ok(cause);
            }
        }
        bail!("could not show that {} is refused", challenge.describe())
    }

    pub(crate) async fn evidence(&mut self, index: usize) -> Result<Vec<CellEvidence>> {
        self.on_path(index, index as u16, async |path| path.evidence(index as u16).await).await
    }
}

/// What the hosts know of why nothing arrived.
fn clues(finding: &Finding, ends: &CellEvidence) -> String {
    let elements = finding.element_reports.iter().map(|(host, report)| (host, &report.evidence));
    let hosts = ends.hosts.iter().chain(elements);
    let errors = hosts.filter_map(|(host, evidence)| {
        Some(format!("; {host}: {}", evidence.last_error.as_ref()?))
    });
    let refusals = finding
        .measurement
        .ledger
        .refused
        .keys()
        .map(|cause| format!("; refused as {}", json!(cause)));
    errors.chain(refusals).collect()
}

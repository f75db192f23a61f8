//! Before anything is timed: messages arrive, and security is really on.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use triptime_transport::{Challenge, Evidence};

use crate::branch::Finding;
use crate::launch::PUBLISHER;
use crate::test::Running;

/// A path may lose a challenge, which shows nothing either way.
const ATTEMPTS: usize = 3;

impl Running<'_> {
    /// Returns the messages a second that the cell could hold.
    pub(crate) async fn prove(&mut self, index: usize) -> Result<f64> {
        let trial = self.run_block(index, self.blocks(index)?.trial()).await?;
        let is_silent = |it: &Finding| it.measurement.ledger.delivered() == 0;
        if let Some(subscriber) = trial.iter().position(|it| it.as_ref().is_some_and(is_silent)) {
            let evidence = self.evidence(index).await?.swap_remove(subscriber);
            let clues: String = trial[subscriber].iter().map(|it| clues(it, &evidence)).collect();
            bail!("no trial message was delivered{clues}");
        }

        if self.entrants[index].cell.control.is_some() {
            let proof = Value::from(self.show_security(index).await?);
            for result in &mut self.entrants[index].results {
                result.evidence.insert("proof".into(), proof.clone());
            }
        }
        Ok(trial.iter().flatten().filter_map(Finding::capacity).fold(f64::INFINITY, f64::min))
    }

    async fn show_security(&mut self, index: usize) -> Result<Vec<Value>> {
        let challenges = self.entrants[index].cell.profile.challenges;
        if !challenges.contains(&Challenge::Altered) {
            let evidence = self.evidence(index).await?;
            let answer = evidence[0][PUBLISHER].get("known_answer");
            let answer =
                answer.context("its transport cannot show that an altered message is refused")?;
            return Ok(vec![json!({ "known_answer": answer })]);
        }
        let mut proof = Vec::new();
        for &challenge in challenges {
            self.challenge(index, challenge).await?;
            proof.push(json!({ "sent": challenge, "refused_as": challenge.answer() }));
        }
        Ok(proof)
    }

    /// Every subscriber must refuse it.
    async fn challenge(&mut self, index: usize, challenge: Challenge) -> Result<()> {
        let trip = self.blocks(index)?.challenge(challenge);
        for _ in 0..ATTEMPTS {
            let findings = self.run_block(index, trip).await?;
            let mut ledgers = findings.iter().flatten().map(|it| &it.measurement.ledger);
            ensure!(
                ledgers.clone().all(|ledger| ledger.delivered() == 0),
                "security is not on: {} was accepted",
                challenge.describe()
            );
            if ledgers.all(|ledger| ledger.refused.contains_key(&challenge.answer())) {
                return Ok(());
            }
        }
        bail!("could not show that {} is refused", challenge.describe())
    }

    async fn evidence(&mut self, index: usize) -> Result<Vec<Evidence>> {
        self.on_path(index, index as u16, async |path| path.evidence(index as u16).await).await
    }
}

/// What the hosts know of why nothing arrived.
fn clues(finding: &Finding, ends: &Evidence) -> String {
    let ends = ends.iter().map(|(host, it)| (host, it.get("last_error")));
    let elements = finding.passages.iter().map(|(host, it)| (host, it.evidence.get("last_error")));
    let errors = ends
        .chain(elements)
        .filter_map(|(host, error)| Some(format!("; {host}: {}", error?.as_str()?)));
    let refusals = finding
        .measurement
        .ledger
        .refused
        .keys()
        .map(|cause| format!("; refused as {}", json!(cause)));
    errors.chain(refusals).collect()
}

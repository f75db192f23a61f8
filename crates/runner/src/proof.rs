//! Before anything is timed: messages arrive, and security is really on.

use anyhow::{Result, ensure};
use serde_json::json;
use triptime_measure::Refusal;
use triptime_transport::Challenge;

use crate::test::Running;

/// A path may lose a challenge, which shows nothing either way.
const ATTEMPTS: usize = 3;

impl Running<'_> {
    /// Returns the messages a second that the cell could hold.
    pub(crate) async fn prove(&mut self, index: usize) -> Result<f64> {
        let cell = &self.entrants[index].cell;
        let challenges = if cell.control.is_some() { cell.profile.challenges } else { &[] };
        ensure!(
            cell.control.is_none() || challenges.contains(&Challenge::Altered),
            "its transport cannot show that an altered message is refused"
        );

        let trial = self.run_block(index, self.blocks(index)?.trial(), &mut ()).await?;
        let ledger = &trial.measurement.ledger;
        if ledger.delivered() == 0 {
            let stream = index as u16;
            let evidence =
                self.on_path(index, stream, async |path| path.evidence(stream).await).await?;
            let errors = evidence
                .iter()
                .filter_map(|(end, it)| Some(format!("; {end}: {}", it["last_error"].as_str()?)));
            let refusals =
                ledger.refused.keys().map(|cause| format!("; refused as {}", json!(cause)));
            anyhow::bail!(
                "no trial message was delivered{}",
                errors.chain(refusals).collect::<String>()
            );
        }

        let mut proof = Vec::new();
        for &challenge in challenges {
            proof.push(
                json!({ "sent": challenge, "refused_as": self.challenge(index, challenge).await? }),
            );
        }
        if !proof.is_empty() {
            self.entrants[index].result.evidence.insert("proof".into(), proof.into());
        }
        Ok(trial.capacity().unwrap_or(f64::INFINITY))
    }

    async fn challenge(&mut self, index: usize, challenge: Challenge) -> Result<Refusal> {
        let block = self.blocks(index)?.challenge(challenge);
        for _ in 0..ATTEMPTS {
            let ledger = self.run_block(index, block, &mut ()).await?.measurement.ledger;
            ensure!(
                ledger.delivered() == 0,
                "security is not on: {} was accepted",
                challenge.describe()
            );
            if ledger.refused.contains_key(&challenge.answer()) {
                return Ok(challenge.answer());
            }
        }
        anyhow::bail!("could not show that {} is refused", challenge.describe())
    }
}

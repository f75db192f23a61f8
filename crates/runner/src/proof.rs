//! Before anything is timed: messages arrive, and security is really on.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use triptime_measure::{Ledger, Nanos, Refusal};
use triptime_transport::{Challenge, Evidence, Key, Profile};

use crate::branch::Finding;
use crate::entrant::Trial;
use crate::path::Trip;
use crate::placement::PUBLISHER;
use crate::running::Running;

/// A path may lose a challenge, which shows nothing either way.
const ATTEMPTS: usize = 3;

impl Running<'_> {
    /// Also notes what the cell's first messages cost.
    pub(crate) async fn prove(&mut self, index: usize) -> Result<()> {
        let trial = self.run_block(index, self.blocks(index)?.trial()).await?;
        for (subscriber, finding) in trial.iter().enumerate() {
            let Some(finding) =
                finding.as_ref().filter(|it| it.measurement.ledger.delivered() == 0)
            else {
                continue;
            };
            let why = anyhow!(
                "no trial message was delivered{}",
                clues(finding, &self.evidence(index).await?[subscriber])
            );
            if (0..trial.len())
                .all(|other| other == subscriber || self.entrants[index].has_failed(other))
            {
                return Err(why);
            }
            self.drop_subscriber(index, subscriber, &why);
        }

        let cell = &self.entrants[index].cell;
        if cell.control.is_some() || cell.profile.standing.is_some() {
            let proof = Value::from(self.show_security(index).await?);
            for result in &mut self.entrants[index].results {
                result.evidence.insert("proof".into(), proof.clone());
            }
        }
        let found = || trial.iter().flatten();
        let latency = found().filter_map(|it| it.measurement.median).fold(0.0, f64::max);
        self.entrants[index].trial = Trial {
            capacity: found()
                .filter_map(|finding| finding.capacity(&self.entrants[index].cell))
                .fold(f64::INFINITY, f64::min),
            latency: Nanos(latency as u64),
        };
        Ok(())
    }

    async fn show_security(&mut self, index: usize) -> Result<Vec<Value>> {
        let (cell, mut proof) = (self.entrants[index].cell.clone(), Vec::new());
        let is_on = |key: &Key| {
            key.protects && cell.params.find::<&str>(key).is_some_and(|it| it != "none")
        };
        if cell.transport.keys().iter().any(is_on) {
            proof.extend(self.show_transports(index).await?);
        }
        let hops = cell.subscribers.iter().flat_map(|subscriber| &subscriber.path);
        if let Some(hop) = { hops }.find(|hop| !hop.stretch.challenges.is_empty()) {
            for &challenge in hop.stretch.challenges {
                self.challenge(index, self.blocks(index)?.challenge_on_path(challenge), challenge)
                    .await?;
                proof.push(json!({ "sent": challenge, "to": hop.element, "refused_as": challenge.answer() }));
            }
        }
        ensure!(
            !proof.is_empty() || cell.profile.device.is_some(),
            "nothing on its path can show that security is on"
        );
        Ok(proof)
    }

    async fn show_transports(&mut self, index: usize) -> Result<Vec<Value>> {
        let Profile { challenges, device, .. } = self.entrants[index].cell.profile;
        if device.is_some() && challenges.is_empty() {
            return Ok(Vec::new());
        }
        if !challenges.contains(&Challenge::Altered) {
            let evidence = self.evidence(index).await?;
            let answer = evidence[0][PUBLISHER].get("known_answer");
            let answer =
                answer.context("its transport cannot show that an altered message is refused")?;
            return Ok(vec![json!({ "known_answer": answer })]);
        }
        let mut proof = Vec::new();
        for &challenge in challenges {
            let cause =
                self.challenge(index, self.blocks(index)?.challenge(challenge), challenge).await?;
            proof.push(json!({ "sent": challenge, "refused_as": cause }));
        }
        Ok(proof)
    }

    /// The refusals that pass a challenge. A foreign stack gives no cause: it drops the message, or
    /// the connection.
    fn answers(&self, index: usize, challenge: Challenge) -> Vec<Refusal> {
        let profile = &self.entrants[index].cell.profile;
        let mute = profile.is_mute.then_some([Refusal::Unexplained, Refusal::Broken]);
        [challenge.answer()].into_iter().chain(mute.into_iter().flatten()).collect()
    }

    /// Every subscriber must refuse it. Returns the cause that one of them gave.
    async fn challenge(
        &mut self,
        index: usize,
        trip: Trip,
        challenge: Challenge,
    ) -> Result<Refusal> {
        // Beside genuine messages, an accepted one shows as a second copy.
        let accepted =
            |it: &Ledger| if trip.challenge.is_some() { it.unmatched } else { it.delivered() };
        let answers = self.answers(index, challenge);
        for _ in 0..ATTEMPTS {
            let findings = self.run_block(index, trip).await?;
            let able =
                findings.iter().enumerate().filter(|&(it, _)| !self.entrants[index].has_failed(it));
            let findings = able.flat_map(|(_, it)| it);
            ensure!(
                findings.clone().all(|it| accepted(&it.measurement.ledger) == 0),
                "security is not on: {} was accepted",
                challenge.describe()
            );
            // A subscriber may refuse what a gateway has let through, and that shows nothing.
            let cause = |it: &Finding| {
                answers.iter().copied().find(|answer| match trip.challenge {
                    Some(_) => it.passages.iter().any(|(_, it)| it.refused.contains_key(answer)),
                    None => it.measurement.ledger.refused.contains_key(answer),
                })
            };
            if let Some(cause) = findings.map(cause).reduce(Option::and).flatten() {
                return Ok(cause);
            }
        }
        bail!("could not show that {} is refused", challenge.describe())
    }

    pub(crate) async fn evidence(&mut self, index: usize) -> Result<Vec<Evidence>> {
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

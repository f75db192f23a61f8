//! A cell's key server, the way to it, and the member beside each end.

use anyhow::Result;
use triptime_control::{Captured, Client, Request};
use triptime_measure::{Instant, Nanos};
use triptime_plugin::{ElementBlock, Evidence, KeyRole, Role, Secret, Secrets, Setup};
use triptime_results::CellEvidence;
use triptime_scenario::Emulated;
use triptime_sys::clock;

use crate::path::{BlockRun, NOTICE};

/// What results call the key server's host.
pub(crate) const KEY_SERVER: &str = "key-server";
/// The key server's link must not lose the same frames as the first subscriber's.
const SALT: u64 = 0x6b65_792d_6c69_6e6b;

/// The member beside one end.
pub(crate) struct Member {
    pub(crate) client: Client,
    /// The number of its end's job.
    pub(crate) end: u64,
}

#[derive(Default)]
pub(crate) struct KeyJobs {
    /// Unless the cell has none, or one that runs already.
    pub(crate) server: Option<Client>,
    /// The path elements between it and the members, with their names.
    pub(crate) link: Vec<(String, Client)>,
    /// The publisher's, and then each subscriber's.
    pub(crate) members: Vec<Member>,
    /// How long it took until all members had keys, when they last started together.
    registration: Option<Nanos>,
    /// What the server and the link recorded in the last block, by name.
    shared_evidence: Vec<(String, Evidence)>,
    /// What each member recorded in it.
    members_evidence: Vec<Evidence>,
}

impl KeyJobs {
    pub(crate) fn clients(&mut self) -> impl Iterator<Item = &mut Client> {
        let link = self.link.iter_mut().map(|(_, client)| client);
        link.chain(&mut self.server).chain(self.members.iter_mut().map(|member| &mut member.client))
    }

    /// Opens the server and the members. Each member has the processor of its end.
    pub(crate) async fn open(
        &mut self,
        setup: &Setup,
        emulated: &[Option<Emulated>; 2],
    ) -> Result<()> {
        let request = |role, end| Request::ServeKeys { role, setup: setup.clone(), end };
        if let Some(server) = &mut self.server {
            server.order(&request(KeyRole::Server, None)).await?;
        }
        for (place, Member { client, end }) in self.members.iter_mut().enumerate() {
            let role = if place == 0 { Role::Publisher } else { Role::Subscriber };
            if let Some(Emulated { costs, .. }) = &emulated[role as usize] {
                client.order(&Request::Emulate(0, costs.clone())).await?;
            }
            client.order(&request(KeyRole::Member(role), Some(*end))).await?;
        }
        Ok(())
    }

    /// How far ahead to set a block's start, so that members which begin afresh have their keys by then.
    /// GDOI rounds up to whole seconds, so with a whole number of them, all change keys together.
    pub(crate) fn lead(&self) -> Nanos {
        let whole_seconds =
            |Nanos(took)| Nanos::seconds((took + took / 2 + NOTICE.0).div_ceil(1_000_000_000));
        self.registration.map_or(NOTICE, whole_seconds)
    }

    /// Begins a block, and waits until each end has a key. Until then, the link loses nothing.
    pub(crate) async fn begin(&mut self, block_run: &BlockRun, afresh: bool) -> Result<()> {
        let began = clock::monotonic();
        for client in self.clients() {
            let block = ElementBlock {
                afresh,
                timetable: block_run.timetable(),
                ..ElementBlock::default()
            };
            client.order(&Request::BeginElementBlock(block)).await?;
        }
        for member in &mut self.members {
            member.client.order(&Request::AwaitKey).await?;
        }
        if !self.members.is_empty() && (afresh || self.registration.is_none()) {
            self.registration = Some(began.until(clock::monotonic()));
        }
        let seed = block_run.start.map(|_| block_run.block.pace.seed ^ SALT);
        for (_, client) in &mut self.link {
            client
                .order(&Request::BeginElementBlock(ElementBlock {
                    seed,
                    ..ElementBlock::default()
                }))
                .await?;
        }
        Ok(())
    }

    /// Ends a block. The members go on fetching keys.
    pub(crate) async fn end(&mut self) -> Result<()> {
        let end = async |client: &mut Client| {
            let report = client.end_element_block(Instant::ORIGIN..Instant::NEVER, false).await?;
            anyhow::Ok(report.counts_and_evidence())
        };
        self.shared_evidence.clear();
        self.members_evidence.clear();
        let link = self.link.iter_mut().map(|(name, client)| (name.as_str(), client));
        for (name, client) in link.chain(self.server.as_mut().map(|server| (KEY_SERVER, server))) {
            self.shared_evidence.push((name.into(), end(client).await?));
        }
        for member in &mut self.members {
            self.members_evidence.push(end(&mut member.client).await?);
        }
        Ok(())
    }

    /// Adds what they recorded in the last block to the evidence of the subscriber at this place.
    pub(crate) fn add_evidence(&self, subscriber: usize, evidence: &mut CellEvidence) {
        let members = [("publisher-member", 0), ("subscriber-member", subscriber + 1)];
        let members = members
            .map(|(name, place)| Some((name.into(), self.members_evidence.get(place)?.clone())));
        evidence
            .hosts
            .extend(self.shared_evidence.iter().cloned().chain(members.into_iter().flatten()));
        evidence.registration_ns = self.registration;
    }

    /// Starts recording the server's interface. On named hosts, each subscriber's tap sees its own member.
    pub(crate) async fn start_capture(&mut self) -> Result<()> {
        let Some(server) = &mut self.server else { return Ok(()) };
        Ok(server.order(&Request::Capture { interface: 0, departures_only: false }).await?)
    }

    /// What was recorded there since the last call, and how many frames are missing from it.
    pub(crate) async fn frames(&mut self, last: bool) -> Result<(Vec<Captured>, u64)> {
        let Some(server) = &mut self.server else { return Ok(Default::default()) };
        Ok(server.frames(last).await?)
    }

    /// The members' keys. Their files have a line for each, and so are joined by name.
    pub(crate) async fn session_keys(&mut self) -> Result<Secrets> {
        let mut all = Secrets::new();
        for member in &mut self.members {
            for (name, lines) in member.client.session_keys(0).await? {
                let earlier = all.get(&name).map_or(&[][..], Secret::expose);
                all.insert(name, [earlier, lines.expose()].concat().into());
            }
        }
        Ok(all)
    }
}

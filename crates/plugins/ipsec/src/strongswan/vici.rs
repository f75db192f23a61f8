//! Commands to one charon. Each waits for its answer.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio::time::timeout;
use triptime_plugin::{Details, Error, Result};

/// Of the connection, and of its child.
pub(super) const NAME: &str = "tunnel";

/// Under the time after which a daemon is taken to hang.
pub(super) const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Deserialize)]
struct Outcome {
    success: bool,
    errmsg: Option<String>,
}

#[derive(Deserialize)]
struct Version {
    version: String,
}

/// An IKE SA, as `list-sas` gives it.
#[derive(Deserialize, Serialize)]
#[serde(rename_all(deserialize = "kebab-case"))]
struct IkeSa {
    version: u8,
    encr_alg: Option<String>,
    dh_group: Option<String>,
    remote_id: Option<String>,
    #[serde(default, skip_serializing)]
    child_sas: BTreeMap<String, ChildSa>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all(deserialize = "kebab-case"))]
struct ChildSa {
    /// Counts the children that this charon has made.
    uniqueid: u64,
    state: String,
    protocol: Option<String>,
    encap: Option<bool>,
    encr_alg: Option<String>,
    encr_keysize: Option<u32>,
    integ_alg: Option<String>,
    packets_in: Option<u64>,
    packets_out: Option<u64>,
}

/// The newest child SA that carries traffic.
pub(super) struct Tunnel {
    pub(super) child_number: u64,
    /// What was negotiated, and its counts.
    pub(super) evidence: Details,
}

pub(super) struct Vici {
    client: rsvici::Client,
    runtime: Runtime,
    pub(super) version: String,
}

impl Vici {
    pub(super) fn connect(socket: &Path) -> Result<Self> {
        let runtime = crate::xfrm::runtime()?;
        let mut client = runtime
            .block_on(rsvici::unix::connect(socket))
            .map_err(Error::during("cannot reach charon"))?;
        let Version { version } = runtime
            .block_on(async { timeout(PATIENCE, client.request("version", ())).await })??;
        Ok(Self { client, runtime, version })
    }

    pub(super) fn order(&mut self, command: &str, message: Value) -> Result<()> {
        let answer = self
            .runtime
            .block_on(async { timeout(PATIENCE, self.client.request(command, message)).await });
        let Outcome { success, errmsg } =
            answer.map_err(Error::during(format!("charon did not finish `{command}`")))??;
        if !success {
            return Err(Error::Broken(format!(
                "charon could not `{command}`: {}",
                errmsg.unwrap_or_default()
            )));
        }
        Ok(())
    }

    /// Returns once this end has installed the child SA.
    pub(super) fn initiate(&mut self) -> Result<()> {
        self.order("initiate", json!({ "child": NAME, "loglevel": "-1" }))
    }

    /// Returns once this end has no tunnel, even if the other does not answer.
    pub(super) fn terminate(&mut self) -> Result<()> {
        // It counts as a failure to have no tunnel, or to get no answer.
        self.order(
            "terminate",
            json!({ "ike": NAME, "force": "yes", "timeout": "200", "loglevel": "-1" }),
        )
        .ok();
        self.await_tunnel(false)
    }

    /// Returns at once.
    pub(super) fn rekey(&mut self, child_number: u64) -> Result<()> {
        self.order("rekey", json!({ "child-id": child_number.to_string() }))
    }

    pub(super) fn tunnel(&mut self) -> Result<Option<Tunnel>> {
        let listed = self.client.stream_request("list-sas", "list-sa", ()).try_collect();
        let listed: Vec<BTreeMap<String, IkeSa>> =
            self.runtime.block_on(async { timeout(PATIENCE, listed).await })??;
        let children = listed
            .iter()
            .flat_map(|message| message.values())
            .flat_map(|ike| ike.child_sas.values().map(move |child| (ike, child)));
        let newest = children
            .filter(|(_, child)| ["INSTALLED", "REKEYING"].contains(&child.state.as_str()))
            .max_by_key(|(_, child)| child.uniqueid);
        Ok(newest.map(|(ike, child)| Tunnel {
            child_number: child.uniqueid,
            evidence: Details::from_iter([
                ("ike_sa".into(), json!(ike)),
                ("child_sa".into(), json!(child)),
            ]),
        }))
    }

    /// Waits until a child SA is installed, or until none is.
    pub(super) fn await_tunnel(&mut self, is_up: bool) -> Result<()> {
        let began = Instant::now();
        while self.tunnel()?.is_some() != is_up {
            if began.elapsed() >= PATIENCE {
                return Err(Error::Broken("the far gateway did not follow the near one".into()));
            }
            std::thread::sleep(Duration::from_micros(50));
        }
        Ok(())
    }
}

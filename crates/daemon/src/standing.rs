//! A path element that the configuration sets up, and that runs for as long as the daemon.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::sleep;
use triptime_control::{Assignment, JobId, Placing};
use triptime_measure::Nanos;
use triptime_transport::{Ground, Params, PathElement, Post, Registry, Secrets, Turn};

use crate::Config;
use crate::server::Daemon;
use crate::tenancy::Tenancy;

const SECONDS_A_LOG_LINE: u32 = 60;

/// The configuration's `[forward]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forward {
    /// The one towards the device, and the one towards the network.
    pub interfaces: [String; 2],
    /// What it protects with.
    pub key_file: PathBuf,
    /// The element's own scenario keys.
    #[serde(flatten)]
    pub params: Params,
}

impl Forward {
    /// The element that it asks for, and what to open that with.
    pub fn post(
        &self,
        config: &Config,
        registry: Registry,
    ) -> Result<(&'static dyn PathElement, Post)> {
        ensure!(
            config.allow.live || config.allow.isolated,
            "[forward] passes on real devices' messages, which needs `allow.live`"
        );
        ensure!(self.interfaces[0] != self.interfaces[1], "[forward] needs two interfaces");
        config.allow.ground(&self.ground())?;
        let has_all = |it: &&dyn PathElement| self.params.only(&it.keys()) == self.params;
        let element =
            registry.elements.iter().copied().find(has_all).filter(|_| !self.params.0.is_empty());
        let element =
            element.context("[forward] needs the keys of one path element, such as `bump`")?;
        let mut params = Params::default();
        for key in element.keys() {
            self.params
                .0
                .get(key.name)
                .map(|it| key.check(it).map(|it| params.set(&key, it)))
                .transpose()?;
        }
        ensure!(
            element.resolve(&mut params)?.is_for_frames,
            "this {} cannot stand alone",
            element.name()
        );
        let key = triptime_files::read(&self.key_file)
            .with_context(|| format!("cannot read {}", self.key_file.display()))?;
        let credentials = Secrets::from([("key_file".into(), key.into())]);
        Ok((element, Post { position: 0, beside_end: None, params, credentials }))
    }

    fn ground(&self) -> Ground {
        Ground { interfaces: self.interfaces.to_vec(), ..Ground::default() }
    }
}

pub(crate) struct Standing(Tenancy);

impl Standing {
    pub(crate) async fn begin(daemon: &Rc<Daemon>, forward: &Forward) -> Result<Self> {
        let (element, post) = forward.post(&daemon.config, daemon.registry)?;
        let (id, placing) = (JobId { owner: 0, number: 0 }, Placing { cpu: None, shared: false });
        let assignment = Assignment { id, placing, ground: forward.ground(), peers: Vec::new() };
        let mut tenancy = Tenancy::begin(daemon.clone(), assignment).await?;
        tenancy.open_element(element.name().into(), post).await?;
        tenancy.tell_element(|it, clock| it.begin(Turn::default(), clock)).await?;
        Ok(Self(tenancy))
    }

    /// Logs its counts now and then, and once `end` has come.
    pub(crate) async fn until(mut self, end: impl Future<Output = ()>) -> Result<()> {
        let (mut end, mut has_ended, mut seconds) = (std::pin::pin!(end), false, 0);
        while !has_ended {
            tokio::select! {
                () = &mut end => has_ended = true,
                () = sleep(Duration::from_secs(1)) => seconds = (seconds + 1) % SECONDS_A_LOG_LINE,
            }
            self.0.job.worker.check()?;
            if has_ended || seconds == 0 {
                let passage =
                    self.0.tell_element(|it, _| it.end(Nanos(0)..Nanos::NEVER, false)).await?;
                let (frames, refused) = (json!(passage.evidence), json!(passage.refused));
                tracing::info!(%frames, %refused, overflowed = passage.own_drops, "forwarded since the start");
            }
        }
        Ok(())
    }
}
